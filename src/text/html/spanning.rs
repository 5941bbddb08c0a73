//! Markup that goes on from one line of a file to the next.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes;

use super::HIDDEN;
use super::prose::TAG;

/// In a file of lines, a script, a comment or a tag is taken to go on for at most this many bytes.
const MAX_SPAN: usize = 512 << 10;
const MAX_NESTED_QUOTES: usize = 64;

static WHOLE_TAG: LazyLock<bytes::Regex> =
    LazyLock::new(|| bytes::Regex::new(&format!(r"\A(?:{TAG})")).expect("the pattern is valid"));

/// Moves each script, style, comment or tag that spans lines onto its first line, so that the lines can be
/// parsed one by one. The number of lines stays, and so does the line of each piece of text.
pub fn with_markup_on_one_line(lines: &str, drops_quotes: bool) -> Cow<'_, str> {
    let mut folded = String::new();
    let mut copied = 0;
    for span in spanning_markup(lines.as_bytes(), true, drops_quotes) {
        let markup = &lines[span.clone()];
        folded.extend([&lines[copied..span.start], &markup.replace('\n', " ")]);
        folded.extend(markup.matches('\n'));
        copied = span.end;
    }
    if copied == 0 { lines.into() } else { (folded + &lines[copied..]).into() }
}

/// Where markup spans lines. Unless these bytes are all, markup that may yet be closed reaches to their end.
pub fn spanning_markup(bytes: &[u8], is_all: bool, drops_quotes: bool) -> Vec<Range<usize>> {
    let mut spans = Vec::new();
    let mut from = 0;
    while let Some(start) = memchr::memchr(b'<', &bytes[from..]).map(|offset| from + offset) {
        let rest = &bytes[start..bytes.len().min(start + MAX_SPAN)];
        let found =
            if is_in_string(bytes, start) { Extent::Abandoned } else { extent(rest, drops_quotes) };
        let len = match found {
            Extent::Closed(len) => len,
            Extent::Open if !is_all && rest.len() < MAX_SPAN => rest.len(),
            Extent::Open | Extent::Abandoned => 1,
        };
        from = start + len;
        if memchr::memchr(b'\n', &rest[..len]).is_some() {
            spans.push(start..from);
        }
    }
    spans
}

enum Extent {
    Closed(usize),
    /// Its end has not come yet.
    Open,
    /// It is no markup, or another of its kind starts before it ends, as when a text only speaks of `<script>`.
    Abandoned,
}

/// How far the markup reaches that `bytes` starts with.
fn extent(bytes: &[u8], drops_quotes: bool) -> Extent {
    if bytes.starts_with(b"<!--") {
        let next = memchr::memmem::find(&bytes[4..], b"<!--").map(|offset| offset + 4);
        return match (memchr::memmem::find(&bytes[..next.unwrap_or(bytes.len())], b"-->"), next) {
            (Some(end), _) => Extent::Closed(end + 3),
            (None, Some(_)) => Extent::Abandoned,
            (None, None) => Extent::Open,
        };
    }
    let mut containers =
        HIDDEN.into_iter().chain(["head"]).chain(drops_quotes.then_some("blockquote"));
    if let Some(name) = containers.find(|name| starts_element(&bytes[1..], name)) {
        return extent_of_element(bytes, name);
    }
    let Some(end) = memchr::memchr2(b'<', b'>', &bytes[1..]) else { return Extent::Open };
    // A tag that was cut off ends where the next one starts.
    let spans_lines = bytes[end + 1] == b'>' && memchr::memchr(b'\n', &bytes[..=end]).is_some();
    let tag = if spans_lines { WHOLE_TAG.find(bytes) } else { None };
    tag.map_or(Extent::Abandoned, |tag| Extent::Closed(tag.end()))
}

fn extent_of_element(bytes: &[u8], name: &str) -> Extent {
    let most_open = if name == "blockquote" { MAX_NESTED_QUOTES } else { 1 };
    let mut open = 1;
    for offset in memchr::memchr_iter(b'<', bytes).skip(1) {
        let tag = &bytes[offset + 1..];
        if tag.strip_prefix(b"/").is_some_and(|tag| starts_element(tag, name)) {
            open -= 1;
        } else if starts_element(tag, name) && !is_in_string(bytes, offset) {
            open += 1;
        }
        if open > most_open {
            return Extent::Abandoned;
        } else if open == 0 {
            return memchr::memchr(b'>', tag)
                .map_or(Extent::Open, |end| Extent::Closed(offset + end + 2));
        }
    }
    Extent::Open
}

/// Whether a tag follows a quotation mark. Scripts write other scripts, as in
/// `document.write('<script …`.
fn is_in_string(bytes: &[u8], offset: usize) -> bool {
    bytes[..offset].ends_with(b"'") || bytes[..offset].ends_with(b"\"")
}

/// Whether a tag, less its `<`, has this name.
fn starts_element(tag: &[u8], name: &str) -> bool {
    tag.split_at_checked(name.len()).is_some_and(|(own, rest)| {
        own.eq_ignore_ascii_case(name.as_bytes())
            && rest.first().is_none_or(|next| b">/".contains(next) || next.is_ascii_whitespace())
    })
}
