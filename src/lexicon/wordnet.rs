//! WordNet, compiled into an artifact: base forms, and each word's synsets, the commonest first.

use std::fmt;

use crate::math::simd;
use crate::run::error::Result;
use crate::store::lookup::{self, Lookup, join};
use crate::store::{Container, Section};
use crate::text::pos::Pos;

/// The parts of speech, as the files name them.
pub const PARTS: [(Pos, &str); 4] =
    [(Pos::Noun, "noun"), (Pos::Verb, "verb"), (Pos::Adjective, "adj"), (Pos::Adverb, "adv")];

/// A synset's part of speech as an index in [`PARTS`], and its offset in that part's file.
pub type Address = (usize, u32);

/// For each of [`PARTS`], the endings of regular forms and of their bases (WordNet's Morphy).
const ENDINGS: [&[(&str, &str)]; 4] = [
    &[
        ("s", ""),
        ("ses", "s"),
        ("xes", "x"),
        ("zes", "z"),
        ("ches", "ch"),
        ("shes", "sh"),
        ("men", "man"),
        ("ies", "y"),
    ],
    &[
        ("s", ""),
        ("ies", "y"),
        ("es", "e"),
        ("es", ""),
        ("ed", "e"),
        ("ed", ""),
        ("ing", "e"),
        ("ing", ""),
    ],
    &[("er", ""), ("est", ""), ("er", "e"), ("est", "e")],
    &[],
];

/// A synset by its usual name: the high bits are its part of speech, and the others its offset in
/// the database.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Synset(pub u32);

impl Synset {
    /// An offset has eight digits.
    const OFFSET_BITS: u32 = 27;
    pub const BITS: u32 = Self::OFFSET_BITS + 2;

    pub fn new((part, offset): Address) -> Self {
        Self((part as u32) << Self::OFFSET_BITS | offset)
    }
}

impl From<Synset> for u64 {
    fn from(synset: Synset) -> Self {
        synset.0.into()
    }
}

impl fmt::Display for Synset {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let offset = self.0 % (1 << Self::OFFSET_BITS);
        let part = self.0 >> Self::OFFSET_BITS;
        write!(f, "{offset:08}-{}", ["n", "v", "a", "r"][part as usize % 4])
    }
}

pub fn key(word: &str, part: usize) -> u64 {
    join(lookup::hash(word.chars().map(|c| if c == ' ' { '_' } else { c })), part as u64)
}

fn part(pos: Pos) -> Option<usize> {
    PARTS.iter().position(|&(known, _)| known == pos)
}

pub struct Stored {
    words: Section<u64>,
    synsets: Section<u32>,
    exceptions: Section<u64>,
    bases: Section<u8>,
}

impl Stored {
    pub fn open(file: &Container) -> Result<Option<Self>> {
        if !file.has("wordnet_words") {
            return Ok(None);
        }
        Ok(Some(Self {
            words: Lookup::section(file, "wordnet_words")?,
            synsets: file.section("wordnet_synsets")?,
            exceptions: Lookup::section(file, "wordnet_exceptions")?,
            bases: file.section("wordnet_bases")?,
        }))
    }

    pub fn load(&self) -> Result<WordNet<'_>> {
        let words = Lookup(self.words.all()?);
        let exceptions = Lookup(self.exceptions.all()?);
        Ok(WordNet { words, synsets: self.synsets.all()?, exceptions, bases: self.bases.all()? })
    }
}

/// WordNet, ready for queries. Words must be given in lower case.
#[derive(Clone, Copy)]
pub struct WordNet<'a> {
    words: Lookup<'a>,
    /// For each word, the number of its synsets and then their offsets.
    synsets: &'a [u32],
    exceptions: Lookup<'a>,
    /// For each irregular form, a line with its base forms.
    bases: &'a [u8],
}

impl<'a> WordNet<'a> {
    pub fn synsets(self, lemma: &str, pos: Pos) -> impl Iterator<Item = Synset> + use<'a> {
        let of_part = |part: usize| {
            let (&len, rest) =
                self.synsets.get(self.words.get(key(lemma, part))?..)?.split_first()?;
            Some(rest.get(..len as usize)?.iter().map(move |&offset| Synset::new((part, offset))))
        };
        part(pos).and_then(of_part).into_iter().flatten()
    }

    pub fn prefetch(self, lemma: &str) {
        (0..PARTS.len()).for_each(|part| simd::prefetch(self.words.address(key(lemma, part))));
    }

    pub fn has(self, lemma: &str, pos: Pos) -> bool {
        self.synsets(lemma, pos).next().is_some()
    }

    /// The first that WordNet has of: an irregular form's bases, the word itself, and its regular bases.
    pub fn base_form(self, word: &str, pos: Pos) -> Option<String> {
        let part = part(pos)?;
        let line = |start: usize| self.bases.get(start..)?.split(|&byte| byte == b'\n').next();
        let irregular = self.exceptions.get(key(word, part)).and_then(line).unwrap_or_default();
        let listed = str::from_utf8(irregular).ok()?.split_terminator(' ').chain([word]);
        let regular = ENDINGS[part]
            .iter()
            .filter_map(|(old, new)| Some(word.strip_suffix(old)?.to_owned() + new));
        listed.map(str::to_owned).chain(regular).find(|base| self.has(base, pos))
    }
}
