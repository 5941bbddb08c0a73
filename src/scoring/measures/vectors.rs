//! Measures of whole texts in a model's space.

use super::mean_over;
use crate::run::error::Result;
use crate::scoring::extractor::Compared;
use crate::scoring::text::Token;
use crate::scoring::units::{Units, cosine_of_sums};

/// What the model itself would score.
pub fn similarity(pair: &Compared, models: &[usize]) -> Result<f64> {
    mean_over(models, |index| {
        let model = &pair.extractor.models[index];
        let comparison = if pair.extractor.design.models[index].is_tagged {
            model.compare_sentences(pair.texts.each_ref().map(|text| &text.sentences[..]))
        } else {
            model.compare(pair.pair)
        };
        Ok(comparison?.score.into())
    })
}

/// The cosine of the plain sums of some words' vectors.
pub fn sums(pair: &Compared, models: &[usize], is_chosen: fn(&Token) -> bool) -> Result<f64> {
    mean_over(models, |model| {
        let units = pair.units(model)?;
        Ok(cosine_of_sums(units, |side, index| {
            units[side].lengths[index] * f32::from(is_chosen(&pair.texts[side].tokens[index]))
        }))
    })
}

/// Cosines of words, as the mean over the models that know both.
pub struct Cosines<'a> {
    by_model: Vec<&'a [Units; 2]>,
}

impl<'a> Cosines<'a> {
    pub fn new(pair: &'a Compared, models: &[usize]) -> Result<Self> {
        let by_model = models.iter().map(|&model| pair.units(model)).collect::<Result<_>>()?;
        Ok(Self { by_model })
    }

    pub fn of(&self, [own, other]: [usize; 2], tokens: [usize; 2]) -> Option<f64> {
        let known =
            self.by_model.iter().filter_map(|units| units[own].cosine(&units[other], tokens));
        let (sum, count) =
            known.fold((0.0, 0.0), |(sum, count), it| (sum + f64::from(it), count + 1.0));
        (count > 0.0).then(|| sum / count)
    }
}
