//! Rows of CSV and TSV, as real files have them.
//!
//! The csv library parses all but the plainest. It takes any bytes for some row, so each row is checked against the way in which it was
//! quoted, and is parsed again in another way if it does not fit. One stray quote then cannot swallow the rows after it.

mod sample;

use std::borrow::Cow;

use csv_core::{ReadRecordResult, Reader, ReaderBuilder, Terminator};

pub use self::sample::{Sample, is_blank, is_prose};
use super::lines::line_len;
use super::spreadsheet::without_escapes;

pub const NEVER_CLOSED: &str = "a quote opens a field here, and the file ends before it is closed";

/// The fields of a row past this many are dropped, since the row is too wide in any case.
const MAX_COLUMNS: usize = 1 << 16;
/// How many lines within quotes are looked at, to see whether they are rows of their own.
const TELLING_LINES: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dialect {
    pub delimiter: u8,
    pub quotes: bool,
    /// The width of the table, or 0 while that is not known.
    pub columns: usize,
    /// Whether the file has quotes that a writer which quotes its fields would not have left.
    pub has_stray_quotes: bool,
}

/// How a quote is written within a quoted field.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Quoting {
    Doubled,
    /// As Spark writes it.
    Backslashed,
    /// No field is quoted, and every quote is text.
    Off,
}

/// How one attempt at a row ended, and after how many bytes.
enum Attempt {
    Fits(usize),
    Misfit,
    /// The bytes end within the row.
    Open,
}

/// What follows the bytes that are scanned.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Sequel {
    /// More bytes, which may belong to the last row.
    Unknown,
    /// Another row.
    Row,
    EndOfFile,
}

impl Sequel {
    pub fn of(is_all: bool) -> Self {
        if is_all { Self::EndOfFile } else { Self::Unknown }
    }
}

/// Finds rows, and holds the fields of the last one.
pub struct Scanner {
    dialect: Dialect,
    /// A parser for each way of quoting, once it has been needed.
    parsers: [Option<Box<Reader>>; 3],
    text: Vec<u8>,
    ends: Vec<usize>,
    width: usize,
    /// The columns of the fields that were in quotes.
    quoted: Vec<usize>,
    /// Whether the row is the rest of the file, since its quote never closes.
    pub is_cut_short: bool,
}

impl Dialect {
    pub const fn new(delimiter: u8) -> Self {
        Self { delimiter, quotes: true, columns: 0, has_stray_quotes: false }
    }

    pub fn scanner(self) -> Scanner {
        Scanner {
            dialect: self,
            parsers: Default::default(),
            text: vec![0; 4096],
            ends: vec![0; 16],
            width: 0,
            quoted: Vec::new(),
            is_cut_short: false,
        }
    }

    /// The whole rows that `text` starts with.
    pub fn rows(self, text: &str, is_all: bool) -> impl Iterator<Item = Vec<String>> {
        let mut rest = text.as_bytes();
        let mut scanner = self.scanner();
        std::iter::from_fn(move || {
            rest = &rest[scanner.scan(rest, Sequel::of(is_all))?..];
            Some(scanner.cells().map(str::to_owned).collect())
        })
    }

    /// The length of the whole rows that `bytes` starts with, as far as their quotes leave no doubt. It finds the same
    /// ends as a [`Scanner`] would, many times as fast, so that the one thread that cuts a file need not parse it.
    pub fn len_of_clear_rows(self, bytes: &[u8]) -> usize {
        let borders = |byte: Option<&u8>| {
            byte.is_none_or(|byte| [self.delimiter, b'"', b'\n'].contains(byte))
        };
        let mut len = 0;
        let mut is_in_quotes = false;
        for at in memchr::memchr2_iter(b'"', b'\n', bytes) {
            let before = bytes[..at].last();
            let after = &bytes[at + 1..];
            let is_clear = match (bytes[at], is_in_quotes) {
                (b'\n', true) => self.delimiter != b'\t',
                (b'\n', false) => {
                    len = at + 1;
                    true
                }
                (_, true) => {
                    before != Some(&b'\\') && (borders(after.first()) || after.starts_with(b"\r\n"))
                }
                (_, false) => borders(before),
            };
            if !is_clear {
                break;
            }
            is_in_quotes ^= bytes[at] == b'"';
        }
        len
    }

    fn finds_stray_quotes(self, head: &str) -> bool {
        let mut rest = head.as_bytes();
        let mut scanner = self.scanner();
        while let Some(len) = scanner.scan(rest, Sequel::Unknown) {
            let mut cells = scanner.cells().enumerate();
            if cells.any(|(column, cell)| cell.contains('"') && !scanner.quoted.contains(&column)) {
                return true;
            }
            rest = &rest[len..];
        }
        false
    }

    /// Whether the lines after the first look like rows of their own. Prose seldom has tabs, so in TSV their width tells,
    /// if there are several or the file has stray quotes elsewhere. Otherwise they need keys with digits too.
    fn are_rows(self, lines: &[u8]) -> bool {
        let cells = |line| <[u8]>::split(line, |&byte| byte == self.delimiter);
        let has_key = |line| {
            cells(line)
                .next()
                .is_some_and(|key| key.iter().any(u8::is_ascii_digit) && !key.contains(&b' '))
        };
        let lines =
            Vec::from_iter(lines.split_inclusive(|&byte| byte == b'\n').take(TELLING_LINES + 1));
        let later = lines.get(1..).unwrap_or_default();
        self.columns > 1
            && !later.is_empty()
            && later.iter().all(|line| cells(line).count() == self.columns)
            && (self.delimiter == b'\t' && (later.len() == TELLING_LINES || self.has_stray_quotes)
                || lines.iter().all(|line| has_key(line)))
    }
}

impl Scanner {
    /// Parses the row that `bytes` starts with, and returns its length. None if there is no row, or if its end cannot
    /// be told yet.
    pub fn scan(&mut self, bytes: &[u8], sequel: Sequel) -> Option<usize> {
        self.is_cut_short = false;
        let line = &bytes[..line_len(bytes, sequel != Sequel::Unknown)?];
        if self.split_plain(line).is_some() {
            return Some(line.len());
        }
        self.scan_with_library(bytes, line, sequel)
    }

    /// Takes the usual row, in which no field holds a quote or a newline, far faster than the library does.
    fn split_plain(&mut self, line: &[u8]) -> Option<()> {
        let Dialect { delimiter, columns, .. } = self.dialect;
        let mut rest =
            line.strip_suffix(b"\n").filter(|row| row.first().is_some_and(|&byte| byte != 0xef))?;
        if columns == 0 || columns > self.ends.len() || rest.len() > self.text.len() {
            return None;
        }
        self.quoted.clear();
        let mut written = 0;
        for column in 0..columns {
            let is_last = column + 1 == columns;
            let (field, after) = match rest.strip_prefix(b"\"").filter(|_| self.dialect.quotes) {
                Some(inner) => {
                    self.quoted.push(column);
                    let end = memchr::memchr(b'"', inner)?;
                    (&inner[..end], &inner[end + 1..])
                }
                None => rest.split_at(memchr::memchr2(delimiter, b'"', rest).unwrap_or(rest.len())),
            };
            let is_bare_return = after == b"\r" && !field.ends_with(b"\r");
            rest = if is_last {
                (after.is_empty() || is_bare_return).then_some(after)?
            } else {
                after.strip_prefix(&[delimiter])?
            };
            self.text[written..written + field.len()].copy_from_slice(field);
            written += field.len();
            self.ends[column] = written;
        }
        self.width = columns;
        Some(())
    }

    /// `line` is the first line of `bytes`.
    fn scan_with_library(&mut self, bytes: &[u8], line: &[u8], sequel: Sequel) -> Option<usize> {
        if self.dialect.quotes && memchr::memchr(b'"', line).is_some() {
            let is_tsv = self.dialect.delimiter == b'\t';
            let mut is_open = false;
            for quoting in [Quoting::Doubled, Quoting::Backslashed] {
                match self.attempt(quoting, bytes, sequel) {
                    // TSV is often written without quoting, so two stray quotes can look like one field.
                    Attempt::Fits(len)
                        if is_tsv && len > line.len() && self.dialect.are_rows(&bytes[..len]) =>
                    {
                        break;
                    }
                    // Spark's `\",` looks like the end of a field.
                    Attempt::Fits(len)
                        if quoting == Quoting::Doubled && self.is_split_by_spark(&bytes[..len]) => {
                    }
                    Attempt::Fits(len) => return Some(len),
                    Attempt::Open if sequel == Sequel::Unknown => {
                        let mut ends = memchr::memchr_iter(b'\n', bytes);
                        let telling = ends.nth(TELLING_LINES).filter(|_| is_tsv)?;
                        self.dialect.are_rows(&bytes[..=telling]).then_some(())?;
                        break;
                    }
                    Attempt::Open => is_open |= quoting == Quoting::Doubled,
                    Attempt::Misfit => {}
                }
            }
            let is_last_of_tsv = is_tsv && line.len() == bytes.len() && line.ends_with(b"\n");
            self.is_cut_short = is_open
                && sequel == Sequel::EndOfFile
                && self.dialect.columns > 0
                && !is_last_of_tsv
                && !self.dialect.are_rows(bytes);
        }
        self.attempt(Quoting::Off, line, Sequel::Row);
        Some(if self.is_cut_short { bytes.len() } else { line.len() })
    }

    fn is_split_by_spark(&self, row: &[u8]) -> bool {
        (1..self.width).contains(&self.dialect.columns)
            && memchr::memmem::find(row, &[b'\\', b'"', self.dialect.delimiter]).is_some()
    }

    fn attempt(&mut self, quoting: Quoting, bytes: &[u8], sequel: Sequel) -> Attempt {
        let delimiter = self.dialect.delimiter;
        let parser =
            self.parsers[quoting as usize].get_or_insert_with(|| quoting.parser(delimiter));
        parser.reset();
        self.quoted.clear();
        self.width = 0;
        let mut rest = bytes;
        let mut written = 0;
        // A row that grows far too wide has swallowed others. Giving up on it early keeps the time linear.
        let widest = match self.dialect.columns {
            _ if quoting == Quoting::Off => MAX_COLUMNS,
            0 => MAX_COLUMNS.min(1024 + line_len(bytes, true).unwrap_or(0)),
            columns => 64 + 2 * columns,
        };
        // The library passes over empty lines, which are rows to us.
        let mut is_whole = bytes.starts_with(b"\n");
        let mut last_newline: &[u8] = if sequel == Sequel::Unknown { b"" } else { b"\n" };
        while !is_whole {
            let input = if rest.is_empty() { &mut last_newline } else { &mut rest };
            if input.is_empty() {
                return Attempt::Open;
            }
            let room = self.ends.len().min(widest);
            let (outcome, read, text, fields) = parser.read_record(
                input,
                &mut self.text[written..],
                &mut self.ends[self.width..room],
            );
            *input = &input[read..];
            written += text;
            self.width += fields;
            match outcome {
                ReadRecordResult::InputEmpty => {}
                ReadRecordResult::OutputFull => self.text.resize(2 * self.text.len(), 0),
                ReadRecordResult::OutputEndsFull if self.width < widest => {
                    self.ends.resize(2 * self.width, 0)
                }
                ReadRecordResult::OutputEndsFull => return Attempt::Misfit,
                ReadRecordResult::Record | ReadRecordResult::End => is_whole = true,
            }
        }
        let row = &bytes[..bytes.len() - rest.len()];
        let fits = quoting == Quoting::Off || self.is_spelt_as(row, quoting);
        if fits { Attempt::Fits(row.len()) } else { Attempt::Misfit }
    }

    /// Whether each field that starts with a quote in `row` ends with one, and has all those between escaped.
    fn is_spelt_as(&mut self, row: &[u8], quoting: Quoting) -> bool {
        let mut row = row.strip_prefix("\u{feff}".as_bytes()).unwrap_or(row);
        for column in 0..self.width {
            let field = self.field(column);
            let mut len = field.len();
            if row.starts_with(b"\"") {
                let escape = if quoting == Quoting::Doubled { b'"' } else { b'\\' };
                // The library keeps the carriage return that follows the last quote.
                let has_return = column + 1 == self.width && row.ends_with(b"\"\r\n");
                let field = &field[..field.len().saturating_sub(has_return.into())];
                len = field.len() + 2 + memchr::memchr2_iter(b'"', escape, field).count();
                let is_delimited = match row.get(len..) {
                    Some([next, ..]) if column + 1 < self.width => *next == self.dialect.delimiter,
                    rest => matches!(rest, Some(b"" | b"\n" | b"\r\n")),
                };
                if !is_delimited || row[len - 1] != b'"' {
                    return false;
                }
                self.quoted.push(column);
            }
            row = row.get(len + 1..).unwrap_or_default();
        }
        true
    }

    fn field(&self, column: usize) -> &[u8] {
        let start = column.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.ends[..self.width].get(column).map_or(&[], |&end| &self.text[start..end])
    }

    pub fn width(&self) -> usize {
        self.width.max(1)
    }

    /// A field of the last row, which must have been scanned from text.
    pub fn cell(&self, column: usize) -> &str {
        let cell =
            simdutf8::basic::from_utf8(self.field(column)).expect("it was cut from text at ASCII");
        if column + 1 == self.width { cell.strip_suffix('\r').unwrap_or(cell) } else { cell }
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        (0..self.width()).map(|column| self.cell(column))
    }

    /// A field as text to be read. R writes a missing one as `NA` without quotes.
    pub fn prose(&self, column: usize) -> Cow<'_, str> {
        match self.cell(column) {
            "NA" if !self.quoted.contains(&column) => "".into(),
            cell => without_escapes(cell),
        }
    }
}

impl Quoting {
    fn parser(self, delimiter: u8) -> Box<Reader> {
        let mut builder = ReaderBuilder::new();
        builder.delimiter(delimiter).terminator(Terminator::Any(b'\n'));
        builder.quoting(self != Self::Off).double_quote(self == Self::Doubled);
        builder.escape((self == Self::Backslashed).then_some(b'\\')).build().into()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn rows(delimiter: u8, text: &str) -> Vec<Vec<String>> {
        Dialect { columns: 2, ..Dialect::new(delimiter) }.rows(text, true).collect()
    }

    #[test]
    fn a_stray_quote_is_text() {
        assert_eq!(rows(b',', "\"a,b\nc,\"d\" e\r\n"), [["\"a", "b"], ["c", "\"d\" e"]]);
        assert_eq!(
            rows(b'\t', "1\t\"a\n2\tb\"\n3\t\"c\nd\"\n4\t\"e\nf\tg\""),
            [["1", "\"a"], ["2", "b\""], ["3", "c\nd"], ["4", "e\nf\tg"]]
        );
    }

    /// Any of these would take minutes if it were quadratic.
    #[test]
    fn quotes_that_never_fit_are_no_trouble() {
        for line in ["x\",\"y\n", "1,\"a\\\"\n", "\"\n", ",\"\"\"\n", "\\\",\"\n"] {
            assert!(!rows(b',', &(line.repeat(30_000) + "\"a\"b")).is_empty());
        }
    }

    proptest! {
        #![proptest_config(crate::run::seeded(500))]
        #[test]
        fn quoted_fields_come_back(
            table in prop::collection::vec(prop::collection::vec("([a;\"\r\n é\\\\]{0,6}[a\"\n])?", 1..4), 1..5),
            ending in "\r?\n",
        ) {
            let quote = |field: &String| format!("\"{}\"", field.replace('"', "\"\""));
            let text = String::from_iter(table.iter().map(|row| Vec::from_iter(row.iter().map(quote)).join(";") + &ending));
            prop_assert_eq!(rows(b';', &text), table);
        }

        #[test]
        fn a_plain_row_has_the_fields_that_the_library_finds(row in r#"(a|"a,"|""|"|\\|\r){0,2},(a|"a\\"|"a\r"|"|,){0,2}\r?\n"#, quotes: bool) {
            let [mut plain, mut library] = [(); 2].map(|()| Dialect { columns: 2, quotes, ..Dialect::new(b',') }.scanner());
            if plain.split_plain(row.as_bytes()).is_some() {
                prop_assert_eq!(library.scan_with_library(row.as_bytes(), row.as_bytes(), Sequel::Row), Some(row.len()));
                prop_assert!(plain.cells().eq(library.cells()) && plain.quoted == library.quoted);
            }
        }

        #[test]
        fn clear_rows_end_where_the_scanner_says(text in r#"(a|,|\t|"|"a"|""|\n|\r\n|\\){0,30}"#, delimiter in "[,\t]") {
            let dialect = Dialect { columns: 2, ..Dialect::new(delimiter.as_bytes()[0]) };
            let clear = dialect.len_of_clear_rows(text.as_bytes());
            let mut scanner = dialect.scanner();
            let mut end = 0;
            while end < clear {
                end += scanner.scan(&text.as_bytes()[end..], Sequel::Unknown).unwrap();
            }
            prop_assert_eq!(end, clear);
        }

        #[test]
        fn sparks_fields_come_back(texts in prop::collection::vec("[a, ]{0,4}\"a[a,\" \\\\]{0,6}", 1..5)) {
            let row = |text: &String| format!("1,\"{}\"\n", text.replace('\\', "\\\\").replace('"', "\\\""));
            let found = rows(b',', &String::from_iter(texts.iter().map(row)));
            prop_assert_eq!(Vec::from_iter(found.into_iter().map(|row| row[1].clone())), texts);
        }
    }
}
