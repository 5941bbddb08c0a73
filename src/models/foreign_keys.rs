//! Finds an imported model's keys in a query. Others have cut those, so `u.s.` or `covid-19` may be one.

use super::vocabulary::Vocabulary;
use super::words::{self, KEY_SPACE};
use crate::run::error::Result;
use crate::text::{Tokenizer, Tokens, View, is_unspaced};

const BEFORE_A_KEY: &str = "\"'([{‘“«„¿¡「（";
const AFTER_A_KEY: &str = "\"')]}’”»“.,;:!?…。，、！？」）";

const CLITICS: [&str; 2] = ["'s", "’s"];
/// The most words of a dictionary that one key is taken to have.
const MAX_JOINED: usize = 5;

#[derive(Clone)]
pub struct ForeignKeys {
    view: View,
    vocabulary: Vocabulary,
}

impl ForeignKeys {
    /// None unless the model is an imported one whose queries are cut in this way.
    pub fn of(view: &View, vocabulary: &Vocabulary) -> Option<Self> {
        view.has_foreign_keys().then(|| Self { view: view.clone(), vocabulary: vocabulary.clone() })
    }

    pub fn tokenize(&self, text: &str, out: &mut impl Tokens) -> Result<()> {
        self.cut_by(self.view.tokenizer, text, out)
    }

    /// Hands over the keys in a text as they are spelt, and what `tokenizer` makes of the rest.
    pub fn cut_by(&self, tokenizer: Tokenizer, text: &str, out: &mut impl Tokens) -> Result<()> {
        let whole = text.trim();
        if !whole.contains(char::is_control) && self.has(whole)? {
            out.token(&whole.replace(' ', KEY_SPACE));
            return Ok(());
        }
        let mut done = 0;
        let mut end = 0;
        for part in parts(text) {
            end += part.len();
            let rest = part.trim_start_matches(|c| BEFORE_A_KEY.contains(c));
            let start = end - rest.len();
            if rest.starts_with(is_unspaced) {
                tokenizer.tokenize(&text[done..start], out)?;
                self.join_words(&tokenizer.tokens(rest)?, out)?;
                done = end;
            } else if let Some(key) = self.leading_key(rest.trim_end())? {
                tokenizer.tokenize(&text[done..start], out)?;
                out.token(key);
                done = start + key.len();
                if let Some(clitic) =
                    CLITICS.iter().find(|clitic| text[done..].starts_with(**clitic))
                {
                    out.token("'s");
                    done += clitic.len();
                }
            }
        }
        tokenizer.tokenize(&text[done..], out)
    }

    /// Hands over the words of a script without spaces, with those joined that spell a key together.
    fn join_words(&self, mut words: &[String], out: &mut impl Tokens) -> Result<()> {
        while !words.is_empty() {
            let mut len = words.len().min(MAX_JOINED);
            while len > 1 && !self.has(&words[..len].concat())? {
                len -= 1;
            }
            out.token(&words[..len].concat());
            words = &words[len..];
        }
        Ok(())
    }

    /// The key that a part between spaces has before its punctuation, unless that is a plain word anyway.
    fn leading_key<'a>(&self, part: &'a str) -> Result<Option<&'a str>> {
        let bare = part.trim_end_matches(|c| AFTER_A_KEY.contains(c));
        let bare = CLITICS.iter().find_map(|clitic| bare.strip_suffix(clitic)).unwrap_or(bare);
        if bare.bytes().all(|byte| byte.is_ascii_alphanumeric())
            || !bare.contains(char::is_alphanumeric)
        {
            return Ok(None);
        }
        // The last stop belongs to an abbreviation such as `u.s.`.
        let with_stop =
            part.get(..=bare.len()).filter(|key| key.ends_with('.') && bare.contains('.'));
        for key in with_stop.into_iter().chain([bare]) {
            if self.has(key)? {
                return Ok(Some(key));
            }
        }
        Ok(None)
    }

    fn has(&self, key: &str) -> Result<bool> {
        Ok(words::find(key, &self.view, &self.vocabulary)?.is_some())
    }
}

/// Cuts a text after each space, and around each run of a script without spaces.
fn parts(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let mut neighbours = text.chars().zip(text.char_indices().skip(1));
        let cut = neighbours
            .find(|&(c, (_, next))| c.is_whitespace() || is_unspaced(c) != is_unspaced(next));
        let (part, rest) = text.split_at(cut.map_or(text.len(), |(_, (offset, _))| offset));
        text = rest;
        Some(part).filter(|part| !part.is_empty())
    })
}

impl std::fmt::Debug for ForeignKeys {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ForeignKeys({})", self.vocabulary.len())
    }
}
