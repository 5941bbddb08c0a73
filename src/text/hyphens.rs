//! Words that a hyphen breaks at the end of a line.

use super::Language;

const SOFT_HYPHEN: char = '\u{ad}';
const HYPHENS: [char; 3] = ['-', '‐', SOFT_HYPHEN];

/// After a hyphen, these words show that a part was left out, as in `pre- and post-war`.
const CONJUNCTIONS: &str = "and or to und oder bzw sowie bis og och eller en of ja";
/// English words that keep their hyphen in a compound, unless only one of the [`ENDINGS`] follows.
const COMPOUND_STARTS: &str = "well ill self half good long high low non two three four five \
    twenty thirty forty fifty sixty seventy eighty ninety";
const ENDINGS: &str = "ish ishly ishness ness nesses ly er ers est ing ings ed teen teenth fold less lessly \
    sense way bye";

fn is_among(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// The letters that a text starts with, and what follows them.
fn first_word(text: &str) -> (&str, &str) {
    text.split_at(text.find(|c: char| !c.is_alphabetic()).unwrap_or(text.len()))
}

/// Whether `line` ends within a word, which goes on in `next`.
#[inline]
pub fn breaks_word(line: &str, next: &str) -> bool {
    let line = line.trim_end();
    let Some(start) =
        line.strip_suffix(HYPHENS).filter(|start| start.ends_with(char::is_alphabetic))
    else {
        return false;
    };
    let (rest, after) = first_word(next.trim_start());
    if line.ends_with(SOFT_HYPHEN) {
        return !rest.is_empty();
    }
    let is_in_capitals = |text: &str| !text.contains(char::is_lowercase);
    let last_word = start.rsplit(' ').next().unwrap_or(start);
    let goes_on = match last_word.ends_with(char::is_uppercase) && is_in_capitals(last_word) {
        true => rest.len() > 1 && is_in_capitals(rest),
        false => rest.starts_with(|c: char| !c.is_uppercase()),
    };
    goes_on && !(is_among(rest, CONJUNCTIONS) && is_followed_by_compound(rest, after))
}

/// `to` in `in-` `to the` ends a word, and in `two-` `to three-year` it is one. So a short conjunction counts only if a
/// compound follows.
fn is_followed_by_compound(conjunction: &str, after: &str) -> bool {
    let next_word = after.split_whitespace().next().unwrap_or_default();
    conjunction.len() > 2 || next_word.contains('-')
}

/// Whether the hyphen that `line` ends with is there only for the break.
pub fn is_added(line: &str, next: &str, language: Language) -> bool {
    let start = line.strip_suffix(HYPHENS).unwrap_or(line);
    let before = start.trim_end_matches(char::is_alphabetic);
    let (rest, after) = first_word(next);
    // Typesetters break a word such as `mother-in-law` only at its own hyphens.
    let has_other_hyphens =
        before.strip_suffix('-').is_some_and(|it| it.ends_with(char::is_alphabetic))
            || after.strip_prefix('-').is_some_and(|it| it.starts_with(char::is_alphabetic));
    let first_part = &start[before.len()..];
    let is_compound = first_part.chars().count() == 1
        || language.is_english()
            && is_among(first_part, COMPOUND_STARTS)
            && !is_among(rest, ENDINGS);
    line.ends_with(SOFT_HYPHEN) || !has_other_hyphens && !is_compound
}
