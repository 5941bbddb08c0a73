//! Finds a subject that the parent has no topic for, and a topic that can make room for it.
//!
//! Left alone, a chain would push the subject into one of the topics that it has, and spoil that. Sizes are counted in
//! mean topics here.

use super::state::Baseline;
use crate::models::WordId;
use crate::models::lda::Topics;
use crate::run::error::Result;
use crate::train::corpus::Corpus;
use crate::train::follow::Parent;

/// A word has *risen* if it has so many times its share in the baseline.
const RISE: f64 = 3.0;
/// A topic is their *home* if it has made room for them, or if they have this share of its tokens.
const HOME_SHARE: f64 = 0.5;
/// A *novel* word has risen, is in at least so many documents, and has no home for its main topic.
const MIN_DOCUMENTS: u64 = 5;
/// This share of a *strange* document's tokens are novel words.
const NOVEL_SHARE: f64 = 0.1;
/// Strange documents may be on many small subjects. A subject is taken to be so many times as large as the documents
/// that have its most widespread novel word.
const REACH: f64 = 3.0;
/// A subject of this size gets a topic.
const LEAST_SIZE: f64 = 0.25;
/// It gets one more for each step of this size, up to this share of all topics.
const SIZE_PER_TOPIC: f64 = 2.0;
const MOST_TOPICS: f64 = 0.25;
/// A topic makes room for a subject of at least this share of its own size. The subject gains more from having a topic
/// than a small topic's words lose by going to their other topics.
const LEAST_SHARE_OF_TOPIC: f64 = 0.5;

pub struct NewSubjects {
    are_novel: Vec<bool>,
    /// The novel words of the document that is being read, and their number of tokens.
    novel_words: Vec<u32>,
    novel_tokens: usize,
    /// The tokens of all strange documents, and for each word of those that have it.
    strange_tokens: u64,
    reached_tokens: Vec<u64>,
    /// The topics that have made room.
    pub topics: Vec<u16>,
}

impl NewSubjects {
    /// `topics` and `ids` are the parent's.
    pub fn new(
        corpus: &Corpus,
        topics: &Topics,
        ids: &[Option<WordId>],
        baseline: &Baseline,
    ) -> Result<Self> {
        let growth = corpus.statistics.tokens_kept as f64 / baseline.tokens as f64;
        let has_risen = |(&now, &before): (&u64, &u64)| now as f64 >= RISE * growth * before as f64;
        let mut are_novel = Vec::from_iter(
            corpus.vocabulary.counts.load()?.iter().zip(&baseline.counts).map(has_risen),
        );
        let row = |word: usize| ids[word].map_or(Ok(&[][..]), |id| topics.row(id));
        let mut risen_tokens = vec![0.0; topics.totals.len()];
        for word in (0..ids.len()).filter(|&word| are_novel[word]) {
            row(word)?
                .iter()
                .for_each(|cell| risen_tokens[cell.topic as usize] += f64::from(cell.count));
        }
        let is_home = |topic: usize| {
            baseline.homes.contains(&(topic as u16))
                || risen_tokens[topic] >= HOME_SHARE * topics.totals[topic] as f64
        };
        let documents = corpus.vocabulary.documents.load()?;
        for (word, is_novel) in
            are_novel.iter_mut().enumerate().filter(|(_, has_risen)| **has_risen)
        {
            let main = row(word)?.iter().max_by_key(|cell| cell.count);
            *is_novel = documents[word] >= MIN_DOCUMENTS
                && !main.is_some_and(|cell| is_home(cell.topic as usize));
        }
        let reached_tokens = vec![0; ids.len()];
        Ok(Self {
            are_novel,
            novel_words: Vec::new(),
            novel_tokens: 0,
            strange_tokens: 0,
            reached_tokens,
            topics: Vec::new(),
        })
    }

    #[inline]
    pub fn is_novel(&self, word: u32) -> bool {
        self.are_novel[word as usize]
    }

    /// Takes the next token of a document, and whether it is its word's first there.
    #[inline]
    pub fn add(&mut self, word: u32, is_first: bool) {
        if self.is_novel(word) {
            self.novel_tokens += 1;
            self.novel_words.extend(is_first.then_some(word));
        }
    }

    /// Ends a document of so many tokens, and says whether it is strange.
    pub fn end_document(&mut self, tokens: usize) -> bool {
        let is_strange =
            std::mem::take(&mut self.novel_tokens) as f64 >= NOVEL_SHARE * tokens as f64;
        let counted = if is_strange { tokens as u64 } else { 0 };
        self.strange_tokens += counted;
        self.novel_words.drain(..).for_each(|word| self.reached_tokens[word as usize] += counted);
        is_strange
    }

    /// Once all documents are read, chooses the topics for the strange ones: the smallest, and those without a label
    /// first.
    pub fn make_room(
        &mut self,
        corpus: &Corpus,
        parent: &Parent,
        topics: &Topics,
        ids: &[Option<WordId>],
    ) -> Result<()> {
        let count = topics.alpha.len() as f64;
        let reached = self.reached_tokens.iter().copied().max().unwrap_or(0) as f64;
        let size =
            count * (REACH * reached).min(self.strange_tokens as f64) / corpus.tokens.len() as f64;
        if size < LEAST_SIZE {
            return Ok(());
        }
        let wanted = (size / SIZE_PER_TOPIC).min(MOST_TOPICS * count).max(1.0).floor();
        let sizes = remaining_sizes(corpus, parent, topics, ids)?;
        let can_go = |&topic: &usize| LEAST_SHARE_OF_TOPIC * sizes[topic] <= size / wanted;
        let mut choices = Vec::from_iter((0..sizes.len()).filter(can_go));
        let notes = parent.notes()?;
        // A label does not save a topic whose text has all but gone.
        let is_spared = |topic: usize| {
            notes.get(topic).is_some_and(|note| note.label.is_some()) && sizes[topic] >= LEAST_SIZE
        };
        choices
            .sort_by(|&a, &b| is_spared(a).cmp(&is_spared(b)).then(sizes[a].total_cmp(&sizes[b])));
        self.topics = choices.into_iter().take(wanted as usize).map(|topic| topic as u16).collect();
        Ok(())
    }
}

/// Each topic's size in the parent, less what the corpus has since lost of its words.
fn remaining_sizes(
    corpus: &Corpus,
    parent: &Parent,
    topics: &Topics,
    ids: &[Option<WordId>],
) -> Result<Vec<f64>> {
    let mean = topics.totals.iter().sum::<u64>() as f64 / topics.totals.len() as f64;
    let mut sizes = vec![0.0; topics.totals.len()];
    for (&count, id) in corpus.vocabulary.counts.load()?.iter().zip(ids) {
        let Some(id) = *id else { continue };
        let left = (count as f64 / parent.vocabulary.counts.at(id.index())? as f64).min(1.0);
        topics
            .row(id)?
            .iter()
            .for_each(|cell| sizes[cell.topic as usize] += left * f64::from(cell.count) / mean);
    }
    Ok(sizes)
}
