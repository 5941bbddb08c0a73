//! Compiles WordNet and a Hunspell dictionary into an artifact.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Read;
use std::path::{Path, PathBuf};

use spellbook::Dictionary;

use crate::input::encoding;
use crate::input::wordnet::{Database, pointers};
use crate::lexicon::links::{self, Link};
use crate::lexicon::spelling::{HOW_TO_GET, SECTIONS};
use crate::lexicon::wordnet::{self, Synset};
use crate::run::budget::{ByteSize, MIB};
use crate::run::error::{Error, IoContext, Result};
use crate::store::Writer;
use crate::store::lookup::Lookup;

const MAX_FILE: usize = 64 * MIB;

pub fn write_wordnet(database: &Database, out: &mut Writer) -> Result<()> {
    let (mut words, mut synsets) = (BTreeMap::new(), Vec::new());
    let (mut exceptions, mut bases) = (BTreeMap::new(), Vec::new());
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

/// `files` is what [`pointers`] takes. Without a link nothing is written.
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
    let (mut places, mut targets) = (BTreeMap::new(), Vec::new());
    for own in Vec::from_iter(all).chunk_by(|a, b| a.0 == b.0) {
        places.insert(links::key(own[0].0), targets.len());
        targets.extend([own.len() as u32].into_iter().chain(own.iter().map(|link| link.1)));
    }
    if !places.is_empty() {
        out.section("links", &Lookup::slots(&places))?;
        out.section("links_targets", &targets)?;
    }
    Ok(())
}

/// Stores the `.aff` and the `.dic` file as UTF-8.
pub fn write_dictionary(paths: [&Path; 2], out: &mut Writer) -> Result<()> {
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
