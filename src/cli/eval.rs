use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::{Output, log_remarks};
use crate::annotator::Annotator;
use crate::eval::treebanks::TreebankResult;
use crate::eval::{self, Analogies, SetResult};
use crate::formats::pairs::Choices;
use crate::models::{Artifact, annotator};
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::store::Container;

/// Correlate a model's scores with human judgements, or test it on analogies or an annotator on treebanks
#[derive(clap::Args)]
#[command(after_help = "Example: semspace eval out/current/words.ssm sts/2012-test wordsim353.tsv")]
pub struct Args {
    /// A model's .ssm file, or `baseline` for SemEval's word-overlap baseline
    artifact: PathBuf,
    /// SemEval STS files or a year's folder; files of two words or sentences and a score; analogies; CoNLL-U
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    choices: Choices,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let is_baseline = self.artifact == Path::new("baseline") && !self.artifact.is_file();
        if !is_baseline && Container::open(&self.artifact)?.kind() == annotator::KIND {
            return self.treebanks(out);
        }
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

    fn treebanks(&self, out: &mut Output) -> Result<()> {
        let mut ledger = Ledger::default();
        let results =
            eval::treebanks::evaluate(&self.paths, &Annotator::open(&self.artifact)?, &mut ledger)?;
        log_remarks(&ledger);
        if out.json {
            return out.json_object(&json!({ "treebanks": results }));
        }
        let width =
            results.iter().map(|result| result.name.len()).max().unwrap_or(0).max("treebank".len());
        let titles = ["tokens", "words", "sentences", "UPOS", "XPOS", "lemmas", "UAS", "LAS"];
        let row = |cells: [String; 8]| cells.map(|cell| format!("{cell:>10}")).concat();
        writeln!(out, "{:width$}{}", "treebank", row(titles.map(str::to_owned)))?;
        results.iter().try_for_each(|TreebankResult { name, accuracy: it, .. }| {
            let shares = [
                Some(it.token_f1),
                Some(it.word_f1),
                Some(it.sentence_f1),
                it.upos,
                it.xpos,
                it.lemmas,
                it.uas,
                it.las,
            ];
            writeln!(out, "{name:width$}{}", row(shares.map(figure)))
        })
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
