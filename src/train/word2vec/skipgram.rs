//! Skip-gram's order of work.
//!
//! The pairs of a round are sorted into blocks, by the class of the input and that of the output. The blocks are taken
//! a diagonal at a time, and those of one diagonal share no vector (Gemulla et al. 2011; GraphVite, Zhu et al. 2019).
//! A block waits for the earlier ones of its two classes, so the result is that of one thread taking all in order.

use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

use super::classes::Classes;
use super::kernel::{Descent, Pair, STEP, USES};
use super::network::Network;
use super::plan::{PIECE, Plan};
use super::{Loss, Round, Settings};
use crate::math::wide;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::random::{self, Purpose};

/// The pairs of a block and the most of a round, before common words are thinned out. A larger block would use each
/// vector more often while it is in the cache, but give it more steps in a row.
const BLOCK_PAIRS: usize = 1 << 14;
const MAX_ROUND_PAIRS: usize = 1 << 24;
/// A round is sorted in so many parts.
const PARTS: usize = 64;

/// About how many pairs a piece has at the most.
fn pairs_of_piece(settings: &Settings) -> usize {
    PIECE * (settings.window + 1)
}

/// The most pieces of a round.
pub fn round_len(classes: Classes, settings: &Settings) -> usize {
    let pairs = MAX_ROUND_PAIRS.min(classes.count * classes.count * BLOCK_PAIRS);
    (pairs / settings.work()).div_ceil(pairs_of_piece(settings))
}

pub fn need(pieces: usize, classes: Classes, settings: &Settings) -> Need {
    let pieces = pieces.min(round_len(classes, settings));
    let bytes = |pieces: usize| pieces * pairs_of_piece(settings) * size_of::<Pair>();
    let starts = 4 * classes.count * classes.count;
    let of_part = pieces.div_ceil(PARTS);
    // The blocks at work are copies. One may have nearly all the pairs, if one word makes most of the text.
    Need {
        fixed: 2 * bytes(pieces) + PARTS * starts,
        per_worker: Plan::memory(of_part, settings) + MIB,
    }
}

pub(super) fn learn(round: &Round, network: &mut Network) -> Result<Loss> {
    let Round { run, workers, epoch, .. } = *round;
    let (classes, settings) = (network.classes, network.settings);
    let mut parts = Vec::new();
    let sort = |plan: &mut Plan, pieces: &[usize]| {
        plan.clear();
        let tokens = pieces.iter().map(|&piece| round.planner.add(epoch, piece, plan));
        let tokens = tokens.sum::<Result<u64>>()?;
        Ok((Blocks::sort(plan, classes), tokens))
    };
    let mut tokens = 0;
    let pieces = round.pieces.chunks(round.pieces.len().div_ceil(PARTS)).map(Ok);
    run.ordered(
        workers,
        pieces,
        || Ok(Plan::default()),
        sort,
        |(part, own)| {
            parts.push(part);
            tokens += own;
            Ok(())
        },
    )?;

    let len = network.class_len();
    let [inputs, outputs] = [&mut network.inputs, &mut network.outputs]
        .map(|table| Vec::from_iter(table.chunks_exact_mut(len).map(Class::new)));
    let count = classes.count;
    let learn = |(): &mut (), number: usize| {
        let (diagonal, input) = (number / count, number % count);
        let output = (input + diagonal) % count;
        let pairs =
            &in_strands(parts.iter().map(|part| part.block(input * count + output)), classes);
        let position = (round.pieces[0] * count * count + number) as u64;
        Ok(wide::run(Descent {
            pairs,
            inputs: inputs[input].wait_for(diagonal).state.rows,
            outputs: outputs[output].wait_for(diagonal).state.rows,
            stride: settings.stride(),
            noise: &network.noise[output],
            negatives: settings.negatives,
            random: random::stream(settings.seed, Purpose::Negatives, epoch as u64, position),
            rates: round.rates_of(diagonal, count),
        }))
    };
    let mut loss = Loss::default();
    let blocks = (0..count * count).map(Ok);
    run.ordered(
        workers.min(count),
        blocks,
        || Ok(()),
        learn,
        |own| {
            loss += own;
            Ok(())
        },
    )?;
    run.progress.advance(tokens);
    Ok(loss)
}

/// A block's pairs in their order of learning. They are sorted by input, so that its vector stays in the cache, and cut
/// into strands. The pairs that share negatives are one of each strand.
fn in_strands<'a>(parts: impl Iterator<Item = &'a [Pair]> + Clone, classes: Classes) -> Vec<Pair> {
    const STRANDS: usize = STEP * USES;
    let mut cursors = vec![0; classes.rows];
    parts.clone().flatten().for_each(|pair| cursors[usize::from(pair.input)] += 1);
    let len = cursors.iter_mut().fold(0, |start, size| start + std::mem::replace(size, start));
    let strand = len / STRANDS as u32;
    let mut pairs = vec![Pair::default(); len as usize];
    parts.flatten().for_each(|&pair| {
        let cursor = &mut cursors[usize::from(pair.input)];
        let rank = std::mem::replace(cursor, *cursor + 1);
        let is_in_strand = rank < strand * STRANDS as u32;
        let place =
            if is_in_strand { rank % strand * STRANDS as u32 + rank / strand } else { rank };
        pairs[place as usize] = pair;
    });
    pairs
}

/// Some pairs, sorted by the class of the input and then by that of the output.
struct Blocks {
    pairs: Vec<Pair>,
    ends: Vec<u32>,
}

impl Blocks {
    fn sort(plan: &Plan, classes: Classes) -> Self {
        let block = |input, output| classes.class(input) * classes.count + classes.class(output);
        let mut ends = vec![0u32; classes.count * classes.count];
        for window in plan.windows() {
            window.inputs().for_each(|word| ends[block(word, window.centre)] += 1);
        }
        let mut len = 0;
        for end in &mut ends {
            len += std::mem::replace(end, len);
        }
        let mut pairs = vec![Pair::default(); len as usize];
        for window in plan.windows() {
            let output = classes.index(window.centre);
            window.inputs().for_each(|word| {
                let end = &mut ends[block(word, window.centre)];
                pairs[*end as usize] = Pair { input: classes.index(word), output };
                *end += 1;
            });
        }
        Self { pairs, ends }
    }

    fn block(&self, block: usize) -> &[Pair] {
        let start = block.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.pairs[start as usize..self.ends[block] as usize]
    }
}

/// The vectors of one class, which one block of each diagonal takes in its turn.
struct Class<'a> {
    state: Mutex<ClassState<'a>>,
    passed_on: Condvar,
}

struct ClassState<'a> {
    diagonal: usize,
    rows: &'a mut [f32],
}

/// Passes a class on to the next diagonal when it is dropped.
struct Turn<'c, 'a> {
    state: MutexGuard<'c, ClassState<'a>>,
    passed_on: &'c Condvar,
}

impl<'a> Class<'a> {
    fn new(rows: &'a mut [f32]) -> Self {
        Self { state: Mutex::new(ClassState { diagonal: 0, rows }), passed_on: Condvar::new() }
    }

    fn wait_for(&self, diagonal: usize) -> Turn<'_, 'a> {
        let state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        let state = self.passed_on.wait_while(state, |state| state.diagonal < diagonal);
        Turn { state: state.unwrap_or_else(PoisonError::into_inner), passed_on: &self.passed_on }
    }
}

impl Drop for Turn<'_, '_> {
    fn drop(&mut self) {
        self.state.diagonal += 1;
        self.passed_on.notify_all();
    }
}
