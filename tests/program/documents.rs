//! Records with ids and fields, models that hold their documents, and the tables made of them.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::*;

const RECORDS: &str = r#"
[corpus.c]
files = "records"
text = ["title", "post.body"]
id = "key"
keep = ["day", "post.tags"]

[model.m]
kind = "lsa"
corpus = "c"
min_count = 1
dim = 8
documents = true
"#;

fn record(key: usize, day: usize, body: &str) -> String {
    json!({ "key": key, "day": day, "title": "", "post": { "body": body, "tags": ["t", day] } })
        .to_string()
        + "\n"
}

fn rows(project: &Project) -> Vec<Value> {
    project.run("export out/current/m.ssm - --format jsonl").lines()
}

fn ids(project: &Project) -> Vec<String> {
    rows(project).iter().map(|row| row["id"].as_str().unwrap().to_owned()).collect()
}

#[test]
fn rows_match_the_filtered_input_one_to_one_at_any_thread_count() {
    let project = Project::new(RECORDS);
    let text = generated(24_000, 300.0);
    let mut files = [String::new(), String::new(), String::new()];
    let mut latest = BTreeMap::new();
    for (at, line) in text.lines().enumerate() {
        let key = at * 7 % 20_011;
        let day = at % 10;
        files[at / 16_000] += &record(key, day, line);
        latest.insert(key, (at, day));
    }
    assert!(files[0].len() > 2 << 20);
    files
        .iter()
        .enumerate()
        .for_each(|(at, file)| project.write(&format!("records/{at}.jsonl"), file));
    let keys = "--set corpus.c.unique=id --set corpus.c.where=day>=3";
    let events = &project.build(&format!("{keys} --threads 1"))["ledger"]["events"];
    assert!(
        events["replaced_records"]["count"] == 24_000 - latest.len()
            && events["filtered_records"]["count"] == 7200
    );
    project.build(&format!("{keys} --threads 5 --memory 98M --out other"));
    assert_eq!(project.artifacts("out/current"), project.artifacts("other/current"));

    let mut expected = Vec::from_iter(
        latest.iter().filter(|it| it.1.1 >= 3).map(|(key, &(at, day))| (at, key, day)),
    );
    expected.sort();
    let expected = Vec::from_iter(
        expected.iter().map(|(_, key, day)| json!([key.to_string(), day, ["t", day]])),
    );
    let found = rows(&project);
    assert_eq!(
        Vec::from_iter(found.iter().map(|row| json!([row["id"], row["day"], row["post.tags"]]))),
        expected
    );
    let flags = "--json --id key --keep day --where day>=3";
    let embedded = project.run(&format!("embed out/current/m.ssm records/1.jsonl {flags}")).lines();
    let last = embedded.last().unwrap();
    let row = found.last().unwrap();
    assert!(
        embedded.len() == 5600
            && last["id"] == row["id"]
            && last["vector"] == row["vector"]
            && last["fields"]["day"] == 9
    );

    let report = project.build(&format!("{keys} --set corpus.c.keep=day"));
    assert_eq!(stages_run(&report), ["c/records", "m/documents"]);
}

#[test]
fn a_sample_is_seeded_and_stays_as_the_corpus_grows() {
    let project = Project::new(&RECORDS.replace("id = ", "sample = 0.25\nid = "));
    let write = |name: &str, keys: std::ops::Range<usize>| {
        project.write(
            &format!("records/{name}"),
            String::from_iter(keys.map(|key| record(key, 1, &format!("w{}", key % 20)))),
        );
        project.build("");
        ids(&project)
    };
    let first = write("b.jsonl", 0..2000);
    let grown = write("a.jsonl", 2000..3000);
    assert!(
        (430..570).contains(&first.len()) && grown.len() > first.len() && grown.ends_with(&first)
    );
    project.build("--set seed=2");
    assert_ne!(ids(&project), grown);
}

#[test]
fn a_document_without_a_vector_keeps_its_row_with_the_reason() {
    let project = Project::new(RECORDS);
    let lines = [
        record(1, 1, "red fox"),
        record(2, 1, "..."),
        record(3, 1, "Red, fox!"),
        record(4, 1, "once"),
        "{\"key\": \"=1+1\", \"day\": \"a,\\\"b\\\"\"}\n{broken\n{\"title\": \"fox red fox\"}\n"
            .into(),
    ];
    project.write("records/a.jsonl", lines.concat());
    project.write("records/empty.jsonl", "\n");
    let keys = "--set corpus.c.deduplicate=true --set corpus.c.max_bad_share=1 --set model.m.min_count=2 --set corpus.c.keep=day";
    project
        .run(&format!("build pipeline.toml {keys} --set model.m.dim=1"))
        .says(&["records without an id: 1, first at records/a.jsonl:7"])
        .ok();
    let csv = project.run("export out/current/m.ssm - --format csv").says(&["formulas: 1"]).ok();
    let starts = [
        "id,day,known_tokens,reason,dim_0",
        "1,1,2,,",
        "2,1,0,empty,",
        "3,1,0,duplicate,",
        "4,1,0,no_known_word,",
        "'=1+1,\"a,\"\"b\"\"\",0,bad_record,",
        ",,3,,",
    ];
    assert!(
        csv.lines().count() == 7
            && csv.lines().zip(starts).all(|(line, start)| line.starts_with(start)),
        "{csv}"
    );
    assert!(rows(&project)[1]["vector"].is_null() && rows(&project)[4]["id"] == "=1+1");
    project.run("similar out/current/m.ssm --id 3").says(&["duplicate"]).ok();
}

#[test]
fn tables_and_parquet_give_what_json_lines_give() {
    let project =
        Project::new(&RECORDS.replace("post.body", "body").replace("\"post.tags\"", "\"reason\""));
    project.write("records/a.csv", "key;title;body;day;reason\nA-1;Red fox;\"It runs\nfast\";5;x\nA-2;Blue hen;It sits;12;y\nA-3;Red hen;It runs;7;z\n");
    project.build("--set corpus.c.where=day<10");
    assert!(
        ids(&project) == ["A-1", "A-3"]
            && rows(&project)[1]["reason_"] == "z"
            && rows(&project)[1]["known_tokens"] == 4
    );
    project.build("--set corpus.c.where={reason=['y','z']}");
    assert_eq!(ids(&project), ["A-2", "A-3"]);

    project.run("export out/current/m.ssm m.parquet --format parquet").ok();
    let read = project.run("tokens m.parquet --json --text reason_ --text day --id id --keep vector,known_tokens --where day>9").lines();
    let vector = Vec::from_iter(
        read[0]["fields"]["vector"].as_array().unwrap().iter().map(|x| figure(x) as f32),
    );
    assert_eq!(
        vector,
        Vec::from_iter(
            rows(&project)[0]["vector"].as_array().unwrap().iter().map(|x| figure(x) as f32)
        )
    );
    assert!(
        read.len() == 1
            && read[0]["id"] == "A-2"
            && read[0]["tokens"] == json!(["y", "12"])
            && read[0]["fields"]["known_tokens"] == 4
    );
    project
        .run("tokens m.parquet --text day --where id>2026")
        .fails(3, &["m.parquet:1", "cannot read its `id`"]);
    project.run("tokens m.parquet --text day --id idd").fails(2, &["did you mean `id`"]);
}

#[test]
fn files_are_named_without_their_folder_and_other_documents_by_position() {
    let project = Project::new(&format!("{LSA}documents = true").replace("model.lsa", "model.m"));
    for (name, text) in
        [("a.txt", "red fox\n"), ("sub/b.txt", "red hen\nred fox\n"), ("sub/c.txt", "red fox\n")]
    {
        project.write(&format!("folder/{name}"), text);
    }
    for (unit, expected) in
        [("file", "a.txt sub/b.txt sub/c.txt"), ("line", "1 2 3 4"), ("sentence", "1 2 3 4")]
    {
        project.build(&format!("--set corpus.text.files=folder --set corpus.text.document={unit}"));
        assert_eq!(ids(&project).join(" "), expected);
    }
    // One document that runs through several chunks.
    project.write("folder/a.txt", "red fox and\n".repeat(300_000));
    project.build("--set corpus.text.files=folder --set corpus.text.document=file --set corpus.text.excerpt=17");
    let found = project.run("similar out/current/m.ssm --text and --top 1 --json").json();
    assert!(
        rows(&project)[0]["known_tokens"] == 900_000
            && found["similar"][0]["text"] == "red fox and\nred",
        "{found}"
    );
}

#[test]
fn wrong_keys_for_records_are_reported() {
    let project = Project::new(RECORDS);
    project.write("records/a.jsonl", record(1, 1, "red fox"));
    project.write("a.csv", "kee,title\n1,A red fox\n");
    for (setting, expected) in [
        ("corpus.c.where=day", "is not a field, a sign"),
        ("corpus.c.unique=day", "unique = \"id\""),
        ("corpus.c.sample=0", "above 0"),
        ("corpus.c.clean=htm", "did you mean `html`"),
        ("corpus.c.clean_patterns=(", "unclosed group"),
        ("corpus.c.language=ge", "`ge` is not a known language"),
        ("corpus.c.language=zh --set corpus.c.stem=true", "no stemmer"),
        ("corpus.c.document=sentence", "need a record to be a document"),
        ("corpus.c.files=corpus.txt", "has no fields"),
        ("corpus.c.where=Day=1", "the field `Day`"),
        ("corpus.c.id=kee", "the field `kee`"),
        ("corpus.c.keep=dai", "the field `dai`"),
        ("corpus.c.text=['title','post']", "the field `post`"),
        ("model.m.stop_words=no", "`none`"),
        ("corpus.c.files=a.csv --set corpus.c.text=title", "no column `key`"),
        ("model.p={kind='pmi',corpus='c',documents=true}", "too long"),
    ] {
        project.run(&format!("build pipeline.toml --set {setting}")).fails(2, &[expected]);
    }
    project
        .run("build pipeline.toml --set corpus.c.where=day=2")
        .fails(3, &["none of the 1 documents"]);
    project.build("--set model.m.documents=false");
    for command in ["similar out/current/m.ssm --all", "export out/current/m.ssm - --format csv"] {
        project.run(command).fails(2, &["documents = true"]);
    }
}

#[test]
fn cleaning_and_the_language_are_stored_and_applied_to_queries() {
    let keys = "language = 'de'\nstem = true\nclean = ['html', 'quotes']\nclean_patterns = 'Nr\\. \\d+'\nid = ";
    let project =
        Project::new(&format!("{}\n[scorer.s]\nmodels = 'm'", RECORDS.replace("id = ", keys)));
    let bodies = [
        "Die <b>Straßen</b> sind gesperrt\n> Alte Häuser",
        "Alte Häuser Nr. 12",
        "Der Drucker druckt nicht",
    ];
    project.write(
        "records/a.jsonl",
        String::from_iter(bodies.iter().enumerate().map(|(at, body)| record(at, 1, body))),
    );
    project.build("--set model.m.stop_words=true");
    assert_eq!(
        Vec::from_iter(rows(&project).iter().map(|row| row["known_tokens"].clone())),
        [2, 2, 2]
    );
    let scores = |name: &str| {
        project
            .feed(&format!("score out/current/{name}.ssm -"), "<i>STRASSE</i> Nr. 7\tStraßen\n")
            .numbers()
    };
    assert_eq!((scores("m"), scores("s")[0] > 4.5), (vec![1.0], true));

    project.write("fr.txt", "L'Europe et la France sont dans une union qui est très grande, mais elle n'est pas pour nous.\n".repeat(5));
    assert!(project.run("init fr.txt").ok().contains("\nlanguage = \"fr\"\n"));
    assert!(project.run("init corpus.txt").ok().contains("\nlanguage = \"en\"\n"));
    assert!(
        project.run("tokens fr.txt --language fr --stem").ok().starts_with("l europ et la franc")
    );
}

#[test]
fn tiny_documents_and_large_fields_keep_to_the_budget() {
    let project = Project::new(&RECORDS.replace("post.tags", "post.body"));
    let body = "red fox ".repeat(25_000);
    project.write("records/a.jsonl", String::from_iter((0..200).map(|key| record(key, 1, &body))));
    project.write("corpus.txt", "a\nb\n".repeat(500_000));
    project.write("tiny.toml", "corpus.c.files = 'corpus.txt'\nmodel.m = { kind = 'tfidf', corpus = 'c', documents = true }");
    for pipeline in ["pipeline.toml", "tiny.toml"] {
        let report =
            project.run(&format!("build {pipeline} --json --memory 98M --threads 3")).json();
        assert!(figure(&report["peak_memory"]) < f64::from(98 << 20), "{}", report["peak_memory"]);
    }
}

#[test]
fn a_file_of_stop_words_may_be_named_like_a_language() {
    let project = Project::new(&format!("{LSA}stop_words = 'german'"));
    project.write("german", "judge\n");
    project.build("");
    project.run("neighbors out/current/lsa.ssm judge").fails(3, &["judge"]);
}
