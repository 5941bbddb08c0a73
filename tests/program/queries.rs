//! `score`, `embed`, `neighbors` and `topics`.

use serde_json::Value;

use crate::support::*;

const MODELS: [&str; 6] = ["lsa", "words", "topics", "tfidf", "pmi", "w2v"];

#[test]
fn every_kind_scores_by_the_same_rules() {
    let project = Project::built(ALL_KINDS);
    let pairs = "The judge and the jury\tA jury heard the judge\nThe judge and the jury\tBake bread in an oven\n\
                 Xyzzy qwxz!\txyzzy QWXZ\nxyzzy\tthe planet\n\n...\t...\n";
    for model in MODELS {
        let command = format!("score out/current/{model}.ssm -");
        let scores =
            project.feed(&command, pairs).says(&["no known word: 7", "standard input:3"]).numbers();
        assert!(scores[0] > scores[1] && scores[0] <= 1.0, "{model}: {scores:?}");
        assert_eq!(scores[2..], [1.0, 0.0, 0.0, 0.0], "{model}");
        assert_eq!(project.feed(&command, pairs.repeat(1000)).numbers(), scores.repeat(1000));
    }
}

#[test]
fn a_line_that_is_no_pair_is_an_error_with_its_place() {
    let project = Project::built(LSA);
    let ran = project.feed("score out/current/lsa.ssm -", "a\tb\na\tc\nno tab here\n");
    assert_eq!(ran.fails(3, &["standard input:3", "tab"]).out.lines().count(), 2);
}

fn embed(project: &Project, model: &str, text: &str) -> Vec<Value> {
    let rows = project.feed(&format!("embed out/current/{model}.ssm - --json"), text).ok();
    rows.lines().map(|row| serde_json::from_str(row).unwrap()).collect()
}

fn dense(row: &Value) -> Vec<f64> {
    let values = row["vector"].as_array().unwrap().iter().map(|value| value.as_f64().unwrap());
    let Some(indices) = row["indices"].as_array() else { return values.collect() };
    let mut vector = vec![0.0; 5000];
    indices
        .iter()
        .zip(values)
        .for_each(|(at, value)| vector[at.as_u64().unwrap() as usize] = value);
    vector
}

fn cosine(a: &[f64], b: &[f64]) -> f64 {
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

#[test]
fn a_score_is_the_similarity_of_the_embeddings_and_empty_documents_keep_their_ids() {
    let project = Project::built(ALL_KINDS);
    for model in MODELS {
        let rows = embed(&project, model, "the ship left the port\n\nsailors and a ship at sea");
        assert!(rows.len() == 3 && rows[2]["id"] == "3" && rows[1]["known_tokens"] == 0);
        let a = dense(&rows[0]);
        let b = dense(&rows[2]);
        let hellinger =
            || (1.0 - a.iter().zip(&b).map(|(p, q)| (p * q).sqrt()).sum::<f64>()).sqrt();
        let expected = if model == "topics" { 1.0 - hellinger() } else { cosine(&a, &b) };
        let score = project.feed(
            &format!("score out/current/{model}.ssm -"),
            "the ship left the port\tsailors and a ship at sea",
        );
        assert!((score.numbers()[0] - expected).abs() < 1e-5, "{model}");
    }
    let line = project.feed("embed out/current/lsa.ssm -", "ship").ok();
    assert!(line.starts_with("1\t") && line.split(' ').count() == 16);
}

#[test]
fn folding_in_at_full_rank_keeps_the_cosines_of_the_corpus_documents() {
    let project = Project::new(ALL_KINDS);
    let lines = Vec::from_iter(SAMPLE.lines().take(14));
    project.write("corpus.txt", lines.join("\n"));
    project.build("--set model.lsa.weighting=fold_in");
    let pairs = String::from_iter(lines.windows(2).map(|pair| pair.join("\t") + "\n"));
    let [lsa, tfidf] = ["lsa", "tfidf"]
        .map(|model| project.feed(&format!("score out/current/{model}.ssm -"), &pairs).numbers());
    assert!(lsa.iter().zip(&tfidf).all(|(a, b)| (a - b).abs() < 1e-4), "{lsa:?} {tfidf:?}");
}

#[test]
fn neighbors_are_ranked_by_the_cosine_of_the_words() {
    let project = Project::built(ALL_KINDS);
    for model in MODELS {
        let report = project
            .run(&format!("neighbors out/current/{model}.ssm Orbit --top 9999 --json"))
            .json();
        let all = report["neighbors"].as_array().unwrap();
        assert!(all.iter().all(|near| near["word"] != "orbit") && all.len() > 300);
        assert!(all.iter().map(|near| -near["cosine"].as_f64().unwrap()).is_sorted());
        if !["topics", "tfidf"].contains(&model) {
            let rows = embed(&project, model, &format!("orbit\n{}", all[0]["word"]));
            assert!(
                (cosine(&dense(&rows[0]), &dense(&rows[1])) - all[0]["cosine"].as_f64().unwrap())
                    .abs()
                    < 1e-5
            );
        }
    }
    assert_eq!(project.run("neighbors out/current/lsa.ssm orbit").ok().lines().count(), 10);
    project.run("neighbors out/current/lsa.ssm orbti").says(&["from its character n-grams"]).ok();
    project.run("neighbors out/current/pmi.ssm orbti").fails(3, &["did you mean `orbit`"]);
}

#[test]
fn topics_have_a_line_each_and_weights_that_sum_to_one() {
    let project = Project::built(ALL_KINDS);
    let text = project.run("topics out/current/topics.ssm --top 4").ok();
    let rows = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split('\t'))));
    assert!(rows.len() == 12 && rows[11][0] == "11" && rows[0][3].split(' ').count() == 4);
    assert!(
        (rows.iter().map(|row| row[1].parse::<f64>().unwrap()).sum::<f64>() - 1.0).abs() < 1e-3
    );
    project.run("topics out/current/lsa.ssm").fails(2, &["no topics"]);
}

#[test]
fn lower_precisions_are_smaller_and_score_nearly_the_same() {
    let project = Project::new(LSA);
    let pairs = String::from_iter(
        Vec::from_iter(SAMPLE.lines()).windows(2).map(|pair| pair.join("\t") + "\n"),
    );
    let build = |precision: &str| {
        project.build(&format!("--set model.lsa.dim=250 --set model.lsa.precision={precision}"));
        (
            project.read("out/current/lsa.ssm").len(),
            project.feed("score out/current/lsa.ssm -", &pairs).numbers(),
        )
    };
    let (full_size, full) = build("f32");
    for (precision, share, error) in [("f16", 0.55, 2e-4), ("int8", 1.0 / 3.0, 5e-3)] {
        let (size, scores) = build(precision);
        assert!(size as f64 <= share * full_size as f64);
        assert!(scores.iter().zip(&full).all(|(a, b)| (a - b).abs() < error), "{precision}");
    }
}
