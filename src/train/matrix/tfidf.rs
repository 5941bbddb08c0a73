//! Documents by words, weighted by tf(count) × idf(word), with each row then normalized.

use fearless_simd::{Level, dispatch};

use super::tally::Tally;
use crate::math::span::{self, Span};
use crate::math::sparse::{Cell, Rows, Shape, Sparse, SparseWriter};
use crate::models::tfidf::{Idf, TfIdf};
use crate::run::Run;
use crate::run::budget::{Cost, Need};
use crate::run::error::Result;
use crate::run::progress::Measure;
use crate::store::Writer;
use crate::train::corpus::{Corpus, Outline, Token};

const SPAN_TOKENS: usize = 1 << 18;
const SPAN_DOCUMENTS: usize = 1 << 15;

impl Idf {
    /// For each word of the corpus.
    pub fn weights(self, corpus: &Corpus) -> Result<Vec<f32>> {
        let n = corpus.statistics.documents as f64;
        let idf = |df: f64| match self {
            Self::Smooth => 1.0 + libm::log((1.0 + n) / (1.0 + df)),
            Self::Plain => libm::log(n / df),
            Self::Probabilistic => libm::log((n - df) / df).max(0.0),
            Self::None => 1.0,
        };
        Ok(corpus.vocabulary.documents.load()?.iter().map(|&df| idf(df as f64) as f32).collect())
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

pub fn cost(corpus: &Outline) -> Cost {
    let per_worker = Tally::memory(corpus.words) + 2 * Sparse::block_memory(corpus.words);
    let need = Need { fixed: 12 * corpus.words, per_worker };
    Cost { need, output: Sparse::bytes(shape(corpus), corpus.cells), temporary: 0 }
}

pub fn write(run: &Run, corpus: &Corpus, scheme: TfIdf, mut out: Writer) -> Result<()> {
    write_sections(run, corpus, scheme, &mut out)?;
    out.finish("matrix", &())
}

/// Returns the number of cells.
pub fn write_sections(run: &Run, corpus: &Corpus, scheme: TfIdf, out: &mut Writer) -> Result<u64> {
    let workers = run.workers(cost(&corpus.outline).need, "for the tf-idf matrix")?;
    let idf = scheme.idf.weights(corpus)?;
    let words = corpus.vocabulary.len();
    let weigh = |tally: &mut Tally, span: Span| {
        let from = span.items.start;
        let len = span.items.len().min(SPAN_TOKENS);
        let tokens = corpus.tokens.window(from..from + len)?;
        let mut rows = Rows::with_capacity(len);
        for document in span::ranges(&span.offsets(&corpus.offsets)?) {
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
            scheme.weigh(&mut rows.cells, start, |word| Ok(idf[word as usize]))?;
            rows.end_row();
        }
        run.progress.advance(span.items.len() as u64);
        Ok(rows)
    };
    run.progress.step("weighting", corpus.tokens.len() as u64, Measure::Tokens);
    let spans = Span::cut(&corpus.offsets, SPAN_DOCUMENTS, SPAN_TOKENS)?.into_iter().map(Ok);
    let mut matrix = SparseWriter::new(out, &run.scratch)?;
    run.ordered(workers, spans, || Ok(Tally::new(words)), weigh, |rows| matrix.append(&rows))?;
    let cells = matrix.cells;
    matrix.finish(words).map(|()| cells)
}
