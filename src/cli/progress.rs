//! Progress on standard error: bars on a terminal, and timed lines elsewhere.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{
    HumanDuration, MultiProgress, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState,
    ProgressStyle,
};

use super::output::{grouped, log};
use super::signals::stop_on_signals;
use crate::run::Run;
use crate::run::budget::ByteSize;
use crate::run::error::Result;
use crate::run::progress::{Measure, Progress};
use crate::run::redaction::printable;

/// How long a step goes without a line, where there are no bars.
const QUIET: Duration = Duration::from_secs(10);

/// Runs a command of one stage. A signal stops it, so that it leaves no temporary file.
pub fn show<T: Send>(
    run: Run,
    stage: &str,
    work: impl FnOnce(&Run) -> Result<T> + Send,
) -> Result<T> {
    let run = Run { progress: display(), ..run };
    stop_on_signals(&run.cancelled);
    run.progress.begin(stage);
    run.install(|| work(&run))
}

pub fn display() -> Arc<dyn Progress> {
    let has_bars = std::io::stderr().is_terminal() && !ProgressDrawTarget::stderr().is_hidden();
    Display::lane(Instant::now(), has_bars.then(MultiProgress::new))
}

/// The progress of one of the stages that run at once.
struct Display {
    start: Instant,
    /// The bars of all of them, on a terminal.
    bars: Option<MultiProgress>,
    state: Mutex<State>,
}

struct State {
    stage: String,
    stage_start: Instant,
    last_line: Instant,
    measure: Measure,
    /// The bar keeps the position and the rate even when it is hidden.
    bar: ProgressBar,
}

fn rate(per_second: f64, measure: Measure) -> String {
    let unit = match measure {
        Measure::Bytes => return format!("{}/s", ByteSize(per_second as u64)),
        Measure::Tokens => "tokens",
        Measure::Cells => "cells",
        Measure::Words => "words",
        Measure::Sentences => "sentences",
        Measure::Documents => "documents",
        Measure::Pairs => "pairs",
        Measure::Fits => "fits",
    };
    format!("{} {unit}/s", grouped(per_second as u64))
}

impl Display {
    fn lane(start: Instant, bars: Option<MultiProgress>) -> Arc<dyn Progress> {
        let now = Instant::now();
        let state = State {
            stage: String::new(),
            stage_start: now,
            last_line: now,
            measure: Measure::Bytes,
            bar: ProgressBar::hidden(),
        };
        Arc::new(Self { start, bars, state: Mutex::new(state) })
    }

    fn log(&self, line: std::fmt::Arguments) {
        match &self.bars {
            Some(bars) => bars.suspend(|| log(line)),
            None => log(line),
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn line(&self, state: &mut State, message: &str) {
        let elapsed = self.start.elapsed().as_secs_f64();
        self.log(format_args!("[{elapsed:7.1}s] {}: {message}", state.stage));
        state.last_line = Instant::now();
    }
}

impl Progress for Display {
    fn beside(&self) -> Arc<dyn Progress> {
        Self::lane(self.start, self.bars.clone())
    }

    fn begin(&self, stage: &str) {
        let mut state = self.state();
        state.stage = stage.to_owned();
        state.stage_start = Instant::now();
    }

    fn step(&self, label: &str, total: u64, measure: Measure) {
        let template = "{prefix}: {msg} {wide_bar} {percent:>3}% {rate}, {eta} left";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let style =
            style.with_key("rate", move |bar: &ProgressState, text: &mut dyn std::fmt::Write| {
                let _ = text.write_str(&rate(bar.per_sec(), measure));
            });
        let mut state = self.state();
        state.bar.finish_and_clear();
        let bar = ProgressBar::with_draw_target(Some(total), ProgressDrawTarget::hidden())
            .with_finish(ProgressFinish::AndClear)
            .with_style(style)
            .with_prefix(state.stage.clone())
            .with_message(printable(label).into_owned());
        state.bar = match &self.bars {
            Some(bars) => bars.add(bar),
            None => bar,
        };
        state.measure = measure;
    }

    fn advance(&self, units: u64) {
        let mut state = self.state();
        state.bar.inc(units);
        if self.bars.is_none() && state.last_line.elapsed() > QUIET {
            let bar = &state.bar;
            let percent = bar.position() as f64 / bar.length().unwrap_or(0).max(1) as f64 * 100.0;
            let rate = rate(bar.per_sec(), state.measure);
            let left = HumanDuration(bar.eta());
            let message = format!("{} {percent:.0}%, {rate}, {left} left", bar.message());
            self.line(&mut state, &message);
        }
    }

    fn note(&self, message: &str) {
        self.line(&mut self.state(), message);
    }

    fn warn(&self, message: &str) {
        self.log(format_args!("warning: {message}"));
    }

    fn end(&self) {
        let mut state = self.state();
        state.bar.finish_and_clear();
        let message = format!("done in {:.1}s", state.stage_start.elapsed().as_secs_f64());
        self.line(&mut state, &message);
    }
}
