//! For each kind of model: its keys with their defaults, and the steps that build it.

mod annotator;
mod documents;
mod lda;
mod pruning;
mod recipe;
pub mod scorer;
mod svd;
mod vectors;
mod words;

pub use self::recipe::{Given, Recipe, Step, Used};
use super::config::{Field, Table};
use crate::run::budget::{Cost, MIB, Need};
use crate::run::error::Result;
use crate::text::Tokenizer;
use crate::train::corpus::Outline;
use crate::train::corpus::census::Pruning;

/// What a kind does with a corpus.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CorpusUse {
    /// With whether it drops stop words unless it is told otherwise.
    Trains(bool),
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
    Kind { name: "lsa", corpus: CorpusUse::Trains(false), read: documents::lsa },
    Kind { name: "wordspace", corpus: CorpusUse::Trains(false), read: words::wordspace },
    Kind { name: "word2vec", corpus: CorpusUse::Trains(false), read: vectors::word2vec },
    Kind { name: "import", corpus: CorpusUse::Counts, read: vectors::import },
    Kind { name: "lda", corpus: CorpusUse::Trains(true), read: lda::lda },
    Kind { name: "tfidf", corpus: CorpusUse::Trains(false), read: documents::tfidf },
    Kind { name: "pmi", corpus: CorpusUse::Trains(false), read: words::pmi },
    Kind { name: "annotator", corpus: CorpusUse::None, read: annotator::annotator },
];

impl Kind {
    pub fn names() -> [&'static str; KINDS.len()] {
        KINDS.map(|kind| kind.name)
    }

    pub fn named(field: &Field) -> Result<Self> {
        let name = field.text()?;
        let found = KINDS.into_iter().find(|kind| kind.name == name);
        found.ok_or_else(|| field.not_among(name, Self::names()))
    }

    /// `tokenizer` is that of the model's corpora, if it has any.
    pub fn recipe(
        self,
        table: &mut Table,
        tokenizer: Option<Tokenizer>,
        seed: u64,
    ) -> Result<Recipe> {
        let (pruning, phrases) = match self.corpus {
            CorpusUse::Trains(drops_stop_words) => (
                pruning::read(table, tokenizer.unwrap_or_default(), drops_stop_words)?,
                pruning::phrases(table)?,
            ),
            _ => (Pruning::NONE, None),
        };
        let mut recipe = Recipe { pruning, phrases, ..Recipe::new(self.name, seed) };
        (self.read)(table, &mut recipe)?;
        let wants_documents = |field: &Field| match field.flag()? {
            true if tokenizer.is_none() => Err(field
                .error("this model has no corpus")
                .remedy("name one in `corpus`, or leave the key out")),
            true if self.name == "pmi" => {
                Err(field.error("a `pmi` model's vectors are too long").remedy("use a `wordspace`"))
            }
            flag => Ok(flag),
        };
        if table.optional("documents", wants_documents)?.unwrap_or_default() {
            recipe.add_documents();
        }
        Ok(recipe)
    }
}

/// What it takes to stream `bytes` of a model into its artifact, with a few numbers for each word.
fn writing_cost(corpus: &Outline, bytes: usize) -> Cost {
    let need = Need { fixed: 48 * corpus.words + 8 * MIB, per_worker: 0 };
    Cost { need, output: bytes + corpus.vocabulary_bytes() + 12 * corpus.words, temporary: 0 }
}
