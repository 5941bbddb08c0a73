//! The scorers' pipelines on real data. They need WordNet and an English Hunspell dictionary too.

use std::path::Path;

use serde_json::Value;

use crate::real_data::{project, reduce};
use crate::support::*;

/// With a hasty annotator, and these keys set.
fn build(project: &Project, pipeline: &str, flags: &str, settings: &str) -> Value {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    project.write("papers.toml", std::fs::read(root.join("configs/papers.toml")).unwrap());
    let mut command =
        project.command(&format!("build --json {flags} --set model.english.epochs=3"));
    command.arg(root.join(format!("pipelines/{pipeline}.toml")));
    command.args(settings.split_whitespace().flat_map(|setting| ["--set", setting])).envs([
        ("SEMSPACE_DATA", "reduced"),
        ("EUROPARL", "data/formats/europarl/ep-*"),
        ("UKWAC", "data/formats/wacky/ukwac_dep_parsed.gz"),
        ("WIKIPEDIA", "data/formats/mediawiki/enwiki-latest*"),
        ("GOOGLENEWS", "data/formats/vectors/euclidean_vectors.bin"),
    ]);
    finish(&mut command, b"").json()
}

#[track_caller]
fn check_means(report: &Value, floors: &[(&str, f64)]) {
    for (scorer, floor) in floors {
        let test = &report["artifacts"][scorer]["metrics"]["test"];
        assert!(figure(&test["mean"]) > *floor, "{scorer}: {test}");
    }
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn unitor_runs_with_the_papers_overlay_and_ukwacs_keys_are_the_annotators() {
    let project = project();
    reduce(&project, 1000);
    // The paper's threshold would leave the sample three words.
    let settings = "vars.web_min_count=2 vars.kernels=rbf scorer.sys1.folds=2 scorer.sys2.folds=2 scorer.sys3.folds=2";
    let report = build(&project, "unitor-2012", "--config papers.toml", settings);
    assert_eq!(report["corpora"]["web"]["ledger"]["sentences"], 340);
    check_means(&report, &[("sys1", 0.5), ("sys2", 0.5), ("sys3", 0.45)]);

    let sample = "data/formats/wacky/ukwac_dep_parsed.gz";
    project.write(
        "tagged.conllu",
        project.run(&format!("annotate out/current/english.ssm {sample}")).ok(),
    );
    let [own, ours] = [sample, "tagged.conllu"].map(|file| {
        project.run(&format!("tokens {file} --token lemma::pos --document sentence")).ok()
    });
    assert_eq!(own.lines().count(), ours.lines().count());
    for (suffix, floor) in [("", 0.88), ("::n", 0.86), ("::v", 0.85), ("::j", 0.75), ("::r", 0.75)]
    {
        let mut same = 0.0;
        let mut all = 0.0;
        for (own, ours) in own.lines().zip(ours.lines()) {
            for key in own.split_whitespace().filter(|key| key.ends_with(suffix)) {
                same += f64::from(ours.split(' ').any(|other| other == key));
                all += 1.0;
            }
        }
        assert!(same / all > floor, "{same} of {all} keys that end in `{suffix}`");
    }
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn hhu_runs_with_the_papers_overlay_and_scores_the_same_without_its_sources() {
    let project = project();
    let elsewhere = Project::empty();
    reduce(&project, 1000);
    let dictionary = ["aff", "dic"].map(|end| format!("/usr/share/hunspell/en_US.{end}").into());
    for file in files_in(Path::new("/usr/share/wordnet"))
        .iter()
        .chain(&dictionary)
        .filter(|it| it.is_file())
    {
        project.write(
            &format!("lexicons/{}", file.file_name().unwrap().display()),
            std::fs::read(file).unwrap(),
        );
    }
    let settings = "model.english.wordnet=lexicons model.english.dictionary=lexicons/en_US.dic model.topics.sweeps=20 \
                    vars.until_2014=reduced/sts/2013-test scorer.same_word.train=reduced/sts/2013-test";
    let report = build(&project, "hhu-2016", "--config papers.toml", settings);
    assert_eq!(report["artifacts"]["vectors"]["kind"], "import");
    check_means(
        &report,
        &[
            ("overlap", 0.6),
            ("same_word", 0.6),
            ("same_word_2015", 0.68),
            ("deep_lda", 0.4),
            ("deep_lda_2015", 0.4),
        ],
    );

    let pairs = "Tim plays the guitar\tTim likes guitar songs\nDr. Lee can't fix the carr.\tThe doctor mends automobiles.\n";
    let explain = |project: &Project| {
        ["overlap", "same_word", "deep_lda"].map(|name| {
            project.feed(&format!("score out/current/{name}.ssm - --explain"), pairs).ok()
        })
    };
    let before = explain(&project);
    assert!(
        before[1].lines().next().unwrap().contains("\tsame_words=2.0000\tnot_same_words=3.0000\t"),
        "{}",
        before[1]
    );
    assert!(before[0].contains("Doctor~doctor:1.00"), "{}", before[0]);
    for file in files_in(&project.path("out/current")) {
        elsewhere.write(
            &format!("out/current/{}", file.file_name().unwrap().display()),
            std::fs::read(file).unwrap(),
        );
    }
    drop(project);
    assert_eq!(explain(&elsewhere), before);
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn best_learns_from_the_start_of_each_corpus_within_its_budget() {
    let project = project();
    reduce(&project, 3 << 20);
    let flags = "--only best_2012 --only untrained --memory 308M";
    let report = build(&project, "best", flags, "model.word2vec.epochs=2 scorer.best_2012.folds=3");
    assert!(figure(&report["peak_memory"]) < f64::from(308 << 20), "{}", report["peak_memory"]);
    check_means(&report, &[("best_2012", 0.66)]);
    let mean = |name: &str| {
        let artifact = format!("{}/{name}.ssm", report["folder"].as_str().unwrap());
        figure(
            &project
                .run(&format!("eval {artifact} data/sts/2014-test --json --resamples 0"))
                .json()["mean"],
        )
    };
    let [untrained, words] = ["untrained", "words"].map(mean);
    assert!(untrained > 0.73 && untrained > words + 0.02, "{untrained} {words}");
}
