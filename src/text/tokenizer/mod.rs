//! Cuts text into tokens: words, numbers and symbols in any script. Punctuation is dropped.
//!
//! This file has the settings and the fast path for plain ASCII words. [`general`] has the rules themselves.

mod general;

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::packed::Packed;
use super::{Language, plain_words, sentences, stems, symbols, unicode, wrapping};
use crate::run::error::{Error, Result};

pub const MAX_TOKEN_BYTES: usize = 64 << 10;

/// Receives what the tokenizer finds.
pub trait Tokens {
    fn token(&mut self, token: &str);

    /// A short token, in a form that is cheaper to look up.
    #[inline]
    fn packed(&mut self, token: Packed) {
        self.token(token.as_str());
    }

    fn end_sentence(&mut self) {}
}

impl<F: FnMut(&str)> Tokens for F {
    fn token(&mut self, token: &str) {
        self(token);
    }
}

/// The rules that a text is cut by. They are part of the artifacts' format: to change what one gives, add another.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "train", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Rules {
    /// Words, numbers and symbols, without punctuation
    #[default]
    Words,
    /// Whatever stands between white space, for text that is cut already
    Whitespace,
    /// Runs of letters and digits alone, without signs or symbols
    Letters,
}

impl Rules {
    /// The rules of an artifact that names none.
    pub fn of_format_1() -> Self {
        Self::Letters
    }
}

/// The settings of tokenization. Every artifact stores them, so that scoring splits text as the
/// build did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokenizer {
    pub lowercase: bool,
    #[serde(default, skip_serializing_if = "Language::is_english")]
    pub language: Language,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stem: bool,
    #[serde(default = "Rules::of_format_1")]
    pub rules: Rules,
}

impl Default for Tokenizer {
    fn default() -> Self {
        Self { lowercase: true, language: Language::ENGLISH, stem: false, rules: Rules::Words }
    }
}

impl Tokenizer {
    #[cfg(feature = "train")]
    pub fn check(self) -> Result<()> {
        match self.language.stemmer() {
            None if self.stem => {
                Err(Error::usage(format!("`{}` has no stemmer", self.language.code()))
                    .remedy("leave `stem` out"))
            }
            _ if self.stem && !self.lowercase => {
                Err(Error::usage("stems are in lower case")
                    .remedy("leave `stem` or `lowercase` out"))
            }
            _ => Ok(()),
        }
    }

    /// This tokenizer without case folding and stemming, for text that keeps its spelling.
    pub fn verbatim(self) -> Self {
        Self { lowercase: false, stem: false, ..self }
    }

    pub fn tokenize(self, text: &str, out: &mut impl Tokens) -> Result<()> {
        if self.rules == Rules::Whitespace || !self.folds_ascii() {
            return self.tokenize_slowly(text, out);
        }
        // A stop after the last word changes nothing, and would take the fast path's last word from it.
        let unstopped = text
            .strip_suffix('.')
            .filter(|text| text.as_bytes().last().is_some_and(u8::is_ascii_alphanumeric));
        self.scan::<true>(unstopped.unwrap_or(text), out)
    }

    #[inline(never)]
    fn tokenize_slowly(self, text: &str, out: &mut impl Tokens) -> Result<()> {
        if self.rules != Rules::Whitespace {
            return self.scan::<false>(text, out);
        }
        let mut buffer = String::new();
        let mut parts = text.split(|c: char| c.is_whitespace() || c.is_control());
        parts.try_for_each(|part| self.whole(part, "", &mut buffer, out))
    }

    /// Whether lines that only wrap a paragraph are joined before they are cut.
    pub fn unwraps(self) -> bool {
        self.rules == Rules::Words
    }

    /// The text with each wrapped paragraph on one line, if these rules join such lines.
    pub fn unwrapped(self, text: Cow<'_, str>) -> Cow<'_, str> {
        if self.unwraps() && text.contains('\n') {
            wrapping::unwrap(&text, self.language).into()
        } else {
            text
        }
    }

    /// Whether the fast paths fold ASCII capitals as the language does.
    #[inline]
    fn folds_ascii(self) -> bool {
        !(self.lowercase && self.language.has_dotless_i())
    }

    pub fn tokens(self, text: &str) -> Result<Vec<String>> {
        let mut tokens = Vec::new();
        self.tokenize(text, &mut |token: &str| tokens.push(token.to_owned()))?;
        Ok(tokens)
    }

    /// Takes a token that a corpus has cut already, and puts `suffix` after it. Punctuation is dropped.
    /// `buffer` is only to save allocations.
    #[inline]
    pub fn whole(
        self,
        token: &str,
        suffix: &str,
        buffer: &mut String,
        out: &mut impl Tokens,
    ) -> Result<()> {
        let (packed, len) = Packed::leading(token.as_bytes(), self.lowercase);
        let is_plain = len == token.len() && len > 0 && !self.stem && self.folds_ascii();
        if let Some(key) = packed.with_suffix(len, suffix).filter(|_| is_plain) {
            out.packed(key);
        } else if self.spell_whole(token, buffer)? {
            buffer.push_str(suffix);
            out.token(buffer);
        }
        Ok(())
    }

    /// Without `FAST`, every word takes the general path: the plain twin that tests compare with.
    #[inline]
    fn scan<const FAST: bool>(self, text: &str, out: &mut impl Tokens) -> Result<()> {
        let bytes = text.as_bytes();
        let mut offset = 0;
        let mut word = String::new();
        while offset < bytes.len() {
            if FAST && !self.stem && bytes[offset].is_ascii() && bytes[offset] != b'.' {
                offset +=
                    plain_words::read(&bytes[offset..], self.lowercase, |word| out.packed(word));
            }
            let Some(&byte) = bytes.get(offset) else { break };
            if FAST && byte.is_ascii_alphanumeric() {
                let (token, len) = Packed::leading(&bytes[offset..], self.lowercase);
                let next = bytes.get(offset + len).copied().unwrap_or(b' ');
                if next == b' ' || !may_go_on(bytes[offset + len - 1], next) {
                    let stem =
                        if self.stem { stems::of_short(self.language, token) } else { Some(token) };
                    if let Some(token) = stem {
                        out.packed(token);
                        offset += len + usize::from(next == b' ');
                        continue;
                    }
                }
            } else if FAST && is_idle(byte) {
                offset += 1;
                continue;
            }
            offset = self.step(text, offset, &mut word, out)?;
        }
        Ok(())
    }

    /// Gives a word its normal form, which is in lower case if this tokenizer folds case.
    pub(super) fn normalize(self, word: &mut String) {
        unicode::compose(word);
        if self.rules != Rules::Letters && !word.is_ascii() {
            unicode::unify_marks(word);
            // Unicode's own lower case keeps the dot as an accent.
            if self.lowercase && word.contains('İ') {
                *word = word.replace('İ', "i");
            }
        }
        if !self.folds_ascii() && word.contains('I') {
            *word = word.replace('I', "ı");
        }
        if self.lowercase {
            unicode::lower(word);
        }
    }

    /// A token or a key such as `dog::n` as stop lists have it: in lower case, and without its tag.
    pub fn stop_form(self, token: &str) -> String {
        let lemma = token.rsplit_once("::").map_or(token, |(lemma, _)| lemma);
        let mut form = lemma.to_owned();
        if !self.lowercase {
            let folding = Self { lowercase: true, ..self };
            folding.normalize(&mut form);
            folding.respell(&mut form);
        }
        form
    }

    /// Gives a word in its normal form the spelling of its token.
    pub fn respell(self, word: &mut String) {
        if self.lowercase {
            self.language.fold(word);
        }
        if self.stem {
            stems::stem(self.language, word);
        }
    }
}

fn check_length(word: &str) -> Result<()> {
    if word.len() <= MAX_TOKEN_BYTES {
        return Ok(());
    }
    Err(Error::data(format!("a token is longer than {}.0 KiB", MAX_TOKEN_BYTES >> 10))
        .remedy("remove it; it is not a word"))
}

/// Whether a word whose ASCII run ends in `last` could go on with `next`.
#[inline(always)]
fn may_go_on(last: u8, next: u8) -> bool {
    match next {
        b'.' | b',' => last.is_ascii_digit(),
        b'-' => last.is_ascii_uppercase(),
        _ => next.is_ascii_alphanumeric() || matches!(next, b'\'' | b'_' | b'+' | b'#' | 0x80..),
    }
}

/// Whether a byte that is no letter or digit is dropped wherever it stands.
#[inline(always)]
fn is_idle(byte: u8) -> bool {
    byte.is_ascii() && !sentences::is_terminator(byte.into()) && !symbols::may_matter(byte)
}

#[cfg(all(test, feature = "train"))]
mod tests;
