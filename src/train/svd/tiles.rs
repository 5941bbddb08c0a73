//! A layout for a matrix with long rows: tiles of consecutive rows, each stored by columns.
//!
//! A tile's part of AQ stays in cache, and takes all the random accesses. The rows of Q and Z are
//! met in order, once a tile, however many cells their column has.

use std::path::Path;

use crate::math::span::Span;
use crate::math::sparse::{Cell, Sparse};
use crate::run::Run;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::{Container, Element, Section, Window, Writer};

pub const TILE_ROWS: usize = 1024;

/// A cell, as its row in the tile and its value. Or, before the cells of a column, that column
/// and, in the value's bits, how many cells follow.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Item {
    pub index: u32,
    pub value: f32,
}

impl Element for Item {
    const NAME: &'static str = "u32,f32";
}

pub struct Tiles {
    /// Each tile's rows, and its range in `items`.
    pub spans: Vec<Span>,
    items: Section<Item>,
}

impl Tiles {
    pub const KIND: &str = "tiles";

    /// The most bytes that one tile can take.
    pub fn memory(columns: usize) -> usize {
        Sparse::block_memory(columns) + columns * size_of::<Item>()
    }

    /// Lays `matrix` out as tiles, in a file in `folder`.
    pub fn of(run: &Run, workers: usize, matrix: &Sparse, folder: &Path) -> Result<Self> {
        run.progress.step("tiling", matrix.cells() as u64, Measure::Cells);
        let path = folder.join("tiles");
        let columns = matrix.shape.columns;
        let mut out = Writer::temporary(&path, &run.scratch)?;
        out.begin::<Item>("items")?;
        let mut tiles = Vec::<Span>::new();
        let lay_out = |cursors: &mut Vec<u32>, span: Span| {
            run.progress.advance(span.items.len() as u64);
            let block = matrix.block(&span)?;
            Ok((span.rows, by_columns(&block.cells, block.rows(), cursors)))
        };
        let spans = matrix.spans_of(TILE_ROWS)?.into_iter().map(Ok);
        run.ordered(
            workers,
            spans,
            || Ok(vec![0; columns]),
            lay_out,
            |(rows, items)| {
                let start = tiles.last().map_or(0, |tile| tile.items.end);
                tiles.push(Span { rows, items: start..start + items.len() });
                out.append(&items)
            },
        )?;
        out.finish(Self::KIND, &())?;
        Self::open(&Container::open(&path)?, tiles)
    }

    pub fn open(file: &Container, spans: Vec<Span>) -> Result<Self> {
        Ok(Self { spans, items: file.section("items")? })
    }

    pub fn path(&self) -> &Path {
        self.items.container().path()
    }

    pub fn items(&self, tile: &Span) -> Result<Window<Item>> {
        self.items.window(tile.items.clone())
    }
}

/// A counting sort of some rows' cells by column. `cursors` is all zeros, before and after.
fn by_columns<'a>(
    cells: &[Cell],
    rows: impl Iterator<Item = &'a [Cell]>,
    cursors: &mut [u32],
) -> Vec<Item> {
    let mut used = vec![0; cells.len().min(cursors.len()) + 1];
    let mut len = 0;
    for cell in cells {
        let count = &mut cursors[cell.column as usize];
        used[len] = cell.column;
        len += usize::from(*count == 0);
        *count += 1;
    }
    used.truncate(len);
    used.sort_unstable();
    let mut items = vec![Item::default(); cells.len() + len];
    let mut at = 0;
    for &column in &used {
        let count = std::mem::replace(&mut cursors[column as usize], at + 1);
        items[at as usize] = Item { index: column, value: f32::from_bits(count) };
        at += count + 1;
    }
    for (row, index) in rows.zip(0..) {
        for cell in row {
            let cursor = &mut cursors[cell.column as usize];
            items[*cursor as usize] = Item { index, value: cell.value };
            *cursor += 1;
        }
    }
    used.iter().for_each(|&column| cursors[column as usize] = 0);
    items
}

/// The columns of a tile, each with its cells.
pub struct Columns<'a>(pub &'a [Item]);

impl<'a> Iterator for Columns<'a> {
    type Item = (usize, &'a [Item]);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let head = self.0.split_off_first()?;
        Some((head.index as usize, self.0.split_off(..head.value.to_bits() as usize)?))
    }
}
