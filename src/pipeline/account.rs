//! What a manifest and a report say of the stages that have been built.

use super::config::ModelConfig;
use super::graph::Graph;
use super::stage::{Job, Stage};
use crate::models::Header;
use crate::release::Digest;
use crate::release::manifest::{ArtifactRecord, Manifest};
use crate::report::{Page, Predictions};
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::run::{Run, machine};
use crate::store::Container;

/// Enters the corpora of these stages, with their ledgers.
pub fn corpora(
    graph: &Graph,
    artifacts: impl Iterator<Item = usize>,
    manifest: &mut Manifest,
) -> Result<()> {
    let stages = graph.schedule(artifacts).into_iter().map(|place| &graph.stages[place]);
    for stage in stages.filter(|stage| stage.is_cached()) {
        match &stage.job {
            // Of two passes over the records, the later has all that the earlier has.
            Job::Tokenize(sources) if sources.records.is_some() => {
                if let Some(record) = manifest.corpora.get_mut(&sources.config.name) {
                    record.ledger.events.extend(sources.record()?.ledger.events);
                }
            }
            Job::Tokenize(sources) => {
                _ = manifest.corpora.insert(sources.config.name.clone(), sources.record()?)
            }
            Job::Empty { corpus, entry, .. } => {
                if let Some(record) = manifest.corpora.get_mut(*corpus) {
                    let ledger: Ledger = Container::open(&entry.path)?.meta()?;
                    record.ledger.merge(ledger.in_file(format!("[corpus.{corpus}]").as_ref()));
                }
            }
            _ => {}
        }
    }
    manifest.corpora.values().for_each(|record| manifest.ledger.merge(record.ledger.clone()));
    Ok(())
}

/// Enters a model's artifact. `take` gets its name and its file in the cache.
pub fn artifact(
    graph: &Graph,
    model: &ModelConfig,
    manifest: &mut Manifest,
    take: impl FnOnce(&str, &Container) -> Result<Digest>,
) -> Result<()> {
    let (place, cached) =
        (graph.place_of(&model.name), Container::open(graph.artifact(&model.name))?);
    let (header, file): (Header, _) = (cached.meta()?, format!("{}.ssm", model.name));
    let (Digest { bytes, blake3, .. }, mut inputs) = (take(&file, &cached)?, Vec::new());
    for file in
        graph.schedule([place]).into_iter().map(|place| &graph.stages[place]).flat_map(Stage::files)
    {
        inputs.extend((!inputs.contains(&file.record)).then(|| file.record.clone()));
    }
    let record = ArtifactRecord {
        file,
        kind: cached.kind().to_owned(),
        bytes,
        blake3,
        key: graph.stages[place].key(),
        corpora: model.corpus_names.clone(),
        settings: header.settings,
        corpus: header.corpus,
        metrics: header.metrics,
        warnings: header.warnings,
        ledger: header
            .ledger
            .zip(inputs.last())
            .map(|(ledger, file)| ledger.in_file(file.path.as_ref())),
        inputs,
    };
    manifest.artifacts.insert(model.name.clone(), record);
    Ok(())
}

/// The report on the manifest's artifacts. To the `measured` predictions it adds those of the scorers' tests.
pub fn page(
    run: &Run,
    graph: &Graph,
    manifest: &Manifest,
    measured: impl Iterator<Item = Predictions>,
) -> Result<Page> {
    let mut page = Page::default();
    for (model, _) in graph.models.iter().filter(|it| manifest.artifacts.contains_key(&it.0.name)) {
        machine::release_memory();
        let file = Container::open(graph.artifact(&model.name))?;
        if let Ok(scores) = file.section("test_scores") {
            page.predictions.extend(Predictions::new(
                &model.name,
                &(model.recipe.test_sets)()?,
                &scores.load()?,
            ));
        }
        page.portray(&model.name, file)?;
        run.check()?;
    }
    page.predictions.extend(measured);
    Ok(page)
}
