//! The members of tar and zip archives, streamed and never unpacked.
//!
//! The libraries' readers borrow from their archive, so a thread of its own walks the archive and sends
//! what it finds through a channel.

#[cfg_attr(not(feature = "readers"), path = "absent.rs")]
mod walk;

use std::io::{self, Cursor, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};
use std::sync::{Arc, Mutex};

#[cfg(feature = "readers")]
pub use self::walk::{Zip, open_zip};
use super::compression::Bytes;
use super::stream::{Allowance, Position, Stream};
use crate::run::error::{Error, IoContext, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ArchiveKind {
    Tar,
    Zip,
}

impl ArchiveKind {
    pub fn detect(head: &[u8]) -> Option<Self> {
        if head.starts_with(b"PK\x03\x04") {
            return Some(Self::Zip);
        }
        head.get(257..263)
            .filter(|magic| matches!(*magic, b"ustar\0" | b"ustar "))
            .map(|_| Self::Tar)
    }
}

/// A document that is a zip file on the inside.
#[derive(Clone, Copy, PartialEq, Eq)]
#[cfg_attr(not(feature = "readers"), allow(dead_code))]
pub enum Package {
    Xlsx,
    Ods,
    Docx,
    /// One that is not read. The string says what it is.
    Other(&'static str),
}

/// A member of an archive by its name, with its bytes if it was chosen.
pub enum Member {
    Chosen(String, Bytes),
    Unchosen(String),
}

/// What the walking thread sends to the reading thread.
enum Message {
    Chosen(String),
    Unchosen(String),
    /// The next bytes of the chosen member. An empty part ends the member.
    Part(Vec<u8>),
    End,
}

type Inbox = Arc<Mutex<Receiver<Result<Message>>>>;
/// Says by a member's name whether it is to be read.
type Chooser = Box<dyn Fn(&str) -> bool + Send>;

/// Chooses the members that match one of the globs, or all if there are none, but no hidden one.
/// A glob without a `/` is matched against the last part of a name.
pub fn chooser(globs: &[String]) -> Result<Chooser> {
    let compile = |glob: &String| {
        glob::Pattern::new(glob)
            .map_err(|cause| Error::usage(format!("`{glob}` is not a valid glob: {cause}")))
    };
    let globs: Vec<glob::Pattern> = globs.iter().map(compile).collect::<Result<_>>()?;
    Ok(Box::new(move |name| {
        let matches = |glob: &glob::Pattern| {
            let last = name.rsplit('/').next().filter(|_| !glob.as_str().contains('/'));
            glob.matches(last.unwrap_or(name)) || Path::new(name).starts_with(glob.as_str())
        };
        let is_hidden =
            name.split('/').any(|part| part.starts_with('.') && part != ".." || part == "__MACOSX");
        !is_hidden && (globs.is_empty() || globs.iter().any(matches))
    }))
}

/// Opens a file or, if it is an archive, its single chosen member: the one that `glob` matches, or else
/// the only one that is no read-me or licence. Also returns how far the file itself has been read.
pub fn only_file(
    path: &Path,
    glob: Option<&str>,
    allowance: Allowance,
    scratch: &Path,
) -> Result<(Stream, Position)> {
    let stream = Stream::open(path, allowance)?;
    let Some(kind) = ArchiveKind::detect(&stream.head) else {
        let position = stream.position.clone();
        return Ok((stream, position));
    };
    if !path.is_file() {
        return Err(Error::usage("an archive is read twice, so it must be a file")
            .file(stream.path)
            .remedy("save it first"));
    }
    let mut members = Members::open(kind, stream, Box::new(|_| false), scratch)?;
    let mut names = Vec::new();
    while let Some(Member::Unchosen(name)) = members.next()? {
        names.push(name);
    }
    let is_chosen = chooser(&Vec::from_iter(glob.map(str::to_owned)))?;
    let is_notice =
        |name: &str| ["readme", "licen"].iter().any(|notice| name.to_lowercase().contains(notice));
    let chosen = Vec::from_iter(
        names.iter().filter(|name| is_chosen(name) && (glob.is_some() || !is_notice(name))),
    );
    let [name] = chosen[..] else {
        let problem =
            format!("one member of this archive is needed, and {} are chosen", chosen.len());
        let remedy = format!("set `member` to one of {:?}", &names[..names.len().min(10)]);
        return Err(Error::usage(problem).file(path).remedy(remedy));
    };
    let stream = Stream::open(path, allowance)?;
    let wanted = name.clone();
    let position = stream.position.clone();
    let memory = stream.memory;
    let mut members = Members::open(kind, stream, Box::new(move |name| name == wanted), scratch)?;
    while let Some(member) = members.next()? {
        if let Member::Chosen(name, bytes) = member {
            let mut stream =
                Stream::new(&path.join(name.trim_start_matches('/')), bytes, allowance)?;
            stream.memory += memory;
            return Ok((stream, position));
        }
    }
    Err(Error::data(format!("{name:?} is not a regular file"))
        .file(path)
        .remedy("set `member` to another"))
}

/// The members of one archive, in order.
pub struct Members {
    inbox: Inbox,
}

impl Members {
    /// Starts to walk an archive. A zip file that cannot be read in place is copied to the folder
    /// `scratch`.
    pub fn open(
        kind: ArchiveKind,
        stream: Stream,
        is_chosen: Chooser,
        scratch: &Path,
    ) -> Result<Self> {
        let (sender, receiver) = sync_channel(2);
        let path = stream.path.clone();
        let scratch = scratch.to_owned();
        let walker =
            Walker { sender, is_chosen, path: path.clone(), position: stream.position.clone() };
        let walk = move || {
            let outcome = walker.walk(kind, stream, &scratch);
            // This fails only if the reader has gone, and then nobody needs the outcome.
            let _ = walker.sender.send(outcome.map(|()| Message::End));
        };
        std::thread::Builder::new().spawn(walk).cannot("start a thread to read", path)?;
        Ok(Self { inbox: Arc::new(Mutex::new(receiver)) })
    }

    /// The next member. Whatever was left unread of the one before is passed over.
    pub fn next(&mut self) -> Result<Option<Member>> {
        loop {
            return match receive(&self.inbox)? {
                Message::Part(_) => continue,
                Message::Unchosen(name) => Ok(Some(Member::Unchosen(name))),
                Message::Chosen(name) => {
                    let bytes =
                        MemberBytes { inbox: Some(self.inbox.clone()), part: Cursor::default() };
                    Ok(Some(Member::Chosen(name, Box::new(bytes))))
                }
                Message::End => Ok(None),
            };
        }
    }
}

fn receive(inbox: &Inbox) -> Result<Message> {
    let message = inbox.lock().expect("no reader panicked").recv();
    message.unwrap_or_else(|_| Err(Error::data("the archive cannot be read to its end")))
}

struct MemberBytes {
    /// None once the member has ended.
    inbox: Option<Inbox>,
    part: Cursor<Vec<u8>>,
}

impl Read for MemberBytes {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.part.read(buffer)?;
        let Some(inbox) = self.inbox.as_ref().filter(|_| read == 0 && !buffer.is_empty()) else {
            return Ok(read);
        };
        match receive(inbox).map_err(io::Error::other)? {
            Message::Part(part) if part.is_empty() => self.inbox = None,
            Message::Part(part) => self.part = Cursor::new(part),
            _ => return Err(ErrorKind::UnexpectedEof.into()),
        }
        self.part.read(buffer)
    }
}

/// The state of the thread that walks an archive.
struct Walker {
    sender: SyncSender<Result<Message>>,
    is_chosen: Chooser,
    path: PathBuf,
    position: Position,
}
