//! From raw text to words, tags, lemmas and dependency trees, as a treebank has them.
//!
//! The features and their hashes are part of the artifacts' format. To change one, raise
//! [`FEATURES`], and keep the old ones for the artifacts that name them.

#[cfg(feature = "train")]
mod building;
pub mod lemmas;
pub mod parser;
pub mod perceptron;
mod rewriting;
pub mod segmenter;
pub mod tagger;
pub mod traits;

use std::borrow::Cow;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[cfg(feature = "train")]
pub use self::building::Settings;
use self::lemmas::{Lemmatizer, Rule};
use self::parser::Parser;
use self::perceptron::{MAX_CLASSES, Weights};
pub use self::rewriting::Rewriter;
use self::segmenter::Segmenter;
use self::tagger::{Item, Tagger, Tags};
use crate::lexicon::wordnet::{self, WordNet};
use crate::run::error::{Error, Result};
use crate::store::lookup::Lookup;
use crate::store::{Container, Section};
use crate::text::Rules;
use crate::text::conllu::{Sentence, Word, is_tree};
use crate::text::pos::Pos;

pub const FEATURES: u32 = 1;

/// The contents of an artifact's section `tagger`.
#[derive(Serialize, Deserialize)]
pub struct Tables {
    pub features: u32,
    pub segmenter: segmenter::Tables,
    pub tags: Tags,
    pub lemma_rules: Vec<Rule>,
}

/// The annotator in an artifact: its own, or that of a model whose corpus it tagged.
#[derive(Clone)]
pub struct Annotator(Arc<Stored>);

struct Stored {
    file: Container,
    tables: Tables,
    segmenter_weights: Section<i8>,
    tagger_weights: Section<i8>,
    /// The lookup of the tokens that the segmenter respells.
    contractions: Section<u64>,
    /// The lookup of each word's usual tags.
    lexicon: Section<u64>,
    /// The lookup of the lemma rule for each word and each ending.
    lemmas: Section<u64>,
    wordnet: Option<wordnet::Stored>,
    parser: Option<StoredParser>,
}

struct StoredParser {
    relations: Vec<String>,
    move_weights: Section<i8>,
    label_weights: Section<i8>,
}

impl StoredParser {
    fn open(file: &Container) -> Result<Option<Self>> {
        if !file.has("parser") {
            return Ok(None);
        }
        Ok(Some(Self {
            relations: file.json("parser")?,
            move_weights: Weights::section(file, "parser_moves")?,
            label_weights: Weights::section(file, "parser_labels")?,
        }))
    }
}

impl Annotator {
    pub fn within(file: &Container) -> Result<Option<Self>> {
        if !file.has("tagger") {
            return Ok(None);
        }
        let stored = Stored {
            file: file.clone(),
            tables: file.json("tagger")?,
            segmenter_weights: Weights::section(file, "tagger_cuts")?,
            tagger_weights: Weights::section(file, "tagger_tags")?,
            contractions: Lookup::section(file, "tagger_contractions")?,
            lexicon: Lookup::section(file, "tagger_words")?,
            lemmas: Lookup::section(file, "tagger_lemmas")?,
            wordnet: wordnet::Stored::open(file)?,
            parser: StoredParser::open(file)?,
        };
        stored.check()?;
        Ok(Some(Self(Arc::new(stored))))
    }

    pub fn file(&self) -> &Container {
        &self.0.file
    }

    pub fn has_parser(&self) -> bool {
        self.0.parser.is_some()
    }

    /// The parts that tag and lemmatize. Their blocks are checked the first time.
    pub fn tagging(&self) -> Result<Models<'_>> {
        let stored = &*self.0;
        let tables = &stored.tables;
        Ok(Models {
            segmenter: Segmenter {
                tables: &tables.segmenter,
                weights: Weights(stored.segmenter_weights.all()?),
                contractions: Lookup(stored.contractions.all()?),
            },
            tagger: Tagger {
                tags: &tables.tags,
                weights: Weights(stored.tagger_weights.all()?),
                lexicon: Lookup(stored.lexicon.all()?),
            },
            lemmatizer: Lemmatizer {
                rules: &tables.lemma_rules,
                lookup: Lookup(stored.lemmas.all()?),
            },
            wordnet: stored.wordnet.as_ref().map(wordnet::Stored::load).transpose()?,
            parser: None,
        })
    }

    /// The parts that tag and lemmatize, with the parser if there is one.
    pub fn parsing(&self) -> Result<Models<'_>> {
        let Some(stored) = &self.0.parser else { return self.tagging() };
        let parser = Parser {
            relations: &stored.relations,
            moves: Weights(stored.move_weights.all()?),
            labels: Weights(stored.label_weights.all()?),
        };
        Ok(Models { parser: Some(parser), ..self.tagging()? })
    }
}

impl std::fmt::Debug for Annotator {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "Annotator({:?})", self.file().path())
    }
}

impl Stored {
    fn check(&self) -> Result<()> {
        let Tables { features, tags: Tags { names, pairs }, .. } = &self.tables;
        if *features != FEATURES {
            return Err(Error::data("a later semspace trained this annotator")
                .file(self.file.path())
                .remedy("upgrade semspace"));
        }
        let relations = self.parser.as_ref().map_or(1, |parser| parser.relations.len());
        let is_whole =
            [names.len(), pairs.len(), relations].iter().all(|len| (1..=MAX_CLASSES).contains(len))
                && pairs.as_flattened().iter().all(|&class| class < names.len());
        if is_whole { Ok(()) } else { Err(self.file.damaged("the annotator's tags do not fit")) }
    }
}

/// An annotator, ready for work on any number of threads.
#[derive(Clone, Copy)]
pub struct Models<'a> {
    segmenter: Segmenter<'a>,
    tagger: Tagger<'a>,
    lemmatizer: Lemmatizer<'a>,
    pub wordnet: Option<WordNet<'a>>,
    parser: Option<Parser<'a>>,
}

impl<'a> Models<'a> {
    /// The words of a text that is one sentence, as its treebank would have them.
    #[cfg(feature = "train")]
    pub fn segment(self, text: &'a str) -> Sentence<'a> {
        self.segment_under(Rules::Letters, text)
    }

    /// The words of a sentence for a model or a scorer, which keep whole what its rules keep whole.
    pub fn segment_under(self, rules: Rules, text: &'a str) -> Sentence<'a> {
        let mut words = Vec::with_capacity(text.len().min(1000) / 4 + 1);
        match rules {
            Rules::Whitespace => words.extend(text.split_whitespace().map(Word::new)),
            _ => self.segmenter.segment(text, rules == Rules::Words, &mut words),
        }
        Sentence { words, ..Sentence::default() }
    }

    pub fn without_parser(self) -> Self {
        Self { parser: None, ..self }
    }

    /// Fills in what the words lack: tags, lemmas, and with a parser a tree.
    pub fn annotate(self, words: &mut [Word<'a>]) {
        // Stanza and spaCy fill the heads with dummies when they have not parsed.
        let has_tree =
            |words: &[Word]| words.iter().all(|word| !word.relation.is_empty()) && is_tree(words);
        let parser = self.parser.filter(|_| !has_tree(words));
        let is_tagged =
            |word: &Word| ![word.upos, word.xpos, &word.lemma].into_iter().any(str::is_empty);
        if parser.is_none() && words.iter().all(is_tagged) {
            return;
        }
        let items = self.tagger.tag(words);
        for (word, item) in words.iter_mut().zip(&items) {
            if self.tagger.tags.agrees(item.tag, word) {
                [word.upos, word.xpos] = self.tagger.tags.name(item.tag);
            }
            if word.lemma.is_empty() {
                word.lemma = match &word.form {
                    Cow::Borrowed(form) => self.lemma(form, item),
                    Cow::Owned(form) => self.lemma(form, item).into_owned().into(),
                };
            }
        }
        if let Some(parser) = parser {
            parser.parse(&items, self.tagger.tags, words);
        }
    }

    /// A word's lemma. If the rules have to guess, and WordNet lacks their guess, WordNet's own
    /// base form is taken.
    #[inline]
    fn lemma<'f>(self, form: &'f str, &Item { ref traits, tag, .. }: &Item) -> Cow<'f, str> {
        self.lemmatizer.known(form, traits, tag).unwrap_or_else(|| {
            let guess = self.lemmatizer.guess(form, traits, tag);
            let [upos, _] = self.tagger.tags.name(tag);
            let mended = self.wordnet.filter(|_| upos != "PROPN").and_then(|wordnet| {
                let pos = Pos::from_tag(upos, form)
                    .filter(|&pos| !wordnet.has(&guess.to_lowercase(), pos))?;
                wordnet.base_form(&form.to_lowercase(), pos)
            });
            mended.map_or(guess, Cow::Owned)
        })
    }
}
