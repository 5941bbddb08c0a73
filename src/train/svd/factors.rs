//! The singular vectors in the cache. A part has some rows of them: first one panel of columns for all its rows,
//! then the next.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::kernel::{Panel, UNIT};
use super::operand::Block;
use super::settings::Report;
use super::tall::{self, TallBlock};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::task::Task;
use crate::store::{Container, Parts, Writer};

/// A few rows of one part.
#[derive(Clone)]
pub struct Window {
    part: usize,
    pub rows: Range<usize>,
}

pub struct Factors {
    pub report: Report,
    /// What each stored column has to be multiplied by.
    scales: Vec<f32>,
    parts: Parts,
    count: usize,
}

#[derive(Serialize, Deserialize)]
struct PartShape {
    rows: usize,
    /// The columns of a panel, and of all panels together.
    panel: usize,
    width: usize,
}

impl PartShape {
    fn panels(&self) -> impl Iterator<Item = Range<usize>> {
        (0..self.width).step_by(self.panel).map(|start| start..self.width.min(start + self.panel))
    }
}

impl Factors {
    /// A window has about so many bytes.
    pub const WINDOW_BYTES: usize = 512 << 10;

    pub(super) fn write_index(
        report: &Report,
        scales: &[f32],
        parts: usize,
        mut out: Writer,
    ) -> Result<()> {
        Parts::list(parts, &mut out)?;
        out.section("scales", scales)?;
        out.finish("svd", report)
    }

    pub fn open(path: &Path) -> Result<Self> {
        let index = Container::open(path)?;
        let scales = index.section("scales")?.load()?.to_vec();
        Ok(Self {
            report: index.meta()?,
            scales,
            parts: Parts::of(path),
            count: Parts::count(&index)?,
        })
    }

    /// All the rows, in order.
    pub fn windows(&self) -> Result<Vec<Window>> {
        let mut windows = Vec::new();
        for part in 0..self.count {
            let PartShape { rows, width, .. } = self.parts.open(part)?.meta()?;
            let step = Self::WINDOW_BYTES.div_ceil(width * size_of::<f32>());
            let window = |first: usize| Window { part, rows: first..rows.min(first + step) };
            windows.extend((0..rows).step_by(step).map(window));
        }
        Ok(windows)
    }

    /// Each row has an entry for each singular value.
    pub fn for_each_row(&self, window: &Window, mut visit: impl FnMut(&mut [f32])) -> Result<()> {
        let Window { part, rows } = window;
        let part = self.parts.open(*part)?;
        let shape: PartShape = part.meta()?;
        let vectors = part.sized::<f32>("vectors", shape.rows * shape.width)?;
        let panels = shape.panels().map(|columns| {
            let start = columns.start * shape.rows + rows.start * columns.len();
            vectors.window(start..start + rows.len() * columns.len())
        });
        let panels: Vec<_> = panels.collect::<Result<_>>()?;
        let mut row = Vec::new();
        for at in 0..rows.len() {
            row.clear();
            for (columns, panel) in shape.panels().zip(&panels) {
                row.extend_from_slice(&panel[at * columns.len()..][..columns.len()]);
            }
            row.truncate(self.scales.len());
            row.iter_mut().zip(&self.scales).for_each(|(x, scale)| *x *= scale);
            visit(&mut row);
        }
        Ok(())
    }
}

/// The task of writing a block of V as a part.
#[derive(Serialize, Deserialize)]
pub struct Store {
    pub v: TallBlock,
    pub rank: usize,
    pub parts: Parts,
    pub part: usize,
}

impl Task for Store {
    const KIND: &'static str = "store";
    type Output = ();

    fn run(self, run: &Run) -> Result<()> {
        let rows = self.v.frame.rows();
        let shape =
            PartShape { rows: rows.len(), panel: UNIT, width: self.rank.next_multiple_of(UNIT) };
        let mut out = self.parts.writer(run, self.part)?;
        out.begin::<f32>("vectors")?;
        let mut values = vec![0.0; rows.len() * UNIT];
        for columns in shape.panels() {
            self.v.copy(&rows, &columns, &mut values)?;
            out.append(&values)?;
        }
        out.finish("svd", &shape)
    }
}

/// The task of writing some rows of AV as a part.
#[derive(Serialize, Deserialize)]
pub struct Project<'a> {
    pub blocks: Cow<'a, [Block]>,
    pub v: Cow<'a, [TallBlock]>,
    pub rank: usize,
    pub panel: usize,
    pub parts: Parts,
    pub part: usize,
}

impl Task for Project<'_> {
    const KIND: &'static str = "project";
    type Output = ();

    fn computes_in_floats(&self) -> bool {
        true
    }

    fn run(self, run: &Run) -> Result<()> {
        let rows = self.blocks.iter().map(|block| block.rows).sum();
        let shape = PartShape { rows, panel: self.panel, width: self.rank.next_multiple_of(UNIT) };
        let mut out = self.parts.writer(run, self.part)?;
        out.begin::<f32>("vectors")?;
        let mut space = Block::space(self.panel)?;
        for columns in shape.panels() {
            let data = tall::panel(&self.v, &columns)?;
            for block in self.blocks.iter() {
                out.append(
                    block.multiply(Panel { data: &data, width: columns.len() }, &mut space)?,
                )?;
                run.progress.advance((block.items * columns.len() / shape.width) as u64);
            }
        }
        out.finish("svd", &shape)
    }
}
