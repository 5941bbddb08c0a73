//! Which thread learns which window, and when.
//!
//! Normally each thread takes whole pieces, and windows that share a row come in any order.
//!
//! To be reproducible, the windows of a round of pieces are cut into lanes, and ordered by taking
//! one from each lane in turn. A window then waits for the earlier ones that share a row with it.
//! The result is exactly that of one thread going through them in this order. So when other
//! programs take the cores and the waits grow long, one thread can finish the round alone.

use std::ops::Range;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use super::network::Network;
use super::plan::{MARGIN, PIECE, Plan, Planner};
use super::{Loss, Settings, State};
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::{Run, machine};
use crate::store::Checkpoint;

/// Windows share so many rows that more lanes than this would find little to do at the same time.
pub const LANES: usize = 8;
/// The pieces of a round.
const ROUND: usize = 16;
/// With fewer words than this for each thread, threads would mostly meet at the same rows.
const WORDS_A_THREAD: usize = 200;
/// A wait this long means that the other thread has lost its core.
const STALL: Duration = Duration::from_micros(500);
/// After this many stalls in a round, the threads give up and one finishes the round alone.
const MAX_STALLS: u32 = 4;

pub fn need(settings: &Settings) -> Need {
    // Twice what a plan holds, since its lists grow by doubling.
    let piece = 2 * (PIECE + 2 * MARGIN * settings.window) * (28 + 4 * settings.negatives);
    if settings.reproducible {
        Need { fixed: ROUND * (piece + PIECE * size_of::<Needs>()), per_worker: MIB }
    } else {
        Need { fixed: 0, per_worker: piece + MIB }
    }
}

/// Trains until the epoch ends or the checkpoint is due.
pub fn go_on(
    run: &Run,
    workers: usize,
    (network, planner): (&Network, &Planner),
    checkpoint: &Checkpoint,
    state: &mut State,
) -> Result<()> {
    let settings = planner.settings;
    let epoch = state.epochs.len() + 1;
    let pieces = planner.pieces(epoch);
    let workers = workers.min(network.words().div_ceil(WORDS_A_THREAD));
    let group = if settings.reproducible { ROUND } else { 1 };
    let side_by_side = if settings.reproducible { 1 } else { workers };
    let done = |piece: usize| {
        (epoch as f64 - 1.0 + piece as f64 / pieces.len() as f64) / settings.epochs as f64
    };
    let learn = |plan: &mut Plan, first: usize| {
        let own = &pieces[first..pieces.len().min(first + group)];
        plan.clear();
        for &piece in own {
            run.progress.advance(planner.add(epoch, piece, plan)?);
        }
        let rates = settings.rate(done(first))..settings.rate(done(first + own.len()));
        if !settings.reproducible {
            return Ok(in_order(network, plan, rates));
        }
        // A thread without a core would hold up all the others.
        let threads = workers.min(machine::cores()).min(LANES);
        Ok(in_lanes(network, plan, rates, threads, STALL))
    };
    let mut groups = (state.pieces..pieces.len()).step_by(group).map(Ok);
    let add = |loss| {
        state.loss += loss;
        state.pieces += group;
        Ok(())
    };
    run.uninterrupted().ordered(
        side_by_side,
        checkpoint.until_due(&mut groups),
        || Ok(Plan::default()),
        learn,
        add,
    )
}

fn rate(rates: &Range<f32>, step: usize, steps: usize) -> f32 {
    rates.start + (rates.end - rates.start) * step as f32 / steps as f32
}

fn in_order(network: &Network, plan: &Plan, rates: Range<f32>) -> Loss {
    let mut learner = network.learner();
    let mut loss = Loss::default();
    for (index, window) in (0..).map_while(|index| plan.get(index)).enumerate() {
        loss += learner.learn(window, plan.get(index + 1), rate(&rates, index, plan.len()));
    }
    loss
}

/// How many steps of each lane must be done before a window may be learned.
type Needs = [u32; LANES];

/// The steps that a lane has done, in a cache line of its own.
#[derive(Default)]
#[repr(align(128))]
struct Done {
    steps: AtomicU32,
}

/// A plan cut into lanes of `steps` windows.
struct Lanes<'a> {
    plan: &'a Plan,
    steps: usize,
    /// What each window waits for, by step and then by lane.
    needs: Vec<[Needs; LANES]>,
    done: [Done; LANES],
    stall: Duration,
    stalls: AtomicU32,
}

pub(super) fn in_lanes(
    network: &Network,
    plan: &Plan,
    rates: Range<f32>,
    threads: usize,
    stall: Duration,
) -> Loss {
    let lanes = Lanes::new(plan, network.words(), stall);
    let mut losses = [Loss::default(); LANES];
    // The lanes wait for each other, so they need threads that do nothing else.
    std::thread::scope(|scope| {
        let mut rest = &mut losses[..];
        let lanes = &lanes;
        let rates = &rates;
        for first in (1..threads).rev().map(|thread| thread * LANES / threads) {
            let own = rest.split_off_mut(first..).expect("each thread has lanes");
            let work = move || lanes.learn(network, rates, first, own);
            if std::thread::Builder::new().spawn_scoped(scope, work).is_err() {
                lanes.give_up();
            }
        }
        lanes.learn(network, rates, 0, rest);
    });
    if lanes.has_given_up() {
        lanes.learn(network, &rates, 0, &mut losses);
    }
    let mut total = Loss::default();
    for loss in losses {
        total += loss;
    }
    total
}

impl<'a> Lanes<'a> {
    fn new(plan: &'a Plan, words: usize, stall: Duration) -> Self {
        let steps = plan.len().div_ceil(LANES);
        let mut needs = vec![[Needs::default(); LANES]; steps];
        // For each row, the last window to use it: its lane, plus LANES times the steps done with it.
        let mut last_input = vec![0u32; words];
        let mut last_output = vec![0u32; words];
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
        Self { plan, steps, needs, done: Default::default(), stall, stalls: AtomicU32::new(0) }
    }

    /// Goes on with a lane for each of `totals`, from `first` on, until they end or the threads give up.
    fn learn(&self, network: &Network, rates: &Range<f32>, first: usize, totals: &mut [Loss]) {
        let _guard = GiveUpOnPanic(self);
        let own = first..first + totals.len();
        let mut learner = network.learner();
        // The losses are summed in a copy, since another thread writes to the memory beside `totals`.
        let mut losses = totals.to_vec();
        let mut seen = self.done.each_ref().map(|done| done.steps.load(Ordering::Acquire));
        'steps: for (step, needs) in self.needs.iter().enumerate() {
            for (lane, loss) in own.clone().zip(&mut losses) {
                let window = self.plan.get(lane * self.steps + step);
                let Some(window) = window.filter(|_| seen[lane] <= step as u32) else { continue };
                for ((seen, &need), done) in seen.iter_mut().zip(&needs[lane]).zip(&self.done) {
                    if *seen < need {
                        let Some(steps) = self.wait(done, need) else { break 'steps };
                        *seen = steps;
                    }
                }
                let next = match lane + 1 {
                    lane if lane < own.end => lane * self.steps + step,
                    _ => own.start * self.steps + step + 1,
                };
                *loss += learner.learn(window, self.plan.get(next), rate(rates, step, self.steps));
                seen[lane] = step as u32 + 1;
                self.done[lane].steps.store(seen[lane], Ordering::Release);
            }
        }
        totals.copy_from_slice(&losses);
    }

    /// Waits until a lane has done `need` steps, and returns how many it has done. None if the threads give up.
    fn wait(&self, done: &Done, need: u32) -> Option<u32> {
        let enough = || Some(done.steps.load(Ordering::Acquire)).filter(|&steps| steps >= need);
        for _ in 0..1000 {
            if let Some(steps) = enough() {
                return Some(steps);
            }
            std::hint::spin_loop();
        }
        let start = Instant::now();
        while enough().is_none() && !self.has_given_up() {
            std::thread::yield_now();
        }
        self.stalls.fetch_add((start.elapsed() >= self.stall).into(), Ordering::Relaxed);
        enough()
    }

    fn give_up(&self) {
        self.stalls.store(MAX_STALLS, Ordering::Relaxed);
    }

    fn has_given_up(&self) -> bool {
        self.stalls.load(Ordering::Relaxed) >= MAX_STALLS
    }
}

/// Makes all threads give up when one panics, so that the panic is reported and does not become a hang.
struct GiveUpOnPanic<'a>(&'a Lanes<'a>);

impl Drop for GiveUpOnPanic<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0.give_up();
        }
    }
}
