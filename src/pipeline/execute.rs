//! Runs the stages that are not in the cache, one at a time, each on all threads.

use std::time::Instant;

use super::context::{BuildContext, Plan};
use super::forecast::{Forecast, Forecaster};
use super::graph::Graph;
use super::metric::Metric;
use super::source::CorpusFile;
use super::sources::Sources;
use super::stage::{Phase, Stage};
use crate::release::Out;
use crate::release::manifest::StageRecord;
use crate::run::budget::ByteSize;
use crate::run::error::{Result, Shortage};
use crate::run::{Run, machine};

/// With less new text than this, reading it is no long work, and tells more than a sample would.
const WORTH_A_SAMPLE: u64 = 512 << 20;
/// About how much text a compressed byte holds.
const COMPRESSION: u64 = 4;
/// Less text than this is searched for long records before a budget is named.
const WORTH_A_SEARCH: u64 = 128 << 20;

/// Enters each stage's time and memory in its record.
pub fn execute(run: &Run, plan: &mut Plan, out: &Out) -> Result<()> {
    run_stages(run, plan, out).map_err(|error| match error.shortage() {
        Some(Shortage::Below(enough)) => {
            machine::release_memory();
            run.budget.advise(error, ByteSize(enough).max(budget_for_the_rest(run, plan, out)))
        }
        _ => error,
    })
}

/// A budget for all that has yet to run, so that one refusal is the last.
fn budget_for_the_rest(run: &Run, plan: &Plan, out: &Out) -> ByteSize {
    search_for_long_records(run, plan, out);
    let mut forecaster = Forecaster::new(run, &plan.graph, out);
    let pending = plan.schedule.iter().filter(|&&place| !plan.graph.stages[place].is_cached());
    let of_stages = pending.map(|&place| forecaster.safe_memory(place)).max();
    let of_metrics = plan.metrics.iter().map(|metric| forecaster.memory_to_measure(metric)).max();
    run.budget.enough_for(of_stages.max(of_metrics).unwrap_or(0))
}

/// Has the stages that read small corpora know what their longest records need.
pub fn search_for_long_records(run: &Run, plan: &Plan, out: &Out) {
    let sources = plan.schedule.iter().filter_map(|&place| plan.graph.stages[place].sources());
    for sources in sources.filter(|sources| pending_text(sources) < WORTH_A_SEARCH) {
        // A file that cannot be read is reported by its stage.
        let _ = sources.measure_records(run, &out.scratch_or_temporary());
    }
}

/// Refuses, once the vocabularies are known, what a scorer or a metric would refuse after the models are built.
fn check_ahead(
    run: &Run,
    graph: &Graph,
    schedule: &[usize],
    metrics: &[&Metric],
    out: &Out,
) -> Result<()> {
    let mut forecaster = Forecaster::new(run, graph, out);
    for &place in schedule {
        let stage = &graph.stages[place];
        if stage.phase() == Phase::Scorers && !stage.is_cached() {
            let least = forecaster.least_memory(place).map_err(|error| stage.name_in(error))?;
            run.budget.require(least, &format!("for {}", stage.name))?;
        }
    }
    metrics.iter().try_for_each(|metric| {
        run.budget
            .require(forecaster.memory_to_measure(metric), &format!("to evaluate {}", metric.model))
    })
}

fn run_stages(run: &Run, plan: &mut Plan, out: &Out) -> Result<()> {
    let Plan { graph, schedule, records, metrics, .. } = plan;
    let stages = schedule.iter().map(|&place| &graph.stages[place]);
    stages.clone().filter(|stage| stage.is_cached()).try_for_each(Stage::check_records)?;
    let mut pending = Vec::from_iter(stages.zip(records).filter(|(stage, _)| !stage.is_cached()));
    let stand_alone = Vec::from_iter(pending.iter().map(|it| it.0).filter(|it| it.has_no_corpus()));
    check_budget(run, stand_alone.into_iter())?;
    check_room_for_pairs(run, metrics)?;
    let is_large = is_large(graph, schedule);
    if is_large {
        Forecast::of(run, graph, schedule, metrics, out)
            .doubts()
            .for_each(|doubt| run.progress.warn(&doubt));
        machine::release_memory();
    }
    for phase in pending.chunk_by_mut(|a, b| a.0.phase() == b.0.phase()) {
        let is_known_now = |it: &&Stage| !it.has_no_corpus() || it.phase() == Phase::Scorers;
        check_budget(run, phase.iter().map(|it| it.0).filter(is_known_now))?;
        let now = phase[0].0.phase();
        if now >= Phase::Models {
            check_ahead(run, graph, schedule, metrics, out)?;
        }
        if now == Phase::Models || now == Phase::Reading && is_large {
            check_disk(run, graph, (schedule, now), out)?;
        }
        for (stage, record) in phase {
            run.check()?;
            run.take_parallel_seconds();
            let start = Instant::now();
            run.progress.begin(&stage.name);
            let (outcome, memory) = machine::with_peak_memory(|| stage.run(run));
            outcome.map_err(|error| stage.name_in(error))?;
            stage.check_records()?;
            machine::release_memory();
            run.progress.end();
            note_run(record, start.elapsed().as_secs_f64(), memory);
            record.parallel_seconds = Some(run.take_parallel_seconds());
        }
    }
    Ok(())
}

/// Refuses a budget that cannot hold a metric's pairs, whatever its model.
fn check_room_for_pairs(run: &Run, metrics: &[&Metric]) -> Result<()> {
    metrics.iter().try_for_each(|metric| {
        run.budget.require(metric.need(0).least(), &format!("to evaluate {}", metric.model))
    })
}

fn pending_text(sources: &Sources) -> u64 {
    let text = |file: &CorpusFile| file.bytes() * if file.memory > 0 { COMPRESSION } else { 1 };
    sources.pending().into_iter().map(text).sum()
}

fn is_large(graph: &Graph, schedule: &[usize]) -> bool {
    let sources = schedule.iter().filter_map(|&place| graph.stages[place].sources());
    sources.map(pending_text).sum::<u64>() >= WORTH_A_SAMPLE
}

/// For a build whose stages run elsewhere.
pub fn check_room_to_read(BuildContext { run, out, .. }: &BuildContext, plan: &Plan) -> Result<()> {
    check_room_for_pairs(run, plan.metrics)?;
    match is_large(&plan.graph, &plan.schedule) {
        true => check_disk(run, &plan.graph, (&plan.schedule, Phase::Reading), out),
        false => Ok(()),
    }
}

/// Refuses a disk that is too small for the stages of one phase.
pub fn check_disk(
    run: &Run,
    graph: &Graph,
    (places, phase): (&[usize], Phase),
    out: &Out,
) -> Result<()> {
    // A filter may leave far less of a corpus than a sample shows.
    let is_sure = |stage: &Stage| {
        stage.phase() == phase && (phase == Phase::Models || stage.sources().is_some())
    };
    let places =
        Vec::from_iter(places.iter().copied().filter(|&place| is_sure(&graph.stages[place])));
    Forecast::of(run, graph, &places, &[], out).check_disk(out)
}

pub fn note_run(record: &mut StageRecord, seconds: f64, memory: Option<u64>) {
    record.cached = false;
    record.reason.get_or_insert_with(|| "its output in the cache was damaged".into());
    record.seconds += seconds;
    (record.memory, record.peak_memory) = (memory, machine::peak_memory());
}

/// Refuses before the first of these stages what the hungriest of them would refuse.
pub fn check_budget<'a>(run: &Run, stages: impl Iterator<Item = &'a Stage<'a>>) -> Result<()> {
    let needs =
        stages.map(|stage| Ok((stage.least_memory(run).map_err(|e| stage.name_in(e))?, stage)));
    let needs: Vec<_> = needs.collect::<Result<_>>()?;
    let Some((bytes, stage)) = needs.into_iter().max_by_key(|need| need.0) else { return Ok(()) };
    let task = match stage.phase() {
        Phase::Reading => "to read the corpus".to_owned(),
        _ => format!("for {}", stage.name),
    };
    run.budget.require(bytes, &task)
}
