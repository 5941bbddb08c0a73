//! A layout for a matrix with long rows: tiles of consecutive rows, each stored by columns.
//!
//! A tile's part of AQ stays in cache, and takes all the random accesses. The rows of Q and Z are
//! met in order, once a tile, however many cells their column has.

use crate::math::sparse::{Cell, Rows};

pub const TILE_ROWS: usize = 1024;

/// A cell, as its row in the tile and its value. Or, before the cells of a column, how many cells follow and, in the
/// value's bits, that column.
#[derive(Clone, Copy, Default, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, packed(2))]
pub struct Item {
    pub index: u16,
    pub value: f32,
}

/// A counting sort of some rows' cells by column. `cursors` is all zeros, before and after.
pub fn by_columns(rows: &Rows, cursors: &mut [u32]) -> Vec<Item> {
    let cells: &[Cell] = &rows.cells;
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
        items[at as usize] = Item { index: count as u16, value: f32::from_bits(column) };
        at += count + 1;
    }
    for (row, index) in rows.iter().zip(0..) {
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
        Some((head.value.to_bits() as usize, self.0.split_off(..usize::from(head.index))?))
    }
}
