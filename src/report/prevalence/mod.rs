//! Each topic's share of a model's documents, by the fields that those keep.

mod groups;
mod intervals;

use std::collections::BTreeMap;

use foldhash::HashMap;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use serde_json::{Value, json};
use unicode_normalization::UnicodeNormalization;

pub use self::groups::{Grouping, Key, Unit};
pub use self::intervals::Estimate;
use self::intervals::{POOLS, Pool};
use super::table::Table;
use crate::input::corpus::{Notation, as_text};
use crate::models::Artifact;
use crate::models::index::Index;
use crate::run::error::{Error, Result};
use crate::run::random::{self, Purpose};

/// The most groups times topics.
const MAX_ESTIMATES: usize = 1_000_000;
const COLUMNS: [&str; 8] =
    ["topic", "topic_label", "share", "low", "high", "documents", "rows", "tokens"];

/// What counts once in a mean.
#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Weight {
    /// Each row: a passage, or a document that is not cut
    Rows,
    /// Each token that the model knows
    Tokens,
    /// Each whole document
    Documents,
}

/// The values that a model's whole documents have in one field.
pub struct Column {
    /// The different ones, as text.
    pub values: Vec<String>,
    /// Each document's index among them.
    indices: Vec<u32>,
}

/// A model's whole documents.
pub struct Documents<'a> {
    index: &'a Index<'a>,
    /// Each one's first row.
    starts: Vec<u32>,
}

/// The documents of a group that have a vector.
#[derive(Default)]
pub struct Group {
    pub keys: Vec<Key>,
    pub documents: usize,
    rows: usize,
    tokens: u64,
    pools: Vec<Pool>,
    /// The pools that its next documents go to. Each gets one before any gets another.
    turns: Vec<u8>,
    pub estimates: Vec<Estimate>,
}

/// A tidy table, with a row for each group and topic. `by` has texts such as `party` and `date:month`.
pub fn table(
    model: &Artifact,
    by: &[String],
    weight: Weight,
    notation: &Notation,
) -> Result<Table> {
    model.topic_counts()?;
    let index =
        Index::of(model).map_err(|error| error.remedy("build it with `documents = true`"))?;
    let parse = |text: &String| Grouping::parse(text, &index.description.fields);
    let by: Vec<_> =
        by.iter().map(parse).collect::<Result<_>>().map_err(|it| it.file(model.file.path()))?;
    let documents = Documents::of(&index)?;
    let notation = &notation.or_that_of(&index.description);
    let mut columns = Vec::new();
    for Grouping { field, unit } in &by {
        let column = documents.column(field)?;
        let keys = unit.keys(&column.values, notation).and_then(|keys| {
            match keys.iter().all(|key| *key == Key::Missing) {
                true => Err(Error::data("no document has such a value")
                    .remedy("see the values with `semspace export --format csv`")),
                false => Ok(keys),
            }
        });
        columns.push((
            column,
            keys.map_err(|error| error.about(format_args!("the field `{field}`")))?,
        ));
    }
    let labels = model.labels()?.unwrap_or_default();
    let mut table = Table::new(by.iter().map(|it| &*it.field), &COLUMNS);
    for group in documents.prevalence(&columns, weight)? {
        for (topic, Estimate { share, interval }) in group.estimates.iter().enumerate() {
            let [low, high] = [0, 1].map(|end| json!(interval.map(|ends| ends[end])));
            let label = json!(labels.get(topic));
            let sizes = [json!(group.documents), json!(group.rows), json!(group.tokens)];
            let own = [json!(topic), label, json!(share), low, high].into_iter().chain(sizes);
            table.rows.push(group.keys.iter().map(Key::to_value).chain(own).collect());
        }
    }
    Ok(table)
}

impl<'a> Documents<'a> {
    pub fn of(index: &'a Index<'a>) -> Result<Self> {
        Ok(Self { index, starts: index.first_rows()? })
    }

    pub fn column(&self, field: &str) -> Result<Column> {
        let is_kept = self.index.description.fields.iter().any(|name| name == field);
        let mut known = HashMap::<String, u32>::default();
        let mut indices = Vec::with_capacity(self.starts.len());
        self.index.scan_records(|record| {
            if record.is_first() {
                let kept = || as_text(record.fields.get(field).unwrap_or(&Value::Null));
                let value = if is_kept { kept() } else { record.id.as_str().into() };
                let next = known.len() as u32;
                indices.push(*known.entry(value.trim().nfc().collect()).or_insert(next));
            }
            Ok(())
        })?;
        let mut values = vec![String::new(); known.len()];
        known.into_iter().for_each(|(value, index)| values[index as usize] = value);
        Ok(Column { values, indices })
    }

    /// The groups in order. Each column comes with the key of each of its values.
    pub fn prevalence(&self, columns: &[(Column, Vec<Key>)], weight: Weight) -> Result<Vec<Group>> {
        let topics = self.index.model().dimensions();
        let keys_of = |document: usize| {
            Vec::from_iter(
                columns.iter().map(|(column, keys)| &keys[column.indices[document] as usize]),
            )
        };
        let mut groups = BTreeMap::new();
        for document in 0..self.starts.len() {
            groups.entry(keys_of(document)).or_insert_with(Group::default);
            if groups.len() * topics > MAX_ESTIMATES {
                let problem = format!("there are more than {} groups", MAX_ESTIMATES / topics);
                return Err(Error::usage(problem)
                    .remedy("group by a period or by bins, as in date:month or year:10"));
            }
        }

        let mut random = random::stream(0, Purpose::Bootstrap, 0, 0);
        let mut open = Tally::new(topics);
        let mut close = |open: &mut Tally| {
            let tally = std::mem::replace(open, Tally::new(topics));
            if tally.rows > 0 {
                let group = groups.get_mut(&keys_of(tally.document)).expect("it was entered");
                group.add(tally, weight, &mut random);
            }
        };
        self.index.scan_vectors(|row, tokens, shares| {
            let document =
                self.starts.partition_point(|&start| start as usize <= row).saturating_sub(1);
            if document != open.document {
                close(&mut open);
                open.document = document;
            }
            open.add(tokens, shares, weight);
        })?;
        close(&mut open);

        let groups = Vec::from_iter(groups.into_iter().filter(|(_, group)| group.documents > 0));
        let finish = |(number, (keys, group)): (usize, (Vec<&Key>, Group))| {
            let mut random = random::stream(0, Purpose::Bootstrap, 1, number as u64);
            let estimates = intervals::estimate(&group.pools, &mut random);
            Group {
                keys: keys.into_iter().cloned().collect(),
                estimates,
                pools: Vec::new(),
                ..group
            }
        };
        Ok(groups.into_par_iter().enumerate().map(finish).collect())
    }

    /// What it takes to find the prevalence in so many groups.
    pub fn memory(index: &Index, groups: usize) -> usize {
        let per_topic =
            8 * index.len().min(POOLS * groups) + 10_000 * rayon::current_num_threads().min(groups);
        200 * index.len() + per_topic * index.model().dimensions()
    }
}

/// The rows of one document, added up.
struct Tally {
    document: usize,
    rows: usize,
    tokens: u64,
    pool: Pool,
}

impl Tally {
    fn new(topics: usize) -> Self {
        Self {
            document: 0,
            rows: 0,
            tokens: 0,
            pool: Pool { weight: 0.0, sums: vec![0.0; topics] },
        }
    }

    fn add(&mut self, tokens: u32, shares: &[f32], weight: Weight) {
        let weight = if let Weight::Rows = weight { 1.0 } else { tokens.into() };
        self.rows += 1;
        self.tokens += u64::from(tokens);
        self.pool.weight += weight;
        self.pool
            .sums
            .iter_mut()
            .zip(shares)
            .for_each(|(sum, &share)| *sum += weight * f64::from(share));
    }
}

impl Group {
    fn add(
        &mut self,
        Tally { rows, tokens, mut pool, .. }: Tally,
        weight: Weight,
        random: &mut random::Stream,
    ) {
        self.documents += 1;
        self.rows += rows;
        self.tokens += tokens;
        if let Weight::Documents = weight {
            let total = std::mem::replace(&mut pool.weight, 1.0);
            pool.sums.iter_mut().for_each(|sum| *sum /= total);
        }
        if self.pools.len() < POOLS {
            return self.pools.push(pool);
        } else if self.turns.is_empty() {
            self.turns.extend(0..POOLS as u8);
            self.turns.shuffle(random);
        }
        let own = &mut self.pools[usize::from(self.turns.pop().expect("they were just dealt"))];
        own.weight += pool.weight;
        own.sums.iter_mut().zip(pool.sums).for_each(|(sum, more)| *sum += more);
    }
}
