use std::path::{Path, PathBuf};

use super::Connect;
use super::build_flags::BuildFlags;
use super::output::{Output, log};
use crate::experiments::Sweep;
use crate::release::manifest::REPORT;
use crate::run::error::Result;

/// Build a pipeline under many settings and rank them, without publishing
#[derive(clap::Args)]
#[command(after_help = "Example: semspace sweep configs/sweep-words.toml --out out")]
pub struct Args {
    /// A TOML file with a `pipeline`, a [grid] and a [metric]
    sweep: PathBuf,
    #[command(flatten)]
    shared: BuildFlags,
    /// List the trials, and run none
    #[arg(long)]
    dry_run: bool,
}

impl Args {
    pub fn run(self, out: &mut Output, connect: Connect) -> Result<()> {
        let sweep = Sweep::read(self.shared.build(self.sweep, self.dry_run, connect)?)?;
        let ranking = if self.dry_run { sweep.trials() } else { sweep.run()? };
        for trial in ranking.trials.iter().filter(|trial| trial.error.is_some() && !self.dry_run) {
            log(format_args!("warning: trial {} failed: {trial}", trial.trial));
        }
        if let Some([first, second]) = ranking.twins() {
            log(format_args!(
                "warning: trials {first} and {second} built the same artifacts; check that the metric's model uses each key of the grid"
            ));
        }
        if out.json {
            return out.json_object(&ranking);
        } else if self.dry_run {
            return ranking
                .trials
                .iter()
                .try_for_each(|trial| writeln!(out, "{:3}  {trial}", trial.trial));
        }
        let rows = ranking.table();
        let width =
            |column: usize| rows.iter().map(|row| row[column].chars().count()).max().unwrap_or(0);
        for row in &rows {
            let cells = row.iter().enumerate().map(|(at, cell)| format!("{cell:>0$}", width(at)));
            writeln!(out, "{}", Vec::from_iter(cells).join("  "))?;
        }
        let [best, report] =
            ["best.toml", REPORT].map(|name| Path::new(&ranking.folder).join(name));
        writeln!(
            out,
            "\nthe winner, for `build --config`: {}\nthe report: {}",
            best.display(),
            report.display()
        )
    }
}
