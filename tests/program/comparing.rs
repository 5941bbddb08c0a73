//! `diff`, and what a release's report holds. scripts/semspace_tools/browser.py opens the report.

use serde_json::{Value, json};

use crate::support::*;

fn model<'a>(diff: &'a Value, name: &str) -> &'a Value {
    diff["models"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
}

#[test]
fn two_releases_differ_in_settings_inputs_words_neighbours_and_topics() {
    let project = Project::new(ALL_KINDS);
    let first = project.build("")["folder"].as_str().unwrap().to_owned();
    let swapped = SAMPLE.replace("judge", "@").replace("planet", "judge").replace('@', "planet");
    project.write("corpus.txt", swapped.replace("the ship", "the vessel").replace("oven", "stove"));
    project.build(
        "--set model.pmi.window=2 --set model.extra.kind=tfidf --set model.extra.corpus=text",
    );
    let diff = project.run(&format!("diff {first} out --json --top 4")).json();
    assert!(diff["only_b"] == json!(["extra"]) && diff["inputs"][0]["a"] == SAMPLE.len());
    assert_eq!(model(&diff, "pmi")["settings"], json!([{ "key": "window", "a": 3, "b": 2 }]));
    let lsa = model(&diff, "lsa");
    assert!(
        lsa["words"]["top_lost"][0] == "oven"
            && lsa["words"]["top_gained"].as_array().unwrap().contains(&json!("stove"))
    );
    let moved = Vec::from_iter(
        lsa["neighbors"]["moved"].as_array().unwrap().iter().map(|it| it["word"].as_str().unwrap()),
    );
    assert!(moved.contains(&"judge") && moved.contains(&"planet"), "{moved:?}");
    let pairs = model(&diff, "topics")["topics"]["pairs"].as_array().unwrap();
    for side in ["a", "b"] {
        assert!(
            (0..12)
                .all(|topic| pairs.iter().filter(|pair| pair[side]["topic"] == topic).count() == 1)
        );
    }
    let shown = project.run(&format!("diff {first} out/current")).ok();
    assert!(shown.contains("window: 3 -> 2") && shown.contains("added: extra"), "{shown}");
    let page = String::from_utf8(project.read("out/current/report.html")).unwrap();
    assert!(page.contains("New: extra") && page.contains("stove"));
}

#[test]
fn artifacts_are_compared_alone_and_another_precision_moves_little() {
    let project = Project::built(LSA);
    project.write("old.ssm", project.read("out/current/lsa.ssm"));
    assert_eq!(
        project.run("diff old.ssm out/current/lsa.ssm --json").json()["identical"],
        json!(["lsa"])
    );
    project.build("--set model.lsa.precision=f16");
    let diff = project.run("diff old.ssm out/current/lsa.ssm --json").json();
    assert!(diff["inputs"].is_null() && diff["models"][0]["words"]["lost"] == 0);
    assert!(figure(&diff["models"][0]["neighbors"]["mean_kept"]) > 0.97);
    project.run("diff old.ssm nowhere").fails(2, &["nowhere"]);
    project.run("diff old.ssm corpus.txt").fails(3, &["not a semspace artifact"]);
}

#[test]
fn a_release_of_the_first_format_is_compared_with_a_new_one() {
    let project = Project::built(ALL_KINDS);
    let old = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/format-1/release");
    let diff = finish(project.command("diff --json").args([old, "out"]), b"").json();
    assert!(figure(&model(&diff, "lsa")["words"]["gained"]) > 0.0);
}

#[test]
fn a_second_copy_of_a_file_is_new_and_a_large_count_is_shown_whole() {
    let gate = "[[gate]]\nmodel = 'lsa'\nmetric = 'tokens'\nmin = 1\n";
    let project = Project::new(&format!("{LSA}\n{gate}"));
    let text = "one two three\n".repeat(41_111);
    ["a/1.txt", "b/2.txt", "b/3.txt"].iter().for_each(|name| project.write(name, &text));
    project.build("--set corpus.text.files=a --out first");
    project.build("--set corpus.text.files=b");
    let inputs = project.run("diff first out --json").json()["inputs"].clone();
    assert!(inputs.as_array().unwrap().len() == 1 && inputs[0]["a"].is_null(), "{inputs}");
    let shown = project.run("diff first out").ok();
    assert!(shown.contains("gate.lsa.tokens: 123333 -> 246666"), "{shown}");
    project.write("first/current/lsa.ssm", project.read("out/current/lsa.ssm"));
    project.run("diff first out").fails(3, &["not the file that the manifest lists"]);
}
