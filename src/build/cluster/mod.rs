//! A build on a cluster: which workers it plans for, and what a worker does with a task.

mod joining;
#[cfg_attr(not(feature = "python"), allow(dead_code))]
pub mod worker;

pub use joining::{Wishes, join};
