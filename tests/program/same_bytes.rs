//! The artifacts of every kind of model and scorer keep their recorded hashes.
//!
//! A change that is meant to alter an artifact raises its stage's version, and records the new hash.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use crate::support::*;

/// Compares a build's report with the lines `SIMD PIPELINE ARTIFACT HASH` of `tests/fixtures/hashes.txt`. Floats
/// depend on the kind of processor, so on one that has no lines only the names can be compared.
#[track_caller]
fn assert_has_its_recorded_hashes(pipeline: &str, report: &Value) {
    let artifacts = report["artifacts"].as_object().unwrap().iter();
    let built = BTreeMap::from_iter(
        artifacts.map(|(name, it)| (&**name, &it["blake3"].as_str().unwrap()[..16])),
    );
    let lines =
        include_str!("../fixtures/hashes.txt").lines().map(|line| Vec::from_iter(line.split(' ')));
    let lines = Vec::from_iter(lines.filter(|cells| cells[1] == pipeline));
    let recorded_on = |simd: &str| {
        BTreeMap::from_iter(
            lines.iter().filter(|cells| cells[0] == simd).map(|cells| (cells[2], cells[3])),
        )
    };
    match recorded_on(report["simd"].as_str().unwrap()) {
        recorded if recorded.is_empty() => assert!(built.keys().eq(recorded_on("avx2").keys())),
        recorded => assert_eq!(built, recorded, "{pipeline}"),
    }
}

#[test]
fn small_pipelines_with_every_kind_keep_their_hashes() {
    let project = Project::new(ALL_KINDS);
    assert_has_its_recorded_hashes("all-kinds", &project.build(""));
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    std::os::unix::fs::symlink(fixtures, project.path("fixtures")).unwrap();
    for name in ["format-1", "format-1-scorers", "format-2-search"] {
        let built =
            project.run(&format!("build fixtures/{name}/pipeline.toml --out {name} --json"));
        assert_has_its_recorded_hashes(name, &built.json());
    }
}
