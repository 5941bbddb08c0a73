//! The text of a whole page of HTML, as a browser shows it.

use std::borrow::Cow;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

use super::{Prose, with_prose_escaped};

/// Elements that hold menus, drawings or spare parts, and no prose.
const FURNITURE: [&str; 5] = ["nav", "svg", "template", "select", "button"];

pub struct Page {
    pub title: String,
    /// A line for each paragraph, heading, item or cell.
    pub text: String,
}

impl Page {
    pub fn parse(html: &str) -> Self {
        // Only in XHTML does `<script/>` close itself.
        let is_xhtml = html[..html.floor_char_boundary(1024)].contains("www.w3.org/1999/xhtml");
        let html = if is_xhtml { with_prose_escaped(html) } else { html.into() };
        let mut reader = PageReader::default();
        let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
            reader.take(event);
            None::<()>
        });
        emitter.naively_switch_states(true);
        Tokenizer::new_with_emitter(&*html, emitter).for_each(drop);
        let lines =
            reader.prose.text.lines().map(with_single_spaces).filter(|line| !line.is_empty());
        Self { title: with_single_spaces(&reader.title), text: Vec::from_iter(lines).join("\n") }
    }
}

fn with_single_spaces(text: &str) -> String {
    Vec::from_iter(text.split_ascii_whitespace()).join(" ")
}

#[derive(Default)]
struct PageReader {
    prose: Prose,
    title: String,
    is_in_title: bool,
    is_preformatted: bool,
    open_furniture: usize,
    /// Whether the start tag that is being read is furniture.
    starts_furniture: bool,
}

impl PageReader {
    fn take(&mut self, event: CallbackEvent) {
        match event {
            CallbackEvent::OpenStartTag { name } => {
                let name = String::from_utf8_lossy(name);
                self.starts_furniture = FURNITURE.contains(&&*name);
                self.open_furniture += usize::from(self.starts_furniture);
                // A menu that is never closed must not hide the page.
                if name == "main" || name == "article" {
                    self.open_furniture = 0;
                }
                self.is_in_title = name == "title" && self.open_furniture == 0;
                self.is_preformatted |= name == "pre";
                self.prose.open(&name);
            }
            CallbackEvent::CloseStartTag { self_closing: true } if self.starts_furniture => {
                self.open_furniture -= 1
            }
            CallbackEvent::EndTag { name } => {
                let name = String::from_utf8_lossy(name);
                self.open_furniture =
                    self.open_furniture.saturating_sub(FURNITURE.contains(&&*name).into());
                self.is_in_title = false;
                self.is_preformatted &= name != "pre";
                self.prose.close(&name);
            }
            CallbackEvent::String { value } => match String::from_utf8_lossy(value) {
                text if self.is_in_title => self.title.push_str(&text),
                _ if self.open_furniture > 0 => {}
                text if self.is_preformatted => self.prose.add(&text),
                text => self.prose.add(&on_one_line(text)),
            },
            _ => {}
        }
    }
}

fn on_one_line(text: Cow<str>) -> Cow<str> {
    if text.contains('\n') { text.replace('\n', " ").into() } else { text }
}
