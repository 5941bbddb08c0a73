//! The formats of corpora.
//!
//! A format's module holds all that is particular to it: a [`Parser`](super::Parser), and a [`Spec`] that says how its
//! files are named and recognized. A line in the table below registers it.

mod conllu;
mod europarl;
mod jsonl;
mod mediawiki;
mod parquet;
mod plain;
mod table;
mod wacky;
mod wikiextractor;

// What several formats share.
mod articles;
mod language_marks;
mod spec;
mod wikitext;

use std::path::Path;

use serde::{Deserialize, Serialize};

pub use self::conllu::Conllu;
pub(super) use self::jsonl::is_error_answer;
pub use self::jsonl::{JsonRecord, is_object};
pub(super) use self::spec::{
    Binary, Detected, ExtensionRole, Head, OpenedRows, Recognition, RowSource, Spec,
};
pub(super) use self::table::open as open_table_or_plain;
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
    Parquet => parquet::SPEC,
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

    /// The reader of the binary format that starts with these bytes.
    pub(super) fn binary_reader(head: &[u8]) -> Option<Binary> {
        let mut readers = Self::ALL.iter().filter_map(|format| format.spec().binary);
        readers.find(|reader| (reader.is_likely)(head))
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
