//! What the start of a file of vectors says: its format, its width, and its header's count.

use std::collections::BTreeMap;

use super::rows::{Layout, fields, number};
use super::{Format, MAX_DIM, MAX_ROW, Options};
use crate::input::encoding::{self, Decoding};
use crate::input::stream::{Content, Stream};
use crate::run::error::{Error, Result};

const FORMATS: &str = "name a word2vec, GloVe or fastText file, which may be compressed";

/// Files that are taken for vectors by mistake: how they start, what they are, and what to do.
const MISTAKES: [(&[u8], &str, &str); 3] = [
    (b"\x80\x04\x95", "a Python pickle", "in gensim, write it with `save_word2vec_format`"),
    (b"\x93NUMPY", "a NumPy array, which has no words", FORMATS),
    (b"SEMSPACE\x01", "a semspace artifact already", "use it as it is, or see `semspace export`"),
];

pub fn no_vectors() -> Error {
    Error::data("there are no word vectors in this file").remedy(FORMATS)
}

/// Returns the stream at its first row, the rows' layout, and the number of rows that the header
/// promises.
pub fn start(mut stream: Stream, options: &Options) -> Result<(Stream, Layout, Option<u64>)> {
    if let Some((_, kind, remedy)) =
        MISTAKES.iter().find(|(start, ..)| stream.head.starts_with(start))
    {
        return Err(Error::data(format!("this is {kind}")).remedy(*remedy));
    }
    let encoding = encoding::given(options.encoding.as_deref())?;
    stream.fill_head(MAX_ROW)?;
    let is_binary = match options.format {
        Some(format) => format == Format::Word2vecBinary,
        None => Header::of(&stream.head).is_some_and(|header| header.is_of_binary(&stream.head)),
    };
    let mut decoding = Decoding::Utf8;
    if !is_binary {
        let text = match stream.into_text(encoding)? {
            Content::Text(text) => text,
            Content::Binary(kind) => {
                return Err(Error::data(format!("this is {kind}")).remedy(FORMATS));
            }
        };
        stream = text.stream;
        decoding = text.decoding;
        stream.fill_head(MAX_ROW)?;
    }
    let header = Header::of(&stream.head).filter(|_| options.format != Some(Format::Glove));
    let format = match (&header, options.format) {
        (None, None | Some(Format::Glove)) => Format::Glove,
        (None, Some(_)) => {
            return Err(Error::data(
                "the first line does not give the numbers of rows and dimensions",
            )
            .remedy("leave `format` out, or make it `glove` for text without that line"));
        }
        _ if is_binary => Format::Word2vecBinary,
        _ => Format::Word2vecText,
    };
    stream.head.drain(..header.as_ref().map_or(0, |header| header.bytes));
    let widths = if is_binary { BTreeMap::new() } else { widths(&stream.head) };
    let dim = dimensions(header.as_ref(), &widths)?;
    let layout = Layout { format, dim, decoding, encoding: encoding.filter(|_| is_binary) };
    Ok((stream, layout, header.map(|header| header.rows)))
}

/// A first line that gives the numbers of rows and dimensions.
struct Header {
    rows: u64,
    dim: u64,
    bytes: usize,
}

impl Header {
    fn of(head: &[u8]) -> Option<Self> {
        let line = head.split_inclusive(|&byte| byte == b'\n').next()?;
        let mut numbers = str::from_utf8(line).ok()?.split_ascii_whitespace().map(str::parse);
        let rows = numbers.next()?.ok()?;
        let dim = numbers.next()?.ok()?;
        numbers.next().is_none().then_some(Self { rows, dim, bytes: line.len() })
    }

    /// Whether the rows after this header are binary. Floats as bytes do not look like text for long.
    /// The keys of a text file need not look like text either, but its numbers do.
    fn is_of_binary(&self, head: &[u8]) -> bool {
        let body = &head[self.bytes..];
        let is_text = |byte: &u8| byte.is_ascii_graphic() || byte.is_ascii_whitespace();
        let mut lines = body.split(|&byte| byte == b'\n').take(3);
        !body.iter().take(4096).all(is_text) && !lines.any(|line| width(line) as u64 >= self.dim)
    }
}

/// How many numbers a line ends with, apart from its first field.
fn width(line: &[u8]) -> usize {
    let numbers = fields(line).take_while(|(_, field)| number(field).is_some());
    numbers.filter(|&(start, _)| start > 0).count()
}

/// How many of the first lines have each width.
fn widths(head: &[u8]) -> BTreeMap<usize, usize> {
    let whole = memchr::memrchr(b'\n', head).filter(|_| head.len() > MAX_ROW / 2);
    let lines = head[..whole.unwrap_or(head.len())].split(|&byte| byte == b'\n');
    let mut widths = BTreeMap::new();
    for line in lines.filter(|line| !line.trim_ascii().is_empty()).take(100) {
        *widths.entry(width(line)).or_default() += 1;
    }
    widths
}

fn dimensions(header: Option<&Header>, widths: &BTreeMap<usize, usize>) -> Result<usize> {
    let commonest =
        widths.iter().rev().max_by_key(|&(_, lines)| lines).map(|(&width, _)| width as u64);
    let dim = header.map(|header| header.dim).or(commonest).unwrap_or(0);
    if dim == 0 {
        return Err(no_vectors());
    }
    if dim > MAX_DIM as u64 {
        return Err(Error::data(format!(
            "the vectors have {dim} dimensions, over the limit of {MAX_DIM}"
        ))
        .line(1)
        .remedy(FORMATS));
    }
    // Numbers that are left over would become part of the keys.
    match widths.first_key_value() {
        Some((&least, &lines)) if least as u64 > dim && lines > 1 => {
            Err(Error::data(format!("the header says {dim} dimensions, but the rows have {least}"))
                .line(1)
                .remedy("correct the header"))
        }
        _ => Ok(dim as usize),
    }
}
