//! Turns the cached artifacts of a build into a release, if they are whole, new and good.

use std::path::PathBuf;
use std::time::Instant;

use super::gates::Gate;
use super::graph::Graph;
use super::stage::{Job, Stage};
use crate::models::Header;
use crate::release::manifest::{self, ArtifactRecord, CorpusRecord, GateRecord, Manifest};
use crate::release::shelf::{self, CANDIDATES, Shelved};
use crate::release::{self, Draft, Out};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::run::progress::Measure;
use crate::run::{Run, machine};
use crate::store::Container;

/// What became of a build's artifacts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Published,
    /// The current release has them already.
    Unchanged,
    /// Some of the pipeline's models are not built, so the others were set aside as a candidate.
    Partial,
    /// They failed a gate, and were set aside too.
    Rejected,
    /// A release of them was rolled back, so the current one stays.
    Withdrawn,
}

/// What a build is published under.
pub struct Terms<'a> {
    pub gates: &'a [Gate],
    pub republish: bool,
    pub start: Instant,
}

/// Fills in `manifest`, which comes with the build's own facts, and returns the release's folder.
pub fn publish(
    run: &Run,
    graph: &Graph,
    out: &Out,
    manifest: &mut Manifest,
    terms: &Terms,
) -> Result<(Status, PathBuf)> {
    let built =
        Vec::from_iter(graph.models.iter().filter(|(_, place)| graph.stages[*place].is_cached()));
    account(graph, built.iter().map(|model| model.1), manifest)?;
    let keys = built.iter().map(|(model, place)| (model.name.as_str(), graph.stages[*place].key()));
    let (mark, whole) = (manifest::mark(&keys.collect()), built.len() == graph.models.len());
    let current = out.current().read_link().map(|target| out.root.join(target)).ok();
    let current = current
        .and_then(|folder| Some(Shelved { manifest: Manifest::read(&folder).ok()?, folder }));
    let is_withdrawn = whole && !terms.republish && out.is_withdrawn(&mark);
    match &current {
        Some(current) if is_withdrawn && current.manifest.mark() != mark => {
            return Ok((Status::Withdrawn, stand_for(current, manifest, terms)));
        }
        None if is_withdrawn => {
            return Err(Error::usage(
                "this is no release, and what was just built has been rolled back",
            )
            .file(out.current())
            .remedy("choose one with `semspace rollback --to ID`, or build with --republish"));
        }
        _ => {}
    }
    if whole {
        manifest.gates = check_gates(run, graph, out, terms.gates)?;
    }
    let passes = manifest.gates.iter().all(|gate| gate.passed);
    // A build that fails again leaves no second candidate.
    let candidates = if passes { Vec::new() } else { shelf::list(&out.root.join(CANDIDATES))? };
    let mut earlier = current.iter().chain(candidates.last()).filter(|_| whole);
    if let Some(same) = earlier.find(|it| is_same(it, &mark, manifest)) {
        let status = if passes { Status::Unchanged } else { Status::Rejected };
        return Ok((status, stand_for(same, manifest, terms)));
    }

    let (draft, mut artifacts) = (Draft::new(out)?, Vec::new());
    for &(model, place) in built.iter().copied() {
        let stage = &graph.stages[place];
        artifacts.push((
            model,
            place,
            Container::open(stage.output().expect("a step has one file"))?,
        ));
    }
    run.progress.begin("release");
    run.progress.step("copying", artifacts.iter().map(|(.., a)| a.bytes()).sum(), Measure::Bytes);
    for (model, place, cached) in artifacts {
        let header: Header = cached.meta()?;
        let file = format!("{}.ssm", model.name);
        let digest = draft.add(run, &file, &cached)?;
        let stages = graph.schedule([place]).into_iter().map(|place| &graph.stages[place]);
        let mut inputs = Vec::new();
        for file in stages.flat_map(Stage::files) {
            inputs.extend((!inputs.contains(&file.record)).then(|| file.record.clone()));
        }
        let ledger = header
            .ledger
            .zip(inputs.last())
            .map(|(ledger, file)| ledger.in_file(file.path.as_ref()));
        let record = ArtifactRecord {
            file,
            kind: cached.kind().to_owned(),
            bytes: digest.bytes,
            blake3: digest.blake3,
            key: graph.stages[place].key(),
            corpora: model.corpus_names.clone(),
            settings: header.settings,
            corpus: header.corpus,
            metrics: header.metrics,
            warnings: header.warnings,
            inputs,
            ledger,
        };
        manifest.artifacts.insert(model.name.clone(), record);
    }
    note_costs(manifest, terms.start);
    let folder = draft.finish(manifest, whole && passes)?;
    run.progress.end();
    let status = if passes { Status::Published } else { Status::Rejected };
    Ok((if whole { status } else { Status::Partial }, folder))
}

/// Enters the corpora of these stages, with their ledgers.
fn account(
    graph: &Graph,
    artifacts: impl Iterator<Item = usize>,
    manifest: &mut Manifest,
) -> Result<()> {
    let stages = graph.schedule(artifacts);
    for stage in
        stages.into_iter().map(|place| &graph.stages[place]).filter(|stage| stage.is_cached())
    {
        match &stage.job {
            // Of two passes over the records, the later has all that the earlier has.
            Job::Tokenize(sources) if sources.records.is_some() => {
                let (events, record) = (
                    sources.record()?.ledger.events,
                    manifest.corpora.get_mut(&sources.config.name),
                );
                record.into_iter().for_each(|record| record.ledger.events.extend(events.clone()));
            }
            Job::Tokenize(sources) => {
                _ = manifest.corpora.insert(sources.config.name.clone(), sources.record()?)
            }
            Job::Empty { corpus, entry, .. } => {
                let ledger = Container::open(&entry.path)?
                    .meta::<Ledger>()?
                    .in_file(format!("[corpus.{corpus}]").as_ref());
                manifest
                    .corpora
                    .get_mut(*corpus)
                    .into_iter()
                    .for_each(|record| record.ledger.merge(ledger.clone()));
            }
            _ => {}
        }
    }
    manifest.corpora.values().for_each(|record| manifest.ledger.merge(record.ledger.clone()));
    Ok(())
}

fn check_gates(run: &Run, graph: &Graph, out: &Out, gates: &[Gate]) -> Result<Vec<GateRecord>> {
    if gates.is_empty() {
        return Ok(Vec::new());
    }
    run.progress.begin("gates");
    let check = |gate: &Gate| {
        let place =
            graph.models.iter().find(|it| it.0.name == gate.model).expect("it is a known model").1;
        run.check()?;
        gate.check(run, graph.stages[place].output().expect("a step has one file"), &out.current())
    };
    gates.iter().map(check).collect::<Result<_>>().inspect(|_| run.progress.end())
}

fn note_costs(manifest: &mut Manifest, start: Instant) {
    (manifest.seconds, manifest.peak_memory) =
        (start.elapsed().as_secs_f64(), machine::peak_memory());
}

/// Whether it is whole, and was made in the same way from the same files.
fn is_same(old: &Shelved, mark: &str, new: &Manifest) -> bool {
    let has_inputs = |(name, now): (&String, &CorpusRecord)| {
        old.manifest.corpora.get(name).is_some_and(|old| old.inputs == now.inputs)
    };
    old.manifest.mark() == mark
        && new.corpora.iter().all(has_inputs)
        && release::verify(&old.folder).is_ok()
}

/// Lets an earlier build's folder be this one's.
fn stand_for(old: &Shelved, new: &mut Manifest, terms: &Terms) -> PathBuf {
    (new.release, new.artifacts) = (old.manifest.release.clone(), old.manifest.artifacts.clone());
    note_costs(new, terms.start);
    old.folder.clone()
}
