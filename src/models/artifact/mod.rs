//! An opened model, and the queries that every kind answers.

mod comparing;
mod reading;

use std::path::Path;

use serde::Serialize;

pub use self::comparing::Comparison;
use super::memo::Memo;
use super::subwords::{Guess, NGRAM_PREFIX};
use super::weighting::Frequency;
use super::words::{self, Words};
use super::{
    AnyModel, Contents, Embedded, Embedding, ForeignKeys, Header, Kind, Model, Role, Vectors,
    opener,
};
use crate::annotator::Annotator;
use crate::math::simd;
use crate::math::statistics::keep_first;
use crate::models::WordId;
use crate::models::vocabulary::Vocabulary;
use crate::run::error::{Error, Result};
use crate::store::Container;
use crate::text::Tagged;

/// A model in an `.ssm` file. It is mapped, not loaded, and many threads can query it at once.
///
/// A block of the file is checked when it is first used, so any query can report damage.
pub struct Artifact {
    pub(crate) file: Container,
    pub(crate) header: Header,
    pub(crate) vocabulary: Vocabulary,
    /// The annotator that tagged the model's corpus, if one did.
    pub(crate) annotator: Option<Annotator>,
    pub(crate) foreign_keys: Option<ForeignKeys>,
    model: AnyModel,
    memo: Memo,
}

/// A word near another.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Neighbor {
    /// The word, as the vocabulary spells it.
    pub word: String,
    /// Its cosine with the word that was asked about, from -1 to 1.
    pub cosine: f32,
}

impl Artifact {
    /// Opens an artifact and checks its structure, without reading its bulk.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::within(Container::open(path.as_ref())?)
    }

    pub(crate) fn within(file: Container) -> Result<Self> {
        let path = file.path();
        let kind = Kind::named(file.kind());
        if kind == Some(Kind::Scorer) {
            return Err(Error::usage(
                "this is a scorer, which has no vectors or topics of its own",
            )
            .file(path)
            .remedy(
                "use it with `score` or `eval` (from Rust, `Scorer`), or name one of its models",
            ));
        }
        if kind == Some(Kind::Annotator) {
            return Err(Error::usage("this is an annotator, which has no vectors or topics")
                .file(path)
                .remedy("use it with `semspace annotate`, or `eval` it on a treebank"));
        }
        let Some(open) = kind.and_then(opener) else {
            return Err(Error::data(format!(
                "`{}` is not a kind of model known here",
                file.kind()
            ))
            .file(path)
            .remedy("name an artifact from a release folder, or upgrade semspace"));
        };
        let header: Header = file.meta()?;
        let vocabulary = Vocabulary::open(&file)?;
        let model = open(&file, &header, vocabulary.len())?;
        Ok(Self {
            annotator: Annotator::within(&file)?,
            foreign_keys: ForeignKeys::of(&header.view, &vocabulary),
            file,
            header,
            vocabulary,
            model,
            memo: Memo::default(),
        })
    }

    /// The `kind` that the pipeline gave it, such as `lsa`.
    pub fn kind(&self) -> &str {
        self.file.kind()
    }

    /// The number of dimensions of an [`Embedding`].
    pub fn dimensions(&self) -> usize {
        match &self.model {
            AnyModel::OfWords(model) => model.dimensions(),
            AnyModel::OfTexts(model) => model.dimensions(),
        }
    }

    /// The similarity of two texts: a cosine, or for LDA one minus the Hellinger distance.
    ///
    /// Texts with the same tokens score 1, unless they have none. Otherwise a text scores 0 if none of
    /// its words is known, or has a vector from its character n-grams.
    pub fn score(&self, first: &str, second: &str) -> Result<f32> {
        Ok(self.compare_texts(first, second)?.score)
    }

    /// A text's vector or topic distribution. Without a known word it is zero, or LDA's prior.
    pub fn embed(&self, text: &str) -> Result<Embedding> {
        Ok(self.embed_parts(&[text], Role::Text)?.embedding)
    }

    /// The `top` words nearest to `word`, nearest first. A word that has no vector, not even from its character
    /// n-grams, is an error.
    ///
    /// ```
    /// # let path = "tests/fixtures/format-1/release/words.ssm";
    /// let nearest = semspace::Artifact::open(path)?.neighbors("cat", 3)?;
    /// assert!(nearest.len() == 3 && nearest[0].cosine >= nearest[1].cosine);
    /// # Ok::<(), semspace::Error>(())
    /// ```
    pub fn neighbors(&self, word: &str, top: usize) -> Result<Vec<Neighbor>> {
        let model = self.of_words()?;
        let id = self.word_id(word)?;
        let cosines = match id {
            Some(id) => model.cosines(id)?,
            None => {
                let Some(vector) = self.guess_word(word)? else {
                    return Err(self.unknown_word(word)?);
                };
                self.vectors()?.cosines_with(&vector, simd::dot(&vector, &vector).sqrt())?
            }
        };
        let mut ranked = Vec::from_iter(cosines.into_iter().zip((0..).map(WordId)));
        if let Some(id) = id {
            ranked.swap_remove(id.index());
        }
        let nearer = |(cosine, id): &(f32, WordId), (other_cosine, other_id): &(f32, WordId)| {
            other_cosine.total_cmp(cosine).then(id.cmp(other_id))
        };
        keep_first(&mut ranked, top, nearer);
        let neighbor =
            |(cosine, id)| Ok(Neighbor { word: self.vocabulary.word(id)?.into(), cosine });
        ranked.into_iter().map(neighbor).collect()
    }

    /// A word's own vector, before any weighting. One that the vocabulary lacks gets a vector from its character
    /// n-grams, or else None.
    ///
    /// A model without word vectors, such as `lda`, is an error.
    pub fn vector(&self, word: &str) -> Result<Option<Vec<f32>>> {
        let vectors = self.vectors()?;
        // fastText knows a word only as it is spelt.
        let id = if self.is_fasttext() { self.vocabulary.id(word)? } else { self.word_id(word)? };
        id.map_or_else(|| self.guess_word(word), |id| vectors.sum([Ok((id, 1.0))]).map(Some))
    }

    fn is_fasttext(&self) -> bool {
        self.file.has(&format!("{NGRAM_PREFIX}vectors"))
    }

    /// The vector that its n-grams give a text of one unknown word.
    fn guess_word(&self, word: &str) -> Result<Option<Vec<f32>>> {
        let words = self.read(word)?;
        let token = if self.is_fasttext() {
            Some(word)
        } else {
            words.unknown().next().filter(|_| words.tokens == 1)
        };
        let guess = token.map(|token| self.of_words()?.guess(token)).transpose()?.flatten();
        Ok(guess.filter(|guess| guess.has_meaning).map(|guess| guess.vector))
    }

    /// The vector of a tagged word that the vocabulary lacks.
    pub(crate) fn guess_tagged(&self, word: &Tagged) -> Result<Option<Guess>> {
        let AnyModel::OfWords(model) = &self.model else { return Ok(None) };
        let mut key = None;
        self.header
            .view
            .key(word, &mut String::new(), &mut |token: &str| key = Some(token.to_owned()))?;
        key.map_or(Ok(None), |key| model.guess(&key))
    }

    pub(crate) fn contents(&self) -> Contents<'_> {
        match &self.model {
            AnyModel::OfWords(model) => model.contents(),
            AnyModel::OfTexts(model) => model.contents(),
        }
    }

    /// Whether it takes a text as it is written, and not as the tokens of its view.
    pub(crate) fn reads_texts(&self) -> bool {
        matches!(self.model, AnyModel::OfTexts(_))
    }

    fn of_words(&self) -> Result<&dyn Model> {
        let AnyModel::OfWords(model) = &self.model else {
            let problem =
                format!("a model of kind `{}` has no vectors or topics of words", self.kind());
            return Err(Error::usage(problem).file(self.file.path()).remedy(
                "name a model of another kind, such as `wordspace`, `distilled` or `lda`",
            ));
        };
        Ok(&**model)
    }

    pub(crate) fn vectors(&self) -> Result<&Vectors> {
        let Contents::Vectors(vectors) = self.contents() else {
            return Err(Error::usage(format!(
                "a model of kind `{}` has no word vectors",
                self.kind()
            ))
            .file(self.file.path())
            .remedy(
                "name a model of kind `lsa`, `wordspace`, `word2vec`, `distilled` or `import`",
            ));
        };
        Ok(vectors)
    }

    /// Finds a word: as a key that is spelt so, or else as a text of one token, or else as a phrase
    /// written with spaces.
    pub(crate) fn word_id(&self, word: &str) -> Result<Option<WordId>> {
        if let Some(id) = self.key_id(word)? {
            return Ok(Some(id));
        }
        for text in [word, &word.trim().replace(' ', "_")] {
            let words = self.read(text)?;
            if words.tokens == 1
                && let [id] = words.known[..]
            {
                return Ok(Some(id));
            }
        }
        Ok(None)
    }

    /// Whether each token of the text is one of its words.
    #[cfg(feature = "train")]
    pub(crate) fn knows(&self, text: &str) -> Result<bool> {
        self.read(text).map(|words| words.known.len() == words.tokens)
    }

    /// Embeds documents as a corpus's reader gives them: as cleaned texts if the model [reads those](Self::reads_texts),
    /// and else as tokens that are a space apart, with a newline between sentences.
    #[cfg(feature = "train")]
    pub(crate) fn embed_transcripts(&self, transcripts: &[&str]) -> Result<Vec<Embedded>> {
        match &self.model {
            AnyModel::OfTexts(model) => model.embed(transcripts, Role::Text),
            AnyModel::OfWords(_) => {
                transcripts.iter().map(|it| self.embed_words(&self.look_up(it)?)).collect()
            }
        }
    }

    /// Embeds the fields of one document, each of which is cleaned by itself.
    pub(crate) fn embed_parts(&self, parts: &[impl AsRef<str>], role: Role) -> Result<Embedded> {
        if let AnyModel::OfTexts(model) = &self.model {
            let parts = Vec::from_iter(parts.iter().map(|part| self.prepare(part.as_ref())));
            return Ok(model.embed(&[&parts.join("\n")], role)?.remove(0));
        }
        // A corpus's documents are cut without regard to an imported model's keys.
        let keys = self.foreign_keys.as_ref().filter(|_| matches!(role, Role::Text));
        let mut parts = parts.iter().map(|part| self.read_with(keys, part.as_ref()));
        let mut words = parts.next().transpose()?.unwrap_or_default();
        parts.try_for_each(|part| part.map(|part| words.extend(part)))?;
        self.embed_words(&words)
    }

    /// Embeds many texts, which an encoder does faster than one at a time.
    #[cfg(feature = "train")]
    pub(crate) fn embed_all(&self, texts: &[&str], role: Role) -> Result<Vec<Embedded>> {
        match (&self.model, self.contents()) {
            (AnyModel::OfTexts(model), Contents::Network) => model.embed(texts, role),
            _ => texts.iter().map(|text| self.embed_parts(&[text], role)).collect(),
        }
    }

    pub(crate) fn embed_words(&self, words: &Words) -> Result<Embedded> {
        let (embedding, known) = self.of_words()?.embed_guessing(words)?;
        Ok(Embedded { embedding, tokens: words.tokens, known })
    }

    pub(crate) fn similarity(&self, a: &Embedding, b: &Embedding) -> f32 {
        match &self.model {
            AnyModel::OfWords(model) => model.similarity(a, b),
            AnyModel::OfTexts(model) => model.similarity(a, b),
        }
    }

    pub(crate) fn key_id(&self, key: &str) -> Result<Option<WordId>> {
        words::find(key, &self.header.view, &self.vocabulary)
    }

    /// Finds a tagged word as this model's corpus had it, and failing that by its lemma or its
    /// form.
    pub(crate) fn tagged_word_id(&self, word: &Tagged) -> Result<Option<WordId>> {
        words::find_tagged(word, &self.header.view, &self.vocabulary)
    }

    /// A word's share of the tokens, and its idf. An unknown word counts as one seen once.
    pub(crate) fn frequency(&self, word: Option<WordId>) -> Result<Frequency> {
        let statistics = &self.header.corpus;
        let Vocabulary { counts, documents, .. } = &self.vocabulary;
        Ok(match word {
            _ if statistics.tokens_read == 0 => {
                Frequency::by_rank(word.map_or(counts.len(), WordId::index))
            }
            Some(id) => {
                Frequency::counted(statistics, counts.at(id.index())?, documents.at(id.index())?)
            }
            None => Frequency::counted(statistics, 1, 1),
        })
    }

    fn unknown_word(&self, word: &str) -> Result<Error> {
        let lower = word.to_lowercase();
        let mut likeliest = None;
        for id in (0..self.vocabulary.len().min(100_000) as u32).map(WordId) {
            let known = self.vocabulary.word(id)?;
            if known.len().abs_diff(lower.len()) <= 2 && strsim::osa_distance(known, &lower) <= 1 {
                likeliest = Some(format!("did you mean `{known}`?"));
                break;
            }
        }
        let remedy = likeliest.unwrap_or_else(|| "try one commoner word".to_owned());
        let problem = format!("`{word}` is not a word of this model");
        Ok(Error::data(problem).file(self.file.path()).remedy(remedy))
    }
}

impl std::fmt::Debug for Artifact {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Artifact({}, {:?})", self.kind(), self.file.path())
    }
}
