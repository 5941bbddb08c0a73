//! Damaged artifacts, and those of released formats.

use std::path::Path;

use semspace::{Artifact, ErrorKind};

use crate::support::*;

#[test]
fn a_cut_or_flipped_artifact_gives_an_error_and_never_a_wrong_answer() {
    let project = Project::built(ALL_KINDS);
    let answers = |path: &Path| -> semspace::Result<_> {
        let model = Artifact::open(path)?;
        Ok((model.score("the judge and jury", "a court of law")?, model.neighbors("oven", 3)?))
    };
    for model in ["lsa", "words", "topics", "tfidf", "pmi", "w2v"] {
        let name = format!("out/current/{model}.ssm");
        let whole = project.read(&name);
        let expected = answers(&project.path(&name)).unwrap();
        for at in (0..whole.len()).step_by(whole.len() / 60).chain(whole.len() - 40..whole.len()) {
            let mut flipped = whole.clone();
            flipped[at] ^= 4;
            for bytes in [&flipped[..], &whole[..at]] {
                project.write("damaged.ssm", bytes);
                match answers(&project.path("damaged.ssm")) {
                    Ok(found) => assert_eq!(found, expected, "{model}, byte {at}"),
                    Err(error) => assert_eq!(error.kind(), ErrorKind::Damaged, "{error}"),
                }
            }
        }
    }
}

#[test]
fn verify_and_score_exit_with_3_on_damage() {
    let project = Project::built(ALL_KINDS);
    assert_eq!(project.run("verify out/current").ok().lines().count(), 6);
    let mut bytes = project.read("out/current/lsa.ssm");
    project.write("cut.ssm", &bytes[..bytes.len() / 2]);
    bytes[1000] ^= 1;
    project.write("flipped.ssm", bytes);
    for (file, problem) in [
        ("cut.ssm", "cut short"),
        ("flipped.ssm", "checksum"),
        ("corpus.txt", "not a semspace artifact"),
    ] {
        project.run(&format!("verify {file}")).fails(3, &[file, problem]);
        assert!(
            project
                .feed(&format!("score {file} -"), "the ship\ta boat")
                .fails(3, &[file, problem])
                .out
                .is_empty()
        );
    }
    project.write("out/current/lsa.ssm", project.read("out/current/words.ssm"));
    project.run("verify out").fails(3, &["lsa.ssm", "not the file that the manifest lists"]);
    std::fs::remove_file(project.path("out/current/lsa.ssm")).unwrap();
    project.run("verify out").fails(3, &["lsa.ssm", "missing"]);
}

/// The folder holds a release as that version wrote it, and the results that it gave then.
#[test]
fn a_release_of_format_1_opens_and_scores_as_it_did() {
    let project = Project::empty();
    let fixture = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/format-1");
    std::os::unix::fs::symlink(&fixture, project.path("old")).unwrap();
    assert_eq!(project.run("verify old/release").ok().lines().count(), 10);
    project.run("build old/pipeline.toml --out out").ok();
    for line in String::from_utf8(project.read("old/scores.txt")).unwrap().lines() {
        let (model, expected) = line.split_once(' ').unwrap();
        let scores = project.run(&format!("score old/release/{model}.ssm old/pairs.txt")).ok();
        assert_eq!(scores.trim().replace('\n', " "), expected, "{model}");
        project.run(&format!("inspect old/release/{model}.ssm")).ok();
    }
    let annotated =
        project.run("annotate old/release/english.ssm old/text.txt --expand --correct --synsets");
    assert_eq!(annotated.ok().as_bytes(), project.read("old/text.conllu"));
}

#[test]
fn scorers_and_documents_of_format_1_open_and_answer_as_they_did() {
    let project = Project::empty();
    let fixtures = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures");
    std::os::unix::fs::symlink(fixtures.join("format-1-scorers"), project.path("old")).unwrap();
    project.run("verify old/release").ok();
    project.run("build old/pipeline.toml --out out").ok();
    let transcript = String::from_utf8(project.read("old/answers.txt")).unwrap();
    for (command, expected) in transcript.split("$ ").filter_map(|part| part.split_once('\n')) {
        assert_eq!(project.run(command).ok(), expected, "{command}");
    }
}
