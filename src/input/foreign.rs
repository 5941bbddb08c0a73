//! Says what a file seems to be when no reader knows it, so that it is never read as plain text.

use std::sync::LazyLock;

use regex::Regex;

use crate::run::error::Error;

pub const BINARY_DATA: &str = "binary data, or text that needs `encoding`";
pub const ARCHIVE: &str = "a nested archive, or one of a kind that is not read";
pub const HTML: &str = "HTML";
const XML: &str = "XML that is no MediaWiki dump";
const JSON: &str = "JSON that is neither a list of records nor a record a line";

/// The first bytes of files that may hold long stretches of text.
const SIGNATURES: [(&[u8], &str); 22] = [
    (b"%PDF-", "a PDF"),
    (b"%!PS", "PostScript"),
    (b"\x89PNG", "an image"),
    (b"\xff\xd8\xff", "an image"),
    (b"GIF87a", "an image"),
    (b"GIF89a", "an image"),
    (b"\xd0\xcf\x11\xe0", "an old or encrypted office document, such as .xls, .doc or .msg"),
    (b"!BDN", "an Outlook mailbox"),
    (b"\0\0\0\x01Bud1", "a Finder file"),
    (b"SEMSPACE\x01", "a semspace artifact"),
    (b"Obj\x01", "an Avro file"),
    (b"ORC\n", "an ORC file"),
    (b"FEA1", "a Feather file of version 1"),
    (b"SQLite format 3\0", "an SQLite database"),
    (b"\x80\x02", "a Python pickle"),
    (b"\x80\x03", "a Python pickle"),
    (b"\x80\x04\x95", "a Python pickle"),
    (b"\x80\x05\x95", "a Python pickle"),
    (b"\x93NUMPY", "a NumPy array"),
    (b"\x89HDF", "an HDF5 file"),
    (b"X\n\0\0\0", "R's serialized data"),
    (b"RDX3\n", "R's serialized data"),
];

/// How structured text starts, less any white space before it.
const OPENINGS: [(&str, &str); 19] = [
    (r#"\[".*\]\r?\n\["#, JSON),
    (
        r"[0-9]+ *\n(?i:return-path|received|from|subject|content-type|mime-version|delivered-to): ",
        "a message of Apple Mail, which can export an mbox",
    ),
    (
        r#"((#|//|```).*\n\s*){1,5}\[\s*\{\s*""#,
        "JSON below a comment or a fence, which has to be removed",
    ),
    (r"(?i)(<\?xml[^>]*>\s*)?(<!--(?s:.*?)-->\s*)*<(!doctype\s+html|html|head>)", HTML),
    (r"(?i)<\?xml|<!doctype", XML),
    (r"<\?php", "a PHP script"),
    (r"\{\\rtf", "RTF"),
    (r#"\{\s*"|\[\s*\[\s*(["\[]|-?[0-9.]+,)|\[\s*-?[0-9.]+\s*(,\s*-?[0-9.]+\s*){3}"#, JSON),
    (r"\[?\{'[^'\n]+': ", "Python's notation for records, which is not JSON"),
    (r"BEGIN:V(CARD|CALENDAR)", "a calendar or an address book"),
    (r"-----BEGIN [A-Z ]+-----", "a key, a certificate or an encrypted message"),
    (r"(%.*\n\s*)*\\documentclass", "LaTeX"),
    (r"(%.*\n\s*)*@(?i:relation\s|(article|book|inproceedings|misc)\{)", "ARFF or BibTeX"),
    (r"WEBVTT|1\r?\n[0-9:,]{12} --> ", "a file of subtitles"),
    (
        r"(--.*\n\s*)*(-- (MySQL|MariaDB|PostgreSQL) .*dump|PRAGMA foreign_keys=|BEGIN TRANSACTION;)",
        "an SQL dump",
    ),
    (r"%YAML |%%MatrixMarket", "YAML or a matrix"),
    (r"version https://git-lfs\.", "a Git LFS pointer, whose file has not been fetched"),
    (r"TY  - [A-Z]+\r?\n", "a RIS bibliography"),
    (r"([A-Za-z0-9+/]{64,76}\r?\n){4}", "base64"),
];

/// Elements that text may start with and still be prose, which `clean` can free of them.
const PROSE_ELEMENTS: &str = "a article b blockquote body br center code div em font h1 h2 h3 h4 h5 h6 header hr i img \
    li main ol p pre s script section span strong style table td tr u ul unk";

/// The error for a file of this kind that was named outright.
pub fn refusal(kind: &str) -> Error {
    let remedy = match kind {
        BINARY_DATA => {
            "if it is text, save it as UTF-8 or name its encoding, as in `encoding = \"utf-16le\"`"
        }
        HTML => {
            "a server may have sent it in place of the file; if it is the right one, end its name in .html, or set `format = \"html\"`"
        }
        ARCHIVE => "unpack it",
        _ if kind.contains("office") => "save it as xlsx, ods, docx, CSV or text",
        _ if OPENINGS.iter().any(|&(_, known)| known == kind) => {
            "if it is the right file, convert it to text, CSV or JSON Lines; `format = \"plain\"` reads a corpus as it is"
        }
        _ => "if it is the right file, convert it to text, CSV, JSON Lines or Parquet",
    };
    Error::data(format!("this is {kind}, which cannot be read")).remedy(remedy)
}

/// What a file is, if it is not text.
pub fn binary_kind(head: &[u8]) -> Option<&'static str> {
    if let Some((_, kind)) = SIGNATURES.iter().find(|(start, _)| head.starts_with(start)) {
        return Some(kind);
    }
    // Some signatures are as short as `BM`, and so mean nothing in text.
    let has_controls = head.iter().take(512).any(is_control);
    let known = infer::get(head).filter(|_| has_controls).and_then(|found| {
        Some(match found.matcher_type() {
            infer::MatcherType::App => "a program",
            infer::MatcherType::Archive => ARCHIVE,
            infer::MatcherType::Audio => "sound",
            infer::MatcherType::Book | infer::MatcherType::Doc => "a book or an office document",
            infer::MatcherType::Font => "a font",
            infer::MatcherType::Image => "an image",
            infer::MatcherType::Video => "a video",
            _ => return None,
        })
    });
    known.or(is_binary(head).then_some(BINARY_DATA))
}

/// What a text is, if it has a structure that would become words. Ask once no format has recognized it.
pub fn structured_kind(head: &str) -> Option<&'static str> {
    static PATTERNS: LazyLock<regex::RegexSet> = LazyLock::new(|| {
        let anchored = OPENINGS.map(|(pattern, _)| format!(r"\A(?:{pattern})"));
        regex::RegexSet::new(anchored).expect("the patterns are valid")
    });
    let head = head.trim_start();
    let is_string = |line: &str| serde_json::from_str::<String>(line).is_ok();
    match PATTERNS.matches(head).into_iter().next() {
        Some(index) => Some(OPENINGS[index].1),
        None if is_bare_xml(head) => Some(XML),
        None => (head.contains("\\u") && head.lines().take(20).all(is_string)).then_some(JSON),
    }
}

/// Whether a text is XML without its declaration.
fn is_bare_xml(head: &str) -> bool {
    static ROOT: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\A<([A-Za-z_][A-Za-z0-9_:.-]*)[^<>]*>[ \t\r\n]*<[A-Za-z!]")
            .expect("the pattern is valid")
    });
    let is_of_prose =
        |name: &str| PROSE_ELEMENTS.split(' ').any(|it| it.eq_ignore_ascii_case(name));
    head.starts_with('<')
        && head.contains("</")
        && ROOT.captures(head).is_some_and(|root| !is_of_prose(&root[1]))
}

/// Whether a byte has no place in text. Escape turns up in logs.
pub fn is_control(byte: &u8) -> bool {
    matches!(byte, 0..=8 | 14..=26 | 28..=31)
}

pub fn is_binary(bytes: &[u8]) -> bool {
    let controls = bytes.iter().filter(|byte| is_control(byte)).count();
    controls > 3 && controls * 20 > bytes.len()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn structure_is_told_from_prose_that_only_starts_like_it() {
        for (text, kind) in [
            ("<DOC>\n<DOCNO>1</DOCNO>", XML),
            ("<!-- saved -->\n<HTML><p>a", HTML),
            ("[[1, \"a\"], [2, \"b\"]]", JSON),
            ("{\n  \"cells\": []\n}", JSON),
            ("% paper\n\\documentclass{article}", "LaTeX"),
            ("1\n00:00:01,000 --> 00:00:02,000\nHello", "a file of subtitles"),
        ] {
            assert_eq!(structured_kind(text), Some(kind), "{text}");
        }
        for text in
            ["<p><b>a</b> b</p>", "<unk> <unk> a", "[1] A note", "[[Link]] a", "BMW 3", "MZ"]
        {
            assert_eq!(structured_kind(text).or(binary_kind(text.as_bytes())), None, "{text}");
        }
    }
}
