//! The tf-idf matrix itself as a model: a text's vector is the row that it would have.

use serde_json::json;

use super::{Contents, Embedding, Header, Model};
use crate::corpus::{Corpus, WordId};
use crate::math::simd;
use crate::math::sparse::{Shape, Sparse};
use crate::matrix::tfidf::{self, TfIdf};
use crate::run::Run;
use crate::run::error::Result;
use crate::store::{Container, Section, Writer};

pub fn write(
    run: &Run,
    corpus: &Corpus,
    scheme: TfIdf,
    header: &mut Header,
    out: &mut Writer,
) -> Result<()> {
    let (Shape { rows, columns }, cells) =
        (tfidf::shape(&corpus.outline), tfidf::write_sections(run, corpus, scheme, out)?);
    header.model = json!(scheme);
    header.metrics = json!({ "rows": rows, "columns": columns, "cells": cells });
    out.section("idf", &scheme.idf.weights(corpus)?)
}

struct Matrix {
    matrix: Sparse,
    scheme: TfIdf,
    idf: Section<f32>,
}

pub(super) fn open(file: &Container, header: &Header, words: usize) -> Result<Box<dyn Model>> {
    let (matrix, idf) = (Sparse::open(file)?, file.sized("idf", words)?);
    Ok(Box::new(Matrix { matrix, scheme: header.model(file)?, idf }))
}

impl Model for Matrix {
    fn dimensions(&self) -> usize {
        self.idf.len()
    }

    fn contents(&self) -> Contents<'_> {
        Contents::DocumentsByWords(&self.matrix)
    }

    fn embed(&self, words: &[WordId]) -> Result<Embedding> {
        self.scheme.row(words, |word| self.idf.at(word as usize)).map(Embedding::from_cells)
    }

    /// A word's vector is its column, so this reads the whole matrix.
    fn cosines(&self, word: WordId) -> Result<Vec<f32>> {
        let mut sums = vec![(0f64, 0f64); self.idf.len()];
        self.matrix.for_each_row(|row| {
            let own = row
                .binary_search_by_key(&word.0, |cell| cell.column)
                .map_or(0.0, |at| row[at].value);
            for cell in row {
                let sum = sums.get_mut(cell.column as usize);
                let (dot, square) =
                    sum.ok_or_else(|| self.idf.container().damaged("a column is out of range"))?;
                *dot += f64::from(own * cell.value);
                *square += f64::from(cell.value * cell.value);
            }
            Ok(())
        })?;
        let length = sums[word.index()].1.sqrt() as f32;
        Ok(sums
            .iter()
            .map(|&(dot, square)| simd::cosine(dot as f32, [length, square.sqrt() as f32]))
            .collect())
    }
}
