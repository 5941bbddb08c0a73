//! `where`, `unique` and `clean` mean what they say, and a key that cannot apply is refused.

use serde_json::json;

use crate::support::*;

fn tokens(project: &Project, file: &str, flags: &[&str]) -> Ran {
    finish(project.command(&format!("tokens {file}")).args(flags), b"")
}

#[test]
fn a_tables_own_decimal_mark_and_dates_decide_a_condition() {
    let project = Project::empty();
    project.write(
        "t.csv",
        "text;n;at\nsmall;0,125;2026-01-31T10:00:00Z\nlarge;1,250;2026-01-31 23:00:00\nlater;2,5;2026-09-30\n",
    );
    for (condition, kept) in [
        ("n > 1", "large later"),
        ("n > 2", "later"),
        ("at = 2026-01-31", "small large"),
        ("at >= 2026-01-31T12:00+01:00", "large later"),
        ("at >= 2026-2-5", "later"),
        ("text != 'small'|'later'", "large"),
    ] {
        let found = tokens(&project, "t.csv", &["--where", condition]).ok();
        assert_eq!(found.trim().replace('\n', " "), kept, "{condition}");
    }
    project.write("t.csv", "text;n\nsmall;980\nlarge;12.000\n");
    tokens(&project, "t.csv", &["--where", "n > 1000"]).fails(3, &["t.csv:3", "decimal_mark"]);
}

#[test]
fn a_value_on_which_the_answer_would_be_a_guess_names_its_place_and_the_key_that_settles_it() {
    let project = Project::new(
        "corpus.c = { files = 'a.jsonl', where = 'at >= 2026-02-01' }
         model.m = { kind = 'tfidf', corpus = 'c', min_count = 1 }",
    );
    project.write("a.jsonl", "{\"text\": \"old\", \"at\": \"13/01/2026\"}\n{\"text\": \"new\", \"at\": \"01/02/2026\"}\n");
    project.run("build pipeline.toml").fails(3, &["a.jsonl:2", "`at`", "date_format"]);
    let report = project.build("--set corpus.c.date_format=%d/%m/%Y");
    assert_eq!(report["ledger"]["events"]["filtered_records"]["count"], 1);
    project
        .run("build pipeline.toml --set corpus.c.where=at>2026-13-45")
        .fails(2, &["no calendar"]);
}

#[test]
fn a_misspelt_path_is_an_error_within_a_list_too() {
    let project = Project::new(
        "corpus.c = { files = 'a.jsonl', where = 'tags.name != private' }
         model.m = { kind = 'tfidf', corpus = 'c', min_count = 1 }",
    );
    let record = |tag: &str| json!({ "text": tag, "tags": [{ "name": "a" }, { "name": tag }] });
    project.write("a.jsonl", format!("{}\n{}\n", record("private"), record("open")));
    assert_eq!(project.build("")["ledger"]["events"]["filtered_records"]["count"], 1);
    for path in ["tags.nmae", "tags.1.nmae", "tag.name"] {
        let condition = format!("{path}!=private");
        project
            .run(&format!("build pipeline.toml --set corpus.c.where={condition}"))
            .fails(2, &[path]);
        tokens(&project, "a.jsonl", &["--where", &condition]).fails(2, &[path]);
    }
}

#[test]
fn a_broken_last_record_takes_its_id_out() {
    let project = Project::new(
        "corpus.c = { files = 'records', id = 'id', unique = 'id', max_bad_share = 0.5 }
         model.m = { kind = 'tfidf', corpus = 'c', min_count = 1, documents = true }",
    );
    project.write("records/a.csv", "id,text\n1,one\n2,two\n3,three\n4,four\n5,five\n6,six\n");
    project.write("records/b.csv", "id,text\n6,six again\n2,with,a,comma\n7,seven\n8,eight\n");
    let later = "{\"id\": 5, \"text\": \"five again\"}\n{\"id\": 9, \"text\": \"nine\"}\n{\"id\": 3, \"text\": \"cut of";
    project.write("records/c.jsonl", later);
    project.build("");
    let rows = project.run("export out/current/m.ssm - --format jsonl").lines();
    let with_text = rows.iter().filter(|row| row["known_tokens"] != 0);
    assert_eq!(
        Vec::from_iter(with_text.map(|row| &row["id"])),
        ["1", "4", "6", "7", "8", "5", "9"]
    );
}

#[test]
fn a_script_over_several_lines_goes_in_any_format_and_across_chunks() {
    let project = Project::empty();
    let page = "before <script>\nvar hidden = 1;\nshow(hidden)\n</script> after\n";
    for (file, text) in [
        ("a.txt", format!("A line.\n{page}")),
        ("a.jsonl", json!({ "text": page }).to_string()),
        ("a.csv", format!("id,text\n1,\"{page}\"\n")),
        ("wiki_00", format!("<doc id=\"1\" url=\"u\" title=\"T\">\nT\n\n{page}</doc>\n")),
        (
            "long.txt",
            "A line.\n".to_owned() + &page.replace("show", &"f()\n".repeat(500)).repeat(1500),
        ),
    ] {
        project.write(file, text);
        let found = tokens(&project, file, &["--clean", "html"]).says(&["`html` removed"]).ok();
        assert!(found.contains("before") && found.contains("after"), "{file}");
        assert!(!found.contains("hidden") && !found.contains("script"), "{file}");
    }
}

#[test]
fn an_earlier_message_is_dropped_whole_or_refused() {
    let project = Project::empty();
    let flags = ["--clean", "quotes", "--document", "file"];
    let mail = |lines: usize| {
        format!("Yes\n-----Original Message-----\n{}", "the old text\n".repeat(lines))
    };
    project.write("mail.txt", mail(1000));
    assert_eq!(tokens(&project, "mail.txt", &flags).ok(), "yes\n");
    project.write("mail.txt", mail(200_000));
    tokens(&project, "mail.txt", &flags).fails(3, &["mail.txt:1", "over 1 MiB"]);
}

#[test]
fn a_query_to_an_imported_model_is_cleaned_as_its_corpus_was() {
    let project = Project::new(
        "corpus.c = { files = 'corpus.txt', clean = ['html'] }
         model.m = { kind = 'import', file = 'v.txt', corpus = 'c' }",
    );
    project.write("v.txt", "ship 1.0 0.0\ndiv 0.0 1.0\nboat 1.0 0.0\n");
    project.build("");
    assert_eq!(
        project.feed("score out/current/m.ssm -", "<div>ship</div>\tboat\n").numbers(),
        [1.0]
    );
}

#[test]
fn a_key_that_cannot_apply_is_refused() {
    let project = Project::new(&ALL_KINDS.replace("sweeps = 10", "sweeps = 10, alpha = 1"));
    for (setting, cause) in [
        ("corpus.text.text=body", "no file has fields"),
        ("corpus.text.unique=id", "no file has ids"),
        ("corpus.text.members=*.txt", "no file is an archive"),
        ("corpus.text.header=true", "no file is a table"),
        ("corpus.text.decimal_mark=comma", "`where`"),
        ("model.lsa.phrase_threshold=0.3", "`phrases = true`"),
        ("model.lsa.sif_a=0.01", "`weighting = "),
        ("model.topics.burn_in=5", "optimize_alpha"),
        ("vars.unused=1", "unused"),
    ] {
        project.run(&format!("build pipeline.toml --set {setting}")).fails(2, &[cause]);
    }
    assert!(!project.path("out/current").exists());
    project.run("tokens corpus.txt --text body").fails(2, &["no file has fields"]);
}
