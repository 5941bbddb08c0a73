//! Trains an annotator, and writes its artifact with the resources that rewrite text.

mod abbreviations;
mod counting;
mod hunspell;
mod lemmas;
mod lexicons;
mod oracle;
mod parser;
mod perceptron;
mod segmenter;
pub mod stages;
mod tagger;
#[cfg(test)]
mod tests;
pub mod training;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use self::training::Report;
use crate::annotator::Annotator;
use crate::eval::accuracy;
use crate::input::treebank::Treebank;

use crate::models::{Header, Kind, Statistics};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{IoContext, Result};
use crate::store::Writer;
use crate::text::View;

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

/// Writes the annotator's artifact. `trained` is the file that the last stage of training wrote.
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
    out.json("abbreviations", &abbreviations::with_usual(extras.abbreviations))?;
    if let [affixes, words] = extras.dictionary {
        hunspell::write_dictionary([affixes, words], &mut out)?;
    }
    lexicons::write_links(extras.synsets, &run.scratch, &mut out)?;
    let treebank = Treebank::read(extras.dev)?;
    warnings.extend(treebank.ledger.remarks().map(|remark| format!("in `dev`, {remark}")));
    let mut dev = None;
    if !extras.dev.is_empty() {
        dev = Some(accuracy::measure(annotator.parsing()?, &treebank.sentences()?));
    }
    let documents = sentences as u64;
    let tokens = words as u64;
    let statistics =
        Statistics { documents, tokens_read: tokens, tokens_kept: tokens, ..Statistics::default() };
    let metrics = json!({ "tags": tags, "relations": relations, "wordnet": wordnet, "dev": dev });
    out.finish(
        &Kind::Annotator.name(),
        &Header { metrics, warnings, ..Header::new(View::default(), statistics, settings) },
    )
}
