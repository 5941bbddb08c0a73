//! Inputs that are small on disk and large in memory, and the one figure that a refusal names.

use serde_json::json;

use crate::support::*;

const TFIDF: &str = r#"
corpus.c = { files = "in", max_bad_share = 1 }
model.m = { kind = "tfidf", corpus = "c", min_count = 1 }
"#;

#[track_caller]
fn assert_builds_within(project: &Project, mebibytes: u64) {
    let report = project.build(&format!("--memory {mebibytes}M"));
    let peak = report["peak_memory"].as_u64();
    assert!(peak.is_none_or(|peak| peak < mebibytes << 20), "{peak:?} in {mebibytes}M");
}

/// The budget in MiB that a refusal names, which has to come before any model is built.
#[track_caller]
fn advice(project: &Project, mebibytes: u64) -> u64 {
    let refused = project.run(&format!("build pipeline.toml --memory {mebibytes}M"));
    let log = refused.fails(2, &["too small"]).err;
    assert!(!log.contains("artifact: done"), "{log}");
    log.split("--memory ").nth(1).unwrap().split('M').next().unwrap().parse().unwrap()
}

#[test]
fn a_record_of_very_many_small_parts_keeps_to_the_budget() {
    let objects = vec![r#"{"a":1}"#; 450_000].join(",");
    let keys = Vec::from_iter((0..100_000).map(|key| format!(r#""k{key}":{{"a":"b"}}"#))).join(",");
    for (name, text) in [
        ("a.jsonl", format!("{{\"text\": \"a b\", \"parts\": [{objects}]}}\n")),
        ("a.jsonl", format!("{{\"text\": \"a b\", \"parts\": {{{keys}}}}}\n")),
        ("a.csv", format!("id,text\n1,a b\n2,{}\n3,b c\n", ",".repeat(3_500_000))),
    ] {
        let project = Project::new(TFIDF);
        project.write(&format!("in/{name}"), text);
        assert_builds_within(&project, 72);
    }
}

#[test]
fn a_long_record_is_refused_once_with_a_budget_that_does() {
    let project = Project::new(TFIDF);
    let long = json!({ "text": generated(1000, 300.0).repeat(100) });
    project.write("in/a.jsonl", format!("{{\"text\": \"a b\"}}\n{long}\n"));
    assert_builds_within(&project, advice(&project, 57));
}

#[test]
fn gates_keep_to_the_budget_or_are_refused_before_the_work() {
    let gate = |model: &str| {
        format!("[[gate]]\nmodel = '{model}'\nmetric = 'sts'\ndata = 'pairs.tsv'\nmin = -1\n")
    };
    let many = Project::new(&(LSA.to_owned() + &gate("lsa")));
    many.write("pairs.tsv", labelled(SAMPLE, 250, 1.0).repeat(1200));
    assert_builds_within(&many, 57);

    let long = Project::new(&format!("{LSA}[scorer.best]\nmodels = 'lsa'\n{}", gate("best")));
    let words = Vec::from_iter(SAMPLE.split_whitespace());
    let text = |start: usize| words[start..start + 1900].join(" ");
    let pairs = (0..12).map(|at| format!("{}\t{}\t{}\n", text(at), text(100 * at), at % 5));
    long.write("pairs.tsv", String::from_iter(pairs));
    assert_builds_within(&long, advice(&long, 57));
}

#[test]
fn many_small_files_keep_to_the_budget() {
    let project = Project::new(TFIDF);
    for (at, line) in generated(5000, 300.0).lines().enumerate() {
        project.write(&format!("in/{at}.txt"), line);
    }
    let enough = advice(&project, 30);
    assert_builds_within(&project, enough);
    project.write("in/new.txt", "one more line");
    assert_builds_within(&project, enough + 1);
}

#[test]
#[cfg(target_os = "linux")]
fn a_budget_above_the_machines_limit_does_not_fit() {
    let plan = Project::new(LSA).run("build pipeline.toml --dry-run --json --memory 500T");
    assert_eq!(plan.says(&["warning", "500.0 TiB"]).json()["fits"], false);
}
