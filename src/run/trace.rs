//! Records what ran when, and what each piece of work had to wait for.
//!
//! Every moment at which a build works belongs to one event: a task, or the serial code between two sets of tasks.
//! So the events are the build's whole graph, and can be replayed on any number of cores.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

/// The index of an event in its trace.
pub type EventId = usize;

pub struct Trace {
    start: Instant,
    events: Mutex<Vec<Event>>,
}

pub struct Event {
    pub name: String,
    pub stage: Arc<str>,
    pub start: Instant,
    pub duration: Duration,
    /// The events that had to end before this one could start.
    pub inputs: Vec<EventId>,
    /// The part of it that its own threads could share.
    pub parallel: Duration,
    /// The worker that ran it, on a cluster.
    pub worker: Option<String>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Trace {
    pub fn starting_at(start: Instant) -> Self {
        Self { start, events: Mutex::default() }
    }

    /// The trace in Chrome's format. A process there is a worker, and a thread is a row in which events do not overlap.
    pub fn to_json(&self) -> Value {
        let events = lock(&self.events);
        let mut in_order = Vec::from_iter(events.iter().enumerate());
        in_order.sort_by_key(|(_, event)| event.start);
        let mut workers = Vec::<(Option<&str>, Vec<Instant>)>::new();
        let mut written = Vec::new();
        for (id, event) in in_order {
            let worker = event.worker.as_deref();
            let process = workers.iter().position(|it| it.0 == worker).unwrap_or_else(|| {
                let name = json!({ "name": worker.unwrap_or("semspace") });
                let pid = workers.len();
                written
                    .push(json!({ "ph": "M", "name": "process_name", "pid": pid, "args": name }));
                workers.push((worker, Vec::new()));
                pid
            });
            let row_ends = &mut workers[process].1;
            let row = row_ends.iter().position(|&end| end <= event.start).unwrap_or(row_ends.len());
            row_ends.resize(row_ends.len().max(row + 1), event.start);
            row_ends[row] = event.start + event.duration;
            written.push(json!({
                "ph": "X",
                "name": event.name,
                "cat": event.stage,
                "pid": process,
                "tid": row,
                "ts": event.start.duration_since(self.start).as_micros() as u64,
                "dur": event.duration.as_micros() as u64,
                "args": { "id": id, "inputs": event.inputs, "parallel": event.parallel.as_micros() as u64 },
            }));
        }
        json!({ "traceEvents": written, "displayTimeUnit": "ms" })
    }
}

/// One line of control, such as a stage's own code or a task. It is one event from each resumption to the next pause.
pub struct Strand {
    trace: Option<Arc<Trace>>,
    pub stage: Arc<str>,
    name: String,
    open: Mutex<Open>,
}

struct Open {
    start: Instant,
    inputs: Vec<EventId>,
    parallel: Duration,
}

impl Strand {
    /// The line of control of a whole build. Without a trace, nothing is recorded.
    pub fn root(trace: Option<Arc<Trace>>) -> Arc<Self> {
        let start = trace.as_ref().map_or_else(Instant::now, |trace| trace.start);
        let open = Mutex::new(Open { start, inputs: Vec::new(), parallel: Duration::ZERO });
        Arc::new(Self { trace, stage: "build".into(), name: "build".into(), open })
    }

    /// A strand that starts now, after the events `inputs`.
    pub fn branch(&self, stage: Arc<str>, name: String, inputs: Vec<EventId>) -> Arc<Self> {
        let open = Mutex::new(Open { start: Instant::now(), inputs, parallel: Duration::ZERO });
        Arc::new(Self { trace: self.trace.clone(), stage, name, open })
    }

    /// The name of this strand's tasks of one kind.
    pub fn task_name(&self, kind: &str) -> String {
        if kind.is_empty() { self.stage.to_string() } else { format!("{}/{kind}", self.stage) }
    }

    pub fn add_parallel(&self, time: Duration) {
        if self.trace.is_some() {
            lock(&self.open).parallel += time;
        }
    }

    pub fn pause(&self) -> EventId {
        let mut open = lock(&self.open);
        self.record(Event {
            name: self.name.clone(),
            stage: self.stage.clone(),
            start: open.start,
            duration: open.start.elapsed(),
            inputs: std::mem::take(&mut open.inputs),
            parallel: open.parallel,
            worker: None,
        })
    }

    pub fn resume(&self, inputs: Vec<EventId>) {
        *lock(&self.open) = Open { start: Instant::now(), inputs, parallel: Duration::ZERO };
    }

    pub fn record(&self, event: Event) -> EventId {
        let Some(trace) = &self.trace else { return 0 };
        let mut events = lock(&trace.events);
        events.push(event);
        events.len() - 1
    }
}
