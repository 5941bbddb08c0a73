//! Models in the formats of other tools. Everything streams, and no file gets its name until all are whole.

mod documents;
mod ldavis;
mod matrix_market;
mod parquet;
pub mod table;
mod target;
mod vectors;

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use serde::Serialize;

use self::target::Targets;
use crate::models::index::Index;
use crate::models::{Artifact, Contents};
use crate::run::Run;
use crate::run::error::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    /// Word vectors as text, for gensim, spaCy and fastText
    Word2vecText,
    /// Word vectors as the original word2vec writes them
    Word2vecBinary,
    /// Word vectors as a NumPy array, with STEM.vocab.txt
    Npy,
    /// Word vectors as the tensor `embeddings`, with STEM.vocab.txt
    Safetensors,
    /// Word vectors for the Embedding Projector, with STEM.metadata.tsv
    Projector,
    /// A tf-idf or PMI matrix, with STEM.rows.txt and STEM.columns.txt
    MatrixMarket,
    /// An LDA model as the JSON arguments of pyLDAvis.prepare
    Ldavis,
    /// The documents of a model with `documents = true`: id, kept fields, and vector or topics
    Csv,
    /// The same as JSON Lines
    Jsonl,
    /// The same as Parquet
    Parquet,
}

impl Format {
    fn is_of_documents(self) -> bool {
        matches!(self, Self::Csv | Self::Jsonl | Self::Parquet)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Precision {
    F32,
    F16,
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Options {
    /// What to write
    #[arg(long)]
    pub format: Format,
    /// The floats of npy and safetensors
    #[arg(long, default_value = "f32")]
    pub precision: Precision,
    /// Write only the first N words' vectors; they are the commonest
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    pub max_words: Option<u64>,
    /// Write `_` for the spaces in words, which word2vec's readers cannot take
    #[arg(long)]
    pub underscores: bool,
    /// Write only each document's N largest topics
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub top: Option<u32>,
    /// Write a row for each whole document, with the mean of its passages by their known tokens
    #[arg(long)]
    pub sum_passages: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct Report {
    pub files: Vec<PathBuf>,
    pub rows: usize,
    pub columns: usize,
    pub warnings: Vec<String>,
}

fn formats(contents: Contents) -> &'static [Format] {
    use Format::*;
    match contents {
        Contents::Vectors(_) => &[Word2vecText, Word2vecBinary, Npy, Safetensors, Projector],
        Contents::DocumentsByWords(_) | Contents::WordsByContexts(_) => &[MatrixMarket],
        Contents::Topics(_) => &[Ldavis],
        Contents::Hybrid(_) => &[Csv, Jsonl, Parquet],
        Contents::Network => &[],
    }
}

pub fn write(run: &Run, model: &Artifact, path: &Path, options: Options) -> Result<Report> {
    check(model, options)?;
    let mut targets = Targets::new(path, model.file.path())?;
    let report = match model.contents() {
        _ if options.format.is_of_documents() => {
            documents::write(run, &Index::of(model)?, options, &mut targets)
        }
        Contents::Vectors(vectors) => vectors::write(run, model, vectors, options, &mut targets),
        Contents::DocumentsByWords(matrix) | Contents::WordsByContexts(matrix) => {
            matrix_market::write(run, model, matrix, &mut targets)
        }
        Contents::Topics(topics) => ldavis::write(model, topics, &mut targets),
        Contents::Hybrid(_) | Contents::Network => unreachable!("they have no other export"),
    }?;
    Ok(Report { files: targets.finish()?, ..report })
}

fn check(model: &Artifact, options: Options) -> Result<()> {
    let possible = formats(model.contents());
    if possible.is_empty() {
        let remedy =
            "write the vectors of texts with `semspace embed`, or export a `distilled` model of it";
        return Err(Error::usage("an encoder has nothing to export")
            .file(model.file.path())
            .remedy(remedy));
    } else if !possible.contains(&options.format) && !options.format.is_of_documents() {
        let names = possible.iter().filter_map(Format::to_possible_value);
        let names = Vec::from_iter(names.map(|name| name.get_name().to_owned()));
        return Err(Error::usage(format!("a model of kind `{}` has no such export", model.kind()))
            .file(model.file.path())
            .remedy(format!("choose --format from {}", names.join(", "))));
    }
    let refuse = |problem: &str| Err(Error::usage(problem).remedy("leave the flag out"));
    if options.precision != Precision::F32
        && !matches!(options.format, Format::Npy | Format::Safetensors)
    {
        return refuse("only npy and safetensors have a choice of --precision");
    }
    if (options.max_words.is_some() || options.underscores)
        && (model.vectors().is_err() || options.format.is_of_documents())
    {
        return refuse("--max-words and --underscores are for word vectors");
    }
    if options.top.is_some()
        && !(options.format.is_of_documents() && matches!(model.contents(), Contents::Topics(_)))
    {
        return refuse("--top is for the documents of an `lda` model");
    }
    let is_dense = matches!(model.contents(), Contents::Topics(_) | Contents::Vectors(_));
    if options.sum_passages && !(options.format.is_of_documents() && is_dense) {
        return refuse("--sum-passages is for documents with topics or dense vectors");
    }
    Ok(())
}

/// Appends the shortest digits that read back as the same float.
fn push_number(text: &mut Vec<u8>, value: f32) {
    text.extend_from_slice(zmij::Buffer::new().format(value).as_bytes());
}
