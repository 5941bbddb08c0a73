//! Writes a scorer's artifact, and says what its measures lack.

use super::extractor::ANNOTATOR;
use super::measures::Need;
use super::regressors::Regressor;
use super::scorer::VERSION;
use super::{FeatureExtractor, Scorer};
use crate::run::error::Result;
use crate::store::Writer;

impl Scorer {
    pub(crate) fn write(&self, out: &mut Writer) -> Result<()> {
        out.json("scorer_version", &VERSION)?;
        self.extractor.write(out)?;
        out.json("domains", &Vec::from_iter(self.domain_names()))?;
        self.general.write(0, out)?;
        for (domain, number) in self.domains.iter().zip(1..) {
            domain.regressor.write(number, out)?;
        }
        out.section("trained_on", &self.trained_on)
    }
}

impl FeatureExtractor {
    /// Stores the extractor with its models, and with those parts of the annotator that it uses.
    pub fn write(&self, out: &mut Writer) -> Result<()> {
        out.json("design", &self.design)?;
        out.json("aligner", &self.aligner)?;
        let is_own = |name: &str| {
            !["tagger", "wordnet", "index"].iter().any(|prefix| name.starts_with(prefix))
        };
        for (index, model) in self.models.iter().enumerate() {
            out.part(&format!("model{index}"), &model.file, is_own)?;
        }
        let is_used = |name: &str| match name.split('_').next() {
            Some("parser") => self.design.parses(),
            Some("spelling") => self.design.correct,
            _ => true,
        };
        if let Some(annotator) = &self.annotator {
            out.part(ANNOTATOR, annotator.file(), is_used)?;
        }
        Ok(())
    }

    /// Warnings about resources that the measures could use, and that the annotator lacks.
    pub fn warnings(&self) -> Vec<String> {
        let has_wordnet =
            self.annotator.as_ref().is_some_and(|annotator| annotator.file().has("wordnet_words"));
        let warning = match (self.design.needs(Need::Content), self.design.needs(Need::Alignment)) {
            (true, _) if !has_wordnet => {
                "it has no annotator with `wordnet`, so it knows no synonyms, unlike HHU's measures"
            }
            (_, true) if has_wordnet && self.links.is_none() => {
                "its annotator has no links between synsets; build it with WordNet's data.* files"
            }
            _ => return Vec::new(),
        };
        vec![warning.to_owned()]
    }
}

impl Regressor {
    /// Writes the regressor's sections. `number` tells a scorer's regressors apart.
    pub fn write(&self, number: usize, out: &mut Writer) -> Result<()> {
        out.json(&format!("regressor{number}"), &(&self.scaling, &self.function))?;
        out.section(&format!("regressor{number}_points"), self.points.values())?;
        out.section(&format!("regressor{number}_values"), &self.values)
    }
}
