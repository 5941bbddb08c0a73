//! The keys and steps of `lda`.

use serde_json::json;

use super::Recipe;
use crate::pipeline::config::Table;
use crate::run::error::Result;
use crate::store::Container;
use crate::train::lda::{self, MAX_TOPICS, Settings};

pub fn lda(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let (topics, prior) = (table.integer("topics", 300, 1..=MAX_TOPICS)?, 1e-6..=1e4);
    let dependents =
        table.dependents(&["optimize_alpha", "optimize_beta"], &["optimize_every", "burn_in"]);
    let settings = Settings {
        topics,
        sweeps: table.integer("sweeps", 200, 1..=1_000_000)?,
        warm_up: table.integer("warm_up", 64, 0..=1_000_000)?,
        alpha: table.float("alpha", 50.0 / topics as f64, prior.clone())?,
        beta: table.float("beta", 0.01, prior.clone())?,
        optimize_alpha: table.flag("optimize_alpha", false)?,
        optimize_beta: table.flag("optimize_beta", false)?,
        optimize_every: table.integer("optimize_every", 10, 1..)?,
        burn_in: table.integer("burn_in", 20, 0..)?,
        trace_every: table.integer("trace_every", 10, 1..)?,
        min_tokens: table.integer("min_tokens", 1, 1..)?,
        held_out: table.float("held_out", 0.01, 0.0..1.0)?,
        seed: recipe.seed,
    };
    dependents.require(
        settings.optimize_alpha || settings.optimize_beta,
        "`optimize_alpha` or `optimize_beta`",
    )?;
    let inference_alpha = table.float("inference_alpha", 0.01, prior)?;
    let cost = move |corpus: &_| lda::training_cost(corpus, topics);
    let step = recipe.step(("gibbs", 2), settings, cost, move |inputs, out| {
        lda::train(inputs.run, inputs.corpus, &settings, inputs.checkpoint, out)
    });
    step.continues = Some("sweeps");
    let cost = move |corpus: &_| lda::writing_cost(corpus, topics);
    recipe.artifact(
        1,
        json!({ "inference_alpha": inference_alpha }),
        cost,
        move |inputs, header, out| {
            let trained = Container::open(inputs.previous)?;
            lda::write(inputs.run, inputs.corpus, &trained, &settings, inference_alpha, header, out)
        },
    );
    Ok(())
}
