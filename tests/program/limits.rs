//! What a build says it will take, and what it does on a machine that has less.

use std::process::Command;

use crate::support::*;

/// Runs a script in which `$0` is the program.
fn shell(project: &Project, runner: &[&str], script: &str) -> Ran {
    let mut command = Command::new(runner[0]);
    command.args(&runner[1..]).args(["-c", script, env!("CARGO_BIN_EXE_semspace")]);
    let ended = command.current_dir(project.path("")).output().unwrap();
    let [out, err] = [ended.stdout, ended.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: ended.status.code().expect("not ended by a signal"), out, err }
}

#[test]
fn a_dry_run_estimates_memory_and_disk_from_a_sample() {
    let project = Project::new(
        &ALL_KINDS.replace("topics = 12, sweeps = 10", "topics = 12000, sweeps = 1, warm_up = 0"),
    );
    project.write("corpus.txt", generated(25_000, 3000.0));
    // So small a budget takes a third of the text as its sample.
    let plan = project
        .run("build pipeline.toml --dry-run --json --memory 58M")
        .says(&["warning: the build needs about"])
        .json();
    assert!(plan["fits"] == false && !project.path("out").exists());
    let refusal = project.run("build pipeline.toml --memory 58M").fails(2, &["too small"]).err;
    let needed: f64 =
        refusal.split("--memory ").nth(1).unwrap().split('M').next().unwrap().parse().unwrap();
    let ratio = figure(&plan["estimate"]["memory"]) / (needed * 1048576.0);
    assert!((0.8..1.3).contains(&ratio), "{ratio}");
    let exact = project.run("build pipeline.toml --dry-run --json").json();
    assert!(exact["fits"] == true && figure(&exact["estimate"]["memory"]) == needed * 1048576.0);

    project.build("");
    let files =
        ["out/cache", "out/current"].map(|folder| files_below(&project.path(folder))).concat();
    let ratio = figure(&plan["estimate"]["disk"])
        / files.iter().map(|file| file.metadata().unwrap().len() as f64).sum::<f64>();
    assert!((0.7..1.6).contains(&ratio), "{ratio}");
}

#[test]
fn a_low_limit_on_files_ends_in_success_or_a_message_and_leaves_current() {
    let project = Project::built(LSA);
    let before = project.artifacts("out/current");
    let build = |limit: &str, flags: &str| {
        shell(
            &project,
            &["sh"],
            &format!(
                "exec 3>&- 4>&- 5>&-; ulimit {limit} && exec \"$0\" build pipeline.toml {flags}"
            ),
        )
    };
    build("-f 4", "--set seed=2").fails(1, &["ulimit -f"]);
    build("-n 6", "--set seed=2").fails(1, &["ulimit -n"]);
    assert_eq!(project.artifacts("out/current"), before);
    SAMPLE.lines().enumerate().for_each(|(at, line)| project.write(&format!("many/{at:03}"), line));
    build("-n 32", "--set corpus.text.files=many --threads 2").ok();
    assert_eq!(project.artifacts("out/current"), before);
}

#[test]
#[ignore = "needs Linux, and leave to mount in a namespace of its own"]
fn a_full_or_read_only_disk_ends_in_a_message_and_leaves_current() {
    let project = Project::new(ALL_KINDS);
    let after = |change: &str| {
        let script = format!(
            "mkdir -p out && mount -t tmpfs -o size=32m none out && \"$0\" build pipeline.toml >/dev/null 2>&1 && {change} || exit 99
             \"$0\" build pipeline.toml --set seed=2 --set model.pmi.window=9; code=$?
             \"$0\" verify out/current && exit $code; exit 98"
        );
        shell(&project, &["unshare", "--map-root-user", "--mount", "sh"], &script)
    };
    after("mount -o remount,ro,bind out").fails(1, &["Read-only", "permissions"]);
    let leave = |free: usize| {
        format!("{{ cat /dev/zero >out/filler 2>/dev/null; truncate -s -{free}K out/filler; }}")
    };
    after(&leave(8)).fails(1, &["the build needs about", "free some disk space"]);
    let ends = Vec::from_iter((0..3000).step_by(100).map(|free| after(&leave(free))));
    assert!(
        ends.iter()
            .all(|ran| ran.code == 0 || ran.code == 1 && ran.err.contains("free some disk space")),
        "{ends:?}"
    );
    assert!(
        ends.iter().any(|ran| ran.err.contains("No space left")) && ends.last().unwrap().code == 0
    );
}
