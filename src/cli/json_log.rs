//! A build's progress as a JSON object a line, with a heartbeat.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use serde_json::json;

use super::output::log_event;
use crate::run::machine;
use crate::run::progress::{Measure, Progress};

#[derive(Default)]
struct State {
    stage: String,
    start: Option<Instant>,
    step: String,
    step_start: Option<Instant>,
    done: u64,
    total: u64,
}

/// The log of one of the stages that run at once.
#[derive(Default)]
struct JsonLog {
    state: Mutex<State>,
    /// The logs of the stages that run beside it.
    others: Mutex<Vec<Weak<JsonLog>>>,
}

/// Starts the log. The heartbeat has a thread of its own, so it comes however busy the stages are, until the log
/// is dropped.
pub fn start(interval: Duration) -> Arc<dyn Progress> {
    let log = Arc::new(JsonLog::default());
    let weak = Arc::downgrade(&log);
    let heartbeat = move || loop {
        std::thread::sleep(interval);
        let Some(log) = weak.upgrade() else { break };
        let mut running = Vec::from_iter(lock(&log.others).iter().filter_map(Weak::upgrade));
        running.retain(|other| lock(&other.state).start.is_some());
        if running.is_empty() {
            running.push(log);
        }
        running.iter().for_each(|log| log.beat());
    };
    // A process that can start no thread fails at its first stage, with a message.
    let _ = std::thread::Builder::new().spawn(heartbeat);
    log
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl JsonLog {
    fn beat(&self) {
        let State { stage, step, step_start, done, total, .. } = &*lock(&self.state);
        let left = step_start.filter(|_| *done > 0).map(|start| {
            start.elapsed().as_secs_f64() * total.saturating_sub(*done) as f64 / *done as f64
        });
        let memory = machine::peak_memory();
        log_event(
            "heartbeat",
            json!({ "stage": stage, "step": step, "done": done, "total": total, "seconds_left": left, "peak_memory": memory }),
        );
    }
}

impl Progress for JsonLog {
    fn beside(&self) -> Arc<dyn Progress> {
        let other = Arc::new(Self::default());
        let mut others = lock(&self.others);
        others.retain(|other| other.strong_count() > 0);
        others.push(Arc::downgrade(&other));
        other
    }

    fn begin(&self, stage: &str) {
        *lock(&self.state) =
            State { stage: stage.into(), start: Some(Instant::now()), ..State::default() };
        log_event("begin", json!({ "stage": stage }));
    }

    fn step(&self, label: &str, total: u64, _: Measure) {
        let state = &mut *lock(&self.state);
        state.step = label.into();
        state.step_start = Some(Instant::now());
        state.done = 0;
        state.total = total;
    }

    fn advance(&self, units: u64) {
        lock(&self.state).done += units;
    }

    fn note(&self, message: &str) {
        log_event("note", json!({ "stage": lock(&self.state).stage, "message": message }));
    }

    fn warn(&self, message: &str) {
        log_event("warning", json!({ "message": message }));
    }

    fn end(&self) {
        let State { stage, start, .. } = &*lock(&self.state);
        let seconds = start.map(|start| start.elapsed().as_secs_f64());
        log_event("end", json!({ "stage": stage, "seconds": seconds }));
    }
}
