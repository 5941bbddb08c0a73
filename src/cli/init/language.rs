//! Tells a corpus's language from the start of its first files.

use std::path::{Path, PathBuf};

use foldhash::HashSet;

use crate::input::corpus::Limits;
use crate::input::files;
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::text::{Language, View, stop_words};
use crate::train::corpus::documents::{Documents, Place, Reading};

const FILES: usize = 20;
/// The text is judged in passages of about this size, so that a mixture of languages shows.
const PASSAGE_BYTES: usize = 2000;
const MAX_PASSAGES: usize = 200;
/// A language is certain only if this share of the passages is in it.
const LEAST_SHARE: f64 = 0.7;

pub struct Detection {
    pub language: Language,
    pub is_sure: bool,
}

/// The tokens that were read, a space apart, in passages.
#[derive(Default)]
struct Passages(Vec<String>);

impl Documents for Passages {
    fn document(&mut self, _: Place, _: Option<&str>) {}

    fn token(&mut self, token: &str, _: bool) {
        match self.0.last_mut().filter(|passage| passage.len() < PASSAGE_BYTES) {
            Some(passage) => passage.extend([" ", token]),
            None => self.0.push(token.to_owned()),
        }
    }
}

pub fn detect(patterns: &[PathBuf], reading: &Reading) -> Result<Detection> {
    let view = View { cleaning: reading.view.cleaning.clone(), ..View::default() };
    let mut reading = Reading { view, ..reading.clone() };
    reading.options.guess = true;
    let mut passages = Passages::default();
    for pattern in patterns.iter().filter(|pattern| *pattern != Path::new("-")).take(FILES) {
        for file in files::expand(Path::new(""), pattern)?.iter().take(FILES) {
            let chunks = reading.open(file, Limits::unbounded(1), &mut Ledger::default())?;
            if let Some(chunk) = chunks.into_iter().flatten().next() {
                let before = passages.0.len();
                reading.read(&chunk?, &mut passages)?;
                passages.0.truncate(before + MAX_PASSAGES);
            }
        }
    }
    let step = passages.0.len().div_ceil(MAX_PASSAGES).max(1);
    Ok(vote(&Vec::from_iter(passages.0.iter().step_by(step))))
}

/// The language of the most passages. Without a passage whose language is certain, it is English.
fn vote(passages: &[&String]) -> Detection {
    let votes = Vec::from_iter(passages.iter().filter_map(|passage| language_of(passage)));
    let count = |language: &Language| votes.iter().filter(|&vote| vote == language).count();
    let language = votes.iter().copied().max_by_key(count).unwrap_or_default();
    let is_sure =
        !votes.is_empty() && count(&language) as f64 >= LEAST_SHARE * passages.len() as f64;
    Detection { language, is_sure }
}

/// None if the library is in doubt, and the passage has few stop words of the language that it thinks likeliest.
fn language_of(passage: &str) -> Option<Language> {
    let found = whatlang::detect(passage)?;
    let language = Language::of_long_code(found.lang().code())?;
    let has_its_stop_words = || {
        let list = HashSet::from_iter(stop_words::of(language));
        let stop_words = passage.split(' ').filter(|token| list.contains(*token)).count();
        stop_words >= 10 && 4 * stop_words > passage.split(' ').count()
    };
    (found.is_reliable() || has_its_stop_words()).then_some(language)
}
