//! Writes the sections that hold a model's documents.

use std::path::Path;

use serde_json::json;

use super::entries::{self, Entry};
use crate::models::Header;
use crate::models::index::{Reason, id_mark, sketch};
use crate::run::error::{Error, Result};
use crate::store::{Spool, Writer};
use crate::train::inputs::CorpusDocuments;

/// Some rows, ready to be written.
#[derive(Default)]
pub struct Rows {
    documents: Vec<u8>,
    ends: Vec<usize>,
    ids: Vec<u64>,
    tokens: Vec<u32>,
    positions: Vec<u64>,
    vectors: Vec<f32>,
    sketches: Vec<i8>,
    scales: Vec<f32>,
}

impl Rows {
    /// Adds a document, of whose tokens the model knows so many. Its vector has to be added too.
    pub fn add(&mut self, Entry { mut document, has_tokens, .. }: Entry, known: usize) {
        let otherwise = if has_tokens { Reason::NoKnownWord } else { Reason::Empty };
        document.reason = (known == 0).then(|| document.reason.unwrap_or(otherwise));
        serde_json::to_writer(&mut self.documents, &document).expect("a document is plain data");
        self.ends.push(self.documents.len());
        self.ids.push(id_mark(&document.id));
        self.tokens.push(known.min(u32::MAX as usize) as u32);
    }

    pub fn add_dense(&mut self, vector: &[f32], is_shares: bool) {
        let sketch = sketch::of_document(vector, is_shares);
        self.vectors.extend(vector);
        self.sketches.extend(sketch.values);
        self.scales.extend([sketch.scale, sketch.error]);
    }

    /// For a vector that is a row of the model's own matrix.
    pub fn add_sparse(&mut self, position: usize, inverse_length: f32) {
        self.positions.push(position as u64);
        self.scales.push(inverse_length);
    }
}

pub struct RowWriter<'a> {
    out: &'a mut Writer,
    documents: Spool<u8>,
    offsets: Spool<u64>,
    tokens: Spool<u32>,
    positions: Spool<u64>,
    sketches: Spool<i8>,
    scales: Spool<f32>,
    ids: Vec<u64>,
    without_vector: usize,
}

impl<'a> RowWriter<'a> {
    /// For at most so many rows.
    pub fn new(out: &'a mut Writer, rows: usize, scratch: &Path) -> Result<Self> {
        if rows > u32::MAX as usize {
            return Err(Error::usage("a model holds at most 4 billion documents")
                .remedy("take a `sample` of them, or choose larger documents"));
        }
        out.begin::<f32>("index_vectors")?;
        let mut offsets = Spool::new(scratch);
        offsets.push(0)?;
        Ok(Self {
            out,
            documents: Spool::new(scratch),
            offsets,
            tokens: Spool::new(scratch),
            positions: Spool::new(scratch),
            sketches: Spool::new(scratch),
            scales: Spool::new(scratch),
            ids: Vec::with_capacity(rows),
            without_vector: 0,
        })
    }

    pub fn append(&mut self, rows: &Rows) -> Result<()> {
        rows.ends
            .iter()
            .try_for_each(|end| self.offsets.push((self.documents.len() + end) as u64))?;
        rows.ids.iter().for_each(|mark| self.ids.push(mark | self.ids.len() as u64));
        self.without_vector += rows.tokens.iter().filter(|&&known| known == 0).count();
        self.documents.extend(&rows.documents)?;
        self.tokens.extend(&rows.tokens)?;
        self.positions.extend(&rows.positions)?;
        self.sketches.extend(&rows.sketches)?;
        self.scales.extend(&rows.scales)?;
        self.out.append(&rows.vectors)
    }

    /// Writes the other sections, and enters the documents in the header.
    pub fn finish(mut self, sources: &[CorpusDocuments], header: &mut Header) -> Result<()> {
        let out = self.out;
        self.ids.sort_unstable();
        out.spooled("index_sketches", self.sketches)?;
        out.spooled("index_scales", self.scales)?;
        out.spooled("index_positions", self.positions)?;
        out.spooled("index_tokens", self.tokens)?;
        out.spooled("index_documents", self.documents)?;
        out.spooled("index_offsets", self.offsets)?;
        out.section("index_ids", &self.ids)?;
        let description = entries::describe(sources)?;
        header.warnings.extend(entries::unnamed_ids(sources, &description)?);
        header.settings["documents"] = json!(true);
        header.metrics["documents"] =
            json!({ "rows": self.ids.len(), "without_vector": self.without_vector });
        out.json("index", &description)
    }
}
