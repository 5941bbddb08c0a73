//! Files that lie among a corpus's own but are no part of it, and those that should have been.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::encoding::BINARY_DATA;
use crate::run::ledger::{Event, Ledger};

/// What a server sent where a file was expected.
pub const ERROR_ANSWER: &str = "a server's error message";
pub const HTML: &str = "HTML";
/// Text without the records that its name promises.
pub const NO_RECORDS: &str = "text that is not the records that its name promises";
pub const NO_FIELDS: &str = "text without the fields that the corpus names";

pub const COMPRESSED_ENDINGS: [&str; 4] = ["gz", "bz2", "xz", "zst"];

const BACKUPS: [&str; 12] = [
    "bak",
    "backup",
    "old",
    "orig",
    "rej",
    "swp",
    "swo",
    "tmp",
    "part",
    "partial",
    "crdownload",
    "save",
];
const SECRETS: [&str; 6] = ["env", "pem", "key", "p12", "pfx", "netrc"];
const NOTICES: [&str; 9] = [
    "readme",
    "license",
    "licence",
    "copying",
    "changelog",
    "md5sums",
    "sha1sums",
    "sha256sums",
    "sha512sums",
];
const PROGRAMS: [&str; 16] = [
    "toml", "ini", "cfg", "conf", "yaml", "yml", "prom", "sh", "py", "ipynb", "sbatch", "lock",
    "md5", "sha1", "sha256", "sha512",
];

/// Why a file that was not named outright is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stray {
    Hidden,
    Backup,
    Secret,
    /// The pipeline, the log or the metrics of the build that finds it.
    Own,
    Notice,
    Program,
    Log,
}

impl Stray {
    /// What the name alone tells.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let (stem, ending) = (name.split('.').next()?, ending(path));
        let is_in = |endings: &[&str]| endings.contains(&ending.as_str());
        if name.ends_with('~') || name.starts_with('#') && name.ends_with('#') || is_in(&BACKUPS) {
            Some(Self::Backup)
        } else if is_in(&SECRETS) || ["id_rsa", "id_ed25519", "credentials"].contains(&&*name) {
            Some(Self::Secret)
        } else if NOTICES.contains(&stem) && ["", "md", "txt", "rst"].contains(&&*ending) {
            Some(Self::Notice)
        } else if is_in(&PROGRAMS) || name == "makefile" {
            Some(Self::Program)
        } else {
            (ending == "log" || name == "nohup.out").then_some(Self::Log)
        }
    }

    /// Whether files of this kind are the corpus, when there are `count` of them among `all`.
    pub fn is_the_corpus(self, count: usize, all: usize) -> bool {
        matches!(self, Self::Notice | Self::Program | Self::Log)
            && (count == all || count >= 5 && 2 * count > all)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Hidden => "a hidden file",
            Self::Backup => "a backup or an unfinished copy",
            Self::Secret => "a file of secrets",
            Self::Own => "a file of this build",
            Self::Notice => "a notice about the other files",
            Self::Program => "a script or its settings",
            Self::Log => "a log",
        }
    }
}

/// A name's last extension apart from those of compression, in lower case. It may be empty.
pub fn ending(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extensions = name.split_once('.').map_or("", |parts| parts.1);
    let is_packing = |part: &&str| COMPRESSED_ENDINGS.contains(part);
    extensions.rsplit('.').find(|part| !is_packing(part)).unwrap_or_default().to_owned()
}

/// Counts a file that turned out to be `kind`, and as lost too if by its name it should have held text.
pub fn skip_unreadable(path: &Path, kind: &str, ledger: &mut Ledger) {
    ledger.skip_file(path, kind);
    if is_lost(path, kind) {
        ledger.record_file(Event::LostFiles, path, kind);
    }
}

fn is_lost(path: &Path, kind: &str) -> bool {
    let is_failure = [HTML, BINARY_DATA, NO_RECORDS].contains(&kind);
    match &*ending(path) {
        _ if kind == ERROR_ANSWER => true,
        "txt" | "text" | "csv" | "tsv" | "jsonl" | "ndjson" | "parquet" | "conllu" | "vert" => {
            is_failure || kind.starts_with("JSON") || kind.starts_with("XML")
        }
        "json" | "xml" => is_failure,
        "" | "zip" | "tar" | "tgz" => kind == HTML,
        _ => false,
    }
}
