//! Spelling correction from a Hunspell dictionary, by the rule of HHU (Liebeck et al., SemEval-2016).

use std::collections::HashMap;
use std::sync::Mutex;

use spellbook::Dictionary;

use crate::run::error::Result;
use crate::store::Container;

#[cfg(feature = "train")]
pub const HOW_TO_GET: &str = "install one (on Debian or Ubuntu, `apt install hunspell-en-us`), or name a Hunspell .dic file that has its .aff beside it";

pub const SECTIONS: [&str; 2] = ["spelling_affixes", "spelling_words"];
/// Longer runs of letters are no misspelt words, and their search would be slow.
const MAX_LETTERS: usize = 30;
const REMEMBERED: usize = 100_000;

pub struct Speller {
    dictionary: Dictionary,
    /// A search takes milliseconds, and misspellings repeat.
    corrections: Mutex<HashMap<String, Option<String>>>,
}

impl Speller {
    pub fn open(file: &Container) -> Result<Option<Self>> {
        if !file.has(SECTIONS[0]) {
            return Ok(None);
        }
        let affixes = file.section(SECTIONS[0])?;
        let words = file.section(SECTIONS[1])?;
        let [affixes, words] = [affixes.all()?, words.all()?].map(String::from_utf8_lossy);
        let dictionary = Dictionary::new(&affixes, &words).map_err(|fault| file.damaged(fault))?;
        Ok(Some(Self { dictionary, corrections: Mutex::default() }))
    }

    /// Corrects a misspelt word of two letters or more to the nearest suggestion, and of several to
    /// the longest.
    pub fn correct(&self, word: &str) -> Option<String> {
        let is_word = word.chars().all(char::is_alphabetic)
            && (2..=MAX_LETTERS).contains(&word.chars().count());
        if !is_word || self.dictionary.check(word) {
            return None;
        }
        let corrections = || self.corrections.lock().expect("no speller panicked");
        if let Some(known) = corrections().get(word) {
            return known.clone();
        }
        let mut suggestions = Vec::new();
        self.dictionary.suggest(word, &mut suggestions);
        // `lab our` is as near to `labour` as `labor` is. Two words count only as the first suggestion.
        let candidates = suggestions
            .into_iter()
            .enumerate()
            .filter(|(rank, other)| *rank == 0 || !other.contains([' ', '-']))
            .map(|(_, other)| other);
        let rank = |other: &String| {
            (strsim::levenshtein(word, other), std::cmp::Reverse(other.chars().count()))
        };
        let best = candidates.min_by_key(rank);
        let mut corrections = corrections();
        if corrections.len() < REMEMBERED {
            corrections.insert(word.to_owned(), best.clone());
        }
        best
    }
}
