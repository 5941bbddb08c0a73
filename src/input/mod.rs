//! Other people's files: downloads, archives, decompression, decoding, corpora, pairs, vectors.

mod archive;
mod bzip2_blocks;
pub mod checksum;
mod compression;
pub mod corpus;
pub mod delimited;
pub mod download;
pub mod encoding;
pub mod files;
pub mod lines;
pub mod pairs;
pub mod pipe;
pub mod spreadsheet;
pub mod strays;
pub mod stream;
pub mod treebank;
pub mod vectors;
pub mod wordnet;
