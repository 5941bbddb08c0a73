//! Stands in for `encoder` without the `encoders` feature.

use super::{Header, TextModel};
use crate::run::error::{Error, Result};
use crate::store::Container;

pub(super) fn open(file: &Container, _: &Header) -> Result<Box<dyn TextModel>> {
    Err(Error::usage("this holds an encoder, and semspace was compiled without its `encoders` feature")
        .file(file.path())
        .remedy("turn that feature on in Cargo.toml, or use a model of kind `distilled` in the encoder's place"))
}
