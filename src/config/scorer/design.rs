//! A scorer's keys for its measures, and for the models and the annotator behind them.

use schemars::JsonSchema;
use serde::Deserialize;
use smart_default::SmartDefault;

use super::models::UsedModels;
use crate::config::field::Text;
use crate::config::files::UsedArtifact;
use crate::config::keys::NAME_OR_PATH;
use crate::config::known::KnownModel;
use crate::config::stop_words::{BuiltIn, StopWordKeys};
use crate::config::table::Table;
use crate::run::error::Result;
use crate::scoring::measures::{self, Measure, Need};
use crate::scoring::{Design, ModelUse, TreeSettings};
use crate::text::{Rules, Tokenizer};

const MAX_MEASURES: usize = 100;

#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
pub struct DesignKeys {
    /// Names of models, or `.ssm` files. The first that knows a word says how common it is.
    ///
    /// Default: required, unless `measures` is given
    #[schemars(extend("format" = NAME_OR_PATH))]
    models: Vec<Text>,
    /// Its [measures](scorers.md#measures). `NAME` uses all `models` that suit it, and `NAME:MODEL` that one.
    ///
    /// Default: those of `best`
    measures: Option<Vec<Text>>,
    /// A model of kind `annotator`, or an `.ssm` file with one.
    ///
    /// Default: that of the models' corpora, if any
    #[schemars(extend("format" = NAME_OR_PATH))]
    annotator: Option<Text>,
    /// Whether contractions and abbreviations are first written out, as [`annotate`](annotator.md#annotate) does.
    expand: bool,
    /// Whether spelling is first corrected, as `annotate` does.
    correct: bool,
    /// The language of the abbreviations, stop words and negations. Without an annotator, its stems stand in for
    /// lemmas.
    ///
    /// Default: the first model's
    language: Option<Text>,
    /// How its texts are [cut into tokens](text.md#tokens).
    ///
    /// Default: the first model's
    tokenizer: Option<Rules>,
    #[serde(flatten)]
    stop_words: StopWordKeys,
    /// The similarity of two words that neither WordNet nor the vectors can compare.
    #[default = 0.15]
    #[schemars(range(min = 0, max = 1))]
    default_similarity: f64,
    /// The length of the longest n-grams that the measures of n-grams compare.
    #[default = 2]
    #[schemars(range(min = 1, max = 10))]
    ngrams: usize,
    /// The decay λ of the tree kernels, by the length of a sequence of children.
    #[default = 0.4]
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    tree_lambda: f64,
    /// The decay μ of the tree kernels, by the height of a fragment.
    #[default = 0.4]
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    tree_mu: f64,
    /// The weight τ of the leaves in the tree kernels.
    #[default = 1.0]
    #[schemars(range(max = 100), extend("exclusiveMinimum" = 0))]
    tree_tau: f64,
    /// The tree kernels count two words as unrelated if they are less similar than this.
    #[default = 0.01]
    #[schemars(range(min = 0, max = 1))]
    tree_threshold: f64,
}

impl DesignKeys {
    /// Also returns the artifacts of the design's models, and after them that of its annotator. `trains` says
    /// whether the scorer has a regressor that learns.
    pub fn design(
        self,
        table: &Table,
        known: &[KnownModel],
        trains: bool,
        notes: &mut Vec<String>,
    ) -> Result<(Design, Vec<UsedArtifact>)> {
        let mut models = UsedModels::new(known, &self.models)?;
        let measures = self.measures(table, &mut models, trains)?;
        let first_view = models.all.iter().find(|model| !model.is_encoder());
        let first_view = first_view.map(|model| model.view.clone()).unwrap_or_default();
        let language = self.language.as_ref().map(Text::parse).transpose()?;
        let language = language.unwrap_or(first_view.tokenizer.language);
        let rules = self.tokenizer.unwrap_or(first_view.tokenizer.rules);
        let stop_list = self
            .stop_words
            .list(Tokenizer { language, rules, ..Tokenizer::default() }, BuiltIn::Usual)?;
        notes.extend(stop_list.note);
        let model_use = |model: &KnownModel| ModelUse {
            name: model.name.clone(),
            is_tagged: model.view.needs_tags() || model.annotator.is_some(),
        };
        let design = Design {
            language,
            cleaning: first_view.cleaning,
            models: models.all.iter().map(model_use).collect(),
            measures,
            aligning: models.aligning(),
            expand: self.expand,
            correct: self.correct,
            rules,
            stop_words: stop_list.words,
            stop_phrases: stop_list.phrases,
            default_similarity: self.default_similarity,
            ngrams: self.ngrams,
            tree: TreeSettings {
                lambda: self.tree_lambda,
                mu: self.tree_mu,
                tau: self.tree_tau,
                threshold: self.tree_threshold,
            },
        };

        let annotators = known.iter().filter(|model| model.is_annotator());
        let annotators = Vec::from_iter(annotators.map(|model| model.name.clone()));
        let annotator = match &self.annotator {
            Some(name) => Some(UsedArtifact::annotator(name, &annotators)?),
            None => models.all.iter().find_map(|model| model.annotator.clone()),
        };
        if annotator.is_none()
            && let Some(needy) = first_that_needs_tags(&design, &models.all)
        {
            let remedy =
                "add annotator = \"NAME\", for a model of kind `annotator` or an .ssm file";
            return Err(table.error(format!("{needy} needs an annotator")).remedy(remedy));
        }
        let artifacts = models.all.into_iter().map(|model| model.artifact);
        Ok((design, artifacts.chain(annotator).collect()))
    }

    fn measures(
        &self,
        table: &Table,
        models: &mut UsedModels,
        trains: bool,
    ) -> Result<Vec<Measure>> {
        let Some(names) = &self.measures else {
            if self.models.is_empty() {
                return Err(table.missing("models", ["NAME"]));
            }
            let usual = match (trains, models.all.iter().any(KnownModel::is_encoder)) {
                (true, _) => measures::TRAINED,
                (false, true) => measures::UNTRAINED_BESIDE_ENCODER,
                (false, false) => measures::UNTRAINED,
            };
            return Ok(models.usual_measures(usual));
        };
        if !(1..=MAX_MEASURES).contains(&names.len()) {
            let error = table.error_at("measures", format_args!("name from 1 to {MAX_MEASURES}"));
            return Err(error.remedy("leave the key out for the usual ones"));
        }
        let mut measures = Vec::<Measure>::new();
        for name in names {
            let measure = models.read_measure(name, trains)?;
            if measures.iter().any(|earlier| earlier.name == measure.name) {
                let error = name.error(format_args!("`{}` is there twice", measure.name));
                return Err(error.remedy("leave one out"));
            }
            measures.push(measure);
        }
        Ok(measures)
    }
}

/// Names the first thing that cannot do without an annotator.
fn first_that_needs_tags(design: &Design, models: &[KnownModel]) -> Option<String> {
    if let Some(measure) = design.measures.iter().find(|it| it.kind.needs(Need::Tags)) {
        Some(format!("the measure `{}`", measure.name))
    } else if let Some(model) = models.iter().find(|model| model.view.needs_tags()) {
        Some(format!("the model `{}`", model.name))
    } else if design.expand {
        Some("`expand`".into())
    } else {
        design.correct.then(|| "`correct`".into())
    }
}
