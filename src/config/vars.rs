//! Variables in text: `${name}` from `[vars]`, `${env:NAME}`, and `${env:NAME:-default}`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::table::{ROOT, Table};
use super::tree::{Node, Origin, Value};
use crate::run::error::{Result, suggest};

const MAX_DEPTH: usize = 32;
const MAX_BYTES: usize = 1 << 16;

impl Node {
    /// The same tree with its variables replaced, and without `[vars]`.
    pub fn resolved(self) -> Result<Self> {
        self.resolve().map(|(root, _)| root)
    }

    fn resolve(self) -> Result<(Self, Vars)> {
        let mut root = Table::new(ROOT.into(), self)?;
        let mut vars = Vars::new(root.take_entries("vars")?);
        let mut root = root.into_node();
        vars.substitute(&mut root)?;
        Ok((root, vars))
    }

    /// The entries of `[vars]`, in a tree that is not resolved.
    pub fn variables(&self) -> &[(String, Node)] {
        self.get("vars").map_or(&[], Self::entries)
    }

    /// Tells whether a corpus's `files` have been edited, in a tree that is not resolved. A scheduler sets
    /// variables anew for each build, so only those of files count. It is too short to test a guess at a password.
    pub fn mark_of_files(&self, corpus: &str) -> Option<String> {
        let files = self.get("corpus")?.get(corpus)?.get("files")?;
        let variables =
            self.variables().iter().filter(|(_, node)| !matches!(node.origin, Origin::Flag(_)));
        let values = variables.map(|(_, node)| node).chain([files]).map(Node::to_json);
        let written = serde_json::Value::from_iter(values).to_string();
        Some(blake3::hash(written.as_bytes()).to_hex()[..4].to_owned())
    }

    /// Fails if `--set` gives a variable that nothing uses. An overlay may serve several pipelines.
    pub fn check_set_variables(&self) -> Result<()> {
        let (_, Vars { defined, resolved, .. }) = self.clone().resolve()?;
        let is_idle = |(name, node): &&(String, Node)| {
            matches!(node.origin, Origin::Flag(_)) && !resolved.contains_key(name)
        };
        let Some((name, node)) = defined.iter().find(is_idle) else { return Ok(()) };
        let remedy = match resolved.is_empty() {
            true => "the pipeline uses no variable; set one of its keys".into(),
            false => suggest(name, resolved.keys().map(String::as_str)),
        };
        Err(node.origin.error(format!("nothing uses the variable `{name}`")).remedy(remedy))
    }
}

/// A variable is resolved when it is first used, so an unused one may name an unset environment.
struct Vars {
    defined: Vec<(String, Node)>,
    resolved: BTreeMap<String, Value>,
    depth: usize,
}

impl Vars {
    fn new(defined: Vec<(String, Node)>) -> Self {
        Self { defined, resolved: BTreeMap::new(), depth: 0 }
    }

    fn substitute(&mut self, node: &mut Node) -> Result<()> {
        match &mut node.value {
            Value::Text(text, folder) => {
                node.value = self.expand(text, folder.clone(), &node.origin)?
            }
            Value::List(items) => {
                for mut item in std::mem::take(items) {
                    self.substitute(&mut item)?;
                    match item.value {
                        Value::List(spliced) => items.extend(spliced),
                        _ => items.push(item),
                    }
                    if self.depth > 0 && items.len() > MAX_BYTES {
                        return Err(node.origin.error("this variable has too many items"));
                    }
                }
            }
            Value::Table(entries) => {
                entries.iter_mut().try_for_each(|(_, node)| self.substitute(node))?
            }
            _ => {}
        }
        Ok(())
    }

    /// Text that is one variable and nothing else takes that variable's type.
    fn expand(&mut self, mut rest: &str, mut folder: PathBuf, origin: &Origin) -> Result<Value> {
        let mut text = String::new();
        while let Some((before, after)) = rest.split_once("${") {
            if let Some(before) = before.strip_suffix('$') {
                text.extend([before, "${"]);
                rest = after;
                continue;
            }
            let unclosed = || {
                origin
                    .error("`${` is never closed")
                    .remedy("add `}`, or write `$${` for the text itself")
            };
            let (name, after) = after.split_once('}').ok_or_else(unclosed)?;
            text.push_str(before);
            match self.look_up(name, &folder, origin)? {
                value if text.is_empty() && after.is_empty() => return Ok(value),
                Value::Text(part, start) if text.is_empty() => (text, folder) = (part, start),
                Value::Text(part, _) => text.push_str(&part),
                value @ (Value::List(_) | Value::Table(_)) => {
                    return Err(origin
                        .error(format!("`{name}` is {value}, which cannot stand inside text")));
                }
                value => text.push_str(&value.to_string()),
            }
            if text.len() > MAX_BYTES {
                return Err(origin.error("this text grows past 64 KiB with its variables"));
            }
            rest = after;
        }
        Ok(Value::Text(text + rest, folder))
    }

    fn look_up(&mut self, name: &str, folder: &std::path::Path, origin: &Origin) -> Result<Value> {
        if let Some(name) = name.strip_prefix("env:") {
            let (name, default) = name.split_once(":-").map_or((name, None), |(n, d)| (n, Some(d)));
            return match (std::env::var(name).ok().filter(|value| !value.is_empty()), default) {
                // Whoever set it thought of the working folder, not of the pipeline's.
                (Some(value), _) => Ok(Value::Text(value, PathBuf::new())),
                (None, Some(default)) => Ok(Value::Text(default.into(), folder.into())),
                (None, None) => Err(origin
                    .error(format!("the environment variable {name} is not set"))
                    .remedy(format!("set it, or give a default: ${{env:{name}:-VALUE}}"))),
            };
        }
        if let Some(value) = self.resolved.get(name) {
            return Ok(value.clone());
        }
        let Some((_, node)) = self.defined.iter().find(|(own, _)| own == name) else {
            let known = self.defined.iter().map(|(own, _)| own.as_str());
            return Err(origin
                .error(format!("`{name}` is not in [vars]"))
                .remedy(suggest(name, known)));
        };
        if self.depth == MAX_DEPTH {
            return Err(origin
                .error(format!("the variable `{name}` is defined by itself"))
                .remedy("break the cycle"));
        }
        let mut node = node.clone();
        self.depth += 1;
        self.substitute(&mut node)?;
        self.depth -= 1;
        self.resolved.insert(name.into(), node.value.clone());
        Ok(node.value)
    }
}
