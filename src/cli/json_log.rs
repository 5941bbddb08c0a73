//! A build's progress as a JSON object a line, with a heartbeat.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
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
    done: u64,
    total: u64,
}

#[derive(Default)]
struct JsonLog(Mutex<State>);

/// A thread of its own beats for as long as the log is held, however busy the stage is.
pub fn start(interval: Duration) -> Arc<dyn Progress> {
    let log = Arc::new(JsonLog::default());
    let held = Arc::downgrade(&log);
    let beat = move || {
        std::thread::sleep(interval);
        held.upgrade().map(|log| log.beat())
    };
    // A process that can start no thread fails at its first stage, with a message.
    let _ = std::thread::Builder::new().spawn(move || while beat().is_some() {});
    log
}

impl JsonLog {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn beat(&self) {
        let (State { stage, step, done, total, .. }, memory) =
            (&*self.state(), machine::peak_memory());
        log_event(
            "heartbeat",
            json!({ "stage": stage, "step": step, "done": done, "total": total, "peak_memory": memory }),
        );
    }
}

impl Progress for JsonLog {
    fn begin(&self, stage: &str) {
        *self.state() =
            State { stage: stage.into(), start: Some(Instant::now()), ..State::default() };
        log_event("begin", json!({ "stage": stage }));
    }

    fn step(&self, label: &str, total: u64, _: Measure) {
        let state = &mut *self.state();
        (state.step, state.done, state.total) = (label.into(), 0, total);
    }

    fn advance(&self, units: u64) {
        self.state().done += units;
    }

    fn note(&self, message: &str) {
        log_event("note", json!({ "stage": self.state().stage, "message": message }));
    }

    fn warn(&self, message: &str) {
        log_event("warning", json!({ "message": message }));
    }

    fn ended_elsewhere(&self, stage: &str, seconds: f64) {
        log_event("end", json!({ "stage": stage, "seconds": seconds }));
    }

    fn end(&self) {
        let State { stage, start, .. } = &*self.state();
        let seconds = start.map(|start| start.elapsed().as_secs_f64());
        log_event("end", json!({ "stage": stage, "seconds": seconds }));
    }
}
