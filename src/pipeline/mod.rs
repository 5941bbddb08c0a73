//! From a pipeline file to a release: configuration, stage graph, cache, run, publishing.

mod account;
mod build;
mod built_in_gates;
mod cache;
pub mod cluster;
mod config;
mod context;
mod execute;
mod forecast;
mod gates;
mod graph;
pub mod init;
mod inventory;
mod kinds;
mod metric;
mod outcome;
mod publish;
mod reasons;
mod resources;
mod snapshot;
mod source;
mod sources;
mod stage;
pub mod sweep;

pub use build::Build;
pub use config::{MAX_THREADS, schema};
pub use forecast::Forecast;
pub use outcome::Outcome;
pub use publish::Status;
pub use sources::read_corpus;
