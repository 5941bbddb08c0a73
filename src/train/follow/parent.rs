//! A parent's artifact, read by the words of the model that follows it.

use std::ops::Range;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use crate::models::lda::{self, Note, Topics};
use crate::models::vocabulary::Vocabulary;
use crate::models::{Header, Precision, Vectors, WordId, hybrid};
use crate::run::error::Result;
use crate::store::Container;

/// Rows that lie within so many numbers of each other are read through one window.
const WINDOW_VALUES: usize = 1 << 16;

/// It is not opened as an `Artifact`, which would load a search's encoder.
pub struct Parent {
    pub file: Container,
    pub header: Header,
    pub vocabulary: Vocabulary,
    /// Those of its words, or of a search's own terms.
    pub vectors: Option<Vectors>,
}

impl Parent {
    pub fn open(path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Shape {
            dim: usize,
            precision: Option<Precision>,
        }
        let file = Container::open(path)?;
        let header: Header = file.meta()?;
        let vocabulary = Vocabulary::open(&file)?;
        let open_vectors = || {
            let Shape { dim, precision } = header.model(&file)?;
            Vectors::open(&file, "", precision.unwrap_or(hybrid::PRECISION), vocabulary.len(), dim)
        };
        let vectors = file.has("vectors").then(open_vectors).transpose()?;
        Ok(Self { file, header, vocabulary, vectors })
    }

    /// The parent's id for each of these words of another vocabulary.
    pub fn ids(&self, own: &Vocabulary, words: Range<usize>) -> Result<Vec<Option<WordId>>> {
        words.map(|word| self.vocabulary.id(own.word(WordId(word as u32))?)).collect()
    }

    /// How often it has counted each of these words.
    pub fn counts(&self, ids: &[Option<WordId>]) -> Result<Vec<u64>> {
        ids.iter().map(|id| id.map_or(Ok(0), |id| self.vocabulary.counts.at(id.index()))).collect()
    }

    /// The vectors of these words end to end, each cut or padded to `width`. A word that it lacks gets zeros.
    pub fn rows(&self, ids: &[Option<WordId>], width: usize) -> Result<Vec<f32>> {
        let mut rows = vec![0.0; ids.len() * width];
        let Some(vectors) = &self.vectors else { return Ok(rows) };
        let (dim, kept) = (vectors.dim, vectors.dim.min(width));
        let wanted = ids.iter().enumerate().filter_map(|(row, id)| Some(((*id)?.index(), row)));
        let mut wanted = Vec::from_iter(wanted);
        wanted.sort_unstable();
        let window = |word: usize| word * dim / WINDOW_VALUES;
        for near in wanted.chunk_by(|a, b| window(a.0) == window(b.0)) {
            let first = near[0].0;
            let stored = vectors.read(first..near[near.len() - 1].0 + 1)?;
            for &(word, row) in near {
                rows[row * width..][..kept]
                    .copy_from_slice(&stored[(word - first) * dim..][..kept]);
            }
        }
        Ok(rows)
    }

    /// The first of these settings that the parent was built with another value of.
    pub fn changed_setting(&self, settings: &Value) -> Option<String> {
        let mut settings = settings.as_object().into_iter().flatten();
        settings
            .find(|&(key, value)| self.header.settings[key] != *value)
            .map(|(key, _)| key.clone())
    }

    /// The topics of a parent of kind `lda`, and its beta.
    pub fn topics(&self) -> Result<(Topics, f64)> {
        let lda::Parameters { beta, .. } = self.header.model(&self.file)?;
        Ok((Topics::open(&self.file, self.vocabulary.len(), beta)?, beta))
    }

    /// What it says of each topic. An artifact of format version 1 says nothing.
    pub fn notes(&self) -> Result<Vec<Note>> {
        if self.file.has(Note::SECTION) { self.file.json(Note::SECTION) } else { Ok(Vec::new()) }
    }
}
