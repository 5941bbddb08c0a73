//! Comments and the HTML-like tags of wiki markup. Any other `<` is text, as it is to MediaWiki.

use memchr::memmem;

/// The tags whose content is not prose.
const OPAQUE: [&str; 21] = [
    "ref",
    "references",
    "math",
    "chem",
    "ce",
    "gallery",
    "imagemap",
    "timeline",
    "score",
    "source",
    "syntaxhighlight",
    "pre",
    "hiero",
    "table",
    "graph",
    "mapframe",
    "maplink",
    "templatedata",
    "inputbox",
    "includeonly",
    "categorytree",
];
/// The tags that can stand inside a word.
const INLINE: [&str; 27] = [
    "b", "i", "u", "s", "em", "strong", "sub", "sup", "small", "big", "span", "font", "tt", "code",
    "var", "abbr", "cite", "q", "del", "ins", "strike", "kbd", "samp", "mark", "bdi", "wbr",
    "nowiki",
];
/// The tags that part words.
const BLOCK: [&str; 30] = [
    "br",
    "p",
    "div",
    "center",
    "blockquote",
    "poem",
    "hr",
    "ul",
    "ol",
    "li",
    "dl",
    "dt",
    "dd",
    "tr",
    "td",
    "th",
    "caption",
    "h1",
    "h2",
    "h3",
    "h4",
    "h5",
    "h6",
    "noinclude",
    "onlyinclude",
    "section",
    "templatestyles",
    "ruby",
    "rt",
    "a",
];

/// The tags that are known to close nowhere further on, so that nobody looks twice.
#[derive(Default)]
pub struct Tags {
    unclosed: Vec<&'static str>,
}

impl Tags {
    /// `text` starts with `<`. Writes what is to be kept, and returns the length to go on after.
    pub fn skip(&mut self, text: &str, out: &mut String) -> usize {
        if text.starts_with("<!--") {
            return memmem::find(text.as_bytes(), b"-->").map_or(text.len(), |at| at + 3);
        }
        let inside = memchr::memchr2(b'<', b'>', &text.as_bytes()[1..])
            .filter(|at| text.as_bytes()[at + 1] == b'>');
        let inside = inside.map_or("", |len| &text[1..=len]);
        let name = inside
            .trim_start_matches('/')
            .split(|c: char| !c.is_ascii_alphanumeric())
            .next()
            .unwrap_or_default();
        let among = |names: &[&'static str]| {
            names.iter().copied().find(|known| known.eq_ignore_ascii_case(name))
        };
        let len = inside.len() + 2;
        let opens = !inside.starts_with('/') && !inside.ends_with('/');
        if let Some(name) = among(&OPAQUE) {
            out.push(' ');
            let closing = if opens { self.closing(name, &text[len..]) } else { None };
            return len + closing.map_or(0, |(_, end)| end);
        }
        match (among(&INLINE), among(&BLOCK)) {
            (Some("nowiki"), _) if opens => {
                let (start, end) = self.closing("nowiki", &text[len..]).unwrap_or_default();
                out.extend(
                    text[len..len + start]
                        .chars()
                        .map(|c| if "{}[]|!<>".contains(c) { ' ' } else { c }),
                );
                return len + end;
            }
            (Some(_), _) => {}
            (_, Some(_)) => out.push(' '),
            _ => {
                out.push('<');
                return 1;
            }
        }
        len
    }

    /// Where the next `</name>` starts and ends.
    fn closing(&mut self, name: &'static str, text: &str) -> Option<(usize, usize)> {
        if self.unclosed.contains(&name) {
            return None;
        }
        let found = memmem::find_iter(text.as_bytes(), b"</").find_map(|start| {
            let (found, rest) = text[start + 2..].split_at_checked(name.len())?;
            let rest =
                rest.trim_start().strip_prefix('>').filter(|_| found.eq_ignore_ascii_case(name))?;
            Some((start, text.len() - rest.len()))
        });
        if found.is_none() {
            self.unclosed.push(name);
        }
        found
    }
}
