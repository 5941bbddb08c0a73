//! The models that a scorer or another model may name: those of the pipeline, and `.ssm` files.

use super::corpus::CorpusConfig;
use super::field::Text;
use super::files::UsedArtifact;
use super::recipe::Recipe;
use crate::input::files::{self, Found, How};
use crate::models::{self, Artifact};
use crate::run::error::Result;
use crate::text::View;

#[derive(Clone)]
pub struct KnownModel {
    pub name: String,
    pub artifact: UsedArtifact,
    pub kind: Option<models::Kind>,
    pub view: View,
    /// What tagged its corpus.
    pub annotator: Option<UsedArtifact>,
    /// Whether each build gives it other coordinates.
    pub starts_anew: bool,
}

impl KnownModel {
    /// A model of the pipeline, which has these corpora.
    pub fn of(recipe: &Recipe, corpora: &[CorpusConfig]) -> Self {
        Self {
            name: recipe.name.clone(),
            artifact: UsedArtifact::Model(recipe.name.clone()),
            kind: Some(recipe.kind),
            // A student has its teacher's.
            starts_anew: !recipe.follows
                && recipe.kind.can_follow()
                && recipe.kind != models::Kind::Distilled,
            view: recipe.vocabulary.as_ref().map(|words| words.view.clone()).unwrap_or_default(),
            annotator: recipe.corpora.iter().find_map(|&index| corpora[index].annotator.clone()),
        }
    }

    /// `name` is that of one of the `known` models or of an `.ssm` file, and is all of `text` or a part of it.
    pub fn named(known: &[Self], text: &Text, name: &str) -> Result<Self> {
        let known = known.iter().filter(|model| !model.is_annotator());
        match known.clone().find(|model| model.name == name) {
            Some(model) => Ok(model.clone()),
            None if name.ends_with(".ssm") => Self::in_file(text, name),
            None => Err(text.not_among(name, known.map(|model| model.name.as_str()))),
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
            starts_anew: false,
            view: model.header.view.clone(),
            annotator: model.annotator.as_ref().map(|_| artifact.clone()),
            artifact,
        })
    }

    pub fn is_encoder(&self) -> bool {
        self.kind == Some(models::Kind::Encoder)
    }

    pub fn is_annotator(&self) -> bool {
        self.kind == Some(models::Kind::Annotator)
    }
}
