//! The XML within an office document, an element or a run of text at a time.

use std::io::{BufReader, Read, Take};

use quick_xml::events::{BytesStart, Event};
use quick_xml::{Reader, XmlVersion};

use super::{Request, broken};
use crate::input::archive::Zip;
use crate::run::error::{Error, Result};

const MAX_DEPTH: usize = 1000;

/// Elements are named without their namespace's prefix.
pub enum Piece<'a> {
    Start(&'a str, &'a BytesStart<'a>),
    End(&'a str),
    Text(&'a str),
}

pub fn attribute(element: &BytesStart, name: &str) -> Option<String> {
    let found = element
        .attributes()
        .with_checks(false)
        .flatten()
        .find(|it| it.key.local_name().as_ref() == name);
    Some(found?.normalized_value(XmlVersion::Implicit1_0).ok()?.into_owned())
}

/// Hands each piece of a zip file's member to `take`, until that returns false.
pub fn walk(
    zip: &mut Zip,
    member: &str,
    request: &Request,
    take: &mut dyn FnMut(Piece) -> Result<bool>,
) -> Result<()> {
    let fault = |cause: &dyn std::fmt::Display| -> Error {
        broken("document", format_args!("{member}: {cause}"))
    };
    let file = zip.by_name(member).map_err(|cause| fault(&cause))?;
    let mut reader: Reader<Take<_>> = Reader::from_reader(BufReader::new(file).take(0));
    reader.config_mut().expand_empty_elements = true;
    let mut buffer = Vec::new();
    let mut depth = 0usize;
    loop {
        buffer.clear();
        // The library holds each piece whole.
        reader.get_mut().set_limit(request.longest_record() as u64 + 1);
        let event = reader.read_event_into(&mut buffer);
        request.check_record(request.longest_record() + 1 - reader.get_ref().limit() as usize)?;
        let goes_on = match event.map_err(|cause| fault(&cause))? {
            Event::Start(element) if depth < MAX_DEPTH => {
                depth += 1;
                take(Piece::Start(element.local_name().as_ref(), &element))?
            }
            Event::Start(_) => {
                return Err(fault(&format_args!("elements are nested over {MAX_DEPTH} deep")));
            }
            Event::End(element) => {
                depth = depth.saturating_sub(1);
                take(Piece::End(element.local_name().as_ref()))?
            }
            Event::Text(text) => take(Piece::Text(&text))?,
            Event::CData(text) => take(Piece::Text(&text))?,
            Event::GeneralRef(name) => {
                take(Piece::Text(&html_escape::decode_html_entities(&format!("&{};", &*name))))?
            }
            Event::Eof if depth > 0 => return Err(fault(&"an element never closes")),
            Event::Eof => false,
            _ => true,
        };
        if !goes_on {
            return Ok(());
        }
    }
}
