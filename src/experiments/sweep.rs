//! Builds a pipeline under many settings, and ranks them. The cache makes trials share their stages,
//! and lets a sweep that was stopped go on.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Instant;

use serde_json::{Value, json};

use super::file::SweepFile;
use super::topics;
use crate::build::{Build, BuildContext, OnFailure, Plan, Runner, account, execute, note_costs};
use crate::config::Pipeline;
use crate::eval::metrics::{self, Metric};
use crate::release::manifest::{REPORT, StageRecord};
use crate::release::{Digest, digest};
use crate::report::ranking::{Built, Column, Ranking, Repeat, Trial};
use crate::run::error::{Error, ErrorKind, IoContext, Result};
use crate::run::machine;
use crate::store::{self, Container};
use crate::train::stage::Stage;

/// The records of stages, by their cache keys.
type Records = BTreeMap<String, StageRecord>;

pub struct Sweep {
    /// The build of the pipeline that the sweep's file names.
    build: Build,
    path: PathBuf,
    file: SweepFile,
    /// Each trial's pipelines, one for each seed.
    pipelines: Vec<Result<Vec<Pipeline>>>,
    /// The metrics of the first trial that is valid. Another trial's may have other data.
    metrics: Vec<Metric>,
    /// The models that the metrics are of.
    models: Vec<String>,
    varies_the_words: bool,
    varies_the_topics: bool,
    runner: Runner,
}

/// The stages that have run in a sweep.
struct History {
    /// Those that a trial has been charged with.
    charged: Records,
    /// Those that ran on a cluster beforehand, and that no trial has used yet.
    unclaimed: Records,
}

impl Sweep {
    /// Checks every trial before any work. `build` has the sweep's file for its pipeline.
    pub fn read(mut build: Build) -> Result<Self> {
        let mut file = SweepFile::read(&build)?;
        let mut pipelines = file.pipelines(&build);
        let mut trials = pipelines.iter().enumerate();
        let Some((trial, first)) =
            trials.find_map(|(trial, all)| Some((trial, &all.as_ref().ok()?[0])))
        else {
            return Err(pipelines.remove(0).err().expect("none is valid"));
        };
        let mut metrics = file.metrics(trial, first)?;
        file.check_set_variables()?;
        let runner = build.runner(first)?;
        let models = BTreeSet::from_iter(metrics.iter().map(|metric| metric.model().to_owned()));
        let models = Vec::from_iter(models);
        let mut valid = pipelines.iter().flatten().map(|all| &all[0]);
        let varies_the_words =
            valid.clone().any(|it| choice_of_words(it) != choice_of_words(first));
        let varies_the_topics = valid.any(|it| topics::differ(first, it, metrics[0].model()));
        if varies_the_topics {
            topics::add_metrics(&mut metrics);
            if file.seeds == [None] && topics::has_one_chain(first, metrics[0].model()) {
                file.seeds.push(Some((first.seed as i64).checked_add(1).unwrap_or(0)));
                pipelines = file.pipelines(&build);
            }
        }
        let path = std::mem::replace(&mut build.pipeline, file.pipeline.clone());
        Ok(Self {
            build,
            path,
            file,
            pipelines,
            metrics,
            models,
            varies_the_words,
            varies_the_topics,
            runner,
        })
    }

    fn folder(&self) -> PathBuf {
        self.runner.context.out.sweep(self.path.file_stem().unwrap_or_default())
    }

    /// The trials as they stand before any has run.
    pub fn trials(&self) -> Ranking {
        let trial = |(index, pipelines): (usize, &Result<_>)| Trial {
            trial: index + 1,
            settings: self.file.shown_settings(index),
            error: pipelines.as_ref().err().map(Error::to_string),
            ..Trial::default()
        };
        let column = |metric: &Metric| Column {
            model: metric.model().into(),
            metric: metric.kind.name.into(),
            lower_is_better: metric.kind.lower_is_better,
        };
        Ranking {
            sweep: self.path.display().to_string(),
            folder: self.folder().display().to_string(),
            metrics: self.metrics.iter().map(column).collect(),
            trials: self.pipelines.iter().enumerate().map(trial).collect(),
            ..Ranking::default()
        }
    }

    /// Fails if every trial does, or if it is told to stop.
    pub fn run(&self) -> Result<Ranking> {
        let BuildContext { run, out, .. } = &self.runner.context;
        let _lock = out.lock(run.cancelled.clone())?;
        self.build.with_trace(run, run.install(|| self.run_trials()))
    }

    fn run_trials(&self) -> Result<Ranking> {
        let start = Instant::now();
        let progress = &self.runner.context.run.progress;
        let mut ranking = self.trials();
        let mut history = History { charged: Records::new(), unclaimed: self.spread()? };
        let mut first_built = None;
        let mut first_error = None;
        for (index, trial) in ranking.trials.iter_mut().enumerate() {
            let Ok(pipelines) = &self.pipelines[index] else { continue };
            let seeded = pipelines.iter().zip(&self.file.seeds);
            match seeded.map(|(it, &seed)| self.repeat(index, it, seed, &mut history)).collect() {
                Ok(runs) => {
                    self.check_comparable(first_built.get_or_insert(&pipelines[0]), &pipelines[0])?;
                    trial.runs = runs;
                    topics::add_stability(&self.metrics, &mut trial.runs)?;
                }
                Err(error) if error.kind() == ErrorKind::TryAgain => return Err(error),
                Err(error) => {
                    trial.error = Some(error.to_string());
                    first_error.get_or_insert(error);
                }
            }
            trial.summarize();
            progress.begin(&format!("trial {} of {}", trial.trial, self.pipelines.len()));
            progress.note(&trial.to_string());
        }
        ranking.rank(history.charged.values());
        let Some(best) = ranking.trials.first().filter(|best| best.rank.is_some()) else {
            return Err(first_error.unwrap_or_else(|| {
                Error::data("the metric is undefined in every trial")
                    .file(&self.path)
                    .remedy("check that the models know the words of its `data`")
            }));
        };
        let report = self.report(best.trial - 1, &ranking, &history.charged, start)?;
        self.write(best.trial - 1, &ranking, report)?;
        Ok(ranking)
    }

    /// Fewer words are easier to predict, so the least perplexity would go to the smallest vocabulary.
    fn check_comparable(&self, first: &Pipeline, other: &Pipeline) -> Result<()> {
        let is_perplexity = self.metrics[0].kind.name == metrics::PERPLEXITY.name;
        if !is_perplexity || choice_of_words(first) == choice_of_words(other) {
            return Ok(());
        }
        Err(Error::usage("perplexity cannot rank trials whose words differ")
            .file(&self.path)
            .remedy("rank by `coherence`, or vary only the keys that leave the words as they are"))
    }

    /// Gives a cluster all trials at once. One that fails does so again in its turn, and is reported then.
    fn spread(&self) -> Result<Records> {
        let context = &self.runner.context;
        if context.cluster.is_none() {
            return Ok(Records::new());
        }
        let plan = |pipeline| Plan::new(context, pipeline, &self.models, &[], true).ok();
        let mut plans = Vec::from_iter(self.pipelines.iter().flatten().flatten().filter_map(plan));
        execute(context, &mut plans, OnFailure::GoOn)?;
        let records = plans.into_iter().flat_map(|plan| plan.records);
        Ok(records.filter(|it| it.seconds > 0.0).map(|it| (it.key.clone(), it)).collect())
    }

    fn metrics_of(&self, trial: usize, pipeline: &Pipeline) -> Result<Vec<Metric>> {
        let mut metrics = self.file.metrics(trial, pipeline)?;
        if self.varies_the_topics {
            topics::add_metrics(&mut metrics);
        }
        if self.varies_the_words {
            metrics.iter_mut().for_each(Metric::count_unknown_pairs);
        }
        let are_alike = metrics.iter().zip(&self.metrics).all(|(own, first)| own.is_like(first));
        if !are_alike || metrics.len() != self.metrics.len() {
            return Err(Error::usage("the grid changes a metric's `model` or `metric`")
                .file(&self.path)
                .remedy("vary only its `data`, or give each model a [[metric]]"));
        }
        Ok(metrics)
    }

    /// Builds and measures a trial with one seed. It is charged with the stages that it is the first to use.
    fn repeat(
        &self,
        trial: usize,
        pipeline: &Pipeline,
        seed: Option<i64>,
        history: &mut History,
    ) -> Result<Repeat> {
        let context = &self.runner.context;
        let run = &context.run;
        let start = Instant::now();
        let metrics = self.metrics_of(trial, pipeline)?;
        let measure = |Plan { graph, records, .. }: &Plan| {
            let mut repeat = Repeat { seed, ..Repeat::default() };
            for metric in &metrics {
                repeat.values.push(account::figure(context, graph, metric)?.value);
            }
            for model in &self.models {
                let artifact = Container::open(graph.artifact(model))?;
                let Digest { file, blake3, .. } = digest(&artifact, |_| run.check())?;
                repeat.artifacts.insert(model.clone(), Built { file, blake3 });
            }
            Ok((repeat, records.clone()))
        };
        let (mut repeat, records) =
            self.runner.build(pipeline, &self.models, &Vec::from_iter(&metrics), measure)?;
        repeat.seconds = start.elapsed().as_secs_f64();
        for record in records {
            if let Some(elsewhere) = history.unclaimed.remove(&record.key) {
                repeat.seconds += elsewhere.seconds;
                history.charged.insert(record.key, elsewhere);
            } else if !record.cached {
                history.charged.insert(record.key.clone(), record);
            }
        }
        machine::release_memory();
        Ok(repeat)
    }

    /// The page on the ranking, and on the best trial with its first seed.
    fn report(
        &self,
        best: usize,
        ranking: &Ranking,
        ran: &Records,
        start: Instant,
    ) -> Result<String> {
        let context = &self.runner.context;
        let pipeline = &self.pipelines[best].as_ref().expect("it has run")[0];
        let metrics = self.metrics_of(best, pipeline)?;
        let render = |Plan { graph, records, .. }: &Plan| {
            let as_run = |record: &StageRecord| ran.get(&record.key).unwrap_or(record).clone();
            let mut manifest = self.build.manifest(context, records.iter().map(as_run).collect());
            let models = graph.models.iter().filter(|(it, _)| self.models.contains(&it.name));
            account::corpora(graph, models.clone().map(|&(_, index)| index), &mut manifest)?;
            for (recipe, _) in models {
                account::artifact(graph, recipe, &mut manifest, |_, file| {
                    digest(file, |_| Ok(()))
                })?;
            }
            let mut predictions = Vec::new();
            for metric in &metrics {
                let (_, own) = account::measure(context, graph, metric)?;
                predictions.extend(own);
            }
            let mut page = account::page(&context.run, graph, &manifest, predictions)?;
            page.add_ranking(ranking);
            note_costs(&context.run, &mut manifest, start);
            Ok(page.render(&manifest))
        };
        self.runner.build(pipeline, &self.models, &Vec::from_iter(&metrics), render)
    }

    fn write(&self, best: usize, ranking: &Ranking, report: String) -> Result<()> {
        let folder = self.folder();
        std::fs::create_dir_all(&folder).cannot("create the folder", &folder)?;
        let trials = ranking.trials.len();
        let overlay = format!("# The best of {trials} trials, for `semspace build --config`.\n")
            + &self.file.overlay_file(best);
        let json = serde_json::to_string_pretty(ranking).expect("it is plain data") + "\n";
        let files = [
            ("best.toml", overlay),
            ("results.csv", ranking.to_csv()),
            ("results.json", json),
            (REPORT, report),
        ];
        files
            .iter()
            .try_for_each(|(name, text)| store::replace(&folder.join(name), text.as_bytes()))
    }
}

/// The settings that decide which words a pipeline's models know.
fn choice_of_words(pipeline: &Pipeline) -> Value {
    let of_corpora = pipeline
        .corpora
        .iter()
        .map(|it| json!([it.files, it.reading, it.selection_keys(), it.passages]));
    let of_models = pipeline.recipes.iter().map(|recipe| {
        json!([recipe.corpora, recipe.vocabulary.as_ref().map(|stage| stage.settings())])
    });
    of_corpora.chain(of_models).collect()
}
