//! The documents of a model's corpora, as their records tell of them.

use std::path::PathBuf;

use serde_json::{Value, json};

use crate::models::index::{Description, Document, Reason};
use crate::run::budget::ByteSize;
use crate::run::error::{Error, Result};
use crate::text::excerpt;
use crate::train::corpus::emptying::Marks;
use crate::train::corpus::records::{self, Id, MAX_WHOLE_TEXT, Record};
use crate::train::inputs::CorpusDocuments;

/// A document that gets a row.
pub struct Entry {
    pub document: Document,
    pub has_tokens: bool,
    /// Whether its text is its tokens, as that of a tagged corpus is.
    pub is_cut: bool,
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

/// One for each document of the corpora or for each of its passages, or None where a document was left out.
pub fn entries(
    sources: &[CorpusDocuments],
) -> Result<impl Iterator<Item = Result<Option<Entry>>> + Send> {
    let marks = |path: &Option<PathBuf>| path.as_deref().map_or(Ok(Marks::default()), Marks::of);
    let marked = sources.iter().map(|it| Ok((it, marks(&it.selected)?, marks(&it.deduplicated)?)));
    let all = marked.collect::<Result<Vec<_>>>()?.into_iter().flat_map(
        |(source, left_out, duplicates)| {
            let mark = move |(at, record)| (source, record, left_out.has(at), duplicates.has(at));
            records::read(&source.records).enumerate().map(mark)
        },
    );
    Ok(all.enumerate().flat_map(|(position, (source, record, is_left_out, is_duplicate))| {
        let own = record.and_then(|record| match is_left_out {
            true => Ok(vec![None]),
            false => of_record(source, record, position, is_duplicate),
        });
        own.map_or_else(|error| vec![Err(error)], |own| own.into_iter().map(Ok).collect())
    }))
}

fn of_record(
    source: &CorpusDocuments,
    record: Record,
    position: usize,
    is_duplicate: bool,
) -> Result<Vec<Option<Entry>>> {
    let Record { id, fields, text, has_tokens, is_cut, is_filtered, is_bad, .. } = record;
    let id = id.text(position).into_owned();
    let kept_bytes = if source.is_excerpt_given { source.excerpt } else { usize::MAX };
    let entry =
        |document| (!is_filtered).then_some(Entry { document, has_tokens, is_cut, kept_bytes });
    let reason = is_duplicate.then_some(Reason::Duplicate).or(is_bad.then_some(Reason::BadRecord));
    let whole = Document { id, fields, reason, ..Document::default() };
    let Some(passages) = source.passages else {
        return Ok(vec![entry(Document { text, ..whole })]);
    };

    check_length(&whole.id, &text)?;
    let parts = if is_duplicate { vec![&*text] } else { passages.of(&text, is_cut) };
    let limit = if source.are_whole { usize::MAX } else { source.excerpt };
    let of_part = |(text, part)| {
        entry(Document { text: excerpt(text, limit).into(), part: Some(part), ..whole.clone() })
    };
    Ok(parts.into_iter().zip(1..).map(of_part).collect())
}

fn check_length(id: &str, text: &str) -> Result<()> {
    if text.len() <= MAX_WHOLE_TEXT {
        return Ok(());
    }
    let limit = ByteSize(MAX_WHOLE_TEXT as u64);
    Err(Error::data(format!("the document {id:?} is longer than {limit}"))
        .remedy("cut the corpus into smaller documents with `document`, or leave this one out"))
}

/// The documents that were not left out, for a stage that reads their whole texts.
pub fn whole_entries(
    sources: &[CorpusDocuments],
) -> Result<impl Iterator<Item = Result<Entry>> + Send> {
    let if_whole =
        |entry: Entry| check_length(&entry.document.id, &entry.document.text).map(|()| entry);
    Ok(entries(sources)?.filter_map(Result::transpose).map(move |entry| if_whole(entry?)))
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
        has_passages: sources.iter().any(|it| it.passages.is_some()),
        ..Description::default()
    };
    let mut notations = sources.iter().map(|it| json!(it.labelling.notation));
    if let Some(Value::Object(first)) = notations.next()
        && notations.all(|other| other.as_object() == Some(&first))
    {
        description.notation = first;
    }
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
