//! The gates that every build has: they keep a ruined corpus from replacing a good one.
//!
//! A figure is compared only if the pipeline says the same as before about all that decides it. So an edited
//! pipeline passes, and what the edit does not touch is still checked.

use std::collections::{HashMap, HashSet};
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use super::graph::Graph;
use crate::corpus::profile::WordCounts;
use crate::formats::checksum::blake3_of_start;
use crate::formats::strays::COMPRESSED_ENDINGS;
use crate::release::manifest::{BuiltInGate, CorpusRecord, InputRecord, Manifest, Symptom};
use crate::run::Run;
use crate::run::budget::ByteSize;
use crate::run::error::Result;

/// The least shares of the current release's figures that pass.
const MIN_TEXT: f64 = 0.6;
const MIN_WORDS: f64 = 0.5;
const MIN_LIKENESS: f64 = 0.7;
/// Even of a tiny corpus, in which one record can be half of the text.
const MIN_OF_TINY: f64 = 0.25;
/// A file that keeps less of its bytes has been gutted.
const GUTTED: f64 = 0.1;
/// Gibberish may double, and take this share of the text on top.
const MORE_GIBBERISH: f64 = 0.02;
/// How many tokens, words or bytes any corpus may lose.
const SLACK_TOKENS: f64 = 500.0;
const SLACK_WORDS: f64 = 100.0;
const SLACK_BYTES: f64 = 3000.0;
const NAMED_FILES: usize = 10;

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
        let before = earlier.and_then(|earlier| earlier.corpora.get(name));
        let stage = graph.last_stage_of(name);
        let is_as_before = earlier.is_some_and(|it| {
            it.stages.iter().any(|old| old.name == stage.name && old.key == stage.key())
        });
        now.profile = before.filter(|_| is_as_before).and_then(|before| before.profile.clone());
        if now.profile.is_some() {
            continue;
        }
        let counts =
            WordCounts::of(run, &Vec::from_iter(stage.entries().map(|entry| entry.path.clone())))?;
        now.profile = Some(counts.profile());
        if let Some(before) = before {
            let mut figures = of_corpus(before, now, &counts);
            figures.extend(of_gutted_files(run, before, now, graph.corpus(name).max_bad_share));
            gates.extend(with_files(
                format!("corpus.{name}"),
                figures,
                &before.inputs,
                &now.inputs,
            ));
        }
    }
    for (model, place) in &graph.models {
        if let Some(before) = earlier.and_then(|earlier| earlier.artifacts.get(&model.name)) {
            let now = graph.own_inputs(*place);
            let figures = Vec::from_iter(of_own_files(&before.inputs, &now));
            gates.extend(with_files(
                format!("model.{}", model.name),
                figures,
                &before.inputs,
                &now,
            ));
        }
    }
    Ok(gates)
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
}

fn of_corpus(before: &CorpusRecord, now: &CorpusRecord, counts: &WordCounts) -> Vec<Figure> {
    let mut figures = Vec::new();
    let undated = |record: &CorpusRecord| {
        Vec::from_iter(record.files.iter().map(|it| DATE.replace_all(it, "").into_owned()))
    };
    // A manifest of an earlier version does not say how its files were named.
    let has_same_files = before.files.is_empty() || undated(before) == undated(now);
    if !has_same_files || before.settings["members"] != now.settings["members"] {
        return figures;
    } else if before.settings != now.settings {
        let bytes = [before.ledger.bytes, now.ledger.bytes];
        figures.push(Figure::amount(Symptom::Bytes, bytes, MIN_TEXT, SLACK_BYTES));
        return figures;
    }
    let profiles = before.profile.as_ref().zip(now.profile.as_ref());
    let Some((old, new)) = profiles.filter(|_| before.selection == now.selection) else {
        let tokens = [before.ledger.tokens, now.ledger.tokens];
        figures.push(Figure::amount(Symptom::Tokens, tokens, MIN_TEXT, SLACK_TOKENS));
        return figures;
    };
    figures.push(Figure::amount(Symptom::Tokens, [old.tokens, new.tokens], MIN_TEXT, SLACK_TOKENS));
    figures.push(Figure::amount(Symptom::Words, [old.words, new.words], MIN_WORDS, SLACK_WORDS));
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
    figures
}

/// The records before and now of each file whose content has been replaced. Files that only trade their names,
/// as rotated logs do, are not among them.
fn rewritten<'a>(before: &'a [InputRecord], now: &'a [InputRecord]) -> Vec<[&'a InputRecord; 2]> {
    let [old_hashes, new_hashes] =
        [before, now].map(|all| HashSet::<_>::from_iter(all.iter().map(|it| &it.blake3)));
    let by_path = HashMap::<_, _>::from_iter(now.iter().map(|file| (&file.path, file)));
    let versions = |old: &'a InputRecord| {
        let new = *by_path.get(&old.path)?;
        let is_new = !old_hashes.contains(&new.blake3) || new.bytes == 0;
        (is_new && !new_hashes.contains(&old.blake3)).then_some([old, new])
    };
    before.iter().filter_map(versions).collect()
}

/// One file of many can be ruined while the whole hardly shows it. What it has lost counts as bad.
fn of_gutted_files(
    run: &Run,
    before: &CorpusRecord,
    now: &CorpusRecord,
    max_bad_share: f64,
) -> Option<Figure> {
    let old_paths = HashSet::<_>::from_iter(before.inputs.iter().map(|file| &file.path));
    let added = Vec::from_iter(now.inputs.iter().filter(|file| !old_paths.contains(&file.path)));
    let is_gutted = |[old, new]: &[&InputRecord; 2]| {
        (new.bytes as f64) < GUTTED * old.bytes as f64
            && !added.iter().any(|other| could_be_rotated_to(run, old, other))
    };
    let gutted = rewritten(&before.inputs, &now.inputs).into_iter().filter(is_gutted);
    let lost: u64 = gutted.map(|[old, new]| old.bytes - new.bytes).sum();
    let all: u64 = before.inputs.iter().map(|file| file.bytes).sum();
    let left =
        Figure::amount(Symptom::GuttedFiles, [all, all - lost], 1.0 - max_bad_share, SLACK_BYTES);
    (before.inputs.len() + added.len() > 1).then_some(left)
}

/// A log that goes on under a new name, or is compressed, and is then started again has lost nothing.
fn could_be_rotated_to(run: &Run, log: &InputRecord, other: &InputRecord) -> bool {
    let is_compressed = |file: &InputRecord| {
        file.path.rsplit('.').next().is_some_and(|ending| COMPRESSED_ENDINGS.contains(&ending))
    };
    is_compressed(other) && !is_compressed(log)
        || other.bytes > log.bytes
            && blake3_of_start(run, Path::new(&other.path), log.bytes)
                .is_ok_and(|it| it == log.blake3)
}

/// Of the vectors, treebanks and pairs that a model reads beside its corpus.
fn of_own_files(before: &[InputRecord], now: &[InputRecord]) -> Option<Figure> {
    let sizes = rewritten(before, now).into_iter().map(|versions| versions.map(|it| it.bytes));
    let sizes = sizes.reduce(|a, b| [a[0] + b[0], a[1] + b[1]])?;
    Some(Figure::amount(Symptom::Bytes, sizes, MIN_TEXT, SLACK_BYTES))
}

/// No gates, unless a file has changed.
fn with_files(
    of: String,
    figures: Vec<Figure>,
    before: &[InputRecord],
    now: &[InputRecord],
) -> Vec<BuiltInGate> {
    let files = changed_files(before, now);
    let gate = |Figure { symptom, value, before, floor }| BuiltInGate {
        of: of.clone(),
        metric: symptom,
        value,
        before,
        floor,
        passed: value >= floor,
        accepted: false,
        files: if value >= floor { Vec::new() } else { files.clone() },
    };
    figures.into_iter().filter(|_| !files.is_empty()).map(gate).collect()
}

/// The files that came, went or changed, those whose size changed most first.
fn changed_files(before: &[InputRecord], now: &[InputRecord]) -> Vec<String> {
    let [old, new] =
        [before, now].map(|all| HashMap::<_, _>::from_iter(all.iter().map(|it| (&it.path, it))));
    let paths = old.keys().chain(new.keys().filter(|path| !old.contains_key(*path)));
    let versions = paths.map(|&path| (path, old.get(path), new.get(path)));
    let mut changed = Vec::from_iter(versions.filter(|(_, old, new)| old != new));
    let bytes = |file: Option<&&InputRecord>| file.map_or(0, |file| file.bytes);
    changed.sort_by_key(|&(path, old, new)| {
        (std::cmp::Reverse(bytes(old).abs_diff(bytes(new))), path)
    });
    let describe = |&(path, old, new): &(&String, _, _)| {
        let [from, to] = [old, new].map(|file| ByteSize(bytes(file)));
        match (old, new) {
            (None, _) => format!("{path} (new, {to})"),
            (_, None) => format!("{path} (gone, {from})"),
            _ => format!("{path} (from {from} to {to})"),
        }
    };
    let more = changed.len().checked_sub(NAMED_FILES).filter(|&more| more > 0);
    let named = changed.iter().take(NAMED_FILES).map(describe);
    named.chain(more.map(|more| format!("and {more} more"))).collect()
}
