//! Makes users' text safe to log: without the secrets of addresses, and without what a terminal would obey.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex::Regex;

pub const HIDDEN: &str = "***";

/// The start of an address, even if its scheme is mistyped.
static SCHEME: LazyLock<Regex> = LazyLock::new(|| regex(r"(?i)[a-z][a-z0-9+]*://|https?(:/|//)"));
static HOST_AND_PORT: LazyLock<Regex> =
    LazyLock::new(|| regex(r"^(\[.*\]|[^:]*)(:[0-9]*|:\$\{.*)?$"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("our own patterns are valid")
}

/// The text with each address's user, password, query and fragment hidden.
pub fn without_secrets(mut text: &str) -> String {
    let mut shown = String::new();
    while let Some(scheme) = SCHEME.find(text) {
        let rest = &text[scheme.end()..];
        // An address that is a whole value may hold spaces, wrong as they are.
        let end = match text[..scheme.start()].chars().next_back() {
            Some(quote @ ('"' | '\'' | '`')) => rest.find(quote),
            Some('=') | None => None,
            Some(_) => rest.find(char::is_whitespace),
        };
        let (address, after) = rest.split_at(end.unwrap_or(rest.len()));
        shown.extend([&text[..scheme.end()], &public_part(address)]);
        text = after;
    }
    shown + text
}

/// The part of an address that may be shown. `address` is what follows the scheme.
fn public_part(address: &str) -> String {
    let (location, query) =
        address.split_at(address.find(['?', '#', ';']).unwrap_or(address.len()));
    let (authority, path) = location.split_at(location.find('/').unwrap_or(location.len()));
    let (user, host) = authority.split_at(authority.rfind('@').unwrap_or(0));
    // A password with a bare `/`, `?` or `#` leaves no telling where it ends.
    if !HOST_AND_PORT.is_match(host) {
        return HIDDEN.into();
    }
    let hidden = |part: &str| if part.is_empty() { "" } else { HIDDEN };
    [hidden(user), host, path, query.get(..1).unwrap_or_default(), hidden(query)].concat()
}

/// Whether a terminal would act on a character, or let it reorder the line.
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The text with its unprintable characters spelt out, as in `\n` and `\u{1b}`.
pub fn printable(text: &str) -> Cow<'_, str> {
    if !text.contains(is_unprintable) {
        return text.into();
    }
    let spell = |c: char| if is_unprintable(c) { c.escape_default().to_string() } else { c.into() };
    String::from_iter(text.chars().map(spell)).into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_keeps_its_host_and_path_alone() {
        for (text, shown) in [
            ("a=https://ann:pw@host:80/a@b.txt?key=1#x", "a=https://***@host:80/a@b.txt?***"),
            ("['http://h/a', \"s3://u:p'w@h/b\"]", "['http://h/a', \"s3://***@h/b\"]"),
            ("a=https://ann:p/w x@host/a", "a=https://***"),
            ("see https://h/a?mail=a@b&key=1 or so", "see https://h/a?*** or so"),
            ("`https:/ann:pw@h` is missing", "`https:/***@h` is missing"),
            ("http://h/a;session=1", "http://h/a;***"),
            ("a/b?c", "a/b?c"),
        ] {
            assert_eq!(without_secrets(text), shown);
        }
    }
}
