//! How near a model has stayed to an earlier one: the cosine of a word's vector with its earlier self.
//!
//! It takes the earlier model's commonest words, so that any two artifacts can be compared without a corpus.

use rayon::prelude::*;

use crate::math::simd;
use crate::models::{Artifact, Contents, Embedded, Embedding, Kind, WordId, query_memory};
use crate::run::budget::MIB;
use crate::run::error::Result;
use crate::store::Container;

const WORDS: usize = 1000;

pub struct Continuity {
    pub mean: f64,
    /// Each word that both models have, with its cosine. The commonest come first.
    pub words: Vec<(String, f32)>,
}

/// What it takes to embed the words by one of the two models.
pub fn memory(file: &Container) -> Result<usize> {
    let is_read =
        |name: &str| ["word", "topic", "ngram"].iter().any(|start| name.starts_with(start));
    let is_search = Kind::named(file.kind()) == Some(Kind::Search);
    Ok(if is_search { query_memory(file)? } else { file.bytes_of(is_read)? } + 6 * MIB)
}

impl Continuity {
    /// A word that the later model has no vector for counts as 0. None for models that have no coordinates to keep.
    pub fn of(before: &Artifact, now: &Artifact) -> Result<Option<Self>> {
        let has_coordinates = |model: &Artifact| {
            Kind::named(model.kind()).is_some_and(|it| it.can_follow() || it.has_vectors())
        };
        if !has_coordinates(before) || !has_coordinates(now) {
            return Ok(None);
        }
        let compare = |id: usize| {
            let word = before.vocabulary.word(WordId(id as u32))?;
            let Some(earlier) = vector(before, word)? else { return Ok(None) };
            let cosine = vector(now, word)?.map_or(0.0, |later| cosine(&earlier, &later));
            let is_shared = now.vocabulary.id(word)?.is_some();
            Ok(Some((word, cosine, is_shared)))
        };
        let compared: Vec<_> = (0..WORDS.min(before.vocabulary.len()))
            .into_par_iter()
            .map(compare)
            .collect::<Result<_>>()?;
        let compared = Vec::from_iter(compared.into_iter().flatten());
        let sum: f64 = compared.iter().map(|&(_, cosine, _)| f64::from(cosine)).sum();
        let shared = compared.iter().filter(|&&(.., is_shared)| is_shared);
        let words = shared.map(|&(word, cosine, _)| (word.into(), cosine)).collect();
        Ok((!compared.is_empty()).then(|| Self { mean: sum / compared.len() as f64, words }))
    }
}

/// The word's embedding as a text, or in a topic model its counts in the topics. None if that is zero.
fn vector(model: &Artifact, word: &str) -> Result<Option<Embedding>> {
    let Embedded { embedding, known, .. } = match model.contents() {
        Contents::Topics(topics) => {
            let Some(id) = model.vocabulary.id(word)? else { return Ok(None) };
            let mut counts = vec![0.0; model.dimensions()];
            topics.row(id)?.iter().for_each(|cell| counts[cell.topic as usize] = cell.count as f32);
            Embedded { embedding: Embedding::Dense(counts), tokens: 1, known: 1 }
        }
        _ => model.embed_transcripts(&[word])?.remove(0),
    };
    Ok(Some(embedding).filter(|it| known > 0 && it.inverse_length() > 0.0))
}

/// Where one embedding is shorter, it counts as having zeros.
fn cosine(a: &Embedding, b: &Embedding) -> f32 {
    match (a, b) {
        (Embedding::Dense(a), Embedding::Dense(b)) => {
            let shared = a.len().min(b.len());
            simd::cosine(
                simd::dot(&a[..shared], &b[..shared]),
                [a, b].map(|it| simd::dot(it, it).sqrt()),
            )
        }
        (Embedding::Sparse(..), Embedding::Sparse(..)) => a.cosine(b),
        _ => 0.0,
    }
}
