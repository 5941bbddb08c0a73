//! The cores of a local build, which the stages that run at once take turns on.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub struct Cores {
    queue: Mutex<Queue>,
    moved: Condvar,
}

struct Queue {
    free: usize,
    /// The ticket that the next to ask gets, and the one whose turn it is.
    next: u64,
    serving: u64,
}

impl Cores {
    pub fn new(count: usize) -> Self {
        Self {
            queue: Mutex::new(Queue { free: count, next: 0, serving: 0 }),
            moved: Condvar::new(),
        }
    }

    /// Holds `count` cores until the guard is dropped. They go to whoever asked first, so that many small tasks
    /// cannot keep a large one waiting.
    pub fn hold(&self, count: usize) -> impl Drop {
        self.take(count);
        OnDrop(move || self.give(count))
    }

    /// Lets others have a core that the caller holds, until the guard is dropped.
    pub fn lend(&self) -> impl Drop {
        self.give(1);
        OnDrop(|| self.take(1))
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

struct OnDrop<F: Fn()>(F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

    use super::*;

    #[test]
    fn no_more_cores_are_held_than_there_are() {
        let cores = Cores::new(3);
        let held = AtomicUsize::new(0);
        let work = |count: usize| {
            for _ in 0..200 {
                let _guard = cores.hold(count);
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
