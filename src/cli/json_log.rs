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
struct JsonLog {
    state: Mutex<State>,
}

/// Starts the log. The heartbeat has a thread of its own, so it comes however busy the stage is, until the log
/// is dropped.
pub fn start(interval: Duration) -> Arc<dyn Progress> {
    let log = Arc::new(JsonLog::default());
    let weak = Arc::downgrade(&log);
    let heartbeat = move || loop {
        std::thread::sleep(interval);
        let Some(log) = weak.upgrade() else { break };
        log.beat();
    };
    // A process that can start no thread fails at its first stage, with a message.
    let _ = std::thread::Builder::new().spawn(heartbeat);
    log
}

impl JsonLog {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn beat(&self) {
        let State { stage, step, done, total, .. } = &*self.state();
        let memory = machine::peak_memory();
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
        state.step = label.into();
        state.done = 0;
        state.total = total;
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
