//! `semspace diff`: prints what differs between two releases or two artifacts.

use std::path::PathBuf;

use super::output::{Output, inline};
use crate::release::diff::{Brief, Change, Diff, History, Matching, ModelDiff, Night, Side, shown};
use crate::release::manifest::Manifest;
use crate::run::error::Result;

/// Show what differs between two releases or two artifacts
#[derive(clap::Args)]
#[command(after_help = "Example: semspace diff out/releases/20260301T020000Z out/current")]
pub struct Args {
    /// The earlier release folder or artifact
    a: PathBuf,
    /// The later one
    b: PathBuf,
    /// How many words, files and topics to list; JSON has all files and topics
    #[arg(long, value_name = "N", default_value_t = 10)]
    top: usize,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let [a, b] = Side::both([&self.a, &self.b])?;
        let mut diff = Diff::of(&a, &b, self.top)?;
        if self.a.is_dir() && self.b.is_dir() {
            diff.history = History::of_folder(&Manifest::folder(&self.b)?);
        }
        if out.json {
            return out.json_object(&diff);
        }
        writeln!(out, "from {} to {}", inline(&diff.a), inline(&diff.b))?;
        print_changes("settings", &diff.settings, usize::MAX, out)?;
        match &diff.inputs {
            Some(inputs) => print_changes("inputs, with their bytes", inputs, self.top, out)?,
            None => writeln!(out, "inputs: not known without a manifest")?,
        }
        print_changes("metrics", &diff.metrics, usize::MAX, out)?;
        for (title, names) in
            [("removed", &diff.only_a), ("added", &diff.only_b), ("identical", &diff.identical)]
        {
            if !names.is_empty() {
                writeln!(out, "{title}: {}", inline(&names.join(", ")))?;
            }
        }
        diff.models.iter().try_for_each(|model| {
            let nights = diff.history.0.get(&model.name).map_or(&[][..], Vec::as_slice);
            self.print_model(model, nights, out)
        })
    }

    fn print_model(&self, model: &ModelDiff, nights: &[Night], out: &mut Output) -> Result<()> {
        let list = |words: &[String]| inline(&words.join(" "));
        writeln!(out, "\n[{}]", inline(&model.name))?;
        print_changes("settings", &model.settings, usize::MAX, out)?;
        print_changes("metrics", &model.metrics, usize::MAX, out)?;
        if let Some(words) = &model.words {
            writeln!(out, "words gained: {}  {}", words.gained, list(&words.top_gained))?;
            writeln!(out, "words lost: {}  {}", words.lost, list(&words.top_lost))?;
        }
        if let Some(space) = &model.space {
            writeln!(out, "continuity: {:.3}", space.continuity)?;
            let moved = Vec::from_iter(
                space.moved.iter().map(|it| format!("{} {:.3}", it.word, it.cosine)),
            );
            if !moved.is_empty() {
                writeln!(out, "  moved most: {}", inline(&moved.join(", ")))?;
            }
        }
        let continuities = Vec::from_iter(nights.iter().filter_map(|night| night.continuity));
        if let Some(least) =
            continuities.iter().copied().reduce(f64::min).filter(|_| continuities.len() > 1)
        {
            writeln!(out, "  night by night: {}  the least is {least:.3}", bars(&continuities))?;
        }
        if let Some(moves) = &model.neighbors {
            let count = moves.compared;
            let kept = 100.0 * moves.mean_kept;
            writeln!(
                out,
                "neighbours: the {count} commonest shared words keep {kept:.0}% of their ten nearest"
            )?;
            for moved in &moves.moved {
                writeln!(
                    out,
                    "  {} keeps {:.0}%\n    - {}\n    + {}",
                    inline(&moved.word),
                    100.0 * moved.kept,
                    list(&moved.a),
                    list(&moved.b)
                )?;
            }
        }
        let Some(topics) = &model.topics else { return Ok(()) };
        self.print_trends(topics, nights, out)?;
        let count = topics.pairs.len();
        let mean = topics.mean_similarity;
        writeln!(
            out,
            "topics: {count} matched, with a mean similarity of {mean:.2}; the least alike first"
        )?;
        for pair in topics.pairs.iter().take(self.top) {
            writeln!(
                out,
                "  {} -> {}  {:.2}\n    - {}\n    + {}",
                inline(&pair.a.name()),
                inline(&pair.b.name()),
                pair.similarity,
                list(&pair.a.words),
                list(&pair.b.words)
            )?;
        }
        for (verb, unmatched) in [("gone", &topics.only_a), ("new", &topics.only_b)] {
            for topic in unmatched.iter().take(self.top) {
                writeln!(out, "  {} is {verb}: {}", inline(&topic.name()), list(&topic.words))?;
            }
        }
        Ok(())
    }
}

impl Args {
    fn print_trends(&self, topics: &Matching, nights: &[Night], out: &mut Output) -> Result<()> {
        let percent = |topic: &Brief| format!("{:.2}%", 100.0 * topic.weight);
        for (verb, numbers) in
            [("appeared", &topics.appeared), ("grew", &topics.grew), ("faded", &topics.faded)]
        {
            writeln!(out, "topics that {verb}: {}", numbers.len())?;
            for (now, before) in numbers.iter().take(self.top).filter_map(|&it| topics.find(it)) {
                let before = before.filter(|_| verb != "appeared").map(|it| percent(it) + " -> ");
                let weights = nights.iter().filter_map(|night| night.topic_weights.get(now.topic));
                let weights = Vec::from_iter(weights.map(|&weight| f64::from(weight)));
                let chart = if weights.len() > 2 { bars(&weights) + "  " } else { String::new() };
                writeln!(
                    out,
                    "  {}  {}{}  {chart}{}",
                    inline(&now.name()),
                    before.unwrap_or_default(),
                    percent(now),
                    inline(&now.words.join(" "))
                )?;
            }
        }
        Ok(())
    }
}

/// A chart in one line, from the least value to the largest.
fn bars(values: &[f64]) -> String {
    const BARS: [char; 8] = ['▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];
    let least = values.iter().copied().fold(f64::INFINITY, f64::min);
    let range = values.iter().map(|value| value - least).fold(1e-12, f64::max);
    values.iter().map(|value| BARS[((value - least) / range * 7.0).round() as usize]).collect()
}

fn print_changes(title: &str, changes: &[Change], most: usize, out: &mut Output) -> Result<()> {
    if !changes.is_empty() {
        writeln!(out, "{title}:")?;
    }
    for Change { key, a, b } in changes.iter().take(most) {
        writeln!(out, "  {}: {} -> {}", inline(key), shown(a), shown(b))?;
    }
    match changes.len().saturating_sub(most) {
        0 => Ok(()),
        more => writeln!(out, "  and {more} more"),
    }
}
