//! The rows of a table or the records of JSON, one at a time, for pairs and for queries.

use super::corpus::JsonRecord;
use super::delimited::{NEVER_CLOSED, Scanner, Sequel};
use super::lines::{Lines, line_len};
use super::records::Remark;
use crate::run::error::Result;

/// A fault in one row is the inner error, after which the next row can be read.
pub type Next<T> = Result<Option<Result<T>>>;

impl Lines {
    /// The cells of the next row. In a column that `is_read` as a text or a score, `NA` is empty.
    pub fn read_row(
        &mut self,
        scanner: &mut Scanner,
        is_read: impl Fn(usize) -> bool,
    ) -> Next<Vec<String>> {
        let raw =
            self.read_record_or_fault(|bytes, is_all| scanner.scan(bytes, Sequel::of(is_all)))?;
        Ok(raw.map(|raw| {
            if raw.map(|_| scanner.is_cut_short)? {
                return Err(self
                    .error(NEVER_CLOSED)
                    .remedy("close the quote, or copy the file again"));
            }
            let cell = |column| {
                if is_read(column) { scanner.prose(column) } else { scanner.cell(column).into() }
            };
            Ok((0..scanner.width()).map(|column| cell(column).into_owned()).collect())
        }))
    }

    /// The next line of JSON that is not blank.
    pub fn read_json(&mut self) -> Next<String> {
        loop {
            let line = match self.read_record_or_fault(line_len)? {
                Some(Ok(line)) => line,
                other => return Ok(other),
            };
            match Remark::of_line(&line) {
                Some(Remark::Bad { why, .. }) => return Ok(Some(Err(self.error(why)))),
                None if !line.trim().is_empty() => return Ok(Some(Ok(line))),
                _ => {}
            }
        }
    }

    /// The values of the next record of JSON at these paths. Those at `required` have to be there.
    pub fn read_cells(&mut self, paths: &[String], required: &[usize]) -> Next<Vec<String>> {
        Ok(self.read_json()?.map(|line| {
            let fault = |why: String| {
                self.error(why).remedy("give each record as an object with the same fields")
            };
            let cells = JsonRecord::new(&line?).cells(paths).map_err(fault)?;
            match required.iter().find(|&&column| cells[column].is_none()) {
                Some(&column) => Err(fault(format!("no field `{}`", paths[column]))),
                None => Ok(cells.into_iter().map(Option::unwrap_or_default).collect()),
            }
        }))
    }
}
