//! Builds a pipeline under many settings, and ranks them. The cache makes trials share their stages,
//! and lets a sweep that was stopped go on.

mod file;
mod space;

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Instant;

use serde_json::{Value, json};

use self::file::Design;
use super::config::Pipeline;
use super::context::{BuildContext, Plan};
use super::metric::{Kind, Metric};
use super::{Build, account};
use crate::release::manifest::{REPORT, StageRecord};
use crate::release::{Digest, digest};
use crate::report::ranking::{Built, Column, Ranking, Repeat, Trial};
use crate::run::error::{Error, ErrorKind, IoContext, Result};
use crate::run::machine;
use crate::store::{self, Container};

/// By their stages' keys.
type Records = BTreeMap<String, StageRecord>;

pub struct Sweep {
    /// With the pipeline that the file names.
    build: Build,
    file: PathBuf,
    design: Design,
    /// For each trial, one for each seed.
    pipelines: Vec<Result<Vec<Pipeline>>>,
    /// Those of the first trial that is valid. Another's may have other data.
    metrics: Vec<Metric>,
    /// Those that the metrics are of.
    models: Vec<String>,
    varies_the_words: bool,
    context: BuildContext,
}

impl Sweep {
    /// Checks every trial before any work. `build` has the sweep's file for its pipeline.
    pub fn read(build: Build) -> Result<Self> {
        let design = Design::read(&build)?;
        let of_trial =
            |trial| design.seeds.iter().map(|&seed| design.pipeline(&build, trial, seed)).collect();
        let mut pipelines: Vec<Result<Vec<_>>> = (0..design.trials.len()).map(of_trial).collect();
        let valid = pipelines
            .iter()
            .enumerate()
            .find_map(|(trial, all)| Some((trial, &all.as_ref().ok()?[0])));
        let Some((trial, first)) = valid else {
            return Err(pipelines.remove(0).err().expect("none is valid"));
        };
        let metrics = design.metrics(trial, first)?;
        design.check_set_variables()?;
        let context = build.context(first)?;
        let models =
            Vec::from_iter(BTreeSet::from_iter(metrics.iter().map(|metric| metric.model.clone())));
        let (file, mut build) = (build.pipeline.clone(), build);
        build.pipeline = design.pipeline.clone();
        let varies_the_words = pipelines
            .iter()
            .flatten()
            .any(|seeded| choice_of_words(&seeded[0]) != choice_of_words(first));
        Ok(Self { build, file, design, pipelines, metrics, models, varies_the_words, context })
    }

    /// The trials as they stand before any has run.
    pub fn trials(&self) -> Ranking {
        let trial = |(at, pipelines): (usize, &Result<_>)| Trial {
            trial: at + 1,
            settings: self.design.shown_settings(at),
            error: pipelines.as_ref().err().map(Error::to_string),
            ..Trial::default()
        };
        let column = |it: &Metric| Column {
            model: it.model.clone(),
            metric: it.kind.name(),
            lower_is_better: it.kind == Kind::Perplexity,
        };
        Ranking {
            sweep: self.file.display().to_string(),
            folder: self
                .context
                .out
                .sweep(self.file.file_stem().unwrap_or_default())
                .display()
                .to_string(),
            metrics: self.metrics.iter().map(column).collect(),
            trials: self.pipelines.iter().enumerate().map(trial).collect(),
            ..Ranking::default()
        }
    }

    /// Fails if every trial does, or if it is told to stop.
    pub fn run(&self) -> Result<Ranking> {
        let (BuildContext { run, out, .. }, start) = (&self.context, Instant::now());
        let (_lock, mut ranking) = (out.lock(run.cancelled.clone())?, self.trials());
        let (mut ran, mut first_error) = (BTreeMap::new(), None);
        let mut first_built = None;
        run.install(|| {
            let mut elsewhere = self.spread()?;
            for (trial, pipelines) in ranking.trials.iter_mut().zip(&self.pipelines) {
                let Ok(pipelines) = pipelines else { continue };
                let repeats = pipelines.iter().zip(&self.design.seeds).map(|(it, &seed)| {
                    self.repeat((trial.trial - 1, it), seed, (&mut ran, &mut elsewhere))
                });
                match repeats.collect() {
                    Ok(runs) => {
                        self.check_comparable(
                            first_built.get_or_insert(&pipelines[0]),
                            &pipelines[0],
                        )?;
                        trial.runs = runs;
                    }
                    Err(error) if error.kind() == ErrorKind::TryAgain => return Err(error),
                    Err(error) => {
                        trial.error = Some(error.to_string());
                        first_error.get_or_insert(error);
                    }
                }
                trial.summarize();
                run.progress.begin(&format!("trial {} of {}", trial.trial, self.pipelines.len()));
                run.progress.note(&trial.to_string());
            }
            ranking.rank(ran.values());
            match ranking.trials.first().filter(|best| best.rank.is_some()) {
                Some(best) => self.write(best.trial - 1, &ranking, &ran, start),
                None => Err(first_error.unwrap_or_else(|| {
                    Error::data("the metric is undefined in every trial")
                        .file(&self.file)
                        .remedy("check that the models know the words of its `data`")
                })),
            }
        })?;
        Ok(ranking)
    }

    /// Fewer words are easier to predict, so the least perplexity would go to the smallest vocabulary.
    fn check_comparable(&self, first: &Pipeline, other: &Pipeline) -> Result<()> {
        if self.metrics[0].kind != Kind::Perplexity
            || choice_of_words(first) == choice_of_words(other)
        {
            return Ok(());
        }
        Err(Error::usage("perplexity cannot rank trials whose words differ")
            .file(&self.file)
            .remedy("rank by `coherence`, or vary only the keys that leave the words as they are"))
    }

    /// Gives a cluster all trials at once. One that fails does so again in its turn, and is reported then.
    fn spread(&self) -> Result<Records> {
        let Some(remote) = &self.context.remote else { return Ok(Records::new()) };
        let plan = |pipeline| self.context.plan(pipeline, &self.models, &[], true).ok();
        let mut plans = Vec::from_iter(self.pipelines.iter().flatten().flatten().filter_map(plan));
        remote.execute(&self.context, &mut plans, |_| Ok(()))?;
        let records = plans.into_iter().flat_map(|plan| plan.records);
        Ok(records.filter(|it| it.seconds > 0.0).map(|it| (it.key.clone(), it)).collect())
    }

    fn metrics_of(&self, trial: usize, pipeline: &Pipeline) -> Result<Vec<Metric>> {
        let mut metrics = self.design.metrics(trial, pipeline)?;
        if self.varies_the_words {
            metrics.iter_mut().for_each(Metric::count_unknown_pairs);
        }
        let columns =
            |all: &[Metric]| Vec::from_iter(all.iter().map(|it| (it.model.clone(), it.kind)));
        if columns(&metrics) != columns(&self.metrics) {
            return Err(Error::usage("the grid changes a metric's `model` or `metric`")
                .file(&self.file)
                .remedy("vary only its `data`, or give each model a [[metric]]"));
        }
        Ok(metrics)
    }

    /// Adds the stages that it runs to `ran`, and those that it is the first to use of what ran `elsewhere`.
    fn repeat(
        &self,
        (trial, pipeline): (usize, &Pipeline),
        seed: Option<i64>,
        (ran, elsewhere): (&mut Records, &mut Records),
    ) -> Result<Repeat> {
        let (run, start) = (&self.context.run, Instant::now());
        let metrics = self.metrics_of(trial, pipeline)?;
        let (mut repeat, records) = self.context.build(
            pipeline,
            &self.models,
            &Vec::from_iter(&metrics),
            |Plan { graph, records, .. }| {
                let mut repeat = Repeat { seed, ..Repeat::default() };
                for metric in &metrics {
                    repeat.values.push(metric.measure(run, graph.artifact(&metric.model))?.value);
                }
                for model in &self.models {
                    let Digest { file, blake3, .. } =
                        digest(&Container::open(graph.artifact(model))?, |_| run.check())?;
                    repeat.artifacts.insert(model.clone(), Built { file, blake3 });
                }
                Ok((repeat, records.clone()))
            },
        )?;
        let own =
            Records::from_iter(records.iter().filter_map(|it| elsewhere.remove_entry(&it.key)));
        repeat.seconds =
            start.elapsed().as_secs_f64() + own.values().map(|it| it.seconds).sum::<f64>();
        ran.extend(
            records.into_iter().filter(|it| !it.cached).map(|it| (it.key.clone(), it)).chain(own),
        );
        machine::release_memory();
        Ok(repeat)
    }

    /// The winner is shown with its first seed.
    fn write(&self, best: usize, ranking: &Ranking, ran: &Records, start: Instant) -> Result<()> {
        let (run, pipeline) =
            (&self.context.run, &self.pipelines[best].as_ref().expect("it has run")[0]);
        let metrics = self.metrics_of(best, pipeline)?;
        let report = self.context.build(
            pipeline,
            &self.models,
            &Vec::from_iter(&metrics),
            |Plan { graph, records, .. }| {
                let as_run = |record: &StageRecord| ran.get(&record.key).unwrap_or(record).clone();
                let mut manifest =
                    self.build.manifest(&self.context, records.iter().map(as_run).collect());
                let models = graph.models.iter().filter(|it| self.models.contains(&it.0.name));
                account::corpora(graph, models.clone().map(|it| it.1), &mut manifest)?;
                for (model, _) in models {
                    account::artifact(graph, model, &mut manifest, |_, file| {
                        digest(file, |_| Ok(()))
                    })?;
                }
                let measured = metrics.iter().map(|metric| {
                    Ok(metric.measure(run, graph.artifact(&metric.model))?.predictions)
                });
                let mut page = account::page(
                    run,
                    graph,
                    &manifest,
                    measured.collect::<Result<Vec<_>>>()?.into_iter().flatten(),
                )?;
                page.add_ranking(ranking);
                (manifest.seconds, manifest.peak_memory) =
                    (start.elapsed().as_secs_f64(), machine::peak_memory());
                Ok(page.render(&manifest))
            },
        )?;
        let overlay = self.design.overlay_file(best);
        let json = serde_json::to_string_pretty(ranking).expect("it is plain data");
        let folder = self.context.out.sweep(self.file.file_stem().unwrap_or_default());
        std::fs::create_dir_all(&folder).cannot("create the folder", &folder)?;
        let files = [
            (
                "best.toml",
                format!(
                    "# The best of {} trials, for `semspace build --config`.\n{overlay}",
                    ranking.trials.len()
                ),
            ),
            ("results.csv", ranking.to_csv()),
            ("results.json", json + "\n"),
            (REPORT, report),
        ];
        files
            .iter()
            .try_for_each(|(name, text)| store::replace(&folder.join(name), text.as_bytes()))
    }
}

/// The settings that decide which words a pipeline's models know.
fn choice_of_words(pipeline: &Pipeline) -> Value {
    let of_corpora =
        pipeline.corpora.iter().map(|it| json!([it.files, it.reading, it.selection_keys()]));
    let of_models = pipeline.models.iter().map(|it| json!([it.corpora, it.recipe.words()]));
    of_corpora.chain(of_models).collect()
}
