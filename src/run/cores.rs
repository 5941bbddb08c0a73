//! The cores of a local build, which the stages that run at once take turns on.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub struct Cores {
    queue: Mutex<Queue>,
    moved: Condvar,
}

struct Queue {
    free: usize,
    /// The cores that no long work holds or has queued for.
    unreserved: usize,
    /// The ticket that the next to ask gets, and the one whose turn it is.
    next: u64,
    serving: u64,
}

impl Cores {
    pub fn new(count: usize) -> Self {
        Self {
            queue: Mutex::new(Queue { free: count, unreserved: count, next: 0, serving: 0 }),
            moved: Condvar::new(),
        }
    }

    /// Holds a core until the guard is dropped. Cores go to whoever asked first, so that many small tasks cannot keep
    /// a large one waiting.
    pub fn hold(&self) -> Guard<'_> {
        self.take(1);
        Guard(Box::new(|| self.give(1)))
    }

    /// Holds `count` cores for work that may take long. While other such work is in its way it stays out of the queue,
    /// so that small tasks can use the remaining cores.
    pub fn hold_long(&self, count: usize) -> Guard<'_> {
        let waited = self.moved.wait_while(self.queue(), |it| it.unreserved < count);
        waited.unwrap_or_else(PoisonError::into_inner).unreserved -= count;
        self.take(count);
        Guard(Box::new(move || {
            self.queue().unreserved += count;
            self.give(count);
        }))
    }

    /// Lets others have a core that the caller holds, until the guard is dropped.
    pub fn lend(&self) -> Guard<'_> {
        self.give(1);
        Guard(Box::new(|| self.take(1)))
    }

    fn queue(&self) -> MutexGuard<'_, Queue> {
        self.queue.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, count: usize) {
        let mut queue = self.queue();
        let ticket = queue.next;
        queue.next += 1;
        let waited = self.moved.wait_while(queue, |it| it.serving != ticket || it.free < count);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        queue.free -= count;
        queue.serving += 1;
        self.moved.notify_all();
    }

    fn give(&self, count: usize) {
        self.queue().free += count;
        self.moved.notify_all();
    }
}

pub struct Guard<'a>(Box<dyn Fn() + 'a>);

impl Drop for Guard<'_> {
    fn drop(&mut self) {
        self.0();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn work_that_waits_for_all_cores_lets_small_tasks_use_those_that_are_free() {
        let cores = Cores::new(3);
        std::thread::scope(|scope| {
            let long = cores.hold_long(2);
            scope.spawn(|| drop(cores.hold_long(3)));
            std::thread::sleep(std::time::Duration::from_millis(50));
            let Queue { next, serving, .. } = *cores.queue();
            drop(long);
            assert_eq!(next, serving, "it stands in the queue");
        });
    }

    #[test]
    fn no_more_cores_are_held_than_there_are() {
        let cores = Cores::new(3);
        let held = AtomicUsize::new(0);
        let work = |count: usize| {
            for _ in 0..200 {
                let _guard = if count == 1 { cores.hold() } else { cores.hold_long(count) };
                assert!(held.fetch_add(count, SeqCst) + count <= 3);
                std::thread::yield_now();
                held.fetch_sub(count, SeqCst);
            }
        };
        std::thread::scope(|scope| {
            for count in [1, 1, 1, 2, 3] {
                scope.spawn(move || work(count));
            }
        });
    }
}
