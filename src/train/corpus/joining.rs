//! Gives records the fields that a table of metadata or their files' paths have for them.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

pub use super::metadata::Columns;
use super::metadata::{Metadata, READER_MEMORY};
use super::path_pattern::PathPattern;
use super::records::{self, Id, Record, Summary};
use crate::input::corpus::{Condition, Notation, Verdict};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::store::Writer;
use crate::train::inputs::Inputs;
use crate::train::stage::{Descriptor, Stage};

/// The role of the table among the stage's files.
pub const METADATA: &str = "metadata";

type Fields = Map<String, Value>;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Joining {
    pub columns: Option<Columns>,
    pub pattern: Option<PathPattern>,
    /// Those of `where` that are on these fields.
    pub conditions: Vec<Condition>,
    pub notation: Notation,
}

impl Joining {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        let of_table = self.columns.iter().flat_map(|columns| &columns.fields);
        of_table.chain(self.pattern.iter().flat_map(|pattern| &pattern.names))
    }
}

/// Writes the records of all the corpus's files as one file.
#[derive(Serialize, Deserialize)]
pub struct JoinFields {
    pub joining: Joining,
    /// The whole path or the address of each file. The stage's key has to depend on them.
    pub paths: Vec<String>,
}

#[typetag::serde]
impl Stage for JoinFields {
    fn descriptor(&self) -> Descriptor {
        Descriptor::of_corpus("fields", 1)
    }

    fn settings(&self) -> Value {
        json!(self.joining)
    }

    fn need(&self, _: &Run, inputs: &Inputs) -> Result<Need> {
        let longest =
            inputs.records.iter().filter_map(|file| Some(file.summary().ok()?.longest)).max();
        let table: u64 = inputs.files.iter().map(|file| file.bytes()).sum();
        let fixed = 4 * MIB + 4 * longest.unwrap_or(0) + READER_MEMORY + 8 * table as usize;
        Ok(Need { fixed, per_worker: 0 })
    }

    fn run(&self, run: &Run, inputs: &Inputs, mut out: Writer) -> Result<()> {
        let table = self.joining.columns.as_ref().zip(inputs.files.first());
        let table =
            table.map(|(columns, file)| Metadata::read(run, &file.path, columns)).transpose()?;
        let mut joiner = Joiner::new(&self.joining, table);
        let mut summary = Summary::default();
        let mut line = Vec::new();
        out.begin::<u8>("records")?;
        for (file, path) in inputs.records.iter().zip(&self.paths) {
            summary.text_fields.extend(file.summary()?.text_fields);
            summary.text_fields.dedup();
            joiner.enter(path.clone());
            for record in records::read(std::slice::from_ref(file)) {
                let mut record = record?;
                if let Some(member) = record.member.take() {
                    joiner.enter(format!("{path}{member}"));
                }
                joiner.join(&mut record)?;
                line.clear();
                records::add_line(record, usize::MAX, &mut line);
                summary.longest = summary.longest.max(line.len());
                out.append(&line)?;
                run.check()?;
            }
        }
        out.finish("records", &Summary { ledger: joiner.finish()?, ..summary })
    }
}

struct Joiner<'a> {
    joining: &'a Joining,
    table: Option<Metadata>,
    /// The path of the open file or member, and what the table and the pattern have for it.
    path: String,
    of_table: Option<Fields>,
    of_pattern: Option<Fields>,
    position: usize,
    /// For the table and for the pattern: whether any document has fitted it, and the first that has not.
    fits: [(bool, Option<String>); 2],
    ledger: Ledger,
}

impl<'a> Joiner<'a> {
    fn new(joining: &'a Joining, table: Option<Metadata>) -> Self {
        Self {
            joining,
            table,
            path: String::new(),
            of_table: None,
            of_pattern: None,
            position: 0,
            fits: Default::default(),
            ledger: Ledger::default(),
        }
    }

    fn enter(&mut self, path: String) {
        self.of_table = self.table.as_ref().and_then(|table| table.of_path(&path));
        self.of_pattern = self.joining.pattern.as_ref().and_then(|pattern| pattern.fields(&path));
        self.path = path;
    }

    fn join(&mut self, record: &mut Record) -> Result<()> {
        let Joining { pattern, conditions, notation, .. } = self.joining;
        let id = record.id.text(self.position).into_owned();
        self.position += 1;
        if record.is_filtered {
            return Ok(());
        }
        // A position is no id: a table's 1, 2, 3 may count in another order.
        let by_id = |table: &Metadata| (record.id != Id::Position).then(|| table.of_id(&id))?;
        let of_table = self.table.as_ref().map(|it| by_id(it).or_else(|| self.of_table.clone()));
        let of_pattern = pattern.as_ref().map(|_| self.of_pattern.clone());
        record.fields.extend(self.joining.names().map(|name| (name.clone(), Value::Null)));
        let mut is_unjoined = false;
        for (found, (has_fitted, first_miss)) in
            [of_table, of_pattern].into_iter().zip(&mut self.fits)
        {
            match found {
                Some(Some(fields)) => {
                    *has_fitted = true;
                    record.fields.extend(fields);
                }
                Some(None) => {
                    is_unjoined = true;
                    first_miss.get_or_insert_with(|| match record.id {
                        Id::Position => format!("which has no id and is in {}", self.path),
                        _ => format!("which has the id {id:?} and is in {}", self.path),
                    });
                }
                None => {}
            }
        }
        if is_unjoined {
            self.ledger.record_file(Event::UnjoinedDocuments, self.path.as_ref(), "");
        }
        let of_document = |error: Error| error.about(format_args!("the document {id:?}"));
        let verdict = Condition::judge_all(conditions, |name| record.fields.get(name), notation)
            .map_err(of_document)?;
        if verdict == Verdict::Malformed {
            let error =
                Error::data("a field that `where` compares is no number, date or truth value");
            return Err(of_document(
                error.remedy("mend it in the table of `metadata`, or in the path"),
            ));
        } else if verdict != Verdict::Holds {
            record.is_filtered = true;
            self.ledger.record_file(Event::FilteredRecords, self.path.as_ref(), "");
        }
        Ok(())
    }

    fn finish(self) -> Result<Ledger> {
        let refusals = [
            (
                "has a row in `metadata`",
                "name the column of ids or of file names in `key`, and the documents' own ids in `id`",
            ),
            ("has a path that fits `path_fields`", "write the pattern as the path ends"),
        ];
        for (fits, (problem, remedy)) in self.fits.into_iter().zip(refusals) {
            if let (false, Some(first)) = fits {
                return Err(Error::data(format!(
                    "no document {problem}, not even the first, {first}"
                ))
                .remedy(remedy));
            }
        }
        Ok(self.ledger)
    }
}
