//! Runs the stages that are not in the cache, one at a time, each on all threads.

use std::time::Instant;

use super::context::BuildContext;
use super::graph::{PlannedStage, in_stage};
use super::plan::Plan;
use super::reasons::note_run;
use super::room;
use crate::release::manifest::StageRecord;
use crate::run::budget::ByteSize;
use crate::run::error::{Result, Shortage};
use crate::run::{Run, machine};

/// Enters each stage's time and memory in its record.
pub fn execute(context: &BuildContext, plan: &mut Plan) -> Result<()> {
    run_stages(context, plan).map_err(|error| match error.shortage() {
        Some(Shortage::Below(enough)) => {
            machine::release_memory();
            let enough = ByteSize(enough).max(room::budget_for_the_rest(context, plan));
            context.run.budget.advise(error, enough)
        }
        _ => error,
    })
}

fn run_stages(context: &BuildContext, plan: &mut Plan) -> Result<()> {
    // Each of these is a stage's position in the schedule, and its index in the graph.
    let mut pending = Vec::new();
    for (position, &index) in plan.schedule.iter().enumerate() {
        let job = &plan.graph.stages[index].job;
        if job.is_cached() {
            job.check_records()?;
        } else {
            pending.push((position, index));
        }
    }
    let stages = &plan.graph.stages;
    let is_large = room::is_large(plan);
    room::check_start(context, plan, pending.iter().map(|&(_, index)| &stages[index]), is_large)?;
    for phase in pending.chunk_by(|&(_, a), &(_, b)| stages[a].job.phase() == stages[b].job.phase())
    {
        let own = Vec::from_iter(phase.iter().map(|&(_, index)| &stages[index]));
        room::check_phase(context, plan, &own, is_large)?;
        for &(position, index) in phase {
            run_stage(&context.run, &stages[index], &mut plan.records[position])?;
        }
    }
    Ok(())
}

fn run_stage(run: &Run, stage: &PlannedStage, record: &mut StageRecord) -> Result<()> {
    run.check()?;
    run.take_parallel_seconds();
    let start = Instant::now();
    run.progress.begin(&stage.name);
    let (outcome, memory) = machine::with_peak_memory(|| stage.job.run(run));
    outcome.map_err(|error| in_stage(&stage.name, error))?;
    stage.job.check_records()?;
    machine::release_memory();
    run.progress.end();
    note_run(record, start.elapsed().as_secs_f64(), memory);
    record.parallel_seconds = Some(run.take_parallel_seconds());
    Ok(())
}
