//! Checks on real corpora and STS sets. Run them with
//! `SEMSPACE_DATA=DIR cargo test --test program -- --ignored`.

use std::io::Read;
use std::path::Path;

use serde_json::Value;

use crate::support::*;

/// A project in which `data` is the real data.
fn project() -> Project {
    let data = std::env::var("SEMSPACE_DATA").expect("SEMSPACE_DATA names the data folder");
    let project = Project::empty();
    std::os::unix::fs::symlink(Path::new(&data).canonicalize().unwrap(), project.path("data"))
        .unwrap();
    project
}

fn figure(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn eval_reproduces_the_official_baseline() {
    let project = project();
    let eval =
        |year: &str| project.run(&format!("eval baseline data/sts/{year}-test --json")).json();
    let result = eval("2012");
    let sets = [
        ("MSRpar", 0.4334),
        ("MSRvid", 0.2996),
        ("SMTeuroparl", 0.4542),
        ("OnWN", 0.5864),
        ("SMTnews", 0.3908),
    ];
    for (set, (name, official)) in result["sets"].as_array().unwrap().iter().zip(sets) {
        let allowed = if name == "OnWN" { 1e-3 } else { 1e-4 };
        assert!(
            set["name"] == name && (figure(&set["pearson"]) - official).abs() < allowed,
            "{set}"
        );
    }
    let (later, last) = (eval("2015"), eval("2016"));
    let totals =
        [&result["all"], &result["allnrm"], &result["mean"], &later["mean"], &last["mean"]];
    for (found, official) in totals.into_iter().zip([0.3110, 0.6732, 0.4356, 0.5871, 0.5133]) {
        assert!((figure(found) - official).abs() < 2e-4, "{found} for {official}");
    }
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn the_shipped_pipeline_learns_from_the_start_of_each_corpus_within_its_budget() {
    let project = project();
    for name in ["europarl-en", "simplewiki", "enwiki", "tatoeba", "captions"]
        .map(|name| format!("corpora/{name}.txt.xz"))
    {
        let (file, mut text) =
            (std::fs::File::open(project.path("data").join(&name)).unwrap(), Vec::new());
        liblzma::read::XzDecoder::new(file).take(12 << 20).read_to_end(&mut text).unwrap();
        project.write(&format!("reduced/{name}"), text);
    }
    let mut command = project.command("build --json --memory 160M --set model.topics.sweeps=40");
    command
        .arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("pipelines/spaces.toml"))
        .env("SEMSPACE_DATA", "reduced");
    let report = finish(&mut command, b"").json();
    assert!(figure(&report["peak_memory"]) < f64::from(160 << 20), "{}", report["peak_memory"]);
    assert!(figure(&report["artifacts"]["topics"]["metrics"]["coherence"]) > 0.1);

    let videos = |model: &str| {
        figure(
            &project
                .run(&format!("eval {model} data/sts/2012-train/STS.input.MSRvid.txt --json"))
                .json()["mean"],
        )
    };
    for model in ["lsa", "words"] {
        assert!(videos(&format!("out/current/{model}.ssm")) > videos("baseline") + 0.1, "{model}");
    }
    let near = project.run("neighbors out/current/words.ssm france").ok();
    assert!(near.contains("spain") && near.contains("italy"), "{near}");
}
