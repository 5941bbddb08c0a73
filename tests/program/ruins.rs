//! A ruined corpus does not replace a good one, and an ordinary change does.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};

use semspace::{Build, ErrorKind};
use serde_json::{Value, json};

use crate::support::*;

const FOLDER: &str = r#"
corpus.text.files = "texts"
model.m = { kind = "tfidf", corpus = "text", min_count = 1 }
"#;

fn lines_of(text: &str, range: std::ops::Range<usize>) -> String {
    String::from_iter(text.split_inclusive('\n').take(range.end).skip(range.start))
}

/// A release of ten files, `texts/0.txt` to `texts/9.txt`. The text has more lines than they took.
fn ten_files() -> (Project, String) {
    let project = Project::new(FOLDER);
    let text = generated(4000, 3000.0);
    (0..10).for_each(|day| write_day(&project, &text, day));
    project.build("");
    (project, text)
}

fn write_day(project: &Project, text: &str, day: usize) {
    project.write(&format!("texts/{day}.txt"), lines_of(text, 200 * day..200 * (day + 1)));
}

/// The metrics of the built-in gates that stop a build.
fn failed_gates(project: &Project, changed_file: &str) -> Vec<String> {
    let before = project.current();
    let ran = project.run("build pipeline.toml --json");
    let ran = ran.fails(4, &["[corpus.text]", changed_file, "--accept-changes"]);
    assert_eq!(project.current(), before);
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    let gates = report["built_in_gates"].as_array().unwrap().iter();
    let failed = gates.filter(|gate| gate["passed"] == false);
    failed.map(|gate| gate["metric"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn much_less_text_is_stopped_until_it_is_accepted_once() {
    let project = Project::built(LSA);
    project.write("corpus.txt", lines_of(SAMPLE, 0..150));
    assert_eq!(failed_gates(&project, "corpus.txt (from 17.7 KiB to"), ["tokens"]);
    let build = Build::new(project.path("pipeline.toml")).out(project.path("out"));
    assert_eq!(build.run().unwrap_err().kind(), ErrorKind::Gate);
    project.run("build pipeline.toml --set gate=[] --set model.lsa.dim=4").fails(4, &["less text"]);

    assert!(build.accept_changes().run().unwrap().published());
    let manifest = project.run("inspect out/current --json").json();
    assert!(manifest["built_in_gates"].as_array().unwrap().iter().any(|it| it["accepted"] == true));
    project.write("corpus.txt", lines_of(SAMPLE, 0..160));
    assert_eq!(project.build("")["status"], "published");
}

#[test]
fn a_collapsed_vocabulary_and_text_of_another_kind_are_stopped_at_the_same_size() {
    let project = Project::new(LSA);
    let text = generated(2000, 3000.0);
    project.write("corpus.txt", &text);
    project.build("");
    project.write("corpus.txt", lines_of(&text, 0..40).repeat(50));
    assert_eq!(failed_gates(&project, "corpus.txt"), ["words"]);
    project.write("corpus.txt", lines_of(&text, 0..1900) + &base64_lines(text.len() / 20));
    assert_eq!(failed_gates(&project, "corpus.txt"), ["legibility"]);
    project.write("corpus.txt", text.replace('w', "v"));
    assert_eq!(failed_gates(&project, "corpus.txt"), ["likeness"]);
}

#[test]
fn one_gutted_file_of_ten_is_stopped_and_so_are_files_that_are_gone() {
    let (project, text) = ten_files();
    project.write("texts/10.txt.gz", COMPRESSORS[0](lines_of(&text, 2000..2300).as_bytes()));
    for ruin in ["", "502 Bad Gateway\n"] {
        project.write("texts/4.txt", ruin);
        assert_eq!(failed_gates(&project, "texts/4.txt"), ["gutted_files"]);
    }
    (3..10).for_each(|day| fs::remove_file(project.path(&format!("texts/{day}.txt"))).unwrap());
    assert!(failed_gates(&project, "texts/9.txt (gone").contains(&"tokens".into()));
}

#[test]
fn growth_a_sliding_window_and_an_edited_pipeline_pass() {
    let (project, text) = ten_files();
    let publishes =
        |flags: &str| assert_eq!(project.build(flags)["status"], "published", "{flags}");
    for day in 10..13 {
        write_day(&project, &text, day);
        fs::remove_file(project.path(&format!("texts/{}.txt", day - 10))).unwrap();
        publishes("");
    }
    project.write("texts/9.txt", lines_of(&text, 1800..2200));
    project.write("texts/10.txt", "");
    publishes("");
    for (log, rotated) in [(11, "texts/old.txt"), (12, "texts/old.txt.gz")] {
        let grown = lines_of(&text, 200 * log..200 * log + 250).into_bytes();
        project
            .write(rotated, if rotated.ends_with("gz") { COMPRESSORS[0](&grown) } else { grown });
        project.write(&format!("texts/{log}.txt"), "");
        publishes("");
    }
    project.write("texts/more.txt", text.repeat(3));
    publishes("");
    for edit in ["sample=0.1", "clean_patterns=w1s0", "files=texts/5.txt", "files=corpus.txt"] {
        publishes(&format!("--set corpus.text.{edit}"));
        publishes("");
    }
}

#[test]
fn an_edit_or_a_date_in_the_path_does_not_hide_a_ruin() {
    let project = Project::new(LSA);
    let build =
        |flags: &str| project.run(&format!("build pipeline.toml --set corpus.text.{flags}"));
    project.write("2026-03-01.txt", SAMPLE);
    build("files=2026-03-01.txt").ok();
    project.write("2026-03-02.txt", lines_of(SAMPLE, 0..60));
    build("files=2026-03-02.txt").fails(4, &["less text", "2026-03-02.txt (new"]);
    build("files=2026-03-02.txt --set corpus.text.stem=true").fails(4, &["less text"]);
    project.write("2026-03-01.txt", lines_of(SAMPLE, 0..60));
    project.write("more.txt", "One more line.");
    for files in ["*-01.txt", "['2026-03-01.txt','more.txt']", "['*-01.txt','more.txt']"] {
        build(&format!("files={files}")).fails(4, &["less text"]);
    }
}

#[test]
fn a_variable_a_new_name_or_a_damaged_manifest_does_not_hide_a_ruin() {
    let pipeline = LSA.replace("corpus.txt", "${day}.txt");
    let project = Project::new(&pipeline);
    project.write("monday.txt", SAMPLE);
    project.write("tuesday.txt", lines_of(SAMPLE, 0..60));
    project.build("--set vars.day=monday");
    let build = |day: &str| project.run(&format!("build pipeline.toml --set vars.day={day}"));
    build("tuesday").fails(4, &["less text"]);

    project.write("monday.txt", lines_of(SAMPLE, 0..60));
    project.write("pipeline.toml", pipeline.replace("text", "renamed"));
    build("monday").fails(4, &["[corpus.renamed]", "less text"]);
    project.write("out/current/manifest.json", "");
    build("monday").fails(4, &["[model.lsa]", "less text"]);
}

#[test]
fn fields_that_turn_null_are_stopped_under_a_moving_window_too() {
    let project = Project::new(
        "corpus.text = { files = 'a.jsonl', text = 'body', id = 'key', where = 'at >= ${since}' }
         model.m = { kind = 'tfidf', corpus = 'text', documents = true }",
    );
    let build = |nulled: &str, day: usize| {
        let record = |(at, line)| {
            let mut record = json!({ "key": at, "at": "2026-03-20", "body": line, "other": 1 });
            record[if at % 4 == 0 { nulled } else { "other" }] = Value::Null;
            record.to_string() + "\n"
        };
        project.write("a.jsonl", String::from_iter(SAMPLE.lines().enumerate().map(record)));
        project.run(&format!("build pipeline.toml --set vars.since=2026-03-0{day}"))
    };
    build("other", 1).ok();
    build("body", 2).fails(4, &["without text"]);
    build("key", 3).fails(4, &["without an id"]);
}

#[test]
fn lost_bytes_and_files_fail_a_first_build() {
    let project = Project::new(FOLDER);
    let records =
        String::from_iter(SAMPLE.lines().map(|it| json!({ "text": it }).to_string() + "\n"));
    let text = generated(2000, 3000.0);
    for (name, start, tail) in [
        ("a.txt", text.as_bytes(), vec![0; 50_000]),
        ("a.txt", text.as_bytes(), noise(50_000)),
        ("a.jsonl", records.repeat(5).as_bytes(), vec![0; 50_000]),
    ] {
        project.write(&format!("texts/{name}"), [start, &tail].concat());
        project.run("build pipeline.toml").fails(3, &[name, "max_bad_share"]);
        fs::remove_file(project.path("texts").join(name)).unwrap();
    }
    project.write("texts/a.txt", SAMPLE);
    for answer in ["<!DOCTYPE html><html><h1>503</h1></html>", r#"{"error": "try later"}"#] {
        project.write("texts/b.txt", answer);
        project.run("build pipeline.toml").fails(3, &["texts/b.txt", "1 of 2 files are lost"]);
    }
    assert!(!project.path("out/current").exists());
    let report = project.build("--set corpus.text.max_bad_share=0.5");
    assert_eq!(report["ledger"]["events"]["lost_files"]["count"], 1);
}

#[test]
fn max_drop_takes_the_manifests_figure_when_the_current_artifact_is_damaged() {
    let gate = "[[gate]]\nmodel = 'lsa'\nmetric = 'sts'\ndata = 'pairs.tsv'\nmax_drop = 0.01";
    let project = Project::new(&format!("{LSA}{gate}"));
    project.write("pairs.tsv", labelled(SAMPLE, 100, 1.0));
    let first = project.build("");
    project.write("out/current/lsa.ssm", "damaged");
    let ran = project.run("build pipeline.toml --json --set model.lsa.dim=2").fails(4, &["gate 1"]);
    let report: Value = serde_json::from_str(&ran.out).unwrap();
    assert_eq!(report["gates"][0]["before"], first["gates"][0]["value"]);
    assert_eq!(project.build("")["status"], "published");
    project.run("verify out/current").ok();
}

#[test]
fn a_build_that_leaves_a_damaged_current_fails() {
    let project = Project::built(ALL_KINDS);
    project.build("--set seed=2");
    project.run("rollback").ok();
    project.write("out/current/pmi.ssm", "damaged");
    for flags in ["--set seed=2", "--set seed=3 --only lsa"] {
        let ran = project.run(&format!("build pipeline.toml {flags}"));
        ran.fails(3, &["the current release", "pmi.ssm"]);
    }
}

#[test]
fn a_rollback_holds_until_what_came_with_the_release_changes() {
    let (project, text) = ten_files();
    let good = project.current();
    project.write("texts/spam.txt", "buy now\n".repeat(20));
    project.build("");
    let bad = project.run("rollback --json").json()["from"].clone();
    // A rollback by 0.1.0 left only its mark.
    fs::remove_file(project.path(&format!("out/withdrawn/{}.json", bad.as_str().unwrap())))
        .unwrap();
    assert_eq!(project.build("")["status"], "withdrawn");

    project.write("texts/0.txt", lines_of(&text, 0..201));
    write_day(&project, &text, 10);
    project.write("night.prom", "# HELP semspace_\nsemspace_last_success_timestamp_seconds 77\n");
    project.run("gc --keep 0 --grace 0s").ok();
    let held = project.run("build pipeline.toml --json --metrics night.prom");
    assert_eq!(held.says(&["warning", "stale", "texts/spam.txt"]).json()["status"], "withdrawn");
    assert_eq!(project.current(), good);
    assert_eq!(project.gauge("last_success_timestamp_seconds"), 77.0);
    assert_eq!(project.gauge("withheld"), 1.0);

    fs::rename(project.path("texts/spam.txt"), project.path("texts/renamed.txt")).unwrap();
    assert_eq!(project.build("")["status"], "withdrawn");
    fs::remove_file(project.path("texts/renamed.txt")).unwrap();
    assert_eq!(project.build("--metrics night.prom")["status"], "published");
    assert!(project.gauge("last_success_timestamp_seconds") > 77.0);
}

#[test]
fn a_file_that_is_overwritten_in_mid_build_leaves_nothing_in_the_cache() {
    let slow = "corpus.first.files = 'first.txt'
                corpus.second.files = 'corpus.txt'
                model.m = { kind = 'tfidf', corpus = ['first', 'second'], min_count = 1 }";
    let project = Project::new(slow);
    project.write("first.txt", generated(20_000, 3000.0).repeat(10));
    let path = project.path("corpus.txt");
    let modified = path.metadata().unwrap().modified().unwrap();
    let overwrite = |text: &str| {
        project.write("corpus.txt", text);
        File::open(&path).unwrap().set_modified(modified).unwrap();
    };
    let mut build = project.command("build pipeline.toml --log json --threads 1").spawn().unwrap();
    let mut log = BufReader::new(build.stderr.take().unwrap()).lines().map(Result::unwrap);
    assert!(log.any(|line| line.contains("first/tokenize")));
    signal(&build, "STOP");
    overwrite(&SAMPLE.replace('e', "x"));
    signal(&build, "CONT");
    assert!(log.any(|line| line.contains("changed while it was being read")));
    assert_eq!(build.wait().unwrap().code(), Some(3));

    overwrite(SAMPLE);
    project.build("");
    project.build("--out clean");
    assert_eq!(project.artifacts("out/current"), project.artifacts("clean/current"));
}
