//! What a manifest and a report say of the stages that have been built.

use serde_json::json;

use super::context::BuildContext;
use super::graph::{Graph, Role};
use super::wiring::Parent;
use crate::config::{CorpusConfig, Recipe};
use crate::eval::continuity::{self, Continuity};
use crate::eval::held_out::Scored;
use crate::eval::metrics::{Measured, Metric};
use crate::models::{Artifact, Header};
use crate::release::manifest::{ArtifactRecord, CorpusRecord, InputRecord, Manifest};
use crate::release::{Digest, verify};
use crate::report::{Page, Predictions};
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::run::{Run, machine};
use crate::scoring::PairScorer;
use crate::store::Container;
use crate::train::corpus::file::CorpusFile;
use crate::train::corpus::read_files::ReadFiles;
use crate::train::job::Job;
use crate::train::scorer::stages::ScorerSettings;

/// Enters the corpora that these stages come from, with their ledgers.
pub fn corpora(
    graph: &Graph,
    artifacts: impl Iterator<Item = usize>,
    manifest: &mut Manifest,
) -> Result<()> {
    let stages = graph.schedule(artifacts).into_iter().map(|index| &graph.stages[index]);
    for stage in stages.filter(|stage| stage.job.is_cached()) {
        match (&stage.job, &stage.role) {
            (Job::Read(read), Role::Shards(corpus)) => {
                manifest.corpora.insert(corpus.name.clone(), corpus_record(corpus, read)?);
            }
            // Of two passes over the records, the later has all that the earlier has.
            (Job::Read(read), Role::Records(corpus)) => {
                if let Some(record) = manifest.corpora.get_mut(&corpus.name) {
                    record.ledger.events.extend(read.ledger()?.events);
                    record.id.clone_from(&corpus.reading.options.labelling.id);
                }
            }
            (Job::Step(joining), Role::Records(corpus)) => {
                if let Some(record) = manifest.corpora.get_mut(&corpus.name) {
                    let ledger: Ledger = Container::open(&joining.output.path)?.meta()?;
                    record.ledger.events.extend(ledger.events);
                }
            }
            (Job::Step(emptying), Role::Shards(CorpusConfig { name, .. })) => {
                if let Some(record) = manifest.corpora.get_mut(name) {
                    let ledger: Ledger = Container::open(&emptying.output.path)?.meta()?;
                    record.ledger.merge(ledger.in_file(format!("[corpus.{name}]").as_ref()));
                }
            }
            _ => {}
        }
        for file in stage.job.own_files() {
            if let Some(why) = &file.staleness {
                manifest.ledger.record_file(Event::StaleDownloads, file.name.as_ref(), why);
            }
        }
    }
    manifest.corpora.values().for_each(|record| manifest.ledger.merge(record.ledger.clone()));
    Ok(())
}

fn corpus_record(corpus: &CorpusConfig, read: &ReadFiles) -> Result<CorpusRecord> {
    let input_record = |file: &CorpusFile| InputRecord {
        path: file.full_name(),
        bytes: file.bytes(),
        blake3: file.hash().to_owned(),
    };
    Ok(CorpusRecord {
        files: corpus.files.clone(),
        files_as_written: corpus.files_as_written.clone(),
        id: None,
        settings: json!(corpus.reading),
        selection: corpus.selection_keys(),
        inputs: read.files.iter().map(input_record).collect(),
        ledger: read.ledger()?,
        profile: None,
    })
}

/// Enters a recipe's artifact. `take` gets its file name, and its file in the cache.
pub fn artifact(
    graph: &Graph,
    recipe: &Recipe,
    manifest: &mut Manifest,
    take: impl FnOnce(&str, &Container) -> Result<Digest>,
) -> Result<()> {
    let index = graph.index_of(&recipe.name);
    let cached = Container::open(graph.artifact(&recipe.name))?;
    let header: Header = cached.meta()?;
    let file = format!("{}.ssm", recipe.name);
    let Digest { bytes, blake3, .. } = take(&file, &cached)?;
    let inputs = graph.own_inputs(index);
    let ledger = header.ledger.zip(inputs.last());
    let corpora = recipe.corpora.iter().map(|&corpus| graph.pipeline.corpora[corpus].name.clone());
    let lineage = graph.lineages.get(&*recipe.name);
    let record = ArtifactRecord {
        file,
        kind: cached.kind().to_owned(),
        bytes,
        blake3,
        key: graph.stages[index].job.key(),
        corpora: corpora.collect(),
        settings: header.settings,
        corpus: header.corpus,
        metrics: header.metrics,
        warnings: [header.warnings, recipe.notes.clone()].concat(),
        ledger: ledger.map(|(ledger, file)| ledger.in_file(file.path.as_ref())),
        inputs,
        parent: lineage.and_then(|it| it.parent.clone()),
        following_stages: lineage.map(|it| it.stages.clone()).unwrap_or_default(),
    };
    manifest.artifacts.insert(recipe.name.clone(), record);
    Ok(())
}

/// Enters how near each model of the manifest has stayed to its parent.
pub fn continuities(run: &Run, graph: &Graph, manifest: &mut Manifest) -> Result<()> {
    for (name, record) in &mut manifest.artifacts {
        let file = graph.lineages.get(&**name).and_then(|it| it.parent_file.as_ref());
        let Some((file, parent)) = file.zip(record.parent.as_mut()) else { continue };
        let (before, now) = (Container::open(file)?, Container::open(graph.artifact(name))?);
        if continuity::memory(&before)? + continuity::memory(&now)? <= run.budget.usable() {
            parent.continuity =
                Continuity::of(&Artifact::within(before)?, &Artifact::within(now)?)?
                    .map(|it| it.mean);
        }
    }
    Ok(())
}

/// Measures the artifact that was built. Where the current release's is damaged, it is held against what it would follow.
pub fn figure(context: &BuildContext, graph: &Graph, metric: &Metric) -> Result<Measured> {
    let name = metric.model();
    let earlier = || {
        let (recipe, _) = graph.models.iter().find(|(recipe, _)| recipe.name == name)?;
        let released = context.out.released(name);
        let is_whole = verify(&released).is_ok() && Artifact::open(&released).is_ok();
        if is_whole {
            Some(released)
        } else {
            Parent::find(context, recipe).map(|parent| parent.path)
        }
    };
    let earlier = metric.needs_earlier_model().then(earlier).flatten();
    metric.measure(&context.run, graph.artifact(name), earlier.as_deref())
}

/// A metric's figure of the artifact that was built, and what the report shows of its scores.
pub fn measure(
    context: &BuildContext,
    graph: &Graph,
    metric: &Metric,
) -> Result<(Option<f64>, Option<Predictions>)> {
    let Measured { value, scores } = figure(context, graph, metric)?;
    let Some((pair_scorer, scored)) = scores else { return Ok((value, None)) };
    let pairs_at = |set: usize, indices: &[usize]| metric.sets[set].pairs_at(indices);
    Ok((value, Predictions::new(metric.model(), &pair_scorer, &scored, pairs_at)?))
}

/// The report on the manifest's artifacts. To the `measured` predictions it adds those of the scorers' tests.
pub fn page(
    run: &Run,
    graph: &Graph,
    manifest: &Manifest,
    measured: Vec<Predictions>,
) -> Result<Page> {
    let mut page = Page::default();
    for (Recipe { name, scorer, .. }, _) in &graph.models {
        if !manifest.artifacts.contains_key(name) {
            continue;
        }
        machine::release_memory();
        let file = Container::open(graph.artifact(name))?;
        if let (Some(scorer), Ok(scores)) = (scorer, file.section("test_scores")) {
            page.predictions.extend(test_predictions(name, scorer, &file, &scores.load()?)?);
        }
        page.portray(run, name, file)?;
        run.check()?;
    }
    page.predictions.extend(measured);
    Ok(page)
}

/// `scores` has one for each pair of each of a scorer's test sets, and NaN for those that do not count.
fn test_predictions(
    name: &str,
    scorer: &ScorerSettings,
    file: &Container,
    scores: &[f32],
) -> Result<Option<Predictions>> {
    let sets = scorer.test_sets(&mut Vec::new())?;
    let mut scores = scores.iter();
    let mut scored = Vec::new();
    for set in &sets {
        let mut own = Scored { name: set.name.clone(), ..Scored::default() };
        let pairs =
            set.pairs.iter().enumerate().zip(&mut scores).filter(|(_, score)| !score.is_nan());
        pairs.for_each(|((index, &(_, gold)), &score)| own.add(index, gold, score));
        scored.push(own);
    }
    let pairs_at = |set: usize, indices: &[usize]| {
        Ok(indices.iter().map(|&index| (index, sets[set].pairs[index].0.clone())).collect())
    };
    Predictions::new(name, &PairScorer::open(file.path())?, &scored, pairs_at)
}
