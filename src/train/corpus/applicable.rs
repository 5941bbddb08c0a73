//! Refuses the keys that apply to none of a corpus's files, where they would otherwise be ignored.

use crate::input::corpus::{Chunks, Format, Options};
use crate::run::error::{Error, Result};

/// What some of a corpus's files have. An archive or an empty file may have anything.
#[derive(Clone, Copy, Default)]
pub struct FileTraits {
    has_fields: bool,
    has_ids: bool,
    has_rows: bool,
    has_sheets: bool,
    has_encoding: bool,
    has_members: bool,
    /// Whether one is known to be plain text, which does not show where its documents end.
    pub has_plain_text: bool,
}

impl FileTraits {
    pub const ANY: Self = Self {
        has_fields: true,
        has_ids: true,
        has_rows: true,
        has_sheets: true,
        has_encoding: true,
        has_members: true,
        has_plain_text: false,
    };

    pub fn of(file: &Chunks) -> Self {
        let Some(origin) = file.origin().filter(|origin| !origin.is_blank) else {
            return Self::ANY;
        };
        let description = &origin.description;
        Self {
            has_fields: !description.fields.is_empty(),
            has_ids: description.has_ids(),
            has_rows: description.is_table(),
            has_sheets: description.has_sheets(),
            has_encoding: !description.is_binary(),
            has_members: false,
            has_plain_text: description.format == Format::Plain,
        }
    }

    pub fn add(&mut self, other: Self) {
        self.has_fields |= other.has_fields;
        self.has_ids |= other.has_ids;
        self.has_rows |= other.has_rows;
        self.has_sheets |= other.has_sheets;
        self.has_encoding |= other.has_encoding;
        self.has_members |= other.has_members;
        self.has_plain_text |= other.has_plain_text;
    }

    /// Refuses the first key that no file can use. Call it once the traits of all the files have been
    /// added.
    pub fn check(self, options: &Options) -> Result<()> {
        let labelling = &options.labelling;
        let keys = [
            ("text", !options.text.is_empty() && !self.has_fields, "has fields"),
            ("unique", labelling.takes_own_ids && !self.has_ids, "has ids"),
            ("header", options.header.is_some() && !self.has_rows, "is a table"),
            ("sheet", options.sheet.is_some() && !self.has_sheets, "is a workbook"),
            ("encoding", options.encoding.is_some() && !self.has_encoding, "has a choice of one"),
            ("members", !options.members.is_empty() && !self.has_members, "is an archive"),
        ];
        for (key, is_useless, need) in keys {
            if is_useless {
                return Err(Error::usage(format!("`{key}` cannot apply, since no file {need}"))
                    .remedy(format!(
                        "leave `{key}` out, or set `format` if the files were misread"
                    )));
            }
        }
        Ok(())
    }
}
