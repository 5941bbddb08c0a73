//! A build from start to finish.

use std::fs::{File, Metadata};
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant, SystemTime};

use super::cluster::{self, Wishes};
use super::context::BuildContext;
use super::forecast::{self, Forecast};
use super::outcome::Outcome;
use super::plan::Plan;
use super::publish::{PublishOptions, publish};
use super::room::search_for_long_records;
use super::runner::Runner;
use crate::config::{CorpusConfig, MAX_THREADS, Node, Pipeline, Recipe};
use crate::eval::metrics::Metric;
use crate::input::files::How;
use crate::input::strays::Stray;
use crate::math::wide;
use crate::release::Out;
use crate::release::manifest::{self, Manifest, StageRecord};
use crate::run::budget::{Budget, ByteSize, MIB};
use crate::run::cluster::Cluster;
use crate::run::error::{Error, IoContext, Result, suggest};
use crate::run::progress::{Progress, Silent};
use crate::run::trace::{Strand, Trace};
use crate::run::{Run, machine};
use crate::store;
use crate::train::cache::{Input, Inventory};

/// What a build holds for each file of a corpus and each pass over it: its paths and hashes in the plan, in
/// the manifests of this release and the last, and in their comparison.
const BYTES_PER_FILE: usize = 1600;
const PATHS_PER_FILE: usize = 12;
/// The least memory in which a corpus can be read.
const LEAST_TO_READ: usize = 33 * MIB;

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
    pub(crate) accepts_changes: bool,
    /// A file that the caller writes, and that may lie in a corpus's folder.
    pub(crate) metrics_file: Option<PathBuf>,
    /// The file for a trace of the build, and that trace.
    pub(crate) trace: Option<(PathBuf, Arc<Trace>)>,
    /// The number of cores that stages are cut for, if that is not the number of threads.
    pub(crate) cut_for: Option<usize>,
    pub(crate) cluster: Option<Arc<dyn Cluster>>,
    pub(crate) progress: Arc<dyn Progress>,
    pub(crate) cancelled: Arc<AtomicBool>,
}

impl std::fmt::Debug for Build {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Build({:?})", self.pipeline)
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
            accepts_changes: false,
            metrics_file: None,
            trace: None,
            cut_for: None,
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

    /// Publishes even if a corpus has much less text than in the current release, or text of another kind.
    /// The pipeline's own gates still apply.
    pub fn accept_changes(self) -> Self {
        Self { accepts_changes: true, ..self }
    }

    /// Runs the stages that are not cached, and publishes the release if it is whole and new. A failed
    /// gate is an error, whose path is the folder of the artifacts that failed it.
    pub fn run(&self) -> Result<Outcome> {
        let outcome = self.attempt()?;
        outcome.check().map(|()| outcome)
    }

    /// As [`Self::run`], but a failed gate is an outcome and no error.
    pub(crate) fn attempt(&self) -> Result<Outcome> {
        let start = Instant::now();
        let (pipeline, shown_flags) = self.load()?;
        let runner = self.runner(&pipeline)?;
        let context = &runner.context;
        let run = &context.run;
        // Merely planning would pass such a budget.
        if run.budget.usable() == 0 && bytes_for_files(&pipeline) > 0 {
            run.budget.require(LEAST_TO_READ, "for so many files")?;
        }
        let _lock = context.out.lock(run.cancelled.clone())?;
        let options = PublishOptions {
            republish: self.republish,
            accepts_changes: self.accepts_changes,
            start,
        };
        let finish = |plan: &Plan| {
            let mut manifest = self.manifest(context, plan.records.clone());
            manifest.set = shown_flags.clone();
            let (status, folder) = publish(context, &plan.graph, &mut manifest, &options)?;
            Ok(Outcome { status, folder, manifest })
        };
        let metrics = self.metrics(&pipeline);
        self.with_trace(run, run.install(|| runner.build(&pipeline, &self.only, &metrics, finish)))
    }

    /// What [`Self::run`] would do, and what that would take. Nothing is written.
    pub(crate) fn dry_run(&self) -> Result<(Vec<StageRecord>, Forecast)> {
        let (pipeline, _) = self.load()?;
        let context = self.runner(&pipeline)?.context;
        let metrics = self.metrics(&pipeline);
        context.run.install(|| {
            let plan = Plan::new(&context, &pipeline, &self.only, &metrics, false)?;
            search_for_long_records(&context, &plan);
            let mut forecast = Forecast::of_plan(&context, &plan);
            let asked = self.memory.or(pipeline.machine.memory);
            forecast.excessive_budget = asked.filter(|&asked| asked > context.run.budget.total());
            Ok((plan.records, forecast))
        })
    }

    /// The metrics of the gates on the models that are built.
    fn metrics<'a>(&self, pipeline: &'a Pipeline) -> Vec<&'a Metric> {
        let all = pipeline.gates.iter().map(|gate| &gate.metric);
        all.filter(|it| self.only.is_empty() || self.only.contains(&it.subject.name)).collect()
    }

    /// Reads the pipeline under its overlays. Also returns the `--set` flags as a manifest may show them.
    fn load(&self) -> Result<(Pipeline, Vec<String>)> {
        let tree = Node::layered(&self.pipeline, &self.overlays, &self.set)?;
        let shown_flags =
            self.set.iter().map(|flag| tree.shown_flag(flag)).collect::<Result<_>>()?;
        tree.check_set_variables()?;
        let pipeline = self.read(tree)?;
        let names = Vec::from_iter(pipeline.recipes.iter().map(|recipe| recipe.name.as_str()));
        if let Some(name) = self.only.iter().find(|name| !names.contains(&name.as_str())) {
            return Err(Error::usage(format!("--only: there is no model or scorer `{name}`"))
                .remedy(suggest(name, names)));
        }
        Ok((pipeline, shown_flags))
    }

    /// Reads a pipeline from a tree that is not resolved.
    pub(crate) fn read(&self, written: Node) -> Result<Pipeline> {
        let mut tree = written.clone().resolved()?;
        let start = self.start_of_paths()?;
        tree.move_folders(&|folder| start.join(folder));
        let mut pipeline = Pipeline::read(tree)?;
        for corpus in &mut pipeline.corpora {
            corpus.files_as_written = written.mark_of_files(&corpus.name);
        }
        self.skip_own_files(&mut pipeline);
        Ok(pipeline)
    }

    /// A corpus's folder may hold the pipeline, its overlays, the metrics, the trace, and the file that the log goes to.
    fn skip_own_files(&self, pipeline: &mut Pipeline) {
        let identity = |file: Metadata| (file.dev(), file.ino());
        let named = [&self.pipeline].into_iter().chain(&self.overlays).chain(&self.metrics_file);
        let named = named.chain(self.trace.as_ref().map(|(path, _)| path));
        let streams = [
            std::io::stdout().as_fd().try_clone_to_owned(),
            std::io::stderr().as_fd().try_clone_to_owned(),
        ];
        let streams = streams.into_iter().map(|stream| File::from(stream?).metadata());
        let own = Vec::from_iter(
            named.map(|path| path.metadata()).chain(streams).flatten().map(identity),
        );
        for input in pipeline.corpora.iter_mut().flat_map(|corpus| &mut corpus.inputs) {
            if let Input::Local(file) = input
                && file.how == How::Listed
                && file.path.metadata().is_ok_and(|file| own.contains(&identity(file)))
            {
                file.how = How::Stray(Stray::Own);
            }
        }
    }

    /// Workers have working folders of their own, so for them all paths are absolute.
    fn start_of_paths(&self) -> Result<PathBuf> {
        let here = || std::env::current_dir().cannot("find the working folder", ".");
        self.cluster.as_ref().map_or(Ok(PathBuf::new()), |_| here())
    }

    /// Settles where the build runs, and with what. What this build was told comes before the pipeline's `[build]`.
    pub(crate) fn runner(&self, pipeline: &Pipeline) -> Result<Runner> {
        let given = &pipeline.machine;
        let root = self.out.as_deref().or(given.out.as_deref()).unwrap_or("out".as_ref());
        let out = Out { root: self.start_of_paths()?.join(root) };
        let threads =
            self.threads.or(given.threads).unwrap_or_else(|| machine::cores().min(MAX_THREADS));
        if !(1..=MAX_THREADS).contains(&threads) {
            return Err(Error::usage(format!(
                "the number of threads must be from 1 to {MAX_THREADS}"
            )));
        }
        let asked = self.memory.or(given.memory).unwrap_or_else(machine::default_memory);
        // On a cluster the budget is for the workers, whose limits are not this machine's.
        let limit = machine::memory_limit().filter(|_| self.cluster.is_none());
        let memory = limit.map_or(asked, |limit| limit.min(asked));
        if memory < asked {
            self.progress.warn(&forecast::excess(asked, memory));
        }
        let mut run = Run::new(threads, memory, out.scratch());
        run.progress = self.progress.clone();
        run.cancelled = self.cancelled.clone();
        run.budget = run.budget.holding(bytes_for_files(pipeline));
        run.checkpoint_every =
            self.checkpoint_every.or(given.checkpoint_every).unwrap_or(run.checkpoint_every);
        let mut inventory =
            if self.rehash { Inventory::default() } else { Inventory::load(&out.cache()) };
        inventory.downloads.user_agent = given.user_agent.clone();
        run.slots = self.cut_for.unwrap_or(threads);
        run.strand = Strand::root(self.trace.as_ref().map(|(_, trace)| trace.clone()));
        let wishes = Wishes {
            threads: self.threads.or(given.threads),
            memory: self.memory.or(given.memory),
            patience: given.wait_for_workers,
        };
        let join = |cluster| cluster::join(&run, cluster, &wishes).map(Arc::new);
        let cluster = self.cluster.clone().map(join).transpose()?;
        let mut simd = wide::path().to_owned();
        if let Some(cluster) = &cluster {
            simd.clone_from(&cluster.model.simd);
            run.budget = Budget::new(cluster.memory, cluster.threads);
        }
        Ok(Runner { context: BuildContext { run, out, inventory, simd, cluster } })
    }

    /// Writes the trace, if one was asked for, whatever the outcome of the work.
    pub(crate) fn with_trace<T>(&self, run: &Run, outcome: Result<T>) -> Result<T> {
        let Some((path, trace)) = &self.trace else { return outcome };
        run.strand.pause();
        if let Err(error) = store::replace(path, trace.to_json().to_string().as_bytes()) {
            run.progress.warn(&format!("the trace is lost: {error}"));
        }
        outcome
    }

    /// A manifest with only the facts of this build itself.
    pub(crate) fn manifest(
        &self,
        BuildContext { run, simd, .. }: &BuildContext,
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
            threads: run.threads,
            memory_budget: run.budget.total().0,
            simd: simd.clone(),
            stages,
            ..Manifest::default()
        }
    }
}

/// The memory that the build holds throughout, for all that it knows of its corpora's files.
fn bytes_for_files(pipeline: &Pipeline) -> usize {
    let of_corpus = |(index, corpus): (usize, &CorpusConfig)| {
        let has_documents = pipeline.readers(index).any(Recipe::reads_records);
        let passes = [corpus.selection.is_some(), has_documents, corpus.passages.is_some()];
        let passes = 1 + passes.into_iter().filter(|&is_made| is_made).count();
        let path_bytes = |input: &Input| match input {
            Input::Local(file) => {
                std::path::absolute(&file.path).map_or(0, |it| it.as_os_str().len())
            }
            Input::Remote(remote) => remote.name().len(),
        };
        corpus
            .inputs
            .iter()
            .map(|it| passes * BYTES_PER_FILE + PATHS_PER_FILE * path_bytes(it))
            .sum::<usize>()
    };
    // The budget's own reserve covers a few hundred files.
    pipeline.corpora.iter().enumerate().map(of_corpus).sum::<usize>().saturating_sub(MIB)
}
