//! Counts one sparse row in a dense array, and gives it back sorted by column.

pub struct Tally {
    counts: Vec<u64>,
    /// The first `len` are the columns that have a count.
    touched: Vec<u32>,
    len: usize,
    bitmap: Vec<u64>,
}

impl Tally {
    pub fn memory(columns: usize) -> usize {
        13 * (columns + 64)
    }

    pub fn new(columns: usize) -> Self {
        let bitmap = vec![0; columns.div_ceil(64)];
        Self { counts: vec![0; columns], touched: vec![0; columns + 1], len: 0, bitmap }
    }

    /// Adds `count`, which must be positive, to a column.
    #[inline(always)]
    pub fn add(&mut self, column: u32, count: u64) {
        let total = &mut self.counts[column as usize];
        self.touched[self.len] = column;
        self.len += usize::from(*total == 0);
        *total += count;
    }

    /// Hands over the counts in the order of their columns, and starts a new row.
    #[inline]
    pub fn drain(&mut self, mut take: impl FnMut(u32, u64)) {
        let touched = &mut self.touched[..std::mem::take(&mut self.len)];
        let mut emit =
            |column: u32| take(column, std::mem::take(&mut self.counts[column as usize]));
        if touched.len() * 8 < self.bitmap.len() {
            touched.sort_unstable();
            touched.iter().copied().for_each(emit);
            return;
        }
        touched.iter().for_each(|&column| self.bitmap[column as usize / 64] |= 1 << (column % 64));
        for (bits, first) in self.bitmap.iter_mut().zip((0..).step_by(64)) {
            let mut bits = std::mem::take(bits);
            while bits != 0 {
                emit(first + bits.trailing_zeros());
                bits &= bits - 1;
            }
        }
    }
}
