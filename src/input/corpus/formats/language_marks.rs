//! The marks such as `(FR)` that Europarl puts before a translated speech.

use crate::input::corpus::lines;

/// The codes that mark a speech as translated. `(UK)` and `(EU)` are not among them.
const LANGUAGES: [&str; 25] = [
    "BG", "CS", "DA", "DE", "EL", "EN", "ES", "ET", "FI", "FR", "GA", "HR", "HU", "IT", "LT", "LV",
    "MT", "NL", "PL", "PT", "RO", "SK", "SL", "SV", "GR",
];

/// Whether a text is Europarl's line release, which shows in its split possessives or in its marks of
/// languages.
pub fn is_line_release(head: &str) -> bool {
    let possessives =
        head.match_indices("' s ").filter(|(at, _)| head[..*at].ends_with(char::is_alphabetic));
    let is_marked =
        |line: &&str| mark(line).is_some_and(|at| !line[..at].contains(char::is_alphanumeric));
    possessives.count() + lines(head).filter(is_marked).count() >= 3
}

/// Where the first mark of a language is.
fn mark(line: &str) -> Option<usize> {
    let is_mark = |&at: &usize| {
        line.as_bytes().get(at + 3) == Some(&b')')
            && line.get(at + 1..at + 3).is_some_and(|code| LANGUAGES.contains(&code))
    };
    memchr::memchr_iter(b'(', line.as_bytes()).find(is_mark)
}

/// The parts of a line between its marks of languages.
pub fn spoken(line: &str) -> impl Iterator<Item = &str> {
    let mut rest = Some(line);
    std::iter::from_fn(move || {
        let line = rest.take()?;
        Some(mark(line).map_or(line, |at| {
            rest = Some(&line[at + "(FR)".len()..]);
            &line[..at]
        }))
    })
}
