//! The `[model.NAME]` tables. Each kind of model has a module with its keys and its chain of stages.

mod annotator;
mod distilled;
#[cfg_attr(not(feature = "encoders"), path = "no_encoder.rs")]
mod encoder;
mod import;
mod kind;
mod lda;
mod lsa;
mod pmi;
mod search;
mod space;
mod tfidf;
mod word2vec;
mod words;
mod wordspace;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use self::kind::{Context, ModelKind};
use super::corpus::CorpusConfig;
use super::known::KnownModel;
use super::recipe::Recipe;
use super::table::Table;
use super::tree::Node;
use crate::models::Kind;
use crate::run::error::Result;
use crate::train::documents::AddDocuments;

pub const KINDS: &[ModelKind] = &[
    ModelKind::of::<lsa::LsaKeys>(Kind::Lsa),
    ModelKind::of::<wordspace::WordspaceKeys>(Kind::Wordspace),
    ModelKind::of::<word2vec::Word2vecKeys>(Kind::Word2vec),
    ModelKind::of::<import::ImportKeys>(Kind::Import),
    ModelKind::of::<lda::LdaKeys>(Kind::Lda),
    ModelKind::of::<tfidf::TfidfKeys>(Kind::Tfidf),
    ModelKind::of::<pmi::PmiKeys>(Kind::Pmi),
    ModelKind::of::<search::SearchKeys>(Kind::Search),
    ModelKind::of::<encoder::EncoderKeys>(Kind::Encoder),
    ModelKind::of::<distilled::DistilledKeys>(Kind::Distilled),
    ModelKind::of::<annotator::AnnotatorKeys>(Kind::Annotator),
];

/// The keys that every kind has.
#[derive(Deserialize, JsonSchema)]
pub struct CommonKeys {
    /// The kind of model, which decides what other keys there are.
    #[schemars(schema_with = "kind_names", example = &"lsa")]
    kind: Kind,
    /// Whether the artifact [holds the corpus's documents](documents.md#a-models-documents) too.
    #[serde(default)]
    documents: bool,
    /// Whether it [continues](following.md) the model of this name in the current release.
    #[serde(default)]
    follow: bool,
}

fn kind_names(_: &mut SchemaGenerator) -> Schema {
    json_schema!({ "type": "string", "enum": Vec::from_iter(KINDS.iter().map(|it| it.kind)) })
}

/// Corpora name annotators, so those are picked out before any model is read.
pub fn is_annotator(model: &Node) -> bool {
    model.get("kind").is_some_and(|kind| kind.to_json() == Kind::Annotator.name())
}

/// Models are read in this order, so that those which a model names are known by then.
pub fn turn(model: &Node) -> u8 {
    match model.get("kind").and_then(|kind| Kind::named(kind.to_json().as_str()?)) {
        Some(Kind::Distilled) => 1,
        Some(Kind::Search) => 2,
        _ => 0,
    }
}

pub fn read(
    name: &str,
    node: Node,
    corpora: &[CorpusConfig],
    models: &[KnownModel],
    seed: u64,
) -> Result<Recipe> {
    let mut table = Table::named("model", name, node)?;
    let CommonKeys { kind, documents, follow } = table.read_some()?;
    let mut recipe = Recipe::new(name, kind);
    if follow && !kind.can_follow() {
        let error =
            table.error_at("follow", format_args!("a model of kind `{kind}` cannot follow"));
        return Err(error.remedy("leave the key out; it is for `lsa`, `wordspace`, `word2vec`, `distilled`, `search` and `lda`"));
    }
    recipe.follows = follow;
    let mut context = Context { table, corpora, models, seed };
    let own = KINDS.iter().find(|it| it.kind == kind).expect("the schema takes no other kind");
    (own.read)(&mut context, &mut recipe)?;
    let error = |problem| context.table.error_at("documents", problem);
    recipe.has_documents = documents || kind == Kind::Search;
    if kind == Kind::Search && !documents && context.table.has("documents") {
        let remedy = "leave the key out; `excerpt = 0` in the corpus's table keeps their texts out";
        return Err(error("a `search` model always holds its documents").remedy(remedy));
    } else if documents && kind != Kind::Search {
        if recipe.corpora.is_empty() {
            let remedy = "name one in `corpus`, or leave the key out";
            return Err(error("this model has no corpus").remedy(remedy));
        } else if kind == Kind::Pmi {
            return Err(error("a `pmi` model's vectors are too long").remedy("use a `wordspace`"));
        }
        recipe.add(AddDocuments);
    }
    Ok(recipe)
}
