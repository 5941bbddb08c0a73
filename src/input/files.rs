//! From what the user named (files, folders, globs) to a list of files in a fixed order.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::strays::{self, Stray};
use crate::run::error::{Error, Result, suggest};

/// A file that the user's paths stand for.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Found {
    pub path: PathBuf,
    pub how: How,
}

/// How a file came to be among the inputs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum How {
    /// Named outright, and so an error if it is not text.
    Named,
    /// Found in a folder or by a glob. It is skipped and counted if it is not text.
    Listed,
    /// Found in a folder or by a glob, but no part of the data. It is always skipped and counted.
    Stray(Stray),
}

/// Whether the text starts with a scheme, as in `https://`.
pub(super) fn is_url(text: &str) -> bool {
    text.split_once("://")
        .is_some_and(|(scheme, _)| scheme.chars().all(|c| c.is_ascii_alphanumeric()))
}

/// The files that `pattern` stands for, sorted by path. A relative one starts from `base`.
pub fn expand(base: &Path, pattern: &Path) -> Result<Vec<Found>> {
    if pattern.to_str().is_some_and(is_url) {
        return Err(Error::usage("only a build downloads")
            .remedy("put the address in a pipeline's `files`, or download it first"));
    }
    let path = base.join(pattern);
    if path.is_dir() {
        return non_empty(walk(&path)?, &path).map(with_strays_marked);
    }
    if path.exists() || path == Path::new("-") {
        return Ok(vec![Found { path, how: How::Named }]);
    }
    let Some(pattern) = pattern.to_str().filter(|text| text.contains(['*', '?', '['])) else {
        return Err(missing(&path));
    };
    let escaped = Path::new(&glob::Pattern::escape(&base.to_string_lossy())).join(pattern);
    let options =
        glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
    let matches = glob::glob_with(&escaped.to_string_lossy(), options)
        .map_err(|cause| Error::usage(format!("`{pattern}` is not a valid glob: {cause}")))?;
    let mut found = Vec::new();
    for entry in matches {
        let path = entry.map_err(|e| {
            let path = e.path().to_owned();
            Error::io("list", &path, e.into())
        })?;
        found.extend(walk(&path)?);
    }
    // `**` matches a folder and then its files again.
    found.sort_by(|a, b| a.path.cmp(&b.path));
    found.dedup();
    non_empty(found, &path).map(with_strays_marked)
}

fn with_strays_marked(mut found: Vec<Found>) -> Vec<Found> {
    let listed = found.iter_mut().filter(|file| file.how == How::Listed);
    let kinds = Vec::from_iter(listed.map(|file| (Stray::of(&file.path), file)));
    let mut counts = HashMap::new();
    for (kind, _) in &kinds {
        *counts.entry(*kind).or_insert(0) += 1;
    }
    for (kind, file) in kinds {
        if let Some(stray) = kind.filter(|stray| !stray.is_the_corpus(&counts)) {
            file.how = How::Stray(stray);
        }
    }
    found
}

fn walk(root: &Path) -> Result<Vec<Found>> {
    let mut found = Vec::new();
    let mut entries =
        walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let starts_with = |path: &Path, mark: u8| {
        path != root && path.file_name().is_some_and(|name| name.as_encoded_bytes()[0] == mark)
    };
    while let Some(entry) = entries.next() {
        match entry {
            Ok(entry) if starts_with(entry.path(), b'.') => {
                if entry.file_type().is_dir() {
                    entries.skip_current_dir();
                }
                found.push(Found { path: entry.into_path(), how: How::Stray(Stray::Hidden) });
            }
            Ok(entry) if entry.file_type().is_file() => {
                let how = if is_undelivered(entry.path()) {
                    How::Stray(Stray::Backup)
                } else {
                    How::Listed
                };
                found.push(Found { path: entry.into_path(), how });
            }
            Ok(_) => {}
            Err(cause) => {
                let path = cause.path().unwrap_or(root).to_owned();
                // An editor's lock is a hidden link that leads nowhere.
                if !starts_with(&path, b'.') {
                    return Err(Error::io("list", &path, cause.into()));
                }
                found.push(Found { path, how: How::Stray(Stray::Hidden) });
            }
        }
    }
    // Spark and pyarrow leave out whatever starts with an underscore, but among texts that is an ordinary name.
    if found.iter().any(|file| strays::ending(&file.path) == "parquet") {
        for file in &mut found {
            let mut below_root = file.path.ancestors().take_while(|&part| part != root);
            if below_root.any(|part| starts_with(part, b'_')) {
                file.how = How::Stray(Stray::Bookkeeping);
            }
        }
    }
    Ok(found)
}

/// Whether a file is in the folder where a Maildir's messages are written before they are whole.
fn is_undelivered(file: &Path) -> bool {
    file.parent().is_some_and(|it| it.ends_with("tmp") && it.with_file_name("cur").is_dir())
}

fn non_empty(found: Vec<Found>, path: &Path) -> Result<Vec<Found>> {
    if found.is_empty() {
        return Err(Error::usage(format!("there is no file in `{}`", path.display()))
            .remedy("check the path; in a pipeline it is relative to the pipeline's folder"));
    }
    Ok(found)
}

/// The error for a file that is not there. It suggests the nearest name in the same folder.
pub fn missing(path: &Path) -> Error {
    let folder = path.parent().filter(|p| !p.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let entries = folder.read_dir().into_iter().flatten().flatten().take(10_000);
    let names: Vec<String> =
        entries.map(|e| e.file_name().to_string_lossy().into_owned()).collect();
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    let likely = Some(suggest(&name, names.iter().map(String::as_str)));
    let remedy = likely.filter(|remedy| remedy.starts_with("did you")).unwrap_or_else(|| {
        "check the path; in a pipeline it is relative to the pipeline's folder".to_owned()
    });
    Error::usage(format!("the file `{}` does not exist", path.display())).remedy(remedy)
}
