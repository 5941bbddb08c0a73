//! What the page of each topic shows. The script `topic.js` draws a page from this when it is opened.

use std::collections::BTreeMap;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};

use crate::input::corpus::{Notation, as_text};
use crate::math::statistics::keep_first;
use crate::models::index::{self, Hit, Index};
use crate::models::lda::likeness::likeness;
use crate::models::{Artifact, Topic};
use crate::report::prevalence::{Documents, Estimate, Key, Unit, Weight};
use crate::run::Run;
use crate::run::error::Result;
use crate::text::excerpt;

/// The slider has so many steps from 0 to 1.
const STEPS: u32 = 10;
const NEIGHBORS: usize = 5;
/// The most fields that get curves.
const FIELDS: usize = 6;
/// No field has more groups in a chart.
const GROUPS: usize = 50;

/// How much each page has. A model with many topics gets less, so that the file stays small.
struct Room {
    words: usize,
    passages: usize,
    passage_bytes: usize,
}

#[derive(Serialize)]
struct TopicPage {
    topic: usize,
    label: Option<String>,
    weight: f64,
    coherence: f32,
    exclusivity: f32,
    stability: Option<f32>,
    phrases: Vec<String>,
    /// All that are among its first at some step of the slider: a word, its probability here, and that in the corpus.
    words: Vec<(String, f64, f64)>,
    /// The topics that share most of its words, each with their likeness.
    neighbors: Vec<(usize, f64)>,
    passages: Vec<Passage>,
    /// For each field and each of its groups: the topic's share, and the ends of the interval if there is one.
    curves: Vec<Vec<Vec<f64>>>,
}

#[derive(Serialize)]
struct Passage {
    source: String,
    share: f64,
    /// Its text. Every second piece is a word of the topic.
    pieces: Vec<String>,
}

#[derive(Serialize)]
struct Axis {
    field: String,
    groups: Vec<Value>,
    documents: Vec<usize>,
    /// Where the groups lie along a line. Those that have no order have bars instead.
    places: Option<Vec<f64>>,
}

/// The pages of these topics.
pub fn json(run: &Run, model: &Artifact, topics: &[Topic]) -> Result<String> {
    let room = match topics.len() {
        ..=100 => Room { words: 20, passages: 5, passage_bytes: 2400 },
        101..=500 => Room { words: 20, passages: 3, passage_bytes: 1200 },
        _ => Room { words: 10, passages: 1, passage_bytes: 500 },
    };
    let mut pages = pages(model, topics, room.words)?;
    let mut axes = Vec::new();
    let mut note = None;
    if index::is_in(&model.file) {
        let index = Index::of(model)?;
        // The budget is for the models, and a report must not hold their release up.
        match run.budget.require(Documents::memory(&index, GROUPS), "to show the topics' documents")
        {
            Ok(()) => {
                if index.description.excerpt > 0 {
                    add_passages(&index, &room, &mut pages)?;
                }
                axes = add_curves(run, &index, &mut pages)?;
            }
            Err(refusal) => note = Some(refusal.problem().to_owned()),
        }
    }
    let all = json!({ "topics": pages, "axes": axes, "shown": room.words, "note": note });
    Ok(all.to_string().replace('<', "\\u003c"))
}

/// Three significant digits.
fn short(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

fn pages(model: &Artifact, topics: &[Topic], shown_words: usize) -> Result<Vec<TopicPage>> {
    let counts = model.topic_counts()?;
    let spellings = model.spellings()?;
    let tokens = counts.totals.iter().sum();
    let lambdas = Vec::from_iter((0..=STEPS).map(|step| f64::from(step) / f64::from(STEPS)));
    let relevant = counts.relevant_words(shown_words, &lambdas)?;
    let likeness = likeness(topics, topics);
    let page = |(own, row): (&Topic, &[f32])| {
        let word = |(word, count)| {
            let probability = counts.probability(own.topic, count);
            let overall = counts.overall_probability(word, tokens)?;
            // The script ranks by these, so they keep more digits.
            let [probability, overall] =
                [probability, overall].map(|it| format!("{it:.5e}").parse().unwrap_or(it));
            Ok((spellings.of(word, &model.vocabulary)?.to_owned(), probability, overall))
        };
        let others = topics
            .iter()
            .zip(row)
            .filter(|(other, likeness)| other.topic != own.topic && **likeness > 0.0);
        let mut neighbors =
            Vec::from_iter(others.map(|(other, &it)| (other.topic, short(it.into()))));
        keep_first(&mut neighbors, NEIGHBORS, |a, b| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0)));
        let words = BTreeMap::from_iter(relevant[own.topic].concat());
        Ok(TopicPage {
            topic: own.topic,
            label: own.label.clone(),
            weight: short(own.weight),
            coherence: own.coherence,
            exclusivity: own.exclusivity,
            stability: own.stability,
            phrases: own.phrases.clone(),
            words: words.into_iter().map(word).collect::<Result<_>>()?,
            neighbors,
            passages: Vec::new(),
            curves: Vec::new(),
        })
    };
    topics.iter().zip(likeness.chunks(topics.len().max(1))).map(page).collect()
}

fn add_passages(index: &Index, room: &Room, pages: &mut [TopicPage]) -> Result<()> {
    let typical = index.typical(room.passages)?;
    pages.par_iter_mut().try_for_each(|page| {
        let passage = |&Hit { row, score }: &Hit| {
            let document = index.document(row)?;
            let part = document.part.map_or(String::new(), |part| format!(", passage {part}"));
            let fields = document.fields.values().map(as_text).filter(|text| !text.is_empty());
            let fields =
                String::from_iter(fields.take(FIELDS).map(|it| format!(" · {}", excerpt(&it, 80))));
            let shares = index.embedding(row)?.expect("a typical document has a vector");
            let text = excerpt(&document.text, room.passage_bytes);
            let mut pieces = marked(index.model(), text, page.topic, shares.values())?;
            pieces.extend(
                (text.len() < document.text.len())
                    .then(|| ["".into(), " …".into()])
                    .into_iter()
                    .flatten(),
            );
            Ok(Passage {
                source: format!("{}{part}{fields}", document.id),
                share: short(score.into()),
                pieces,
            })
        };
        page.passages = typical[page.topic].iter().map(passage).collect::<Result<_>>()?;
        Ok(())
    })
}

/// Cuts a text so that every second piece is a word which most likely has this topic there.
fn marked(model: &Artifact, text: &str, topic: usize, shares: &[f32]) -> Result<Vec<String>> {
    let counts = model.topic_counts()?;
    let is_in_word = |c: char| c.is_alphanumeric() || matches!(c, '\'' | '’' | '_');
    let tokenizer = model.header.view.tokenizer.verbatim();
    let mut pieces = Vec::new();
    let mut done = 0;
    let mut searched = 0;
    for word in tokenizer.tokens(text).unwrap_or_default() {
        // A token that is written in another way than the text has it stays unmarked.
        let ahead = &text[searched..text.ceil_char_boundary(searched + word.len() + 40)];
        let Some(start) = ahead.find(&word).map(|offset| searched + offset) else {
            searched += ahead
                .find(is_in_word)
                .and_then(|at| Some(at + ahead[at..].find(' ')?))
                .unwrap_or(0);
            continue;
        };
        searched = start + word.len();
        if let Some(id) = model.word_id(&word)?
            && counts.likeliest_topic(id, shares)? == Some(topic)
        {
            pieces.extend([text[done..start].to_owned(), word]);
            done = searched;
        }
    }
    pieces.push(text[done..].to_owned());
    Ok(pieces)
}

/// Adds a curve for each kept field whose values make a chart.
fn add_curves(run: &Run, index: &Index, pages: &mut [TopicPage]) -> Result<Vec<Axis>> {
    let documents = Documents::of(index)?;
    let notation = Notation::default().or_that_of(&index.description);
    let mut axes = Vec::new();
    for field in &index.description.fields {
        run.check()?;
        let column = documents.column(field)?;
        let Some(unit) =
            Unit::for_a_chart(&column.values, &notation).filter(|_| axes.len() < FIELDS)
        else {
            continue;
        };
        let keys = unit.keys(&column.values, &notation)?;
        let mut groups = documents.prevalence(&[(column, keys)], Weight::Rows)?;
        groups.retain(|group| group.keys[0] != Key::Missing);
        // Titles and addresses make no groups, and a chart would only list them.
        let alone = groups.iter().filter(|it| it.documents == 1 && it.keys[0].place().is_none());
        if 2 * alone.count() > groups.len() {
            continue;
        }
        let figures = |Estimate { share, interval }: Estimate| {
            Vec::from_iter([share].into_iter().chain(interval.into_iter().flatten()).map(short))
        };
        for page in &mut *pages {
            page.curves
                .push(groups.iter().map(|group| figures(group.estimates[page.topic])).collect());
        }
        axes.push(Axis {
            field: field.clone(),
            groups: groups.iter().map(|group| group.keys[0].to_value()).collect(),
            documents: groups.iter().map(|group| group.documents).collect(),
            places: groups.iter().map(|group| group.keys[0].place()).collect(),
        });
    }
    Ok(axes)
}
