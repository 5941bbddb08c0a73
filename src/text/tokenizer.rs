//! Tokens are runs of letters and digits in any script; punctuation and symbols are dropped.

use serde::{Deserialize, Serialize};

use super::packed::Packed;
use super::unicode::{self, Class};
use super::{Language, plain_words, sentences, stems};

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

/// The settings of tokenization. Every artifact stores them, so that scoring splits text as the
/// build did.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Tokenizer {
    pub lowercase: bool,
    #[serde(default, skip_serializing_if = "Language::is_english")]
    pub language: Language,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stem: bool,
}

impl Default for Tokenizer {
    fn default() -> Self {
        Self { lowercase: true, language: Language::En, stem: false }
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
        self.scan::<true>(text, out)
    }

    pub fn tokens(self, text: &str) -> Result<Vec<String>> {
        let mut tokens = Vec::new();
        self.tokenize(text, &mut |token: &str| tokens.push(token.to_owned()))?;
        Ok(tokens)
    }

    /// Takes a token that a corpus has cut already, and puts `suffix` after it. One without a letter
    /// or a digit is dropped. `buffer` is only to save allocations.
    #[inline]
    pub fn whole(
        self,
        token: &str,
        suffix: &str,
        buffer: &mut String,
        out: &mut impl Tokens,
    ) -> Result<()> {
        let (packed, len) = Packed::leading(token.as_bytes(), self.lowercase);
        let is_short = len == token.len() && len > 0;
        if let Some(key) = packed.with_suffix(len, suffix).filter(|_| is_short && !self.stem) {
            out.packed(key);
        } else if (is_short || token.len() > 1) && unicode::copy_token(token, buffer) {
            check_length(buffer)?;
            unicode::normalize(buffer, self.lowercase);
            if let Some((elided, "")) = self.language.split_elision(buffer) {
                buffer.truncate(elided.len());
            }
            self.respell(buffer);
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
            } else if FAST && byte.is_ascii() && !sentences::is_terminator(byte.into()) {
                offset += 1;
                continue;
            }
            offset = self.step(text, offset, &mut word, out)?;
        }
        Ok(())
    }

    /// Reads one word or one other character by the general rules, and returns where it ends.
    #[inline(never)]
    fn step(
        self,
        text: &str,
        offset: usize,
        word: &mut String,
        out: &mut impl Tokens,
    ) -> Result<usize> {
        let (before, rest) = text.split_at(offset);
        let Some(c) = rest.chars().next() else { return Ok(offset) };
        if !matches!(unicode::class(c), Class::Letter | Class::Digit | Class::Ideograph) {
            let after = &rest[c.len_utf8()..];
            if sentences::is_terminator(c)
                && sentences::ends_sentence(self.language, before, c, after)
            {
                out.end_sentence();
            }
            return Ok(offset + c.len_utf8());
        }
        word.clear();
        let len = unicode::read_word(rest, word);
        check_length(word)?;
        if self.language.is_unspaced() && unicode::class(c) == Class::Ideograph {
            // Each two characters in a row are a token, and so is one that stands alone.
            let is_ideograph = |c: &char| unicode::class(*c) == Class::Ideograph;
            match rest[len..].chars().next().filter(is_ideograph) {
                Some(next) => word.push(next),
                None if before.chars().next_back().filter(is_ideograph).is_some() => {
                    return Ok(offset + len);
                }
                None => {}
            }
        }
        unicode::normalize(word, self.lowercase);
        while let Some((elided, _)) =
            self.language.split_elision(word).filter(|(_, rest)| !rest.is_empty())
        {
            out.token(elided);
            word.drain(..elided.len() + 1);
        }
        // The clitic is split off, so that "Europe's" counts as "Europe".
        let clitic =
            ["'s", "'S"].into_iter().find(|clitic| word.ends_with(clitic)).unwrap_or_default();
        word.truncate(word.len() - clitic.len());
        self.respell(word);
        [&**word, clitic]
            .into_iter()
            .filter(|part| !part.is_empty())
            .for_each(|part| out.token(part));
        Ok(offset + len)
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
        _ => next.is_ascii_alphanumeric() || matches!(next, b'\'' | b'_' | 0x80..),
    }
}

#[cfg(all(test, feature = "train"))]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// Tokens with spaces between them, and `|` after each sentence.
    struct Shown(Vec<String>);

    impl Tokens for Shown {
        fn token(&mut self, token: &str) {
            self.0.push(token.to_owned());
        }

        fn end_sentence(&mut self) {
            self.0.push("|".to_owned());
        }
    }

    fn scanned<const FAST: bool>(text: &str, tokenizer: Tokenizer) -> String {
        let mut shown = Shown(Vec::new());
        tokenizer.scan::<FAST>(text, &mut shown).unwrap();
        shown.0.join(" ")
    }

    fn show(text: &str) -> String {
        scanned::<true>(text, Tokenizer::default())
    }

    #[test]
    fn words_numbers_and_clitics() {
        assert_eq!(show("Don't pay O'Neill's $1,250.50!"), "don't pay o'neill 's 1,250.50");
        assert_eq!(show("a minute' s rest, the boys' toys"), "a minute 's rest the boys toys");
        assert_eq!(show("'well-known' New_York _x_ <unk> 🙂"), "well known new_york x unk");
        assert_eq!(show("Antidisestablishmentarianism"), "antidisestablishmentarianism");
        assert_eq!(show("ΟΔΟΣ οδος Straße Москва हिन्दी"), "οδοσ οδοσ straße москва हिन्दी");
        assert_eq!(show("東京タワーへ"), "東 京 タワー へ");
        assert_eq!(scanned::<true>("École US", Tokenizer::default().verbatim()), "École US");
    }

    #[test]
    fn spellings_of_the_same_text_give_the_same_tokens() {
        let typeset = "Cafe\u{301}\u{a0}isn’t\u{2009}co\u{ad}operating ﬁne";
        assert_eq!(show(typeset), "café isn't cooperating fine");
    }

    #[test]
    fn sentences_end_at_stops_but_not_at_abbreviations() {
        assert_eq!(show("It rained. \"Why?\" He left"), "it rained | why | he left");
        assert_eq!(
            show("Dr. J. Doe of the U.S. Army, e.g. him"),
            "dr j doe of the u s army e g him"
        );
        assert_eq!(show("See No. 5. I said no. Then"), "see no 5 | i said no | then");
        assert_eq!(show("I don't. You do"), "i don't | you do");
        assert_eq!(show("one thing . another"), "one thing | another");
        assert_eq!(show("好。是"), "好 | 是");
    }

    #[test]
    fn each_language_has_its_own_rules() {
        use Language::*;
        for (language, stem, text, expected) in [
            (
                De,
                false,
                "Die Straße bzw. STRASSE, z. B. am 3. Mai. Ja",
                "die strasse bzw strasse z b am 3 mai | ja",
            ),
            (De, true, "Häuser Druckern Rechnungsstellungen", "haus druck rechnungsstell"),
            (
                Fr,
                false,
                "L’Europe, qu'aujourd'hui Mme. Cœur l' aime",
                "l europe qu aujourd'hui mme coeur l aime",
            ),
            (Fr, true, "d'éditions continuellement", "d édit continuel"),
            (Es, true, "¿La Sra. Díaz? Corriendo", "la sra diaz | corr"),
            (It, false, "dell'arte", "dell arte"),
            (En, true, "The dog's running", "the dog 's run"),
            (Zh, false, "打印机坏了，好。USB线", "打印 印机 机坏 坏了 好 | usb 线"),
            (Ja, false, "東京タワーへ行く", "東京 タワー へ行 行く"),
        ] {
            assert_eq!(
                scanned::<true>(text, Tokenizer { lowercase: true, language, stem }),
                expected
            );
        }
        let has_stemmer =
            |language: &Language| language.stemmer().is_some() != language.is_unspaced();
        assert!(<Language as clap::ValueEnum>::value_variants().iter().all(has_stemmer));
    }

    #[test]
    fn a_token_past_the_limit_is_refused() {
        let tokens = |len| Tokenizer::default().tokens(&"x".repeat(len));
        assert_eq!(tokens(MAX_TOKEN_BYTES).unwrap().len(), 1);
        assert!(tokens(MAX_TOKEN_BYTES + 1).unwrap_err().to_string().contains("64.0 KiB"));
    }

    proptest! {
        #![proptest_config(crate::run::seeded(2000))]
        #[test]
        fn the_fast_path_agrees_with_the_general_one(
            text in "([a-zA-Z0-9]{1,18}|([a-zA-Z0-9]{1,9}[ ,-]){1,20}|x{60,70}|[ .,'_!?é’\u{301}\u{ad}s東]|[ -~]|.){0,20}",
            lowercase: bool,
            stem: bool,
            language in prop::sample::select(<Language as clap::ValueEnum>::value_variants()),
        ) {
            let tokenizer = Tokenizer { lowercase, language, stem };
            prop_assert_eq!(scanned::<true>(&text, tokenizer), scanned::<false>(&text, tokenizer));
        }
    }
}
