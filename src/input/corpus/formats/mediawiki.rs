//! MediaWiki's XML dumps. A document is an article: its title and its last revision's text.
//!
//! Every `<` in a page's text is escaped, so elements are found by searching for their tags.

use std::sync::Arc;

use html_escape::decode_html_entities;
use memchr::memmem;

use super::wikitext::{self, Namespaces};
use super::{Detected, Recognition, Spec, articles};
use crate::input::corpus::{
    Cut, Description, Events, Format, Parser, Part, Start, lines, newlines,
};
use crate::run::error::{Error, Result};
use crate::run::ledger::Event;

pub const SPEC: Spec = Spec {
    recognition: Some(Recognition { rank: 10, is_likely: MediaWiki::is_likely }),
    ..Spec::new(|head, _| Ok(Detected::Known(Arc::new(MediaWiki::new(head.text)))))
};

struct MediaWiki {
    namespaces: Namespaces,
}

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
        Self { namespaces: Namespaces { file: name("6"), category: name("14") } }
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

    fn parse(&self, mut xml: &str, mut line: u64, _: Start, events: &mut dyn Events) -> Result<()> {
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
        let is_article = element(about, "<ns>").is_none_or(|namespace| namespace.trim() == "0");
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
