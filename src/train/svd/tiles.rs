//! A layout for a matrix with long rows: tiles of consecutive rows, each stored by columns.
//!
//! A tile's part of AQ stays in cache, and takes all the random accesses. A row of Q or Z stays in registers for a
//! *run* of its column's cells.

use crate::math::sparse::{Cell, Rows};

/// A panel of AQ with so many rows fits in the second-level cache.
pub const TILE_ROWS: usize = 2048;
/// With so many it fits in the first. A column that has enough cells for each such *strip* has a run in each.
const STRIP_ROWS: usize = 192;
const MIN_RUN: usize = 4;
/// The runs of so many columns go strip by strip, while those rows of Q stay in the second-level cache.
const BAND_COLUMNS: usize = 2048;
/// Shorter runs are sorted by length, so that the processor foresees where each ends.
const LONG_RUN: usize = 63;

#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed(2))]
pub struct Item {
    /// The cell's row in the tile.
    pub row: u16,
    pub value: f32,
}

/// The next `len` items are of this column.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed(2))]
pub struct ColumnRun {
    pub column: u32,
    pub len: u16,
}

#[derive(Clone, Copy)]
pub struct Tile<'a> {
    pub runs: &'a [ColumnRun],
    pub items: &'a [Item],
}

/// Lays tiles out, and keeps its memory from one to the next.
pub struct Tiler {
    /// For each column. They are all zeros between two tiles.
    cursors: Vec<u32>,
    /// The columns that have cells, and those cells.
    used: Vec<u32>,
    by_columns: Vec<Item>,
    runs: Vec<ColumnRun>,
    items: Vec<Item>,
}

impl Tiler {
    pub fn new(columns: usize) -> Self {
        let [by_columns, items] = Default::default();
        Self { cursors: vec![0; columns], used: Vec::new(), by_columns, runs: Vec::new(), items }
    }

    pub fn tile(&mut self, rows: &Rows) -> Tile<'_> {
        self.sort_by_column(rows);
        self.runs.clear();
        self.items.clear();
        let strips = rows.ends.len().div_ceil(STRIP_ROWS);
        let strip_rows = rows.ends.len().div_ceil(strips.max(1));
        // The runs of a band, by strip and length. The columns that are not cut come last.
        let mut groups = vec![Vec::new(); (strips + 1) * (LONG_RUN + 1)];
        let mut rest = &self.by_columns[..];
        let mut start = 0;
        for band in self.used.chunks(BAND_COLUMNS) {
            for &column in band {
                let end = std::mem::take(&mut self.cursors[column as usize]);
                let len = (end - std::mem::replace(&mut start, end)) as usize;
                let mut items = rest.split_off(..len).expect("the cursors count the items");
                let mut add = |strip: usize, items| {
                    groups[strip * (LONG_RUN + 1) + <[Item]>::len(items).min(LONG_RUN)]
                        .push((column, items));
                };
                if len < MIN_RUN * strips {
                    add(strips, items);
                    continue;
                }
                for strip in 0..strips {
                    let len =
                        items.partition_point(|it| usize::from(it.row) < (strip + 1) * strip_rows);
                    add(strip, items.split_off(..len).expect("it was counted"));
                }
            }
            for (column, items) in groups.iter_mut().flat_map(|group| group.drain(..)) {
                self.runs.push(ColumnRun { column, len: items.len() as u16 });
                self.items.extend_from_slice(items);
            }
        }
        Tile { runs: &self.runs, items: &self.items }
    }

    /// A counting sort. It leaves each column's cursor at the end of its cells.
    fn sort_by_column(&mut self, rows: &Rows) {
        let Self { cursors, used, by_columns, .. } = self;
        let cells: &[Cell] = &rows.cells;
        cells.iter().for_each(|cell| cursors[cell.column as usize] += 1);
        used.clear();
        let mut len = 0;
        for (cursor, column) in cursors.iter_mut().zip(0..).filter(|(cursor, _)| **cursor > 0) {
            used.push(column);
            len += std::mem::replace(cursor, len);
        }
        by_columns.resize(cells.len(), Item::default());
        for (cells, row) in rows.iter().zip(0..) {
            for cell in cells {
                let cursor = &mut cursors[cell.column as usize];
                by_columns[*cursor as usize] = Item { row, value: cell.value };
                *cursor += 1;
            }
        }
    }
}
