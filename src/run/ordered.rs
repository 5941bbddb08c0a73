//! The shape of every heavy stage: map items on many threads, and merge the results in order.

use std::collections::BTreeMap;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::Run;
use super::error::{Error, Result};

impl Run {
    /// Maps `items` on `workers` threads and hands the results to `merge` in the items' order.
    /// The error returned is the first in that order.
    ///
    /// Each worker has its own `state`, and holds at most two results that wait for their turn.
    /// `map` and `merge` must not wait for rayon: the thread could take up another worker
    /// meanwhile, which would wait for the item below it on the stack.
    pub fn ordered<I, S, O: Send>(
        &self,
        workers: usize,
        items: impl Iterator<Item = Result<I>> + Send,
        state: impl Fn() -> Result<S> + Sync,
        map: impl Fn(&mut S, I) -> Result<O> + Sync,
        merge: impl FnMut(O) -> Result<()> + Send,
    ) -> Result<()> {
        let items = Mutex::new(until_error(items).enumerate());
        let merge = Mutex::new(merge);
        let queue = Queue { queued: Mutex::default(), moved: Condvar::new() };
        let work = || {
            let _guard = StopOnPanic(&queue);
            let mut own = None;
            let mut previous = 0;
            loop {
                let Some((turn, item)) = lock(&items).next() else { break };
                let result = self.check().and(item).and_then(|item| {
                    self.spread(|| match &mut own {
                        Some(own) => map(own, item),
                        None => map(own.insert(state()?), item),
                    })
                });
                queue.deliver(turn, result, &merge);
                if !queue.wait_for(previous) {
                    break;
                }
                previous = turn + 1;
            }
        };
        if workers == 1 {
            work();
        } else {
            rayon::scope(|scope| (0..workers).for_each(|_| scope.spawn(|_| work())));
        }
        lock(&queue.queued).error.take().map_or(Ok(()), Err)
    }
}

/// Never asks a source for more after it has failed or ended.
fn until_error<I>(mut items: impl Iterator<Item = Result<I>>) -> impl Iterator<Item = Result<I>> {
    let mut failed = false;
    let next =
        move || if failed { None } else { items.next().inspect(|item| failed = item.is_err()) };
    std::iter::from_fn(next).fuse()
}

struct Queue<O> {
    queued: Mutex<QueueState<O>>,
    moved: Condvar,
}

struct QueueState<O> {
    waiting: BTreeMap<usize, Result<O>>,
    merged: usize,
    stopped: bool,
    error: Option<Error>,
}

impl<O> Default for QueueState<O> {
    fn default() -> Self {
        Self { waiting: BTreeMap::new(), merged: 0, stopped: false, error: None }
    }
}

impl<O> Queue<O> {
    /// Queues a result, then merges all whose turn has come. Only one thread can find the next
    /// result waiting, because `merged` moves on only after the merge.
    fn deliver(&self, turn: usize, result: Result<O>, merge: &Mutex<impl FnMut(O) -> Result<()>>) {
        let mut queued = lock(&self.queued);
        queued.waiting.insert(turn, result);
        while !queued.stopped {
            let next = queued.merged;
            let Some(result) = queued.waiting.remove(&next) else { break };
            drop(queued);
            let error = result.and_then(|output| lock(merge)(output)).err();
            queued = lock(&self.queued);
            queued.merged += 1;
            queued.stopped |= error.is_some();
            queued.error = error;
            self.moved.notify_all();
        }
    }

    /// Waits until `count` results are merged, and says whether to go on.
    fn wait_for(&self, count: usize) -> bool {
        let queued = self
            .moved
            .wait_while(lock(&self.queued), |queued| queued.merged < count && !queued.stopped);
        !queued.unwrap_or_else(PoisonError::into_inner).stopped
    }
}

/// Frees the other workers, so that a panic is reported and does not become a hang.
struct StopOnPanic<'a, O>(&'a Queue<O>);

impl<O> Drop for StopOnPanic<'_, O> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            lock(&self.0.queued).stopped = true;
            self.0.moved.notify_all();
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

    fn merge_until(fault: u64) -> (Vec<u64>, Result<()>) {
        let (run, _folder) = crate::run::for_test(7, "1G");
        let mut seen = Vec::new();
        let map = |_: &mut (), item: u64| {
            std::thread::sleep(Duration::from_micros(item * 37 % 200));
            if item >= fault { Err(Error::data(item.to_string())) } else { Ok(item) }
        };
        let merge = |item| {
            seen.push(item);
            Ok(())
        };
        let outcome = run.install(|| run.ordered(7, (0..300).map(Ok), || Ok(()), map, merge));
        (seen, outcome)
    }

    #[test]
    fn results_are_merged_in_order() {
        let (seen, outcome) = merge_until(u64::MAX);
        assert!(outcome.is_ok());
        assert_eq!(seen, Vec::from_iter(0..300));
    }

    #[test]
    fn the_first_error_in_order_is_the_one_reported() {
        let (seen, outcome) = merge_until(100);
        assert_eq!(outcome.unwrap_err().to_string(), "100");
        assert_eq!(seen, Vec::from_iter(0..100));
    }
}
