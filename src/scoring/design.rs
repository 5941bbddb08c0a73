//! What a scorer measures, and with what. It is stored in the artifact.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::measures::{Measure, Need};
use crate::text::cleaning::Cleaning;
use crate::text::{Language, Rules, StopPhrases, Tokenizer};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Design {
    pub models: Vec<ModelUse>,
    pub measures: Vec<Measure>,
    /// The indices of the models whose vectors and frequencies align words.
    pub aligning: Vec<usize>,
    pub language: Language,
    #[serde(default = "Rules::of_format_1")]
    pub rules: Rules,
    #[serde(flatten)]
    pub cleaning: Cleaning,
    pub expand: bool,
    pub correct: bool,
    pub stop_words: BTreeSet<String>,
    #[serde(default, skip_serializing_if = "StopPhrases::is_empty")]
    pub stop_phrases: StopPhrases,
    /// The similarity of two words that neither WordNet nor the vectors can compare.
    pub default_similarity: f64,
    pub ngrams: usize,
    pub tree: TreeSettings,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ModelUse {
    pub name: String,
    /// Whether its corpus was cut into words as the annotator cuts.
    pub is_tagged: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TreeSettings {
    pub lambda: f64,
    pub mu: f64,
    pub tau: f64,
    pub threshold: f64,
}

impl Design {
    pub fn tokenizer(&self) -> Tokenizer {
        Tokenizer { language: self.language, rules: self.rules, ..Tokenizer::default() }
    }

    pub fn needs(&self, need: Need) -> bool {
        self.measures.iter().any(|measure| measure.kind.needs(need))
    }

    pub fn parses(&self) -> bool {
        self.needs(Need::Trees) || self.needs(Need::Content)
    }

    pub fn measure_names(&self) -> Vec<&str> {
        self.measures.iter().map(|measure| measure.name.as_str()).collect()
    }
}
