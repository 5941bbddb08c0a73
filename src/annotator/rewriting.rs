//! Changes a tagged sentence's words before it is annotated for good: short forms to full ones, and
//! misspelt words to right ones.

use std::collections::BTreeMap;

use crate::lexicon::expansions::{Expansion, contraction};
use crate::lexicon::spelling::Speller;
use crate::text::capitalize;
use crate::text::conllu::{Sentence, Word};

#[derive(Default)]
pub struct Rewriter {
    /// Short forms with their full ones. If there is such a table, contractions are expanded too.
    pub abbreviations: Option<BTreeMap<String, String>>,
    pub speller: Option<Speller>,
}

impl Rewriter {
    pub fn is_idle(&self) -> bool {
        self.abbreviations.is_none() && self.speller.is_none()
    }

    /// Rewrites a sentence, and returns whether anything changed. A changed sentence has lost its
    /// annotation.
    pub fn rewrite(&self, sentence: &mut Sentence) -> bool {
        let before = sentence.text();
        let mut words = sentence.words.clone();
        if let Some(abbreviations) = &self.abbreviations {
            expand_contractions(&mut words);
            words = replace(words, &|form| {
                let as_first_word = || Some(capitalize(abbreviations.get(&uncapitalize(form))?));
                abbreviations.get(form).cloned().or_else(as_first_word)
            });
        }
        if let Some(speller) = &self.speller {
            words = replace(words, &|form| speller.correct(form));
        }
        let mut rewritten = Sentence { words, ..sentence.clone() };
        rewritten.clear_annotation();
        let is_changed = rewritten.text() != before;
        if is_changed {
            *sentence = rewritten;
        }
        is_changed
    }
}

fn uncapitalize(form: &str) -> String {
    let mut rest = form.chars();
    rest.next().into_iter().flat_map(char::to_lowercase).chain(rest).collect()
}

fn expand_contractions(words: &mut [Word]) {
    // The words of the multiword token that the stem is in.
    let mut token = 0..0;
    for index in 1..words.len() {
        token = words[index - 1].multiword.map_or(token, |all| index - 1..index - 1 + all.words);
        let is_joined = token.contains(&(index - 1)) && token.contains(&index);
        if !is_joined && !words[index - 1].is_glued {
            continue;
        }
        let Some(Expansion { stem, clitic }) =
            contraction(&words[index - 1], &words[index], &words[index + 1..])
        else {
            continue;
        };
        if is_joined && words[token.start].multiword.take().is_some() {
            words[token.start..token.end - 1].iter_mut().for_each(|word| word.is_glued = true);
        }
        if let Some(stem) = stem {
            let is_capital = words[index - 1].form.starts_with(char::is_uppercase);
            words[index - 1].form = if is_capital { capitalize(stem).into() } else { stem.into() };
        }
        words[index - 1].is_glued = false;
        words[index].form = clitic.into();
    }
}

/// Replaces tokens of one word, perhaps by several. A full stop after one may be part of it.
fn replace<'a>(words: Vec<Word<'a>>, full: &dyn Fn(&str) -> Option<String>) -> Vec<Word<'a>> {
    let mut words = words.into_iter().peekable();
    let mut replaced = Vec::new();
    while let Some(mut word) = words.next() {
        if let Some(all) = word.multiword {
            replaced.extend([word].into_iter().chain(words.by_ref().take(all.words - 1)));
            continue;
        }
        let has_stop = word.is_glued && words.peek().is_some_and(|next| next.form == ".");
        let with_stop = if has_stop { full(&format!("{}.", word.form)) } else { None };
        // The last stop ends the sentence too, so it stays.
        if with_stop.is_some() && words.len() > 1 {
            word.is_glued = words.next().is_some_and(|stop| stop.is_glued);
        }
        let Some(text) = with_stop.or_else(|| full(&word.form)) else {
            replaced.push(word);
            continue;
        };
        let mut forms = Vec::from_iter(text.split_whitespace().map(str::to_owned));
        let last = forms.pop().map_or(word.form.clone(), Into::into);
        let had_last_stop =
            word.form.ends_with('.') && words.peek().is_none() && !last.ends_with('.');
        let last = Word { form: last, is_glued: word.is_glued || had_last_stop, ..word };
        replaced.extend(forms.into_iter().map(Word::new));
        replaced.push(last);
        if had_last_stop {
            replaced.push(Word::new("."));
        }
    }
    replaced
}
