//! `eval`, on sets small enough to work out by hand.

use crate::support::*;

/// The baseline scores these 1, 0.5 and 0.
const PAIRS: &str = "a b\ta b\na b\ta \"c\na b\tc d\n";

#[test]
fn a_years_folder_gives_mean_all_and_allnrm() {
    let project = Project::empty();
    project.write("year/STS.input.first.txt", PAIRS);
    project.write("year/STS.gs.first.txt", "4\n3\n2\n");
    project.write("year/STS2016.input.second.txt", format!("x\ty\tsource\tsource\n{PAIRS}"));
    project.write("year/STS2016.gs.second.txt", "\n2\n0\n1\n");
    project.write("year/00-readme.txt", "About these files");
    let result = project.run("eval baseline year --json").json();
    let close = |value: &serde_json::Value, expected: f64| {
        (value.as_f64().unwrap() - expected).abs() < 1e-6
    };
    assert!(result["sets"][1]["name"] == "second" && result["sets"][1]["pairs"] == 3);
    assert!(close(&result["sets"][0]["pearson"], 1.0) && close(&result["sets"][1]["pearson"], 0.5));
    assert!(close(&result["mean"], 0.75));
    assert!(close(&result["all"], 1.5 / 10f64.sqrt()));
    assert!(close(&result["allnrm"], 0.85f64.sqrt()));
    assert!(project.run("eval baseline year/STS.gs.first.txt").ok().contains("1.0000"));
}

#[test]
fn gold_scores_that_do_not_match_the_pairs_are_an_error() {
    let project = Project::empty();
    project.write("STS.input.x.txt", PAIRS);
    for (gold, expected) in [
        ("1\n2\n", "same number of lines"),
        ("1\n2\n3\n4\n", "same number"),
        ("1\ntwo\n3", "STS.gs.x.txt:2"),
    ] {
        project.write("STS.gs.x.txt", gold);
        project.run("eval baseline STS.input.x.txt").fails(3, &[expected]);
    }
}

#[test]
fn a_word_set_skips_and_counts_unknown_words() {
    let project = Project::built(LSA);
    project.write(
        "words.csv",
        "Word 1,Word 2,Human\nplanet,orbit,9\nplanet,planet,10\nplanet,oven,1\nxyzzy,oven,5\n",
    );
    let result = project.run("eval out/current/lsa.ssm words.csv --json").json();
    let set = &result["word_sets"][0];
    assert!(set["pairs"] == 3 && set["unknown_pairs"] == 1 && set["spearman"] == 1.0, "{set}");
    assert!(result["mean"].is_null());
}

#[test]
fn analogies_agree_with_a_plain_search_and_skip_unknown_words() {
    let project = Project::built(LSA);
    project.run("export out/current/lsa.ssm v.npy --format npy").ok();
    let model = semspace::Artifact::open(project.path("out/current/lsa.ssm")).unwrap();
    let vocabulary = String::from_utf8(project.read("v.vocab.txt")).unwrap();
    let words = Vec::from_iter(vocabulary.lines());
    let unit =
        |word: &&str| nalgebra::DVector::from(model.vector(word).unwrap().unwrap()).normalize();
    let units = Vec::from_iter(words.iter().map(unit));
    let mut right = String::new();
    let mut wrong = String::new();
    for [a, b, c] in (0..40).map(|n| [n, n + 40, 3 * n + 80]) {
        let goal = &units[b] - &units[a] + &units[c];
        let mut others = Vec::from_iter((0..words.len()).filter(|id| ![a, b, c].contains(id)));
        others.sort_by(|&x, &y| units[y].dot(&goal).total_cmp(&units[x].dot(&goal)));
        let question = format!("{} {} {}", words[a].replace('e', "E"), words[b], words[c]);
        right += &format!("{question} {}\n", words[others[0]]);
        wrong += &format!("{question} {}\n", words[others[5]]);
    }
    project.write("q.txt", format!(": right\n{right}\n: wrong\n{wrong}oven xyzzy planet orbit\n"));
    let set = &project.run("eval out/current/lsa.ssm q.txt --json").json()["analogies"][0];
    assert!(set["sections"][0]["correct"] == 40 && set["sections"][1]["correct"] == 0, "{set}");
    assert!(set["accuracy"] == 0.5 && set["unknown_questions"] == 1, "{set}");

    project.write("q.txt", "# four words a line\noven planet orbit\na b c d\na b c d\n");
    project.run("eval out/current/lsa.ssm q.txt").fails(3, &["q.txt:2", "four words"]);
}

#[test]
fn pairs_of_sentences_without_spaces_are_no_set_of_words() {
    let project = Project::empty();
    let sentences = "猫がソファで寝ている。\t犬が公園を走っている。\t1\n男の人がギターを弾いています\t男性がギターを演奏しています\t5\n";
    project.write("sentences.tsv", sentences.repeat(3));
    let result = project.run("eval baseline sentences.tsv --json").json();
    assert!(result["sets"][0]["pairs"] == 6 && result["word_sets"][0].is_null(), "{result}");
}
