//! The two tables of vectors, which all threads train at once.
//!
//! Each row has its own lock. A thread waits for a window's centre while it holds nothing, and for
//! an input while it holds no other input. It never waits for a negative or a second input. So none can deadlock.

use std::sync::{Mutex, MutexGuard, PoisonError};

use fearless_simd::{Level, Simd, dispatch};

use super::kernel::{Descent, Row};
use super::plan::Window;
use super::{Architecture, Loss, Settings};
use crate::math::simd::prefetch;

/// A negative that is in use gives way to one of this many words after it, which are about as common.
const STAND_INS: usize = 4;

struct LockedRows<'a> {
    rows: Vec<Mutex<&'a mut Row>>,
    /// Where the rows are, to fetch them without their locks.
    address: usize,
    row_bytes: usize,
}

/// A row whose lock this thread holds.
struct RowGuard<'t, 'a>(MutexGuard<'t, &'a mut Row>);

impl AsMut<Row> for RowGuard<'_, '_> {
    #[inline(always)]
    fn as_mut(&mut self) -> &mut Row {
        &mut self.0
    }
}

impl<'a> LockedRows<'a> {
    fn new(values: &'a mut [f32], stride: usize) -> Self {
        let address = values.as_ptr().addr();
        let rows = values.as_chunks_mut().0.chunks_exact_mut(stride / 16).map(Mutex::new).collect();
        Self { rows, address, row_bytes: stride * size_of::<f32>() }
    }

    #[inline(always)]
    fn lock(&self, word: u32) -> RowGuard<'_, 'a> {
        RowGuard(self.rows[word as usize].lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// Locks the first free row among this word's and its stand-ins', without waiting.
    #[inline(always)]
    fn try_lock_near(&self, word: u32) -> Option<RowGuard<'_, 'a>> {
        (word as usize..).take(1 + STAND_INS).find_map(|word| self.try_lock(word))
    }

    #[inline(always)]
    fn try_lock(&self, word: usize) -> Option<RowGuard<'_, 'a>> {
        self.rows.get(word)?.try_lock().ok().map(RowGuard)
    }

    /// Prefetches a row's lock, and returns the row's address so that it can be prefetched later.
    #[inline(always)]
    fn prefetch_lock(&self, word: u32) -> *const [f32; 16] {
        prefetch(self.rows.as_ptr().wrapping_add(word as usize));
        std::ptr::without_provenance(self.address + word as usize * self.row_bytes)
    }
}

pub struct Network<'a> {
    inputs: LockedRows<'a>,
    outputs: LockedRows<'a>,
    architecture: Architecture,
}

impl<'a> Network<'a> {
    pub fn new(inputs: &'a mut [f32], outputs: &'a mut [f32], settings: &Settings) -> Self {
        let [inputs, outputs] =
            [inputs, outputs].map(|rows| LockedRows::new(rows, settings.stride()));
        Self { inputs, outputs, architecture: settings.architecture }
    }

    pub fn words(&self) -> usize {
        self.inputs.rows.len()
    }

    pub fn learner(&self) -> Learner<'_, 'a> {
        let row = vec![[0.0; 16]; self.inputs.row_bytes / size_of::<[f32; 16]>()];
        Learner {
            network: self,
            level: Level::new(),
            held: Vec::new(),
            upcoming: Vec::new(),
            mean: row.clone(),
            moved: row,
        }
    }
}

/// One thread's buffers.
pub struct Learner<'n, 'a> {
    network: &'n Network<'a>,
    level: Level,
    held: Vec<RowGuard<'n, 'a>>,
    upcoming: Vec<*const [f32; 16]>,
    mean: Vec<[f32; 16]>,
    moved: Vec<[f32; 16]>,
}

impl Learner<'_, '_> {
    /// Learns one window. `next` is the one that this thread will learn after it, whose rows are prefetched.
    pub fn learn(&mut self, window: Window, next: Option<Window>, rate: f32) -> Loss {
        let Network { inputs, outputs, .. } = self.network;
        if let Some(next) = next {
            self.upcoming.extend(next.context[1].last().map(|&word| inputs.prefetch_lock(word)));
            self.upcoming
                .extend(next.outputs.iter().rev().map(|&word| outputs.prefetch_lock(word)));
        }
        self.held.push(outputs.lock(window.outputs[0]));
        self.held
            .extend(window.outputs[1..].iter().filter_map(|&word| outputs.try_lock_near(word)));
        let loss = dispatch!(self.level, simd => self.descend(simd, window, rate));
        self.held.clear();
        for row in self.upcoming.drain(..) {
            (0..self.mean.len()).for_each(|at| prefetch(row.wrapping_add(at)));
        }
        loss
    }

    #[inline(always)]
    fn descend<S: Simd>(&mut self, simd: S, window: Window, rate: f32) -> Loss {
        let Network { inputs, architecture, .. } = self.network;
        let mut descent = Descent { simd, rate, upcoming: &mut self.upcoming };
        let count = window.context[0].len() + window.context[1].len();
        if *architecture == Architecture::Skipgram {
            let mut sum = 0.0;
            let mut words = window.inputs().peekable();
            while let Some(word) = words.next() {
                let mut first = inputs.lock(word);
                sum += match words.peek().and_then(|&next| inputs.try_lock(next as usize)) {
                    Some(mut second) => {
                        words.next();
                        descent.step([first.as_mut(), second.as_mut()], &mut self.held)
                    }
                    None => descent.step([first.as_mut()], &mut self.held),
                };
            }
            return Loss { sum: sum.into(), examples: count as u64 };
        }
        self.mean.fill([0.0; 16]);
        for word in window.inputs() {
            add(&mut self.mean, 1.0 / count as f32, inputs.lock(word).as_mut());
        }
        self.moved.copy_from_slice(&self.mean);
        let sum = descent.step([&mut self.moved], &mut self.held);
        // As in the original, each context word takes the mean's whole step.
        add(&mut self.moved, -1.0, &self.mean);
        for word in window.inputs() {
            add(inputs.lock(word).as_mut(), 1.0, &self.moved);
        }
        Loss { sum: sum.into(), examples: 1 }
    }
}

#[inline(always)]
fn add(sum: &mut Row, scale: f32, row: &Row) {
    for (sum, value) in sum.as_flattened_mut().iter_mut().zip(row.as_flattened()) {
        *sum += scale * value;
    }
}
