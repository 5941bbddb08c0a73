//! Models with `follow = true`, from one night to the next.

use std::fs;
use std::time::Instant;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use semspace::{Artifact, Embedding};
use serde_json::{Value, json};

use crate::support::*;

/// `lsa` has more documents than words and `wide` has fewer. `words` has more words than contexts, and `square` fewer.
const PIPELINE: &str = r#"
corpus.text.files = "texts"
corpus.long = { files = "texts", passages = 400, document = "file" }

[model]
lsa = { kind = "lsa", corpus = "text", dim = 12, follow = true }
wide = { kind = "lsa", corpus = "long", dim = 12, weighting = "fold_in", follow = true }
words = { kind = "wordspace", corpus = "text", dim = 12, features = 100, follow = true }
square = { kind = "wordspace", corpus = "text", dim = 12, precision = "int8", follow = true }
w2v = { kind = "word2vec", corpus = "text", dim = 12, epochs = 8, sample = 0, follow = true }
search = { kind = "search", corpus = "text", dim = 12, follow = true }
topics = { kind = "lda", corpus = "text", topics = 12, sweeps = 30, follow = true }
"#;
const MODELS: [&str; 7] = ["lsa", "wide", "words", "square", "w2v", "search", "topics"];
const AFRESH: &str = "--set model.lsa.follow=false --set model.wide.follow=false --set model.words.follow=false \
    --set model.square.follow=false --set model.w2v.follow=false --set model.search.follow=false \
    --set model.topics.follow=false";

/// Lines on twelve subjects, which have runs of lines to themselves. A word belongs to one subject.
fn text(seed: u64, lines: usize) -> String {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut line = |number: usize| {
        let subject = (number / 20 + seed as usize) % 12;
        let words =
            (0..20).map(|_| format!("s{subject}w{} ", 80f64.powf(random.random()) as usize));
        String::from_iter(words) + "\n"
    };
    (0..lines).map(&mut line).collect()
}

fn first_night(flags: &str) -> (Project, Value) {
    let project = Project::new(PIPELINE);
    project.write("texts/0", text(0, 2400));
    let report = project.build(flags);
    (project, report)
}

fn open(report: &Value, project: &Project, model: &str) -> Artifact {
    Artifact::open(project.path(report["folder"].as_str().unwrap()).join(format!("{model}.ssm")))
        .unwrap()
}

fn in_full(embedding: Embedding) -> Vec<f32> {
    let Embedding::Sparse(indices, values) = embedding else { return embedding.values().into() };
    let mut full = vec![0.0; 2000];
    indices.into_iter().zip(values).for_each(|(index, value)| full[index as usize] = value);
    full
}

/// The mean cosine of some unseen texts' vectors in two releases.
fn kept(project: &Project, reports: [&Value; 2], model: &str) -> f32 {
    let [a, b] = reports.map(|report| open(report, project, model));
    let texts = text(99, 240);
    let of_text = |text| cosine(&in_full(a.embed(text).unwrap()), &in_full(b.embed(text).unwrap()));
    texts.lines().map(of_text).sum::<f32>() / 240.0
}

#[test]
fn the_first_night_is_a_fresh_build_and_the_next_stays_in_its_space() {
    let (project, first) = first_night("");
    project.build(&format!("{AFRESH} --out fresh"));
    assert_eq!(project.artifacts("out/current"), project.artifacts("fresh/current"));

    project.write("texts/1", text(1, 100) + &"s3w1 s3w2 newcomer s3w3 s3w4\n".repeat(8));
    let second = project.build("");
    let fresh = project.build(&format!("{AFRESH} --out fresh"));
    for model in MODELS {
        let artifact = &second["artifacts"][model];
        assert_eq!(artifact["parent"]["blake3"], first["artifacts"][model]["blake3"]);
        assert_eq!(artifact["parent"]["release"], first["release"]);
        assert_eq!(
            artifact["metrics"]["continued"],
            json!((model != "w2v").then_some(true)),
            "{model}"
        );
        let continuity = figure(&artifact["parent"]["continuity"]);
        assert!(continuity > if model == "w2v" { 0.85 } else { 0.95 }, "{model}: {continuity}");
        let [followed, anew] =
            [&second, &fresh].map(|later| kept(&project, [&first, later], model));
        assert!(
            followed > if model == "w2v" { 0.9 } else { 0.97 } && anew < 0.9,
            "{model}: {followed} {anew}"
        );

        // A fresh build is the oracle for the scores, which no rotation changes.
        let [followed, anew] = [&second, &fresh].map(|report| open(report, &project, model));
        for pair in [("s1w1 s1w5 s2w1", "s1w2 s4w3"), ("newcomer", "s3w9 s3w5 s3w1")] {
            let [a, b] = [&followed, &anew].map(|model| model.score(pair.0, pair.1).unwrap());
            assert!((a - b).abs() < 0.03 || model == "topics", "{model}: {a} {b}");
        }
    }
    for model in ["lsa", "wide", "words", "square"] {
        let [followed, anew] =
            [&second, &fresh].map(|report| &report["artifacts"][model]["metrics"]);
        let [own, other] = [followed, anew].map(|it| figure(&it["sum_of_squared_singular_values"]));
        assert!(
            own > 0.999 * other && figure(&followed["passes"]) < figure(&anew["passes"]),
            "{model}: {followed} {anew}"
        );
    }
    let hits = |out: &str| {
        project
            .feed(&format!("similar {out}/current/search.ssm --lines --json"), "newcomer s3w2\n")
            .json()
    };
    let [followed, anew] = ["out", "fresh"].map(|out| hits(out)["similar"][0].clone());
    assert!(
        followed["id"] == anew["id"]
            && (figure(&followed["score"]) - figure(&anew["score"])).abs() < 0.01
    );
}

#[test]
fn an_unchanged_night_publishes_nothing_even_without_its_cache_and_an_edit_repeats_no_training() {
    let (project, _) = first_night("");
    project.write("texts/1", text(1, 50));
    let second = project.build("");
    let again = project.build("");
    assert!(again["status"] == "unchanged" && stages_run(&again).is_empty());

    let edited = project.build("--set model.lsa.precision=f16 --set model.topics.documents=true");
    let trained = |report: &Value| {
        stages_run(report).iter().any(|it| it.ends_with("svd") || it.ends_with("gibbs"))
    };
    assert!(edited["status"] == "published" && !trained(&edited));
    assert_eq!(edited["artifacts"]["words"], second["artifacts"]["words"]);

    let before = project.artifacts("out/current");
    fs::remove_dir_all(project.path("out/cache")).unwrap();
    let restored = project.build("--set model.lsa.precision=f16 --set model.topics.documents=true");
    assert!(restored["status"] == "unchanged" && !trained(&restored));

    // What is lost has to be made again for the models that change, and only for those.
    let reverted = project.build("--set model.topics.documents=true");
    assert!(
        stages_run(&reverted).contains(&"lsa/svd")
            && kept(&project, [&second, &reverted], "lsa") > 0.99
    );
    let after = project.artifacts("out/current");
    assert!(MODELS.iter().all(|&model| (before[model] == after[model]) == (model != "lsa")));
}

#[test]
fn other_settings_other_text_or_a_lost_chain_train_afresh_and_say_so() {
    let (project, first) = first_night("");
    let flags = "--set model.lsa.dim=14 --set model.words.window=2 --set model.topics.topics=13 --set model.square.kind=lsa";
    let ran = project.run(&format!("build pipeline.toml --json {flags}")).says(&[
        "lsa: it was trained afresh, since `dim` has changed, and then aligned to its parent",
        "words: it was trained afresh, since `window` has changed",
        "topics: it was trained afresh, since `topics` has changed",
        "square: it was trained afresh, since `kind` has changed",
    ]);
    let second = ran.json();
    for (model, least) in [("lsa", 0.9), ("words", 0.95), ("topics", 0.8), ("square", 0.9)] {
        assert!(kept(&project, [&first, &second], model) > least, "{model}");
    }

    fs::remove_dir_all(project.path("out/cache")).unwrap();
    project.write("texts/1", text(1, 50));
    let ran = project.run(&format!("build pipeline.toml --json {flags}"));
    let third = ran
        .says(&["topics: it was trained afresh, since its parent has no chain in the cache"])
        .json();
    assert!(
        third["artifacts"]["lsa"]["metrics"]["continued"] == true
            && kept(&project, [&second, &third], "topics") > 0.9
    );

    project.write("texts/2", text(2, 1200).replace('w', "x"));
    let ran = project.run(&format!("build pipeline.toml --json --accept-changes {flags}"));
    let fourth =
        ran.says(&["search: it was trained afresh, since its text has a drift of 0.3"]).json();
    assert_eq!(fourth["artifacts"]["topics"]["metrics"]["continued"], false);
}

#[test]
fn text_that_is_removed_or_changed_leaves_every_model() {
    let (project, _) = first_night("");
    project.write("texts/1", text(1, 60) + &"s3w1 s3w2 zanzibar s3w3\n".repeat(30));
    project.build("");
    let has_it = |model: &str| {
        project.read(&format!("out/current/{model}.ssm")).windows(8).any(|it| it == b"zanzibar")
    };
    assert!(MODELS.into_iter().all(has_it));
    project.write("texts/1", text(1, 60));
    let followed = project.build("");
    assert!(!MODELS.into_iter().any(has_it));
    assert!(
        !String::from_utf8(project.read("out/current/report.html")).unwrap().contains("zanzibar")
    );
    let metrics = &followed["artifacts"]["topics"]["metrics"];
    let documents = figure(&metrics["training_documents"]) + figure(&metrics["held_out_documents"]);
    assert!(metrics["continued"] == true && documents == 2460.0);
}

#[test]
fn a_document_that_topics_were_trained_on_is_never_held_out() {
    let flags = "--set model.topics.held_out=0.3";
    let (project, first) = first_night(flags);
    // It comes first, and so moves every document to another place.
    project.write("texts/-", "s1w1 s1w2 s1w3\n");
    let second = project.build(flags);
    let [before, now] = [first, second].map(|it| it["artifacts"]["topics"]["metrics"].clone());
    let added = |metric: &str| figure(&now[metric]) - figure(&before[metric]);
    assert!(
        [(0.0, 1.0), (3.0, 0.0)].contains(&(added("training_tokens"), added("held_out_documents"))),
        "{now}"
    );
}

#[test]
fn the_same_nights_give_the_same_bytes_on_any_threads_and_across_kills() {
    let (project, _) = first_night("--threads 1");
    project.build("--out other --threads 7");
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let kills = std::env::var("SEMSPACE_KILLS").map_or(6, |kills| kills.parse().unwrap());
    for night in 1..=kills / 2 {
        project.write(&format!("texts/{night}"), text(night, 40));
        let start = Instant::now();
        project.build("--threads 1");
        let time = start.elapsed();
        for threads in [2, 64] {
            let command = format!(
                "build pipeline.toml --out other --threads {threads} --checkpoint-every 1ms"
            );
            let mut build = project.command(&command).spawn().unwrap();
            std::thread::sleep(time.mul_f64(0.6 * random.random::<f64>()));
            build.kill().unwrap();
            build.wait().unwrap();
        }
        project.build("--out other --threads 3");
        assert_eq!(
            project.artifacts("out/current"),
            project.artifacts("other/current"),
            "night {night}"
        );
        project.run("gc other --keep 1 --grace 0s").ok();
    }
}

#[test]
fn after_a_rollback_the_restored_release_is_followed_and_a_damaged_parent_comes_from_the_cache() {
    let (project, first) = first_night("");
    project.write("texts/bad", text(1, 50));
    project.build("");
    project.write("texts/worse", text(2, 50));
    project.build("");
    project.run(&format!("rollback out --to {}", first["release"].as_str().unwrap())).ok();
    assert_eq!(project.build("")["status"], "withdrawn");

    ["bad", "worse"]
        .iter()
        .for_each(|name| fs::remove_file(project.path(&format!("texts/{name}"))).unwrap());
    assert_eq!(project.build("")["status"], "unchanged");
    project.write("texts/good", text(3, 50));
    project.write("out/current/lsa.ssm", "gone");
    let mended = project.build("");
    for model in ["lsa", "topics"] {
        let artifact = &mended["artifacts"][model];
        assert!(
            artifact["parent"]["blake3"] == first["artifacts"][model]["blake3"]
                && artifact["metrics"]["continued"] == true
        );
    }
}

#[test]
fn a_gate_on_continuity_passes_a_first_night_and_stops_a_new_space() {
    let project = Project::new(&format!(
        "{PIPELINE}[[gate]]\nmodel = 'lsa'\nmetric = 'continuity'\nmin = 0.98\n"
    ));
    project.write("texts/0", text(0, 2400));
    assert_eq!(project.build("")["gates"][0]["value"], 1.0);
    project.write("texts/1", text(1, 50));
    project
        .run("build pipeline.toml --set model.lsa.follow=false")
        .fails(4, &["continuity of lsa is", "0.98 or more"]);
    let second = project.build("");
    assert_eq!(second["gates"][0]["value"], second["artifacts"]["lsa"]["parent"]["continuity"]);

    project.write("out/current/lsa.ssm", "damaged");
    project.write("texts/2", text(2, 50));
    let third = project.build("");
    assert_eq!(third["gates"][0]["value"], third["artifacts"]["lsa"]["parent"]["continuity"]);
}

#[test]
fn follow_can_be_turned_on_and_off_without_changing_what_does_not_follow() {
    let (project, _) = first_night(AFRESH);
    assert_eq!(project.build("")["status"], "unchanged");

    // This model shares its SVD with one that is unchanged.
    project
        .write("twin.toml", "model.twin = { kind = 'lsa', corpus = 'text', dim = 12, power = 1 }");
    fs::remove_dir_all(project.path("out/cache")).unwrap();
    project.build("--config twin.toml");
    project.build("--config twin.toml --out fresh");
    assert_eq!(project.artifacts("out/current"), project.artifacts("fresh/current"));

    project.write("texts/1", text(1, 50));
    project.build("");
    project.run("rollback out").ok();
    assert_eq!(project.build("")["status"], "withdrawn");
    assert_eq!(project.build(AFRESH)["status"], "published");
}

#[test]
fn a_night_keeps_to_the_budget_that_a_refusal_names() {
    let (project, _) = first_night("");
    project.write("texts/1", text(1, 50));
    let refused = project.run("build pipeline.toml --memory 40M").fails(2, &["too small"]).err;
    let mebibytes: u64 =
        refused.split("--memory ").nth(1).unwrap().split('M').next().unwrap().parse().unwrap();
    let peak = project.build(&format!("--memory {mebibytes}M"))["peak_memory"].as_u64();
    assert!(peak.is_none_or(|peak| peak < mebibytes << 20), "{peak:?} in {mebibytes}M");
}

#[test]
fn follow_is_refused_where_it_cannot_keep_the_coordinates() {
    let project = Project::new(ALL_KINDS);
    project
        .run("build pipeline.toml --set model.pmi.follow=true")
        .fails(2, &["`pmi` cannot follow"]);
    project.write(
        "more.toml",
        "model.s = { kind = 'search', corpus = 'text', models = 'lsa', follow = true }",
    );
    project
        .run("build pipeline.toml --config more.toml")
        .fails(2, &["`lsa`, which does not follow"]);
}

#[test]
fn a_release_of_the_first_format_can_be_followed() {
    let project = Project::empty();
    let fixture = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    std::os::unix::fs::symlink(&fixture, project.path("fixtures")).unwrap();
    let manifest: Value =
        serde_json::from_slice(&fs::read(fixture.join("format-1/release/manifest.json")).unwrap())
            .unwrap();
    let release = format!("releases/{}", manifest["release"].as_str().unwrap());
    for file in files_in(&fixture.join("format-1/release")) {
        project.write(
            &format!("out/{release}/{}", file.file_name().unwrap().display()),
            fs::read(&file).unwrap(),
        );
    }
    std::os::unix::fs::symlink(release, project.path("out/current")).unwrap();
    let flags = "--set model.words.follow=true --set model.topics.follow=true";
    let report =
        project.run(&format!("build fixtures/format-1/pipeline.toml --json {flags}")).json();
    for model in ["words", "topics"] {
        assert_eq!(
            report["artifacts"][model]["parent"]["blake3"],
            manifest["artifacts"][model]["blake3"]
        );
    }
    assert!(figure(&report["artifacts"]["words"]["parent"]["continuity"]) > 0.99);
    assert_eq!(report["artifacts"]["topics"]["metrics"]["continued"], false);
}
