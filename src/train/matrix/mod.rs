//! tf-idf, co-occurrence and PMI, as sparse matrices that are never whole in memory.
//!
//! Only the counts of co-occurrences are cached. Weights are cheap, and are computed where they are used.

pub mod collocations;
pub mod cooccurrence;
mod counter;
pub mod counts;
pub mod pmi;
mod segment;
pub mod stages;
mod tally;
pub mod tfidf;
pub mod weighted;

pub use tally::Tally;

#[cfg(test)]
mod tests;
