//! `semspace topics`: prints an LDA model's topics, their most typical documents, or their prevalence.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json};

use super::found;
use super::output::{Output, cell, shown_path};
use crate::export::table::TableFile;
use crate::input::corpus::{DateFormat, DecimalMark, Notation, as_text};
use crate::input::topic_labels::{self, TopicLabel};
use crate::models::index::{Hit, Index};
use crate::models::{Artifact, Topic, WordOrder};
use crate::report::prevalence::{self, Weight};
use crate::report::table::Table;
use crate::run::error::{Error, Result};
use crate::scoring::SimilarDocument;

/// Print a topic a line: its number, weight, coherence, top words and label
#[derive(clap::Args)]
#[command(
    after_help = "Example: semspace topics out/current/topics.ssm --by year:10 --output decades.csv"
)]
pub struct Args {
    /// An LDA model's .ssm file
    artifact: PathBuf,
    /// How many words to print for each topic
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// How the words are ranked [default: probability, or relevance with --lambda]
    #[arg(long)]
    order: Option<Order>,
    /// The weight of probability in relevance, from 0 to 1 [default: 0.6]
    #[arg(long, value_name = "WEIGHT")]
    lambda: Option<f64>,
    /// Print each topic's words in all three orders, its phrases, its exclusivity and its stability
    #[arg(long, conflicts_with = "order")]
    details: bool,
    /// Also print this many of each topic's most typical documents; the model needs `documents = true`
    #[arg(long, value_name = "N", conflicts_with = "output")]
    docs: Option<usize>,
    /// Print the topics' shares by a kept field: party, date:year, :quarter, :month, :day, or bins as in year:10;
    /// may be repeated
    #[arg(long, value_name = "FIELD", conflicts_with_all = ["top", "order", "lambda", "details", "docs"])]
    by: Vec<String>,
    /// What counts once in those shares
    #[arg(long, default_value = "rows", requires = "by")]
    weight: Weight,
    /// The format of the dates of --by, such as %d/%m/%Y [default: detected]
    #[arg(long, value_name = "FORMAT", requires = "by")]
    date_format: Option<DateFormat>,
    /// The decimal mark of its numbers [default: detected]
    #[arg(long, value_name = "MARK", requires = "by")]
    decimal_mark: Option<DecimalMark>,
    /// Write the shares, or else the topics with all their details, to a .csv, .parquet, .json or .jsonl file
    #[arg(long, value_name = "FILE", conflicts_with = "order")]
    output: Option<PathBuf>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Order {
    Probability,
    Relevance,
    Frex,
}

#[derive(Serialize)]
struct ShownTopic {
    #[serde(flatten)]
    topic: Topic,
    #[serde(skip_serializing_if = "Option::is_none")]
    relevant: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    frex: Option<Vec<String>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    documents: Option<Vec<SimilarDocument>>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let model = Artifact::open(&self.artifact)?;
        let file =
            self.output.as_ref().map(|path| TableFile::new(path, &self.artifact)).transpose()?;
        self.output.iter().try_for_each(|path| spare_labels(path, &model))?;
        if self.by.is_empty() && file.is_none() {
            return self.print_topics(&model, out);
        }
        let table = if self.by.is_empty() {
            table_of(self.topics(&model)?)
        } else {
            let Self { decimal_mark, date_format, .. } = self;
            let notation = Notation { decimal_mark, date_format, ..Notation::default() };
            prevalence::table(&model, &self.by, self.weight, &notation)?
        };
        match file.map(|file| file.write(&table)).transpose()? {
            Some(files) if out.json && !files.is_empty() => {
                out.json_object(&json!({ "files": files, "rows": table.rows.len() }))
            }
            Some(files) => files.iter().try_for_each(|file| writeln!(out, "{}", shown_path(file))),
            None if out.json => {
                out.json_object(&json!({ "prevalence": Vec::from_iter(table.records()) }))
            }
            None => print_table(&table, out),
        }
    }

    fn topics(&self, model: &Artifact) -> Result<Vec<ShownTopic>> {
        let has_details = self.details || self.output.is_some();
        let relevance = WordOrder::Relevance(self.lambda.unwrap_or(WordOrder::USUAL_LAMBDA));
        let order = match (self.order, self.lambda) {
            _ if has_details => WordOrder::Probability,
            (Some(Order::Relevance), _) | (None, Some(_)) => relevance,
            (_, Some(_)) => {
                return Err(Error::usage("only relevance has a lambda").remedy("leave --order out"));
            }
            (Some(Order::Frex), _) => WordOrder::Frex,
            _ => WordOrder::Probability,
        };
        let words = |order| -> Result<_> {
            let topics = if has_details { model.topics_by(self.top, order)? } else { Vec::new() };
            Ok(topics.into_iter().map(|topic| topic.words))
        };
        let (mut relevant, mut frex) = (words(relevance)?, words(WordOrder::Frex)?);
        let show = |topic| ShownTopic {
            topic,
            relevant: relevant.next(),
            frex: frex.next(),
            documents: None,
        };
        Ok(model.topics_by(self.top, order)?.into_iter().map(show).collect())
    }

    fn print_topics(&self, model: &Artifact, out: &mut Output) -> Result<()> {
        let mut topics = self.topics(model)?;
        let index = self.docs.map(|_| Index::of(model)).transpose()?;
        if let Some((index, top)) = index.as_ref().zip(self.docs) {
            for (shown, hits) in topics.iter_mut().zip(index.typical(top)?) {
                let document = |hit: Hit| SimilarDocument::of(index, hit);
                shown.documents = Some(hits.into_iter().map(document).collect::<Result<_>>()?);
            }
        }
        if out.json {
            return out.json_object(&BTreeMap::from([("topics", topics)]));
        }
        for shown in &topics {
            shown.print(out)?;
            for (document, index) in shown.documents.iter().flatten().zip(index.iter().cycle()) {
                writeln!(out, "\t{}", found::line(document, index))?;
            }
        }
        Ok(())
    }
}

impl ShownTopic {
    fn print(&self, out: &mut Output) -> Result<()> {
        let Topic {
            topic, label, weight, coherence, exclusivity, stability, words, phrases, ..
        } = &self.topic;
        let label = label.as_ref().map_or(String::new(), |label| format!("\t{}", cell(label)));
        writeln!(out, "{topic}\t{weight:.4}\t{coherence:.3}\t{}{label}", cell(&words.join(" ")))?;
        let Some((relevant, frex)) = self.relevant.as_ref().zip(self.frex.as_ref()) else {
            return Ok(());
        };
        let lines = [
            ("relevant", relevant.join(" ")),
            ("frex", frex.join(" ")),
            ("phrases", phrases.join(", ")),
            ("exclusivity", format!("{exclusivity:.3}")),
            ("stability", stability.map_or(String::new(), |it| format!("{it:.3}"))),
        ];
        let mut lines = lines.iter().filter(|(_, text)| !text.is_empty());
        lines.try_for_each(|(name, text)| writeln!(out, "\t{name}\t{}", cell(text)))
    }
}

/// Refuses to write over labels that the user has filled in, unless the model has them all.
fn spare_labels(path: &Path, model: &Artifact) -> Result<()> {
    let Some(Ok(given)) = path.is_file().then(|| topic_labels::read(path)) else { return Ok(()) };
    let known = model.labels()?.unwrap_or_default();
    let is_new = |given: &&TopicLabel| !known.iter().flatten().any(|label| *label == given.label);
    let Some(TopicLabel { label, .. }) = given.iter().find(is_new) else { return Ok(()) };
    Err(Error::usage(format!("this file has the label `{label}`, which would be lost"))
        .file(path)
        .remedy("write to another file, or build the model with this one as its `labels` first"))
}

/// With its labels filled in, this table is a file for a model's `labels`.
fn table_of(topics: Vec<ShownTopic>) -> Table {
    let columns = [
        "topic",
        "label",
        "weight",
        "coherence",
        "exclusivity",
        "stability",
        "words",
        "relevant",
        "frex",
        "phrases",
    ];
    let rounded = |figure: f32| (f64::from(figure) * 1e4).round() / 1e4;
    let row = |ShownTopic { topic, relevant, frex, .. }| {
        let figures = [Some(topic.coherence), Some(topic.exclusivity), topic.stability];
        let lists = [Some(topic.words), relevant, frex]
            .map(|words| json!(words.unwrap_or_default().join(" ")));
        let first = [json!(topic.topic), json!(topic.label), json!(topic.weight)].into_iter();
        let figures = figures.map(|figure| json!(figure.map(rounded)));
        first.chain(figures).chain(lists).chain([json!(topic.phrases.join(", "))]).collect()
    };
    Table { rows: topics.into_iter().map(row).collect(), ..Table::new([], &columns) }
}

fn print_table(table: &Table, out: &mut Output) -> Result<()> {
    writeln!(out, "{}", Vec::from_iter(table.columns.iter().map(|name| cell(name))).join("\t"))?;
    let first_share = table.columns.iter().position(|name| name == "share").unwrap_or_default();
    let shown = |(column, value): (usize, &Value)| match value.as_f64() {
        Some(share) if value.is_f64() && column >= first_share => format!("{share:.4}"),
        _ => cell(&as_text(value)),
    };
    table.rows.iter().try_for_each(|row| {
        writeln!(out, "{}", Vec::from_iter(row.iter().enumerate().map(shown)).join("\t"))
    })
}
