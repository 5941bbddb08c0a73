//! The abbreviations that an annotator's artifact can expand.

use std::collections::BTreeMap;

/// The English abbreviations that have one usual meaning. `St.` has two, and so is left out.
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
pub fn with_usual(own: &BTreeMap<String, String>) -> BTreeMap<String, String> {
    let usual = ENGLISH.map(|(short, full)| (short.to_owned(), full.to_owned()));
    let mut all = BTreeMap::from_iter(usual.into_iter().chain(own.clone()));
    all.retain(|_, full| !full.trim().is_empty());
    all
}
