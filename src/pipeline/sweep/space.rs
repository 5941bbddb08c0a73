//! The `[grid]` of a sweep: keys with their values or ranges, and the trials that are taken from it.

use rand::RngExt;

use crate::pipeline::config::{Field, Node, Table, Value};
use crate::run::error::Result;
use crate::run::random::{self, Purpose, Stream};

/// Of trials times seeds.
pub const MAX_RUNS: usize = 1000;

enum Values {
    Listed(Vec<Node>),
    Range { ends: [f64; 2], is_log: bool, is_whole: bool },
}

pub struct Axis {
    /// With its dotted path as its key.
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
        let is_range =
            |entries: &[(String, Node)]| entries.iter().any(|it| it.0 == "from" || it.0 == "to");
        let fields = leaves("", &grid.node, is_range);
        if !grid.is_table() || fields.is_empty() {
            return Err(grid
                .error("there is nothing to vary")
                .remedy("add a line such as model.lsa.dim = [100, 200]"));
        }
        if let Some((_, twice)) = fields
            .iter()
            .enumerate()
            .find(|(at, it)| fields[..*at].iter().any(|other| other.key == it.key))
        {
            return Err(twice.error("this key is there twice").remedy("leave one out"));
        }
        fields.into_iter().map(|field| Ok(Self { values: Values::read(&field)?, field })).collect()
    }

    fn draw(&self, random: &mut Stream) -> Node {
        let (ends, is_log, is_whole) = match &self.values {
            Values::Listed(items) => return items[random.random_range(0..items.len())].clone(),
            &Values::Range { ends, is_log, is_whole } => (ends, is_log, is_whole),
        };
        let (from, to, share) =
            (ends[0], ends[1] + f64::from(u8::from(is_whole)), random.random::<f64>());
        let drawn =
            if is_log { from * libm::pow(to / from, share) } else { from + share * (to - from) };
        let value = match is_whole {
            true => Value::Integer(drawn.floor().min(ends[1]) as i64),
            false => Value::Float(format!("{drawn:.3e}").parse().unwrap_or(drawn).clamp(from, to)),
        };
        Node { value, origin: self.field.node.origin.clone() }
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
            Value::Table(_) => Self::range(Table::new(
                format!("the range of `{}`", field.key),
                field.node.clone(),
            )?),
            _ => Err(field
                .error("this is no list of values")
                .remedy("write [1, 2] or { from = 1, to = 2 }, or move it to [set]")),
        }
    }

    fn range(mut table: Table) -> Result<Self> {
        let (from, to, is_log) =
            (table.require("from", "1")?, table.require("to", "10")?, table.flag("log", false)?);
        let low = from.float(if is_log { 1e-12 } else { -1e12 }..=1e12)?;
        let ends = [low, to.float(low..=1e12)?];
        let is_whole = [from, to].iter().all(|end| matches!(end.node.value, Value::Integer(_)));
        table.finish().map(|()| Self::Range { ends, is_log, is_whole })
    }
}

/// Every combination, with the last key changing fastest. None if there are more than `most`, or no end of them.
pub fn grid(axes: &[Axis], most: usize) -> Option<Vec<Vec<Node>>> {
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
    let (mut random, mut seen) =
        (random::stream(seed, Purpose::Trials, 0, 0), foldhash::HashSet::default());
    let drawn =
        std::iter::repeat_with(|| Vec::from_iter(axes.iter().map(|axis| axis.draw(&mut random))));
    let is_new = |trial: &Vec<Node>| {
        seen.insert(Vec::from_iter(trial.iter().map(|node| node.to_json().to_string())))
    };
    drawn.take(100 * count).filter(is_new).take(count).collect()
}
