//! Where a sentence ends within a line: at `.`, `!`, `?` or the like, when white space and
//! anything but a lower-case letter follow, and the word before is no abbreviation or initial.

use super::Language;

/// A longer run of text is cut, which bounds the memory that a sentence takes.
pub const MAX_SENTENCE: usize = 128 << 10;

pub(super) const CLOSERS: [char; 10] = ['"', '\'', ')', ']', '’', '”', '»', '“', '«', '›'];
pub(super) const OPENERS: [char; 12] =
    ['"', '\'', '(', '[', '‘', '“', '«', '»', '„', '¿', '¡', '‹'];

#[inline]
pub fn is_terminator(c: char) -> bool {
    is_common_stop(c) || is_regional_stop(c)
}

#[inline]
fn is_common_stop(c: char) -> bool {
    matches!(c, '.' | '!' | '?' | '…' | '。' | '！' | '？' | '।' | '؟')
}

/// The stops of Urdu, Armenian, Amharic, Burmese and Khmer.
#[inline]
fn is_regional_stop(c: char) -> bool {
    matches!(c, '۔' | '։' | '።' | '။' | '។')
}

/// Whether `terminator` ends a sentence between `before` and `after`.
pub fn ends_sentence(language: Language, before: &str, terminator: char, after: &str) -> bool {
    if matches!(terminator, '。' | '！' | '？') {
        return true;
    } else if is_regional_stop(terminator) {
        return matches!(language.code(), "ur" | "hy" | "am" | "ti" | "my" | "km");
    }
    let after = after.trim_start_matches(CLOSERS);
    if !after.starts_with(char::is_whitespace) {
        return false;
    }
    // Text that was tokenized before has a space on both sides, and often no capitals.
    if before.ends_with(' ') {
        return true;
    }
    let next = after.trim_start().trim_start_matches(OPENERS).chars().next();
    if next.is_some_and(char::is_lowercase) {
        return false;
    }
    terminator != '.'
        || !is_abbreviation(language, before, next.is_some_and(|c| c.is_ascii_digit()))
}

/// The sentences of a line, for work that needs them whole. They keep their punctuation.
/// Unless `at_stops`, only a line past [`MAX_SENTENCE`] is cut.
pub fn split(language: Language, mut text: &str, at_stops: bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let limit = text.floor_char_boundary(MAX_SENTENCE);
        let mut stops = text[..limit].char_indices().filter(|&(_, c)| at_stops && is_terminator(c));
        let end = stops.find_map(|(offset, c)| {
            let after = &text[offset + c.len_utf8()..];
            let is_end = ends_sentence(language, &text[..offset], c, after)
                && !after.trim_start().starts_with(is_common_stop);
            is_end.then(|| text.len() - after.trim_start_matches(CLOSERS).len())
        });
        let at_space =
            || text[..limit].rfind(' ').filter(|&offset| offset > 0 && limit < text.len());
        let (sentence, rest) = text.split_at(end.or_else(at_space).unwrap_or(limit));
        text = rest;
        (!sentence.is_empty()).then_some(sentence)
    })
}

fn is_abbreviation(language: Language, before: &str, number_follows: bool) -> bool {
    let rest = before.trim_end_matches(char::is_alphanumeric);
    let word = &before[rest.len()..];
    let [always, before_numbers] = language.abbreviations();
    let is_among = |list: &str| {
        let is_word = |short: &[u8]| short.eq_ignore_ascii_case(word.as_bytes());
        word.len() <= 6 && list.as_bytes().split(|&byte| byte == b' ').any(is_word)
    };
    let is_ordinal = language.has_dotted_ordinals()
        && (1..=2).contains(&word.len())
        && word.bytes().all(|byte| byte.is_ascii_digit());
    let is_initial = word.chars().count() == 1
        && word.starts_with(char::is_alphabetic)
        && !rest.ends_with(['\'', '’']);
    is_initial || is_ordinal || is_among(always) || number_follows && is_among(before_numbers)
}
