//! A trained topic model.

#[cfg(feature = "train")]
pub mod likeness;
mod reading;
mod topics;

use serde::{Deserialize, Serialize};

pub use self::reading::Topic;
#[cfg(feature = "train")]
pub use self::reading::{Note, Spellings};
#[cfg(feature = "train")]
pub use self::topics::TopicCount;
pub use self::topics::{Topics, WordOrder};
use super::{Header, Model};
use crate::run::error::Result;
use crate::store::Container;

/// What a topic model stores in [`Header::model`].
#[derive(Serialize, Deserialize)]
pub struct Parameters {
    pub beta: f64,
    /// The mean of the prior that inference uses.
    pub inference_alpha: f64,
}

pub(super) fn open(file: &Container, header: &Header, words: usize) -> Result<Box<dyn Model>> {
    let Parameters { beta, inference_alpha } = header.model(file)?;
    let topics = Topics::open(file, words, beta)?;
    file.sized::<f32>("coherence", topics.alpha.len())?;
    Ok(Box::new(topics::TopicModel::new(topics, inference_alpha)))
}
