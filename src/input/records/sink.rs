//! Carries converted records from the converter's thread to the reader's.

use std::io::{self, Cursor, Read};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{Receiver, SyncSender, sync_channel};

use serde::{Deserialize, Serialize};

use super::broken;
use crate::input::compression::Bytes;
use crate::input::stream::Position;
use crate::run::error::{Error, Result};

/// Lines are sent on once there are this many bytes of them.
const PART: usize = 128 << 10;

/// What stands in the place of a record that gives no document. Its line starts with [`Remark::MARK`].
#[derive(Serialize, Deserialize)]
pub enum Remark {
    Bad { why: String, bytes: usize },
    WithoutText { what: String },
}

impl Remark {
    const MARK: char = '!';

    pub fn of_line(line: &str) -> Option<Self> {
        serde_json::from_str(line.strip_prefix(Self::MARK)?).ok()
    }
}

pub struct Sink {
    lines: Vec<u8>,
    /// How many lines have been written.
    count: u64,
    sender: SyncSender<Result<Vec<u8>>>,
    #[cfg_attr(not(feature = "readers"), allow(dead_code))]
    pub position: Position,
}

impl Sink {
    /// Adds the line that `write` appends.
    pub fn line(&mut self, write: impl FnOnce(&mut Vec<u8>) -> Result<()>) -> Result<()> {
        write(&mut self.lines)?;
        self.lines.push(b'\n');
        self.count += 1;
        if self.lines.len() >= PART { self.flush() } else { Ok(()) }
    }

    pub fn record(&mut self, record: &impl Serialize) -> Result<()> {
        self.line(|line| {
            serde_json::to_writer(line, record).expect("a record is plain data");
            Ok(())
        })
    }

    #[cfg_attr(not(feature = "readers"), allow(dead_code))]
    pub fn remark(&mut self, remark: Remark) -> Result<()> {
        self.lines.push(Remark::MARK as u8);
        self.record(&remark)
    }

    fn flush(&mut self) -> Result<()> {
        let sent = self.sender.send(Ok(std::mem::take(&mut self.lines)));
        sent.map_err(|_| Error::data("nobody reads the records any more"))
    }
}

/// The lines that `write` gives. Its thread starts at the first read, and ends soon after the last.
pub fn in_background(
    path: &Path,
    position: Position,
    write: impl FnOnce(&mut Sink) -> Result<()> + Send + 'static,
) -> Bytes {
    let (sender, parts) = sync_channel(1);
    let work = move || {
        let mut sink = Sink { lines: Vec::new(), count: 0, sender, position };
        let written = write(&mut sink)
            .and_then(|()| if sink.lines.is_empty() { Ok(()) } else { sink.flush() });
        let place = |error: Error| if sink.count > 0 { error.line(sink.count + 1) } else { error };
        // This fails only if the reader has gone. An empty part ends the records.
        let _ = sink.sender.send(written.map(|()| Vec::new()).map_err(place));
    };
    let path = path.to_owned();
    Box::new(Converted {
        path,
        work: Some(Box::new(work)),
        parts: Some(parts),
        part: Cursor::default(),
    })
}

struct Converted {
    path: PathBuf,
    /// None once it has started.
    work: Option<Box<dyn FnOnce() + Send>>,
    /// None once the records have ended.
    parts: Option<Receiver<Result<Vec<u8>>>>,
    part: Cursor<Vec<u8>>,
}

impl Read for Converted {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let Some(work) = self.work.take() {
            std::thread::Builder::new().spawn(work)?;
        }
        let read = self.part.read(buffer)?;
        let Some(parts) = self.parts.as_ref().filter(|_| read == 0 && !buffer.is_empty()) else {
            return Ok(read);
        };
        // Libraries trust parts of a file, and can panic on a damaged one.
        let part = parts.recv().unwrap_or_else(|_| Err(broken("file", "it is inconsistent")));
        self.part = Cursor::new(part.map_err(|error| io::Error::other(error.file(&self.path)))?);
        self.parts.take_if(|_| self.part.get_ref().is_empty());
        self.part.read(buffer)
    }
}
