//! Turns the cached artifacts of a build into a release, if they are whole, new and good.

use std::path::PathBuf;
use std::time::Instant;

use super::account;
use super::gates::Gate;
use super::graph::Graph;
use crate::release::manifest::{self, CorpusRecord, GateRecord, Manifest};
use crate::release::shelf::{self, CANDIDATES, Shelved};
use crate::release::{self, Draft, Out};
use crate::report::Predictions;
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::run::{Run, machine};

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
    account::corpora(graph, built.iter().map(|model| model.1), manifest)?;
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
    let (gates, predictions) = check_gates(run, graph, out, if whole { terms.gates } else { &[] })?;
    manifest.gates = gates;
    let passes = manifest.gates.iter().all(|gate| gate.passed);
    // A build that fails again leaves no second candidate.
    let candidates = if passes { Vec::new() } else { shelf::list(&out.root.join(CANDIDATES))? };
    let mut earlier = current.iter().chain(candidates.last()).filter(|_| whole);
    if let Some(same) = earlier.find(|it| is_same(it, &mark, manifest)) {
        let status = if passes { Status::Unchanged } else { Status::Rejected };
        return Ok((status, stand_for(same, manifest, terms)));
    }

    let draft = Draft::new(out)?;
    run.progress.begin("release");
    let sizes = built.iter().filter_map(|(model, _)| graph.artifact(&model.name).metadata().ok());
    run.progress.step("copying", sizes.map(|file| file.len()).sum(), Measure::Bytes);
    for (model, _) in built {
        account::artifact(graph, model, manifest, |name, cached| draft.add(run, name, cached))?;
    }
    let mut page = account::page(run, graph, manifest, predictions.into_iter().flatten())?;
    if let Some(current) = &current {
        page.compare(run, &current.folder, manifest, |name| graph.artifact(name).into());
    }
    note_costs(manifest, terms.start);
    let folder = draft.finish(manifest, |manifest| page.render(manifest), whole && passes)?;
    run.progress.end();
    let status = if passes { Status::Published } else { Status::Rejected };
    Ok((if whole { status } else { Status::Partial }, folder))
}

fn check_gates(
    run: &Run,
    graph: &Graph,
    out: &Out,
    gates: &[Gate],
) -> Result<(Vec<GateRecord>, Vec<Option<Predictions>>)> {
    if gates.is_empty() {
        return Ok(Default::default());
    }
    run.progress.begin("gates");
    let check = |gate: &Gate| {
        run.check()?;
        gate.check(run, graph.artifact(&gate.metric.model), &out.current())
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
