//! Waits for a cluster's first worker, and settles what the build's tasks may take.

use std::sync::Arc;
use std::time::Duration;

use crate::math::wide;
use crate::run::Run;
use crate::run::budget::ByteSize;
use crate::run::cluster::{Capacity, Cluster, WaitForWorkers, WorkerPool};
use crate::run::error::Result;

const DEFAULT_PATIENCE: Duration = Duration::from_secs(3600);

/// What the user has asked for. The threads and the memory are limits for each task.
pub struct Wishes {
    pub threads: Option<usize>,
    pub memory: Option<ByteSize>,
    pub patience: Option<Duration>,
}

/// The build's SIMD path is this machine's if a worker has that, and else the commonest. It plans for the largest
/// worker with that path.
pub fn join(run: &Run, cluster: Arc<dyn Cluster>, wishes: &Wishes) -> Result<WorkerPool> {
    run.progress.begin("workers");
    let patience = wishes.patience.unwrap_or(DEFAULT_PATIENCE);
    let mut wait = WaitForWorkers::new(patience);
    let mut workers = cluster.workers()?;
    while workers.is_empty() {
        wait.check(run, false)?;
        std::thread::sleep(Duration::from_millis(200));
        workers = cluster.workers()?;
    }
    workers.sort_by_key(|worker| (worker.simd.clone(), worker.memory));
    let threads_of = |workers: &[Capacity]| workers.iter().map(|it| it.threads).sum::<usize>();
    let groups = workers.chunk_by(|a, b| a.simd == b.simd);
    let most = groups.max_by_key(|same| (same[0].simd == wide::path(), threads_of(same)));
    let chosen = most.expect("there is a worker");
    let model = chosen[chosen.len() - 1].clone();
    let all = threads_of(&workers);
    let own = threads_of(chosen);
    run.progress.note(&format!("threads: {all}, of which {own} have the path {}", model.simd));

    let limit = ByteSize(model.memory);
    if let Some(asked) = wishes.memory.filter(|&asked| asked > limit) {
        run.progress.warn(&format!(
            "the memory budget of {asked} is above what a worker has for tasks, so it is lowered to {limit}"
        ));
    }
    Ok(WorkerPool {
        cluster,
        threads: wishes.threads.unwrap_or(usize::MAX).min(model.threads),
        memory: wishes.memory.unwrap_or(limit).min(limit),
        model,
        patience,
    })
}
