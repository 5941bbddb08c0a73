//! Measures records without holding them, so that a budget can be named that fits the longest.

use super::{Parser, Start};
use crate::run::budget::KIB;

/// The bytes that are looked at in one go.
pub const WINDOW: usize = 256 * KIB;

/// Follows one file, a window at a time.
#[derive(Default)]
pub struct RecordGauge {
    /// The bytes since the start of the last window in which a record ended.
    open: usize,
    /// A length that no record so far passes.
    pub longest: usize,
    quoting: Quoting,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Quoting {
    #[default]
    FieldStart,
    Bare,
    Quoted,
    AfterQuote,
}

impl RecordGauge {
    pub(super) fn add(&mut self, parser: &dyn Parser, window: &[u8]) {
        self.open += window.len();
        self.longest = self.longest.max(self.open);
        let has_end = if parser.describe().is_table() {
            self.has_end_of_row(window)
        } else {
            parser.cut(window, Start::Record).is_some()
        };
        if has_end {
            self.open = window.len();
        }
    }

    /// A table's parser has to see a row from its start, to tell its end from a newline within quotes.
    fn has_end_of_row(&mut self, window: &[u8]) -> bool {
        let mut has_end = false;
        for &byte in window {
            has_end |= byte == b'\n' && self.quoting != Quoting::Quoted;
            self.quoting = match (self.quoting, byte) {
                (Quoting::Quoted, b'"') => Quoting::AfterQuote,
                (Quoting::Quoted, _) | (Quoting::FieldStart | Quoting::AfterQuote, b'"') => {
                    Quoting::Quoted
                }
                (_, b'\n' | b',' | b';' | b'\t' | b'|') => Quoting::FieldStart,
                _ => Quoting::Bare,
            };
        }
        has_end
    }
}
