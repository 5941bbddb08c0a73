//! A scorer's keys for its measures, and the models and the annotator behind them.

use std::ops::Bound::{Excluded, Included};

use crate::input::files::{self, Found, How};
use crate::models::{Artifact, annotator, has_vectors};
use crate::pipeline::config::{Field, Table};
use crate::pipeline::kinds::pruning;
use crate::pipeline::kinds::recipe::Used;
use crate::run::error::{Error, Result};
use crate::scoring::measures::{self, Kind, Measure, Need};
use crate::scoring::{Design, ModelUse, TreeSettings};
use crate::text::{Tokenizer, View};

const MAX_MEASURES: usize = 100;

/// A model that a scorer may name.
#[derive(Clone)]
pub struct Known {
    pub name: String,
    pub source: Used,
    pub kind: String,
    pub view: View,
    /// What tagged its corpus.
    pub annotator: Option<Used>,
}

/// The models that are named so far.
struct Models<'a> {
    known: &'a [Known],
    used: Vec<Known>,
}

impl Models<'_> {
    /// `name` is that of a model in the pipeline, or an `.ssm` file.
    fn place(&mut self, field: &Field, name: &str) -> Result<usize> {
        let known = self.known.iter().filter(|model| model.kind != annotator::KIND);
        let model = match known.clone().find(|model| model.name == name) {
            Some(model) => model.clone(),
            None if name.ends_with(".ssm") => in_file(field, name)?,
            None => return Err(field.not_among(name, known.map(|model| model.name.as_str()))),
        };
        Ok(self.used.iter().position(|used| used.source == model.source).unwrap_or_else(|| {
            self.used.push(model);
            self.used.len() - 1
        }))
    }

    fn with_vectors(&self, places: &[usize]) -> Vec<usize> {
        places.iter().copied().filter(|&at| has_vectors(&self.used[at].kind)).collect()
    }

    /// `usual` are the models of a measure that names none.
    fn measure(
        &self,
        name: &str,
        kind: Kind,
        own: Option<usize>,
        usual: &[usize],
    ) -> Result<Measure, &'static str> {
        let given = own.map_or(usual.to_vec(), |own| vec![own]);
        let takes_vectors = kind.needs(Need::Vectors) || kind.needs(Need::AnyVectors);
        let models = match kind.needs(Need::Model) {
            true => given,
            false if takes_vectors => self.with_vectors(&given),
            false if own.is_some() => return Err("takes no model"),
            false => Vec::new(),
        };
        if models.is_empty() && kind.needs(Need::Model) {
            return Err("needs a model");
        } else if models.is_empty() && (own.is_some() || kind.needs(Need::Vectors)) {
            return Err("needs a model of kind `lsa`, `wordspace`, `word2vec` or `import`");
        }
        let name = own.map_or(name.to_owned(), |own| format!("{name}:{}", self.used[own].name));
        Ok(Measure { name, kind, models })
    }

    /// `NAME` or `NAME:MODEL`
    fn read_measure(&mut self, field: &Field, usual: &[usize], trains: bool) -> Result<Measure> {
        let text = field.text()?;
        let (name, model) =
            text.split_once(':').map_or((text, None), |(name, model)| (name, Some(model)));
        let kind = Kind::named(name).ok_or_else(|| field.not_among(name, Kind::names()))?;
        if kind.needs(Need::Training) && !trains {
            let error = field
                .error(format_args!("`{name}` is no share of likeness, so a mean cannot take it"));
            return Err(error.remedy("leave it out, or train a regressor on the pairs in `train`"));
        }
        let own = model.map(|model| self.place(field, model)).transpose()?;
        self.measure(name, kind, own, usual).map_err(|problem| {
            field.error(format_args!("`{name}` {problem}")).remedy(match own {
                Some(_) => "name another model, or none".to_owned(),
                None => format!("name one in `models`, or write \"{name}:MODEL\""),
            })
        })
    }
}

fn in_file(field: &Field, name: &str) -> Result<Known> {
    let path = field.path()?.1.join(name);
    if !path.exists() {
        return Err(field.locate(files::missing(&path)));
    }
    let (model, name) =
        (Artifact::open(&path)?, path.file_stem().unwrap_or_default().to_string_lossy().into());
    let source = Used::File(Found { path, how: How::Named });
    let (view, annotator) =
        (model.header.view.clone(), model.annotator.as_ref().map(|_| source.clone()));
    Ok(Known { name, source, kind: model.kind().into(), view, annotator })
}

/// Also returns what the design's models are, and then the annotator.
pub fn read(table: &mut Table, known: &[Known], trains: bool) -> Result<(Design, Vec<Used>)> {
    let (mut models, mut usual) = (Models { known, used: Vec::new() }, Vec::new());
    for item in table.get("models").iter().flat_map(Field::items) {
        let place = models.place(&item, item.text()?)?;
        usual.extend((!usual.contains(&place)).then_some(place));
    }
    let measures = match table.get("measures") {
        Some(field) => named_measures(&field, &mut models, &usual, trains)?,
        None if usual.is_empty() => return Err(table.missing("models", "[\"NAME\"]")),
        None => {
            let names = if trains { measures::TRAINED } else { measures::UNTRAINED };
            names
                .iter()
                .filter_map(|name| models.measure(name, Kind::named(name)?, None, &usual).ok())
                .collect()
        }
    };
    let share = (Excluded(0.0), Included(1.0));
    let is_tagged = |model: &Known| model.view.needs_tags() || model.annotator.is_some();
    let View { tokenizer, cleaning, .. } =
        models.used.first().map(|it| it.view.clone()).unwrap_or_default();
    let language = table.choice("language", tokenizer.language)?;
    let design = Design {
        language,
        cleaning,
        models: models
            .used
            .iter()
            .map(|it| ModelUse { name: it.name.clone(), is_tagged: is_tagged(it) })
            .collect(),
        measures,
        aligning: models.with_vectors(&usual),
        expand: table.flag("expand", false)?,
        correct: table.flag("correct", false)?,
        stop_words: pruning::stop_list(
            table,
            Tokenizer { language, ..Tokenizer::default() },
            true,
        )?,
        default_similarity: table.float("default_similarity", 0.15, 0.0..=1.0)?,
        ngrams: table.integer("ngrams", 2, 1..=10)?,
        tree: TreeSettings {
            lambda: table.float("tree_lambda", 0.4, share)?,
            mu: table.float("tree_mu", 0.4, share)?,
            tau: table.float("tree_tau", 1.0, (Excluded(0.0), Included(100.0)))?,
            threshold: table.float("tree_threshold", 0.01, 0.0..=1.0)?,
        },
    };
    let annotators =
        known.iter().filter(|model| model.kind == annotator::KIND).map(|model| model.name.clone());
    let named =
        table.optional("annotator", |field| Used::annotator(field, &Vec::from_iter(annotators)))?;
    let annotator = named.or_else(|| models.used.iter().find_map(|model| model.annotator.clone()));
    if annotator.is_none() {
        without_annotator(&design, &models.used)
            .map_or(Ok(()), |needy| Err(lacks_annotator(table, &needy)))?;
    }
    Ok((design, models.used.into_iter().map(|model| model.source).chain(annotator).collect()))
}

fn named_measures(
    field: &Field,
    models: &mut Models,
    usual: &[usize],
    trains: bool,
) -> Result<Vec<Measure>> {
    let (items, mut measures) = (field.items(), Vec::<Measure>::new());
    if !(1..=MAX_MEASURES).contains(&items.len()) {
        return Err(field
            .error(format_args!("name from 1 to {MAX_MEASURES}"))
            .remedy("leave the key out for the usual ones"));
    }
    for item in items {
        let measure = models.read_measure(&item, usual, trains)?;
        if measures.iter().any(|earlier| earlier.name == measure.name) {
            return Err(item
                .error(format_args!("`{}` is there twice", measure.name))
                .remedy("leave one out"));
        }
        measures.push(measure);
    }
    Ok(measures)
}

/// The first thing that cannot do without an annotator.
fn without_annotator(design: &Design, models: &[Known]) -> Option<String> {
    let measures = design
        .measures
        .iter()
        .filter(|it| it.kind.needs(Need::Tags))
        .map(|it| format!("the measure `{}`", it.name));
    let models = models
        .iter()
        .filter(|it| it.view.needs_tags())
        .map(|it| format!("the model `{}`", it.name));
    let keys =
        [(design.expand, "`expand`"), (design.correct, "`correct`")].into_iter().filter(|it| it.0);
    measures.chain(models).chain(keys.map(|it| it.1.to_owned())).next()
}

fn lacks_annotator(table: &Table, needy: &str) -> Error {
    let error = table.origin.error(format!("{needy} needs an annotator"));
    error.remedy("add annotator = \"NAME\", for a model of kind `annotator` or an .ssm file")
}
