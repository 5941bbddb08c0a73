//! Accounts for the files of a corpus that turn out to hold no readable text.

use std::path::Path;

use super::Format;
use crate::input::foreign::{BINARY_DATA, HTML};
use crate::input::strays::{self, ERROR_ANSWER, NO_RECORDS};
use crate::run::ledger::{Event, Ledger};

/// Counts a file that turned out to be `kind` as skipped, and as lost too if by its name it should have
/// held text.
pub fn skip_unreadable(path: &Path, kind: &str, ledger: &mut Ledger) {
    ledger.skip_file(path, kind);
    if is_lost(path, kind) {
        ledger.record_file(Event::LostFiles, path, kind);
    }
}

fn is_lost(path: &Path, kind: &str) -> bool {
    if kind == ERROR_ANSWER {
        return true;
    }
    let is_failure = [HTML, BINARY_DATA, NO_RECORDS].contains(&kind);
    if Format::by_extension(path).is_some() {
        return is_failure
            || kind.starts_with("JSON")
            || kind.starts_with("XML")
            || kind.contains("LFS");
    }
    match &*strays::ending(path) {
        "json" | "xml" => is_failure,
        "" | "zip" | "tar" | "tgz" => kind == HTML,
        _ => false,
    }
}
