//! A model's documents as a table: the id, the kept fields, and the vector or the top topics.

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
    /// The kept fields' names as columns.
    pub fields: Vec<String>,
    /// The names of the list of places, if there is one, and of the list of values.
    pub lists: (Option<&'static str>, &'static str),
    top: Option<usize>,
    /// The names that the values have in CSV.
    value_columns: Vec<String>,
    /// How many ids CSV could not take as they are.
    guarded: AtomicUsize,
}

pub struct Row {
    pub document: Document,
    pub known_tokens: u32,
    pub fields: Vec<Value>,
    /// Places and values, as [`DocumentTable::lists`] names them.
    pub lists: Option<(Vec<u32>, Vec<f32>)>,
}

pub fn write(run: &Run, index: &Index, options: Options, targets: &mut Targets) -> Result<Report> {
    let (model, mut fields) = (index.model(), Vec::<String>::new());
    for name in &index.description.fields {
        let mut column = name.clone();
        while OWN_COLUMNS.contains(&&*column)
            || column != *name && index.description.fields.contains(&column)
        {
            column.push('_');
        }
        fields.push(column);
    }
    let top = options.top.map(|top| model.dimensions().min(top as usize));
    let lists = match model.contents() {
        Contents::DocumentsByWords(_) => (Some("indices"), "vector"),
        _ if top.is_some() => (Some("topics"), "shares"),
        _ => (None, "vector"),
    };
    let value_columns = value_columns(model, top);
    let table =
        DocumentTable { index, fields, lists, top, value_columns, guarded: AtomicUsize::new(0) };
    run.progress.step("writing", index.len() as u64, Measure::Documents);
    targets.main(|out| match options.format {
        Format::Parquet => parquet::write(run, &table, out),
        Format::Csv => {
            out.write(table.csv_header()).and_then(|()| table.lines(run, out, DocumentTable::csv))
        }
        _ => table.lines(run, out, DocumentTable::json),
    })?;
    let guarded = table.guarded.into_inner();
    let warning = format!(
        "ids that got a ' before them, since a spreadsheet would take them for formulas: {guarded}; jsonl and parquet keep them as they are"
    );
    Ok(Report {
        warnings: Vec::from_iter((guarded > 0).then_some(warning)),
        rows: index.len(),
        columns: top.unwrap_or(model.dimensions()),
        ..Report::default()
    })
}

fn value_columns(model: &Artifact, top: Option<usize>) -> Vec<String> {
    match (top, model.contents()) {
        (Some(top), _) => (1..=top)
            .flat_map(|rank| [format!("top{rank}_topic"), format!("top{rank}_share")])
            .collect(),
        (_, Contents::DocumentsByWords(_)) => vec!["vector".into()],
        (_, Contents::Topics(_)) => {
            (0..model.dimensions()).map(|at| format!("topic_{at}")).collect()
        }
        _ => (0..model.dimensions()).map(|at| format!("dim_{at}")).collect(),
    }
}

impl<'a> DocumentTable<'a> {
    fn row(&self, row: usize) -> Result<Row> {
        let mut document = self.index.document(row)?;
        let fields = self
            .index
            .description
            .fields
            .iter()
            .map(|name| document.fields.remove(name).unwrap_or_default())
            .collect();
        let lists = self.index.embedding(row)?.map(|embedding| match (embedding, self.top) {
            (Embedding::Sparse(indices, values), _) => (indices, values),
            (Embedding::Dense(values), None) => (Vec::new(), values),
            (shares, Some(top)) => shares.largest(top),
        });
        Ok(Row { document, known_tokens: self.index.known_tokens(row)?, fields, lists })
    }

    /// Hands over the rows in order, about `values` values at a time.
    pub fn batches(
        &self,
        run: &Run,
        values: usize,
        mut take: impl FnMut(Vec<Row>) -> Result<()>,
    ) -> Result<()> {
        let (rows, width) = (
            self.index.len(),
            if self.lists.0.is_some() { 0 } else { self.index.model().dimensions() },
        );
        let step = (values / (width + 300 + self.index.mean_bytes() / 4)).max(1);
        (0..rows).step_by(step).map(|from| from..rows.min(from + step)).try_for_each(|range| {
            run.check()?;
            run.progress.advance(range.len() as u64);
            take(range.into_par_iter().map(|row| self.row(row)).collect::<Result<_>>()?)
        })
    }

    fn lines(&self, run: &Run, out: &mut Target, line: fn(&Self, &Row) -> Vec<u8>) -> Result<()> {
        self.batches(run, 1 << 20, |rows| {
            let lines: Vec<_> = rows.par_iter().map(|row| line(self, row)).collect();
            lines.iter().try_for_each(|line| out.write(line))
        })
    }

    fn json(&self, Row { document, known_tokens, fields, lists }: &Row) -> Vec<u8> {
        let mut head = json!({ "id": document.id });
        self.fields.iter().zip(fields).for_each(|(name, value)| head[name] = value.clone());
        (head["known_tokens"], head["reason"]) = (json!(known_tokens), json!(document.reason));
        self.lists
            .0
            .iter()
            .for_each(|&name| head[name] = json!(lists.as_ref().map(|lists| &lists.0)));
        let mut line = head.to_string().into_bytes();
        line.pop();
        line.extend(format!(",\"{}\":", self.lists.1).bytes());
        serde_json::to_writer(&mut line, &lists.as_ref().map(|lists| &lists.1))
            .expect("these are numbers");
        line.extend(b"}\n");
        line
    }

    fn csv_header(&self) -> String {
        let names = [
            &["id".into()],
            &self.fields[..],
            &["known_tokens".into(), "reason".into()],
            &self.value_columns,
        ]
        .concat();
        Vec::from_iter(names.iter().map(|name| csv_cell(name))).join(",") + "\n"
    }

    fn csv(&self, Row { document, known_tokens, fields, lists }: &Row) -> Vec<u8> {
        if is_formula(&document.id) {
            self.guarded.fetch_add(1, Relaxed);
        }
        let cells = [csv_cell(&document.id)]
            .into_iter()
            .chain(fields.iter().map(|value| csv_cell(&as_text(value))));
        let reason = document.reason.map_or("", |reason| reason.name());
        let mut line =
            format!("{},{known_tokens},{reason}", Vec::from_iter(cells).join(",")).into_bytes();
        match lists {
            None => line.resize(line.len() + self.value_columns.len(), b','),
            Some((_, values)) if values.is_empty() => line.push(b','),
            Some((places, values)) => {
                let is_one_cell = self.lists.0 == Some("indices");
                for (at, &value) in values.iter().enumerate() {
                    line.push(if is_one_cell && at > 0 { b' ' } else { b',' });
                    places.get(at).iter().for_each(|place| {
                        line.extend(
                            format!("{place}{}", if is_one_cell { ':' } else { ',' }).bytes(),
                        )
                    });
                    push_number(&mut line, value);
                }
            }
        }
        line.push(b'\n');
        line
    }
}
