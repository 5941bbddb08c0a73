//! Stages that run at once, and the trace of their tasks.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};

use serde_json::Value;

use crate::support::*;

fn trace(project: &Project, flags: &str) -> (Value, Vec<Value>) {
    let report = project.build(&format!("--trace trace.json {flags}"));
    let trace: Value = serde_json::from_slice(&project.read("trace.json")).unwrap();
    let events = trace["traceEvents"].as_array().unwrap().iter();
    (report, events.filter(|event| event["ph"] == "X").cloned().collect())
}

fn end(event: &Value) -> f64 {
    figure(&event["ts"]) + figure(&event["dur"])
}

#[test]
fn no_task_starts_before_its_inputs_have_ended_and_no_more_run_than_there_are_threads() {
    let project = Project::new(ALL_KINDS);
    project.write("corpus.txt", generated(20_000, 1500.0));
    for threads in [1, 3] {
        let (report, events) = trace(&project, &format!("--threads {threads} --out out{threads}"));
        let by_id = BTreeMap::from_iter(events.iter().map(|it| (it["args"]["id"].as_u64(), it)));
        for event in &events {
            let start = figure(&event["ts"]);
            let inputs = event["args"]["inputs"].as_array().unwrap();
            assert!(inputs.iter().all(|id| end(by_id[&id.as_u64()]) <= start + 1.0), "{event}");
            assert!(!inputs.is_empty() || start == 0.0, "{event}");
            let at_work =
                events.iter().filter(|it| figure(&it["ts"]) <= start && start + 1.0 < end(it));
            assert!(at_work.count() <= threads, "{event}");
        }
        for stage in stages_run(&report) {
            assert!(events.iter().any(|event| event["cat"] == stage), "{stage}");
        }
        let busy = events.iter().map(|event| figure(&event["dur"])).sum::<f64>() / 1e6;
        assert!(threads > 1 || (0.0..busy).contains(&figure(&report["parallel_seconds"])));
    }
}

#[test]
fn a_cut_for_many_cores_has_more_tasks_and_the_same_bytes() {
    let project = Project::new(&LSA.replace("dim = 16", "dim = 250\nmax_passes = 2"));
    project.write("corpus.txt", generated(20_000, 400.0));
    let products = ["--out few", "--out many --cut-for 64"].map(|flags| {
        let (_, events) = trace(&project, &format!("--threads 1 {flags}"));
        events.iter().filter(|event| event["name"] == "lsa/svd/multiply").count()
    });
    assert_eq!(products, [2 * 3, 2 * 72]);
    assert_eq!(project.artifacts("few/current"), project.artifacts("many/current"));
}

#[test]
fn independent_models_run_at_once_and_each_has_its_heartbeat_with_the_time_left() {
    let project = Project::new(ALL_KINDS);
    project.write("corpus.txt", generated(4000, 300.0));
    let endless = |model| {
        format!(
            "--only {model} --set model.{model}.tolerance=0 --set model.{model}.max_passes=1000"
        )
    };
    let flags = format!("{} {} --threads 2 --memory 4G", endless("lsa"), endless("words"));
    let command = format!("build pipeline.toml {flags} --log json --heartbeat 1ms");
    let mut build = project.command(&command).spawn().unwrap();
    let mut log = BufReader::new(build.stderr.take().unwrap()).lines();
    let mut waited_for = vec!["lsa/svd", "words/svd"];
    while !waited_for.is_empty() {
        let event: Value = serde_json::from_str(&log.next().unwrap().unwrap()).unwrap();
        assert!(
            event["event"] != "end" || !event["stage"].as_str().unwrap().ends_with("/svd"),
            "{event}"
        );
        waited_for.retain(|stage| event["stage"] != *stage || !event["seconds_left"].is_number());
    }
    signal(&build, "TERM");
    log.for_each(drop);
    assert_eq!(build.wait().unwrap().code(), Some(75));
    let resumed = project.run(&format!("build pipeline.toml {flags} --dry-run --json")).json();
    assert_eq!(stages_run(&resumed), ["lsa/svd", "lsa/artifact", "words/svd", "words/artifact"]);
}
