//! A scorer's artifact: a feature extractor, its regressors, and marks of the pairs that they were trained on.

use std::borrow::Cow;
use std::path::Path;

use super::extractor::Compared;
use super::measures::{Need, overlap};
use super::regressors::Regressor;
use super::{AlignedWords, FeatureExtractor, Question, Verdict};
use crate::models::Kind;
use crate::run::error::{Error, Result, suggest};
use crate::store::{Container, lookup};
use crate::text::conllu::Sentence;
use crate::text::{Pair, Rules, Tokenizer};

pub(super) const VERSION: u32 = 1;

/// A scorer in an `.ssm` file, which holds its models too. Many threads can query it at once.
///
/// ```
/// # let path = "tests/fixtures/format-1-scorers/release/best.ssm";
/// let scorer = semspace::Scorer::open(path)?;
/// assert_eq!(scorer.score("The cat purrs", "the cat purrs!")?, 5.0);
/// assert!(scorer.score("The cat purrs", "The dog barks")? < 2.5);
/// # Ok::<(), semspace::Error>(())
/// ```
pub struct Scorer {
    pub(crate) extractor: FeatureExtractor,
    /// The regressor that was fitted to all training pairs, and serves any text.
    pub(crate) general: Regressor,
    pub(crate) domains: Vec<Domain>,
    /// The [`fingerprint`]s of the training pairs, in order.
    pub(crate) trained_on: Vec<u64>,
}

/// A collection of training pairs that has a regressor of its own.
pub(crate) struct Domain {
    pub name: String,
    pub regressor: Regressor,
}

impl Scorer {
    /// Opens a scorer, without reading the bulk of its models.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::within(&Container::open(path.as_ref())?)
    }

    /// How alike two texts are in meaning, from 0 to 5.
    ///
    /// A text without a token scores 0, and texts with the same tokens score 5. A text of more than
    /// 2,000 words is an error.
    pub fn score(&self, first: &str, second: &str) -> Result<f32> {
        self.score_texts([first, second], None)
    }

    /// Scores as [`Self::score`] does, by the regressor of one collection of training pairs. An
    /// unknown collection is an error.
    pub fn score_in(&self, domain: &str, first: &str, second: &str) -> Result<f32> {
        self.score_texts([first, second], Some(self.domain(domain)?))
    }

    fn score_texts(&self, texts: [&str; 2], domain: Option<&str>) -> Result<f32> {
        let [first, second] = texts.map(str::to_owned);
        let pair = Pair { first, second, ..Pair::default() };
        Ok(self.compare(&pair, Question { domain, aligns: false })?.comparison.score)
    }

    pub(crate) fn within(file: &Container) -> Result<Self> {
        if Kind::named(file.kind()) != Some(Kind::Scorer) {
            return Err(Error::usage(format!(
                "this artifact is of kind `{}`, and no scorer",
                file.kind()
            ))
            .file(file.path())
            .remedy("name the artifact of a [scorer.NAME] table, or open it as an `Artifact`"));
        }
        if file.json::<u32>("scorer_version")? > VERSION {
            let error = Error::data("a later semspace trained this scorer");
            return Err(error.file(file.path()).remedy("upgrade semspace"));
        }
        let extractor = FeatureExtractor::open(file)?;
        let names = file.json::<Vec<String>>("domains")?;
        let regressor = |index| Regressor::open(file, index, extractor.design.measures.len());
        let domain = |(name, index)| Ok(Domain { name, regressor: regressor(index)? });
        Ok(Self {
            general: regressor(0)?,
            domains: names.into_iter().zip(1..).map(domain).collect::<Result<_>>()?,
            trained_on: file.section("trained_on")?.all()?.to_vec(),
            extractor,
        })
    }

    pub(crate) fn measure_names(&self) -> Vec<&str> {
        self.extractor.design.measure_names()
    }

    pub(super) fn domain_names(&self) -> impl Iterator<Item = &str> + Clone {
        self.domains.iter().map(|domain| domain.name.as_str())
    }

    pub(crate) fn domain(&self, name: &str) -> Result<&str> {
        let mut names = self.domain_names();
        let found = names.clone().find(|known| *known == name);
        found.or_else(|| names.find(|known| known.eq_ignore_ascii_case(name))).ok_or_else(|| {
            Error::usage(format!("this scorer has no domain `{name}`")).remedy(
                match self.domains[..] {
                    [] => "name none, or build it with `domains = true`".to_owned(),
                    _ => suggest(name, self.domain_names()),
                },
            )
        })
    }

    pub(crate) fn compare(&self, pair: &Pair, question: Question) -> Result<Verdict> {
        self.compare_all([pair], question).remove(0)
    }

    /// Compares many pairs. All are measured before any is scored, so that the regressor is read
    /// only once.
    pub(crate) fn compare_all<'a>(
        &self,
        pairs: impl IntoIterator<Item = &'a Pair>,
        question: Question,
    ) -> Vec<Result<Verdict>> {
        let own = self.domains.iter().find(|domain| Some(domain.name.as_str()) == question.domain);
        let regressor = own.map_or(&self.general, |domain| &domain.regressor);
        let measure = |pair| {
            self.extractor.with(pair, |compared| {
                Ok((self.unscored(compared, question)?, compared.score_by_rule()))
            })
        };
        let measured = Vec::from_iter(pairs.into_iter().map(measure));
        let rows =
            Vec::from_iter(measured.iter().flatten().map(|(verdict, _)| &verdict.measures[..]));
        let mut scores = regressor.predict_all(&rows).into_iter();
        let mut score = |(mut verdict, by_rule): (Verdict, Option<f64>)| {
            verdict.comparison.score = by_rule.or(scores.next()).unwrap_or_default() as f32;
            verdict
        };
        measured.into_iter().map(|result| result.map(&mut score)).collect()
    }

    fn unscored(&self, compared: &Compared, question: Question) -> Result<Verdict> {
        Ok(Verdict {
            comparison: compared.comparison(),
            measures: compared.measures()?,
            alignment: if question.aligns { self.aligned_words(compared)? } else { Vec::new() },
            was_trained_on: self.trained_on.binary_search(&fingerprint(compared.pair)?).is_ok(),
        })
    }

    /// The words that the scorer pairs up. HHU's measures have an alignment of their own.
    fn aligned_words(&self, compared: &Compared) -> Result<Vec<AlignedWords>> {
        let design = &self.extractor.design;
        let links = match design.measures.iter().find(|measure| measure.kind.needs(Need::Content)) {
            Some(measure) if !design.needs(Need::Alignment) => {
                overlap::links(compared, &measure.models)?
            }
            _ => compared.alignment()?.links(),
        };
        let spell = |(positions, similarity): ([usize; 2], f32)| {
            let [first, second] = [0, 1]
                .map(|side| compared.texts[side].tokens[positions[side]].word.form.to_string());
            AlignedWords { first, second, positions, similarity }
        };
        Ok(links.into_iter().map(spell).collect())
    }
}

/// A hash that is equal for two pairs of the same letters and digits, with their texts in either
/// order.
pub(crate) fn fingerprint(pair: &Pair) -> Result<u64> {
    let of_text = |text: &str| {
        let mut text = Cow::Borrowed(text);
        if pair.is_annotated {
            let sentences = Sentence::all_of(&text)?;
            text = String::from_iter(sentences.iter().map(|sentence| sentence.text() + " ")).into();
        }
        let mut hash = lookup::EMPTY;
        let mut add = |token: &str| hash = token.chars().map(u64::from).fold(hash, lookup::join);
        Tokenizer { rules: Rules::Letters, ..Tokenizer::default() }.tokenize(&text, &mut add)?;
        Ok::<_, Error>(hash)
    };
    let a = of_text(&pair.first)?;
    let b = of_text(&pair.second)?;
    Ok(lookup::join(lookup::join(a.min(b), 0), a.max(b)))
}

impl std::fmt::Debug for Scorer {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Scorer({:?})", self.measure_names())
    }
}
