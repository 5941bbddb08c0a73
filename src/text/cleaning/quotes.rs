//! The earlier message in a reply, in English, German, French and Spanish.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::regex;

/// `On DATE, NAME wrote:`. Mail programs wrap it, but it has a year or a time early.
const WROTE: &str = r"^[ \t]*(?:On|Am|Le|El) .*(?:[0-9]{4}|[0-9]:[0-9]|[0-9][./][0-9]+[./][0-9]).*(?:\r\n?|\n)?.*(?:wrote|schrieb.*(?:(?:\r\n?|\n).*>)?|a écrit|escribió)[ \u{a0}]?:[ \t]*$";

/// A line that names a sender, such as `Ann <ann@mail.eu> writes:`.
const SENDER: &str = r"^[^>\r\n]*<[^<>\s]+@[^<>\s]+>(?: \w+)?:[ \t]*$";

/// Lines that start with `>`, and the line above them that says who wrote them.
static QUOTED: LazyLock<Regex> = LazyLock::new(|| {
    regex(&format!(r"(?:(?:{WROTE}|{SENDER})\s*)?^[ \t]*>.*(?:(?:\r\n?|\n)[ \t]*>.*)*"))
});
/// A line such as `>50% of patients`.
static COMPARISON: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^[ \t]*>(?:[=\p{Sc}]|[-+.]?[0-9]| [0-9.,]+ ?%)"));
static ATTRIBUTION: LazyLock<Regex> = LazyLock::new(|| regex(WROTE));
/// What a mail program puts in an attribution and a historian does not: an address, a recent year with a
/// time, a short date or a short weekday.
static BY_MACHINE: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"\w@\w|(?:199|20[0-9])[0-9].*[0-9]:[0-9]{2}|[0-9][./-][0-9]+[./-][0-9]|^\s*On (?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),",
    )
});
static SEPARATOR: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"(?:^[ \t]*-{2,}|-{5}) ?(?i:original message|ursprüngliche nachricht|original-nachricht|message d'origine|mensaje original|on .{1,200} wrote) ?-{2,}",
    )
});
/// A `From:` with the lines of other headers below it.
static HEADERS: LazyLock<Regex> = LazyLock::new(|| {
    regex(
        r"^[ \t]*\*?(?:From|Von|De) ?:.*(?:\s+\*?(?:Sent|Date|To|Cc|Subject|Gesendet|Datum|An|Betreff|Envoyé|À|Objet|Enviado(?: el)?|Fecha|Para|Asunto) ?:.*)+",
    )
});
/// What a quoted message's headers have, and a timetable's or a memo's do not: `Sent:`, the subject of a
/// reply, or a date beside an address or a subject.
static OF_A_MESSAGE: LazyLock<Regex> = LazyLock::new(|| {
    let sent = "(?:Sent|Gesendet|Envoyé|Enviado(?: el)?) ?:";
    let subject = "(?:Subject|Betreff|Objet|Asunto) ?:";
    let reply = format!(r"{subject}\*? (?i:re|aw|fwd?|wg|tr|rv) ?:");
    let date = "(?:Date|Datum|Fecha) ?:";
    let of_mail = format!(r"(?:\w@\w|{subject})");
    regex(&format!("(?s){sent}|{reply}|{date}.*{of_mail}|{of_mail}.*{date}"))
});

/// Quoted lines, in order. Lines that all compare amounts are the text's own.
pub fn quoted_lines(text: &str) -> impl Iterator<Item = Range<usize>> {
    let is_quote = |found: &regex::Match| {
        let mut lines = found.as_str().split(['\r', '\n']).filter(|line| !line.is_empty());
        !lines.all(|line| COMPARISON.is_match(line))
    };
    QUOTED.find_iter(text).filter(is_quote).map(|found| found.range())
}

/// An earlier message that follows without `>`, to the end of the text.
pub fn earlier_message(text: &str) -> Option<Range<usize>> {
    // Headers at the very start are the message's own.
    let own_start = text.len() - text.trim_start().len();
    let first = |pattern: &Regex, sign: Option<&Regex>| {
        let mut found = pattern.find_iter(text).filter(|found| found.start() > own_start);
        found
            .find(|found| sign.is_none_or(|sign| sign.is_match(found.as_str())))
            .map(|found| found.start())
    };
    let starts = [
        first(&ATTRIBUTION, Some(&BY_MACHINE)),
        first(&SEPARATOR, None),
        first(&HEADERS, Some(&OF_A_MESSAGE)),
    ];
    Some(starts.into_iter().flatten().min()?..text.len())
}
