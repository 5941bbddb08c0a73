//! What every artifact says about itself. Nothing here depends on time, paths or the machine.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::corpus::{Corpus, Statistics, View};
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::store::{Container, Writer};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    #[serde(rename = "tokenizer")]
    pub view: View,
    /// What the kind needs to answer queries.
    pub model: Value,
    /// The settings that it was built with, for the record.
    pub settings: Value,
    pub corpus: Statistics,
    pub metrics: Value,
    pub warnings: Vec<String>,
    /// What was repaired or skipped in the model's own files.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ledger: Option<Ledger>,
}

impl Header {
    pub fn new(view: View, corpus: Statistics, settings: Value) -> Self {
        let (model, metrics) = (Value::Null, Value::Null);
        Self { view, model, settings, corpus, metrics, warnings: Vec::new(), ledger: None }
    }

    /// For a model that was trained on this corpus.
    pub fn of(corpus: &Corpus, settings: Value) -> Self {
        let Statistics { tokens_read, tokens_kept, .. } = corpus.statistics;
        let thin = (tokens_kept * 4 < tokens_read).then(|| {
            format!(
                "pruning keeps only {tokens_kept} of {tokens_read} tokens; try a lower `min_count`"
            )
        });
        let warnings = Vec::from_iter(thin);
        Self { warnings, ..Self::new(corpus.view.clone(), corpus.statistics, settings) }
    }

    pub fn model<T: DeserializeOwned>(&self, file: &Container) -> Result<T> {
        T::deserialize(&self.model).map_err(|cause| file.damaged(cause))
    }

    /// Ends an artifact with the corpus's vocabulary and this header.
    pub fn finish(&self, kind: &str, corpus: &Corpus, mut out: Writer) -> Result<()> {
        corpus.vocabulary.copy_to(&mut out)?;
        out.finish(kind, self)
    }
}
