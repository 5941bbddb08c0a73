//! The kinds of artifact.

use std::fmt;

use serde::{Deserialize, Serialize};

/// What an artifact is. Its file and the pipeline call it by [`Kind::name`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Lsa,
    Wordspace,
    Word2vec,
    Import,
    Lda,
    Tfidf,
    Pmi,
    Encoder,
    Distilled,
    Search,
    Annotator,
    /// A scorer is made of models, and is none itself.
    Scorer,
}

impl Kind {
    /// None if no kind has this name, as for a file of the cache.
    pub fn named(name: &str) -> Option<Self> {
        serde_json::from_value(name.into()).ok()
    }

    #[cfg(feature = "train")]
    pub fn name(self) -> String {
        self.to_string()
    }

    /// Whether a model of this kind can continue its earlier self.
    #[cfg(feature = "train")]
    pub fn can_follow(self) -> bool {
        matches!(
            self,
            Self::Lsa
                | Self::Wordspace
                | Self::Word2vec
                | Self::Distilled
                | Self::Search
                | Self::Lda
        )
    }

    /// Whether an artifact of this kind has a dense vector for each word.
    #[cfg(feature = "train")]
    pub fn has_vectors(self) -> bool {
        matches!(
            self,
            Self::Lsa | Self::Wordspace | Self::Word2vec | Self::Import | Self::Distilled
        )
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
