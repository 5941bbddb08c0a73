//! The kind `encoder`: a pretrained sentence-transformers model.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use crate::config::field::Text;
use crate::config::keys::NAME_OR_PATH;
use crate::config::recipe::Recipe;
use crate::input::pretrained::{Description, Files, hub};
use crate::run::error::Result;
use crate::train::cache::Input;
use crate::train::encoder::{AdjustEncoder, ImportEncoder, MODEL_FILES};

#[derive(Deserialize, JsonSchema)]
pub struct EncoderKeys {
    /// A model on the Hugging Face Hub as `OWNER/MODEL`, or a folder that has one.
    #[schemars(example = &"sentence-transformers/all-MiniLM-L6-v2", extend("format" = NAME_OR_PATH))]
    name: Text,
    /// The branch, the tag or the commit on the hub.
    ///
    /// Default: `main`, as it is when it is first downloaded
    revision: Option<String>,
    #[serde(flatten)]
    adjustments: AdjustEncoder,
}

impl ModelKeys for EncoderKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let Self { name, revision, adjustments } = self;
        if name.path().is_dir() {
            if revision.is_some() {
                return Err(context
                    .table
                    .error_at("revision", "a folder has none")
                    .remedy("leave the key out"));
            }
            let files = Files::in_folder(&name.path())?;
            Description::of(&files)?;
            let (names, paths): (_, Vec<_>) =
                files.paths.into_iter().map(|(name, path)| (name, Input::named(path))).unzip();
            recipe
                .add(ImportEncoder::Folder { name: files.name, files: names })
                .reading(MODEL_FILES, &paths);
        } else if hub::is_name(name.as_str()) && !name.path().exists() {
            recipe.add(ImportEncoder::Hub {
                name: name.as_str().into(),
                revision: revision.unwrap_or("main".into()),
            });
        } else {
            return Err(name
                .error("this is no folder, and no name of a model on the hub")
                .remedy("name the model's folder, or write OWNER/MODEL as in \"sentence-transformers/all-MiniLM-L6-v2\""));
        }
        if adjustments != AdjustEncoder::default() {
            recipe.add(adjustments);
        }
        Ok(())
    }
}
