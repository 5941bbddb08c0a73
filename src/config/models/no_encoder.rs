//! Stands in for `encoder` without the `encoders` feature.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use crate::config::recipe::Recipe;
use crate::run::error::Result;

#[derive(Deserialize, JsonSchema)]
pub struct EncoderKeys {
    /// The model's name on the hub, or its folder.
    name: String,
}

impl ModelKeys for EncoderKeys {
    fn add_stages(self, context: &Context, _: &mut Recipe) -> Result<()> {
        let problem = format!(
            "`{}` is an encoder, and semspace was compiled without its `encoders` feature",
            self.name
        );
        Err(context.table.error(problem).remedy("turn that feature on in Cargo.toml"))
    }
}
