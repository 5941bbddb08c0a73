//! A Word document is one record: its body as it reads with all changes accepted, and its properties as fields.

use serde_json::Map;

use super::xml::{self, Piece};
use super::{Conversion, Request, memory_for_records};
use crate::input::archive::{Zip, open_zip};
use crate::input::stream::Stream;
use crate::run::error::Result;

const PROPERTIES: &str = "docProps/core.xml";
/// Text that was deleted or moved away, a second copy for older programs, and the reading aids above characters.
const HIDDEN: [&str; 4] = ["del", "moveFrom", "Fallback", "rt"];

pub fn open(mut stream: Stream, request: &Request) -> Result<Conversion> {
    let mut zip = open_zip(&mut stream, &request.scratch)?;
    let request = request.clone();
    // The size of the file says little about that of its text.
    let memory = memory_for_records(&stream).max(4 << 20);
    Ok(Conversion::new(memory, move |sink| {
        let mut record = Map::from_iter([("text".into(), body(&mut zip, &request)?.trim().into())]);
        if zip.index_for_name(PROPERTIES).is_some() {
            let mut value = String::new();
            xml::walk(&mut zip, PROPERTIES, &request, &mut |piece| {
                match piece {
                    Piece::Start(..) => value.clear(),
                    Piece::Text(text) => value.push_str(text),
                    Piece::End(name @ ("title" | "created" | "modified")) => {
                        _ = record.insert(name.into(), value.trim().into())
                    }
                    Piece::End("creator") => {
                        _ = record.insert("author".into(), value.trim().into())
                    }
                    Piece::End(_) => {}
                }
                request.check_record(value.len()).map(|()| true)
            })?;
        }
        sink.record(&record)
    }))
}

fn body(zip: &mut Zip, request: &Request) -> Result<String> {
    // Word for the web names the body otherwise.
    let member = zip
        .index_for_name("word/document.xml")
        .map_or("word/document2.xml", |_| "word/document.xml");
    let mut text = String::new();
    let mut open_hidden = 0usize;
    let mut is_in_text = false;
    xml::walk(zip, member, request, &mut |piece| {
        match piece {
            Piece::Start(name, _) if HIDDEN.contains(&name) => open_hidden += 1,
            Piece::End(name) if HIDDEN.contains(&name) => open_hidden -= 1,
            _ if open_hidden > 0 => {}
            Piece::Start("t", _) => is_in_text = true,
            Piece::End("t") => is_in_text = false,
            Piece::Text(run) if is_in_text => text.push_str(run),
            Piece::Start("noBreakHyphen", _) => text.push('-'),
            Piece::Start("tab" | "ptab", _) if !text.is_empty() && !text.ends_with('\n') => {
                text.push(' ')
            }
            Piece::Start("br" | "cr" | "p", _) | Piece::End("p") if !text.ends_with('\n') => {
                text.push('\n')
            }
            _ => {}
        }
        request.check_record(text.len()).map(|()| true)
    })?;
    Ok(text)
}
