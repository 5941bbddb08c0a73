//! A model or a scorer as a chain of stages, of which the last writes its artifact.

use std::sync::Arc;

use super::files::UsedArtifact;
use crate::models::Kind;
use crate::train::cache::Input;
use crate::train::corpus::stages::NumberWords;
use crate::train::scorer::stages::ScorerSettings;
use crate::train::stage::Stage;

pub struct Recipe {
    pub name: String,
    pub kind: Kind,
    /// The indices of its corpora among the pipeline's.
    pub corpora: Vec<usize>,
    /// The stage that cuts their texts anew, for a model that does not take their tokens.
    pub cutting: Option<RecipeStep>,
    /// The stage that turns those corpora into token ids. A model without a corpus has none.
    pub vocabulary: Option<Arc<NumberWords>>,
    pub steps: Vec<RecipeStep>,
    /// Whether the words that its vocabulary drops for being rare still count in a text's vector.
    pub has_subwords: bool,
    /// Whether its artifact holds its documents.
    pub has_documents: bool,
    /// Whether it continues the model of its name in the current release.
    pub follows: bool,
    /// What the stages of a scorer share.
    pub scorer: Option<Arc<ScorerSettings>>,
    /// What the user should know of its settings. They are shown with its artifact's warnings.
    pub notes: Vec<String>,
}

/// A stage, with what it reads beside the corpus and the output of the stage before it.
pub struct RecipeStep {
    pub stage: Arc<dyn Stage>,
    /// The user's files, each with its role.
    pub files: Vec<(&'static str, Input)>,
    pub artifacts: Vec<UsedArtifact>,
    /// Stages that start from the vocabulary too, and whose outputs this one reads.
    pub beside: Vec<RecipeStep>,
}

impl Recipe {
    pub fn new(name: &str, kind: Kind) -> Self {
        Self {
            name: name.to_owned(),
            kind,
            corpora: Vec::new(),
            cutting: None,
            vocabulary: None,
            steps: Vec::new(),
            has_subwords: false,
            has_documents: false,
            follows: false,
            scorer: None,
            notes: Vec::new(),
        }
    }

    /// Appends a stage to the chain.
    pub fn add(&mut self, stage: impl Stage + 'static) -> &mut RecipeStep {
        self.steps.push(RecipeStep::of(stage));
        self.steps.last_mut().expect("one was just added")
    }

    /// Whether one of its stages reads the artifact of this model.
    pub fn uses(&self, model: &str) -> bool {
        let mut artifacts = self.steps.iter().flat_map(|step| &step.artifacts);
        artifacts.any(|used| matches!(used, UsedArtifact::Model(name) if name == model))
    }

    pub fn reads_records(&self) -> bool {
        self.steps.iter().any(|step| step.stage.descriptor().records.is_some())
    }
}

impl RecipeStep {
    pub fn of(stage: impl Stage + 'static) -> Self {
        Self {
            stage: Arc::new(stage),
            files: Vec::new(),
            artifacts: Vec::new(),
            beside: Vec::new(),
        }
    }

    pub fn reading(&mut self, role: &'static str, files: &[Input]) -> &mut Self {
        self.files.extend(files.iter().map(|file| (role, file.clone())));
        self
    }
}
