//! Training word2vec from a pipeline.

use serde_json::Value;

use crate::support::*;

const PIPELINE: &str = r#"
corpus.text.files = ["corpus.txt"]
model.w2v = { kind = "word2vec", corpus = "text", dim = 24, epochs = 3, sample = 0 }
"#;

fn epochs(report: &Value, field: &str) -> Vec<f64> {
    let epochs = report["artifacts"]["w2v"]["metrics"]["epochs"].as_array().unwrap();
    epochs.iter().map(|epoch| epoch[field].as_f64().unwrap()).collect()
}

#[test]
fn both_architectures_lower_their_loss_and_find_the_subjects() {
    let project = Project::new(PIPELINE);
    project.write("corpus.txt", generated(6000, 300.0));
    for architecture in ["skipgram", "cbow"] {
        let report =
            project.build(&format!("--threads 3 --set model.w2v.architecture={architecture}"));
        let losses = epochs(&report, "loss");
        assert!(losses[0] < 6.0 * 2f64.ln() && losses[2] < losses[0], "{losses:?}");
        for subject in ["s3", "s6"] {
            let near = project.run(&format!("neighbors out/current/w2v.ssm w4{subject}")).ok();
            assert!(near.lines().take(5).all(|line| line.contains(subject)), "{near}");
        }
    }
}

#[test]
fn every_token_of_a_very_long_sentence_is_trained_on() {
    let project = Project::new(PIPELINE);
    project.write("corpus.txt", String::from_iter((0..50_000).map(|n| format!("w{} ", n % 500))));
    let report = project.build("--set model.w2v.window=1");
    assert_eq!(epochs(&report, "examples"), [2.0 * 49_999.0; 3]);
}

#[test]
fn a_change_of_precision_does_not_train_again() {
    let project = Project::built(PIPELINE);
    assert_eq!(stages_run(&project.build("--set model.w2v.precision=f16")), ["w2v/artifact"]);
    assert_eq!(stages_run(&project.build("--set model.w2v.epochs=1")), ["w2v/sgd", "w2v/artifact"]);
}

#[test]
fn text_that_teaches_little_or_nothing_is_reported() {
    let project = Project::new(PIPELINE);
    project.run("build pipeline.toml --set model.w2v.sample=1e-5").says(&["are few for"]).ok();
    project.write("corpus.txt", "alone\nsingle\n".repeat(9));
    project.run("build pipeline.toml").fails(3, &["share a document"]);
}
