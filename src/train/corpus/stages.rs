//! The stages that lead from the shards of a corpus's files to the token ids that models read.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::census;
use super::pruning::Pruning;
use super::selection::{self, Selection};
use super::{Gaps, Outline, duplicates, emptying, encode, stop_phrases};
use crate::run::Run;
use crate::run::budget::{Cost, Need};
use crate::run::error::Result;
use crate::store::{Parts, Writer};
use crate::text::View;
use crate::train::inputs::Inputs;
use crate::train::matrix::collocations::{self, encode_with_phrases};
use crate::train::stage::{Descriptor, Stage, Threads, merged};

/// Empties the documents that `where`, `unique` or `sample` leave out.
#[derive(Serialize, Deserialize)]
pub struct Select(pub Selection);

#[typetag::serde]
impl Stage for Select {
    fn descriptor(&self) -> Descriptor {
        Descriptor::of_corpus("select", 1)
    }

    fn settings(&self) -> Value {
        json!(self.0)
    }

    fn need(&self, _: &Run, _: &Inputs) -> Result<Need> {
        Ok(emptying::NEED)
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        selection::write(run, &inputs.shards, &inputs.records, self.0, out)
    }
}

/// Empties the documents that repeat an earlier one.
#[derive(Serialize, Deserialize)]
pub struct Deduplicate;

#[typetag::serde]
impl Stage for Deduplicate {
    fn descriptor(&self) -> Descriptor {
        Descriptor::of_corpus("deduplicate", 2)
    }

    fn settings(&self) -> Value {
        json!({})
    }

    fn need(&self, _: &Run, _: &Inputs) -> Result<Need> {
        Ok(emptying::NEED)
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        duplicates::write(run, &inputs.shards, out)
    }
}

/// Joins phrases if asked, then counts, prunes and numbers the words, and writes the corpus as their ids.
#[derive(Clone, Serialize, Deserialize)]
pub struct NumberWords {
    /// How the shards were tokenized. Their keys already depend on it.
    pub view: View,
    pub pruning: Pruning,
    pub phrases: Option<collocations::Settings>,
}

#[typetag::serde]
impl Stage for NumberWords {
    fn descriptor(&self) -> Descriptor {
        // Joining or removing phrases is a pass of the stage's own.
        let has_phrases = self.phrases.is_some() || !self.pruning.stop_phrases.is_empty();
        let threads = if has_phrases { Threads::ALL } else { Threads::InTasks };
        Descriptor::of_corpus("corpus", 5).with(threads)
    }

    fn settings(&self) -> Value {
        merged(&[json!(self.pruning), json!(self.phrases)])
    }

    fn cost(&self, corpus: &Outline) -> Option<Cost> {
        let need = Need { fixed: census::least_memory(corpus.words), per_worker: 0 };
        Some(Cost { need, output: corpus.bytes(), temporary: 0 })
    }

    /// How many words are kept is not known until it has run.
    fn need(&self, _: &Run, _: &Inputs) -> Result<Need> {
        Ok(Need { fixed: census::LEAST_MEMORY, per_worker: 0 })
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let Self { view, pruning, phrases } = self;
        let view = &View { stop_phrases: pruning.stop_phrases.clone(), ..view.clone() };
        let folder = run.temporary_folder()?;
        // The corpus keeps the last shards that it is made from.
        let shortened = match phrases {
            Some(_) => [folder.path().join("shards")],
            None => [Parts::beside(&out)?.shards()],
        };
        let mut shards = &inputs.shards[..];
        if !view.stop_phrases.is_empty() {
            stop_phrases::remove(
                run,
                shards,
                view,
                Writer::temporary(&shortened[0], &run.scratch)?,
            )?;
            shards = &shortened;
        }
        match phrases {
            Some(phrases) => encode_with_phrases(run, shards, view, pruning, *phrases, out),
            None => encode::write(run, shards, view, pruning, Gaps::Close, out),
        }
    }
}
