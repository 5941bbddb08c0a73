//! Stands in for `walk` without the `readers` feature.

use std::path::Path;

use super::{ArchiveKind, Package, Walker};
use crate::input::features::needs_readers;
use crate::input::stream::Stream;
use crate::run::error::Result;

impl Walker {
    pub(super) fn walk(&self, kind: ArchiveKind, _: Stream, _scratch: &Path) -> Result<()> {
        let input = match kind {
            ArchiveKind::Tar => "a tar archive",
            ArchiveKind::Zip => "a zip archive",
        };
        Err(needs_readers(input).file(&self.path))
    }
}

impl Package {
    pub fn of(_: &mut Stream, _scratch: &Path) -> Result<Option<Self>> {
        Ok(None)
    }
}
