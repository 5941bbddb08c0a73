use std::path::{Path, PathBuf};

use super::output::{Output, log_remarks};
use crate::eval::{self, Analogies, SetResult};
use crate::formats::pairs::Choices;
use crate::models::Artifact;
use crate::run::error::Result;

/// Correlate a model's scores with human judgements of sentences or words, or test its analogies
#[derive(clap::Args)]
#[command(after_help = "Example: semspace eval out/current/words.ssm sts/2012-test wordsim353.tsv")]
pub struct Args {
    /// A model's .ssm file, or `baseline` for SemEval's word-overlap baseline
    artifact: PathBuf,
    /// SemEval STS files or a year's folder; files of two words or sentences and a score; analogies
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    choices: Choices,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let is_baseline = self.artifact == Path::new("baseline") && !self.artifact.is_file();
        let model = (!is_baseline).then(|| Artifact::open(&self.artifact)).transpose()?;
        let result = eval::evaluate(&self.paths, &self.choices, model.as_ref())?;
        log_remarks(&result.ledger);
        if out.json {
            return out.json_object(&result);
        }
        let names = result.sets.iter().chain(&result.word_sets).map(|set| set.name.len());
        let width = names.max().unwrap_or(0).max("word set".len());
        if !result.sets.is_empty() {
            print_table("STS set", "unknown", &result.sets, width, out)?;
            for (name, value) in
                [("Mean", result.mean), ("ALL", result.all), ("ALLnrm", result.allnrm)]
            {
                writeln!(out, "{name:width$}  {:6}  {:>8}", "", figure(value))?;
            }
        }
        if !result.word_sets.is_empty() {
            out.text(if result.sets.is_empty() { "" } else { "\n" })?;
            print_table("word set", "skipped", &result.word_sets, width, out)?;
        }
        for (index, set) in result.analogies.iter().enumerate() {
            out.text(if index + result.sets.len() + result.word_sets.len() == 0 {
                ""
            } else {
                "\n"
            })?;
            print_analogies(set, out)?;
        }
        Ok(())
    }
}

fn print_analogies(set: &Analogies, out: &mut Output) -> Result<()> {
    let rows = set.sections.iter().chain([&set.total]);
    let width = rows.clone().map(|row| row.name.len()).max().unwrap_or(0).max("analogies".len());
    writeln!(out, "{:width$}  questions  accuracy  skipped", "analogies")?;
    for row in rows {
        let (name, accuracy) = (&row.name, figure(row.accuracy));
        writeln!(
            out,
            "{name:width$}  {:9}  {accuracy:>8}  {:7}",
            row.questions, row.unknown_questions
        )?;
    }
    Ok(())
}

fn print_table(
    title: &str,
    unknown: &str,
    sets: &[SetResult],
    width: usize,
    out: &mut Output,
) -> Result<()> {
    writeln!(out, "{title:width$}   pairs   pearson  spearman  {unknown}")?;
    sets.iter().try_for_each(|set| {
        let (name, pearson, spearman) = (&set.name, figure(set.pearson), figure(set.spearman));
        writeln!(
            out,
            "{name:width$}  {:6}  {pearson:>8}  {spearman:>8}  {:7}",
            set.pairs, set.unknown_pairs
        )
    })
}

fn figure(correlation: Option<f64>) -> String {
    correlation.map_or("-".to_owned(), |value| format!("{value:.4}"))
}
