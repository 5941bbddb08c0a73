//! Cuts long documents into passages of about the same number of words.
//!
//! The cuts follow from a document's text alone. So a stage finds the same ones for the rows as another did for
//! the tokens, and a change of the kept fields trains no model again.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::text::{Rules, Tokenizer, excerpt, sentences};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Passages {
    pub words: usize,
    pub tokenizer: Tokenizer,
}

/// A sentence or a part of one, after which a passage may end.
struct Piece {
    bytes: Range<usize>,
    words: usize,
}

impl Passages {
    /// There is at least one. `is_cut` says that the text is tokens with spaces between them, a sentence a line.
    pub fn of<'t>(&self, text: &'t str, is_cut: bool) -> Vec<&'t str> {
        let pieces = self.pieces(text, is_cut);
        let mut words_left: usize = pieces.iter().map(|piece| piece.words).sum();
        let mut passages_left = ((words_left + self.words / 2) / self.words).max(1);
        let mut passages = Vec::new();
        let mut start = 0;
        let mut words = 0;
        for piece in pieces.iter().filter(|piece| piece.words > 0) {
            // A sentence goes to the passage that most of it would lie in, if those that are left were equally long.
            let is_beyond = (2 * words + piece.words) * passages_left > 2 * words_left;
            if words > 0 && passages_left > 1 && is_beyond {
                passages.push(text[start..piece.bytes.start].trim());
                start = piece.bytes.start;
                words_left -= std::mem::take(&mut words);
                passages_left -= 1;
            }
            words += piece.words;
        }
        passages.push(text[start..].trim());
        passages
    }

    fn pieces(&self, text: &str, is_cut: bool) -> Vec<Piece> {
        let rules = if is_cut { Rules::Whitespace } else { self.tokenizer.rules };
        let tokenizer = Tokenizer { rules, ..self.tokenizer.verbatim() };
        let piece = |part: &str| {
            let start = part.as_ptr().addr() - text.as_ptr().addr();
            let mut words = 0;
            // A token past its limit was dealt with when the corpus was read.
            let _ = tokenizer.tokenize(part, &mut |_: &str| words += 1);
            Piece { bytes: start..start + part.len(), words }
        };
        let mut pieces = Vec::new();
        for line in text.lines() {
            for mut sentence in sentences::split(tokenizer.language, line, !is_cut) {
                let whole = piece(sentence);
                if whole.words <= 2 * self.words {
                    pieces.push(whole);
                    continue;
                }
                // A transcript may have no stops at all.
                let bytes = (sentence.len() * self.words / whole.words / 8).max(40);
                while !sentence.is_empty() {
                    let len = Some(excerpt(sentence, bytes).len()).filter(|&len| len > 0);
                    let (part, rest) =
                        sentence.split_at(len.unwrap_or(sentence.ceil_char_boundary(1)));
                    pieces.push(piece(part));
                    sentence = rest;
                }
            }
        }
        pieces
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn cut(text: &str, words: usize) -> Vec<&str> {
        Passages { words, tokenizer: Tokenizer::default() }.of(text, false)
    }

    #[test]
    fn passages_end_with_sentences_and_the_last_is_no_stub() {
        let text = "One two three. Mr. Four five six.\nSeven eight nine ten. Eleven twelve. End.";
        let halves =
            ["One two three. Mr. Four five six.", "Seven eight nine ten. Eleven twelve. End."];
        assert_eq!(cut(text, 6), halves);
        assert_eq!(cut(text, 10), [text]);
        assert_eq!(cut("", 10), [""]);
    }

    #[test]
    fn a_text_without_stops_is_cut_between_its_words() {
        let text = "word ".repeat(1000);
        let lengths = Vec::from_iter(cut(&text, 100).iter().map(|it| it.split(' ').count()));
        assert!(lengths.len() == 10 && lengths.iter().all(|len| (90..=110).contains(len)));
    }

    proptest! {
        #![proptest_config(crate::run::seeded(200))]
        #[test]
        fn every_word_is_in_one_passage(text in "([aAü]{1,6}[ .\n]{1,2}){0,300}", words in 2..40usize) {
            let tokens = |text: &str| Tokenizer::default().tokens(text).unwrap().concat();
            let passages = cut(&text, words);
            prop_assert_eq!(String::from_iter(passages.iter().map(|it| tokens(it))), tokens(&text));
            prop_assert!(passages.len() == 1 || passages.iter().all(|it| !tokens(it).is_empty()));
        }
    }
}
