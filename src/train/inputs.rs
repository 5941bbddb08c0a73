//! The files that a stage reads. The build's graph fills them in.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::cache::Resource;
use super::corpus::Corpus;
use super::corpus::records::RecordFile;
use super::documents::passages::Passages;
use super::follow::{Following, Parent};
use crate::annotator::Annotator;
use crate::input::corpus::Labelling;
use crate::models::{Header, Kind};
use crate::run::error::Result;
use crate::store::{Container, Writer};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Inputs {
    /// The tokens of each file, for a stage that comes before a vocabulary or makes one.
    pub shards: Vec<PathBuf>,
    /// The records of the same files, for a stage that selects among them.
    pub records: Vec<RecordFile>,
    /// The token ids that a model is trained on.
    pub corpus: Option<PathBuf>,
    /// The annotator that tagged that corpus.
    pub annotator: Option<PathBuf>,
    /// The output of the model's stage before this one.
    pub previous: PathBuf,
    /// The outputs of the stages that run beside that one.
    pub beside: Vec<PathBuf>,
    /// The settings of the model's vocabulary and of all its earlier stages, which its artifact records.
    pub earlier_settings: Value,
    /// Where the stage saves its state on the way.
    pub checkpoint: PathBuf,
    /// The user's files that the stage reads beside a corpus.
    pub files: Vec<Resource>,
    /// The artifacts of other models that the stage reads.
    pub artifacts: Vec<PathBuf>,
    /// For each of those, where its vectors of texts are cached if it is an encoder.
    pub encodings: Vec<PathBuf>,
    /// The documents of each of the model's corpora, for a stage that reads records.
    pub documents: Vec<CorpusDocuments>,
    /// It is there if the stage's model follows its earlier releases, and the stage has a part in that.
    pub following: Option<Following>,
}

/// What is known of the documents of one of a model's corpora.
#[derive(Clone, Serialize, Deserialize)]
pub struct CorpusDocuments {
    pub records: Vec<RecordFile>,
    pub labelling: Labelling,
    pub excerpt: usize,
    /// Unless the pipeline gives `excerpt`, a model of kind `search` keeps whole texts.
    pub is_excerpt_given: bool,
    /// How its documents are cut, if they are.
    pub passages: Option<Passages>,
    /// Whether the stage gets whole texts, and not their excerpts.
    pub are_whole: bool,
    /// The shards from which some documents were left out by `where`, `unique` or `sample`.
    pub selected: Option<PathBuf>,
    /// The shards from which duplicates were left out.
    pub deduplicated: Option<PathBuf>,
}

type WriteSections<'a> = &'a dyn Fn(&Corpus, &mut Header, &mut Writer) -> Result<()>;

impl Inputs {
    /// The corpus of a stage whose kind of model requires one.
    pub fn corpus(&self) -> Result<Corpus> {
        Corpus::open(self.corpus.as_ref().expect("this kind requires a corpus"))
    }

    pub fn previous(&self) -> Result<Container> {
        Container::open(&self.previous)
    }

    pub fn parent(&self) -> Result<Option<Parent>> {
        self.following.as_ref().map_or(Ok(None), Following::parent)
    }

    /// The paths of the user's files that play this role.
    pub fn files(&self, role: &str) -> Vec<PathBuf> {
        self.files.iter().filter(|file| file.role == role).map(|file| file.path.clone()).collect()
    }

    /// Writes the artifact of a model that was trained on the corpus. `sections` adds the model's own sections,
    /// and fills in the header.
    pub fn write_artifact(
        &self,
        kind: Kind,
        settings: Value,
        mut out: Writer,
        sections: WriteSections,
    ) -> Result<()> {
        let corpus = self.corpus()?;
        let mut header = Header::of(&corpus, self.earlier_settings.clone());
        for (key, value) in settings.as_object().into_iter().flatten() {
            header.settings[key] = value.clone();
        }
        sections(&corpus, &mut header, &mut out)?;
        if let Some(path) = &self.annotator {
            Annotator::open(path)?.copy_tagger(&mut out)?;
        }
        header.finish(&kind.name(), &corpus, out)
    }
}
