//! Which stages have to run, and why, by comparison with the current release.

use serde_json::Value;

use super::graph::{Graph, PlannedStage};
use super::launch::Ran;
use crate::release::manifest::{Manifest, StageRecord};

/// A record for each stage of the schedule, as things stand before it runs.
pub fn records(graph: &Graph, schedule: &[usize], current: Option<&Manifest>) -> Vec<StageRecord> {
    let before = |name: &str| current?.stages.iter().find(|record| record.name == name);
    let has_changed =
        |stage: &&PlannedStage| before(&stage.name).is_none_or(|old| old.key != stage.job.key());
    let record = |&index: &usize| {
        let stage = &graph.stages[index];
        let inputs = stage.inputs.iter().map(|&input| &graph.stages[input]);
        let cached = stage.job.is_cached();
        let why = || reason(stage, before(&stage.name), inputs.clone().find(has_changed));
        StageRecord {
            name: stage.name.clone(),
            key: stage.job.key(),
            settings: stage.job.settings(),
            inputs: inputs.clone().map(|input| input.name.clone()).collect(),
            cached,
            reason: (!cached).then(why),
            seconds: 0.0,
            parallel_seconds: None,
            memory: None,
            peak_memory: None,
        }
    };
    schedule.iter().map(record).collect()
}

/// Enters in a stage's record that it has run.
pub fn note_run(record: &mut StageRecord, ran: &Ran) {
    record.cached = false;
    record.reason.get_or_insert_with(|| "its output in the cache was damaged".into());
    record.seconds += ran.seconds;
    record.parallel_seconds = ran.parallel_seconds;
    record.memory = ran.memory;
    record.peak_memory = ran.peak_memory;
}

fn reason(
    stage: &PlannedStage,
    before: Option<&StageRecord>,
    changed_input: Option<&PlannedStage>,
) -> String {
    let Some(before) = before else { return "not built before".into() };
    if before.key == stage.job.key() {
        return "its output is missing from the cache".into();
    }
    if let Some(changes) = changes(&before.settings, &stage.job.settings()) {
        return changes;
    }
    match (stage.job.as_read().map(|read| read.pending()).as_deref(), changed_input) {
        (Some([file]), _) => format!("{} is new or has changed", file.name.display()),
        (Some([file, others @ ..]), _) => {
            let first = file.name.display();
            format!("{first} and {} more files are new or have changed", others.len())
        }
        (_, Some(input)) => format!("its input {} has changed", input.name),
        _ if !stage.job.own_files().is_empty() => {
            "a file that it reads, this program or the processor has changed".into()
        }
        _ if before.inputs.len() != stage.inputs.len() => "it has other inputs".into(),
        _ => "its inputs, this program or the processor have changed".into(),
    }
}

fn changes(before: &Value, now: &Value) -> Option<String> {
    let describe = |(key, value): (&String, &Value)| match (&before[key], value) {
        (old, new) if old == new => None,
        (_, Value::Array(_)) => Some(format!("{key} changed")),
        (old, new) => Some(format!("{key} changed from {old} to {new}")),
    };
    let changes = Vec::from_iter(now.as_object()?.iter().filter_map(describe));
    (!changes.is_empty()).then(|| changes.join("; "))
}
