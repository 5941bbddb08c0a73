//! CBOW's order of work.
//!
//! A window needs inputs of all classes, so the inputs are frozen during a batch of windows. First the windows' means
//! are taken. Then each class of outputs learns from the windows whose centres it has. Last, each class of inputs takes
//! the steps of those means.

use fearless_simd::{Level, dispatch, f32x16, prelude::*};
use rayon::prelude::*;

use super::classes::{Classes, Index};
use super::kernel::{Descent, Pair};
use super::network::Network;
use super::plan::{Plan, Window};
use super::{Loss, Round, Settings};
use crate::math::simd::{add_rows, add_scaled, prefetch, prefetch_far};
use crate::math::wide;
use crate::run::budget::{MIB, Need};
use crate::run::buffer::Buffer;
use crate::run::error::Result;
use crate::run::random::{self, Purpose};

/// The most pieces of a round.
pub const ROUND: usize = 64;
/// The windows of a batch. A corpus with fewer classes has fewer, since its words come up more often.
const BATCH: usize = 2048;
const BATCH_PER_CLASS: usize = 128;
/// Each thread that moves inputs goes through all windows.
const MAX_MOVERS: usize = 8;
/// The floats of a cache line, and how many steps ahead their rows are fetched.
const LINE: usize = 16;
const AHEAD: usize = 4;
/// Steps from a frozen vector overshoot if there are too many. So they are shortened where their learning rates would
/// add up to more than this.
const MAX_RATE_SUM: f32 = 2.0;

pub fn need(settings: &Settings) -> Need {
    let row = settings.stride() * size_of::<f32>();
    let of_plan = 3 * Plan::memory(ROUND, settings);
    let of_batch = BATCH * (2 * row + 128 * settings.window);
    Need { fixed: of_plan + of_batch, per_worker: MIB }
}

pub(super) fn learn(round: &Round, network: &mut Network) -> Result<Loss> {
    let Round { run, epoch, .. } = *round;
    let mut plans = Vec::new();
    let plan = |(): &mut (), &piece: &usize| {
        let mut plan = Plan::default();
        run.progress.advance(round.planner.add(epoch, piece, &mut plan)?);
        Ok(plan)
    };
    run.ordered(
        round.workers,
        round.pieces.iter().map(Ok),
        || Ok(()),
        plan,
        |plan| {
            plans.push(plan);
            Ok(())
        },
    )?;
    let windows = Vec::from_iter(plans.iter().flat_map(Plan::windows));
    let len = BATCH.min(BATCH_PER_CLASS * network.classes.count);
    let batches = windows.len().div_ceil(len);
    let mut rows = Buffer::zeroed(len * network.settings.stride())?;
    let mut uses = vec![0; network.classes.count * network.classes.rows];
    let mut loss = Loss::default();
    for (number, windows) in windows.chunks(len).enumerate() {
        let batch = Batch::new(round, windows, network.classes, (number, batches));
        batch.take_means(network, &mut rows);
        loss += batch.learn_outputs(network, &mut rows);
        batch.move_inputs(network, &rows, &mut uses);
    }
    Ok(loss)
}

struct Batch<'a> {
    round: &'a Round<'a>,
    /// Its place in the round, and the number of batches there.
    place: (usize, usize),
    windows: &'a [Window<'a>],
    /// The indices of the windows whose centres each class has.
    by_class: Vec<Vec<usize>>,
    /// Each window's place in the order of `by_class`.
    ranks: Vec<usize>,
}

impl<'a> Batch<'a> {
    fn new(
        round: &'a Round,
        windows: &'a [Window],
        classes: Classes,
        place: (usize, usize),
    ) -> Self {
        let mut by_class = vec![Vec::new(); classes.count];
        for (index, window) in windows.iter().enumerate() {
            by_class[classes.class(window.centre)].push(index);
        }
        let mut ranks = vec![0; windows.len()];
        by_class.iter().flatten().enumerate().for_each(|(rank, &index)| ranks[index] = rank);
        Self { round, place, windows, by_class, ranks }
    }

    /// Writes each window's mean to the row of its rank.
    fn take_means(&self, network: &Network, means: &mut [f32]) {
        let take = |windows: &[Window], means: &mut [&mut [f32]]| {
            let mut rows = Vec::new();
            for (at, (window, mean)) in windows.iter().zip(means).enumerate() {
                if let Some(later) = windows.get(at + network.settings.window + 2) {
                    fetch(network.input(later.centre));
                }
                let share = 1.0 / window.inputs().len() as f32;
                rows.clear();
                rows.extend(window.inputs().map(|word| (share, network.input(word))));
                mean.fill(0.0);
                add_rows(mean, &rows);
            }
        };
        let mut by_rank = Vec::from_iter(means.chunks_mut(network.settings.stride()));
        let mut means =
            Vec::from_iter(self.ranks.iter().map(|&rank| std::mem::take(&mut by_rank[rank])));
        let tasks =
            self.windows.par_chunks(BATCH_PER_CLASS).zip(means.par_chunks_mut(BATCH_PER_CLASS));
        tasks.for_each(|(windows, means)| self.round.run.spread(|| take(windows, means)));
    }

    /// Replaces each mean by its step.
    fn learn_outputs(&self, network: &mut Network, mut rows: &mut [f32]) -> Loss {
        let Self { round, place: (number, batches), .. } = *self;
        let (classes, settings) = (network.classes, network.settings);
        let stride = settings.stride();
        let len = network.class_len();
        let steps = self.by_class.iter().flat_map(|own| rows.split_off_mut(..own.len() * stride));
        let tasks =
            network.outputs.par_chunks_exact_mut(len).zip(Vec::from_iter(steps)).enumerate();
        let learn = |(class, (outputs, steps)): (usize, (_, &mut [f32]))| {
            let own = &self.by_class[class];
            let means = steps.to_vec();
            let pair = |(&index, input): (&usize, Index)| Pair {
                input,
                output: classes.index(self.windows[index].centre),
            };
            let position = ((round.pieces[0] << 16 | number) * classes.count + class) as u64;
            let loss = wide::run(Descent {
                pairs: &Vec::from_iter(own.iter().zip(0..).map(pair)),
                inputs: steps,
                outputs,
                stride,
                noise: &network.noise[class],
                negatives: settings.negatives,
                random: random::stream(
                    settings.seed,
                    Purpose::Negatives,
                    round.epoch as u64,
                    position,
                ),
                rates: round.rates_of(number, batches),
            });
            add_scaled(steps, -1.0, &means);
            loss
        };
        let losses: Vec<Loss> = tasks.map(|task| round.run.spread(|| learn(task))).collect();
        let mut total = Loss::default();
        losses.into_iter().for_each(|loss| total += loss);
        total
    }

    /// As in the original, each context word takes the mean's whole step. `uses` has a zero for each row, before and after.
    fn move_inputs(&self, network: &mut Network, steps: &[f32], uses: &mut [u32]) {
        let classes = network.classes;
        let stride = network.settings.stride();
        let most = MAX_RATE_SUM / self.round.rates.start;
        let rows = classes.count.div_ceil(self.round.workers.min(MAX_MOVERS)) * classes.rows;
        let contexts = self.windows.iter().map(|window| window.inputs().len()).sum::<usize>();
        let apply = |first: usize, inputs: &mut [f32], uses: &mut [u32]| {
            // The row of each own context word, with the rank of its window.
            let mut own = vec![(0, 0); contexts + 1];
            let mut len = 0;
            for (window, &rank) in self.windows.iter().zip(&self.ranks) {
                for word in window.inputs() {
                    let row = classes.row(word).wrapping_sub(first);
                    own[len] = (row as u32, rank as u32);
                    len += usize::from(row < rows);
                }
            }
            let (own, first_input) = (&own[..len], inputs.as_ptr());
            own.iter().for_each(|&(row, _)| uses[row as usize] += 1);
            dispatch!(Level::new(), simd => for (at, &(row, rank)) in own.iter().enumerate() {
                let scale = (most / uses[row as usize] as f32).min(1.0);
                let input = inputs[row as usize * stride..][..stride].as_chunks_mut::<LINE>().0;
                let step = steps[rank as usize * stride..][..stride].as_chunks::<LINE>().0;
                let (later_row, later_rank) = own[(at + AHEAD).min(len - 1)];
                let later_input = first_input.wrapping_add(later_row as usize * stride);
                let later_step = steps.as_ptr().wrapping_add(later_rank as usize * stride);
                for (line, (input, step)) in input.iter_mut().zip(step).enumerate() {
                    prefetch(later_input.wrapping_add(LINE * line));
                    prefetch(later_step.wrapping_add(LINE * line));
                    f32x16::from_slice(simd, step).mul_add(scale, f32x16::from_slice(simd, input)).store_slice(input);
                }
            });
            own.iter().for_each(|&(row, _)| uses[row as usize] = 0);
        };
        let tasks = network.inputs.par_chunks_mut(rows * stride).zip(uses.par_chunks_mut(rows));
        tasks.enumerate().for_each(|(task, (inputs, uses))| {
            self.round.run.spread(|| apply(task * rows, inputs, uses));
        });
    }
}

fn fetch(row: &[f32]) {
    row.as_chunks::<LINE>().0.iter().for_each(|line| prefetch_far(line));
}
