//! Refuses a budget or a disk that is too small, as early as that can be known.

use super::context::BuildContext;
use super::forecast::{Forecast, Forecaster, check_disk};
use super::graph::{PlannedStage, in_stage};
use super::plan::Plan;
use crate::run::budget::ByteSize;
use crate::run::error::Result;
use crate::run::{Run, machine};
use crate::train::corpus::file::CorpusFile;
use crate::train::corpus::read_files::ReadFiles;
use crate::train::job::Job;
use crate::train::stage::Phase;

/// With less new text than this, reading it is no long work, and tells more than a sample would.
const WORTH_A_SAMPLE: u64 = 512 << 20;
/// About how much text a compressed byte holds.
const COMPRESSION: u64 = 4;
/// Less text than this is searched for long records before a budget is named.
const WORTH_A_SEARCH: u64 = 128 << 20;

/// Whether so much text is to be read that a forecast from a sample should come first.
pub fn is_large(plan: &Plan) -> bool {
    readings(plan).map(pending_text).sum::<u64>() >= WORTH_A_SAMPLE
}

fn readings<'a>(plan: &'a Plan) -> impl Iterator<Item = &'a ReadFiles> {
    plan.stages().filter_map(|stage| stage.job.as_read())
}

fn pending_text(read: &ReadFiles) -> u64 {
    let text = |file: &CorpusFile| file.bytes() * if file.memory > 0 { COMPRESSION } else { 1 };
    read.pending().into_iter().map(text).sum()
}

/// Checks what is known before any of the `pending` stages has run, and warns of what is only likely.
pub fn check_start<'a>(
    context: &BuildContext,
    plan: &Plan,
    pending: impl Iterator<Item = &'a PlannedStage<'a>>,
    is_large: bool,
) -> Result<()> {
    let known = pending.filter(|stage| stage.is_step_without_corpus());
    check_budget(&context.run, known.map(|stage| (&*stage.name, &stage.job)))?;
    check_room_for_pairs(&context.run, plan)?;
    if is_large {
        Forecast::of_plan(context, plan)
            .doubts()
            .for_each(|doubt| context.run.progress.warn(&doubt));
        machine::release_memory();
    }
    Ok(())
}

/// Checks what has become known when the turn of these stages comes, which are the pending ones of one phase.
pub fn check_phase(
    context: &BuildContext,
    plan: &Plan,
    stages: &[&PlannedStage],
    is_large: bool,
) -> Result<()> {
    let phase = stages[0].job.phase();
    let known = stages.iter().filter(|it| !it.is_step_without_corpus() || phase == Phase::Scorers);
    check_budget(&context.run, known.map(|stage| (&*stage.name, &stage.job)))?;
    if phase >= Phase::Models {
        check_scorers_and_metrics(context, plan)?;
    }
    if phase == Phase::Models || phase == Phase::Reading && is_large {
        check_disk_for(context, plan, phase)?;
    }
    Ok(())
}

/// Refuses before the first of these named jobs what the hungriest of them would refuse.
fn check_budget<'a>(run: &Run, jobs: impl Iterator<Item = (&'a str, &'a Job)>) -> Result<()> {
    let mut most = 0;
    let mut task = None;
    for (name, job) in jobs {
        let bytes = job.least_memory(run).map_err(|error| in_stage(name, error))?;
        if bytes >= most {
            most = bytes;
            task = Some(match job.phase() {
                Phase::Reading => "to read the corpus".to_owned(),
                _ => format!("for {name}"),
            });
        }
    }
    task.map_or(Ok(()), |task| run.budget.require(most, &task))
}

/// Refuses a budget that cannot hold a metric's pairs, whatever its model.
fn check_room_for_pairs(run: &Run, plan: &Plan) -> Result<()> {
    plan.metrics.iter().try_for_each(|it| run.budget.require(it.need(0).least(), &it.task()))
}

/// Refuses, once the vocabularies are known, what a scorer or a metric would refuse after the models are built.
fn check_scorers_and_metrics(context: &BuildContext, plan: &Plan) -> Result<()> {
    let budget = context.run.budget;
    let mut forecaster = Forecaster::new(context, &plan.graph);
    for (&index, PlannedStage { name, job, .. }) in plan.schedule.iter().zip(plan.stages()) {
        if job.phase() == Phase::Scorers && !job.is_cached() {
            let least = forecaster.least_memory(index).map_err(|error| in_stage(name, error))?;
            budget.require(least, &format!("for {name}"))?;
        }
    }
    let mut metrics = plan.metrics.iter();
    metrics
        .try_for_each(|metric| budget.require(forecaster.memory_to_measure(metric), &metric.task()))
}

/// Refuses a disk that is too small for the stages of one phase.
fn check_disk_for(context: &BuildContext, plan: &Plan, phase: Phase) -> Result<()> {
    // A filter may leave far less of a corpus than a sample shows, so only the reading itself is sure.
    let is_sure =
        |job: &Job| job.phase() == phase && (phase == Phase::Models || job.as_read().is_some());
    let mut stages = plan.schedule.clone();
    stages.retain(|&index| is_sure(&plan.graph.stages[index].job));
    check_disk(Forecast::of(context, &plan.graph, &stages, &[]).disk, &context.out)
}

/// A budget for all that has yet to run, so that one refusal is the last.
pub fn budget_for_the_rest(context: &BuildContext, plan: &Plan) -> ByteSize {
    search_for_long_records(context, plan);
    let mut forecaster = Forecaster::new(context, &plan.graph);
    let pending = plan.schedule.iter().filter(|&&index| !plan.graph.stages[index].job.is_cached());
    let of_stages = pending.map(|&index| forecaster.safe_memory(index)).max();
    let of_metrics = plan.metrics.iter().map(|metric| forecaster.memory_to_measure(metric)).max();
    context.run.budget.enough_for(of_stages.max(of_metrics).unwrap_or(0))
}

/// Has the stages that read small corpora know what their longest records need.
pub fn search_for_long_records(BuildContext { run, out, .. }: &BuildContext, plan: &Plan) {
    for read in readings(plan).filter(|read| pending_text(read) < WORTH_A_SEARCH) {
        // A file that cannot be read is reported by its stage.
        let _ = read.measure_records(run, &out.scratch_or_temporary());
    }
}
