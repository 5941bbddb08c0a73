//! The sampling kernel. A token of word w in document d takes topic k with probability
//!
//! p(k) ∝ (n_wk + β) c_k, where c_k = (n_dk + α_k) / (n_k + Vβ),
//!
//! with the token itself taken out of every count. n_wk is frozen and shared, so a word that a
//! document repeats is sampled from a copy of its row.
//!
//! Each draw waits for the one before it, so a thread walks several tasks abreast, and the
//! processor overlaps their waits.

use fearless_simd::{Level, Simd, dispatch};
use rand::RngExt;

use super::counts::{Counts, Move, MovesByPart, Parts};
use super::draw::{self, GROUP};
use super::plan::FIRST;
use crate::math::simd::prefetch;
use crate::run::random::Stream;

/// How many tasks a thread samples side by side.
const ABREAST: usize = 3;
/// How many tokens ahead a word's row is fetched.
const AHEAD: usize = 2;

/// What one task works on.
pub struct Work<'a> {
    pub words: &'a [u32],
    pub topics: &'a mut [u16],
    /// For a piece of a long document, the whole document's frozen counts.
    pub document: Option<&'a [u64]>,
    pub random: Stream,
    /// Room for a move of every token, and how many there are.
    pub moves: &'a mut [Move],
    pub moved: &'a mut usize,
}

/// What all tasks of a batch share. The topics that pad a row have an infinite total, so they are never drawn.
pub struct Frozen<'a> {
    topics: usize,
    wide_words: usize,
    wide: &'a [u32],
    narrow: &'a [u16],
    beta: f32,
    alpha: Vec<f32>,
    /// n_k + Vβ
    totals: Vec<f32>,
}

impl<'a> Frozen<'a> {
    pub fn new(counts: &'a Counts, alpha: &[f64], beta: f64) -> Self {
        let padded = |values: &mut dyn Iterator<Item = f64>, padding| {
            values.map(|x| x as f32).chain(std::iter::repeat(padding)).take(counts.stride).collect()
        };
        let smoothing = beta * counts.words as f64;
        Self {
            topics: alpha.len(),
            wide_words: counts.wide_words,
            wide: &counts.wide,
            narrow: &counts.narrow,
            beta: beta as f32,
            alpha: padded(&mut alpha.iter().copied(), 0.0),
            totals: padded(
                &mut counts.totals().iter().map(|&total| total as f64 + smoothing),
                f32::INFINITY,
            ),
        }
    }
}

#[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
struct Aligned([f32; GROUP]);

/// One thread's working arrays.
pub struct Sampler {
    arrays: Vec<Aligned>,
    /// The moves that this sampler made in the last batch that it took part in.
    pub moves_by_part: MovesByPart,
}

impl Sampler {
    const ARRAYS: usize = 5;

    pub fn memory(stride: usize) -> usize {
        ABREAST * Self::ARRAYS * stride * size_of::<f32>()
    }

    pub fn new(stride: usize, parts: &Parts) -> Self {
        Self {
            arrays: vec![Aligned([0.0; GROUP]); ABREAST * Self::ARRAYS * stride / GROUP],
            moves_by_part: vec![Vec::new(); parts.len()],
        }
    }

    /// Draws a new topic for every token of every task that `next` gives.
    pub fn sample<'a>(
        &mut self,
        frozen: &Frozen,
        parts: &Parts,
        next: &(dyn Fn() -> Option<Work<'a>> + Sync),
    ) {
        let stride = frozen.alpha.len();
        let all =
            bytemuck::cast_slice_mut(&mut self.arrays).chunks_exact_mut(Self::ARRAYS * stride);
        let walkers = all.map_while(|arrays| Some(Walker::new(arrays, frozen, next()?))).collect();
        for moves in &mut self.moves_by_part {
            // Without shrinking, each sampler would keep room for the largest share of a batch that it ever had.
            moves.shrink_to(2 * moves.len());
            moves.clear();
        }
        let record = &mut |moves: &[Move]| parts.distribute(moves, &mut self.moves_by_part);
        dispatch!(Level::new(), simd => walk(simd, walkers, frozen, next, record));
    }
}

#[inline(always)]
fn walk<'a, S: Simd>(
    simd: S,
    mut walkers: Vec<Walker<'_, 'a>>,
    frozen: &Frozen,
    next: &dyn Fn() -> Option<Work<'a>>,
    record: &mut dyn FnMut(&[Move]),
) {
    while let Some(steps) = walkers.iter().map(|walker| walker.work.words.len() - walker.at).min() {
        for _ in 0..steps {
            for walker in &mut walkers {
                walker.remove(frozen);
            }
            for walker in &mut walkers {
                walker.weigh(simd, frozen);
            }
            for walker in &mut walkers {
                walker.column = draw::find_column(simd, walker.sums, walker.work.random.random());
            }
            for walker in &mut walkers {
                walker.put_back(frozen);
            }
        }
        walkers.retain_mut(|walker| {
            if walker.at < walker.work.words.len() {
                return true;
            }
            *walker.work.moved = walker.moved;
            record(&walker.work.moves[..walker.moved]);
            let Some(work) = next() else { return false };
            walker.start_task(work, frozen);
            true
        });
    }
}

/// Where the counts of the current token's word are.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Row {
    /// The frozen row that starts here.
    Narrow(usize),
    NarrowCopy,
    WideCopy,
}

/// A position in one task, with the counts that the task's documents have changed so far.
struct Walker<'s, 'a> {
    work: Work<'a>,
    at: usize,
    moved: usize,
    /// The word of the token before, in this document.
    word: u32,
    row: Row,
    /// The column in which the current draw fell, and how far into it.
    column: (usize, f32),
    /// n_dk
    document: &'s mut [f32],
    /// n_k + Vβ
    totals: &'s mut [f32],
    coefficients: &'s mut [f32],
    sums: &'s mut [f32],
    /// A copy of the current word's row, of either width.
    copy: &'s mut [u32],
}

impl<'s, 'a> Walker<'s, 'a> {
    fn new(arrays: &'s mut [f32], frozen: &Frozen, work: Work<'a>) -> Self {
        let mut arrays = arrays.chunks_exact_mut(frozen.alpha.len());
        let [document, totals, coefficients, sums, copy] =
            std::array::from_fn(|_| arrays.next().expect("there are five"));
        totals.copy_from_slice(&frozen.totals);
        Self {
            work,
            at: 0,
            moved: 0,
            word: 0,
            row: Row::NarrowCopy,
            column: (0, 0.0),
            document,
            totals,
            coefficients,
            sums,
            copy: bytemuck::cast_slice_mut(copy),
        }
    }

    fn start_task(&mut self, work: Work<'a>, frozen: &Frozen) {
        self.work = work;
        self.at = 0;
        self.moved = 0;
        self.totals.copy_from_slice(&frozen.totals);
    }

    #[inline(always)]
    fn start_document(&mut self, frozen: &Frozen) {
        self.document.fill(0.0);
        if let Some(counts) = self.work.document {
            self.document.iter_mut().zip(counts).for_each(|(n, &count)| *n = count as f32);
        } else {
            let len = 1 + self.work.words[self.at + 1..]
                .iter()
                .take_while(|&word| word & FIRST == 0)
                .count();
            self.work.topics[self.at..][..len]
                .iter()
                .for_each(|&k| self.document[usize::from(k)] += 1.0);
        }
        let terms = self.document.iter().zip(&frozen.alpha).zip(&*self.totals);
        for (coefficient, ((n, alpha), total)) in self.coefficients.iter_mut().zip(terms) {
            *coefficient = (n + alpha) / total;
        }
    }

    #[inline(always)]
    fn start_word(&mut self, word: u32, frozen: &Frozen) {
        let stride = frozen.alpha.len();
        self.word = word;
        self.row = match (word as usize).checked_sub(frozen.wide_words) {
            Some(row) if self.work.words.get(self.at + 1) != Some(&word) => {
                Row::Narrow(row * stride)
            }
            Some(row) => {
                bytemuck::cast_slice_mut(self.copy)[..stride]
                    .copy_from_slice(&frozen.narrow[row * stride..][..stride]);
                Row::NarrowCopy
            }
            None => {
                self.copy.copy_from_slice(&frozen.wide[word as usize * stride..][..stride]);
                Row::WideCopy
            }
        };
    }

    /// Takes the next token out of the counts. Its share of n_wk comes off through c.
    #[inline(always)]
    fn remove(&mut self, frozen: &Frozen) {
        let word = self.work.words[self.at];
        let stride = frozen.alpha.len();
        if word != self.word {
            if word & FIRST != 0 {
                self.start_document(frozen);
            }
            self.start_word(word & !FIRST, frozen);
        }
        if let Some(next) = self.work.words.get(self.at + AHEAD) {
            let row = ((next & !FIRST) as usize).saturating_sub(frozen.wide_words);
            let row = frozen.narrow.as_ptr().wrapping_add(row * stride);
            (0..stride / GROUP).for_each(|line| prefetch(row.wrapping_add(line * GROUP)));
        }
        let k = usize::from(self.work.topics[self.at]);
        let count = match self.row {
            Row::WideCopy => self.copy[k] as f32,
            row => f32::from(narrow(row, self.copy, frozen)[k]),
        };
        let document = self.document[k] - 1.0;
        let total = self.totals[k] - 1.0;
        self.document[k] = document;
        self.totals[k] = total;
        let kept = (document + frozen.alpha[k]) * (count - 1.0 + frozen.beta);
        self.coefficients[k] = kept / (total * (count + frozen.beta));
    }

    #[inline(always)]
    fn weigh<S: Simd>(&mut self, simd: S, frozen: &Frozen) {
        match self.row {
            Row::WideCopy => {
                draw::weigh(simd, self.copy, frozen.beta, self.coefficients, self.sums)
            }
            row => draw::weigh(
                simd,
                narrow(row, self.copy, frozen),
                frozen.beta,
                self.coefficients,
                self.sums,
            ),
        }
    }

    /// Puts the token into the topic that was drawn.
    #[inline(always)]
    fn put_back(&mut self, frozen: &Frozen) {
        let topic = &mut self.work.topics[self.at];
        let from = usize::from(*topic);
        let drawn = draw::find_topic(self.sums, self.column);
        let to = if drawn < frozen.topics { drawn } else { from.min(frozen.topics - 1) };
        *topic = to as u16;
        self.coefficients[from] = (self.document[from] + frozen.alpha[from]) / self.totals[from];
        let document = self.document[to] + 1.0;
        let total = self.totals[to] + 1.0;
        self.document[to] = document;
        self.totals[to] = total;
        self.coefficients[to] = (document + frozen.alpha[to]) / total;
        if self.row == Row::WideCopy {
            self.copy[from] -= 1;
            self.copy[to] += 1;
        } else {
            // The copy is updated even when it is not in use, which is cheaper than a branch.
            let copy: &mut [u16] = bytemuck::cast_slice_mut(self.copy);
            copy[from] = copy[from].wrapping_sub(1);
            copy[to] = copy[to].wrapping_add(1);
        }
        self.work.moves[self.moved] = Move { word: self.word, from: from as u16, to: to as u16 };
        self.moved += usize::from(from != to);
        self.at += 1;
    }
}

#[inline(always)]
fn narrow<'a>(row: Row, copy: &'a [u32], frozen: &Frozen<'a>) -> &'a [u16] {
    let (rows, start) = match row {
        Row::Narrow(start) => (frozen.narrow, start),
        _ => (bytemuck::cast_slice(copy), 0),
    };
    &rows[start..][..frozen.alpha.len()]
}
