//! `semspace score`: prints the similarity of each pair of sentences.

use std::path::{Path, PathBuf};

use rayon::prelude::*;
use serde::Serialize;

use super::output::{BadLines, Output, log, log_remarks};
use crate::input::pairs::{Choices, Pairs};
use crate::models::Comparison;
use crate::run::error::Result;
use crate::scoring::{AlignedWords, MAX_SCORE, PairScorer, Question, Verdict};
use crate::text::Pair;

/// The most pairs that are read before any is scored.
const BATCH: usize = 4096;
/// The pairs that one thread takes at a time.
const GROUP: usize = 64;

/// Print the similarity of each pair of sentences, one a line
#[derive(clap::Args)]
#[command(
    after_help = "Example: printf 'A dog runs.\\tA puppy plays.\\n' | semspace score out/current/words.ssm -"
)]
pub struct Args {
    /// A scorer's or a model's .ssm file
    artifact: PathBuf,
    /// Two sentences a line with a tab between them, a table or other records, or CoNLL-U; `-` is standard input
    pairs: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// Add how many tokens each pair has and how many are unknown, and a scorer's measures and word alignment
    #[arg(long)]
    explain: bool,
    /// Use the regressor that a scorer has for this collection [default: the one for any text]
    #[arg(long, value_name = "NAME")]
    domain: Option<String>,
    /// Write SemEval's format: a score from 0 to 5, a tab, and a confidence of 100
    #[arg(long, conflicts_with_all = ["explain", "json"])]
    semeval: bool,
}

#[derive(Serialize)]
struct Explained<'a> {
    #[serde(flatten)]
    comparison: Comparison,
    #[serde(serialize_with = "as_map")]
    measures: Vec<(&'a str, f32)>,
    alignment: Vec<AlignedWords>,
}

fn as_map<S: serde::Serializer>(entries: &[(&str, f32)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(entries.iter().copied())
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let pair_scorer = PairScorer::open(&self.artifact)?;
        let domain = self.domain.as_deref().map(|name| pair_scorer.domain(name)).transpose();
        let question = Question {
            domain: domain.map_err(|error| error.file(&self.artifact))?,
            aligns: self.explain,
        };
        let mut pairs = Pairs::open_live(&self.pairs, &self.choices)?;
        let goes_on = out.json && self.pairs == Path::new("-");
        pairs.answers_blanks = goes_on;
        let path = pairs.lines.path().to_owned();
        let mut unknown = 0;
        let mut first_unknown = None;
        let compare = |group: Vec<Result<Pair>>| {
            let mut verdicts =
                pair_scorer.compare_all(group.iter().flatten(), question).into_iter();
            let with_line = |read: Result<Pair>| {
                let line = read?.line;
                let verdict = verdicts.next().expect("each pair has one");
                Ok((line, verdict.map_err(|error| error.at(&path, line))?))
            };
            Vec::from_iter(group.into_iter().map(with_line))
        };

        let mut bad = BadLines::new(goes_on);
        // How the input ended, once it has. The pairs before an error are still answered.
        let mut end = None;
        while end.is_none() {
            let mut batch = Vec::new();
            while end.is_none() && batch.len() < BATCH && (batch.is_empty() || !pairs.is_waiting())
            {
                match pairs.read_or_fault() {
                    Ok(Some(read)) => batch.push(read),
                    last => end = Some(last.map(drop)),
                }
            }
            let compared: Vec<_> = match batch.len() {
                ..=GROUP => vec![compare(batch)],
                _ => batch.into_par_iter().chunks(GROUP).map(compare).collect(),
            };
            for result in compared.into_iter().flatten() {
                match result {
                    Ok((line, verdict)) => {
                        unknown += verdict.comparison.unknown_texts;
                        if unknown > 0 && first_unknown.is_none() {
                            first_unknown = Some(line);
                        }
                        self.print(verdict, &pair_scorer, out)?;
                    }
                    Err(error) => bad.report(error, out)?,
                }
            }
            out.flush()?;
        }
        end.transpose()?;
        log_remarks(&pairs.lines.ledger.in_file(&path));
        if let Some(line) = first_unknown {
            log(format_args!(
                "note: sentences with no known word: {unknown}, first at {}:{line}",
                path.display()
            ));
        }
        bad.finish()
    }

    fn print(&self, verdict: Verdict, pair_scorer: &PairScorer, out: &mut Output) -> Result<()> {
        let Verdict { comparison, measures, alignment, .. } = verdict;
        let is_scorer = pair_scorer.model().is_none();
        let Comparison { score, tokens, unknown_tokens, .. } = comparison;
        let measures = || pair_scorer.measure_names().into_iter().zip(measures.iter().copied());
        match (out.json, self.explain) {
            (true, true) if is_scorer => {
                out.json_line(&Explained { comparison, measures: measures().collect(), alignment })
            }
            (true, _) => out.json_line(&comparison),
            (_, true) => {
                write!(out, "{score:.6}\ttokens={tokens}\tunknown_tokens={unknown_tokens}")?;
                measures().try_for_each(|(name, value)| write!(out, "\t{name}={value:.4}"))?;
                let links = alignment
                    .iter()
                    .map(|it| format!("{}~{}:{:.2}", it.first, it.second, it.similarity));
                let links = Vec::from_iter(links).join(" ").replace(char::is_control, "\u{fffd}");
                if is_scorer { writeln!(out, "\taligned={links}") } else { writeln!(out) }
            }
            _ if self.semeval && is_scorer => writeln!(out, "{score:.6}\t100"),
            _ if self.semeval => writeln!(out, "{:.6}\t100", MAX_SCORE as f32 * score.max(0.0)),
            _ => writeln!(out, "{score:.6}"),
        }
    }
}
