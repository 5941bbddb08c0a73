//! From a pipeline to a release: its graph of stages, their run on threads or on a cluster, the gates, and
//! publishing.

pub mod account;
mod built_in_gates;
pub mod cluster;
mod context;
mod forecast;
mod gates;
mod graph;
mod launch;
mod outcome;
mod plan;
mod publish;
mod reasons;
mod request;
mod room;
mod runner;
mod scheduler;
mod survey;
#[cfg(test)]
mod tests;
mod wiring;

pub use context::BuildContext;
pub use forecast::Forecast;
pub use outcome::Outcome;
pub use plan::Plan;
pub use publish::{Status, note_costs};
pub use request::Build;
pub use runner::Runner;
pub use scheduler::{OnFailure, execute};
pub use survey::read_corpus;
