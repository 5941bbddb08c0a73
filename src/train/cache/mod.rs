//! The cache of stage outputs, and the hashes of the user's files that its keys start from.

mod entry;
mod inventory;
mod resource;
mod snapshot;

pub use entry::{Entry, key};
pub use inventory::Inventory;
pub use resource::{Input, Resource};
pub use snapshot::{Snapshot, Stamp, Watch, changed};
