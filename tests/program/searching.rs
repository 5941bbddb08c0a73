//! `similar`, `topics --docs`, yes-or-no labels, co-processes, and the two how-to pages.

use std::io::{BufRead, BufReader, Write};

use semspace::Artifact;
use serde_json::{Value, json};

use crate::support::*;

const KINDS: [&str; 5] = ["lsa", "words", "topics", "tfidf", "w2v"];

fn indexed(text: &str) -> Project {
    let models = ALL_KINDS
        .lines()
        .filter(|line| !line.starts_with("pmi"))
        .map(|line| line.replace(" }", ", documents = true }") + "\n");
    let project = Project::new(&(String::from_iter(models) + "[scorer.best]\nmodels = 'words'"));
    project.write("corpus.txt", text);
    project.build("");
    project
}

fn hits(answer: &Value) -> Vec<(usize, f32)> {
    let hit =
        |hit: &Value| (hit["id"].as_str().unwrap().parse().unwrap(), figure(&hit["score"]) as f32);
    answer["similar"].as_array().unwrap().iter().map(hit).collect()
}

#[test]
fn every_kind_finds_what_scoring_every_document_finds() {
    let text = generated(9000, 400.0);
    let project = indexed(&text);
    let lines = Vec::from_iter(text.lines());
    let query = "w2s1 w5s0 w8s1 w30s1 w7s0";
    for kind in KINDS {
        let model = Artifact::open(project.path(&format!("out/current/{kind}.ssm"))).unwrap();
        let plain = |text: &str, own: usize| {
            let mut all = Vec::from_iter(
                (1..)
                    .zip(&lines)
                    .filter(|it| it.0 != own)
                    .map(|(id, line)| (id, model.score(text, line).unwrap())),
            );
            all.sort_by(|a, b| b.1.total_cmp(&a.1));
            all
        };
        let similar = |flags: &str, input: &str| {
            project.feed(&format!("similar out/current/{kind}.ssm --json {flags}"), input).lines()
        };
        let expected = plain(query, 0);
        let of_own = plain(lines[4999], 5000);
        assert_eq!(hits(&similar("--top 25", query)[0]), expected[..25], "{kind}");
        assert_eq!(
            hits(&similar(&format!("--top 9999 --min {}", expected[6].1), query)[0])[..7],
            expected[..7],
            "{kind}"
        );
        assert_eq!(hits(&similar("--id 5000", "")[0]), of_own[..10], "{kind}");
        if kind == "lsa" || kind == "tfidf" {
            let all = similar("--all --top 3", "");
            assert!(
                all.len() == 9000
                    && all[4999]["query"] == "5000"
                    && hits(&all[4999]) == of_own[..3],
                "{kind}"
            );
        }
    }
}

#[test]
fn a_scorer_reranks_and_topics_show_their_documents() {
    let project = indexed(SAMPLE);
    let lines = Vec::from_iter(SAMPLE.lines());
    let similar = |flags: &str| {
        hits(&project.run(&format!("similar out/current/tfidf.ssm --id 7 --json {flags}")).json())
    };
    let candidates = similar("--top 8");
    let pairs = String::from_iter(
        candidates.iter().map(|hit| format!("{}\t{}\n", lines[6], lines[hit.0 - 1])),
    );
    let mut expected = Vec::from_iter(
        project.feed("score out/current/best.ssm -", pairs).numbers().into_iter().zip(&candidates),
    );
    expected.sort_by(|a, b| b.0.total_cmp(&a.0));
    let reranked = similar("--rerank out/current/best.ssm --candidates 8 --top 3");
    assert!(
        reranked.len() == 3
            && reranked
                .iter()
                .zip(&expected)
                .all(|(a, b)| a.0 == b.1.0 && (f64::from(a.1) - b.0).abs() < 1e-5)
    );

    let topics = project.run("topics out/current/topics.ssm --docs 2 --json").json();
    let rows = project.run("export out/current/topics.ssm - --format jsonl").lines();
    let tops = project.run("export out/current/topics.ssm - --format jsonl --top 2").lines();
    for (topic, shown) in topics["topics"].as_array().unwrap().iter().enumerate() {
        let weight = |row: &&Value| {
            figure(&row["vector"][topic]) * figure(&row["known_tokens"])
                / (figure(&row["known_tokens"]) + 50.0)
        };
        let best = rows.iter().max_by(|a, b| weight(a).total_cmp(&weight(b))).unwrap();
        assert!(
            shown["documents"][0]["id"] == best["id"]
                && shown["documents"][0]["score"] == best["vector"][topic]
        );
    }
    let largest = rows[0]["vector"].as_array().unwrap().iter().map(figure).fold(0.0, f64::max);
    assert!(
        tops[0]["shares"][0] == largest
            && rows[0]["vector"][figure(&tops[0]["topics"][0]) as usize] == largest
    );
    let embedded = project.run("embed out/current/topics.ssm corpus.txt --json --top 2").lines();
    assert!(
        embedded[0]["indices"] == tops[0]["topics"] && embedded[0]["vector"] == tops[0]["shares"]
    );
    project.run("export out/current/lsa.ssm - --format csv --top 2").fails(2, &["`lda`"]);
}

#[test]
fn marked_pairs_give_precision_recall_and_a_threshold_as_ids_or_texts() {
    let lines = [
        "red fox runs",
        "red fox runs fast",
        "blue hen sits",
        "blue hen sits fast",
        "red hen",
        "fox sits",
    ];
    let project = indexed(&lines.join("\n"));
    let marked = [(1, 2, "yes"), (3, 4, "yes"), (1, 3, "no"), (2, 5, "no"), (1, 4, "yes")];
    project.write(
        "ids.csv",
        "a,b,same\n9,1,no\n".to_owned()
            + &String::from_iter(marked.map(|(a, b, it)| format!("{a},{b},{it}\n"))),
    );
    project.write(
        "texts.tsv",
        String::from_iter(
            marked.map(|(a, b, it)| format!("{}\t{}\t{it}\n", lines[a - 1], lines[b - 1])),
        ),
    );
    let eval =
        |file: &str| project.run(&format!("eval out/current/tfidf.ssm {file} --json")).json();
    let by_ids = eval("ids.csv");
    let by_texts = eval("texts.tsv");
    for found in [&by_ids["duplicates"][0], &by_texts["duplicates"][0]] {
        assert!(
            found["pairs"] == 5 && found["duplicates"] == 3 && found["precision"] == 1.0,
            "{found}"
        );
        assert!(
            (figure(&found["average_precision"]) - 2.6 / 3.0).abs() < 1e-9
                && (0.4..0.8).contains(&figure(&found["threshold"]))
        );
        assert_eq!(found["recall_at"], json!({ "1": 2.0 / 3.0, "5": 1.0, "10": 1.0 }));
    }
    assert!(
        by_ids["duplicates"][0]["unknown_pairs"] == 1
            && by_ids["word_sets"] == json!([])
            && by_texts["sets"][0]["pairs"] == 5
    );
    assert!(
        figure(&eval("ids.csv --rerank out/current/best.ssm")["duplicates"][0]["threshold"]) > 1.0
    );
}

/// A command that did not answer would make this wait for ever.
#[test]
fn co_processes_answer_each_line_before_the_next_and_go_on_after_a_bad_one() {
    let project = indexed(SAMPLE);
    let pair = "a court of law\tthe judge";
    let record = r#"{"text": "the judge and jury"}"#;
    for (command, good, bad, field) in [
        ("score out/current/lsa.ssm -", pair, "no tab", "score"),
        ("score out/current/best.ssm -", pair, "no tab", "score"),
        ("embed out/current/lsa.ssm -", record, "{\"text\": ", "vector"),
        ("similar out/current/tfidf.ssm", record, r#"{"id": "none"}"#, "similar"),
    ] {
        let mut child = project.command(&format!("{command} --json")).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        let mut output = BufReader::new(child.stdout.take().unwrap()).lines();
        let mut ask = |line: &str| {
            writeln!(input, "{line}").unwrap();
            serde_json::from_str::<Value>(&output.next().unwrap().unwrap()).unwrap()
        };
        let early = (field == "vector").then(|| ask(bad));
        assert!(early.iter().all(|answer| answer["reason"] == "bad_record"), "{early:?}");
        let first = ask(good);
        let wrong = ask(bad);
        let again = ask(good);
        assert!(
            !first[field].is_null() && first[field] == again[field] && again["error"].is_null(),
            "{command}: {first}"
        );
        assert!(
            wrong["error"].is_string() && wrong["line"] == 2 + early.iter().len(),
            "{command}: {wrong}"
        );
        if field == "score" {
            assert_eq!(ask("")["score"], 0.0);
        }
        drop(input);
        assert!(output.next().is_none() && child.wait().unwrap().code() == Some(3), "{command}");
    }
}

#[test]
fn the_page_on_duplicates_works() {
    let project = Project::empty();
    let ticket = |id: u32, status: &str, subject: &str, body: &str| {
        let body = format!("<p>{body}</p>Mit freundlichen Grüßen<br>Das Büro");
        json!({ "ticket": id, "created": "2026-03-02", "status": status, "subject": subject, "message": { "body": body } }).to_string() + "\n"
    };
    let first = [
        ticket(
            4711,
            "open",
            "Drucker druckt nicht",
            "Seit heute zeigt der Drucker einen Papierstau.",
        ),
        ticket(
            4712,
            "open",
            "Passwort vergessen",
            "Ich brauche ein neues Passwort für die Anmeldung.",
        ),
        ticket(4713, "open", "Drucker", "Drucker drucken billig."),
    ];
    let second = [
        ticket(4713, "spam", "Drucker", "Drucker drucken billig."),
        ticket(4714, "open", "Papierstau", "Unsere Drucker zeigen Papierstau und drucken nicht."),
        ticket(4715, "open", "Anmeldung", "Die Anmeldung nimmt mein Passwort nicht an."),
    ];
    project.write("tickets/01.jsonl", first.concat());
    project.write("tickets/02.jsonl", second.concat());
    project.write(
        "new.jsonl",
        ticket(4716, "open", "Passwörter", "Ich habe mein Passwort vergessen."),
    );
    project.write(
        "marked.csv",
        "duplicate;id1;id2;by\nja;4711;4714;x\nja;4712;4715;x\nnein;4711;4712;y\n",
    );
    let printed = follow(&project, include_str!("../../docs/duplicates.md"));
    let again = project.feed("similar out/current/search.ssm --top 1", &first[0]).ok();
    project
        .feed("similar out/current/search.ssm", "Passwort\n[\n{}\n]")
        .fails(3, &["an object a line"]);
    assert!(again.starts_with("4714\t"), "{again}");
    project
        .feed("similar out/current/search.ssm", r#"{"id": 4711, "body": "Passwort"}"#)
        .fails(3, &["`message.body`"]);
    assert!(
        printed[1].lines().take(2).all(|line| line.contains("Drucker"))
            && !printed[1].contains("4713")
            && printed[2].starts_with("4714\t"),
        "{printed:?}"
    );
    assert!(printed[3].starts_with(r#"{"query":"4716","similar":[{"id":"4712","#), "{printed:?}");
    assert!(
        printed[4].contains("average precision  1.0000") && printed[5].starts_with("4711\t4714\t"),
        "{printed:?}"
    );
}

#[test]
fn each_article_of_a_table_gets_its_topics() {
    // semspace writes the Parquet file itself, from the kept fields of a first model.
    let project = Project::new(
        &LSA.replace("[model", "text = 'body'\nkeep = ['date', 'title', 'body']\n[model")
            .replace("dim", "documents = true\ndim"),
    );
    let lines = SAMPLE.lines().chain(SAMPLE.lines().take(1));
    project.write(
        "corpus.txt",
        String::from_iter(lines.map(|body| {
            json!({ "date": "2026-03-02", "title": "News", "body": body }).to_string() + "\n"
        })),
    );
    project.build("");
    project.run("export out/current/lsa.ssm articles.parquet --format parquet").ok();
    let pipeline = "
        corpus.c = { files = 'articles.parquet', text = ['title', 'body'], id = 'id', keep = ['date'], deduplicate = true }
        model.topics = { kind = 'lda', corpus = 'c', topics = 100, optimize_alpha = true, documents = true }";
    project.write("pipeline.toml", pipeline);
    project.build("");
    let rows = SAMPLE.lines().count() + 1;
    let [topics, table, embedded] = [
        "topics out/current/topics.ssm --docs 3",
        "export out/current/topics.ssm - --format csv --top 3",
        "embed out/current/topics.ssm articles.parquet --id id --keep date --top 3 --json",
    ]
    .map(|command| project.run(command).ok());
    assert!(
        table.starts_with("id,date,known_tokens,reason,top1_topic,top1_share,top2_topic,")
            && table.ends_with(&format!("\n{rows},2026-03-02,0,duplicate,,,,,,\n"))
    );
    assert_eq!([topics, table, embedded].map(|it| it.lines().count()), [400, rows + 1, rows]);
}
