//! Fetches a corpus's files, looks at their starts and hashes them. That gives the stage that reads them.

use std::path::{Path, PathBuf};

use super::context::BuildContext;
use crate::config::CorpusConfig;
use crate::input::files::{self, Found, How};
use crate::input::strays;
use crate::release::Out;
use crate::run::Run;
use crate::run::budget::MIB;
use crate::run::error::{Error, IoContext, Result};
use crate::run::ledger::{Event, Ledger, MAX_BAD_SHARE};
use crate::run::progress::Measure;
use crate::store::Writer;
use crate::train::cache::{Input, Inventory};
use crate::train::corpus::applicable::FileTraits;
use crate::train::corpus::file::{Listed, Surveyor};
use crate::train::corpus::pass::{CorpusSettings, Tagger};
use crate::train::corpus::pruning::Pruning;
use crate::train::corpus::read_files::ReadFiles;
use crate::train::corpus::{Corpus, Gaps, encode};

/// The memory that it takes to look at one file.
const SURVEY_MEMORY: usize = 8 * MIB;
/// A file of this size is hashed by all threads. Smaller ones are hashed side by side.
const HASHED_IN_RANGES: u64 = 32 << 20;

/// Without `fetch`, nothing is downloaded or revalidated.
pub fn survey(
    context: &BuildContext,
    config: &CorpusConfig,
    annotator: Option<Tagger>,
    fetch: bool,
) -> Result<ReadFiles> {
    let BuildContext { run, out, inventory, .. } = context;
    let corpus = CorpusSettings {
        name: config.name.clone(),
        reading: config.reading.clone(),
        labelling: config.reading.options.labelling.clone(),
        has_annotator: config.annotator.is_some(),
        max_bad_share: config.max_bad_share,
        replaces_release: out.current().exists(),
    };
    let mut skipped = Ledger::default();
    let listed = list(context, &config.inputs, fetch, &mut skipped)?;
    let bytes = listed.iter().filter_map(|file| Some(file.stamp?.bytes)).sum();
    run.progress.step(&format!("hashing {}", config.name), bytes, Measure::Bytes);

    let cache = out.cache();
    let scratch = out.scratch_or_temporary();
    let look = |run: &Run, file: Listed| {
        let surveyor = Surveyor {
            run,
            reading: &config.reading,
            tagger_key: annotator.as_ref().map(|tagger| &*tagger.key),
            inventory,
            cache: &cache,
            scratch: &scratch,
        };
        let mut ledger = Ledger::default();
        Ok((surveyor.survey(file, &mut ledger)?, ledger))
    };
    let mut files = Vec::with_capacity(listed.len());
    let mut traits = FileTraits::default();
    let mut take = |(surveyed, ledger)| {
        if let Some((file, own_traits)) = surveyed {
            files.push(file);
            traits.add(own_traits);
        }
        skipped.merge(ledger);
        Ok(())
    };
    let is_large = |file: &Listed| file.stamp.is_some_and(|stamp| stamp.bytes >= HASHED_IN_RANGES);
    let workers = (run.budget.usable() / SURVEY_MEMORY).clamp(1, run.threads);
    let one_thread = || Ok(run.on_one_thread());
    let mut listed = listed.into_iter().peekable();
    while listed.peek().is_some() {
        let small = std::iter::from_fn(|| listed.next_if(|file| !is_large(file))).map(Ok);
        run.ordered(workers, small, one_thread, |run, file| look(run, file), &mut take)?;
        listed.next().into_iter().try_for_each(|large| take(look(run, large)?))?;
    }

    if files.is_empty() {
        return Err(why_empty(&corpus, &skipped));
    }
    traits.check(&config.reading.options).map_err(|error| corpus.name_in(error))?;
    if traits.has_plain_text {
        config.check_plain_documents().map_err(|error| corpus.name_in(error))?;
    }
    let longest_record = Default::default();
    Ok(ReadFiles { corpus, files, annotator, records: None, skipped, longest_record })
}

/// The files on this machine that the inputs stand for. A download that is stale is entered in the ledger.
fn list(
    BuildContext { run, out, inventory, .. }: &BuildContext,
    inputs: &[Input],
    fetch: bool,
    ledger: &mut Ledger,
) -> Result<Vec<Listed>> {
    // A corpus's folder may hold the output folder, whose files are no part of the corpus.
    let own_folders = Out::CONTENTS.map(|name| out.root.join(name).canonicalize().ok());
    let is_own = |path: PathBuf| {
        own_folders.iter().flatten().any(|folder| path.starts_with(folder)) || Out::is_output(&path)
    };
    let mut listed = Vec::new();
    for input in inputs {
        match input {
            Input::Local(file)
                if file.how != How::Named && file.path.canonicalize().is_ok_and(is_own) => {}
            Input::Local(file) => listed.push(Listed::new(file.clone(), None)?),
            Input::Remote(remote) => {
                if fetch && let Some(why) = inventory.downloads.fetch(run, remote, &out.cache())? {
                    ledger.record_file(Event::StaleDownloads, Path::new(&remote.name()), &why);
                }
                let file =
                    Found { path: inventory.downloads.path(remote, &out.cache()), how: How::Named };
                listed.push(Listed::new(file, Some(remote.name()))?);
            }
        }
    }
    Ok(listed)
}

fn why_empty(corpus: &CorpusSettings, skipped: &Ledger) -> Error {
    let Some(first) = skipped.events.get(&Event::SkippedFiles) else {
        return corpus.name_in(Error::usage("it has no file but those that builds have written"));
    };
    if let Err(error) = corpus.check_losses(skipped) {
        return error;
    }
    let problem =
        format!("all its files are skipped, and this is the first: it is {}", first.detail);
    let is_for_the_keys = first.detail == strays::NO_FIELDS;
    let error = if is_for_the_keys { Error::usage(problem) } else { Error::data(problem) };
    corpus.name_in(error.file(&first.file)).remedy(
        "name the files outright, and leave out `text`, `id`, `keep` and `where` if they have no fields",
    )
}

/// All the words of some files, read with the defaults and outside any build. The corpus has its vocabulary and its
/// sizes, but no tokens to read.
pub fn read_corpus(run: &Run, patterns: &[PathBuf]) -> Result<(Corpus, Ledger)> {
    let mut config =
        CorpusConfig { name: "corpus".into(), max_bad_share: MAX_BAD_SHARE, ..Default::default() };
    for pattern in patterns {
        config.inputs.extend(files::expand(Path::new(""), pattern)?.into_iter().map(Input::Local));
    }
    let folder = run.temporary_folder()?;
    let out = Out { root: folder.path().to_owned() };
    std::fs::create_dir(out.cache()).cannot("create the folder", out.cache())?;
    let context = BuildContext {
        run: run.clone(),
        out,
        inventory: Inventory::default(),
        simd: String::new(),
        cluster: None,
    };
    let read = survey(&context, &config, None, false)?;
    read.run(run)?;

    let shards = Vec::from_iter(read.files.iter().map(|file| file.output.path.clone()));
    let path = folder.path().join("corpus");
    let writer = Writer::temporary(&path, &run.scratch)?;
    encode::write(run, &shards, &config.reading.view, &Pruning::NONE, Gaps::Close, writer)?;
    Ok((Corpus::open(&path)?, read.ledger()?))
}
