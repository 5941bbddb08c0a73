//! How a chain starts if its model has a parent.
//!
//! It [continues](Start::Continued) the parent's chain where it can. A document that the parent's had keeps its topics,
//! the sweeps go mostly to the others, and what is gone is in no count.

mod first_topics;
pub mod numbering;
pub mod state;
mod subjects;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::json;

pub use self::first_topics::FirstTopics;
use self::state::{Baseline, EarlierChain};
use super::priors::Priors;
use super::settings::Settings;
use crate::run::Run;
use crate::run::error::Result;
use crate::train::corpus::Corpus;
use crate::train::follow::{Course, Following, Parent, drift};
use crate::train::stage::merged;

/// If one of these has changed, the parent's topics are no start for the chain.
const KEYS_OF_START: [&str; 3] = ["topics", "seed", "seed_tokens"];
/// The sweeps over the new documents.
const SWEEPS_OF_NEW: usize = 100;
/// The sweeps over all documents are so many times the share of them that came or went, and at least so many.
const SWEEPS_PER_CHANGE: f64 = 50.0;
const MIN_SWEEPS: usize = 2;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// As without a parent.
    #[default]
    AtRandom,
    /// Each token is drawn from its word's topics in the parent, which stands in for the warm-up. The rest of the
    /// training is whole.
    FromTopics,
    Continued,
}

/// All that a chain has from its model's parent.
pub struct Heritage {
    pub start: Start,
    pub course: Course,
    pub parent: Parent,
    /// What the next chain is to compare its corpus with.
    pub baseline: Baseline,
    /// The settings with the sweeps that this start takes.
    pub schedule: Settings,
    /// It is there unless the chain starts at random, until the plan has taken it.
    pub first_topics: Option<FirstTopics>,
    /// The topics that make room for new subjects.
    pub vacated: Vec<u16>,
    /// The parent's, unless the settings have changed.
    pub priors: Option<Priors>,
}

impl Heritage {
    /// None if there is no parent.
    pub fn of(
        run: &Run,
        following: &Following,
        corpus: &Corpus,
        settings: &Settings,
    ) -> Result<Option<Self>> {
        let Some(parent) = following.parent()? else { return Ok(None) };
        let ids = parent.ids(&corpus.vocabulary, 0..corpus.vocabulary.len())?;
        let chain = following.chain.as_deref().map(state::open).transpose()?;
        let mut baseline = Baseline::inherited(&parent, chain.as_ref(), &ids)?;
        // It has no `seed_tokens` where there are none.
        let all = merged(&[json!({ "seed_tokens": null }), json!(settings)]);
        let of_start = json!(BTreeMap::from(KEYS_OF_START.map(|key| (key, &all[key]))));
        let changed_start = parent.changed_setting(&of_start);
        let changed = changed_start.clone().or_else(|| parent.changed_setting(&all));
        let changed = changed.map(|key| key.replace("seed_tokens", "seed_words"));
        let mut course = Course::new(
            changed.as_deref(),
            drift(&corpus.vocabulary, &baseline.counts, baseline.tokens)?,
        );
        if chain.is_none() {
            course = course.afresh("its parent has no chain in the cache");
        }
        let fresh = Self {
            start: Start::AtRandom,
            course,
            parent,
            baseline: Baseline::of(corpus)?,
            schedule: settings.clone(),
            first_topics: None,
            vacated: Vec::new(),
            priors: None,
        };
        if changed_start.is_some() {
            return Ok(Some(fresh));
        }

        let chain = chain.filter(|_| fresh.course.goes_on());
        let earlier =
            chain.map(|it| EarlierChain::index(run, &it, &fresh.parent, &ids)).transpose()?;
        let first =
            FirstTopics::find(run, corpus, settings, (&fresh.parent, ids), earlier, &baseline)?;
        let vacated = first.vacated().to_vec();
        baseline.homes.extend(&vacated);
        let (start, baseline, schedule) = match fresh.course.goes_on() {
            true => (Start::Continued, baseline, schedule_of_a_night(settings, &first)),
            false => {
                (Start::FromTopics, fresh.baseline, Settings { warm_up: 0, ..settings.clone() })
            }
        };
        let priors = changed.is_none().then(|| first.priors());

        Ok(Some(Self {
            vacated,
            start,
            baseline,
            schedule,
            first_topics: Some(first),
            priors,
            ..fresh
        }))
    }
}

/// The priors are learned once, at the end.
fn schedule_of_a_night(settings: &Settings, first: &FirstTopics) -> Settings {
    let most = settings.sweeps.unwrap_or(usize::MAX);
    let sweeps = ((SWEEPS_PER_CHANGE * first.change).ceil() as usize).max(MIN_SWEEPS).min(most);
    Settings {
        sweeps_of_new: SWEEPS_OF_NEW.min(most),
        held_out_starts: Some(first.held_out_starts.clone()),
        warm_up: 0,
        annealing: 0,
        sweeps: Some(sweeps),
        burn_in: 0,
        optimize_every: sweeps,
        ..settings.clone()
    }
}
