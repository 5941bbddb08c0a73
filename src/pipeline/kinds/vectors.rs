//! Word vectors that come from no SVD: `word2vec` and `import`.

use std::ops::Bound::{Excluded, Included};

use serde_json::json;

use super::recipe::merged;
use super::{Given, Recipe, svd};
use crate::input::vectors::Options;
use crate::models::weighting::Weighting;
use crate::pipeline::config::{Field, Input, Table, encoding_name};
use crate::run::error::Result;
use crate::store::Container;
use crate::train::import;
use crate::train::word2vec::{self, Architecture};

pub fn word2vec(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let architecture = table.choice("architecture", Architecture::Skipgram)?;
    let usual_rate = if architecture == Architecture::Cbow { 0.05 } else { 0.025 };
    let rate = table.float("learning_rate", usual_rate, (Excluded(0.0), Included(1.0)))?;
    let settings = word2vec::Settings {
        architecture,
        dim: table.integer("dim", 300, 1..=4096)?,
        window: table.integer("window", 5, 1..=100)?,
        negatives: table.integer("negatives", 5, 1..=100)?,
        sample: table.float("sample", 1e-3, 0.0..1.0)?,
        smoothing: table.float("smoothing", 0.75, -1.0..=1.0)?,
        epochs: table.integer("epochs", 5, 1..=100_000)?,
        learning_rate: rate,
        min_learning_rate: table.float("min_learning_rate", rate.min(1e-4), 0.0..=rate)?,
        reproducible: table.flag("reproducible", false)?,
        seed: recipe.seed,
    };
    let storage = svd::storage(table, Weighting::Sif, false)?;
    let cost = move |corpus: &_| word2vec::cost(corpus, &settings);
    recipe.step(("sgd", 2), settings, cost, move |inputs, out| {
        word2vec::train(inputs.run, inputs.corpus, &settings, inputs.checkpoint, out)
    });
    recipe.artifact(
        1,
        storage,
        svd::vectors_cost(settings.dim, storage),
        move |inputs, header, out| {
            let trained = Container::open(inputs.previous)?;
            word2vec::write(inputs.corpus, &trained, settings.dim, storage, header, out)
        },
    );
    Ok(())
}

pub fn import(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let file = Input::one(table.require("file", "\"vectors.bin.gz\"")?)?;
    let options = Options {
        format: table.optional("format", Field::choice)?,
        encoding: table.optional("encoding", encoding_name)?,
        member: table.optional("member", |field| field.text().map(str::to_owned))?,
    };
    let settings = import::Settings {
        max_words: table.optional("max_words", |field| field.integer(1..))?,
        phrases: table.flag("phrases", false)?,
        storage: svd::storage(table, Weighting::Sif, false)?,
    };
    let all = merged([json!({ "kind": recipe.kind }), json!(options), json!(settings)]);
    let need = |given: &Given| Ok(import::need(given.corpus.as_ref()));
    let step = recipe.any_step(("artifact", 2), all, need, move |given, out| {
        let file = (given.files[0].as_path(), &options);
        import::write(given.run, file, (given.corpus.as_ref(), given.annotator), &settings, out)
    });
    step.files.push(file);
    Ok(())
}
