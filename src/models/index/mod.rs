//! The documents that a model was built from, each with its id, its fields and its vector.

#[cfg(feature = "train")]
mod describing;
mod passages;
pub mod postings;
mod search;
pub mod sketch;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use self::postings::Postings;
pub use self::search::{Hit, Limits, Query};
use super::hybrid::Hybrid;
use super::{Artifact, Contents, Embedding};
use crate::math::sparse::{Cell, Sparse};
use crate::run::error::{Error, Result};
use crate::store::{Container, Section, lookup};
use crate::text::excerpt;

#[derive(Default, Serialize, Deserialize)]
pub struct Description {
    /// The names of the fields that are kept with each document.
    pub fields: Vec<String>,
    /// The names of the fields that the text was read from. `id_fields` has those of the ids.
    pub text_fields: Vec<String>,
    pub id_fields: Vec<String>,
    /// The most bytes of a text that every corpus keeps.
    pub excerpt: usize,
    /// Whether some rows are passages. Those of one document follow each other.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub has_passages: bool,
    /// The corpora's `decimal_mark` and `date_format`, if they all give the same.
    #[serde(default, skip_serializing_if = "Map::is_empty")]
    pub notation: Map<String, Value>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Document {
    pub id: String,
    /// For a passage, its number in its document, from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub part: Option<u32>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub fields: Map<String, Value>,
    /// The start of the document's text, after cleaning.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub text: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<Reason>,
}

impl Document {
    /// The first row of the whole document, if this is the record of `row`.
    pub fn first_row(&self, row: usize) -> usize {
        (row + 1).saturating_sub(self.part.unwrap_or(1) as usize)
    }
}

/// Why a document has no vector.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    Empty,
    NoKnownWord,
    Duplicate,
    BadRecord,
}

pub struct Index<'a> {
    model: &'a Artifact,
    pub description: Description,
    documents: Section<u8>,
    offsets: Section<u64>,
    /// For each row, the high half of its id's hash above the row's number, in ascending order.
    ids: Section<u64>,
    /// For each row, how many of its tokens the model knows. A row without any has no vector.
    tokens: Section<u32>,
    vectors: Vectors,
    /// What a model of kind `search` has beside its dense vectors.
    lexical: Option<Lexical<'a>>,
}

struct Lexical<'a> {
    model: &'a Hybrid,
    /// Each document's terms, as a unit vector.
    rows: Sparse,
    postings: Postings,
    texts: Section<u8>,
    text_offsets: Section<u64>,
}

enum Vectors {
    Dense {
        dim: usize,
        values: Section<f32>,
        sketches: Section<i8>,
        scales: Section<f32>,
    },
    /// Rows of the model's own matrix, and what makes them unit vectors.
    Sparse {
        positions: Section<u64>,
        scales: Section<f32>,
    },
}

pub fn id_mark(id: &str) -> u64 {
    lookup::hash(id.chars()) >> 32 << 32
}

pub fn is_in(file: &Container) -> bool {
    file.has("index")
}

impl<'a> Index<'a> {
    pub fn of(model: &'a Artifact) -> Result<Self> {
        let file = &model.file;
        if !is_in(file) {
            return Err(Error::usage("this model does not hold its documents")
                .file(file.path())
                .remedy(
                    "use a model of kind `search`, or build this one with `documents = true`",
                ));
        }
        let tokens = file.section("index_tokens")?;
        let rows = tokens.len();
        let lexical = match model.contents() {
            Contents::Hybrid(model) => Some(Lexical {
                model,
                rows: Sparse::open(&file.part("index_terms")?)?,
                postings: Postings::open(file, model.vocabulary.len())?,
                texts: file.section("index_texts")?,
                text_offsets: file.sized("index_text_offsets", rows + 1)?,
            }),
            _ => None,
        };
        let dim = lexical.as_ref().map_or(model.dimensions(), |it| it.model.parameters.dim);
        let vectors = match model.contents() {
            Contents::DocumentsByWords(_) => Vectors::Sparse {
                positions: file.sized("index_positions", rows)?,
                scales: file.sized("index_scales", rows)?,
            },
            _ => Vectors::Dense {
                dim,
                values: file.sized("index_vectors", rows.saturating_mul(dim))?,
                sketches: file.sized("index_sketches", rows.saturating_mul(sketch::width(dim)))?,
                scales: file.sized("index_scales", 2 * rows)?,
            },
        };
        Ok(Self {
            model,
            description: file.json("index")?,
            documents: file.section("index_documents")?,
            offsets: file.sized("index_offsets", rows + 1)?,
            ids: file.sized("index_ids", rows)?,
            tokens,
            vectors,
            lexical,
        })
    }

    pub fn model(&self) -> &'a Artifact {
        self.model
    }

    pub fn len(&self) -> usize {
        self.tokens.len()
    }

    pub fn known_tokens(&self, row: usize) -> Result<u32> {
        self.tokens.at(row)
    }

    pub fn document(&self, row: usize) -> Result<Document> {
        let mut document = self.record(row)?;
        if let Some(text) = self.whole_text(row)? {
            document.text = excerpt(text, self.description.excerpt).into();
        }
        Ok(document)
    }

    /// All that a model of kind `search` keeps of a document's text. None for other kinds.
    pub fn whole_text(&self, row: usize) -> Result<Option<&str>> {
        let Some(Lexical { texts, text_offsets, .. }) = &self.lexical else { return Ok(None) };
        let ends = text_offsets.get(row..row + 2)?;
        let text = str::from_utf8(texts.get(ends[0] as usize..ends[1] as usize)?);
        text.map(Some).map_err(|cause| self.model.file.damaged(cause))
    }

    /// A document's id and fields, perhaps without its text.
    pub fn record(&self, row: usize) -> Result<Document> {
        let ends = self.offsets.get(row..row + 2)?;
        let bytes = self.documents.get(ends[0] as usize..ends[1] as usize)?;
        serde_json::from_slice(bytes).map_err(|cause| self.model.file.damaged(cause))
    }

    /// The last row with this id, which is that of the last passage if the document is cut.
    pub fn find(&self, id: &str) -> Result<Option<usize>> {
        let ids = self.ids.all()?;
        let mark = id_mark(id);
        let before = &ids[..ids.partition_point(|&entry| entry >> 32 << 32 <= mark)];
        for row in before
            .iter()
            .rev()
            .take_while(|&&entry| entry >= mark)
            .map(|entry| (entry - mark) as usize)
        {
            if self.record(row)?.id == id {
                return Ok(Some(row));
            }
        }
        Ok(None)
    }

    pub fn embedding(&self, row: usize) -> Result<Option<Embedding>> {
        if self.known_tokens(row)? == 0 {
            return Ok(None);
        }
        Ok(Some(match &self.vectors {
            Vectors::Dense { dim, values, .. } => {
                let dense = values.get(row * dim..(row + 1) * dim)?;
                match &self.lexical {
                    Some(lexical) => lexical.model.join(dense, lexical.rows.row(row)?),
                    None => Embedding::Dense(dense.to_vec()),
                }
            }
            Vectors::Sparse { positions, .. } => {
                Embedding::from_cells(self.cells(positions.at(row)?)?.iter().copied())
            }
        }))
    }

    fn cells(&self, position: u64) -> Result<&[Cell]> {
        let Contents::DocumentsByWords(matrix) = self.model.contents() else {
            unreachable!("only it has positions")
        };
        matrix.row(position as usize)
    }
}
