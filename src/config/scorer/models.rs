//! The models that a scorer names, and the measures that it takes from them.

use crate::config::field::Text;
use crate::config::known::KnownModel;
use crate::models;
use crate::run::error::Result;
use crate::scoring::measures::{Kind, Measure, Need};

pub struct UsedModels<'a> {
    known: &'a [KnownModel],
    /// The models that have been named so far. The scorer refers to them by their indices here.
    pub all: Vec<KnownModel>,
    /// The indices of those in the key `models`, which serve each measure that names none of its own.
    usual: Vec<usize>,
}

impl<'a> UsedModels<'a> {
    pub fn new(known: &'a [KnownModel], names: &[Text]) -> Result<Self> {
        let mut models = Self { known, all: Vec::new(), usual: Vec::new() };
        for name in names {
            models.add(name, name.as_str())?;
        }
        models.usual.extend(0..models.all.len());
        Ok(models)
    }

    /// `name` is that of a model in the pipeline, or an `.ssm` file. Returns the model's index.
    fn add(&mut self, text: &Text, name: &str) -> Result<usize> {
        let model = KnownModel::named(self.known, text, name)?;
        Ok(self.all.iter().position(|used| used.artifact == model.artifact).unwrap_or_else(|| {
            self.all.push(model);
            self.all.len() - 1
        }))
    }

    /// The indices of the models whose vectors align words.
    pub fn aligning(&self) -> Vec<usize> {
        self.with_vectors(self.usual.clone())
    }

    fn with_vectors(&self, mut indices: Vec<usize>) -> Vec<usize> {
        indices.retain(|&index| self.all[index].kind.is_some_and(models::Kind::has_vectors));
        indices
    }

    /// The measure of this name with its `own` model, or else with the usual ones. The error says what it lacks.
    pub fn measure(&self, name: &str, kind: Kind, own: Option<usize>) -> Result<Measure, &str> {
        let given = own.map_or_else(|| self.usual.clone(), |own| vec![own]);
        let models = if kind.needs(Need::Model) {
            given
        } else if kind.needs(Need::Vectors) || kind.needs(Need::AnyVectors) {
            self.with_vectors(given)
        } else if own.is_some() {
            return Err("takes no model");
        } else {
            Vec::new()
        };
        if models.is_empty() && kind.needs(Need::Model) {
            return Err("needs a model");
        } else if models.is_empty() && (own.is_some() || kind.needs(Need::Vectors)) {
            return Err(
                "needs a model of kind `lsa`, `wordspace`, `word2vec`, `distilled` or `import`",
            );
        }
        let name = own.map_or(name.to_owned(), |own| format!("{name}:{}", self.all[own].name));
        Ok(Measure { name, kind, models })
    }

    /// The measures of these names that suit the usual models. An encoder's `similarity` is a measure of its own,
    /// since it would count for little in a mean with the others'.
    pub fn usual_measures(&self, names: &[&str]) -> Vec<Measure> {
        let (encoders, usual) =
            self.usual.iter().partition::<Vec<_>, _>(|&&it| self.all[it].is_encoder());
        let others = Self { known: self.known, all: self.all.clone(), usual };
        let shared = names.iter().map(|&name| (name, None));
        let own = encoders.into_iter().map(|index| ("similarity", Some(index)));
        let if_it_suits = |(name, own)| others.measure(name, Kind::named(name)?, own).ok();
        shared.chain(own).filter_map(if_it_suits).collect()
    }

    /// Reads `NAME` or `NAME:MODEL`. `trains` says whether the scorer has a regressor that learns.
    pub fn read_measure(&mut self, text: &Text, trains: bool) -> Result<Measure> {
        let (name, model) = text.as_str().split_once(':').unzip();
        let name = name.unwrap_or(text.as_str());
        let kind = Kind::named(name).ok_or_else(|| text.not_among(name, Kind::names()))?;
        if kind.needs(Need::Training) && !trains {
            let problem = format!("`{name}` is no share of likeness, so a mean cannot take it");
            let remedy = "leave it out, or train a regressor on the pairs in `train`";
            return Err(text.error(problem).remedy(remedy));
        }
        let own = model.map(|model| self.add(text, model)).transpose()?;
        self.measure(name, kind, own).map_err(|problem| {
            text.error(format_args!("`{name}` {problem}")).remedy(match own {
                Some(_) => "name another model, or none".to_owned(),
                None => format!("name one in `models`, or write \"{name}:MODEL\""),
            })
        })
    }
}
