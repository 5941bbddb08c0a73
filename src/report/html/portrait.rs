//! What a page shows of one artifact: its curves, some neighbours, and its topics.

use serde::Serialize;
use serde_json::Value;

use super::{charts, map, topic_pages};
use crate::models::lda::likeness::{heaviest, likeness};
use crate::models::{Artifact, CommonWords, Contents, Header, Topic, WordId, is_model};
use crate::run::Run;
use crate::run::error::Result;
use crate::store::Container;

const SAMPLE_WORDS: usize = 12;
const MAPPED_TOPICS: usize = 400;

#[derive(Default, Serialize)]
pub struct Portrait {
    name: String,
    /// Each curve's title and its chart as SVG.
    curves: Vec<(&'static str, String)>,
    /// Some words, each with its nearest neighbours.
    neighbors: Vec<(String, Vec<String>)>,
    /// How many words the neighbours were sought among.
    searched: usize,
    topics: Vec<ShownTopic>,
    /// What the page of each of those shows, as JSON that can stand within a `script`.
    topic_pages: String,
}

#[derive(Serialize)]
struct ShownTopic {
    topic: usize,
    label: Option<String>,
    weight: f64,
    coherence: f32,
    words: Vec<String>,
    /// The topic's x and y on the map, from 0 to 1, and its size, of which the largest is 1.
    spot: Option<[f32; 3]>,
}

impl Portrait {
    pub fn of(run: &Run, name: &str, file: Container) -> Result<Self> {
        let mut portrait = Self { name: name.into(), curves: curves(&file)?, ..Self::default() };
        if !is_model(file.kind()) {
            return Ok(portrait);
        }
        let model = Artifact::within(file)?;
        if let Some(limit) = CommonWords::limit(&model) {
            let common = CommonWords::of(&model, &Vec::from_iter((0..limit as u32).map(WordId)))?;
            // The very commonest words tell little.
            let indices = (limit / 25..limit / 2)
                .step_by((limit / 2 / SAMPLE_WORDS).max(1))
                .take(SAMPLE_WORDS);
            portrait.neighbors = indices
                .map(|index| {
                    (
                        common.words[index].clone(),
                        common.spell(&common.nearest(index..index + 1, 8)[0]),
                    )
                })
                .collect();
            portrait.searched = limit;
        } else if let Contents::Topics(_) = model.contents() {
            let topics = heaviest(&model)?;
            portrait.topic_pages = topic_pages::json(run, &model, &topics)?;
            portrait.topics = listed(topics);
        }
        Ok(portrait)
    }
}

fn curves(file: &Container) -> Result<Vec<(&'static str, String)>> {
    let metrics = file.meta::<Header>()?.metrics;
    let trace = |list: &str, x: &str, y: &str| {
        let point = |it: &Value| it[x].as_f64().zip(it[y].as_f64());
        Vec::from_iter(metrics[list].as_array().into_iter().flatten().filter_map(point))
    };
    let values = file.section::<f64>("singular_values").ok().map(|it| it.load()).transpose()?;
    let values =
        Vec::from_iter((1..).map(f64::from).zip(values.iter().flat_map(|it| it.iter().copied())));
    let curves = [
        ("Singular values", charts::curve(["dimension", "singular value"], &values)),
        (
            "Likelihood",
            charts::curve(
                ["sweep", "log-likelihood a token"],
                &trace("trace", "sweep", "log_likelihood"),
            ),
        ),
        ("Loss", charts::curve(["epoch", "loss"], &trace("epochs", "epoch", "loss"))),
    ];
    Ok(curves.into_iter().filter_map(|(title, chart)| Some((title, chart?))).collect())
}

fn listed(topics: Vec<Topic>) -> Vec<ShownTopic> {
    let mapped = &topics[..topics.len().min(MAPPED_TOPICS)];
    let largest = topics.first().map_or(1.0, |it| it.weight);
    let coordinates = map::coordinates(&likeness(mapped, mapped), mapped.len());
    let show = |(index, mut topic): (usize, Topic)| {
        topic.words.truncate(15);
        let spot =
            coordinates.get(index).map(|&[x, y]| [x, y, (topic.weight / largest).sqrt() as f32]);
        ShownTopic {
            topic: topic.topic,
            label: topic.label,
            weight: topic.weight,
            coherence: topic.coherence,
            words: topic.words,
            spot,
        }
    };
    topics.into_iter().enumerate().map(show).collect()
}
