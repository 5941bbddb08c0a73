//! Sparse rows or tiles times a dense panel. A panel is a few columns of Q, as many as fit in registers.

use std::ops::Range;

use super::tiles::Tile;
use crate::math::simd::{prefetch, prefetch_far};
use crate::math::sparse::Cell;
use crate::math::wide::{self, Kernel, Wide};

/// The floats of a cache line.
const LINE: usize = 16;
/// Panels are one, two or three of these wide.
pub const UNIT: usize = 2 * LINE;
pub const MAX_PANEL: usize = 3 * UNIT;
/// How many runs of a tile ahead, or cells of a block, a row of Q or Z is fetched.
const AHEAD: usize = 8;
const CELLS_AHEAD: usize = 10;

/// Some columns of a dense matrix, as a row-major matrix of their own.
#[derive(Clone, Copy)]
pub struct Panel<'a> {
    pub data: &'a [f32],
    pub width: usize,
}

/// Some rows of a sparse matrix.
#[derive(Clone, Copy)]
pub struct RowBlock<'a> {
    pub cells: &'a [Cell],
    /// Where each row ends in `cells`.
    pub ends: &'a [usize],
}

impl RowBlock<'_> {
    #[inline(always)]
    fn ranges(self) -> impl Iterator<Item = Range<usize>> {
        let mut start = 0;
        self.ends.iter().map(move |&end| std::mem::replace(&mut start, end)..end)
    }
}

/// A product with a panel. It is added to a matrix as wide as the panel.
#[derive(Clone, Copy)]
pub enum Term<'a> {
    /// `tile * panel`
    Tile(Tile<'a>),
    /// `tileᵀ * panel`
    TransposedTile(Tile<'a>),
    /// `block * panel`
    Rows(RowBlock<'a>),
    /// `blockᵀ * panel`
    TransposedRows(RowBlock<'a>),
    /// `blockᵀ * (block * panel)`
    Gram(RowBlock<'a>),
}

impl Term<'_> {
    pub fn add_to(self, sums: &mut [f32], panel: Panel) {
        wide::run(Addition { term: self, panel, sums });
    }
}

struct Addition<'a> {
    term: Term<'a>,
    panel: Panel<'a>,
    sums: &'a mut [f32],
}

impl Kernel for Addition<'_> {
    type Output = ();

    #[inline(always)]
    fn run<W: Wide>(self, wide: W) {
        // The tests of the lanes are settled when it is compiled.
        match (W::LANES, self.panel.width / UNIT) {
            (4, 1) => self.in_vectors::<W, 8>(wide),
            (4, 2) => self.in_vectors::<W, 16>(wide),
            (4, _) => self.in_vectors::<W, 24>(wide),
            (8, 1) | (16, 2) => self.in_vectors::<W, 4>(wide),
            (8, 2) => self.in_vectors::<W, 8>(wide),
            (8, _) => self.in_vectors::<W, 12>(wide),
            (_, 1) => self.in_vectors::<W, 2>(wide),
            _ => self.in_vectors::<W, 6>(wide),
        }
    }
}

impl Addition<'_> {
    /// A row of the panel is `N` vectors.
    #[inline(always)]
    fn in_vectors<W: Wide, const N: usize>(self, wide: W) {
        let panel = bytemuck::cast_slice::<_, W::Lanes>(self.panel.data).as_chunks::<N>().0;
        let sums = bytemuck::cast_slice_mut::<_, W::Lanes>(self.sums).as_chunks_mut::<N>().0;
        match self.term {
            Term::Tile(Tile { runs, mut items }) => {
                for (at, run) in runs.iter().enumerate() {
                    fetch(panel, runs.get(at + AHEAD).map(|it| it.column), prefetch_far);
                    let row = Registers::load(wide, &panel[run.column as usize]);
                    for item in items.split_off(..run.len.into()).expect("a run has its items") {
                        row.add_to(&mut sums[usize::from(item.row)], item.value);
                    }
                }
            }
            Term::TransposedRows(block) => {
                for (cells, row) in block.ranges().zip(panel) {
                    let row = Registers::load(wide, row);
                    for cell in &block.cells[cells] {
                        row.add_to(&mut sums[cell.column as usize], cell.value);
                    }
                }
            }
            Term::TransposedTile(Tile { runs, mut items }) => {
                for (at, run) in runs.iter().enumerate() {
                    fetch(sums, runs.get(at + AHEAD).map(|it| it.column), prefetch_far);
                    let stored = &mut sums[run.column as usize];
                    let mut row = Registers::load(wide, stored);
                    for item in items.split_off(..run.len.into()).expect("a run has its items") {
                        row.add(&panel[usize::from(item.row)], item.value);
                    }
                    row.store(stored);
                }
            }
            Term::Rows(block) => {
                for (range, stored) in block.ranges().zip(sums) {
                    let mut row = Registers::load(wide, stored);
                    row.add_cells(block.cells, range, panel);
                    row.store(stored);
                }
            }
            Term::Gram(block) => {
                let cells = block.cells;
                for range in block.ranges() {
                    let mut row = Registers { wide, vectors: [wide.splat(0.0); N] };
                    row.add_cells(cells, range.clone(), panel);
                    for at in range {
                        let cell = cells[at];
                        fetch(sums, cells.get(at + CELLS_AHEAD).map(|it| it.column), prefetch);
                        row.add_to(&mut sums[cell.column as usize], cell.value);
                    }
                }
            }
        }
    }
}

/// A row of a dense matrix, in registers.
struct Registers<W: Wide, const N: usize> {
    wide: W,
    vectors: [W::Vector; N],
}

#[allow(clippy::needless_range_loop, reason = "counted loops are unrolled into registers")]
impl<W: Wide, const N: usize> Registers<W, N> {
    #[inline(always)]
    fn load(wide: W, row: &[W::Lanes; N]) -> Self {
        let mut vectors = [wide.splat(0.0); N];
        for at in 0..N {
            vectors[at] = wide.load(row[at]);
        }
        Self { wide, vectors }
    }

    #[inline(always)]
    fn store(&self, row: &mut [W::Lanes; N]) {
        for at in 0..N {
            row[at] = self.wide.lanes(self.vectors[at]);
        }
    }

    /// `self += scale * row`
    #[inline(always)]
    fn add(&mut self, row: &[W::Lanes; N], scale: f32) {
        let wide = self.wide;
        for at in 0..N {
            self.vectors[at] =
                wide.mul_add(wide.load(row[at]), wide.splat(scale), self.vectors[at]);
        }
    }

    /// `row += scale * self`
    #[inline(always)]
    fn add_to(&self, row: &mut [W::Lanes; N], scale: f32) {
        let wide = self.wide;
        for at in 0..N {
            row[at] =
                wide.lanes(wide.mul_add(self.vectors[at], wide.splat(scale), wide.load(row[at])));
        }
    }

    /// Adds a sparse row, which is some of the cells, times the panel.
    #[inline(always)]
    fn add_cells(&mut self, cells: &[Cell], own: Range<usize>, panel: &[[W::Lanes; N]]) {
        for at in own {
            let cell = cells[at];
            fetch(panel, cells.get(at + CELLS_AHEAD).map(|it| it.column), prefetch);
            self.add(&panel[cell.column as usize], cell.value);
        }
    }
}

/// Prefetches a row of a dense matrix, if there is a row.
#[inline(always)]
fn fetch<Row>(dense: &[Row], row: Option<u32>, prefetch: impl Fn(*const [f32; LINE])) {
    if let Some(row) =
        row.map(|row| dense.as_ptr().wrapping_add(row as usize).cast::<[f32; LINE]>())
    {
        (0..size_of::<Row>() / size_of::<[f32; LINE]>())
            .for_each(|line| prefetch(row.wrapping_add(line)));
    }
}
