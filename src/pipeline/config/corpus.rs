//! The `[corpus.NAME]` tables.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use serde_json::json;

use super::tree::Node;
use super::{Field, Table, named_table};
use crate::annotator::Annotator;
use crate::input::corpus::Options;
use crate::input::download::Remote;
use crate::input::encoding;
use crate::input::files::{self, Found, How};
use crate::pipeline::kinds::Used;
use crate::run::error::Result;
use crate::run::ledger::MAX_BAD_SHARE;
use crate::text::cleaning::Cleaning;
use crate::text::{Tokenizer, View};
use crate::train::corpus::documents::Reading;
use crate::train::corpus::selection::Selection;

pub struct CorpusConfig {
    pub name: String,
    /// The paths, globs and addresses that stand for the inputs, without their secrets.
    pub files: Vec<String>,
    /// See [`Node::mark_of_files`](super::Node::mark_of_files).
    pub files_as_written: Option<String>,
    pub inputs: Vec<Input>,
    pub reading: Reading,
    pub annotator: Option<Used>,
    /// None if every document is taken.
    pub selection: Option<Selection>,
    /// The bytes of each text that a model with its documents keeps.
    pub excerpt: usize,
    pub deduplicate: bool,
    pub max_bad_share: f64,
}

impl Used {
    /// `models` are the pipeline's annotators.
    pub fn annotator(field: &Field, models: &[String]) -> Result<Self> {
        let (name, base) = field.path()?;
        if models.iter().any(|model| model == name) {
            Ok(Self::Model(name.to_owned()))
        } else if name.ends_with(".ssm") {
            let path = base.join(name);
            Annotator::open(&path).map_err(|error| {
                if path.exists() { error } else { field.locate(files::missing(&path)) }
            })?;
            Ok(Self::File(Found { path, how: How::Named }))
        } else if models.is_empty() {
            Err(field.error(format_args!("no annotator is called `{name}`")).remedy(format!("add [model.{name}] with kind = \"annotator\" and a `treebank`, or name an .ssm file")))
        } else {
            Err(field.not_among(name, models.iter().map(String::as_str)))
        }
    }
}

#[derive(Clone)]
pub enum Input {
    Local(Found),
    Remote(Box<Remote>),
}

impl Input {
    /// One file, by its path or its address.
    pub fn one(field: Field) -> Result<Self> {
        let several = field.error("this is more than one file").remedy("name just one");
        <[Self; 1]>::try_from(expand(field)?).map(|[input]| input).map_err(|_| several)
    }

    pub fn all(field: Field) -> Result<Vec<Self>> {
        expand(field)
    }

    fn local(&self) -> Option<&Found> {
        if let Self::Local(file) = self { Some(file) } else { None }
    }
}

impl CorpusConfig {
    pub(super) fn read(
        (name, node): (String, Node),
        annotators: &[String],
        seed: u64,
    ) -> Result<Self> {
        let mut table = named_table("corpus", &name, node)?;
        let files = table.require("files", "[\"corpus.txt\"]")?;
        let annotator = table.optional("annotator", |field| Used::annotator(field, annotators))?;
        let mut reading = Reading {
            document: table.optional("document", Field::choice)?,
            options: options(&mut table)?,
            view: view(&mut table)?,
            accepts_untagged: annotator.is_some(),
            ..Reading::default()
        };
        let selection = super::records::read(&mut table, &mut reading.options.labelling, seed)?;
        let excerpt = table.integer("excerpt", 1000, 0..=1 << 16)?;
        let (deduplicate, max_bad_share) = (
            table.flag("deduplicate", false)?,
            table.float("max_bad_share", MAX_BAD_SHARE, 0.0..=1.0)?,
        );
        table.finish()?;
        let (mut inputs, mut patterns) = (Vec::new(), Vec::new());
        for item in files.items() {
            let found = expand(item.clone())?;
            patterns.push(match &found[..] {
                [Input::Remote(remote)] => remote.name(),
                _ => item.text()?.to_owned(),
            });
            inputs.extend(found);
        }
        // Globs and folders may overlap. Only a file that is named twice is read twice.
        let named =
            inputs.iter().filter_map(|input| input.local().filter(|file| file.how == How::Named));
        let mut seen = HashSet::<PathBuf>::from_iter(named.map(|file| file.path.clone()));
        inputs.retain(|input| {
            input
                .local()
                .is_none_or(|file| file.how == How::Named || seen.insert(file.path.clone()))
        });
        if inputs.is_empty() {
            return Err(files.error("the list is empty").remedy(WHAT_TO_NAME));
        }
        Ok(Self {
            name,
            files: patterns,
            files_as_written: None,
            inputs,
            reading,
            annotator,
            selection,
            excerpt,
            deduplicate,
            max_bad_share,
        })
    }

    /// The keys that leave documents out.
    pub fn selection_keys(&self) -> serde_json::Value {
        let labelling = &self.reading.options.labelling;
        json!({
            "where": labelling.shown_conditions(),
            "notation": labelling.notation,
            "id": self.selection.and(labelling.id.as_ref()),
            "unique": self.selection.is_some_and(|it| it.unique),
            "sample": self.selection.map_or(1.0, |it| it.sample),
            "deduplicate": self.deduplicate,
        })
    }
}

const WHAT_TO_NAME: &str = "name a file, a folder, a glob or a URL";

pub fn encoding_name(field: &Field) -> Result<String> {
    encoding::name_of(field.text()?).map_err(|problem| field.error(problem))
}

fn options(table: &mut Table) -> Result<Options> {
    let glob = |item: &Field| {
        glob::Pattern::new(item.text()?)
            .map(|glob| glob.to_string())
            .map_err(|cause| item.error(cause))
    };
    Ok(Options {
        format: table.optional("format", Field::choice)?,
        encoding: table.optional("encoding", encoding_name)?,
        text: table.list("text", Field::name_or_number)?,
        header: table.optional("header", Field::flag)?,
        members: table.list("members", glob)?,
        oversize: table.choice("oversize", Default::default())?,
        ..Options::default()
    })
}

fn view(table: &mut Table) -> Result<View> {
    let mut pos = table.list("pos", Field::choice)?;
    pos.sort_unstable();
    pos.dedup();
    let (lowercase, language) =
        (table.flag("lowercase", true)?, table.choice("language", Default::default())?);
    let stem = |field: &Field| {
        let stem = field.flag()?;
        Tokenizer { lowercase, language, stem }
            .check()
            .map_err(|error| field.locate(error))
            .map(|()| stem)
    };
    let tokenizer =
        Tokenizer { lowercase, language, stem: table.optional("stem", stem)?.unwrap_or_default() };
    let pattern = |field: &Field| field.text()?.parse().map_err(|problem| field.error(problem));
    let mut cleaning = Cleaning {
        clean: table.list("clean", Field::choice)?,
        clean_patterns: table.list("clean_patterns", pattern)?,
    };
    cleaning.clean.sort_unstable();
    cleaning.clean.dedup();
    Ok(View {
        tokenizer,
        cleaning,
        token: table.choice("token", Default::default())?,
        pos,
        ..View::default()
    })
}

/// A path, a glob, a URL, or a table of `url` and `checksum`.
fn expand(item: Field) -> Result<Vec<Input>> {
    let remote = |url: &Field, checksum| match Remote::new(url.text()?, checksum) {
        Ok(remote) => Ok(vec![Input::Remote(remote.into())]),
        Err(problem) => Err(url.error(problem)),
    };
    if item.is_table() {
        let mut table = Table::new("a file's entry".into(), item.node)?;
        let url = table.require("url", "\"https://…\"")?;
        let checksum = table.optional("checksum", |field| {
            field.text()?.parse().map_err(|problem| field.error(problem))
        })?;
        return table.finish().and_then(|()| remote(&url, checksum));
    }
    match item.path()? {
        ("" | "-", _) => Err(item.error("a build reads files").remedy(WHAT_TO_NAME)),
        (url, _) if Remote::is_url(url) => remote(&item, None),
        (pattern, base) => {
            let found =
                files::expand(base, Path::new(pattern)).map_err(|error| item.locate(error))?;
            Ok(found.into_iter().map(Input::Local).collect())
        }
    }
}
