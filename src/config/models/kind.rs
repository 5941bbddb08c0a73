//! What a kind of model has to say of itself.

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::config::corpus::CorpusConfig;
use crate::config::keys::schema_of;
use crate::config::known::KnownModel;
use crate::config::recipe::Recipe;
use crate::config::table::Table;
use crate::models::Kind;
use crate::run::error::Result;

/// The struct of one kind's keys.
pub trait ModelKeys: DeserializeOwned + JsonSchema {
    /// Checks what the keys mean together, and adds the model's stages to its recipe.
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()>;
}

/// What a model's keys are read with.
pub struct Context<'a> {
    /// The model's own table, which tells which keys were given and where.
    pub table: Table,
    pub corpora: &'a [CorpusConfig],
    /// The models that have been read so far.
    pub models: &'a [KnownModel],
    pub seed: u64,
}

pub struct ModelKind {
    pub kind: Kind,
    pub schema: fn() -> Value,
    pub read: fn(&mut Context, &mut Recipe) -> Result<()>,
}

impl ModelKind {
    pub const fn of<Keys: ModelKeys>(kind: Kind) -> Self {
        Self {
            kind,
            schema: schema_of::<Keys>,
            read: |context, recipe| context.table.read::<Keys>()?.add_stages(context, recipe),
        }
    }
}
