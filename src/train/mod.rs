//! From files to artifacts: the stages of a build, each beside its kernel.

pub mod annotator;
pub mod cache;
pub mod corpus;
pub mod distilled;
pub mod documents;
#[cfg(feature = "encoders")]
pub mod encoder;
pub mod follow;
mod from_corpus;
pub mod import;
pub mod inputs;
pub mod job;
pub mod lda;
pub mod matrix;
pub mod pmi;
pub mod scorer;
pub mod search;
pub mod space;
pub mod stage;
pub mod svd;
pub mod text_vectors;
pub mod tfidf;
pub mod word2vec;
