//! Builds that are stopped, killed, continued, or given more text.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

use crate::support::*;

fn cached(project: &Project, stage: &str) -> usize {
    let is_of_stage =
        |file: &&std::path::PathBuf| file.file_name().unwrap().to_str().unwrap().starts_with(stage);
    files_in(&project.path("out/cache")).iter().filter(is_of_stage).count()
}

#[test]
fn each_long_stage_goes_on_after_a_signal_and_ends_in_the_same_bytes() {
    let project = Project::new(ALL_KINDS);
    project.write("corpus.txt", generated(4000, 300.0));
    let flags = "--set model.lsa.tolerance=0 --set model.lsa.max_passes=150 --set model.w2v.epochs=20 \
                 --set model.topics.sweeps=100 --set model.topics.optimize_alpha=true";
    let mut logs = String::new();
    for (stage, step, signals) in [
        ("lsa/svd", "pass", &["HUP"][..]),
        ("topics/gibbs", "sampling", &["INT"]),
        // GNU `timeout` sends its signal twice.
        ("w2v/sgd", "training", &["TERM", "TERM"]),
    ] {
        let mut build = project
            .command(&format!(
                "build pipeline.toml {flags} --log json --heartbeat 1ms --metrics night.prom --threads 1"
            ))
            .spawn()
            .unwrap();
        let mut is_stopped = false;
        for line in BufReader::new(build.stderr.take().unwrap()).lines().map(Result::unwrap) {
            let beat: Value = serde_json::from_str(&line).unwrap();
            let is_at_work = beat["stage"] == stage
                && beat["step"].as_str().is_some_and(|it| it.starts_with(step));
            if is_at_work && !std::mem::replace(&mut is_stopped, true) {
                signals.iter().for_each(|name| signal(&build, name));
            }
            logs += beat["message"].as_str().unwrap_or_default();
        }
        assert_eq!(build.wait().unwrap().code(), Some(75), "{stage}");
        assert_eq!(project.gauge("exit_code"), 75.0);
        fs::remove_file(project.path("night.prom")).unwrap();
    }
    logs += &project.run(&format!("build pipeline.toml {flags} --threads 3")).err;
    assert!(logs.contains("going on after pass") && logs.contains("going on in epoch"), "{logs}");
    assert_eq!(logs.matches("going on").count(), 3, "{logs}");
    assert_eq!(cached(&project, "checkpoint"), 1, "only the chain's stays");
    project.build(&format!("{flags} --out clean"));
    assert_eq!(project.artifacts("out/current"), project.artifacts("clean/current"));
}

#[test]
fn more_sweeps_continue_the_chain_and_fewer_start_it_again() {
    let project =
        Project::new(&ALL_KINDS.replace("held_out = 0.1", "optimize_alpha = true, burn_in = 5"));
    project.write("corpus.txt", generated(300, 100.0) + &generated(400, 100.0).replace('\n', " "));
    for (sweeps, from) in [(13, None), (27, Some(13)), (30, Some(27)), (20, None)] {
        let flags =
            format!("build pipeline.toml --json --only topics --set model.topics.sweeps={sweeps}");
        let [continued, clean] = ["out".into(), format!("clean{sweeps}")]
            .map(|out| project.run(&format!("{flags} --out {out}")));
        let resumed = continued
            .err
            .split("going on after ")
            .nth(1)
            .and_then(|rest| rest.split(' ').next()?.parse().ok());
        assert_eq!(resumed, from);
        assert_eq!(
            continued.json()["artifacts"]["topics"]["blake3"],
            clean.json()["artifacts"]["topics"]["blake3"]
        );
    }
}

/// `SEMSPACE_KILLS=100` is the long form.
#[test]
fn builds_that_are_killed_at_random_moments_leave_current_whole_and_end_in_the_same_bytes() {
    let project = Project::new(ALL_KINDS);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    project.write("corpus.txt", generated(2000, 300.0));
    let flags = |seed: usize| format!("--set seed={seed} --checkpoint-every 3ms");
    let timed = |seed: usize| {
        let start = Instant::now();
        project.build(&flags(seed));
        (start.elapsed(), project.artifacts("out/current"))
    };
    // The third build only publishes.
    let [cold, second] = [0, 1].map(timed);
    let (warm, _) = timed(0);
    let expected = [cold.1, second.1];
    for round in 1..=std::env::var("SEMSPACE_KILLS").map_or(8, |kills| kills.parse().unwrap()) {
        let seed = round % 2;
        let is_cold = round % 4 != 1;
        if is_cold {
            fs::remove_dir_all(project.path("out/cache")).unwrap();
        } else {
            project.build(&format!("{} --only lsa --only topics --only w2v", flags(seed)));
        }
        let threads = [1, 2, 7, 64][(round + round / 4) % 4];
        let command = format!("build pipeline.toml {} --threads {threads}", flags(seed));
        let mut build = project.command(&command).spawn().unwrap();
        std::thread::sleep(if is_cold { cold.0 } else { warm }.mul_f64(random.random()));
        build.kill().unwrap();
        build.wait().unwrap();
        project.run("verify out/current").ok();
        assert!(expected.contains(&project.artifacts("out/current")), "round {round}");
        assert_eq!(timed(seed).1, expected[seed], "round {round}");
    }
}

#[test]
fn only_added_files_are_tokenized_and_removed_ones_leave_the_release() {
    let project = Project::new(&ALL_KINDS.replace("corpus.txt", "texts"));
    let lines = Vec::from_iter(SAMPLE.lines());
    let add =
        |part: usize| project.write(&format!("texts/{part}"), lines[90 * part..][..90].join("\n"));
    let is_as_clean = |out: &str| {
        project.build(&format!("--out {out}"));
        project.artifacts("out/current") == project.artifacts(&format!("{out}/current"))
    };
    [0, 2].into_iter().for_each(add);
    project.build("");
    add(1);
    assert_eq!(project.build("")["stages"][0]["reason"], "texts/1 is new or has changed");
    assert!(cached(&project, "shards") == 3 && is_as_clean("three"));
    fs::remove_file(project.path("texts/0")).unwrap();
    let report = project.build("");
    assert!(
        !stages_run(&report).contains(&"text/tokenize") && report["ledger"]["documents"] == 180
    );
    assert!(is_as_clean("two"));
}

#[test]
fn a_log_that_is_being_appended_to_is_read_up_to_a_whole_record() {
    let text = generated(20_000, 300.0);
    type Record = fn(&str) -> String;
    let formats: [(&str, &str, Record); 3] = [
        ("log.txt", "", |line| format!("{line}\n")),
        ("log.jsonl", "", |line| format!("{{\"text\": \"{line}\"}}\n")),
        ("log.csv", "n,text\n", |line| format!("1,\"{}\"\n", line.replacen(' ', "\n", 2))),
    ];
    for (name, header, record) in formats {
        let project = Project::new(&LSA.replace("corpus.txt", name));
        let records = || text.lines().cycle().map(record);
        project.write(name, header.to_owned() + &String::from_iter(records().take(20_000)));
        let mut log = File::options().append(true).open(project.path(name)).unwrap();
        let has_ended = AtomicBool::new(false);
        let report = std::thread::scope(|scope| {
            scope.spawn(|| {
                let mut rest = String::new();
                for record in records().take_while(|_| !has_ended.load(Ordering::Relaxed)) {
                    let (start, end) = record.split_at(record.len() - 5);
                    log.write_all((std::mem::replace(&mut rest, end.into()) + start).as_bytes())
                        .unwrap();
                    std::thread::sleep(Duration::from_micros(300));
                }
            });
            let ran = project.run("build pipeline.toml --json");
            has_ended.store(true, Ordering::Relaxed);
            ran.says(&["growing files read up to their last whole record"]).json()
        });
        let documents = report["ledger"]["documents"].as_u64().unwrap() as usize;
        assert!(documents >= 20_000 && report["ledger"]["events"]["bad_records"].is_null());
        project.write(name, header.to_owned() + &String::from_iter(records().take(documents)));
        project.build("--out clean");
        assert_eq!(project.artifacts("out/current"), project.artifacts("clean/current"), "{name}");
    }
}
