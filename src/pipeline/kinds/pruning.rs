//! The keys that choose a model's words.

use std::collections::BTreeSet;
use std::ops::Bound::{Excluded, Included};

use crate::input::files;
use crate::input::lines::Lines;
use crate::pipeline::config::{Field, Table};
use crate::run::error::{Result, suggest};
use crate::text::{self, Tokenizer, stop_words};
use crate::train::corpus::census::Pruning;
use crate::train::matrix::collocations;

/// The words are spelt as `tokenizer` spells them in lower case. `is_usual` says whether its language's list is the default.
pub fn stop_list(
    table: &mut Table,
    tokenizer: Tokenizer,
    is_usual: bool,
) -> Result<BTreeSet<String>> {
    let tokenizer = Tokenizer { lowercase: true, ..tokenizer };
    let own = |is_wanted| if is_wanted { stop_words::of(tokenizer.language) } else { Vec::new() };
    let chosen = |field: &Field| field.flag().map(own).or_else(|_| stop_words(field));
    let mut words = table.optional("stop_words", chosen)?.unwrap_or_else(|| own(is_usual));
    words.extend(table.optional("extra_stop_words", listed)?.unwrap_or_default());
    let mut stop_words = BTreeSet::new();
    for word in words {
        // An entry that the tokenizer would split, such as "'s" or "e.g.", is kept as it is.
        let tokens = tokenizer.tokens(&word)?;
        stop_words.insert(match <[String; 1]>::try_from(tokens) {
            Ok([token]) if word != "'s" => token,
            _ => text::fold(&word),
        });
        // A model that keeps case spells its words without the language's folding.
        if !tokenizer.stem && !word.is_ascii() {
            stop_words.insert(text::fold(&word));
        }
    }
    Ok(stop_words)
}

pub fn read(table: &mut Table, tokenizer: Tokenizer, drops_stop_words: bool) -> Result<Pruning> {
    let default = Pruning::default();
    Ok(Pruning {
        stop_words: stop_list(table, tokenizer, drops_stop_words)?,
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
    let dependents = table.dependents(&["phrases"], &["phrase_min_count", "phrase_threshold"]);
    let is_wanted = table.flag("phrases", false)?;
    let settings = collocations::Settings {
        phrase_min_count: table.integer("phrase_min_count", 10, 1..)? as u64,
        phrase_threshold: table.float("phrase_threshold", 0.5, -1.0..=1.0)?,
    };
    dependents.require(is_wanted, "`phrases = true`")?;
    Ok(is_wanted.then_some(settings))
}

fn listed(field: &Field) -> Result<Vec<String>> {
    field.items().iter().map(|item| item.text().map(str::to_owned)).collect()
}

/// A list of words, the name of a built-in list, or a file of words.
fn stop_words(field: &Field) -> Result<Vec<String>> {
    let Ok((name, base)) = field.path() else { return listed(field) };
    let path = base.join(name);
    // `no` is more likely meant as none than as Norwegian.
    let is_language = name == "english" || name != "no" && !path.is_file();
    if name == "none" {
        return Ok(Vec::new());
    } else if let Some(language) = field.choice().ok().filter(|_| is_language) {
        return Ok(stop_words::of(language));
    }
    if !path.is_file() {
        let error = field.locate(files::missing(&path));
        let remedy = suggest(name, ["english", "german", "french", "spanish", "none"])
            + " (or name another language or a file, or write a list of words)";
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
