//! The text of a whole page of HTML, as a browser shows it.

use std::borrow::Cow;
use std::collections::HashMap;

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
        // In XHTML and in drawings, an element such as `<script/>` closes itself.
        let has_xml = html[..html.floor_char_boundary(1024)].contains("www.w3.org/1999/xhtml")
            || ["<title/>", "<title />", "<style/>", "<style />"]
                .iter()
                .any(|tag| html.contains(tag));
        let html = if has_xml { with_prose_escaped(html) } else { html.into() };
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
    furniture: Option<Furniture>,
}

/// An element of [`FURNITURE`] that is open.
struct Furniture {
    name: String,
    /// How many elements of each name are open within it, itself among them.
    open: HashMap<String, usize>,
}

impl Furniture {
    /// Whether an end tag closes it. One that closes nothing within it is that of an element around it.
    fn is_closed_by(&mut self, name: &str) -> bool {
        let Some(count @ 1..) = self.open.get_mut(name) else { return true };
        *count -= 1;
        *count == 0 && name == self.name
    }
}

impl PageReader {
    fn take(&mut self, event: CallbackEvent) {
        match event {
            CallbackEvent::OpenStartTag { name } => {
                let name = String::from_utf8_lossy(name);
                // A menu that is never closed must not hide the page.
                self.furniture.take_if(|_| name == "main" || name == "article");
                if self.furniture.is_none() && FURNITURE.contains(&&*name) {
                    self.furniture =
                        Some(Furniture { name: name.to_string(), open: HashMap::new() });
                }
                if let Some(furniture) = &mut self.furniture {
                    *furniture.open.entry(name.to_string()).or_default() += 1;
                }
                self.is_in_title = name == "title" && self.furniture.is_none();
                self.is_preformatted |= name == "pre";
                self.prose.open(&name);
            }
            CallbackEvent::CloseStartTag { self_closing: true } => {
                self.furniture.take_if(|it| it.open.len() == 1 && it.open[&it.name] == 1);
            }
            CallbackEvent::EndTag { name } => {
                let name = String::from_utf8_lossy(name);
                self.furniture.take_if(|furniture| furniture.is_closed_by(&name));
                self.is_in_title = false;
                self.is_preformatted &= name != "pre";
                self.prose.close(&name);
            }
            CallbackEvent::String { value } => match String::from_utf8_lossy(value) {
                text if self.is_in_title => self.title.push_str(&text),
                _ if self.furniture.is_some() => {}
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
