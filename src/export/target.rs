//! The files of one export: the one that the user named, and lists of labels beside it.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use flate2::write::GzEncoder;
use tempfile::TempPath;

use crate::run::error::{Error, IoContext, Result};
use crate::store;

pub struct Targets {
    path: PathBuf,
    /// Whole, but still under their temporary names.
    written: Vec<(TempPath, PathBuf)>,
}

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

    pub fn main(&mut self, fill: impl FnOnce(&mut Target) -> Result<()>) -> Result<()> {
        match self.path.clone() {
            path if path == Path::new("-") => {
                write(io::stdout(), Path::new("standard output"), fill)
            }
            path if self.is_stream() => {
                write(File::create(&path).cannot("open", &path)?, &path, fill)
            }
            path => self.file(path, fill),
        }
    }

    /// A label a line, in `STEM.suffix`.
    pub fn labels(
        &mut self,
        suffix: &str,
        mut labels: impl Iterator<Item = Result<String>>,
    ) -> Result<()> {
        if self.is_stream() {
            return Err(Error::usage("this format has several files, so it cannot go to a stream")
                .remedy("name a file"));
        }
        let plain =
            if is_gzip(&self.path) { self.path.with_extension("") } else { self.path.clone() };
        self.file(plain.with_extension(suffix), |out| {
            labels.try_for_each(|label| out.write(label? + "\n"))
        })
    }

    fn file(&mut self, path: PathBuf, fill: impl FnOnce(&mut Target) -> Result<()>) -> Result<()> {
        let (file, name) = store::temporary_file(store::folder_of(&path))?.into_parts();
        write(&file, &path, fill)?;
        file.sync_all().cannot("write", &path)?;
        self.written.push((name, path));
        Ok(())
    }

    /// Returns the files, the main one first.
    pub fn finish(self) -> Result<Vec<PathBuf>> {
        // Labels without their main file are those of another export with this stem.
        let differs = |(new, path): &&(TempPath, PathBuf)| {
            path.exists() && std::fs::read(path).ok() != std::fs::read(new).ok()
        };
        if let Some((_, path)) = self.written.iter().filter(|_| !self.path.exists()).find(differs) {
            return Err(Error::usage("this file has other labels, so it is not replaced")
                .file(path)
                .remedy("choose another name for the export, or remove it"));
        }
        let name = |(file, path): (TempPath, PathBuf)| {
            file.persist(&path).map_err(|cause| cause.error).cannot("write", &path).map(|()| path)
        };
        let mut files: Vec<PathBuf> = self.written.into_iter().map(name).collect::<Result<_>>()?;
        files.sort_by_key(|file| *file != self.path);
        Ok(files)
    }
}

fn is_gzip(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "gz")
}

fn write(
    file: impl Write + Send,
    path: &Path,
    fill: impl FnOnce(&mut Target) -> Result<()>,
) -> Result<()> {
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
