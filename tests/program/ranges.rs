//! A large file is read in ranges, and gives what it gives when it is read from front to back.

use std::fs;

use serde_json::{Value, json};

use crate::support::*;

const TFIDF: &str = r#"
corpus.c = { files = "in" }
model.m = { kind = "tfidf", corpus = "c", min_count = 2 }
"#;

fn parts(project: &Project) -> usize {
    let files = files_below(&project.path("out/cache"));
    files
        .iter()
        .filter(|file| {
            file.to_str().unwrap().contains("shards-")
                && file.parent().unwrap().extension().is_some()
        })
        .count()
}

/// About 13 MB of lines, with blank and empty ones among them.
fn lines() -> Vec<String> {
    let text = generated(3000, 2000.0);
    let line = |(at, line): (usize, &str)| match at % 997 {
        0 => String::new(),
        500 if at > 70_000 => "...".into(),
        _ => format!("{line} n{}", at % 5000),
    };
    text.lines().cycle().take(95_000).enumerate().map(line).collect()
}

/// gzip cannot be read from the middle.
fn whole_and_ranged(project: &Project, text: &[u8], flags: &str) -> [Ran; 2] {
    project.write("in", COMPRESSORS[0](text));
    let whole = project.run(&format!("build pipeline.toml --json --out whole {flags}"));
    project.write("in", text);
    [whole, project.run(&format!("build pipeline.toml --json --threads 3 {flags}"))]
}

#[test]
fn ranges_give_the_bytes_and_the_ledger_of_the_whole_file() {
    let lines = lines();
    let plain = "\u{feff}".to_owned() + &lines.join("\r\n");
    let record = |(at, line): (usize, &String)| match at {
        80_000 => "{\"text\": broken\n".into(),
        _ => format!("{}\n", json!({ "text": line })),
    };
    let records = String::from_iter(lines.iter().enumerate().map(record));
    for (text, flags) in [(&plain, ""), (&plain, "--set corpus.c.document=block"), (&records, "")] {
        let project = Project::new(TFIDF);
        let [whole, ranged] = whole_and_ranged(&project, text.as_bytes(), flags).map(Ran::json);
        assert!(parts(&project) > 3, "{flags}");
        assert_eq!(ranged["ledger"], whole["ledger"]);
        assert_eq!(ranged["artifacts"]["m"]["blake3"], whole["artifacts"]["m"]["blake3"]);
        assert_eq!(
            ranged["corpora"]["c"]["inputs"][0]["blake3"],
            blake3::hash(text.as_bytes()).to_string()
        );
    }
}

#[test]
fn an_error_in_a_late_range_has_its_line_in_the_file() {
    let document = |(at, line): (usize, &String)| {
        let end = if at == 90_000 { "" } else { "</doc>\n" };
        format!("<doc id=\"{at}\" title=\"t\">\n{line}\n{end}")
    };
    let text = String::from_iter(lines().iter().enumerate().map(document));
    for ran in whole_and_ranged(&Project::new(TFIDF), text.as_bytes(), "") {
        ran.fails(3, &["in:270001", "has no </doc>"]);
    }
}

#[test]
fn a_cache_can_be_moved_and_a_lost_or_damaged_part_is_made_again() {
    let project = Project::new(TFIDF);
    project.write("in", lines().join("\n"));
    let hash = |report: &Value| report["artifacts"]["m"]["blake3"].clone();
    let expected = hash(&project.build("--set model.m.tf=log --out clean"));
    project.build("--out first");
    fs::rename(project.path("first"), project.path("out")).unwrap();
    let entries = files_in(&project.path("out/cache"));
    let is_parts =
        |it: &&std::path::PathBuf| it.is_dir() && it.to_str().unwrap().contains("shards-");
    let parts = entries.iter().find(is_parts).unwrap();
    fs::remove_file(parts.join("1")).unwrap();
    assert_eq!(stages_run(&project.build("--set model.m.tf=sqrt")), ["c/tokenize", "m/artifact"]);
    let mut bytes = fs::read(parts.join("2")).unwrap();
    bytes[70] ^= 1;
    fs::write(parts.join("2"), bytes).unwrap();
    let mended = project.run("build pipeline.toml --json --set model.m.tf=log");
    assert_eq!(hash(&mended.says(&["is damaged, and is built again"]).json()), expected);
    project.run("gc --max-size 0 --grace 0s").ok();
    assert!(!parts.exists());
}

#[test]
fn so_are_the_shards_that_phrases_rewrite() {
    let project = Project::new(&format!("{LSA}phrases = true"));
    project.write("corpus.txt", SAMPLE.repeat(20));
    project.build("");
    let shards = files_below(&project.path("out/cache"))
        .into_iter()
        .find(|it| it.ends_with("shards"))
        .unwrap();
    fs::remove_file(&shards).unwrap();
    assert!(stages_run(&project.build("--set model.lsa.tf=log")).contains(&"lsa/vocabulary"));
    fs::write(&shards, "cut").unwrap();
    project.run("build pipeline.toml --set model.lsa.tf=sqrt").says(&["is built again"]).ok();
}

#[test]
fn of_a_log_that_has_grown_only_the_last_range_is_read_again() {
    let project = Project::new(TFIDF);
    let text = lines().join("\n");
    project.write("in", &text);
    project.build("");
    let grown = text.clone() + " and on\nA new line, and a new line.\n";
    let changed = grown.replacen("w1s0", "w3s0", 1) + "More.\n";
    for (text, is_appended_to, clean) in [(grown, true, "one"), (changed, false, "two")] {
        project.write("in", text);
        let ran = project.run("build pipeline.toml --json");
        assert_eq!(ran.err.contains("going on after 2 of 3 ranges"), is_appended_to, "{}", ran.err);
        let [followed, clean] = [ran.json(), project.build(&format!("--out {clean}"))];
        assert_eq!(followed["ledger"], clean["ledger"]);
        assert_eq!(followed["artifacts"]["m"]["blake3"], clean["artifacts"]["m"]["blake3"]);
    }
}
