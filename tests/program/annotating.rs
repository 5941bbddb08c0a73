//! Training an annotator, and `annotate`.

use serde_json::Value;

use crate::support::*;
use crate::treebank::*;

fn sentences(project: &Project, text: &str, flags: &str) -> Vec<Value> {
    let lines = annotate(project, text, &format!("--json {flags}"));
    lines.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

fn assert_is_tree(sentence: &Value) {
    let heads = Vec::from_iter(
        sentence["words"]
            .as_array()
            .unwrap()
            .iter()
            .map(|word| word["head"].as_u64().unwrap() as usize),
    );
    assert_eq!(heads.iter().filter(|&&head| head == 0).count(), 1);
    let mut reaches_root = vec![false; heads.len() + 1];
    for start in 1..=heads.len() {
        let mut at = start;
        let mut way = Vec::new();
        while at != 0 && !reaches_root[at] {
            assert!(way.len() < heads.len(), "a cycle");
            way.push(at);
            at = heads[at - 1];
        }
        way.into_iter().for_each(|word| reaches_root[word] = true);
    }
}

#[test]
fn new_text_is_annotated_as_the_treebank_would_have_it() {
    let project = trained("");
    let (conllu, text) = generate(50, 2);
    let found = annotate(&project, &text, "");
    assert!(found.starts_with("# newdoc id = 1\n# sent_id = 1-1\n# text = The"), "{found}");
    let lines = found.lines().filter(|line| !line.contains(" id = ") && !line.contains("sent_id"));
    assert_eq!(String::from_iter(lines.map(|line| format!("{line}\n"))), conllu);

    let unseen = annotate(&project, "The wizards don’t juggle. The lamps jumped!", "");
    assert_eq!(column(&unseen, 2), "the wizard do not juggle . the lamp jump !");
    assert!(unseen.contains("# sent_id = 1-2\n# text = The lamps jumped!\n"), "{unseen}");
    assert_eq!(sentences(&project, "The dogs called. The cats called.", "--no-split").len(), 1);
    assert_eq!(column(&annotate(&project, "The dogs called.", "--no-parse"), 6), "_ _ _ _");
}

#[test]
fn eval_counts_each_kind_of_mistake() {
    let project = trained("");
    let (right, _) = generate(20, 2);
    let words = column(&right, 0).split(' ').count() as f64;
    let wrong = right
        .replacen("\tDET\t", "\tPRON\t", 1)
        .replacen("\tthe\tDET", "\tThe\tDET", 2)
        .replacen("\tnsubj\t", "\tobj\t", 3)
        .replacen("\tdet\t", "\tdet:sub\t", 5)
        .replacen("\t0\troot", "\t1\troot", 4);
    project.write("test.conllu", wrong);
    let result =
        &project.run("eval out/current/english.ssm test.conllu --json").json()["treebanks"][0];
    for (measure, mistakes) in [
        ("upos", 1.0),
        ("xpos", 0.0),
        ("lemmas", 2.0),
        ("uas", 4.0),
        ("las", 7.0),
        ("token_f1", 0.0),
        ("word_f1", 0.0),
    ] {
        assert!(
            (result[measure].as_f64().unwrap() - (1.0 - mistakes / words)).abs() < 1e-9,
            "{measure}: {result}"
        );
    }
    // It finds `dogs` and `.`, where the treebank has one token.
    let row = |id, form| format!("{id}\t{form}\t_\tX{}\n", "\t_".repeat(6));
    project.write("test.conllu", row(1, "The") + &row(2, "dogs."));
    let result =
        &project.run("eval out/current/english.ssm test.conllu --json").json()["treebanks"][0];
    assert!(
        result["token_f1"] == 0.4 && result["sentence_f1"] == 1.0 && result["las"].is_null(),
        "{result}"
    );
}

#[test]
fn two_trainings_give_the_same_bytes_within_their_budgets() {
    let project = project("dev = 'train.conllu'");
    let report = project.build("--threads 1 --memory 72M");
    assert!(report["peak_memory"].as_u64().is_none_or(|peak| peak < 72 << 20), "{report}");
    assert_eq!(report["artifacts"]["english"]["metrics"]["dev"]["las"], 1.0);
    project.write("packed/en-ud-train.conllu.gz", COMPRESSORS[0](&project.read("train.conllu")));
    project.write("packed/en-ud-test.conllu", "not for training");
    project.build("--threads 7 --out other --set model.english.treebank=packed");
    assert_eq!(project.artifacts("other/current"), project.artifacts("out/current"));
    project.run("verify out").ok();
    assert_eq!(project.run("inspect out/current/english.ssm --json").json()["kind"], "annotator");
}

#[test]
fn empty_lines_emoji_and_very_long_sentences_are_annotated() {
    let project = trained("");
    assert_eq!(annotate(&project, "", ""), "");
    let ran = project.feed("annotate out/current/english.ssm -", "\n \t\nThe dogs\n\n");
    assert!(ran.says(&["without a token: 3"]).ok().starts_with("# newdoc id = 3\n"));
    let emoji = annotate(&project, "wow👩‍👩‍👧👍🏽🇩🇪🇫🇷❤️x cafe\u{301}\u{b}#", "");
    assert_eq!(column(&emoji, 1), "wow 👩‍👩‍👧 👍🏽 🇩🇪 🇫🇷 ❤️ x cafe\u{301} #");
    for (text, words) in [
        ("the dogs follow the cats ".repeat(1000), 5000),
        ("🙂".repeat(5000), 5000),
        ("a ".repeat(60_000), 60_000),
    ] {
        let [sentence] = &sentences(&project, &text, "")[..] else { panic!("one sentence") };
        assert_eq!(sentence["words"].as_array().unwrap().len(), words);
        assert_is_tree(sentence);
    }
    let long_line = sentences(&project, &"The dogs followed the gardens. ".repeat(10_000), "");
    assert_eq!(long_line.len(), 10_000);
    let found = sentences(&project, SAMPLE, "");
    found.iter().for_each(assert_is_tree);
    let texts = found.iter().flat_map(|sentence| sentence["text"].as_str().unwrap().split(' '));
    assert!(texts.eq(SAMPLE.split_whitespace()));
}

#[test]
fn conllu_keeps_what_it_has_and_gets_what_it_lacks() {
    let project = trained("");
    let (conllu, _) = generate(10, 3);
    for missing in [2..8, 6..8, 3..4, 4..5] {
        assert_eq!(annotate(&project, &without(&conllu, missing), ""), conllu);
    }
    let dummies = |head: &str| {
        String::from_iter([(1, "dogs", "0"), (2, "called", head)].map(|(id, form, head)| {
            format!(
                "{id}\t{form}\t_\t_\t_\t_\t{head}\t{}\t_\t_\n",
                if head == "0" { "ROOT" } else { "_" }
            )
        }))
    };
    for head in ["0", "1"] {
        assert_eq!(column(&annotate(&project, &dummies(head), ""), 7), "nsubj root");
    }
    let foreign = "# generator = another tool\n# newdoc\n# sent_id = 0\n# text = Dogs  watch\n\
        1\tDogs\tDog\tPROPN\tNNP\tNumber=Sing\t2\tcompound\t2:dep\tstart_char=0|SpacesAfter=\\s\\s\n\
        1.1\tdo\t_\t_\t_\t_\t_\t_\t2:aux\t_\n\
        2\twatch\twatch\tNOUN\tNN\t_\t0\tROOT\t_\tNER=O|SpaceAfter=No\n\n";
    assert_eq!(annotate(&project, foreign, ""), foreign);
    assert_eq!(column(&annotate(&project, foreign, "--overwrite"), 2), "dog watch");
    let cut = conllu.replacen("\n3\t", "\n4\t", 1);
    project.feed("annotate out/current/english.ssm -", cut).fails(3, &["word 3 was expected"]);
}

#[test]
fn records_keep_their_ids() {
    let project = trained("");
    let found = sentences(
        &project,
        "{\"text\": \"The dog called. The cat called.\"}\n{\"text\": \"A b\"}\n",
        "",
    );
    let ids = Vec::from_iter(found.iter().map(|it| format!("{} {}", it["document"], it["id"])));
    assert_eq!(ids, [r#""1" "1-1""#, r#""1" "1-2""#, r#""2" "2-1""#]);
    let found = annotate(
        &project,
        "<text id=\"a\">\n<s>\nThe\tDT\tthe\nU.S.\tNP\tU.S.\n</s>\n</text>\n",
        "",
    );
    assert!(found.starts_with("# newdoc id = a\n") && column(&found, 1) == "The U.S.", "{found}");
}

#[test]
fn a_bad_treebank_is_refused_and_a_poor_one_does_what_it_can() {
    let project = project("");
    let (conllu, _) = generate(30, 1);
    for (text, message) in [
        (SAMPLE.to_owned(), &["train.conllu:1", "not 10"][..]),
        (String::new(), &["train.conllu", "no sentence"]),
        (conllu.replacen("\t0\troot", "\t99\troot", 1), &["train.conllu:1", "no word 99"]),
        (without(&conllu, 1..2), &["train.conllu", "is `_`"]),
        (without(&conllu, 3..4), &["train.conllu", "0 universal tags"]),
    ] {
        project.write("train.conllu", text);
        project.run("build pipeline.toml").fails(3, message);
    }
    project.write("train.conllu", without(&without(&conllu, 4..10), 2..3));
    project.run("build pipeline.toml").says(&["no lemmas", "no parser"]).ok();
    let found = annotate(&project, "The dogs.", "");
    assert!(found.contains("\n2\tdogs\tdogs\tNOUN\t_\t_\t_\t_\t_\tSpaceAfter=No\n"), "{found}");
    project.feed("score out/current/english.ssm -", "a\tb").fails(2, &["annotate"]);
}

#[test]
fn the_budget_that_a_refusal_names_does_for_all_stages_and_is_kept() {
    let project = project("");
    let sentence = |n: usize| format!("1\tword{n}\tlemma\tX\t_\t_\t0\troot\t_\t_\n\n");
    project.write("train.conllu", String::from_iter((0..40_000).map(sentence)));
    let advice = project.run("build pipeline.toml --memory 1M").fails(2, &["too small"]).err;
    let budget: u64 =
        advice.split("--memory ").nth(1).unwrap().split('M').next().unwrap().parse().unwrap();
    let report = project.build(&format!("--memory {budget}M --set model.english.epochs=1"));
    assert!(report["peak_memory"].as_u64().is_none_or(|peak| peak < budget << 20), "{report}");
}

#[test]
fn a_token_is_respelt_only_if_it_nearly_always_is() {
    let project = project("");
    let row = |id: &str, form: &str| format!("{id}\t{form}\t_\tX{}\n", "\t_".repeat(6));
    let split =
        |a: &str, b: &str| row("1-2", &format!("{a}{b}")) + &row("1", a) + &row("2", b) + "\n";
    let rest = split("let", "s").repeat(5)
        + &split("do", "nt").repeat(4)
        + &split("king", "s")
        + &(row("1", "lets") + "\n").repeat(2);
    project.write("train.conllu", (row("1", "other") + "\n").repeat(2000) + &rest);
    project.build("");
    assert_eq!(column(&annotate(&project, "lets Dont kings", ""), 1), "lets Do nt kings");
}
