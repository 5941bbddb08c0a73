//! How a pass is cut into tasks, which depends on the cores and the memory and leaves no trace in the result.

use std::ops::Range;

use super::kernel::{MAX_PANEL, UNIT};
use super::operand::{self, BLOCK_ROWS};
use super::tall::{Frame, LEAF_ROWS};
use crate::run::Run;
use crate::run::budget::{MIB, Need};

/// A pass has at least so many products for each slot, if the matrix has the stripes for that.
const PRODUCTS_PER_SLOT: usize = 3;
/// The Gram matrices of the blocks are added up by one task.
const MAX_BLOCKS: usize = 64;

#[derive(Clone, Copy)]
pub struct Cut {
    /// The rows and the columns of Q.
    pub rows: usize,
    pub width: usize,
    stripes: usize,
    /// The columns of Q that one product takes.
    pub panel: usize,
    /// The runs of stripes, of which each has a product for each panel.
    pub runs: usize,
    /// The blocks of Q's rows.
    pub blocks: usize,
}

impl Cut {
    /// The cut that takes the least memory.
    pub fn frugal(rows: usize, width: usize, stripes: usize) -> Self {
        // A block then takes no more than two panels do.
        let blocks = width.div_ceil(2 * UNIT).next_power_of_two().min(Frame::count_leaves(rows));
        Self { rows, width, stripes, panel: UNIT, runs: 1, blocks }
    }

    /// Wide panels read the matrix less often, and narrow ones make more tasks. Tiles are sized for narrow ones.
    pub fn for_run(self, run: &Run, is_tiled: bool) -> Self {
        // Two cores would share the usual nine narrow panels unevenly. Halving them takes another Z.
        let has_room = Self { runs: 2, ..self }.need(false).least() <= run.budget.usable() / 2;
        let least = if is_tiled && has_room && run.slots > 1 { 10 } else { 0 };
        let wanted = (PRODUCTS_PER_SLOT * run.slots).max(least);
        let most_blocks = Frame::count_leaves(self.rows).min(MAX_BLOCKS);
        let per_slot = |count: usize| (count * run.slots).next_power_of_two().min(most_blocks);
        // On a cluster each task costs some milliseconds, so few large blocks are quicker.
        let of_few = Self { blocks: per_slot(1), ..self }.need(true).least();
        let has_few = run.cluster.is_some() && of_few <= run.budget.usable() / 4;
        let blocks = if has_few { per_slot(1) } else { per_slot(2).max(self.blocks) };
        let with_panel = |panel: usize| {
            let runs = wanted.div_ceil(self.width.div_ceil(panel)).next_power_of_two();
            Self { panel, runs, blocks, ..self }
        };
        let wide = Some(with_panel(MAX_PANEL.min(self.width)))
            .filter(|cut| !is_tiled && cut.runs <= self.stripes);
        let narrow = with_panel(UNIT);
        let narrower = (0..=narrow.runs.min(self.stripes).ilog2()).rev();
        let mut cuts =
            wide.into_iter().chain(narrower.map(|level| Self { runs: 1 << level, ..narrow }));
        let fits = |cut: &Self| {
            let need = cut.need(run.cluster.is_some());
            let workers = if run.cluster.is_some() { 1 } else { run.threads };
            need.fixed + workers * need.per_worker <= run.budget.usable()
        };
        cuts.find(fits).unwrap_or(self)
    }

    pub fn panels(self) -> impl Iterator<Item = Range<usize>> {
        (0..self.width)
            .step_by(self.panel)
            .map(move |start| start..self.width.min(start + self.panel))
    }

    /// On a cluster, Q and the sums are in files.
    pub fn need(self, is_on_cluster: bool) -> Need {
        let floats = |rows: usize, columns: usize| rows * columns * size_of::<f32>();
        let small = self.width * self.width * size_of::<f64>();
        let held = (1 + self.runs) * floats(self.rows, self.width) + 2 * self.blocks * small;
        let levels = |terms: usize, tasks: usize| (terms / tasks).ilog2() as usize + 1;
        let panels = levels(self.stripes, self.runs) + usize::from(is_on_cluster);
        let of_product = panels * floats(self.rows, self.panel)
            + operand::block_memory(self.rows)
            + floats(BLOCK_ROWS, self.panel).next_multiple_of(2 * MIB);
        let of_block = floats(self.rows.div_ceil(self.blocks), self.width)
            + (levels(Frame::count_leaves(self.rows), self.blocks) + 1) * small
            + 12 * floats(LEAF_ROWS, self.width)
            + 2 * MIB;
        let fixed = 16 * self.rows + 8 * small + if is_on_cluster { 0 } else { held };
        Need { fixed, per_worker: of_product.max(of_block) }
    }
}
