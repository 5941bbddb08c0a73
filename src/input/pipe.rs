//! Standard input, for a program that has to answer what has come before it waits for more.

use std::io::{self, Cursor, Read};
use std::sync::mpsc::{Receiver, RecvTimeoutError, sync_channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

/// How long the writer must be silent before we act on the start of its input, or on a blank line.
pub const PATIENCE: Duration = Duration::from_millis(100);

/// Whether this is one line that names a table's columns. Nobody waits for an answer to that, and
/// the table is told better with its first row.
pub fn is_lone_header(head: &[u8]) -> bool {
    const USUAL: &str = "id key text body title content sentence sent question score label gold";
    let line = String::from_utf8_lossy(head).to_lowercase();
    let names =
        line.trim().split(['\t', ',', ';']).map(|name| name.trim_matches(['"', '\u{feff}']));
    let is_name = |name: &str| name.chars().all(|c| c.is_alphanumeric() || "_-.".contains(c));
    let mut words = line.split(|c: char| !c.is_alphabetic());
    names.clone().count() > 1
        && names.clone().all(is_name)
        && words.any(|word| USUAL.split(' ').any(|usual| usual == word))
}

#[derive(Clone)]
pub struct Pipe(Arc<Mutex<Received>>);

struct Received {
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

    /// Whether a read would still have to wait after this long.
    pub fn is_silent(&self, wait: Duration) -> bool {
        let received = &mut *self.0.lock().expect("no reader panicked");
        if received.next.is_some()
            || received.current.position() < received.current.get_ref().len() as u64
        {
            return false;
        }
        received.parts.recv_timeout(wait).map(|part| received.next = Some(part))
            == Err(RecvTimeoutError::Timeout)
    }
}

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let received = &mut *self.0.lock().expect("no reader panicked");
        if received.current.position() == received.current.get_ref().len() as u64 {
            let Some(part) = received.next.take().or_else(|| received.parts.recv().ok()) else {
                return Ok(0);
            };
            received.current = Cursor::new(part?);
        }
        received.current.read(buffer)
    }
}
