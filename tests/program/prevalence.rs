//! `topics --by`. scripts/semspace_tools/prevalence.py holds it against pandas too.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::*;

/// The share of war in the speeches of a year from 1800 on.
fn trend(year: usize) -> f64 {
    0.2 + 0.6 * year as f64 / 200.0
}

/// Each speech keeps to one subject, so its passages tell no more than one of them does.
fn project(years: usize, speeches: usize) -> Project {
    let project = Project::new(
        "corpus.c = { files = 'speeches.jsonl', keep = ['year', 'date', 'topic'], passages = 20 }
        model.m = { kind = 'lda', corpus = 'c', topics = 2, sweeps = 20, documents = true, seed_words.War = 'sieges' }",
    );
    let mut random = Xoshiro256PlusPlus::seed_from_u64(3);
    let record = |number: usize| {
        let year = number % years;
        let subject = usize::from(!random.random_bool(trend(year)));
        let text = speech(vec![subject; 2 * random.random_range(1..6)], &mut random);
        let date = format!("{}/{}/{}", number % 28 + 1, number % 12 + 1, 1800 + year);
        let party = [Some("=left"), Some("right"), None][number % 3];
        format!("{}\n", json!({ "year": 1800 + year, "date": date, "topic": party, "text": text }))
    };
    project.write("speeches.jsonl", String::from_iter((0..speeches).map(record)));
    project.build("");
    project
}

fn shares(project: &Project, flags: &str) -> Vec<Value> {
    let printed = project.run(&format!("topics out/current/m.ssm --json {flags}")).json();
    printed["prevalence"].as_array().unwrap().clone()
}

#[test]
fn intervals_that_resample_whole_documents_cover_a_known_trend() {
    let found = shares(&project(200, 6000), "--by year");
    let war = Vec::from_iter(found.iter().filter(|row| row["topic_label"] == "War"));
    let covers = |(year, row): (usize, &&Value)| {
        (figure(&row["low"])..figure(&row["high"])).contains(&trend(year))
    };
    let covered = war.iter().enumerate().filter(|&it| covers(it)).count();
    assert!(war.len() == 200 && (183..=198).contains(&covered), "{covered}");
}

#[test]
fn shares_are_the_means_of_the_exported_rows() {
    let project = project(25, 700);
    let rows = |flags: &str| {
        project.run(&format!("export out/current/m.ssm - --format jsonl {flags}")).lines()
    };
    for (weight, rows) in
        [("rows", rows("")), ("tokens", rows("")), ("documents", rows("--sum-passages"))]
    {
        let found = shares(&project, &format!("--by year:10 --by topic --weight {weight}"));
        assert_eq!(found.len(), 3 * 3 * 2);
        for share in found {
            let is_in = |row: &&Value| {
                row["topic"] == share["topic_"]
                    && (figure(&row["year"]) / 10.0).floor() * 10.0 == figure(&share["year"])
            };
            let size =
                |row: &Value| if weight == "tokens" { figure(&row["known_tokens"]) } else { 1.0 };
            let topic = figure(&share["topic"]) as usize;
            let sum: f64 = rows
                .iter()
                .filter(is_in)
                .map(|row| size(row) * figure(&row["vector"][topic]))
                .sum();
            let total: f64 = rows.iter().filter(is_in).map(size).sum();
            assert!(
                (sum / total - figure(&share["share"])).abs() < 1e-6
                    && figure(&share[weight]) == total
            );
        }
    }
    let of_war =
        |flags| Vec::from_iter(shares(&project, flags).iter().map(|row| row["share"].clone()));
    assert_eq!(of_war("--by date:year"), of_war("--by year"));
    assert_eq!(shares(&project, "--by date:month")[0]["date"], "1800-01");
    assert!(shares(&project, "--by id")[0]["low"].is_null());

    // A large group is resampled in pools. Its interval is that of a proportion among 700.
    let all = &shares(&project, "--by year:100 --weight documents")[0];
    let error = (figure(&all["share"]) * (1.0 - figure(&all["share"])) / 700.0).sqrt();
    assert!(
        ((figure(&all["high"]) - figure(&all["low"])) / (3.92 * error) - 1.0).abs() < 0.15,
        "{all}"
    );
}

#[test]
fn files_have_the_same_rows_and_wrong_requests_say_why() {
    let project = project(5, 60);
    let by = |flags: &str| project.run(&format!("topics out/current/m.ssm --by {flags}"));
    for name in ["a.csv", "a.json", "a.parquet"] {
        by(&format!("topic --output {name}")).ok();
        let read = project
            .run(&format!("tokens {name} --text topic_label --keep documents --json"))
            .lines();
        assert!(
            read.len() == 6 && read[0]["fields"]["documents"].to_string().contains("20"),
            "{name}"
        );
    }
    assert!(project.read("a.csv").starts_with(
        b"topic_,topic,topic_label,share,low,high,documents,rows,tokens\n'=left,0,War,"
    ));
    by("yaer").fails(2, &["did you mean `year`"]);
    by("year:week").fails(2, &["year:10"]);
    by("year:month").fails(3, &["`year`", "longer period"]);
    by("topic:10").fails(3, &["no document has such a value"]);
    by("year --output a.xlsx").fails(2, &[".parquet"]);
}

#[test]
fn kept_fields_are_read_as_the_corpus_says_and_a_report_lists_no_addresses() {
    let project = Project::new(
        "corpus.c = { files = 'r.jsonl', keep = ['price', 'day', 'mail'], decimal_mark = 'comma', date_format = '%d/%m/%Y', excerpt = 0 }
        model.m = { kind = 'lda', corpus = 'c', topics = 1, sweeps = 1, documents = true }",
    );
    let record = |number| {
        let [price, day] = [format!("{number}.251"), format!("01/0{number}/2026")];
        json!({ "price": price, "day": day, "mail": format!("u{number}@example.org"), "text": "rain wind" }).to_string() + "\n"
    };
    project.write("r.jsonl", String::from_iter((2..8).map(record)));
    project.build("");
    assert_eq!(shares(&project, "--by price:1000")[0]["price"], 2000);
    assert_eq!(shares(&project, "--by day:month")[0]["day"], "2026-02");
    let found = project.run("similar out/current/m.ssm --text rain --where price>7000").ok();
    let report = String::from_utf8(project.read("out/current/report.html")).unwrap();
    assert!(
        found.lines().count() == 1 && report.contains("2026-02-01") && !report.contains("@example")
    );
}
