//! For each kind of model: its keys with their defaults, and the steps that build it.

mod documents;
mod lda;
mod pruning;
mod svd;
mod words;

use std::path::Path;

use serde::Serialize;
use serde_json::{Value, json};

use super::config::{Field, Table};
use crate::corpus::Corpus;
use crate::corpus::census::Pruning;
use crate::matrix::collocations;
use crate::models::Header;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::store::Writer;

/// Reads a model's own keys, and adds its steps to the recipe.
type Read = fn(&mut Table, &mut Recipe) -> Result<()>;

/// The name, the default stop list, and the reader.
const KINDS: [(&str, &str, Read); 5] = [
    ("lsa", "none", documents::lsa),
    ("wordspace", "none", words::wordspace),
    ("lda", "english", lda::lda),
    ("tfidf", "none", documents::tfidf),
    ("pmi", "none", words::pmi),
];

pub fn read(kind: &Field, table: &mut Table, seed: u64) -> Result<Recipe> {
    let name = kind.text()?;
    let found = KINDS.iter().find(|kind| kind.0 == name);
    let &(kind, stop_list, read) =
        found.ok_or_else(|| kind.not_among(name, KINDS.map(|kind| kind.0)))?;
    let mut recipe = Recipe {
        kind,
        seed,
        pruning: pruning::read(table, stop_list)?,
        phrases: pruning::phrases(table)?,
        steps: Vec::new(),
    };
    read(table, &mut recipe)?;
    Ok(recipe)
}

/// What a step works from.
pub struct Inputs<'a> {
    pub run: &'a Run,
    pub corpus: &'a Corpus,
    /// The output of the step before.
    pub previous: &'a Path,
}

type Estimate = Box<dyn Fn(&Corpus) -> Result<Need> + Send + Sync>;
type Work = Box<dyn Fn(Inputs, Writer) -> Result<()> + Send + Sync>;

pub struct Step {
    pub name: &'static str,
    /// Raise it whenever the step would write other bytes from the same input.
    pub version: u32,
    pub floats: bool,
    /// Everything that the output depends on, apart from the step before.
    pub settings: Value,
    pub need: Estimate,
    pub work: Work,
}

/// A model is its pruned corpus and a chain of steps, of which the last writes the artifact.
pub struct Recipe {
    pub kind: &'static str,
    seed: u64,
    pub pruning: Pruning,
    pub phrases: Option<collocations::Settings>,
    pub steps: Vec<Step>,
}

impl Recipe {
    /// The settings that choose the words.
    pub fn words(&self) -> Value {
        merged([json!(self.pruning), json!(self.phrases)])
    }

    fn step(
        &mut self,
        (name, version): (&'static str, u32),
        settings: impl Serialize,
        need: impl Fn(&Corpus) -> Result<Need> + Send + Sync + 'static,
        work: impl Fn(Inputs, Writer) -> Result<()> + Send + Sync + 'static,
    ) -> &mut Step {
        let (need, work) = (Box::new(need), Box::new(work));
        self.steps.push(Step {
            name,
            version,
            floats: true,
            settings: json!(settings),
            need,
            work,
        });
        self.steps.last_mut().expect("one was just added")
    }

    /// The last step. `write` adds the model's sections, and fills in the header.
    fn artifact(
        &mut self,
        version: u32,
        settings: impl Serialize,
        need: impl Fn(&Corpus) -> Result<Need> + Send + Sync + 'static,
        write: impl Fn(&Inputs, &mut Header, &mut Writer) -> Result<()> + Send + Sync + 'static,
    ) {
        let mut own = json!(settings);
        own["kind"] = json!(self.kind);
        let parts = [self.words()].into_iter().chain(self.steps.iter().map(|s| s.settings.clone()));

        let (kind, all) = (self.kind, merged(parts.chain([json!(settings)])));
        self.step(("artifact", version), own, need, move |inputs, mut out| {
            let mut header = Header::new(inputs.corpus, all.clone());
            write(&inputs, &mut header, &mut out)?;
            header.finish(kind, inputs.corpus, out)
        });
    }
}

/// One object with the fields of all. Anything else among them is passed over.
fn merged(parts: impl IntoIterator<Item = Value>) -> Value {
    parts.into_iter().filter_map(|part| part.as_object().cloned()).flatten().collect()
}

/// What it takes to stream a model into its artifact, with a few numbers for each word.
fn writing_need(corpus: &Corpus) -> Result<Need> {
    Ok(Need { fixed: 48 * corpus.vocabulary.len() + 8 * MIB, per_worker: 0 })
}
