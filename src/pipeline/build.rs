//! A build from start to finish.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant, SystemTime};

use serde_json::{Value, json};

use super::cluster::{Remote, Terms as ClusterTerms};
use super::config::{Input, MAX_THREADS, Machine, Node, Pipeline};
use super::forecast::Forecast;
use super::inventory::Inventory;
use super::publish::{Status, Terms, publish};
use super::workshop::{Plan, Workshop};
use crate::math::simd;
use crate::release::Out;
use crate::release::manifest::{self, GateRecord, Manifest, StageRecord};
use crate::run::budget::ByteSize;
use crate::run::cluster::Cluster;
use crate::run::error::{Error, ErrorKind, IoContext, Result, suggest};
use crate::run::progress::{Progress, Silent};
use crate::run::{Run, machine};

/// Builds a pipeline and publishes its release, as `semspace build` does.
#[must_use]
#[derive(Clone)]
pub struct Build {
    pub(crate) pipeline: PathBuf,
    pub(crate) out: Option<PathBuf>,
    pub(crate) overlays: Vec<PathBuf>,
    pub(crate) set: Vec<String>,
    pub(crate) only: Vec<String>,
    pub(crate) threads: Option<usize>,
    pub(crate) memory: Option<ByteSize>,
    pub(crate) checkpoint_every: Option<Duration>,
    /// Whether every input is read for its hash.
    pub(crate) rehash: bool,
    /// Whether what was rolled back may be published again.
    pub(crate) republish: bool,
    /// The canonical path of a file of the caller's that may lie in a corpus's folder.
    pub(crate) no_input: Option<PathBuf>,
    pub(crate) cluster: Option<Arc<dyn Cluster>>,
    pub(crate) progress: Arc<dyn Progress>,
    pub(crate) cancelled: Arc<AtomicBool>,
}

impl std::fmt::Debug for Build {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Build({:?})", self.pipeline)
    }
}

/// What a build left.
#[derive(Debug)]
pub struct Outcome {
    pub(crate) status: Status,
    pub(crate) folder: PathBuf,
    /// Of this build, also where the release was there already.
    pub(crate) manifest: Manifest,
}

impl Outcome {
    /// The folder with `manifest.json`, `report.html`, and `NAME.ssm` for each model and scorer.
    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Whether `current` was switched to a new release.
    pub fn published(&self) -> bool {
        self.status == Status::Published
    }

    /// The manifest, with the status and the folder.
    pub(crate) fn to_json(&self) -> Value {
        let mut report = json!(self.manifest);
        report["status"] = json!(self.status);
        report["folder"] = json!(self.folder.to_string_lossy());
        report
    }

    /// Fails if a gate did.
    pub(crate) fn check(&self) -> Result<()> {
        let figure =
            |value: Option<f64>| value.map_or("undefined".into(), |it| format!("{}", it as f32));
        let describe =
            |(GateRecord { model, metric, value, floor, .. }, number): (&GateRecord, usize)| {
                let floor =
                    floor.map(|floor| format!(", and must be {} or more", figure(Some(floor))));
                format!(
                    "gate {number} failed: {metric} of {model} is {}{}",
                    figure(*value),
                    floor.unwrap_or_default()
                )
            };
        let failed = self.manifest.gates.iter().zip(1..).filter(|(gate, _)| !gate.passed);
        match Vec::from_iter(failed.map(describe)).join("; ") {
            problem if problem.is_empty() => Ok(()),
            problem => Err(Error::new(ErrorKind::Gate, problem)
                .file(&self.folder)
                .remedy("inspect these artifacts; then mend the input, or loosen the gate")),
        }
    }
}

impl Build {
    /// A build of the pipeline in this TOML file.
    pub fn new(pipeline: impl Into<PathBuf>) -> Self {
        Self {
            pipeline: pipeline.into(),
            out: None,
            overlays: Vec::new(),
            set: Vec::new(),
            only: Vec::new(),
            threads: None,
            memory: None,
            checkpoint_every: None,
            rehash: false,
            republish: false,
            no_input: None,
            cluster: None,
            progress: Arc::new(Silent),
            cancelled: Arc::default(),
        }
    }

    /// The folder for releases and the cache. The default is `build.out`, or else `out`.
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: Some(folder.into()), ..self }
    }

    /// Lays a file over the pipeline and the overlays before it.
    pub fn config(mut self, overlay: impl Into<PathBuf>) -> Self {
        self.overlays.push(overlay.into());
        self
    }

    /// Sets one key after all overlays, as in `set("model.lsa.dim", 100)`. The value is read as TOML,
    /// and failing that as text.
    pub fn set(mut self, key: &str, value: impl std::fmt::Display) -> Self {
        self.set.push(format!("{key}={value}"));
        self
    }

    /// Builds this model or scorer, and others named so, but not the rest.
    pub fn only(mut self, model: impl Into<String>) -> Self {
        self.only.push(model.into());
        self
    }

    /// The number of threads. The default is `build.threads`, or else one for each core.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads: Some(threads), ..self }
    }

    /// The limit on the build's peak resident memory, in bytes. The default is `build.memory`, or else
    /// three quarters of what the process may use.
    pub fn memory(self, bytes: u64) -> Self {
        Self { memory: Some(ByteSize(bytes)), ..self }
    }

    /// Runs the stages that are not cached, and publishes the release if it is whole and new. A failed
    /// gate is an error, whose path is the folder of the artifacts that failed it.
    pub fn run(&self) -> Result<Outcome> {
        let outcome = self.attempt()?;
        outcome.check().map(|()| outcome)
    }

    /// The same, but a failed gate is an outcome.
    pub(crate) fn attempt(&self) -> Result<Outcome> {
        let start = Instant::now();
        let (pipeline, workshop) = self.prepare()?;
        let (Workshop { run, out, .. }, _lock) = (&workshop, workshop.out.lock()?);
        let terms = Terms { gates: &pipeline.gates, republish: self.republish, start };
        run.install(|| {
            workshop.build(&pipeline, &self.only, |plan| {
                let mut manifest = self.manifest(&workshop, plan.records.clone());
                let (status, folder) = publish(run, &plan.graph, out, &mut manifest, &terms)?;
                Ok(Outcome { status, folder, manifest })
            })
        })
    }

    /// What [`Self::run`] would do, and what that would take. Nothing is written.
    pub(crate) fn dry_run(&self) -> Result<(Vec<StageRecord>, Forecast)> {
        let (pipeline, workshop) = self.prepare()?;
        workshop.run.install(|| {
            let Plan { graph, schedule, records, .. } =
                workshop.plan(&pipeline, &self.only, false)?;
            Ok((records, Forecast::of(&workshop.run, &graph, &schedule, &workshop.out)))
        })
    }

    fn prepare(&self) -> Result<(Pipeline, Workshop)> {
        let mut pipeline = self.read(Node::layered(&self.pipeline, &self.overlays, &self.set)?)?;
        if let Some(own) = &self.no_input {
            let is_own = |path: &Path| path.canonicalize().is_ok_and(|path| path == *own);
            for corpus in &mut pipeline.corpora {
                corpus
                    .inputs
                    .retain(|input| !matches!(input, Input::Local(file) if is_own(&file.path)));
            }
        }
        let names = pipeline.models.iter().map(|model| model.name.as_str());
        if let Some(name) = self.only.iter().find(|name| !names.clone().any(|known| known == *name))
        {
            return Err(Error::usage(format!("--only: there is no model or scorer `{name}`"))
                .remedy(suggest(name, names)));
        }
        self.workshop(&pipeline.machine).map(|workshop| (pipeline, workshop))
    }

    /// Workers have working folders of their own, so for them all paths are absolute.
    pub(super) fn read(&self, tree: Node) -> Result<Pipeline> {
        let (mut tree, start) = (tree.resolved()?, self.start_of_paths()?);
        tree.move_folders(&|folder| start.join(folder));
        Pipeline::read(tree)
    }

    fn start_of_paths(&self) -> Result<PathBuf> {
        let here = || std::env::current_dir().cannot("find the working folder", ".");
        self.cluster.as_ref().map_or(Ok(PathBuf::new()), |_| here())
    }

    /// What this build was told comes before what the pipeline has `given`.
    pub(super) fn workshop(&self, given: &Machine) -> Result<Workshop> {
        let root = self.out.as_deref().or(given.out.as_deref()).unwrap_or("out".as_ref());
        let out = Out { root: self.start_of_paths()?.join(root) };
        let threads =
            self.threads.or(given.threads).unwrap_or_else(|| machine::cores().min(MAX_THREADS));
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::usage(format!(
                "the number of threads must be from 1 to {MAX_THREADS}"
            )));
        }
        let memory = self.memory.or(given.memory).unwrap_or_else(machine::default_memory);
        let (progress, cancelled) = (self.progress.clone(), self.cancelled.clone());
        let mut run = Run { progress, cancelled, ..Run::new(threads, memory, out.scratch()) };
        run.checkpoint_every =
            self.checkpoint_every.or(given.checkpoint_every).unwrap_or(run.checkpoint_every);
        let inventory =
            if self.rehash { Inventory::default() } else { Inventory::load(&out.cache()) };
        let (mut simd, mut remote) = (simd::path().to_owned(), None);
        if let Some(cluster) = self.cluster.clone() {
            let (threads, memory) = (self.threads.or(given.threads), self.memory.or(given.memory));
            let terms = ClusterTerms::new(&run, threads, memory);
            simd = remote.insert(Remote { cluster, terms }).choose_simd(&run)?;
        }
        Ok(Workshop { run, out, inventory, simd, remote })
    }

    pub(super) fn manifest(
        &self,
        Workshop { run, simd, .. }: &Workshop,
        stages: Vec<StageRecord>,
    ) -> Manifest {
        let absolute = |path: &PathBuf| {
            std::path::absolute(path).as_ref().unwrap_or(path).display().to_string()
        };
        Manifest {
            format_version: manifest::VERSION,
            created: humantime::format_rfc3339_seconds(SystemTime::now()).to_string(),
            semspace: env!("CARGO_PKG_VERSION").to_owned(),
            pipeline: absolute(&self.pipeline),
            overlays: self.overlays.iter().map(absolute).collect(),
            set: self.set.clone(),
            threads: run.threads,
            memory_budget: run.budget.total().0,
            simd: simd.clone(),
            stages,
            ..Manifest::default()
        }
    }
}
