//! What the crate does without its features: it answers from the artifacts of every released format.

use std::fs;

use semspace::{Artifact, Scorer};

const MODELS: &str = "tests/fixtures/format-1";
const SCORERS: &str = "tests/fixtures/format-1-scorers";

fn scores(folder: &str, score: impl Fn(&str, &str) -> semspace::Result<f32>) -> Vec<String> {
    let pairs = fs::read_to_string(format!("{folder}/pairs.txt")).unwrap();
    let pairs = pairs.lines().map(|line| line.split_once('\t').unwrap());
    pairs.map(|(first, second)| format!("{:.6}", score(first, second).unwrap())).collect()
}

/// The first `cells` cells of each line that a command printed when the release was made.
fn printed_by(command: &str, cells: usize) -> Vec<String> {
    let transcript = fs::read_to_string(format!("{SCORERS}/answers.txt")).unwrap();
    let (_, rest) = transcript.split_once(&format!("$ {command}\n")).unwrap();
    let lines = rest.lines().take_while(|line| !line.starts_with("$ "));
    let answers = lines.filter(|line| !line.starts_with(char::is_whitespace));
    answers.map(|line| Vec::from_iter(line.split('\t').take(cells)).join("\t")).collect()
}

#[test]
fn every_kind_of_model_embeds_and_scores() {
    for line in fs::read_to_string(format!("{MODELS}/scores.txt")).unwrap().lines() {
        let (name, expected) = line.split_once(' ').unwrap();
        let model = Artifact::open(format!("{MODELS}/release/{name}.ssm")).unwrap();
        assert_eq!(scores(MODELS, |first, second| model.score(first, second)).join(" "), expected);
        assert!(model.embed("cat").unwrap().values().iter().any(|&value| value != 0.0), "{name}");
    }
}

#[test]
fn every_kind_of_scorer_scores() {
    for name in ["best", "untrained", "network", "spline", "local", "parsing"] {
        let scorer = Scorer::open(format!("{SCORERS}/release/{name}.ssm")).unwrap();
        let expected =
            printed_by(&format!("score old/release/{name}.ssm old/pairs.txt --explain"), 1);
        assert_eq!(
            scores(SCORERS, |first, second| scorer.score(first, second)),
            expected,
            "{name}"
        );
    }
}

#[test]
fn every_kind_of_index_is_searched() {
    let query = "<b>Strassenhund</b>,Katzen,STRASSE";
    for name in ["dense", "sparse", "topics"] {
        let model = Artifact::open(format!("{SCORERS}/release/{name}.ssm")).unwrap();
        let searches = [
            (format!("--text {query}"), model.similar(query, 10)),
            ("--id b".into(), model.similar_to("b", 10)),
        ];
        for (flag, found) in searches {
            let lines = found
                .unwrap()
                .into_iter()
                .map(|document| format!("{}\t{:.6}", document.id, document.score));
            let expected = printed_by(&format!("similar old/release/{name}.ssm {flag}"), 2);
            assert_eq!(Vec::from_iter(lines), expected, "{name} {flag}");
        }
    }
}

#[test]
fn the_second_format_keeps_its_rules_and_its_ngrams() {
    let folder = "tests/fixtures/format-2";
    for line in fs::read_to_string(format!("{folder}/scores.txt")).unwrap().lines() {
        let (name, expected) = line.split_once(' ').unwrap();
        let path = format!("{folder}/release/{name}.ssm");
        let found = match Scorer::open(&path) {
            Ok(scorer) => scores(folder, |first, second| scorer.score(first, second)),
            Err(_) => scores(folder, |first, second| Artifact::open(&path)?.score(first, second)),
        };
        assert_eq!(found.join(" "), expected, "{name}");
    }
}

#[test]
fn the_first_format_is_queried_by_its_own_rules() {
    let model = Artifact::open(format!("{MODELS}/release/words.ssm")).unwrap();
    let scorer = Scorer::open(format!("{SCORERS}/release/best.ssm")).unwrap();
    assert_eq!(model.score("cat > -5 😍 東京", "cat 5 東 京").unwrap(), 1.0);
    assert_eq!(scorer.score("cat > 5 😍", "cat < 5").unwrap(), 5.0);
    assert!(model.vector("kittenish").unwrap().is_none());
}

#[test]
fn a_script_without_spaces_is_cut_only_with_the_dictionaries() {
    let model = Artifact::open("tests/fixtures/format-2/release/words.ssm").unwrap();
    match model.score("叙利亚的狗", "叙利亚 的 狗") {
        Ok(score) => assert_eq!((score, cfg!(feature = "dictionaries")), (1.0, true)),
        Err(error) => assert!(error.to_string().contains("`dictionaries`"), "{error}"),
    }
}

#[test]
fn a_search_answers_as_it_did_and_says_when_it_needs_the_encoders() {
    let folder = "tests/fixtures/format-2-search";
    for line in fs::read_to_string(format!("{folder}/hits.txt")).unwrap().lines() {
        let [name, query, expected] = line.splitn(3, '\t').collect::<Vec<_>>()[..] else {
            panic!("{line}")
        };
        let model = match Artifact::open(format!("{folder}/release/{name}.ssm")) {
            Err(error) if name == "with_encoder" && !cfg!(feature = "encoders") => {
                assert!(error.to_string().contains("`encoders`"), "{error}");
                continue;
            }
            model => model.unwrap(),
        };
        let found = model.similar(query, 3).unwrap();
        let expected = Vec::from_iter(expected.split('\t'));
        assert_eq!(found.len(), expected.len() / 2);
        for (hit, expected) in found.iter().zip(expected.chunks(2)) {
            assert_eq!(hit.id, expected[0], "{line}");
            assert!((hit.score - expected[1].parse::<f32>().unwrap()).abs() < 1e-5, "{line}");
        }
    }
}
