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
pub use self::choices::{TRAINED, UNTRAINED, UNTRAINED_BESIDE_ENCODER};
pub(super) use self::surface::trigrams;
use super::extractor::Compared;
use crate::run::error::Result;
use crate::text::pos::Pos;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    /// The measure needs a model of any kind.
    Model,
    Vectors,
    /// The measure uses word vectors if there are any.
    AnyVectors,
    Tags,
    Trees,
    /// The measure takes HHU's content words, whose choice uses trees and WordNet if there are any.
    Content,
    Alignment,
    /// The measure is no share of likeness, so only a trained regressor can use it.
    Training,
}

#[derive(Clone, Copy, Debug)]
pub struct Kind {
    name: &'static str,
    needs: &'static [Need],
    compute: Compute,
}

/// Computes a measure of a pair, given the indices of the design's models that it may use.
type Compute = fn(&Compared, &[usize]) -> Result<f64>;

const fn kind(name: &'static str, needs: &'static [Need], compute: Compute) -> Kind {
    Kind { name, needs, compute }
}

const KINDS: &[Kind] = &[
    kind("lo", &[Training], |pair, _| Ok(surface::shared_words(pair))),
    kind("similarity", &[Model], vectors::similarity),
    kind("cds", &[Vectors, Tags], |pair, models| {
        vectors::sums(pair, models, |token| token.is_open_class())
    }),
    kind("cds_n", &[Vectors, Tags], |pair, models| {
        vectors::sums(pair, models, |token| token.pos == Some(Pos::Noun))
    }),
    kind("cds_v", &[Vectors, Tags], |pair, models| {
        vectors::sums(pair, models, |token| token.pos == Some(Pos::Verb))
    }),
    kind("sptk_loct", &[AnyVectors, Tags, Trees], |pair, models| {
        trees::sptk(pair, models, trees::Shape::Loct)
    }),
    kind("sptk_lct", &[AnyVectors, Tags, Trees], |pair, models| {
        trees::sptk(pair, models, trees::Shape::Lct)
    }),
    kind("sptk_grct", &[AnyVectors, Tags, Trees], |pair, models| {
        trees::sptk(pair, models, trees::Shape::Grct)
    }),
    kind("length_1", &[Training], |pair, _| Ok(pair.lengths()[0] as f64)),
    kind("length_2", &[Training], |pair, _| Ok(pair.lengths()[1] as f64)),
    kind("overlap", &[AnyVectors, Content], overlap::overlap),
    kind("same_words", &[Content, Training], |pair, _| Ok(overlap::same_words(pair)[0])),
    kind("not_same_words", &[Content, Training], |pair, _| Ok(overlap::same_words(pair)[1])),
    kind("rouge", &[], |pair, _| Ok(surface::rouge(pair))),
    kind("bleu", &[], |pair, _| Ok(surface::bleu(pair))),
    kind("centroid", &[Vectors], |pair, models| {
        vectors::sums(pair, models, |token| !token.is_stop)
    }),
    kind("alignment", &[Alignment], |pair, _| Ok(aligned::one_to_one(pair.alignment()?))),
    kind("coverage", &[Alignment], |pair, _| aligned::coverage(pair, f64::midpoint)),
    kind("coverage_min", &[Alignment], |pair, _| aligned::coverage(pair, f64::min)),
    kind("coverage_max", &[Alignment], |pair, _| aligned::coverage(pair, f64::max)),
    kind("missing_min", &[Alignment, Training], |pair, _| aligned::missing(pair, f64::min)),
    kind("missing_max", &[Alignment, Training], |pair, _| aligned::missing(pair, f64::max)),
    kind("character_coverage", &[Alignment], |pair, _| aligned::character_coverage(pair)),
    kind("weighted_cosine", &[Alignment, Vectors], aligned::weighted_cosine),
    kind("missing_cosine", &[Alignment, Vectors, Training], aligned::missing_cosine),
    kind("names", &[Alignment, Training], |pair, _| aligned::names(pair)),
    kind("antonyms", &[Alignment, Training], |pair, _| aligned::antonyms(pair)),
    kind("numbers", &[Training], |pair, _| Ok(surface::numbers(pair))),
    kind("number_clash", &[Training], |pair, _| Ok(surface::number_clash(pair))),
    kind("negation", &[Training], |pair, _| Ok(surface::negation(pair))),
    kind("characters", &[], |pair, _| Ok(surface::characters(pair))),
    kind("bigrams", &[], |pair, _| Ok(surface::bigrams(pair))),
    kind("length", &[Training], |pair, _| {
        Ok(libm::log1p(pair.lengths().iter().sum::<usize>() as f64))
    }),
    kind("length_ratio", &[], |pair, _| Ok(surface::length_ratio(pair))),
];

impl Kind {
    pub fn named(name: &str) -> Option<Self> {
        KINDS.iter().copied().find(|kind| kind.name == name)
    }

    pub fn needs(self, need: Need) -> bool {
        self.needs.contains(&need)
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.name.serialize(serializer)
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
    /// The name of the measure's kind, followed by `:MODEL` if it has a model of its own.
    pub name: String,
    pub kind: Kind,
    /// The indices of the design's models that the measure uses.
    pub models: Vec<usize>,
}

impl Measure {
    pub(super) fn of(&self, pair: &Compared) -> Result<f64> {
        (self.kind.compute)(pair, &self.models)
    }
}

fn mean_over(models: &[usize], of_model: impl Fn(usize) -> Result<f64>) -> Result<f64> {
    Ok(models.iter().map(|&model| of_model(model)).sum::<Result<f64>>()? / models.len() as f64)
}
