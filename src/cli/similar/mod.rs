//! `semspace similar`: searches a model's documents, for one query or for a stream of them.

mod answer;
mod duplicates;

use std::path::PathBuf;

use self::answer::{Answer, Layout};
use super::output::{BadLines, Output, log};
use crate::input::corpus::{Condition, JsonRecord, Notation, is_object};
use crate::input::judgements::{self, Query};
use crate::input::queries::Queries;
use crate::models::Artifact;
use crate::models::index::Index;
use crate::run::error::{Error, Result};
use crate::scoring::search::{CANDIDATES, Search, Target};
use crate::scoring::{Detail, Scorer};

/// The most queries that share one scan of the documents.
const BATCH: usize = 256;
/// A batch is cut short so that its answers hold about this many hits at most.
const MAX_HITS: usize = 1 << 20;

const NOT_FOR_DUPLICATES: [&str; 8] =
    ["text", "id", "queries", "lines", "top", "rerank", "explain", "trec"];

/// Print the model's documents that are nearest to a text, or to one of them
///
/// Without --text, --id, --all or --queries, each line of standard input is a query, and gets a line: a text, a JSON record
/// with the corpus's text fields or `text`, or {"id": …}. So does each row of a table with a header.
#[derive(clap::Args)]
#[command(
    after_help = "Example: semspace similar out/current/tickets.ssm --text 'The printer jams' --top 5"
)]
pub struct Args {
    /// The .ssm file of a model of kind `search`, or of one that was built with `documents = true`
    artifact: PathBuf,
    /// Find those like this text; `-` is the same as no query
    #[arg(long, group = "query", allow_hyphen_values = true)]
    text: Option<String>,
    /// Find those like the document with this id
    #[arg(long, group = "query", allow_hyphen_values = true)]
    id: Option<String>,
    /// Find those like each document
    #[arg(long, group = "query")]
    all: bool,
    /// With --all: print every pair that reaches --min, and each only once
    #[arg(long, requires_all = ["all", "min"], conflicts_with_all = NOT_FOR_DUPLICATES)]
    pairs: bool,
    /// With --all: print the groups of documents that such pairs join
    #[arg(long, requires_all = ["all", "min"], conflicts_with_all = NOT_FOR_DUPLICATES, conflicts_with = "pairs")]
    groups: bool,
    /// Answer the queries with ids in this file, as `eval` reads them
    #[arg(long, group = "query", value_name = "FILE")]
    queries: Option<PathBuf>,
    /// Take each line of standard input for a query, even if the first looks like a table's header
    #[arg(long, group = "query")]
    lines: bool,
    /// How many to print for each query
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Leave out those with a lower score
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true, value_parser = finite)]
    min: Option<f32>,
    /// Find only documents whose kept fields meet this, such as 'status = open'; may be repeated
    #[arg(long = "where", value_name = "CONDITION")]
    conditions: Vec<Condition>,
    #[command(flatten)]
    notation: Notation,
    /// Show the words that matched, and what each adds to the score
    #[arg(long)]
    explain: bool,
    /// Print a TREC run; each query needs an id
    #[arg(long, conflicts_with_all = ["text", "lines", "explain"])]
    trec: bool,
    /// Rank the model's best again with this scorer, whose scores are from 0 to 5
    #[arg(long, value_name = "SCORER")]
    rerank: Option<PathBuf>,
    /// How many of the model's best the scorer gets
    #[arg(long, value_name = "N", default_value_t = CANDIDATES, requires = "rerank")]
    candidates: usize,
}

fn finite(text: &str) -> Result<f32, &'static str> {
    text.parse().ok().filter(|number: &f32| number.is_finite()).ok_or("expected a number")
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        if self.trec && out.json {
            return Err(Error::usage("a TREC run is no JSON").remedy("leave out --trec or --json"));
        } else if (self.pairs || self.groups) && self.min > Some(1.0) {
            return Err(
                Error::usage("no pair scores above 1").remedy("give --min as a share, such as 0.8")
            );
        }
        let model = Artifact::open(&self.artifact)?;
        let scorer = self.rerank.as_ref().map(Scorer::open).transpose()?;
        let reranker = scorer.as_ref().map(|scorer| (scorer, self.candidates));
        let search =
            Search::new(Index::of(&model)?, reranker)?.meeting(&self.conditions, &self.notation)?;
        let min = self.min.unwrap_or(f32::MIN);
        let target = match (&self.text, &self.id, &self.queries) {
            _ if self.pairs => return duplicates::print_pairs(&search, min, out),
            _ if self.groups => return duplicates::print_groups(&search, min, out),
            _ if self.all => return self.each_document(&search, out),
            (Some(text), ..) if text != "-" => Target::Text(vec![text.clone()], None),
            (_, Some(id), _) => {
                Target::of_id(&search.index, id).map_err(|error| error.file(&self.artifact))?
            }
            (.., Some(path)) => {
                return self.each_query(&search, &judgements::read_queries(path)?, out);
            }
            _ => return self.each_line(&search, out),
        };
        let layout = self.layout(Layout::Documents, out.json);
        let answer = self.answers(&search, vec![(target, self.id.clone())], layout)?.remove(0);
        if let Some(reason) = answer.reason {
            log(format_args!("note: the query has no vector: {reason}"));
        }
        out.text(&answer.show(layout, &search.index)?)
    }

    /// `usual` is the layout unless a flag asks for another.
    fn layout(&self, usual: Layout, json: bool) -> Layout {
        match (self.trec, json) {
            (true, _) => Layout::Trec,
            (_, true) => Layout::Json,
            _ => usual,
        }
    }

    /// How many queries are answered together, for each of so many threads.
    fn batch(&self, threads: usize) -> usize {
        (BATCH * threads).min(MAX_HITS / self.top.max(1) + 1)
    }

    /// Each query comes with its id, if it has one.
    fn answers(
        &self,
        search: &Search,
        queries: Vec<(Target, Option<String>)>,
        layout: Layout,
    ) -> Result<Vec<Answer>> {
        let (targets, ids): (Vec<_>, Vec<_>) = queries.into_iter().unzip();
        // With --all the texts are left out, or each would be printed many times.
        let texts = matches!(layout, Layout::Documents | Layout::Json) && !self.all;
        let detail = Detail { texts, matches: self.explain };
        let found = search.documents(&targets, self.top, self.min.unwrap_or(f32::MIN), detail)?;
        let mut answers = Vec::with_capacity(found.len());
        for ((similar, target), query) in found.into_iter().zip(targets).zip(ids) {
            let reason = match (&similar, target) {
                (Some(_), _) => None,
                (None, Target::Row(row)) => search.index.record(row)?.reason.map(|it| it.name()),
                (None, Target::Text(..)) => Some("no_known_word"),
            };
            answers.push(Answer { query, similar: similar.unwrap_or_default(), reason });
        }
        Ok(answers)
    }

    fn show(
        &self,
        search: &Search,
        queries: Vec<(Target, Option<String>)>,
        layout: Layout,
    ) -> Result<String> {
        let answers = self.answers(search, queries, layout)?;
        answers.iter().map(|answer| answer.show(layout, &search.index)).collect()
    }

    fn each_document(&self, search: &Search, out: &mut Output) -> Result<()> {
        let rows = search.index.len();
        let step = self.batch(rayon::current_num_threads());
        for first in (0..rows).step_by(step) {
            let mut queries = Vec::new();
            for row in first..rows.min(first + step) {
                if search.allows(row)? {
                    queries.push((Target::Row(row), Some(search.index.record(row)?.id)));
                }
            }
            out.text(&self.show(search, queries, self.layout(Layout::Pairs, out.json))?)?;
        }
        Ok(())
    }

    fn each_query(&self, search: &Search, queries: &[Query], out: &mut Output) -> Result<()> {
        let own_rows = queries.iter().filter_map(|query| search.index.find(&query.id).ok()?);
        if let count @ 1.. = own_rows.count() {
            log(format_args!(
                "note: queries that have a document's id, and do not get that document: {count}"
            ));
        }
        for batch in queries.chunks(self.batch(rayon::current_num_threads())) {
            let target = |Query { id, text }: &Query| {
                Ok((Target::Text(vec![text.clone()], search.index.find(id)?), Some(id.clone())))
            };
            let queries = batch.iter().map(target).collect::<Result<_>>()?;
            out.text(&self.show(search, queries, self.layout(Layout::Pairs, out.json))?)?;
        }
        Ok(())
    }

    fn each_line(&self, search: &Search, out: &mut Output) -> Result<()> {
        let mut queries =
            Queries::of_standard_input(&search.index.description.text_fields, self.lines)?;
        let mut bad = BadLines::new(out.json);
        let size = self.batch(1);
        while let Some(first) = queries.read()? {
            let mut batch = vec![(queries.lines.number, first)];
            while batch.len() < size && !queries.lines.is_silent() {
                let Some(query) = queries.read()? else { break };
                batch.push((queries.lines.number, query));
            }
            // The queries share one scan. If any is bad, each is answered alone, to find out which.
            let all: Option<Vec<&str>> =
                batch.iter().map(|(_, query)| query.as_deref().ok()).collect();
            if let Some(Ok(answers)) = all.map(|all| self.answer_lines(search, &all, out.json)) {
                out.text(&answers)?;
            } else {
                for (line, query) in batch {
                    match query.and_then(|query| self.answer_lines(search, &[&query], out.json)) {
                        Ok(answer) => out.text(&answer)?,
                        Err(error) => bad.report(error.at(queries.lines.path(), line), out)?,
                    }
                }
            }
            out.flush()?;
        }
        bad.finish()
    }

    fn answer_lines(&self, search: &Search, lines: &[&str], json: bool) -> Result<String> {
        let queries = lines.iter().map(|line| parse_query(&search.index, line));
        self.show(search, queries.collect::<Result<_>>()?, self.layout(Layout::Line, json))
    }
}

/// What a line of standard input asks for, and its id if it has one.
fn parse_query(index: &Index, line: &str) -> Result<(Target, Option<String>)> {
    if ["[", "{"].contains(&line.trim()) || line.strip_prefix('[').is_some_and(is_object) {
        return Err(Error::data("this JSON is not an object a line")
            .remedy("write each query whole on a line of its own"));
    } else if !is_object(line) {
        return Ok((Target::Text(vec![line.to_owned()], None), None));
    }
    let record = JsonRecord::new(line);
    let names = &index.description;
    let own_id = names.id_fields.iter().find_map(|name| record.id(name));
    let own_row = own_id.as_deref().map(|id| index.find(id)).transpose()?.flatten();
    let id = own_id.or_else(|| record.id("id")).or_else(|| record.id("_id"));
    match (record.texts(&["text".into()]), record.texts(&names.text_fields), id) {
        (_, Ok(texts), id) | (Ok(texts), _, id) => Ok((Target::Text(texts, own_row), id)),
        (.., Some(id)) if record.has_one_field() => Ok((Target::of_id(index, &id)?, Some(id))),
        (Err(why), ..) => Err(Error::data(why).remedy(format!(
            "give an object with only an `id`, or with `{}`",
            [&["text".into()], &names.text_fields[..]].concat().join("` or `")
        ))),
    }
}
