//! Duplicates, phrases and `init`.

use crate::support::*;

#[test]
fn duplicates_are_emptied_across_files_and_shards_under_any_budget() {
    let project = Project::new(ALL_KINDS);
    let unique = String::from_iter(
        generated(30_000, 900.0).lines().enumerate().map(|(n, line)| format!("n{n} {line}\n")),
    );
    project.write("corpus.txt", &unique);
    let expected = project.build("--only words")["artifacts"]["words"]["blake3"].clone();
    project.write("again.txt", unique.to_uppercase() + "\n\n");
    for flags in ["--threads 3", "--threads 1 --memory 68M --out small"] {
        let settings = "--set corpus.text.files=[\"corpus.txt\",\"again.txt\"] --set corpus.text.deduplicate=true";
        let report = project.build(&format!("--only words {settings} {flags}"));
        let entry = &report["ledger"]["events"]["duplicate_documents"];
        assert!(entry["count"] == 30_000 && entry["example"] == "document 30001", "{entry}");
        let [read, kept] =
            [&report["ledger"]["tokens"], &report["artifacts"]["words"]["corpus"]["tokens_read"]];
        assert_eq!(read.as_u64(), kept.as_u64().map(|tokens| 2 * tokens));
        assert_eq!(report["artifacts"]["words"]["blake3"], expected);
    }
}

#[test]
fn documents_longer_than_a_shard_are_compared_whole() {
    let project =
        Project::new(&LSA.replace("files", "document = \"block\"\ndeduplicate = true\nfiles"));
    let text = generated(25_000, 50.0);
    project.write("corpus.txt", format!("{text}\n{text}more\n\n{text}"));
    let entry = &project.build("")["ledger"]["events"]["duplicate_documents"];
    assert!(entry["count"] == 1 && entry["example"] == "document 3", "{entry}");
}

#[test]
fn phrases_are_found_stored_and_joined_again_in_queries() {
    let project = Project::new(ALL_KINDS);
    // "Los Angeles" never occurs, only with a rare word or a sentence's end between.
    let extra = String::from_iter(
        (0..12).map(|n| format!("We love New York . Los rare{n} Angeles . Los . Angeles\n")),
    );
    project.write("corpus.txt", format!("{SAMPLE}{extra}York is new\nYork is old"));
    project.build("--set model.tfidf.phrases=true --set model.tfidf.stop_words=english --set model.tfidf.extra_stop_words=love");
    let known =
        |word: &str| project.run(&format!("neighbors out/current/tfidf.ssm {word}")).code == 0;
    assert!(known("new_york") && known("york") && !known("los_angeles") && !known("love_new"));
    let scores = project
        .feed("score out/current/tfidf.ssm -", "New York\tnew_york\nNew York\tNew. York\n")
        .numbers();
    assert_eq!(scores[0], 1.0);
    let rows =
        project.feed("embed out/current/tfidf.ssm - --json", "in New York\nso new. York").ok();
    assert!(
        rows.lines()
            .zip(1..)
            .all(|(row, words)| row.contains(&format!("\"known_tokens\":{words}"))),
        "{rows}"
    );
    project.build("--set model.tfidf.phrases=true --set model.tfidf.phrase_min_count=100000");
    assert!(!known("new_york"));
}

#[test]
fn init_writes_a_pipeline_that_builds_from_anywhere() {
    let project = Project::empty();
    let record = |line: &str| format!("{{\"subject\": \"a b\", \"body\": {line:?}}}\n");
    project.write("${odd}\"[1].jsonl", String::from_iter(SAMPLE.lines().map(record)));
    project.write("blocks.txt.gz", COMPRESSORS[0](SAMPLE.replace(".\nThe", ".\n\nThe").as_bytes()));
    SAMPLE
        .lines()
        .take(30)
        .enumerate()
        .for_each(|(n, line)| project.write(&format!("notes/{n}.txt"), line));
    let pipeline = project.run("init ${odd}\"[1].jsonl blocks.txt.gz notes").ok();
    for line in [
        "text = \"body\" # other fields with text: [\"subject\"]",
        "document = \"block\"",
        "document = \"file\"",
        "min_count = 2",
    ] {
        assert!(pipeline.contains(line), "{pipeline}");
    }
    project.write("elsewhere/pipeline.toml", pipeline);
    assert_eq!(project.run("build elsewhere/pipeline.toml --json").json()["ledger"]["files"], 32);
}

#[test]
fn init_estimates_the_size_of_a_file_from_its_start() {
    let project = Project::empty();
    project.write("large", COMPRESSORS[0](generated(20_000, 900.0).repeat(10).as_bytes()));
    let report = project.run("init large --json").json();
    let documents = report["corpora"][0]["documents"].as_f64().unwrap();
    assert!((documents / 200_000.0 - 1.0).abs() < 0.05, "{documents}");
    assert!(report["pipeline"].as_str().unwrap().contains("min_count = 5"));
}
