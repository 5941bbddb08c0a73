//! The formats of corpora.
//!
//! A format's module holds all that is particular to it: a [`Parser`](super::Parser), and a [`Spec`] that says how its
//! files are named and recognized. A format whose records are converted has its converter in [`crate::input::records`]
//! instead of a parser, and its spec in `converted`. A line in the table below registers either.

mod conllu;
mod converted;
mod europarl;
mod jsonl;
mod mediawiki;
mod plain;
mod table;
mod wacky;
mod wikiextractor;

// What several formats share.
mod articles;
mod json_record;
mod language_marks;
mod spec;
mod wikitext;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::conllu::Conllu;
pub use self::json_record::{JsonRecord, is_object};
pub use self::jsonl::JsonLines;
pub(super) use self::jsonl::is_error_answer;
pub(super) use self::spec::{Clues, Converter, Detected, ExtensionRole, Head, Recognition, Spec};
pub(super) use self::table::open as open_table_or_plain;
pub use self::table::table_with_header;
use crate::input::strays;

/// Makes the enum [`Format`], and gives each variant its [`Spec`].
macro_rules! formats {
    ($($(#[$attribute:meta])* $variant:ident => $spec:path,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
        #[serde(rename_all = "snake_case")]
        #[value(rename_all = "snake_case")]
        pub enum Format {
            $($(#[$attribute])* $variant,)*
        }

        impl Format {
            const ALL: &[Self] = &[$(Self::$variant),*];

            pub(super) fn spec(self) -> &'static Spec {
                match self {
                    $(Self::$variant => &$spec,)*
                }
            }
        }
    };
}

// Users write a variant's name in snake case, and `--help` lists the formats in this order.
formats! {
    #[serde(alias = "text")]
    Plain => plain::SPEC,
    Europarl => europarl::SOURCE,
    EuroparlLines => europarl::LINES,
    Wacky => wacky::SPEC,
    Conllu => conllu::SPEC,
    Mediawiki => mediawiki::SPEC,
    Wikiextractor => wikiextractor::SPEC,
    Jsonl => jsonl::SPEC,
    Csv => table::CSV,
    Tsv => table::TSV,
    Json => converted::JSON,
    Parquet => converted::PARQUET,
    Arrow => converted::ARROW,
    Xlsx => converted::XLSX,
    Ods => converted::ODS,
    Warc => converted::WARC,
    Mail => converted::MAIL,
    Html => converted::HTML,
    Markdown => converted::MARKDOWN,
    Docx => converted::DOCX,
}

impl Format {
    /// The format that has the extension of this file among its own.
    pub(super) fn by_extension(path: &Path) -> Option<Self> {
        let extension = strays::ending(path);
        Self::ALL.iter().copied().find(|format| format.spec().extensions.contains(&&*extension))
    }

    /// The format that a file's name suggests. It only settles what the content leaves open: a
    /// table of one column, or one without a header.
    pub fn hinted_by(path: &Path) -> Option<Self> {
        Self::by_extension(path)
            .filter(|format| format.spec().extension_role == ExtensionRole::Hint)
    }

    /// The first format, by rank, that recognizes the start of a text.
    pub(super) fn by_content(head: &str) -> Option<Self> {
        let with_recognition = |&format: &Self| Some((format, format.spec().recognition?));
        let mut candidates = Vec::from_iter(Self::ALL.iter().filter_map(with_recognition));
        candidates.sort_by_key(|(_, recognition)| recognition.rank);
        let (format, _) =
            candidates.iter().find(|(_, recognition)| (recognition.is_likely)(head))?;
        Some(*format)
    }

    /// The format that a file is converted from, if any. A binary format goes by the file's own signature, and any
    /// other by what the user has `named`.
    pub(super) fn to_convert(clues: &Clues, named: Option<Self>) -> Option<(Self, Converter)> {
        let converters =
            Self::ALL.iter().filter_map(|&format| Some((format, format.spec().converter?)));
        let mut likely = converters.clone().filter(|(_, converter)| (converter.is_likely)(clues));
        let binary = likely.clone().find(|(_, converter)| !converter.is_text);
        match named {
            None => binary.or_else(|| likely.next()),
            // Users call JSON Lines `json` too.
            Some(Self::Json | Self::Jsonl) => {
                binary.or_else(|| likely.find(|&(format, _)| format == Self::Json))
            }
            Some(named) => {
                binary.or_else(|| converters.clone().find(|&(format, _)| format == named))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    #[test]
    fn no_two_formats_share_a_rank_or_an_extension() {
        let mut ranks = HashSet::new();
        let mut extensions = HashSet::new();
        for format in Format::ALL {
            let spec = format.spec();
            assert!(spec.recognition.is_none_or(|it| ranks.insert(it.rank)), "{format:?}");
            assert!(spec.extensions.iter().all(|it| extensions.insert(it)), "{format:?}");
        }
    }
}
