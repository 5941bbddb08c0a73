//! WARC and WET, as crawlers and Common Crawl write them. A record is a page's text, with its headers as fields.
//!
//! Both a record and the HTTP answer within it start with headers that httparse reads. A block that holds no text, such
//! as a video, is passed over without being held.

use std::io::{self, BufRead, BufReader, Read};

use httparse::Status;
use serde_json::{Map, Value};

use super::{Conversion, Remark, Request, Sink, broken, memory_for_records};
use crate::input::encoding;
use crate::input::stream::Stream;
use crate::run::error::{Error, ErrorKind, Result};
use crate::text::html::Page;

const MAX_HEADER_BYTES: u64 = 256 << 10;
const MAX_HEADERS: usize = 1024;

/// The short names of the fields that are used most, and their headers.
const SHORT_NAMES: [(&str, &str); 4] = [
    ("id", "WARC-Record-ID"),
    ("url", "WARC-Target-URI"),
    ("date", "WARC-Date"),
    ("language", "WARC-Identified-Content-Language"),
];

pub fn open(stream: Stream, request: &Request) -> Result<Conversion> {
    let request = request.clone();
    Ok(Conversion::new(memory_for_records(&stream), move |sink| {
        let mut input = BufReader::with_capacity(64 << 10, stream);
        while let Some(lines) = read_header(&mut input).map_err(cut_short)? {
            let headers = Headers::parse(&lines).filter(|it| it.first_line.starts_with("WARC/"));
            let headers = headers.ok_or_else(|| broken("WARC file", "a record has no header"))?;
            let len = headers
                .get("Content-Length")
                .parse()
                .map_err(|_| broken("WARC file", "a record has no length"))?;
            let mut block = input.by_ref().take(len);
            write_record(&headers, &mut block, &request, sink)?;
            io::copy(&mut block, &mut io::sink()).map_err(cut_short)?;
            if block.limit() > 0 {
                return Err(broken("WARC file", "it ends within a record"));
            }
        }
        Ok(())
    }))
}

fn cut_short(cause: io::Error) -> Error {
    cause.downcast().unwrap_or_else(|cause| broken("WARC file", cause))
}

/// The lines up to and with a blank one, less the blank ones before them. None at the end of the input.
fn read_header(input: impl BufRead) -> io::Result<Option<Vec<u8>>> {
    let mut input = input.take(MAX_HEADER_BYTES);
    let mut lines = Vec::new();
    loop {
        let start = lines.len();
        let read = input.read_until(b'\n', &mut lines)?;
        match lines[start..].trim_ascii() {
            b"" if start > 0 || read == 0 => {
                return Ok(Some(lines).filter(|it| !it.is_empty() || input.limit() == 0));
            }
            b"" => lines.clear(),
            _ => {}
        }
    }
}

struct Headers {
    first_line: String,
    fields: Vec<(String, String)>,
}

impl Headers {
    fn parse(lines: &[u8]) -> Option<Self> {
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        let (first_line, rest) = lines.split_at(memchr::memchr(b'\n', lines)? + 1);
        // Crawls hold all that servers send, so the headers are read as leniently as those of an answer can be.
        let answer = [b"HTTP/1.1 200 OK\r\n", rest].concat();
        let mut room = vec![httparse::EMPTY_HEADER; MAX_HEADERS.min(rest.len() / 2)];
        let mut parsed = httparse::Response::new(&mut room);
        let mut config = httparse::ParserConfig::default();
        config
            .allow_spaces_after_header_name_in_responses(true)
            .ignore_invalid_headers_in_responses(true);
        config.allow_obsolete_multiline_headers_in_responses(true);
        config.parse_response(&mut parsed, &answer).ok().filter(Status::is_complete)?;
        let fields = parsed.headers.iter().map(|it| (it.name.to_owned(), text(it.value))).collect();
        Some(Self { first_line: text(first_line), fields })
    }

    /// It is empty if there is no such header.
    fn get(&self, name: &str) -> &str {
        let found = self.fields.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map_or("", |(_, value)| value.trim_start_matches('<').trim_end_matches('>'))
    }
}

fn write_record(
    warc: &Headers,
    block: &mut io::Take<impl BufRead>,
    request: &Request,
    sink: &mut Sink,
) -> Result<()> {
    let without_text = |what: &str| Remark::WithoutText { what: what.to_owned() };
    let bytes = block.limit() as usize;
    let bad = |why: &str| Remark::Bad { why: why.to_owned(), bytes };
    let kind = warc.get("WARC-Type");
    let is_of_the_crawler = warc.get("WARC-Target-URI").starts_with("metadata:");
    let http = match kind {
        "response" if warc.get("Content-Type").starts_with("application/http") => {
            let lines = read_header(&mut *block).map_err(cut_short)?.unwrap_or_default();
            let Some(http) = Headers::parse(&lines) else {
                return sink.remark(bad("the answer has no header"));
            };
            if http.first_line.split(' ').nth(1) != Some("200") {
                return sink.remark(without_text("an answer other than 200"));
            }
            Some(http)
        }
        "conversion" | "resource" if !is_of_the_crawler => None,
        "revisit" | "continuation" => return sink.remark(without_text(kind)),
        // The others only say how the crawl went.
        _ => return sink.line(|_| Ok(())),
    };
    let content_type = http.as_ref().unwrap_or(warc).get("Content-Type").to_lowercase();
    let is_html = ["text/html", "application/xhtml"].iter().any(|it| content_type.starts_with(it));
    if !is_html
        && !content_type.starts_with("text/plain")
        && (kind != "conversion" || !content_type.is_empty())
    {
        return sink.remark(without_text(content_type.split(';').next().unwrap_or_default()));
    }
    request.check_record(bytes)?;
    let mut body = request.read_record(block)?;
    if let Some(http) = &http {
        match payload(body, http, request)? {
            Some(payload) => body = payload,
            None => {
                return sink
                    .remark(bad("the answer's body is cut short, too long or oddly compressed"));
            }
        }
    }
    let label = content_type.split_once("charset=").and_then(|(_, rest)| rest.split(';').next());
    let declared =
        label.and_then(|label| encoding::by_label(label.trim_matches([' ', '"', '\''])).ok());
    let declared = declared.or_else(|| encoding::declared_by_html(&body).filter(|_| is_html));
    let text = encoding::decode_declared(&body, declared, request.encoding);

    let mut record = Map::new();
    if is_html {
        let Page { title, text } = Page::parse(&text);
        record.extend([("text".into(), text.into()), ("title".into(), title.into())]);
    } else {
        record.insert("text".into(), text.trim_end().into());
    }
    let named = request.text.iter().chain(&request.labels).map(|name| (&**name, &**name));
    for (name, header) in SHORT_NAMES.into_iter().chain(named) {
        let mut values = [Some(warc), http.as_ref()].into_iter().flatten().map(|it| it.get(header));
        if let Some(value) = values.find(|value| !value.is_empty()) {
            record.entry(name).or_insert(Value::from(value));
        }
    }
    sink.record(&record)
}

/// An answer's body as its server meant it. Crawlers store it as it came: in chunks, and compressed.
/// None if it cannot be restored.
fn payload(body: Vec<u8>, http: &Headers, request: &Request) -> Result<Option<Vec<u8>>> {
    let is_chunked = http.get("Transfer-Encoding").eq_ignore_ascii_case("chunked");
    let Some(body) = (if is_chunked { joined_chunks(&body) } else { Some(body) }) else {
        return Ok(None);
    };
    let decoder: Box<dyn Read> = match &*http.get("Content-Encoding").to_lowercase() {
        "gzip" | "x-gzip" => Box::new(flate2::read::GzDecoder::new(&body[..])),
        "deflate" => Box::new(flate2::read::ZlibDecoder::new(&body[..])),
        "br" => Box::new(brotli::Decompressor::new(&body[..], 4096)),
        "zstd" => Box::new(zstd::Decoder::new(&body[..]).map_err(cut_short)?),
        _ => return Ok(Some(body)),
    };
    match request.read_record(decoder) {
        // A budget that is too small must not change which records are read.
        Err(error) if error.kind() != ErrorKind::Data => Err(error),
        read => Ok(read.ok()),
    }
}

fn joined_chunks(mut rest: &[u8]) -> Option<Vec<u8>> {
    let mut joined = Vec::new();
    loop {
        let Status::Complete((start, len)) = httparse::parse_chunk_size(rest).ok()? else {
            return None;
        };
        if len == 0 {
            return Some(joined);
        }
        let (chunk, later) = rest[start..].split_at_checked(len as usize)?;
        joined.extend_from_slice(chunk);
        rest = later.strip_prefix(b"\r\n")?;
    }
}
