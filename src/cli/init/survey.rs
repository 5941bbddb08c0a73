//! Looks at the start of a user's files, to write a pipeline that suits them.

use std::path::{Path, PathBuf};

use serde::Serialize;

use crate::input::corpus::{Description, Format, Limits, Part, Suggestion};
use crate::input::files::{self, Found, How};
use crate::run::error::{Error, IoContext, Result};
use crate::run::ledger::{Ledger, MAX_BAD_SHARE};
use crate::train::corpus::documents::{Documents, Place, Reading, Unit};

/// Of each thing that the user names, this many files are looked at, and this much of their text.
const SAMPLE_FILES: usize = 100;
const SAMPLE_BYTES: u64 = 16 << 20;

/// Files that are read alike. The counts are estimates.
#[derive(Serialize)]
pub struct Survey {
    pub name: String,
    pub files: Vec<String>,
    pub format: Format,
    pub document: Option<Unit>,
    /// The field that is read, and then the others that could be.
    pub fields: Vec<String>,
    #[serde(flatten)]
    pub suggestion: Suggestion,
    pub tokens: u64,
    pub documents: u64,
    #[serde(skip)]
    pub is_tagged: bool,
    /// A member of an archive, as an example.
    #[serde(skip)]
    pub member: Option<String>,
}

struct Nowhere;

impl Documents for Nowhere {
    fn document(&mut self, _: Place, _: Option<&str>) {}

    fn token(&mut self, _: &str, _: bool) {}
}

/// What the start of some files holds, when they are read in one way.
#[derive(Default)]
struct Sample {
    ledger: Ledger,
    /// Of the files as they are on disk.
    bytes: u64,
    descriptions: Vec<Description>,
    member: Option<String>,
}

impl Sample {
    fn take(files: &[Found], reading: &Reading) -> Result<Self> {
        let mut sample = Self::default();
        for file in files.iter().step_by(files.len().div_ceil(SAMPLE_FILES)) {
            let enough = sample.ledger.bytes + SAMPLE_BYTES / files.len().min(8) as u64;
            let read_bytes = sample.read(file, reading, enough)?;
            sample.bytes += read_bytes.unwrap_or_else(|| size(file));
            if sample.ledger.bytes >= 2 * SAMPLE_BYTES {
                break;
            }
        }
        Ok(sample)
    }

    /// Reads until the sample has `enough` text. If the file does not end before that, this returns how many of its
    /// bytes on disk it took.
    fn read(&mut self, file: &Found, reading: &Reading, enough: u64) -> Result<Option<u64>> {
        let chunks = reading.open(file, Limits::unbounded(1), &mut Ledger::default())?;
        let mut read_bytes = 0;
        for chunk in chunks.into_iter().flatten() {
            let chunk = chunk?;
            self.ledger.merge(reading.read(&chunk, &mut Nowhere)?.in_file(&file.path));
            for origin in chunk.origins() {
                if !self.descriptions.contains(&origin.description) {
                    self.descriptions.push(origin.description.clone());
                }
                self.member =
                    origin.member.as_ref().map(|name| name.to_string_lossy()[1..].to_owned());
            }
            read_bytes += chunk.advance;
            if self.ledger.bytes >= enough {
                return Ok(Some(read_bytes));
            }
        }
        Ok(None)
    }
}

fn size(file: &Found) -> u64 {
    file.path
        .metadata()
        .ok()
        .filter(|_| !matches!(file.how, How::Stray(_)))
        .map_or(0, |metadata| metadata.len())
}

pub fn survey(patterns: &[PathBuf], reading: &Reading) -> Result<Vec<Survey>> {
    let mut surveys = Vec::<Survey>::new();
    let mut reading = reading.clone();
    reading.options.guess = true;
    for pattern in patterns {
        let mut new = Survey::of(pattern, &reading)?;
        let is_alike = |old: &&mut Survey| {
            (old.format, old.document, old.fields.first(), &old.suggestion.sheet)
                == (new.format, new.document, new.fields.first(), &new.suggestion.sheet)
        };
        if let Some(old) = surveys.iter_mut().find(is_alike) {
            old.files.append(&mut new.files);
            old.suggestion.restrict_to(&new.suggestion);
            old.tokens += new.tokens;
            old.documents += new.documents;
            continue;
        }
        if surveys.iter().any(|old| old.name == new.name) {
            new.name = format!("{}_{}", new.name, surveys.len() + 1);
        }
        surveys.push(new);
    }
    Ok(surveys)
}

impl Survey {
    fn of(pattern: &Path, reading: &Reading) -> Result<Self> {
        let files = files::expand(Path::new(""), pattern)?;
        let absolute = std::path::absolute(pattern).cannot("find", pattern)?;
        let Some(path) = absolute.to_str().filter(|_| pattern != Path::new("-")) else {
            return Err(Error::usage("a pipeline cannot name this input")
                .file(pattern)
                .remedy("save it under a name in UTF-8"));
        };
        let mut sample = Sample::take(&files, reading)?;
        sample.ledger.check_records(MAX_BAD_SHARE)?;
        let Some(description) =
            sample.descriptions.first().filter(|_| sample.ledger.tokens > 0).cloned()
        else {
            return Err(Error::data("there is no text in this")
                .file(pattern)
                .remedy("see what it holds with `semspace tokens`"));
        };
        let mut document = reading.document;
        if document.is_none() && description.natural == Part::Line && sample.descriptions.len() == 1
        {
            let by_blocks =
                Sample::take(&files, &Reading { document: Some(Unit::Block), ..reading.clone() })?;
            let Ledger { files, documents: blocks, bytes, .. } = by_blocks.ledger;
            (document, sample.ledger.documents) = if files >= 10 && bytes / files < 200_000 {
                (Some(Unit::File), files)
            } else if description.format == Format::Plain
                && blocks >= 10 * files
                && bytes / blocks < 200_000
            {
                (Some(Unit::Block), blocks)
            } else {
                (Some(Unit::Line), sample.ledger.documents)
            };
        }
        let scale = files.iter().map(size).sum::<u64>() as f64 / sample.bytes.max(1) as f64;
        let scaled = |count: u64| (count as f64 * scale).ceil() as u64;
        let stem = absolute.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
        let name = stem
            .split(|c: char| !c.is_ascii_alphanumeric())
            .find(|part| !part.is_empty())
            .unwrap_or("text");
        let is_uniform = sample.descriptions.iter().all(|other| {
            other.fields.is_empty() || other.fields.first() == description.fields.first()
        });
        let mut suggestion = description.suggestion.clone();
        sample.descriptions.iter().for_each(|other| suggestion.restrict_to(&other.suggestion));
        Ok(Self {
            suggestion,
            name: name[..name.len().min(40)].to_owned(),
            files: vec![path.to_owned()],
            format: description.format,
            is_tagged: description.is_tagged(),
            document,
            fields: if is_uniform { description.fields } else { Vec::new() },
            tokens: scaled(sample.ledger.tokens),
            documents: scaled(sample.ledger.documents),
            member: sample.member,
        })
    }
}
