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
pub mod joining;
mod line_cleaning;
mod metadata;
mod numbered;
mod outline;
pub mod pass;
pub mod path_pattern;
pub mod phrases;
pub mod portions;
pub mod profile;
pub mod pruning;
pub mod ranges;
pub mod read_files;
pub mod records;
pub mod sample;
pub mod selection;
pub mod shard;
pub mod shards;
mod short_words;
pub mod stages;
mod stop_phrases;
pub mod terms;
pub mod texts;
mod token;
pub mod tokenizing;
pub mod transcript;
mod word_table;
mod wrapped_lines;

pub use ids::Corpus;
pub use numbered::Gaps;
pub use outline::Outline;
pub use token::Token;

#[cfg(test)]
mod parser_tests;
#[cfg(test)]
pub mod tests;
