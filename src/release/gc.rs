//! Removes old releases, candidates and cache entries, and nothing that semspace did not make.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;

use super::Out;
use super::manifest::{self, Manifest};
use super::shelf::{self, CANDIDATES, RELEASES, Shelved};
use crate::run::error::{IoContext, Result};

pub struct Limits {
    /// How many releases that are not withdrawn, and how many candidates.
    pub keep: usize,
    pub max_bytes: Option<u64>,
    /// How long a release stays after it was replaced, and a candidate after it was made.
    pub grace: Duration,
}

#[derive(Default, Serialize)]
pub struct Report {
    pub removed: Vec<PathBuf>,
    pub removed_bytes: u64,
    pub kept_bytes: u64,
    pub warnings: Vec<String>,
}

struct Item {
    path: PathBuf,
    bytes: u64,
    /// When it was last current or used.
    time: SystemTime,
    /// Whether it goes whatever the size.
    is_surplus: bool,
    is_protected: bool,
}

fn created(manifest: &Manifest) -> SystemTime {
    humantime::parse_rfc3339(&manifest.created).unwrap_or(UNIX_EPOCH)
}

fn size_and_time(path: &Path) -> Result<(u64, SystemTime)> {
    let facts = path.symlink_metadata().cannot("read", path)?;
    Ok((facts.len(), facts.modified().cannot("read", path)?))
}

/// The items of a shelf. Also returns when the oldest that is not surplus was made.
fn shelved(
    out: &Out,
    name: &str,
    limits: &Limits,
    report: &mut Report,
) -> Result<(Vec<Item>, Option<SystemTime>)> {
    let all = shelf::list(&out.root.join(name))?;
    let links = shelf::entries(&out.root)?;
    // `current`, and the user's own links beside it.
    let linked = Vec::from_iter(links.iter().filter_map(|link| link.canonicalize().ok()));
    let counts = Vec::from_iter(all.iter().map(|it| !out.is_withdrawn(&it.manifest.mark())));
    let mut items = Vec::new();
    let mut oldest = None;
    for (at, Shelved { folder, manifest }) in all.iter().enumerate() {
        let files = shelf::entries(folder)?;
        let own = folder.canonicalize().cannot("find", folder)?;
        let is_linked = linked.iter().any(|target| target.starts_with(&own));
        let is_listed = |file: &PathBuf| {
            let mut names = manifest
                .artifacts
                .values()
                .map(|it| &*it.file)
                .chain([manifest::FILE, manifest::REPORT]);
            names.any(|name| file.ends_with(name))
        };
        let foreign = files.iter().find(|file| !is_listed(file));
        let is_surplus = counts[at + 1..].iter().filter(|&&it| it).count() >= limits.keep;
        if let Some(file) = foreign.filter(|_| is_surplus) {
            report
                .warnings
                .push(format!("{} is not semspace's, so its folder stays", file.display()));
        }
        // A release's folder is touched when it is replaced, if its owner does that.
        let successor =
            all.get(at + 1).filter(|_| name == RELEASES).map(|next| created(&next.manifest));
        let time = size_and_time(folder)?.1.max(successor.unwrap_or(UNIX_EPOCH));
        let is_recent = time.elapsed().unwrap_or_default() < limits.grace;
        oldest = oldest.or((is_linked || !is_surplus).then(|| created(manifest)));
        let bytes = files.iter().map(|file| Ok(size_and_time(file)?.0)).sum::<Result<_>>()?;
        let is_protected = is_linked || is_recent || foreign.is_some();
        items.push(Item { path: folder.clone(), bytes, time, is_surplus, is_protected });
    }
    Ok((items, oldest))
}

/// Whether it is named as a stage's output is.
fn is_entry(path: &Path) -> bool {
    let stem = path.file_name().and_then(|name| name.to_str()?.strip_suffix(".ssc"));
    let is_key = |key: &str| key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit());
    stem.and_then(|stem| stem.rsplit_once('-')).is_some_and(|(_, key)| is_key(key))
        && path.is_file()
}

/// No build can run meanwhile.
pub fn collect(out: &Out, limits: &Limits, is_dry: bool) -> Result<Report> {
    let _lock = out.lock_existing()?;
    let mut report = Report::default();
    if !is_dry {
        out.remove_leftovers()?;
    }
    let (mut items, oldest) = shelved(out, RELEASES, limits, &mut report)?;
    items.extend(shelved(out, CANDIDATES, limits, &mut report)?.0);
    for path in shelf::entries(&out.cache())?.into_iter().filter(|path| is_entry(path)) {
        let (bytes, time) = size_and_time(&path)?;
        let is_surplus = oldest.is_some_and(|oldest| time < oldest);
        items.push(Item { path, bytes, time, is_surplus, is_protected: false });
    }
    report.kept_bytes = items.iter().map(|item| item.bytes).sum();
    items.sort_by_key(|item| (!item.is_surplus, item.time));
    let is_over = |report: &Report| limits.max_bytes.is_some_and(|most| report.kept_bytes > most);
    for Item { path, bytes, is_surplus, is_protected, .. } in items {
        if is_protected || !is_surplus && !is_over(&report) {
            continue;
        }
        match path.is_dir() {
            _ if is_dry => {}
            true => out.remove(&path)?,
            false => fs::remove_file(&path).cannot("remove", &path)?,
        }
        report.removed.push(path);
        report.removed_bytes += bytes;
        report.kept_bytes -= bytes;
    }
    if is_over(&report) {
        report.warnings.push("what has to stay is larger than --max-size".into());
    }
    Ok(report)
}
