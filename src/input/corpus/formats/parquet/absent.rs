//! Stands in for `rows` without the `readers` feature.

use std::fs::File;

use crate::input::corpus::Options;
use crate::input::corpus::formats::OpenedRows;
use crate::input::features::needs_readers;
use crate::run::error::Result;

pub fn open(_: File, _: &Options) -> Result<OpenedRows> {
    Err(needs_readers("a Parquet file"))
}
