//! HHU's Overlap and Same Word measures (Liebeck et al., SemEval-2016).

use super::vectors::Cosines;
use crate::lexicon::wordnet::Synset;
use crate::run::error::Result;
use crate::scoring::extractor::Compared;
use crate::scoring::text::Token;
use crate::scoring::units::Grid;

/// Collapsed dependencies turn these words into edges, so a walk from the root misses them.
const COLLAPSED: [&str; 3] = ["case", "cc", "punct"];

struct Content {
    /// Among the text's tokens.
    place: usize,
    lemma: String,
    /// The commonest first.
    synsets: Vec<Synset>,
}

impl Content {
    fn is_same(&self, other: &Self) -> bool {
        let commonest = self.synsets.first();
        self.lemma == other.lemma || commonest.is_some() && commonest == other.synsets.first()
    }
}

/// Stop words stay if neither text would have two words without them.
fn content(pair: &Compared) -> [Vec<Content>; 2] {
    let reached = pair.texts.each_ref().map(|text| {
        text.tokens
            .iter()
            .enumerate()
            .filter(|(_, token)| !COLLAPSED.contains(&token.word.relation))
    });
    let filters =
        reached.clone().into_iter().any(|tokens| tokens.filter(|it| !it.1.is_stop).count() >= 2);
    let describe = |(place, token): (usize, &Token)| {
        let known = pair.wordnet.zip(token.pos);
        let base = known.and_then(|(wordnet, pos)| wordnet.base_form(&token.form, pos));
        let lemma = base.unwrap_or_else(|| token.lemma.clone());
        let synsets =
            known.iter().flat_map(|&(wordnet, pos)| wordnet.synsets(&lemma, pos)).collect();
        Content { place, lemma, synsets }
    };
    reached.map(|tokens| tokens.filter(|it| !(filters && it.1.is_stop)).map(describe).collect())
}

/// Two places among the tokens, and their similarity.
type Match = ([usize; 2], f64);

/// For each side, each word's best.
fn matches(pair: &Compared, models: &[usize]) -> Result<[Vec<Match>; 2]> {
    let ([first, second], cosines) = (content(pair), Cosines::new(pair, models)?);
    let grid = Grid::new([first.len(), second.len()], |[a, b]| match (&first[a], &second[b]) {
        (a, b) if a.is_same(b) => 1.0,
        (a, b) if a.synsets.iter().any(|synset| b.synsets.contains(synset)) => 0.5,
        (a, b) => cosines
            .of([0, 1], [a.place, b.place])
            .unwrap_or(pair.extractor.design.default_similarity),
    });
    let best = |side, at| {
        let [a, b] = grid.line(side, at).min_by(|&a, &b| grid[b].total_cmp(&grid[a]))?;
        Some(([first[a].place, second[b].place], grid[[a, b]]))
    };
    Ok([0, 1].map(|side| (0..grid.shape[side]).filter_map(|at| best(side, at)).collect()))
}

pub fn overlap(pair: &Compared, models: &[usize]) -> Result<f64> {
    let mean = |side: Vec<(_, f64)>| side.iter().map(|it| it.1).sum::<f64>() / side.len() as f64;
    let [first, second] = matches(pair, models)?.map(mean);
    Ok(first.midpoint(second))
}

pub fn links(pair: &Compared, models: &[usize]) -> Result<Vec<([usize; 2], f32)>> {
    let mut links = matches(pair, models)?.concat();
    links.sort_by_key(|link| link.0);
    links.dedup();
    Ok(links.into_iter().map(|(places, similarity)| (places, similarity as f32)).collect())
}

/// Over the groups of lemmas: the sum of the lesser of the two counts, and of their differences.
pub fn same_words(pair: &Compared) -> [f64; 2] {
    let [first, second] = content(pair);
    let words = Vec::from_iter(first.iter().chain(&second));
    let mut groups = Vec::from_iter(0..words.len());
    for (at, word) in words.iter().enumerate() {
        for earlier in (0..at).filter(|&earlier| words[earlier].is_same(word)) {
            let (from, to) = (groups[at], groups[earlier]);
            if from != to {
                groups.iter_mut().filter(|group| **group == from).for_each(|group| *group = to);
            }
        }
    }
    let mut counts = vec![[0usize; 2]; words.len()];
    groups
        .iter()
        .enumerate()
        .for_each(|(at, &group)| counts[group][usize::from(at >= first.len())] += 1);
    let same: usize = counts.iter().map(|[a, b]| a.min(b)).sum();
    [same as f64, (words.len() - 2 * same) as f64]
}
