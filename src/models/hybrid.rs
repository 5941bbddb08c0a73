//! The model of kind `search`, which joins a text's terms with a dense vector.
//!
//! An embedding has the dense vector first, and then a dimension for each term. Both parts are scaled so that the dot
//! product of two embeddings is the weighted mean of the two cosines.

use serde::{Deserialize, Serialize};

use super::coordinates::Coordinates;
use super::subwords::direction_by_hash;
use super::vectors::Precision;
use super::vocabulary::Vocabulary;
use super::{Artifact, Contents, Embedded, Embedding, Header, Role, TextModel, Vectors, WordId};
use crate::math::simd;
use crate::math::sparse::Cell;
use crate::run::error::Result;
use crate::store::{Container, Section};
use crate::text::terms::{self, Terms};

/// The precision of the terms' own vectors.
pub const PRECISION: Precision = Precision::Int8;

/// The idf of a term that is in `df` of `n` documents: that of BM25, damped since a cosine has it twice. A stop word
/// gets half.
pub fn weight(term: &str, n: f64, df: f64) -> f64 {
    let idf = libm::pow(libm::log1p((n - df + 0.5) / (df + 0.5)), 0.75);
    if terms::stop_word(term).is_some() { idf / 2.0 } else { idf }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Parameters {
    pub terms: Terms,
    /// The length of the dense vector.
    pub dim: usize,
    /// The dense vector's share of a score.
    pub dense_weight: f32,
    /// How many models make the dense vector. Without any, it is the sum of the terms' own vectors.
    pub models: usize,
}

pub struct Hybrid {
    pub parameters: Parameters,
    pub vocabulary: Vocabulary,
    pub weights: Section<f32>,
    documents: u64,
    dense: Dense,
    coordinates: Option<Coordinates>,
}

enum Dense {
    Own(Vectors),
    /// `centre` has each model's mean vector of the documents, end to end.
    Models {
        models: Vec<Artifact>,
        centre: Vec<f32>,
    },
}

pub(super) fn open(file: &Container, header: &Header) -> Result<Box<dyn TextModel>> {
    Ok(Box::new(Hybrid::open(file, header)?))
}

impl Hybrid {
    pub fn open(file: &Container, header: &Header) -> Result<Self> {
        let parameters: Parameters = header.model(file)?;
        let vocabulary = Vocabulary::open(file)?;
        let dense = if parameters.models == 0 {
            Dense::Own(Vectors::open(file, "", PRECISION, vocabulary.len(), parameters.dim)?)
        } else {
            let open = |index| Artifact::within(file.part(&format!("model{index}"))?);
            let models: Vec<_> = (0..parameters.models).map(open).collect::<Result<_>>()?;
            if models.iter().map(Artifact::dimensions).sum::<usize>() != parameters.dim {
                return Err(file.damaged("its models do not fit its vectors"));
            }
            Dense::Models { models, centre: file.sized("centre", parameters.dim)?.all()?.to_vec() }
        };
        let weights = file.sized("weights", vocabulary.len())?;
        let coordinates = Coordinates::open(file, vocabulary.len())?;
        Ok(Self {
            parameters,
            vocabulary,
            weights,
            documents: header.corpus.documents,
            dense,
            coordinates,
        })
    }

    /// The lengths of the dense part and of the terms' part in a document's embedding.
    pub fn lengths(&self) -> [f32; 2] {
        let share = self.parameters.dense_weight;
        [share.sqrt(), (1.0 - share).sqrt()]
    }

    /// The embedding of a dense part that is scaled already, and of a unit row of terms.
    pub fn join(&self, dense: &[f32], row: &[Cell]) -> Embedding {
        let [_, length] = self.lengths();
        let first = dense.len() as u32;
        let row = self.renumbered(row.iter().copied(), Coordinates::of);
        let indices = (0..first).chain(row.iter().map(|cell| first + cell.column));
        let values = dense.iter().copied().chain(row.iter().map(|cell| length * cell.value));
        Embedding::Sparse(indices.collect(), values.collect())
    }

    /// An embedding's dense part.
    pub fn dense<'a>(&self, embedding: &'a Embedding) -> &'a [f32] {
        &embedding.values()[..self.parameters.dim]
    }

    /// An embedding's terms, by their word ids.
    pub fn terms(&self, embedding: &Embedding) -> Vec<Cell> {
        let dim = self.parameters.dim;
        let Embedding::Sparse(indices, values) = embedding else {
            unreachable!("it comes from `join`")
        };
        let cell = |(&index, &value): (&u32, &f32)| Cell { column: index - dim as u32, value };
        self.renumbered(indices.iter().zip(values).skip(dim).map(cell), Coordinates::word_at)
    }

    /// Takes a row from word ids to coordinates or back, and keeps it in the order of its columns.
    fn renumbered(
        &self,
        row: impl Iterator<Item = Cell>,
        column: fn(&Coordinates, u32) -> Option<u32>,
    ) -> Vec<Cell> {
        let Some(coordinates) = &self.coordinates else { return row.collect() };
        let moved = |cell: Cell| Some(Cell { column: column(coordinates, cell.column)?, ..cell });
        let mut row = Vec::from_iter(row.filter_map(moved));
        row.sort_unstable_by_key(|cell| cell.column);
        row
    }

    /// The dense part of a text's embedding. `of_models` has the models' unit vectors of the text end to end, with
    /// zeros where one has none.
    pub fn dense_part(&self, row: &[Cell], of_models: &[f32]) -> Result<Vec<f32>> {
        let mut vector = match &self.dense {
            Dense::Own(vectors) => {
                vectors.sum(row.iter().map(|it| Ok((WordId(it.column), it.value))))?
            }
            Dense::Models { models, centre } => {
                let mut vector = of_models.to_vec();
                let mut start = 0;
                for model in models {
                    let own = start..start + model.dimensions();
                    let part = &mut vector[own.clone()];
                    if part.iter().any(|&value| value != 0.0) {
                        simd::add_scaled(part, -1.0, &centre[own.clone()]);
                        simd::normalize(part);
                    }
                    start = own.end;
                }
                vector
            }
        };
        // Two texts with the same terms must score 1, even if those terms have no vectors.
        if !row.is_empty() && vector.iter().all(|&value| value == 0.0) {
            let columns = String::from_iter(row.iter().map(|cell| format!("{} ", cell.column)));
            vector = direction_by_hash(&columns, vector.len());
        }
        simd::normalize(&mut vector);
        let [length, _] = self.lengths();
        vector.iter_mut().for_each(|value| *value *= length);
        Ok(vector)
    }

    fn embed_one(&self, text: &str, role: Role) -> Result<Embedded> {
        let mut all = Vec::new();
        self.parameters.terms.of_text(text, &mut |term, _| all.push(term.to_owned()));
        all.sort_unstable();
        let mut row = Vec::new();
        let mut known = 0;
        let mut unknown_square = 0.0;
        for same in all.chunk_by(PartialEq::eq) {
            let tf = 1.0 + libm::logf(same.len() as f32);
            if let Some(id) = self.vocabulary.id(&same[0])? {
                row.push(Cell { column: id.0, value: tf * self.weights.at(id.index())? });
                known += same.len();
            } else {
                unknown_square +=
                    (tf * weight(&same[0], self.documents as f64, 1.0) as f32).powi(2);
            }
        }
        row.sort_unstable_by_key(|cell| cell.column);
        // Terms that no document has count in the length, or a query would seem to be answered without them.
        let known_square: f32 = row.iter().map(|cell| cell.value * cell.value).sum();
        let length = (known_square + unknown_square).sqrt().max(1e-30);
        row.iter_mut().for_each(|cell| cell.value /= length);

        let mut of_models = Vec::new();
        if let Dense::Models { models, .. } = &self.dense {
            for model in models {
                let embedded = model.embed_parts(&[text], role)?;
                known = known.max(embedded.known.min(all.len()));
                of_models.extend(embedded.into_unit());
            }
        }
        let mut dense = self.dense_part(&row, &of_models)?;
        if let Dense::Own(_) = self.dense {
            dense.iter_mut().for_each(|value| *value *= known_square.sqrt() / length);
        }
        Ok(Embedded { embedding: self.join(&dense, &row), tokens: all.len(), known })
    }
}

impl TextModel for Hybrid {
    fn dimensions(&self) -> usize {
        self.parameters.dim + self.coordinates.as_ref().map_or(self.vocabulary.len(), |it| it.count)
    }

    fn contents(&self) -> Contents<'_> {
        Contents::Hybrid(self)
    }

    fn embed(&self, texts: &[&str], role: Role) -> Result<Vec<Embedded>> {
        texts.iter().map(|text| self.embed_one(text, role)).collect()
    }

    fn similarity(&self, a: &Embedding, b: &Embedding) -> f32 {
        let [own, other] = [a, b].map(|embedding| self.terms(embedding).into_iter());
        let lexical: f32 = products(own, other).map(|cell| cell.value).sum();
        (simd::dot(self.dense(a), self.dense(b)) + lexical).clamp(-1.0, 1.0)
    }
}

/// The product of the two rows' values, for each column that both have.
pub fn products(
    first: impl Iterator<Item = Cell>,
    second: impl Iterator<Item = Cell>,
) -> impl Iterator<Item = Cell> {
    let mut second = second.peekable();
    first.filter_map(move |Cell { column, value }| {
        while second.next_if(|other| other.column < column).is_some() {}
        let other = second.next_if(|other| other.column == column)?;
        Some(Cell { column, value: value * other.value })
    })
}
