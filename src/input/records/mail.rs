//! Mail: a message in a file of its own, or many in an mbox. A record is a message's body, with its headers as fields.

use std::cell::Cell;
use std::io::{self, BufReader, Read};

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::mailbox::mbox::MessageIterator;
use mail_parser::{
    DateTime, Encoding, Header, HeaderName, HeaderValue, MessageParser, MessagePart, MimeHeaders,
    PartType,
};
use serde_json::{Map, Value};

use super::{Conversion, Remark, Request, Sink, broken, memory_for_records};
use crate::input::encoding;
use crate::input::stream::Stream;
use crate::run::error::{Error, Result};
use crate::text::html::Page;

const BADLY_ENCODED: &str = "the body is not valid base64 or quoted-printable";
/// The fields that every message has, even if they are null.
const USUAL_HEADERS: [&str; 6] = ["subject", "from", "to", "cc", "date", "message-id"];

pub fn open(stream: Stream, request: &Request) -> Result<Conversion> {
    let request = request.clone();
    Ok(Conversion::new(memory_for_records(&stream), move |sink| {
        if !stream.head.starts_with(b"From ") {
            return write_message(&request.read_record(stream)?, &request, sink);
        }
        let held = Cell::new(0);
        for message in
            MessageIterator::new(BufReader::new(Bounded { stream, held: &held, request: &request }))
        {
            let message = message
                .map_err(|cause| cause.downcast().unwrap_or_else(|it| broken("mbox", it)))?;
            write_message(message.contents(), &request, sink)?;
            held.set(0);
        }
        Ok(())
    }))
}

/// Stops the library before it holds a message that is too long.
struct Bounded<'a> {
    stream: Stream,
    held: &'a Cell<usize>,
    request: &'a Request,
}

impl Read for Bounded<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.request.check_record(self.held.get()).map_err(io::Error::other::<Error>)?;
        self.stream.read(buffer).inspect(|read| self.held.set(self.held.get() + read))
    }
}

fn write_message(raw: &[u8], request: &Request, sink: &mut Sink) -> Result<()> {
    match record(raw.strip_prefix("\u{feff}".as_bytes()).unwrap_or(raw), request) {
        Ok(record) => sink.record(&record),
        Err(why) => sink.remark(Remark::Bad { why: why.into(), bytes: raw.len() }),
    }
}

fn record(raw: &[u8], request: &Request) -> Result<Map<String, Value>, &'static str> {
    let has_known_header =
        |headers: &[Header]| headers.iter().any(|it| !matches!(it.name, HeaderName::Other(_)));
    let message =
        MessageParser::new().parse(raw).filter(|message| has_known_header(message.headers()));
    let message = message.ok_or("this is no message, since it has no headers")?;
    let boundary = message
        .content_type()
        .filter(|it| it.ctype() == "multipart")
        .and_then(|it| it.attribute("boundary"));
    if boundary.is_some_and(|boundary| {
        memchr::memmem::rfind(raw, format!("--{boundary}--").as_bytes()).is_none()
    }) {
        return Err("the message is cut short in one of its parts");
    }
    // The library takes a body that it cannot decode for an attachment.
    let is_of_text = |part: &MessagePart| part.content_type().is_none_or(|it| it.ctype() == "text");
    if message.parts.iter().any(|part| part.is_encoding_problem && is_of_text(part)) {
        return Err(BADLY_ENCODED);
    }
    let is_text = |part: &&MessagePart| matches!(part.body, PartType::Text(_) | PartType::Html(_));
    let bodies = message.text_bodies().filter(is_text).map(|part| body(part, raw, request));
    let text = bodies.collect::<Result<Vec<_>, _>>()?.join("\n");
    let mut record =
        Map::from_iter([("text".into(), text.into()), ("id".into(), message.message_id().into())]);
    let named = request.text.iter().chain(&request.labels).map(String::as_str);
    for name in USUAL_HEADERS.into_iter().chain(named) {
        let is_it = |header: &&Header| header.name().eq_ignore_ascii_case(&name.replace('_', "-"));
        let found = message.headers().iter().find(is_it).map(|header| field(header, raw));
        if found.is_some() || USUAL_HEADERS.contains(&&*name.to_lowercase()) {
            record.entry(name).or_insert(found.unwrap_or_default());
        }
    }
    Ok(record)
}

/// A part's text. If it declares no charset, it has that of its HTML, or the one that the user names. The library's own
/// decoding would not show the bytes that fail.
fn body(part: &MessagePart, raw: &[u8], request: &Request) -> Result<String, &'static str> {
    let bytes = raw.get(part.offset_body as usize..part.offset_end as usize).unwrap_or_default();
    let bytes = match part.encoding {
        Encoding::None => Some(bytes.to_vec()),
        Encoding::QuotedPrintable => quoted_printable_decode(bytes),
        Encoding::Base64 => base64_decode(bytes),
    };
    let bytes = bytes.ok_or(BADLY_ENCODED)?;
    let is_html = matches!(part.body, PartType::Html(_));
    let charset = part.content_type().and_then(|it| it.attribute("charset"));
    let declared = charset
        .filter(|it| !it.eq_ignore_ascii_case("us-ascii"))
        .and_then(|it| encoding::by_label(it).ok());
    let declared = declared.or_else(|| encoding::declared_by_html(&bytes).filter(|_| is_html));
    let text = encoding::decode(&bytes, declared.or(request.encoding));
    Ok(if is_html { Page::parse(&text).text } else { text.trim_end().to_owned() })
}

/// A header's value. Addresses come without their names, and a date is in UTC.
fn field(header: &Header, raw: &[u8]) -> Value {
    let one_or_list =
        |mut items: Vec<&str>| if items.len() > 1 { items.into() } else { items.pop().into() };
    match header.value() {
        HeaderValue::Empty => Value::Null,
        HeaderValue::Text(text) => (**text).into(),
        HeaderValue::TextList(list) => one_or_list(list.iter().map(|it| &**it).collect()),
        HeaderValue::Address(list) => {
            one_or_list(list.iter().filter_map(|it| it.address().or(it.name())).collect())
        }
        HeaderValue::DateTime(date) => {
            DateTime::from_timestamp(date.to_timestamp()).to_rfc3339().into()
        }
        _ => {
            String::from_utf8_lossy(&raw[header.offset_start as usize..header.offset_end as usize])
                .trim()
                .into()
        }
    }
}
