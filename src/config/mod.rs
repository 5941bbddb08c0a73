//! The pipeline file. Its tables are serde structs, and its schema and its reference pages come from them.
//!
//! A file with its overlays becomes a tree of values that know where they were written. Each table of the tree is
//! checked against the schema of its struct, deserialized, and then resolved into corpora, recipes and gates.

mod check;
mod choices;
mod corpus;
mod field;
mod files;
mod gates;
mod joined;
mod keys;
mod known;
mod machine;
mod models;
mod pipeline;
mod recipe;
mod records;
#[cfg(test)]
pub mod reference;
mod schema;
mod scorer;
mod secrets;
mod stop_words;
mod table;
mod tree;
mod vars;
mod writing;

pub use self::corpus::CorpusConfig;
pub use self::field::{Field, Text};
pub use self::files::UsedArtifact;
pub use self::gates::{Gate, MetricKeys};
pub use self::machine::MAX_THREADS;
pub use self::pipeline::Pipeline;
pub use self::recipe::{Recipe, RecipeStep};
pub use self::schema::published as schema;
pub use self::table::Table;
pub use self::tree::{Node, Value};
