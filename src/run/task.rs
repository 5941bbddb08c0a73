//! Tasks: the values that a stage cuts itself into, and that run on this machine's threads or on a cluster.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::{TempDir, TempPath};

use super::Run;
use super::budget::Need;
use super::error::{Error, Result};
use super::machine;
use super::trace::EventId;

/// A task names its files, and writes each under a name of its own or in one step. So it may run twice, or be killed.
/// A new kind must be listed in `build/cluster/worker.rs`.
pub trait Task: Serialize + DeserializeOwned + Send {
    const KIND: &'static str;

    /// It should be small. What is large goes into a file, or into a `Shared` array.
    type Output: Serialize + DeserializeOwned + Send;

    /// Whether its bytes depend on the processor's SIMD path.
    fn computes_in_floats(&self) -> bool {
        false
    }

    /// A task with one thread must not use rayon.
    fn run(self, run: &Run) -> Result<Self::Output>;
}

/// What each of some tasks takes.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Demand {
    pub threads: usize,
    /// The bytes that it may use.
    pub memory: usize,
    /// How many of them fit in a local build at once.
    pub at_once: usize,
}

impl Run {
    /// The demand of tasks with one thread. Each has `need.per_worker`, and its share of what is to spare.
    /// On a cluster, each holds its own copy of `need.fixed`.
    pub fn narrow(&self, need: Need, purpose: &str) -> Result<Demand> {
        let at_once = self.workers(need, purpose)?;
        let memory = match &self.cluster {
            Some(cluster) => cluster.memory_for(1).max(need.least()),
            None => (self.budget.usable() - need.fixed) / at_once,
        };
        Ok(Demand { threads: 1, memory, at_once })
    }

    /// The demand of tasks that use up to `threads` threads each, and here run one after another.
    pub fn wide(&self, need: Need, threads: usize, purpose: &str) -> Result<Demand> {
        let threads = self.workers(need, purpose)?.min(threads);
        let all = self.budget.usable();
        let memory = match &self.cluster {
            Some(cluster) => cluster.memory_for(threads).max(need.ample(threads)).min(all),
            None => all,
        };
        Ok(Demand { threads, memory, at_once: 1 })
    }

    /// How many tasks of this demand to cut a piece of work into, if all are to run at once. That is two or more even
    /// for one thread, so that the work is known to be shareable.
    pub fn hands(&self, demand: Demand) -> usize {
        let lacks_memory = self.cluster.is_none() && demand.at_once < self.threads;
        if lacks_memory { demand.at_once } else { self.slots }.max(2)
    }

    /// Runs the tasks, and hands their outputs to `take` in order. The error returned is the first in that order.
    pub fn each<T: Task>(
        &self,
        demand: Demand,
        tasks: impl IntoIterator<Item = T>,
        take: impl FnMut(T::Output) -> Result<()> + Send,
    ) -> Result<()> {
        let tasks = Vec::from_iter(tasks);
        match &self.cluster {
            Some(cluster) => cluster.each(self, demand, tasks, take),
            None => self.each_here(T::KIND, demand, tasks, |run, task| task.run(run), take),
        }
    }

    /// Runs the tasks, and returns their outputs.
    pub fn all<T: Task>(
        &self,
        demand: Demand,
        tasks: impl IntoIterator<Item = T>,
    ) -> Result<Vec<T::Output>> {
        let mut outputs = Vec::new();
        self.each(demand, tasks, |output| {
            outputs.push(output);
            Ok(())
        })?;
        Ok(outputs)
    }

    pub fn one<T: Task>(&self, demand: Demand, task: T) -> Result<T::Output> {
        Ok(self.all(demand, [task])?.remove(0))
    }

    /// As [`Self::each`], for work that stays in this process.
    pub fn each_here<I: Send, O: Send>(
        &self,
        kind: &str,
        demand: Demand,
        items: Vec<I>,
        work: impl Fn(&Self, I) -> Result<O> + Sync,
        mut take: impl FnMut(O) -> Result<()> + Send,
    ) -> Result<()> {
        let slots = Vec::from_iter(items.into_iter().map(|item| Mutex::new((Some(item), None))));
        let work = |run: &Self, index: usize| {
            let item = lock(&slots[index]).0.take().expect("a task runs once");
            let output = work(run, item)?;
            lock(&slots[index]).1 = Some(output);
            Ok(())
        };
        let mut take = |index: usize| take(lock(&slots[index]).1.take().expect("it has run"));
        self.fork(kind, demand, slots.len(), &work, &mut take)
    }

    /// Drops these on all threads, since giving back many pages takes time.
    pub fn discard<T: Send>(&self, items: Vec<T>) {
        let demand = Demand { threads: 1, memory: 0, at_once: self.threads };
        let discard = |_: &Self, item| {
            drop(item);
            Ok(())
        };
        // Whatever a stop leaves is dropped here.
        let _ = self.each_here("discard", demand, items, discard, Ok);
    }

    /// Removes a folder's files on all threads, and then the folder.
    pub fn discard_folder(&self, folder: TempDir) {
        let files = folder.path().read_dir().into_iter().flatten().flatten();
        self.discard(files.filter_map(|file| TempPath::try_from_path(file.path()).ok()).collect());
    }

    fn fork(
        &self,
        kind: &str,
        demand: Demand,
        count: usize,
        work: &(dyn Fn(&Self, usize) -> Result<()> + Sync),
        take: &mut (dyn FnMut(usize) -> Result<()> + Send),
    ) -> Result<()> {
        let fork = self.strand.pause();
        let lent = self.cores.as_ref().map(|cores| cores.lend());
        let next = AtomicUsize::new(0);
        let has_failed = AtomicBool::new(false);
        let ended = Vec::from_iter((0..count).map(|_| None));
        let join = Mutex::new(Join { ended, taken: 0, last: fork, error: None, take });
        let work_through = || {
            while next.load(Relaxed) < count && !has_failed.load(Relaxed) {
                let _held = self.cores.as_ref().map(|cores| match demand.threads {
                    1 => cores.hold(),
                    threads => cores.hold_long(threads),
                });
                let index = next.fetch_add(1, Relaxed);
                if index >= count {
                    break;
                }
                let run = self.for_task(self.strand.task_name(kind), demand, fork);
                let start = Instant::now();
                let outcome = run.check().and_then(|()| work(&run, index));
                // A task that has no other beside it is as serial as its own code is.
                let is_one_of_many = count > 1 && demand.threads == 1;
                self.add_parallel(if is_one_of_many { start.elapsed() } else { run.parallel() });
                has_failed.fetch_or(outcome.is_err(), Relaxed);
                let event = run.strand.pause();
                let mut join = lock(&join);
                join.ended[index] = Some((outcome, event));
                join.take_in_order(self);
                has_failed.fetch_or(join.error.is_some(), Relaxed);
            }
        };
        match demand.at_once.min(count) {
            0 | 1 => work_through(),
            threads => {
                rayon::scope(|scope| (0..threads).for_each(|_| scope.spawn(|_| work_through())))
            }
        }
        drop(lent);
        // The next tasks may run on other threads, or map their arrays, while these threads' heaps keep what was freed.
        if demand.threads == 1 && self.threads > 1 && self.budget.is_tight(self.threads) {
            machine::release_memory();
        }
        let mut join = lock(&join);
        self.strand.resume(vec![join.last]);
        join.error.take().map_or(Ok(()), Err)
    }

    fn for_task(&self, name: String, demand: Demand, fork: EventId) -> Self {
        Self {
            threads: demand.threads,
            slots: demand.threads,
            budget: self.budget.limited_to(demand.memory),
            cores: None,
            parallel_time: Arc::default(),
            strand: self.strand.branch(self.strand.stage.clone(), name, vec![fork]),
            ..self.clone()
        }
    }
}

/// The tasks that have ended, and how far their outputs have been taken.
struct Join<'a> {
    ended: Vec<Option<(Result<()>, EventId)>>,
    taken: usize,
    last: EventId,
    error: Option<Error>,
    take: &'a mut (dyn FnMut(usize) -> Result<()> + Send),
}

impl Join<'_> {
    /// Taking an output is serial work of the stage, after its task and after the taking of the one before.
    fn take_in_order(&mut self, run: &Run) {
        while self.error.is_none()
            && let Some((outcome, event)) = self.ended.get_mut(self.taken).and_then(Option::take)
        {
            run.strand.resume(vec![self.last, event]);
            self.error = outcome.and_then(|()| (self.take)(self.taken)).err();
            self.last = run.strand.pause();
            self.taken += 1;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn outputs_are_taken_in_order_up_to_the_first_error() {
        let (run, _folder) = crate::run::for_test(7, "1G");
        let demand = run.narrow(Need::default(), "to test").unwrap();
        let work = |_: &Run, item: u64| {
            std::thread::sleep(Duration::from_micros(item * 37 % 200));
            if item >= 100 { Err(Error::data(item.to_string())) } else { Ok(item) }
        };
        let mut seen = Vec::new();
        let take = |item| {
            seen.push(item);
            Ok(())
        };
        let outcome = run.install(|| run.each_here("test", demand, (0..300).collect(), work, take));
        assert_eq!(outcome.unwrap_err().to_string(), "100");
        assert_eq!(seen, Vec::from_iter(0..100));
    }

    #[test]
    fn neither_a_lone_task_nor_the_taking_of_outputs_counts_as_parallel() {
        let (run, _folder) = crate::run::for_test(1, "1G");
        let demand = run.narrow(Need::default(), "to test").unwrap();
        let pause = Duration::from_millis(20);
        let sleep = |()| {
            std::thread::sleep(pause);
            Ok(())
        };
        run.each_here("test", demand, vec![()], |_, item| sleep(item), sleep).unwrap();
        assert_eq!(run.parallel(), Duration::ZERO);
        let start = Instant::now();
        run.each_here("test", demand, vec![(); 2], |_, item| sleep(item), sleep).unwrap();
        assert!((2 * pause..=start.elapsed() - 2 * pause).contains(&run.parallel()));
    }
}
