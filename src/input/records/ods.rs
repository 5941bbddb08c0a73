//! OpenDocument's workbooks. calamine would hold every cell of every sheet, so their XML is streamed here.

use quick_xml::events::BytesStart;

use super::sheets::{self, MAX_COLUMNS, MAX_ROWS, Sheet, TakeRow, Workbook};
use super::xml::{self, Piece, attribute};
use super::{Conversion, Request, broken, memory_for_records};
use crate::input::archive::{Zip, open_zip};
use crate::input::stream::Stream;
use crate::run::error::Result;

const CONTENT: &str = "content.xml";
/// The most bytes that a sheet's repeated rows may add up to.
const MAX_REPEATED: usize = 256 << 20;

struct Ods {
    zip: Zip,
    request: Request,
}

pub fn open(mut stream: Stream, request: &Request) -> Result<Conversion> {
    let own = request.clone();
    sheets::conversion(memory_for_records(&stream), request, move || {
        Ok(Ods { zip: open_zip(&mut stream, &own.scratch)?, request: own.clone() })
    })
}

impl Workbook for Ods {
    fn sheets(&mut self) -> Result<Vec<Sheet>> {
        let mut sheets = Vec::<Sheet>::new();
        let mut style = None;
        let mut hidden_styles = Vec::new();
        let mut is_visible = true;
        xml::walk(&mut self.zip, CONTENT, &self.request, &mut |piece| {
            match (piece, sheets.last_mut()) {
                (Piece::Start("style", element), _) => style = attribute(element, "name"),
                (Piece::Start("table-properties", element), _) => hidden_styles
                    .extend(style.take_if(|_| {
                        attribute(element, "display").is_some_and(|it| it == "false")
                    })),
                (Piece::Start("table", element), _) => {
                    is_visible = attribute(element, "style-name")
                        .is_none_or(|it| !hidden_styles.contains(&it));
                    sheets.push(Sheet {
                        name: attribute(element, "name").unwrap_or_default(),
                        is_in_use: false,
                    });
                }
                (Piece::Text(text), Some(sheet)) => {
                    sheet.is_in_use |= is_visible && !text.trim().is_empty()
                }
                _ => {}
            }
            Ok(true)
        })?;
        Ok(sheets)
    }

    fn rows(&mut self, sheet: &str, take: &mut TakeRow) -> Result<()> {
        let mut is_in_sheet = false;
        let mut row = Row::default();
        let mut index = 0;
        let mut repeats = 1;
        let mut repeated_bytes = 0;
        xml::walk(&mut self.zip, CONTENT, &self.request, &mut |piece| {
            match piece {
                Piece::Start("table", element) => {
                    is_in_sheet = attribute(element, "name").is_some_and(|it| it == sheet)
                }
                _ if !is_in_sheet => {}
                Piece::End("table") => return Ok(false),
                Piece::Start("table-row", element) => {
                    repeats = count(element, "number-rows-repeated")
                }
                Piece::End("table-row") => {
                    let Row { cells, bytes, .. } = std::mem::take(&mut row);
                    repeated_bytes += (repeats - 1) * (bytes + cells.len());
                    if repeated_bytes > MAX_REPEATED {
                        return Err(broken(
                            "workbook",
                            "its repeated rows would expand to over 256 MiB",
                        ));
                    } else if !cells.is_empty() {
                        (index..index + repeats).try_for_each(|index| take(index, &cells))?;
                    }
                    index += repeats;
                }
                piece => row.add(piece, &self.request)?,
            }
            Ok(true)
        })
    }
}

/// How often something is repeated.
fn count(element: &BytesStart, name: &str) -> usize {
    attribute(element, name).and_then(|it| it.parse().ok()).unwrap_or(1).clamp(1, MAX_ROWS + 1)
}

#[derive(Default)]
struct Row {
    cells: Vec<String>,
    bytes: usize,
    /// The column of the next cell.
    column: usize,
    repeats: usize,
    /// The open cell's value, if it is no text.
    value: Option<String>,
    text: String,
    is_in_paragraph: bool,
    is_in_comment: bool,
}

impl Row {
    fn add(&mut self, piece: Piece, request: &Request) -> Result<()> {
        match piece {
            Piece::Start("table-cell" | "covered-table-cell", element) => {
                let mut values = ["value", "date-value", "boolean-value"].into_iter();
                let date_alone = |value: String| value.trim_end_matches("T00:00:00").to_owned();
                self.value = values.find_map(|name| attribute(element, name)).map(date_alone);
                self.repeats = count(element, "number-columns-repeated");
            }
            Piece::End("table-cell" | "covered-table-cell") => {
                let text = std::mem::take(&mut self.text);
                let cell =
                    self.value.take().unwrap_or_else(|| text.trim_end_matches('\n').to_owned());
                if !cell.is_empty() {
                    self.bytes += cell.len() * self.repeats;
                    request.check_record(self.bytes)?;
                    self.cells.resize(self.column.min(MAX_COLUMNS), String::new());
                    self.cells.resize((self.column + self.repeats).min(MAX_COLUMNS), cell);
                }
                self.column += self.repeats;
            }
            Piece::Start("annotation", _) => self.is_in_comment = true,
            Piece::End("annotation") => self.is_in_comment = false,
            _ if self.is_in_comment => {}
            Piece::Start("p", _) => self.is_in_paragraph = true,
            Piece::End("p") => {
                self.is_in_paragraph = false;
                self.text.push('\n');
            }
            Piece::Start("line-break", _) => self.text.push('\n'),
            Piece::Start("s" | "tab", _) => self.text.push(' '),
            Piece::Text(text) if self.is_in_paragraph => self.text.push_str(text),
            _ => {}
        }
        request.check_record(self.text.len())
    }
}
