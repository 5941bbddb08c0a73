//! The kind `lda`: topics from collapsed Gibbs sampling.

use std::collections::BTreeSet;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use smart_default::SmartDefault;

use super::kind::{Context, ModelKeys};
use super::words::WordKeys;
use crate::config::field::{Field, Text};
use crate::config::keys::PATH;
use crate::config::recipe::{Recipe, RecipeStep};
use crate::config::table::Table;
use crate::config::tree::Value;
use crate::input::files;
use crate::input::topic_labels::{self, TopicLabel};
use crate::run::error::Result;
use crate::text::View;
use crate::train::corpus::pruning::Pruning;
use crate::train::lda::{SampleTopics, Settings, WriteTopics};

#[derive(Deserialize, JsonSchema)]
pub struct LdaKeys {
    #[serde(flatten)]
    words: WordKeys,
    #[serde(flatten)]
    training: Settings,
    #[serde(flatten)]
    own: OwnKeys,
}

#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
struct OwnKeys {
    /// The mean of the prior of each topic in new text.
    #[default = 0.01]
    #[schemars(range(min = 1e-6, max = 10_000))]
    inference_alpha: f64,
    /// How many chains are run, each with the next seed. The first is the model, and the others tell its topics'
    /// [stability](topics.md#reading-a-topic).
    #[default = 1]
    #[schemars(range(min = 1, max = 20))]
    chains: usize,
    /// A table of names, each with the [words that start a topic](topics.md#seed-words) of that name.
    #[schemars(extend("type" = "object", "additionalProperties" = true))]
    seed_words: Option<Field>,
    /// A file with [your labels](topics.md#labels) for the topics.
    #[schemars(extend("format" = PATH))]
    labels: Option<Text>,
}

impl ModelKeys for LdaKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let Self { words, mut training, own } = self;
        words.add_to(context, recipe)?;
        training.seed = context.seed;
        complete(&mut training, &context.table, &mut recipe.notes)?;

        let vocabulary = Arc::make_mut(recipe.vocabulary.as_mut().expect("it was just added"));
        let has_stems = vocabulary.view.tokenizer.stem && !vocabulary.view.needs_tags();
        let mut names = Vec::new();
        if let Some(seeds) = &own.seed_words {
            (names, training.seed_tokens) =
                seed_words(seeds, &vocabulary.view, &vocabulary.pruning)?.into_iter().unzip();
            if names.len() > training.topics {
                let problem =
                    format!("it names more topics than the {} there are", training.topics);
                return Err(seeds.error(problem).remedy("raise `topics`"));
            }
            vocabulary.pruning.spared = training.seed_tokens.iter().flatten().cloned().collect();
        }

        recipe.add(SampleTopics(training.clone()));
        let other_chain = |number: usize| {
            let seed = training.seed.wrapping_add(number as u64);
            RecipeStep::of(SampleTopics(Settings { seed, ..training.clone() }))
        };
        let other_chains = (1..own.chains).map(other_chain).collect();
        let OwnKeys { inference_alpha, chains, .. } = own;
        let labels = own.labels.as_ref().map(labels).transpose()?.unwrap_or_default();
        let stage = WriteTopics { training, inference_alpha, names, labels, chains, has_stems };
        recipe.add(stage).beside = other_chains;
        Ok(())
    }
}

/// Fills in the defaults that depend on other keys.
fn complete(training: &mut Settings, table: &Table, notes: &mut Vec<String>) -> Result<()> {
    let is_long = training.sweeps.is_none_or(|sweeps| sweeps >= 200);
    if !table.has("annealing") && training.warm_up > 0 && is_long {
        training.annealing = if training.sweeps.is_some() { 40 } else { 100 };
    }
    let first = training.burn_in.max(1).next_multiple_of(training.optimize_every);
    let ends_too_soon = training.sweeps.is_some_and(|sweeps| sweeps < first);
    if (training.optimize_alpha || training.optimize_beta) && ends_too_soon {
        notes.push(format!("the priors were never optimized, since that starts at sweep {first}"));
    }
    let lacks = |keys: &[&str]| !keys.iter().any(|key| table.has(key));
    training.damp_repeats |= lacks(&["damp_repeats", "alpha"]);
    training.optimize_alpha |= lacks(&["optimize_alpha", "alpha"]);
    training.optimize_beta |= lacks(&["optimize_beta", "alpha", "beta"]) && training.optimize_alpha;
    if training.optimize_alpha || training.optimize_beta {
        return Ok(());
    }
    table.refuse_idle_keys(
        &["optimize_every", "burn_in"],
        &["optimize_alpha", "optimize_beta", "alpha"],
        "`optimize_alpha` or `optimize_beta`",
    )
}

/// Each name with its words, as the corpus's tokens.
fn seed_words(table: &Field, view: &View, pruning: &Pruning) -> Result<Vec<(String, Vec<String>)>> {
    let mut taken = BTreeSet::new();
    let mut topics = Vec::new();
    for (name, node) in table.node.entries() {
        let field = Field { key: name.clone(), node: node.clone() };
        let refusal =
            |problem| field.error(problem).remedy("list words, as in [\"army\", \"navy\"]");
        let mut tokens = BTreeSet::new();
        for item in field.items() {
            let Value::Text(text, _) = &item.node.value else {
                return Err(refusal(format!("{} is no word", item.node.value)));
            };
            let mut own = Vec::new();
            view.tokenize(text, &mut |token: &str| own.push(token.to_owned()))?;
            // The `of` in `bank of england` is not meant as a seed.
            if own.len() > 1 {
                own.retain(|token| !pruning.is_stop_word(token, view.tokenizer));
            }
            tokens.extend(own);
        }
        if tokens.is_empty() {
            return Err(refusal("this topic has no seed word".into()));
        } else if let Some(token) = tokens.iter().find(|&token| !taken.insert(token.clone())) {
            let error = field.error(format_args!("`{token}` starts another topic already"));
            return Err(error.remedy("give each word to one topic"));
        }
        topics.push((name.clone(), tokens.into_iter().collect()));
    }
    Ok(topics)
}

fn labels(file: &Text) -> Result<Vec<TopicLabel>> {
    let path = file.path();
    if path.is_file() { topic_labels::read(&path) } else { Err(file.locate(files::missing(&path))) }
}
