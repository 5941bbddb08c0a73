//! A model as a chain of steps, of which the last writes the artifact.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::{Value, json};

use crate::annotator::Annotator;
use crate::input::files::Found;
use crate::input::pairs::sets::Set;
use crate::models::Header;
use crate::pipeline::config::Input;
use crate::run::Run;
use crate::run::budget::{Cost, Need};
use crate::run::error::Result;
use crate::store::{Checkpoint, Writer};
use crate::train::corpus::census::Pruning;
use crate::train::corpus::{Corpus, Outline};
use crate::train::documents as index;
use crate::train::matrix::collocations;

/// What any step works from.
pub struct Given<'a> {
    pub run: &'a Run,
    pub corpus: Option<Corpus>,
    /// The output of the step before.
    pub previous: &'a Path,
    pub checkpoint: &'a Path,
    /// The file of the annotator that tagged the corpus.
    pub annotator: Option<&'a Path>,
    /// Where [`Step::files`] are.
    pub files: Vec<PathBuf>,
    /// And [`Step::uses`].
    pub uses: Vec<PathBuf>,
    /// For a step that [`Step::reads_records`].
    pub documents: &'a [index::CorpusDocuments],
}

/// An artifact that a step reads.
#[derive(Clone, PartialEq)]
pub enum Used {
    /// Of the pipeline's model of this name.
    Model(String),
    File(Found),
}

/// What a step of a model that is trained on a corpus works from.
pub struct Inputs<'a> {
    pub run: &'a Run,
    pub corpus: &'a Corpus,
    pub previous: &'a Path,
    pub checkpoint: Checkpoint<'a>,
    annotator: Option<&'a Path>,
}

impl Given<'_> {
    fn inputs(&self) -> Inputs<'_> {
        let corpus = self.corpus.as_ref().expect("this kind requires a corpus");
        Inputs {
            run: self.run,
            corpus,
            previous: self.previous,
            checkpoint: Checkpoint::new(self.run, self.checkpoint),
            annotator: self.annotator,
        }
    }
}

type Estimate = Box<dyn Fn(&Given) -> Result<Need> + Send + Sync>;
type Costing = Arc<dyn Fn(&Outline) -> Cost + Send + Sync>;
type Work = Box<dyn Fn(&Given, Writer) -> Result<()> + Send + Sync>;

pub struct Step {
    pub name: &'static str,
    /// Raise it whenever the step would write other bytes from the same input.
    pub version: u32,
    pub floats: bool,
    /// Whether it hands out its parts, where there is a cluster.
    pub leads: bool,
    /// Whether its output is what tags the corpora that name this model.
    pub tags_corpora: bool,
    /// Whether it needs the ids, fields and texts of its corpora.
    pub reads_records: bool,
    /// Everything that the output depends on, apart from the step before, the files and the artifacts.
    pub settings: Value,
    pub files: Vec<Input>,
    pub uses: Vec<Used>,
    /// A setting that may be raised to go on from the step's last checkpoint, which is then kept.
    pub continues: Option<&'static str>,
    pub need: Estimate,
    /// For a step that can tell it from the outline of its corpus.
    pub cost: Option<Costing>,
    pub work: Work,
}

pub struct Recipe {
    pub kind: &'static str,
    pub(super) seed: u64,
    pub pruning: Pruning,
    pub phrases: Option<collocations::Settings>,
    pub steps: Vec<Step>,
    /// Reads the sets that a scorer is tested on.
    pub test_sets: Box<dyn Fn() -> Result<Vec<Set>> + Send + Sync>,
}

impl Recipe {
    pub(super) fn new(kind: &'static str, seed: u64) -> Self {
        let test_sets = Box::new(|| Ok(Vec::new()));
        Self { kind, seed, pruning: Pruning::NONE, phrases: None, steps: Vec::new(), test_sets }
    }

    pub fn uses(&self, model: &str) -> bool {
        let mut uses = self.steps.iter().flat_map(|step| &step.uses);
        uses.any(|used| matches!(used, Used::Model(name) if name == model))
    }

    /// The settings that choose the words.
    pub fn words(&self) -> Value {
        merged([json!(self.pruning), json!(self.phrases)])
    }

    /// Adds a step that may have no corpus.
    pub(super) fn any_step(
        &mut self,
        (name, version): (&'static str, u32),
        settings: impl Serialize,
        need: impl Fn(&Given) -> Result<Need> + Send + Sync + 'static,
        work: impl Fn(&Given, Writer) -> Result<()> + Send + Sync + 'static,
    ) -> &mut Step {
        let (settings, need, work) = (json!(settings), Box::new(need), Box::new(work));
        self.steps.push(Step {
            name,
            version,
            floats: true,
            leads: false,
            tags_corpora: false,
            reads_records: false,
            settings,
            files: Vec::new(),
            uses: Vec::new(),
            continues: None,
            need,
            cost: None,
            work,
        });
        self.steps.last_mut().expect("one was just added")
    }

    pub(super) fn step(
        &mut self,
        name: (&'static str, u32),
        settings: impl Serialize,
        cost: impl Fn(&Outline) -> Cost + Send + Sync + 'static,
        work: impl Fn(Inputs, Writer) -> Result<()> + Send + Sync + 'static,
    ) -> &mut Step {
        let cost: Costing = Arc::new(cost);
        let own = Some(cost.clone());
        let need = move |given: &Given| Ok(cost(&given.inputs().corpus.outline).need);
        let step = self.any_step(name, settings, need, move |given, out| work(given.inputs(), out));
        step.cost = own;
        step
    }

    /// A step after the artifact's, which adds the documents to it.
    pub(super) fn add_documents(&mut self) {
        let need =
            |given: &Given| index::need(given.inputs().corpus, given.previous, given.documents);
        let work = |given: &Given, out| {
            index::write(given.run, given.inputs().corpus, given.previous, given.documents, out)
        };
        self.any_step(("documents", 1), json!({}), need, work).reads_records = true;
    }

    /// The last step. `write` adds the model's sections, and fills in the header.
    pub(super) fn artifact(
        &mut self,
        version: u32,
        settings: impl Serialize,
        cost: impl Fn(&Outline) -> Cost + Send + Sync + 'static,
        write: impl Fn(&Inputs, &mut Header, &mut Writer) -> Result<()> + Send + Sync + 'static,
    ) {
        let mut own = json!(settings);
        own["kind"] = json!(self.kind);
        let parts = [self.words()].into_iter().chain(self.steps.iter().map(|s| s.settings.clone()));

        let (kind, all) = (self.kind, merged(parts.chain([json!(settings)])));
        self.step(("artifact", version), own, cost, move |inputs, mut out| {
            let mut header = Header::of(inputs.corpus, all.clone());
            write(&inputs, &mut header, &mut out)?;
            inputs.annotator.map_or(Ok(()), |path| Annotator::open(path)?.copy_tagger(&mut out))?;
            header.finish(kind, inputs.corpus, out)
        });
    }
}

/// One object with the fields of all. Anything else among them is passed over.
pub(super) fn merged(parts: impl IntoIterator<Item = Value>) -> Value {
    parts.into_iter().filter_map(|part| part.as_object().cloned()).flatten().collect()
}
