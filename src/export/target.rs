//! The files of one export: the one that the user named, and lists of labels beside it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use tempfile::TempPath;

use crate::input::stream::{Allowance, Stream};
use crate::run::error::{Error, IoContext, Result};
use crate::store;

pub struct Targets {
    path: PathBuf,
    written: Vec<Written>,
}

/// A file that is whole, but still has its temporary name.
struct Written {
    temporary: TempPath,
    path: PathBuf,
}

/// Writes the contents of one file. It is called once.
type Fill<'a> = dyn FnMut(&mut Target) -> Result<()> + 'a;

pub struct Target<'a> {
    pub bytes: &'a mut (dyn Write + Send),
    pub path: &'a Path,
}

impl Target<'_> {
    pub fn write(&mut self, bytes: impl AsRef<[u8]>) -> Result<()> {
        self.bytes.write_all(bytes.as_ref()).cannot("write", self.path)
    }
}

impl Targets {
    pub fn new(path: &Path, artifact: &Path) -> Result<Self> {
        store::check_destination(path, artifact)?;
        let refuse =
            |problem: &str, remedy: &str| Err(Error::usage(problem).file(path).remedy(remedy));
        match path.extension().and_then(|extension| extension.to_str()) {
            Some("bz2" | "xz" | "zst" | "zip") => refuse(
                "only gzip can be written",
                "end the name in .gz, or write to `-` and pipe it",
            ),
            Some("ssm") => refuse(
                "this is the name of an artifact",
                "give the artifact first, and then the file to write",
            ),
            _ => Ok(Self { path: path.to_owned(), written: Vec::new() }),
        }
    }

    fn is_stream(&self) -> bool {
        self.path == Path::new("-") || self.path.metadata().is_ok_and(|file| !file.is_file())
    }

    /// Writes the file or the stream that the user named.
    pub fn main(&mut self, fill: &mut Fill) -> Result<()> {
        let path = self.path.clone();
        if path == Path::new("-") {
            write(&mut io::stdout(), Path::new("standard output"), fill)
        } else if self.is_stream() {
            write(&mut File::create(&path).cannot("open", &path)?, &path, fill)
        } else {
            self.file(path, fill)
        }
    }

    /// Writes a label a line to `STEM.suffix`, beside the main file.
    pub fn labels(
        &mut self,
        suffix: &str,
        mut labels: impl Iterator<Item = Result<String>>,
    ) -> Result<()> {
        if self.is_stream() {
            return Err(Error::usage("this format has several files, so it cannot go to a stream")
                .remedy("name a file"));
        }
        self.file(labels_of(&self.path, suffix), &mut |out| {
            labels.try_for_each(|label| out.write(label? + "\n"))
        })
    }

    fn file(&mut self, path: PathBuf, fill: &mut Fill) -> Result<()> {
        let (mut file, temporary) = store::temporary_file(store::folder_of(&path))?.into_parts();
        write(&mut file, &path, fill)?;
        file.sync_all().cannot("write", &path)?;
        self.written.push(Written { temporary, path });
        Ok(())
    }

    /// Another export beside this one, whose labels are in this file too.
    fn other_user_of(&self, labels: &Path) -> Option<PathBuf> {
        let stem = labels.with_extension("").with_extension("");
        let siblings = store::folder_of(labels).read_dir().ok()?.flatten();
        let others = siblings.map(|entry| labels.with_file_name(entry.file_name()));
        others.filter(|it| *it != self.path && it.is_file() && labels_of(it, "") == stem).find(
            |other| {
                let suffixes =
                    Stream::open(other, Allowance::ONE_THREAD).map(|it| label_suffixes(&it.head));
                other != labels
                    && suffixes.unwrap_or_default().iter().any(|it| labels_of(other, it) == labels)
            },
        )
    }

    /// Gives the files their names, unless that would replace another export's labels. Returns them, the main
    /// one first.
    pub fn finish(self) -> Result<Vec<PathBuf>> {
        let differs = |Written { temporary, path }: &&Written| {
            *path != self.path
                && path.exists()
                && std::fs::read(path).ok() != std::fs::read(temporary).ok()
        };
        for Written { path: labels, .. } in self.written.iter().filter(differs) {
            let problem = match self.other_user_of(labels) {
                Some(other) => format!(
                    "{} needs these other labels, so they are not replaced",
                    other.display()
                ),
                None if self.path.exists() => continue,
                // Labels without their main file are those of another export with this stem.
                None => "this file has other labels, so it is not replaced".into(),
            };
            return Err(Error::usage(problem)
                .file(labels)
                .remedy("choose another name for the export, or remove the earlier one"));
        }
        let mut files = Vec::new();
        for Written { temporary, path } in self.written {
            temporary.persist(&path).map_err(|cause| cause.error).cannot("write", &path)?;
            files.push(path);
        }
        files.sort_by_key(|file| *file != self.path);
        Ok(files)
    }
}

fn labels_of(export: &Path, suffix: &str) -> PathBuf {
    let plain = if is_gzip(export) { export.with_extension("") } else { export.into() };
    plain.with_extension(suffix)
}

/// The suffixes of the label files that go with an export that starts with these bytes.
fn label_suffixes(head: &[u8]) -> &'static [&'static str] {
    let is_number = |cell: &[u8]| {
        str::from_utf8(cell).is_ok_and(|it| it.contains('.') && it.parse::<f32>().is_ok())
    };
    if head.starts_with(b"\x93NUMPY")
        || head.get(8..).is_some_and(|it| it.starts_with(b"{\"embeddings\""))
    {
        &["vocab.txt"]
    } else if head.starts_with(b"%%MatrixMarket") {
        &["rows.txt", "columns.txt"]
    } else if head.split(|byte| b"\t\n".contains(byte)).next().is_some_and(is_number) {
        &["metadata.tsv"]
    } else {
        &[]
    }
}

fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gz")
}

fn write(file: &mut (dyn Write + Send), path: &Path, fill: &mut Fill) -> Result<()> {
    let mut file = BufWriter::with_capacity(1 << 16, file);
    if is_gzip(path) {
        let mut gzip = GzEncoder::new(&mut file, flate2::Compression::default());
        fill(&mut Target { bytes: &mut gzip, path })?;
        gzip.finish().cannot("write", path)?;
    } else {
        fill(&mut Target { bytes: &mut file, path })?;
    }
    file.flush().cannot("write", path)
}
