//! A corpus as every model reads it: one stream of word ids, and where its documents start.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::Path;

use bytemuck::{Pod, Zeroable};
use serde::{Deserialize, Serialize};

use super::outline::Outline;
use crate::models::vocabulary::Vocabulary;
use crate::models::{Statistics, WordId};
use crate::run::error::Result;
use crate::store::{Container, Element, Section};
use crate::text::View;

/// A word id, with the top bit set on the first token of a sentence.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Pod, Zeroable)]
#[repr(transparent)]
pub struct Token(u32);

impl Element for Token {
    const NAME: &'static str = "u32";
}

impl Token {
    /// How many words 16 bits can tell apart, beside the start of a sentence.
    pub const NARROW_WORDS: usize = 1 << 15;

    #[inline(always)]
    pub fn narrow(self) -> u16 {
        (self.0 | self.0 >> 16) as u16
    }

    #[inline(always)]
    pub fn widen(narrow: u16) -> Self {
        Self(u32::from(narrow & 0x7fff) | u32::from(narrow & 0x8000) << 16)
    }

    #[inline(always)]
    pub fn new(word: WordId, starts_sentence: bool) -> Self {
        Self(word.0 | u32::from(starts_sentence) << 31)
    }

    #[inline(always)]
    pub fn word(self) -> WordId {
        WordId(self.0 & !(1 << 31))
    }

    #[inline(always)]
    pub fn starts_sentence(self) -> bool {
        self.0 >> 31 == 1
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct Meta {
    pub view: View,
    pub statistics: Statistics,
    pub too_common: BTreeSet<String>,
}

pub struct Corpus {
    /// The words that were left out for being stop words or too common.
    pub too_common: BTreeSet<String>,
    pub view: View,
    pub statistics: Statistics,
    pub outline: Outline,
    pub vocabulary: Vocabulary,
    pub tokens: Section<Token>,
    /// Where each document starts, and where the last one ends. Empty documents keep their place.
    pub offsets: Section<u64>,
}

impl Corpus {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path)?;
        let Meta { view, statistics, too_common } = file.meta()?;
        let tokens = file.section("tokens")?;
        let offsets = file.section("offsets")?;
        let vocabulary = Vocabulary::open(&file)?;
        let outline = Outline::of(&vocabulary, offsets.len() - 1)?;
        Ok(Self { too_common, view, statistics, outline, vocabulary, tokens, offsets })
    }

    /// Hands over the tokens of `range`, a part at a time. `mapped` holds the tokens from `from`
    /// on, and may end early: a document too long for one window is read through more.
    pub fn read_through(
        &self,
        (from, mapped): (usize, &[Token]),
        range: Range<usize>,
        mut take: impl FnMut(&[Token]),
    ) -> Result<()> {
        if let Some(tokens) = mapped.get(range.start - from..range.end - from) {
            take(tokens);
            return Ok(());
        }
        self.tokens.scan(range, |tokens| {
            take(tokens);
            Ok(())
        })
    }
}
