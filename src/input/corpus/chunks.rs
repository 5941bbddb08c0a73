//! Reads one input file, or each member of an archive, into chunks.

use std::path::{Path, PathBuf};

use super::reader::{Boundary, Opened, Pause, Piece, Reader};
use super::{Events, Limits, Options, Origin, Part, skip_unreadable};
use crate::input::archive::{self, ArchiveKind, Member, Members, Package};
use crate::input::foreign;
use crate::input::strays::{self, Stray};
use crate::input::stream::{HEAD, Position, Storage, Stream};
use crate::run::Run;
use crate::run::budget::MIB;
use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};

/// What a member of an archive weighs in a chunk, apart from its text.
const PIECE_BYTES: usize = 512;

/// A unit of work: part of a large file, or several small members of an archive.
#[derive(Default)]
pub struct Chunk {
    pieces: Vec<Piece>,
    skipped: Ledger,
    /// How many bytes of the file itself were read for this chunk.
    pub advance: u64,
    /// Set if live input is silent after this chunk.
    pub pause: Option<Pause>,
}

impl Chunk {
    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.pieces.iter().map(Piece::origin)
    }

    /// The chunk's last file, if that file's last part of this kind goes on in the next chunk.
    pub fn ends_within(&self, part: Part) -> Option<&Path> {
        self.pieces.last()?.ends_within(part)
    }

    pub fn newlines(&self) -> u64 {
        self.pieces.iter().map(|piece| piece.newlines).sum()
    }

    pub fn parse(&self, events: &mut dyn Events) -> Result<Ledger> {
        let mut ledger = self.skipped.clone();
        for piece in &self.pieces {
            ledger.merge(piece.parse(events)?);
        }
        Ok(ledger)
    }
}

/// The chunks of one file, in order.
pub struct Chunks {
    pub path: PathBuf,
    /// The memory that decompressing or converting the file takes.
    pub memory: usize,
    options: Options,
    limits: Limits,
    /// An archive, until its first member is asked for.
    unopened: Option<(ArchiveKind, Stream)>,
    members: Option<Members>,
    /// Whether the user gives globs for the members, and none has matched so far.
    lacks_match: bool,
    /// The name of the last member that was not chosen, as an example for an error.
    last_unchosen: String,
    reader: Option<Reader>,
    position: Position,
    /// How much of `position` the earlier chunks have reported as their `advance`.
    reported: u64,
}

impl Chunks {
    /// Tells the format of a single file at once, so that what is unclear shows before any work.
    pub fn open(mut stream: Stream, options: &Options, limits: Limits) -> Result<Opened<Self>> {
        let path = stream.path.clone();
        let position = stream.position.clone();
        let mut memory = stream.memory;
        let mut unopened = None;
        let mut reader = None;
        if let Some(kind) = ArchiveKind::detect(&stream.head)
            && Package::of(&mut stream, &limits.scratch)?.is_none()
        {
            // A member may be compressed too.
            memory += 10 * MIB;
            unopened = Some((kind, stream));
        } else {
            match Reader::open(stream, None, options, &limits).map_err(|error| error.file(&path))? {
                Opened::Readable(opened) => memory = memory.max(reader.insert(opened).memory()),
                Opened::Unreadable(kind) => return Ok(Opened::Unreadable(kind)),
            }
        }
        let options = options.clone();
        let lacks_match = unopened.is_some() && !options.members.is_empty();
        Ok(Opened::Readable(Self {
            path,
            memory,
            options,
            limits,
            unopened,
            members: None,
            lacks_match,
            last_unchosen: String::new(),
            reader,
            position,
            reported: 0,
        }))
    }

    /// Where the text of a single file comes from. None for an archive that has yet to be read.
    pub fn origin(&self) -> Option<&Origin> {
        self.reader.as_ref().map(Reader::origin)
    }

    /// Whether the file is uncompressed text, so that its start can be read without its end.
    pub fn is_bare_text(&self) -> bool {
        self.memory == 0 && self.reader.is_some()
    }

    /// How the file is stored, if it can be read in ranges.
    pub fn storage(&self) -> Option<Storage> {
        self.reader.as_ref()?.storage()
    }

    pub fn boundary_near(&self, byte: u64) -> Option<Boundary> {
        self.reader.as_ref()?.boundary_near(byte)
    }

    /// The chunks between two of the file's boundaries. None stands for its start, or its end.
    pub fn between(mut self, ends: [Option<Boundary>; 2]) -> Result<Self> {
        if let Some(reader) = &mut self.reader {
            self.position = reader.restrict(ends, &self.limits)?;
            self.reported = self.position.get().saturating_sub(HEAD as u64);
        }
        Ok(self)
    }

    /// A length that no record passes, found without holding any.
    pub fn longest_record(mut self, run: &Run) -> Result<usize> {
        let mut longest = 0;
        loop {
            if let Some(reader) = self.reader.take() {
                longest = longest.max(reader.longest_record(run)?);
            }
            if !self.next_member(&mut Ledger::default())? {
                return Ok(longest);
            }
        }
    }

    fn chunk(&mut self) -> Result<Option<Chunk>> {
        let mut chunk = Chunk::default();
        let mut len = 0;
        while len < self.limits.chunk / 2 && chunk.pause.is_none() {
            if let Some(reader) = &mut self.reader {
                if let Some(piece) = reader.piece(&self.limits)? {
                    len += piece.len() + PIECE_BYTES;
                    chunk.pause = reader.pause();
                    chunk.pieces.push(piece);
                } else {
                    self.reader = None;
                }
            } else if !self.next_member(&mut chunk.skipped)? {
                break;
            }
        }
        let position = self.position.get().max(self.reported);
        chunk.advance = position - self.reported;
        self.reported = position;
        Ok((!chunk.pieces.is_empty() || !chunk.skipped.events.is_empty()).then_some(chunk))
    }

    /// The kind of stray that a member is, if it is to be skipped. An archive is read in one pass, so
    /// its logs are never skipped, and only `members` can say that its scripts or notices are the
    /// corpus.
    fn stray(&self, member: &Path) -> Option<Stray> {
        let stray = Stray::of(member).filter(|&stray| stray != Stray::Log)?;
        let is_chosen = |glob: &String| Stray::of(Path::new(glob)) == Some(stray);
        (!self.options.members.iter().any(is_chosen)).then_some(stray)
    }

    /// Opens or skips the next member, and says whether there was one.
    fn next_member(&mut self, skipped: &mut Ledger) -> Result<bool> {
        if let Some((kind, stream)) = self.unopened.take() {
            let wanted = archive::chooser(&self.options.members)?;
            self.members = Some(Members::open(kind, stream, wanted, &self.limits.scratch)?);
        }
        match self.members.as_mut().map(Members::next).transpose()?.flatten() {
            Some(Member::Chosen(name, bytes)) => {
                self.lacks_match = false;
                let path = self.path.join(name.trim_start_matches('/'));
                let within = Path::new("/").join(&name);
                if let Some(stray) = self.stray(&within) {
                    skipped.skip_file(&within, stray.describe());
                    return Ok(true);
                }
                // A nested archive is not worth copying to see whether it is a document.
                if strays::ending(&within) == "zip" {
                    skipped.skip_file(&within, foreign::ARCHIVE);
                    return Ok(true);
                }
                let stream = Stream::new(&path, bytes, self.limits.allowance)?;
                match Reader::open(stream, Some(&name), &self.options, &self.limits)
                    .map_err(|error| error.file(&path))?
                {
                    Opened::Readable(reader) if self.options.finds_no_fields(reader.origin()) => {
                        skipped.skip_file(&within, strays::NO_FIELDS)
                    }
                    Opened::Readable(reader) => self.reader = Some(reader),
                    Opened::Unreadable(kind) => skip_unreadable(&within, kind, skipped),
                }
            }
            Some(Member::Unchosen(name)) => {
                skipped.record(Event::UnchosenMembers, 1, None, &name);
                self.last_unchosen = name;
            }
            None => {
                self.members = None;
                if !std::mem::take(&mut self.lacks_match) {
                    return Ok(false);
                }
                let remedy = format!(
                    "a glob must match a member's whole name, such as {:?}",
                    self.last_unchosen
                );
                return Err(Error::usage("`members` matches nothing in this archive")
                    .file(&self.path)
                    .remedy(remedy));
            }
        }
        Ok(true)
    }
}

impl Iterator for Chunks {
    type Item = Result<Chunk>;

    fn next(&mut self) -> Option<Self::Item> {
        self.chunk().transpose()
    }
}
