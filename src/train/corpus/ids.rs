//! A corpus as every model reads it: one stream of word ids, and where its documents start.

use std::collections::BTreeSet;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::numbered::{Gaps, Index, Offsets, Tokens};
use super::outline::Outline;
use super::token::Token;
use crate::models::Statistics;
use crate::models::vocabulary::Vocabulary;
use crate::run::error::Result;
use crate::store::Container;
use crate::text::View;

#[derive(Serialize, Deserialize)]
pub(super) struct Meta {
    pub view: View,
    pub statistics: Statistics,
    pub too_common: BTreeSet<String>,
    pub common_words: Vec<String>,
    pub gaps: Gaps,
}

pub struct Corpus {
    pub path: PathBuf,
    /// The words that were left out for being stop words or too common.
    pub too_common: BTreeSet<String>,
    /// Those of them that `drop_common` found.
    pub common_words: Vec<String>,
    pub view: View,
    pub statistics: Statistics,
    pub outline: Outline,
    pub vocabulary: Vocabulary,
    pub tokens: Tokens,
    pub offsets: Offsets,
}

impl Corpus {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path)?;
        let Meta { view, statistics, too_common, common_words, gaps } = file.meta()?;
        let index = Index::open(&file, gaps)?;
        let tokens = Tokens(index.clone());
        let offsets = Offsets(index);
        let vocabulary = Vocabulary::open(&file)?;
        let outline = Outline::of(&vocabulary, offsets.len() - 1)?;
        let path = path.into();
        Ok(Self {
            path,
            too_common,
            common_words,
            view,
            statistics,
            outline,
            vocabulary,
            tokens,
            offsets,
        })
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
