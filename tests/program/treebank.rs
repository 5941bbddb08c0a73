//! A treebank made by a small grammar, and projects that train on it.

use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::Project;

pub const ANNOTATOR: &str = r#"
[model.english]
kind = "annotator"
treebank = "train.conllu"
epochs = 6
"#;

const NOUNS: [&str; 12] = [
    "dog", "cat", "bird", "farmer", "river", "duck", "watch", "friend", "garden", "horse", "king",
    "ship",
];
const VERBS: [&str; 8] = ["follow", "watch", "help", "call", "duck", "visit", "paint", "want"];

/// Form, lemma, the two tags, the head's name and the relation. A form with a `+` is written as one
/// token with the word before.
type Row = (String, &'static str, &'static str, &'static str, &'static str, &'static str);

fn sentence(random: &mut Xoshiro256PlusPlus) -> Vec<(&'static str, Row)> {
    let mut rows: Vec<(&str, Row)> = Vec::new();
    let phrase = |rows: &mut Vec<_>, name, relation, random: &mut Xoshiro256PlusPlus| {
        rows.push(("", ("the".into(), "the", "DET", "DT", name, "det")));
        if random.random_bool(0.3) {
            let adjective = *["old", "small", "green"].choose(random).unwrap();
            rows.push(("", (adjective.into(), adjective, "ADJ", "JJ", name, "amod")));
        }
        let noun = *NOUNS.choose(random).unwrap();
        let is_plural = random.random_bool(0.5);
        let ending = if !is_plural {
            ""
        } else if noun == "watch" {
            "es"
        } else {
            "s"
        };
        let tag = if is_plural { "NNS" } else { "NN" };
        rows.push((name, (format!("{noun}{ending}"), noun, "NOUN", tag, "verb", relation)));
    };
    phrase(&mut rows, "subject", "nsubj", random);
    let verb = *VERBS.choose(random).unwrap();
    let is_negated = random.random_bool(0.5);
    if is_negated {
        let (form, lemma, not) =
            *[("do", "do", "+n't"), ("ca", "can", "+n't"), ("can", "can", "+not")]
                .choose(random)
                .unwrap();
        rows.push(("", (form.into(), lemma, "AUX", "MD", "verb", "aux")));
        rows.push(("", (not.into(), "not", "PART", "RB", "verb", "advmod")));
    }
    let (ending, tag) = if is_negated { ("", "VB") } else { ("ed", "VBD") };
    rows.push(("verb", (format!("{verb}{ending}"), verb, "VERB", tag, "", "root")));
    phrase(&mut rows, "object", "obj", random);
    if random.random_bool(0.4) {
        rows.push(("", ("at".into(), "at", "ADP", "IN", "place", "case")));
        phrase(&mut rows, "place", "obl", random);
    }
    let stop = *[".", "!"].choose(random).unwrap();
    rows.push(("", (stop.into(), stop, "PUNCT", ".", "verb", "punct")));
    rows[0].1.0 = "The".into();
    rows
}

/// The sentences as CoNLL-U, and as a line of text each. `at the` is written `atte`.
pub fn generate(sentences: usize, seed: u64) -> (String, String) {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
    let mut conllu = String::new();
    let mut lines = String::new();
    for _ in 0..sentences {
        let rows = sentence(&mut random);
        let mut text = String::new();
        let mut words = String::new();
        let mut is_in_token = false;
        for (id, (_, (form, lemma, upos, xpos, head, relation))) in (1..).zip(&rows) {
            let form = form.trim_start_matches('+');
            let next = rows.get(id).map_or("", |row| &row.1.0);
            let token = next
                .strip_prefix('+')
                .map(|next| format!("{form}{next}"))
                .or((form == "at").then(|| "atte".into()));
            token.iter().for_each(|token| {
                words += &format!("{id}-{}\t{token}{}\n", id + 1, "\t_".repeat(8))
            });
            let is_glued = id + 1 == rows.len();
            if !std::mem::replace(&mut is_in_token, token.is_some()) {
                text += &format!(
                    "{}{}",
                    token.as_deref().unwrap_or(form),
                    if is_glued { "" } else { " " }
                );
            }
            let head = rows
                .iter()
                .position(|row| !head.is_empty() && row.0 == *head)
                .map_or(0, |at| at + 1);
            let misc = if is_glued { "SpaceAfter=No" } else { "_" };
            words += &format!(
                "{id}\t{form}\t{lemma}\t{upos}\t{xpos}\t_\t{head}\t{relation}\t_\t{misc}\n"
            );
        }
        conllu += &format!("# text = {}\n{words}\n", text.trim_end());
        lines += &format!("{}\n", text.trim_end());
    }
    (conllu, lines)
}

/// With `train.conllu`, and a pipeline of the annotator and then `more`.
pub fn project(more: &str) -> Project {
    let project = Project::new(&format!("{ANNOTATOR}{more}"));
    project.write("train.conllu", generate(400, 1).0);
    project
}

pub fn trained(more: &str) -> Project {
    let project = project(more);
    project.build("");
    project
}

pub fn annotate(project: &Project, text: &str, flags: &str) -> String {
    project.feed(&format!("annotate out/current/english.ssm - {flags}"), text).ok()
}

/// One column of all words, with spaces between.
pub fn column(conllu: &str, column: usize) -> String {
    let rows = conllu.lines().map(|line| Vec::from_iter(line.split('\t')));
    let words = rows.filter(|row| row[0].parse::<u32>().is_ok());
    Vec::from_iter(words.map(|row| row[column])).join(" ")
}

/// The same sentences with these columns left out.
pub fn without(conllu: &str, columns: std::ops::Range<usize>) -> String {
    let line = |line: &str| {
        let cells = line.split('\t').enumerate();
        Vec::from_iter(cells.map(|(at, cell)| if columns.contains(&at) { "_" } else { cell }))
            .join("\t")
            + "\n"
    };
    conllu.lines().map(line).collect()
}
