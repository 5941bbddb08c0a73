//! Excel's workbooks. A sheet is streamed, but the strings that all sheets share are held.

use std::fs::File;
use std::io::BufReader;

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx, XlsxError};

use super::sheets::{self, MAX_COLUMNS, Sheet, TakeRow, Workbook};
use super::{Conversion, Request, broken};
use crate::input::archive::open_zip;
use crate::input::stream::Stream;
use crate::run::error::{Error, Result};

pub fn open(mut stream: Stream, request: &Request) -> Result<Conversion> {
    let zip = open_zip(&mut stream, &request.scratch)?;
    let size =
        |name: &str| Some(zip.by_index_data(zip.index_for_name(name)?).ok()?.size() as usize);
    let held: usize = ["xl/sharedStrings.xml", "xl/styles.xml"].into_iter().filter_map(size).sum();
    let scratch = request.scratch.clone();
    sheets::conversion(3 * held, request, move || {
        Xlsx::new(BufReader::new(stream.as_file(&scratch)?)).map_err(fault)
    })
}

fn fault(cause: XlsxError) -> Error {
    broken("workbook", cause)
}

impl Workbook for Xlsx<BufReader<File>> {
    fn sheets(&mut self) -> Result<Vec<Sheet>> {
        let mut sheets = Vec::new();
        for sheet in self.sheets_metadata().to_vec() {
            let mut is_in_use = false;
            if sheet.visible == SheetVisible::Visible && sheet.typ == SheetType::WorkSheet {
                let mut cells = self.worksheet_cells_reader(&sheet.name).map_err(fault)?;
                while !is_in_use && let Some(cell) = cells.next_cell().map_err(fault)? {
                    is_in_use = !spelt(cell.get_value()).is_empty();
                }
            }
            sheets.push(Sheet { name: sheet.name, is_in_use });
        }
        Ok(sheets)
    }

    fn rows(&mut self, sheet: &str, take: &mut TakeRow) -> Result<()> {
        let mut cells = self.worksheet_cells_reader(sheet).map_err(fault)?;
        let mut row = Vec::new();
        let mut index = 0;
        while let Some(cell) = cells.next_cell().map_err(fault)? {
            let (row_index, column) = cell.get_position();
            let text = spelt(cell.get_value());
            if text.is_empty() {
                continue;
            } else if column as usize >= MAX_COLUMNS {
                return Err(broken("workbook", "a cell lies past the last column"));
            } else if row_index as usize != index && !row.is_empty() {
                take(index, &std::mem::take(&mut row))?;
            }
            index = row_index as usize;
            row.resize(row.len().max(column as usize + 1), String::new());
            row[column as usize] = text;
        }
        if row.is_empty() { Ok(()) } else { take(index, &row) }
    }
}

/// A cell's value, whatever its display. Dates are as in ISO 8601, and an error such as `#N/A` is empty.
fn spelt(value: &DataRef) -> String {
    match value {
        DataRef::Empty | DataRef::Error(_) => String::new(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => {
            text.clone()
        }
        DataRef::Int(number) => number.to_string(),
        DataRef::Float(number) => number.to_string(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::DateTime(span) if span.is_duration() => span.as_f64().to_string(),
        DataRef::DateTime(time) => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            let date = format!("{year:04}-{month:02}-{day:02}");
            match format!("{hour:02}:{minute:02}:{second:02}") {
                clock if time.as_f64() < 1.0 => clock,
                clock if clock == "00:00:00" => date,
                clock => format!("{date}T{clock}"),
            }
        }
    }
}
