//! The one error type: what kind of trouble, where, and what to do about it.

#[cfg(feature = "train")]
mod building;

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::redaction::{printable, without_secrets};

pub const FREE_DISK: &str = "free some disk space";

/// The result of anything in semspace that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// The kind of an [`Error`]. Each has its own exit code on the command line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The machine failed us: a full disk, a folder that cannot be written.
    Failure,
    /// Wrong usage or configuration.
    Usage,
    /// Input data that cannot be read, or a word that a model lacks.
    Data,
    /// An artifact or another of semspace's own files is damaged.
    Damaged,
    /// Another build holds the lock, or this one was told to stop.
    TryAgain,
    /// A build did not pass one of its pipeline's gates.
    Gate,
}

/// A failure, with its file, its line and its remedy where they are known.
///
/// ```
/// let error = semspace::Artifact::open("missing.ssm").unwrap_err();
/// assert_eq!(error.kind(), semspace::ErrorKind::Usage);
/// assert_eq!(error.path(), Some("missing.ssm".as_ref()));
/// ```
#[derive(Debug)]
pub struct Error(Box<Details>);

/// The contents of an [`Error`], in the form in which a cluster's worker sends them.
#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Details {
    kind: ErrorKind,
    path: Option<PathBuf>,
    line: Option<u64>,
    problem: String,
    remedy: Option<String>,
    shortage: Option<Shortage>,
    #[serde(skip)]
    cause: Option<io::Error>,
}

/// How the memory budget fell short.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) enum Shortage {
    /// A budget of this many bytes would do.
    Below(u64),
    /// A record is longer than a worker may hold, by how much is not known.
    LongRecord,
}

impl Error {
    /// What kind of trouble this is.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The file at fault.
    pub fn path(&self) -> Option<&Path> {
        self.0.path.as_deref()
    }

    pub(crate) fn new(kind: ErrorKind, problem: impl Into<String>) -> Self {
        Self::with_problem(kind, problem.into())
    }

    fn with_problem(kind: ErrorKind, problem: String) -> Self {
        Self(Box::new(Details {
            kind,
            path: None,
            line: None,
            problem,
            remedy: None,
            shortage: None,
            cause: None,
        }))
    }

    pub(crate) fn usage(problem: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, problem)
    }

    pub(crate) fn data(problem: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, problem)
    }

    pub(crate) fn damaged(path: &Path, problem: impl fmt::Display) -> Self {
        Self::new(ErrorKind::Damaged, format!("the file is damaged: {problem}"))
            .file(path)
            .remedy("copy it again from its source, or rebuild it")
    }

    pub(crate) fn io(action: &str, path: &Path, cause: io::Error) -> Self {
        use io::ErrorKind::*;
        let (kind, remedy) = match cause.kind() {
            NotFound | IsADirectory | NotADirectory => (ErrorKind::Usage, Some("check the path")),
            StorageFull | QuotaExceeded => (ErrorKind::Failure, Some(FREE_DISK)),
            PermissionDenied | ReadOnlyFilesystem => {
                (ErrorKind::Failure, Some("check its permissions"))
            }
            FileTooLarge => (ErrorKind::Failure, Some("raise `ulimit -f`, or use another disk")),
            // Only its text survives in the errors of some libraries.
            _ if cause.to_string().contains(&format!("(os error {})", libc::EMFILE)) => {
                (ErrorKind::Failure, Some("raise `ulimit -n`"))
            }
            _ => (ErrorKind::Failure, None),
        };
        let mut error = Self::new(kind, format!("cannot {action}: {cause}")).file(path);
        error.0.remedy = remedy.map(str::to_owned);
        error.0.cause = Some(cause);
        error
    }

    /// Names the file at fault, unless one is named already.
    pub(crate) fn file(mut self, path: impl AsRef<Path>) -> Self {
        self.0.path.get_or_insert_with(|| path.as_ref().to_owned());
        self
    }

    /// Names the line at fault, unless one is named already.
    pub(crate) fn line(mut self, line: u64) -> Self {
        self.0.line.get_or_insert(line);
        self
    }

    pub(crate) fn remedy(mut self, remedy: impl Into<String>) -> Self {
        self.0.remedy = Some(remedy.into());
        self
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let shown = |text: &str| printable(&without_secrets(text)).into_owned();
        match (self.path().map(|path| shown(&path.to_string_lossy())), self.0.line) {
            (Some(path), Some(line)) => write!(f, "{path}:{line}: ")?,
            (Some(path), None) => write!(f, "{path}: ")?,
            (None, Some(line)) => write!(f, "line {line}: ")?,
            (None, None) => {}
        }
        f.write_str(&shown(&self.0.problem))?;
        if let Some(remedy) = &self.0.remedy {
            write!(f, "\n  fix: {}", shown(remedy))?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Adds the action and the path to an I/O error.
pub trait IoContext<T> {
    fn cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::io(action, path.as_ref(), cause))
    }
}

/// The remedy for an unknown name: the likely one, or else all that there are.
pub fn suggest<'a>(unknown: &str, known: impl IntoIterator<Item = &'a str>) -> String {
    let known: Vec<&str> = known.into_iter().collect();
    let likeness = |name: &str| strsim::jaro_winkler(&unknown.to_lowercase(), name);
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(best) if likeness(best) > 0.8 => format!("did you mean `{best}`?"),
        Some(_) => format!("choose from {}", known.join(", ")),
        None => "there is none to choose from; define it first".to_owned(),
    }
}
