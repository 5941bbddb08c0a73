//! Turns the cached artifacts of a build into a release, if they are whole, new and good.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Instant;

use serde_json::Value;

use super::context::BuildContext;
use super::graph::{Graph, input_record};
use super::{account, built_in_gates, gates};
use crate::release::manifest::{self, BuiltInGate, CorpusRecord, InputRecord, Manifest};
use crate::release::shelf::{self, CANDIDATES, Shelved};
use crate::release::{self, Draft, Hold, Out};
use crate::report::Predictions;
use crate::run::error::{Error, ErrorKind, Result};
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
    /// What they were made from was rolled back, so the current one stays.
    Withdrawn,
}

/// The flags that decide whether a build is published.
pub struct PublishOptions {
    pub republish: bool,
    /// Whether a built-in gate that fails is only noted.
    pub accepts_changes: bool,
    pub start: Instant,
}

/// Fills in `manifest`, which comes with the build's own facts, and returns the release's folder.
pub fn publish(
    context: &BuildContext,
    graph: &Graph,
    manifest: &mut Manifest,
    options: &PublishOptions,
) -> Result<(Status, PathBuf)> {
    let BuildContext { run, out, .. } = context;
    let mut built = graph.models.clone();
    built.retain(|&(_, index)| graph.stages[index].job.is_cached());
    let whole = built.len() == graph.models.len();
    account::corpora(graph, built.iter().map(|&(_, index)| index), manifest)?;
    let keys = built.iter().map(|&(model, index)| (&*model.name, graph.stages[index].job.key()));
    let mark = manifest::mark(&keys.collect());
    let settings = Vec::from_iter(graph.stages.iter().map(|stage| stage.job.settings()));
    let settings = graph.stages.iter().map(|stage| &stage.name).zip(&settings);
    let follows = Value::Bool(true);
    let following = graph.models.iter().filter(|(recipe, _)| recipe.follows);
    let settings = settings.chain(following.map(|(recipe, _)| (&recipe.name, &follows)));
    manifest.settings_key = Some(manifest::settings_key(settings));
    let current = out.current().read_link().map(|target| out.root.join(target)).ok();
    let current = current
        .and_then(|folder| Some(Shelved { manifest: Manifest::read(&folder).ok()?, folder }));
    current.iter().try_for_each(|current| out.complete_holds(&current.manifest))?;
    let holds = if whole { holds_that_apply(run, graph, out, manifest)? } else { Vec::new() };
    let is_withdrawn =
        whole && !options.republish && (out.is_withdrawn(&mark) || !holds.is_empty());
    match &current {
        Some(current) if is_withdrawn && current.manifest.mark() != mark => {
            check_current(out)?;
            run.progress.warn(&why_withheld(&current.manifest, holds.first()));
            return Ok((Status::Withdrawn, stand_for(run, current, manifest, options)));
        }
        None if is_withdrawn => {
            return Err(Error::usage(
                "this is no release, and what was just built has been rolled back",
            )
            .file(out.current())
            .remedy("choose one with `semspace rollback --to ID`, or build with --republish"));
        }
        _ if !whole => check_current(out)?,
        _ => {}
    }
    let earlier = current.is_none().then(|| out.last_readable()).flatten();
    let earlier = current.as_ref().map(|it| &it.manifest).or(earlier.as_ref());
    let predictions =
        if whole { check_gates(context, graph, earlier, manifest, options)? } else { Vec::new() };
    let passes = manifest.gates.iter().all(|gate| gate.passed)
        && !manifest.built_in_gates.iter().any(BuiltInGate::stops_the_build);
    // A build that fails again leaves no second candidate.
    let candidate = if passes { None } else { shelf::list(&out.root.join(CANDIDATES))?.pop() };
    let mut shelved = current.iter().chain(&candidate).filter(|_| whole);
    if let Some(same) = shelved.find(|it| is_same(it, &mark, manifest)) {
        let status = if passes { Status::Unchanged } else { Status::Rejected };
        return Ok((status, stand_for(run, same, manifest, options)));
    }

    let draft = Draft::new(out)?;
    run.progress.begin("release");
    let sizes = built.iter().filter_map(|(model, _)| graph.artifact(&model.name).metadata().ok());
    run.progress.step("copying", sizes.map(|file| file.len()).sum(), Measure::Bytes);
    for (model, _) in built {
        account::artifact(graph, model, manifest, |name, cached| draft.add(run, name, cached))?;
    }
    account::continuities(run, graph, manifest)?;
    let mut page = account::page(run, graph, manifest, predictions)?;
    if let Some(current) = &current {
        page.compare(run, &current.folder, manifest, |name| graph.artifact(name).into());
    }
    note_costs(run, manifest, options.start);
    let folder = draft.finish(manifest, |manifest| page.render(manifest), whole && passes)?;
    if whole && passes {
        holds.iter().try_for_each(|hold| out.lift(hold))?;
        current
            .iter()
            .try_for_each(|it| warn_of_returning_inputs(run, out, &it.manifest, manifest))?;
    }
    run.progress.end();
    let status = if passes { Status::Published } else { Status::Rejected };
    Ok((if whole { status } else { Status::Partial }, folder))
}

/// The holds of the rollbacks whose settings and inputs this build still has.
fn holds_that_apply(run: &Run, graph: &Graph, out: &Out, manifest: &Manifest) -> Result<Vec<Hold>> {
    let own_files = graph.stages.iter().flat_map(|stage| stage.job.own_files());
    let own_files = Vec::from_iter(own_files.map(input_record));
    let inputs = Vec::from_iter(manifest.inputs().chain(&own_files));
    let mut holds = out.holds()?;
    holds.retain(|hold| hold.applies(run, &manifest.settings_key(), &inputs));
    Ok(holds)
}

/// The first release after a rollback may keep some of the inputs that came with the withdrawn one.
fn warn_of_returning_inputs(run: &Run, out: &Out, before: &Manifest, now: &Manifest) -> Result<()> {
    let hashes = HashSet::<_>::from_iter(now.inputs().map(|input| &input.blake3));
    for Hold { release, came, .. } in out.holds()?.iter().filter(|it| it.release > before.release) {
        if let Some(InputRecord { path, .. }) = came.iter().find(|it| hashes.contains(&it.blake3)) {
            run.progress.warn(&format!("{path} is published again, since the settings or other inputs of {release}, which was rolled back, have changed"));
        }
    }
    Ok(())
}

fn why_withheld(current: &Manifest, hold: Option<&Hold>) -> String {
    let cause = match hold.map(|hold| (&hold.release, &hold.came[..])) {
        Some((release, [first, others @ ..])) => {
            let more = if others.is_empty() {
                String::new()
            } else {
                format!(" and {} more", others.len())
            };
            format!(
                "the build still has the text of {}{more}, which came with {release}, and that was rolled back",
                first.path
            )
        }
        _ => "a release with the same settings and files was rolled back".into(),
    };
    format!(
        "{} stays current and grows stale, since {cause}; mend that, or build with --republish",
        current.release
    )
}

/// A build that leaves `current` as it is must not end well if that is damaged.
fn check_current(out: &Out) -> Result<()> {
    let remedy = "build the whole pipeline, with --republish if it is held, or go to another release with `semspace rollback`";
    match out.current() {
        current if !current.is_symlink() => Ok(()),
        current => release::verify(&current).map(drop).map_err(|error| {
            error.about("the current release").of_kind(ErrorKind::Damaged).remedy(remedy)
        }),
    }
}

/// Enters the built-in gates and the pipeline's own in the manifest. They compare with `earlier`.
fn check_gates(
    context: &BuildContext,
    graph: &Graph,
    earlier: Option<&Manifest>,
    manifest: &mut Manifest,
    options: &PublishOptions,
) -> Result<Vec<Predictions>> {
    let BuildContext { run, out, .. } = context;
    run.progress.begin("gates");
    manifest.built_in_gates = built_in_gates::check(run, graph, earlier, manifest)?;
    if earlier.is_none() && out.current().is_symlink() {
        run.progress.warn("no release's manifest can be read, so only the tokens are compared");
        manifest.built_in_gates =
            built_in_gates::check_by_artifacts(graph, &out.current(), manifest);
    }
    for gate in
        manifest.built_in_gates.iter_mut().filter(|it| !it.passed && options.accepts_changes)
    {
        gate.accepted = true;
        run.progress.note(&format!("accepted that [{}] has {}", gate.of, gate.finding()));
    }
    let (records, predictions) = gates::check(context, graph, earlier)?;
    manifest.gates = records;
    run.progress.end();
    Ok(predictions)
}

/// Enters the time since `start`, and the peak memory so far.
pub fn note_costs(run: &Run, manifest: &mut Manifest, start: Instant) {
    let is_known =
        manifest.stages.iter().all(|it| it.seconds == 0.0 || it.parallel_seconds.is_some());
    manifest.parallel_seconds = is_known.then(|| run.parallel().as_secs_f64());
    manifest.seconds = start.elapsed().as_secs_f64();
    manifest.peak_memory = machine::peak_memory();
}

/// Whether an earlier release or candidate is whole, and was made in the same way from the same files.
fn is_same(old: &Shelved, mark: &str, new: &Manifest) -> bool {
    let has_inputs = |(name, now): (&String, &CorpusRecord)| {
        old.manifest.corpora.get(name).is_some_and(|old| old.inputs == now.inputs)
    };
    old.manifest.mark() == mark
        && new.corpora.iter().all(has_inputs)
        && release::verify(&old.folder).is_ok()
}

/// Gives this build the id and the artifacts of an earlier one, and returns that one's folder.
fn stand_for(run: &Run, old: &Shelved, new: &mut Manifest, options: &PublishOptions) -> PathBuf {
    new.release = old.manifest.release.clone();
    new.artifacts = old.manifest.artifacts.clone();
    note_costs(run, new, options.start);
    old.folder.clone()
}
