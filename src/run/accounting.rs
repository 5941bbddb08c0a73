//! Keeps a [`Ledger`] while input is read, and checks that not too much was lost.

use std::fmt;
use std::path::Path;

use super::error::{Error, Result};
use super::ledger::{Entry, Event, Ledger};

/// The share of bad records that is tolerated, unless the user sets another.
pub const MAX_BAD_SHARE: f64 = 0.01;

/// Why a record is bad, if its bytes are not text in the file's encoding.
pub const UNDECODABLE: &str = "some bytes do not decode, as UTF-8 or as `encoding` says";

impl Event {
    fn describe(self) -> &'static str {
        match self {
            Self::RepairedBytes => "broken characters replaced",
            Self::LegacyBytes => "bytes read as Windows-1252",
            Self::SkippedFiles => "files skipped",
            Self::UnchosenMembers => "members of archives that are hidden, links or not chosen",
            Self::TitleRows => "titles and headers skipped",
            Self::UnscoredPairs => "rows without two texts and a gold score skipped",
            Self::MendedRecords => "records with NaN or half a surrogate pair mended",
            Self::ChosenFields => "files whose text field was chosen by its content",
            Self::BadRecords => "bad records skipped",
            Self::Redirects => "redirects skipped",
            Self::OtherNamespaces => "pages that are not articles skipped",
            Self::UnknownTags => "unknown tags read as `other`",
            Self::DuplicateDocuments => "duplicate documents emptied",
            Self::StaleDownloads => "earlier downloads used without a word from their server",
            Self::RepeatedKeys => "rows with the key of an earlier one skipped",
            Self::EmptyKeys => "rows without a key skipped",
            Self::ControlsInKeys => "keys with control characters repaired",
            Self::UnannotatedSentences => "sentences of CoNLL-U read without the annotator",
            Self::MissingIds => "records without an id",
            Self::MissingFields => "named fields that a record lacks",
            Self::FilteredRecords => "records that `where` leaves out",
            Self::ReplacedRecords => "records that a later one with the same id replaces",
            Self::UnsampledDocuments => "documents that `sample` leaves out",
            Self::GuessedScores => "tables whose gold score is in a column of no usual name",
            Self::UnorderedValues => "values that fail `where` since they are no number or date",
            Self::GrowingFiles => "growing files read up to their last whole record",
            Self::EmptyDocuments => "documents without a token",
            Self::MalformedValues => "bad records, with a value that `where` cannot read",
            Self::BinaryLines => "lines with zeros or binary data skipped",
            Self::LostFiles => "skipped files that should have held text",
            Self::CleanedMarkup => "bytes that the rule `html` removed",
            Self::CleanedQuotes => "bytes that the rule `quotes` removed",
            Self::CleanedAddresses => "bytes that the rule `addresses` removed",
            Self::RecordsWithoutText => "records of a crawl that are no page or text skipped",
            Self::UnjoinedDocuments => {
                "documents that get no fields from `metadata` or `path_fields`"
            }
            Self::CleanedPatterns => "bytes that `clean_patterns` removed",
        }
    }
}

impl Ledger {
    const DETAIL_CHARACTERS: usize = 120;

    pub fn record(&mut self, event: Event, count: u64, line: Option<u64>, detail: &str) {
        let entry = self.events.entry(event).or_insert_with(|| Entry {
            line,
            detail: detail.chars().take(Self::DETAIL_CHARACTERS).collect(),
            ..Entry::default()
        });
        entry.count += count;
    }

    pub fn count(&self, event: Event) -> u64 {
        self.events.get(&event).map_or(0, |entry| entry.count)
    }

    pub fn bad_record(&mut self, line: u64, bytes: usize, why: &str) {
        self.record(Event::BadRecords, 1, Some(line), why);
        self.lost_bytes += bytes as u64;
    }

    pub fn note_field(&mut self, name: &str, is_there: bool) {
        match self.named_fields.get_mut(name) {
            Some(was_there) => *was_there |= is_there,
            None => _ = self.named_fields.insert(name.into(), is_there),
        }
    }

    pub fn skip_file(&mut self, path: &Path, why: &str) {
        self.record_file(Event::SkippedFiles, path, why);
    }

    /// Records an event that concerns a whole file.
    pub fn record_file(&mut self, event: Event, path: &Path, why: &str) {
        let mut account = Self::default();
        account.record(event, 1, None, why);
        self.merge(account.in_file(path));
    }

    /// Fails if more than `max_share` of the records are bad.
    pub fn check_records(&self, max_share: f64) -> Result<()> {
        let broken = self.events.get(&Event::BadRecords);
        let malformed = self.events.get(&Event::MalformedValues);
        let count: u64 = broken.iter().chain(&malformed).map(|entry| entry.count).sum();
        let is_over = count as f64 > max_share * self.records.max(count) as f64;
        let Some(first) = broken.or(malformed).filter(|_| is_over) else { return Ok(()) };
        let (why, key) = match broken {
            Some(_) => (first.detail.clone(), "format"),
            None => (
                format!(
                    "`where` cannot read its `{}` as the number, date or truth that it compares",
                    first.detail
                ),
                "date_format",
            ),
        };
        let problem =
            format!("{count} of {} records are bad, and this is the first: {why}", self.records);
        let cure = cure(first).map_or(format!("mend them, check `{key}`"), str::to_owned);
        let remedy = format!("{cure}, or raise `max_bad_share` (now {max_share}) to skip them");
        Err(Error::data(problem).file(&first.file).line(first.line.unwrap_or(1)).remedy(remedy))
    }

    /// Fails if more than `max_share` of the files or of the bytes are lost. One bad record can hold most of a file.
    pub fn check_losses(&self, max_share: f64) -> Result<()> {
        let remedy = format!(
            "copy the text again, or raise `max_bad_share` (now {max_share}) to do without it"
        );
        let is_over = |lost: u64, all: u64| lost as f64 > max_share * all.max(lost) as f64;
        if let Some(first) = self.events.get(&Event::LostFiles)
            && is_over(first.count, self.files + first.count)
        {
            let lost = first.count;
            let all = self.files + first.count;
            let kind = &first.detail;
            let problem =
                format!("{lost} of {all} files are lost, and this is the first: it is {kind}");
            return Err(Error::data(problem).file(&first.file).remedy(remedy));
        }
        let causes =
            [(Event::BinaryLines, "zeros or binary data"), (Event::BadRecords, "a bad record")];
        let cause =
            causes.into_iter().find_map(|(event, what)| Some((self.events.get(&event)?, what)));
        let Some((first, what)) = cause.filter(|_| is_over(self.lost_bytes, self.bytes)) else {
            return Ok(());
        };
        let cause =
            if first.detail.is_empty() { String::new() } else { format!(": {}", first.detail) };
        let problem = format!(
            "{} of {} bytes are lost, first here in {what}{cause}",
            self.lost_bytes, self.bytes
        );
        let remedy = cure(first).map_or(remedy, str::to_owned);
        Err(Error::data(problem).file(&first.file).line(first.line.unwrap_or(1)).remedy(remedy))
    }

    /// Fails if no record has one of the named fields for which `is_needed` is true.
    pub fn check_fields(&self, is_needed: impl Fn(&str) -> bool) -> Result<()> {
        let lacking =
            self.named_fields.iter().find(|(name, is_there)| !**is_there && is_needed(name));
        let Some((name, _)) = lacking else { return Ok(()) };
        Err(Error::usage(format!("no record has the field `{name}`"))
                .remedy("check its spelling and its case, or leave it out; a nested text is named by its path, as in `post.body`"))
    }

    /// Names the file that these events happened in.
    pub fn in_file(mut self, path: &Path) -> Self {
        for entry in self.events.values_mut() {
            entry.file.insert_str(0, &path.to_string_lossy());
        }
        self
    }

    /// For a ledger whose lines were counted from a point of its file that has so many lines before it.
    pub fn after_lines(mut self, lines: u64) -> Self {
        for entry in self.events.values_mut() {
            entry.line = entry.line.map(|line| line + lines);
        }
        self
    }

    /// Adds the ledger of input that was read after this ledger's.
    pub fn merge(&mut self, later: Self) {
        self.files += later.files;
        self.bytes += later.bytes;
        self.lost_bytes += later.lost_bytes;
        self.records += later.records;
        self.documents += later.documents;
        self.sentences += later.sentences;
        self.tokens += later.tokens;
        for (name, &is_there) in &later.named_fields {
            self.note_field(name, is_there);
        }
        for (event, entry) in later.events {
            let count = entry.count;
            self.events.entry(event).or_insert(Entry { count: 0, ..entry }).count += count;
        }
    }

    /// Describes each kind of event that happened, in one line each.
    pub fn remarks(&self) -> impl Iterator<Item = String> {
        self.events.iter().map(|(event, entry)| format!("{}: {entry}", event.describe()))
    }
}

/// What mends records that are bad for want of the right encoding.
fn cure(first: &Entry) -> Option<&'static str> {
    (first.detail == UNDECODABLE)
        .then_some("name the file's encoding, as in `encoding = \"latin1\"` or --encoding latin1")
}

impl fmt::Display for Entry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, first at {}", self.count, self.file)?;
        if let Some(line) = self.line {
            write!(f, ":{line}")?;
        }
        if self.detail.is_empty() { Ok(()) } else { write!(f, " ({:?})", self.detail) }
    }
}
