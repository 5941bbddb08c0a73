//! semspace turns raw corpora into LSA spaces, PMI word spaces, LDA topic models and word2vec
//! vectors, and answers queries from the memory-mapped artifacts that it publishes.
//!
//! [`Build`] runs a pipeline file. [`Artifact`] opens a model that it made, and [`Scorer`] a scorer. A service that
//! only answers queries can leave out the rest, with `default-features = false`.
//!
//! ```
//! # #[cfg(not(feature = "train"))]
//! # fn main() {}
//! # #[cfg(feature = "train")]
//! # fn main() -> Result<(), Box<dyn std::error::Error>> {
//! use semspace::{Artifact, Build};
//!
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

// The folders that `train` turns on also hold what only the command and the Python package call.
#![cfg_attr(all(feature = "train", not(feature = "cli")), allow(dead_code, unused_imports))]

// All that a query needs.
mod annotator;
mod lexicon;
mod math;
mod models;
mod run;
mod scoring;
mod store;
mod text;

#[cfg(feature = "train")]
mod build;
#[cfg(feature = "train")]
mod config;
#[cfg(feature = "train")]
mod eval;
#[cfg(feature = "train")]
mod input;
#[cfg(feature = "train")]
mod release;
#[cfg(feature = "train")]
mod report;
#[cfg(feature = "train")]
mod train;

#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod experiments;
#[cfg(feature = "cli")]
mod export;
#[cfg(feature = "python")]
mod python;

#[cfg(feature = "train")]
pub use build::{Build, Outcome};
#[cfg(feature = "cli")]
#[doc(hidden)]
pub use cli::main as cli_main;
pub use models::{Artifact, Embedding, Neighbor, Topic, WordOrder};
pub use run::error::{Error, ErrorKind, Result};
pub use scoring::{Match, Scorer, SimilarDocument};
