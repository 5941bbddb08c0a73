//! The formats whose records are converted: workbooks, columns, crawls, mail and pages.

use std::sync::Arc;

use arrow_array::{
    Decimal128Array, FixedSizeBinaryArray, Float32Array, Float64Array, TimestampNanosecondArray,
};
use serde_json::{Value, json};

use crate::support::*;
use crate::writers::*;

/// A table with a header, in each format that has columns.
fn tables(names: [&str; 3], all: &[Vec<&str>]) -> Vec<(&'static str, Vec<u8>)> {
    let object = |row: &Vec<&str>| Value::from_iter(names.iter().copied().zip(row.iter().copied()));
    let column = |at: usize| (names[at], strings(Vec::from_iter(all.iter().map(|row| row[at]))));
    let columns = batch([0, 1, 2].map(column));
    let sheets = [("Data", [&[names.to_vec()], all].concat()), ("Empty", Vec::new())];
    vec![
        ("a.jsonl", String::from_iter(all.iter().map(|row| format!("{}\n", object(row)))).into()),
        ("a.json", format!("{:#}", Value::from_iter(all.iter().map(object))).into()),
        ("a.parquet", parquet(&columns)),
        ("a.arrow", arrow_stream(&columns)),
        ("a.feather", feather(&columns)),
        ("a.xlsx", xlsx(&sheets)),
        ("a.ods", ods(&sheets)),
    ]
}

/// The id and the fields of each document that `embed` finds.
fn labels(project: &Project, arguments: &str) -> Vec<Value> {
    let rows = project.run(&format!("embed out/current/lsa.ssm --json {arguments}")).lines();
    rows.iter().map(|row| json!([row["id"], row["fields"]])).collect()
}

#[test]
fn the_same_records_in_every_format_give_the_same_model() {
    let project = Project::built(LSA);
    let expected = project.artifacts("out/current");
    let lines = Vec::from_iter(SAMPLE.lines());
    let ids = Vec::from_iter((0..lines.len()).map(|id| id.to_string()));
    let rows = Vec::from_iter(lines.iter().zip(&ids).map(|(line, id)| vec![&**id, "x", line]));
    let mut files = tables(["id", "kind", "body"], &rows);
    let page = |line: &str| {
        format!("<html><title>Not this</title><style>p {{ a: b }}</style><p>{}</p>", escaped(line))
    };
    let answer =
        |line: &&str| format!("HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{}", page(line));
    files.extend([
        (
            "a.wet",
            lines
                .iter()
                .flat_map(|line| warc("conversion\nContent-Type: text/plain", line))
                .collect(),
        ),
        (
            "a.warc",
            lines
                .iter()
                .flat_map(|it| warc("response\nContent-Type: application/http", answer(it)))
                .collect(),
        ),
        (
            "inbox",
            String::from_iter(
                lines.iter().map(|line| format!("{MBOX_LINE}{}\n", message(1, line))),
            )
            .into(),
        ),
    ]);
    let mut inputs = Vec::new();
    for (name, bytes) in &files {
        project.write(name, bytes);
        project.write(&format!("{name}.tgz"), COMPRESSORS[0](&tar(&[(name, bytes)])));
        inputs.extend([name.to_string(), format!("{name}.tgz")]);
    }
    for (at, line) in lines.iter().enumerate() {
        project.write(&format!("html/{at:03}.html"), page(line));
        project.write(
            &format!("md/{at:03}.md"),
            format!("---\nlayout: post\n---\n[{line}](/some/path)\n"),
        );
        project.write(
            &format!("docx/{at:03}.docx"),
            docx(&format!("<w:p><w:t>{}</w:t></w:p>", escaped(line))),
        );
        project.write(&format!("maildir/cur/{at:03}.host:2,S"), message(at, line));
    }
    project.write("html/site.css", "body { color: red }");
    project.write("maildir/tmp/half", "From: a\n\nhalf a mess");
    project.write("maildir/dovecot-uidlist", "3 V1 N2");
    project.write("docx/~$000.docx", "Ann");
    for input in inputs.iter().map(String::as_str).chain(["html", "md", "docx", "maildir"]) {
        let report = project.build(&format!("--set corpus.text.files={input}"));
        assert!(project.artifacts("out/current") == expected, "{input}: {}", report["ledger"]);
        project.write("drafted.toml", project.run(&format!("init {input}")).ok());
        let drafted = project.run("build drafted.toml --only lsa --out drafted --json").json();
        assert_eq!(drafted["ledger"]["documents"], lines.len(), "{input}");
    }
}

#[test]
fn records_have_ids_fields_and_conditions_in_every_format_and_init_suggests_them() {
    let project = Project::built(LSA);
    let rows = [vec!["7", "en", "The judge,\nand \"jury\""], vec!["8", "de", "Bake the bread"]];
    for (name, bytes) in tables(["ticket_id", "lang", "body"], &rows) {
        project.write(name, bytes);
        let found =
            labels(&project, &format!("{name} --id ticket_id --keep lang --where lang==en"));
        assert_eq!(found, [json!(["7", { "lang": "en" }])], "{name}");
        assert_eq!(
            project.run(&format!("tokens {name} --document sentence")).ok(),
            "the judge\nand jury\nbake the bread\n"
        );
        let pipeline = project.run(&format!("init {name}")).ok();
        assert!(
            pipeline.contains("\nid = \"ticket_id\"") && pipeline.contains("keep = [\"lang\"]"),
            "{pipeline}"
        );
    }
}

#[test]
fn whatever_holds_records_holds_pairs_and_queries() {
    let project = Project::new(&format!("{LSA}documents = true"));
    project.build("");
    let rows = [
        vec!["The judge, and the jury", "A court of law", "4.5"],
        vec!["Bake the bread", "The ship left port", "0.25"],
        vec!["A planet in orbit", "The moon", "3"],
    ];
    project.write("a.tsv", String::from_iter(rows.iter().map(|row| row.join("\t") + "\n")));
    let answers = |name: &str| {
        let mean =
            project.run(&format!("eval out/current/lsa.ssm {name} --json")).json()["mean"].clone();
        (project.run(&format!("score out/current/lsa.ssm {name}")).numbers(), mean)
    };
    for (name, bytes) in tables(["text", "other", "score"], &rows) {
        project.write(name, &bytes);
        assert_eq!(answers(name), answers("a.tsv"), "{name}");
        let similar =
            |input: &[u8]| project.feed("similar out/current/lsa.ssm --top 1", input).ok();
        assert_eq!(
            similar(&bytes),
            similar(Vec::from_iter(rows.iter().map(|row| row[0])).join("\n").as_bytes()),
            "{name}"
        );
    }
}

#[test]
fn a_file_that_is_cut_short_is_an_error_in_every_format_that_can_show_it() {
    let rows = vec![vec!["1", "x", "some more words"]; 300];
    let mut files = tables(["id", "kind", "text"], &rows).split_off(1);
    let parts = "From: a@b\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n--B\n\nsome text\n--B\n\nmore text\n--B--\n";
    files.extend([
        ("a.docx", docx("<w:t>a</w:t>")),
        ("a.warc", warc("conversion", SAMPLE)),
        ("a.eml", parts.into()),
    ]);
    for (name, whole) in files {
        tokens_of(name, &whole, "").ok();
        for len in [whole.len() * 3 / 4, whole.len() - 8] {
            tokens_of(name, &whole[..len], "").fails(3, &[name, "cut short"]);
        }
    }
}

#[test]
fn a_workbook_with_several_tables_needs_its_sheet_named() {
    let sheets = [
        ("Notes", vec![vec!["text"], vec!["a b"]]),
        ("Data", vec![vec!["Export"], vec![], vec!["n", "text"], vec!["1", "c d"]]),
    ];
    for (name, bytes) in [("a.xlsx", xlsx(&sheets)), ("a.ods", ods(&sheets))] {
        tokens_of(name, &bytes, "").fails(2, &[name, "`Notes`, `Data`", "--sheet"]);
        assert_eq!(tokens_of(name, &bytes, "--sheet data").ok(), "c d\n");
        assert_eq!(tokens_of(name, &bytes, "--sheet 1").ok(), "a b\n");
        tokens_of(name, &bytes, "--sheet Dat").fails(2, &["no sheet `Dat`", "Data"]);
        let project = Project::empty();
        project.write(name, bytes);
        assert!(project.run(&format!("init {name}")).ok().contains("\nsheet = \"Notes\""));
    }
    tokens("a b", "--sheet 1").fails(2, &["`sheet` cannot apply"]);
}

#[test]
fn a_dataset_of_hugging_face_gives_its_rows_once() {
    let project = Project::empty();
    let rows = arrow_stream(&batch([("text", strings(vec!["some\nwords"; 1200]))]));
    project.write("set/train/data-00000-of-00001.arrow", &rows);
    project.write("set/train/cache-1f2e.arrow", &rows);
    for name in ["dataset_dict.json", "train/state.json", "train/dataset_info.json"] {
        project.write(&format!("set/{name}"), r#"{"description": "a few words"}"#);
    }
    assert_eq!(project.run("tokens set").ok(), "some words\n".repeat(1200));
}

#[test]
fn a_folder_of_parquet_gives_what_pyarrow_reads() {
    let project = Project::built(LSA);
    let rows = parquet(&batch([("text", strings(vec!["the judge"]))]));
    for name in [
        "lang=en/year=2026/a.parquet",
        "lang=pt%20BR/year=2025/a.parquet",
        "_temporary/0/a.parquet",
        "_old/a.parquet",
    ] {
        project.write(&format!("set/{name}"), &rows);
    }
    project.write("set/_metadata", &rows[..20]);
    project.write("set/_SUCCESS", "");
    let expected = [
        json!(["1", { "lang": "en", "year": 2026 }]),
        json!(["2", { "lang": "pt BR", "year": 2025 }]),
    ];
    assert_eq!(labels(&project, "set --keep lang,year"), expected);
    // The two files have the same bytes, and must not share what is cached of them.
    let flags = "--set corpus.text.files=set --set corpus.text.where=lang==en --set model.lsa.min_count=1 --out parts";
    assert_eq!(project.build(flags)["ledger"]["events"]["filtered_records"]["count"], 1);
}

#[test]
fn typed_columns_have_their_usual_spelling() {
    let project = Project::built(LSA);
    let rows = batch([
        ("text", strings(vec!["the judge"])),
        (
            "decimal",
            Arc::new(Decimal128Array::from(vec![20]).with_precision_and_scale(38, 0).unwrap()),
        ),
        ("float", Arc::new(Float64Array::from(vec![1.0]))),
        (
            "uuid",
            Arc::new(
                FixedSizeBinaryArray::try_from_iter([Vec::from_iter(240..=255)].into_iter())
                    .unwrap(),
            ),
        ),
        ("share", Arc::new(Float32Array::from(vec![0.7]))),
        ("time", Arc::new(TimestampNanosecondArray::from(vec![86_400_000_000_000]))),
    ]);
    for bytes in [parquet(&rows), feather(&rows)] {
        project.write("input", bytes);
        for (id, spelt) in
            [("decimal", "20"), ("float", "1"), ("uuid", "f0f1f2f3-f4f5-f6f7-f8f9-fafbfcfdfeff")]
        {
            let found =
                labels(&project, &format!("input --id {id} --keep time --where share>=0.7"));
            assert_eq!(found, [json!([spelt, { "time": "1970-01-02T00:00:00Z" }])]);
        }
    }
}

#[test]
fn mail_is_decoded_and_has_its_headers_as_fields() {
    let project = Project::built(LSA);
    project.write("a.eml", message(7, "Un café"));
    let fields = json!({ "Subject": "Café", "from": "ann@example.org", "date": "2026-03-02T10:00:00Z", "x_queue": "billing" });
    assert_eq!(
        labels(&project, "a.eml --keep Subject,from,date,x_queue"),
        [json!(["7@example.org", fields])]
    );
    assert_eq!(project.run("tokens a.eml --text subject --text text").ok(), "café un café\n");
    let parts = "From: a@b\nMIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=B\n\n\
        --B\nContent-Type: text/html; charset=iso-8859-2\nContent-Transfer-Encoding: base64\n\nPHA+WmG/87PmPC9wPg==\n\
        --B\nContent-Type: text/plain\nContent-Disposition: attachment; filename=a.txt\n\nnot this\n--B--\n";
    assert_eq!(tokens_of("a.txt", parts, "").ok(), "zażółć\n");
    let undeclared = b"From: a@b\nSubject: x\n\ncaf\xe9\n";
    tokens_of("a.eml", undeclared, "").fails(3, &["a.eml", "encoding"]);
    assert_eq!(tokens_of("a.eml", undeclared, "--encoding latin1").ok(), "café\n");
    assert_eq!(
        tokens_of("a.txt", "From: Ann\nSubject: Tea\nDate: May\n", "").ok(),
        "from ann\nsubject tea\ndate may\n"
    );
}

#[test]
fn a_crawl_gives_the_text_of_its_pages_and_counts_the_rest() {
    let answer = |head: &str, body: &[u8]| {
        let headers = "response\nWARC-Record-ID: <urn:uuid:1>\nWARC-Target-URI: <http://a/>\nContent-Type: application/http";
        warc(headers, [format!("HTTP/1.1 {head}\r\n\r\n").as_bytes(), body].concat())
    };
    let packed = COMPRESSORS[0](b"<title>T</title><p>caf\xe9");
    let chunked =
        [format!("{:x}\r\n", packed.len()).as_bytes(), &packed, b"\r\n0\r\n\r\n"].concat();
    let crawl = [
        warc("warcinfo", "software: x"),
        warc("request", "GET / HTTP/1.1"),
        answer(
            "200 OK\r\nContent-Type: text/html; charset=latin1\r\nTransfer-Encoding: chunked\r\nContent-Encoding: gzip",
            &chunked,
        ),
        answer("404 Not Found\r\nContent-Type: text/html", b"gone"),
        answer("200 OK\r\nContent-Type: image/png", &noise(100_000)),
    ];
    let project = Project::built(LSA);
    project.write("a.warc.gz", crawl.map(|record| COMPRESSORS[0](&record)).concat());
    assert_eq!(
        project
            .run("tokens a.warc.gz")
            .says(&["no page or text skipped: 2, first at a.warc.gz:4"])
            .ok(),
        "café\n"
    );
    assert_eq!(
        labels(&project, "a.warc.gz --keep url,title"),
        [json!(["urn:uuid:1", { "url": "http://a/", "title": "T" }])]
    );
}

#[test]
fn a_page_is_its_prose_and_is_named_by_its_file() {
    let html = b"<meta charset=iso-8859-2><title>T</title><nav>Home</nav><svg/><h1>Za\xbf\xf3\xb3\xe6</h1><p>one\n  t<b>w</b>o<script>x</script>";
    let markdown = "---\ntitle: T\n---\n# Zażółć\n\none\n[two](a/b.md) ![x](y.png) <https://c.d>\n\n```\ncode\n```\n<style>p {}</style>\n";
    let word = "<w:p><w:t>Zażółć</w:t></w:p><w:p><w:t>one t</w:t><w:del><w:t>x</w:t></w:del><w:instrText>PAGE</w:instrText><w:t>wo</w:t></w:p>";
    let project = Project::new(
        &format!("{LSA}documents = true").replace("\"corpus.txt\"]", "\"site\"]\nkeep = \"title\""),
    );
    for (name, bytes) in
        [("a.html", html.to_vec()), ("b/c.md", markdown.into()), ("d.docx", docx(word))]
    {
        project.write(&format!("site/{name}"), &bytes);
        assert_eq!(
            tokens_of(name, &bytes, "--document sentence").ok(),
            "zażółć\none two\n",
            "{name}"
        );
    }
    project.build("");
    let found = project.run("similar out/current/lsa.ssm --id b/c.md --json").json();
    let ids = Vec::from_iter(
        found["similar"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["id"], it["fields"]["title"]])),
    );
    assert_eq!(ids, [json!(["a.html", "T"]), json!(["d.docx", "A title"])]);
}

#[test]
fn what_would_expand_without_end_is_refused() {
    // The directory of a zip file says how large each member is.
    let mut bomb = docx("<w:t>a</w:t>");
    let entry = bomb.windows(4).rposition(|it| it == b"PK\x01\x02").unwrap();
    bomb[entry + 24..][..4].copy_from_slice(&4_000_000_000u32.to_le_bytes());
    tokens_of("a.docx", bomb, "").fails(3, &["a.docx", "200 times its size"]);
    let cell = r#"<table-cell number-columns-repeated="16000"><p>a b</p></table-cell>"#;
    let repeated = format!(
        r#"<table name="A"><table-row number-rows-repeated="1000000">{cell}</table-row></table>"#
    );
    tokens_of("a.ods", ods_of(&repeated), "").fails(3, &["a.ods", "256 MiB"]);
    let long = b"WARC/1.0\r\nWARC-Type: conversion\r\nContent-Length: 99999999999\r\n\r\nabc";
    tokens_of("a.wet", long, "").fails(3, &["a.wet", "64.0 MiB"]);
}

#[test]
fn a_batch_that_passes_the_budget_is_refused_with_one_that_fits() {
    let project = Project::new(&LSA.replace("corpus.txt", "a.feather"));
    let long = "the judge and the jury ".repeat(1000);
    project.write("a.feather", feather(&batch([("text", strings(vec![&*long; 2500]))])));
    let refusal =
        project.run("build pipeline.toml --threads 1 --memory 68M").fails(2, &["too small"]).err;
    let needed = refusal.split("--memory ").nth(1).unwrap().split('M').next().unwrap();
    let report = project.build(&format!("--threads 1 --memory {needed}M"));
    assert!(
        figure(&report["peak_memory"]) < needed.parse::<f64>().unwrap() * 1048576.0,
        "{report}"
    );
}
