//! A build on a cluster that takes no care of order.

use std::sync::{Arc, Mutex};

use super::Build;
use super::cluster::worker::Worker;
use crate::math::simd;
use crate::run::budget::ByteSize;
use crate::run::cluster::{Cluster, Ended, Task};
use crate::run::error::{Details, Result};

/// Runs each task twice, and always the last that is ready.
#[derive(Clone)]
struct Careless {
    simd: &'static str,
    kinds: Arc<Mutex<Vec<String>>>,
}

impl Cluster for Careless {
    fn slots(&self) -> Result<Vec<String>> {
        Ok(vec![simd::path().into(); 3])
    }

    fn run(&self, tasks: &[Task], take: &mut dyn FnMut(Option<Ended>) -> Result<()>) -> Result<()> {
        let mut left = Vec::from_iter(0..tasks.len());
        while let Some(&at) =
            left.iter().rfind(|&&at| tasks[at].after.iter().all(|it| !left.contains(it)))
        {
            left.retain(|&other| other != at);
            self.kinds.lock().unwrap().push(tasks[at].kind.clone());
            let work = || {
                let cluster = tasks[at].leads.then(|| Arc::new(self.clone()) as Arc<dyn Cluster>);
                let worker =
                    Worker { simd: self.simd, threads: 1, memory: ByteSize(1 << 30), cluster };
                worker.work(tasks[at].clone()).map_err(|error| Details::of(error).into_error())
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
    "#;
    std::fs::write(folder.path().join("pipeline.toml"), pipeline).unwrap();
    let build = Build::new(folder.path().join("pipeline.toml"));
    (folder, build)
}

#[test]
fn tasks_in_any_order_and_twice_over_give_the_local_bytes() {
    let (folder, build) = project();
    let cluster = Careless { simd: simd::path(), kinds: Arc::default() };
    let hashes = |build: Build, out| {
        let artifacts = build.out(folder.path().join(out)).run().unwrap().manifest.artifacts;
        Vec::from_iter(artifacts.into_values().map(|artifact| artifact.blake3))
    };
    let spread = Build { cluster: Some(Arc::new(cluster.clone())), ..build.clone() };
    assert_eq!(hashes(spread, "spread"), hashes(build, "local"));
    for kind in ["stage", "count", "merge", "stripe"] {
        assert!(cluster.kinds.lock().unwrap().iter().any(|ran| ran == kind), "{kind}");
    }
}

#[test]
fn a_worker_without_the_path_does_only_the_integer_work() {
    let (folder, build) = project();
    let cluster = Careless { simd: "other", kinds: Arc::default() };
    let build = Build { cluster: Some(Arc::new(cluster.clone())), ..build };
    let error = build.out(folder.path().join("out")).only("words").run().unwrap_err();
    assert!(error.problem().contains("SIMD path other refuses words/pmi"), "{error}");
    assert!(cluster.kinds.lock().unwrap().contains(&"merge".into()));
}
