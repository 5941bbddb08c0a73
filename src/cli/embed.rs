//! `semspace embed`: prints each document's vector or topic distribution.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value};

use super::output::{Output, cell, log};
use super::reading::Input;
use crate::input::corpus::{Labelling, as_text};
use crate::models::index::{self, Index, Reason};
use crate::models::{Artifact, Contents, Embedded, Embedding};
use crate::run::error::{Error, Result};
use crate::train::corpus::documents::Reading;
use crate::train::corpus::transcript::{Heading, Piece, Transcriber};

/// Documents are embedded in parallel, this many at a time.
const BATCH: usize = 256;
/// How many of those a thread takes at once. An encoder is faster with several.
const GROUP: usize = 8;

/// Print each document's id and its vector or topic distribution
#[derive(clap::Args)]
#[command(
    after_help = "Example: semspace embed out/current/topics.ssm articles.txt --document block"
)]
pub struct Args {
    /// A model's .ssm file
    artifact: PathBuf,
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    labelling: Labelling,
    /// Print only each document's N largest topics, with their numbers
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    top: Option<u32>,
}

#[derive(Default)]
struct Document {
    heading: Heading,
    tokens: String,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    #[serde(skip_serializing_if = "Map::is_empty")]
    fields: &'a Map<String, Value>,
    /// Why the record could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    error: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<u64>,
    known_tokens: usize,
    /// Why the document has no known token.
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<Reason>,
    #[serde(skip_serializing_if = "Option::is_none")]
    indices: Option<&'a [u32]>,
    /// The labels of those topics, if the model has any.
    #[serde(skip_serializing_if = "Option::is_none")]
    labels: Option<Vec<&'a Option<String>>>,
    vector: &'a [f32],
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let model = Artifact::open(&self.artifact)?;
        if self.top.is_some() && !matches!(model.contents(), Contents::Topics(_)) {
            return Err(Error::usage("--top is for an `lda` model").remedy("leave the flag out"));
        }
        let mut reading = Reading {
            accepts_untagged: true,
            is_query: true,
            annotator: model.annotator.clone(),
            foreign_keys: model.foreign_keys.clone(),
            ..self.input.reading(model.header.view.clone(), &self.labelling)
        };
        reading.options.goes_on = out.json && self.input.files == [Path::new("-")];
        if index::is_in(&model.file) {
            reading.options.usual_text = Index::of(&model)?.description.text_fields;
        }
        let mut batch = Vec::new();
        let mut current = Document::default();
        let mut unknown = 0;
        let transcriber = Transcriber {
            reading: &reading,
            sentence_break: b'\n',
            as_written: model.reads_texts(),
            workers: 1,
        };
        let outcome = self.input.read(transcriber, &mut |piece| {
            let is_pause = matches!(piece, Piece::Pause);
            match piece {
                Piece::Start(heading) => current.heading = heading,
                Piece::Pause => {}
                Piece::Tokens(tokens) => current.tokens.push_str(tokens),
                Piece::End => batch.push(std::mem::take(&mut current)),
            }
            if batch.len() == BATCH || is_pause {
                unknown += self.print(&model, &std::mem::take(&mut batch), out)?;
                out.flush()?;
            }
            Ok(())
        });
        // The documents that came before an error are printed too.
        let printed = self.print(&model, &batch, out);
        outcome?;
        unknown += printed?;
        if unknown > 0 {
            log(format_args!("note: documents with no known word: {unknown}"));
        }
        Ok(())
    }

    /// Embeds and prints a batch. Returns how many of its documents had no known word.
    fn print(&self, model: &Artifact, batch: &[Document], out: &mut Output) -> Result<usize> {
        let json = out.json;
        let labels = if self.top.is_some() && json { model.labels()? } else { None };
        let line = |(document, Embedded { mut embedding, known, .. }): (&Document, Embedded)| {
            if let Some(top) = self.top {
                let (topics, shares) = embedding.largest(top as usize);
                embedding = Embedding::Sparse(topics, shares);
            }
            (
                format(document, &self.labelling.keep, &embedding, labels.as_deref(), known, json),
                known,
            )
        };
        let of_group = |group: &[Document]| {
            let embedded =
                model.embed_transcripts(&Vec::from_iter(group.iter().map(|it| &*it.tokens)))?;
            Ok(Vec::from_iter(group.iter().zip(embedded).map(line)))
        };
        let lines = batch.par_chunks(GROUP).map(of_group).collect::<Result<Vec<_>>>()?.concat();
        lines.iter().try_for_each(|(line, _)| writeln!(out, "{line}"))?;
        Ok(lines.iter().filter(|(_, known)| *known == 0).count())
    }
}

/// A document's line of output. `keep` names the fields that get a cell, where the output is not JSON.
fn format(
    document: &Document,
    keep: &[String],
    embedding: &Embedding,
    labels: Option<&[Option<String>]>,
    known_tokens: usize,
    json: bool,
) -> String {
    let Heading { id, fields, fault } = &document.heading;
    let indices =
        if let Embedding::Sparse(indices, _) = embedding { Some(&indices[..]) } else { None };
    let (line, error) = fault.as_ref().map(|(line, why)| (*line, why.as_str())).unzip();
    let reason = if known_tokens > 0 {
        None
    } else if error.is_some() {
        Some(Reason::BadRecord)
    } else if document.tokens.is_empty() {
        Some(Reason::Empty)
    } else {
        Some(Reason::NoKnownWord)
    };
    let labels =
        labels.zip(indices).map(|(all, own)| own.iter().map(|&it| &all[it as usize]).collect());
    let vector = embedding.values();
    let row = Row { id, fields, error, line, known_tokens, reason, indices, labels, vector };
    if json {
        return serde_json::to_string(&row).expect("a row is plain data");
    }
    let kept = keep.iter().map(|name| as_text(fields.get(name).unwrap_or(&Value::Null)));
    let mut line =
        String::from_iter([id.into()].into_iter().chain(kept).map(|text| cell(&text) + "\t"));
    for (at, &value) in row.vector.iter().enumerate() {
        line.push_str(if at == 0 { "" } else { " " });
        if let Some(indices) = indices {
            let _ = write!(line, "{}:", indices[at]);
        }
        push_decimal(&mut line, value);
    }
    line
}

/// Appends what `{value}` would, but faster. Printing a sum of word vectors takes longer than adding it up.
fn push_decimal(line: &mut String, value: f32) {
    let mut buffer = zmij::Buffer::new();
    match buffer.format(value) {
        digits if digits.contains('e') => line.push_str(&value.to_string()),
        digits => line.push_str(digits.strip_suffix(".0").unwrap_or(digits)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_value_has_no_exponent_and_no_idle_digits() {
        for value in [0.0, -0.0, 1.0, -120.0, 0.1, 1.486_717_2, 3.5e-9, 2.0e20] {
            let mut line = String::new();
            super::push_decimal(&mut line, value);
            assert_eq!(line, value.to_string());
        }
    }
}
