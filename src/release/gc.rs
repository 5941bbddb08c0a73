//! Removes old releases, candidates, cache entries and downloads, and nothing that semspace did not make.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use serde::Serialize;

use super::Out;
use super::manifest::{self, Manifest};
use super::shelf::{self, CANDIDATES, RELEASES, Shelved};
use crate::run::error::{IoContext, Result};
use crate::store::Parts;

pub struct Limits {
    /// How many releases to keep, not counting withdrawn ones, and how many candidates.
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

/// A release, a candidate, a cache entry, or the folder of a download.
struct Item {
    path: PathBuf,
    bytes: u64,
    /// When it was last current or used.
    time: SystemTime,
    /// Whether it goes even where the folder is within its size limit.
    is_surplus: bool,
    /// Whether it stays in any case, since it is linked to, is recent or holds a user's file.
    is_protected: bool,
}

fn created(manifest: &Manifest) -> SystemTime {
    humantime::parse_rfc3339(&manifest.created).unwrap_or(UNIX_EPOCH)
}

fn size_and_time(path: &Path) -> Result<(u64, SystemTime)> {
    let facts = path.symlink_metadata().cannot("read", path)?;
    Ok((facts.len(), facts.modified().cannot("read", path)?))
}

/// The releases or the candidates.
struct Shelf {
    items: Vec<Item>,
    /// When the oldest that is linked to or is not surplus was made.
    oldest_kept: Option<SystemTime>,
}
fn read_shelf(out: &Out, name: &str, limits: &Limits, report: &mut Report) -> Result<Shelf> {
    let all = shelf::list(&out.root.join(name))?;
    let links = shelf::entries(&out.root)?;
    // `current`, and the user's own links beside it.
    let linked = Vec::from_iter(links.iter().filter_map(|link| link.canonicalize().ok()));
    let is_counted = Vec::from_iter(all.iter().map(|it| !out.is_withdrawn(&it.manifest.mark())));
    let mut items = Vec::new();
    let mut oldest_kept = None;
    for (index, Shelved { folder, manifest }) in all.iter().enumerate() {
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
        let is_surplus = is_counted[index + 1..].iter().filter(|&&it| it).count() >= limits.keep;
        if let Some(file) = foreign.filter(|_| is_surplus) {
            report
                .warnings
                .push(format!("{} is not semspace's, so its folder stays", file.display()));
        }
        // A release's folder is touched when it is replaced, if its owner does that.
        let successor =
            all.get(index + 1).filter(|_| name == RELEASES).map(|next| created(&next.manifest));
        let (_, modified) = size_and_time(folder)?;
        let time = modified.max(successor.unwrap_or(UNIX_EPOCH));
        let is_recent = time.elapsed().unwrap_or_default() < limits.grace;
        if oldest_kept.is_none() && (is_linked || !is_surplus) {
            oldest_kept = Some(created(manifest));
        }
        let mut bytes = 0;
        for file in &files {
            let (size, _) = size_and_time(file)?;
            bytes += size;
        }
        let is_protected = is_linked || is_recent || foreign.is_some();
        items.push(Item { path: folder.clone(), bytes, time, is_surplus, is_protected });
    }
    Ok(Shelf { items, oldest_kept })
}

/// Whether a path is named as a stage's output is, or as its folder of parts.
fn has_entry_name(path: &Path, extension: &str) -> bool {
    let stem = path.file_stem().and_then(|stem| stem.to_str()?.rsplit_once('-'));
    stem.is_some_and(|(_, key)| is_key(key)) && path.extension().is_some_and(|it| it == extension)
}

/// Whether it is a stage's output, or parts that a stopped build left without their index.
fn is_entry(path: &Path) -> bool {
    let are_parts = has_entry_name(path, Parts::EXTENSION) && path.is_dir() && !path.is_symlink();
    has_entry_name(path, "ssc") && path.is_file()
        || are_parts && !path.with_extension("ssc").exists()
}

fn is_key(key: &str) -> bool {
    key.len() == 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Whether a folder is named as that of a download is.
fn is_download(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.split('-').next().is_some_and(is_key) && path.is_dir() && !path.is_symlink()
}

/// Removes what the limits do not keep, or with `is_dry` only lists it. No build can run meanwhile.
pub fn collect(out: &Out, limits: &Limits, is_dry: bool) -> Result<Report> {
    let _lock = out.lock_existing()?;
    let mut report = Report::default();
    if !is_dry {
        out.remove_leftovers()?;
    }
    let Shelf { mut items, oldest_kept } = read_shelf(out, RELEASES, limits, &mut report)?;
    items.extend(read_shelf(out, CANDIDATES, limits, &mut report)?.items);
    let entries = shelf::entries(&out.cache())?.into_iter().filter(|path| is_entry(path));
    let downloads = shelf::entries(&out.cache().join("downloads"))?
        .into_iter()
        .filter(|path| is_download(path));
    for path in entries.chain(downloads) {
        // A build writes to the folder of each download that it has used.
        let files = match path.is_dir() {
            true => shelf::entries(&path)?,
            false => [shelf::entries(&Parts::of(&path).folder)?, vec![path.clone()]].concat(),
        };
        let facts: Vec<_> = files.iter().map(|file| size_and_time(file)).collect::<Result<_>>()?;
        let bytes = facts.iter().map(|&(bytes, _)| bytes).sum();
        let time = facts.iter().map(|&(_, time)| time).max().unwrap_or(UNIX_EPOCH);
        let is_surplus = oldest_kept.is_some_and(|oldest_kept| time < oldest_kept);
        items.push(Item { path, bytes, time, is_surplus, is_protected: false });
    }
    report.kept_bytes = items.iter().map(|item| item.bytes).sum();
    items.sort_by_key(|item| (!item.is_surplus, item.time));
    let is_over = |report: &Report| limits.max_bytes.is_some_and(|most| report.kept_bytes > most);
    for Item { path, bytes, is_surplus, is_protected, .. } in items {
        if is_protected || !is_surplus && !is_over(&report) {
            continue;
        }
        if !is_dry {
            if path.is_dir() {
                out.remove(&path)?;
            } else {
                fs::remove_file(&path).cannot("remove", &path)?;
                Parts::of(&path).remove()?;
            }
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
