//! A model as sentence-transformers saves it, in a folder or on a hub.

mod description;
pub mod hub;
mod tensors;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;

pub use self::description::{Description, Family};
pub use self::tensors::Tensors;
use crate::run::error::{Error, IoContext, Result};

pub const WEIGHTS: &str = "model.safetensors";
pub const TOKENIZER: &str = "tokenizer.json";

/// Whether a file of this name, within a model's folder, says how the model is run.
pub fn is_description(name: &str) -> bool {
    let names = [
        "config.json",
        "modules.json",
        "sentence_bert_config.json",
        "config_sentence_transformers.json",
        "tokenizer_config.json",
    ];
    names.contains(&name) || name.ends_with("_Pooling/config.json")
}

/// A model's files, by their names within its folder.
pub struct Files {
    /// What errors call the model.
    pub name: String,
    pub paths: BTreeMap<String, PathBuf>,
}

impl Files {
    /// The files in a folder that are needed to run its model.
    pub fn in_folder(folder: &Path) -> Result<Self> {
        let mut paths = BTreeMap::new();
        for entry in walkdir::WalkDir::new(folder).max_depth(2).follow_links(true) {
            let path = entry.map_err(std::io::Error::from).cannot("list", folder)?.into_path();
            let name =
                path.strip_prefix(folder).expect("it is within").to_string_lossy().into_owned();
            if is_description(&name) || [WEIGHTS, TOKENIZER].contains(&&*name) {
                paths.insert(name, path);
            }
        }
        Ok(Self { name: folder.display().to_string(), paths })
    }

    pub fn path(&self, name: &str) -> Result<&Path> {
        self.paths.get(name).map(PathBuf::as_path).ok_or_else(|| {
            Error::data(format!("this model has no `{name}`")).file(&self.name).remedy(
                "name a whole model, or load it with sentence-transformers and `save` it to a folder",
            )
        })
    }

    /// An error about one of the files.
    pub fn fault(&self, name: &str, problem: impl ToString) -> Error {
        Error::data(problem.to_string())
            .file(Path::new(&self.name).join(name))
            .remedy("copy the model again")
    }

    fn json<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        let path = self.path(name)?;
        serde_json::from_slice(&std::fs::read(path).cannot("read", path)?)
            .map_err(|cause| self.fault(name, cause))
    }

    fn json_or_default<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        if self.paths.contains_key(name) { self.json(name) } else { Ok(T::default()) }
    }
}
