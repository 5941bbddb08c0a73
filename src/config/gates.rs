//! The `[[gate]]` tables, and the keys of a metric that they share with a sweep.

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;

use super::field::Text;
use super::files::pair_sets;
use super::keys::PATH;
use super::recipe::Recipe;
use super::table::Table;
use super::tree::Node;
use crate::eval::held_out::HeldOut;
use crate::eval::metrics::{self, Metric, Subject};
use crate::input::files;
use crate::input::judgements::Collection;
use crate::run::error::Result;

#[derive(Deserialize, JsonSchema)]
pub struct MetricKeys {
    /// The model or scorer that is measured.
    #[schemars(example = &"NAME")]
    model: Text,
    #[schemars(schema_with = "metric_names", example = &"sts")]
    metric: String,
    /// The pairs or the judged queries for a metric that needs some: files or folders, as [`eval`](commands.md#evaluation) takes them.
    #[schemars(extend("format" = PATH))]
    data: Option<Vec<Text>>,
    /// The file of the queries, for qrels that are not in BEIR's layout.
    #[schemars(extend("format" = PATH))]
    queries: Option<Text>,
}

fn metric_names(_: &mut SchemaGenerator) -> Schema {
    let kinds = metrics::KINDS.iter();
    let meanings = kinds.clone().map(|kind| format!("`{}` is {}.", kind.name, kind.meaning));
    json_schema!({
        "type": "string",
        "enum": Vec::from_iter(kinds.map(|kind| kind.name)),
        "description": Vec::from_iter(meanings).join(" "),
    })
}

impl MetricKeys {
    pub fn metric(&self, table: &Table, recipes: &[Recipe]) -> Result<Metric> {
        let name = self.model.as_str();
        let Some(recipe) = recipes.iter().find(|recipe| recipe.name == name) else {
            return Err(self.model.not_among(name, recipes.iter().map(|it| it.name.as_str())));
        };
        let subject = Subject {
            name: name.to_owned(),
            kind: recipe.kind,
            has_corpus: !recipe.corpora.is_empty(),
            has_documents: recipe.has_documents,
            corrects_spelling: recipe.scorer.as_ref().is_some_and(|it| it.design.correct),
        };
        let mut kinds = metrics::KINDS.iter();
        let kind = kinds.find(|it| it.name == self.metric).expect("the schema takes no other");
        if !(kind.applies_to)(&subject) {
            let error = table.error_at("metric", format_args!("`{name}` has no such figure"));
            return Err(error.remedy(format!("`{}` is {}", kind.name, kind.meaning)));
        }

        if kind.needs_judgements() {
            return Ok(Metric {
                subject,
                kind,
                sets: Vec::new(),
                collections: self.collections(table)?,
            });
        }
        table.refuse_idle_keys(&["queries"], &["metric"], "a metric of judged queries")?;
        let mut sets = Vec::new();
        for source in pair_sets(self.data.as_deref().unwrap_or_default())? {
            sets.extend(HeldOut::survey(source)?.filter(|set| Some(set.task) == kind.task()));
        }
        if sets.is_empty() && self.data.is_some() {
            let remedy = "`sts` takes pairs of sentences, `word_similarity` pairs of words, and only those of judged queries other `data`";
            return Err(table.error_at("data", "no set here suits this metric").remedy(remedy));
        } else if sets.is_empty() && kind.task().is_some() {
            return Err(table.missing("data", "pairs.csv"));
        }
        Ok(Metric { subject, kind, sets, collections: Vec::new() })
    }

    fn collections(&self, table: &Table) -> Result<Vec<Collection>> {
        let Some(paths @ [_, ..]) = self.data.as_deref() else {
            return Err(table.missing("data", "qrels.txt"));
        };
        let queries = self.queries.as_ref().map(Text::path);
        let read = |text: &Text| match text.path() {
            path if !path.exists() => Err(text.locate(files::missing(&path))),
            path => Collection::read(&path, queries.as_deref())?.ok_or_else(|| {
                text.error("there are no judged queries here")
                    .remedy("name a folder in BEIR's layout, or a file of qrels")
            }),
        };
        paths.iter().map(read).collect()
    }
}

#[derive(Deserialize, JsonSchema)]
pub struct GateKeys {
    #[serde(flatten)]
    metric: MetricKeys,
    /// The least figure that passes.
    #[schemars(range(min = -1))]
    min: Option<f64>,
    /// The most that the figure may fall below the current release's: an amount, or a share such as `"5%"`.
    max_drop: Option<WrittenFall>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum WrittenFall {
    Amount(f64),
    Percent(Text),
}

/// A check that a build must pass to be published.
pub struct Gate {
    pub metric: Metric,
    pub min: Option<f64>,
    pub max_drop: Option<Fall>,
}

#[derive(Clone, Copy)]
pub enum Fall {
    By(f64),
    ByShare(f64),
}

impl Gate {
    pub fn read(node: Node, recipes: &[Recipe]) -> Result<Self> {
        let mut table = Table::new("[[gate]]".into(), node)?;
        let GateKeys { metric, min, max_drop } = table.read()?;
        let metric = metric.metric(&table, recipes)?;
        if metric.kind.lower_is_better {
            let problem = format!("a gate sets a floor, and a low {} is good", metric.kind.name);
            return Err(table.error(problem).remedy("use `coherence`"));
        } else if min.is_none() && max_drop.is_none() {
            return Err(table.error("this gate has no limit").remedy("add `min` or `max_drop`"));
        }
        let max_drop =
            max_drop.map(|fall| fall.checked(&table, metric.kind.is_count)).transpose()?;
        Ok(Self { metric, min, max_drop })
    }
}

impl WrittenFall {
    /// An amount of 1 or more is a count, or else a percentage whose sign was forgotten.
    fn checked(self, table: &Table, is_count: bool) -> Result<Fall> {
        match self {
            Self::Amount(amount) if amount >= 0.0 && (is_count || amount < 1.0) => {
                Ok(Fall::By(amount))
            }
            Self::Amount(amount) => {
                let range = if is_count { "from 0 up" } else { "from 0 to below 1" };
                let problem = format!("an amount must be a number {range}, not {amount}");
                let remedy = "give an amount, or a share as in \"5%\"";
                Err(table.error_at("max_drop", problem).remedy(remedy))
            }
            Self::Percent(text) => {
                let digits = text.as_str().trim().strip_suffix('%');
                let percent = digits.and_then(|digits| digits.trim().parse::<f64>().ok());
                let percent = percent.filter(|percent| (0.0..=100.0).contains(percent));
                let no_share = || text.error("this is no share").remedy("write it as in \"5%\"");
                Ok(Fall::ByShare(percent.ok_or_else(no_share)? / 100.0))
            }
        }
    }
}

impl Fall {
    /// The least figure that passes where the current release has `before`.
    pub fn floor(self, before: f64) -> f64 {
        match self {
            Self::By(amount) => before - amount,
            Self::ByShare(share) => before - share * before.abs(),
        }
    }
}
