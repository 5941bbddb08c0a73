//! The topics that a chain's tokens start with, from its parent's chain or else from its parent's counts.

use rand::RngExt;

use super::state::{Baseline, EarlierChain, Marker};
use super::subjects::NewSubjects;

use crate::models::WordId;
use crate::models::lda::Topics;
use crate::run::Run;
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::run::random::{self, Purpose, Stream};
use crate::train::corpus::Corpus;
use crate::train::follow::Parent;
use crate::train::lda::plan::{self, Role};
use crate::train::lda::priors::Priors;
use crate::train::lda::settings::Settings;

/// What is known of a document of the corpus.
#[derive(Clone, Copy, Default)]
struct Origin {
    /// Its index in the earlier chain.
    earlier: Option<u32>,
    /// Whether it is on a new subject.
    is_strange: bool,
}

pub struct FirstTopics {
    seed: u64,
    /// The share of the documents that came or went.
    pub change: f64,
    /// A document that the earlier chain had keeps its role, and a new one draws its own.
    pub held_out_starts: Vec<u64>,
    /// The parent's topics with their beta, and its id for each word.
    topics: Topics,
    beta: f64,
    ids: Vec<Option<WordId>>,
    earlier: Option<EarlierChain>,
    subjects: NewSubjects,
    /// One for each document.
    origins: Vec<Origin>,
}

impl FirstTopics {
    pub fn find(
        run: &Run,
        corpus: &Corpus,
        settings: &Settings,
        (parent, ids): (&Parent, Vec<Option<WordId>>),
        earlier: Option<EarlierChain>,
        baseline: &Baseline,
    ) -> Result<Self> {
        let (topics, beta) = parent.topics()?;
        let subjects = NewSubjects::new(corpus, &topics, &ids, baseline)?;
        let origins = Vec::with_capacity(corpus.outline.documents);
        let mut first = Self {
            seed: settings.seed,
            change: 0.0,
            held_out_starts: Vec::new(),
            topics,
            beta,
            ids,
            earlier,
            subjects,
            origins,
        };
        first.find_origins(run, corpus, settings)?;
        first.subjects.make_room(corpus, parent, &first.topics, &first.ids)?;
        Ok(first)
    }

    /// The topics that make room for new subjects.
    pub fn vacated(&self) -> &[u16] {
        &self.subjects.topics
    }

    /// The parent's. A new subject's topic gets the mean alpha.
    pub fn priors(&self) -> Priors {
        let mut alpha = self.topics.alpha.clone();
        let mean = alpha.iter().sum::<f64>() / alpha.len() as f64;
        self.subjects.topics.iter().for_each(|&topic| alpha[usize::from(topic)] = mean);
        Priors { alpha, beta: self.beta }
    }

    fn find_origins(&mut self, run: &Run, corpus: &Corpus, settings: &Settings) -> Result<()> {
        run.progress.step(
            "finding the new documents",
            corpus.outline.documents as u64,
            Measure::Documents,
        );
        let mut marker = Marker::new(self.ids.len());
        let (mut new_tokens, mut kept_documents) = (0, 0);
        plan::for_each_document(run, corpus, |document, mapped| {
            run.progress.advance(1);
            let role = plan::role(settings, &document);
            if role == Role::TooShort {
                self.origins.push(Origin::default());
                return Ok(());
            }
            corpus.read_through(mapped, document.clone(), |tokens| {
                for word in tokens.iter().map(|token| token.word()) {
                    let is_first = marker.add(word.0, self.ids[word.index()].is_some());
                    self.subjects.add(word.0, is_first);
                }
            })?;
            let mark = marker.finish();
            let found = self.earlier.as_ref().and_then(|chain| chain.find(mark));
            if found.map_or(role, |(_, role)| role) == Role::HeldOut {
                self.held_out_starts.push(document.start as u64);
            }
            kept_documents += usize::from(found.is_some());
            new_tokens += if found.is_none() { document.len() } else { 0 };
            let is_strange = self.subjects.end_document(document.len());
            self.origins.push(Origin { earlier: found.map(|(index, _)| index), is_strange });
            Ok(())
        })?;
        let before = self.earlier.as_ref().map_or(0, EarlierChain::documents);
        let gone = before.saturating_sub(kept_documents) as f64 / before.max(1) as f64;
        self.change = new_tokens as f64 / corpus.tokens.len() as f64 + gone;
        Ok(())
    }

    fn starts_a_topic(&self, document: usize) -> bool {
        self.origins[document].is_strange && !self.subjects.topics.is_empty()
    }

    /// Whether a document has the topics that the earlier chain has left it with.
    pub fn is_carried(&self, document: usize) -> bool {
        self.origins[document].earlier.is_some() && !self.starts_a_topic(document)
    }

    /// The topics of one of so many pieces of a document. Its `words` are in order.
    pub fn of(
        &self,
        document: usize,
        (piece, pieces): (usize, usize),
        words: &[u32],
    ) -> Result<Vec<u16>> {
        let mut random =
            random::stream(self.seed, Purpose::Inheritance, piece as u64, document as u64);
        let mut known = match self.earlier.as_ref().zip(self.origins[document].earlier) {
            Some((chain, earlier)) => chain.topics(earlier, (piece, pieces), words)?,
            None => vec![None; words.len()],
        };
        let vacated = &self.subjects.topics;
        let own =
            self.starts_a_topic(document).then(|| vacated[random.random_range(0..vacated.len())]);
        for (topic, &word) in known.iter_mut().zip(words) {
            if own.is_some() && (self.subjects.is_novel(word) || random.random()) {
                *topic = own;
            } else if topic.is_none_or(|topic| vacated.contains(&topic)) {
                *topic = self.draw(word, &mut random)?;
            }
        }
        // A word that the parent has no topic for goes with another of its document.
        let others = Vec::from_iter(known.iter().flatten().copied());
        let mut any = || match others.len() {
            0 => random.random_range(0..self.topics.alpha.len()) as u16,
            len => others[random.random_range(0..len)],
        };
        Ok(known.into_iter().map(|topic| topic.unwrap_or_else(&mut any)).collect())
    }

    /// The topic of one of a word's tokens in the parent, but for the topics that have made room.
    fn draw(&self, word: u32, random: &mut Stream) -> Result<Option<u16>> {
        let Some(id) = self.ids[word as usize] else { return Ok(None) };
        let row = self.topics.row(id)?.iter();
        let mut row = row.filter(|cell| !self.subjects.topics.contains(&(cell.topic as u16)));
        let tokens: u64 = row.clone().map(|cell| u64::from(cell.count)).sum();
        let target = random.random_range(0..tokens.max(1));
        let mut passed = 0;
        let found = row.find(|cell| {
            passed += u64::from(cell.count);
            passed > target
        });
        Ok(found.map(|cell| cell.topic as u16))
    }
}
