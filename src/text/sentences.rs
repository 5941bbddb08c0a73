//! Where a sentence ends within a line: at `.`, `!`, `?` or the like, when white space and
//! anything but a lower-case letter follow, and the word before is no abbreviation or initial.

const ABBREVIATIONS: [&str; 40] = [
    "approx", "apr", "aug", "capt", "cf", "co", "col", "corp", "dec", "dept", "dr", "feb", "ft",
    "gen", "gov", "inc", "jan", "jr", "lt", "ltd", "messrs", "mr", "mrs", "ms", "mt", "nov", "oct",
    "pres", "prof", "rep", "rev", "sen", "sep", "sept", "sgt", "sr", "st", "univ", "viz", "vs",
];
/// Words of their own too, so abbreviations only before a number.
const BEFORE_NUMBERS: [&str; 9] = ["art", "ca", "ch", "fig", "no", "nos", "nr", "pp", "vol"];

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
