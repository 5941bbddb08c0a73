//! Spelling correction from a Hunspell dictionary, by the rule of HHU (Liebeck et al., SemEval-2016).

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::sync::Mutex;

use spellbook::Dictionary;

use crate::formats::encoding;
use crate::run::budget::{ByteSize, MIB};
use crate::run::error::{Error, IoContext, Result};
use crate::store::{Container, Writer};

pub const HOW_TO_GET: &str = "install one (on Debian or Ubuntu, `apt install hunspell-en-us`), or name a Hunspell .dic file that has its .aff beside it";

const SECTIONS: [&str; 2] = ["spelling_affixes", "spelling_words"];
const MAX_FILE: usize = 64 * MIB;
/// Longer runs of letters are no misspelt words, and their search would be slow.
const MAX_LETTERS: usize = 30;
const REMEMBERED: usize = 100_000;

/// Stores the `.aff` and the `.dic` file as UTF-8.
pub fn write(paths: [&Path; 2], out: &mut Writer) -> Result<()> {
    let refuse =
        |at: usize, problem: String| Error::data(problem).file(paths[at]).remedy(HOW_TO_GET);
    let mut files = [Vec::new(), Vec::new()];
    for (at, bytes) in files.iter_mut().enumerate() {
        let file = std::fs::File::open(paths[at]).cannot("open", paths[at])?;
        if file.take(MAX_FILE as u64).read_to_end(bytes).cannot("read", paths[at])? == MAX_FILE {
            return Err(refuse(at, format!("this is larger than {}", ByteSize(MAX_FILE as u64))));
        }
    }
    let head = String::from_utf8_lossy(&files[0]);
    let label = head
        .lines()
        .find_map(|line| line.trim_start_matches('\u{feff}').strip_prefix("SET"))
        .unwrap_or("latin1");
    let encoding = encoding::by_label(label.trim().trim_start_matches("microsoft-"))
        .map_err(|problem| refuse(0, problem))?;
    let decoded = files.each_ref().map(|bytes| encoding.decode(bytes));
    if let Some(at) = decoded.iter().position(|text| text.2) {
        return Err(refuse(
            at,
            format!("this is not {}, as the .aff file's `SET` says", encoding.name()),
        ));
    }
    Dictionary::new(&decoded[0].0, &decoded[1].0).map_err(|fault| {
        let error = refuse(
            usize::from(fault.source == spellbook::ParseDictionaryErrorSource::Dic),
            fault.kind.to_string(),
        );
        error.line(fault.line_number.unwrap_or(1) as u64)
    })?;
    SECTIONS.iter().zip(decoded).try_for_each(|(name, text)| out.section(name, text.0.as_bytes()))
}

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
        let (affixes, words) = (file.section(SECTIONS[0])?, file.section(SECTIONS[1])?);
        let [affixes, words] = [affixes.all()?, words.all()?].map(String::from_utf8_lossy);
        let dictionary = Dictionary::new(&affixes, &words).map_err(|fault| file.damaged(fault))?;
        Ok(Some(Self { dictionary, corrections: Mutex::default() }))
    }

    /// For a misspelt word of two letters or more: the nearest suggestion, and of several the longest.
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
        let mut is_first = true;
        suggestions.retain(|other| std::mem::take(&mut is_first) || !other.contains([' ', '-']));
        let rank = |other: &String| {
            (strsim::levenshtein(word, other), std::cmp::Reverse(other.chars().count()))
        };
        let (best, mut corrections) = (suggestions.into_iter().min_by_key(rank), corrections());
        if corrections.len() < REMEMBERED {
            corrections.insert(word.to_owned(), best.clone());
        }
        best
    }
}
