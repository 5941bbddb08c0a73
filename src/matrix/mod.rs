//! tf-idf, co-occurrence and PMI, as mapped sparse matrices that are never whole in memory.

pub mod collocations;
pub mod cooccurrence;
pub mod pmi;
mod segment;
mod tally;
pub mod tfidf;

pub use tally::Tally;

#[cfg(test)]
mod tests;
