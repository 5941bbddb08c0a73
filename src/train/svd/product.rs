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

/// Y = AᵀAQ + shift Q, as the sums that the tasks of a pass have left. Those are added up where Y's rows are used.
#[derive(Clone, Serialize, Deserialize)]
pub struct Product {
    /// The columns of each panel, and its sum over each run of stripes.
    panels: Vec<(Range<usize>, Vec<Shared<f32>>)>,
    shift: f32,
}

impl Product {
    /// It lasts for as long as `folder` does.
    pub fn of(
        run: &Run,
        (cut, demand): (Cut, Demand),
        matrix: &Stripes,
        q: &[TallBlock],
        shift: f32,
        folder: &Path,
    ) -> Result<Self> {
        let runs = cut.runs.min(matrix.blocks.len());
        let of_panel = |columns: Range<usize>| {
            tree::runs(matrix.blocks.len(), runs).map(move |stripes| Multiply {
                stripes: Cow::Borrowed(&matrix.blocks[stripes]),
                q: Cow::Borrowed(q),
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
        let width = self.panels[self.panels.len() - 1].0.end;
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
    q: Cow<'a, [TallBlock]>,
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
        let data = tall::panel(&self.q, &self.columns)?;
        let q = Panel { data: &data, width: self.columns.len() };
        let mut space = Block::space(q.width)?;
        let sums = tree::sum(0..self.stripes.len(), |stripe, mut spare: Option<Buffer<f32>>| {
            spare.iter_mut().for_each(|sums| sums.fill(0.0));
            let mut sums = spare.map_or_else(|| Buffer::zeroed(data.len()), Ok)?;
            for block in &self.stripes[stripe] {
                run.check()?;
                block.add_gram(q, &mut space, &mut sums)?;
                run.progress.advance((block.items * q.width / self.q[0].frame.width) as u64);
            }
            Ok(sums)
        })?;
        Shared::new(run, &self.folder, sums)
    }
}
