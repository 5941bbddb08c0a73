//! From bytes to text. Nothing is guessed, and what does not decode is marked.

use std::borrow::Cow;
use std::sync::LazyLock;

use encoding_rs::{Encoding, UTF_8};
use regex::bytes::Regex;

use crate::run::error::Error;
pub use crate::run::ledger::UNDECODABLE;

/// Stands for bytes that did not decode. Unicode keeps this noncharacter for such uses, whereas U+FFFD is common in
/// good text from the web.
const MARK: &str = "\u{ffff}";

/// What the bytes of a stream of text have been through.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoding {
    /// Nothing. They should be UTF-8.
    Utf8,
    /// They were turned into UTF-8 from another encoding, and those that did not decode became U+FFFD.
    Transcoded,
}

impl Decoding {
    /// The text, with a mark wherever it did not decode.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        match simdutf8::basic::from_utf8(bytes) {
            Ok(text) if self == Self::Utf8 || !text.contains('\u{fffd}') => text.into(),
            Ok(text) => text.replace('\u{fffd}', MARK).into(),
            Err(_) => {
                let marked = bytes.utf8_chunks().flat_map(|chunk| {
                    [chunk.valid(), if chunk.invalid().is_empty() { "" } else { MARK }]
                });
                String::from_iter(marked).into()
            }
        }
    }
}

/// Decodes a whole text by its byte order mark, or else by `encoding`, or else as UTF-8.
pub fn decode<'a>(bytes: &'a [u8], encoding: Option<&'static Encoding>) -> Cow<'a, str> {
    let (text, _, has_errors) = encoding.unwrap_or(UTF_8).decode(bytes);
    if has_errors { text.replace('\u{fffd}', MARK).into() } else { text }
}

/// Decodes one record of a file in which each declares its own encoding. The `given` one is for those that declare none,
/// or one that is plainly wrong.
#[cfg(feature = "readers")]
pub fn decode_declared<'a>(
    bytes: &'a [u8],
    declared: Option<&'static Encoding>,
    given: Option<&'static Encoding>,
) -> Cow<'a, str> {
    match decode(bytes, declared.or(given)) {
        text if given.is_some() && is_marked(&text) => decode(bytes, given),
        text => text,
    }
}

/// Whether a decoded text has the mark of bytes that did not decode.
pub fn is_marked(text: &str) -> bool {
    marks(text).next().is_some()
}

pub fn marks(text: &str) -> impl Iterator<Item = usize> {
    static FINDER: LazyLock<memchr::memmem::Finder> =
        LazyLock::new(|| memchr::memmem::Finder::new(MARK));
    FINDER.find_iter(text.as_bytes())
}

/// The error for a file that cannot do without the text that did not decode.
pub fn undecodable() -> Error {
    Error::data(UNDECODABLE).remedy(
        "save the file as UTF-8; for a corpus, pairs or vectors, you can name its `encoding` instead",
    )
}

pub fn by_label(label: &str) -> Result<&'static Encoding, String> {
    let found = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    found(label).or_else(|| found(&label.replace(['-', '_'], ""))).ok_or_else(|| {
        format!("`{label}` is not an encoding such as utf-8, utf-16le, latin1, koi8-r or shift_jis")
    })
}

pub fn name_of(label: &str) -> Result<String, String> {
    by_label(label).map(|encoding| encoding.name().to_owned())
}

/// The encoding that the `encoding` key names, if there is such a key.
pub fn given(label: Option<&str>) -> Result<Option<&'static Encoding>, Error> {
    label.map(by_label).transpose().map_err(Error::usage)
}

/// The encoding in the declaration that XML starts with.
pub fn declared_by_xml(head: &[u8]) -> Option<&'static Encoding> {
    static DECLARATION: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(?-u)\A<\?xml[^>]*\sencoding\s*=\s*["']([\w:.-]+)"#));
    declared(&DECLARATION, head)
}

/// The encoding that a page of HTML declares near its start.
pub fn declared_by_html(page: &[u8]) -> Option<&'static Encoding> {
    static META: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"(?i-u)<meta\s[^>]*charset\s*=\s*["']?([\w:.-]+)"#));
    let head = &page[..page.len().min(64 << 10)];
    declared_by_xml(head).or_else(|| declared(&META, head))
}

/// A declaration that can be read as ASCII is not in UTF-16, whatever it says.
fn declared(pattern: &Regex, head: &[u8]) -> Option<&'static Encoding> {
    Encoding::for_label_no_replacement(&pattern.captures(head)?[1]).map(Encoding::output_encoding)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_bytes_that_do_not_decode_are_marked() {
        let text = Decoding::Utf8.decode(b"caf\xe9\ngood \xef\xbf\xbd\n");
        assert_eq!(text, "caf\u{ffff}\ngood \u{fffd}\n");
        assert!(is_marked(&decode(b"\x81 ", Some(encoding_rs::SHIFT_JIS))));
        assert_eq!(decode(b"Za\xbf\xf3\xb3\xe6", Some(encoding_rs::ISO_8859_2)), "Zażółć");
    }
}
