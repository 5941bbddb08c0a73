//! Why a document was found: the words that it shares with the query, and its best passage.

use std::collections::HashMap;

use super::similar::Match;
use crate::math::sparse::Cell;
use crate::models::hybrid::{Hybrid, products};
use crate::models::{Artifact, Contents, Embedding, Role, WordId};
use crate::run::error::{Error, Result};
use crate::text::{passages, terms};

/// A passage that is shown has at most so many bytes.
const PASSAGE_BYTES: usize = 300;
/// If no word matches, so many passages are embedded to choose among them. An encoder takes long over each.
const EMBEDDED_PASSAGES: usize = 24;

/// A query, ready to be held against its hits.
pub struct Evidence<'a> {
    model: &'a Artifact,
    query: &'a Embedding,
    /// For a model of kind `search`: each term of the query, with its weight there times its idf.
    weights: HashMap<&'a str, f32>,
    /// How the query writes each of its terms.
    spellings: HashMap<String, String>,
}

impl<'a> Evidence<'a> {
    pub fn new(model: &'a Artifact, query: &'a Embedding, text: &str) -> Result<Self> {
        let mut evidence =
            Self { model, query, weights: HashMap::new(), spellings: HashMap::new() };
        if let Contents::Hybrid(hybrid) = model.contents() {
            for Cell { column, value } in hybrid.terms(query) {
                let idf = hybrid.weights.at(column as usize)?;
                evidence.weights.insert(model.vocabulary.word(WordId(column))?, value * idf);
            }
            hybrid.parameters.terms.of_text(text, &mut |term, word| {
                evidence.spellings.entry(term.into()).or_insert_with(|| word.into());
            });
        }
        Ok(evidence)
    }

    /// Fails for a model whose scores are no sums over shared words.
    pub fn check(model: &Artifact) -> Result<()> {
        if let Contents::Hybrid(_) | Contents::DocumentsByWords(_) = model.contents() {
            return Ok(());
        }
        Err(Error::usage(format!("a model of kind `{}` does not match words", model.kind()))
            .file(model.file.path())
            .remedy("explain the hits of a model of kind `search` or `tfidf`"))
    }

    /// The words that a document shares with the query, the weightiest first.
    pub fn matches(&self, document: &Embedding) -> Result<Vec<Match>> {
        let cells = |embedding: &Embedding| match (self.model.contents(), embedding) {
            (Contents::Hybrid(hybrid), _) => hybrid.terms(embedding),
            (_, Embedding::Sparse(columns, values)) => {
                let scale = embedding.inverse_length();
                let cell = |(&column, value)| Cell { column, value: value * scale };
                columns.iter().zip(values).map(cell).collect()
            }
            _ => Vec::new(),
        };
        let spell = |Cell { column, value }| {
            let term = self.model.vocabulary.word(WordId(column))?;
            let word = self
                .spellings
                .get(term)
                .map(String::as_str)
                .or(terms::stop_word(term))
                .unwrap_or(term);
            Ok(Match { word: word.into(), score: value })
        };
        let shared = products(cells(self.query).into_iter(), cells(document).into_iter());
        let mut matches: Vec<_> = shared.map(spell).collect::<Result<_>>()?;
        matches.sort_by(|a, b| b.score.total_cmp(&a.score));
        Ok(matches)
    }

    /// The passage with the greatest weight of the query's terms, or else the one that the model finds nearest.
    pub fn passage<'t>(&self, text: &'t str) -> Result<&'t str> {
        let Contents::Hybrid(hybrid) = self.model.contents() else { return Ok(text) };
        let all = passages::of(text, hybrid.parameters.terms.tokenizer.language, PASSAGE_BYTES);
        let mut scores = Vec::from_iter(all.iter().map(|passage| self.weight_in(hybrid, passage)));
        if all.len() > 1 && scores.iter().all(|&score| score == 0.0) {
            scores.truncate(EMBEDDED_PASSAGES);
            for (score, passage) in scores.iter_mut().zip(&all) {
                let own = self.model.embed_parts(&[passage], Role::Document)?;
                *score = self.model.similarity(self.query, &own.embedding);
            }
        }
        let best = scores.iter().zip(all).min_by(|(a, _), (b, _)| b.total_cmp(a));
        Ok(best.map_or("", |(_, passage)| passage))
    }

    fn weight_in(&self, hybrid: &Hybrid, passage: &str) -> f32 {
        let mut found = Vec::new();
        let mut look_up = |term: &str, _: &str| found.extend(self.weights.get_key_value(term));
        hybrid.parameters.terms.of_text(passage, &mut look_up);
        found.sort_unstable_by_key(|&(term, _)| term);
        found.dedup_by_key(|&mut (term, _)| term);
        found.into_iter().map(|(_, weight)| weight).sum()
    }
}
