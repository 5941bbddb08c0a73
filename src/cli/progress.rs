//! Progress on standard error: bars on a terminal, and timed lines elsewhere.

use std::io::IsTerminal;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use indicatif::{
    HumanDuration, ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressState, ProgressStyle,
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
    let start = Instant::now();
    let bar = ProgressBar::hidden();
    let state = State {
        stage: String::new(),
        stage_start: start,
        last_line: start,
        measure: Measure::Bytes,
        bar,
    };
    let has_bars = std::io::stderr().is_terminal() && !ProgressDrawTarget::stderr().is_hidden();
    Arc::new(Display { start, has_bars, state: Mutex::new(state) })
}

struct Display {
    start: Instant,
    has_bars: bool,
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
        Measure::Tasks => "tasks",
    };
    format!("{} {unit}/s", grouped(per_second as u64))
}

impl Display {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn line(&self, state: &mut State, message: &str) {
        let elapsed = self.start.elapsed().as_secs_f64();
        state.bar.suspend(|| log(format_args!("[{elapsed:7.1}s] {}: {message}", state.stage)));
        state.last_line = Instant::now();
    }
}

impl Progress for Display {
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
        let target =
            if self.has_bars { ProgressDrawTarget::stderr() } else { ProgressDrawTarget::hidden() };
        let mut state = self.state();
        state.bar.finish_and_clear();
        let bar = ProgressBar::with_draw_target(Some(total), target)
            .with_finish(ProgressFinish::AndClear);
        state.bar = bar
            .with_style(style)
            .with_prefix(state.stage.clone())
            .with_message(printable(label).into_owned());
        state.measure = measure;
    }

    fn advance(&self, units: u64) {
        let mut state = self.state();
        state.bar.inc(units);
        if !self.has_bars && state.last_line.elapsed() > QUIET {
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
        self.state().bar.suspend(|| log(format_args!("warning: {message}")));
    }

    fn end(&self) {
        let mut state = self.state();
        state.bar.finish_and_clear();
        let message = format!("done in {:.1}s", state.stage_start.elapsed().as_secs_f64());
        self.line(&mut state, &message);
    }
}
