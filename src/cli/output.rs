//! Results go to standard output, and everything else to standard error.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Stdout, Write};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use serde::Serialize;
use serde_json::{Value, json};

use crate::input::spreadsheet::is_formula;
use crate::run::error::{Error, ErrorKind, IoContext, Result};
use crate::run::ledger::Ledger;
use crate::run::redaction::{is_unprintable, printable, without_secrets};

pub struct Output {
    pub json: bool,
    stdout: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, stdout: BufWriter::with_capacity(1 << 16, io::stdout()) }
    }

    /// Makes `write!` and `writeln!` work, with our errors. Apart from JSON, which is exact, nothing gets
    /// through that a terminal would obey.
    pub fn write_fmt(&mut self, text: fmt::Arguments) -> Result<()> {
        let text = text.to_string();
        let is_ascii_text =
            text.bytes().fold(true, |all, byte| all & matches!(byte, b' '..=b'~' | b'\t' | b'\n'));
        if self.json || is_ascii_text {
            return self.text(&text);
        }
        self.text(&text.replace(|c| is_unprintable(c) && c != '\t' && c != '\n', "\u{fffd}"))
    }

    pub fn text(&mut self, text: &str) -> Result<()> {
        self.stdout.write_all(text.as_bytes()).cannot("write", "standard output")
    }

    pub fn json_line(&mut self, value: &impl Serialize) -> Result<()> {
        writeln!(self, "{}", serde_json::to_string(value).expect("results are plain data"))
    }

    pub fn json_object(&mut self, value: &impl Serialize) -> Result<()> {
        writeln!(self, "{}", serde_json::to_string_pretty(value).expect("results are plain data"))
    }

    pub fn flush(&mut self) -> Result<()> {
        self.stdout.flush().cannot("write", "standard output")
    }
}

/// The bad lines of a command's input. A command that serves as a co-process answers each with an error and
/// fails only at the end. Any other fails at the first.
pub struct BadLines {
    goes_on: bool,
    count: usize,
    first: Option<Error>,
}

impl BadLines {
    pub fn new(goes_on: bool) -> Self {
        Self { goes_on, count: 0, first: None }
    }

    pub fn report(&mut self, error: Error, out: &mut Output) -> Result<()> {
        if !self.goes_on || error.kind() != ErrorKind::Data {
            return Err(error);
        }
        out.json_line(&json!({ "error": error.problem(), "line": error.line_number() }))?;
        self.count += 1;
        self.first.get_or_insert(error);
        Ok(())
    }

    pub fn finish(self) -> Result<()> {
        match self.first {
            Some(first) => {
                Err(first.about(format_args!("bad lines: {}, and the first", self.count)))
            }
            None => Ok(()),
        }
    }
}

/// Makes users' text safe to print within one line.
pub fn inline(text: &str) -> String {
    text.replace(is_unprintable, " ")
}

/// Users' text as one cell of a line with tabs, which a spreadsheet will not take for a formula.
pub fn cell(text: &str) -> String {
    let text = inline(text);
    // A spreadsheet takes the quotes off a cell first.
    if is_formula(text.trim_start_matches([' ', '"'])) { format!("'{text}") } else { text }
}

/// Makes a path safe to print within one line.
pub fn shown_path(path: &Path) -> String {
    printable(&path.to_string_lossy()).into_owned()
}

/// Whether standard error has a JSON object a line.
pub static LOGS_JSON: AtomicBool = AtomicBool::new(false);

/// Writes a line to standard error. A failure is ignored, since a closed standard error is no reason to stop.
pub fn log(message: impl Display) {
    log_as_it_is(&printable(&message.to_string()));
}

/// Logs an error unescaped: it has made its own parts printable, and gives its remedy on a second line.
pub fn log_error(error: &Error) {
    log_as_it_is(&format!("error: {error}"));
}

/// Prints the help or clap's refusal of the arguments, and exits. A refusal quotes the arguments, so their
/// secrets and control characters are hidden first.
pub fn exit_with(refusal: &clap::Error) -> ! {
    let text = refusal.to_string();
    let shown = String::from_iter(
        text.lines().map(|line| printable(&without_secrets(line)).into_owned() + "\n"),
    );
    if !refusal.use_stderr() || shown.trim_end() == text.trim_end() {
        refusal.exit();
    }
    log_as_it_is(shown.trim_end());
    std::process::exit(refusal.exit_code())
}

fn log_as_it_is(text: &str) {
    if !LOGS_JSON.load(Ordering::Relaxed) {
        let _ = writeln!(io::stderr(), "{text}");
        return;
    }
    let (event, message) = match text.split_once(": ") {
        Some((event @ ("note" | "warning" | "error"), message)) => (event, message),
        _ => ("note", text),
    };
    log_event(event, json!({ "message": message }));
}

/// Writes one line of the JSON log: the time, the event, and the entries of the object `fields`.
pub fn log_event(event: &str, fields: Value) {
    let time = humantime::format_rfc3339_millis(SystemTime::now()).to_string();
    let mut line = json!({ "time": time, "event": event });
    if let Value::Object(fields) = fields {
        for (key, value) in fields {
            line[key] = value;
        }
    }
    let _ = io::stderr().write_all(format!("{line}\n").as_bytes());
}

pub fn log_remarks(ledger: &Ledger) {
    for remark in ledger.remarks() {
        log(format_args!("note: {remark}"));
    }
}

pub fn log_warnings(warnings: &[String]) {
    for warning in warnings {
        log(format_args!("warning: {warning}"));
    }
}

/// A number with commas between its thousands, such as 1,234,567.
pub fn grouped(number: u64) -> impl Display {
    indicatif::HumanCount(number)
}
