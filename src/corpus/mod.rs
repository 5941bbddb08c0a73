//! From documents to a vocabulary and mapped token ids.
//!
//! [`shards`] tokenizes one file into shards with local vocabularies. [`census`] counts and prunes
//! the words of many such files, and [`encode`] writes the [`Corpus`] that every model reads.

pub mod annotating;
pub mod census;
pub mod documents;
pub mod duplicates;
pub mod emptying;
pub mod encode;
mod ids;
pub mod phrases;
pub mod records;
pub mod selection;
mod shard;
pub mod shards;
mod short_words;
pub mod transcript;
mod view;
pub mod vocabulary;

pub use ids::{Corpus, Statistics, Token, WordId};
pub use view::{Form, View};

#[cfg(test)]
mod parser_tests;
#[cfg(test)]
pub mod tests;
