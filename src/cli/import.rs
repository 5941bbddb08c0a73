//! `semspace import`: makes an artifact of another tool's word vectors, without a pipeline.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::output::{Output, grouped, log_remarks, log_warnings};
use super::progress;
use crate::input::files;
use crate::input::vectors::{Format, Options};
use crate::models::weighting::{Composition, Weighting};
use crate::models::{Artifact, Precision};
use crate::run::budget::ByteSize;
use crate::run::error::{Error, IoContext, Result};
use crate::run::{Run, machine};
use crate::store::{self, Writer};
use crate::train::corpus::Corpus;
use crate::train::import;
use crate::train::space::Storage;

/// Make an artifact of word2vec, GloVe or fastText vectors
#[derive(clap::Args)]
#[command(
    after_help = "Example: semspace import GoogleNews-vectors-negative300.bin.gz news.ssm --max-words 500000"
)]
pub struct Args {
    /// A file of vectors, compressed or archived as it is; `-` is standard input
    #[arg(value_name = "IN")]
    file: PathBuf,
    /// The .ssm file to write
    #[arg(value_name = "OUT")]
    artifact: PathBuf,
    /// The file's format [default: detected]
    #[arg(long)]
    format: Option<Format>,
    /// Such as latin1 or shift_jis [default: UTF-8]
    #[arg(long, value_name = "NAME", value_parser = crate::input::encoding::name_of)]
    encoding: Option<String>,
    /// The member to read, of an archive that has several
    #[arg(long, value_name = "GLOB")]
    member: Option<String>,
    /// Read only the first N words
    #[arg(long, visible_alias = "limit", value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_words: Option<u32>,
    /// How to store the vectors
    #[arg(long, default_value = "f32")]
    precision: Precision,
    /// How much each word counts in a text's vector
    #[arg(long, default_value = "sif")]
    weighting: Weighting,
    /// Text to take word frequencies from; may be repeated [default: estimated from rank]
    #[arg(long, value_name = "FILE")]
    corpus: Vec<PathBuf>,
    /// Join two words of a query where the vectors have them as New_York
    #[arg(long)]
    phrases: bool,
    /// The limit on peak resident memory, such as 1G [default: 3/4 of the machine's]
    #[arg(long, value_name = "SIZE")]
    memory: Option<ByteSize>,
}

impl Args {
    pub fn run(self, out: &mut Output) -> Result<()> {
        self.check_destination()?;
        let memory = self.memory.unwrap_or_else(machine::default_memory);
        let run = Run::new(machine::cores(), memory, store::folder_of(&self.artifact).to_owned());
        progress::show(run, "import", |run| self.import(run))?;

        let model = Artifact::open(&self.artifact)?;
        let ledger = model.header.ledger.clone().unwrap_or_default().in_file(&self.file);
        let words = model.vocabulary.len();
        let dim = model.dimensions();
        let bytes = model.file.bytes();
        log_remarks(&ledger);
        log_warnings(&model.header.warnings);
        if out.json {
            let file = self.artifact.to_string_lossy();
            let events = ledger.events;
            let warnings = &model.header.warnings;
            return out.json_object(&json!({ "file": file, "words": words, "dim": dim, "bytes": bytes, "events": events, "warnings": warnings }));
        }
        let path = self.artifact.display();
        let words = grouped(words as u64);
        writeln!(out, "{path}  {words} words, {dim} dimensions, {}", ByteSize(bytes))
    }

    /// Refuses to replace a file that is no artifact, in case the two files were named the wrong way round.
    fn check_destination(&self) -> Result<()> {
        let path = &self.artifact;
        store::check_destination(path, &self.file)?;
        let is_taken = path.metadata().is_ok_and(|file| {
            !file.is_file() || file.len() > 0 && path.extension().is_none_or(|e| e != "ssm")
        });
        if path == Path::new("-") || is_taken && Artifact::open(path).is_err() {
            return Err(Error::usage("this is no artifact, so it is not replaced")
                .file(path)
                .remedy("give the vectors first, and then a name such as vectors.ssm"));
        }
        Ok(())
    }

    fn import(&self, run: &Run) -> Result<()> {
        let options = Options {
            format: self.format,
            encoding: self.encoding.clone(),
            member: self.member.clone(),
        };
        let composition = Composition { weighting: self.weighting, ..Composition::default() };
        let settings = import::Settings {
            max_words: self.max_words.map(|most| most as usize),
            phrases: self.phrases,
            storage: Storage { precision: self.precision, composition },
        };
        if self.file != Path::new("-") && !self.file.try_exists().cannot("open", &self.file)? {
            return Err(files::missing(&self.file));
        }
        let corpus =
            if self.corpus.is_empty() { None } else { Some(count_words(run, &self.corpus)?) };
        run.budget.require(import::need(corpus.as_ref()).least(), "to import vectors")?;
        let out = Writer::create(&self.artifact, &run.scratch)?;
        import::ImportVectors { options, settings }.write(
            run,
            &self.file,
            corpus.as_ref(),
            None,
            out,
        )
    }
}

/// Reads the text that the word frequencies come from.
fn count_words(run: &Run, patterns: &[PathBuf]) -> Result<Corpus> {
    let (corpus, ledger) = crate::build::read_corpus(run, patterns)?;
    log_remarks(&ledger);
    Ok(corpus)
}
