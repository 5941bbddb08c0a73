//! A JSON list of records. Only the ends of its items are found here, so that each is parsed as a line of JSON is.

use std::io::{BufRead, BufReader};

use super::{Conversion, Request, Sink, broken, memory_for_records};
use crate::input::encoding::Decoding;
use crate::input::stream::{Stream, Text};
use crate::run::error::{Error, Result};

pub fn open(stream: Stream, request: &Request) -> Result<Conversion> {
    let memory = memory_for_records(&stream);
    let path = stream.path.clone();
    let request = request.clone();
    Ok(Conversion::new(memory, move |sink| {
        let Text { stream, decoding } = stream.into_text(request.encoding)?.text(&path)?;
        let mut input = BufReader::with_capacity(64 << 10, stream);
        let mut splitter = Splitter::default();
        loop {
            let bytes = input
                .fill_buf()
                .map_err(|cause| cause.downcast().unwrap_or_else(|it| broken("file", it)))?;
            let len = bytes.len();
            if len == 0 {
                let is_whole = splitter.depth == 0;
                return if is_whole { Ok(()) } else { Err(broken("list", "its `]` never comes")) };
            }
            splitter.add(bytes, &mut |item| write_item(item, decoding, sink))?;
            request.check_record(splitter.item.len())?;
            input.consume(len);
        }
    }))
}

/// An item that is no object is the text of a record.
fn write_item(item: &[u8], decoding: Decoding, sink: &mut Sink) -> Result<()> {
    let item = decoding.decode(item);
    let parts = if item.starts_with('{') { ["", &item, ""] } else { ["{\"text\":", &item, "}"] };
    sink.line(|line| {
        parts.iter().for_each(|part| line.extend_from_slice(part.as_bytes()));
        Ok(())
    })
}

#[derive(Default)]
struct Splitter {
    /// The item so far, on one line.
    item: Vec<u8>,
    /// How many lists and objects are open, the outer list among them.
    depth: usize,
    is_in_string: bool,
    is_escaped: bool,
}

impl Splitter {
    fn add(&mut self, mut bytes: &[u8], take: &mut dyn FnMut(&[u8]) -> Result<()>) -> Result<()> {
        loop {
            if self.is_in_string && !self.is_escaped {
                let plain = memchr::memchr3(b'"', b'\\', b'\n', bytes).unwrap_or(bytes.len());
                self.item.extend_from_slice(bytes.split_off(..plain).unwrap_or_default());
            }
            let Some(&byte) = bytes.split_off_first() else { return Ok(()) };
            match (byte, self.depth) {
                (b'\n', _) if self.is_in_string => {
                    return Err(broken("list", "a string is not closed"));
                }
                _ if self.is_in_string => {
                    self.is_in_string = self.is_escaped || byte != b'"';
                    self.is_escaped = !self.is_escaped && byte == b'\\';
                    self.item.push(byte);
                }
                (b' ' | b'\t' | b'\r' | b'\n', _) => {
                    self.item.extend(self.item.last().filter(|&&last| last != b' ').map(|_| b' '))
                }
                // Files that were joined are several lists.
                (b'[', 0) => self.depth = 1,
                (_, 0) => {
                    return Err(Error::data(
                        "there is something here that is outside any JSON list",
                    )
                    .remedy("save the records as one list, or as an object a line"));
                }
                (b',' | b']', 1) => {
                    if !self.item.is_empty() {
                        take(self.item.trim_ascii_end())?;
                    }
                    self.item.clear();
                    self.depth -= usize::from(byte == b']');
                }
                (b'}', 1) => return Err(broken("list", "a `}` closes nothing")),
                _ => {
                    self.depth += usize::from(matches!(byte, b'[' | b'{'));
                    self.depth -= usize::from(matches!(byte, b']' | b'}'));
                    self.is_in_string = byte == b'"';
                    self.item.push(byte);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::{Value, json};

    use super::*;

    proptest! {
        #![proptest_config(crate::run::seeded(300))]
        #[test]
        fn the_items_are_those_that_serde_finds(
            texts in prop::collection::vec(r#"[a\\",\]\[{} \né]{0,8}"#, 0..6),
            is_pretty: bool,
            step in 1..20usize,
        ) {
            let record = |(at, text): (usize, &String)| match at % 3 {
                0 => json!({ text: [text, 1.5, { "a": null }] }),
                1 => json!(text),
                _ => json!([[], text]),
            };
            let records = Vec::from_iter(texts.iter().enumerate().map(record));
            let list = if is_pretty { format!("{:#}", json!(records)) } else { json!(records).to_string() };
            let mut found = Vec::<Value>::new();
            let mut splitter = Splitter::default();
            for part in list.as_bytes().chunks(step) {
                let mut take = |item: &[u8]| {
                    assert!(!item.contains(&b'\n'));
                    found.push(serde_json::from_slice(item).unwrap());
                    Ok(())
                };
                splitter.add(part, &mut take).unwrap();
            }
            prop_assert_eq!((found, splitter.depth), (records, 0));
        }
    }
}
