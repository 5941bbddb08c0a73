//! Holds the lines of a block of plain text back, so that those which only wrap a paragraph can be joined.

use crate::run::error::Result;
use crate::text::{Language, wrapping};

#[derive(Default)]
pub struct WrappedLines {
    text: String,
    /// Where each line ends in `text`, and its number in the file.
    lines: Vec<(usize, u64)>,
}

impl WrappedLines {
    pub fn is_empty(&self) -> bool {
        self.lines.is_empty()
    }

    pub fn push(&mut self, line: &str, number: u64) {
        self.text.push_str(line);
        self.lines.push((self.text.len(), number));
    }

    /// Ends the block. `take` gets each paragraph, the number of its first line, and whether one came before it.
    pub fn drain(
        &mut self,
        language: Language,
        mut take: impl FnMut(&str, u64, bool) -> Result<()>,
    ) -> Result<()> {
        let mut start = 0;
        let text_of =
            |&(end, _): &(usize, u64)| &self.text[std::mem::replace(&mut start, end)..end];
        let lines = Vec::from_iter(self.lines.iter().map(text_of));
        let outcome = wrapping::paragraphs(&lines, language)
            .try_for_each(|(first, paragraph)| take(&paragraph, self.lines[first].1, first > 0));
        self.text.clear();
        self.lines.clear();
        outcome
    }
}
