//! How good the topics are, from one more pass over the corpus.
//!
//! Perplexity is by document completion: θ is inferred from every other token of a held-out
//! document, and the rest are predicted. Coherence is the mean, over pairs of a topic's ten
//! likeliest words, of NPMI = ln(p(a, b) / (p(a) p(b))) / −ln p(a, b), counted by documents.

use std::ops::Range;

use super::counts::Counts;
use super::plan::{self, Role, SPAN_DOCUMENTS, SPAN_TOKENS};
use super::settings::Settings;
use crate::math::span::{self, Span};
use crate::models::WordId;
use crate::models::lda::Topics;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::train::corpus::{Corpus, Outline, Token};
use crate::train::matrix::Tally;

const TOP: usize = 10;

/// For one topic, how many documents hold both of two top words. The diagonal counts those that hold one word.
type Together = [[u64; TOP]; TOP];

pub struct Quality {
    pub coherence: Vec<f32>,
    pub perplexity: Option<f64>,
    pub held_out_documents: u64,
    pub short_documents: u64,
}

#[derive(Default)]
struct Sums {
    together: Vec<Together>,
    documents: u64,
    held_out_documents: u64,
    short_documents: u64,
    log_probability: f64,
    predicted: u64,
}

pub fn need(corpus: &Outline, topics: usize) -> Need {
    let words = corpus.words;
    let together = topics * size_of::<Together>();
    let per_worker = 2 * Tally::memory(words) + 56 * words + 2 * together + 4 * MIB;
    // The stored counts are read in place.
    Need { fixed: Counts::stored_bytes(corpus, topics) + 32 * words + 2 * together, per_worker }
}

pub fn measure(
    run: &Run,
    corpus: &Corpus,
    topics: &Topics,
    settings: &Settings,
) -> Result<Quality> {
    let workers = run.workers(need(&corpus.outline, settings.topics), "to measure the topics")?;
    let words = corpus.vocabulary.len();
    let top_words = topics.top_words(TOP)?;
    let mut ranks = vec![Vec::new(); words];
    for (topic, best) in top_words.iter().enumerate() {
        for (rank, (word, _)) in best.iter().enumerate() {
            ranks[word.index()].push((topic, rank));
        }
    }
    let measurer = Measurer { corpus, topics, settings, ranks };

    run.progress.step("measuring", corpus.tokens.len() as u64, Measure::Tokens);
    let spans = corpus.offsets.spans(SPAN_DOCUMENTS, SPAN_TOKENS)?.into_iter().map(Ok);
    let mut sums = Sums { together: vec![Together::default(); settings.topics], ..Sums::default() };
    let tallies = || Ok([Tally::new(words), Tally::new(words)]);
    let measure = |tallies: &mut _, span: Span| {
        run.progress.advance(span.items.len() as u64);
        measurer.measure(tallies, &span)
    };
    run.ordered(workers, spans, tallies, measure, |part| {
        let cells = sums.together.as_flattened_mut().as_flattened_mut();
        for (sum, count) in cells.iter_mut().zip(part.together.as_flattened().as_flattened()) {
            *sum += count;
        }
        sums.documents += part.documents;
        sums.held_out_documents += part.held_out_documents;
        sums.short_documents += part.short_documents;
        sums.log_probability += part.log_probability;
        sums.predicted += part.predicted;
        Ok(())
    })?;
    let coherence =
        sums.together.iter().zip(&top_words).map(|(n, best)| npmi(n, best.len(), sums.documents));
    Ok(Quality {
        coherence: coherence.collect(),
        perplexity: (sums.predicted > 0)
            .then(|| libm::exp(-sums.log_probability / sums.predicted as f64)),
        held_out_documents: sums.held_out_documents,
        short_documents: sums.short_documents,
    })
}

/// The mean NPMI over the pairs of a topic's top `words`, or 0 if it has fewer than two.
fn npmi(together: &Together, words: usize, documents: u64) -> f32 {
    let p = |a: usize, b: usize| together[a][b] as f64 / documents as f64;
    let pair = |(a, b): (usize, usize)| match together[a][b] {
        0 => -1.0,
        n if n == documents => 1.0,
        _ => libm::log(p(a, b) / (p(a, a) * p(b, b))) / -libm::log(p(a, b)),
    };
    let pairs = (0..words).flat_map(|a| (0..a).map(move |b| (a, b)));
    (pairs.clone().map(pair).sum::<f64>() / pairs.count().max(1) as f64) as f32
}

struct Measurer<'a> {
    corpus: &'a Corpus,
    topics: &'a Topics,
    settings: &'a Settings,
    /// For each word, the topics in whose top it stands, and its rank there.
    ranks: Vec<Vec<(usize, usize)>>,
}

/// Some tokens that are mapped, after the index of the first in the corpus.
type Mapped<'a> = (usize, &'a [Token]);

impl Measurer<'_> {
    fn measure(&self, tallies: &mut [Tally; 2], span: &Span) -> Result<Sums> {
        let from = span.items.start;
        let tokens = self.corpus.tokens.window(from..span.items.end.min(from + SPAN_TOKENS))?;
        let mut sums =
            Sums { together: vec![Together::default(); self.settings.topics], ..Sums::default() };
        let mut present = vec![0u16; self.settings.topics];
        let mut touched = Vec::new();
        for document in span::ranges(&self.corpus.offsets.of(span)?).filter(|d| !d.is_empty()) {
            match plan::role(self.settings, &document) {
                Role::TooShort => sums.short_documents += 1,
                Role::HeldOut => self.complete(tallies, (from, &tokens), document, &mut sums)?,
                Role::Training => {
                    sums.documents += 1;
                    self.corpus.read_through((from, &tokens), document, |tokens| {
                        for &(topic, rank) in
                            tokens.iter().flat_map(|t| &self.ranks[t.word().index()])
                        {
                            if present[topic] == 0 {
                                touched.push(topic);
                            }
                            present[topic] |= 1 << rank;
                        }
                    })?;
                    for topic in touched.drain(..) {
                        let bits = std::mem::take(&mut present[topic]);
                        for a in (0..TOP).filter(|a| bits >> a & 1 == 1) {
                            let row = sums.together[topic][a].iter_mut().enumerate();
                            row.for_each(|(b, n)| *n += u64::from(bits >> b & 1));
                        }
                    }
                }
            }
        }
        Ok(sums)
    }

    /// Infers a held-out document's topics from every other token, and adds the log-probability of the rest.
    fn complete(
        &self,
        halves: &mut [Tally; 2],
        mapped: Mapped,
        document: Range<usize>,
        sums: &mut Sums,
    ) -> Result<()> {
        let mut position = 0;
        self.corpus.read_through(mapped, document, |tokens| {
            for token in tokens {
                halves[position % 2].add(token.word().0, 1);
                position += 1;
            }
        })?;
        let [seen, predicted] = halves.each_mut().map(|half| {
            let mut bag = Vec::new();
            half.drain(|word, count| bag.push((WordId(word), count)));
            bag
        });
        let theta = self.topics.infer(&seen, &self.topics.alpha)?;
        sums.log_probability += self.topics.log_probability(&predicted, &theta)?;
        sums.predicted += position as u64 / 2;
        sums.held_out_documents += 1;
        Ok(())
    }
}
