//! Sentence pairs: SemEval's files, the STS Benchmark, SICK, and users' own tables.

mod conllu;
mod layout;
pub mod sets;

use std::path::Path;

use self::conllu::Annotated;
pub use self::layout::Choices;
use self::layout::Layout;
use super::corpus::Conllu;
use super::delimited::Field;
use super::lines::Lines;
use super::pipe::PATIENCE;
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
    annotated: Option<Annotated>,
    /// The numbers of the blank lines that have been read. They are pairs only if another pair follows.
    blanks: std::ops::Range<u64>,
    /// The pair that follows those blank lines.
    after_blanks: Option<Result<Pair>>,
}

impl Pairs {
    pub fn open(path: &Path, choices: &Choices) -> Result<Self> {
        let lines = Lines::open_live(path)?;
        let (head, is_all) = lines.head();
        if Conllu::is_likely(&head) {
            return Ok(Self {
                annotated: Some(Annotated::new(&head)),
                ..Self::with(lines, Layout::SEMEVAL)?
            });
        }
        let layout =
            Layout::detect(&head, is_all, choices).map_err(|error| error.file(lines.path()))?;
        Self::with(lines, layout)
    }

    /// Opens a file in SemEval's own layout, whatever its lines look like.
    pub fn open_semeval(path: &Path) -> Result<Self> {
        Self::with(Lines::open(path)?, Layout::SEMEVAL)
    }

    fn with(lines: Lines, layout: Layout) -> Result<Self> {
        let mut pairs = Self { lines, layout, annotated: None, blanks: 0..0, after_blanks: None };
        for _ in 0..pairs.layout.skipped {
            let fields = pairs.row()?.unwrap_or_default();
            if fields.iter().any(|field| !field.trim().is_empty()) {
                pairs.lines.ledger.record(Event::TitleRows, 1, Some(pairs.lines.number), "");
            }
        }
        Ok(pairs)
    }

    pub fn has_gold(&self) -> bool {
        self.layout.gold.is_some()
    }

    fn row(&mut self) -> Result<Option<Vec<String>>> {
        let dialect = self.layout.dialect;
        let mut fields = Vec::<Field>::new();
        let Some(row) =
            self.lines.read_record(|bytes, is_all| dialect.scan(bytes, is_all, &mut fields))?
        else {
            return Ok(None);
        };
        Ok(dialect
            .rows(&row, true)
            .next()
            .map(|(row, _)| row.into_iter().map(String::from).collect()))
    }

    /// The next pair. Between plain pairs a blank line is a pair of empty sentences, so that lines
    /// keep their places. In a table it is passed over.
    pub fn read(&mut self) -> Result<Option<Pair>> {
        self.read_or_fault()?.transpose()
    }

    /// Whether the next pair has yet to be written to standard input.
    pub fn is_waiting(&self) -> bool {
        self.blanks.is_empty()
            && self.after_blanks.is_none()
            && self.lines.is_silent(Default::default())
    }

    /// Like [`Self::read`], but a fault in one row is the inner error, after which the next row can be
    /// read.
    pub fn read_or_fault(&mut self) -> Result<Option<Result<Pair>>> {
        if let Some(annotated) = &mut self.annotated {
            return Ok(annotated.read(&mut self.lines)?.map(Ok));
        }
        while self.after_blanks.is_none()
            && (self.blanks.is_empty() || !self.lines.is_silent(PATIENCE))
        {
            let Some(fields) = self.row()? else { return Ok(None) };
            let line = self.lines.number;
            let is_blank = fields.iter().all(|field| field.trim().is_empty());
            if !is_blank || (self.layout.keeps_blanks && fields.len() > 1) {
                self.after_blanks = Some(self.pair(fields, line));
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
