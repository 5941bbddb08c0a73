use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::{Output, inline, log, log_remarks};
use crate::annotator::Annotator;
use crate::eval::treebanks::TreebankResult;
use crate::eval::{self, Analogies, Duplicates, Interval, MeasureResult, Overall, SetResult};
use crate::input::pairs::Choices;
use crate::models::annotator;
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::scoring::{PairScorer, Scorer};
use crate::store::Container;

/// Correlate a scorer's or a model's scores with human judgements, or test a model on analogies or an annotator on treebanks
#[derive(clap::Args)]
#[command(after_help = "Example: semspace eval out/current/words.ssm sts/2012-test wordsim353.tsv")]
pub struct Args {
    /// An .ssm file, or `baseline` for SemEval's word-overlap baseline
    artifact: PathBuf,
    /// SemEval STS files or a year's folder; files of two words, sentences or ids and a score or a yes or no; analogies; CoNLL-U
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    /// Evaluate each of a scorer's measures alone too
    #[arg(long)]
    measures: bool,
    /// Use a scorer's regressor for this collection [default: the one of each set's name, if it has one]
    #[arg(long, value_name = "NAME")]
    domain: Option<String>,
    /// How many bootstrap samples the 95% intervals come from; 0 for none
    #[arg(long, value_name = "N", default_value_t = eval::RESAMPLES as u32, value_parser = clap::value_parser!(u32).range(..=100_000))]
    resamples: u32,
    /// For pairs of a model's ids: score and rank them with this scorer, as `similar --rerank` does
    #[arg(long, value_name = "SCORER")]
    rerank: Option<PathBuf>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let is_baseline = self.artifact == Path::new("baseline") && !self.artifact.is_file();
        if !is_baseline && Container::open(&self.artifact)?.kind() == annotator::KIND {
            return self.treebanks(out);
        }
        let pair_scorer = (!is_baseline).then(|| PairScorer::open(&self.artifact)).transpose()?;
        if (self.measures || self.domain.is_some())
            && !matches!(pair_scorer, Some(PairScorer::Scorer(_)))
        {
            let error = Error::usage("only a scorer has measures and domains").file(&self.artifact);
            return Err(error.remedy("leave out --measures and --domain"));
        }
        let domain = pair_scorer
            .as_ref()
            .zip(self.domain.as_ref())
            .map(|(pair_scorer, name)| pair_scorer.domain(name));
        let domain = domain.transpose().map_err(|error| error.file(&self.artifact))?;
        let reranker = self.rerank.as_ref().map(Scorer::open).transpose()?;
        let options = eval::Options {
            resamples: self.resamples as usize,
            measures: self.measures,
            domain,
            reranker: reranker.as_ref(),
        };
        let result = eval::evaluate(&self.paths, &self.choices, pair_scorer.as_ref(), &options)?;
        log_remarks(&result.ledger);
        result.warnings.iter().for_each(|warning| log(format_args!("warning: {warning}")));
        if out.json {
            return out.json_object(&result);
        }
        let names = result.sets.iter().chain(&result.word_sets).map(|set| set.name.len());
        let width = names.max().unwrap_or(0).max("word set".len());
        if !result.sets.is_empty() {
            print_table("STS set", "unknown", &result.sets, width, out)?;
            print_overall(&result.overall, width, out)?;
            for MeasureResult { name, overall, sets } in &result.measures {
                writeln!(out, "\nmeasure {name}")?;
                print_table("STS set", "unknown", sets, width, out)?;
                print_overall(overall, width, out)?;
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
        for (index, set) in result.duplicates.iter().enumerate() {
            let before =
                index + result.sets.len() + result.word_sets.len() + result.analogies.len();
            out.text(if before == 0 { "" } else { "\n" })?;
            print_duplicates(set, out)?;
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
            writeln!(out, "{:width$}{}", inline(name), row(shares.map(figure)))
        })
    }
}

fn print_duplicates(set: &Duplicates, out: &mut Output) -> Result<()> {
    let Duplicates { name, pairs, duplicates, unknown_pairs, queries, candidates, .. } = set;
    let name = inline(name);
    writeln!(
        out,
        "{name}: {duplicates} duplicates in {pairs} pairs; {unknown_pairs} more have an unknown id"
    )?;
    if let Some(it) = &set.separation {
        writeln!(out, "average precision  {:.4}", it.average_precision)?;
        writeln!(
            out,
            "threshold          {:.6}  F1 {:.4}, precision {:.4}, recall {:.4}",
            it.threshold, it.f1, it.precision, it.recall
        )?;
    }
    set.recall_at.iter().try_for_each(|(k, recall)| {
        writeln!(out, "recall at {k:<9}{recall:.4}    of {queries}, each among {candidates}")
    })
}

fn print_analogies(set: &Analogies, out: &mut Output) -> Result<()> {
    let rows = set.sections.iter().chain([&set.total]);
    let width = rows.clone().map(|row| row.name.len()).max().unwrap_or(0).max("analogies".len());
    writeln!(out, "{:width$}  questions  accuracy  skipped", "analogies")?;
    for row in rows {
        let (name, accuracy) = (inline(&row.name), figure(row.accuracy));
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
    let intervals = "       pearson 95%      spearman 95%";
    writeln!(
        out,
        "{title:width$}   pairs   pearson  spearman  {unknown}{intervals}  unknown words"
    )?;
    sets.iter().try_for_each(|set| {
        let SetResult { name, pairs, unknown_pairs, unknown_token_share, figures, domain, .. } = set;
        let [pearson, spearman] = [figures.pearson, figures.spearman].map(figure);
        let intervals = [figures.pearson_interval, figures.spearman_interval].map(interval).concat();
        let share = 100.0 * unknown_token_share;
        let domain = domain.as_ref().map(|name| format!("  by the regressor of {}", inline(name))).unwrap_or_default();
        let name = inline(name);
        writeln!(out, "{name:width$}  {pairs:6}  {pearson:>8}  {spearman:>8}  {unknown_pairs:7}{intervals}  {share:12.1}%{domain}")
    })
}

fn print_overall(it: &Overall, width: usize, out: &mut Output) -> Result<()> {
    let rows = [
        ("Mean", it.mean, it.mean_interval),
        ("ALL", it.all, it.all_interval),
        ("ALLnrm", it.allnrm, it.allnrm_interval),
    ];
    rows.into_iter().try_for_each(|(name, value, ends)| {
        writeln!(out, "{name:width$}  {:>16}  {:17}{}", figure(value), "", interval(ends))
    })
}

fn interval(ends: Interval) -> String {
    format!("{:>18}", ends.map_or("-".to_owned(), |[low, high]| format!("{low:.3}..{high:.3}")))
}

fn figure(correlation: Option<f64>) -> String {
    correlation.map_or("-".to_owned(), |value| format!("{value:.4}"))
}
