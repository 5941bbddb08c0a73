//! Measures of the weighted word alignment.

use super::{mean_over, trigrams};
use crate::run::error::Result;
use crate::scoring::alignment::Alignment;
use crate::scoring::extractor::Compared;
use crate::scoring::key_table::greatest_by_key;
use crate::scoring::units::cosine_of_sums;
use crate::text;

type Combine = fn(f64, f64) -> f64;

/// The mean, over the two texts, of the share of its weight that its partners match.
pub fn one_to_one(alignment: &Alignment) -> f64 {
    let links = alignment.links();
    let [first, second] = [0, 1].map(|side| {
        let matched = links
            .iter()
            .map(|(tokens, similarity)| alignment.weights[side][tokens[side]] * similarity);
        f64::from(matched.sum::<f32>()) / alignment.weight(side)
    });
    first.midpoint(second)
}

pub fn coverage(pair: &Compared, combine: Combine) -> Result<f64> {
    let alignment = pair.alignment()?;
    let [first, second] =
        [0, 1].map(|side| 1.0 - alignment.missing_weight(side) / alignment.weight(side));
    Ok(combine(first, second))
}

/// The share of each text's character n-grams that the other has too, averaged over the two. A word's n-grams share
/// the square of its weight, so rare words count for far more than common ones.
pub fn character_coverage(pair: &Compared) -> Result<f64> {
    let alignment = pair.alignment()?;
    let [first, second] = [0, 1].map(|side| {
        let mut ngrams = Vec::<(u64, f32)>::with_capacity(12 * pair.lengths()[side]);
        for (token, weight) in pair.texts[side].tokens.iter().zip(&alignment.weights[side]) {
            let start = ngrams.len();
            short_ngrams(&token.form, |ngram| ngrams.push((ngram, 0.0)));
            let share = weight * weight / (ngrams.len() - start) as f32;
            ngrams[start..].iter_mut().for_each(|(_, own)| *own = share);
        }
        ngrams
    });
    // An n-gram counts once, with its greatest share.
    let shares = greatest_by_key([&first, &second]);
    let [first, second] = [0, 1].map(|side| {
        let own = |shares: &[f32; 2]| f64::from(shares[side]);
        let covered = |shares: &[f32; 2]| own(shares) * f64::from(shares[1 - side] > 0.0);
        shares.iter().map(covered).sum::<f64>() / shares.iter().map(own).sum::<f64>()
    });
    Ok(first.midpoint(second))
}

/// Hands over each two and each three letters of a word with a space on either side, or each of its ideographs.
fn short_ngrams(word: &str, mut take: impl FnMut(u64)) {
    if word.starts_with(text::is_ideograph) {
        return word.chars().map(u64::from).for_each(take);
    }
    let mut last = 0;
    for trigram in trigrams([word]) {
        take(trigram);
        take(trigram >> 21);
        last = trigram;
    }
    take(last & ((1 << 42) - 1));
}

pub fn missing(pair: &Compared, combine: Combine) -> Result<f64> {
    let alignment = pair.alignment()?;
    Ok(libm::log1p(combine(alignment.missing_weight(0), alignment.missing_weight(1))))
}

fn cosine(
    pair: &Compared,
    models: &[usize],
    weight: fn(&Alignment, usize, usize) -> f32,
) -> Result<f64> {
    let alignment = pair.alignment()?;
    mean_over(models, |model| {
        let centred = pair.extractor.design.aligning.iter().position(|&aligning| aligning == model);
        let units = centred
            .map_or_else(|| pair.units(model), |index| Ok(&alignment.evidence.units[index]))?;
        Ok(cosine_of_sums(units, |side, index| weight(alignment, side, index)))
    })
}

pub fn weighted_cosine(pair: &Compared, models: &[usize]) -> Result<f64> {
    cosine(pair, models, |alignment, side, index| alignment.weights[side][index])
}

pub fn missing_cosine(pair: &Compared, models: &[usize]) -> Result<f64> {
    cosine(pair, models, Alignment::missing)
}

/// How surely each of the texts has a name that the other lacks.
pub fn names(pair: &Compared) -> Result<f64> {
    let alignment = pair.alignment()?;
    let [first, second] = [0, 1].map(|side| {
        let names = pair.texts[side]
            .tokens
            .iter()
            .zip(&alignment.nearest[side])
            .filter(|(token, _)| token.is_name());
        names.map(|(_, nearest)| 1.0 - nearest.likeness).fold(0.0, f32::max)
    });
    Ok(first.min(second).into())
}

/// Whether two words are opposites, and neither is in both texts.
pub fn antonyms(pair: &Compared) -> Result<f64> {
    let Alignment { evidence, nearest, .. } = pair.alignment()?;
    Ok(evidence
        .antonyms()
        .any(|[a, b]| nearest[0][a].likeness < 1.0 && nearest[1][b].likeness < 1.0)
        .into())
}
