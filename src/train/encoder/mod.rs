//! The stages that make an artifact of a pretrained encoder.

mod weights;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::distilled::MAX_OF_TEACHER;
use super::inputs::Inputs;
use super::stage::{Descriptor, Phase, Stage, Threads, merged};
use crate::input::pretrained::hub::Repository;
use crate::input::pretrained::{self, Description, Files, TOKENIZER, WEIGHTS};
use crate::models::encoder::{Parameters, Pieces};
use crate::models::vocabulary::Vocabulary;
use crate::models::{Header, Kind, Statistics, TOKENIZER_GROWTH};
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, IoContext, Result};
use crate::store::Writer;
use crate::text::View;

/// The role of a folder's files among the stage's.
pub const MODEL_FILES: &str = "model";

/// They run where the build started, since a cluster's workers often have no network.
const fn descriptor(name: &'static str) -> Descriptor {
    Descriptor { phase: Phase::Tools, ..Descriptor::of_corpus(name, 1).with(Threads::InTasks) }
}

/// A hub is asked only when this stage runs. So a revision such as `main` stays the same commit for as long as the
/// stage is cached.
#[derive(Serialize, Deserialize)]
pub enum ImportEncoder {
    Hub {
        name: String,
        revision: String,
    },
    /// `files` are the names of the stage's files within the folder.
    Folder {
        name: String,
        files: Vec<String>,
    },
}

#[typetag::serde]
impl Stage for ImportEncoder {
    fn descriptor(&self) -> Descriptor {
        descriptor("encoder")
    }

    fn settings(&self) -> Value {
        match self {
            Self::Hub { name, revision } => json!({ "name": name, "revision": revision }),
            Self::Folder { files, .. } => json!({ "files": files }),
        }
    }

    /// A large tokenizer needs more, which is known once it is there.
    fn need(&self, _: &Run, _: &Inputs) -> Result<Need> {
        Ok(Need { fixed: weights::MEMORY, per_worker: 0 })
    }

    fn run(&self, run: &Run, inputs: &Inputs, out: Writer) -> Result<()> {
        match self {
            Self::Folder { name, files } => {
                let paths = files.iter().cloned().zip(inputs.files(MODEL_FILES)).collect();
                write(run, &Files { name: name.clone(), paths }, json!({}), out)
            }
            Self::Hub { name, revision } => {
                let folder = run.temporary_folder()?;
                let mut repository = Repository::open(run, name, revision, folder.path())?;
                // A model that cannot be run is refused before its weights are downloaded.
                repository.fetch(pretrained::is_description)?;
                Description::of(&repository.files)?;
                repository.fetch(|name| [TOKENIZER, WEIGHTS].contains(&name))?;
                write(
                    run,
                    &repository.files,
                    json!({ "name": name, "revision": repository.commit() }),
                    out,
                )
            }
        }
    }
}

/// `origin` says where the files are from.
fn write(run: &Run, files: &Files, origin: Value, mut out: Writer) -> Result<()> {
    let description = Description::of(files)?;
    let path = files.path(TOKENIZER)?;
    let tokenizer = std::fs::read(path).cannot("read", path)?;
    run.budget.require(
        weights::MEMORY + TOKENIZER_GROWTH * tokenizer.len(),
        "for the encoder's tokenizer",
    )?;
    let pieces = Pieces::new(&tokenizer).map_err(|cause| files.fault(TOKENIZER, cause))?;
    out.section("tokenizer", &tokenizer)?;
    out.json("whole_words", &Vec::from_iter(pieces.words().take(MAX_OF_TEACHER)))?;
    weights::write(run, files, &description, pieces.len(), &mut out)?;
    Vocabulary::write(&[], &mut out)?;

    let mut hasher = blake3::Hasher::new();
    for path in files.paths.values() {
        hasher
            .update_reader(std::fs::File::open(path).cannot("open", path)?)
            .cannot("read", path)?;
    }
    let fingerprint = hasher.finalize().to_hex().to_string();
    let parameters = Parameters { fingerprint, ..description.parameters };
    finish(&parameters, origin, out)
}

fn finish(parameters: &Parameters, origin: Value, out: Writer) -> Result<()> {
    let settings = merged(&[origin, json!(parameters)]);
    let header = Header {
        model: json!(parameters),
        ..Header::new(View::default(), Statistics::default(), settings)
    };
    out.finish(&Kind::Encoder.name(), &header)
}

/// Copies an encoder with the settings that the pipeline gives it in place of its own.
#[derive(Default, PartialEq, Serialize, Deserialize, schemars::JsonSchema)]
#[serde(default)]
pub struct AdjustEncoder {
    /// What is put before each text that `score`, `embed` or a scorer gets.
    ///
    /// Default: the model's own
    prompt: Option<String>,
    /// What is put before each query of a search, such as `"query: "` for e5.
    ///
    /// Default: `prompt`, or the model's own
    query_prompt: Option<String>,
    /// What is put before each document of a search and each example of a student, such as `"passage: "` for e5.
    ///
    /// Default: `prompt`, or the model's own
    document_prompt: Option<String>,
    /// How many word pieces it reads at once. A longer text is read in several passages.
    ///
    /// Default: the model's own
    #[schemars(range(min = 8))]
    length: Option<usize>,
}

#[typetag::serde]
impl Stage for AdjustEncoder {
    fn descriptor(&self) -> Descriptor {
        descriptor("artifact")
    }

    fn settings(&self) -> Value {
        json!(self)
    }

    fn need(&self, _: &Run, _: &Inputs) -> Result<Need> {
        Ok(Need { fixed: 8 * MIB, per_worker: 0 })
    }

    fn run(&self, _: &Run, inputs: &Inputs, mut out: Writer) -> Result<()> {
        let file = inputs.previous()?;
        let header: Header = file.meta()?;
        let mut parameters: Parameters = header.model(&file)?;
        let most = file.section::<f32>("positions")?.len() / parameters.shape.dim;
        parameters.length = self.length.unwrap_or(parameters.length);
        if parameters.length > most {
            return Err(Error::usage(format!("this model reads at most {most} word pieces"))
                .remedy("lower `length`"));
        }
        let prompts = &mut parameters.prompts;
        let roles = [
            (&mut prompts.text, &None),
            (&mut prompts.query, &self.query_prompt),
            (&mut prompts.document, &self.document_prompt),
        ];
        for (prompt, own) in roles {
            own.as_ref().or(self.prompt.as_ref()).inspect(|given| prompt.clone_from(given));
        }
        out.copy_all(&file, |_| true)?;
        finish(&parameters, header.settings, out)
    }
}
