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
        let regressors = [&self.general].into_iter().chain(self.domains.iter().map(|it| &it.1));
        regressors.enumerate().try_for_each(|(at, regressor)| regressor.write(at, out))?;
        out.section("trained_on", &self.trained_on)
    }
}

impl FeatureExtractor {
    /// Stores it whole, with those parts of the annotator that it uses.
    pub fn write(&self, out: &mut Writer) -> Result<()> {
        out.json("design", &self.design)?;
        out.json("aligner", &self.aligner)?;
        let is_own =
            |name: &str| !["tagger", "wordnet", "index"].iter().any(|it| name.starts_with(it));
        for (at, model) in self.models.iter().enumerate() {
            out.part(&format!("model{at}"), &model.file, is_own)?;
        }
        let is_used = |name: &str| match name.split('_').next() {
            Some("parser") => self.design.parses(),
            Some("spelling") => self.design.correct,
            _ => true,
        };
        self.annotator.iter().try_for_each(|it| out.part(ANNOTATOR, it.file(), is_used))
    }

    /// What the measures could use, and do without.
    pub fn warnings(&self) -> Vec<String> {
        let has_wordnet = self.annotator.as_ref().is_some_and(|it| it.file().has("wordnet_words"));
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
    /// `number` tells a scorer's regressors apart.
    pub fn write(&self, number: usize, out: &mut Writer) -> Result<()> {
        out.json(&format!("regressor{number}"), &(&self.scaling, &self.function))?;
        out.section(&format!("regressor{number}_points"), self.points.values())?;
        out.section(&format!("regressor{number}_values"), &self.values)
    }
}
