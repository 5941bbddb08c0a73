//! The artifact of kind `annotator`: what was trained, with the resources that rewrite text.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::Header;
use crate::annotator::training::Report;
use crate::annotator::{Annotator, Rewriter, accuracy};
use crate::corpus::{Statistics, View};
use crate::formats::treebank::Treebank;
use crate::lexicon::spelling::{self, Speller};
use crate::lexicon::{expansions, links};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, IoContext, Result};
use crate::store::Writer;

pub const KIND: &str = "annotator";

pub struct Extras<'a> {
    /// A treebank to measure it on.
    pub dev: &'a [PathBuf],
    /// The `.aff` and the `.dic` file, or none.
    pub dictionary: &'a [PathBuf],
    /// WordNet's archive or its files of synsets, or none.
    pub synsets: &'a [PathBuf],
    pub abbreviations: &'a BTreeMap<String, String>,
}

pub fn need(dev: &[PathBuf], dictionary: &[PathBuf], synsets: &[PathBuf]) -> Result<Need> {
    let (bytes, words) = Treebank::size(dev)?;
    let size = |path: &PathBuf| Ok(path.metadata().cannot("open", path)?.len() as usize);
    let dictionary: usize = dictionary.iter().map(size).sum::<Result<_>>()?;
    let links = if synsets.is_empty() { 0 } else { 16 * MIB };
    Ok(Need { fixed: bytes + 1200 * words + 16 * dictionary + links + 32 * MIB, per_worker: 0 })
}

/// `trained` is what the last stage of training wrote.
pub fn write(
    run: &Run,
    trained: &Path,
    extras: &Extras,
    settings: Value,
    mut out: Writer,
) -> Result<()> {
    let annotator = Annotator::open(trained)?;
    let Report { sentences, words, tags, relations, wordnet, mut warnings } =
        annotator.file().meta()?;
    out.copy_all(annotator.file(), |_| true)?;
    out.json("abbreviations", &expansions::abbreviations(extras.abbreviations))?;
    if let [affixes, words] = extras.dictionary {
        spelling::write([affixes, words], &mut out)?;
    }
    links::write(extras.synsets, &run.scratch, &mut out)?;
    let treebank = Treebank::read(extras.dev)?;
    warnings.extend(treebank.ledger.remarks().map(|remark| format!("in `dev`, {remark}")));
    let measure = || Ok(accuracy::measure(annotator.parsing()?, &treebank.sentences()?));
    let dev = (!extras.dev.is_empty()).then(measure).transpose()?;
    let (documents, tokens) = (sentences as u64, words as u64);
    let statistics =
        Statistics { documents, tokens_read: tokens, tokens_kept: tokens, ..Statistics::default() };
    let metrics = json!({ "tags": tags, "relations": relations, "wordnet": wordnet, "dev": dev });
    out.finish(
        KIND,
        &Header { metrics, warnings, ..Header::new(View::default(), statistics, settings) },
    )
}

/// The error for what an artifact was built without.
pub fn lacks(annotator: &Annotator, what: &str, key: &str) -> Error {
    Error::usage(format!("this artifact has no {what}"))
        .file(annotator.file().path())
        .remedy(format!("name a model of kind `annotator`{key}"))
}

pub fn rewriter(annotator: &Annotator, expands: bool, corrects: bool) -> Result<Rewriter> {
    let file = annotator.file();
    let abbreviations = || match file.has("abbreviations") {
        true => file.json("abbreviations"),
        false => Err(lacks(annotator, "abbreviations", "")),
    };
    let speller = || {
        Speller::open(file)?.ok_or_else(|| {
            lacks(annotator, "dictionary", " that was built with `dictionary = true`")
        })
    };
    Ok(Rewriter {
        abbreviations: expands.then(abbreviations).transpose()?,
        speller: corrects.then(speller).transpose()?,
    })
}
