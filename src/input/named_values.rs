//! Reads some named values from each record of a table or of JSON Lines.

use crate::input::corpus::{JsonRecord, is_object};
use crate::input::delimited::{Sample, Scanner, is_blank};
use crate::input::lines::Lines;
use crate::run::error::Result;

/// What a record has to have.
pub struct Fields<const N: usize> {
    /// The names that each value goes by.
    pub names: [&'static [&'static str]; N],
    /// The columns of the values in a table without a header, if a row of these cells tells them.
    pub usual_columns: fn(&[String]) -> Option<[usize; N]>,
    pub remedy: &'static str,
}

enum Layout {
    Json,
    Table(Box<Scanner>),
    Spaced,
}

pub struct Records<const N: usize> {
    pub lines: Lines,
    fields: &'static Fields<N>,
    layout: Layout,
    /// What stood between the cells.
    pub separator: char,
    /// The columns that a header has named, and its width.
    header: Option<([usize; N], usize)>,
    is_first: bool,
}

impl<const N: usize> Fields<N> {
    /// The columns of the values, if these cells are a header that names them all.
    pub fn columns_in(&self, cells: &[String]) -> Option<[usize; N]> {
        let column =
            |name: &&str| cells.iter().position(|cell| cell.trim().eq_ignore_ascii_case(name));
        let columns = self.names.iter().map(|names| names.iter().find_map(column));
        columns.collect::<Option<Vec<_>>>()?.try_into().ok()
    }
}

impl<const N: usize> Records<N> {
    pub fn new(mut lines: Lines, fields: &'static Fields<N>) -> Result<Self> {
        let (head, is_all) = lines.head();
        let mut separator = ' ';
        let layout = match Sample::best(&head, is_all, b"\t;,").filter(|sample| sample.columns >= N)
        {
            _ if is_object(&head) => Layout::Json,
            Some(sample) => {
                separator = sample.dialect.delimiter.into();
                let mut scanner = Box::new(sample.dialect.scanner());
                // A row above the table that has no header is a broken record, and no title.
                for _ in 0..fields.columns_in(&sample.rows[0]).map_or(0, |_| sample.preamble) {
                    lines.read_row(&mut scanner, |_| false)?.transpose()?;
                }
                Layout::Table(scanner)
            }
            None => Layout::Spaced,
        };
        Ok(Self { lines, fields, layout, separator, header: None, is_first: true })
    }

    /// The cells of the next row that is not blank. An object gives its values in the order of the fields.
    pub fn cells(&mut self) -> Result<Option<Vec<String>>> {
        loop {
            let cells = match &mut self.layout {
                Layout::Table(scanner) => self.lines.read_row(scanner, |_| false)?.transpose()?,
                Layout::Spaced => {
                    self.lines.read()?.map(|line| line.split_whitespace().map(Into::into).collect())
                }
                Layout::Json => self.lines.read_json()?.transpose()?.map(|line| {
                    let record = JsonRecord::new(&line);
                    let value = |names: &[&str]| names.iter().find_map(|name| record.id(name));
                    self.fields.names.into_iter().map_while(value).collect()
                }),
            };
            if cells
                .as_ref()
                .is_none_or(|cells| matches!(self.layout, Layout::Json) || !is_blank(cells))
            {
                return Ok(cells);
            }
        }
    }

    pub fn read(&mut self) -> Result<Option<[String; N]>> {
        let Some(mut cells) = self.cells()? else { return Ok(None) };
        if std::mem::take(&mut self.is_first)
            && let Some(columns) = self.fields.columns_in(&cells)
        {
            self.header = Some((columns, cells.len()));
            return self.read();
        }
        let fits = |width: usize| cells.get(width..).is_some_and(is_blank);
        let columns = match self.header {
            Some((columns, width)) => Some(columns).filter(|_| fits(width)),
            None => (self.fields.usual_columns)(&cells),
        };
        let columns = columns.ok_or_else(|| {
            self.lines
                .error("this record has other fields than it should")
                .remedy(self.fields.remedy)
        })?;
        Ok(Some(columns.map(|column| std::mem::take(&mut cells[column]).trim().to_owned())))
    }
}
