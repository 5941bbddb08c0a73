//! `semspace eval`: evaluates a model, a scorer or an annotator, and prints the tables.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::{Output, inline, log, log_remarks, log_warnings};
use crate::annotator::Annotator;
use crate::eval::treebanks::TreebankResult;
use crate::eval::{
    self, Analogies, Duplicates, Interval, MeasureResult, Overall, Retrieval, SetResult,
};
use crate::input::pairs::Choices;
use crate::models::Kind;
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::scoring::{PairScorer, Scorer};
use crate::store::Container;

/// Correlate a scorer's or a model's scores with human judgements, or test a search on judged queries, a model on analogies or an annotator on treebanks
#[derive(clap::Args)]
#[command(after_help = "Example: semspace eval out/current/words.ssm sts/2012-test wordsim353.tsv")]
pub struct Args {
    /// An .ssm file, or `baseline` for SemEval's word-overlap baseline
    artifact: PathBuf,
    /// SemEval STS files or a year's folder; files of two words, sentences or ids and a score or a yes or no; a BEIR folder or TREC qrels; analogies; CoNLL-U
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
    /// The queries that qrels judge: an id, a tab and a text on each line, JSON Lines, or TREC topics [default: BEIR's queries.jsonl]
    #[arg(long, value_name = "FILE")]
    queries: Option<PathBuf>,
    /// For judged queries, and pairs of a model's ids: score and rank them with this scorer, as `similar --rerank` does
    #[arg(long, value_name = "SCORER")]
    rerank: Option<PathBuf>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let is_baseline = self.artifact == Path::new("baseline") && !self.artifact.is_file();
        if !is_baseline
            && Kind::named(Container::open(&self.artifact)?.kind()) == Some(Kind::Annotator)
        {
            return self.treebanks(out);
        }
        let pair_scorer = if is_baseline { None } else { Some(PairScorer::open(&self.artifact)?) };
        if (self.measures || self.domain.is_some())
            && !matches!(pair_scorer, Some(PairScorer::Scorer(_)))
        {
            let error = Error::usage("only a scorer has measures and domains").file(&self.artifact);
            return Err(error.remedy("leave out --measures and --domain"));
        }
        let mut domain = None;
        if let Some(pair_scorer) = &pair_scorer
            && let Some(name) = &self.domain
        {
            domain = Some(pair_scorer.domain(name).map_err(|error| error.file(&self.artifact))?);
        }
        let reranker = self.rerank.as_ref().map(Scorer::open).transpose()?;
        let options = eval::Options {
            resamples: self.resamples as usize,
            measures: self.measures,
            domain,
            reranker: reranker.as_ref(),
            queries: self.queries.as_deref(),
        };
        let result = eval::evaluate(&self.paths, &self.choices, pair_scorer.as_ref(), &options)?;
        log_remarks(&result.ledger);
        log_warnings(&result.warnings);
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
        // A blank line goes before each table but the first.
        let mut gap = if result.sets.is_empty() { "" } else { "\n" };
        if !result.word_sets.is_empty() {
            out.text(gap)?;
            print_table("word set", "skipped", &result.word_sets, width, out)?;
            gap = "\n";
        }
        for set in &result.analogies {
            out.text(gap)?;
            print_analogies(set, out)?;
            gap = "\n";
        }
        for set in &result.duplicates {
            out.text(gap)?;
            print_duplicates(set, out)?;
            gap = "\n";
        }
        if !result.retrieval.is_empty() {
            out.text(gap)?;
            print_retrieval(&result.retrieval, out)?;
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
        for TreebankResult { name, accuracy, .. } in &results {
            let shares = [
                Some(accuracy.token_f1),
                Some(accuracy.word_f1),
                Some(accuracy.sentence_f1),
                accuracy.upos,
                accuracy.xpos,
                accuracy.lemmas,
                accuracy.uas,
                accuracy.las,
            ];
            writeln!(out, "{:width$}{}", inline(name), row(shares.map(figure)))?;
        }
        Ok(())
    }
}

fn print_retrieval(collections: &[Retrieval], out: &mut Output) -> Result<()> {
    let width =
        collections.iter().map(|it| it.name.len()).max().unwrap_or(0).max("collection".len());
    let titles = ["nDCG@10", "recall@10", "recall@100", "MRR"]
        .map(|title| format!("{title:>12}{:>14}", "95%"));
    writeln!(out, "{:width$}  queries{}", "collection", titles.concat())?;
    for it in collections {
        let figures = [
            (it.ndcg_at_10, it.ndcg_at_10_interval),
            (it.recall_at_10, it.recall_at_10_interval),
            (it.recall_at_100, it.recall_at_100_interval),
            (it.mrr, it.mrr_interval),
        ];
        let cells = figures.map(|(mean, ends)| format!("{mean:12.4}{:>14}", interval(ends).trim()));
        writeln!(out, "{:width$}  {:7}{}", inline(&it.name), it.queries, cells.concat())?;
        let notes = [
            ("queries with no known word", it.unanswered_queries),
            (
                "queries that have a document's id, and do not get that document",
                it.queries_that_are_documents,
            ),
            ("relevant documents that the model lacks", it.unknown_documents),
        ];
        for (what, count) in notes.into_iter().filter(|&(_, count)| count > 0) {
            log(format_args!("note: {}: {what}: {count}", inline(&it.name)));
        }
    }
    Ok(())
}

fn print_duplicates(set: &Duplicates, out: &mut Output) -> Result<()> {
    let Duplicates { name, pairs, duplicates, unknown_pairs, queries, candidates, .. } = set;
    let name = inline(name);
    writeln!(
        out,
        "{name}: {duplicates} duplicates in {pairs} pairs; {unknown_pairs} more have an unknown id"
    )?;
    if let Some(best) = &set.separation {
        writeln!(out, "average precision  {:.4}", best.average_precision)?;
        writeln!(
            out,
            "threshold          {:.6}  F1 {:.4}, precision {:.4}, recall {:.4}",
            best.threshold, best.f1, best.precision, best.recall
        )?;
    }
    for (k, recall) in &set.recall_at {
        writeln!(out, "recall at {k:<9}{recall:.4}    of {queries}, each among {candidates}")?;
    }
    Ok(())
}

fn print_analogies(set: &Analogies, out: &mut Output) -> Result<()> {
    let rows = set.sections.iter().chain([&set.total]);
    let width = rows.clone().map(|row| row.name.len()).max().unwrap_or(0).max("analogies".len());
    writeln!(out, "{:width$}  questions  accuracy  skipped", "analogies")?;
    for row in rows {
        let name = inline(&row.name);
        let accuracy = figure(row.accuracy);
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
    for set in sets {
        let SetResult { name, pairs, unknown_pairs, unknown_token_share, figures, domain, .. } =
            set;
        let [pearson, spearman] = [figures.pearson, figures.spearman].map(figure);
        let intervals =
            [figures.pearson_interval, figures.spearman_interval].map(interval).concat();
        let share = 100.0 * unknown_token_share;
        let domain = match domain {
            Some(name) => format!("  by the regressor of {}", inline(name)),
            None => String::new(),
        };
        let name = inline(name);
        writeln!(
            out,
            "{name:width$}  {pairs:6}  {pearson:>8}  {spearman:>8}  {unknown_pairs:7}{intervals}  {share:12.1}%{domain}"
        )?;
    }
    Ok(())
}

fn print_overall(overall: &Overall, width: usize, out: &mut Output) -> Result<()> {
    let rows = [
        ("Mean", overall.mean, overall.mean_interval),
        ("ALL", overall.all, overall.all_interval),
        ("ALLnrm", overall.allnrm, overall.allnrm_interval),
    ];
    for (name, value, ends) in rows {
        writeln!(out, "{name:width$}  {:>16}  {:17}{}", figure(value), "", interval(ends))?;
    }
    Ok(())
}

fn interval(ends: Interval) -> String {
    format!("{:>18}", ends.map_or("-".to_owned(), |[low, high]| format!("{low:.3}..{high:.3}")))
}

fn figure(correlation: Option<f64>) -> String {
    correlation.map_or("-".to_owned(), |value| format!("{value:.4}"))
}
