//! The `semspace` program, used as a user would use it.

mod annotating;
mod artifacts;
mod building;
mod configuration;
mod documents;
mod downloads;
mod evaluation;
mod exporting;
mod formats;
mod importing;
mod inputs;
mod lexicons;
mod measures;
mod operations;
mod pairs;
mod promises;
mod queries;
mod real_data;
mod real_scorers;
mod refining;
mod scorers;
mod searching;
mod support;
mod tagged_corpora;
mod treebank;
mod word2vec;
