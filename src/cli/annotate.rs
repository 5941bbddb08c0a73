//! `semspace annotate`: writes text as CoNLL-U or JSON, with an annotator's tags, lemmas and trees.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::output::{Output, log};
use super::reading::Input;
use crate::annotator::Annotator;
use crate::models::annotator::{lacks, rewriter};
use crate::run::error::Result;
use crate::text::View;
use crate::text::conllu::{Sentence, Word};
use crate::train::corpus::annotating::{Annotating, Written};

/// Write text as CoNLL-U, with tags, lemmas and dependency trees
#[derive(clap::Args)]
#[command(
    after_help = "Example: echo \"Dogs don't chase cats.\" | semspace annotate out/current/english.ssm -"
)]
pub struct Args {
    /// An annotator's .ssm file
    artifact: PathBuf,
    #[command(flatten)]
    input: Input,
    /// Take each line as one sentence
    #[arg(long)]
    no_split: bool,
    /// Only tag and lemmatize
    #[arg(long)]
    no_parse: bool,
    /// Annotate CoNLL-U anew, and not only what it lacks
    #[arg(long)]
    overwrite: bool,
    /// Write out contractions and abbreviations first
    #[arg(long)]
    expand: bool,
    /// Correct the spelling first
    #[arg(long)]
    correct: bool,
    /// Add each word's WordNet base form and synsets, the commonest first
    #[arg(long)]
    synsets: bool,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let annotator = Annotator::open(&self.artifact)?;
        let models = if self.no_parse { annotator.tagging() } else { annotator.parsing() }?;
        if self.synsets && models.wordnet.is_none() {
            return Err(lacks(&annotator, "WordNet", " that was built with `wordnet = true`"));
        }
        let job = Annotating {
            reading: &self.input.reading(View::default(), &Default::default()),
            models,
            rewriter: &rewriter(&annotator, self.expand, self.correct)?,
            splits: !self.no_split,
            overwrites: self.overwrite,
            wordnet: models.wordnet.filter(|_| self.synsets),
        };
        if !self.no_parse && !annotator.has_parser() {
            log("note: this artifact has no parser, so no heads or relations are added");
        }
        let mut document = Value::Null;
        self.input.with_files(&mut |run, files| {
            job.read(run, files, |written| {
                if out.json { print_json(written, &mut document, out) } else { print(written, out) }
            })
        })
    }
}

fn print(written: Written, out: &mut Output) -> Result<()> {
    if let Some(id) = &written.document {
        writeln!(out, "# newdoc id = {id}")?;
    }
    if let Some(id) = &written.id {
        writeln!(out, "# sent_id = {id}")?;
    }
    out.text(written.lines)
}

/// Prints a sentence as a line of JSON. `document` carries the current document's id from call to call.
fn print_json(written: Written, document: &mut Value, out: &mut Output) -> Result<()> {
    let sentence = Sentence::parse(written.lines, 1)?;
    if let Some(id) = written.document.or(sentence.comment("newdoc")) {
        *document = id.into();
    }
    let word = |Word { form, lemma, upos, xpos, head, relation, misc, .. }: &Word| {
        let known = |column: &str| (!column.is_empty()).then(|| column.to_owned());
        let [lemma, upos, xpos, deprel, misc] = [lemma, *upos, *xpos, *relation, misc].map(known);
        json!({ "form": form, "lemma": lemma, "upos": upos, "xpos": xpos, "head": head, "deprel": deprel, "misc": misc })
    };
    out.json_line(&json!({
        "document": document,
        "id": written.id.as_deref().or(sentence.comment("sent_id")),
        "text": sentence.comment("text"),
        "words": Vec::from_iter(sentence.words.iter().map(word)),
    }))
}
