//! For each kind of model: its keys with their defaults, and the steps that build it.

mod annotator;
mod documents;
mod lda;
mod pruning;
mod recipe;
mod svd;
mod vectors;
mod words;

pub use self::recipe::{Given, Recipe, Step};
use super::config::{Field, Table};
use crate::corpus::Corpus;
use crate::corpus::census::Pruning;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;

/// What a kind does with a corpus.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CorpusUse {
    /// With this stop list as the default.
    Trains(&'static str),
    /// It may name one, to learn how common its words are.
    Counts,
    None,
}

#[derive(Clone, Copy)]
pub struct Kind {
    name: &'static str,
    pub corpus: CorpusUse,
    /// Reads a model's own keys, and adds its steps to the recipe.
    read: fn(&mut Table, &mut Recipe) -> Result<()>,
}

const KINDS: [Kind; 8] = [
    Kind { name: "lsa", corpus: CorpusUse::Trains("none"), read: documents::lsa },
    Kind { name: "wordspace", corpus: CorpusUse::Trains("none"), read: words::wordspace },
    Kind { name: "word2vec", corpus: CorpusUse::Trains("none"), read: vectors::word2vec },
    Kind { name: "import", corpus: CorpusUse::Counts, read: vectors::import },
    Kind { name: "lda", corpus: CorpusUse::Trains("english"), read: lda::lda },
    Kind { name: "tfidf", corpus: CorpusUse::Trains("none"), read: documents::tfidf },
    Kind { name: "pmi", corpus: CorpusUse::Trains("none"), read: words::pmi },
    Kind { name: "annotator", corpus: CorpusUse::None, read: annotator::annotator },
];

impl Kind {
    pub fn named(field: &Field) -> Result<Self> {
        let name = field.text()?;
        let found = KINDS.into_iter().find(|kind| kind.name == name);
        found.ok_or_else(|| field.not_among(name, KINDS.map(|kind| kind.name)))
    }

    pub fn recipe(self, table: &mut Table, seed: u64) -> Result<Recipe> {
        let (pruning, phrases) = match self.corpus {
            CorpusUse::Trains(stop_list) => {
                (pruning::read(table, stop_list)?, pruning::phrases(table)?)
            }
            _ => (Pruning::NONE, None),
        };
        let mut recipe = Recipe { kind: self.name, seed, pruning, phrases, steps: Vec::new() };
        (self.read)(table, &mut recipe)?;
        Ok(recipe)
    }
}

/// What it takes to stream a model into its artifact, with a few numbers for each word.
fn writing_need(corpus: &Corpus) -> Result<Need> {
    Ok(Need { fixed: 48 * corpus.vocabulary.len() + 8 * MIB, per_worker: 0 })
}
