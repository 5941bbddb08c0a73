//! A table that has a row of fields for each document, under the document's id or the name of its file.

use std::collections::hash_map::Entry;
use std::path::Path;

use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use unicode_normalization::UnicodeNormalization;

use super::documents::Reading;
use super::transcript::{Heading, Piece, Transcriber};
use crate::input::corpus::{Labelling, Options};
use crate::input::files::{Found, How};
use crate::run::Run;
use crate::run::budget::MIB;
use crate::run::error::{Error, Result};

/// What it takes to read a table, apart from its rows.
pub const READER_MEMORY: usize = 32 * MIB;
/// What a row takes beside its text.
const ROW_BYTES: usize = 128;

#[derive(Clone, Serialize, Deserialize)]
pub struct Columns {
    pub key: String,
    pub fields: Vec<String>,
    pub encoding: Option<String>,
    pub sheet: Option<String>,
}

/// Each row's fields as JSON, by its key.
pub struct Metadata(HashMap<Box<str>, Box<str>>);

impl Metadata {
    pub fn read(run: &Run, path: &Path, columns: &Columns) -> Result<Self> {
        let Columns { key, fields, encoding, sheet } = columns.clone();
        let labelling = Labelling { id: Some(key.clone()), keep: fields, ..Labelling::default() };
        let options = Options { text: vec![key], labelling, encoding, sheet, ..Options::default() };
        let reading =
            &Reading { options: Options { has_no_text: true, ..options }, ..Reading::default() };
        let mut table = Self(HashMap::default());
        let mut bytes = READER_MEMORY;
        let transcriber =
            Transcriber { reading, sentence_break: b' ', as_written: true, workers: 1 };
        let files = [Found { path: path.into(), how: How::Named }];
        let read = transcriber.read(run, &files, |piece| {
            let Piece::Start(heading) = piece else { return Ok(()) };
            bytes += table.add(heading).map_err(|error| error.file(path))?;
            run.budget.require(bytes, "to hold the table of `metadata`")
        });
        let checked =
            read.and_then(|ledger| ledger.check_fields(|_| true).map_err(|it| it.file(path)));
        checked.map(|()| table).map_err(|error| error.about("`metadata`"))
    }

    /// Returns the memory that the row takes.
    fn add(&mut self, Heading { id, fields, fault }: Heading) -> Result<usize> {
        if let Some((line, why)) = fault.filter(|_| !id.is_empty() || fields.is_empty()) {
            return Err(Error::data(why)
                .line(line)
                .remedy("mend this row, or set `encoding` in `metadata`"));
        }
        let fields = Value::from(fields).to_string().into_boxed_str();
        let bytes = ROW_BYTES + id.len() + fields.len();
        match self.0.entry(normal(&id).into()) {
            _ if id.is_empty() => {}
            Entry::Vacant(free) => _ = free.insert(fields),
            Entry::Occupied(earlier) if *earlier.get() == fields => {}
            Entry::Occupied(_) => {
                return Err(Error::data(format!(
                    "two rows with different fields have the key {id:?}"
                ))
                .remedy("remove one, or name another column in `key`"));
            }
        }
        Ok(bytes)
    }

    pub fn of_id(&self, id: &str) -> Option<Map<String, Value>> {
        serde_json::from_str(self.0.get(&*normal(id))?).ok()
    }

    /// The row whose key is the longest end of the path, with or without its extensions.
    pub fn of_path(&self, path: &str) -> Option<Map<String, Value>> {
        let name = path.rfind('/').map_or(0, |slash| slash + 1);
        let dots = path[name..].rmatch_indices('.').map(|(dot, _)| name + dot);
        let ends = Vec::from_iter([path.len()].into_iter().chain(dots));
        let mut starts = [0].into_iter().chain(path.match_indices('/').map(|(slash, _)| slash + 1));
        starts.find_map(|start| ends.iter().find_map(|&end| self.of_id(&path[start..end])))
    }
}

/// A key as any system would write it. pandas writes `1.0` in a column of whole numbers that has a gap.
fn normal(key: &str) -> String {
    let key = key.strip_suffix(".0").filter(|whole| whole.parse::<i64>().is_ok()).unwrap_or(key);
    key.replace('\\', "/").trim_start_matches("./").nfc().collect()
}
