//! Documents that are cut into passages.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde_json::{Value, json};

use crate::support::*;

const PIPELINE: &str = "
corpus.c = { files = 'speeches.jsonl', id = 'id', keep = 'year', passages = 30 }
model.topics = { kind = 'lda', corpus = 'c', topics = 3, sweeps = 30, documents = true }
model.words = { kind = 'wordspace', corpus = 'c', dim = 4, documents = true }
model.search = { kind = 'search', corpus = 'c' }
";

/// Speech n has three sentences on each of n % 4 subjects.
fn project() -> Project {
    let project = Project::new(PIPELINE);
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let record = |n: usize| {
        let mut text = speech((0..3 * (n % 4)).map(|at| (n + at / 3) % 3), &mut random);
        if n == 7 {
            text = text.replacen("winter wheat", "zebra crossing", 1);
        }
        format!(
            "{}\n",
            json!({ "id": format!("s{n}"), "year": 1800 + n, "party": n % 2, "text": text })
        )
    };
    project.write("speeches.jsonl", String::from_iter((0..40).map(record)));
    project
}

fn rows(project: &Project, model: &str, flags: &str) -> Vec<Value> {
    project.run(&format!("export out/current/{model}.ssm - --format jsonl {flags}")).lines()
}

#[test]
fn passages_keep_their_documents_id_and_fields_and_can_be_summed_back() {
    let project = project();
    let report = project.build("");
    assert_eq!(report["artifacts"]["topics"]["corpus"]["tokens_read"], report["ledger"]["tokens"]);
    for model in ["topics", "words"] {
        let parts = rows(&project, model, "");
        let wholes = rows(&project, model, "--sum-passages");
        assert_eq!((parts.len(), wholes.len()), (70, 40));
        let own = Vec::from_iter(parts.iter().filter(|row| row["id"] == "s3"));
        assert!(
            own.iter().zip(1..).all(|(row, part)| row["part"] == part && row["year"] == 1803)
                && own.len() == 3
        );
        let tokens = |row: &Value| figure(&row["known_tokens"]);
        let sum: f64 = own.iter().map(|row| tokens(row) * figure(&row["vector"][0])).sum();
        assert!((sum / tokens(&wholes[3]) - figure(&wholes[3]["vector"][0])).abs() < 1e-5);
        assert!(wholes[0]["reason"] == "empty" && wholes[3].get("part").is_none());
    }
    let is_pure = |row: &Value| {
        row["vector"].as_array().is_none_or(|all| all.iter().any(|it| figure(it) > 0.9))
    };
    assert!(rows(&project, "topics", "").iter().all(is_pure));
}

#[test]
fn a_search_gives_each_document_once_by_its_best_passage() {
    let project = project();
    project.build("");
    let hits = |query: &str| {
        project.feed("similar out/current/search.ssm --json --top 25", query).lines().remove(0)["similar"].clone()
    };
    let best = &hits("zebra")[0];
    assert!(
        best["id"] == "s7" && best["part"] == 2 && best["text"].as_str().unwrap().contains("zebra"),
        "{best}"
    );
    let all = hits(r#"{"id": "s7", "text": "soldiers, banks and farmers"}"#);
    let ids = std::collections::BTreeSet::from_iter(
        all.as_array().unwrap().iter().map(|it| it["id"].to_string()),
    );
    assert!(ids.len() == 25 && !ids.contains("\"s7\""));
    project.run("similar out/current/search.ssm --id s7").fails(2, &["passages"]);
}

#[test]
fn other_fields_train_nothing_and_other_keys_apply_to_whole_documents() {
    let project = project();
    let hashes = |flags: &str| {
        project.build(flags);
        project.artifacts("out/current")
    };
    assert_eq!(hashes("--threads 1"), hashes("--threads 3 --out out --republish"));
    let report = project.build("--set corpus.c.keep=party");
    assert!(!stages_run(&report).iter().any(|it| ["c/passages", "topics/gibbs"].contains(it)));

    let lines = String::from_utf8(project.read("speeches.jsonl")).unwrap();
    project.write(
        "speeches.jsonl",
        lines.clone() + &lines.lines().last().unwrap().replace("s39", "copy"),
    );
    project
        .build("--set corpus.c.where=year>1830 --set corpus.c.deduplicate=true --accept-changes");
    let found = rows(&project, "topics", "");
    assert_eq!((found.len(), &found[0]["id"]), (18, &json!("s31")));
    assert!(found[17]["id"] == "copy" && found[17]["reason"] == "duplicate");
}

#[test]
fn tagged_text_is_cut_at_its_own_sentences() {
    let treebank = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1");
    for corpus in [
        format!("files = '{treebank}/treebank.conllu'"),
        format!("files = 'corpus.txt', annotator = '{treebank}/release/english.ssm'"),
    ] {
        let project = Project::new(&format!(
            "corpus.c = {{ {corpus}, document = 'file', token = 'lemma::pos' }}
            model.m = {{ kind = 'tfidf', corpus = 'c', min_count = 1 }}"
        ));
        let [whole, cut] = ["", "--set corpus.c.passages=10"]
            .map(|flags| project.build(flags)["artifacts"]["m"]["corpus"].clone());
        assert!(figure(&cut["documents"]) > 3.0 && whole["documents"] == 1);
        assert_eq!(
            [&cut["tokens_read"], &cut["words_read"]],
            [&whole["tokens_read"], &whole["words_read"]]
        );
    }
}

#[test]
fn plain_text_has_to_say_what_its_documents_are() {
    let project = Project::new(LSA);
    project.write("about.csv", "id,year\ncorpus,1900\n");
    project.write("about.toml", "corpus.text.metadata = { file = 'about.csv', fields = 'year' }");
    for flags in ["--set corpus.text.passages=50", "--config about.toml"] {
        project.run(&format!("build pipeline.toml {flags}")).fails(2, &["document = \"file\""]);
        project.build(&format!("{flags} --set corpus.text.document=line"));
    }
}
