//! Runs the stages that are not in the cache. Each starts once its inputs and its memory are there, so those of
//! different models overlap. The same code leads a build on threads and on a cluster.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, mpsc};
use std::time::Duration;

use super::context::BuildContext;
use super::graph::{PlannedStage, in_stage};
use super::launch::{Launcher, Ran};
use super::plan::Plan;
use super::reasons::note_run;
use super::room;
use crate::run::Run;
use crate::run::budget::ByteSize;
use crate::run::error::{Error, ErrorKind, Result, Shortage};
use crate::run::machine;
use crate::run::trace::EventId;
use crate::train::stage::Phase;

/// How soon the stages learn that the build is to stop.
const PASS_ON_STOP_EVERY: Duration = Duration::from_millis(5);
/// A stage that has others beside it gets at least this part of the budget.
const LEAST_SHARE: usize = 8;
/// On a cluster, each stage that is under way has a thread where the build started.
const MAX_STAGES_ON_CLUSTER: usize = 256;

/// What becomes of the other plans when one fails.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum OnFailure {
    Stop,
    GoOn,
}

/// Enters each stage's time and memory in its record.
pub fn execute(context: &BuildContext, plans: &mut [Plan], on_failure: OnFailure) -> Result<()> {
    run_phases(context, plans, on_failure).map_err(|error| match error.shortage() {
        Some(Shortage::Below(enough)) => {
            machine::release_memory();
            let enough = ByteSize(enough).max(room::budget_for_the_rest(context, &plans[0]));
            context.advise(error, enough)
        }
        _ => error,
    })
}

/// What each phase writes tells whether the next will fit, so a phase starts when the one before has ended.
fn run_phases(context: &BuildContext, plans: &mut [Plan], on_failure: OnFailure) -> Result<()> {
    let mut has_failed = vec![false; plans.len()];
    let mut pending = Vec::new();
    let is_large = Vec::from_iter(plans.iter().map(room::is_large));
    let survive = |outcome: Result<()>, has_failed: &mut bool| match outcome {
        Err(error) if on_failure == OnFailure::GoOn && error.kind() != ErrorKind::TryAgain => {
            *has_failed = true;
            Ok(())
        }
        outcome => outcome,
    };
    for (number, plan) in plans.iter().enumerate() {
        let (cached, own): (Vec<_>, Vec<_>) =
            plan.stages().enumerate().partition(|(_, stage)| stage.job.is_cached());
        let checked = cached.iter().try_for_each(|(_, stage)| stage.job.check_records());
        let stages = own.iter().map(|&(_, stage)| stage);
        let checked =
            checked.and_then(|()| room::check_start(context, plan, stages, is_large[number]));
        survive(checked, &mut has_failed[number])?;
        pending.push(Vec::from_iter(own.into_iter().map(|(position, _)| position)));
    }
    for phase in [Phase::Tools, Phase::Reading, Phase::Models, Phase::Scorers] {
        let mut scheduler = Scheduler::new(context, on_failure);
        for (number, plan) in plans.iter().enumerate() {
            let stage = |position: usize| &plan.graph.stages[plan.schedule[position]];
            let mut own = pending[number].clone();
            own.retain(|&position| stage(position).job.phase() == phase && !has_failed[number]);
            if !own.is_empty() {
                let stages = Vec::from_iter(own.iter().map(|&position| stage(position)));
                let checked = room::check_phase(context, plan, &stages, is_large[number]);
                survive(checked, &mut has_failed[number])?;
            }
            if !has_failed[number] {
                scheduler.add(number, plan, &own);
            }
        }
        scheduler.run();
        let mut errors = Vec::new();
        let nodes =
            Vec::from_iter(scheduler.nodes.into_iter().map(|it| (it.plan, it.position, it.state)));
        for (plan, position, state) in nodes {
            match state {
                State::Ended(Some(ran)) => note_run(&mut plans[plan].records[position], &ran),
                State::Failed(error) => errors.push((plan, error)),
                _ => {}
            }
        }
        // The stages that were told to stop because one failed are not the cause.
        errors.sort_by_key(|(_, error)| error.kind() == ErrorKind::TryAgain);
        errors
            .into_iter()
            .try_for_each(|(plan, error)| survive(Err(error), &mut has_failed[plan]))?;
        context.run.check()?;
    }
    Ok(())
}

/// A pending stage of one plan.
struct Node<'a> {
    stage: &'a PlannedStage<'a>,
    plan: usize,
    /// Its position in the plan's schedule.
    position: usize,
    /// The nodes that it waits for.
    inputs: Vec<usize>,
    /// The memory that it wants, once that has been asked.
    memory: Option<usize>,
    state: State,
    /// Its last event in the trace.
    event: Option<EventId>,
}

enum State {
    Waiting,
    Running,
    /// It has no figures if another stage had written its output.
    Ended(Option<Ran>),
    Failed(Error),
}

/// The pending stages of one phase.
struct Scheduler<'a> {
    context: &'a BuildContext,
    on_failure: OnFailure,
    nodes: Vec<Node<'a>>,
    /// The last node that writes each entry of the cache, by the entry's key.
    writers: HashMap<&'a str, usize>,
}

impl<'a> Scheduler<'a> {
    fn new(context: &'a BuildContext, on_failure: OnFailure) -> Self {
        Self { context, on_failure, nodes: Vec::new(), writers: HashMap::new() }
    }

    /// A stage waits for all that it comes from, since token ids are read through the shards before them. It also
    /// waits for any stage that writes the same entry.
    fn add(&mut self, number: usize, plan: &'a Plan<'a>, positions: &[usize]) {
        let mut nodes_by_index = HashMap::new();
        for &position in positions {
            let index = plan.schedule[position];
            let stage = &plan.graph.stages[index];
            let node = self.nodes.len();
            let earlier = plan.graph.schedule([index]);
            let mut inputs =
                Vec::from_iter(earlier.iter().filter_map(|it| nodes_by_index.get(it).copied()));
            inputs.extend(stage.job.outputs().filter_map(|it| self.writers.insert(&it.key, node)));
            inputs.retain(|&input| input != node);
            inputs.sort_unstable();
            inputs.dedup();
            nodes_by_index.insert(index, node);
            let state = State::Waiting;
            self.nodes.push(Node {
                stage,
                plan: number,
                position,
                inputs,
                memory: None,
                state,
                event: None,
            });
        }
    }

    fn run(&mut self) {
        if self.nodes.is_empty() {
            return;
        }
        let run = &self.context.run;
        let stop = Arc::new(AtomicBool::new(false));
        let launcher = &Launcher::new(self.context, stop.clone());
        let most = if self.context.cluster.is_some() { MAX_STAGES_ON_CLUSTER } else { run.threads };
        let fork = run.strand.pause();
        let (sender, endings) = mpsc::channel();
        let mut running = 0;
        let mut free = run.budget.usable();
        std::thread::scope(|scope| {
            loop {
                stop.fetch_or(run.check().is_err(), Relaxed);
                while !stop.load(Relaxed)
                    && running < most
                    && let Some((index, memory)) = self.next(run, running, free, &stop)
                {
                    let node = &self.nodes[index];
                    let stage = node.stage;
                    let inputs = node.inputs.iter().filter_map(|&input| self.nodes[input].event);
                    let inputs = Vec::from_iter(inputs.chain([fork]));
                    let ending = Ending { sender: sender.clone(), index, memory, outcome: None };
                    scope.spawn(move || ending.send(launcher.run(stage, memory, inputs)));
                    self.nodes[index].state = State::Running;
                    running += 1;
                    free -= memory;
                }
                if running == 0 {
                    break;
                }
                let (index, memory, outcome) = loop {
                    match endings.recv_timeout(PASS_ON_STOP_EVERY) {
                        Ok(ending) => break ending,
                        Err(_) => _ = stop.fetch_or(run.check().is_err(), Relaxed),
                    }
                };
                running -= 1;
                free += memory;
                match outcome {
                    Some((outcome, event)) => self.end(index, outcome, event, &stop),
                    // It has panicked, which the scope passes on once the others have stopped.
                    None => stop.store(true, Relaxed),
                }
            }
        });
        run.strand.resume(self.nodes.iter().filter_map(|node| node.event).chain([fork]).collect());
    }

    /// A stage that can start now, and the part of this machine's budget that it takes.
    fn next(
        &mut self,
        run: &Run,
        running: usize,
        free: usize,
        stop: &AtomicBool,
    ) -> Option<(usize, usize)> {
        let has_ended = |&input: &usize| matches!(self.nodes[input].state, State::Ended(_));
        let is_ready =
            |node: &Node| matches!(node.state, State::Waiting) && node.inputs.iter().all(has_ended);
        let ready =
            Vec::from_iter((0..self.nodes.len()).filter(|&index| is_ready(&self.nodes[index])));
        let all = run.budget.usable();
        if self.context.cluster.is_some() {
            return Some((*ready.first()?, 0));
        }
        for &index in &ready {
            let node = &mut self.nodes[index];
            if running == 0 && (ready.len() == 1 || run.threads == 1) {
                node.memory = Some(all);
            } else if node.memory.is_none() {
                match node.stage.job.need(run) {
                    Ok(need) => {
                        let share = all / run.threads.min(LEAST_SHARE);
                        node.memory = Some(need.ample(run.threads).max(share).min(all));
                    }
                    Err(error) => {
                        node.state = State::Failed(in_stage(&node.stage.name, error));
                        stop.fetch_or(self.on_failure == OnFailure::Stop, Relaxed);
                    }
                }
            }
            if let Some(memory) = node.memory.filter(|&memory| memory <= free) {
                return Some((index, memory));
            }
        }
        None
    }

    fn end(
        &mut self,
        index: usize,
        outcome: Result<Option<Ran>>,
        event: EventId,
        stop: &AtomicBool,
    ) {
        let all = self.context.run.budget.usable();
        let node = &mut self.nodes[index];
        node.event = Some(event);
        node.state = match outcome {
            Ok(ran) => State::Ended(ran),
            // Some stages learn what they need only as they run. One that its share was too small for runs alone.
            Err(error) if error.shortage().is_some() && node.memory.is_some_and(|it| it < all) => {
                node.memory = Some(all);
                State::Waiting
            }
            Err(error) => {
                stop.fetch_or(self.on_failure == OnFailure::Stop, Relaxed);
                State::Failed(error)
            }
        };
    }
}

type Outcome = (Result<Option<Ran>>, EventId);

/// Tells the scheduler that a stage's thread has ended, even by a panic.
struct Ending {
    sender: mpsc::Sender<(usize, usize, Option<Outcome>)>,
    index: usize,
    memory: usize,
    outcome: Option<Outcome>,
}

impl Ending {
    fn send(mut self, outcome: Outcome) {
        self.outcome = Some(outcome);
    }
}

impl Drop for Ending {
    fn drop(&mut self) {
        let _ = self.sender.send((self.index, self.memory, self.outcome.take()));
    }
}
