//! From a pipeline file to a release: configuration, stage graph, cache, run, publishing.

mod build;
mod cache;
mod config;
mod execute;
mod gates;
mod graph;
mod hashes;
pub mod init;
mod kinds;
mod publish;
mod reasons;
mod resources;
mod sources;
mod stage;

pub use build::{Build, Outcome};
pub use config::MAX_THREADS;
pub use publish::Status;
pub use sources::read_corpus;
