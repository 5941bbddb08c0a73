//! Word vectors as a model, whatever made them. A text's vector is a weighted sum of them.

use serde::{Deserialize, Serialize};

use super::subwords::{Guess, Ngrams, Subwords};
use super::tfidf::TfIdf;
use super::vectors::{Precision, Vectors};
use super::{Contents, Embedding, Header, Model, WordId, Words};
use crate::math::simd;
use crate::run::error::Result;
use crate::store::{Container, Section};

/// How many of a text's words are prefetched. So many rows fit the first-level cache.
const PREFETCHED: usize = 64;

/// The section with the matrix that stands for Σ^−power, where the vectors were turned into a parent's coordinates.
pub const UNSCALING: &str = "unscaling";

/// What a model of word vectors stores in [`Header::model`].
#[derive(Serialize, Deserialize)]
pub struct Parameters {
    pub dim: usize,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub power: Option<f64>,
    pub precision: Precision,
    /// The weighting of the matrix that the vectors were fitted to, if a text is embedded as one more row of that.
    /// The section `weights` then holds idf.
    pub fold_in: Option<TfIdf>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub ngrams: Option<Ngrams>,
}

struct Space {
    vectors: Vectors,
    weights: Section<f32>,
    fold_in: Option<FoldIn>,
    subwords: Option<Subwords>,
}

/// How a text is embedded as if it were one more row of the matrix.
struct FoldIn {
    scheme: TfIdf,
    /// For LSA, Σ^−power, which undoes the scaling of the stored vectors.
    undo: Option<Undo>,
}

enum Undo {
    Factors(Vec<f32>),
    Matrix(Section<f32>),
}

pub(super) fn open(file: &Container, header: &Header, words: usize) -> Result<Box<dyn Model>> {
    let Parameters { dim, power, precision, fold_in, ngrams } = header.model(file)?;
    let open_fold_in = |scheme| {
        let Some(power) = power else { return Ok(FoldIn { scheme, undo: None }) };
        if file.has(UNSCALING) {
            let matrix = file.sized(UNSCALING, dim.saturating_mul(dim))?;
            return Ok(FoldIn { scheme, undo: Some(Undo::Matrix(matrix)) });
        }
        let sigmas = file.sized::<f64>("singular_values", dim)?;
        let undo = sigmas.all()?.iter().map(|&sigma| libm::pow(sigma, -power) as f32).collect();
        Ok(FoldIn { scheme, undo: Some(Undo::Factors(undo)) })
    };
    let vectors = Vectors::open(file, "", precision, words, dim)?;
    let fold_in = fold_in.map(open_fold_in).transpose()?;
    let subwords = ngrams.map(|ngrams| Subwords::open(file, ngrams, precision, dim)).transpose()?;
    Ok(Box::new(Space { vectors, weights: file.sized("weights", words)?, fold_in, subwords }))
}

impl Model for Space {
    fn dimensions(&self) -> usize {
        self.vectors.dim
    }

    fn contents(&self) -> Contents<'_> {
        Contents::Vectors(&self.vectors)
    }

    fn embed(&self, words: &[WordId]) -> Result<Embedding> {
        for &word in words.iter().take(PREFETCHED) {
            simd::prefetch(self.weights.address(word.index()));
            self.vectors.prefetch(word);
        }
        let Some(FoldIn { scheme, undo }) = &self.fold_in else {
            let weighted = words.iter().map(|&word| Ok((word, self.weights.at(word.index())?)));
            return self.vectors.sum(weighted).map(Embedding::Dense);
        };
        let row = scheme.row(words, |word| self.weights.at(word as usize))?;
        let mut sum =
            self.vectors.sum(row.iter().map(|cell| Ok((WordId(cell.column), cell.value))))?;
        match undo {
            Some(Undo::Factors(factors)) => {
                sum.iter_mut().zip(factors).for_each(|(x, undo)| *x *= undo)
            }
            Some(Undo::Matrix(matrix)) => {
                simd::dots(self.vectors.dim, &std::mem::take(&mut sum), matrix.all()?, &mut sum)
            }
            None => {}
        }
        Ok(Embedding::Dense(sum))
    }

    fn guess(&self, token: &str) -> Result<Option<Guess>> {
        self.subwords
            .as_ref()
            .map_or(Ok(None), |subwords| subwords.guess(token, &self.vectors, &self.weights))
    }

    fn embed_guessing(&self, words: &Words) -> Result<(Embedding, usize)> {
        let mut embedding = self.embed(&words.known)?;
        let (Embedding::Dense(sum) | Embedding::Sparse(_, sum)) = &mut embedding;
        let mut with_meaning = words.known.len();
        // A text that is folded into LSA is a row of the matrix, which has only the vocabulary's columns.
        let is_textbook = self.fold_in.as_ref().is_some_and(|it| it.undo.is_some());
        let unknown = words.unknown().filter(|_| !is_textbook);
        let guesses = unknown.filter_map(|token| self.guess(token).transpose());
        for guess in guesses {
            let Guess { vector, weight, has_meaning, .. } = guess?;
            simd::add_scaled(sum, weight, &vector);
            with_meaning += usize::from(has_meaning);
        }
        if with_meaning == 0 {
            sum.fill(0.0);
        }
        Ok((embedding, with_meaning))
    }

    fn cosines(&self, word: WordId) -> Result<Vec<f32>> {
        self.vectors.cosines(word)
    }
}
