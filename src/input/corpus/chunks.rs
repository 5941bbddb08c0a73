//! Reads one input file, or each member of an archive, into chunks.

use std::path::{Path, PathBuf};

use super::reader::{Opened, Piece, Reader};
use super::{Events, Limits, Options, Origin, Part, skip_unreadable};
use crate::input::archive::{self, Member, Members};
use crate::input::strays::{self, Stray};
use crate::input::stream::{Position, Stream};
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
    /// Whether live input is silent after it. If so, the largest part that is known to end with it.
    pub pause: Option<Option<Part>>,
}

impl Chunk {
    pub fn origins(&self) -> impl Iterator<Item = &Origin> {
        self.pieces.iter().map(Piece::origin)
    }

    /// Its last file, if the last part of this kind goes on in the next chunk.
    pub fn ends_within(&self, part: Part) -> Option<&Path> {
        self.pieces.last()?.ends_within(part)
    }

    pub fn parse(&self, events: &mut impl Events) -> Result<Ledger> {
        let mut ledger = self.skipped.clone();
        for piece in &self.pieces {
            ledger.merge(piece.parse(events)?);
        }
        Ok(ledger)
    }
}

pub struct Chunks {
    pub path: PathBuf,
    /// What decompressing the file takes.
    pub memory: usize,
    options: Options,
    limits: Limits,
    /// An archive, until its first member is asked for.
    unopened: Option<(archive::Kind, Stream)>,
    members: Option<Members>,
    /// The name of a member that `members` did not choose, until it chooses one.
    unmatched: Option<Option<String>>,
    reader: Option<Reader>,
    position: Position,
    reported: u64,
}

impl Chunks {
    /// Tells the format of a single file at once, so that what is unclear shows before any work.
    pub fn open(stream: Stream, options: &Options, limits: Limits) -> Result<Opened<Self>> {
        let path = stream.path.clone();
        let position = stream.position.clone();
        let mut memory = stream.memory;
        let mut unopened = None;
        let mut reader = None;
        if let Some(kind) = archive::Kind::detect(&stream.head) {
            // A member may be compressed too.
            memory += 10 * MIB;
            unopened = Some((kind, stream));
        } else {
            match Reader::open(stream, None, options, &limits).map_err(|error| error.file(&path))? {
                Opened::Readable(opened) => reader = Some(opened),
                Opened::Unreadable(kind) => return Ok(Opened::Unreadable(kind)),
            }
        }
        let (options, unmatched) = (
            options.clone(),
            unopened.as_ref().map(|_| None).filter(|_| !options.members.is_empty()),
        );
        Ok(Opened::Readable(Self {
            path,
            memory,
            options,
            limits,
            unopened,
            members: None,
            unmatched,
            reader,
            position,
            reported: 0,
        }))
    }

    /// Of a single file.
    pub fn origin(&self) -> Option<&Origin> {
        self.reader.as_ref().map(Reader::origin)
    }

    /// Whether it is a single text, as it is, so that its start can be read without its end.
    pub fn is_bare_text(&self) -> bool {
        self.memory == 0 && self.reader.as_ref().is_some_and(|it| it.share_read().is_none())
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
                let piece = reader.piece(&self.limits)?;
                if let (Some(share), None) = (reader.share_read(), &self.members) {
                    let size = self.path.metadata().map_or(0, |metadata| metadata.len());
                    self.position.set((share * size as f64) as u64);
                }
                len += piece.as_ref().map_or(0, |piece| piece.len() + PIECE_BYTES);
                chunk.pause = reader.pause().filter(|_| piece.is_some());
                self.reader.take_if(|_| piece.is_none());
                chunk.pieces.extend(piece);
            } else if !self.next_member(&mut chunk.skipped)? {
                break;
            }
        }
        let position = self.position.get().max(self.reported);
        chunk.advance = position - std::mem::replace(&mut self.reported, position);
        Ok((!chunk.pieces.is_empty() || !chunk.skipped.events.is_empty()).then_some(chunk))
    }

    /// An archive is read in one pass, so only `members` can say that its logs or scripts are the corpus.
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
            Some(Member::Wanted(name, bytes)) => {
                self.unmatched = None;
                let path = self.path.join(name.trim_start_matches('/'));
                let within = Path::new("/").join(&name);
                if let Some(stray) = self.stray(&within) {
                    skipped.skip_file(&within, stray.describe());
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
            Some(Member::Unwanted(name)) => {
                skipped.record(Event::UnchosenMembers, 1, None, &name);
                self.unmatched.iter_mut().for_each(|example| *example = Some(name.clone()));
            }
            None => {
                self.members = None;
                let Some(example) = self.unmatched.take() else { return Ok(false) };
                let remedy = format!(
                    "a glob must match a member's whole name, such as {:?}",
                    example.unwrap_or_default()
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
