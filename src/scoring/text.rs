//! One text as the measures see it: cut and annotated once, without its punctuation.

use std::collections::BTreeSet;

use crate::annotator::{Models, Rewriter};
use crate::models::ForeignKeys;
use crate::run::error::{Error, Result};
use crate::text::conllu::{Sentence, Word};
use crate::text::numbers::grouped_number;
use crate::text::pos::Pos;
use crate::text::{Rules, StopPhrases, Tokenizer, sentences};

/// Measures take time and memory by the product of two lengths.
pub const MAX_WORDS: usize = 2000;

const NUMERALS: [&str; 13] = [
    "zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten",
    "eleven", "twelve",
];

pub struct Text<'a> {
    pub sentences: Vec<Sentence<'a>>,
    pub tokens: Vec<Token<'a>>,
}

pub struct Token<'a> {
    /// The word as it was written, with whatever annotation there is.
    pub word: Word<'a>,
    /// The word in lower case, as the lemma is too. A stem stands in for a lemma that is not known.
    pub form: String,
    pub lemma: String,
    pub pos: Option<Pos>,
    /// The index of the nearest token above this one in the dependency tree.
    pub head: Option<usize>,
    pub starts_sentence: bool,
    pub is_stop: bool,
    pub is_negation: bool,
    pub number: Option<f64>,
}

pub struct Reader<'a> {
    pub annotator: Option<Models<'a>>,
    pub tokenizer: Tokenizer,
    pub rewriter: &'a Rewriter,
    pub stop_words: &'a BTreeSet<String>,
    pub stop_phrases: &'a StopPhrases,
    /// The keys of an imported model, which are kept whole where no annotator cuts the text.
    pub foreign_keys: Option<&'a ForeignKeys>,
}

impl<'a> Reader<'a> {
    pub fn read(&self, text: &'a str, is_annotated: bool) -> Result<Text<'a>> {
        let mut sentences = self.cut(text, is_annotated)?;
        let mut tokens = Vec::new();
        for sentence in &mut sentences {
            if let Some(annotator) = self.annotator {
                if !self.rewriter.is_idle() {
                    annotator.without_parser().annotate(&mut sentence.words);
                    self.rewriter.rewrite(sentence);
                }
                annotator.annotate(&mut sentence.words);
            }
            self.add_tokens(sentence, &mut tokens)?;
        }
        Ok(Text { sentences, tokens })
    }

    fn stem(&self, form: &str) -> String {
        let mut stem = form.to_owned();
        Tokenizer { stem: true, ..self.tokenizer }.respell(&mut stem);
        stem
    }

    fn signed_number(&self, form: &str) -> Option<f64> {
        match form.strip_prefix('-').filter(|_| self.tokenizer.rules != Rules::Letters) {
            Some(unsigned) => number(unsigned).map(|number| -number),
            None => number(form),
        }
    }

    fn cut(&self, text: &'a str, is_annotated: bool) -> Result<Vec<Sentence<'a>>> {
        let cut = |text: &'a str| match self.annotator {
            Some(annotator) => Ok(annotator.segment_under(self.tokenizer.rules, text)),
            None => {
                let mut words = Vec::new();
                let mut add = |form: &str| words.push(Word::new(form.to_owned()));
                match self.foreign_keys {
                    Some(keys) => keys.cut_by(self.tokenizer.verbatim(), text, &mut add)?,
                    None => self.tokenizer.verbatim().tokenize(text, &mut add)?,
                }
                Ok(Sentence { words, ..Sentence::default() })
            }
        };
        let mut words = 0;
        let count = |sentence: Result<Sentence<'a>>| {
            words += sentence.as_ref().map_or(0, |sentence| sentence.words.len());
            if words <= MAX_WORDS {
                return sentence;
            }
            Err(Error::data(format!("a text has more than {MAX_WORDS} words and marks"))
                .remedy("shorten it, leave the pair out, or score with a model, which takes texts of any length"))
        };
        if is_annotated {
            return Sentence::all_of(text)?.into_iter().map(Ok).map(count).collect();
        }
        text.lines()
            .flat_map(|line| sentences::split(self.tokenizer.language, line, true))
            .map(cut)
            .map(count)
            .collect()
    }

    fn add_tokens(&self, sentence: &Sentence<'a>, tokens: &mut Vec<Token<'a>>) -> Result<()> {
        let first = tokens.len();
        let mut buffer = String::new();
        let mut token_indices = Vec::new();
        let mut fold = |text: &str| {
            let mut folded = None;
            let mut keep = |token: &str| folded = Some(token.to_owned());
            self.tokenizer.whole(text, "", &mut buffer, &mut keep)?;
            Ok::<_, Error>(folded)
        };
        for word in &sentence.words {
            let form = fold(&word.form)?;
            token_indices.push(form.as_ref().map(|_| tokens.len()));
            let Some(form) = form else { continue };
            let lemma = fold(&word.lemma)?;
            let form_or_lemma =
                |test: &dyn Fn(&str) -> bool| test(&form) || lemma.as_deref().is_some_and(test);
            let is_stop = form_or_lemma(&|word| self.stop_words.contains(word));
            let is_negation = form_or_lemma(&|word| {
                word.ends_with("n't") || self.tokenizer.language.negations().contains(&word)
            });
            let lemma = lemma.unwrap_or_else(|| self.stem(&form));
            tokens.push(Token {
                word: word.clone(),
                pos: word.tagged().pos(),
                head: None,
                starts_sentence: tokens.len() == first,
                is_stop,
                is_negation,
                number: self.signed_number(&form),
                form,
                lemma,
            });
        }
        if !self.stop_phrases.is_empty() {
            let forms = Vec::from_iter(tokens[first..].iter().map(|token| &token.form));
            for (is_in_phrase, index) in self.stop_phrases.cover(&forms).into_iter().zip(first..) {
                tokens[index].is_stop |= is_in_phrase;
            }
        }
        if sentence.is_tree() {
            let above = |word: &Word| (word.head? as usize).checked_sub(1);
            for token in &mut tokens[first..] {
                let mut heads = std::iter::successors(above(&token.word), |&index| {
                    above(&sentence.words[index])
                });
                token.head = heads.find_map(|index| token_indices[index]);
            }
        }
        Ok(())
    }
}

fn number(form: &str) -> Option<f64> {
    if form.starts_with(|c: char| c.is_ascii_digit()) {
        return grouped_number(form);
    }
    NUMERALS.iter().position(|numeral| *numeral == form).map(|value| value as f64)
}

impl Token<'_> {
    pub fn is_capitalized(&self) -> bool {
        !self.starts_sentence && self.word.form.starts_with(char::is_uppercase)
    }

    /// Whether the token is a proper noun. Without tags, a capital letter tells.
    pub fn is_name(&self) -> bool {
        if self.word.upos.is_empty() { self.is_capitalized() } else { self.word.upos == "PROPN" }
    }

    pub fn is_open_class(&self) -> bool {
        matches!(self.pos, Some(Pos::Noun | Pos::Verb | Pos::Adjective | Pos::Adverb))
    }
}

impl Text<'_> {
    pub fn forms(&self) -> Vec<&str> {
        self.tokens.iter().map(|token| token.form.as_str()).collect()
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_comma_groups_thousands_or_starts_decimals() {
        let numbers = ["1,500", "1,500.25", "1,5", "1,2,3", "two"].map(super::number);
        assert_eq!(numbers, [Some(1500.0), Some(1500.25), Some(1.5), None, Some(2.0)]);
    }
}
