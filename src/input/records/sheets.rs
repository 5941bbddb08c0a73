//! What xlsx and ods share: choosing a workbook's sheet, and writing its rows as CSV.

use super::{Conversion, Request, Sink};
use crate::run::error::{Error, Result, suggest};

/// The table's first and last columns are told from this many rows, or bytes.
const FIRST_ROWS: usize = 100;
const FIRST_BYTES: usize = 1 << 20;
pub const MAX_COLUMNS: usize = 1 << 14;
pub const MAX_ROWS: usize = 1 << 20;

pub struct Sheet {
    pub name: String,
    /// Whether it is visible, and has a cell that is not empty.
    pub is_in_use: bool,
}

/// Takes each row that is not blank, with its index. A row has no empty cells at its end.
pub type TakeRow<'a> = dyn FnMut(usize, &[String]) -> Result<()> + 'a;

pub trait Workbook {
    fn sheets(&mut self) -> Result<Vec<Sheet>>;

    fn rows(&mut self, sheet: &str, take: &mut TakeRow) -> Result<()>;
}

/// `load` opens the workbook, which takes `memory`.
pub fn conversion<W: Workbook>(
    memory: usize,
    request: &Request,
    mut load: impl FnMut() -> Result<W> + Send + 'static,
) -> Result<Conversion> {
    let mut sheet = request.sheet.clone();
    if request.guesses_sheet && sheet.is_none() {
        let sheets = Vec::from_iter(load()?.sheets()?.into_iter().filter(|it| it.is_in_use));
        sheet = sheets.get(1).map(|_| sheets[0].name.clone());
    }
    let wanted = sheet.clone();
    let conversion = Conversion::new(memory + 2 * FIRST_BYTES, move |sink| {
        let mut workbook = load()?;
        let Some(name) = choose(workbook.sheets()?, wanted.as_deref())? else { return Ok(()) };
        let mut table =
            Table { sink, first_rows: Vec::new(), first_bytes: 0, columns: None, written: 0 };
        workbook.rows(&name, &mut |index, cells| table.add(index, cells))?;
        table.write_first_rows()
    });
    Ok(Conversion { sheet, ..conversion })
}

/// The sheet of this name or number, or else the only one in use. None if the workbook is empty.
fn choose(sheets: Vec<Sheet>, wanted: Option<&str>) -> Result<Option<String>> {
    let names = || sheets.iter().map(|sheet| sheet.name.as_str());
    if let Some(wanted) = wanted {
        let named = names().find(|name| name.to_lowercase() == wanted.to_lowercase());
        let found = named.or_else(|| names().nth(wanted.parse::<usize>().ok()?.checked_sub(1)?));
        let unknown = || {
            Error::usage(format!("there is no sheet `{wanted}`")).remedy(suggest(wanted, names()))
        };
        return found.map(|name| Some(name.to_owned())).ok_or_else(unknown);
    }
    match &Vec::from_iter(sheets.iter().filter(|it| it.is_in_use).map(|it| it.name.as_str()))[..] {
        several @ [first, _, ..] => Err(Error::usage(format!(
            "the table could be on any of the sheets `{}`",
            several.join("`, `")
        ))
        .remedy(format!("name one, as in `sheet = {first:?}` or --sheet"))),
        only => Ok(only.first().map(|&name| name.to_owned())),
    }
}

/// Writes each row on the line of its own number, so that messages name the row that the user sees.
struct Table<'a> {
    sink: &'a mut Sink,
    first_rows: Vec<(usize, Vec<String>)>,
    first_bytes: usize,
    /// None until the first rows have been seen.
    columns: Option<std::ops::Range<usize>>,
    written: usize,
}

impl Table<'_> {
    fn add(&mut self, index: usize, cells: &[String]) -> Result<()> {
        if index >= MAX_ROWS {
            return Err(Error::data(format!("a sheet cannot have more than {MAX_ROWS} rows"))
                .remedy("save it as CSV"));
        } else if self.columns.is_some() {
            return self.write(index, cells);
        }
        self.first_rows.push((index, cells.to_vec()));
        self.first_bytes +=
            cells.iter().map(|cell| size_of::<String>() + cell.len()).sum::<usize>();
        if self.first_rows.len() < FIRST_ROWS && self.first_bytes < FIRST_BYTES {
            Ok(())
        } else {
            self.write_first_rows()
        }
    }

    fn write_first_rows(&mut self) -> Result<()> {
        let rows = std::mem::take(&mut self.first_rows);
        let start =
            rows.iter().filter_map(|(_, cells)| cells.iter().position(|it| !it.is_empty())).min();
        let end = rows.iter().map(|(_, cells)| cells.len()).max();
        self.columns = Some(start.unwrap_or(0)..end.unwrap_or(0));
        rows.iter().try_for_each(|(index, cells)| self.write(*index, cells))
    }

    fn write(&mut self, index: usize, cells: &[String]) -> Result<()> {
        for _ in self.written..index {
            self.sink.line(|_| Ok(()))?;
        }
        self.written = index + 1;
        let columns = self.columns.clone().unwrap_or_default();
        let spelt = columns.map(|column| match cells.get(column).map_or("", String::as_str) {
            cell if cell.contains(['"', ',', '\n', '\r']) => {
                format!(
                    "\"{}\"",
                    cell.replace('"', "\"\"").replace('\r', "").replace('\n', "_x000A_")
                )
            }
            cell => cell.to_owned(),
        });
        self.sink.line(|line| {
            line.extend_from_slice(Vec::from_iter(spelt).join(",").as_bytes());
            Ok(())
        })
    }
}
