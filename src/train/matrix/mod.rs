//! tf-idf, co-occurrence and PMI, as mapped sparse matrices that are never whole in memory.

pub mod collocations;
pub mod cooccurrence;
mod counter;
pub mod pmi;
mod segment;
pub mod stages;
pub mod stretches;
mod tally;
pub mod tfidf;

pub use tally::Tally;

#[cfg(test)]
mod tests;
