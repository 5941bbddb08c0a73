//! MediaWiki's XML dumps. A document is an article: its title and its last revision's text.
//!
//! Every `<` in a page's text is escaped, so elements are found by searching for their tags.

use std::sync::Arc;

use html_escape::decode_html_entities;
use memchr::memmem;

use super::wikitext::{self, Namespaces};
use super::{Detected, Recognition, Spec, articles};
use crate::input::corpus::{
    Cut, Description, Events, Format, Parser, Part, Passage, Start, lines, newlines,
};
use crate::run::error::{Error, Result};
use crate::run::ledger::Event;

pub const SPEC: Spec = Spec {
    recognition: Some(Recognition { rank: 10, is_likely: MediaWiki::is_likely }),
    ..Spec::new(|head, _| Ok(Detected::Known(Arc::new(MediaWiki::new(head.text)))))
};

struct MediaWiki {
    namespaces: Namespaces,
    /// What the titles of pages that are no articles start with. Older dumps have no other sign of them.
    prefixes: Vec<String>,
    /// Whether the pages are within a root, which has to close.
    has_root: bool,
}

/// The namespaces of a dump that does not list its own.
const USUAL_NAMESPACES: [&str; 8] =
    ["User", "Wikipedia", "File", "Image", "MediaWiki", "Template", "Help", "Category"];

impl MediaWiki {
    pub fn is_likely(head: &str) -> bool {
        let mut tags = head.trim_start().split_inclusive('>').map(str::trim_start);
        let first = tags.find(|tag| !tag.starts_with("<?") && !tag.starts_with("<!"));
        first.is_some_and(|tag| tag.starts_with("<mediawiki") || tag == "<page>")
    }

    /// The dump's header gives its language's words for files and categories.
    pub fn new(head: &str) -> Self {
        let name =
            |key: &str| Some(element(head, &format!("<namespace key=\"{key}\""))?.to_lowercase());
        let about = head.split("<page>").next().unwrap_or_default();
        let listed = about
            .match_indices("<namespace ")
            .filter_map(|(at, _)| element(&about[at..], "<namespace "));
        let mut prefixes =
            Vec::from_iter(listed.filter(|name| !name.is_empty()).map(|name| format!("{name}:")));
        if prefixes.is_empty() {
            let with_talk = USUAL_NAMESPACES
                .iter()
                .flat_map(|name| [format!("{name}:"), format!("{name} talk:")]);
            prefixes.extend(with_talk.chain(["Talk:".to_owned()]));
        }
        let namespaces = Namespaces { file: name("6"), category: name("14") };
        Self { namespaces, prefixes, has_root: about.contains("<mediawiki") }
    }
}

/// The text of the first element whose start tag begins with `tag`.
fn element<'a>(xml: &'a str, tag: &str) -> Option<&'a str> {
    let (tag, rest) = xml[memmem::find(xml.as_bytes(), tag.as_bytes())?..].split_once('>')?;
    Some(if tag.ends_with('/') { "" } else { &rest[..memchr::memchr(b'<', rest.as_bytes())?] })
}

impl Parser for MediaWiki {
    fn describe(&self) -> Description {
        Description::of(Format::Mediawiki, Part::Block)
    }

    fn cut(&self, bytes: &[u8], _: Start) -> Option<Cut> {
        memmem::rfind(bytes, b"</page>").map(|at| Cut::before_record(at + "</page>".len()))
    }

    fn parse(&self, passage: Passage, events: &mut dyn Events) -> Result<()> {
        let Passage { text: mut xml, mut line, is_last, .. } = passage;
        while let Some(start) = memmem::find(xml.as_bytes(), b"<page>") {
            line += newlines(&xml.as_bytes()[..start]);
            let Some(len) = memmem::find(&xml.as_bytes()[start..], b"</page>") else {
                return Err(Error::data("the dump is cut short in this page")
                    .line(line)
                    .remedy("download it again"));
            };
            let page = &xml[start..start + len];
            self.parse_page(page, line, events)?;
            line += newlines(page.as_bytes());
            xml = &xml[start + len..];
        }
        if is_last && self.has_root && !xml.contains("</mediawiki>") {
            return Err(Error::data(
                "the dump is cut short here, since `</mediawiki>` never comes",
            )
            .line(line)
            .remedy("download it again"));
        }
        Ok(())
    }
}

impl MediaWiki {
    fn parse_page(&self, page: &str, line: u64, events: &mut dyn Events) -> Result<()> {
        events.ledger().records += 1;
        let revision = |at: Option<usize>| page.split_at(at.unwrap_or(0));
        let (about, _) = revision(memmem::find(page.as_bytes(), b"<revision"));
        let (_, last) = revision(memmem::rfind(page.as_bytes(), b"<revision"));
        let title = element(page, "<title").map(decode_html_entities);
        let text = element(last, "<text");
        let (Some(title), Some(text)) = (title, text) else {
            events.bad_record(line, page.len(), "a page without a title or a text");
            return Ok(());
        };
        let is_redirect = about.contains("<redirect")
            || text.get(..9).is_some_and(|t| t.eq_ignore_ascii_case("#redirect"));
        let is_article = match element(about, "<ns>") {
            Some(namespace) => namespace.trim() == "0",
            None => !self.prefixes.iter().any(|prefix| title.starts_with(prefix)),
        };
        if is_redirect || !is_article {
            let event = if is_redirect { Event::Redirects } else { Event::OtherNamespaces };
            events.ledger().record(event, 1, Some(line), "");
            return Ok(());
        }
        events.open(Part::Block, line, element(about, "<id>"));
        let plain = match wikitext::strip(&decode_html_entities(text), &self.namespaces) {
            Ok(_) if text.trim().is_empty() => return Ok(()),
            Ok(plain) => plain,
            Err(error) => return events.oversize(error, line),
        };
        articles::paragraphs([&*title].into_iter().chain(lines(&plain)), line, events)
    }
}
