//! The kind `import`: vectors from another program's file.

use schemars::JsonSchema;
use serde::Deserialize;

use super::kind::{Context, ModelKeys};
use super::space::complete_composition;
use super::words::add_corpora;
use crate::config::field::Text;
use crate::config::files::{FileEntry, encoding_name};
use crate::config::keys::PATH;
use crate::config::recipe::Recipe;
use crate::input::vectors::{Format, Options};
use crate::run::error::Result;
use crate::train::corpus::pruning::Pruning;
use crate::train::corpus::stages::NumberWords;
use crate::train::import::{ImportVectors, Settings, VECTORS};

#[derive(Deserialize, JsonSchema)]
pub struct ImportKeys {
    /// The file of vectors: a path, a URL, or a table such as `{ url = "…", checksum = "sha256:…" }`.
    #[schemars(example = &"vectors.bin.gz", extend("format" = PATH))]
    file: FileEntry,
    /// The corpus that tells how common each word is. Without one, the word's rank in the file does.
    corpus: Option<Vec<Text>>,
    /// The format of the file.
    ///
    /// Default: detected
    format: Option<Format>,
    /// The label of the words' encoding, such as `latin1`.
    ///
    /// Default: UTF-8
    encoding: Option<Text>,
    /// A glob that chooses one member of an archive.
    member: Option<String>,
    #[serde(flatten)]
    settings: Settings,
}

impl ModelKeys for ImportKeys {
    fn add_stages(self, context: &Context, recipe: &mut Recipe) -> Result<()> {
        let Self { file, corpus, format, encoding, member, mut settings } = self;
        if let Some(names) = corpus {
            let view = add_corpora(&names, context, recipe)?;
            let all_words = NumberWords { view, pruning: Pruning::NONE, phrases: None };
            recipe.vocabulary = Some(all_words.into());
        }
        let options = Options { format, encoding: encoding_name(encoding.as_ref())?, member };
        complete_composition(&mut settings.storage.composition, recipe.kind, &context.table)?;
        recipe.add(ImportVectors { options, settings }).reading(VECTORS, &[file.one_file()?]);
        Ok(())
    }
}
