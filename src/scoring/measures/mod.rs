//! The measures. Each is a function of a pair and of some models, and a line in [`KINDS`].

mod aligned;
#[cfg(feature = "train")]
mod choices;
pub(super) mod overlap;
mod surface;
mod tree_kernel;
mod trees;
mod vectors;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use self::Need::*;
#[cfg(feature = "train")]
pub use self::choices::{TRAINED, UNTRAINED};
pub(super) use self::surface::trigrams;
use super::extractor::Compared;
use crate::run::error::Result;
use crate::text::pos::Pos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// A model of any kind.
    Model,
    Vectors,
    /// It uses word vectors if there are any.
    AnyVectors,
    Tags,
    Trees,
    /// HHU's choice of words, which uses trees and WordNet if there are any.
    Content,
    Alignment,
    /// It is no share of likeness, so only a trained regressor can use it.
    Training,
}

#[derive(Clone, Copy, Debug)]
pub struct Kind(&'static str, &'static [Need], fn(&Compared, &[usize]) -> Result<f64>);

const KINDS: &[Kind] = &[
    Kind("lo", &[Training], |pair, _| Ok(surface::shared_words(pair))),
    Kind("similarity", &[Model], vectors::similarity),
    Kind("cds", &[Vectors, Tags], |pair, models| {
        vectors::sums(pair, models, |it| it.is_open_class())
    }),
    Kind("cds_n", &[Vectors, Tags], |pair, models| {
        vectors::sums(pair, models, |it| it.pos == Some(Pos::Noun))
    }),
    Kind("cds_v", &[Vectors, Tags], |pair, models| {
        vectors::sums(pair, models, |it| it.pos == Some(Pos::Verb))
    }),
    Kind("sptk_loct", &[AnyVectors, Tags, Trees], |pair, models| {
        trees::sptk(pair, models, trees::Shape::Loct)
    }),
    Kind("sptk_lct", &[AnyVectors, Tags, Trees], |pair, models| {
        trees::sptk(pair, models, trees::Shape::Lct)
    }),
    Kind("sptk_grct", &[AnyVectors, Tags, Trees], |pair, models| {
        trees::sptk(pair, models, trees::Shape::Grct)
    }),
    Kind("length_1", &[Training], |pair, _| Ok(pair.lengths()[0] as f64)),
    Kind("length_2", &[Training], |pair, _| Ok(pair.lengths()[1] as f64)),
    Kind("overlap", &[AnyVectors, Content], overlap::overlap),
    Kind("same_words", &[Content, Training], |pair, _| Ok(overlap::same_words(pair)[0])),
    Kind("not_same_words", &[Content, Training], |pair, _| Ok(overlap::same_words(pair)[1])),
    Kind("rouge", &[], |pair, _| Ok(surface::rouge(pair))),
    Kind("bleu", &[], |pair, _| Ok(surface::bleu(pair))),
    Kind("centroid", &[Vectors], |pair, models| vectors::sums(pair, models, |it| !it.is_stop)),
    Kind("alignment", &[Alignment], |pair, _| Ok(aligned::one_to_one(pair.alignment()?))),
    Kind("coverage", &[Alignment], |pair, _| aligned::coverage(pair, f64::midpoint)),
    Kind("coverage_min", &[Alignment], |pair, _| aligned::coverage(pair, f64::min)),
    Kind("coverage_max", &[Alignment], |pair, _| aligned::coverage(pair, f64::max)),
    Kind("missing_min", &[Alignment, Training], |pair, _| aligned::missing(pair, f64::min)),
    Kind("missing_max", &[Alignment, Training], |pair, _| aligned::missing(pair, f64::max)),
    Kind("weighted_cosine", &[Alignment, Vectors], aligned::weighted_cosine),
    Kind("missing_cosine", &[Alignment, Vectors, Training], aligned::missing_cosine),
    Kind("names", &[Alignment, Training], |pair, _| aligned::names(pair)),
    Kind("antonyms", &[Alignment, Training], |pair, _| aligned::antonyms(pair)),
    Kind("numbers", &[Training], |pair, _| Ok(surface::numbers(pair))),
    Kind("number_clash", &[Training], |pair, _| Ok(surface::number_clash(pair))),
    Kind("negation", &[Training], |pair, _| Ok(surface::negation(pair))),
    Kind("characters", &[], |pair, _| Ok(surface::characters(pair))),
    Kind("bigrams", &[], |pair, _| Ok(surface::bigrams(pair))),
    Kind("length", &[Training], |pair, _| {
        Ok(libm::log1p(pair.lengths().iter().sum::<usize>() as f64))
    }),
    Kind("length_ratio", &[], |pair, _| Ok(surface::length_ratio(pair))),
];

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        KINDS.iter().copied().find(|kind| kind.0 == name)
    }

    pub fn needs(self, need: Need) -> bool {
        self.1.contains(&need)
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.0.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Kind {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let unknown =
            || serde::de::Error::custom(format!("the measure `{name}` needs a later semspace"));
        Self::named(&name).ok_or_else(unknown)
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Measure {
    /// Its kind's, and then `:MODEL` if it has a model of its own.
    pub name: String,
    pub kind: Kind,
    /// Places among the design's models.
    pub models: Vec<usize>,
}

impl Measure {
    pub(super) fn of(&self, pair: &Compared) -> Result<f64> {
        self.kind.2(pair, &self.models)
    }
}

fn mean_over(models: &[usize], of_model: impl Fn(usize) -> Result<f64>) -> Result<f64> {
    Ok(models.iter().map(|&model| of_model(model)).sum::<Result<f64>>()? / models.len() as f64)
}
