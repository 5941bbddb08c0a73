//! Where a sentence ends within a line: at `.`, `!`, `?` or the like, when white space and
//! anything but a lower-case letter follow, and the word before is no abbreviation or initial.

const ABBREVIATIONS: [&str; 40] = [
    "approx", "apr", "aug", "capt", "cf", "co", "col", "corp", "dec", "dept", "dr", "feb", "ft",
    "gen", "gov", "inc", "jan", "jr", "lt", "ltd", "messrs", "mr", "mrs", "ms", "mt", "nov", "oct",
    "pres", "prof", "rep", "rev", "sen", "sep", "sept", "sgt", "sr", "st", "univ", "viz", "vs",
];
/// Words of their own too, so abbreviations only before a number.
const BEFORE_NUMBERS: [&str; 9] = ["art", "ca", "ch", "fig", "no", "nos", "nr", "pp", "vol"];

/// A longer run of text is cut, which bounds the memory that a sentence takes.
pub const MAX_SENTENCE: usize = 128 << 10;

const CLOSERS: [char; 10] = ['"', '\'', ')', ']', '’', '”', '»', '“', '«', '›'];
const OPENERS: [char; 12] = ['"', '\'', '(', '[', '‘', '“', '«', '»', '„', '¿', '¡', '‹'];

#[inline]
pub fn is_terminator(c: char) -> bool {
    matches!(c, '.' | '!' | '?' | '…' | '。' | '！' | '？' | '।' | '؟')
}

/// Whether `terminator` ends a sentence between `before` and `after`.
pub fn ends_sentence(before: &str, terminator: char, after: &str) -> bool {
    if matches!(terminator, '。' | '！' | '？') {
        return true;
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
    terminator != '.' || !is_abbreviation(before, next.is_some_and(|c| c.is_ascii_digit()))
}

/// The sentences of a line, for work that needs them whole. They keep their punctuation.
/// Unless `at_stops`, only a line past [`MAX_SENTENCE`] is cut.
pub fn split(mut text: &str, at_stops: bool) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        let limit = text.floor_char_boundary(MAX_SENTENCE);
        let mut stops = text[..limit].char_indices().filter(|&(_, c)| at_stops && is_terminator(c));
        let end = stops.find_map(|(at, c)| {
            let after = &text[at + c.len_utf8()..];
            let is_end = ends_sentence(&text[..at], c, after)
                && !after.trim_start().starts_with(is_terminator);
            is_end.then(|| text.len() - after.trim_start_matches(CLOSERS).len())
        });
        let at_space = || text[..limit].rfind(' ').filter(|&at| at > 0 && limit < text.len());
        let sentence;
        (sentence, text) = text.split_at(end.or_else(at_space).unwrap_or(limit));
        (!sentence.is_empty()).then_some(sentence)
    })
}

fn is_abbreviation(before: &str, number_follows: bool) -> bool {
    let rest = before.trim_end_matches(char::is_alphanumeric);
    let word = &before[rest.len()..];
    let is_among =
        |list: &[&str]| word.len() <= 6 && list.iter().any(|a| a.eq_ignore_ascii_case(word));
    let is_initial = word.chars().count() == 1
        && word.starts_with(char::is_alphabetic)
        && !rest.ends_with(['\'', '’']);
    is_initial || is_among(&ABBREVIATIONS) || number_follows && is_among(&BEFORE_NUMBERS)
}
