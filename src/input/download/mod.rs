//! Inputs by URL, which are downloaded into the cache.

mod client;
mod copies;
mod remote;
mod transfer;
mod verify;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use self::copies::Copies;
pub use self::remote::Remote;
use self::transfer::Transfer;
use crate::run::Run;
use crate::run::error::{IoContext, Result};
use crate::store::folder_of;

/// The downloads of one build.
#[derive(Default)]
pub struct Downloads {
    pub user_agent: Option<String>,
    /// The whole addresses that have been asked for, by their key, each with the path of its copy.
    asked: Mutex<HashMap<String, Vec<(String, PathBuf)>>>,
}

impl Downloads {
    /// Where the copy of a remote file is kept. Addresses that differ only in a token share their place from build to
    /// build, but within one build they stand for different files.
    pub fn path(&self, remote: &Remote, cache: &Path) -> PathBuf {
        let mut asked = self.asked.lock().expect("no download panicked");
        let key = remote.key();
        let alike = asked.entry(key.clone()).or_default();
        if let Some((_, path)) = alike.iter().find(|(address, _)| *address == remote.fingerprint())
        {
            return path.clone();
        }
        let folder = if alike.is_empty() { key } else { format!("{key}-{}", alike.len()) };
        let path = cache.join("downloads").join(folder).join(remote.file_name());
        alike.push((remote.fingerprint(), path.clone()));
        path
    }

    /// Brings the copy up to date. If the server cannot be reached and an earlier copy has to do, this returns the
    /// reason.
    pub fn fetch(&self, run: &Run, remote: &Remote, cache: &Path) -> Result<Option<String>> {
        let path = self.path(remote, cache);
        std::fs::create_dir_all(folder_of(&path)).cannot("create the folder", folder_of(&path))?;
        let transfer = Transfer {
            run,
            remote,
            copies: Copies::of(&path),
            user_agent: self.user_agent.as_deref(),
        };
        transfer.complete().map_err(|error| error.file(remote.name()))
    }

    /// Notes whether the build has succeeded with the copies, or has found fault with its data. Until one has
    /// succeeded, the copy before stays too.
    pub fn judge(&self, are_good: bool) -> Result<()> {
        let asked = self.asked.lock().expect("no download panicked");
        asked.values().flatten().try_for_each(|(_, path)| Copies::of(path).judge(are_good))
    }
}
