//! `semspace demo`: builds a bundled sample corpus, and shows what its models can do.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;

use super::output::Output;
use crate::build::Build;
use crate::models::{Artifact, Neighbor, Topic};
use crate::run::error::{Error, IoContext, Result};

const CORPUS: &str = include_str!("corpus.txt");
const FILES: [(&str, &str); 2] =
    [("corpus.txt", CORPUS), ("pipeline.toml", include_str!("pipeline.toml"))];
const WORDS: [&str; 4] = ["planet", "oven", "judge", "guitar"];
const PAIRS: [[&str; 2]; 4] = [
    ["The doctor examined the patient.", "A nurse works at the hospital."],
    ["The striker scored a goal.", "Our team won the match."],
    ["The doctor examined the patient.", "The striker scored a goal."],
    ["Heavy rain and wind are coming.", "The bank raised its interest rates."],
];

/// Build a small sample corpus, and show neighbours, topics and scores
#[derive(clap::Args)]
#[command(after_help = "Example: semspace demo")]
pub struct Args {
    /// The folder to write the sample and its models to
    #[arg(default_value = "semspace-demo")]
    dir: PathBuf,
}

#[derive(Serialize)]
struct Tour {
    release: String,
    neighbors: Vec<Neighborhood>,
    topics: Vec<Topic>,
    scores: Vec<Scored>,
}

#[derive(Serialize)]
struct Neighborhood {
    word: &'static str,
    neighbors: Vec<Neighbor>,
}

#[derive(Serialize)]
struct Scored {
    pair: [&'static str; 2],
    score: f32,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        write_sample(&self.dir)?;
        let outcome = Build::new(self.dir.join("pipeline.toml")).run()?;
        let open = |name: &str| Artifact::open(outcome.folder().join(name));
        let lsa = open("lsa.ssm")?;
        let topics = open("topics.ssm")?;
        let near = |word| Ok(Neighborhood { word, neighbors: lsa.neighbors(word, 6)? });
        let score =
            |pair: [&'static str; 2]| Ok(Scored { pair, score: lsa.score(pair[0], pair[1])? });
        let tour = Tour {
            release: outcome.folder().display().to_string(),
            neighbors: WORDS.into_iter().map(near).collect::<Result<_>>()?,
            topics: topics.topics(7)?,
            scores: PAIRS.into_iter().map(score).collect::<Result<_>>()?,
        };
        if out.json { out.json_object(&tour) } else { print(&tour, &self.dir, out) }
    }
}

/// Writes the sample's files into `dir`. It never overwrites a file that has other contents.
fn write_sample(dir: &Path) -> Result<()> {
    for (path, text) in FILES.map(|(name, text)| (dir.join(name), text)) {
        if path.exists() && fs::read(&path).cannot("read", &path)? != text.as_bytes() {
            let remedy = "name another folder, or build your own version with `semspace build`";
            return Err(Error::usage("the demo would overwrite this file")
                .file(path)
                .remedy(remedy));
        }
    }
    fs::create_dir_all(dir).cannot("create the folder", dir)?;
    for (name, text) in FILES {
        let path = dir.join(name);
        fs::write(&path, text).cannot("write", &path)?;
    }
    Ok(())
}

fn print(tour: &Tour, dir: &Path, out: &mut Output) -> Result<()> {
    writeln!(
        out,
        "Built three models from {} short, model-written texts.",
        CORPUS.lines().count()
    )?;
    writeln!(out, "\nNearest words (LSA)")?;
    for Neighborhood { word, neighbors } in &tour.neighbors {
        writeln!(
            out,
            "  {word:8}{}",
            Vec::from_iter(neighbors.iter().map(|near| &*near.word)).join(", ")
        )?;
    }
    writeln!(out, "\nTopics (LDA)")?;
    for topic in &tour.topics {
        writeln!(out, "  {:2}  {}", topic.topic, topic.words.join(" "))?;
    }
    writeln!(out, "\nSentence similarity (LSA)")?;
    for Scored { pair: [first, second], score } in &tour.scores {
        writeln!(out, "  {score:5.2}  {first:34}{second}")?;
    }
    let [words, topics, pipeline] =
        ["out/current/words.ssm", "out/current/topics.ssm", "pipeline.toml"]
            .map(|name| quoted(&dir.join(name)));
    let program =
        std::env::args_os().next().map_or("semspace".into(), |program| quoted(program.as_ref()));
    writeln!(out, "\nTry next\n  {program} neighbors {words} rain\n  {program} topics {topics}")?;
    writeln!(out, "\nThen build from your own text, a document a line, compressed or not")?;
    writeln!(
        out,
        "  {program} build {pipeline} --out out --set vars.text=YOUR_FILE --set vars.size=100"
    )
}

/// A path as a shell reads it.
fn quoted(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c)) {
        text.into_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
