//! Stretches of a text file that a crash or a failing disk has filled with zeros or noise.

use std::borrow::Cow;

use super::newlines;
use crate::input::foreign::{is_binary, is_control};
use crate::run::ledger::{Event, Ledger};

/// Cuts each damaged line off where its text ends, and counts what is lost. All lines keep their numbers.
pub fn without_binary<'a>(bytes: &'a [u8], mut line: u64, ledger: &mut Ledger) -> Cow<'a, [u8]> {
    let mut kept = Vec::new();
    let mut copied = 0;
    let mut searched = 0;
    while let Some(zero) = memchr::memchr(0, &bytes[searched..]).map(|at| searched + at) {
        let start = memchr::memrchr(b'\n', &bytes[..zero]).map_or(0, |at| at + 1);
        searched = memchr::memchr(b'\n', &bytes[zero..]).map_or(bytes.len(), |at| zero + at);
        let damaged = &bytes[start..searched];
        if !is_binary(damaged) && memchr::memmem::find(damaged, &[0; 4]).is_none() {
            continue;
        }
        // UTF-16 has zeros too, but no run of them. It is not damaged, so it is made into bytes that do not decode.
        let is_utf16 = memchr::memmem::find(damaged, &[0; 4]).is_none()
            && 3 * memchr::memchr_iter(0, damaged).count() > damaged.len();
        if is_utf16 {
            line += newlines(&bytes[copied..start]);
            kept.extend_from_slice(&bytes[copied..start]);
            kept.extend(damaged.iter().map(|&byte| if byte == 0 { 0xff } else { byte }));
            copied = searched;
            continue;
        }
        let before = damaged.split(is_control).next().unwrap_or_default();
        let text = str::from_utf8(before).map_or(0, str::len);
        line += newlines(&bytes[copied..start]);
        ledger.record(Event::BinaryLines, 1, Some(line), "");
        ledger.lost_bytes += (damaged.len() - text) as u64;
        kept.extend_from_slice(&bytes[copied..start + text]);
        copied = searched;
    }
    if copied == 0 {
        return bytes.into();
    }
    kept.extend_from_slice(&bytes[copied..]);
    kept.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn zeros_and_noise_are_cut_off_and_a_stray_zero_is_not() {
        let mut ledger = Ledger::default();
        let kept =
            without_binary(b"a\0b\nhalf\0\0\0\0\0\n\xff\x01\x02\0\x03x\nend", 7, &mut ledger);
        assert_eq!(&*kept, b"a\0b\nhalf\n\nend");
        let entry = &ledger.events[&Event::BinaryLines];
        assert_eq!((entry.count, entry.line, ledger.lost_bytes), (2, Some(8), 11));
    }
}
