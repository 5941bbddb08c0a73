//! The pipeline file with its overlays, checked whole before any work starts.

mod choices;
mod corpus;
mod field;
mod records;
mod schema;
mod secrets;
mod table;
mod tree;
mod vars;
mod writing;

use std::path::PathBuf;
use std::time::Duration;

pub use self::corpus::{CorpusConfig, Input, encoding_name};
pub use self::field::Field;
pub use self::schema::schema;
pub use self::table::Table;
pub use self::tree::{Node, Origin, Value};
use super::gates::Gate;
use super::kinds::{CorpusUse, Kind, Recipe, Used, scorer};
use crate::models::annotator;
use crate::run::budget::ByteSize;
use crate::run::error::Result;

pub const MAX_THREADS: usize = 1024;
const ROOT: &str = "the pipeline";

pub struct Pipeline {
    /// What it was read from.
    pub tree: Node,
    pub machine: Machine,
    pub corpora: Vec<CorpusConfig>,
    /// The scorers come last.
    pub models: Vec<ModelConfig>,
    pub gates: Vec<Gate>,
}

/// The `[build]` table. Nothing in it changes an artifact.
#[derive(Default)]
pub struct Machine {
    pub out: Option<PathBuf>,
    pub threads: Option<usize>,
    pub memory: Option<ByteSize>,
    pub checkpoint_every: Option<Duration>,
}

pub struct ModelConfig {
    pub name: String,
    /// Places in [`Pipeline::corpora`].
    pub corpora: Vec<usize>,
    pub corpus_names: Vec<String>,
    pub recipe: Recipe,
}

impl Pipeline {
    /// From a tree that is [resolved](Node::resolved).
    pub fn read(root: Node) -> Result<Self> {
        let (tree, mut root) = (root.clone(), Table::new(ROOT.into(), root)?);
        root.get("vars");
        let seed = root.integer("seed", 1, 0..)? as u64;
        let machine =
            root.get("build").map(|field| Machine::read(Table::new("[build]".into(), field.node)?));
        let (corpora, models) = (root.entries("corpus")?, root.entries("model")?);
        let (scorers, gates) =
            (root.entries("scorer")?, root.list("gate", |gate| Ok(gate.clone()))?);
        root.finish()?;
        let annotators =
            models.iter().filter(|model| is_annotator(&model.1)).map(|model| model.0.clone());
        let annotators = Vec::from_iter(annotators);
        let corpora: Vec<_> = corpora
            .into_iter()
            .map(|corpus| CorpusConfig::read(corpus, &annotators, seed))
            .collect::<Result<_>>()?;
        let mut models: Vec<_> = models
            .into_iter()
            .map(|m| ModelConfig::read(m, &corpora, seed))
            .collect::<Result<_>>()?;
        let known = Vec::from_iter(models.iter().map(|model| model.known(&corpora)));
        for scorer in scorers {
            models.push(ModelConfig::read_scorer(scorer, &known, seed)?);
        }
        if models.is_empty() {
            let remedy =
                "add a table such as [model.lsa], with kind = \"lsa\" and corpus = \"NAME\"";
            return Err(tree.origin.error("the pipeline has no model").remedy(remedy));
        }
        let gates = gates.iter().map(|gate| Gate::read(gate, &models)).collect::<Result<_>>()?;
        Ok(Self { tree, machine: machine.transpose()?.unwrap_or_default(), corpora, models, gates })
    }
}

impl Machine {
    fn read(mut table: Table) -> Result<Self> {
        let size = |field: &Field| field.text()?.parse().map_err(|problem| field.error(problem));
        let time = |field: &Field| {
            humantime::parse_duration(field.text()?)
                .map_err(|cause| field.error(cause).remedy("write it as in \"90s\" or \"10min\""))
        };
        let machine = Self {
            out: table.optional("out", |field| field.path().map(|(path, base)| base.join(path)))?,
            threads: table.optional("threads", |field| field.integer(1..=MAX_THREADS))?,
            memory: table.optional("memory", size)?,
            checkpoint_every: table.optional("checkpoint_every", time)?,
        };
        table.finish().map(|()| machine)
    }
}

/// Corpora name annotators, and are read before the models that name corpora.
fn is_annotator(model: &Node) -> bool {
    let kind =
        Table::new(String::new(), model.clone()).ok().and_then(|mut table| table.get("kind"));
    kind.is_some_and(|kind| kind.text().is_ok_and(|kind| kind == annotator::KIND))
}

/// Names become file names, so they are kept plain.
fn named_table(group: &str, name: &str, node: Node) -> Result<Table> {
    let is_plain = |c: char| c.is_alphanumeric() || matches!(c, '_' | '-');
    if name.is_empty() || name.len() > 100 || !name.chars().all(is_plain) {
        let remedy = "use up to 100 letters, digits, `_` and `-`";
        return Err(node.origin.error(format!("{name:?} cannot name a {group}")).remedy(remedy));
    }
    Table::new(format!("[{group}.{name}]"), node)
}

impl ModelConfig {
    fn read((name, node): (String, Node), all: &[CorpusConfig], seed: u64) -> Result<Self> {
        let mut table = named_table("model", &name, node)?;
        let kind = Kind::named(&table.require("kind", "\"lsa\"")?)?;
        let names = match kind.corpus {
            CorpusUse::Trains(_) => Some(table.require("corpus", "\"NAME\"")?),
            CorpusUse::Counts => table.get("corpus"),
            CorpusUse::None => None,
        };
        let corpora = names.map_or(Ok(Vec::new()), |names| find_corpora(&names, all))?;
        let tokenizer = corpora.first().map(|&place| all[place].reading.view.tokenizer);
        let recipe = kind.recipe(&mut table, tokenizer, seed)?;
        table.finish()?;
        let corpus_names = corpora.iter().map(|&place| all[place].name.clone()).collect();
        Ok(Self { name, corpora, corpus_names, recipe })
    }

    fn read_scorer(
        (name, node): (String, Node),
        known: &[scorer::Known],
        seed: u64,
    ) -> Result<Self> {
        let mut table = named_table("scorer", &name, node)?;
        if known.iter().any(|model| model.name == name) {
            let error = table.origin.error(format!("a model is called `{name}` too"));
            return Err(error.remedy("rename one of them; each is published as NAME.ssm"));
        }
        let recipe = scorer::recipe(&mut table, known, seed)?;
        table.finish().map(|()| Self {
            name,
            corpora: Vec::new(),
            corpus_names: Vec::new(),
            recipe,
        })
    }

    fn known(&self, all: &[CorpusConfig]) -> scorer::Known {
        let mut corpora = self.corpora.iter().map(|&place| &all[place]);
        scorer::Known {
            name: self.name.clone(),
            source: Used::Model(self.name.clone()),
            kind: self.recipe.kind.into(),
            view: corpora
                .clone()
                .next()
                .map(|corpus| corpus.reading.view.clone())
                .unwrap_or_default(),
            annotator: corpora.find_map(|corpus| corpus.annotator.clone()),
        }
    }
}

fn find_corpora(names: &Field, all: &[CorpusConfig]) -> Result<Vec<usize>> {
    let find = |item: &Field| {
        let (name, known) = (item.text()?, all.iter().map(|corpus| corpus.name.as_str()));
        known.clone().position(|known| known == name).ok_or_else(|| item.not_among(name, known))
    };
    let corpora: Vec<usize> = names.items().iter().map(find).collect::<Result<_>>()?;
    let Some(&first) = corpora.first() else {
        return Err(names.error("the list is empty").remedy("name a [corpus.NAME] table"));
    };
    if corpora.iter().any(|&other| all[other].reading.view != all[first].reading.view) {
        let remedy = "give them the same `language`, `stem`, `lowercase`, `clean`, `token` and `pos`; a model has one tokenizer";
        return Err(names.error("these corpora are tokenized in different ways").remedy(remedy));
    }
    // Where tags are needed, a corpus without an annotator has its own. Otherwise it is cut in another way.
    let annotators = corpora.iter().map(|&place| &all[place].annotator);
    let mut annotators =
        annotators.filter(|it| it.is_some() || !all[first].reading.view.needs_tags());
    if annotators.next().is_some_and(|first| annotators.any(|other| other != first)) {
        return Err(names
            .error("these corpora have different annotators")
            .remedy("give them the same; a model has one"));
    }
    Ok(corpora)
}
