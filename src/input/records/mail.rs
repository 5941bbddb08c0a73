//! Mail: a message in a file of its own, or many in an mbox. A record is a message's body, with its headers as fields.

use std::io::{BufRead, BufReader, Read};
use std::sync::LazyLock;

use mail_parser::decoders::base64::base64_decode;
use mail_parser::decoders::charsets::map::charset_decoder;
use mail_parser::decoders::quoted_printable::quoted_printable_decode;
use mail_parser::{
    DateTime, Encoding, Header, HeaderName, HeaderValue, MessageParser, MessagePart, MimeHeaders,
    PartType,
};
use regex::bytes::Regex;
use serde_json::{Map, Value};

use super::{Conversion, Remark, Request, Sink, broken, memory_for_records};
use crate::input::encoding;
use crate::input::stream::Stream;
use crate::run::error::Result;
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
        let mut input = BufReader::new(stream);
        let mut message = Vec::new();
        let mut line = Vec::new();
        loop {
            line.clear();
            let mut bounded = input.by_ref().take(request.longest_record() as u64 + 1);
            bounded
                .read_until(b'\n', &mut line)
                .map_err(|cause| cause.downcast().unwrap_or_else(|it| broken("mbox", it)))?;
            if !line.is_empty() && !is_separator(&line) {
                let is_escaped = line.starts_with(b">From ");
                message.extend_from_slice(&line[is_escaped.into()..]);
                request.check_record(message.len())?;
                continue;
            } else if !message.is_empty() {
                write_message(&std::mem::take(&mut message), &request, sink)?;
            }
            if line.is_empty() {
                return Ok(());
            }
        }
    }))
}

/// Whether a line starts a message of an mbox. Not every program escapes a body's own lines that start with `From`, so
/// it takes a time too.
fn is_separator(line: &[u8]) -> bool {
    static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(
            r"(?-u)\AFrom ((-|\S+@\S+)?\s*\z|.* [A-Z][a-z]{2},? .*[0-9]:[0-9]{2}.*[0-9A-Z]\s*\z)",
        )
        .expect("the pattern is valid")
    });
    line.starts_with(b"From ") && SEPARATOR.is_match(line)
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
    let joined = |parts: &mut dyn Iterator<Item = &MessagePart>| {
        let bodies = parts.filter(is_text).map(|part| body(part, raw, request));
        bodies.collect::<Result<Vec<_>, _>>().map(|bodies| bodies.join("\n"))
    };
    let plain = joined(&mut message.text_bodies())?;
    let text = if plain.trim().is_empty() { joined(&mut message.html_bodies())? } else { plain };
    let mut record =
        Map::from_iter([("text".into(), text.into()), ("id".into(), message.message_id().into())]);
    let named = request.text.iter().chain(&request.labels).map(String::as_str);
    for name in USUAL_HEADERS.into_iter().chain(named) {
        let is_it = |header: &&Header| header.name().eq_ignore_ascii_case(&name.replace('_', "-"));
        let found = message.headers().iter().find(is_it).map(|header| field(header, raw, request));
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
    // The library knows some charsets that only mail has, such as UTF-7.
    let own_decoder = charset
        .filter(|it| encoding::by_label(it).is_err())
        .and_then(|it| charset_decoder(it.as_bytes()));
    let text = match own_decoder {
        Some(decode) => decode(&bytes),
        None => encoding::decode_declared(&bytes, declared, request.encoding).into_owned(),
    };
    let has = |name: &str, value: &str| {
        part.content_type()
            .and_then(|it| it.attribute(name))
            .is_some_and(|it| it.eq_ignore_ascii_case(value))
    };
    Ok(if is_html {
        Page::parse(&text).text
    } else if has("format", "flowed") {
        // A line that ends in a space goes on in the next.
        let joint = if has("delsp", "yes") { "" } else { " " };
        text.replace("\r\n", "\n")
            .replace("\n-- \n", "\n--\n")
            .replace(" \n", joint)
            .trim_end()
            .to_owned()
    } else {
        text.trim_end().to_owned()
    })
}

/// A header's value. Addresses come without their names, and a date is in UTC.
fn field(header: &Header, raw: &[u8], request: &Request) -> Value {
    let raw = &raw[header.offset_start as usize..header.offset_end as usize];
    let one_or_list =
        |mut items: Vec<&str>| if items.len() > 1 { items.into() } else { items.pop().into() };
    match header.value() {
        HeaderValue::Empty => Value::Null,
        HeaderValue::Text(_)
            if str::from_utf8(raw).is_err()
                && (request.encoding.is_some() || !request.text.is_empty()) =>
        {
            encoding::decode(raw, request.encoding).trim().into()
        }
        HeaderValue::Text(text) => (**text).into(),
        HeaderValue::TextList(list) => one_or_list(list.iter().map(|it| &**it).collect()),
        HeaderValue::Address(list) => {
            one_or_list(list.iter().filter_map(|it| it.address().or(it.name())).collect())
        }
        HeaderValue::DateTime(date) => {
            DateTime::from_timestamp(date.to_timestamp()).to_rfc3339().into()
        }
        _ => String::from_utf8_lossy(raw).trim().into(),
    }
}
