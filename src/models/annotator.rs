//! The artifact of kind `annotator`: what was trained, with the resources that rewrite text.

use crate::annotator::{Annotator, Rewriter};
use crate::lexicon::spelling::Speller;
use crate::run::error::{Error, Result};

/// The error for what an artifact was built without.
pub fn lacks(annotator: &Annotator, what: &str, key: &str) -> Error {
    Error::usage(format!("this artifact has no {what}"))
        .file(annotator.file().path())
        .remedy(format!("name a model of kind `annotator`{key}"))
}

pub fn rewriter(annotator: &Annotator, expands: bool, corrects: bool) -> Result<Rewriter> {
    let file = annotator.file();
    let mut rewriter = Rewriter::default();
    if expands {
        if !file.has("abbreviations") {
            return Err(lacks(annotator, "abbreviations", ""));
        }
        rewriter.abbreviations = Some(file.json("abbreviations")?);
    }
    if corrects {
        rewriter.speller = Speller::open(file)?;
        if rewriter.speller.is_none() {
            return Err(lacks(annotator, "dictionary", " that was built with `dictionary = true`"));
        }
    }
    Ok(rewriter)
}
