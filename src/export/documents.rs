//! A model's documents as a table: the id, the kept fields, and the vector or the top topics.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rayon::prelude::*;
use serde_json::{Value, json};

use super::target::{Target, Targets};
use super::{Format, Options, Report, parquet, push_number};
use crate::input::corpus::as_text;
use crate::input::spreadsheet::{csv_cell, is_formula};
use crate::models::index::{Document, Index};
use crate::models::{Artifact, Contents, Embedding};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::progress::Measure;

const OWN_COLUMNS: [&str; 7] =
    ["id", "known_tokens", "reason", "vector", "indices", "topics", "shares"];

pub struct DocumentTable<'a> {
    pub index: &'a Index<'a>,
    /// The names of the columns between the id and the known tokens: a passage's number, the kept fields, and the
    /// labels of the top topics.
    pub fields: Vec<String>,
    /// The first row of each document, if their passages are summed.
    starts: Option<Vec<u32>>,
    has_parts: bool,
    /// Each topic's label, if any has one.
    labels: Option<Vec<Option<String>>>,
    /// The name of the column that lists indices, where the values are sparse or only the top topics.
    pub indices_column: Option<&'static str>,
    /// The name of the column that lists the values.
    pub values_column: &'static str,
    top: Option<usize>,
    /// The names that the values have in CSV.
    csv_columns: Vec<String>,
    /// How many ids CSV could not take as they are.
    guarded: AtomicUsize,
}

pub struct Row {
    pub document: Document,
    pub known_tokens: u32,
    pub fields: Vec<Value>,
    /// None if the document has no vector.
    pub vector: Option<Vector>,
}

/// A document's values, and their indices if the table has a column for those.
pub struct Vector {
    pub indices: Vec<u32>,
    pub values: Vec<f32>,
}

pub fn write(run: &Run, index: &Index, options: Options, targets: &mut Targets) -> Result<Report> {
    let model = index.model();
    let top = options.top.map(|top| model.dimensions().min(top as usize));
    let labels = model.labels()?;
    let has_parts = index.description.has_passages && !options.sum_passages;
    let before = Vec::from_iter(has_parts.then(|| "part".to_owned()));
    let ranks = 1..=top.filter(|_| labels.is_some()).unwrap_or(0);
    let after = Vec::from_iter(ranks.map(|rank| format!("top{rank}_label")));
    let mut fields = before.clone();
    for name in &index.description.fields {
        let mut column = name.clone();
        while OWN_COLUMNS.contains(&&*column)
            || before.contains(&column)
            || after.contains(&column)
            || column != *name && index.description.fields.contains(&column)
        {
            column.push('_');
        }
        fields.push(column);
    }
    fields.extend(after);
    let (indices_column, values_column) = match model.contents() {
        Contents::DocumentsByWords(_) | Contents::Hybrid(_) => (Some("indices"), "vector"),
        _ if top.is_some() => (Some("topics"), "shares"),
        _ => (None, "vector"),
    };
    let table = DocumentTable {
        index,
        fields,
        starts: options.sum_passages.then(|| index.first_rows()).transpose()?,
        has_parts,
        indices_column,
        values_column,
        top,
        csv_columns: csv_columns(model, top, labels.as_deref().unwrap_or_default()),
        labels,
        guarded: AtomicUsize::new(0),
    };
    run.progress.step("writing", table.len() as u64, Measure::Documents);
    targets.main(&mut |out| match options.format {
        Format::Parquet => parquet::write(run, &table, out),
        Format::Csv => {
            out.write(table.csv_header())?;
            table.lines(run, out, DocumentTable::csv)
        }
        _ => table.lines(run, out, DocumentTable::json),
    })?;
    let rows = table.len();
    let guarded = table.guarded.into_inner();
    let mut warnings = Vec::new();
    if guarded > 0 {
        warnings.push(format!(
                "ids that got a ' before them, since a spreadsheet would take them for formulas: {guarded}; jsonl and parquet keep them as they are"
));
    }
    Ok(Report { warnings, rows, columns: top.unwrap_or(model.dimensions()), ..Report::default() })
}

fn csv_columns(model: &Artifact, top: Option<usize>, labels: &[Option<String>]) -> Vec<String> {
    match (top, model.contents()) {
        (Some(top), _) => (1..=top)
            .flat_map(|rank| [format!("top{rank}_topic"), format!("top{rank}_share")])
            .collect(),
        (_, Contents::DocumentsByWords(_) | Contents::Hybrid(_)) => vec!["vector".into()],
        (_, Contents::Topics(_)) => {
            let name = |topic: usize| match labels.get(topic) {
                Some(Some(label)) => format!("topic_{topic}: {label}"),
                _ => format!("topic_{topic}"),
            };
            (0..model.dimensions()).map(name).collect()
        }
        _ => (0..model.dimensions()).map(|dim| format!("dim_{dim}")).collect(),
    }
}

impl<'a> DocumentTable<'a> {
    pub fn len(&self) -> usize {
        self.starts.as_ref().map_or(self.index.len(), Vec::len)
    }

    /// The model's rows that make this one of the table.
    fn span(&self, row: usize) -> Range<usize> {
        let Some(starts) = &self.starts else { return row..row + 1 };
        starts[row] as usize..starts.get(row + 1).map_or(self.index.len(), |&next| next as usize)
    }

    /// A row's document, and its cells up to the last kept field.
    pub fn record(&self, row: usize) -> Result<(Document, Vec<Value>)> {
        let mut document = self.index.record(self.span(row).start)?;
        let part = self.has_parts.then(|| json!(document.part.unwrap_or(1)));
        let names = self.index.description.fields.iter();
        let kept = names.map(|name| document.fields.remove(name).unwrap_or_default());
        let cells = part.into_iter().chain(kept).collect();
        Ok((document, cells))
    }

    /// The known tokens of these rows, and the mean of their vectors by those.
    fn summed(&self, rows: Range<usize>) -> Result<(u32, Option<Embedding>)> {
        if rows.len() == 1 {
            return Ok((self.index.known_tokens(rows.start)?, self.index.embedding(rows.start)?));
        }
        let mut tokens = 0;
        let mut sums = vec![0.0; self.index.model().dimensions()];
        for row in rows {
            let Some(vector) = self.index.embedding(row)? else { continue };
            let own = self.index.known_tokens(row)?;
            tokens += own;
            sums.iter_mut()
                .zip(vector.values())
                .for_each(|(sum, &it)| *sum += f64::from(own) * f64::from(it));
        }
        let mean = sums.into_iter().map(|sum| (sum / f64::from(tokens)) as f32);
        Ok((tokens, (tokens > 0).then(|| Embedding::Dense(mean.collect()))))
    }

    fn row(&self, row: usize) -> Result<Row> {
        let (mut document, mut fields) = self.record(row)?;
        let (known_tokens, embedding) = self.summed(self.span(row))?;
        document.reason.take_if(|_| known_tokens > 0);
        let vector = embedding.map(|embedding| {
            let (indices, values) = match (embedding, self.top) {
                (Embedding::Sparse(indices, values), _) => (indices, values),
                (Embedding::Dense(values), None) => (Vec::new(), values),
                (shares, Some(top)) => shares.largest(top),
            };
            Vector { indices, values }
        });
        if let Some((labels, vector)) = self.labels.as_ref().zip(vector.as_ref()) {
            fields.extend(vector.indices.iter().map(|&topic| json!(labels[topic as usize])));
        }
        fields.resize(self.fields.len(), Value::Null);
        Ok(Row { document, known_tokens, fields, vector })
    }

    /// Hands over the rows in order, about `values` values at a time.
    pub fn batches(
        &self,
        run: &Run,
        values: usize,
        take: &mut dyn FnMut(Vec<Row>) -> Result<()>,
    ) -> Result<()> {
        let rows = self.len();
        let width = if self.indices_column.is_some() { 0 } else { self.index.model().dimensions() };
        let step = (values / (width + 300 + self.index.mean_bytes() / 4)).max(1);
        for first in (0..rows).step_by(step) {
            let range = first..rows.min(first + step);
            run.check()?;
            run.progress.advance(range.len() as u64);
            take(range.into_par_iter().map(|row| self.row(row)).collect::<Result<_>>()?)?;
        }
        Ok(())
    }

    fn lines(&self, run: &Run, out: &mut Target, line: fn(&Self, &Row) -> Vec<u8>) -> Result<()> {
        self.batches(run, 1 << 20, &mut |rows| {
            let lines: Vec<_> = rows.par_iter().map(|row| line(self, row)).collect();
            lines.iter().try_for_each(|line| out.write(line))
        })
    }

    fn json(&self, Row { document, known_tokens, fields, vector }: &Row) -> Vec<u8> {
        let mut head = json!({ "id": document.id });
        for (name, value) in self.fields.iter().zip(fields) {
            head[name] = value.clone();
        }
        head["known_tokens"] = json!(known_tokens);
        head["reason"] = json!(document.reason);
        if let Some(name) = self.indices_column {
            head[name] = json!(vector.as_ref().map(|vector| &vector.indices));
        }
        // The values go in before the closing brace, since a `Value` would widen them to f64 and add digits.
        let mut line = head.to_string().into_bytes();
        line.pop();
        line.extend(format!(",\"{}\":", self.values_column).bytes());
        serde_json::to_writer(&mut line, &vector.as_ref().map(|vector| &vector.values))
            .expect("these are numbers");
        line.extend(b"}\n");
        line
    }

    fn csv_header(&self) -> String {
        let names = [
            &["id".into()],
            &self.fields[..],
            &["known_tokens".into(), "reason".into()],
            &self.csv_columns,
        ]
        .concat();
        Vec::from_iter(names.iter().map(|name| csv_cell(name))).join(",") + "\n"
    }

    fn csv(&self, Row { document, known_tokens, fields, vector }: &Row) -> Vec<u8> {
        if is_formula(&document.id) {
            self.guarded.fetch_add(1, Relaxed);
        }
        let cells = [csv_cell(&document.id)]
            .into_iter()
            .chain(fields.iter().map(|value| csv_cell(&as_text(value))));
        let reason = document.reason.map_or("", |reason| reason.name());
        let mut line =
            format!("{},{known_tokens},{reason}", Vec::from_iter(cells).join(",")).into_bytes();
        match vector {
            None => line.resize(line.len() + self.csv_columns.len(), b','),
            Some(Vector { values, .. }) if values.is_empty() => line.push(b','),
            Some(Vector { indices, values }) => {
                // A sparse vector is one cell, such as `3:0.5 17:0.25`.
                let is_one_cell = self.indices_column == Some("indices");
                let separator = if is_one_cell { ':' } else { ',' };
                for (position, &value) in values.iter().enumerate() {
                    line.push(if is_one_cell && position > 0 { b' ' } else { b',' });
                    if let Some(index) = indices.get(position) {
                        line.extend(format!("{index}{separator}").bytes());
                    }
                    push_number(&mut line, value);
                }
            }
        }
        line.push(b'\n');
        line
    }
}
