//! Cleans a file that has a sentence a line, where what is dropped may span several lines.

use super::{Cleaning, Rule, quotes};
use crate::run::ledger::Event;
use crate::text::html;

impl Cleaning {
    /// Whether what it drops can go on from one line to the next.
    pub fn spans_lines(&self) -> bool {
        self.drops(Rule::Html) || self.drops(Rule::Quotes) || !self.clean_patterns.is_empty()
    }

    /// Whether it would drop all that follows these lines in their document.
    pub fn drops_what_follows(&self, lines: &str) -> bool {
        self.drops(Rule::Quotes) && quotes::earlier_message(lines).is_some()
    }

    /// Cleans lines that each end in `\n`, and returns as many, in which `\r` stands for a break. Markup may
    /// span any of them. The other rules see a document at a time, from each index in `document_starts`.
    /// `count` is also told the index of the line or the document.
    pub fn apply_to_lines(
        &self,
        lines: &str,
        document_starts: &[u32],
        mut count: impl FnMut(Event, usize, usize),
    ) -> String {
        let folded = if self.drops(Rule::Html) {
            html::with_markup_on_one_line(lines, self.drops(Rule::Quotes))
        } else {
            lines.into()
        };
        let mut cleaned = String::new();
        let mut document = String::new();
        let mut first = 0;
        let mut lines = folded.split_terminator('\n').enumerate().peekable();
        while let Some((index, line)) = lines.next() {
            let text = self.clean_markup(line, &mut |event, bytes| count(event, bytes, index));
            document.extend([&*text.replace('\n', "\r"), "\n"]);
            if lines.peek().is_none() || document_starts.binary_search(&(index as u32 + 1)).is_ok()
            {
                let whole = &document[..document.len() - 1];
                let text =
                    self.clean_prose(whole.into(), &mut |event, bytes| count(event, bytes, first));
                cleaned.extend([&text, "\n"]);
                document.clear();
                first = index + 1;
            }
        }
        cleaned
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_keep_their_places_when_what_spans_them_is_dropped() {
        let cleaning = Cleaning { clean: vec![Rule::Html, Rule::Quotes], ..Cleaning::default() };
        let lines = "a <script>\nhidden\n\nw('<script>')</script> b <a\nhref=x>c</a>\nd\n-----Original Message-----\nold\nuse <style>\ne&#10;f <style>g</style>\n";
        let mut counted = Vec::new();
        let cleaned = cleaning
            .apply_to_lines(lines, &[0, 5, 8], |event, _, line| counted.push((event, line)));
        let words = cleaned
            .split_terminator('\n')
            .map(|line| Vec::from_iter(line.split_whitespace()).join(" "));
        assert_eq!(
            Vec::from_iter(words),
            ["a", "", "", "b", "c", "d", "", "", "use <style>", "e f"]
        );
        assert!(
            counted.contains(&(Event::CleanedMarkup, 0))
                && counted.contains(&(Event::CleanedQuotes, 5))
        );
    }
}
