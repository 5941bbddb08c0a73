//! From documents to a vocabulary and mapped token ids.
//!
//! [`tokenizing`] turns one file into [`shards`] with local vocabularies. [`census`] counts and prunes
//! the words of many such files, and [`encode`] writes the [`Corpus`] that every model reads.

pub mod annotating;
pub mod applicable;
pub mod census;
mod cutter;
pub mod documents;
pub mod duplicates;
pub mod emptying;
pub mod encode;
pub mod file;
mod ids;
mod line_cleaning;
mod outline;
pub mod phrases;
pub mod profile;
pub mod read_files;
pub mod records;
pub mod sample;
pub mod selection;
mod shard;
pub mod shards;
mod short_words;
pub mod stages;
mod stop_phrases;
pub mod texts;
pub mod tokenizing;
pub mod transcript;
mod word_table;
mod wrapped_lines;

pub use ids::{Corpus, Token};
pub use outline::Outline;

#[cfg(test)]
mod parser_tests;
#[cfg(test)]
pub mod tests;
