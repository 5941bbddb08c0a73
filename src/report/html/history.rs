//! Charts of the following models over the releases that are kept.

use std::collections::BTreeMap;

use super::charts;
use crate::release::diff::{Diff, Matching, Night};

/// So many topics get a chart: those whose weights have varied most.
const CHARTED_TOPICS: usize = 6;

/// Each model's charts, with their titles.
pub fn charts(diff: &Diff) -> BTreeMap<String, Vec<(String, String)>> {
    let of_models = diff.models.iter().filter_map(|model| {
        let nights = diff.history.0.get(&model.name)?;
        let continuity = charts::by_release(
            "continuity",
            &Vec::from_iter(nights.iter().map(|it| it.continuity)),
        );
        let mut charts =
            Vec::from_iter(continuity.map(|chart| ("Continuity, night by night".into(), chart)));
        charts.extend(model.topics.iter().flat_map(|topics| of_topics(topics, nights)));
        Some((model.name.clone(), charts))
    });
    of_models.collect()
}

fn of_topics(topics: &Matching, nights: &[Night]) -> Vec<(String, String)> {
    let percents = |topic: usize| {
        Vec::from_iter(
            nights.iter().map(|night| Some(100.0 * f64::from(*night.topic_weights.get(topic)?))),
        )
    };
    let range = |topic: usize| {
        let known = percents(topic).into_iter().flatten();
        known.clone().fold(0.0, f64::max) - known.fold(100.0, f64::min)
    };
    let count = nights.last().map_or(0, |night| night.topic_weights.len());
    let mut ranges = Vec::from_iter((0..count).map(|topic| (range(topic), topic)));
    ranges.sort_by(|a, b| b.0.total_cmp(&a.0));
    let chart = |(_, topic): (f64, usize)| {
        let (now, _) = topics.find(topic)?;
        let title =
            format!("Topic {}: {}", now.name(), now.words[..now.words.len().min(3)].join(" "));
        Some((title, charts::by_release("% of the tokens", &percents(topic))?))
    };
    ranges.into_iter().filter_map(chart).take(CHARTED_TOPICS).collect()
}
