//! Fields from a table of metadata, and from paths.

use serde_json::{Value, json};

use crate::support::*;

fn project(corpus: &str) -> Project {
    let model = "model.m = { kind = 'tfidf', corpus = 'c', min_count = 1, documents = true }";
    let project = Project::new(&format!("{model}\n[corpus.c]\n{corpus}"));
    project.write("texts/Whig/1850-fillmore.txt", "Tariffs protect us.\nSo does the navy.\n");
    project.write("texts/Democratic/1854-pierce.txt", "Railways join us.\n");
    project.write("texts/notes.md", "Nothing here.\n");
    project
}

/// These fields of each row.
fn cells(project: &Project, names: &[&str]) -> Value {
    let rows = project.run("export out/current/m.ssm - --format jsonl").lines();
    rows.iter().map(|row| Value::from_iter(names.iter().map(|&name| row[name].clone()))).collect()
}

#[test]
fn a_pattern_takes_fields_from_paths_and_where_can_use_them() {
    let project = project("files = 'texts'\npath_fields = '{party}/{year}-*'");
    project.run("build pipeline.toml").says(&["get no fields", "notes.md"]).ok();
    let expected =
        json!([["Democratic", "1854"], ["Whig", "1850"], ["Whig", "1850"], [null, null]]);
    assert_eq!(cells(&project, &["party", "year"]), expected);
    project.build("--set corpus.c.where=year<1852 --set corpus.c.document=file --accept-changes");
    assert_eq!(cells(&project, &["id"]), json!([["Whig/1850-fillmore.txt"]]));
    project
        .run("build pipeline.toml --set corpus.c.path_fields=a/{b}.pdf")
        .fails(3, &["fits `path_fields`"]);
}

#[test]
fn each_member_of_an_archive_has_its_own_path() {
    let project = project("files = 'texts.tar'\npath_fields = '{party}/{year}-*'");
    let mut archive = tar::Builder::new(Vec::new());
    for name in ["Whig/1850-fillmore.txt", "Democratic/1854-pierce.txt"] {
        archive.append_path_with_name(project.path("texts").join(name), name).unwrap();
    }
    project.write("texts.tar", archive.into_inner().unwrap());
    project.build("");
    assert_eq!(cells(&project, &["year"]), json!([["1850"], ["1850"], ["1854"]]));
}

#[test]
fn a_table_is_joined_by_file_name_however_that_is_written() {
    let project = project(
        "files = 'texts'\ndocument = 'file'\nmetadata = { file = 'about.csv', key = 'file', fields = ['who'] }",
    );
    for table in [
        "file,who\n1850-fillmore.txt,Millard\n1854-pierce.txt,Franklin\nother.txt,Nobody\n",
        "\u{feff}who;file\r\nMillard;1850-fillmore\r\nFranklin; 1854-pierce \r\n;\r\n",
        "file\twho\ntexts\\Whig\\1850-fillmore.txt\tMillard\n./Democratic/1854-pierce.txt\tFranklin\n",
    ] {
        project.write("about.csv", table);
        project.build("");
        assert_eq!(
            cells(&project, &["who"]),
            json!([["Franklin"], ["Millard"], [null]]),
            "{table}"
        );
    }
    for (table, code, problem) in [
        ("file,who\n1850-fillmore,Millard\n1850-fillmore,Zachary\n", 3, "two rows"),
        ("file,who\nelse,Millard\n", 3, "no document has a row"),
        ("file,name\n1850-fillmore,Millard\n", 2, "who"),
    ] {
        project.write("about.csv", table);
        project.run("build pipeline.toml").fails(code, &[problem]);
    }
}

#[test]
fn a_table_is_joined_by_id_and_a_change_of_it_trains_nothing() {
    let project = project(
        "files = 'r.jsonl'\nid = 'n'\nkeep = ['own', 'score']\nmetadata = { file = 'about.jsonl', fields = 'score' }",
    );
    project.write("r.jsonl", "{\"n\": 2, \"own\": true, \"text\": \"a b\"}\n{\"n\": 1, \"own\": false, \"text\": \"b c\"}\n");
    project.write("about.jsonl", "{\"n\": \"1\", \"score\": 0.5}\n{\"n\": 2.0, \"score\": 7}\n");
    project.build("");
    assert_eq!(
        cells(&project, &["id", "own", "score"]),
        json!([["2", true, 7], ["1", false, 0.5]])
    );
    project.write("about.jsonl", "{\"n\": 1, \"score\": 3}\n");
    assert_eq!(stages_run(&project.build("")), ["c/records_joined", "m/documents"]);
    assert_eq!(cells(&project, &["score"]), json!([[null], [3]]));
    project.write("about.csv", "n,score\n1.0,4\n");
    project.build("--set corpus.c.metadata.file=about.csv");
    assert_eq!(cells(&project, &["score"]), json!([[null], ["4"]]));
    project.write("about.jsonl", "{\"n\": 1, \"score\": \"3 kg\"}\n");
    project
        .run("build pipeline.toml --set corpus.c.where=score>1")
        .fails(3, &["\"1\"", "no number"]);
}
