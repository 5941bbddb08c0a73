//! A model or a scorer, for the commands that take either.

use std::path::Path;

use super::{Question, Scorer, Verdict};
use crate::models::{Artifact, Kind};
use crate::run::error::{Error, Result};
use crate::store::Container;
use crate::text::Pair;

/// Whatever an artifact is that can score a pair of texts.
pub enum PairScorer {
    Model(Box<Artifact>),
    Scorer(Box<Scorer>),
}

impl PairScorer {
    pub fn open(path: &Path) -> Result<Self> {
        let file = Container::open(path)?;
        Ok(match Kind::named(file.kind()) {
            Some(Kind::Scorer) => Self::Scorer(Scorer::within(&file)?.into()),
            _ => Self::Model(Artifact::within(file)?.into()),
        })
    }

    pub fn model(&self) -> Option<&Artifact> {
        if let Self::Model(model) = self { Some(model) } else { None }
    }

    pub fn measure_names(&self) -> Vec<&str> {
        if let Self::Scorer(scorer) = self { scorer.measure_names() } else { Vec::new() }
    }

    /// The collection of this name, as the scorer spells it.
    pub fn domain(&self, name: &str) -> Result<&str> {
        match self {
            Self::Scorer(scorer) => scorer.domain(name),
            Self::Model(_) => Err(Error::usage("a model has no domains").remedy("name a scorer")),
        }
    }

    /// The text as it may be shown beside the artifact: cleaned, and with `…` for each word that it lacks.
    pub fn known_words(&self, text: &str) -> Result<String> {
        let (cleaning, models) = match self {
            Self::Model(model) => (&model.header.view.cleaning, std::slice::from_ref(&**model)),
            Self::Scorer(scorer) => {
                (&scorer.extractor.design.cleaning, &scorer.extractor.models[..])
            }
        };
        let text = cleaning.apply(text);
        let shown = |word| {
            let is_known = models
                .iter()
                .try_fold(false, |any, model| Ok::<_, Error>(any || model.knows(word)?))?;
            Ok(if is_known { word } else { "…" })
        };
        Ok(text.split_whitespace().map(shown).collect::<Result<Vec<_>>>()?.join(" "))
    }

    /// Does [`Self::compare`] for each pair, but faster than one at a time.
    pub fn compare_all<'a>(
        &self,
        pairs: impl Iterator<Item = &'a Pair>,
        question: Question,
    ) -> Vec<Result<Verdict>> {
        match self {
            Self::Model(_) => pairs.map(|pair| self.compare(pair, question)).collect(),
            Self::Scorer(scorer) => scorer.compare_all(pairs, question),
        }
    }

    pub fn compare(&self, pair: &Pair, question: Question) -> Result<Verdict> {
        match self {
            Self::Model(model) => model.compare(pair).map(Verdict::from),
            Self::Scorer(scorer) => scorer.compare(pair, question),
        }
    }
}
