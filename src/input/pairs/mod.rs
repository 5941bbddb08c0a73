//! Sentence pairs: SemEval's files, the STS Benchmark, SICK, and users' own tables and records.

mod conllu;
mod layout;
pub mod sets;

use std::path::Path;

use self::conllu::Annotated;
pub use self::layout::Choices;
use self::layout::Layout;
use super::corpus::{Conllu, JsonRecord, Options, Source};
use super::delimited::{Scanner, is_blank};
use super::foreign;
use super::lines::Lines;
use super::pipe::Expected;
use super::rows::Next;
use super::stream::{Allowance, Stream};
use crate::run::error::Result;
use crate::run::ledger::Event;
use crate::text::Pair;
use crate::text::numbers::number;

/// A gold score: a number, or a word for 1 or 0.
pub fn parse_score(field: &str) -> Option<f64> {
    number(field).or_else(|| match &*field.trim().trim_matches('"').to_lowercase() {
        "true" | "yes" | "ja" | "oui" | "sí" | "wahr" | "duplicate" => Some(1.0),
        "false" | "no" | "nein" | "non" | "falsch" | "not_duplicate" | "not duplicate" => Some(0.0),
        _ => None,
    })
}

pub struct Pairs {
    pub lines: Lines,
    layout: Layout,
    rows: Rows,
    /// Whether a blank line is a pair at once, without waiting for another pair to follow it.
    pub answers_blanks: bool,
    /// The numbers of the blank lines that have been read. They are pairs only if another pair follows.
    blanks: std::ops::Range<u64>,
    /// The pair that follows those blank lines.
    after_blanks: Option<Result<Pair>>,
}

enum Rows {
    Table(Box<Scanner>),
    /// Records of JSON, whose fields at these paths are the columns.
    Json(Vec<String>),
    Annotated(Annotated),
}

impl Pairs {
    pub fn open(path: &Path, choices: &Choices) -> Result<Self> {
        Self::new(Stream::open(path, Allowance::ONE_THREAD)?, choices)
    }

    /// Opens a file for a caller that answers each pair of standard input before the next has come.
    pub fn open_live(path: &Path, choices: &Choices) -> Result<Self> {
        Self::new(Stream::open_live(path, Allowance::ONE_THREAD)?, choices)
    }

    fn new(stream: Stream, choices: &Choices) -> Result<Self> {
        let path = stream.path.clone();
        let options = Options {
            encoding: choices.encoding.clone(),
            sheet: choices.sheet.clone(),
            ..Options::default()
        };
        let mut source = Source::of_named(stream, &options, Expected::Pairs)?;
        let (layout, rows) = loop {
            match Self::detect(&source, choices) {
                // The first row of a pipe may leave the columns in doubt.
                Err(_)
                    if source.text.head().0.lines().nth(1).is_some()
                        && source.text.stream.add_line_to_head()? => {}
                detected => break detected.map_err(|error| error.file(&path))?,
            }
        };
        Self::with(Lines::of_text(source.text), layout, rows)
    }

    fn detect(source: &Source, choices: &Choices) -> Result<(Layout, Rows)> {
        let (head, is_all) = source.text.head();
        if source.is_json() {
            let columns = JsonRecord::columns(head.lines().map(Into::into), choices.paths());
            let layout = Layout::of_records(&columns, choices)?;
            return Ok((
                layout,
                Rows::Json(columns.into_iter().map(|column| column.name).collect()),
            ));
        } else if Conllu::is_likely(&head) {
            return Ok((Layout::SEMEVAL, Rows::Annotated(Annotated::new(&head))));
        } else if let Some(kind) = foreign::structured_kind(&head).filter(|_| !head.contains('\t'))
        {
            return Err(
                foreign::refusal(kind).remedy("save the pairs as a table, or as records of JSON")
            );
        }
        let layout = match source.converted {
            Some(_) => Layout::of_sheet(&head, is_all, choices)?,
            None => Layout::detect(&head, is_all, choices)?,
        };
        let rows = Rows::Table(layout.dialect.scanner().into());
        Ok((layout, rows))
    }

    /// Opens a file in SemEval's own layout, whatever its lines look like.
    pub fn open_semeval(path: &Path, choices: &Choices) -> Result<Self> {
        let encoding = super::encoding::given(choices.encoding.as_deref())?;
        let text = Stream::open(path, Allowance::ONE_THREAD)?.into_text(encoding)?.text(path)?;
        Self::with(
            Lines::of_text(text),
            Layout::SEMEVAL,
            Rows::Table(Layout::SEMEVAL.dialect.scanner().into()),
        )
    }

    fn with(lines: Lines, layout: Layout, rows: Rows) -> Result<Self> {
        let mut pairs =
            Self { lines, layout, rows, answers_blanks: false, blanks: 0..0, after_blanks: None };
        for _ in 0..pairs.layout.skipped {
            if pairs.row()?.is_some_and(|row| !row.is_ok_and(|cells| is_blank(&cells))) {
                pairs.lines.ledger.record(Event::TitleRows, 1, Some(pairs.lines.number), "");
            }
        }
        Ok(pairs)
    }

    pub fn has_gold(&self) -> bool {
        self.layout.gold.is_some()
    }

    fn row(&mut self) -> Next<Vec<String>> {
        match &mut self.rows {
            Rows::Table(scanner) => {
                // Lines without quoting do not come from R.
                self.lines.read_row(scanner, |_| self.layout.dialect.quotes)
            }
            Rows::Json(paths) => self.lines.read_cells(paths, &self.layout.texts),
            Rows::Annotated(_) => Ok(None),
        }
    }

    /// The next pair. Between plain pairs a blank line is a pair of empty sentences, so that lines
    /// keep their places. In a table it is passed over.
    pub fn read(&mut self) -> Result<Option<Pair>> {
        self.read_or_fault()?.transpose()
    }

    /// Whether the next pair has yet to be written to standard input.
    pub fn is_waiting(&self) -> bool {
        (self.blanks.is_empty() || !self.answers_blanks)
            && self.after_blanks.is_none()
            && self.lines.is_silent()
    }

    /// Like [`Self::read`], but a fault in one row is the inner error, after which the next row can be
    /// read.
    pub fn read_or_fault(&mut self) -> Result<Option<Result<Pair>>> {
        if let Rows::Annotated(annotated) = &mut self.rows {
            return Ok(annotated.read(&mut self.lines)?.map(Ok));
        }
        while self.after_blanks.is_none() && (self.blanks.is_empty() || !self.answers_blanks) {
            let Some(row) = self.row()? else { return Ok(None) };
            let line = self.lines.number;
            // A record of JSON is there on purpose, even if its texts are empty.
            let keeps_empty_cells = self.layout.keeps_blanks || matches!(self.rows, Rows::Json(_));
            if !row
                .as_ref()
                .is_ok_and(|cells| is_blank(cells) && (cells.len() == 1 || !keeps_empty_cells))
            {
                self.after_blanks = Some(row.and_then(|cells| self.pair(cells, line)));
            } else if self.layout.keeps_blanks {
                let first = if self.blanks.is_empty() { line } else { self.blanks.start };
                self.blanks = first..line + 1;
            }
        }
        Ok(self
            .blanks
            .next()
            .map(|line| Ok(Pair { line, ..Pair::default() }))
            .or_else(|| self.after_blanks.take()))
    }

    fn pair(&self, mut fields: Vec<String>, line: u64) -> Result<Pair> {
        let Layout { texts, gold, widths, dialect, .. } = &self.layout;
        while fields.len() > *widths.end()
            && fields.pop_if(|field| field.trim().is_empty()).is_some()
        {}
        if !widths.contains(&fields.len()) {
            let (problem, remedy) = match dialect.delimiter {
                b'\t' => ("tabs", "put one tab between the sentences, and none inside them"),
                _ => ("delimiters", "put quotes around each field that holds a delimiter"),
            };
            let problem = format!(
                "this row has {} {problem}, where a pair has {}",
                fields.len() - 1,
                widths.start() - 1
            );
            return Err(self.lines.error(problem).remedy(remedy));
        }
        let gold = gold.and_then(|column| fields.get(column).cloned());
        let first = if texts[0] == texts[1] {
            fields[texts[0]].clone()
        } else {
            std::mem::take(&mut fields[texts[0]])
        };
        let second = std::mem::take(&mut fields[texts[1]]);
        Ok(Pair { first, second, line, gold, is_annotated: false })
    }
}
