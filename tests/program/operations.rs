//! Unattended builds: gates, `rollback`, `gc`, logs and metrics.

use std::fs::{self, File};
use std::time::{Duration, SystemTime};

use semspace::{Artifact, Build, ErrorKind};
use serde_json::{Value, json};

use crate::support::*;

fn first_lines(count: usize) -> String {
    Vec::from_iter(SAMPLE.lines().take(count)).join("\n")
}

#[test]
fn a_failed_gate_exits_with_4_keeps_the_candidate_and_leaves_current() {
    let gates = "[[gate]]\nmodel = 'lsa'\nmetric = 'tokens'\nmax_drop = '10%'\n\
                 [[gate]]\nmodel = 'lsa'\nmetric = 'sts'\ndata = 'pairs.tsv'\nmin = 0.3";
    let project = Project::new(&format!("{LSA}{gates}"));
    project.write("pairs.tsv", labelled(SAMPLE, 100, 1.0));
    let first = project.build("");
    let mean = &project.run("eval out/current/lsa.ssm pairs.tsv --json").json()["mean"];
    assert!(first["gates"][0]["floor"].is_null() && first["gates"][1]["value"] == *mean);

    project.write("corpus.txt", first_lines(200));
    for _ in 0..2 {
        let ran = project.run("build pipeline.toml --json").fails(4, &["gate 1", "tokens of lsa"]);
        let report: Value = serde_json::from_str(&ran.out).unwrap();
        assert!(report["status"] == "rejected" && report["gates"][1]["passed"] == true);
        assert_eq!(figure(&report["gates"][0]["before"]), figure(&first["ledger"]["tokens"]));
        project.run(&format!("verify {}", report["folder"].as_str().unwrap())).ok();
    }
    assert_eq!(project.current(), first["release"]);
    assert_eq!(files_in(&project.path("out/candidates")).len(), 1);
    let build = Build::new(project.path("pipeline.toml")).out(project.path("out"));
    assert_eq!(build.run().unwrap_err().kind(), ErrorKind::Gate);

    project.write("out/current/manifest.json", "damaged, but not the model");
    project.run("build pipeline.toml").fails(4, &["gate 1"]);

    project.write("corpus.txt", first_lines(280));
    assert_eq!(project.build("")["status"], "published");
    project.write("pairs.tsv", labelled(SAMPLE, 100, -1.0));
    project.run("build pipeline.toml").fails(4, &["gate 2", "sts of lsa"]);
}

#[test]
fn gates_take_coherence_and_word_sets_and_wrong_ones_are_refused_at_once() {
    let project = Project::new(ALL_KINDS);
    project
        .write("words.tsv", "judge\tjury\t9\njudge\toven\t1\nship\tplanet\t2\ncourt\ttrial\t8\n");
    let build = |gate: &str| {
        project.write("gate.toml", format!("gate = [{{ {gate} }}]"));
        project.run("build pipeline.toml --config gate.toml --json")
    };
    for (gate, expected) in [
        ("model = 'topic', metric = 'tokens', min = 1", "did you mean `topics`"),
        ("model = 'lsa', metric = 'coherence', min = 0", "no such figure"),
        ("model = 'lsa', metric = 'tokens'", "no limit"),
        ("model = 'lsa', metric = 'tokens', max_drop = '200%'", "no share"),
        ("model = 'topics', metric = 'coherence', max_drop = 5", "\"5%\""),
        ("model = 'lsa', metric = 'sts', min = 0", "no `data`"),
        ("model = 'lsa', metric = 'sts', data = 'words.tsv', min = 0", "no set here suits"),
    ] {
        build(gate).fails(2, &["gate.toml:1", expected]);
        assert!(!project.path("out").exists());
    }
    build("model = 'topics', metric = 'coherence', min = 1.1").fails(4, &["coherence of topics"]);
    assert!(!project.path("out/current").exists());
    let report =
        build("model = 'lsa', metric = 'word_similarity', data = 'words.tsv', min = -1").json();
    let result = project.run("eval out/current/lsa.ssm words.tsv --json").json();
    assert_eq!(report["gates"][0]["value"], result["word_sets"][0]["spearman"]);
}

#[test]
fn a_rollback_outlasts_unchanged_builds_and_gc() {
    let project = Project::new(LSA);
    let build = |dim: usize| project.build(&format!("--set model.lsa.dim={dim}"));
    let ids = [2, 3].map(|dim| build(dim)["release"].clone());
    assert_eq!(project.run("rollback --json").json(), json!({ "from": ids[1], "to": ids[0] }));
    project.run("rollback").fails(2, &["no earlier release"]);
    assert!(build(3)["status"] == "withdrawn" && build(2)["status"] == "unchanged");
    assert_eq!(project.current(), ids[0]);

    assert_eq!(build(4)["status"], "published");
    assert_eq!(project.run("rollback out --json").json()["to"], ids[0]);
    project.run(&format!("rollback --to {}", ids[1].as_str().unwrap())).ok();
    assert_eq!(build(3)["status"], "unchanged");
    let old = format!("out/releases/{}/lsa.ssm", ids[0].as_str().unwrap());
    project.write(&old, "damaged");
    project.run("rollback").fails(3, &["lsa.ssm", "--to"]);

    project.run("gc --keep 0 --grace 0s").ok();
    assert_eq!(files_in(&project.path("out/releases")).len(), 1);
    assert!(build(4)["status"] == "withdrawn" && project.current() == ids[1]);
    fs::remove_file(project.path("out/current")).unwrap();
    project.run("build pipeline.toml --set model.lsa.dim=4").fails(2, &["--republish"]);
    assert_eq!(project.build("--set model.lsa.dim=4 --republish")["status"], "published");
    project.run("rollback elsewhere").fails(2, &["no build"]);
    assert!(!project.path("elsewhere").exists());
}

#[test]
fn gc_spares_what_is_current_recent_or_the_users_and_an_open_reader_goes_on() {
    let project = Project::new(LSA);
    let build = |dim: usize| project.build(&format!("--set model.lsa.dim={dim}"));
    let folder = |report: Value| report["folder"].as_str().unwrap().to_owned();
    let oldest = folder(build(2));
    let reader = Artifact::open(project.path("out/current/lsa.ssm")).unwrap();
    let expected = project.feed("score out/current/lsa.ssm -", "the judge\ta ship").ok();
    let annotated = folder(build(3));
    for file in files_below(&project.path("out/cache")) {
        let last_week = SystemTime::now() - Duration::from_secs(7 * 86_400);
        File::open(file).unwrap().set_modified(last_week).unwrap();
    }
    build(4);
    let own = [&*format!("{annotated}/notes.txt"), "out/releases/mine/a.ssm", "out/cache/my.ssc"]
        .map(String::from);
    own.iter().for_each(|file| project.write(file, "mine"));

    let gc = |flags: &str| project.run(&format!("gc --json {flags}")).json();
    let removed = |report: Value| report["removed"].as_array().unwrap().clone();
    assert_eq!(removed(gc("--keep 1 --dry-run")).len(), 4, "two SVDs and their artifacts");
    assert_eq!(removed(gc("--keep 1")).len(), 4);
    assert_eq!(removed(gc("--keep 1 --grace 0s")), [json!(oldest)]);
    assert!(!project.path(&oldest).exists() && stages_run(&build(4)).is_empty());
    assert_eq!(format!("{:.6}\n", reader.score("the judge", "a ship").unwrap()), expected);

    let most = gc("")["kept_bytes"].as_u64().unwrap() - 1;
    assert_eq!(removed(gc(&format!("--max-size {most}"))).len(), 1);
    project.run("gc --max-size 0 --grace 0s").says(&["has to stay"]).ok();
    project.run("verify out/current").ok();
    assert!(own.iter().all(|file| project.path(file).exists()) && stages_run(&build(4)).len() == 4);

    fs::create_dir(project.path("other")).unwrap();
    std::os::unix::fs::symlink("../out/cache", project.path("other/cache")).unwrap();
    let running = File::open(project.path("out/cache")).unwrap();
    running.lock().unwrap();
    for command in ["gc", "rollback", "build pipeline.toml --out other"] {
        project.run(command).fails(75, &["another build"]);
    }
}

#[test]
fn the_log_is_json_with_a_heartbeat_and_the_metrics_keep_the_last_success() {
    let project =
        Project::new(&format!("{ALL_KINDS}[[gate]]\nmodel = 'lsa'\nmetric = 'tokens'\nmin = 9"));
    let build = |code: i32| {
        let ran =
            project.run("build pipeline.toml --log json --heartbeat 1ms --metrics night.prom");
        let log = ran.fails(code, &[]).err;
        Vec::from_iter(log.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()))
    };
    let sample = |name: &str, labels: &str| {
        let page = project.read("night.prom");
        let start = format!("semspace_{name}{{build=\"night\"{labels}}} ");
        let mut lines = str::from_utf8(&page).unwrap().lines();
        lines.find_map(|line| line.strip_prefix(&start)).map(|value| value.parse::<f64>().unwrap())
    };
    let log = build(0);
    assert!(log.iter().any(|line| line["event"] == "end" && line["stage"] == "lsa/svd"));
    assert!(log.iter().any(|line| line["event"] == "heartbeat" && line["time"].is_string()));
    let manifest = project.run("inspect out/current --json").json();
    assert_eq!(
        sample("model_metric", ",model=\"topics\",metric=\"coherence\""),
        manifest["artifacts"]["topics"]["metrics"]["coherence"].as_f64()
    );
    assert_eq!(sample("gate_passed", ",gate=\"1\",model=\"lsa\",metric=\"tokens\""), Some(1.0));
    assert!(sample("last_success_timestamp_seconds", "") > Some(1e9));

    project.run("build pipeline.toml --metrics corpus.txt").fails(2, &["holds no metrics"]);
    project.write("texts/a.txt", SAMPLE);
    let beside =
        || project.build("--set corpus.text.files=texts --metrics texts/m.prom")["status"].clone();
    assert_eq!([beside(), beside()], ["published", "unchanged"]);

    project.write(
        "night.prom",
        "# HELP semspace_\nsemspace_last_success_timestamp_seconds{build=\"night\"} 77\n",
    );
    project.write("corpus.txt", "");
    assert!(build(3).iter().any(|line| line["event"] == "error"));
    assert_eq!(
        ["exit_code", "last_success_timestamp_seconds"].map(|name| sample(name, "")),
        [Some(3.0), Some(77.0)]
    );
    project
        .run("build pipeline.toml --metrics none/night.prom")
        .fails(2, &["folder does not exist"]);
}

#[test]
fn gc_keeps_good_releases_before_withdrawn_ones_and_those_with_a_link() {
    let project = Project::new(LSA);
    let build = |seed: usize| project.build(&format!("--set seed={seed}"))["release"].clone();
    let ids = [1, 2, 3].map(build);
    project.run("rollback").ok();
    build(4);
    let pinned = format!("releases/{}/lsa.ssm", ids[0].as_str().unwrap());
    std::os::unix::fs::symlink(pinned, project.path("out/pinned.ssm")).unwrap();
    project.run("gc --keep 2 --grace 0s").ok();
    project.run("verify out/pinned.ssm").ok();
    assert_eq!(project.run("rollback --json").json()["to"], ids[1]);
}

#[test]
fn an_early_refusal_shows_in_the_metrics() {
    let project = Project::new(LSA);
    for flags in
        ["--memory lots", "--no-such-flag", "--scheduler tcp://127.0.0.1:1", "--set seed=x"]
    {
        project.build("--metrics night.prom");
        project.run(&format!("build pipeline.toml --metrics night.prom {flags}")).fails(2, &[]);
        assert_eq!(project.gauge("exit_code"), 2.0, "{flags}");
    }
}

#[test]
fn a_build_on_another_machine_is_left_alone_where_flock_does_not_reach_it() {
    let project = Project::built(LSA);
    let claim = "out/cache/.claim-elsewhere-7-7-abcdef";
    let in_use = "out/cache/.scratch/half-written";
    [claim, in_use].iter().for_each(|file| project.write(file, ""));
    for command in ["build pipeline.toml", "gc", "rollback"] {
        project.run(command).fails(75, &["another build"]);
    }
    assert!(project.path(in_use).exists());
    let long_ago = SystemTime::now() - Duration::from_secs(600);
    File::open(project.path(claim)).unwrap().set_modified(long_ago).unwrap();
    project.run("gc").ok();
    assert!(!project.path(in_use).exists() && !project.path(claim).exists());
}
