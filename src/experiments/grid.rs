//! The `[grid]` of a sweep: keys with their values or ranges, and the trials that are taken from it.

use rand::RngExt;
use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{Field, Node, Table, Value};
use crate::run::error::Result;
use crate::run::random::{self, Purpose, Stream};

/// The most trials times seeds.
pub const MAX_RUNS: usize = 1000;

enum Values {
    Listed(Vec<Node>),
    /// It is whole if both of its ends are written as whole numbers.
    Range {
        range: Range,
        is_whole: bool,
    },
}

#[derive(Deserialize, JsonSchema)]
struct Range {
    #[schemars(range(min = -1e12, max = 1e12), example = 1)]
    from: f64,
    #[schemars(range(min = -1e12, max = 1e12), example = 10)]
    to: f64,
    /// Whether values are drawn evenly on a logarithmic scale.
    #[serde(default)]
    log: bool,
}

pub struct Axis {
    /// The entry of the grid, with its dotted path as its key.
    pub field: Field,
    values: Values,
}

/// The values in a table and in those within it, by their dotted paths. `is_value` tells a table that is one.
pub fn leaves(key: &str, node: &Node, is_value: fn(&[(String, Node)]) -> bool) -> Vec<Field> {
    let below = |(part, node): &(String, Node)| {
        leaves(&if key.is_empty() { part.clone() } else { format!("{key}.{part}") }, node, is_value)
    };
    match &node.value {
        Value::Table(entries) if key.is_empty() || !is_value(entries) => {
            entries.iter().flat_map(below).collect()
        }
        _ => vec![Field { key: key.into(), node: node.clone() }],
    }
}

impl Axis {
    pub fn all(grid: &Field) -> Result<Vec<Self>> {
        let is_range = |entries: &[(String, Node)]| {
            entries.iter().any(|(key, _)| key == "from" || key == "to")
        };
        let fields = leaves("", &grid.node, is_range);
        if !matches!(grid.node.value, Value::Table(_)) || fields.is_empty() {
            return Err(grid
                .error("there is nothing to vary")
                .remedy("add a line such as model.lsa.dim = [100, 200]"));
        }
        for (index, field) in fields.iter().enumerate() {
            if fields[..index].iter().any(|earlier| earlier.key == field.key) {
                return Err(field.error("this key is there twice").remedy("leave one out"));
            }
        }
        fields.into_iter().map(|field| Ok(Self { values: Values::read(&field)?, field })).collect()
    }

    fn draw(&self, random: &mut Stream) -> Node {
        let (&Range { from, to, log }, is_whole) = match &self.values {
            Values::Listed(items) => return items[random.random_range(0..items.len())].clone(),
            Values::Range { range, is_whole } => (range, *is_whole),
        };
        let end = if is_whole { to + 1.0 } else { to };
        let share = random.random::<f64>();
        let drawn =
            if log { from * libm::pow(end / from, share) } else { from + share * (end - from) };
        self.field.node.with_value(if is_whole {
            Value::Integer(drawn.floor().min(to) as i64)
        } else {
            Value::Float(format!("{drawn:.3e}").parse().unwrap_or(drawn).clamp(from, to))
        })
    }
}

impl Values {
    fn read(field: &Field) -> Result<Self> {
        match &field.node.value {
            _ if field.key == "seed" => Err(field
                .error("seeds repeat a trial")
                .remedy("list them in `seeds`, above the tables")),
            _ if ["seeds", "sample", "sample_seed", "config", "pipeline"]
                .contains(&&*field.key) =>
            {
                Err(field
                    .error("this is a key of the sweep itself")
                    .remedy("move it above the tables"))
            }
            _ if field.key.starts_with("build.") => {
                Err(field.error("this changes no model").remedy("leave it out"))
            }
            Value::List(items) if !items.is_empty() => Ok(Self::Listed(items.clone())),
            Value::Table(_) => Self::range(field),
            _ => Err(field
                .error("this is no list of values")
                .remedy("write [1, 2] or { from = 1, to = 2 }, or move it to [set]")),
        }
    }

    fn range(field: &Field) -> Result<Self> {
        let mut table = Table::new(format!("the range of `{}`", field.key), field.node.clone())?;
        let range: Range = table.read()?;
        if range.log && range.from < 1e-12 {
            let error = table.error_at("from", "a range with `log` must start above 0");
            return Err(error.remedy("raise it, or leave `log` out"));
        } else if range.to < range.from {
            return Err(table.error_at("to", "this is less than `from`").remedy("swap the two"));
        }
        let mut ends = ["from", "to"].into_iter().filter_map(|end| field.node.get(end));
        let is_whole = ends.all(|end| matches!(end.value, Value::Integer(_)));
        Ok(Self::Range { range, is_whole })
    }
}

/// Every combination, with the last key changing fastest. None if there are more than `most`, or no end of them.
pub fn combinations(axes: &[Axis], most: usize) -> Option<Vec<Vec<Node>>> {
    axes.iter().try_fold(vec![Vec::new()], |trials, axis| {
        let Values::Listed(items) = &axis.values else { return None };
        let longer = |trial: &Vec<Node>| {
            Vec::from_iter(
                items.iter().map(|item| [&trial[..], std::slice::from_ref(item)].concat()),
            )
        };
        (trials.len() * items.len() <= most).then(|| trials.iter().flat_map(longer).collect())
    })
}

/// Up to `count` different trials. A larger sample starts with the smaller one.
pub fn sample(axes: &[Axis], count: usize, seed: u64) -> Vec<Vec<Node>> {
    let mut random = random::stream(seed, Purpose::Trials, 0, 0);
    let mut seen = foldhash::HashSet::default();
    let drawn =
        std::iter::repeat_with(|| Vec::from_iter(axes.iter().map(|axis| axis.draw(&mut random))));
    let is_new = |trial: &Vec<Node>| {
        seen.insert(Vec::from_iter(trial.iter().map(|node| node.to_json().to_string())))
    };
    drawn.take(100 * count).filter(is_new).take(count).collect()
}
