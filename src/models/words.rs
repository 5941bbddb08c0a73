//! From a query's tokens to a model's words, by the view that the model was built with.

use std::borrow::Cow;

use super::memo::Memo;
use crate::annotator::Models;
use crate::models::vocabulary::Vocabulary;
use crate::models::{ForeignKeys, WordId};
use crate::run::error::Result;
use crate::text::conllu::Sentence;
use crate::text::phrases::Joiner;
use crate::text::pos::Pos;
use crate::text::{self, Form, Packed, Tagged, Tokens, View};

/// Stands for the space in an imported key, since a space would end the token.
pub const KEY_SPACE: &str = "\u{a0}";

/// Tokens, each after a space, or after a newline if it starts a sentence.
pub struct Spelling {
    pub text: String,
    separator: char,
}

impl Tokens for Spelling {
    fn token(&mut self, token: &str) {
        self.text.push(std::mem::replace(&mut self.separator, ' '));
        self.text.push_str(token);
    }

    fn end_sentence(&mut self) {
        self.separator = '\n';
    }
}

impl Spelling {
    /// The tokens that `cut` hands over, for a text of this length.
    pub fn of(len: usize, cut: impl FnOnce(&mut Self) -> Result<()>) -> Result<Self> {
        let mut spelling = Self { text: String::with_capacity(len + 8), separator: '\n' };
        cut(&mut spelling)?;
        Ok(spelling)
    }

    /// Spells sentences whose words are cut already. `models` adds the tags and lemmas that they
    /// lack.
    pub fn of_sentences<'a>(
        sentences: impl Iterator<Item = Sentence<'a>>,
        view: &View,
        models: Option<Models<'a>>,
    ) -> Result<Self> {
        let mut spelling = Self { text: String::new(), separator: '\n' };
        let mut buffer = String::new();
        for mut sentence in sentences {
            if let Some(models) = models
                && view.needs_tags()
            {
                models.annotate(&mut sentence.words);
            }
            for word in &sentence.words {
                view.key(&word.tagged(), &mut buffer, &mut spelling)?;
            }
            spelling.end_sentence();
        }
        Ok(spelling)
    }

    pub fn has_the_tokens_of(&self, other: &Self) -> bool {
        self.text.split_ascii_whitespace().eq(other.text.split_ascii_whitespace())
    }
}

/// A text as a model sees it.
#[derive(Default, PartialEq)]
pub struct Words {
    /// The number of tokens, known or not. A phrase counts as one.
    pub tokens: usize,
    pub known: Vec<WordId>,
    /// The other tokens, each with a space after it.
    unknown: String,
}

/// Looks tokens up as they come.
struct Finder<'a> {
    view: &'a View,
    vocabulary: &'a Vocabulary,
    memo: &'a Memo,
    /// The tokens whose buckets in the memo are being prefetched.
    waiting: Vec<Packed>,
    words: Words,
    outcome: Result<()>,
}

impl Finder<'_> {
    const MAX_WAITING: usize = 32;

    fn flush(&mut self) {
        for token in self.waiting.drain(..) {
            match self.memo.get(token, || find(token.as_str(), self.view, self.vocabulary)) {
                Ok(id) => self.words.add(id, || token.as_str()),
                Err(error) => self.outcome = Err(error),
            }
        }
    }
}

impl Tokens for Finder<'_> {
    fn token(&mut self, token: &str) {
        self.flush();
        match Words::look_up(token, self.view, self.vocabulary) {
            Ok(words) => {
                self.words.extend(words);
            }
            Err(error) => self.outcome = Err(error),
        }
    }

    #[inline]
    fn packed(&mut self, token: Packed) {
        self.memo.prefetch(token);
        self.waiting.push(token);
        if self.waiting.len() == Self::MAX_WAITING {
            self.flush();
        }
    }
}

impl Words {
    /// Adds a token, given its id if it has one.
    #[inline]
    pub fn add<'t>(&mut self, id: Option<WordId>, token: impl FnOnce() -> &'t str) {
        self.tokens += 1;
        match id {
            Some(id) => self.known.push(id),
            None => self.unknown.extend([token(), " "]),
        }
    }

    pub fn extend(&mut self, more: Self) {
        self.tokens += more.tokens;
        self.known.extend(more.known);
        self.unknown.push_str(&more.unknown);
    }

    pub fn unknown(&self) -> impl Iterator<Item = &str> {
        self.unknown.split_terminator(' ')
    }

    /// The same as [`Self::look_up`] of the text's spelling, for a view of single untagged words.
    pub(super) fn of_plain(
        text: &str,
        view: &View,
        vocabulary: &Vocabulary,
        foreign_keys: Option<&ForeignKeys>,
        memo: &Memo,
    ) -> Result<Self> {
        let words = Self { known: Vec::with_capacity(text.len().min(1000) / 4), ..Self::default() };
        let waiting = Vec::with_capacity(Finder::MAX_WAITING);
        let mut finder = Finder { view, vocabulary, memo, waiting, words, outcome: Ok(()) };
        match foreign_keys {
            Some(keys) => keys.tokenize(&view.prepare(text), &mut finder)?,
            None => view.tokenizer.tokenize(&view.prepare(text), &mut finder)?,
        }
        finder.flush();
        finder.outcome?;
        Ok(finder.words)
    }

    /// Looks up each token of `spelling`, which is the text of a [`Spelling`].
    pub fn look_up(spelling: &str, view: &View, vocabulary: &Vocabulary) -> Result<Self> {
        let mut words = Self::default();
        let mut outcome = Ok(());
        let mut stopped = 0;
        let id = |token: &str| find(token, view, vocabulary);
        let mut add = |token: &str, _| match id(token) {
            Ok(id) => words.add(id, || token),
            Err(error) => outcome = Err(error),
        };
        let mut joiner = Joiner::default();
        for sentence in spelling.split('\n') {
            let mut are_stopped = in_stop_phrases(sentence, view).into_iter();
            for token in sentence.split_ascii_whitespace() {
                if are_stopped.next() == Some(true) {
                    stopped += 1;
                    continue;
                }
                let token = if view.token == Form::LemmaPos {
                    tagged(token, view, vocabulary)?
                } else {
                    token.into()
                };
                if let Some(parts) = penn_parts(&token, view, vocabulary)? {
                    joiner.flush(&mut add);
                    parts.into_iter().for_each(|part| add(part, false));
                } else if view.phrases {
                    joiner.push(&token, false, |joined| Ok(id(joined)?.is_some()), &mut add)?;
                } else {
                    add(&token, false);
                }
            }
            joiner.flush(&mut add);
        }
        words.tokens += stopped;
        outcome.map(|()| words)
    }
}

/// For each token of a sentence, whether it is part of a stop phrase. Empty if the view has none.
fn in_stop_phrases(sentence: &str, view: &View) -> Vec<bool> {
    if view.stop_phrases.is_empty() {
        return Vec::new();
    }
    let forms = sentence.split_ascii_whitespace().map(|token| view.tokenizer.stop_form(token));
    view.stop_phrases.cover(&Vec::from_iter(forms))
}

/// Looks a token up as it is, and then in lower case if the view says so.
#[inline]
pub fn find(token: &str, view: &View, vocabulary: &Vocabulary) -> Result<Option<WordId>> {
    match vocabulary.id(token)? {
        None if view.lowercase_fallback && token.contains(KEY_SPACE) => {
            find(&token.replace(KEY_SPACE, " "), view, vocabulary)
        }
        // The two differ in Greek's final sigma, which our own models fold.
        None if view.lowercase_fallback => match vocabulary.id(&token.to_lowercase())? {
            None if !token.is_ascii() => vocabulary.id(&text::fold(token)),
            found => Ok(found),
        },
        found => Ok(found),
    }
}

/// A word's key, and failing that the key with its lemma and its form exchanged, or with another tag.
pub fn find_tagged(word: &Tagged, view: &View, vocabulary: &Vocabulary) -> Result<Option<WordId>> {
    let mut buffer = String::new();
    let mut key = String::new();
    for word in [word, &Tagged { word: word.lemma, lemma: word.word, tag: word.tag }] {
        view.key(word, &mut buffer, &mut |token: &str| token.clone_into(&mut key))?;
        if let Some(id) = find(&key, view, vocabulary)? {
            return Ok(Some(id));
        }
        if let Some((lemma, _)) = key.rsplit_once("::").filter(|_| view.token == Form::LemmaPos)
            && let Some(id) = find(&tagged(lemma, view, vocabulary)?, view, vocabulary)?
        {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

/// Splits an unknown token before its clitic. Imported vectors such as GloVe's have `do` and `n't`,
/// and no `don't`.
#[inline]
fn penn_parts<'a>(
    token: &'a str,
    view: &View,
    vocabulary: &Vocabulary,
) -> Result<Option<[&'a str; 2]>> {
    if !view.lowercase_fallback {
        return Ok(None);
    }
    let Some(at) = token.rfind('\'') else {
        return Ok(None);
    };
    let is_negation = token.as_bytes()[at.saturating_sub(1)..].eq_ignore_ascii_case(b"n't");
    let (stem, clitic) = token.split_at(at - usize::from(is_negation));
    let is_known = |token| Ok(find(token, view, vocabulary)?.is_some());
    Ok((!stem.is_empty() && !is_known(token)? && is_known(clitic)?).then_some([stem, clitic]))
}

/// Whether a text needs no annotator: it has keys such as `dog::n`, or is one word, which has no
/// context to tell its tag, and is the lemma of a key.
pub fn is_spelt_out(text: &str, view: &View, vocabulary: &Vocabulary) -> Result<bool> {
    if view.token != Form::LemmaPos
        || text.contains("::")
        || text.trim().contains(char::is_whitespace)
    {
        return Ok(view.finds_keys_in(text));
    }
    let tokens = view.tokenizer.tokens(text)?;
    Ok(tokens.len() == 1 && tagged(&tokens[0], view, vocabulary)? != tokens[0])
}

/// A word without a tag stands for the commonest key that has it as its lemma.
fn tagged<'a>(token: &'a str, view: &View, vocabulary: &'a Vocabulary) -> Result<Cow<'a, str>> {
    let ids = Pos::SUFFIXES
        .iter()
        .filter_map(|suffix| find(&format!("{token}{suffix}"), view, vocabulary).transpose());
    let commonest = ids.collect::<Result<Vec<_>>>()?.into_iter().min();
    Ok(commonest.map(|id| vocabulary.word(id)).transpose()?.unwrap_or(token).into())
}
