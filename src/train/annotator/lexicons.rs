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
    let mut texts = Vec::new();
    for (at, bytes) in files.iter().enumerate() {
        let (text, _, has_errors) = encoding.decode(bytes);
        if has_errors {
            let problem = format!("this is not {}, as the .aff file's `SET` says", encoding.name());
            return Err(refuse(at, problem));
        }
        texts.push(text);
    }
    Dictionary::new(&texts[0], &texts[1]).map_err(|fault| {
        let error = refuse(
            usize::from(fault.source == spellbook::ParseDictionaryErrorSource::Dic),
            fault.kind.to_string(),
        );
        error.line(fault.line_number.unwrap_or(1) as u64)
    })?;
    for (name, text) in SECTIONS.iter().zip(texts) {
        out.section(name, text.as_bytes())?;
    }
    Ok(())
}
