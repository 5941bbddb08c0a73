//! Writes a tree as an overlay that means the same in any folder.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use super::keys::{NAME_OR_PATH, PATH, all_properties};
use super::schema::of_pipeline;
use super::secrets::holds_secret;
use super::tree::{Node, Value};
use crate::run::redaction::{printable, without_secrets};

/// The keys whose text may be a path, each with whether it always is one.
static PATH_KEYS: LazyLock<BTreeMap<String, bool>> = LazyLock::new(|| {
    let schema = of_pipeline();
    let keys = all_properties(&schema).into_iter();
    let paths = keys.filter(|(_, own)| own["format"] == PATH || own["format"] == NAME_OR_PATH);
    paths.map(|(key, own)| (key.clone(), own["format"] == PATH)).collect()
});

impl Node {
    /// TOML to lay over `base`, with every relative path made absolute. A variable may be a path in one key
    /// and not in another, so it stays as it is, and the keys in which it starts a path are written out.
    /// A value with a secret is left to the environment.
    pub fn to_overlay(&self, base: &Self) -> String {
        let resolved = |over: Self| {
            let mut tree = base.clone();
            tree.overlay(over);
            tree.resolved().ok().map(|tree| tree.anchored(""))
        };
        let mut overlay = self.anchored("");
        let mut moved = self.clone();
        moved.move_folders(&|folder| folder.join("elsewhere"));
        if let Some((here, there)) = resolved(self.clone()).zip(resolved(moved)) {
            add_differences(&mut overlay, &here, &there);
        }
        let mut whole = base.clone();
        whole.overlay(self.clone());
        let mut comments = Vec::new();
        for (name, value) in self.variables() {
            if whole.becomes_secret(name, value) && !value.is_from_the_environment() {
                leave_to_environment(
                    &mut overlay["vars"][name],
                    &format!("the variable `{name}`"),
                    &mut comments,
                );
            }
        }
        hide_addresses(&mut overlay, &mut comments);
        comments.concat() + &toml::to_string(&overlay).expect("it was read from TOML")
    }

    fn is_from_the_environment(&self) -> bool {
        matches!(&self.value, Value::Text(text, _) if text.starts_with("${env:") && text.ends_with('}') && !text.contains(":-"))
    }

    /// This value of `key`, with its relative paths made absolute.
    fn anchored(&self, key: &str) -> toml::Value {
        match &self.value {
            Value::Text(text, folder) => {
                anchored(key, text, folder).unwrap_or_else(|| text.clone()).into()
            }
            Value::Integer(number) => (*number).into(),
            Value::Float(number) => (*number).into(),
            Value::Boolean(flag) => (*flag).into(),
            Value::List(items) => {
                Vec::from_iter(items.iter().map(|item| item.anchored(key))).into()
            }
            Value::Table(entries) => {
                let entry = |(own, node): &(String, Node)| {
                    (own.clone(), node.anchored(if key == "vars" { key } else { own }))
                };
                toml::Table::from_iter(entries.iter().map(entry)).into()
            }
        }
    }
}

fn hide_addresses(value: &mut toml::Value, comments: &mut Vec<String>) {
    match value {
        toml::Value::String(text) if holds_secret(text) => {
            let shown = without_secrets(text);
            leave_to_environment(value, &shown, comments);
        }
        toml::Value::Array(items) => {
            items.iter_mut().for_each(|item| hide_addresses(item, comments))
        }
        toml::Value::Table(entries) => {
            entries.iter_mut().for_each(|(_, value)| hide_addresses(value, comments))
        }
        _ => {}
    }
}

fn leave_to_environment(value: &mut toml::Value, what: &str, comments: &mut Vec<String>) {
    let variable = format!("SEMSPACE_SECRET_{}", comments.len() + 1);
    comments
        .push(format!("# Set {variable} to {}, or give that again with --set.\n", printable(what)));
    *value = format!("${{env:{variable}}}").into();
}

/// Gives `table` the values of `here` that `there`, which has the same keys, does not share.
fn add_differences(table: &mut toml::Value, here: &toml::Value, there: &toml::Value) {
    let Some((table, entries)) = table.as_table_mut().zip(here.as_table()) else {
        return *table = here.clone();
    };
    for (key, value) in entries.iter().filter(|(key, value)| there.get(key) != Some(value)) {
        add_differences(table.entry(key).or_insert(toml::Table::new().into()), value, &there[key]);
    }
}

/// The absolute path that a key's text stands for. None if the text is no relative path.
fn anchored(key: &str, text: &str, folder: &Path) -> Option<String> {
    let is_relative = !text.is_empty() && !text.starts_with("${") && !text.contains("://");
    let path = folder.join(text);
    let is_path = *PATH_KEYS.get(key)? || path.is_file();
    let absolute = std::path::absolute(path).ok().filter(|_| is_relative && is_path)?;
    absolute.into_os_string().into_string().ok()
}
