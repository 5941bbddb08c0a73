//! HHU's Overlap and Same Word measures (Liebeck et al., SemEval-2016).

use super::vectors::Cosines;
use crate::lexicon::wordnet::Synset;
use crate::run::error::Result;
use crate::scoring::extractor::Compared;
use crate::scoring::text::Token;
use crate::scoring::units::Grid;

/// Collapsed dependencies turn these words into edges, so a walk from the root misses them.
const COLLAPSED: [&str; 3] = ["case", "cc", "punct"];

struct ContentWord {
    /// The word's index among the text's tokens.
    token_index: usize,
    lemma: String,
    /// The word's synsets, the commonest first.
    synsets: Vec<Synset>,
}

impl ContentWord {
    fn is_same(&self, other: &Self) -> bool {
        let commonest = self.synsets.first();
        self.lemma == other.lemma || commonest.is_some() && commonest == other.synsets.first()
    }
}

/// The content words of each text. Stop words stay if neither text would have two words without
/// them.
fn content(pair: &Compared) -> [Vec<ContentWord>; 2] {
    let reached = pair.texts.each_ref().map(|text| {
        text.tokens
            .iter()
            .enumerate()
            .filter(|(_, token)| !COLLAPSED.contains(&token.word.relation))
    });
    let drops_stop_words = reached
        .clone()
        .into_iter()
        .any(|tokens| tokens.filter(|(_, token)| !token.is_stop).count() >= 2);
    let describe = |(token_index, token): (usize, &Token)| {
        let known = pair.wordnet.zip(token.pos);
        let base = known.and_then(|(wordnet, pos)| wordnet.base_form(&token.form, pos));
        let lemma = base.unwrap_or_else(|| token.lemma.clone());
        let synsets =
            known.iter().flat_map(|&(wordnet, pos)| wordnet.synsets(&lemma, pos)).collect();
        ContentWord { token_index, lemma, synsets }
    };
    reached.map(|tokens| {
        tokens.filter(|(_, token)| !(drops_stop_words && token.is_stop)).map(describe).collect()
    })
}

#[derive(Clone, PartialEq)]
struct Match {
    /// The index of a token in each text.
    tokens: [usize; 2],
    similarity: f64,
}

/// For each side, each content word's best match in the other text.
fn matches(pair: &Compared, models: &[usize]) -> Result<[Vec<Match>; 2]> {
    let [first, second] = content(pair);
    let cosines = Cosines::new(pair, models)?;
    let grid = Grid::new([first.len(), second.len()], |[a, b]| match (&first[a], &second[b]) {
        (a, b) if a.is_same(b) => 1.0,
        (a, b) if a.synsets.iter().any(|synset| b.synsets.contains(synset)) => 0.5,
        (a, b) => cosines
            .of([0, 1], [a.token_index, b.token_index])
            .unwrap_or(pair.extractor.design.default_similarity),
    });
    let best = |side, index| {
        let [a, b] = grid.line(side, index).min_by(|&a, &b| grid[b].total_cmp(&grid[a]))?;
        Some(Match {
            tokens: [first[a].token_index, second[b].token_index],
            similarity: grid[[a, b]],
        })
    };
    Ok([0, 1].map(|side| (0..grid.shape[side]).filter_map(|index| best(side, index)).collect()))
}

pub fn overlap(pair: &Compared, models: &[usize]) -> Result<f64> {
    let mean =
        |side: Vec<Match>| side.iter().map(|best| best.similarity).sum::<f64>() / side.len() as f64;
    let [first, second] = matches(pair, models)?.map(mean);
    Ok(first.midpoint(second))
}

pub fn links(pair: &Compared, models: &[usize]) -> Result<Vec<([usize; 2], f32)>> {
    let mut links = matches(pair, models)?.concat();
    links.sort_by_key(|link| link.tokens);
    links.dedup();
    Ok(links.into_iter().map(|link| (link.tokens, link.similarity as f32)).collect())
}

/// Groups the words that count as the same. Returns the sum over the groups of the lesser of the
/// two texts' counts, and the sum of the counts' differences.
pub fn same_words(pair: &Compared) -> [f64; 2] {
    let [first, second] = content(pair);
    let words = Vec::from_iter(first.iter().chain(&second));
    let mut groups = Vec::from_iter(0..words.len());
    for (index, word) in words.iter().enumerate() {
        for earlier in (0..index).filter(|&earlier| words[earlier].is_same(word)) {
            let from = groups[index];
            let to = groups[earlier];
            if from != to {
                groups.iter_mut().filter(|group| **group == from).for_each(|group| *group = to);
            }
        }
    }
    let mut counts = vec![[0usize; 2]; words.len()];
    for (index, &group) in groups.iter().enumerate() {
        let side = usize::from(index >= first.len());
        counts[group][side] += 1;
    }
    let same: usize = counts.iter().map(|[a, b]| a.min(b)).sum();
    [same as f64, (words.len() - 2 * same) as f64]
}
