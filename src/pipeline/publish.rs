//! Turns the cached artifacts of a build into a release, unless the current one has them already.

use std::path::PathBuf;
use std::time::Instant;

use super::graph::{Graph, Job, Stage};
use crate::models::Header;
use crate::release::manifest::{ArtifactRecord, Manifest};
use crate::release::{self, Draft, Out};
use crate::run::error::{IoContext, Result};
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
}

/// Fills in `manifest`, which comes with the build's own facts, and returns the release's folder.
pub fn publish(
    run: &Run,
    graph: &Graph,
    out: &Out,
    manifest: &mut Manifest,
    start: Instant,
) -> Result<(Status, PathBuf)> {
    let built =
        Vec::from_iter(graph.models.iter().filter(|(_, place)| graph.stages[*place].is_cached()));
    let stages = graph.schedule(built.iter().map(|model| model.1));
    for stage in
        stages.into_iter().map(|place| &graph.stages[place]).filter(|stage| stage.is_cached())
    {
        match &stage.job {
            Job::Tokenize(sources) => {
                _ = manifest.corpora.insert(sources.config.name.clone(), sources.record()?)
            }
            Job::Deduplicate { corpus, entry, .. } => {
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
    if let Some(current) = unchanged(graph, out, manifest) {
        (manifest.release, manifest.artifacts) = (current.release, current.artifacts);
        note_costs(manifest, start);
        let target = out.current().read_link().cannot("read", out.current())?;
        return Ok((Status::Unchanged, out.root.join(target)));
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
    note_costs(manifest, start);
    let whole = built.len() == graph.models.len();
    let folder = draft.finish(manifest, whole)?;
    run.progress.end();
    Ok((if whole { Status::Published } else { Status::Partial }, folder))
}

fn note_costs(manifest: &mut Manifest, start: Instant) {
    (manifest.seconds, manifest.peak_memory) =
        (start.elapsed().as_secs_f64(), machine::peak_memory());
}

/// The current release, if it is whole and was made in the same way from the same files.
fn unchanged(graph: &Graph, out: &Out, new: &Manifest) -> Option<Manifest> {
    let current = Manifest::read(&out.current()).ok()?;
    let is_there = |name: &String, place: usize| {
        current.artifacts.get(name).is_some_and(|a| a.key == graph.stages[place].key())
    };
    let is_same = current.artifacts.len() == graph.models.len()
        && graph.models.iter().all(|(model, place)| is_there(&model.name, *place))
        && new.corpora.iter().all(|(name, now)| {
            current.corpora.get(name).is_some_and(|old| old.inputs == now.inputs)
        });
    (is_same && release::verify(&out.current()).is_ok()).then_some(current)
}
