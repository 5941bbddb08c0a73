//! Trains an annotator from a treebank, in two stages: the tagger, which corpora need, and the parser.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::parser::Tree;
use super::{lemmas, lexicons, parser, segmenter, tagger};
use crate::annotator::perceptron::Weights;
use crate::annotator::tagger::{Tagger, Tags};
use crate::annotator::{FEATURES, Settings, Tables};
use crate::input::treebank::Treebank;
use crate::input::wordnet::Database;
use crate::run::Run;
use crate::run::budget::{MIB, Need};
use crate::run::error::{Error, Result};
use crate::run::progress::Measure;
use crate::store::lookup::Lookup;
use crate::store::{Container, Writer};
use crate::text::conllu::{Sentence, Word};

/// The parser learns from tags as wrong as it will meet: each of this many parts of the treebank is
/// tagged by a tagger that was trained on the others.
const FOLDS: usize = 4;
/// A word's share of the sentences and of the lists that are made from them.
const BYTES_PER_WORD: usize = 900;
const BYTES_PER_WORD_AND_FOLD: usize = 250;
const WORDNET_MEMORY: usize = 48 * MIB;

/// What a stage learned from.
#[derive(Default, Serialize, Deserialize)]
pub struct Report {
    pub sentences: usize,
    pub words: usize,
    pub tags: usize,
    /// The number of dependency relations, which is zero without a parser.
    pub relations: usize,
    pub wordnet: Option<String>,
    pub warnings: Vec<String>,
}

pub fn tagger_need(treebank: &[PathBuf], has_wordnet: bool) -> Result<Need> {
    let (bytes, words) = Treebank::size(treebank)?;
    let learner = tagger::REGIME.memory(words) + segmenter::REGIME.memory(words);
    let wordnet = usize::from(has_wordnet) * WORDNET_MEMORY;
    Ok(Need { fixed: bytes + words * BYTES_PER_WORD + learner + wordnet + 4 * MIB, per_worker: 0 })
}

pub fn parser_need(treebank: &[PathBuf]) -> Result<Need> {
    let (bytes, words) = Treebank::size(treebank)?;
    let learners = parser::MOVES.memory(words) + parser::LABELS.memory(words);
    let per_worker = tagger::REGIME.memory(words) + words * BYTES_PER_WORD_AND_FOLD;
    Ok(Need {
        fixed: bytes + words * (BYTES_PER_WORD - BYTES_PER_WORD_AND_FOLD) + learners + 4 * MIB,
        per_worker,
    })
}

fn announce(run: &Run, label: &str, sentences: usize, settings: Settings) {
    run.progress.step(label, (sentences * settings.epochs) as u64, Measure::Sentences);
}

/// Trains the segmenter, the tagger and the lemmatizer. `wordnet` is what [`Database::read`] takes,
/// or empty.
pub fn tagger(
    run: &Run,
    treebank: &[PathBuf],
    wordnet: &[PathBuf],
    settings: Settings,
    mut out: Writer,
) -> Result<()> {
    let mut report = Report::default();
    if !wordnet.is_empty() {
        let database = Database::read(wordnet, &run.scratch)?;
        lexicons::write_wordnet(&database, &mut out)?;
        report.warnings.extend(database.ledger.remarks());
        report.wordnet = Some(database.version.unwrap_or_else(|| "unknown".to_owned()));
    }
    let files = Treebank::read(treebank)?;
    let sentences = files.sentences()?;
    let (tags, dropped) = Tags::of(&sentences).map_err(|error| error.file(&treebank[0]))?;
    let words = sentences.iter().flat_map(|sentence| &sentence.words);
    report.sentences = sentences.len();
    report.words = words.clone().count();
    report.tags = tags.pairs.len();
    if words.clone().all(|word| word.form == "_") {
        return Err(Error::data("every word of this treebank is `_`")
            .file(&treebank[0])
            .remedy("merge its text into it, as its README says"));
    }
    if words.clone().all(|word| !word.is_glued) {
        report.warnings.push(
            "the treebank has neither `SpaceAfter` nor `# text`, so it does not show where to cut"
                .to_owned(),
        );
    }
    report.warnings.extend(files.ledger.remarks());
    if dropped > 0 {
        report.warnings.push(format!("the {dropped} rarest specific tags are written as `_`"));
    }
    if words.clone().all(|word| word.lemma.is_empty()) {
        report.warnings.push("the treebank has no lemmas, so each word is its own".to_owned());
    }

    announce(run, "learning", 2 * sentences.len(), settings);
    let (cuts, tagger) = rayon::join(
        || segmenter::train(run, &sentences, report.words, settings),
        || tagger::train(run, &Vec::from_iter(&sentences), &tags, settings),
    );
    let cuts = cuts?;
    let tagger = tagger?;
    let lemmas = lemmas::train(&sentences, &tags);
    out.json(
        "tagger",
        &Tables { features: FEATURES, segmenter: cuts.tables, tags, lemma_rules: lemmas.rules },
    )?;
    out.section("tagger_cuts", &cuts.weights)?;
    out.section("tagger_contractions", &cuts.contractions)?;
    out.section("tagger_tags", &tagger.weights)?;
    out.section("tagger_words", &tagger.lexicon)?;
    out.section("tagger_lemmas", &lemmas.lookup)?;
    out.finish("tagger", &report)
}

/// Adds a parser to what [`tagger()`] wrote.
pub fn parser(
    run: &Run,
    treebank: &[PathBuf],
    tagged: &Container,
    settings: Settings,
    mut out: Writer,
) -> Result<()> {
    let workers = run.workers(parser_need(treebank)?, "to train the parser")?;
    let mut report = tagged.meta::<Report>()?;
    let Tables { tags, .. } = tagged.json("tagger")?;
    let files = Treebank::read(treebank)?;
    let sentences = files.sentences()?;
    out.copy_all(tagged, |_| true)?;
    if !sentences.iter().any(Sentence::is_tree) {
        report
            .warnings
            .push("the treebank has no dependency trees, so there is no parser".to_owned());
        return out.finish("parser", &report);
    }
    let trees = trees(run, workers, &sentences, &tags, settings)?;
    if let Some(first) = sentences.iter().position(|sentence| !sentence.is_tree()) {
        let count = sentences.len() - trees.len();
        report.warnings.push(format!("sentences that are no single tree, and that the parser skips: {count}, first number {}", first + 1));
    }
    announce(run, "learning to parse", trees.len(), settings);
    let parser =
        parser::train(run, &trees, &tags, settings).map_err(|error| error.file(&treebank[0]))?;
    out.json("parser", &parser.relations)?;
    out.section("parser_moves", &parser.moves)?;
    out.section("parser_labels", &parser.labels)?;
    out.finish("parser", &Report { relations: parser.relations.len(), ..report })
}

/// The sentences that are trees, each tagged by a tagger that did not see it.
fn trees<'a>(
    run: &Run,
    workers: usize,
    sentences: &'a [Sentence<'a>],
    tags: &Tags,
    settings: Settings,
) -> Result<Vec<Tree<'a>>> {
    let settings = Settings { epochs: settings.epochs.div_ceil(3), ..settings };
    let folds = sentences.chunks(sentences.len().div_ceil(FOLDS));
    announce(run, "tagging the treebank", (folds.len() - 1) * sentences.len(), settings);
    let tag = |_: &mut (), (fold, own): (usize, &'a [Sentence<'a>])| {
        let others = folds
            .clone()
            .enumerate()
            .filter(|&(other, _)| other != fold)
            .flat_map(|(_, sentences)| sentences);
        let trained = tagger::train(run, &Vec::from_iter(others), tags, settings)?;
        let tagger =
            Tagger { tags, weights: Weights(&trained.weights), lexicon: Lookup(&trained.lexicon) };
        let tree = |sentence: &'a Sentence<'a>| {
            let untagged = Vec::from_iter(sentence.words.iter().map(|word| Word::new(&*word.form)));
            Tree { sentence, items: tagger.tag(&untagged) }
        };
        Ok(Vec::from_iter(own.iter().filter(|sentence| sentence.is_tree()).map(tree)))
    };
    let mut trees = Vec::new();
    run.ordered(
        workers,
        folds.clone().enumerate().map(Ok),
        || Ok(()),
        tag,
        |own| {
            trees.extend(own);
            Ok(())
        },
    )?;
    Ok(trees)
}
