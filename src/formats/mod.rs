//! Other people's files: decompression, decoding, corpora and sentence pairs.

pub mod compression;
pub mod corpus;
pub mod encoding;
pub mod files;
pub mod lines;
pub mod pairs;
pub mod stream;
