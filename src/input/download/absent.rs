//! Stands in for `download` without the `downloads` feature. Every address is refused.

use std::convert::Infallible;
use std::path::{Path, PathBuf};

use super::checksum::Checksum;
use super::files;
use crate::run::Run;
use crate::run::error::Result;

#[derive(Clone, Debug)]
pub struct Remote(Infallible);

impl Remote {
    pub fn is_url(text: &str) -> bool {
        files::is_url(text)
    }

    pub fn new(_url: &str, _: Option<Checksum>) -> Result<Self, String> {
        Err("this is an address, and semspace was compiled without its `downloads` feature; \
             turn that feature on in Cargo.toml, or download the file first"
            .into())
    }

    pub fn with_token(self, _: Option<String>) -> Self {
        self
    }

    pub fn name(&self) -> String {
        match self.0 {}
    }
}

#[derive(Default)]
pub struct Downloads {
    pub user_agent: Option<String>,
}

impl Downloads {
    pub fn path(&self, remote: &Remote, _cache: &Path) -> PathBuf {
        match remote.0 {}
    }

    pub fn fetch(&self, _: &Run, remote: &Remote, _cache: &Path) -> Result<Option<String>> {
        match remote.0 {}
    }

    pub fn judge(&self, _are_good: bool) -> Result<()> {
        Ok(())
    }
}
