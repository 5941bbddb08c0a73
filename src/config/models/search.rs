//! The kind `search`: the documents, with an index of their terms and a dense vector for each.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use super::words::{add_corpora, refuse_tagged_corpora};
use crate::config::field::Text;
use crate::config::keys::NAME_OR_PATH;
use crate::config::known::KnownModel;
use crate::config::recipe::{Recipe, RecipeStep};
use crate::config::stop_words::{BuiltIn, StopWordKeys};
use crate::models::weighting::{Composition, Weighting};
use crate::models::{Kind, hybrid};
use crate::run::error::Result;
use crate::text::Tokenizer;
use crate::text::terms::Terms;
use crate::train::corpus::pruning::Pruning;
use crate::train::corpus::stages::NumberWords;
use crate::train::matrix::stages::Matrix;
use crate::train::search::{CutTerms, IndexDocuments, JoinModels, SCHEME};
use crate::train::space::{self, Storage, UnknownWords, WriteSpace};
use crate::train::svd::{self, MAX_RANK, stage::Factor};
use crate::train::text_vectors::LIKELY_DIM;

#[derive(Deserialize, JsonSchema)]
pub struct SearchKeys {
    /// The name of the corpus that the model is trained on, or a list of names.
    #[schemars(example = &"NAME")]
    corpus: Vec<Text>,
    /// The models that give the dense vectors: names of encoders or of models with word vectors, or `.ssm` files.
    ///
    /// Default: none, and it trains a space of its own
    #[serde(default)]
    #[schemars(extend("format" = NAME_OR_PATH))]
    models: Vec<Text>,
    /// The share of a score that comes from the dense vectors. The rest comes from the terms.
    ///
    /// Default: 0.55 with an `encoder` or a `distilled` model, else 0.2
    #[schemars(range(min = 0, max = 1))]
    dense_weight: Option<f64>,
    /// The length of the vectors of its own space.
    ///
    /// Default: 64
    #[schemars(range(min = 1, max = MAX_RANK))]
    dim: Option<usize>,
    /// Whether words are matched by their stems.
    ///
    /// Default: `true` if the language has a stemmer
    stem: Option<bool>,
    #[serde(flatten)]
    stop_words: StopWordKeys,
}

impl ModelKeys for SearchKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let view = add_corpora(&self.corpus, context, recipe)?;
        refuse_tagged_corpora(context, recipe)?;
        let terms = self.terms(view.tokenizer, context, recipe)?;
        recipe.cutting = Some(RecipeStep::of(CutTerms(terms.clone())));
        recipe.vocabulary =
            Some(NumberWords { view, pruning: Pruning::NONE, phrases: None }.into());

        let models: Vec<_> =
            self.models.iter().map(|name| dense_model(name, context)).collect::<Result<_>>()?;
        if let Some(model) = models.iter().find(|model| recipe.follows && model.starts_anew) {
            let problem =
                format!("its dense vectors come from `{}`, which does not follow", model.name);
            return Err(context
                .table
                .error_at("follow", problem)
                .remedy("give that model `follow = true` too"));
        }
        let artifacts = Vec::from_iter(models.iter().map(|model| model.artifact.clone()));
        let own_dim = self.dim.unwrap_or(64);
        if models.is_empty() {
            add_own_space(own_dim, context.seed, recipe);
        } else if self.dim.is_some() {
            let error = context.table.error_at("dim", "`models` give vectors of their own lengths");
            return Err(error.remedy("leave one of the two keys out"));
        } else {
            recipe.add(JoinModels).artifacts = artifacts.clone();
        }
        let is_pretrained =
            models.iter().any(|it| matches!(it.kind, Some(Kind::Encoder | Kind::Distilled)));
        let corpora = recipe.corpora.iter().map(|&index| &context.corpora[index]);
        let stage = IndexDocuments {
            terms,
            dense_weight: self.dense_weight.unwrap_or(if is_pretrained { 0.55 } else { 0.2 }),
            likely_dim: if models.is_empty() { own_dim } else { LIKELY_DIM * models.len() },
            models: models.into_iter().map(|model| model.name).collect(),
            excerpts: corpora.map(|corpus| (corpus.excerpt, corpus.is_excerpt_given)).collect(),
        };
        recipe.add(stage).artifacts = artifacts;
        Ok(())
    }
}

impl SearchKeys {
    fn terms(&self, of_corpus: Tokenizer, context: &Context, recipe: &mut Recipe) -> Result<Terms> {
        let stem = self.stem.unwrap_or(of_corpus.language.stemmer().is_some());
        let tokenizer = Tokenizer { lowercase: true, stem, ..of_corpus };
        tokenizer.check().map_err(|error| context.table.locate("stem", error))?;
        let list = self.stop_words.list(Tokenizer { stem: false, ..tokenizer }, BuiltIn::Usual)?;
        if let Some(phrase) = list.phrases.0.first() {
            let error = context.table.error(format!("the stop entry `{phrase}` has several words"));
            return Err(
                error.remedy("list single words; the corpus's `clean_patterns` can remove phrases")
            );
        }
        recipe.notes.extend(list.note);
        Ok(Terms { tokenizer, stop_words: list.words })
    }
}

fn dense_model(name: &Text, context: &Context) -> Result<KnownModel> {
    let model = KnownModel::named(context.models, name, name.as_str())?;
    if model.is_encoder() || model.kind.is_some_and(Kind::has_vectors) {
        return Ok(model);
    }
    Err(name.error(format_args!("`{}` gives no dense vectors", model.name)).remedy(
        "name a model of kind `encoder`, `distilled`, `lsa`, `wordspace`, `word2vec` or `import`",
    ))
}

/// The stages of an `lsa` model over the terms.
fn add_own_space(dim: usize, seed: u64, recipe: &mut Recipe) {
    let matrix = Matrix::Documents(SCHEME);
    let composition = Composition { weighting: Weighting::FoldIn, ..Composition::default() };
    let storage = Storage { precision: hybrid::PRECISION, composition };
    let settings = space::Settings {
        dim,
        power: 0.5,
        storage,
        unknown_words: UnknownWords { subwords: false },
    };
    recipe.add(Factor {
        matrix,
        settings: svd::Settings { rank: dim, seed, ..svd::Settings::default() },
    });
    recipe.add(WriteSpace { matrix, settings });
}
