//! The models that a scorer names, and the measures that it takes from them.

use crate::config::corpus::CorpusConfig;
use crate::config::field::Text;
use crate::config::files::UsedArtifact;
use crate::config::recipe::Recipe;
use crate::input::files::{self, Found, How};
use crate::models::{self, Artifact};
use crate::run::error::Result;
use crate::scoring::measures::{Kind, Measure, Need};
use crate::text::View;

/// A model that a scorer may name.
#[derive(Clone)]
pub struct KnownModel {
    pub name: String,
    pub artifact: UsedArtifact,
    kind: Option<models::Kind>,
    pub view: View,
    /// What tagged its corpus.
    pub annotator: Option<UsedArtifact>,
}

impl KnownModel {
    /// A model of the pipeline, which has these corpora.
    pub fn of(recipe: &Recipe, corpora: &[CorpusConfig]) -> Self {
        Self {
            name: recipe.name.clone(),
            artifact: UsedArtifact::Model(recipe.name.clone()),
            kind: Some(recipe.kind),
            view: recipe.vocabulary.as_ref().map(|words| words.view.clone()).unwrap_or_default(),
            annotator: recipe.corpora.iter().find_map(|&index| corpora[index].annotator.clone()),
        }
    }

    /// The artifact at `path`, which is all of `text` or a part of it.
    fn in_file(text: &Text, path: &str) -> Result<Self> {
        let (_, folder) = text.text_and_folder();
        let path = folder.join(path);
        if !path.exists() {
            return Err(text.locate(files::missing(&path)));
        }
        let model = Artifact::open(&path)?;
        let name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        let artifact = UsedArtifact::File(Found { path, how: How::Named });
        Ok(Self {
            name,
            kind: models::Kind::named(model.kind()),
            view: model.header.view.clone(),
            annotator: model.annotator.as_ref().map(|_| artifact.clone()),
            artifact,
        })
    }

    pub fn is_annotator(&self) -> bool {
        self.kind == Some(models::Kind::Annotator)
    }
}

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
        let known = self.known.iter().filter(|model| !model.is_annotator());
        let model = match known.clone().find(|model| model.name == name) {
            Some(model) => model.clone(),
            None if name.ends_with(".ssm") => KnownModel::in_file(text, name)?,
            None => return Err(text.not_among(name, known.map(|model| model.name.as_str()))),
        };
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
            return Err("needs a model of kind `lsa`, `wordspace`, `word2vec` or `import`");
        }
        let name = own.map_or(name.to_owned(), |own| format!("{name}:{}", self.all[own].name));
        Ok(Measure { name, kind, models })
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
