//! Leaves out the records that a later one replaces, those that `where` filters, and those outside the sample.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::emptying::{self, Keep, Marks};
use super::records::{self, Id, RecordFile};
use crate::run::Run;
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};
use crate::store::{Container, Writer};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Selection {
    pub unique: bool,
    pub sample: f64,
    pub seed: u64,
}

pub fn write(
    run: &Run,
    shards: &[PathBuf],
    files: &[RecordFile],
    selection: Selection,
    out: Writer,
) -> Result<()> {
    let folder = run.temporary_folder()?;
    let mut marks = Marks::default();
    let mut unsampled = Marks::default();
    let path = folder.path().join("ids");
    let mut documents = 0;
    let mut ledger = Ledger::default();
    let mut ids = Writer::temporary(&path, &run.scratch)?;
    ids.begin::<u128>("hashes")?;
    let mut has_ids = false;
    for record in records::read(files) {
        // A record is in the sample by its id, so it stays there as the corpus grows.
        let record = record?;
        let mut hasher = blake3::Hasher::new();
        let has_id = matches!(&record.id, Id::Given(id) if !id.is_empty());
        let key = if has_id { &record.id } else { &Id::Position }.text(documents);
        let digest = hasher.update(&selection.seed.to_le_bytes()).update(key.as_bytes()).finalize();
        let [hash, draw]: [u128; 2] = bytemuck::cast(*digest.as_bytes());
        has_ids |= has_id;
        ids.append(&[if has_id && selection.unique { hash } else { 0 }])?;
        if record.is_filtered {
            marks.set(documents);
        } else if draw as f64 > selection.sample * u128::MAX as f64 {
            unsampled.set(documents);
        }
        documents += 1;
        run.check()?;
    }
    if selection.unique && documents > 0 && !has_ids {
        return Err(Error::usage("`unique` cannot apply, since no document has an id")
            .remedy("name the field in `id`, or use `deduplicate` to compare the texts"));
    }
    ids.finish("hashes", &())?;
    let replaced = emptying::repeats(run, &Container::open(&path)?, Keep::Last)?;
    for (some, event) in
        [(replaced, Event::ReplacedRecords), (unsampled, Event::UnsampledDocuments)]
    {
        some.account(event, &mut ledger);
        marks.add(&some);
    }
    if documents > 0 && (0..documents).all(|document| marks.has(document)) {
        return Err(Error::data(format!("none of the {documents} documents is left"))
            .remedy("check the names and values in `where` with `semspace tokens FILE --where …`, or raise `sample`"));
    }
    emptying::write(run, shards, &marks, &ledger, out)
}
