//! A pass over the matrix. A task multiplies one panel of Q's columns by one run of the matrix's stripes.

use std::borrow::Cow;
use std::ops::Range;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::cut::Cut;
use super::kernel::Panel;
use super::operand::{Block, Stripes};
use super::tall::{self, TallBlock};
use super::tree;
use crate::run::Run;
use crate::run::buffer::Buffer;
use crate::run::error::Result;
use crate::run::task::{Demand, Task};
use crate::store::Shared;

/// What a pass multiplies by.
#[derive(Clone, Serialize, Deserialize)]
pub enum Factor<'a> {
    /// Q, which has a row for each column of A.
    Right(Cow<'a, [TallBlock]>),
    /// A matrix that has a row for each row of A, and stands in the place of AQ.
    Left(Cow<'a, [TallBlock]>),
}

/// Y = AᵀAQ + shift Q, as the sums that the tasks of a pass have left. Those are added up where Y's rows are used.
#[derive(Clone, Serialize, Deserialize)]
pub struct Product {
    /// The columns of each panel, and its sum over each run of stripes.
    panels: Vec<(Range<usize>, Vec<Shared<f32>>)>,
    shift: f32,
}

impl Product {
    /// Y = Q.
    pub fn identity() -> Self {
        Self { panels: Vec::new(), shift: 1.0 }
    }

    /// It lasts for as long as `folder` does.
    pub fn of(
        run: &Run,
        (cut, demand): (Cut, Demand),
        matrix: &Stripes,
        factor: Factor,
        shift: f32,
        folder: &Path,
    ) -> Result<Self> {
        let runs = cut.runs.min(matrix.blocks.len());
        let factor = &factor;
        let of_panel = |columns: Range<usize>| {
            tree::runs(matrix.blocks.len(), runs).map(move |stripes| Multiply {
                stripes: Cow::Borrowed(&matrix.blocks[stripes]),
                factor: factor.clone(),
                rows: cut.rows,
                columns: columns.clone(),
                folder: folder.into(),
            })
        };
        let sums = run.all(demand, cut.panels().flat_map(of_panel))?;
        Ok(Self { panels: cut.panels().zip(sums.chunks(runs).map(Vec::from)).collect(), shift })
    }

    pub fn discard(self, run: &Run) {
        run.discard(self.panels.into_iter().flat_map(|(_, sums)| sums).collect());
    }

    /// Some rows of Y, from the same rows of Q.
    pub fn rows(&self, rows: Range<usize>, q: &[f32]) -> Result<Vec<f32>> {
        let width = self.panels.last().map_or(0, |(columns, _)| columns.end);
        let mut y = Vec::from_iter(q.iter().map(|q| self.shift * q));
        for (columns, sums) in &self.panels {
            let own = rows.start * columns.len()..rows.end * columns.len();
            let read = |run: usize, spare| Ok(tree::copy(&sums[run].read(own.clone())?, spare));
            let sum = tree::sum(0..sums.len(), read)?;
            for (row, sum) in y.chunks_exact_mut(width).zip(sum.chunks_exact(columns.len())) {
                row[columns.clone()].iter_mut().zip(sum).for_each(|(y, sum)| *y += sum);
            }
        }
        Ok(y)
    }
}

/// The task of computing some stripes' part of one panel of AᵀAQ.
#[derive(Serialize, Deserialize)]
pub struct Multiply<'a> {
    stripes: Cow<'a, [Vec<Block>]>,
    factor: Factor<'a>,
    /// The rows of the product.
    rows: usize,
    columns: Range<usize>,
    folder: PathBuf,
}

impl Task for Multiply<'_> {
    const KIND: &'static str = "multiply";
    type Output = Shared<f32>;

    fn computes_in_floats(&self) -> bool {
        true
    }

    fn run(self, run: &Run) -> Result<Shared<f32>> {
        let width = self.columns.len();
        let (Factor::Right(blocks) | Factor::Left(blocks)) = &self.factor;
        let is_right = matches!(self.factor, Factor::Right(_));
        let q = is_right.then(|| tall::panel(blocks, &self.columns)).transpose()?;
        let mut space = Block::space(width)?;
        let sums = tree::sum(0..self.stripes.len(), |stripe, mut spare: Option<Buffer<f32>>| {
            spare.iter_mut().for_each(|sums| sums.fill(0.0));
            let mut sums = spare.map_or_else(|| Buffer::zeroed(self.rows * width), Ok)?;
            for block in &self.stripes[stripe] {
                run.check()?;
                if let Some(data) = &q {
                    block.add_gram(Panel { data, width }, &mut space, &mut sums)?;
                } else {
                    let data = &mut space[..block.rows * width];
                    tall::copy(
                        blocks,
                        &(block.first_row..block.first_row + block.rows),
                        &self.columns,
                        data,
                    )?;
                    block.add_transposed(Panel { data, width }, &mut sums)?;
                }
                run.progress.advance((block.items * width / blocks[0].frame.width) as u64);
            }
            Ok(sums)
        })?;
        Shared::new(run, &self.folder, sums)
    }
}
