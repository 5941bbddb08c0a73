//! Other people's files: downloads, archives, decompression, decoding, corpora, pairs, vectors.

pub mod archive;
pub mod checksum;
mod compression;
pub mod corpus;
pub mod delimited;
#[cfg_attr(not(feature = "downloads"), path = "download/absent.rs")]
pub mod download;
pub mod encoding;
mod features;
pub mod files;
pub mod foreign;
pub mod judgements;
pub mod lines;
mod named_values;
pub mod pairs;
pub mod pipe;
#[cfg(feature = "encoders")]
pub mod pretrained;
pub mod queries;
pub mod records;
mod rows;
pub mod spreadsheet;
pub mod strays;
pub mod stream;
pub mod topic_labels;
pub mod treebank;
pub mod vectors;
pub mod wordnet;
