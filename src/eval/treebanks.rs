//! Finds the treebanks that the user named, and measures an annotator on each.

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::accuracy::{self, Accuracy};
use crate::annotator::Annotator;
use crate::input::files::{self, Found, How};
use crate::input::treebank::Treebank;
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;

#[derive(Serialize)]
pub struct TreebankResult {
    pub name: String,
    pub file: String,
    #[serde(flatten)]
    pub accuracy: Accuracy,
}

/// Measures the annotator on each treebank. A folder stands for its `.conllu` files.
pub fn evaluate(
    paths: &[PathBuf],
    annotator: &Annotator,
    ledger: &mut Ledger,
) -> Result<Vec<TreebankResult>> {
    let mut results = Vec::new();
    for pattern in paths {
        let before = results.len();
        for Found { path, how } in files::expand(Path::new(""), pattern)? {
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            let stem = name.split_once(".conll").map(|(stem, _)| stem);
            if how == How::Named || how == How::Listed && stem.is_some() {
                let treebank = Treebank::read(std::slice::from_ref(&path))?;
                let accuracy = accuracy::measure(annotator.parsing()?, &treebank.sentences()?);
                let name = stem.unwrap_or(&name).to_owned();
                let file = path.display().to_string();
                ledger.merge(treebank.ledger);
                results.push(TreebankResult { name, file, accuracy });
            }
        }
        if results.len() == before {
            return Err(Error::data("there is no treebank here")
                .file(pattern)
                .remedy("name a CoNLL-U file"));
        }
    }
    Ok(results)
}
