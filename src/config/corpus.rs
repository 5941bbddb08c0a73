//! The `[corpus.NAME]` tables.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Value, json};
use smart_default::SmartDefault;

use super::field::{NameOrNumber, Text};
use super::files::{FileEntry, UsedArtifact, WHAT_TO_NAME, encoding_name};
use super::joined::{JoinKeys, JoinedFields};
use super::keys::{NAME_OR_PATH, PATH};
use super::records::RecordKeys;
use super::table::Table;
use super::tree::Node;
use crate::input::corpus::{Format, Options, Oversize};
use crate::input::files::How;
use crate::run::error::{Error, Result};
use crate::run::ledger::MAX_BAD_SHARE;
use crate::text::cleaning::{Cleaning, Rule};
use crate::text::pos::Pos;
use crate::text::{Form, Rules, Tokenizer, View};
use crate::train::cache::Input;
use crate::train::corpus::documents::{Reading, Unit};
use crate::train::corpus::selection::Selection;

#[derive(Deserialize, JsonSchema)]
pub struct CorpusKeys {
    /// Files, archives, folders, globs, URLs, and tables such as `{ url = "…", checksum = "sha256:…" }`.
    #[schemars(example = ["corpus.txt"], extend("format" = PATH))]
    files: Vec<FileEntry>,
    #[serde(flatten)]
    formats: FormatKeys,
    #[serde(flatten)]
    tokens: TokenKeys,
    #[serde(flatten)]
    records: RecordKeys,
    #[serde(flatten)]
    joined: JoinKeys,
}

/// How the files are cut into documents.
#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
struct FormatKeys {
    /// Globs that choose among an archive's members.
    ///
    /// Default: all
    members: Vec<Text>,
    /// The [format](inputs.md#formats) of the files.
    ///
    /// Default: detected
    format: Option<Format>,
    /// What counts as one document.
    ///
    /// Default: the format's own
    document: Option<Unit>,
    /// Whether a table's first row names its columns.
    ///
    /// Default: detected
    header: Option<bool>,
    /// The name of a workbook's sheet, or its number from 1.
    ///
    /// Default: the only one in use
    sheet: Option<NameOrNumber>,
    /// The label of the files' [encoding](inputs.md#encodings), such as `latin1`, `koi8-r` or `shift_jis`.
    ///
    /// Default: what a file declares, else UTF-8
    encoding: Option<Text>,
    /// Whether a document is emptied if its tokens equal those of an earlier one in this corpus.
    deduplicate: bool,
    /// The build fails if a larger share of the records, bytes or files is [lost](inputs.md#the-ledger).
    #[default(MAX_BAD_SHARE)]
    #[schemars(range(min = 0, max = 1))]
    max_bad_share: f64,
    /// Whether a token or markup past its limit stops the build, or counts as a bad record.
    oversize: Oversize,
}

/// How the text is cut into tokens.
#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
struct TokenKeys {
    /// Whether case is folded.
    #[default = true]
    lowercase: bool,
    /// How the text is [cut into tokens](text.md#tokens). `whitespace` keeps text that is cut already.
    tokenizer: Rules,
    /// The text's [language](text.md#languages), by its code in ISO 639-1 or its English name.
    ///
    /// Default: `en`
    language: Option<Text>,
    /// Whether words are cut to their stems.
    stem: bool,
    /// What is [dropped from the text](documents.md#cleaning) first.
    clean: Vec<Rule>,
    /// Regular expressions whose matches are dropped too.
    clean_patterns: Vec<Text>,
    /// What stands for a token of tagged text.
    token: Form,
    /// The parts of speech that are kept of tagged text.
    ///
    /// Default: all
    pos: Vec<Pos>,
    /// A model of kind `annotator`, or an `.ssm` file with one, that
    /// [tags the text](annotator.md#corpora-and-their-models).
    #[schemars(extend("format" = NAME_OR_PATH))]
    annotator: Option<Text>,
}

#[derive(Default)]
pub struct CorpusConfig {
    pub name: String,
    /// The paths, globs and addresses that stand for the inputs, without their secrets.
    pub files: Vec<String>,
    /// See [`Node::mark_of_files`].
    pub files_as_written: Option<String>,
    pub inputs: Vec<Input>,
    pub reading: Reading,
    pub annotator: Option<UsedArtifact>,
    /// None if every document is taken.
    pub selection: Option<Selection>,
    /// The bytes of each text that a model with its documents keeps.
    pub excerpt: usize,
    pub is_excerpt_given: bool,
    pub joined: Option<JoinedFields>,
    /// The words of a passage, if the documents are cut.
    pub passages: Option<usize>,
    pub deduplicate: bool,
    pub max_bad_share: f64,
}

impl CorpusConfig {
    /// `annotators` are the names of the pipeline's models of that kind.
    pub fn read(name: String, node: Node, annotators: &[String], seed: u64) -> Result<Self> {
        let mut table = Table::named("corpus", &name, node)?;
        let CorpusKeys { files, formats, tokens, records, joined } = table.read()?;
        if records.passages.is_some() && formats.document == Some(Unit::Sentence) {
            let error = table.error_at("passages", "a sentence cannot be cut into passages");
            return Err(error.remedy("leave `document` or `passages` out"));
        }
        let annotator = tokens.annotator.as_ref();
        let annotator = annotator.map(|it| UsedArtifact::annotator(it, annotators)).transpose()?;
        let mut labelling = records.labelling(&table)?;
        let selection = records.selection(&labelling, seed);
        let joined = joined.fields(&mut labelling, &table)?;
        let options = Options { text: records.text_fields(), labelling, ..formats.options()? };
        let reading = Reading {
            document: formats.document,
            options,
            view: tokens.view(&table)?,
            accepts_untagged: annotator.is_some(),
            ..Reading::default()
        };
        let mut corpus = Self {
            name,
            selection,
            joined,
            passages: records.passages,
            reading,
            annotator,
            excerpt: records.excerpt(),
            is_excerpt_given: table.has("excerpt"),
            deduplicate: formats.deduplicate,
            max_bad_share: formats.max_bad_share,
            ..Self::default()
        };
        corpus.find_inputs(&files)?;
        if corpus.inputs.is_empty() {
            return Err(table.error_at("files", "the list is empty").remedy(WHAT_TO_NAME));
        }
        Ok(corpus)
    }

    /// A line of plain text is a document by default, but seldom one that is long or has a row in a table.
    pub fn check_plain_documents(&self) -> Result<()> {
        let has_table = self.joined.as_ref().is_some_and(|joined| joined.table.is_some());
        let key = self.passages.map(|_| "passages").or(has_table.then_some("metadata"));
        let Some(key) = key.filter(|_| self.reading.document.is_none()) else { return Ok(()) };
        Err(Error::usage(format!("`{key}` needs to know what a document of plain text is")).remedy(
            "set `document = \"file\"` if each file is one text, or `\"line\"` or `\"block\"` if it has many",
        ))
    }

    fn find_inputs(&mut self, entries: &[FileEntry]) -> Result<()> {
        for entry in entries {
            let found = entry.expand()?;
            self.files.push(match &found[..] {
                [Input::Remote(remote)] => remote.name(),
                _ => entry.text().as_str().to_owned(),
            });
            self.inputs.extend(found);
        }
        // Globs and folders may overlap. Only a file that is named twice is read twice.
        let local = self.inputs.iter().filter_map(Input::as_local);
        let named = local.filter(|file| file.how == How::Named);
        let mut seen = HashSet::<PathBuf>::from_iter(named.map(|file| file.path.clone()));
        self.inputs.retain(|input| {
            let file = input.as_local();
            file.is_none_or(|file| file.how == How::Named || seen.insert(file.path.clone()))
        });
        Ok(())
    }

    /// The keys that leave documents out.
    pub fn selection_keys(&self) -> Value {
        let labelling = &self.reading.options.labelling;
        let of_joined = self.joined.iter().flat_map(|joined| &joined.joining.conditions);
        let conditions = labelling.conditions.iter().chain(of_joined).map(ToString::to_string);
        json!({
            "where": Vec::from_iter(conditions),
            "notation": labelling.notation,
            "id": self.selection.and(labelling.id.as_ref()),
            "unique": self.selection.is_some_and(|selection| selection.unique),
            "sample": self.selection.map_or(1.0, |selection| selection.sample),
            "deduplicate": self.deduplicate,
        })
    }
}

impl FormatKeys {
    fn options(&self) -> Result<Options> {
        let glob = |text: &Text| Ok(text.parse::<glob::Pattern>()?.to_string());
        Ok(Options {
            format: self.format,
            encoding: encoding_name(self.encoding.as_ref())?,
            header: self.header,
            sheet: self.sheet.as_ref().map(ToString::to_string),
            members: self.members.iter().map(glob).collect::<Result<_>>()?,
            oversize: self.oversize,
            ..Options::default()
        })
    }
}

impl TokenKeys {
    fn view(&self, table: &Table) -> Result<View> {
        let Self { lowercase, stem, token, .. } = *self;
        let language = self.language.as_ref().map(Text::parse).transpose()?.unwrap_or_default();
        let tokenizer = Tokenizer { lowercase, language, stem, rules: self.tokenizer };
        tokenizer.check().map_err(|error| table.locate("stem", error))?;
        let cleaning = Cleaning {
            clean: sorted_and_unique(&self.clean),
            clean_patterns: self.clean_patterns.iter().map(Text::parse).collect::<Result<_>>()?,
        };
        let pos = sorted_and_unique(&self.pos);
        Ok(View { tokenizer, cleaning, token, pos, ..View::default() })
    }
}

/// The order in which a list is written must not change a cache key.
fn sorted_and_unique<T: Copy + Ord>(items: &[T]) -> Vec<T> {
    BTreeSet::from_iter(items).into_iter().copied().collect()
}
