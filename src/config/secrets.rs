//! Finds the values of a pipeline that hold, or become, the password or the query of an address.

use super::tree::{Node, Value};
use crate::run::error::Result;
use crate::run::redaction::{HIDDEN, without_secrets};

/// Put around a variable's text, to see where that ends up.
const TRACER: &str = "\u{e000}";

impl Node {
    /// A `--set` flag of this tree, as a manifest may show it.
    pub fn shown_flag(&self, flag: &str) -> Result<String> {
        let set = Self::from_flag(flag)?;
        let mut texts = set.variables().iter();
        let is_secret = |(name, value): &(String, Node)| self.becomes_secret(name, value);
        Ok(match flag.split_once('=') {
            Some((key, _)) if without_secrets(flag) == flag && texts.any(is_secret) => {
                format!("{key}={HIDDEN}")
            }
            _ => without_secrets(flag),
        })
    }

    /// Whether this value of a variable would be put into the secret part of an address in this tree.
    pub fn becomes_secret(&self, name: &str, value: &Node) -> bool {
        let text = match &value.value {
            Value::Text(text, _) => text.clone(),
            Value::List(_) | Value::Table(_) => return false,
            other => other.to_string(),
        };
        let traced = Value::Text(format!("{TRACER}{text}{TRACER}"), Default::default());
        let mut tree = self.clone();
        tree.overlay(value.with_value(traced).under(&format!("vars.{name}")));
        let is_hidden = |text: &str| {
            without_secrets(text).matches(TRACER).count() < text.matches(TRACER).count()
        };
        tree.resolved().is_ok_and(|tree| tree.any_text(&is_hidden))
    }

    fn any_text(&self, test: &dyn Fn(&str) -> bool) -> bool {
        match &self.value {
            Value::Text(text, _) => test(text),
            Value::List(items) => items.iter().any(|item| item.any_text(test)),
            _ => self.entries().iter().any(|(_, node)| node.any_text(test)),
        }
    }
}

/// Whether an address has a user, a password or a query of its own, and not only variables in their place.
pub fn holds_secret(text: &str) -> bool {
    let mut parts = text.split("${");
    let start = parts.next().unwrap_or_default().to_owned();
    let bare = parts.fold(start, |bare, part| {
        bare + TRACER + part.split_once('}').map_or("", |(_, after)| after)
    });
    let shown = without_secrets(&bare);
    shown != bare && shown.matches(TRACER).count() == bare.matches(TRACER).count()
}
