//! What an encoder stores in its header.

use serde::{Deserialize, Serialize};

use crate::models::Role;

#[derive(Clone, Serialize, Deserialize)]
pub struct Parameters {
    pub shape: Shape,
    /// The most pieces that the network takes at once, with its special ones.
    pub length: usize,
    pub lowercases: bool,
    pub pooling: Pooling,
    pub pools_prompt: bool,
    pub normalizes: bool,
    pub prompts: Prompts,
    /// A hash of the model's files.
    pub fingerprint: String,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Shape {
    pub dim: usize,
    pub heads: usize,
    pub layers: usize,
    /// The width of the feed-forward networks.
    pub inner_dim: usize,
    /// What is added to a variance before a state is divided by its root.
    pub epsilon: f32,
}

/// How the states of a text's pieces become one vector. The names are those of sentence-transformers.
#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Pooling {
    Mean,
    Cls,
    Max,
    MeanSqrtLenTokens,
}

/// What is put before a text, for each of its roles.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Prompts {
    pub text: String,
    pub query: String,
    pub document: String,
}

impl Prompts {
    pub fn of(&self, role: Role) -> &str {
        match role {
            Role::Text => &self.text,
            Role::Query => &self.query,
            Role::Document => &self.document,
        }
    }
}
