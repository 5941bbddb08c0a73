//! Parquet: a row a document, with its text in some columns. Only the columns that are named are read.

#[cfg(feature = "readers")]
mod records;
#[cfg_attr(not(feature = "readers"), path = "absent.rs")]
mod rows;

use super::{Binary, Detected, ExtensionRole, Head, Spec};
use crate::input::corpus::Options;
use crate::run::error::{Error, Result};

pub const SPEC: Spec = Spec {
    extensions: &["parquet"],
    extension_role: ExtensionRole::Promise,
    binary: Some(Binary { is_likely, open: rows::open }),
    ..Spec::new(refuse_text)
};

fn is_likely(head: &[u8]) -> bool {
    head.starts_with(b"PAR1")
        && head.get(4).is_none_or(|next| !next.is_ascii_graphic() && *next != b' ')
}

/// The user has called a file of text Parquet.
fn refuse_text(_: &Head, _: &Options) -> Result<Detected> {
    Err(Error::data("this is not a Parquet file").remedy("leave `format` out"))
}
