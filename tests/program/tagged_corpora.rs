//! Corpora that name an annotator, and the models that come of them.

use crate::support::*;
use crate::treebank::*;

const MODEL: &str = r#"
[corpus.text]
files = ["text"]
annotator = "english"
token = "lemma::pos"

[model.keys]
kind = "tfidf"
corpus = "text"
min_count = 1
"#;

fn built() -> Project {
    let project = project(MODEL);
    project.write("text", generate(200, 5).1);
    project.build("");
    project
}

#[test]
fn plain_text_gives_the_model_that_its_tagged_twin_gives() {
    let project = built();
    let conllu = generate(200, 5).0;
    let expected = project.artifacts("out/current")["keys"];
    for (text, flags) in [
        (conllu.clone(), "--threads 1"),
        (without(&conllu, 2..8), "--threads 7"),
        (generate(200, 5).1, "--set corpus.text.annotator=out/current/english.ssm"),
    ] {
        project.write("text", text);
        project.build(flags);
        assert_eq!(project.artifacts("out/current")["keys"], expected, "{flags}");
    }
    let flags = "--token lemma::pos --pos noun,verb --annotator out/current/english.ssm";
    let keys = project.feed(&format!("tokens - {flags}"), "The ducks can't duck the watches.").ok();
    assert_eq!(keys, "duck::n can::v duck::v watch::n\n");
}

#[test]
fn a_model_alone_tags_its_queries_as_its_corpus_was() {
    let project = Project::empty();
    project.write("keys.ssm", built().read("out/current/keys.ssm"));
    let text = "The ducks ducked the watches.";
    let pairs = format!(
        "{text}\tthe::d duck::n duck::v the::d watch::n\nThe ducks!\tduck::v\nkings\tking\n"
    );
    assert_eq!(project.feed("score keys.ssm -", pairs).numbers(), [1.0, 0.0, 1.0]);
    assert!(project.feed("embed keys.ssm - --json", text).ok().contains("\"known_tokens\":5"));
    let embed = |text: &str| project.feed("embed keys.ssm -", text).ok();
    assert_eq!(embed("the::d duck::n duck::v the::d watch::n"), embed(text));
    assert!(project.run("neighbors keys.ssm horses").ok().contains("::"));
    let ran = project.feed("annotate keys.ssm -", text).says(&["no parser"]);
    assert_eq!(column(&ran.ok(), 3), "DET NOUN VERB DET NOUN PUNCT");
}

#[test]
fn pairs_in_conllu_score_as_their_text_does_and_keep_their_own_tags() {
    let project = built();
    let (conllu, text) = generate(6, 7);
    let score = |pairs: &str| project.feed("score out/current/keys.ssm -", pairs);
    let lines = Vec::from_iter(text.lines());
    let expected =
        score(&String::from_iter(lines.chunks(2).map(|pair| pair.join("\t") + "\n"))).numbers();
    assert_eq!(score(&conllu).numbers(), expected);
    assert_eq!(score(&annotate(&project, &text, "")).numbers(), expected);
    assert_ne!(score(&conllu.replace("\tNOUN\t", "\tVERB\t")).numbers(), expected);
    let by_documents = annotate(&project, "The dog! The cats!\nThe dogs the cat\n", "");
    assert_eq!(score(&by_documents).numbers(), [1.0]);
    score(&generate(3, 7).0).fails(3, &["no partner"]);
    score(&annotate(&project, "a\n\nb\nc\nd\n", "")).fails(3, &["document 2 is empty"]);
    score(&annotate(&project, "\n\na\nb\n", "")).fails(3, &["document 1 is empty"]);
    let dog = format!("# newdoc\n1\tdog{}\n\n", "\t_".repeat(8));
    assert_eq!(score(&format!("{dog}# newdoc\n\n{dog}{dog}")).numbers(), [0.0, 1.0]);
}

#[test]
fn a_corpus_is_tagged_again_only_when_its_tagger_changes() {
    let project = built();
    assert_eq!(
        stages_run(&project.build("--set model.english.parser=false")),
        ["english/artifact"]
    );
    let report = project.build("--set model.english.epochs=2 --only keys");
    assert_eq!(stages_run(&report)[..2], ["english/tagger", "text/tokenize"]);
    assert!(!stages_run(&report).contains(&"english/parser"));
    project.run("build pipeline.toml --set corpus.text.annotator=englsh").fails(2, &["`english`"]);
    project.run("build pipeline.toml --set corpus.text.annotator=no.ssm").fails(2, &["no.ssm"]);
}

#[test]
fn imported_keys_carry_the_tagger_of_their_corpus() {
    let project = built();
    project.write("v.txt", "duck::n 1 0\nduck::v 0 1\n");
    project.build("--set model.v.kind=import --set model.v.file=v.txt --set model.v.corpus=text");
    let pairs = "The kings ducked\tduck::v\nThe ducks called\tduck::v\n";
    assert_eq!(project.feed("score out/current/v.ssm -", pairs).numbers(), [1.0, 0.0]);
}

#[test]
fn words_that_would_be_cut_in_two_ways_are_refused_and_unannotated_sentences_are_counted() {
    let project = built();
    let mixed = "--set corpus.text.token=word --set corpus.raw.files=text --set model.keys.corpus=['text','raw']";
    project.run(&format!("build pipeline.toml {mixed}")).fails(2, &["different annotators"]);
    let word = |id: usize| format!("{id}\tdogs{}\n", "\t_".repeat(8));
    project.write(
        "text",
        format!("{}\n{}\n{}", word(1), word(7), String::from_iter((1..60_000).map(word))),
    );
    let events = &project.build("--accept-changes")["ledger"]["events"];
    assert!(
        events["unannotated_sentences"]["count"] == 2
            && events["unannotated_sentences"]["line"] == 3,
        "{events}"
    );
}
