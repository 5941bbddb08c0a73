//! How a text is wrapped changes no model.

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};

use crate::support::*;

const PIPELINE: &str = r#"
[corpus]
blocks = { files = ["book.txt"], document = "block" }
whole = { files = ["book.txt"], document = "file", clean = ["addresses"] }
sentences = { files = ["book.txt"], document = "sentence" }
records = { files = ["book.jsonl"] }

[model]
blocks = { kind = "pmi", corpus = "blocks", min_count = 1 }
whole = { kind = "pmi", corpus = "whole", min_count = 1 }
sentences = { kind = "tfidf", corpus = "sentences", min_count = 1 }
records = { kind = "pmi", corpus = "records", min_count = 1 }
"#;

/// Paragraphs of the sample's sentences, with names, abbreviations, numbers and speech among their words.
fn paragraphs(random: &mut Xoshiro256PlusPlus) -> Vec<String> {
    let sentences = Vec::from_iter(SAMPLE.lines().filter(|line| line.ends_with('.')));
    let asides =
        ["Mr. Hale", "Anna", "I", "-5", "12", "\"Why?\" she asked,", "(as No. 7 says)", "then;"];
    let sentence = |random: &mut Xoshiro256PlusPlus| {
        let mut words =
            Vec::from_iter(sentences[random.random_range(0..sentences.len())].split(' '));
        for _ in 0..random.random_range(0..3) {
            words.insert(
                random.random_range(1..words.len()),
                asides[random.random_range(0..asides.len())],
            );
        }
        words.join(" ")
    };
    let paragraph =
        |_| Vec::from_iter((0..random.random_range(1..8)).map(|_| sentence(random))).join(" ");
    (0..60).map(paragraph).collect()
}

/// Fills each line. With a `hyphen`, a long word that does not fit is broken after five letters.
fn wrap(paragraph: &str, width: usize, hyphen: Option<char>) -> String {
    let mut lines = vec![String::new()];
    for word in paragraph.split(' ') {
        let line = lines.last_mut().unwrap();
        let room = width.saturating_sub(line.chars().count() + 1);
        let is_long = word.len() >= 8 && word.bytes().all(|byte| byte.is_ascii_lowercase());
        match hyphen {
            _ if line.is_empty() => line.push_str(word),
            _ if word.len() <= room => line.extend([" ", word]),
            Some(hyphen) if is_long && room >= 6 => {
                line.extend([" ", &word[..5], &hyphen.to_string()]);
                lines.push(word[5..].to_owned());
            }
            _ => lines.push(word.to_owned()),
        }
    }
    lines.join("\n")
}

#[test]
fn wrapping_paragraphs_at_any_usual_width_changes_no_model() {
    let project = Project::new(PIPELINE);
    let build = |paragraphs: &[String], newline: &str| {
        project.write("book.txt", paragraphs.join("\n\n").replace('\n', newline));
        let record = |text| format!("{}\n", serde_json::json!({ "text": text }));
        project.write("book.jsonl", String::from_iter(paragraphs.iter().map(record)));
        project.build("--accept-changes");
        project.artifacts("out/current")
    };
    for seed in 0..4 {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let paragraphs = paragraphs(&mut random);
        let unwrapped = build(&paragraphs, "\n");
        for hyphen in [None, None, None, Some('-'), Some('\u{ad}')] {
            let width = random.random_range(36..=132);
            let wrapped =
                Vec::from_iter(paragraphs.iter().map(|paragraph| wrap(paragraph, width, hyphen)));
            let newline = if width % 2 == 0 { "\r\n" } else { "\n" };
            assert_eq!(
                build(&wrapped, newline),
                unwrapped,
                "seed {seed}, width {width}, {hyphen:?}"
            );
        }
    }
}

#[test]
fn a_block_is_unwrapped_whole_wherever_a_chunk_would_end() {
    let paragraphs = paragraphs(&mut Xoshiro256PlusPlus::seed_from_u64(9));
    let project = Project::empty();
    let sentences = |width: usize| {
        let text = String::from_iter(
            paragraphs.iter().map(|paragraph| wrap(paragraph, width, Some('-')) + "\n\n"),
        );
        project.write("book.txt", text.repeat(200));
        project.run("tokens book.txt --document sentence").ok()
    };
    assert!(sentences(60) == sentences(usize::MAX));
}

#[test]
fn a_sentence_or_a_heading_on_each_line_keeps_its_boundaries() {
    let project = Project::empty();
    let text = format!("A heading without a stop\n{}", SAMPLE.to_lowercase());
    for text in [SAMPLE, &text, &text.replace('.', "")] {
        project.write("lines.txt", text);
        project.write("apart.txt", text.replace('\n', "\n\n"));
        let sentences = |name| project.run(&format!("tokens {name}.txt --document sentence")).ok();
        assert_eq!(sentences("lines"), sentences("apart"));
    }
}

#[test]
fn a_query_is_unwrapped_as_the_corpus_was() {
    let project = Project::built(&format!("{LSA}[scorer.best]\nmodels = 'lsa'"));
    let texts = ["bread from the kit-\nchen", "bread from the kitchen"];
    let model = semspace::Artifact::open(project.path("out/current/lsa.ssm")).unwrap();
    let scorer = semspace::Scorer::open(project.path("out/current/best.ssm")).unwrap();
    assert_eq!(
        [model.score(texts[0], texts[1]).unwrap(), scorer.score(texts[0], texts[1]).unwrap()],
        [1.0, 5.0]
    );
}
