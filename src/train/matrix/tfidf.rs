//! Documents by words, weighted by tf(count) × idf(word), with each row then normalized.

use fearless_simd::{Level, dispatch};

use super::tally::Tally;
use super::weighted::Weighted;
use crate::math::span::{self, Span};
use crate::math::sparse::{Cell, Rows, Shape, Sparse};
use crate::models::tfidf::{Idf, TfIdf};
use crate::models::{WordId, hybrid};
use crate::run::error::Result;
use crate::train::corpus::{Corpus, Outline, Token};

/// For a word that is in `df` of `n` documents.
pub fn smooth_idf(n: f64, df: f64) -> f64 {
    1.0 + libm::log((1.0 + n) / (1.0 + df))
}

impl Idf {
    /// For each word of the corpus.
    pub fn weights(self, corpus: &Corpus) -> Result<Vec<f32>> {
        let n = corpus.statistics.documents as f64;
        let idf = |(&df, word): (&u64, u32)| {
            let df = df as f64;
            Ok(match self {
                Self::Smooth => smooth_idf(n, df),
                Self::Plain => libm::log(n / df),
                Self::Probabilistic => libm::log((n - df) / df).max(0.0),
                Self::Damped => hybrid::weight(corpus.vocabulary.word(WordId(word))?, n, df),
                Self::None => 1.0,
            } as f32)
        };
        corpus.vocabulary.documents.load()?.iter().zip(0..).map(idf).collect()
    }
}

/// Adds the counts of up to `N` tokens, sorted without a branch: a word's place is the number of lesser tokens.
#[inline(always)]
fn count_few<const N: usize>(tokens: &[Token], cells: &mut Vec<Cell>) {
    let mut words = [0; N];
    let mut places = [0; N];
    let mut counts = [0; N];
    words.iter_mut().zip(tokens).for_each(|(word, token)| *word = token.word().0 as i32);
    for token in tokens {
        let word = token.word().0 as i32;
        for lane in 0..N {
            places[lane] += u32::from(word < words[lane]);
            counts[lane] += i32::from(word == words[lane]);
        }
    }
    let mut sorted = [Cell { column: 0, value: 0.0 }; N];
    let mut len = 0;
    for ((word, place), count) in words.iter().zip(&places).zip(&counts).take(tokens.len()) {
        sorted[*place as usize % N] = Cell { column: *word as u32, value: *count as f32 };
    }
    for at in 0..tokens.len() {
        let cell = sorted[at % N];
        sorted[len % N] = cell;
        len += usize::from(cell.value.to_bits() != 0);
    }
    cells.extend_from_slice(&sorted[..len]);
}

pub fn shape(corpus: &Outline) -> Shape {
    Shape { rows: corpus.documents, columns: corpus.words }
}

pub struct TfIdfMatrix {
    corpus: Corpus,
    scheme: TfIdf,
    idf: Vec<f32>,
}

impl TfIdfMatrix {
    pub fn new(corpus: Corpus, scheme: TfIdf) -> Result<Self> {
        Ok(Self { idf: scheme.idf.weights(&corpus)?, corpus, scheme })
    }
}

impl Weighted for TfIdfMatrix {
    fn shape(&self) -> Shape {
        shape(&self.corpus.outline)
    }

    fn size(&self) -> (usize, usize) {
        let statistics = self.corpus.statistics;
        (self.corpus.outline.cells, (statistics.documents - statistics.emptied_documents) as usize)
    }

    fn heights(&self) -> Result<Vec<u64>> {
        Ok(self.corpus.vocabulary.documents.load()?.to_vec())
    }

    fn spans(&self, max_rows: usize, max_items: usize) -> Result<Vec<Span>> {
        self.corpus.offsets.spans(max_rows, max_items)
    }

    fn rows(&self, span: &Span, tally: &mut Tally) -> Result<Rows> {
        let corpus = &self.corpus;
        let from = span.items.start;
        // Only a document that is a span of its own can be too long for one window.
        let most = if span.rows.len() == 1 { Sparse::BLOCK_CELLS } else { usize::MAX };
        let tokens = corpus.tokens.window(from..from + span.items.len().min(most))?;
        let mut rows = Rows::with_capacity(tokens.len());
        for document in span::ranges(&corpus.offsets.of(span)?) {
            let start = rows.cells.len();
            let cells = &mut rows.cells;
            match tokens.get(document.start - from..document.end - from) {
                Some(few) if few.len() <= 32 => {
                    dispatch!(Level::new(), _simd => count_few::<32>(few, cells))
                }
                Some(few) if few.len() <= 64 => {
                    dispatch!(Level::new(), _simd => count_few::<64>(few, cells))
                }
                _ => {
                    corpus.read_through((from, &tokens), document, |tokens| {
                        tokens.iter().for_each(|token| tally.add(token.word().0, 1));
                    })?;
                    tally.drain(|column, count| cells.push(Cell { column, value: count as f32 }));
                }
            }
            self.scheme.weigh(&mut rows.cells, start, |word| Ok(self.idf[word as usize]))?;
            rows.end_row();
        }
        Ok(rows)
    }
}
