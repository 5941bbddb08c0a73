//! What every artifact says about itself. Nothing here depends on time, paths or the machine.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::store::Container;
use crate::text::View;

/// What a model was built from.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Statistics {
    /// Documents that held a token before pruning: the N of idf.
    pub documents: u64,
    /// The documents that held a token, and that pruning left empty.
    pub emptied_documents: u64,
    /// The position of the first emptied document among all documents, from 1.
    pub first_emptied_document: Option<u64>,
    pub tokens_read: u64,
    pub tokens_kept: u64,
    pub words_read: u64,
    pub words_kept: u64,
}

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
    #[cfg(feature = "train")]
    pub fn new(view: View, corpus: Statistics, settings: Value) -> Self {
        let model = Value::Null;
        let metrics = Value::Null;
        Self { view, model, settings, corpus, metrics, warnings: Vec::new(), ledger: None }
    }

    pub fn model<T: DeserializeOwned>(&self, file: &Container) -> Result<T> {
        T::deserialize(&self.model).map_err(|cause| file.damaged(cause))
    }
}
