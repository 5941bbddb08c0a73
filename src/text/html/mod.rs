//! The text of HTML as it comes in records: often a fragment, and often mixed with plain prose.

#[cfg(feature = "train")]
mod page;
mod prose;
#[cfg(feature = "train")]
mod spanning;

use html5gum::emitters::callback::{CallbackEmitter, CallbackEvent};
use html5gum::{Span, Tokenizer};

#[cfg(feature = "train")]
pub use self::page::Page;
use self::prose::with_prose_escaped;
#[cfg(feature = "train")]
pub use self::spanning::{spanning_markup, with_markup_on_one_line};

/// Elements within a word or a line. All others end the line.
const INLINE: &str = "a abbr b bdi bdo big cite code data del dfn em font i ins kbd mark nobr q s samp small span strike strong sub time tt u var wbr";
/// Elements whose content a reader does not see.
const HIDDEN: [&str; 6] = ["script", "style", "noscript", "iframe", "noembed", "noframes"];

/// What stands for a block quote that is dropped, so that the line that introduces it can be told.
const QUOTE_MARK: &str = "\n> \n";

/// Drops tags, comments, scripts and styles, and decodes entities.
pub fn to_text(html: &str, drops_quotes: bool) -> String {
    let mut prose = Prose { drops_quotes, ..Prose::default() };
    let mut emitter = CallbackEmitter::new(|event: CallbackEvent<'_>, _: Span<()>| {
        match event {
            CallbackEvent::OpenStartTag { name } => prose.open(&String::from_utf8_lossy(name)),
            CallbackEvent::EndTag { name } => prose.close(&String::from_utf8_lossy(name)),
            CallbackEvent::String { value } => prose.add(&String::from_utf8_lossy(value)),
            _ => {}
        }
        None::<()>
    });
    emitter.naively_switch_states(true);
    Tokenizer::new_with_emitter(&*with_prose_escaped(html), emitter).for_each(drop);
    prose.text
}

#[derive(Default)]
struct Prose {
    text: String,
    drops_quotes: bool,
    open_quotes: usize,
    is_hidden: bool,
    in_head: bool,
    /// The inline element that has ended since the last text.
    follows: Option<Item>,
    /// Whether one span has ended and another has started since then.
    is_between_spans: bool,
}

/// Inline elements that style sheets often set apart.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Item {
    /// A span may set a word apart, or only a part of a word.
    Span,
    LinkOrTime,
}

impl Item {
    fn of(element: &str) -> Option<Self> {
        match element {
            "span" => Some(Self::Span),
            "a" | "time" => Some(Self::LinkOrTime),
            _ => None,
        }
    }
}

impl Prose {
    fn open(&mut self, name: &str) {
        self.in_head = name == "head" || self.in_head && name != "body";
        self.is_hidden = HIDDEN.contains(&name) || self.in_head && name == "title";
        match self.follows.zip(Item::of(name)) {
            Some((Item::Span, Item::Span)) => self.is_between_spans = true,
            Some(_) => self.add(" "),
            None => {}
        }
        if name == "blockquote" && self.drops_quotes {
            self.add(QUOTE_MARK);
            self.open_quotes += 1;
        }
        self.separate(name);
    }

    fn close(&mut self, name: &str) {
        self.is_hidden = false;
        self.in_head &= name != "head";
        self.follows = self.follows.max(Item::of(name));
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
            let starts_a_word = self.text.ends_with(char::is_lowercase)
                && text.starts_with(|c: char| c.is_uppercase() || c.is_numeric());
            if self.is_between_spans && starts_a_word {
                self.text.push(' ');
            }
            self.text.push_str(text);
            self.follows = None;
            self.is_between_spans = false;
        }
    }
}
