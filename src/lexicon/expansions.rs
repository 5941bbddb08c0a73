//! The full forms of English contractions, and of abbreviations.

use std::collections::BTreeMap;

use crate::formats::treebank::Word;

/// Those with one usual meaning. `St.` has two.
const ENGLISH: [(&str, &str); 36] = [
    ("approx.", "approximately"),
    ("Apr.", "April"),
    ("Aug.", "August"),
    ("Ave.", "Avenue"),
    ("Capt.", "Captain"),
    ("cf.", "compare"),
    ("Corp.", "Corporation"),
    ("Dec.", "December"),
    ("dept.", "department"),
    ("Dr.", "Doctor"),
    ("e.g.", "for example"),
    ("etc.", "et cetera"),
    ("Feb.", "February"),
    ("Gen.", "General"),
    ("Gov.", "Governor"),
    ("govt", "government"),
    ("govt.", "government"),
    ("i.e.", "that is"),
    ("Inc.", "Incorporated"),
    ("Jan.", "January"),
    ("Jr.", "Junior"),
    ("Lt.", "Lieutenant"),
    ("Ltd.", "Limited"),
    ("Mr.", "Mister"),
    ("Mt.", "Mount"),
    ("Nov.", "November"),
    ("Oct.", "October"),
    ("Prof.", "Professor"),
    ("Sen.", "Senator"),
    ("Sept.", "September"),
    ("Sgt.", "Sergeant"),
    ("U.K.", "United Kingdom"),
    ("U.N.", "United Nations"),
    ("U.S.", "United States"),
    ("vs", "versus"),
    ("vs.", "versus"),
];

/// The usual abbreviations with the user's own, of which an empty one removes an entry.
pub fn abbreviations(own: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let usual = ENGLISH.map(|(short, full)| (short.to_owned(), full.to_owned()));
    let mut all = BTreeMap::from_iter(usual.into_iter().chain(own.clone()));
    all.retain(|_, full| !full.trim().is_empty());
    all
}

/// For two tagged words that are written as one: the first in full if it is cut, and the second.
pub fn contraction(stem: &Word, clitic: &Word) -> Option<(Option<&'static str>, &'static str)> {
    // `5m` is none.
    if !matches!(clitic.upos, "AUX" | "VERB" | "PART" | "PRON" | "ADP" | "ADV") {
        return None;
    }
    let letters = |word: &Word| word.form.to_lowercase().replace(['\'', '’', '`'], "");
    let second = match (&*letters(clitic), &*clitic.lemma) {
        ("nt" | "not", _) => "not",
        ("m", _) => "am",
        ("re", _) => "are",
        ("ve", _) => "have",
        ("ll", _) => "will",
        ("d", "have") => "had",
        ("d", _) => "would",
        ("s", "be") => "is",
        ("s", "have") => "has",
        ("s", "we") => "us",
        ("ta", "of") => "of",
        ("na" | "ta", _) => "to",
        _ => return None,
    };
    let first = match (&*letters(stem), second) {
        ("ca", "not") => Some("can"),
        ("wo", "not") => Some("will"),
        ("sha", "not") => Some("shall"),
        // It could be any of five verbs.
        ("ai", "not") => return None,
        ("gon", "to") => Some("going"),
        ("wan", "to") => Some("want"),
        _ => None,
    };
    Some((first, second))
}
