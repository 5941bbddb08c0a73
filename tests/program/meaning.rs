//! Signs and symbols tell texts apart, and stop entries, keys and queries are all cut in one way.

use semspace::{Artifact, Scorer};

use crate::support::*;

const DIFFERENT: [[&str; 2]; 10] = [
    ["the rain cost -$5", "the rain cost $5"],
    ["the rain was -5", "the rain was 5"],
    ["the rain was .5", "the rain was 5"],
    ["the rain x > 5", "the rain x < 5"],
    ["the rain in C++", "the rain in C#"],
    ["the rain service 😍", "the rain service 😡"],
    ["the rain for $5", "the rain for €5"],
    ["the rain at 5%", "the rain at 5°"],
    ["the rain 6*3", "the rain 6/3"],
    ["the rain :)", "the rain :("],
];

#[test]
fn signs_and_symbols_lower_the_score() {
    let treebank = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/treebank.conllu");
    let project = Project::built(&format!(
        "{LSA}[model.english]\nkind = 'annotator'\ntreebank = '{treebank}'\n\
         [scorer]\nplain = {{ models = 'lsa' }}\ntagged = {{ models = 'lsa', annotator = 'english' }}"
    ));
    let model = Artifact::open(project.path("out/current/lsa.ssm")).unwrap();
    let scorers = ["plain", "tagged"]
        .map(|name| Scorer::open(project.path(&format!("out/current/{name}.ssm"))).unwrap());
    for [first, second] in DIFFERENT {
        assert!(model.score(first, second).unwrap() < 0.99, "{first}");
        assert!(scorers.iter().all(|scorer| scorer.score(first, second).unwrap() < 4.9), "{first}");
    }
    assert_eq!(scorers[0].score("It was −5, in 2-3 days!", "it was -5 in 2–3 days").unwrap(), 5.0);
}

#[test]
fn signs_and_symbols_tell_documents_apart_in_search_and_deduplication() {
    let project = Project::new(
        "[corpus.text]\nfiles = ['texts.txt']\ndeduplicate = true\n\
         [model.search]\nkind = 'tfidf'\ncorpus = 'text'\nmin_count = 1\ndocuments = true",
    );
    let mut texts = DIFFERENT.concat();
    texts.remove(5);
    project.write("texts.txt", texts.join("\n") + "\nThe rain was −5!\n");
    let report = project.build("");
    assert_eq!(report["artifacts"]["search"]["corpus"]["documents"], texts.len());
    let model = Artifact::open(project.path("out/current/search.ssm")).unwrap();
    for (text, id) in texts.iter().zip(1..) {
        let found = model.similar(text, 2).unwrap();
        assert!(found[0].id == id.to_string() && found[1].score < 0.99, "{text}");
    }
}

#[test]
fn topics_have_no_operators() {
    let project = Project::new(
        "[corpus.text]\nfiles = ['corpus.txt']\n[model.topics]\nkind = 'lda'\ncorpus = 'text'\ntopics = 2\nsweeps = 2",
    );
    project.write("corpus.txt", "prices rose 5% == $7 ** 😍\n".repeat(9));
    let kept = |flags| project.build(flags)["artifacts"]["topics"]["corpus"]["words_kept"].clone();
    assert_eq!([kept(""), kept("--set model.topics.drop_fragments=false")], [3, 5]);
}

#[test]
fn text_that_is_cut_already_stays_so_in_the_corpus_and_in_queries() {
    let project = Project::new(
        "[corpus.text]\nfiles = ['corpus.txt']\ntokenizer = 'whitespace'\n[model.m]\nkind = 'tfidf'\ncorpus = 'text'\nmin_count = 1",
    );
    let text = "我们 喜欢 图书馆\ncovid-19 u.s.\ncovid 19 u s\n";
    project.write("corpus.txt", text);
    assert_eq!(project.run("tokens corpus.txt --tokenizer whitespace").ok(), text);
    project.build("");
    let model = Artifact::open(project.path("out/current/m.ssm")).unwrap();
    assert_eq!(model.score("COVID-19 u.s.", "covid 19 u s").unwrap(), 0.0);
    assert!(model.score("图书馆", "喜欢 图书馆").unwrap() > 0.5);
}

#[test]
fn stop_entries_are_cut_as_the_text_is_and_removed_as_that_sequence() {
    let pipeline = |stop_words: &str| {
        format!(
            "[corpus.text]\nfiles = ['corpus.txt']\n[model.m]\nkind = 'tfidf'\ncorpus = 'text'\nmin_count = 1\nstop_words = {stop_words}"
        )
    };
    let project = Project::new(&pipeline("'stop.txt'"));
    project.write("stop.txt", "# Mine\r\nIt’s\r\ne.g., co-op | a shop\r\nNew York\r\nC#\r\n");
    project.write(
        "corpus.txt",
        "It's a co-op, e.g. in New York\nIt is new. York has C# and C\nvitamin e\n",
    );
    project.build("");
    let kept = |query: &str| {
        project.feed("embed out/current/m.ssm - --json", query).lines()[0]["known_tokens"].clone()
    };
    assert_eq!([kept("New York it's e.g. co-op C#"), kept("york is new, it e C")], [0, 6]);
    assert_eq!(project.build("")["artifacts"]["m"]["corpus"]["tokens_kept"], 11);

    let from_file = project.artifacts("out/current");
    project.write("pipeline.toml", pipeline(r#"["it's", "e.g.", "co-op", "new york", "c#"]"#));
    project.build("");
    assert_eq!(project.artifacts("out/current"), from_file);

    project.write("pipeline.toml", pipeline("'stop.txt'"));
    project.write("stop.txt", "new york it is has\n");
    project.build("");
    assert_eq!(kept("york is new, it has"), 0);
}

#[test]
fn an_imported_key_is_found_by_a_query_that_spells_it() {
    let keys =
        ["u.s.", "covid-19", "น้ำ", "图书馆", "m²", "etc.", "new york", "dog", "dog.", "covid"];
    let row = |(index, key): (usize, &&str)| {
        let values =
            Vec::from_iter((0..keys.len()).map(|at| if at == index { "1.0" } else { "0.0" }));
        format!("{key} {}\n", values.join(" "))
    };
    let project = Project::empty();
    project.write("vectors.txt", String::from_iter(keys.iter().enumerate().map(row)));
    project.run("import vectors.txt v.ssm --weighting uniform").ok();
    let model = Artifact::open(project.path("v.ssm")).unwrap();
    let found = |text: &str| {
        let embedding = model.embed(text).unwrap();
        let printed = project.feed("embed v.ssm - --format plain --json", text).lines().remove(0);
        assert_eq!(printed["vector"], serde_json::json!(embedding.values()), "{text}");
        Vec::from_iter(
            keys.iter()
                .zip(embedding.values())
                .filter(|(_, value)| **value > 0.0)
                .map(|(key, _)| *key),
        )
    };
    for key in keys {
        assert_eq!(found(key), [key]);
    }
    assert_eq!(found("In the U.S., (COVID-19) hit a dog."), ["u.s.", "covid-19", "dog"]);
    assert_eq!(found("我去图书馆了covid-19's"), ["covid-19", "图书馆"]);
}
