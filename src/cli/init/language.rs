//! Tells a corpus's language by its stop words.

use std::path::{Path, PathBuf};

use clap::ValueEnum;
use foldhash::HashMap;

use crate::input::corpus::Limits;
use crate::input::files;
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::text::{Language, View, stop_words};
use crate::train::corpus::documents::{Documents, Place, Reading};

const FILES: usize = 20;
/// A list has to cover this share of the tokens, or else the text is in some other language.
const LEAST_SHARE: f64 = 0.15;

#[derive(Default)]
struct Counts(HashMap<String, u64>);

impl Documents for Counts {
    fn document(&mut self, _: Place, _: Option<&str>) {}

    fn token(&mut self, token: &str, _: bool) {
        *self.0.entry(token.to_owned()).or_default() += 1;
    }
}

/// From the start of the first files. It is English unless another is clearly likelier.
pub fn language(patterns: &[PathBuf], reading: &Reading) -> Result<Language> {
    let mut counts = Counts::default();
    let mut reading = Reading { view: View::default(), ..reading.clone() };
    reading.options.guess = true;
    for pattern in patterns.iter().filter(|pattern| *pattern != Path::new("-")).take(FILES) {
        for file in files::expand(Path::new(""), pattern)?.iter().take(FILES) {
            let chunks = reading.open(file, Limits::unbounded(1), &mut Ledger::default())?;
            if let Some(chunk) = chunks.into_iter().flatten().next() {
                reading.read(&chunk?, &mut counts)?;
            }
        }
    }
    let covered = |language: &Language| {
        let list = std::collections::BTreeSet::from_iter(stop_words::of(*language));
        list.iter().filter_map(|word| counts.0.get(word)).sum::<u64>() as f64
    };
    let least = (LEAST_SHARE * counts.0.values().sum::<u64>() as f64)
        .max(1.5 * covered(&Language::En))
        .max(10.0);
    let likeliest =
        Language::value_variants().iter().max_by(|a, b| covered(a).total_cmp(&covered(b)));
    Ok(likeliest.copied().filter(|language| covered(language) > least).unwrap_or_default())
}
