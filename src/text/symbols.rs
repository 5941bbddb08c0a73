//! The characters that are neither letters nor digits, and still change what a text means.
//!
//! A sign or a leading point belongs to its number, and the marks of `C++` belong to their name. Every other symbol
//! is a token of its own. Only punctuation is dropped.

use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};
use unicode_segmentation::UnicodeSegmentation;

use super::unspaced::is_unspaced;

const OPERATORS: [&str; 6] = ["<=", ">=", "!=", "<>", "->", "=>"];
/// The marks, ratings and blood types that can have a minus.
const GRADES: [&str; 9] = ["A", "AA", "AAA", "AB", "B", "BB", "BBB", "C", "O"];
/// The most that is kept of a run such as `=====`.
const MAX_REPEATS: usize = 8;
/// A longer run is several tokens, so that looking at each of its characters takes linear time.
const MAX_RUN: usize = 256;

/// Whether an ASCII character could start a symbol, a sign or a face.
#[inline(always)]
pub(super) fn may_matter(byte: u8) -> bool {
    matches!(byte, b'#'..=b'&' | b'*' | b'+' | b'-' | b'/' | b':'..=b'>' | b'@' | b'\\' | b'^' | b'|' | b'~')
}

fn is_symbol(c: char) -> bool {
    use GeneralCategory::*;
    match c {
        '#' | '%' | '&' | '*' | '@' | '\\' | '^' | '§' | '‰' | '‱' | '′' | '″' | '٪' => {
            true
        }
        '＃' | '％' | '＆' | '＊' | '＠' => true,
        // These draw rules and frames, or stand for something that was lost.
        '\u{2500}'..='\u{259f}' | '\u{fffc}' | '\u{fffd}' => false,
        _ => {
            is_emoji(c)
                || matches!(
                    c.general_category(),
                    MathSymbol | CurrencySymbol | OtherSymbol | OtherNumber
                )
        }
    }
}

fn is_emoji(c: char) -> bool {
    matches!(c, '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
}

/// Whether a token has nothing but symbols that are no emoji, as `%` and `>=` have.
#[cfg(feature = "train")]
pub fn is_operator(token: &str) -> bool {
    !token.contains(|c: char| c.is_alphanumeric() || is_emoji(c))
}

/// Whether a token is a symbol that as often marks emphasis, a rule or an address as it means anything.
pub fn is_often_layout(token: &str) -> bool {
    token.bytes().all(|byte| b"*/\\|#@&~".contains(&byte))
}

fn is_currency(c: char) -> bool {
    c.general_category() == GeneralCategory::CurrencySymbol
}

/// Whether something new can start after this text. After a word or a number, a dash joins or makes a range.
fn is_opening(before: &str) -> bool {
    // These stand on either side of a number, so what comes before them decides.
    let is_two_sided =
        |c: &char| matches!(c, '"' | '\'' | '“' | '‘' | '«' | '`' | '_' | '+') || is_currency(*c);
    let mut earlier = before.chars().rev().take(8).skip_while(is_two_sided);
    match earlier.next() {
        None => true,
        // `1990年-1995年` is a range.
        Some(last) if is_unspaced(last) => !earlier.take(2).any(char::is_numeric),
        Some(last) => last.is_whitespace() || "([{„=<>≤≥≈~±:;,/*×^|（：，、。".contains(last),
    }
}

fn after_minus(text: &str) -> Option<&str> {
    text.strip_prefix(['-', '−', '–', '－', '‐', '‑', '‒', '﹣'])
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|c: char| c.general_category() == GeneralCategory::DecimalNumber)
}

/// The sign or the point with which `text` starts a word: its spelling in the token, and its length in the text.
pub(super) fn prefix(before: &str, text: &str) -> Option<(&'static str, usize)> {
    let is_signed = after_minus(text).is_some();
    let unsigned = after_minus(text).unwrap_or(text);
    let (spelling, word) = match unsigned.strip_prefix('.') {
        Some(digits) if starts_with_digit(digits) => (if is_signed { "-0." } else { "0." }, digits),
        Some(name)
            if !is_signed
                && is_dotted_name(name)
                && !before.ends_with(|c: char| {
                    !(c.is_whitespace() || is_unspaced(c) || "(/".contains(c))
                }) =>
        {
            (".", name)
        }
        None if is_signed && starts_with_digit(unsigned) => ("-", unsigned),
        _ => return None,
    };
    is_opening(before).then_some((spelling, text.len() - word.len()))
}

/// Whether a word after a point is one such as `.NET` or `.txt`. One with a single capital starts a sentence.
fn is_dotted_name(text: &str) -> bool {
    let word = &text.as_bytes()[..text.bytes().take_while(u8::is_ascii_alphabetic).count()];
    let is_of_one_case =
        word.iter().all(u8::is_ascii_lowercase) || word.iter().all(u8::is_ascii_uppercase);
    word.len() > 1 && is_of_one_case || word == b"Net"
}

/// The marks at the start of `after` that belong to the name before them, as in `C++`, `C#` and `A-`.
pub(super) fn suffix<'a>(word: &str, after: &'a str) -> &'a str {
    if let Some(rest) = after.strip_prefix('-') {
        let name = &word[word.trim_end_matches(char::is_alphanumeric).len()..];
        // `A- und B-Klasse` has no grade.
        let is_open = rest.starts_with(|c: char| c.is_alphanumeric() || c == '-')
            || rest.starts_with(" und ")
            || rest.starts_with(" oder ");
        return if !is_open && GRADES.contains(&name) { "-" } else { "" };
    } else if !after.starts_with(['+', '#']) {
        return "";
    }
    let mut letters = word.chars().rev().take_while(|c| c.is_alphabetic());
    let len = match (letters.next(), after.as_bytes()) {
        (Some(_), [b'+', b'+', ..]) => 2,
        (Some(_), [b'+', ..]) => 1,
        (Some(_), _) if letters.next().is_none() => 1,
        _ => 0,
    };
    let (marks, rest) = after.split_at(len);
    // `x+y` and `x+1` are sums, but `C++17` and `C#9` have versions.
    let is_operand =
        |c: char| (c.is_alphabetic() && !is_unspaced(c)) || marks == "+" && c.is_numeric();
    if rest.starts_with(is_operand) { "" } else { marks }
}

/// Whether a cut at this offset of a run without spaces would part a sign or a mark from its word, or break a
/// symbol such as `>=`.
pub fn binds(run: &str, offset: usize) -> bool {
    let starts = run[..offset].char_indices().rev().take(2).map(|(start, _)| start);
    let has_prefix = |start: usize| {
        let (before, text) = run.split_at(start);
        prefix(before, text).is_some_and(|(_, len)| start + len >= offset)
            || read(before, text)
                .is_some_and(|(it, len)| start + len + usize::from(it == "−") > offset)
    };
    let has_suffix = |end: usize| end + suffix(&run[..end], &run[end..]).len() > offset;
    starts.clone().any(has_prefix) || starts.take(1).chain([offset]).any(has_suffix)
}

/// The symbol that `text` starts with: its spelling, and its length in the text.
pub(super) fn read<'a>(before: &str, text: &'a str) -> Option<(&'a str, usize)> {
    let first = text.chars().next()?;
    let rest = &text[first.len_utf8()..];
    let spelling = match first {
        '≤' => "<=",
        '≥' => ">=",
        '≠' => "!=",
        '⁄' => "/",
        ':' | ';' => return face(before, text),
        '!' if rest.starts_with(char::is_alphabetic) && before.ends_with([' ', '(']) => "!",
        '>' if quotes_mail(before, rest) => return None,
        '/' if divides(before, rest) => "/",
        _ if let Some(operator) = OPERATORS.iter().find(|it| text.starts_with(**it)) => {
            return Some((operator, operator.len()));
        }
        // The sign of `-$5`.
        _ if after_minus(text).is_some_and(|it| it.starts_with(is_currency))
            && is_opening(before) =>
        {
            "−"
        }
        _ if !is_symbol(first) => return None,
        _ if first.is_ascii() => {
            let len =
                text.bytes().take(MAX_RUN).take_while(|&byte| char::from(byte) == first).count();
            // Some writers of CSV double each backslash, and a row need not show that.
            let most = if first == '\\' { 1 } else { MAX_REPEATS };
            return Some((&text[..len.min(most)], len));
        }
        _ => return text.graphemes(true).next().map(|symbol| (symbol, symbol.len())),
    };
    Some((spelling, first.len_utf8()))
}

/// Whether a `>` between these texts marks a quoted line. One before a number compares.
fn quotes_mail(before: &str, after: &str) -> bool {
    let is_mark = |byte: &u8| matches!(byte, b'>' | b' ');
    let mut line = before.bytes().rev().take(16).take_while(|&byte| byte != b'\n');
    let first = after.bytes().take(16).find(|byte| !is_mark(byte));
    line.all(|byte| is_mark(&byte))
        && before != " "
        && first.is_some_and(|byte| byte.is_ascii_alphabetic())
}

/// Whether a slash divides, as in `3/4` and `x / y`. Between words and in paths it is punctuation.
fn divides(before: &str, after: &str) -> bool {
    let sides = [before.chars().next_back(), after.chars().next()];
    sides.iter().all(|side| side.is_some_and(char::is_numeric))
        || sides.iter().all(|side| side.is_none_or(char::is_whitespace))
}

/// A face such as `:)` or `:-(`.
fn face(before: &str, text: &str) -> Option<(&'static str, usize)> {
    let mouth = text[1..].strip_prefix('-').unwrap_or(&text[1..]);
    let spelling = match (text.as_bytes()[0], mouth.as_bytes().first()?) {
        (b':', b')') => ":)",
        (b':', b'(') => ":(",
        (b';', b')') => ";)",
        _ => return None,
    };
    let is_apart = !mouth[1..].starts_with(char::is_alphanumeric) && !before.ends_with([';', ':']);
    is_apart.then_some((spelling, text.len() - mouth.len() + 1))
}
