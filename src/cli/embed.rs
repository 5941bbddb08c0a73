use std::fmt::Write;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;

use super::output::{Output, log};
use super::reading::Input;
use crate::corpus::documents::Reading;
use crate::corpus::transcript::{Piece, Transcriber};
use crate::models::{Artifact, Embedding};
use crate::run::error::Result;

/// Documents are embedded in parallel, this many at a time.
const BATCH: usize = 256;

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
}

#[derive(Default)]
struct Document {
    id: String,
    tokens: String,
}

#[derive(Serialize)]
struct Row<'a> {
    id: &'a str,
    known_tokens: usize,
    #[serde(skip_serializing_if = "Option::is_none")]
    indices: Option<&'a [u32]>,
    vector: &'a [f32],
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let model = Artifact::open(&self.artifact)?;
        let reading = &Reading {
            accepts_untagged: true,
            is_query: true,
            annotator: model.annotator.clone(),
            ..self.input.reading(model.header.view.clone())
        };
        let (mut batch, mut open, mut unknown) = (Vec::new(), Document::default(), 0);
        let outcome =
            self.input.read(Transcriber { reading, sentence_break: b'\n', workers: 1 }, |piece| {
                match piece {
                    Piece::Start(id) => open.id = id.to_owned(),
                    Piece::Tokens(tokens) => open.tokens.push_str(tokens),
                    Piece::End => batch.push(std::mem::take(&mut open)),
                }
                if batch.len() == BATCH {
                    unknown += print(&model, &std::mem::take(&mut batch), out)?;
                }
                Ok(())
            });
        unknown += outcome.and(print(&model, &batch, out))?;
        if unknown > 0 {
            log(format_args!("note: documents with no known word: {unknown}"));
        }
        Ok(())
    }
}

/// Returns how many of the documents had no known word.
fn print(model: &Artifact, batch: &[Document], out: &mut Output) -> Result<usize> {
    let json = out.json;
    let line = |document: &Document| {
        let (embedding, known) = model.embed_tokens(&document.tokens)?;
        Ok((format(&document.id, &embedding, known, json), known))
    };
    let lines: Vec<(String, usize)> = batch.par_iter().map(line).collect::<Result<_>>()?;
    lines.iter().try_for_each(|(line, _)| writeln!(out, "{line}"))?;
    Ok(lines.iter().filter(|(_, known)| *known == 0).count())
}

fn format(id: &str, embedding: &Embedding, known_tokens: usize, json: bool) -> String {
    let indices =
        if let Embedding::Sparse(indices, _) = embedding { Some(&indices[..]) } else { None };
    let row = Row { id, known_tokens, indices, vector: embedding.values() };
    if json {
        return serde_json::to_string(&row).expect("a row is plain data");
    }
    let mut line = format!("{}\t", row.id);
    for (at, value) in row.vector.iter().enumerate() {
        let space = if at == 0 { "" } else { " " };
        let _ = match indices {
            Some(indices) => write!(line, "{space}{}:{value}", indices[at]),
            None => write!(line, "{space}{value}"),
        };
    }
    line
}
