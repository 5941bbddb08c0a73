//! A table of vectors on disk, in the blocks of columns that the solver takes one at a time.

use std::ops::Range;

use super::ridge::{LANES, Lanes};
use crate::run::Run;
use crate::run::error::Result;
use crate::store::Scratch;
use crate::train::text_vectors::TextVectors;

/// How many rows are encoded, or put together again, at a time.
const BATCH: usize = 64;

pub struct Columns {
    values: Scratch<Lanes>,
    rows: usize,
    dim: usize,
}

impl Columns {
    /// The table with the teacher's vector of each text.
    pub fn encode(
        run: &Run,
        workers: usize,
        teacher: &TextVectors,
        texts: &[String],
    ) -> Result<Self> {
        let values = Scratch::create(&run.scratch)?;
        let table = Self { values, rows: texts.len(), dim: teacher.model.dimensions() };
        let encode = |_: &mut (), (batch, texts): (usize, &[String])| {
            let mut vectors = teacher.of(&Vec::from_iter(texts.iter().map(String::as_str)))?;
            vectors
                .iter_mut()
                .for_each(|vector| vector.resize(table.dim.next_multiple_of(LANES), 0.0));
            for block in table.blocks() {
                let lanes =
                    Vec::from_iter(vectors.iter().map(|vector| vector.as_chunks().0[block]));
                table.values.write(block * table.rows + batch * BATCH, &lanes)?;
            }
            run.progress.advance(texts.len() as u64);
            Ok(())
        };
        run.ordered(workers, texts.chunks(BATCH).enumerate().map(Ok), || Ok(()), encode, Ok)?;
        Ok(table)
    }

    pub fn blocks(&self) -> Range<usize> {
        0..self.dim.div_ceil(LANES)
    }

    pub fn read(&self, block: usize) -> Result<Vec<Lanes>> {
        let mut lanes = Vec::new();
        self.values.load(block * self.rows..(block + 1) * self.rows, &mut lanes).map(|()| lanes)
    }

    pub fn write(&self, block: usize, lanes: &[Lanes]) -> Result<()> {
        self.values.write(block * self.rows, lanes)
    }

    pub fn for_each_row(&self, mut take: impl FnMut(&mut [f32]) -> Result<()>) -> Result<()> {
        let mut blocks = vec![Vec::new(); self.blocks().len()];
        for first in (0..self.rows).step_by(BATCH) {
            let len = BATCH.min(self.rows - first);
            for (block, lanes) in blocks.iter_mut().enumerate() {
                let start = block * self.rows + first;
                self.values.load(start..start + len, lanes)?;
            }
            for row in 0..len {
                take(&mut Vec::from_iter(
                    blocks.iter().flat_map(|lanes| lanes[row]).take(self.dim),
                ))?;
            }
        }
        Ok(())
    }
}
