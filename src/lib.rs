//! semspace turns raw corpora into LSA spaces, PMI word spaces, LDA topic models and word2vec
//! vectors, and answers queries from the memory-mapped artifacts that it publishes.
//!
//! [`Build`] runs a pipeline file. [`Artifact`] opens a model that it made, and [`Scorer`] a scorer.
//!
//! ```
//! use semspace::{Artifact, Build};
//!
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let temporary = tempfile::tempdir()?;
//! # let folder = temporary.path();
//! std::fs::write(folder.join("pets.txt"), "cats purr\nkittens purr\ndogs bark\npuppies bark\n")?;
//! std::fs::write(
//!     folder.join("pipeline.toml"),
//!     r#"
//!     corpus.pets = { files = ["pets.txt"] }
//!     model.lsa = { kind = "lsa", corpus = "pets", min_count = 1, dim = 2 }
//!     "#,
//! )?;
//! let outcome = Build::new(folder.join("pipeline.toml")).out(folder.join("out")).run()?;
//!
//! let model = Artifact::open(outcome.folder().join("lsa.ssm"))?;
//! assert!(model.score("Cats!", "kittens")? > model.score("Cats!", "puppies")?);
//! assert_eq!(model.embed("dogs bark")?.values().len(), 2);
//! # Ok(())
//! # }
//! ```

mod annotator;
mod cli;
mod corpus;
mod eval;
mod export;
mod formats;
mod lexicon;
mod math;
mod matrix;
mod models;
mod pipeline;
#[cfg(feature = "python")]
mod python;
mod release;
mod report;
mod run;
mod scoring;
mod store;
mod text;

#[doc(hidden)]
pub use cli::main as cli_main;
pub use models::{Artifact, Embedding, Neighbor, Topic};
pub use pipeline::{Build, Outcome};
pub use run::error::{Error, ErrorKind, Result};
pub use scoring::Scorer;
