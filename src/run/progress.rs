//! How stages say what they are doing. The command line decides what is shown.

/// What a step counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Bytes,
    Tokens,
    Cells,
    Words,
    Sentences,
    Documents,
    Pairs,
    Fits,
    Tasks,
}

/// Stages run one at a time, and so do the steps within one.
pub trait Progress: Send + Sync {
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

    /// Reports that a stage has ended on a cluster.
    fn ended_elsewhere(&self, stage: &str, seconds: f64) {
        self.note(&format!("{stage} done in {seconds:.1}s"));
    }
}

pub struct Silent;

impl Progress for Silent {}
