//! The Markov chain: sweeps in batches, with the assignments streamed from disk.
//!
//! Within a batch each document sees the frozen counts plus its own changes. So tasks are
//! independent, and the integer changes applied between batches are the same on any thread count.

use std::ops::Range;
use std::sync::Mutex;

use rand::RngExt;
use rayon::prelude::*;

use super::Settings;
use super::counts::{self, Counts, Move};
use super::draw::GROUP;
use super::gibbs::{Frozen, Sampler, Work};
use super::plan::{self, Extent, FIRST, PIECE, Plan, Task};
use super::priors::{Evidence, Priors};
use crate::corpus::Corpus;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::random::{self, Purpose};
use crate::store::Scratch;

/// Every part looks through all moves, so more parts than this gain nothing.
const MAX_PARTS: usize = 16;

pub struct Chain<'a> {
    run: &'a Run,
    seed: u64,
    pub plan: Plan,
    pub counts: Counts,
    assignments: Scratch<u16>,
    /// The topic counts of the documents that are sampled in pieces.
    long: Vec<u64>,
    samplers: Vec<Sampler>,
    /// The words whose counts each thread updates.
    parts: Vec<Range<u32>>,
    batch: Batch,
    moves: Vec<Move>,
}

/// The tokens in hand.
#[derive(Default)]
struct Batch {
    start: usize,
    words: Vec<u32>,
    topics: Vec<u16>,
}

impl Batch {
    fn load_words(&mut self, plan: &Plan, tasks: &Range<usize>) -> Result<()> {
        let tokens = plan.range(tasks);
        self.start = tokens.start;
        self.words.resize(tokens.len(), 0);
        self.topics.resize(tokens.len(), 0);
        plan.words.read(tokens.start, &mut self.words)
    }

    fn load(
        &mut self,
        plan: &Plan,
        assignments: &Scratch<u16>,
        tasks: &Range<usize>,
    ) -> Result<()> {
        self.load_words(plan, tasks)?;
        assignments.read(self.start, &mut self.topics)
    }

    fn local(&self, task: &Task) -> Range<usize> {
        task.tokens.start - self.start..task.tokens.end - self.start
    }
}

impl<'a> Chain<'a> {
    pub fn need(corpus: &Corpus, settings: &Settings) -> Result<Need> {
        let (extent, topics) = (Extent::of(corpus, settings)?, settings.topics);
        let fixed = Counts::memory(corpus, topics)?
            + Evidence::memory(topics)
            + 32 * topics * extent.long_documents
            + 2 * size_of::<Task>() * extent.most_tasks()
            + 2 * 14 * (extent.batch() + 2 * PIECE)
            + 6 * MIB;
        Ok(Need { fixed, per_worker: Sampler::memory(topics.next_multiple_of(GROUP)) })
    }

    /// Gives every token a topic at random.
    pub fn start(run: &'a Run, corpus: &Corpus, settings: &Settings) -> Result<Self> {
        let workers = run.workers(Self::need(corpus, settings)?, "for LDA")?;
        let (plan, topics) = (Plan::make(run, corpus, settings)?, settings.topics);
        let counts = Counts::zeroed(corpus, topics)?;
        let mut chain = Self {
            run,
            seed: settings.seed,
            assignments: Scratch::create(&run.scratch)?,
            long: vec![0; plan.long_documents * topics],
            samplers: (0..workers).map(|_| Sampler::new(counts.stride)).collect(),
            parts: counts::parts(corpus, workers.min(MAX_PARTS))?,
            batch: Batch::default(),
            moves: Vec::new(),
            plan,
            counts,
        };
        for tasks in chain.plan.batches.clone() {
            run.check()?;
            chain.batch.load_words(&chain.plan, &tasks)?;
            for (number, task) in tasks.clone().zip(&chain.plan.tasks[tasks]) {
                let mut random = random::stream(chain.seed, Purpose::Gibbs, 0, number as u64);
                for at in chain.batch.local(task) {
                    let topic = random.random_range(0..topics as u16);
                    chain.batch.topics[at] = topic;
                    chain.counts.add(chain.batch.words[at] & !FIRST, topic);
                    task.long
                        .iter()
                        .for_each(|long| chain.long[long * topics + usize::from(topic)] += 1);
                }
            }
            chain.assignments.write(chain.batch.start, &chain.batch.topics)?;
        }
        Ok(chain)
    }

    /// Sweep `number`, from 1. Its draws do not depend on how many sweeps follow.
    pub fn sweep(&mut self, number: usize, priors: &Priors) -> Result<()> {
        self.batch.load(&self.plan, &self.assignments, &self.plan.batches[0])?;
        for batch in 0..self.plan.batches.len() {
            self.run.check()?;
            let moved = self.sample(number, self.plan.batches[batch].clone(), priors);
            self.run.progress.advance(self.batch.words.len() as u64);
            self.move_on(batch, &moved)?;
        }
        Ok(())
    }

    /// Samples the batch in hand, and returns how many tokens each task moved.
    fn sample(&mut self, sweep: usize, tasks: Range<usize>, priors: &Priors) -> Vec<usize> {
        let (frozen, topics) =
            (Frozen::new(&self.counts, &priors.alpha, priors.beta), priors.alpha.len());
        self.moves.resize(self.batch.words.len(), Move::default());
        let (mut words, mut assigned, mut moves) =
            (&self.batch.words[..], &mut self.batch.topics[..], &mut self.moves[..]);
        let mut moved = vec![0; tasks.len()];
        let queue = tasks.clone().zip(&mut moved).map(|(number, moved)| {
            let (task, whole) = (&self.plan.tasks[number], "the batch holds its tasks");
            let len = task.tokens.len();
            Work {
                words: words.split_off(..len).expect(whole),
                topics: assigned.split_off_mut(..len).expect(whole),
                moves: moves.split_off_mut(..len).expect(whole),
                moved,
                document: task.long.map(|long| &self.long[long * topics..][..topics]),
                random: random::stream(self.seed, Purpose::Gibbs, sweep as u64, number as u64),
            }
        });
        // Longest first, so that all threads end together.
        let mut queue = Vec::from_iter(queue);
        queue.sort_by_key(|work| work.words.len());
        let queue = Mutex::new(queue);
        let next = || queue.lock().expect("no sampler panicked").pop();
        self.samplers
            .par_iter_mut()
            .take(tasks.len())
            .for_each(|sampler| sampler.sample(&frozen, &next));
        moved
    }

    /// Applies a batch's moves, and meanwhile stores it and loads the next.
    fn move_on(&mut self, batch: usize, moved: &[usize]) -> Result<()> {
        let (tasks, topics) =
            (&self.plan.tasks[self.plan.batches[batch].clone()], self.counts.totals.len());
        let moves = Vec::from_iter(
            tasks.iter().zip(moved).map(|(task, &len)| &self.moves[self.batch.local(task)][..len]),
        );
        let turn = || {
            for (task, moves) in tasks.iter().zip(&moves) {
                let Some(document) =
                    task.long.map(|long| &mut self.long[long * topics..][..topics])
                else {
                    continue;
                };
                for change in *moves {
                    document[usize::from(change.from)] -= 1;
                    document[usize::from(change.to)] += 1;
                }
            }
            self.assignments.write(self.batch.start, &self.batch.topics)?;
            let next = self.plan.batches.get(batch + 1);
            next.map_or(Ok(()), |tasks| self.batch.load(&self.plan, &self.assignments, tasks))
        };
        rayon::join(turn, || self.counts.apply(&self.parts, &moves)).0
    }

    /// The histograms of the present state that the likelihood and the priors' updates need.
    pub fn evidence(&mut self) -> Result<Evidence> {
        let mut evidence = Evidence::of_words(&self.counts);
        let mut document = vec![0; self.counts.totals.len()];
        for tasks in self.plan.batches.clone() {
            self.run.check()?;
            self.batch.load(&self.plan, &self.assignments, &tasks)?;
            for task in self.plan.tasks[tasks].iter().filter(|task| task.long.is_none()) {
                let local = self.batch.local(task);
                for range in plan::documents(&self.batch.words[local.clone()]) {
                    let topics =
                        self.batch.topics[local.clone()][range].iter().map(|&k| usize::from(k));
                    topics.clone().for_each(|k| document[k] += 1);
                    evidence.add_document(topics.map(|k| (k, std::mem::take(&mut document[k]))));
                }
            }
        }
        for counts in self.long.chunks_exact(document.len()) {
            evidence.add_document(counts.iter().copied().enumerate());
        }
        Ok(evidence)
    }

    /// Every token's topic, in the order of the plan.
    #[cfg(test)]
    pub fn assignments(&self) -> Vec<u16> {
        let mut topics = vec![0; self.plan.tokens];
        self.assignments.read(0, &mut topics).unwrap();
        topics
    }
}
