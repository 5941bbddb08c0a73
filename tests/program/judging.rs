//! `eval`, gates and sweeps on judged queries, and TREC runs.

use serde_json::{Value, json};

use crate::hybrid_search::{PIPELINE, tickets};
use crate::support::*;

const QUERIES: [(&str, &str); 4] = [
    ("1", "INV-2024-001"),
    ("2", "zebra"),
    ("T2", "Paper jam in the printer"),
    ("unjudged", "late"),
];
/// The first query finds T4 and then T5. The third finds T6 and then T1, and never T2.
const GRADES: [(&str, &str, i32); 6] = [
    ("1", "T4", 1),
    ("1", "T5", 2),
    ("1", "T1", 0),
    ("2", "T3", 1),
    ("T2", "T1", 1),
    ("T2", "gone", 1),
];

fn judged(pipeline: &str) -> Project {
    let project = tickets(pipeline);
    project.write(
        "beir/queries.jsonl",
        QUERIES.map(|(id, text)| format!("{}\n", json!({ "_id": id, "text": text }))).concat(),
    );
    let lines =
        GRADES.map(|(query, document, grade)| format!("{query}\t{document}\t{grade}\n")).concat();
    project.write("beir/qrels/test.tsv", format!("query-id\tcorpus-id\tscore\n{lines}"));
    project
}

fn exact_ndcg() -> f64 {
    let second = 1.0 / 3f64.log2();
    ((1.0 + 2.0 * second) / (2.0 + second) + second / (1.0 + second)) / 3.0
}

fn result(project: &Project, arguments: &str) -> Value {
    let mut result =
        project.run(&format!("eval out/current/s.ssm {arguments} --json")).json()["retrieval"][0]
            .take();
    result["name"].take();
    result
}

#[test]
fn every_layout_of_judgements_gives_the_exact_figures() {
    let project = judged(PIPELINE);
    project.build("");
    let beir = result(&project, "beir");
    for (name, exact) in
        [("ndcg_at_10", exact_ndcg()), ("recall_at_10", 0.5), ("recall_at_100", 0.5), ("mrr", 0.5)]
    {
        assert!((figure(&beir[name]) - exact).abs() < 1e-12, "{name}: {beir}");
        let ends = &beir[format!("{name}_interval")];
        assert!(figure(&ends[0]) < exact && exact < figure(&ends[1]));
    }
    let counts =
        ["queries", "unanswered_queries", "queries_that_are_documents", "unknown_documents"];
    assert_eq!(counts.map(|name| figure(&beir[name])), [3.0, 1.0, 1.0, 1.0]);

    project.write(
        "qrels.txt",
        GRADES
            .map(|(query, document, grade)| format!("{query} 0  {document} {grade}\r\n"))
            .concat(),
    );
    let rows = GRADES
        .map(|(query, document, grade)| format!("\"{query}\",{document},{grade}.0\n"))
        .concat();
    project.write("qrels.csv", format!("\u{feff}query,document,grade\n{rows}\n"));
    project.write(
        "topics.tsv",
        "qid\tquery\n".to_owned() + &QUERIES.map(|(id, text)| format!("{id}\t{text}\n")).concat(),
    );
    let topic = |(id, text)| {
        format!(
            "<top>\n<num> Number: {id}\n<title> {text}\n\n<desc> Description:\nNot this.\n</top>\n\n"
        )
    };
    let rows =
        GRADES.map(|(query, document, grade)| format!("7;{grade};{query};{document}\n")).concat();
    project.write("turned.csv", format!(";Score;Query-ID;doc_id\n{rows}"));
    let object = |(query, document, grade)| {
        format!("{}\n", json!({ "query-id": query, "corpus-id": document, "score": grade }))
    };
    project.write("qrels.jsonl", GRADES.map(object).concat());
    project.write(
        "queries.csv",
        "text,id\n".to_owned() + &QUERIES.map(|(id, text)| format!("\"{text},\",{id}\n")).concat(),
    );
    project.write("topics.txt", QUERIES.map(topic).concat().replace(": 1", ": 001"));
    for arguments in [
        "beir/qrels/test.tsv",
        "qrels.txt --queries topics.tsv",
        "qrels.csv --queries topics.txt",
        "turned.csv --queries queries.csv",
        "qrels.jsonl --queries topics.tsv",
    ] {
        assert_eq!(result(&project, arguments), beir, "{arguments}");
    }
    let table = project.run("eval out/current/s.ssm beir").says(&["the model lacks: 1"]).ok();
    assert!(
        table.contains("nDCG@10") && table.contains(&format!("{:.4}", exact_ndcg())),
        "{table}"
    );
}

#[test]
fn judgements_that_do_not_fit_are_errors() {
    let project = judged(PIPELINE);
    project.build("");
    for (qrels, code, parts) in [
        ("1 0 T4 1\n1 0 T5 high\n", 3, &["qrels.txt:2", "whole number"][..]),
        ("1 0 T4 1\n1 0 T4 0\n", 3, &["qrels.txt:2", "another grade"]),
        ("1,T4,yes\n1,T5,1\n", 3, &["qrels.txt:1", "whole number"]),
        ("9 0 T4 1\n", 3, &["queries.jsonl lacks", "\"9\""]),
        ("1 0 other 1\n", 3, &["none of the relevant documents", "_id"]),
    ] {
        project.write("qrels.txt", qrels);
        project
            .run("eval out/current/s.ssm qrels.txt --queries beir/queries.jsonl")
            .fails(code, parts);
    }
    project.write("far/away/qrels.txt", "1 0 T4 1\n");
    project.run("eval out/current/s.ssm far/away/qrels.txt").fails(2, &["--queries"]);
    project.run("eval baseline beir").fails(2, &["holds its documents"]);
}

#[test]
fn similar_writes_a_trec_run() {
    let project = judged(PIPELINE);
    project.build("");
    let run =
        project.run("similar out/current/s.ssm --queries beir/queries.jsonl --trec --top 2").ok();
    let rows = Vec::from_iter(run.lines().map(|line| Vec::from_iter(line.split(' '))));
    let starts = Vec::from_iter(rows.iter().take(4).map(|row| row[..4].join(" ")));
    assert_eq!(starts, ["1 Q0 T4 1", "1 Q0 T5 2", "T2 Q0 T6 1", "T2 Q0 T1 2"]);
    assert!(rows.iter().all(|row| row[4].parse::<f32>().is_ok() && row[5..] == ["semspace"]));
    let piped = project
        .feed("similar out/current/s.ssm --trec --top 2", r#"{"_id": "1", "text": "INV-2024-001"}"#)
        .ok();
    assert!(piped.lines().count() == 2 && run.starts_with(&piped));
    project.feed("similar out/current/s.ssm --trec", "a printer\n").fails(3, &["needs an id"]);
}

#[test]
fn gates_and_sweeps_take_the_figures_of_a_search() {
    let project = judged(&format!(
        "{PIPELINE}[[gate]]\nmodel = 's'\nmetric = 'ndcg'\ndata = 'beir'\nmax_drop = 0.05\n"
    ));
    assert!((figure(&project.build("")["gates"][0]["value"]) - exact_ndcg()).abs() < 1e-12);
    project.run("build pipeline.toml --set corpus.c.where=id!=T5").fails(4, &["ndcg"]);

    let grid = "[grid]\n'corpus.c.where' = ['id != T4', 'id != T3']\n";
    project.write("sweep.toml", format!("pipeline = 'pipeline.toml'\n{grid}[metric]\nmodel = 's'\nmetric = 'recall'\ndata = 'beir'\n"));
    project.run("sweep sweep.toml --out swept").ok();
    assert!(files_below(&project.path("swept")).iter().any(|file| {
        file.ends_with("best.toml") && std::fs::read_to_string(file).unwrap().contains("id != T3")
    }));
}

#[test]
fn the_page_on_search_works() {
    let project = judged("");
    std::fs::rename(project.path("beir"), project.path("judged")).unwrap();
    let page = include_str!("../../docs/search.md");
    let printed = follow(&project, page);
    assert!(
        printed[1..4].iter().all(|output| !output.is_empty() && page.contains(output)),
        "{printed:?}"
    );
    assert!(project.read("run.txt").starts_with(b"1 Q0 T4 1 "));
    assert_eq!(project.build("--config gate.toml")["gates"][0]["passed"], true);
}
