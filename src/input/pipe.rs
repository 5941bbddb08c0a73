//! Standard input, for a program that has to answer what has come before it waits for more.
//!
//! How much of such input is looked at to tell its format depends on its first lines, and never on when they came.

use std::io::{self, BufRead, Cursor, Read};
use std::sync::mpsc::{Receiver, TryRecvError, sync_channel};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use regex::Regex;

use super::delimited::{Dialect, Sample};
use super::stream::{HEAD, Stream};
use crate::run::error::{Error, Result};

/// The first lines of formats that are not answered line by line, such as CoNLL-U, XML, a JSON list and mail.
const OPENINGS: &str = r#"(?x) \A (?:
      \#\ (?: newdoc | newpar | sent_id | text\ = | generator | global\. )
    | < (?: \?xml | (?i: !doctype | html ) | mediawiki | page> | doc\  | text[\ >] | s>\s*\z | CHAPTER | SPEAKER )
    | \[ \s* (?: [{\x22] | \z ) | \{ \s* \z
    | WARC/ | From\ \S+\ +[A-Z][a-z]{2}\ [A-Z][a-z]{2}\ 
    | (?i: Return-Path | MIME-Version | Delivered-To | Content-Type | Message-ID | X-[a-z-]+ ) :
    | (?: From | To ) : [^\n]* @ | Date:\ [A-Z][a-z]{2}, | Received:\ (?: from | by )\ 
    | [^\t\ ]+ \t [A-Z$]{2} [^\t\ ]* \t [^\t\ ]+ \s* \z
    | [0-9.-]+ (?: \t [^\t]* ){9} )"#;

/// The most lines above a table's first row.
pub const MAX_LINES_OF_HEADER: usize = 12;

/// What the lines of live input are expected to be.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Expected {
    Texts,
    /// Two words with a tab between them are then no sign of a table.
    Pairs,
}

impl Stream {
    /// Reads as much of live input into the head as it takes to tell its layout. That is the first line, unless that
    /// could be a table's header or title, or opens a format that is read in bulk.
    pub fn await_layout(&mut self, expected: Expected) -> Result<()> {
        static OPENING: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(OPENINGS).expect("the pattern is valid"));
        if !self.is_live() {
            return Ok(());
        }
        while self.head.trim_ascii().is_empty() && self.add_line_to_head()? {}
        let first = String::from_utf8_lossy(&self.head).into_owned();
        let first = first.trim_start_matches(['\u{feff}', '\r', '\n']);
        if OPENING.is_match(first) {
            return self.fill_head(HEAD);
        } else if !may_start_a_table(first, expected) {
            return Ok(());
        }
        loop {
            let head = String::from_utf8_lossy(&self.head);
            let has_row = |sample: Sample| sample.columns > 1 && sample.rows.len() > 1;
            let is_enough = Sample::best(&head, false, b"\t;,").is_some_and(has_row)
                || Dialect::new(b',').rows(&head, false).nth(MAX_LINES_OF_HEADER).is_some();
            if is_enough || !self.add_line_to_head()? {
                return Ok(());
            }
        }
    }
}

fn cells(line: &str) -> impl Iterator<Item = &str> + Clone {
    line.trim_end_matches(['\r', '\n']).split(['\t', ',', ';']).map(|cell| cell.trim_matches('"'))
}

/// Whether a line has several short labels, with no space after the marks between them. A tab after a key counts too.
fn may_start_a_table(line: &str, expected: Expected) -> bool {
    let is_label = |cell: &str| {
        cell.split(' ').count() <= 8
            && !cell.starts_with(|c: char| c == ' ' || c.is_ascii_digit())
            && !cell.ends_with(['.', '!'])
    };
    let are_labels = cells(line).nth(1).is_some() && cells(line).all(is_label);
    let has_key = line.split_once('\t').is_some_and(|(key, _)| !key.contains(' '));
    match (expected, line.matches('\t').count()) {
        _ if line.starts_with('{') => false,
        (Expected::Pairs, 1) => is_usual_header(line),
        (Expected::Pairs, _) => are_labels,
        (Expected::Texts, _) => are_labels || has_key,
    }
}

/// Whether a line names a table's columns, and one of them by a usual name.
fn is_usual_header(line: &str) -> bool {
    const USUAL: &str = "id key text body title content sentence sent question score label gold \
        word premise hypothesis satz phrase s";
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    let mut words = line.split(|c: char| !c.is_alphabetic());
    cells(line).nth(1).is_some()
        && cells(line).all(is_name)
        && words.any(|word| USUAL.split(' ').any(|usual| usual.eq_ignore_ascii_case(word)))
}

/// Refuses the header of a table among live lines of text. The title above it has been answered as one of them.
pub fn check_for_late_header(line: &str, number: u64) -> Result<()> {
    let has_any = |names: &[&str]| {
        cells(line).any(|cell| names.iter().any(|name| cell.to_lowercase().ends_with(name)))
    };
    if number > 1
        && is_usual_header(line)
        && has_any(&["id", "key"])
        && has_any(&["text", "body", "content"])
    {
        return Err(Error::data(
            "this is a table's header, but the lines above it were taken for texts",
        )
        .line(number)
        .remedy("remove the title above the header, or give the table as a file"));
    }
    Ok(())
}

#[derive(Clone)]
pub struct Pipe(Arc<Mutex<Received>>);

pub struct Received {
    parts: Receiver<io::Result<Vec<u8>>>,
    /// A part that [`Pipe::is_silent`] has received, and that has yet to be read.
    next: Option<io::Result<Vec<u8>>>,
    current: Cursor<Vec<u8>>,
}

impl Pipe {
    /// A thread reads ahead, and ends with the input or the program.
    pub fn of_standard_input() -> io::Result<Self> {
        let (sender, parts) = sync_channel(16);
        std::thread::Builder::new().spawn(move || {
            let mut buffer = vec![0; 64 << 10];
            loop {
                match io::stdin().read(&mut buffer) {
                    Ok(0) => break,
                    Err(cause) if cause.kind() == io::ErrorKind::Interrupted => {}
                    read => {
                        if sender.send(read.map(|len| buffer[..len].to_vec())).is_err() {
                            break;
                        }
                    }
                }
            }
        })?;
        Ok(Self(Arc::new(Mutex::new(Received { parts, next: None, current: Cursor::default() }))))
    }

    pub fn lock(&self) -> MutexGuard<'_, Received> {
        self.0.lock().expect("no reader panicked")
    }

    /// Whether a read would have to wait.
    pub fn is_silent(&self) -> bool {
        let received = &mut *self.lock();
        received.next.is_none()
            && received.has_read_current()
            && received.parts.try_recv().map(|part| received.next = Some(part))
                == Err(TryRecvError::Empty)
    }
}

impl Received {
    fn has_read_current(&self) -> bool {
        self.current.position() == self.current.get_ref().len() as u64
    }
}

impl BufRead for Received {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.has_read_current()
            && let Some(part) = self.next.take().or_else(|| self.parts.recv().ok())
        {
            self.current = Cursor::new(part?);
        }
        self.current.fill_buf()
    }

    fn consume(&mut self, len: usize) {
        self.current.consume(len);
    }
}

impl Read for Received {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.fill_buf()?;
        self.current.read(buffer)
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.lock().read(buffer)
    }
}
