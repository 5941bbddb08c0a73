//! The kind `search`, and what `similar` can do beyond the nearest documents.

use std::collections::BTreeSet;

use semspace::Artifact;
use serde_json::{Value, json};

use crate::support::*;

const TICKETS: &str = include_str!("../fixtures/format-2-search/tickets.jsonl");
pub const PIPELINE: &str = r#"
corpus.c = { files = "tickets.jsonl", id = "id", keep = ["status", "created"] }
model.s = { kind = "search", corpus = "c" }
"#;
const OF_LINES: &str =
    "corpus.c.files = 'corpus.txt'\nmodel.s = { kind = 'search', corpus = 'c' }\n";

pub fn tickets(pipeline: &str) -> Project {
    let project = Project::new(pipeline);
    project.write("tickets.jsonl", TICKETS);
    project
}

fn hits(project: &Project, query: &str, flags: &str) -> Vec<Value> {
    let answer = project.feed(&format!("similar out/current/s.ssm --lines --json {flags}"), query);
    answer.json()["similar"].as_array().unwrap().clone()
}

fn ids(project: &Project, query: &str, flags: &str) -> String {
    Vec::from_iter(hits(project, query, flags).iter().map(|hit| hit["id"].as_str().unwrap()))
        .join(" ")
}

#[test]
fn stems_identifiers_and_the_parts_of_names_are_found() {
    let project = tickets(PIPELINE);
    project.build("");
    assert_eq!(ids(&project, "jammed printers", "--top 3"), "T2 T6 T1");
    assert_eq!(ids(&project, "inv-2024-001", "--top 1"), "T4");
    assert_eq!(ids(&project, "INV-2001-024", "--top 1"), "T5");
    for query in ["ERR_AUTH_42", "auth", "RESET"] {
        assert_eq!(ids(&project, query, "--min 0.2"), "T3", "{query}");
    }
    let nothing = project.run("similar out/current/s.ssm --text zebra --json").json();
    assert_eq!((&nothing["similar"], &nothing["reason"]), (&json!([]), &json!("no_known_word")));
    assert_eq!(project.run("similar out/current/s.ssm --id T7 --json").json()["reason"], "empty");
}

#[test]
fn a_score_is_1_for_the_same_words_and_falls_with_each_that_is_missing() {
    let project = tickets(PIPELINE);
    project.build("");
    let queries =
        ["Paper jam in the printer", "Paper jam in the printer zebra", "printer zebra okapi gnu"];
    let scores = queries.map(|query| figure(&hits(&project, query, "")[0]["score"]));
    assert!((scores[0] - 1.0).abs() < 1e-5 && scores[1] < 0.85 && scores[2] < 0.3, "{scores:?}");
}

#[test]
fn hits_and_pairs_are_those_of_scoring_every_document() {
    let project = Project::new(OF_LINES);
    let text = generated(400, 300.0) + SAMPLE;
    project.write("corpus.txt", &text);
    project.build("");
    let model = Artifact::open(project.path("out/current/s.ssm")).unwrap();
    let all = project.run("similar out/current/s.ssm --all --top 10000 --json").lines();
    let lines = Vec::from_iter(text.lines().filter(|line| !line.is_empty()));
    assert_eq!(all.len(), lines.len());
    for query in lines.iter().step_by(37) {
        let query = format!("{query} zebra");
        let mut exact = Vec::from_iter(lines.iter().map(|line| model.score(&query, line).unwrap()));
        exact.sort_by(|a, b| b.total_cmp(a));
        for (hit, exact) in model.similar(&query, 10).unwrap().iter().zip(exact) {
            assert!((hit.score - exact).abs() < 1e-5, "{query}: {hit:?} for {exact}");
        }
    }
    let number = |id: &Value| id.as_str().unwrap().parse::<usize>().unwrap();
    // The first is within what the dense vectors can give alone, so every document is scanned for it.
    for min in [0.19, 0.3, 0.6] {
        let mut exact = BTreeSet::new();
        for answer in &all {
            let near = answer["similar"]
                .as_array()
                .unwrap()
                .iter()
                .filter(|hit| figure(&hit["score"]) >= min);
            let pairs = near.map(|hit| (number(&answer["query"]), number(&hit["id"])));
            exact.extend(pairs.filter(|(first, second)| first < second));
        }
        let pairs = project
            .run(&format!("similar out/current/s.ssm --all --pairs --min {min} --json"))
            .lines();
        let found = BTreeSet::from_iter(
            pairs.iter().map(|it| (number(&it["first"]), number(&it["second"]))),
        );
        assert!(exact.len() > 5 && found.len() == pairs.len(), "{min}");
        assert_eq!(found, exact, "{min}");
    }
}

#[test]
fn groups_join_chains_and_any_number_of_copies() {
    let project = Project::new(OF_LINES);
    let chain = "red green blue pink\ngreen blue pink grey\nblue pink grey teal\nsomething else\n";
    project.write("corpus.txt", chain.to_owned() + &"the same old song\n".repeat(300));
    project.build("");
    let groups = project.run("similar out/current/s.ssm --all --groups --min 0.65 --json").lines();
    assert_eq!(groups[0]["ids"], json!(["1", "2", "3"]));
    assert_eq!((groups.len(), groups[1]["ids"].as_array().unwrap().len()), (2, 300));
    let copies = project.run("similar out/current/s.ssm --all --groups --min 1").ok();
    assert_eq!((copies.lines().count(), copies.split('\t').count()), (1, 300));
    project.run("similar out/current/s.ssm --all --groups").fails(2, &["--min"]);
    project.run("similar out/current/s.ssm --all --groups --min 80").fails(2, &["above 1"]);
    project.run("similar out/current/s.ssm --text red --pairs --min 0.5").fails(2, &["--pairs"]);
}

#[test]
fn where_chooses_before_the_top_is_taken() {
    let tfidf = "model.s = { kind = 'tfidf', corpus = 'c', min_count = 1, documents = true }";
    for pipeline in [PIPELINE.into(), PIPELINE.replace(PIPELINE.lines().last().unwrap(), tfidf)] {
        let project = tickets(&pipeline);
        project.build("");
        assert_eq!(ids(&project, "paper jam", "--top 1 --where status=open"), "T6");
        assert_eq!(
            ids(&project, "printer", "--top 1 --where status=open --where created<2026-03-03"),
            "T1"
        );
        assert_eq!(ids(&project, "printer", "--where id=T4"), "T4");
        assert_eq!(ids(&project, "printer", "--where status=lost"), "");
        let pairs = "similar out/current/s.ssm --all --pairs --min 0.9";
        assert_eq!(project.run(pairs).ok(), "T2\tT6\t1.000000\n");
        assert_eq!(project.run(&format!("{pairs} --where status=open")).ok(), "");
        project
            .run("similar out/current/s.ssm --text a --where state=open")
            .fails(2, &["`state`", "`status`"]);
    }
}

#[test]
fn a_hit_shows_its_best_passage_and_the_words_that_matched() {
    let project = tickets(PIPELINE);
    let filler = "Nothing of interest happened that day. ".repeat(200);
    let long =
        json!({ "id": "long", "text": format!("{filler}The turbines were leaking oil. {filler}") });
    project.write("tickets.jsonl", format!("{TICKETS}{long}\n"));
    project.build("--set model.s.dense_weight=0");
    let hit = &hits(&project, "Leaks of a Turbine", "--explain")[0];
    let passage = hit["passage"].as_str().unwrap();
    assert!(
        passage.contains("The turbines were leaking oil.") && passage.len() <= 300,
        "{passage}"
    );
    let matches = hit["matches"].as_array().unwrap();
    assert_eq!(
        BTreeSet::from_iter(matches.iter().map(|it| it["word"].as_str().unwrap())),
        ["Leaks", "Turbine", "of"].into()
    );
    assert!(
        (matches.iter().map(|it| figure(&it["score"])).sum::<f64>() - figure(&hit["score"])).abs()
            < 1e-5
    );
    let line = project.run("similar out/current/s.ssm --text turbine --top 1 --explain").ok();
    assert!(line.contains("leaking oil") && line.contains("\tturbine:0."), "{line}");
}

#[test]
fn an_excerpt_limits_the_text_that_is_published_and_not_what_is_found() {
    let project = tickets(PIPELINE);
    let has_text = || {
        memchr::memmem::find(&project.read("out/current/s.ssm"), b"on the second floor").is_some()
    };
    project.build("");
    let whole = hits(&project, "new floor", "").remove(0);
    assert!(has_text());
    project.build("--set corpus.c.excerpt=0");
    let bare = hits(&project, "new floor", "").remove(0);
    assert!(!has_text() && bare["passage"].is_null() && bare["score"] == whole["score"], "{bare}");
}

#[test]
fn records_that_are_left_out_are_in_no_part_of_a_search() {
    let project = tickets(PIPELINE);
    project.build("--set corpus.c.where=id!=T3 --set corpus.c.deduplicate=true");
    let bytes = project.read("out/current/s.ssm");
    assert!(memchr::memmem::find(&bytes, b"password").is_none());
    assert!(memchr::memmem::find(&bytes, b"printer!").is_none());
    assert_eq!(ids(&project, "paper jam", "--min 0.5"), "T2");
    assert_eq!(
        project.run("similar out/current/s.ssm --id T6 --json").json()["reason"],
        "duplicate"
    );
    assert_eq!(ids(&project, "INV-2024-001", "--top 1"), "T4");
}

#[test]
fn the_bytes_do_not_depend_on_the_threads_the_budget_or_the_files() {
    let project = Project::new(OF_LINES);
    let text = generated(30_000, 5000.0);
    let half = text[..text.len() / 2].rfind('\n').unwrap() + 1;
    project.write("corpus.txt", &text);
    project.write("parts/1.txt", &text[..half]);
    project.write("parts/2.txt", &text[half..]);
    project.build("--threads 1");
    let refusal =
        project.run("build pipeline.toml --out small --memory 40M").fails(2, &["--memory"]).err;
    let enough = refusal.split("use --memory ").nth(1).unwrap().split(' ').next().unwrap();
    let report = project.build(&format!("--out small --memory {enough}"));
    assert!(
        figure(&report["peak_memory"])
            < enough.trim_end_matches('M').parse::<f64>().unwrap() * 1048576.0
    );
    project.build("--out split --threads 3 --set corpus.c.files=parts");
    assert_eq!(project.artifacts("out/current"), project.artifacts("small/current"));
    assert_eq!(project.artifacts("out/current"), project.artifacts("split/current"));
}

#[test]
fn a_search_takes_the_pipelines_own_vectors_and_serves_the_other_commands() {
    let more = "model.w = { kind = 'wordspace', corpus = 'c', min_count = 1, dim = 20 }\nscorer.best.models = 'w'\n";
    let project = Project::new(&format!("{OF_LINES}{more}"));
    project.build("--set model.s.models=w");
    let reranked = hits(&project, "heavy rain and wind", "--rerank out/current/best.ssm");
    assert!(
        figure(&reranked[0]["score"]) > 2.0
            && reranked[0]["passage"].as_str().unwrap().contains("rain")
    );
    project.run("export out/current/s.ssm rows.jsonl --format jsonl").ok();
    let rows = String::from_utf8(project.read("rows.jsonl")).unwrap();
    let stored: Value = serde_json::from_str(rows.lines().next().unwrap()).unwrap();
    let embedded =
        project.feed("embed out/current/s.ssm - --json", SAMPLE.lines().next().unwrap()).json();
    assert_eq!(stored["indices"], embedded["indices"]);
    let values = |row: &Value| Vec::from_iter(row["vector"].as_array().unwrap().iter().map(figure));
    assert!(values(&stored).iter().zip(values(&embedded)).all(|(a, b)| (a - b).abs() < 1e-5));
    project.run("neighbors out/current/s.ssm rain").fails(2, &["`search`", "wordspace"]);
}

#[test]
fn settings_that_cannot_apply_are_refused() {
    let project = Project::new(&format!("{OF_LINES}model.t = {{ kind = 'lda', corpus = 'c' }}"));
    for (flags, parts) in [
        ("model.s.models=t", &["`t` gives no dense vectors"][..]),
        ("model.s.models=nothing", &["`nothing` is not known"]),
        ("model.s.documents=false", &["always holds its documents"]),
        ("corpus.c.token=lemma", &["reads plain text"]),
    ] {
        project.run(&format!("build pipeline.toml --set {flags}")).fails(2, parts);
    }
    project.write("corpus.txt", "a long line of words\n".repeat(420_000));
    project
        .run("build pipeline.toml --only s --set corpus.c.document=file")
        .fails(3, &["corpus.txt", "8.0 MiB"]);
}
