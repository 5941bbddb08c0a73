use std::path::PathBuf;

use rayon::prelude::*;

use super::output::{Output, log, log_remarks};
use crate::formats::pairs::{Choices, Pair, Pairs};
use crate::models::{Artifact, Comparison};
use crate::run::error::Result;

const BATCH: usize = 4096;
/// Fewer pairs than this are not worth starting threads for.
const SERIAL: usize = 64;

/// Print the similarity of each pair of sentences, one a line
#[derive(clap::Args)]
#[command(
    after_help = "Example: printf 'A dog runs.\\tA puppy plays.\\n' | semspace score out/current/words.ssm -"
)]
pub struct Args {
    /// A model's .ssm file
    artifact: PathBuf,
    /// Two sentences a line with a tab between them, a CSV or TSV table, or CoNLL-U; `-` is standard input
    pairs: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// Add how many tokens each pair has, and how many of them are unknown
    #[arg(long)]
    explain: bool,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let (model, mut pairs) =
            (Artifact::open(&self.artifact)?, Pairs::open(&self.pairs, &self.choices)?);
        let (path, mut unknown, mut first_unknown) = (pairs.lines.path().to_owned(), 0, None);
        let compare = |read: Result<Pair>| {
            let pair = read?;
            let line = pair.line;
            let place = |error: crate::Error| {
                if error.path().is_some() { error } else { error.file(&path).line(line) }
            };
            Ok((line, model.compare(&pair).map_err(place)?))
        };

        loop {
            let mut batch = Vec::new();
            while batch.len() < BATCH && batch.last().is_none_or(Result::is_ok) {
                let Some(read) = pairs.read().transpose() else { break };
                batch.push(read);
            }
            let is_last = batch.len() < BATCH;
            let compared: Vec<Result<_>> = match batch.len() {
                ..SERIAL => batch.into_iter().map(compare).collect(),
                _ => batch.into_par_iter().map(compare).collect(),
            };
            for result in compared {
                let (line, comparison) = result?;
                if comparison.unknown_texts > 0 {
                    unknown += comparison.unknown_texts;
                    first_unknown.get_or_insert(line);
                }
                self.print(comparison, out)?;
            }
            if is_last {
                break;
            }
        }
        log_remarks(&pairs.lines.ledger.in_file(&path));
        if let Some(line) = first_unknown {
            log(format_args!(
                "note: sentences with no known word: {unknown}, first at {}:{line}",
                path.display()
            ));
        }
        Ok(())
    }

    fn print(&self, comparison: Comparison, out: &mut Output) -> Result<()> {
        let Comparison { score, tokens, unknown_tokens, .. } = comparison;
        match (out.json, self.explain) {
            (true, _) => out.json_line(&comparison),
            (_, true) => {
                writeln!(out, "{score:.6}\ttokens={tokens}\tunknown_tokens={unknown_tokens}")
            }
            _ => writeln!(out, "{score:.6}"),
        }
    }
}
