//! The terms that a search matches: stems, the parts of names such as `getUserId`, and whole identifiers such as
//! `INV-2024-001`. The rules are part of the artifacts' format.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::Tokenizer;

/// A stop word's term starts with this, so that it can count for less than other words.
const STOP_MARK: char = '·';
/// A longer run of tokens is a web address or a sentence without spaces, and no identifier.
const MAX_IDENTIFIER_BYTES: usize = 48;

#[derive(Clone, Serialize, Deserialize)]
pub struct Terms {
    /// It folds case, and stems if the language has a stemmer.
    pub tokenizer: Tokenizer,
    /// They are in lower case, and not stemmed.
    pub stop_words: BTreeSet<String>,
}

/// The stop word that a term stands for, if it does.
pub fn stop_word(term: &str) -> Option<&str> {
    term.strip_prefix(STOP_MARK).filter(|word| !word.is_empty())
}

impl Terms {
    /// Hands over each term, and then the word that it comes from.
    pub fn of_text(&self, text: &str, take: &mut impl FnMut(&str, &str)) {
        text.split_whitespace().for_each(|run| self.of_run(run, take));
    }

    /// Does the same for a run of characters without white space.
    pub fn of_run(&self, run: &str, take: &mut impl FnMut(&str, &str)) {
        let tokens = self.tokens(run);
        for token in &tokens {
            self.of_word(token, &mut |term| take(term, token));
            let parts = parts_of_name(token);
            if parts.len() > 1 {
                for part in parts.into_iter().filter(|part| part.chars().nth(1).is_some()) {
                    self.of_word(part, &mut |term| take(term, part));
                }
            }
        }
        let may_be_identifier = |part: &&str| {
            tokens.len() > 1
                && part.len() <= MAX_IDENTIFIER_BYTES
                && part.contains(|c: char| c.is_ascii_digit())
        };
        for part in run.split(super::is_unspaced).filter(may_be_identifier) {
            let mut own = self.tokens(part);
            own.retain(|token| token.contains(char::is_alphanumeric) && !token.starts_with('\''));
            if own.len() > 1 {
                take(
                    &super::fold(&own.join("-")),
                    part.trim_matches(|c: char| !c.is_alphanumeric()),
                );
            }
        }
    }

    fn tokens(&self, run: &str) -> Vec<String> {
        let mut tokens = Vec::new();
        // The only error is a token past its limit, which the corpus's own pass has refused or counted.
        let _ = self
            .tokenizer
            .verbatim()
            .tokenize(run, &mut |token: &str| tokens.push(token.to_owned()));
        tokens
    }

    fn of_word(&self, word: &str, take: &mut impl FnMut(&str)) {
        let mut term = word.to_owned();
        self.tokenizer.normalize(&mut term);
        Tokenizer { stem: false, ..self.tokenizer }.respell(&mut term);
        if self.stop_words.contains(&term) {
            term.insert(0, STOP_MARK);
        } else if !term.contains(|c: char| c == '_' || c.is_ascii_digit()) {
            self.tokenizer.respell(&mut term);
        }
        take(&term);
    }
}

/// The runs of letters in a token, cut again before a capital that starts a word: `parse`, `HTML` and `Page` for
/// `parseHTMLPage`. A long number at the end is a part too, as in `KB5034441` and `v2.3.1`.
fn parts_of_name(token: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for mut letters in token.split(|c: char| c == '_' || c.is_ascii_digit()) {
        let characters = Vec::from_iter(letters.char_indices());
        for (index, &(at, letter)) in characters.iter().enumerate().skip(1).rev() {
            // A lone `s` is a plural, as in `URLs`.
            let starts_word = characters[index - 1].1.is_lowercase()
                || characters.get(index + 1).is_some_and(|(_, next)| next.is_lowercase())
                    && &letters[at + letter.len_utf8()..] != "s";
            if letter.is_uppercase() && starts_word {
                parts.push(&letters[at..]);
                letters = &letters[..at];
            }
        }
        parts.extend(Some(letters).filter(|letters| letters.contains(char::is_alphabetic)));
    }
    let before_number = token.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    parts.extend(Some(&token[before_number.len()..]).filter(|number| number.len() >= 4));
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> String {
        let tokenizer = Tokenizer { stem: true, ..Tokenizer::default() };
        let mut all = Vec::new();
        let terms = Terms { tokenizer, stop_words: ["the".into(), "will".into()].into() };
        terms.of_text(text, &mut |term, _| all.push(term.to_owned()));
        all.join(" ")
    }

    #[test]
    fn words_are_stemmed_and_stop_words_are_marked() {
        assert_eq!(terms("The willing printers will jam."), "·the will printer ·will jam");
    }

    #[test]
    fn an_identifier_counts_whole_and_in_its_parts() {
        assert_eq!(terms("(INV-2024-001),"), "inv 2024 001 inv-2024-001");
        assert_eq!(terms("parseHTMLPages"), "parsehtmlpag page html pars");
        assert_eq!(terms("MAX_RETRIES URLs E1234"), "max_retries max retri url e1234 1234");
        assert_eq!(terms("v2.3.1 2024"), "v2.3.1 2.3.1 2024");
        assert_eq!(terms("A-1's"), "a 1 's a-1");
        assert!(terms("发票INV-20丢失").ends_with(" inv-20"));
        assert_eq!(terms("well-known"), "well known");
    }
}
