//! The error for an input that needs a Cargo feature which this program was compiled without.
//!
//! Such a file is still recognized by its first bytes, so that it is never misread or skipped. Only the
//! module that would read it is exchanged, for the `absent.rs` beside it.

use crate::run::error::Error;

/// `input` says what was met, as in "a Parquet file".
#[cfg_attr(feature = "readers", allow(dead_code))]
pub fn needs_readers(input: &str) -> Error {
    Error::usage(format!(
        "this is {input}, and semspace was compiled without its `readers` feature"
    ))
    .remedy("turn that feature on in Cargo.toml, or convert the file to plain text or gzip")
}
