//! What builds and commands do with an error: add to it, ask about it, and send it between processes.

use std::path::Path;
use std::{fmt, io};

use super::{Details, Error, ErrorKind, Shortage};

#[cfg_attr(not(feature = "python"), allow(dead_code))]
impl Details {
    pub fn of(error: Error) -> Self {
        let path = error.path().map(|path| path.to_string_lossy().into_owned().into());
        Self { path, ..*error.0 }
    }

    pub fn into_error(self) -> Error {
        Error(Box::new(self))
    }
}

impl Error {
    pub(crate) fn line_number(&self) -> Option<u64> {
        self.0.line
    }

    /// For an error whose line was counted from a point of its file that has so many lines before it.
    pub(crate) fn after_lines(mut self, lines: u64) -> Self {
        self.0.line = self.0.line.map(|line| line + lines);
        self
    }

    pub(crate) fn problem(&self) -> &str {
        &self.0.problem
    }

    /// If the error names `from` or a path below it, names `to` instead.
    pub(crate) fn rename(mut self, from: &Path, to: &Path) -> Self {
        if let Some(rest) = self.path().and_then(|path| path.strip_prefix(from).ok()) {
            self.0.path = Some(if rest.as_os_str().is_empty() { to.into() } else { to.join(rest) });
        }
        self
    }

    /// Names the file and the line of a record, unless another file is at fault.
    pub(crate) fn at(self, path: &Path, line: u64) -> Self {
        if self.0.path.is_some() { self } else { self.file(path).line(line) }
    }

    /// Says what the problem concerns, such as a model's name.
    pub(crate) fn about(mut self, subject: impl fmt::Display) -> Self {
        self.0.problem = format!("{subject}: {}", self.0.problem);
        self
    }

    pub(crate) fn short_of_memory(mut self, shortage: Shortage) -> Self {
        self.0.shortage = Some(shortage);
        self
    }

    pub(crate) fn shortage(&self) -> Option<Shortage> {
        self.0.shortage
    }

    pub(crate) fn of_kind(mut self, kind: ErrorKind) -> Self {
        self.0.kind = kind;
        self
    }

    /// Turns an error of data into one of usage, for a file that is configuration.
    pub(crate) fn into_usage(mut self) -> Self {
        if self.0.kind == ErrorKind::Data {
            self.0.kind = ErrorKind::Usage;
        }
        self
    }

    /// Whether this is bad data that showed within the first `lines` lines, or in none.
    pub(crate) fn is_in_first_lines(&self, lines: u64) -> bool {
        self.0.kind == ErrorKind::Data && self.0.line.is_none_or(|line| line <= lines)
    }

    pub(crate) fn is_closed_pipe(&self) -> bool {
        self.0.cause.as_ref().is_some_and(|cause| cause.kind() == io::ErrorKind::BrokenPipe)
    }
}
