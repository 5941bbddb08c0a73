//! From bytes to text: what is text at all, which encoding it has, and repairs.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE, WINDOWS_1252};

use crate::run::error::{Error, Result};
use crate::run::ledger::{Event, Ledger};

pub const BINARY_DATA: &str = "binary data";

/// How the bytes of a stream become text, once any other encoding has been turned into UTF-8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decoding {
    /// UTF-8, with Windows-1252 for the lines that cannot be.
    Detected,
    /// UTF-8 because the user says so.
    Utf8,
    /// From another encoding, whose undecodable bytes have become U+FFFD.
    Transcoded,
}

pub fn by_label(label: &str) -> Result<&'static Encoding, String> {
    let found = |label: &str| Encoding::for_label_no_replacement(label.as_bytes());
    found(label).or_else(|| found(&label.replace(['-', '_'], ""))).ok_or_else(|| {
        format!("`{label}` is not an encoding such as utf-8, utf-16le, latin1, koi8-r or shift_jis")
    })
}

pub fn name_of(label: &str) -> Result<String, String> {
    by_label(label).map(|encoding| encoding.name().to_owned())
}

/// Recognizes UTF-16, by its byte order mark or by the zero bytes of Latin text.
pub fn utf16(head: &[u8]) -> Option<&'static Encoding> {
    let units = head.as_chunks::<2>().0;
    let mostly = |order: fn([u8; 2]) -> u16| {
        let is_latin = |unit: &&[u8; 2]| matches!(order(**unit), 9..=13 | 32..=0x17f);
        units.len() >= 2 && units.iter().filter(is_latin).count() * 10 >= units.len() * 9
    };
    if head.starts_with(b"\xff\xfe\0\0") {
        None
    } else if head.starts_with(b"\xff\xfe") || mostly(u16::from_le_bytes) {
        Some(UTF_16LE)
    } else if head.starts_with(b"\xfe\xff") || mostly(u16::from_be_bytes) {
        Some(UTF_16BE)
    } else {
        None
    }
}

/// What a file is, if it is not text.
pub fn binary_kind(head: &[u8]) -> Option<&'static str> {
    const KINDS: [(usize, &[u8], &str); 11] = [
        (0, b"%PDF-", "a PDF"),
        (0, b"\x89PNG", "an image"),
        (0, b"\xff\xd8\xff", "an image"),
        (0, b"GIF87a", "an image"),
        (0, b"GIF89a", "an image"),
        (0, b"PK\x03\x04", "an office document or a nested archive"),
        (0, b"\xd0\xcf\x11\xe0", "an office document"),
        (0, b"\0\0\0\x01Bud1", "a Finder file"),
        (0, b"SEMSPACE\x01", "a semspace artifact"),
        (0, b"PAR1\x15", "a Parquet file"),
        (257, b"ustar\0", "a nested archive"),
    ];
    let known =
        KINDS.iter().find(|(at, magic, _)| head.get(*at..).is_some_and(|h| h.starts_with(magic)));
    known.map(|&(_, _, kind)| kind).or_else(|| is_binary(head).then_some(BINARY_DATA))
}

/// Whether a byte has no place in text. Escape turns up in logs.
pub fn is_control(byte: &u8) -> bool {
    matches!(byte, 0..=8 | 14..=26 | 28..=31)
}

pub fn is_binary(bytes: &[u8]) -> bool {
    let controls = bytes.iter().filter(|byte| is_control(byte)).count();
    controls > 3 && controls * 20 > bytes.len()
}

/// Refuses text that is neither UTF-8 nor mostly Latin letters, since we could only guess.
pub fn check_detectable(head: &[u8]) -> Result<()> {
    let invalid: usize = head.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
    let letters = head.iter().filter(|b| b.is_ascii_alphabetic() || !b.is_ascii()).count();
    if invalid >= 16 && invalid * 3 > letters {
        return Err(Error::data("the text is not UTF-8, UTF-16 or a Western European encoding")
            .remedy("name its encoding, as in `encoding = \"koi8-r\"` or --encoding shift_jis"));
    }
    Ok(())
}

impl Decoding {
    /// Decodes whole lines, of which the first is `line`, and counts every repair.
    pub fn decode<'a>(self, bytes: &'a [u8], line: u64, ledger: &mut Ledger) -> Cow<'a, str> {
        let valid = simdutf8::basic::from_utf8(bytes).ok();
        if let Some(text) =
            valid.filter(|text| self != Self::Transcoded || !text.contains('\u{fffd}'))
        {
            return Cow::Borrowed(text);
        }
        let mut text = String::with_capacity(bytes.len() + bytes.len() / 8);
        let mut rest = bytes;
        let mut line = line;
        while !rest.is_empty() {
            // Once the ledger has their first place, plain legacy lines need not be looked at one by one.
            if self == Self::Detected && ledger.events.contains_key(&Event::LegacyBytes) {
                let lines = rest.split_off(..without_utf8(rest)).unwrap_or_default();
                let decoded = WINDOWS_1252.decode_without_bom_handling(lines).0;
                let count = lines.iter().filter(|byte| !byte.is_ascii()).count();
                ledger.record(Event::LegacyBytes, count as u64, None, "");
                text.push_str(&decoded);
                line += memchr::memchr_iter(b'\n', lines).count() as u64;
            }
            let end = memchr::memchr(b'\n', rest).map_or(rest.len(), |at| at + 1);
            text.push_str(&self.decode_line(&rest[..end], line, ledger));
            rest = &rest[end..];
            line += 1;
        }
        Cow::Owned(text)
    }

    fn decode_line<'a>(self, bytes: &'a [u8], line: u64, ledger: &mut Ledger) -> Cow<'a, str> {
        if let Ok(text) = str::from_utf8(bytes) {
            if self == Self::Transcoded && text.contains('\u{fffd}') {
                let count = text.matches('\u{fffd}').count() as u64;
                ledger.record(Event::RepairedBytes, count, Some(line), "");
            }
            return Cow::Borrowed(text);
        }
        let invalid: usize = bytes.utf8_chunks().map(|chunk| chunk.invalid().len()).sum();
        let (event, text) = if self == Self::Detected && is_legacy(bytes, invalid) {
            (Event::LegacyBytes, WINDOWS_1252.decode_without_bom_handling(bytes).0)
        } else {
            (Event::RepairedBytes, String::from_utf8_lossy(bytes))
        };
        ledger.record(event, invalid as u64, Some(line), "");
        text
    }
}

/// The length of the first lines, as far as no byte in them could continue a UTF-8 sequence.
fn without_utf8(bytes: &[u8]) -> usize {
    let continues =
        |block: &[u8]| block.iter().fold(false, |any, byte| any | (byte & 0xc0 == 0x80));
    let clean = bytes.chunks(32).take_while(|block| !continues(block)).map(<[u8]>::len).sum();
    memchr::memrchr(b'\n', &bytes[..clean]).map_or(0, |at| at + 1)
}

/// Whether a line with invalid UTF-8 is Windows-1252. Such a line can hold a valid sequence by
/// chance (`ß«`), but not more of them than invalid bytes, nor one that spells a Latin letter or
/// a punctuation mark.
fn is_legacy(bytes: &[u8], invalid: usize) -> bool {
    let wide = || bytes.utf8_chunks().flat_map(|c| c.valid().chars()).filter(|c| !c.is_ascii());
    wide().count() <= invalid && !wide().any(|c| matches!(c, ..'\u{180}' | '\u{2000}'..'\u{2200}'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_line_is_read_in_the_encoding_that_it_has() {
        let bytes = b"gr\xfc\xdf \xbbFu\xdf\xab\ncaf\xc3\xa9\nna\xc3\xafve \xff\x80 x\n";
        let mut ledger = Ledger::default();
        let text = Decoding::Detected.decode(bytes, 7, &mut ledger);
        assert_eq!(text, "grüß »Fuß«\ncafé\nnaïve \u{fffd}\u{fffd} x\n");
        let account = |event| (ledger.events[&event].count, ledger.events[&event].line);
        assert_eq!(account(Event::LegacyBytes), (3, Some(7)));
        assert_eq!(account(Event::RepairedBytes), (2, Some(9)));
    }

    proptest::proptest! {
        #![proptest_config(crate::run::seeded(300))]
        #[test]
        fn many_lines_are_decoded_as_each_is_alone(
            bytes in proptest::string::bytes_regex(r"(?-u:[a-z]{0,40}(\n|\xe9|\xfc\n|\xdf\xab|\xc3\xa9|\x80)){0,30}").unwrap(),
        ) {
            let mut together = Ledger::default();
            let mut alone = Ledger::default();
            let lines = bytes.split_inclusive(|&byte| byte == b'\n').zip(1..);
            let each = lines.map(|(line, number)| Decoding::Detected.decode_line(line, number, &mut alone));
            assert_eq!(Decoding::Detected.decode(&bytes, 1, &mut together), String::from_iter(each));
            assert_eq!(together, alone);
        }
    }

    #[test]
    fn an_encoding_that_would_be_a_guess_is_refused() {
        let russian = encoding_rs::KOI8_R.encode("Это совсем другая кодировка текста").0;
        assert!(check_detectable(&russian).is_err());
        assert!(
            check_detectable(
                &WINDOWS_1252.encode(&"Un été à Noël, déjà fini sans bruit. ".repeat(9)).0
            )
            .is_ok()
        );
    }
}
