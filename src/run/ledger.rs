//! The account of what was read, and of everything that was repaired or skipped on the way.
//!
//! It goes into logs and releases, so it gives locations and causes, and never a record's text.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[cfg(feature = "train")]
pub use super::accounting::{MAX_BAD_SHARE, UNDECODABLE};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Event {
    RepairedBytes,
    /// Only the manifests of 0.1.0 have it.
    LegacyBytes,
    SkippedFiles,
    UnchosenMembers,
    TitleRows,
    UnscoredPairs,
    MendedRecords,
    ChosenFields,
    BadRecords,
    Redirects,
    OtherNamespaces,
    UnknownTags,
    EmptyDocuments,
    DuplicateDocuments,
    StaleDownloads,
    RepeatedKeys,
    EmptyKeys,
    ControlsInKeys,
    UnannotatedSentences,
    MissingIds,
    MissingFields,
    FilteredRecords,
    ReplacedRecords,
    UnsampledDocuments,
    GuessedScores,
    UnorderedValues,
    GrowingFiles,
    MalformedValues,
    BinaryLines,
    LostFiles,
    CleanedMarkup,
    CleanedQuotes,
    CleanedAddresses,
    CleanedPatterns,
    RecordsWithoutText,
    UnjoinedDocuments,
}

/// How often an event happened, and where it first did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub count: u64,
    /// The file's name. Cached stages know their input by content alone, so the name is added when
    /// the ledger is used.
    pub file: String,
    pub line: Option<u64>,
    /// The cause, or the name of the field or the member concerned.
    #[serde(rename = "example")]
    pub detail: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Ledger {
    pub files: u64,
    /// The bytes that were read, after decompression.
    pub bytes: u64,
    /// The bytes that were in bad records, or were no text.
    #[serde(skip_serializing_if = "is_zero")]
    pub lost_bytes: u64,
    /// The units that can be bad: lines, rows, objects or pages.
    pub records: u64,
    pub documents: u64,
    pub sentences: u64,
    pub tokens: u64,
    pub events: BTreeMap<Event, Entry>,
    /// Whether any record has each field that the user named.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub named_fields: BTreeMap<String, bool>,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}
