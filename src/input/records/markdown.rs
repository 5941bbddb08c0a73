//! A file of Markdown is one record: its prose, and the plain entries of its front matter as fields.

use pulldown_cmark::{Event, LinkType, Options, Parser, Tag};
use serde_json::{Map, Value};

use super::{Conversion, Request, whole_text};
use crate::input::stream::Stream;
use crate::run::error::Result;
use crate::text::html::Page;

const EXTENSIONS: Options = Options::ENABLE_TABLES
    .union(Options::ENABLE_FOOTNOTES)
    .union(Options::ENABLE_STRIKETHROUGH)
    .union(Options::ENABLE_TASKLISTS)
    .union(Options::ENABLE_HEADING_ATTRIBUTES)
    .union(Options::ENABLE_GFM)
    .union(Options::ENABLE_WIKILINKS);

pub fn open(stream: Stream, request: &Request) -> Result<Conversion> {
    Ok(whole_text(stream, request, |_| None, record))
}

/// Markdown may hold HTML, so all of it is made HTML first.
fn record(markdown: &str) -> Value {
    let (front_matter, markdown) = split_front_matter(markdown).unwrap_or(("", markdown));
    // The end of the part that is being left out.
    let mut hidden_until = None;
    let shown = Parser::new_ext(markdown, EXTENSIONS).filter_map(|event| {
        match (event, hidden_until) {
            (Event::End(end), Some(awaited)) if end == awaited => hidden_until = None,
            (_, Some(_)) | (Event::FootnoteReference(_), _) => {}
            (Event::Start(tag), _) if is_no_prose(&tag) => hidden_until = Some(tag.to_end()),
            (Event::Start(Tag::FootnoteDefinition(_)), _) => return Some(Event::Rule),
            // Prose often names a tag, and one such as `<script>` would hide all that follows.
            (Event::InlineHtml(tag), _) => {
                return tag.starts_with("<br").then_some(Event::HardBreak);
            }
            (event, _) => return Some(event),
        }
        None
    });
    let mut html = String::new();
    pulldown_cmark::html::push_html(&mut html, shown);
    let mut fields = Map::from_iter(front_matter.lines().filter_map(entry));
    fields.insert("text".into(), Page::parse(&html).text.into());
    fields.into()
}

/// The library would also take the text between two later rules for front matter.
fn split_front_matter(markdown: &str) -> Option<(&str, &str)> {
    let (fence, rest) = markdown.split_once('\n')?;
    let fence = Some(fence.trim_end()).filter(|&fence| fence == "---" || fence == "+++")?;
    let is_entry = rest.lines().find(|line| !line.trim().is_empty())?.contains([':', '=', '#']);
    let (front_matter, rest) =
        rest.split_once(&format!("\n{fence}")).or_else(|| rest.split_once("\n..."))?;
    is_entry.then_some((front_matter, rest))
}

fn is_no_prose(tag: &Tag) -> bool {
    matches!(
        tag,
        Tag::CodeBlock(_)
            | Tag::Image { .. }
            | Tag::Link { link_type: LinkType::Autolink | LinkType::Email, .. }
    )
}

/// A line of front matter such as `title: Otters` or `tags = ["a", "b"]`.
fn entry(line: &str) -> Option<(String, Value)> {
    let (name, value) =
        line.split_once([':', '=']).filter(|_| line.starts_with(char::is_alphabetic))?;
    let unquoted = |text: &str| Value::from(text.trim().trim_matches(['"', '\'']));
    let value = match value.trim() {
        "" | ">" | "|" | ">-" | "|-" => return None,
        list if list.starts_with('[') => {
            list.trim_matches(['[', ']']).split(',').map(unquoted).collect()
        }
        text => unquoted(text),
    };
    Some((name.trim().to_owned(), value))
}
