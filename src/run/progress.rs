//! How stages say what they are doing. The command line decides what is shown.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// What a step counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Measure {
    Bytes,
    Tokens,
    Cells,
    Words,
    Sentences,
    Documents,
    Pairs,
    Fits,
}

/// The progress of one stage at a time, whose steps follow each other.
pub trait Progress: Send + Sync {
    /// The progress of another stage, which runs at the same time.
    fn beside(&self) -> Arc<dyn Progress> {
        Arc::new(Silent)
    }

    fn begin(&self, _stage: &str) {}

    /// Starts a step of `total` units, and ends the one before.
    fn step(&self, _label: &str, _total: u64, _measure: Measure) {}

    fn advance(&self, _units: u64) {}

    /// Writes a line to the log.
    fn note(&self, _message: &str) {}

    fn warn(&self, message: &str) {
        self.note(&format!("warning: {message}"));
    }

    fn end(&self) {}
}

pub struct Silent;

impl Progress for Silent {}

/// The progress of a task on a cluster's worker so far.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Its own latest step. Without one, it advances the step of its stage.
    pub step: Option<(String, u64, Measure)>,
    pub done: u64,
    pub notes: Vec<String>,
}

impl Report {
    /// Shows what has happened since an earlier report.
    pub fn show_after(&self, earlier: &Self, progress: &dyn Progress) {
        // A task that runs again starts its notes afresh.
        let shown = self.notes.iter().zip(&earlier.notes).take_while(|(a, b)| a == b).count();
        self.notes[shown..].iter().for_each(|note| progress.note(note));
        match &self.step {
            Some((label, total, measure)) if self.step != earlier.step => {
                progress.step(label, *total, *measure);
                progress.advance(self.done);
            }
            _ => progress.advance(self.done.saturating_sub(earlier.done)),
        }
    }
}
