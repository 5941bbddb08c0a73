//! Gives topics the names of their seed words, and the user's labels.

use std::cmp::Reverse;

use super::writing::WriteTopics;
use crate::input::topic_labels::TopicLabel;
use crate::models::Topic;
use crate::models::lda::{Note, Topics};
use crate::run::error::Result;
use crate::train::corpus::Corpus;

/// A topic keeps its name if half of its seed words are among so many of its first, and one is among the leading ones.
const SEED_DEPTH: usize = 100;
const LEADING: usize = 10;

/// A label for each topic that still has its seed words.
pub fn of_seeds(
    stage: &WriteTopics,
    topics: &Topics,
    corpus: &Corpus,
    warnings: &mut Vec<String>,
) -> Result<Vec<Option<String>>> {
    let mut labels = vec![None; topics.alpha.len()];
    let top_words = topics.top_words(if stage.names.is_empty() { 0 } else { SEED_DEPTH })?;
    for (topic, (name, tokens)) in stage.names.iter().zip(&stage.training.seed_tokens).enumerate() {
        let mut ranks = Vec::new();
        for token in tokens {
            let Some(word) = corpus.vocabulary.id(token)? else {
                warnings.push(format!("the seed word `{token}` of `{name}` is no word of the model; check its spelling, or lower `min_count`"));
                continue;
            };
            ranks.push(top_words[topic].iter().position(|(own, _)| *own == word));
        }
        let found = ranks.iter().flatten();
        if found.clone().any(|&rank| rank < LEADING) && 2 * found.count() >= ranks.len() {
            labels[topic] = Some(name.clone());
        } else {
            warnings.push(format!("no topic has formed around the seed words of `{name}`, so none has that label; give it more words, or raise `topics`"));
        }
    }
    Ok(labels)
}

/// Enters the user's labels. One that comes with words goes to the topic that has most of them, since a model that
/// is trained again numbers its topics anew. But it stays with a topic that has `inherited` it, as long as it fits that.
pub fn add(
    given: &[TopicLabel],
    topics: &[Topic],
    inherited: &[Note],
    labels: &mut [Option<String>],
    warnings: &mut Vec<String>,
) {
    let mut offers = Vec::new();
    let is_outdated = |label: &TopicLabel| {
        let note = label.topic.and_then(|topic| inherited.get(topic));
        note.is_some_and(|note| note.former_labels.contains(&label.label))
    };
    for (index, label) in
        given.iter().enumerate().filter(|(_, it)| !it.words.is_empty() || !is_outdated(it))
    {
        let fits = topics.iter().filter_map(|topic| Some((fit(label, topic)?, topic.topic)));
        let has_had_it = |topic: usize| inherited[topic].label.as_ref() == Some(&label.label);
        offers.extend(fits.map(|(fit, topic)| (Reverse((has_had_it(topic), fit)), index, topic)));
    }
    offers.sort_unstable();
    let mut is_placed = vec![false; given.len()];
    let mut is_taken = vec![false; topics.len()];
    for (_, index, topic) in offers {
        if !is_placed[index] && !is_taken[topic] {
            (is_placed[index], is_taken[topic]) = (true, true);
            labels[topic] = Some(given[index].label.clone());
        }
    }
    for (given, _) in given.iter().zip(is_placed).filter(|(_, it)| !it) {
        let label = &given.label;
        let problem = match given.topic.filter(|_| is_outdated(given)) {
            Some(topic) => {
                format!("topic {topic} has another subject now, and no longer the label `{label}`")
            }
            None => format!("no topic has the number or the words of the label `{label}`"),
        };
        warnings.push(format!("{problem}; see the topics with `semspace topics`"));
    }
}

/// How well a label suits a topic: in hundredths, the share of its words that lead the topic, and the share that is
/// among the topic's words at all, and then whether it has the topic's number. None if under half of them are there.
fn fit(label: &TopicLabel, topic: &Topic) -> Option<(usize, usize, bool)> {
    let has_its_number = label.topic == Some(topic.topic);
    if label.words.is_empty() {
        return has_its_number.then_some((100, 100, true));
    }
    let given = &label.words[..label.words.len().min(topic.words.len().max(1))];
    let share_among = |count: usize| {
        let words = &topic.words[..count.min(topic.words.len())];
        let words = Vec::from_iter(words.iter().map(|word| word.to_lowercase()));
        100 * given.iter().filter(|word| words.contains(word)).count() / given.len()
    };
    let near = share_among(usize::MAX);
    (near >= 50).then(|| (share_among(given.len().max(10)), near, has_its_number))
}
