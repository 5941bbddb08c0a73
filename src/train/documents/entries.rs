//! The documents of a model's corpora, as their records tell of them.

use std::path::PathBuf;

use crate::models::index::{Description, Document, Reason};
use crate::run::budget::ByteSize;
use crate::run::error::{Error, Result};
use crate::train::corpus::emptying::Marks;
use crate::train::corpus::records::{self, Id, MAX_WHOLE_TEXT, Record};
use crate::train::inputs::CorpusDocuments;

/// A document that gets a row.
pub struct Entry {
    pub document: Document,
    pub has_tokens: bool,
    /// How many bytes of its text its corpus lets a search keep.
    pub kept_bytes: usize,
}

impl Entry {
    /// The text that a model learns from. A duplicate has none.
    pub fn text(&self) -> &str {
        if self.document.reason == Some(Reason::Duplicate) { "" } else { &self.document.text }
    }
}

/// The bytes of the longest record among those that have been read so far.
pub fn longest_record(sources: &[CorpusDocuments]) -> usize {
    let files = sources.iter().flat_map(|source| &source.records);
    files.filter_map(|file| file.summary().ok()).fold(1, |most, summary| most.max(summary.longest))
}

/// One for each document of the corpora, or None where it was left out.
pub fn entries(
    sources: &[CorpusDocuments],
) -> Result<impl Iterator<Item = Result<Option<Entry>>> + Send> {
    let marks = |path: &Option<PathBuf>| path.as_deref().map_or(Ok(Marks::default()), Marks::of);
    let marked = sources.iter().map(|it| Ok((it, marks(&it.selected)?, marks(&it.deduplicated)?)));
    let all = marked.collect::<Result<Vec<_>>>()?.into_iter().flat_map(
        |(source, left_out, duplicates)| {
            let kept_bytes = if source.is_excerpt_given { source.excerpt } else { usize::MAX };
            let mark =
                move |(at, record)| (record, left_out.has(at), duplicates.has(at), kept_bytes);
            records::read(&source.records).enumerate().map(mark)
        },
    );
    Ok(all.enumerate().map(|(position, (record, is_left_out, is_duplicate, kept_bytes))| {
        let Record { id, fields, text, has_tokens, is_filtered, is_bad } = record?;
        let reason =
            is_duplicate.then_some(Reason::Duplicate).or(is_bad.then_some(Reason::BadRecord));
        let document = Document { id: id.text(position).into(), fields, text, reason };
        Ok((!is_left_out && !is_filtered).then_some(Entry { document, has_tokens, kept_bytes }))
    }))
}

/// The documents that were not left out, for a stage that reads their whole texts.
pub fn whole_entries(
    sources: &[CorpusDocuments],
) -> Result<impl Iterator<Item = Result<Entry>> + Send> {
    let if_whole = |entry: Result<Entry>| match entry? {
        Entry { document, .. } if document.text.len() > MAX_WHOLE_TEXT => {
            let limit = ByteSize(MAX_WHOLE_TEXT as u64);
            Err(Error::data(format!("the document {:?} is longer than {limit}", document.id))
                .remedy(
                    "cut the corpus into smaller documents with `document`, or leave this one out",
                ))
        }
        entry => Ok(entry),
    };
    Ok(entries(sources)?.filter_map(Result::transpose).map(if_whole))
}

/// The warning for records that have fields, of which none is named as the id.
pub fn unnamed_ids(
    sources: &[CorpusDocuments],
    description: &Description,
) -> Result<Option<String>> {
    let first =
        sources.iter().flat_map(|source| records::read(&source.records)).next().transpose()?;
    let applies =
        !description.text_fields.is_empty() && first.is_some_and(|it| it.id == Id::Position);
    let warning = "its documents' ids are their positions from 1; `id` in the corpus's table names a field instead";
    Ok(applies.then(|| warning.into()))
}

pub fn describe(sources: &[CorpusDocuments]) -> Result<Description> {
    let mut description = Description {
        excerpt: sources.iter().map(|it| it.excerpt).min().unwrap_or(0),
        ..Description::default()
    };
    let add = |all: &mut Vec<String>, names: &[String]| {
        names.iter().for_each(|name| all.extend((!all.contains(name)).then(|| name.clone())));
    };
    for source in sources {
        add(&mut description.fields, &source.labelling.keep);
        add(&mut description.id_fields, source.labelling.id.as_slice());
        for file in &source.records {
            add(&mut description.text_fields, &file.summary()?.text_fields);
        }
    }
    Ok(description)
}
