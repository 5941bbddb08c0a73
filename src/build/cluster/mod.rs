//! A build on a cluster. Each stage is a task, and so is each batch of files to read.

mod options;
mod remote;
mod task;
#[cfg_attr(not(feature = "python"), allow(dead_code))]
pub mod worker;

pub use options::ClusterOptions;
pub use remote::Remote;
