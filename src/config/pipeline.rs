//! A whole pipeline, which is checked before any work starts.

use schemars::JsonSchema;
use serde::Deserialize;
use smart_default::SmartDefault;

use super::corpus::CorpusConfig;
use super::field::Field;
use super::gates::Gate;
use super::known::KnownModel;
use super::machine::Machine;
use super::recipe::Recipe;
use super::table::{ROOT, Table};
use super::tree::Node;
use super::{models, scorer};
use crate::run::error::Result;

/// The keys that stand above all tables.
#[derive(SmartDefault, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RootKeys {
    /// The number that starts every random stream.
    #[default = 1]
    seed: u64,
}

pub struct Pipeline {
    pub seed: u64,
    pub machine: Machine,
    pub corpora: Vec<CorpusConfig>,
    /// The models, each after those that it is made from, and then the scorers.
    pub recipes: Vec<Recipe>,
    pub gates: Vec<Gate>,
}

impl Pipeline {
    /// Reads a tree that is [resolved](Node::resolved).
    pub fn read(root: Node) -> Result<Self> {
        let mut root = Table::new(ROOT.into(), root)?;
        root.take("vars");
        let machine = root.take("build");
        let corpus_tables = root.take_entries("corpus")?;
        let mut model_tables = root.take_entries("model")?;
        let scorer_tables = root.take_entries("scorer")?;
        let gate_tables = root.take("gate").as_ref().map(Field::items).unwrap_or_default();
        let RootKeys { seed } = root.read()?;

        let annotators = model_tables.iter().filter(|(_, node)| models::is_annotator(node));
        let annotators = Vec::from_iter(annotators.map(|(name, _)| name.clone()));
        let mut corpora = Vec::new();
        for (name, node) in corpus_tables {
            corpora.push(CorpusConfig::read(name, node, &annotators, seed)?);
        }
        let mut recipes = Vec::new();
        let mut known = Vec::new();
        model_tables.sort_by_key(|(_, node)| models::turn(node));
        for (name, node) in model_tables {
            let recipe = models::read(&name, node, &corpora, &known, seed)?;
            known.push(KnownModel::of(&recipe, &corpora));
            recipes.push(recipe);
        }
        for (name, node) in scorer_tables {
            recipes.push(scorer::read(&name, node, &known, seed)?);
        }
        if recipes.is_empty() {
            let remedy =
                "add a table such as [model.lsa], with kind = \"lsa\" and corpus = \"NAME\"";
            return Err(root.error("the pipeline has no model").remedy(remedy));
        }

        let gates = gate_tables.into_iter().map(|gate| Gate::read(gate.node, &recipes));
        let gates = gates.collect::<Result<_>>()?;
        let machine = machine.map(|table| Machine::read(table.node)).transpose()?;
        Ok(Self { seed, machine: machine.unwrap_or_default(), corpora, recipes, gates })
    }

    /// The models that are trained on the corpus with this index.
    pub fn readers(&self, corpus: usize) -> impl Iterator<Item = &Recipe> {
        self.recipes.iter().filter(move |recipe| recipe.corpora.contains(&corpus))
    }
}
