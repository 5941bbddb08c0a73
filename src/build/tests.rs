//! A build on a cluster that takes no care of order.

use std::sync::{Arc, Mutex};

use super::Build;
use super::cluster::worker::Worker;
use crate::math::wide;
use crate::run::budget::ByteSize;
use crate::run::cluster::{Capacity, Cluster, Ended, Message};
use crate::run::error::{Details, ErrorKind, Result};

/// Runs each task twice, and the last one first.
#[derive(Clone)]
struct Careless {
    simd: &'static str,
    workers: usize,
    sent: Arc<Mutex<Vec<Message>>>,
}

impl Careless {
    fn new(simd: &'static str) -> Self {
        Self { simd, workers: 3, sent: Arc::default() }
    }

    fn has_run(&self, name: &str) -> bool {
        self.sent.lock().unwrap().iter().any(|task| task.name == name)
    }

    fn take(&self, build: Build) -> Build {
        Build { cluster: Some(Arc::new(self.clone())), ..build }
    }
}

impl Cluster for Careless {
    fn workers(&self) -> Result<Vec<Capacity>> {
        Ok(vec![Capacity { simd: wide::path().into(), threads: 4, memory: 1 << 30 }; self.workers])
    }

    fn run(
        &self,
        tasks: &[Message],
        take: &mut dyn FnMut(Option<Ended>) -> Result<()>,
    ) -> Result<()> {
        for (at, task) in tasks.iter().enumerate().rev() {
            self.sent.lock().unwrap().push(task.clone());
            let work = || {
                let worker =
                    Worker { name: "careless".into(), simd: self.simd, is_leaving: &|| false };
                worker.work(task.clone()).map_err(|error| Details::of(error).into_error())
            };
            take(Some((at, work().and_then(|_| work()))))?;
        }
        Ok(())
    }
}

fn project() -> (tempfile::TempDir, Build) {
    let folder = tempfile::tempdir().unwrap();
    for file in 0..2u64 {
        let word = |at: u64| {
            let end = if at.is_multiple_of(11) { "\n" } else { " " };
            format!("w{}{end}", (at * at * 7919 + file) % 997 % (1 + at % 401))
        };
        let text = String::from_iter((1..80_000).map(word));
        std::fs::write(folder.path().join(format!("{file}.txt")), text).unwrap();
    }
    let pipeline = r#"
        corpus.text = { files = ["*.txt"] }
        model.lsa = { kind = "lsa", corpus = "text", dim = 8, documents = true }
        model.words = { kind = "wordspace", corpus = "text", dim = 100 }
        model.topics = { kind = "lda", corpus = "text", topics = 3, sweeps = 2, warm_up = 2 }
    "#;
    std::fs::write(folder.path().join("pipeline.toml"), pipeline).unwrap();
    let build = Build::new(folder.path().join("pipeline.toml"));
    (folder, build)
}

#[test]
fn tasks_in_any_order_and_twice_over_give_the_local_bytes() {
    let (folder, build) = project();
    let cluster = Careless::new(wide::path());
    let hashes = |build: Build, out| {
        let artifacts = build.out(folder.path().join(out)).run().unwrap().manifest.artifacts;
        Vec::from_iter(artifacts.into_values().map(|artifact| artifact.blake3))
    };
    assert_eq!(hashes(cluster.take(build.clone()), "spread"), hashes(build, "local"));
    for name in [
        "text/tokenize/read",
        "lsa/vocabulary/number",
        "words/cooccurrence/rows",
        "words/svd/transpose",
        "lsa/svd/multiply",
        "topics/gibbs/sample",
        "lsa/documents",
    ] {
        assert!(cluster.has_run(name), "{name}");
    }
}

#[test]
fn no_task_declares_more_than_a_worker_has_and_a_whole_stage_gets_all_of_it() {
    let (folder, build) = project();
    let cluster = Careless::new(wide::path());
    let outcome =
        cluster.take(build).memory(64 << 30).out(folder.path().join("out")).run().unwrap();
    assert_eq!(ByteSize(outcome.manifest.memory_budget), ByteSize(1 << 30));
    for task in cluster.sent.lock().unwrap().iter() {
        let declared = (task.threads, task.memory);
        match &*task.name {
            "topics/gibbs/sample" | "lsa/documents" => assert_eq!(declared, (4, 1 << 30)),
            "lsa/svd/multiply" => assert_eq!(declared, (1, 1 << 28)),
            _ => assert!(task.threads <= 4 && task.memory <= 1 << 30, "{}", task.name),
        }
    }
}

#[test]
fn a_build_gives_up_on_a_cluster_that_stays_empty() {
    let (folder, build) = project();
    let cluster = Careless { workers: 0, ..Careless::new(wide::path()) };
    let build = cluster.take(build).set("build.wait_for_workers", "50ms");
    let error = build.out(folder.path().join("out")).run().unwrap_err();
    assert!(
        error.kind() == ErrorKind::TryAgain && error.problem().contains("no worker"),
        "{error}"
    );
}

#[test]
fn a_worker_without_the_path_does_only_the_integer_work() {
    let (folder, build) = project();
    let cluster = Careless::new("other");
    let error = cluster.take(build).out(folder.path().join("out")).only("words").run().unwrap_err();
    assert!(error.problem().contains("SIMD path other refuses words/svd"), "{error}");
    assert!(cluster.has_run("words/cooccurrence/rows"));
}
