//! The stages of an `annotator`: its tagger, which corpora wait for, its parser, and its artifact.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Extras, training};
use crate::annotator::Settings;
use crate::run::Run;
use crate::run::budget::Need;
use crate::run::error::Result;
use crate::store::Writer;
use crate::train::inputs::Inputs;
use crate::train::stage::{Descriptor, Phase, Stage, merged};

// The roles of the files that these stages read.
pub const TREEBANK: &str = "treebank";
pub const WORDNET: &str = "wordnet";
pub const DEV: &str = "dev";
pub const DICTIONARY: &str = "dictionary";
pub const SYNSETS: &str = "synsets";

const fn in_integers(name: &'static str, version: u32) -> Descriptor {
    Descriptor { computes_in_floats: false, ..Descriptor::new(name, version) }
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct TrainTagger {
    pub settings: Settings,
    pub has_wordnet: bool,
}

#[typetag::serde]
impl Stage for TrainTagger {
    fn descriptor(&self) -> Descriptor {
        Descriptor { phase: Phase::Tools, ..in_integers("tagger", 1) }
    }

    fn settings(&self) -> Value {
        merged(&[json!(self.settings), json!({ "wordnet": self.has_wordnet })])
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        training::tagger_need(&inputs.files(TREEBANK), self.has_wordnet)
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        training::tagger(run, &inputs.files(TREEBANK), &inputs.files(WORDNET), self.settings, out)
    }
}

#[derive(Serialize, Deserialize)]
pub struct TrainParser(pub Settings);

#[typetag::serde]
impl Stage for TrainParser {
    fn descriptor(&self) -> Descriptor {
        in_integers("parser", 1)
    }

    fn settings(&self) -> Value {
        json!(self.0)
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        training::parser_need(&inputs.files(TREEBANK))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        training::parser(run, &inputs.files(TREEBANK), &inputs.previous()?, self.0, out)
    }
}

/// Adds the resources that rewrite text to what was trained.
#[derive(Serialize, Deserialize)]
pub struct WriteAnnotator {
    pub tagger: TrainTagger,
    pub has_parser: bool,
    pub has_dictionary: bool,
    pub abbreviations: BTreeMap<String, String>,
}

#[typetag::serde]
impl Stage for WriteAnnotator {
    fn descriptor(&self) -> Descriptor {
        in_integers("artifact", 2)
    }

    fn settings(&self) -> Value {
        let own = json!({
            "parser": self.has_parser,
            "dictionary": self.has_dictionary,
            "abbreviations": self.abbreviations,
        });
        merged(&[self.tagger.settings(), own])
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        super::need(&inputs.files(DEV), &inputs.files(DICTIONARY), &inputs.files(SYNSETS))
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        let extras = Extras {
            dev: &inputs.files(DEV),
            dictionary: &inputs.files(DICTIONARY),
            synsets: &inputs.files(SYNSETS),
            abbreviations: &self.abbreviations,
        };
        super::write(run, &inputs.previous, &extras, self.settings(), out)
    }
}
