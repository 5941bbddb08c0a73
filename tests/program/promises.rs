//! Same bytes, bounded memory, and never a broken release.

use std::io::{BufRead, BufReader};
use std::process::Child;

use crate::support::*;

fn large_project() -> Project {
    let project = Project::new(ALL_KINDS);
    project.write("corpus.txt", generated(45_000, 1500.0));
    project
}

/// Follows each refusal's advice, starting from nothing, and returns the budget in MiB that does.
fn smallest_budget(project: &Project, flags: &str) -> u64 {
    let mut budget = 1;
    for _ in 0..3 {
        let ran = project.run(&format!("build pipeline.toml --memory {budget}M {flags}"));
        if ran.code == 0 {
            return budget;
        }
        let advice = ran.fails(2, &["too small"]).err;
        budget =
            advice.split("--memory ").nth(1).unwrap().split('M').next().unwrap().parse().unwrap();
    }
    panic!("the budgets that were named did not do");
}

#[test]
fn artifacts_are_the_same_at_any_thread_count_and_budget_and_keep_to_the_budget() {
    let project = large_project();
    project.build("--threads 1 --memory 8G");
    let expected = project.artifacts("out/current");
    assert_eq!(expected.len(), 6);
    for threads in [2, 7, 64] {
        project.build(&format!("--threads {threads} --memory 8G --out large{threads}"));
        assert_eq!(
            project.artifacts(&format!("large{threads}/current")),
            expected,
            "{threads} threads"
        );
    }
    let budget = smallest_budget(&project, "--threads 7 --out small");
    assert!(budget < 64, "{budget}");
    assert_eq!(project.artifacts("small/current"), expected);
    for (threads, budget) in [(7, budget), (7, budget + 40), (64, budget + 60), (2, 700)] {
        let flags = format!("--threads {threads} --memory {budget}M --out small{budget}");
        let report = project.build(&flags);
        assert_eq!(project.artifacts(&format!("small{budget}/current")), expected);
        assert!(report["peak_memory"].as_u64().is_none_or(|peak| peak < budget << 20), "{report}");
    }
}

#[test]
fn text_in_which_no_word_repeats_keeps_to_the_budget() {
    let project = Project::new(&LSA.replace("min_count = 2", "min_count = 1\nmax_words = 10"));
    let word = |n: usize| {
        String::from_iter(
            (0..4).map(|place| char::from_digit((n / 36usize.pow(place) % 36) as u32, 36).unwrap()),
        )
    };
    project.write(
        "corpus.txt",
        String::from_iter((0..1_500_000).map(|n| word(n) + ["\n", " "][(n % 50).min(1)])),
    );
    for (threads, budget) in [(1, 57), (3, 118)] {
        let report =
            project.build(&format!("--threads {threads} --memory {budget}M --out out{threads}"));
        assert!(
            report["peak_memory"].as_u64().is_none_or(|peak| peak < budget << 20),
            "{}",
            report["peak_memory"]
        );
    }
}

#[test]
fn how_the_text_is_split_into_files_leaves_no_trace() {
    let project = Project::built(ALL_KINDS);
    for (number, lines) in Vec::from_iter(SAMPLE.lines()).chunks(17).enumerate() {
        project.write(
            &format!("parts/{number:02}"),
            COMPRESSORS[number % 4](lines.join("\r\n").as_bytes()),
        );
    }
    project.build("--set corpus.text.files=parts --out split");
    assert_eq!(project.artifacts("split/current"), project.artifacts("out/current"));
}

#[test]
fn the_seed_changes_what_is_random_and_nothing_else() {
    let project = Project::built(ALL_KINDS);
    let report = project.build("--set seed=2");
    let expected = [
        "lsa/svd",
        "lsa/artifact",
        "words/svd",
        "words/artifact",
        "topics/gibbs",
        "topics/artifact",
        "w2v/sgd",
        "w2v/artifact",
    ];
    assert_eq!(stages_run(&report), expected);
}

#[test]
fn a_model_too_large_for_the_budget_is_refused_before_any_heavy_stage() {
    let project = Project::new(ALL_KINDS);
    let flags = "--set model.topics.topics=40000 --set model.topics.sweeps=1";
    let refused = project.run(&format!("build pipeline.toml --memory 100M {flags}"));
    let log = refused.fails(2, &["too small for topics/", "--memory"]).err;
    assert!(!log.contains("artifact: done"), "{log}");
    assert!(smallest_budget(&project, flags) > 100);
}

/// Starts a build that takes a while, and waits until it is sampling.
fn start_slow_build(project: &Project, sweeps: u32) -> Child {
    let flags = format!("build pipeline.toml --set model.topics.sweeps={sweeps}");
    let mut child = project.command(&flags).spawn().unwrap();
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("sweep 10")));
    child
}

#[test]
fn a_stopped_or_killed_build_leaves_the_release_whole_and_the_next_one_right() {
    let project = Project::built(ALL_KINDS);
    let before = project.artifacts("out/current");
    let mut build = start_slow_build(&project, 1_000_000);
    project.run("build pipeline.toml").fails(75, &["another build"]);
    signal(&build, "TERM");
    assert_eq!(build.wait().unwrap().code(), Some(75));

    let mut build = start_slow_build(&project, 1_000_000);
    build.kill().unwrap();
    build.wait().unwrap();
    project.run("verify out/current").ok();
    assert_eq!(project.artifacts("out/current"), before);

    project.build("--set model.topics.sweeps=15");
    project.build("--set model.topics.sweeps=15 --out clean");
    assert_eq!(project.artifacts("out/current"), project.artifacts("clean/current"));
    assert!(files_in(&project.path("out/cache/.scratch")).is_empty());
}

#[test]
fn a_failed_build_leaves_the_current_release_alone() {
    let project = Project::built(LSA);
    let before = project.artifacts("out/current");
    project.write("corpus.txt", "");
    project.run("build pipeline.toml").fails(3, &["empty"]);
    assert_eq!(project.artifacts("out/current"), before);
    assert_eq!(files_in(&project.path("out/releases")).len(), 1);
}
