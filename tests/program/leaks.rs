//! A release, a log and the metrics hold no text that the pipeline left out, and no secret.

use std::fs::File;

use serde_json::json;

use crate::support::*;

/// It is one token, and stays as it is in lower case.
const MARKER: &str = "zqmarker";

const PIPELINE: &str = r#"
[corpus.records]
files = "records"
text = "body"
id = "key"
keep = "day"
where = ["public = true", "day >= 2026-01"]
unique = "id"
clean = ["html", "quotes", "addresses"]
clean_patterns = ["Signed .*"]
max_bad_share = 0.2

[corpus.lines]
files = "lines"
clean = ["html", "quotes", "addresses"]
clean_patterns = ["Signed .*"]
max_bad_share = 0.2

[model]
search = { kind = "tfidf", corpus = "records", min_count = 1, documents = true }
words = { kind = "wordspace", corpus = ["records", "lines"], min_count = 1, dim = 8 }
topics = { kind = "lda", corpus = "records", min_count = 1, topics = 4, sweeps = 5, documents = true }

[[gate]]
model = "words"
metric = "sts"
data = "pairs.tsv"
min = -1
"#;

fn record(key: &str, body: &str, public: bool) -> String {
    let record = json!({ "key": key, "day": "2026-02-01", "public": public, "body": body });
    record.to_string() + "\n"
}

fn public_records() -> String {
    SAMPLE.lines().enumerate().map(|(at, line)| record(&at.to_string(), line, true)).collect()
}

/// Fails if the marker is in what the program printed, or in a file of these folders and names.
#[track_caller]
fn assert_no_marker(project: &Project, runs: &[Ran], places: &[&str]) {
    for text in runs.iter().flat_map(|ran| [&ran.out, &ran.err]) {
        assert!(!text.to_lowercase().contains(MARKER), "{text}");
    }
    for entry in places.iter().flat_map(|place| walkdir::WalkDir::new(project.path(place))) {
        let path = entry.unwrap().into_path();
        let bytes = if path.is_file() { std::fs::read(&path).unwrap() } else { Vec::new() };
        let found = memchr::memmem::find(&bytes.to_ascii_lowercase(), MARKER.as_bytes());
        assert_eq!(found, None, "{}", path.display());
    }
}

#[test]
fn a_marker_in_every_place_that_is_left_out_is_in_no_byte_of_the_release_the_logs_or_the_metrics() {
    let project = Project::new(PIPELINE);
    project.write("pairs.tsv", labelled(SAMPLE, 50, 1.0));
    let write = |name: &str, text: &str| project.write(name, text.replace('§', MARKER));
    let to_clean = "Hello <b title=\"§\">you</b><!-- § --><script>\n§()\n</script>\n> §\n\
                    Ask §@mail.eu or https://a.eu/§ now.\nSigned §\n";
    let records = [
        public_records(),
        record("§1", "private §", false),
        record("a", "an earlier version §", true),
        record("a", "the latest version", true),
        record("b", "the version before a broken one §", true),
        record("c", &format!("{to_clean}-----Original Message-----\n§"), true),
        r#"{"key": "b", "public": false, "body": "broken §"#.to_owned() + "\n",
        r#"{"key": "d", "public": "§", "day": "2026-02-01", "body": "§"}"#.to_owned() + "\n",
        r#"{"key": "e", "public": true, "day": "§ 7", "body": "§"}"#.to_owned() + "\n",
        r#"{"key": "f", "public": true, "day": "§", "body": "§"}"#.to_owned() + "\n",
        r#"{"key": "g", "public": false, "size": NaN, "body": "§ \ud83d"}"#.to_owned() + "\n",
        r#"{"key": "h", "public": true, "day": "2026-02-01", "body": "fine", "note": "§"}"#
            .to_owned(),
    ];
    write("records/a.jsonl", &records.concat());
    let rows =
        String::from_iter((0..30).map(|at| format!("r{at},2026-02-01,true,A row of text,§\n")));
    let table =
        format!("Export for §\n\nkey,day,public,body,note\n{rows}x,2026-02-01,false,§,§,§,§\n");
    write("records/b.csv", &table);
    let latin1 = [b"key,day,public,body\ny,2026-02-01,false,caf\xe9 ", MARKER.as_bytes(), b"\n"];
    project.write("records/c.csv", latin1.concat());
    write("lines/a.txt", &format!("{SAMPLE}{to_clean}\0\0\0\0§\n"));
    for folder in ["records", "lines"] {
        for name in [
            "secrets.env",
            "credentials.json",
            "README.md",
            "a.txt~",
            ".hidden",
            "fetch.sh",
            "last.log",
        ] {
            write(&format!("{folder}/{name}"), "TOKEN=§\n");
        }
    }
    write("records/notes.txt", "A note of § without fields.\n");

    let build = |flags: &str| project.run(&format!("build pipeline.toml {flags}"));
    let runs = [
        build("--dry-run"),
        build("--metrics night.prom"),
        build("--json --log json --set seed=2"),
        build("--set corpus.records.max_bad_share=0 --out strict"),
        project.run("inspect out/current --json"),
        project.run("export out/current/search.ssm - --format jsonl"),
    ];
    assert_eq!(runs.each_ref().map(|ran| ran.code), [0, 0, 0, 3, 0, 0], "{runs:?}");
    assert_no_marker(&project, &runs, &["out/releases", "night.prom"]);

    let with_private = "--set corpus.records.where=[] --out open";
    build(with_private).ok();
    project.run(&format!("neighbors open/current/words.ssm {MARKER}")).ok();
}

#[test]
fn a_report_has_no_word_of_a_record_that_is_newly_left_out() {
    let project = Project::new(PIPELINE);
    let pair = format!("The {MARKER} flies\tA ship sails\t5\n");
    project.write("pairs.tsv", labelled(SAMPLE, 50, 1.0) + &pair);
    project.write("lines/a.txt", SAMPLE);
    let write = |public: bool| {
        let secret = record("x", &format!("the {MARKER} ").repeat(100), public);
        project.write("records/a.jsonl", public_records() + &secret);
    };
    write(true);
    project.build("");
    assert!(String::from_utf8(project.read("out/current/report.html")).unwrap().contains(MARKER));
    write(false);
    let ran = project.run("build pipeline.toml --json").says(&["`where` leaves out"]);
    assert_no_marker(&project, &[ran], &["out/current/"]);
}

#[test]
fn a_table_that_has_lost_its_header_is_not_quoted() {
    let project = Project::empty();
    project.write("a.csv", format!("ann,false,{MARKER}\nbo,true,words\n"));
    let ran = project.run("tokens a.csv --text body").fails(2, &["no header"]);
    assert_no_marker(&project, &[ran], &[]);
}

#[test]
fn a_corpus_in_the_pipelines_own_folder_takes_only_its_texts() {
    let project = Project::new(&LSA.replace("corpus.txt", "."));
    project.write("corpus.txt~", SAMPLE);
    project.write("README", "About these files.");
    for status in ["published", "unchanged"] {
        let mut build = project.command("build pipeline.toml --json --metrics night");
        let output = build.stderr(File::create(project.path("output")).unwrap()).output().unwrap();
        let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
        assert_eq!([&report["status"], &report["ledger"]["files"]], [&json!(status), &json!(1)]);
        assert!(figure(&report["ledger"]["events"]["skipped_files"]["count"]) >= 4.0);
    }
    assert_eq!(project.artifacts("out/current"), Project::built(LSA).artifacts("out/current"));
    let named = project.run("tokens corpus.txt~ README").ok();
    assert!(named.ends_with("about these files\n") && named.lines().count() > 200);
}

#[test]
fn no_file_name_or_header_reaches_the_terminal_raw() {
    let project = Project::new(&LSA.replace("corpus.txt", "texts"));
    project.write("texts/a\x1b[2J\nforged.txt", [SAMPLE.as_bytes(), b"caf\xe9\n"].concat());
    project.write("texts/b\x1b]0;title\x07.png", noise(500));
    let row = "A first text of some length,and a second text of some length\n";
    project.write("table/t.csv", format!("a\x1b[31m,\"b\nforged\"\n{}", row.repeat(9)));
    project.write("sets/s\x1b[2J\nforged.tsv", labelled(SAMPLE, 20, 1.0));
    for (command, code) in [
        ("build pipeline.toml --dry-run", 0),
        ("build pipeline.toml", 0),
        ("inspect out/current", 0),
        ("init texts", 0),
        ("tokens texts", 0),
        ("tokens table --text c", 2),
        ("eval out/current/lsa.ssm sets", 0),
        ("build pipeline.toml --set corpus.text.files=corpus.txt --out other", 0),
        ("diff out/current other/current", 0),
    ] {
        let ran = project.run(command).fails(code, &[]);
        for text in [ran.out, ran.err] {
            assert!(
                !text.contains(['\x1b', '\x07']) && !text.contains("\nforged"),
                "{command}: {text}"
            );
        }
    }
}

#[test]
fn tab_separated_results_carry_no_formula_and_json_is_exact() {
    let project = Project::new(
        "corpus.c = { files = 'a.jsonl', text = 'body', id = 'key', keep = 'day' }
         model.m = { kind = 'lda', corpus = 'c', min_count = 1, topics = 2, sweeps = 5, documents = true }",
    );
    let formula = "=HYPERLINK(\"http://a.eu\")";
    let line = json!({ "key": formula, "day": "@day", "body": "+ship sails" }).to_string() + "\n";
    project.write("a.jsonl", line + &record("-2", "=ship and harbour", true));
    project.build("");
    for command in [
        "similar out/current/m.ssm --text ship",
        "similar out/current/m.ssm --all",
        "embed out/current/m.ssm a.jsonl --id key --keep day",
        "topics out/current/m.ssm --docs 2",
    ] {
        let table = project.run(command).ok();
        let mut cells = table.split(['\t', '\n']);
        assert!(!cells.any(|cell| cell.trim().starts_with(['=', '@', '+'])), "{table}");
        assert!(table.contains("'=HYPERLINK") && !table.contains("'-2"), "{table}");
        let exact = project.run(&format!("{command} --json")).ok();
        assert!(exact.contains(&json!(formula).to_string()), "{exact}");
    }
}

#[test]
fn the_secrets_of_an_address_stay_out_of_manifests_errors_and_sweeps() {
    let server = crate::server::Server::start(SAMPLE);
    let address = server.url.replace("//", &format!("//ann:{MARKER}@")).replace("secret", MARKER);
    let project = Project::new(&format!("vars.key = 'none'{LSA}"));
    let with_variable = server.url.replace("secret", "${key}");
    project.write("keyed.toml", format!("corpus.text.files = '{with_variable}'"));
    project.write("pairs.tsv", labelled(SAMPLE, 50, 1.0));
    let sweep = "pipeline = 'pipeline.toml'\ngrid.model.lsa.dim = [2, 4]
                 metric = { model = 'lsa', metric = 'sts', data = 'pairs.tsv' }";
    project.write("try.toml", sweep);
    let keyed = format!("--config keyed.toml --set vars.key={MARKER}");
    let runs = [
        format!("build pipeline.toml --json --set corpus.text.files={address}"),
        format!("build pipeline.toml --json --set seed=2 {keyed}"),
        "inspect out/current --json".into(),
        format!("sweep try.toml --set corpus.text.files={address}"),
        format!("sweep try.toml --out keyed {keyed}"),
        format!("build pipeline.toml --set corpus.text.file={address}"),
        format!("build pipeline.toml --set corpus.text.files={}", address.replace("http", "htp")),
        format!(
            "build pipeline.toml --set corpus.text.files={}",
            address.replace("ann:", "ann:a/")
        ),
        format!("build pipeline.toml --set corpus.text.files=[\"{address}"),
    ];
    let runs = runs.map(|command| project.run(&command));
    assert_eq!(runs.each_ref().map(|ran| ran.code), [0, 0, 0, 0, 0, 2, 2, 2, 2], "{runs:?}");
    assert_no_marker(&project, &runs, &["out/releases", "out/sweeps", "keyed/sweeps"]);

    let mut again = project.command("build pipeline.toml --config out/sweeps/try/best.toml");
    finish(&mut again, b"").fails(2, &["SEMSPACE_SECRET_1"]);
    finish(again.env("SEMSPACE_SECRET_1", &address), b"").ok();
}
