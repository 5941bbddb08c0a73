//! A design with the models and the annotator that it names, ready to measure pairs.

use std::cell::OnceCell;

use super::Design;
use super::alignment::{Aligner, Alignment, Evidence};
use super::measures::Need;
use super::text::{Reader, Text};
use super::units::Units;
use crate::annotator::{Annotator, Models, Rewriter};
use crate::lexicon::links::{self, Links};
use crate::lexicon::wordnet::WordNet;
use crate::models::annotator::{lacks, rewriter};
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
    rewriter: Rewriter,
}

impl FeatureExtractor {
    /// `files` are the design's models, and then the annotator if there is one. Without an aligner it
    /// gets one that has learned nothing.
    pub fn new(design: Design, files: &[Container], aligner: Option<Aligner>) -> Result<Self> {
        let (models, annotator) = files.split_at(design.models.len());
        let models: Vec<_> = models.iter().cloned().map(Artifact::within).collect::<Result<_>>()?;
        let annotator = annotator.first().map(Annotator::within).transpose()?.flatten();
        if let Some(annotator) =
            annotator.as_ref().filter(|it| design.needs(Need::Trees) && !it.has_parser())
        {
            return Err(lacks(annotator, "parser", " that was built with `parser = true`"));
        }
        let links =
            annotator.as_ref().map(|it| links::Stored::open(it.file())).transpose()?.flatten();
        let rewriter = annotator.as_ref().map(|it| rewriter(it, design.expand, design.correct));
        let rewriter = rewriter.transpose()?.unwrap_or_default();
        let aligning = design.aligning.iter().map(|&at| &models[at]);
        let aligner = aligner.map_or_else(|| Aligner::untrained(aligning), Ok)?;
        Ok(Self { design, models, aligner, annotator, links, rewriter })
    }

    pub fn open(file: &Container) -> Result<Self> {
        let (design, aligner): (Design, Aligner) = (file.json("design")?, file.json("aligner")?);
        let named = design.measures.iter().flat_map(|measure| &measure.models);
        let is_whole = named.chain(&design.aligning).all(|&at| at < design.models.len());
        if !is_whole || design.ngrams == 0 || !aligner.fits(design.aligning.len()) {
            return Err(file.damaged("its measures do not fit its models"));
        }
        let names = (0..design.models.len()).map(|at| format!("model{at}"));
        let names = names.chain(file.has(ANNOTATOR).then(|| ANNOTATOR.into()));
        let files: Vec<_> = names.map(|name| file.part(&name)).collect::<Result<_>>()?;
        Self::new(design, &files, Some(aligner))
    }

    /// Reads a pair, and hands it over with all that its measures share.
    pub fn with<T>(&self, pair: &Pair, work: impl FnOnce(&Compared) -> Result<T>) -> Result<T> {
        let texts = [&pair.first, &pair.second].map(|text| {
            if pair.is_annotated { text.into() } else { self.design.cleaning.apply(text) }
        });
        work(&self.read(pair, [&texts[0], &texts[1]])?)
    }

    fn read<'a>(&'a self, pair: &'a Pair, cleaned: [&'a str; 2]) -> Result<Compared<'a>> {
        let load = if self.design.parses() { Annotator::parsing } else { Annotator::tagging };
        let annotator: Option<Models> = self.annotator.as_ref().map(load).transpose()?;
        let reader = Reader {
            annotator,
            language: self.design.language,
            rewriter: &self.rewriter,
            stop_words: &self.design.stop_words,
        };
        let texts = both(|side| reader.read(cleaned[side], pair.is_annotated))?;
        let look_up = |model: &Artifact| {
            both(|side| {
                texts[side]
                    .tokens
                    .iter()
                    .map(|it| model.tagged_word_id(&it.word.tagged()))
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
    cell.get().map_or_else(|| make().map(|made| cell.get_or_init(|| made)), Ok)
}

/// A pair, with all that its measures share.
pub struct Compared<'a> {
    pub extractor: &'a FeatureExtractor,
    pub pair: &'a Pair,
    pub texts: [Text<'a>; 2],
    /// By model, side and token.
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
        let vectors = self.extractor.models[model].vectors()?;
        once(&self.units[model], || both(|side| Units::new(vectors, &self.words[model][side])))
    }

    pub fn alignment(&self) -> Result<&Alignment> {
        once(&self.alignment, || Ok(self.extractor.aligner.align(Evidence::new(self)?, self)))
    }

    /// A measure that has no value, as a share of nothing has none, is 0.
    pub fn measures(&self) -> Result<Vec<f32>> {
        let values = self.extractor.design.measures.iter().map(|measure| measure.of(self));
        values
            .map(|value| value.map(|x| x as f32).map(|x| if x.is_finite() { x + 0.0 } else { 0.0 }))
            .collect()
    }

    /// Without its score. A token is unknown if there are models, and none of them has it.
    pub fn comparison(&self) -> Comparison {
        let lengths = self.lengths();
        let unknown = [0, 1].map(|side| {
            let is_unknown = |at: &usize| self.words.iter().all(|words| words[side][*at].is_none());
            (0..lengths[side]).filter(|at| !self.words.is_empty() && is_unknown(at)).count()
        });
        Comparison {
            score: 0.0,
            tokens: lengths[0] + lengths[1],
            unknown_tokens: unknown[0] + unknown[1],
            unknown_texts: (0..2).filter(|&side| unknown[side] == lengths[side]).count(),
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
