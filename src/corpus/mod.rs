//! From documents to a vocabulary and mapped token ids.
//!
//! [`shards`] tokenizes one file into shards with local vocabularies. [`census`] counts and prunes
//! the words of many such files, and [`encode`] writes the [`Corpus`] that every model reads.

pub mod census;
pub mod documents;
pub mod encode;
mod ids;
mod shard;
pub mod shards;
mod short_words;
pub mod transcript;
pub mod vocabulary;

pub use ids::{Corpus, Statistics, Token, WordId};

#[cfg(test)]
pub mod tests;
