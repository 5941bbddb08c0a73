//! The Markov chain: sweeps in batches, with all that grows with the corpus streamed from disk.
//!
//! Within a batch each document sees the frozen counts plus its own changes. So tasks are
//! independent, and the integer changes applied between batches are the same on any thread count.

use std::ops::Range;
use std::sync::Mutex;

use rayon::prelude::*;

use super::counts::{Counts, Move, MovesByPart, Parts};
use super::following::FirstTopics;
use super::gibbs::{Frozen, Sampler, Work};
use super::plan::{self, Batch, FIRST, PIECE, Plan, Task};
use super::priors::{Evidence, Priors};
use super::seeds::{self, Seeds};
use super::settings::Settings;
use super::team::{Share, Team};
use super::warm_up;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, ErrorKind, Result};
use crate::run::random::{self, Purpose};
use crate::store::{Container, Scratch, Writer};
use crate::train::corpus::{Corpus, Outline};

pub struct Chain<'a> {
    run: &'a Run,
    seed: u64,
    seed_words: Seeds,
    /// The last sweep in which the seed words are held.
    held_until: usize,
    pub counts: Counts,
    samplers: Vec<Sampler>,
    /// The words whose counts each thread updates.
    parts: Parts,
    pub text: Text,
    moves: Vec<Move>,
    /// The moves of the other members of a team in the last batch.
    adopted: Vec<MovesByPart>,
}

/// The documents with their topics. They are on disk, and one batch of them is loaded at a time.
pub struct Text {
    pub plan: Plan,
    /// The number of topics, plus one that stands for "no topic yet".
    topic_count: usize,
    assignments: Scratch<u16>,
    /// The topic counts of the documents that are sampled in pieces.
    all_long: Scratch<u64>,
    /// The index of the batch that the fields below hold.
    loaded: Option<usize>,
    batch: Batch,
    tasks: Vec<Task>,
    words: Vec<u32>,
    topics: Vec<u16>,
    long: Vec<u64>,
}

impl Text {
    fn new(run: &Run, mut plan: Plan, topic_count: usize) -> Result<Self> {
        let zeroed = || Scratch::zeroed(&run.scratch, plan.tokens);
        Ok(Self {
            assignments: plan.first_topics.take().map_or_else(zeroed, Ok)?,
            all_long: Scratch::zeroed(&run.scratch, plan.long_documents * topic_count)?,
            plan,
            topic_count,
            loaded: None,
            batch: Batch::default(),
            tasks: Vec::new(),
            words: Vec::new(),
            topics: Vec::new(),
            long: Vec::new(),
        })
    }

    fn load(&mut self, batch: usize) -> Result<()> {
        if self.loaded.replace(batch) == Some(batch) {
            return Ok(());
        }
        self.batch = self.plan.batches[batch].clone();
        let Batch { tasks, tokens, long } = self.batch.clone();
        self.plan.tasks.load(tasks, &mut self.tasks)?;
        self.plan.words.load(tokens.clone(), &mut self.words)?;
        self.assignments.load(tokens, &mut self.topics)?;
        self.all_long
            .load(long.start * self.topic_count..long.end * self.topic_count, &mut self.long)
    }

    /// Writes the loaded batch's topics back to disk.
    fn store(&self) -> Result<()> {
        self.assignments.write(self.batch.tokens.start, &self.topics)?;
        self.all_long.write(self.batch.long.start * self.topic_count, &self.long)
    }

    /// The tasks of the loaded batch that one of `size` members samples, and their tokens.
    fn share(&self, rank: usize, size: usize) -> (Range<usize>, Range<usize>) {
        let middle = |task: &Task| task.tokens().start.midpoint(task.tokens().end);
        let first =
            |rank| self.tasks.partition_point(|it| middle(it) * size < rank * self.words.len());
        let start =
            |task: usize| self.tasks.get(task).map_or(self.words.len(), |it| it.tokens().start);
        let tasks = first(rank)..first(rank + 1);
        (tasks.clone(), start(tasks.start)..start(tasks.end))
    }

    /// Where the counts of a task's long document are.
    fn long_of(&self, task: &Task) -> Option<Range<usize>> {
        task.long().map(|long| long * self.topic_count..(long + 1) * self.topic_count)
    }

    /// Adds the documents of these tasks to the evidence, but for the long ones that are sampled in pieces.
    fn add_documents(&self, tasks: &[Task], evidence: &mut Evidence) {
        let mut document = vec![0; self.topic_count];
        for task in tasks.iter().filter(|task| task.long().is_none()) {
            for range in plan::documents(&self.words[task.tokens()]) {
                let topics = self.topics[task.tokens()][range].iter().map(|&k| usize::from(k));
                topics.clone().for_each(|k| document[k] += 1);
                evidence.add_document(topics.map(|k| (k, std::mem::take(&mut document[k]))));
            }
        }
    }
}

impl<'a> Chain<'a> {
    pub fn need(corpus: &Outline, topics: usize) -> Need {
        let batch = plan::batch_tokens(corpus.tokens) + 2 * PIECE;
        let fixed = Counts::memory(corpus, topics)
            + 2 * (32 * batch + 8 * topics * (batch / PIECE))
            + 6 * MIB;
        Need { fixed, per_worker: Sampler::MEMORY + Evidence::memory(corpus.tokens, topics) }
    }

    /// Starts a chain with the topics that [`Self::save`] wrote to `saved`, or else with `first_topics`. Without either,
    /// the tokens of the warm-up's sample get a topic at random, and the others get theirs when they are first drawn.
    pub fn start(
        run: &'a Run,
        corpus: &Corpus,
        settings: &Settings,
        saved: Option<&Container>,
        first_topics: Option<FirstTopics>,
    ) -> Result<Self> {
        let topics = settings.topics;
        let seed = settings.seed;
        let workers = run.workers(Self::need(&corpus.outline, topics), "for LDA")?;
        let is_at_random = saved.is_none() && first_topics.is_none();
        let mut text =
            Text::new(run, Plan::make(run, corpus, settings, first_topics.as_ref())?, topics + 1)?;
        drop(first_topics);
        let mut counts = Counts::zeroed(corpus, topics)?;
        let parts = Parts::new(corpus, workers)?;
        let seed_words = Seeds::new(&settings.seed_tokens, &corpus.vocabulary)?;
        let saved =
            saved.map(|file| file.sized::<u16>("assignments", text.plan.tokens)).transpose()?;
        for batch in 0..text.plan.batches.len() {
            run.check()?;
            text.load(batch)?;
            if let Some(saved) = &saved {
                text.topics.copy_from_slice(&saved.window(text.batch.tokens.clone())?);
            }
            for (number, task) in text.batch.tasks.clone().zip(&text.tasks) {
                if is_at_random && batch >= text.plan.samples[0] {
                    text.topics[task.tokens()].fill(topics as u16);
                } else if is_at_random {
                    let mut random = random::stream(seed, Purpose::Gibbs, 0, number as u64);
                    let own = &mut text.topics[task.tokens()];
                    seed_words.start(&text.words[task.tokens()], own, topics as u16, &mut random);
                }
                if let Some(long) = text.long_of(task) {
                    for &topic in &text.topics[task.tokens()] {
                        text.long[long.start + usize::from(topic)] += 1;
                    }
                }
            }
            let none = topics as u16;
            let first_move = |(word, &to)| Move { word: word & !FIRST, from: none, to };
            let moves = text.words.iter().zip(&text.topics).map(first_move);
            let mut by_part = vec![Vec::new(); parts.len()];
            parts.distribute(&Vec::from_iter(moves.filter(|it| it.to != none)), &mut by_part);
            counts.apply(run, &parts, &[&by_part]);
            text.store()?;
        }
        let samplers = (0..workers).map(|_| Sampler::new(topics, &parts)).collect();
        Ok(Self {
            run,
            seed,
            seed_words,
            held_until: match settings.sweeps_of_new {
                0 => warm_up::sweeps(settings).count() + seeds::HELD_SWEEPS,
                _ => 0,
            },
            counts,
            samplers,
            parts,
            text,
            moves: Vec::new(),
            adopted: Vec::new(),
        })
    }

    pub fn save(&mut self, out: &mut Writer) -> Result<()> {
        out.begin::<u16>("assignments")?;
        for batch in 0..self.text.plan.batches.len() {
            self.text.load(batch)?;
            out.append(&self.text.topics)?;
        }
        Ok(())
    }

    /// Shows each task's words and topics, and for a piece its document's index among the long ones.
    pub fn for_each_task(
        &mut self,
        mut visit: impl FnMut(Option<usize>, &[u32], &[u16]) -> Result<()>,
    ) -> Result<()> {
        let text = &mut self.text;
        for batch in 0..text.plan.batches.len() {
            text.load(batch)?;
            for task in &text.tasks {
                let long = task.long().map(|long| text.batch.long.start + long);
                visit(long, &text.words[task.tokens()], &text.topics[task.tokens()])?;
            }
        }
        Ok(())
    }

    /// Samples `batch`, in a sweep that covers the plan's first `batches`. Sweeps count from 1, and their draws
    /// do not depend on how many follow. It returns false, and leaves the state as it was, if the team has broken up.
    pub fn step(
        &mut self,
        sweep: usize,
        (batch, batches): (usize, usize),
        (priors, heat): (&Priors, f64),
        team: Option<&mut Team>,
    ) -> Result<bool> {
        self.text.load(batch)?;
        let team = team.filter(|team| team.size > 1);
        let (rank, size) = team.as_ref().map_or((0, 1), |team| (team.rank, team.size));
        let (tasks, tokens) = self.text.share(rank, size);
        let mut moved = self.sample(sweep, (priors, heat), tasks.clone(), tokens.start);
        if let Some(team) = team {
            let Some(shares) = team.exchange(self.run, &self.text.topics[tokens])? else {
                self.text.loaded = None;
                return Ok(false);
            };
            self.adopt(shares, size, &mut moved)?;
        }
        self.run.progress.advance(self.text.words.len() as u64);
        self.finish_batch((batch + 1) % batches, &moved, tasks.len()).map(|()| true)
    }

    /// Takes over the topics that the other members have drawn, as if they had been drawn here.
    fn adopt(&mut self, shares: Vec<Share>, size: usize, moved: &mut [usize]) -> Result<()> {
        let text = &mut self.text;
        self.adopted.resize(shares.len(), vec![Vec::new(); self.parts.len()]);
        for ((rank, drawn), by_part) in shares.into_iter().zip(&mut self.adopted) {
            let (tasks, tokens) = text.share(rank, size);
            if drawn.len() != tokens.len() {
                return Err(Error::new(ErrorKind::Failure, "a worker's topics came incomplete"));
            }
            by_part.iter_mut().for_each(Vec::clear);
            for task in tasks {
                let own = text.tasks[task].tokens();
                let moves = &mut self.moves[own.clone()];
                let old = text.words[own.clone()].iter().zip(&text.topics[own.clone()]);
                let mut len = 0;
                for ((word, &from), &to) in old.zip(&drawn[own.start - tokens.start..]) {
                    moves[len] = Move { word: word & !FIRST, from, to };
                    len += usize::from(from != to);
                }
                self.parts.distribute(&moves[..len], by_part);
                moved[task] = len;
            }
            text.topics[tokens].copy_from_slice(&drawn);
        }
        Ok(())
    }

    /// Samples some tasks of the loaded batch, which start at the token `first`. Returns how many tokens each task of
    /// the batch moved.
    fn sample(
        &mut self,
        sweep: usize,
        (priors, heat): (&Priors, f64),
        tasks: Range<usize>,
        first: usize,
    ) -> Vec<usize> {
        let frozen = Frozen::new(&self.counts, priors, heat);
        let mut topics = std::mem::take(&mut self.text.topics);
        let text = &self.text;
        self.moves.resize(text.words.len(), Move::default());
        let mut assigned = &mut topics[first..];
        let mut moves = &mut self.moves[first..];
        let mut moved = vec![0; text.tasks.len()];
        let all = text.batch.tasks.clone().zip(&text.tasks).zip(&mut moved);
        let queue = all.take(tasks.end).skip(tasks.start).map(|((number, task), moved)| {
            let len = task.tokens().len();
            Work {
                words: &text.words[task.tokens()],
                topics: assigned.split_off_mut(..len).expect("the batch holds its tasks"),
                moves: moves.split_off_mut(..len).expect("the batch holds its tasks"),
                moved,
                document: text.long_of(task).map(|long| &text.long[long]),
                random: random::stream(self.seed, Purpose::Gibbs, sweep as u64, number as u64),
            }
        });
        // Longest first, so that all threads end together.
        let mut queue = Vec::from_iter(queue);
        queue.sort_by_key(|work| work.words.len());
        let queue = Mutex::new(queue);
        let next = || queue.lock().expect("no sampler panicked").pop();
        let held = Some(&self.seed_words).filter(|it| !it.is_empty() && sweep <= self.held_until);
        let sample = |sampler: &mut Sampler| {
            self.run.spread(|| sampler.sample(&frozen, &self.parts, held, &next))
        };
        self.samplers.par_iter_mut().take(tasks.len()).for_each(sample);
        self.text.topics = topics;
        moved
    }

    /// Applies the loaded batch's moves to the counts. Meanwhile it stores that batch and loads `next`.
    fn finish_batch(&mut self, next: usize, moved: &[usize], own_tasks: usize) -> Result<()> {
        let text = &mut self.text;
        let moves = Vec::from_iter(
            text.tasks.iter().zip(moved).map(|(task, &len)| &self.moves[task.tokens()][..len]),
        );
        let own = self.samplers.iter().take(own_tasks).map(|it| &it.moves_by_part);
        let by_part = Vec::from_iter(own.chain(&self.adopted));
        let swap_batches = || {
            for (task, moves) in text.tasks.iter().zip(&moves) {
                let Some(document) = text.long_of(task).map(|long| &mut text.long[long]) else {
                    continue;
                };
                for change in *moves {
                    document[usize::from(change.from)] -= 1;
                    document[usize::from(change.to)] += 1;
                }
            }
            text.store()?;
            text.load(next)
        };
        let (swapped, ()) =
            rayon::join(swap_batches, || self.counts.apply(self.run, &self.parts, &by_part));
        swapped
    }

    /// The histograms of the present state that the likelihood and the priors' updates need.
    pub fn evidence(&mut self) -> Result<Evidence> {
        let run = self.run;
        let text = &mut self.text;
        let workers = self.samplers.len();
        let mut next_long = 0;
        let of_words = |share| run.spread(|| Evidence::of_words(&self.counts, share, workers));
        let mut shares: Vec<_> = (0..workers).into_par_iter().map(of_words).collect();
        for batch in 0..text.plan.batches.len() {
            text.load(batch)?;
            let tasks = text.tasks.par_chunks(text.tasks.len().div_ceil(workers));
            tasks
                .zip(&mut shares)
                .for_each(|(tasks, share)| run.spread(|| text.add_documents(tasks, share)));
            for (long, counts) in text.batch.long.clone().zip(text.long.chunks(text.topic_count)) {
                if long == next_long {
                    shares[0].add_document(counts[..counts.len() - 1].iter().copied().enumerate());
                    next_long += 1;
                }
            }
        }
        Ok(shares.into_iter().reduce(Evidence::merged).expect("there is a worker"))
    }
}

#[cfg(test)]
impl Chain<'_> {
    pub fn sweep(&mut self, sweep: usize, priors: &Priors) -> Result<()> {
        let batches = self.text.plan.batches.len();
        (0..batches)
            .try_for_each(|batch| self.step(sweep, (batch, batches), (priors, 1.0), None).map(drop))
    }

    /// Every token's topic, in the order of the plan.
    pub fn assignments(&self) -> Vec<u16> {
        let mut topics = Vec::new();
        self.text.assignments.load(0..self.text.plan.tokens, &mut topics).unwrap();
        topics
    }
}
