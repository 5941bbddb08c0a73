//! Files that lie among a corpus's own but are no part of it.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use serde::{Deserialize, Serialize};

/// What a server sent where a file was expected.
pub const ERROR_ANSWER: &str = "a server's error message";
/// Text without the records that its name promises.
pub const NO_RECORDS: &str = "text that is not the records that its name promises";
pub const NO_FIELDS: &str = "text without the fields that the corpus names";

const COMPRESSED_ENDINGS: [&str; 4] = ["gz", "bz2", "xz", "zst"];

const BACKUPS: [&str; 12] = [
    "old",
    "orig",
    "rej",
    "swp",
    "swo",
    "tmp",
    "part",
    "partial",
    "filepart",
    "download",
    "crdownload",
    "save",
];
const SECRET_ENDINGS: [&str; 5] = ["pem", "key", "p12", "pfx", "netrc"];
const SECRET_STEMS: [&str; 8] =
    ["credentials", "secret", "secrets", "passwords", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519"];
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
const PROGRAMS: [&str; 21] = [
    "css", "scss", "js", "mjs", "map", "toml", "ini", "cfg", "conf", "yaml", "yml", "prom", "sh",
    "py", "ipynb", "sbatch", "lock", "md5", "sha1", "sha256", "sha512",
];

/// What Spark, Hugging Face's datasets and mail servers keep beside their data.
const BOOKKEEPING: [&str; 17] = [
    "_success",
    "_metadata",
    "_common_metadata",
    "_committed_*",
    "_started_*",
    "dataset_info.json",
    "dataset_infos.json",
    "dataset_dict.json",
    "state.json",
    "cache-*.arrow",
    "dovecot.index*",
    "dovecot-*",
    "courierimap*",
    "maildirfolder",
    "maildirsize",
    "*.msf",
    "table_of_contents",
];
/// Folders of files that are still being written, or that only describe the others.
const WORKING_FOLDERS: [&str; 3] = ["_temporary", "_delta_log", "_spark_metadata"];

/// Why a file that was not named outright is skipped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Stray {
    Hidden,
    Backup,
    Secret,
    /// The pipeline, the log or the metrics of the build that finds it.
    Own,
    Bookkeeping,
    Notice,
    Program,
    Log,
}

impl Stray {
    /// The kind of stray that a file is by its name alone, if it is one.
    pub fn of(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        let stem = name.split('.').next()?;
        let ending = ending(path);
        let is_in = |endings: &[&str]| endings.contains(&ending.as_str());
        // As in `a.txt.bak2` and `app.log-20260301.gz`.
        let has_extension = |wanted: &str| {
            let mut extensions = name.split('.').skip(1);
            extensions.any(|it| it.trim_end_matches(|c: char| !c.is_alphabetic()) == wanted)
        };
        let is_of_an_editor = name.ends_with('~')
            || name.starts_with("~$")
            || name.starts_with('#') && name.ends_with('#');
        let is_numbered = !ending.contains(char::is_alphabetic) || ending.starts_with("log");
        let is_of_a_job = name == "nohup.out" || stem.starts_with("slurm-") && ending == "out";
        let is_named = |pattern: &&str| match pattern.split_once('*') {
            Some((start, end)) => name.starts_with(start) && name.ends_with(end),
            None => name == *pattern,
        };
        let is_working_folder = |part: &OsStr| WORKING_FOLDERS.iter().any(|folder| part == *folder);
        if is_of_an_editor || is_in(&BACKUPS) || has_extension("bak") || has_extension("backup") {
            Some(Self::Backup)
        } else if BOOKKEEPING.iter().any(is_named) || path.iter().any(is_working_folder) {
            Some(Self::Bookkeeping)
        } else if is_in(&SECRET_ENDINGS) || SECRET_STEMS.contains(&stem) || has_extension("env") {
            Some(Self::Secret)
        } else if NOTICES.contains(&stem) && ["", "md", "txt", "rst"].contains(&&*ending) {
            Some(Self::Notice)
        } else if is_in(&PROGRAMS)
            || ["makefile", "package.json", "package-lock.json", "tsconfig.json"].contains(&&*name)
        {
            Some(Self::Program)
        } else {
            (has_extension("log") && is_numbered || is_of_a_job).then_some(Self::Log)
        }
    }

    /// Whether the files of this kind are the corpus. `counts` has how many there are of each kind, and of none.
    pub fn is_the_corpus(self, counts: &HashMap<Option<Self>, usize>) -> bool {
        let count = |kind| counts.get(&kind).copied().unwrap_or(0);
        // Without ordinary files, the commonest of these kinds is the corpus, and of equals the last.
        let likeliest =
            [Self::Notice, Self::Program, Self::Log].into_iter().max_by_key(|&it| count(Some(it)));
        let own = count(Some(self));
        let ordinary = count(None);
        likeliest == Some(self) && (ordinary == 0 || own >= 5 && own > ordinary)
    }

    pub fn describe(self) -> &'static str {
        match self {
            Self::Hidden => "a hidden file",
            Self::Backup => "a backup or an unfinished copy",
            Self::Secret => "a file of secrets",
            Self::Own => "a file of this build",
            Self::Bookkeeping => "a program's own file beside its data",
            Self::Notice => "a notice about the other files",
            Self::Program => "a script or its settings",
            Self::Log => "a log",
        }
    }
}

/// A name's last extension apart from those of compression, in lower case. It may be empty.
pub fn ending(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let extensions = name.split_once('.').map_or("", |(_, extensions)| extensions);
    let is_packing = |part: &&str| COMPRESSED_ENDINGS.contains(part);
    extensions.rsplit('.').find(|part| !is_packing(part)).unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_a_stray_and_spares_the_parts_of_a_corpus() {
        for (names, kind) in [
            ("a.txt~ a.txt.bak.1 a.txt.bak2 a.bak.txt a.jsonl.gz.part", Some(Stray::Backup)),
            ("prod.env.local credentials.json secrets.txt id_ecdsa", Some(Stray::Secret)),
            ("app.log app.log.1 app.log-20260301.gz slurm-123.out", Some(Stray::Log)),
            ("a.part1.txt corpus.part.2 old.txt chat.log.jsonl tokens.txt env.txt", None),
        ] {
            for name in names.split(' ') {
                assert_eq!(Stray::of(name.as_ref()), kind, "{name}");
            }
        }
        let logs_and_a_readme = HashMap::from([(Some(Stray::Log), 1), (Some(Stray::Notice), 1)]);
        assert!(Stray::Log.is_the_corpus(&logs_and_a_readme));
        assert!(!Stray::Notice.is_the_corpus(&logs_and_a_readme));
    }
}
