//! Topics as people read them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::{Topics, WordOrder};
use crate::models::vocabulary::Vocabulary;
use crate::models::{Artifact, Contents, WordId};
use crate::run::error::{Error, Result};

/// A topic's exclusivity is that of so many of its likeliest words.
const MEASURED_WORDS: usize = 10;

/// One topic of an LDA model.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Topic {
    /// The topic's index in an embedding, from 0.
    pub topic: usize,
    /// The label that the pipeline's `labels` or `seed_words` give it.
    pub label: Option<String>,
    /// Its share of the training tokens.
    pub weight: f64,
    /// The mean NPMI of its ten likeliest words, from -1 to 1.
    pub coherence: f32,
    /// How far those ten words belong to it alone, from 0 to 1.
    pub exclusivity: f32,
    /// How well it comes again under other seeds, from 0 to 1. Only a model with several `chains` knows that.
    pub stability: Option<f32>,
    /// Its first words, in order. A stem is shown as its commonest word.
    pub words: Vec<String>,
    /// Their probabilities in this topic.
    pub probabilities: Vec<f32>,
    /// Its commonest phrases.
    pub phrases: Vec<String>,
}

/// What an artifact says of a topic beside its counts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Note {
    pub label: Option<String>,
    /// The labels that its number had in earlier releases, while it stood for other subjects.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub former_labels: Vec<String>,
    /// Its first tokens and their probabilities when it got its label, if it has kept that from a parent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labelled_words: Vec<(String, f32)>,
    pub phrases: Vec<String>,
    pub stability: Option<f32>,
}

/// The word that each stem is shown as, where the two differ.
#[derive(Default, Serialize, Deserialize)]
pub struct Spellings(pub BTreeMap<String, String>);

impl Note {
    pub const SECTION: &str = "topic_notes";
}

impl Spellings {
    pub const SECTION: &str = "word_spellings";

    pub fn of<'a>(&'a self, word: WordId, vocabulary: &'a Vocabulary) -> Result<&'a str> {
        let token = vocabulary.word(word)?;
        Ok(self.0.get(token).map_or(token, String::as_str))
    }
}

impl Topics {
    /// All that the counts tell of each topic.
    pub fn describe(
        &self,
        top: usize,
        order: WordOrder,
        vocabulary: &Vocabulary,
        spellings: &Spellings,
    ) -> Result<Vec<Topic>> {
        let tokens: f64 = self.totals.iter().map(|&total| total as f64).sum();
        let exclusivities = self.exclusivities(&self.top_words(MEASURED_WORDS)?)?;
        let describe = |(topic, best): (usize, Vec<(WordId, u32)>)| {
            let words = best.iter().map(|&(word, _)| Ok(spellings.of(word, vocabulary)?.into()));
            let probabilities =
                best.iter().map(|&(_, count)| self.probability(topic, count) as f32);
            Ok(Topic {
                topic,
                weight: self.totals[topic] as f64 / tokens,
                exclusivity: exclusivities[topic],
                words: words.collect::<Result<_>>()?,
                probabilities: probabilities.collect(),
                ..Topic::default()
            })
        };
        self.ranked_words(top, order)?.into_iter().enumerate().map(describe).collect()
    }
}

impl Artifact {
    /// Every topic with its `top` likeliest words. A model without topics is an error.
    ///
    /// ```
    /// # let path = "tests/fixtures/format-1/release/topics.ssm";
    /// let topics = semspace::Artifact::open(path)?.topics(3)?;
    /// assert_eq!(topics[1].words, ["cat", "sleeps", "kitten"]);
    /// # Ok::<(), semspace::Error>(())
    /// ```
    pub fn topics(&self, top: usize) -> Result<Vec<Topic>> {
        self.topics_by(top, WordOrder::Probability)
    }

    /// Every topic with its first `top` words in this order.
    pub fn topics_by(&self, top: usize, order: WordOrder) -> Result<Vec<Topic>> {
        if matches!(order, WordOrder::Relevance(lambda) if !(0.0..=1.0).contains(&lambda)) {
            return Err(Error::usage("the lambda of relevance is from 0 to 1").remedy("try 0.6"));
        }
        let spellings = self.spellings()?;
        let mut topics = self.topic_counts()?.describe(top, order, &self.vocabulary, &spellings)?;
        let coherence = self.file.sized::<f32>("coherence", topics.len())?;
        for (topic, note) in topics.iter_mut().zip(self.notes()?) {
            topic.coherence = coherence.at(topic.topic)?;
            (topic.label, topic.phrases, topic.stability) =
                (note.label, note.phrases, note.stability);
        }
        Ok(topics)
    }

    pub(crate) fn topic_counts(&self) -> Result<&Topics> {
        let Contents::Topics(topics) = self.contents() else {
            return Err(Error::usage(format!("a model of kind `{}` has no topics", self.kind()))
                .file(self.file.path())
                .remedy("name a model of kind `lda`"));
        };
        Ok(topics)
    }

    pub(crate) fn spellings(&self) -> Result<Spellings> {
        let has_some = self.file.has(Spellings::SECTION);
        if has_some { self.file.json(Spellings::SECTION) } else { Ok(Spellings::default()) }
    }

    /// Each topic's label. It is None if no topic has one.
    #[cfg(feature = "train")]
    pub(crate) fn labels(&self) -> Result<Option<Vec<Option<String>>>> {
        if !self.file.has(Note::SECTION) {
            return Ok(None);
        }
        let labels = Vec::from_iter(self.notes()?.into_iter().map(|note| note.label));
        Ok(labels.iter().any(Option::is_some).then_some(labels))
    }

    fn notes(&self) -> Result<Vec<Note>> {
        let has_some = self.file.has(Note::SECTION);
        let mut notes = if has_some { self.file.json(Note::SECTION)? } else { Vec::new() };
        notes.resize(self.dimensions(), Note::default());
        Ok(notes)
    }
}
