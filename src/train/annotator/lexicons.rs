//! Compiles WordNet into an artifact.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::input::wordnet::{Database, pointers};
use crate::lexicon::links::{self, Link};
use crate::lexicon::wordnet::{self, Synset};
use crate::run::error::Result;
use crate::store::Writer;
use crate::store::lookup::Lookup;

pub fn write_wordnet(database: &Database, out: &mut Writer) -> Result<()> {
    let mut words = BTreeMap::new();
    let mut synsets = Vec::new();
    let mut exceptions = BTreeMap::new();
    let mut bases = Vec::new();
    for (part, (index, irregular)) in database.indexes.iter().zip(&database.exceptions).enumerate()
    {
        for (word, offsets) in index {
            words.insert(wordnet::key(word, part), synsets.len());
            synsets.extend([offsets.len() as u32].iter().chain(offsets));
        }
        for (form, own) in irregular {
            exceptions.insert(wordnet::key(form, part), bases.len());
            bases.extend(own.join(" ").bytes().chain([b'\n']));
        }
    }
    out.section("wordnet_words", &Lookup::slots(&words))?;
    out.section::<u32>("wordnet_synsets", &synsets)?;
    out.section("wordnet_exceptions", &Lookup::slots(&exceptions))?;
    out.section("wordnet_bases", &bases)
}

/// Writes the links between synsets, or nothing if there are none. `files` is what [`pointers`]
/// takes.
pub fn write_links(files: &[PathBuf], scratch: &Path, out: &mut Writer) -> Result<()> {
    let mut all = BTreeSet::new();
    pointers(files, scratch, |from, symbol, to| {
        let link = match symbol {
            "@" | "@i" => Link::Hypernym,
            "+" | "\\" | "<" | "=" => Link::Derived,
            "!" => Link::Antonym,
            _ => return,
        };
        all.insert((Synset::new(from), (link as u32) << Synset::BITS | Synset::new(to).0));
    })?;
    let mut starts = BTreeMap::new();
    let mut targets = Vec::new();
    for own in Vec::from_iter(all).chunk_by(|(from, _), (other, _)| from == other) {
        let (from, _) = own[0];
        starts.insert(links::key(from), targets.len());
        targets.extend([own.len() as u32].into_iter().chain(own.iter().map(|&(_, link)| link)));
    }
    if !starts.is_empty() {
        out.section("links", &Lookup::slots(&starts))?;
        out.section("links_targets", &targets)?;
    }
    Ok(())
}
