//! How the formats whose records are converted are named and recognized.

use std::sync::LazyLock;

use regex::Regex;

use super::{Clues, Converter, ExtensionRole, Spec, jsonl, table};
use crate::input::archive::Package;
use crate::input::records::{self, Conversion, Request};
use crate::input::strays;
use crate::input::stream::Stream;
use crate::run::error::Result;

/// The converter in this module of `records`, or a refusal if the program lacks its library.
macro_rules! with_readers {
    ($module:ident, $what:literal) => {{
        #[cfg(feature = "readers")]
        let open = records::$module::open;
        #[cfg(not(feature = "readers"))]
        let open: Open = |_, _| Err(crate::input::features::needs_readers($what));
        open
    }};
}

type Open = fn(Stream, &Request) -> Result<Conversion>;

/// A format of text that becomes JSON Lines.
const fn text(
    extensions: &'static [&'static str],
    is_likely: fn(&Clues) -> bool,
    open: Open,
) -> Spec {
    Spec {
        extensions,
        converter: Some(Converter { is_likely, open, is_text: true }),
        ..Spec::new(jsonl::open)
    }
}

/// A binary format that becomes JSON Lines.
const fn binary(
    extensions: &'static [&'static str],
    is_likely: fn(&Clues) -> bool,
    open: Open,
) -> Spec {
    Spec {
        extension_role: ExtensionRole::Promise,
        converter: Some(Converter { is_likely, open, is_text: false }),
        ..text(extensions, is_likely, open)
    }
}

const fn workbook(spec: Spec) -> Spec {
    Spec { open: table::open, is_table: true, ..spec }
}

const fn one_document(spec: Spec) -> Spec {
    Spec { is_one_document: true, splits_records: true, ..spec }
}

pub const JSON: Spec = text(&[], is_json_list, records::json_list::open);
pub const PARQUET: Spec =
    binary(&["parquet"], is_parquet, with_readers!(parquet, "a Parquet file"));
pub const ARROW: Spec =
    binary(&["arrow", "arrows", "feather"], is_arrow, with_readers!(arrow, "an Arrow file"));
pub const XLSX: Spec = workbook(binary(
    &["xlsx", "xlsm"],
    |file| file.package == Some(Package::Xlsx),
    with_readers!(xlsx, "a workbook"),
));
pub const ODS: Spec = workbook(binary(
    &["ods"],
    |file| file.package == Some(Package::Ods),
    with_readers!(ods, "a workbook"),
));
pub const WARC: Spec = Spec {
    own_id: Some("id"),
    extension_role: ExtensionRole::Promise,
    ..text(&["warc", "wet"], is_warc, with_readers!(warc, "a WARC file"))
};
pub const MAIL: Spec =
    Spec { own_id: Some("id"), ..text(&["eml", "mbox"], is_mail, with_readers!(mail, "mail")) };
pub const HTML: Spec = one_document(text(&["html", "htm", "xhtml"], is_html, records::html::open));
pub const MARKDOWN: Spec = one_document(text(
    &["md", "markdown", "mdx", "rmd", "qmd"],
    is_markdown,
    with_readers!(markdown, "Markdown"),
));
pub const DOCX: Spec = one_document(binary(
    &["docx"],
    |file| file.package == Some(Package::Docx),
    with_readers!(docx, "a Word document"),
));

fn has_extension(file: &Clues, spec: &Spec) -> bool {
    spec.extensions.contains(&&*strays::ending(file.path))
}

fn is_markdown(file: &Clues) -> bool {
    has_extension(file, &MARKDOWN)
}

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is valid")
}

fn is_json_list(file: &Clues) -> bool {
    static START: LazyLock<Regex> =
        LazyLock::new(|| regex(r#"\A\[\s*(\{\s*["}]|"([^"\\\n]|\\.)*("\s*[,\]]|\z)|\]\s*\z)"#));
    let text = file.text.trim_start();
    // A list of tokens on each line is not one list of texts.
    let has_list_a_line =
        text.starts_with("[\"") && ["]\n[", "]\r\n["].iter().any(|it| text.contains(it));
    text.starts_with('[') && !has_list_a_line && START.is_match(text)
}

fn is_parquet(file: &Clues) -> bool {
    file.head.starts_with(b"PAR1")
        && file.head.get(4).is_none_or(|next| !next.is_ascii_graphic() && *next != b' ')
}

fn is_arrow(file: &Clues) -> bool {
    matches!(
        file.head,
        [b'A', b'R', b'R', b'O', b'W', b'1', 0, ..] | [0xff, 0xff, 0xff, 0xff, _, _, _, 0, ..]
    )
}

fn is_warc(file: &Clues) -> bool {
    file.head.starts_with(b"WARC/1.") || file.head.starts_with(b"WARC/0.")
}

/// A page under another name is more likely a server's answer in place of the file that was wanted.
fn is_html(file: &Clues) -> bool {
    let extension = strays::ending(file.path);
    HTML.extensions.contains(&extension.split('?').next().unwrap_or_default())
}

/// Whether a text starts with a message's headers. A file that is named as text needs one of MIME's, since any
/// letter can start with `From:` and `To:`.
fn is_mail(file: &Clues) -> bool {
    const USUAL: [&str; 6] = ["from", "date", "subject", "message-id", "received", "return-path"];
    const OF_MIME: [&str; 3] = ["mime-version", "content-transfer-encoding", "content-type"];
    let is_mbox = file.text.starts_with("From ");
    let lines = file.text.lines().skip(is_mbox.into()).take_while(|line| !line.trim().is_empty());
    let name = |line: &str| {
        let (name, _) = line.split_once(':')?;
        name.bytes()
            .all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
            .then(|| name.to_lowercase())
    };
    let names = Vec::from_iter(lines.filter(|line| !line.starts_with([' ', '\t'])).map_while(name));
    let count =
        |known: &[&str]| known.iter().filter(|&&it| names.iter().any(|name| name == it)).count();
    let is_in_maildir =
        file.path.parent().is_some_and(|folder| folder.ends_with("cur") || folder.ends_with("new"));
    let is_named_as_text = super::plain::SPEC.extensions.contains(&&*strays::ending(file.path));
    let signs = count(&USUAL) + count(&OF_MIME);
    match names.len() {
        0 => false,
        _ if has_extension(file, &MAIL) => true,
        _ if is_mbox || is_in_maildir && !is_named_as_text => signs > 0,
        _ => {
            signs >= 3
                && (count(&OF_MIME) > 0 || !is_named_as_text && !has_extension(file, &MARKDOWN))
        }
    }
}
