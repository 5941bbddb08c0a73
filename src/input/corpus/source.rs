//! Opens a file as the text that a parser reads: as it is, or converted from a format of records.

use super::formats::Clues;
use super::{Format, Limits, Opened, Options};
use crate::input::archive::{ArchiveKind, Package};
use crate::input::encoding::{self, Decoding};
use crate::input::foreign;
use crate::input::pipe::Expected;
use crate::input::records::Request;
use crate::input::stream::{Content, Stream, Text};
use crate::run::error::{Error, Result};

/// How much of a file tells whether it is to be converted.
const TELLING_BYTES: usize = 16 << 10;

pub struct Source {
    /// The head of a converted text is empty until it is filled.
    pub text: Text,
    /// The file's format, if its text is converted.
    pub converted: Option<Format>,
    /// The sheet that was taken as a guess.
    pub sheet: Option<String>,
}

impl Source {
    pub fn open(
        mut stream: Stream,
        options: &Options,
        limits: &Limits,
        expected: Expected,
    ) -> Result<Opened<Self>> {
        let given = encoding::given(options.encoding.as_deref())?;
        if options.format != Some(Format::Plain) {
            stream.await_layout(expected)?;
        }
        let package = Package::of(&mut stream, &limits.scratch)?;
        match package {
            Some(Package::Other(kind)) => return Ok(Opened::Unreadable(kind)),
            None if ArchiveKind::detect(&stream.head).is_some() => {
                return Ok(Opened::Unreadable(foreign::ARCHIVE));
            }
            _ => {}
        }
        let start = encoding::decode(&stream.head[..stream.head.len().min(TELLING_BYTES)], given);
        let clues = Clues { head: &stream.head, text: &start, path: &stream.path, package };
        let Some((format, converter)) = Format::to_convert(&clues, options.format) else {
            return Ok(match stream.into_text(given)? {
                Content::Text(text) => {
                    Opened::Readable(Self { text, converted: None, sheet: None })
                }
                Content::Binary(kind) => Opened::Unreadable(kind),
            });
        };
        // The user, or only the file's name, may have chosen the format.
        if !converter.is_text && !(converter.is_likely)(&clues) {
            return Err(Error::data("this file is not in the format that `format` names")
                .remedy("leave `format` out"));
        } else if converter.is_text && format != Format::Warc {
            let signed =
                foreign::binary_kind(&stream.head).filter(|&kind| kind != foreign::BINARY_DATA);
            if let Some(kind) = signed.or_else(|| foreign::binary_kind(start.as_bytes())) {
                return Ok(Opened::Unreadable(kind));
            }
        }
        let request = Request {
            text: options.text.clone(),
            usual_text: options.usual_text.clone(),
            labels: options.labelling.names().cloned().collect(),
            wants_all: options.guess || expected == Expected::Pairs,
            sheet: options.sheet.clone(),
            guesses_sheet: options.guess,
            encoding: given,
            memory: limits.allowance.memory,
            scratch: limits.scratch.clone(),
        };
        let path = stream.path.clone();
        let position = stream.position.clone();
        let mut conversion = (converter.open)(stream, &request)?;
        let sheet = conversion.sheet.take();
        let text = Text {
            stream: conversion.into_stream(&path, position, &request),
            decoding: Decoding::Utf8,
        };
        Ok(Opened::Readable(Self { text, converted: Some(format), sheet }))
    }

    /// Opens a file that was named outright and is no corpus, with its head filled.
    pub fn of_named(stream: Stream, options: &Options, expected: Expected) -> Result<Self> {
        let path = stream.path.clone();
        match Self::open(stream, options, &Limits::unbounded(1), expected)
            .map_err(|error| error.file(&path))?
        {
            Opened::Readable(mut source) => {
                if source.converted.is_some() {
                    source.text.stream.fill_head_with_a_line()?;
                }
                Ok(source)
            }
            Opened::Unreadable(kind) => Err(foreign::refusal(kind).file(path)),
        }
    }

    /// Whether the text is JSON Lines, as it came or since it is converted.
    pub fn is_json(&self) -> bool {
        match self.converted {
            Some(format) => !format.spec().is_table,
            None => super::JsonLines::is_likely(&self.text.head().0),
        }
    }
}
