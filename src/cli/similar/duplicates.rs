//! `similar --all` with `--pairs` or `--groups`.

use serde::Serialize;
use serde_json::json;

use crate::cli::output::{Output, cell};
use crate::run::error::Result;
use crate::scoring::search::Search;

#[derive(Serialize)]
struct Pair<'a> {
    first: &'a str,
    second: &'a str,
    score: f32,
}

pub fn print_pairs(search: &Search, min: f32, out: &mut Output) -> Result<()> {
    search.pairs(min, |row, hits| {
        let first = &search.index.record(row)?.id;
        hits.iter().try_for_each(|hit| {
            let second = &search.index.record(hit.row)?.id;
            match out.json {
                true => out.json_line(&Pair { first, second, score: hit.score }),
                false => writeln!(out, "{}\t{}\t{:.6}", cell(first), cell(second), hit.score),
            }
        })
    })
}

pub fn print_groups(search: &Search, min: f32, out: &mut Output) -> Result<()> {
    search.groups(min)?.into_iter().try_for_each(|rows| {
        let ids: Vec<_> =
            rows.into_iter().map(|row| Ok(search.index.record(row)?.id)).collect::<Result<_>>()?;
        match out.json {
            true => out.json_line(&json!({ "ids": ids })),
            false => writeln!(out, "{}", Vec::from_iter(ids.iter().map(|id| cell(id))).join("\t")),
        }
    })
}
