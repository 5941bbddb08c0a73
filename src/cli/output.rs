//! Results go to standard output, and everything else to standard error.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Stdout, Write};

use serde::Serialize;

use crate::run::error::{IoContext, Result};
use crate::run::ledger::Ledger;

pub struct Output {
    pub json: bool,
    stdout: BufWriter<Stdout>,
}

impl Output {
    pub fn new(json: bool) -> Self {
        Self { json, stdout: BufWriter::with_capacity(1 << 16, io::stdout()) }
    }

    /// Makes `write!` and `writeln!` work, with our errors.
    pub fn write_fmt(&mut self, text: fmt::Arguments) -> Result<()> {
        self.stdout.write_fmt(text).cannot("write", "standard output")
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

/// A closed standard error is no reason to stop.
pub fn log(message: impl Display) {
    let _ = writeln!(io::stderr(), "{message}");
}

pub fn log_remarks(ledger: &Ledger) {
    ledger.remarks().for_each(|remark| log(format_args!("note: {remark}")));
}

/// 1,234,567
pub fn grouped(number: u64) -> impl Display {
    indicatif::HumanCount(number)
}
