//! Which thread learns which window, and when.
//!
//! Normally each thread takes whole pieces, and windows that share a row come in any order.
//!
//! To be reproducible, the windows of a round of pieces are cut into lanes, and ordered by taking
//! one from each lane in turn. A window then waits for the earlier ones that share a row with it.
//! The result is exactly that of one thread going through them in this order.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};

use super::network::Network;
use super::plan::{MARGIN, PIECE, Plan, Planner};
use super::{Loss, Settings};
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, ErrorKind, Result};
use crate::run::{Run, machine};

/// Rows that are shared leave little work for more threads than this.
const LANES: usize = 8;
/// The pieces of a round.
const ROUND: usize = 16;
/// With fewer words than this for each thread, threads would mostly meet at the same rows.
const WORDS_A_THREAD: usize = 200;

pub fn need(settings: &Settings) -> Need {
    // Twice what a plan holds, since its lists grow by doubling.
    let piece = 2 * (PIECE + 2 * MARGIN * settings.window) * (28 + 4 * settings.negatives);
    match settings.reproducible {
        true => Need { fixed: ROUND * (piece + PIECE * size_of::<Needs>()), per_worker: MIB },
        false => Need { fixed: 0, per_worker: piece + MIB },
    }
}

/// Trains one epoch, counted from 1.
pub fn epoch(
    run: &Run,
    workers: usize,
    network: &Network,
    planner: &Planner,
    epoch: usize,
) -> Result<Loss> {
    let (settings, pieces) = (planner.settings, planner.pieces(epoch));
    let workers = workers.min(network.words().div_ceil(WORDS_A_THREAD));
    let (group, side_by_side) = if settings.reproducible { (ROUND, 1) } else { (1, workers) };
    let done = |piece: usize| {
        (epoch as f64 - 1.0 + piece as f64 / pieces.len() as f64) / settings.epochs as f64
    };
    let learn = |plan: &mut Plan, (index, own): (usize, &[usize])| {
        plan.clear();
        for &piece in own {
            run.progress.advance(planner.add(epoch, piece, plan)?);
        }
        let rates =
            settings.rate(done(index * group))..settings.rate(done(index * group + own.len()));
        match settings.reproducible {
            // A thread without a core would hold up all the others.
            true => in_lanes(network, plan, rates, workers.min(machine::cores()).min(LANES)),
            false => Ok(in_order(network, plan, rates)),
        }
    };
    let (mut loss, groups) = (Loss::default(), pieces.chunks(group).enumerate().map(Ok));
    run.ordered(
        side_by_side,
        groups,
        || Ok(Plan::default()),
        learn,
        |part| {
            loss += part;
            Ok(())
        },
    )?;
    Ok(loss)
}

fn rate(rates: &Range<f32>, step: usize, steps: usize) -> f32 {
    rates.start + (rates.end - rates.start) * step as f32 / steps as f32
}

fn in_order(network: &Network, plan: &Plan, rates: Range<f32>) -> Loss {
    let (mut learner, mut loss) = (network.learner(), Loss::default());
    for (index, window) in (0..).map_while(|index| plan.get(index)).enumerate() {
        loss += learner.learn(window, plan.get(index + 1), rate(&rates, index, plan.len()));
    }
    loss
}

/// How many steps of each lane must be done.
type Needs = [u32; LANES];

/// The steps that a lane has done, in a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Done(AtomicU32);

/// A plan cut into lanes of `steps` windows.
struct Lanes<'a> {
    plan: &'a Plan,
    steps: usize,
    /// For each step, for each lane.
    needs: Vec<[Needs; LANES]>,
    done: [Done; LANES],
}

pub(super) fn in_lanes(
    network: &Network,
    plan: &Plan,
    rates: Range<f32>,
    threads: usize,
) -> Result<Loss> {
    let lanes = Lanes::new(plan, network.words());
    let work = |thread: usize| {
        lanes.learn(network, &rates, thread * LANES / threads..(thread + 1) * LANES / threads)
    };
    // The lanes wait for each other, so they need threads that do nothing else.
    let losses = std::thread::scope(|scope| {
        let start = |thread| std::thread::Builder::new().spawn_scoped(scope, move || work(thread));
        let others = (1..threads).map(start).collect::<Result<Vec<_>, _>>().map_err(|cause| {
            lanes.release(0..LANES);
            Error::new(ErrorKind::Failure, format!("cannot start a thread: {cause}"))
                .remedy("ask for fewer with --threads")
        })?;
        let mut losses = work(0);
        losses.extend(others.into_iter().flat_map(|other| other.join().expect("no lane panicked")));
        Ok(losses)
    })?;
    let mut total = Loss::default();
    losses.into_iter().for_each(|loss| total += loss);
    Ok(total)
}

impl<'a> Lanes<'a> {
    fn new(plan: &'a Plan, words: usize) -> Self {
        let steps = plan.len().div_ceil(LANES);
        let mut needs = vec![[Needs::default(); LANES]; steps];
        // For each row, the last window to use it: its lane, plus LANES times the steps done with it.
        let (mut last_input, mut last_output) = (vec![0u32; words], vec![0u32; words]);
        for (step, needs) in needs.iter_mut().enumerate() {
            for (lane, needs) in needs.iter_mut().enumerate() {
                let Some(window) = plan.get(lane * steps + step) else { continue };
                let mut follow = |last: &mut u32| {
                    let before = std::mem::replace(last, ((step + 1) * LANES + lane) as u32);
                    let need = &mut needs[before as usize % LANES];
                    *need = (*need).max(before / LANES as u32);
                };
                window.inputs().for_each(|word| follow(&mut last_input[word as usize]));
                window.outputs.iter().for_each(|&word| follow(&mut last_output[word as usize]));
                needs[lane] = 0;
            }
        }
        Self { plan, steps, needs, done: Default::default() }
    }

    /// Returns the loss of each of its own lanes.
    fn learn(&self, network: &Network, rates: &Range<f32>, own: Range<usize>) -> Vec<Loss> {
        let _release = ReleaseOnDrop(self, own.clone());
        let (mut learner, mut losses) = (network.learner(), vec![Loss::default(); own.len()]);
        let mut seen = Needs::default();
        for (step, needs) in self.needs.iter().enumerate() {
            for (lane, loss) in own.clone().zip(&mut losses) {
                let Some(window) = self.plan.get(lane * self.steps + step) else { continue };
                for ((seen, &need), done) in seen.iter_mut().zip(&needs[lane]).zip(&self.done) {
                    if *seen < need {
                        *seen = wait(done, need);
                    }
                }
                let next = match lane + 1 {
                    lane if lane < own.end => lane * self.steps + step,
                    _ => own.start * self.steps + step + 1,
                };
                *loss += learner.learn(window, self.plan.get(next), rate(rates, step, self.steps));
                seen[lane] = step as u32 + 1;
                self.done[lane].0.store(seen[lane], Ordering::Release);
            }
        }
        losses
    }

    fn release(&self, lanes: Range<usize>) {
        self.done[lanes].iter().for_each(|done| done.0.store(u32::MAX, Ordering::Release));
    }
}

/// So that a panic is reported, and does not become a hang.
struct ReleaseOnDrop<'a>(&'a Lanes<'a>, Range<usize>);

impl Drop for ReleaseOnDrop<'_> {
    fn drop(&mut self) {
        self.0.release(self.1.clone());
    }
}

fn wait(done: &Done, need: u32) -> u32 {
    let mut spins = 0;
    loop {
        match done.0.load(Ordering::Acquire) {
            steps if steps >= need => return steps,
            _ if spins < 1000 => std::hint::spin_loop(),
            _ => std::thread::yield_now(),
        }
        spins += u32::from(spins < 1000);
    }
}
