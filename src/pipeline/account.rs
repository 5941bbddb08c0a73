//! What a manifest and a report say of the stages that have been built.

use super::config::ModelConfig;
use super::graph::Graph;
use super::stage::Job;
use crate::eval::held_out::Scored;
use crate::models::Header;
use crate::release::Digest;
use crate::release::manifest::{ArtifactRecord, Manifest};
use crate::report::{Page, Predictions};
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::run::{Run, machine};
use crate::scoring::PairScorer;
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
                    record.ledger.events.extend(sources.ledger()?.events);
                    record.id.clone_from(&sources.config.reading.options.labelling.id);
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
        for file in stage.files() {
            if let Some(why) = &file.staleness {
                manifest.ledger.record_file(Event::StaleDownloads, file.record.path.as_ref(), why);
            }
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
    let Digest { bytes, blake3, .. } = take(&file, &cached)?;
    let inputs = graph.own_inputs(place);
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
            page.predictions.extend(test_predictions(model, &file, &scores.load()?)?);
        }
        page.portray(&model.name, file)?;
        run.check()?;
    }
    page.predictions.extend(measured);
    Ok(page)
}

/// `scores` has one for each pair of each of a scorer's test sets, and NaN for those that do not count.
fn test_predictions(
    scorer: &ModelConfig,
    file: &Container,
    scores: &[f32],
) -> Result<Option<Predictions>> {
    let sets = (scorer.recipe.test_sets)()?;
    let mut scores = scores.iter();
    let mut scored = Vec::new();
    for set in &sets {
        let mut own = Scored { name: set.name.clone(), ..Scored::default() };
        let pairs = set.pairs.iter().enumerate().zip(&mut scores).filter(|it| !it.1.is_nan());
        pairs.for_each(|((index, &(_, gold)), &score)| own.add(index, gold, score));
        scored.push(own);
    }
    let pairs_at = |set: usize, indices: &[usize]| {
        Ok(indices.iter().map(|&index| (index, sets[set].pairs[index].0.clone())).collect())
    };
    Predictions::new(&scorer.name, &PairScorer::open(file.path())?, &scored, pairs_at)
}
