//! The general path of the tokenizer, which takes any text one word or one character at a time.

use unicode_normalization::UnicodeNormalization;

use super::{Rules, Tokenizer, Tokens, check_length};
use crate::run::error::Result;
use crate::text::unicode::{self, Class};
use crate::text::{sentences, symbols, unspaced};

impl Tokenizer {
    /// Reads one word or one other character, and returns where it ends. `word` is only to save allocations.
    #[inline(never)]
    pub(super) fn step(
        self,
        text: &str,
        offset: usize,
        word: &mut String,
        out: &mut impl Tokens,
    ) -> Result<usize> {
        let (before, rest) = text.split_at(offset);
        let Some(first) = rest.chars().next() else { return Ok(offset) };
        word.clear();
        let len = match unicode::class_under(self.rules, first) {
            Class::Letter | Class::Digit => self.read_word(rest, word, out)?,
            Class::Unspaced if self.rules == Rules::Letters => {
                self.read_ideograph(before, rest, word, out)?
            }
            Class::Unspaced => self.read_unspaced(rest, word, out)?,
            _ if self.rules != Rules::Letters
                && let Some(len) = self.read_symbol(before, rest, word, out)? =>
            {
                len
            }
            _ => {
                let after = &rest[first.len_utf8()..];
                if sentences::is_terminator(first)
                    && sentences::ends_sentence(self.language, before, first, after)
                {
                    out.end_sentence();
                }
                first.len_utf8()
            }
        };
        Ok(offset + len)
    }

    /// Reads the word that `text` starts with, after what `word` has already. Returns its length in the text.
    fn read_word(self, text: &str, word: &mut String, out: &mut impl Tokens) -> Result<usize> {
        let mut len = unicode::read_word(self.rules, text, word);
        if self.rules != Rules::Letters {
            let marks = symbols::suffix(word, &text[len..]);
            word.push_str(marks);
            len += marks.len();
        }
        check_length(word)?;
        self.hand_over(word, out);
        Ok(len)
    }

    /// Spells a word, and hands it over with its elided article and its clitic as tokens of their own.
    fn hand_over(self, word: &mut String, out: &mut impl Tokens) {
        self.normalize(word);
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
    }

    /// Reads a run of a script without spaces, and cuts it by a dictionary.
    fn read_unspaced(self, text: &str, run: &mut String, out: &mut impl Tokens) -> Result<usize> {
        let class = |c| unicode::class_under(self.rules, c);
        let len = text
            .find(|c| !matches!(class(c), Class::Unspaced | Class::Invisible))
            .unwrap_or(text.len());
        run.extend(text[..len].chars().filter(|&c| class(c) == Class::Unspaced));
        unicode::compose(run);
        unicode::unify_marks(run);
        unspaced::cut(run, |word| out.token(word))?;
        Ok(len)
    }

    /// Under [`Rules::Letters`] an ideograph is a token. In Chinese and Japanese, each two in a row are one instead.
    fn read_ideograph(
        self,
        before: &str,
        text: &str,
        word: &mut String,
        out: &mut impl Tokens,
    ) -> Result<usize> {
        let len = unicode::read_word(self.rules, text, word);
        check_length(word)?;
        if self.language.has_ideograph_pairs() {
            let is_ideograph = |c: &char| unicode::class_under(self.rules, *c) == Class::Unspaced;
            match text[len..].chars().next().filter(is_ideograph) {
                Some(next) => word.push(next),
                None if before.chars().next_back().filter(is_ideograph).is_some() => {
                    return Ok(len);
                }
                None => {}
            }
        }
        self.hand_over(word, out);
        Ok(len)
    }

    /// Reads a symbol, an exponent, or a word that starts with a sign or a point. None for punctuation.
    fn read_symbol(
        self,
        before: &str,
        text: &str,
        word: &mut String,
        out: &mut impl Tokens,
    ) -> Result<Option<usize>> {
        if let Some((spelling, len)) = symbols::prefix(before, text) {
            word.push_str(spelling);
            return Ok(Some(len + self.read_word(&text[len..], word, out)?));
        }
        let exponent = &text[..text.len() - text.trim_start_matches(is_superscript).len()];
        let (spelling, len) = match symbols::read(before, text) {
            _ if !exponent.is_empty() => (exponent, exponent.len()),
            Some(symbol) => symbol,
            None => return Ok(None),
        };
        if !exponent.is_empty() && before.ends_with(char::is_alphanumeric) {
            out.token("^");
        }
        // A variation selector only chooses how an emoji is drawn.
        word.extend(spelling.chars().filter(|c| !matches!(c, '\u{fe00}'..='\u{fe0f}')));
        check_length(word)?;
        if unicode_normalization::is_nfkc(word) {
            out.token(word);
        } else {
            // `℃` is cut as `°C` is, and `½` as `1/2`.
            self.scan::<false>(&String::from_iter(word.nfkc()), out)?;
        }
        Ok(Some(len))
    }

    /// Puts the spelling of a token that others have cut into `word`, and says whether the token is kept.
    pub(super) fn spell_whole(self, token: &str, word: &mut String) -> Result<bool> {
        let is_word = unicode::copy_token(token, word);
        match self.rules {
            Rules::Letters if !is_word => return Ok(false),
            Rules::Words if !is_word => {
                word.clear();
                self.scan::<true>(token, &mut |symbol: &str| word.push_str(symbol))?;
            }
            Rules::Words if let Some((spelling, len)) = symbols::prefix("", word) => {
                word.replace_range(..len, spelling)
            }
            _ => {}
        }
        check_length(word)?;
        self.normalize(word);
        if self.rules != Rules::Whitespace
            && let Some((elided, "")) = self.language.split_elision(word)
        {
            word.truncate(elided.len());
        }
        self.respell(word);
        Ok(!word.is_empty())
    }
}

fn is_superscript(c: char) -> bool {
    matches!(c, '²' | '³' | '¹' | '⁰' | '⁴'..='⁻')
}
