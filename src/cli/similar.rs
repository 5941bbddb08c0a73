//! `semspace similar`: searches a model's documents, for one query or for a stream of them.

use std::path::PathBuf;

use serde::Serialize;

use super::found::Found;
use super::output::{BadLines, Output, cell, log};
use crate::input::corpus::{JsonRecord, is_object};
use crate::input::queries::Queries;
use crate::models::Artifact;
use crate::models::index::Index;
use crate::run::error::{Error, Result};
use crate::scoring::Scorer;
use crate::scoring::search::{CANDIDATES, Search, Target};

/// The most queries that share one scan of the documents.
const BATCH: usize = 256;
/// A batch is cut short so that its answers hold about this many hits at most.
const MAX_HITS: usize = 1 << 20;

/// Print the model's documents that are nearest to a text, or to one of them
///
/// Without --text, --id or --all, each line of standard input is a query, and gets a line: a text, a JSON record
/// with the corpus's text fields or `text`, or {"id": …}. So does each row of a table with a header.
#[derive(clap::Args)]
#[command(
    after_help = "Example: semspace similar out/current/tickets.ssm --text 'The printer jams' --top 5"
)]
pub struct Args {
    /// The .ssm file of a model that was built with `documents = true`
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
    /// Take each line of standard input for a query, even if the first looks like a table's header
    #[arg(long, group = "query")]
    lines: bool,
    /// How many to print for each query
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
    /// Leave out those with a lower score
    #[arg(long, value_name = "SCORE", allow_negative_numbers = true, value_parser = finite)]
    min: Option<f32>,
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

#[derive(Serialize)]
struct Answer<'a> {
    /// The id, if the query has one.
    query: Option<&'a str>,
    similar: Vec<Found>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<&'a str>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let model = Artifact::open(&self.artifact)?;
        let scorer = self.rerank.as_ref().map(Scorer::open).transpose()?;
        let search = Search::new(
            Index::of(&model)?,
            scorer.as_ref().map(|scorer| (scorer, self.candidates)),
        )?;
        let target = match (&self.text, &self.id) {
            _ if self.all => return self.each_document(&search, out),
            (Some(text), _) if text != "-" => Target::Text(vec![text.clone()], None),
            (_, Some(id)) => {
                Target::of_id(&search.index, id).map_err(|error| error.file(&self.artifact))?
            }
            _ => return self.each_line(&search, out),
        };
        let answer = self.answers(&search, &[target], &[self.id.as_deref()])?.remove(0);
        if let Some(reason) = answer.reason {
            log(format_args!("note: the query has no vector: {reason}"));
        }
        if out.json {
            return out.json_line(&answer);
        }
        answer.similar.iter().try_for_each(|found| writeln!(out, "{}", found.line(&search.index)))
    }

    fn answers<'a>(
        &self,
        search: &Search,
        targets: &[Target],
        ids: &[Option<&'a str>],
    ) -> Result<Vec<Answer<'a>>> {
        let found = search.find(targets, self.top, self.min.unwrap_or(f32::MIN))?;
        let mut answers = Vec::with_capacity(found.len());
        for ((hits, target), &query) in found.into_iter().zip(targets).zip(ids) {
            let reason = match (&hits, target) {
                (Some(_), _) => None,
                (None, Target::Row(row)) => search.index.document(*row)?.reason.map(|it| it.name()),
                (None, Target::Text(..)) => Some("no_known_word"),
            };
            let similar = Found::all(&search.index, &hits.unwrap_or_default())?;
            answers.push(Answer { query, similar, reason });
        }
        Ok(answers)
    }

    fn each_document(&self, search: &Search, out: &mut Output) -> Result<()> {
        let rows = search.index.len();
        let step = (BATCH * rayon::current_num_threads()).min(MAX_HITS / self.top.max(1) + 1);
        for rows in (0..rows).step_by(step).map(|from| from..rows.min(from + step)) {
            let documents: Vec<_> =
                rows.clone().map(|row| search.index.document(row)).collect::<Result<_>>()?;
            let targets = Vec::from_iter(rows.map(Target::Row));
            let ids = Vec::from_iter(documents.iter().map(|it| Some(&*it.id)));
            for mut answer in self.answers(search, &targets, &ids)? {
                // The texts are left out, or each would be printed many times.
                for found in &mut answer.similar {
                    found.document.text.clear();
                }
                if out.json {
                    out.json_line(&answer)?;
                    continue;
                }
                let query = cell(answer.query.unwrap_or_default());
                for found in &answer.similar {
                    writeln!(out, "{query}\t{}\t{:.6}", cell(&found.document.id), found.score)?;
                }
            }
        }
        Ok(())
    }

    fn each_line(&self, search: &Search, out: &mut Output) -> Result<()> {
        let mut queries =
            Queries::of_standard_input(&search.index.description.text_fields, self.lines)?;
        let mut bad = BadLines::new(out.json);
        let size = BATCH.min(MAX_HITS / self.top.max(1) + 1);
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

    /// The output for these queries, a line for each.
    fn answer_lines(&self, search: &Search, lines: &[&str], json: bool) -> Result<String> {
        let queries = lines.iter().map(|line| parse_query(&search.index, line));
        let (targets, ids): (Vec<_>, Vec<_>) = queries.collect::<Result<_>>()?;
        let ids = Vec::from_iter(ids.iter().map(Option::as_deref));
        let line = |answer: Answer| {
            if json {
                return serde_json::to_string(&answer).expect("it is plain data") + "\n";
            }
            let cells = answer
                .similar
                .iter()
                .map(|it| format!("{}\t{:.6}", cell(&it.document.id), it.score));
            Vec::from_iter(cells).join("\t") + "\n"
        };
        Ok(self.answers(search, &targets, &ids)?.into_iter().map(line).collect())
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
    let id = own_id.or_else(|| record.id("id"));
    match (record.texts(&["text".into()]), record.texts(&names.text_fields), id) {
        (_, Ok(texts), id) | (Ok(texts), _, id) => Ok((Target::Text(texts, own_row), id)),
        (.., Some(id)) if record.has_one_field() => Ok((Target::of_id(index, &id)?, Some(id))),
        (Err(why), ..) => Err(Error::data(why).remedy(format!(
            "give an object with only an `id`, or with `{}`",
            [&["text".into()], &names.text_fields[..]].concat().join("` or `")
        ))),
    }
}
