//! A scorer's keys for its training and test pairs.

use crate::input::files::{Found, How};
use crate::input::pairs::Choices;
use crate::input::pairs::sets::{LAYOUTS, Set, SetSource};
use crate::pipeline::config::{Field, Input, Table};
use crate::run::error::Result;
use crate::train::scorer::{Labelled, Labels, read_sets};

pub struct Pairs {
    pub train: Vec<SetSource>,
    pub test: Vec<SetSource>,
    pub labels: Labels,
}

impl Pairs {
    pub fn read(table: &mut Table, seed: u64) -> Result<Self> {
        let (train, test) =
            (table.list("train", sources)?.concat(), table.list("test", sources)?.concat());
        let columns = |field: &Field| {
            let names: Vec<_> =
                field.items().iter().map(Field::name_or_number).collect::<Result<_>>()?;
            names.join(",").parse().map_err(|problem| field.error(problem))
        };
        let choices = Choices {
            columns: table.optional("columns", columns)?,
            header: table.optional("header", Field::flag)?,
        };
        let (gold_range, max_pairs) =
            (table.optional("gold_range", range)?, table.integer("max_pairs", 30_000, 10..)?);
        Ok(Self { train, test, labels: Labels { choices, gold_range, max_pairs, seed } })
    }

    pub fn labelled(&self) -> Result<Labelled> {
        Labelled::read(&self.train, &self.labels)
    }

    pub fn test_sets(&self, warnings: &mut Vec<String>) -> Result<Vec<Set>> {
        read_sets(&self.test, &self.labels.choices, warnings)
    }
}

fn range(field: &Field) -> Result<[f64; 2]> {
    let ends: Vec<_> =
        field.items().iter().map(|end| end.float(-1e9..=1e9)).collect::<Result<_>>()?;
    match ends[..] {
        [low, high] if (high - low).abs() > 1e-9 => Ok([low, high]),
        _ => Err(field
            .error("this is no range")
            .remedy("give the scores of unrelated and of equal texts, as in [1, 10]")),
    }
}

pub fn sources(field: &Field) -> Result<Vec<SetSource>> {
    let local = |input| match input {
        Input::Local(file) => Ok(file),
        Input::Remote(_) => {
            Err(field.error("pairs are not downloaded").remedy("name a file or a folder"))
        }
    };
    let sources =
        SetSource::among(Input::all(field.clone())?.into_iter().map(local).collect::<Result<_>>()?);
    match sources.iter().flat_map(SetSource::files).find(|file| !file.exists()) {
        Some(missing) => {
            Err(field.error(format_args!("`{}` does not exist", missing.display())).remedy(LAYOUTS))
        }
        None if sources.is_empty() => Err(field.error("there are no pairs here").remedy(LAYOUTS)),
        None => Ok(sources),
    }
}

/// They name the collections.
pub fn names(sources: &[SetSource]) -> Vec<String> {
    sources.iter().map(SetSource::name).collect()
}

pub fn inputs(sources: &[SetSource]) -> Vec<Input> {
    let files = sources.iter().flat_map(SetSource::files);
    files.map(|path| Input::Local(Found { path: path.into(), how: How::Named })).collect()
}
