//! The stages of a corpus: its tokens, what is left out of them, its passages and its records.

use std::sync::Arc;

use super::draft::{CorpusStages, Wiring};
use crate::build::context::BuildContext;
use crate::build::graph::{PlannedStage, Role};
use crate::build::survey::survey;
use crate::config::{CorpusConfig, UsedArtifact};
use crate::input::corpus::Labelling;
use crate::run::budget::KIB;
use crate::run::error::Result;
use crate::train::cache::{Resource, Stamp};
use crate::train::corpus::file::CorpusFile;
use crate::train::corpus::joining::{JoinFields, METADATA};
use crate::train::corpus::pass::{RecordPass, Tagger};
use crate::train::corpus::read_files::ReadFiles;
use crate::train::corpus::records::{MAX_WHOLE_TEXT, RecordFile};
use crate::train::corpus::stages::{Deduplicate, Select};
use crate::train::documents::passages::Passages;
use crate::train::documents::tokenizing::TokenizePassages;
use crate::train::inputs::{CorpusDocuments, Inputs};
use crate::train::job::Job;
use crate::train::stage::{Records, Stage};

/// What is past the limit shows that a text is too long.
const WHOLE_TEXT: usize = MAX_WHOLE_TEXT + KIB;

impl<'a> Wiring<'a, '_> {
    pub fn add_corpus(
        &mut self,
        config: &'a CorpusConfig,
        fetch: bool,
    ) -> Result<CorpusStages<'a>> {
        let (tagger, tagger_stage) = self.tagger(config)?;
        let tokenize = self.add(PlannedStage {
            name: format!("{}/tokenize", config.name),
            inputs: Vec::from_iter(tagger_stage),
            job: Job::Read(survey(self.context, config, tagger, fetch)?.into()),
            role: Role::Shards(config),
        });
        let mut corpus = CorpusStages { config, fetch, tokenize, select: None, deduplicate: None };
        if let Some(selection) = config.selection {
            // What is only carried along must not have the models trained again.
            let labelling =
                Labelling { keep: Vec::new(), ..config.reading.options.labelling.clone() };
            let mut records =
                self.add_records(corpus, "filters", RecordPass { labelling, excerpt: 0 });
            if config.joined.as_ref().is_some_and(|joined| !joined.joining.conditions.is_empty()) {
                records = self.add_joining(corpus, records)?;
            }
            corpus.select =
                Some(self.add_emptying(corpus, Arc::new(Select(selection)), Some(records)));
        }
        if config.deduplicate {
            corpus.deduplicate = Some(self.add_emptying(corpus, Arc::new(Deduplicate), None));
        }
        Ok(corpus)
    }

    /// The file that a corpus is tagged with, and the stage that writes it unless it is the user's.
    fn tagger(&self, config: &CorpusConfig) -> Result<(Option<Tagger>, Option<usize>)> {
        match &config.annotator {
            None => Ok((None, None)),
            Some(UsedArtifact::File(file)) => {
                let BuildContext { run, inventory, .. } = self.context;
                let snapshot = inventory.snapshot(run, &file.path, Stamp::of(&file.path)?)?;
                let key = snapshot.blake3.clone();
                Ok((Some(Tagger { path: file.path.clone(), key, snapshot: Some(snapshot) }), None))
            }
            Some(UsedArtifact::Model(name)) => {
                // A corpus waits only for the annotator's first stage, which trains the tagger.
                let index = self.graph.schedule([self.graph.index_of(name)])[0];
                let entry = self.graph.stages[index].job.outputs().next().cloned();
                let tagger = entry.map(|it| Tagger { path: it.path, key: it.key, snapshot: None });
                Ok((tagger, Some(index)))
            }
        }
    }

    /// Adds a stage that empties some documents, perhaps by what the stage of their `records` has read.
    fn add_emptying(
        &mut self,
        corpus: CorpusStages<'a>,
        stage: Arc<dyn Stage>,
        records: Option<usize>,
    ) -> usize {
        let inputs = Vec::from_iter([corpus.last()].into_iter().chain(records));
        let record_files = records.map(|index| self.record_files(index)).unwrap_or_default();
        let mut keys = self.keys(&inputs);
        keys.extend(record_files.iter().map(|file| file.name.as_str()));
        let shards = self.paths(&[corpus.last()]);
        let files = Inputs { shards, records: record_files.clone(), ..Inputs::default() };
        let name = format!("{}/{}", corpus.config.name, stage.descriptor().name);
        let job = self.job(stage, files, &keys);
        self.add(PlannedStage { name, inputs, job, role: Role::Shards(corpus.config) })
    }

    pub fn reading(&self, index: usize) -> &ReadFiles {
        self.graph.stages[index].job.as_read().expect("this stage reads files")
    }

    fn record_files(&self, index: usize) -> Vec<RecordFile> {
        match self.output(Some(index)) {
            Some(path) => vec![RecordFile { path, name: String::new() }],
            None => self.reading(index).record_files(),
        }
    }

    fn add_records(&mut self, corpus: CorpusStages<'a>, step: &str, pass: RecordPass) -> usize {
        self.add(PlannedStage {
            name: format!("{}/{step}", corpus.config.name),
            inputs: self.graph.stages[corpus.tokenize].inputs.clone(),
            job: Job::Read(self.reading(corpus.tokenize).for_records(pass, &self.cache).into()),
            role: Role::Records(corpus.config),
        })
    }

    /// Adds the stage that gives these records their joined fields, if the corpus has any.
    fn add_joining(&mut self, corpus: CorpusStages<'a>, records: usize) -> Result<usize> {
        let Some(joined) = &corpus.config.joined else { return Ok(records) };
        let BuildContext { run, inventory, .. } = self.context;
        let survey = |it| Resource::survey(run, METADATA, it, &self.cache, inventory, corpus.fetch);
        let tables: Vec<_> = joined.table.iter().map(survey).collect::<Result<_>>()?;
        let paths = Vec::from_iter(self.reading(records).files.iter().map(CorpusFile::full_name));
        let mut keys = self.keys(&[records]);
        keys.extend(paths.iter().map(String::as_str).chain(tables.iter().map(Resource::hash)));
        let stage = JoinFields { joining: joined.joining.clone(), paths: paths.clone() };
        let files = Inputs {
            records: self.record_files(records),
            files: tables.clone(),
            ..Inputs::default()
        };
        let job = self.job(Arc::new(stage), files, &keys);
        let name = format!("{}_joined", self.graph.stages[records].name);
        Ok(self.add(PlannedStage {
            name,
            inputs: vec![records],
            job,
            role: Role::Records(corpus.config),
        }))
    }

    /// What the stage of these `records` tells of the documents.
    fn documents(
        &self,
        corpus: CorpusStages<'a>,
        records: usize,
        wanted: Records,
    ) -> CorpusDocuments {
        let config = corpus.config;
        let mut labelling = config.reading.options.labelling.clone();
        labelling.keep.extend(config.joined.iter().flat_map(|it| it.joining.names()).cloned());
        let tokenizer = config.reading.view.tokenizer;
        CorpusDocuments {
            records: self.record_files(records),
            labelling,
            excerpt: config.excerpt,
            is_excerpt_given: config.is_excerpt_given,
            passages: config.passages.map(|words| Passages { words, tokenizer }),
            are_whole: wanted == Records::WholeTexts,
            selected: self.output(corpus.select),
            deduplicated: self.output(corpus.deduplicate),
        }
    }

    /// Adds the stages that read all of a corpus's records. Also returns what the last tells of the documents.
    pub fn add_documents(
        &mut self,
        corpus: CorpusStages<'a>,
        wanted: Records,
    ) -> Result<(usize, CorpusDocuments)> {
        let labelling = corpus.config.reading.options.labelling.clone();
        let (step, excerpt) = match (wanted, corpus.config.passages) {
            (Records::Excerpts, None) => ("records", corpus.config.excerpt),
            _ => ("texts", WHOLE_TEXT),
        };
        let records = self.add_records(corpus, step, RecordPass { labelling, excerpt });
        let records = self.add_joining(corpus, records)?;
        Ok((records, self.documents(corpus, records, wanted)))
    }

    /// The stage that has the shards which models train on. For passages it is added here.
    pub fn add_shards(&mut self, corpus: CorpusStages<'a>) -> usize {
        let CorpusConfig { name, reading, passages, .. } = corpus.config;
        let Some(words) = *passages else { return corpus.last() };
        // What is only carried along must not have the models trained again.
        let step = if reading.options.labelling.is_idle() { "texts" } else { "bare_texts" };
        let pass = RecordPass { labelling: Labelling::default(), excerpt: WHOLE_TEXT };
        let texts = self.add_records(corpus, step, pass);
        let tagger = self.reading(corpus.tokenize).annotator.as_ref();
        let files = Inputs {
            documents: vec![self.documents(corpus, texts, Records::WholeTexts)],
            annotator: tagger.map(|tagger| tagger.path.clone()),
            ..Inputs::default()
        };
        let inputs = vec![texts, corpus.last()];
        let stage = TokenizePassages { words, view: reading.view.clone() };
        let job = self.job(Arc::new(stage), files, &self.keys(&inputs));
        self.add(PlannedStage {
            name: format!("{name}/passages"),
            inputs,
            job,
            role: Role::Passages,
        })
    }
}
