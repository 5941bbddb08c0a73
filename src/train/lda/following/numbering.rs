//! Holds a model's topics against its parent's, to keep their numbers and their labels.

use crate::input::topic_labels::TopicLabel;
use crate::models::lda::likeness::{
    NEW_SUBJECT, compared_words, keep_heaviest, likeness, partners,
};
use crate::models::lda::{Note, Spellings, Topics};
use crate::models::vocabulary::Vocabulary;
use crate::models::{Topic, WordOrder};
use crate::run::error::Result;
use crate::train::follow::Parent;

/// A topic that has made room keeps its label only if it has come out this alike again.
const SAME_SUBJECT: f32 = 0.7;

/// The topics of a model and of its parent, with their first tokens.
fn both(topics: &Topics, vocabulary: &Vocabulary, parent: &Parent) -> Result<[Vec<Topic>; 2]> {
    let earlier = parent.topics()?.0;
    let words = compared_words(topics.alpha.len().max(earlier.alpha.len()));
    let describe = |topics: &Topics, vocabulary| {
        topics.describe(words, WordOrder::Probability, vocabulary, &Spellings::default())
    };
    Ok([describe(topics, vocabulary)?, describe(&earlier, &parent.vocabulary)?])
}

/// A number for each topic of a chain that was trained afresh: that of its partner in the parent, or else one that is
/// left. The first topics, so many, have seed words and keep their numbers.
pub fn numbers(
    topics: &Topics,
    vocabulary: &Vocabulary,
    seeded: usize,
    parent: &Parent,
) -> Result<Vec<u16>> {
    let count = topics.alpha.len();
    let [own, earlier] = both(topics, vocabulary, parent)?.map(|mut all| {
        all.retain(|topic| (seeded..count).contains(&topic.topic));
        keep_heaviest(all)
    });
    let mut numbers = Vec::from_iter((0..count).map(|topic| (topic < seeded).then_some(topic)));
    if !earlier.is_empty() {
        for (before, (partner, _)) in earlier.iter().zip(partners(&earlier, &own)) {
            numbers[own[partner].topic] = Some(before.topic);
        }
    }
    let mut is_taken = vec![false; count];
    numbers.iter().flatten().for_each(|&number| is_taken[number] = true);
    let mut free = (0..count).filter(|&number| !is_taken[number]);
    let complete = |number: Option<usize>| {
        number.or_else(|| free.next()).expect("each topic has a number") as u16
    };
    Ok(numbers.into_iter().map(complete).collect())
}

/// What the parent says of the topic with each number. Where that number now stands for another subject, its label is
/// among the former ones. So is a `given` label for a number that the parent lacks, which is from a model before that.
pub fn inherited_notes(
    topics: &Topics,
    vocabulary: &Vocabulary,
    parent: &Parent,
    vacated: &[usize],
    given: &[TopicLabel],
) -> Result<Vec<Note>> {
    let [own, earlier] = both(topics, vocabulary, parent)?;
    let mut notes = parent.notes()?;
    notes.resize(own.len(), Note::default());
    for (topic, note) in notes.iter_mut().enumerate() {
        let least = if vacated.contains(&topic) { SAME_SUBJECT } else { NEW_SUBJECT };
        if topic >= earlier.len() {
            note.former_labels.extend(
                given.iter().filter(|it| it.topic == Some(topic)).map(|it| it.label.clone()),
            );
            continue;
        }
        // A subject may also be pushed out little by little, so the topic is held against what was labelled too.
        let mut labelled = earlier[topic].clone();
        if !note.labelled_words.is_empty() {
            (labelled.words, labelled.probabilities) = note.labelled_words.drain(..).unzip();
        }
        let alike = likeness(&own[topic..=topic], &[earlier[topic].clone(), labelled.clone()]);
        if alike[0] < least || alike[1] < NEW_SUBJECT {
            note.former_labels.extend(note.label.take());
        }
        // A word of text that was removed must not stay.
        let words = labelled.words.into_iter().zip(labelled.probabilities);
        note.labelled_words =
            words.filter(|(word, _)| vocabulary.id(word).is_ok_and(|id| id.is_some())).collect();
    }
    Ok(notes)
}
