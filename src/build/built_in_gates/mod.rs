//! The gates that every build has: they keep a ruined corpus from replacing a good one.
//!
//! A figure is compared only if the pipeline says the same as before about all that decides it. So an edited
//! pipeline passes, and what the edit does not touch is still checked.

mod files;

use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::graph::Graph;
use crate::models::{Header, Kind};
use crate::release::manifest::{BuiltInGate, CorpusRecord, Manifest, Symptom};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::store::Container;
use crate::train::corpus::profile::WordCounts;

/// The least shares of the current release's figures that pass.
const MIN_TEXT: f64 = 0.6;
const MIN_WORDS: f64 = 0.5;
const MIN_LIKENESS: f64 = 0.7;
/// Even of a tiny corpus, in which one record can be half of the text.
const MIN_OF_TINY: f64 = 0.25;
/// Gibberish may double, and take this share of the text on top.
const MORE_GIBBERISH: f64 = 0.02;
/// By how much the share of the documents with a text, or with an id, may fall.
const MORE_BLANKS: f64 = 0.1;
/// How much any corpus may lose.
const SLACK_TOKENS: f64 = 500.0;
const SLACK_WORDS: f64 = 100.0;
const SLACK_BYTES: f64 = 3000.0;
const SLACK_DOCUMENTS: u64 = 20;

/// A path such as `dumps/2026-03-01.txt` names the same corpus every night.
static DATE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(19|20)[0-9]{2}[-_/.]?[01][0-9]([-_/.]?[0-3][0-9]([-_T]?[0-9]{2,6})?)?")
        .expect("the pattern is valid")
});

/// Enters each corpus's profile in the manifest, and holds the inputs against those of `earlier`.
pub fn check(
    run: &Run,
    graph: &Graph,
    earlier: Option<&Manifest>,
    manifest: &mut Manifest,
) -> Result<Vec<BuiltInGate>> {
    let mut gates = Vec::new();
    for (name, now) in &mut manifest.corpora {
        let before = earlier.and_then(|earlier| {
            let renamed = || earlier.corpora.values().find(|old| old.files == now.files);
            earlier.corpora.get(name).or_else(renamed)
        });
        let (stage, config) = graph.last_stage_of(name);
        let is_as_before = earlier.is_some_and(|it| {
            it.stages.iter().any(|old| old.name == stage.name && old.key == stage.job.key())
        });
        now.profile = before.filter(|_| is_as_before).and_then(|before| before.profile.clone());
        if now.profile.is_some() {
            continue;
        }
        let shards = Vec::from_iter(stage.job.outputs().map(|entry| entry.path.clone()));
        let counts = WordCounts::of(run, &shards)?;
        now.profile = Some(counts.profile());
        if let Some(before) = before {
            let mut figures = of_corpus(before, now, &counts);
            figures.extend(of_gutted_files(before, now, config.max_bad_share));
            let changed = files::changed(&before.inputs, &now.inputs);
            gates.extend(as_gates(&format!("corpus.{name}"), figures, &changed));
        }
    }
    // A model's own files are the vectors, treebanks and pairs that it reads beside its corpus.
    for (model, index) in &graph.models {
        if let Some(before) = earlier.and_then(|earlier| earlier.artifacts.get(&model.name)) {
            let now = graph.own_inputs(*index);
            let figure = files::bytes_of_rewritten(&before.inputs, &now).map(Figure::of_bytes);
            let table = if model.kind == Kind::Scorer { "scorer" } else { "model" };
            let changed = files::changed(&before.inputs, &now);
            gates.extend(as_gates(&format!("{table}.{}", model.name), figure, &changed));
        }
    }
    Ok(gates)
}

/// Where no manifest can be read, the artifacts in `current` still say how many tokens they were made from.
pub fn check_by_artifacts(graph: &Graph, current: &Path, manifest: &Manifest) -> Vec<BuiltInGate> {
    let tokens =
        |file: &Path| Some(Container::open(file).ok()?.meta::<Header>().ok()?.corpus.tokens_read);
    let all_files = files::changed(&[], &Vec::from_iter(manifest.inputs().cloned()));
    let of_model = |name: &String| {
        let before = tokens(&current.join(format!("{name}.ssm")));
        let figure =
            before.zip(tokens(graph.artifact(name))).map(|it| Figure::of_tokens(it.into()));
        as_gates(&format!("model.{name}"), figure, &all_files)
    };
    let with_corpora = graph.models.iter().filter(|(model, _)| !model.corpora.is_empty());
    with_corpora.flat_map(|(model, _)| of_model(&model.name)).collect()
}

struct Figure {
    symptom: Symptom,
    value: f64,
    before: f64,
    floor: f64,
}

impl Figure {
    fn amount(symptom: Symptom, [before, value]: [u64; 2], min_share: f64, slack: f64) -> Self {
        let before = before as f64;
        let floor = (min_share * before).min(before - slack).max(MIN_OF_TINY * before).ceil();
        Self { symptom, value: value as f64, before, floor }
    }

    fn of_tokens(tokens: [u64; 2]) -> Self {
        Self::amount(Symptom::Tokens, tokens, MIN_TEXT, SLACK_TOKENS)
    }

    fn of_bytes(bytes: [u64; 2]) -> Self {
        Self::amount(Symptom::Bytes, bytes, MIN_TEXT, SLACK_BYTES)
    }
}

fn are_equal_but_for_dates(before: impl ToString, now: impl ToString) -> bool {
    DATE.replace_all(&before.to_string(), "") == DATE.replace_all(&now.to_string(), "")
}

/// Whether the pipeline names the files that it did, and perhaps more.
fn names_the_same_files(before: &CorpusRecord, now: &CorpusRecord) -> bool {
    let is_still_named =
        |old: &String| now.files.iter().any(|new| are_equal_but_for_dates(old, new));
    let has_same_paths =
        before.inputs.iter().map(|it| &it.path).eq(now.inputs.iter().map(|it| &it.path));
    before.files.iter().all(is_still_named)
        || before.files_as_written == now.files_as_written
        || has_same_paths
}

fn of_corpus(before: &CorpusRecord, now: &CorpusRecord, counts: &WordCounts) -> Vec<Figure> {
    if before.settings["members"] != now.settings["members"] {
        return Vec::new();
    } else if !names_the_same_files(before, now) {
        return Vec::from_iter(
            files::bytes_at_shared_paths(&before.inputs, &now.inputs).map(Figure::of_bytes),
        );
    } else if before.settings != now.settings {
        return vec![Figure::of_bytes([before.ledger.bytes, now.ledger.bytes])];
    }
    let all_tokens = Figure::of_tokens([before.ledger.tokens, now.ledger.tokens]);
    // Files that were added to the list may be of another kind.
    let profiles = before.profile.as_ref().zip(now.profile.as_ref());
    let Some((old, new)) = profiles.filter(|_| now.files.len() <= before.files.len()) else {
        return vec![all_tokens];
    };
    let is_a_moved_window = are_equal_but_for_dates(&before.selection, &now.selection);
    let mut figures = if before.selection == now.selection {
        let words = Figure::amount(Symptom::Words, [old.words, new.words], MIN_WORDS, SLACK_WORDS);
        vec![Figure::of_tokens([old.tokens, new.tokens]), words]
    } else if is_a_moved_window {
        vec![all_tokens]
    } else {
        return vec![all_tokens];
    };
    let likeness =
        |value| Figure { symptom: Symptom::Likeness, value, before: 1.0, floor: MIN_LIKENESS };
    figures.extend(counts.likeness(old).map(likeness));
    let slack = SLACK_BYTES / now.ledger.bytes.max(1) as f64;
    figures.push(Figure {
        symptom: Symptom::Legibility,
        value: 1.0 - new.gibberish,
        before: 1.0 - old.gibberish,
        floor: 1.0 - 2.0 * old.gibberish - MORE_GIBBERISH.max(slack),
    });
    let ledgers = [&before.ledger, &now.ledger];
    figures.extend(of_blanks(Symptom::Texts, Event::EmptyDocuments, ledgers));
    if before.id == now.id {
        figures.extend(of_blanks(Symptom::Ids, Event::MissingIds, ledgers));
    }
    figures
}

/// The share of the documents to which `lack` has not happened, if there are fewer of them. Blank lines that
/// are merely added take nothing away.
fn of_blanks(symptom: Symptom, lack: Event, [before, now]: [&Ledger; 2]) -> Option<Figure> {
    let whole = |ledger: &Ledger| ledger.documents.saturating_sub(ledger.count(lack));
    let share = |ledger: &Ledger| whole(ledger) as f64 / ledger.documents.max(1) as f64;
    let figure = Figure {
        symptom,
        value: share(now),
        before: share(before),
        floor: share(before) - MORE_BLANKS,
    };
    (whole(now) + SLACK_DOCUMENTS < whole(before)).then_some(figure)
}

/// One file of many can be ruined while the whole hardly shows it. What it has lost counts as bad.
fn of_gutted_files(
    before: &CorpusRecord,
    now: &CorpusRecord,
    max_bad_share: f64,
) -> Option<Figure> {
    let all: u64 = before.inputs.iter().map(|file| file.bytes).sum();
    let left = || [all, all - files::bytes_lost_by_gutting(&before.inputs, &now.inputs)];
    let has_several = before.inputs.len().max(now.inputs.len()) > 1;
    has_several
        .then(|| Figure::amount(Symptom::GuttedFiles, left(), 1.0 - max_bad_share, SLACK_BYTES))
}

/// No gates, unless a file has changed.
fn as_gates(
    of: &str,
    figures: impl IntoIterator<Item = Figure>,
    changed: &[String],
) -> Vec<BuiltInGate> {
    let gate = |Figure { symptom, value, before, floor }| BuiltInGate {
        of: of.into(),
        metric: symptom,
        value,
        before,
        floor,
        passed: value >= floor,
        accepted: false,
        files: if value >= floor { Vec::new() } else { changed.into() },
    };
    figures.into_iter().filter(|_| !changed.is_empty()).map(gate).collect()
}
