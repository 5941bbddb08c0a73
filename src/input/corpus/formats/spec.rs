//! What a format tells the rest of the program about itself.

use std::path::Path;
use std::sync::Arc;

use crate::input::archive::Package;
use crate::input::corpus::{Options, Parser};
use crate::input::records::{Conversion, Request};
use crate::input::stream::Stream;
use crate::run::error::Result;

/// All that is known of a format before any of its files is opened.
pub struct Spec {
    /// Makes the parser for a text that was recognized as this format, or that the user says has it.
    pub open: Open,
    /// How a text of this format is told from its start. Without it, the user has to name the format.
    pub recognition: Option<Recognition>,
    /// How a file is recognized and converted, if `open` gets it as JSON Lines or CSV.
    pub converter: Option<Converter>,
    /// The extensions of its files, in lower case. A file that has one and cannot be read counts as lost.
    pub extensions: &'static [&'static str],
    pub extension_role: ExtensionRole,
    /// Whether its words come with lemmas and parts of speech.
    pub is_tagged: bool,
    /// Whether its documents can have ids.
    pub has_ids: bool,
    /// The field of a converted record that is its id.
    pub own_id: Option<&'static str>,
    /// Whether a file is one record, and so is the document.
    pub is_one_document: bool,
    /// Whether it has delimited rows, with a header perhaps, and newlines within quotes.
    pub is_table: bool,
    /// Whether a record is known to be whole when its line ends, so that live input can be answered then.
    pub has_line_records: bool,
    /// Whether a record with fields is handed on as several lines, each of which can be a document.
    pub splits_records: bool,
}

type Open = fn(&Head, &Options) -> Result<Detected>;

impl Spec {
    /// A format of untagged text with ids, which is read only where the user names it.
    pub const fn new(open: Open) -> Self {
        Self {
            open,
            recognition: None,
            converter: None,
            extensions: &[],
            extension_role: ExtensionRole::Ignored,
            is_tagged: false,
            has_ids: true,
            own_id: None,
            is_one_document: false,
            is_table: false,
            has_line_records: false,
            splits_records: false,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Recognition {
    /// Formats are tried from the lowest rank up, so a loose test needs a high one.
    pub rank: u8,
    pub is_likely: fn(head: &str) -> bool,
}

/// What a file's extension counts for, when no format recognizes the file's content.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ExtensionRole {
    Ignored,
    /// The file is read as a table, even if it has one column or no header.
    Hint,
    /// The file should have held this format's records, so it is not read as plain text.
    Promise,
}

/// The start of a text, from which its format is told.
pub struct Head<'a> {
    pub text: &'a str,
    /// Whether the file has no more than `text`.
    pub is_all: bool,
    /// Whether `text` is just the first lines of a pipe.
    pub is_live: bool,
    pub path: &'a Path,
}

/// What a text turns out to be.
pub enum Detected {
    Known(Arc<dyn Parser>),
    /// Text that would put markup in the vocabulary if it were read as plain. The string says what it is.
    Foreign(&'static str),
    /// The head does not hold enough whole records. This parser can only describe the file.
    NeedsMore(Arc<dyn Parser>),
}

#[derive(Clone, Copy)]
pub struct Converter {
    pub is_likely: fn(&Clues) -> bool,
    pub open: fn(Stream, &Request) -> Result<Conversion>,
    /// Whether the file is text, which can have an encoding.
    pub is_text: bool,
}

/// What is known of a file before it is decoded.
pub struct Clues<'a> {
    pub head: &'a [u8],
    /// The start of `head` as text.
    pub text: &'a str,
    pub path: &'a Path,
    pub package: Option<Package>,
}
