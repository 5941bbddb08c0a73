//! The keys that choose a model's words.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included};

use crate::corpus::census::Pruning;
use crate::formats::files;
use crate::formats::lines::Lines;
use crate::matrix::collocations;
use crate::pipeline::config::{Field, Table};
use crate::run::error::{Result, suggest};
use crate::text::{self, Tokenizer, stop_words};

pub fn read(table: &mut Table, stop_list: &str) -> Result<Pruning> {
    let default = Pruning::default();
    let mut words = table
        .optional("stop_words", stop_words)?
        .or_else(|| stop_words::named(stop_list))
        .unwrap_or_default();
    words.extend(table.optional("extra_stop_words", listed)?.unwrap_or_default());
    let mut stop_words = BTreeSet::new();
    for word in words {
        // An entry that the tokenizer would split, such as "'s" or "e.g.", is kept as it is.
        let tokens = Tokenizer::default().tokens(&word)?;
        stop_words.insert(match <[String; 1]>::try_from(tokens) {
            Ok([token]) if word != "'s" => token,
            _ => text::fold(&word),
        });
    }
    Ok(Pruning {
        stop_words,
        min_count: table.integer("min_count", default.min_count as usize, 1..)? as u64,
        min_documents: table.integer("min_documents", default.min_documents as usize, 1..)? as u64,
        max_document_share: table.float(
            "max_document_share",
            1.0,
            (Excluded(0.0), Included(1.0)),
        )?,
        drop_top: table.integer("drop_top", 0, 0..)?,
        max_words: table.optional("max_words", |field| field.integer(1..))?,
    })
}

pub fn phrases(table: &mut Table) -> Result<Option<collocations::Settings>> {
    let is_wanted = table.flag("phrases", false)?;
    let settings = collocations::Settings {
        phrase_min_count: table.integer("phrase_min_count", 10, 1..)? as u64,
        phrase_threshold: table.float("phrase_threshold", 0.5, -1.0..=1.0)?,
    };
    Ok(is_wanted.then_some(settings))
}

fn listed(field: &Field) -> Result<Vec<String>> {
    field.items().iter().map(|item| item.text().map(str::to_owned)).collect()
}

/// A list of words, the name of a built-in list, or a file of words.
fn stop_words(field: &Field) -> Result<Vec<String>> {
    let Ok((name, base)) = field.path() else { return listed(field) };
    if let Some(words) = stop_words::named(name) {
        return Ok(words);
    }
    let path = base.join(name);
    if !path.is_file() {
        let error = field.node.origin.locate(files::missing(&path));
        let remedy =
            suggest(name, stop_words::NAMES) + " (or name a file, or write a list of words)";
        return Err(if name.contains(['.', '/']) { error } else { error.remedy(remedy) });
    }
    let (mut lines, mut words) = (Lines::open(&path)?, Vec::new());
    while let Some(line) = lines.read()? {
        let entries = line.split(['#', '|']).next().unwrap_or_default();
        let entries = entries.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';'));
        words.extend(entries.filter(|word| !word.is_empty()).map(str::to_owned));
    }
    Ok(words)
}
