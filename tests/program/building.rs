//! The cache, the release and its manifest.

use std::fs;

use crate::support::*;

#[test]
fn the_demo_finds_its_subjects_and_can_be_run_again() {
    let project = Project::empty();
    let tour = project.run("demo --json").json();
    let near = Vec::from_iter(
        tour["neighbors"][2]["neighbors"].as_array().unwrap().iter().map(|n| &n["word"]),
    );
    let law = "court jury trial lawyer verdict evidence prison police defendant suspect prosecutor witness crime guilty sentence innocent law appeal";
    assert!(near.iter().all(|word| law.split(' ').any(|term| *word == term)), "{near:?}");
    let score = |pair: usize| tour["scores"][pair]["score"].as_f64().unwrap();
    assert!(score(0).min(score(1)) > 0.8 && score(2).max(score(3)) < 0.3);
    assert!(project.run("demo").ok().contains("model-written"));

    project.write("mine.txt", generated(500, 100.0));
    project.run("build semspace-demo/pipeline.toml --out out --set vars.text=mine.txt --set vars.size=20").ok();
    assert_eq!(project.run("inspect out/current/lsa.ssm --json").json()["dim"], 20);

    project.write("semspace-demo/corpus.txt", "my own edits");
    project.run("demo").fails(2, &["overwrite"]);
    assert_eq!(project.read("semspace-demo/corpus.txt"), b"my own edits");
}

#[test]
fn a_second_build_runs_no_stage_and_publishes_nothing() {
    let project = Project::new(ALL_KINDS);
    let first = project.build("");
    let second = project.build("--threads 3");
    assert_eq!(stages_run(&first).len(), 14, "models share their common stages");
    assert!(stages_run(&second).is_empty());
    assert_eq!((&first["status"], &second["status"]), (&"published".into(), &"unchanged".into()));
    assert_eq!(first["folder"], second["folder"]);
}

#[test]
fn a_change_reruns_only_what_depends_on_it() {
    let project = Project::built(ALL_KINDS);
    for (change, expected) in [
        ("model.lsa.dim=8", &["lsa/svd", "lsa/artifact"][..]),
        ("model.lsa.dim=8 --set model.lsa.rank=16", &["lsa/artifact"]),
        ("model.words.precision=int8", &["words/artifact"]),
        ("model.words.smoothing=0.75", &["words/svd", "words/artifact"]),
        ("model.topics.inference_alpha=0.5", &["topics/artifact"]),
    ] {
        assert_eq!(stages_run(&project.build(&format!("--set {change}"))), expected, "{change}");
    }
    project.write("renamed.txt", SAMPLE);
    assert!(stages_run(&project.build("--set corpus.text.files=renamed.txt")).is_empty());
}

#[test]
fn a_smaller_dim_truncates_the_same_svd() {
    let project = Project::built(LSA);
    let vector = || {
        project.feed("embed out/current/lsa.ssm - --json", "planet").json()["vector"]
            .as_array()
            .unwrap()
            .clone()
    };
    project.build("--set model.lsa.weighting=sum");
    let whole = vector();
    project.build("--set model.lsa.weighting=sum --set model.lsa.rank=16 --set model.lsa.dim=5");
    assert_eq!(vector(), whole[..5]);
}

#[test]
fn a_dry_run_says_what_would_run_and_why_and_writes_nothing() {
    let project = Project::new(LSA);
    let plan = |flags: &str| project.run(&format!("build pipeline.toml --dry-run {flags}")).ok();
    assert_eq!(plan("").matches("not built before").count(), 4);
    assert!(!project.path("out").exists());
    project.build("");
    assert_eq!(plan("").matches("cached").count(), 4);
    let changed = plan("--set model.lsa.dim=4");
    assert!(
        changed.contains("rank changed from 16 to 4") && changed.contains("cached  lsa/vocabulary"),
        "{changed}"
    );
    project.write("corpus.txt", SAMPLE.replace("planet", "world"));
    assert!(plan("").contains("corpus.txt is new or has changed"));
    assert!(plan("").contains("its input lsa/vocabulary has changed"));
}

#[test]
fn only_builds_one_model_and_never_publishes_part_of_a_release() {
    let project = Project::new(ALL_KINDS);
    let partial = project.build("--only lsa");
    assert!(partial["status"] == "partial" && !project.path("out/current").exists());
    assert_eq!(project.artifacts(partial["folder"].as_str().unwrap()).len(), 1);
    project.build("");
    let report = project.build("--only lsa --set model.lsa.dim=3");
    assert!(report["status"] == "published" && project.artifacts("out/current").len() == 6);
    project.run("build pipeline.toml --only topic").fails(2, &["did you mean `topics`"]);
}

#[test]
fn the_manifest_accounts_for_the_input() {
    let project = Project::built(LSA);
    let manifest = project.run("inspect out/current --json").json();
    let input = &manifest["corpora"]["text"]["inputs"][0];
    assert_eq!(input["blake3"], blake3::hash(SAMPLE.as_bytes()).to_string());
    assert_eq!(manifest["ledger"]["bytes"], SAMPLE.len());
    assert_eq!(manifest["ledger"]["documents"], SAMPLE.lines().count());
    assert_eq!(
        manifest["ledger"]["tokens"],
        project.run("tokens corpus.txt").ok().split_whitespace().count()
    );
    assert_eq!(
        manifest["artifacts"]["lsa"]["blake3"],
        project.artifacts("out/current")["lsa"].to_string()
    );
    assert_eq!(
        project.run("inspect out/current/lsa.ssm --json").json()["origin"]["inputs"][0],
        *input
    );
    assert!(project.run("inspect out").ok().contains("corpus.txt"));
}

#[test]
fn damage_in_the_cache_or_the_release_is_mended_by_the_next_build() {
    let project = Project::built(ALL_KINDS);
    let expected = project.artifacts("out/current");
    let cached = files_below(&project.path("out/cache")).into_iter();
    let cached = cached.filter(|file| !file.ends_with("hashes"));
    for file in cached.chain([project.path("out/current/lsa.ssm")]) {
        let mut bytes = fs::read(&file).unwrap();
        bytes[70] ^= 1;
        fs::write(file, bytes).unwrap();
    }
    project.run("build pipeline.toml").says(&["is damaged, and is built again"]).ok();
    assert_eq!(project.artifacts("out/current"), expected);
}

#[test]
fn a_rank_below_dim_gives_a_narrower_model_and_a_warning() {
    let project = Project::new(ALL_KINDS);
    project.write("corpus.txt", "red green\nblue sky\ngreen sky grass\n".repeat(20));
    for _also_when_cached in 0..2 {
        project.run("build pipeline.toml").says(&["warning: lsa: the matrix has rank 3"]).ok();
    }
    assert_eq!(project.run("inspect out/current/lsa.ssm --json").json()["dim"], 3);
    assert!(project.feed("score out/current/lsa.ssm -", "red\tgreen").numbers()[0] > 0.0);
}

#[test]
fn one_document_is_enough_to_score_with_and_what_had_no_effect_is_said() {
    let project = Project::new(ALL_KINDS);
    let flags = "--set corpus.text.document=file --set model.pmi.shift=1e6 --set model.topics.optimize_alpha=true --set model.topics.held_out=0";
    project
        .run(&format!("build pipeline.toml {flags}"))
        .says(&["pmi: the matrix is all zeros", "never optimized"])
        .ok();
    assert!(project.feed("score out/current/lsa.ssm -", "the ship\ta ship").numbers()[0] > 0.0);
}

#[test]
fn a_corpus_with_nothing_to_learn_from_fails_with_the_reason() {
    let project = Project::new(ALL_KINDS);
    for (text, reason) in [
        ("", "no documents"),
        ("\n \n... !\n", "no documents"),
        ("every word once", "min_count"),
        ("lantern\nlantern\n", "all zeros"),
    ] {
        project.write("corpus.txt", text);
        project.run("build pipeline.toml").fails(3, &[reason]);
        assert!(!project.path("out/current").exists());
    }
}
