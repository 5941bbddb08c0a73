//! Walks a tar or zip archive, and sends its members' names and bytes to the thread that reads them.

use std::fs::File;
use std::io::{self, ErrorKind, Read};
use std::path::Path;

use super::{ArchiveKind, Message, Package, Walker};
use crate::input::stream::Stream;
use crate::run::budget::{ByteSize, MIB};
use crate::run::error::{Error, IoContext, Result};

/// The most bytes of a member that one message carries.
const PART: usize = 256 << 10;

/// A zip file may hold this many times its own size, which no real text comes near, or else this much.
const MAX_EXPANSION: u64 = 200;
const ALWAYS_ALLOWED: u64 = 256 * MIB as u64;

pub type Zip = zip::ZipArchive<io::BufReader<File>>;

/// Reads a zip file's directory, and refuses one that would expand past the limit.
pub fn open_zip(stream: &mut Stream, scratch: &Path) -> Result<Zip> {
    let file = stream.as_file(scratch)?;
    let path = &stream.path;
    let packed = file.metadata().cannot("read", path)?.len();
    let zip =
        Zip::new(io::BufReader::new(file)).map_err(|cause| broken(path, cause.into(), None))?;
    let sizes = (0..zip.len()).filter_map(|index| Some(zip.by_index_data(index).ok()?.size()));
    let unpacked = sizes.fold(0, u64::saturating_add);
    if unpacked > ALWAYS_ALLOWED.max(MAX_EXPANSION * packed) {
        let unpacked = ByteSize(unpacked);
        return Err(Error::data(format!(
            "this would expand to {unpacked}, and a zip file may hold only {MAX_EXPANSION} times its size"
        ))
        .file(path)
        .remedy("if it is the right file, unpack it first"));
    }
    Ok(zip)
}

impl Package {
    /// The kind of document that a stream is. None if it is no zip file, or only an archive.
    pub fn of(stream: &mut Stream, scratch: &Path) -> Result<Option<Self>> {
        if ArchiveKind::detect(&stream.head) != Some(ArchiveKind::Zip) {
            return Ok(None);
        }
        let mut zip = open_zip(stream, scratch)?;
        let mut media_type = String::new();
        if let Ok(member) = zip.by_name("mimetype") {
            // A member of this name that is no text only means that this is an archive.
            let _ = member.take(100).read_to_string(&mut media_type);
        }
        let has = |name: &str| zip.index_for_name(name).is_some();
        Ok(Some(match media_type.trim() {
            "application/vnd.oasis.opendocument.spreadsheet" => Self::Ods,
            "application/epub+zip" => Self::Other("an e-book"),
            other if other.starts_with("application/") => {
                Self::Other("an office document other than ods")
            }
            _ if !has("[Content_Types].xml") => return Ok(None),
            _ if has("xl/workbook.xml") => Self::Xlsx,
            _ if has("word/document.xml") || has("word/document2.xml") => Self::Docx,
            _ => Self::Other("an office document other than xlsx or docx"),
        }))
    }
}

fn broken(path: &Path, cause: io::Error, offset: Option<u64>) -> Error {
    cause.downcast().unwrap_or_else(|cause| {
        let location = offset
            .map(|offset| format!(" at or shortly before byte offset {offset}"))
            .unwrap_or_default();
        Error::data(format!("the archive is cut short, corrupt or encrypted{location} ({cause})"))
            .file(path)
            .remedy("download or pack it again")
    })
}

impl Walker {
    pub(super) fn walk(&self, kind: ArchiveKind, mut stream: Stream, scratch: &Path) -> Result<()> {
        match kind {
            ArchiveKind::Tar => self.tar(stream),
            ArchiveKind::Zip => self
                .zip(open_zip(&mut stream, scratch)?)
                .map_err(|cause| broken(&self.path, cause, None)),
        }
    }

    fn send(&self, message: Message) -> io::Result<()> {
        self.sender.send(Ok(message)).map_err(|_| ErrorKind::BrokenPipe.into())
    }

    /// Sends a member's name, and says whether the member is chosen.
    fn announce(&self, name: &str) -> io::Result<bool> {
        let name = name.trim_start_matches("./").to_owned();
        let is_chosen = (self.is_chosen)(&name);
        self.send(if is_chosen { Message::Chosen(name) } else { Message::Unchosen(name) })
            .map(|()| is_chosen)
    }

    /// Sends a member's bytes in parts. Fewer than `len` bytes mean that the archive is cut short.
    fn pass_on(&self, mut member: impl Read, mut len: u64) -> io::Result<()> {
        loop {
            let mut part = Vec::with_capacity(PART.min(len as usize + 1));
            let read = member.by_ref().take(PART as u64).read_to_end(&mut part)?;
            len = len.saturating_sub(read as u64);
            if read == 0 && len > 0 {
                return Err(ErrorKind::UnexpectedEof.into());
            }
            self.send(Message::Part(part))?;
            if read == 0 {
                return Ok(());
            }
        }
    }

    fn tar(&self, stream: Stream) -> Result<()> {
        let mut archive = tar::Archive::new(stream);
        let mut walk = || {
            for entry in archive.entries()? {
                let entry = entry?;
                let name = String::from_utf8_lossy(&entry.path_bytes()).into_owned();
                let len = entry.size();
                let kind = entry.header().entry_type();
                if kind.is_symlink() || kind.is_hard_link() {
                    self.send(Message::Unchosen(name))?;
                } else if (kind.is_file() || kind.is_gnu_sparse()) && self.announce(&name)? {
                    self.pass_on(entry, len)?;
                }
            }
            Ok(())
        };
        let walked = walk();
        // An archive ends with two blocks of zeros, of which the walk took one. Reading on also
        // checks the compressed stream's checksum.
        let mut stream = archive.into_inner();
        let rest = walked.and_then(|()| io::copy(&mut stream, &mut io::sink()));
        let rest = rest
            .and_then(|len| if len == 0 { Err(ErrorKind::UnexpectedEof.into()) } else { Ok(()) });
        rest.map_err(|cause| broken(&self.path, cause, Some(self.position.get())))
    }

    /// Walks the members in the order of their names, as a folder is read.
    fn zip(&self, mut archive: Zip) -> io::Result<()> {
        let names = archive.file_names().map(|name| name.map(|name| name.into_owned()));
        let mut names = Vec::from_iter(names.collect::<Result<Vec<_>, _>>()?.into_iter().zip(0..));
        names.sort_by(|(a, _), (b, _)| Path::new(a).cmp(Path::new(b)));
        for (name, index) in names {
            if !name.ends_with('/') && self.announce(&name)? {
                let member = archive.by_index(index)?;
                let len = member.size();
                let offset = member.header_start();
                self.position.set(offset + member.compressed_size());
                let locate =
                    |cause| io::Error::other(format!("{name}, from byte offset {offset}: {cause}"));
                self.pass_on(member, len).map_err(locate)?;
            }
        }
        Ok(())
    }
}
