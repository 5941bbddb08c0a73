use std::fmt::Write;
use std::path::PathBuf;

use rayon::prelude::*;
use serde::Serialize;

use super::output::{Output, log};
use super::reading::Input;
use crate::corpus::WordId;
use crate::corpus::transcript::Piece;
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

struct Document {
    id: String,
    words: Vec<WordId>,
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
        let (mut batch, mut words, mut id, mut unknown) =
            (Vec::new(), Vec::new(), String::new(), 0u64);
        let outcome = self.input.read(model.header.tokenizer, 1, |piece| {
            match piece {
                Piece::Start(next) => id = next.to_owned(),
                Piece::Tokens(tokens) => {
                    for token in tokens.split(' ') {
                        words.extend(model.vocabulary.id(token)?);
                    }
                }
                Piece::End => {
                    unknown += u64::from(words.is_empty());
                    batch.push(Document {
                        id: std::mem::take(&mut id),
                        words: std::mem::take(&mut words),
                    });
                }
            }
            if batch.len() == BATCH {
                print(&model, &std::mem::take(&mut batch), out)
            } else {
                Ok(())
            }
        });
        outcome.and(print(&model, &batch, out))?;
        if unknown > 0 {
            log(format_args!("note: documents with no known word: {unknown}"));
        }
        Ok(())
    }
}

fn print(model: &Artifact, batch: &[Document], out: &mut Output) -> Result<()> {
    let json = out.json;
    let line =
        |document: &Document| Ok(format(document, &model.embed_words(&document.words)?, json));
    let lines: Vec<String> = batch.par_iter().map(line).collect::<Result<_>>()?;
    lines.iter().try_for_each(|line| writeln!(out, "{line}"))
}

fn format(document: &Document, embedding: &Embedding, json: bool) -> String {
    let indices =
        if let Embedding::Sparse(indices, _) = embedding { Some(&indices[..]) } else { None };
    let row = Row {
        id: &document.id,
        known_tokens: document.words.len(),
        indices,
        vector: embedding.values(),
    };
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
