//! The text of HTML as it comes in records: often a fragment, and often mixed with plain prose.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::LazyLock;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};
use regex::{Captures, Regex, bytes};

/// In a file of lines, a script, a comment or a tag is taken to go on for at most this many bytes.
const MAX_SPAN: usize = 512 << 10;
const MAX_NESTED_QUOTES: usize = 64;

/// Elements within a word or a line. All others end the line.
const INLINE: &str = "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s samp small span strike strong sub time tt u var wbr";
/// Elements whose content a reader does not see.
const HIDDEN: [&str; 6] = ["script", "style", "noscript", "iframe", "noembed", "noframe"];

/// HTML takes any `<` before a letter for a tag, so it would drop the middle of `x<y holds when z>0`. A tag
/// has to have a likely name, and attributes that look like attributes.
const TAG: &str = r#"(?xi-u)
    </? (?: [abipqsu] | [a-z][a-z0-9:_-]+ )
        (?: (?: \s+ (?: [\w:.@-]+ \s*=\s* (?u: "[^"]*" | '[^']*' | [!\#-&(-;=?-~]+ ) | \w+-[\w-]+ | hidden | download ) )* \s* /?
          | \s (?u: (?: [^<>"]* = \s* "[^"]*" )+ [^<>]* ) ) >
  | < (?: div | span | script | style | html | body | table | t[dhr] | img | input | option | select | button | form
        | video | audio | iframe | details | [ou]l | li | [bh]r | section | blockquote ) \s (?u: [^<>]* ) >"#;

static ANY_OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let declaration = r"<!-- | <!doctype | <!\[ | <\?xml";
    Regex::new(&format!("{TAG} | {declaration} | <[a-z/!?]")).expect("the pattern is valid")
});
static WHOLE_TAG: LazyLock<bytes::Regex> =
    LazyLock::new(|| bytes::Regex::new(&format!(r"\A(?:{TAG})")).expect("the pattern is valid"));

/// What stands for a block quote that is dropped, so that the line that introduces it can be told.
const QUOTE_MARK: &str = "\n> \n";

/// Drops tags, comments, scripts and styles, and decodes entities.
pub fn to_text(html: &str, drops_quotes: bool) -> String {
    let mut page = Page { drops_quotes, ..Page::default() };
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        match event {
            CallbackEvent::OpenStartTag { name } => page.open(&String::from_utf8_lossy(name)),
            CallbackEvent::EndTag { name } => page.close(&String::from_utf8_lossy(name)),
            CallbackEvent::String { value } => page.add(&String::from_utf8_lossy(value)),
            _ => {}
        }
        None::<()>
    });
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(&*with_prose_escaped(html), emitter).for_each(drop);
    page.text
}

/// Escapes each `<` that starts no tag. XHTML's `<script/>` goes, since HTML would wait for its end.
fn with_prose_escaped(html: &str) -> Cow<'_, str> {
    ANY_OPENING.replace_all(html, |found: &Captures| match &found[0] {
        lone if lone.len() == 2 => format!("&lt;{}", &lone[1..]),
        tag if tag.ends_with("/>")
            && HIDDEN
                .iter()
                .chain(&["title", "textarea"])
                .any(|name| starts_element(&tag.as_bytes()[1..], name)) =>
        {
            " ".into()
        }
        tag => tag.into(),
    })
}

#[derive(Default)]
struct Page {
    text: String,
    drops_quotes: bool,
    open_quotes: usize,
    is_hidden: bool,
    in_head: bool,
    /// Whether a link has ended, and no text has come since.
    follows_link: bool,
}

impl Page {
    fn open(&mut self, name: &str) {
        self.in_head = name == "head" || self.in_head && name != "body";
        self.is_hidden = HIDDEN.contains(&name) || self.in_head && name == "title";
        if name == "a" && self.follows_link {
            self.add(" ");
        } else if name == "blockquote" && self.drops_quotes {
            self.add(QUOTE_MARK);
            self.open_quotes += 1;
        }
        self.separate(name);
    }

    fn close(&mut self, name: &str) {
        self.is_hidden = false;
        self.in_head &= name != "head";
        self.follows_link |= name == "a";
        self.open_quotes = self.open_quotes.saturating_sub(usize::from(name == "blockquote"));
        self.separate(name);
    }

    fn separate(&mut self, name: &str) {
        if self.open_quotes == 0 && !INLINE.split(' ').any(|inline| inline == name) {
            self.text.push(if name == "sup" || HIDDEN.contains(&name) { ' ' } else { '\n' });
        }
    }

    fn add(&mut self, text: &str) {
        if !self.is_hidden && self.open_quotes == 0 {
            self.text.push_str(text);
            self.follows_link = false;
        }
    }
}

/// Moves each script, style, comment or tag that spans lines onto its first line, so that the lines can be
/// parsed one by one. The number of lines stays, and so does the line of each piece of text.
pub fn with_markup_on_one_line(lines: &str, drops_quotes: bool) -> Cow<'_, str> {
    let (mut folded, mut copied) = (String::new(), 0);
    for span in spanning_markup(lines.as_bytes(), true, drops_quotes) {
        let markup = &lines[span.clone()];
        folded.extend([&lines[copied..span.start], &markup.replace('\n', " ")]);
        folded.extend(markup.matches('\n'));
        copied = span.end;
    }
    if copied == 0 { lines.into() } else { (folded + &lines[copied..]).into() }
}

/// Where markup spans lines. Unless these bytes are all, markup that may yet be closed reaches to their end.
pub fn spanning_markup(bytes: &[u8], is_all: bool, drops_quotes: bool) -> Vec<Range<usize>> {
    let (mut spans, mut from) = (Vec::new(), 0);
    while let Some(start) = memchr::memchr(b'<', &bytes[from..]).map(|at| from + at) {
        let rest = &bytes[start..bytes.len().min(start + MAX_SPAN)];
        let found =
            if is_in_string(bytes, start) { Extent::Abandoned } else { extent(rest, drops_quotes) };
        let len = match found {
            Extent::Closed(len) => len,
            Extent::Open if !is_all && rest.len() < MAX_SPAN => rest.len(),
            Extent::Open | Extent::Abandoned => 1,
        };
        from = start + len;
        spans.extend(memchr::memchr(b'\n', &rest[..len]).map(|_| start..from));
    }
    spans
}

enum Extent {
    Closed(usize),
    /// Its end has not come yet.
    Open,
    /// It is no markup, or another of its kind starts before it ends, as when a text only speaks of `<script>`.
    Abandoned,
}

/// Of the markup that `bytes` starts with.
fn extent(bytes: &[u8], drops_quotes: bool) -> Extent {
    if bytes.starts_with(b"<!--") {
        let next = memchr::memmem::find(&bytes[4..], b"<!--").map(|at| at + 4);
        return match (memchr::memmem::find(&bytes[..next.unwrap_or(bytes.len())], b"-->"), next) {
            (Some(end), _) => Extent::Closed(end + 3),
            (None, Some(_)) => Extent::Abandoned,
            (None, None) => Extent::Open,
        };
    }
    let mut containers =
        HIDDEN.into_iter().chain(["head"]).chain(drops_quotes.then_some("blockquote"));
    if let Some(name) = containers.find(|name| starts_element(&bytes[1..], name)) {
        return extent_of_element(bytes, name);
    }
    let Some(end) = memchr::memchr2(b'<', b'>', &bytes[1..]) else { return Extent::Open };
    let spans_lines = memchr::memchr(b'\n', &bytes[..=end]).is_some();
    let tag = spans_lines.then(|| WHOLE_TAG.find(bytes)).flatten();
    tag.map_or(Extent::Abandoned, |tag| Extent::Closed(tag.end()))
}

fn extent_of_element(bytes: &[u8], name: &str) -> Extent {
    let most_open = if name == "blockquote" { MAX_NESTED_QUOTES } else { 1 };
    let mut open = 1;
    for at in memchr::memchr_iter(b'<', bytes).skip(1) {
        let tag = &bytes[at + 1..];
        if tag.strip_prefix(b"/").is_some_and(|tag| starts_element(tag, name)) {
            open -= 1;
        } else if starts_element(tag, name) && !is_in_string(bytes, at) {
            open += 1;
        }
        if open > most_open {
            return Extent::Abandoned;
        } else if open == 0 {
            return memchr::memchr(b'>', tag)
                .map_or(Extent::Open, |end| Extent::Closed(at + end + 2));
        }
    }
    Extent::Open
}

/// Scripts write other scripts, as in `document.write('<script …`.
fn is_in_string(bytes: &[u8], at: usize) -> bool {
    bytes[..at].ends_with(b"'") || bytes[..at].ends_with(b"\"")
}

/// Whether a tag, less its `<`, has this name.
fn starts_element(tag: &[u8], name: &str) -> bool {
    tag.split_at_checked(name.len()).is_some_and(|(own, rest)| {
        own.eq_ignore_ascii_case(name.as_bytes())
            && rest.first().is_none_or(|next| b">/".contains(next) || next.is_ascii_whitespace())
    })
}
