//! How well a search finds the documents that were judged relevant, by the measures of trec_eval.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rand::RngExt;
use serde::Serialize;

use super::agreement::{Interval, central_interval};
use crate::input::judgements::{Collection, JudgedQuery};
use crate::run::error::{Error, Result};
use crate::run::random::{Purpose, stream};
use crate::scoring::search::{Search, Target};

/// How many hits of each query are judged.
const DEPTH: usize = 100;
const CUT: usize = 10;
const BATCH: usize = 256;

#[derive(Debug, Serialize)]
pub struct Retrieval {
    pub name: String,
    pub queries: usize,
    /// The queries without a known word, which count as 0.
    pub unanswered_queries: usize,
    /// The queries that have the id of a document, which is then no answer to them.
    pub queries_that_are_documents: usize,
    /// The relevant documents that the model lacks, which count as missed.
    pub unknown_documents: usize,
    pub ndcg_at_10: f64,
    pub recall_at_10: f64,
    pub recall_at_100: f64,
    pub mrr: f64,
    pub ndcg_at_10_interval: Interval,
    pub recall_at_10_interval: Interval,
    pub recall_at_100_interval: Interval,
    pub mrr_interval: Interval,
}

/// A query's nDCG, its two recalls and its reciprocal rank.
type Figures = [f64; 4];

pub fn evaluate(search: &Search, collection: &Collection, resamples: usize) -> Result<Retrieval> {
    let unknown_documents = count_unknown(search, collection)?;
    let mut all = Vec::new();
    let mut unanswered_queries = 0;
    let mut queries_that_are_documents = 0;
    for batch in collection.queries.chunks(BATCH) {
        let mut targets = Vec::new();
        for JudgedQuery { query, grades } in batch {
            // Where queries and documents are both numbered from 1, equal ids are a coincidence.
            let is_answer = grades.get(&query.id).is_some_and(|&grade| grade > 0);
            let own_row = search.index.find(&query.id)?.filter(|_| !is_answer);
            queries_that_are_documents += usize::from(own_row.is_some());
            targets.push(Target::Text(vec![query.text.clone()], own_row));
        }
        for (hits, judged) in search.find(&targets, DEPTH, f32::MIN)?.into_iter().zip(batch) {
            unanswered_queries += usize::from(hits.is_none());
            let named = hits
                .into_iter()
                .flatten()
                .map(|hit| Ok((hit.score, search.index.record(hit.row)?.id)));
            all.push(figures(named.collect::<Result<_>>()?, &judged.grades));
        }
    }
    let [ndcg_at_10, recall_at_10, recall_at_100, mrr] = means(all.iter());
    let resample = |round: usize| {
        let mut random = stream(1, Purpose::Bootstrap, round as u64, 0);
        means(all.iter().map(|_| &all[random.random_range(0..all.len())]))
    };
    let resampled = Vec::from_iter((0..resamples).map(resample));
    let interval =
        |index: usize| central_interval(resampled.iter().map(|means| means[index]).collect());
    Ok(Retrieval {
        name: collection.name.clone(),
        queries: all.len(),
        unanswered_queries,
        queries_that_are_documents,
        unknown_documents,
        ndcg_at_10,
        recall_at_10,
        recall_at_100,
        mrr,
        ndcg_at_10_interval: interval(0),
        recall_at_10_interval: interval(1),
        recall_at_100_interval: interval(2),
        mrr_interval: interval(3),
    })
}

/// Fails if the model has none of the relevant documents.
fn count_unknown(search: &Search, collection: &Collection) -> Result<usize> {
    let grades = collection.queries.iter().flat_map(|judged| &judged.grades);
    let relevant = BTreeSet::from_iter(grades.filter(|&(_, &grade)| grade > 0).map(|(id, _)| id));
    let mut unknown = 0;
    for id in &relevant {
        unknown += usize::from(search.index.find(id)?.is_none());
    }
    match relevant.first() {
        Some(id) if unknown == relevant.len() => Err(Error::data(format!(
            "the model has none of the relevant documents, such as {id:?}"
        ))
        .file(&collection.qrels)
        .remedy(
            "build it from this collection, and name the field of the ids, as in id = \"_id\"",
        )),
        _ => Ok(unknown),
    }
}

fn means<'a>(all: impl ExactSizeIterator<Item = &'a Figures>) -> Figures {
    let count = all.len() as f64;
    all.fold([0.0; 4], |sums, own| std::array::from_fn(|index| sums[index] + own[index] / count))
}

/// `hits` are scores and ids. As in trec_eval, the greater id comes first among equal scores, and a grade is its gain.
fn figures(mut hits: Vec<(f32, String)>, grades: &BTreeMap<String, i32>) -> Figures {
    let mut seen = HashSet::new();
    hits.retain(|(_, id)| seen.insert(id.clone()));
    hits.sort_by(|a, b| (b.0 + 0.0).total_cmp(&(a.0 + 0.0)).then_with(|| b.1.cmp(&a.1)));
    let found =
        Vec::from_iter(hits.iter().map(|(_, id)| grades.get(id).map_or(0, |&grade| grade.max(0))));
    let mut ideal = Vec::from_iter(grades.values().copied().filter(|&grade| grade > 0));
    ideal.sort_by(|a, b| b.cmp(a));
    if ideal.is_empty() {
        return [0.0; 4];
    }
    let gain = |grades: &[i32]| {
        let discounted = grades
            .iter()
            .take(CUT)
            .zip(2..)
            .map(|(&grade, rank)| f64::from(grade) / f64::from(rank).log2());
        discounted.sum::<f64>()
    };
    let recall = |depth| {
        found.iter().take(depth).filter(|&&grade| grade > 0).count() as f64 / ideal.len() as f64
    };
    let first = found.iter().position(|&grade| grade > 0);
    [
        gain(&found) / gain(&ideal),
        recall(CUT),
        recall(DEPTH),
        first.map_or(0.0, |index| 1.0 / (index + 1) as f64),
    ]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_small_ranking_has_the_figures_of_their_definitions() {
        let grades = [("a", 2), ("b", 1), ("c", 0), ("missed", 1), ("spam", -1)];
        let grades = grades.map(|(id, grade)| (id.to_owned(), grade)).into();
        // The tie puts `c` before `b`, and the second `a` does not count.
        let hits = [(0.9, "spam"), (0.5, "b"), (0.5, "c"), (0.4, "a"), (0.3, "a")];
        let [ndcg, recall, _, mrr] =
            figures(hits.map(|(score, id)| (score, id.to_owned())).into(), &grades);
        let exact = (1.0 / 2.0 + 2.0 / 5f64.log2()) / (2.0 + 1.0 / 3f64.log2() + 1.0 / 2.0);
        assert!((ndcg - exact).abs() < 1e-12);
        assert_eq!([recall, mrr], [2.0 / 3.0, 1.0 / 3.0]);
    }
}
