//! Cuts a ragged array, such as documents of tokens or rows of cells, into units of work.

use std::ops::Range;

use crate::run::error::Result;
use crate::store::{Section, Window};

/// Whole rows, and the items in them.
#[derive(Clone, Debug, Default, serde::Serialize, serde::Deserialize)]
pub struct Span {
    pub rows: Range<usize>,
    pub items: Range<usize>,
}

impl Span {
    /// Spans of at most `max_rows` rows and `max_items` items; a longer row is a span of its own.
    /// `offsets` says where each row starts, and where the last one ends.
    pub fn cut(offsets: &Section<u64>, max_rows: usize, max_items: usize) -> Result<Vec<Self>> {
        let mut cutter = SpanCutter::new(max_rows, max_items);
        offsets.scan(1..offsets.len(), |ends| {
            for &end in ends {
                if (end as usize) < cutter.open.items.end {
                    return Err(offsets.container().damaged("its rows are out of order"));
                }
                cutter.add_row(end as usize);
            }
            Ok(())
        })?;
        Ok(cutter.finish())
    }

    pub fn offsets(&self, offsets: &Section<u64>) -> Result<Window<u64>> {
        offsets.window(self.rows.start..self.rows.end + 1)
    }
}

/// Cuts spans from rows that come one at a time.
pub struct SpanCutter {
    max_rows: usize,
    max_items: usize,
    spans: Vec<Span>,
    open: Span,
}

impl SpanCutter {
    pub fn new(max_rows: usize, max_items: usize) -> Self {
        Self { max_rows, max_items, spans: Vec::new(), open: Span::default() }
    }

    /// `end` is the number of items up to the row's end.
    #[inline]
    pub fn add_row(&mut self, end: usize) {
        let open = &mut self.open;
        let is_full = open.rows.len() == self.max_rows || end - open.items.start > self.max_items;
        if is_full && !open.rows.is_empty() {
            self.spans.push(open.clone());
            open.rows.start = open.rows.end;
            open.items.start = open.items.end;
        }
        open.rows.end += 1;
        open.items.end = end;
    }

    pub fn finish(mut self) -> Vec<Span> {
        if !self.open.rows.is_empty() {
            self.spans.push(self.open);
        }
        self.spans
    }
}

/// The range of each row, from consecutive offsets.
pub fn ranges(offsets: &[u64]) -> impl Iterator<Item = Range<usize>> {
    offsets.windows(2).map(|ends| ends[0] as usize..ends[1] as usize)
}
