//! `semspace inspect`: prints an artifact's header or a release's manifest.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::output::Output;
use crate::annotator::Annotator;
use crate::models::{Artifact, Header, Kind};
use crate::release::manifest::Manifest;
use crate::run::error::Result;
use crate::run::redaction::printable;
use crate::store::Container;

/// Lists longer than this are left to `--json`.
const MAX_ITEMS: usize = 24;

/// Show what an artifact or a release holds, and where it came from
#[derive(clap::Args)]
#[command(after_help = "Example: semspace inspect out/current/lsa.ssm")]
pub struct Args {
    /// An artifact or a release folder
    path: PathBuf,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        let report = if self.path.is_dir() {
            json!(Manifest::read(&Manifest::folder(&self.path)?)?)
        } else {
            describe(&self.path)?
        };
        if out.json { out.json_object(&report) } else { print(&report, 0, out) }
    }
}

fn describe(path: &Path) -> Result<Value> {
    let file = Container::open(path)?;
    let kind = Kind::named(file.kind());
    let model = match kind {
        Some(Kind::Annotator | Kind::Scorer) => None,
        _ => Some(Artifact::open(path)?),
    };
    let header: Header = file.meta()?;
    let mut report = json!({
        "kind": file.kind(),
        "format_version": file.version(),
        "bytes": file.bytes(),
        "words": model.as_ref().map(|model| model.vocabulary.len()),
        "dim": model.as_ref().map(Artifact::dimensions),
        "has_annotator": Annotator::within(&file)?.is_some() || file.has("annotator"),
        "tokenizer": model.as_ref().map(|_| header.view),
        "settings": header.settings,
        "corpus": (kind != Some(Kind::Scorer)).then_some(header.corpus),
        "metrics": header.metrics,
        "warnings": header.warnings,
        "ledger": header.ledger,
        "sections": file.sections(),
        "origin": origin(path),
    });
    if let Ok(values) = file.section::<f64>("singular_values") {
        report["singular_values"] = json!(values.all()?);
    }
    Ok(report)
}

/// What the manifest beside an artifact says of it.
fn origin(path: &Path) -> Option<Value> {
    let (manifest, record) = Manifest::beside(path)?;
    let inputs = manifest.inputs_of(&record);
    Some(json!({
        "release": manifest.release,
        "created": manifest.created,
        "semspace": manifest.semspace,
        "pipeline": manifest.pipeline,
        "inputs": Vec::from_iter(inputs),
    }))
}

/// Prints a JSON object as an indented outline, without its empty values.
fn print(object: &Value, indent: usize, out: &mut Output) -> Result<()> {
    let Some(fields) = object.as_object() else { return Ok(()) };
    for (key, value) in fields.iter().filter(|(_, value)| !is_nothing(value)) {
        let key = printable(key);
        match value {
            Value::Object(_) => {
                writeln!(out, "{:indent$}{key}:", "")?;
                print(value, indent + 2, out)?;
            }
            Value::Array(items) if items.len() <= MAX_ITEMS && items[0].is_object() => {
                writeln!(out, "{:indent$}{key}:", "")?;
                for item in items {
                    writeln!(out, "{:indent$}  - {}", "", inline(item))?;
                }
            }
            _ => writeln!(out, "{:indent$}{key}: {}", "", inline(value))?,
        }
    }
    Ok(())
}

fn is_nothing(value: &Value) -> bool {
    value.is_null() || *value == json!([]) || *value == json!({})
}

fn inline(value: &Value) -> String {
    match value {
        Value::String(text) => printable(text).into_owned(),
        Value::Number(number) if number.is_f64() => {
            format!("{}", number.as_f64().unwrap_or_default() as f32)
        }
        Value::Array(items) if items.len() > MAX_ITEMS => {
            format!("{} items (see --json)", items.len())
        }
        Value::Array(items) => Vec::from_iter(items.iter().map(inline)).join(", "),
        Value::Object(fields) => {
            let shown = fields.iter().filter(|(_, value)| !value.is_object() && !is_nothing(value));
            Vec::from_iter(shown.map(|(key, value)| format!("{key} {}", inline(value)))).join("; ")
        }
        other => other.to_string(),
    }
}
