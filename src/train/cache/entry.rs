//! Stage outputs, each in a file named by the hash of all that it depends on.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::store::{Container, FORMAT_VERSION, Parts};

/// A stage's output in the cache, whether or not it is there yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub key: String,
    pub path: PathBuf,
}

impl Entry {
    /// `inputs` are the keys or content hashes of what the stage reads.
    pub fn new(cache: &Path, stage: &str, version: u32, settings: &Value, inputs: &[&str]) -> Self {
        Self::with_key(
            cache,
            stage,
            key(&json!([FORMAT_VERSION, stage, version, settings, inputs])),
        )
    }

    pub fn with_key(cache: &Path, stage: &str, key: String) -> Self {
        Self { path: cache.join(format!("{stage}-{key}.ssc")), key }
    }

    /// Where the stage keeps its state on the way.
    pub fn checkpoint(&self) -> PathBuf {
        self.path.with_file_name(format!("checkpoint-{}.ssc", self.key))
    }

    /// Damage inside a block shows later, when the block is read.
    pub fn exists(&self) -> bool {
        Container::open(&self.path).is_ok_and(|index| Parts::are_all_there(&index))
    }
}

pub fn key(parts: &Value) -> String {
    blake3::hash(parts.to_string().as_bytes()).to_hex()[..32].to_owned()
}
