//! Topics keep their numbers and labels from night to night, and `diff` and the report tell what has changed.

use std::fs;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use crate::support::*;

const PIPELINE: &str = r#"
corpus.text.files = "texts"
model.topics = { kind = "lda", corpus = "text", topics = 4, stop_words = "none", labels = "labels.txt", follow = true }
"#;

/// Documents of so many words, which all start with the name of their subject.
fn documents(subject: &str, count: usize, len: usize) -> String {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(count as u64);
    let mut document = |_| {
        String::from_iter((0..len).map(|_| format!("{subject}_{} ", random.random_range(0..40))))
            + "\n"
    };
    (0..count).map(&mut document).collect()
}

/// Each topic's subject and its label.
fn subjects(project: &Project) -> Vec<(String, Value)> {
    let mut topics = project.run("topics out/current/topics.ssm --json").json()["topics"]
        .as_array()
        .unwrap()
        .clone();
    topics.sort_by_key(|topic| topic["topic"].as_u64());
    let subject =
        |topic: &Value| topic["words"][0].as_str().unwrap().split('_').next().unwrap().to_owned();
    topics.iter().map(|topic| (subject(topic), topic["label"].clone())).collect()
}

/// Four subjects, whose topics are labelled by their numbers. One of them is in documents that are sampled in pieces.
fn labelled_night() -> (Project, Vec<(String, Value)>) {
    let project = Project::new(PIPELINE);
    for (subject, count, len) in
        [("war", 300, 20), ("bank", 250, 20), ("farm", 120, 20), ("saga", 12, 2500)]
    {
        project.write(&format!("texts/{subject}"), documents(subject, count, len));
    }
    project.write("labels.txt", "0 unknown\n");
    project.build("");
    let lines = subjects(&project)
        .into_iter()
        .enumerate()
        .map(|(topic, (subject, _))| format!("{topic} On {subject}\n"));
    project.write("labels.txt", String::from_iter(lines));
    project.build("");
    let labelled = subjects(&project);
    let mut found = Vec::from_iter(labelled.iter().map(|(subject, _)| subject));
    found.sort();
    assert_eq!(found, ["bank", "farm", "saga", "war"]);
    (project, labelled)
}

#[test]
fn numbers_and_labels_stay_and_a_new_subject_takes_the_place_of_one_that_has_gone() {
    let (project, labelled) = labelled_night();
    let place = |subject: &str| labelled.iter().position(|it| it.0 == subject).unwrap();
    project.write("texts/more", documents("farm", 60, 20));
    let grown = project.build("");
    assert!(
        subjects(&project) == labelled
            && grown["artifacts"]["topics"]["metrics"]["sweeps"].as_u64() < Some(10)
    );
    project.build("--set seed=5");
    assert_eq!(subjects(&project), labelled);

    let before = project.build("--set seed=5")["folder"].as_str().unwrap().to_owned();
    fs::remove_file(project.path("texts/bank")).unwrap();
    project.write("texts/virus", documents("virus", 150, 20));
    let mut expected = labelled.clone();
    expected[place("bank")] = ("virus".into(), Value::Null);
    project
        .run("build pipeline.toml --set seed=5")
        .says(&["has another subject now, and no longer the label `On bank`"])
        .ok();
    assert_eq!(subjects(&project), expected);
    let diff = project.run(&format!("diff {before} out/current --json")).json();
    assert_eq!(diff["models"][0]["topics"]["appeared"], json!([place("bank")]));

    project.write("texts/later", documents("war", 200, 20));
    project.build("--set seed=5");
    assert_eq!(subjects(&project), expected);
    let diff = project.run(&format!("diff {before} out/current --json")).json();
    assert_eq!(diff["models"][0]["topics"]["grew"], json!([place("war")]));
    let nights = diff["history"]["topics"].as_array().unwrap();
    assert!(
        nights.len() == 6
            && nights[0]["continuity"].is_null()
            && figure(&nights[5]["continuity"]) > 0.99
    );
    let weights = Vec::from_iter(
        nights.iter().map(|night| figure(&night["topic_weights"][place("bank")]) > 0.0),
    );
    assert_eq!(weights, [false, false, false, false, true, true]);
    let printed = project.run(&format!("diff {before} out/current")).ok();
    assert!(
        printed.contains("topics that appeared: 1") && printed.contains("night by night: █"),
        "{printed}"
    );
    let page = String::from_utf8(project.read("out/current/report.html")).unwrap();
    assert!(
        page.contains("Continuity, night by night")
            && page.contains(&format!("Topic {} (On war)", place("war")))
    );
    assert!(page.contains(">grew<") && !page.contains("bank_"));
}

#[test]
fn a_subject_that_comes_slowly_ends_in_the_smallest_topic_which_loses_its_label() {
    let (project, labelled) = labelled_night();
    let mut expected = labelled.clone();
    expected[labelled.iter().position(|it| it.0 == "farm").unwrap()] =
        ("virus".into(), Value::Null);
    let nights = Vec::from_iter((1..=8).map(|night| {
        project.write(&format!("texts/virus{night}"), documents("virus", 20 + night, 20));
        assert_eq!(project.build("")["artifacts"]["topics"]["metrics"]["continued"], true);
        subjects(&project)
    }));
    assert_eq!([&nights[0], &nights[7]], [&labelled, &expected]);
}

#[test]
fn the_label_of_a_number_that_was_gone_does_not_come_back_with_it() {
    let (project, _) = labelled_night();
    project.build("--set model.topics.topics=3");
    project.run("build pipeline.toml").says(&["topic 3 has another subject now"]).ok();
    assert_eq!(subjects(&project)[3].1, Value::Null);
}
