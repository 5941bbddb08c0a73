//! Takes a chain through its warm-up and its sweeps, alone or as a member of a team.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use super::chain::Chain;
use super::following::state::{self, Baseline};
use super::following::{Heritage, Start, numbering};
use super::priors::{Evidence, Priors};
use super::settings::Settings;
use super::settling::{self, Settling};
use super::team::{Seat, Team};
use super::warm_up::{self, Sweep};
use crate::models::lda::Topics;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::progress::{Measure, Silent};
use crate::run::task::Task;
use crate::store::{Checkpoint, Container, Parts, Writer};
use crate::train::corpus::Corpus;
use crate::train::follow::{Course, Following};

/// The section with [`Settings::held_out_starts`].
pub const HELD_OUT: &str = "held_out_starts";

#[derive(Serialize, Deserialize)]
pub struct Training {
    pub beta: f64,
    pub documents: u64,
    pub tokens: u64,
    pub sweeps: usize,
    pub trace: Vec<TracePoint>,
    /// It is there if the model has a parent.
    #[serde(default)]
    pub course: Option<Course>,
    /// The topics that have made room for new subjects.
    #[serde(default)]
    pub vacated: Vec<usize>,
}

#[derive(Serialize, Deserialize)]
pub struct TracePoint {
    sweep: usize,
    /// Per token.
    pub log_likelihood: f64,
}

/// How far the chain has come, beside its assignments. Nothing in it depends on `sweeps`.
#[derive(Serialize, Deserialize)]
struct State {
    #[serde(default)]
    start: Start,
    /// The sweeps of the warm-up.
    warmed: usize,
    sweeps: usize,
    /// Of the sweep after those.
    batches: usize,
    priors: Priors,
    settling: Settling,
    trace: Vec<TracePoint>,
}

/// How far the chain in a checkpoint has come.
pub fn position(checkpoint: &Path) -> Option<[usize; 3]> {
    let state: State = Container::open(checkpoint).ok()?.meta().ok()?;
    Some([state.warmed, state.sweeps, state.batches])
}

/// The task of sampling from the checkpoint on. It writes the counts as the first part, unless its round ends first.
#[derive(Serialize, Deserialize)]
pub struct Sample {
    pub corpus: PathBuf,
    pub settings: Settings,
    pub checkpoint: PathBuf,
    pub following: Option<Following>,
    pub parts: Parts,
    /// Without one, it goes on to the end alone.
    pub seat: Option<Seat>,
}

impl Task for Sample {
    const KIND: &'static str = "sample";
    type Output = ();

    fn computes_in_floats(&self) -> bool {
        true
    }

    fn run(self, run: &Run) -> Result<()> {
        let start = Instant::now();
        if self.seat.as_ref().is_some_and(|seat| !seat.take()) {
            return Ok(());
        }
        // All members are equally far, so one reports for them.
        let reports = self.seat.as_ref().is_none_or(|seat| seat.number == 0);
        let run =
            &if reports { run.clone() } else { Run { progress: Arc::new(Silent), ..run.clone() } };
        let corpus = Corpus::open(&self.corpus)?;
        let heritage =
            self.following.as_ref().map(|it| Heritage::of(run, it, &corpus, &self.settings));
        let mut heritage = heritage.transpose()?.flatten();
        let (origin, settings, first_topics, priors) = match &mut heritage {
            Some(it) => (it.start, &it.schedule.clone(), it.first_topics.take(), it.priors.take()),
            None => (Start::AtRandom, &self.settings, None, None),
        };
        let checkpoint = Checkpoint::new(run, &self.checkpoint);
        let saved = checkpoint.load::<State>().filter(|(at, _)| {
            at.start == origin && (at.sweeps, at.batches) <= (at.last_sweep(settings), 0)
        });
        let chain = Chain::start(
            run,
            &corpus,
            settings,
            saved.as_ref().map(|saved| &saved.1),
            first_topics,
        )?;
        let state = saved.map(|saved| saved.0).unwrap_or_else(|| {
            let plan = &chain.text.plan;
            let first = || Priors::first(settings, plan.tokens as f64 / plan.documents as f64);
            State {
                start: origin,
                warmed: 0,
                sweeps: 0,
                batches: 0,
                priors: priors.unwrap_or_else(first),
                settling: Settling::default(),
                trace: Vec::new(),
            }
        });
        let team = match self.seat.map(|seat| Team::join(run, seat, start.elapsed())).transpose()? {
            Some(None) => return Ok(()),
            team => team.flatten(),
        };
        if (state.warmed, state.sweeps, state.batches) > (0, 0, 0) {
            run.progress.note(&format!("going on after {} sweeps", state.sweeps));
        }
        if let Some(size @ 2..) = team.as_ref().map(|team| team.size) {
            run.progress.note(&format!("sampling on {size} workers"));
        }
        let mut sweeper = Sweeper { run, settings, chain, state, checkpoint, team };
        if sweeper.warm_up()? && sweeper.sweep()? && sweeper.is_writer() {
            sweeper.write(&corpus, heritage, self.following.is_some(), &self.parts)?;
        }
        Ok(())
    }
}

/// Its loops return whether they came to their end before the round did.
struct Sweeper<'a> {
    run: &'a Run,
    settings: &'a Settings,
    chain: Chain<'a>,
    state: State,
    checkpoint: Checkpoint<'a>,
    team: Option<Team>,
}

impl Sweeper<'_> {
    fn is_writer(&self) -> bool {
        self.team.as_ref().is_none_or(Team::is_writer)
    }

    /// A member that is told to stop saves the state itself, since the others may be about to end too.
    fn save(&mut self) -> Result<()> {
        if self.is_writer() || self.run.check().is_err() {
            self.checkpoint.save(&self.state, |out| self.chain.save(out))?;
        }
        Ok(())
    }

    /// Saves the state if that is due, and says whether the round goes on.
    fn goes_on(&mut self) -> Result<bool> {
        if !self.checkpoint.is_due() {
            return Ok(true);
        }
        self.save()?;
        Ok(!self.team.as_ref().is_some_and(|team| team.is_writer() && team.has_lasted()))
    }

    fn warm_up(&mut self) -> Result<bool> {
        let plan = &self.chain.text.plan;
        let samples = plan.samples;
        let sweeps = warm_up::sweeps(self.settings).skip(self.state.warmed);
        let tokens = |sweep: Sweep| {
            plan.batches[..samples[sweep.tier]].last().map_or(0, |it| it.tokens.end as u64)
        };
        if let left @ 1.. = sweeps.clone().map(tokens).sum() {
            let label = if self.state.start == Start::Continued {
                "sampling the new documents"
            } else {
                "warming up"
            };
            self.run.progress.step(label, left, Measure::Tokens);
        }
        for Sweep { tier, heat } in sweeps {
            while self.state.batches < samples[tier] {
                let State { warmed, batches, priors, .. } = &self.state;
                let place = (*batches, samples[tier]);
                if !self.chain.step(warmed + 1, place, (priors, heat), self.team.as_mut())? {
                    return self.save().map(|()| false);
                }
                self.state.batches += 1;
                if !self.goes_on()? {
                    return Ok(false);
                }
            }
            (self.state.warmed, self.state.batches) = (self.state.warmed + 1, 0);
        }
        Ok(true)
    }

    fn sweep(&mut self) -> Result<bool> {
        let plan = &self.chain.text.plan;
        let batches = plan.batches.len();
        // How long a chain takes to settle is not known beforehand.
        let left = self.settings.sweeps.map_or(0, |sweeps| sweeps - self.state.sweeps) as u64;
        let tokens = left.saturating_mul(plan.tokens as u64);
        self.run.progress.step("sampling", tokens, Measure::Tokens);
        while self.state.sweeps < self.state.last_sweep(self.settings) {
            let state = &self.state;
            let sweep = state.warmed + state.sweeps + 1;
            if !self.chain.step(
                sweep,
                (state.batches, batches),
                (&state.priors, 1.0),
                self.team.as_mut(),
            )? {
                return self.save().map(|()| false);
            }
            self.state.batches += 1;
            if self.state.batches == batches {
                self.state.end_sweep(self.run, &mut self.chain, self.settings)?;
            }
            if self.state.sweeps == self.state.last_sweep(self.settings) {
                self.save()?;
            } else if !self.goes_on()? {
                return Ok(false);
            }
        }
        Ok(true)
    }

    /// The numbers that the topics are published under.
    fn numbers(&self, corpus: &Corpus, heritage: Option<&Heritage>) -> Result<Vec<u16>> {
        let own = Vec::from_iter(0..self.settings.topics as u16);
        let Some(heritage) = heritage.filter(|it| it.start != Start::Continued) else {
            return Ok(own);
        };
        let folder = self.run.temporary_folder()?;
        let path = folder.path().join("counts");
        let mut out = Writer::temporary(&path, &self.run.scratch)?;
        self.chain.counts.write(&self.state.priors.alpha, &own, &mut out)?;
        out.finish("gibbs", &())?;
        let topics = Topics::open(
            &Container::open(&path)?,
            corpus.vocabulary.len(),
            self.state.priors.beta,
        )?;
        numbering::numbers(
            &topics,
            &corpus.vocabulary,
            self.settings.seed_tokens.len(),
            &heritage.parent,
        )
    }

    /// The counts come last, since they tell that the task is done.
    fn write(
        mut self,
        corpus: &Corpus,
        heritage: Option<Heritage>,
        leaves_state: bool,
        parts: &Parts,
    ) -> Result<()> {
        let documents = self.chain.text.plan.documents;
        let tokens = self.chain.text.plan.tokens as u64;
        if !self.state.sweeps.is_multiple_of(self.settings.trace_every) {
            self.state.trace(self.run, &self.chain.evidence()?, tokens);
        }
        let numbers = self.numbers(corpus, heritage.as_ref())?;
        let vacated = heritage.iter().flat_map(|it| &it.vacated);
        let vacated = vacated.map(|&topic| numbers[usize::from(topic)].into()).collect();
        let (course, baseline) = heritage.map(|it| (it.course, it.baseline)).unzip();
        if leaves_state {
            let baseline = baseline.map_or_else(|| Baseline::of(corpus), Ok)?;
            state::write(
                self.run,
                (corpus, self.settings),
                &mut self.chain,
                &numbers,
                &baseline,
                parts.writer(self.run, state::PART)?,
            )?;
        }
        let State { priors, trace, sweeps, .. } = self.state;
        let mut out = parts.writer(self.run, 0)?;
        self.chain.counts.write(&priors.alpha, &numbers, &mut out)?;
        self.settings
            .held_out_starts
            .iter()
            .try_for_each(|starts| out.section(HELD_OUT, starts))?;
        out.finish(
            "gibbs",
            &Training { beta: priors.beta, documents, tokens, sweeps, trace, course, vacated },
        )
    }
}

impl State {
    /// The sweep after which the chain stops, as far as that is known.
    fn last_sweep(&self, settings: &Settings) -> usize {
        settings.sweeps.or(self.settling.sweep).unwrap_or(settling::MAX_SWEEPS)
    }

    fn end_sweep(&mut self, run: &Run, chain: &mut Chain, settings: &Settings) -> Result<()> {
        (self.sweeps, self.batches) = (self.sweeps + 1, 0);
        let is_traced = self.sweeps.is_multiple_of(settings.trace_every);
        let is_optimized = (settings.optimize_alpha || settings.optimize_beta)
            && self.sweeps >= settings.burn_in
            && self.sweeps.is_multiple_of(settings.optimize_every);
        let is_watched = self.sweeps.is_multiple_of(settling::EVERY);
        if !is_traced && !is_optimized && !is_watched {
            return Ok(());
        }
        let evidence = chain.evidence()?;
        if is_optimized && settings.optimize_alpha {
            evidence.optimize_alpha(&mut self.priors);
        }
        if is_optimized && settings.optimize_beta {
            evidence.optimize_beta(&mut self.priors);
        }
        let tokens = chain.text.plan.tokens;
        if is_watched {
            self.settling.add(evidence.log_likelihood(&self.priors) / tokens as f64, tokens);
        }
        if is_traced {
            self.trace(run, &evidence, tokens as u64);
        }
        Ok(())
    }

    fn trace(&mut self, run: &Run, evidence: &Evidence, tokens: u64) {
        let sweep = self.sweeps;
        let log_likelihood = evidence.log_likelihood(&self.priors) / tokens as f64;
        run.progress.note(&format!("sweep {sweep}: log-likelihood {log_likelihood:.4} a token"));
        self.trace.push(TracePoint { sweep, log_likelihood });
    }
}
