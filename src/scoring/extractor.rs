//! A design with the models and the annotator that it names, ready to measure pairs.

use std::cell::OnceCell;

use super::Design;
use super::alignment::{Aligner, Alignment, Evidence, TraceMemo};
use super::measures::{Measure, Need};
use super::text::{Reader, Text, Token};
use super::units::Units;
use crate::annotator::{Annotator, Models, Rewriter};
use crate::lexicon::links::{self, Links};
use crate::lexicon::wordnet::WordNet;
use crate::models::annotator::{lacks, rewriter as open_rewriter};
use crate::models::{Artifact, Comparison, WordId};
use crate::run::error::Result;
use crate::store::Container;
use crate::text::Pair;

pub(super) const ANNOTATOR: &str = "annotator";

pub struct FeatureExtractor {
    pub design: Design,
    pub models: Vec<Artifact>,
    pub aligner: Aligner,
    pub(super) annotator: Option<Annotator>,
    pub(super) links: Option<links::Stored>,
    pub(super) traces: TraceMemo,
    rewriter: Rewriter,
}

impl FeatureExtractor {
    /// `files` are the design's models, and then the annotator if there is one. Without an aligner it
    /// gets one that has learned nothing.
    pub fn new(design: Design, files: &[Container], aligner: Option<Aligner>) -> Result<Self> {
        let (models, annotator) = files.split_at(design.models.len());
        let models: Vec<_> = models.iter().cloned().map(Artifact::within).collect::<Result<_>>()?;
        let annotator = annotator.first().map(Annotator::within).transpose()?.flatten();
        let mut links = None;
        let mut rewriter = Rewriter::default();
        if let Some(annotator) = &annotator {
            if design.needs(Need::Trees) && !annotator.has_parser() {
                return Err(lacks(annotator, "parser", " that was built with `parser = true`"));
            }
            links = links::Stored::open(annotator.file())?;
            rewriter = open_rewriter(annotator, design.expand, design.correct)?;
        }
        let aligning = design.aligning.iter().map(|&index| &models[index]);
        let aligner = match aligner {
            Some(aligner) => aligner,
            None => Aligner::untrained(aligning)?,
        };
        Ok(Self {
            design,
            models,
            aligner,
            annotator,
            links,
            traces: TraceMemo::default(),
            rewriter,
        })
    }

    pub fn open(file: &Container) -> Result<Self> {
        let design: Design = file.json("design")?;
        let aligner: Aligner = file.json("aligner")?;
        let named = design.measures.iter().flat_map(|measure| &measure.models);
        let is_whole = named.chain(&design.aligning).all(|&index| index < design.models.len());
        if !is_whole || design.ngrams == 0 || !aligner.fits(design.aligning.len()) {
            return Err(file.damaged("its measures do not fit its models"));
        }
        let mut names =
            Vec::from_iter((0..design.models.len()).map(|index| format!("model{index}")));
        if file.has(ANNOTATOR) {
            names.push(ANNOTATOR.into());
        }
        let files: Vec<_> = names.iter().map(|name| file.part(name)).collect::<Result<_>>()?;
        Self::new(design, &files, Some(aligner))
    }

    /// Reads a pair, and hands it over with all that its measures share.
    pub fn with<T>(&self, pair: &Pair, work: impl FnOnce(&Compared) -> Result<T>) -> Result<T> {
        let texts = [&pair.first, &pair.second].map(|text| {
            if pair.is_annotated {
                text.into()
            } else {
                self.design.tokenizer().unwrapped(self.design.cleaning.apply(text))
            }
        });
        work(&self.read(pair, [&texts[0], &texts[1]])?)
    }

    fn read<'a>(&'a self, pair: &'a Pair, cleaned: [&'a str; 2]) -> Result<Compared<'a>> {
        let load = if self.design.parses() { Annotator::parsing } else { Annotator::tagging };
        let annotator: Option<Models> = self.annotator.as_ref().map(load).transpose()?;
        let reader = Reader {
            annotator,
            tokenizer: self.design.tokenizer(),
            rewriter: &self.rewriter,
            stop_words: &self.design.stop_words,
            stop_phrases: &self.design.stop_phrases,
            foreign_keys: self
                .models
                .iter()
                .find(|it| !it.reads_texts())
                .and_then(|it| it.foreign_keys.as_ref()),
        };
        let texts = both(|side| reader.read(cleaned[side], pair.is_annotated))?;
        let look_up = |model: &Artifact| {
            both(|side| {
                texts[side]
                    .tokens
                    .iter()
                    .map(|token| model.tagged_word_id(&token.word.tagged()))
                    .collect()
            })
        };
        Ok(Compared {
            extractor: self,
            pair,
            words: self.models.iter().map(look_up).collect::<Result<_>>()?,
            texts,
            wordnet: annotator.and_then(|annotator| annotator.wordnet),
            links: self.links.as_ref().map(links::Stored::load).transpose()?,
            units: self.models.iter().map(|_| OnceCell::new()).collect(),
            alignment: OnceCell::new(),
        })
    }
}

fn both<T>(of_side: impl Fn(usize) -> Result<T>) -> Result<[T; 2]> {
    Ok([of_side(0)?, of_side(1)?])
}

fn once<T>(cell: &OnceCell<T>, make: impl FnOnce() -> Result<T>) -> Result<&T> {
    if let Some(value) = cell.get() {
        return Ok(value);
    }
    let value = make()?;
    Ok(cell.get_or_init(|| value))
}

/// A pair, with all that its measures share.
pub struct Compared<'a> {
    pub extractor: &'a FeatureExtractor,
    pub pair: &'a Pair,
    pub texts: [Text<'a>; 2],
    /// Each token's id, indexed by model, then by side, and then by token.
    pub words: Vec<[Vec<Option<WordId>>; 2]>,
    pub wordnet: Option<WordNet<'a>>,
    pub links: Option<Links<'a>>,
    units: Vec<OnceCell<[Units; 2]>>,
    alignment: OnceCell<Alignment>,
}

impl Compared<'_> {
    pub fn lengths(&self) -> [usize; 2] {
        self.texts.each_ref().map(|text| text.tokens.len())
    }

    pub fn units(&self, model: usize) -> Result<&[Units; 2]> {
        let artifact = &self.extractor.models[model];
        let of_side = |side: usize| {
            let guess = |index: usize| {
                let guess = artifact.guess_tagged(&self.texts[side].tokens[index].word.tagged())?;
                Ok(guess.map(|guess| guess.vector))
            };
            Units::new(artifact.vectors()?, &self.words[model][side], guess)
        };
        once(&self.units[model], || both(of_side))
    }

    pub fn alignment(&self) -> Result<&Alignment> {
        once(&self.alignment, || Ok(self.extractor.aligner.align(Evidence::new(self)?, self)))
    }

    /// The value of each measure. One that is undefined, such as a share of nothing, is 0.
    pub fn measures(&self) -> Result<Vec<f32>> {
        let value_of = |measure: &Measure| {
            let value = measure.of(self)? as f32;
            // Adding zero turns -0.0 into 0.0.
            Ok(if value.is_finite() { value + 0.0 } else { 0.0 })
        };
        self.extractor.design.measures.iter().map(value_of).collect()
    }

    /// The pair's counts of tokens, with a score of 0. A token is unknown if there are models of words, and
    /// none of them has it.
    pub fn comparison(&self) -> Comparison {
        let lengths = self.lengths();
        let unknown = [0, 1].map(|side| {
            let is_unknown =
                |index: &usize| self.words.iter().all(|words| words[side][*index].is_none());
            let has_words = self.extractor.models.iter().any(|model| !model.reads_texts());
            (0..lengths[side]).filter(|index| has_words && is_unknown(index)).count()
        });
        let has_guess = |side: usize| {
            let is_guessed = |model: &Artifact, token: &Token| {
                model
                    .guess_tagged(&token.word.tagged())
                    .is_ok_and(|guess| guess.is_some_and(|guess| guess.has_meaning))
            };
            self.texts[side].tokens.iter().any(|token| {
                self.extractor
                    .models
                    .iter()
                    .any(|model| model.reads_texts() || is_guessed(model, token))
            })
        };
        Comparison {
            score: 0.0,
            tokens: lengths[0] + lengths[1],
            unknown_tokens: unknown[0] + unknown[1],
            unknown_texts: (0..2)
                .filter(|&side| unknown[side] == lengths[side] && !has_guess(side))
                .count(),
        }
    }

    /// The score that needs no regressor: of an empty text, or of two with the same tokens.
    pub fn score_by_rule(&self) -> Option<f64> {
        if self.lengths().contains(&0) {
            return Some(0.0);
        }
        (self.texts[0].forms() == self.texts[1].forms()).then_some(super::MAX_SCORE)
    }
}
