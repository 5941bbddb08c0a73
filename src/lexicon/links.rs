//! The links between WordNet's synsets that tell how near two words are.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::wordnet::Synset;
use crate::formats::wordnet;
use crate::math::simd;
use crate::run::error::Result;
use crate::store::lookup::{self, Lookup};
use crate::store::{Container, Section, Writer};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Hypernym = 0,
    /// Of the same stem in another part of speech, or an adjective and its attribute.
    Derived = 1,
    Antonym = 2,
}

fn key(synset: Synset) -> u64 {
    lookup::join(lookup::EMPTY, synset.0.into())
}

/// `files` is what [`wordnet::pointers`] takes. Without a link nothing is written.
pub fn write(files: &[PathBuf], scratch: &Path, out: &mut Writer) -> Result<()> {
    let mut all = BTreeSet::new();
    wordnet::pointers(files, scratch, |from, symbol, to| {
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
        places.insert(key(own[0].0), targets.len());
        targets.extend([own.len() as u32].into_iter().chain(own.iter().map(|link| link.1)));
    }
    if !places.is_empty() {
        out.section("links", &Lookup::slots(&places))?;
        out.section("links_targets", &targets)?;
    }
    Ok(())
}

pub struct Stored(Section<u64>, Section<u32>);

impl Stored {
    pub fn open(file: &Container) -> Result<Option<Self>> {
        let open = || Ok(Self(Lookup::section(file, "links")?, file.section("links_targets")?));
        file.has("links").then(open).transpose()
    }

    pub fn load(&self) -> Result<Links<'_>> {
        Ok(Links { places: Lookup(self.0.all()?), targets: self.1.all()? })
    }
}

#[derive(Clone, Copy)]
pub struct Links<'a> {
    places: Lookup<'a>,
    /// For each synset, the number of its links, and then each link above its target.
    targets: &'a [u32],
}

impl Links<'_> {
    pub fn prefetch(self, synsets: impl Iterator<Item = Synset> + Clone) {
        synsets.clone().for_each(|synset| simd::prefetch(self.places.address(key(synset))));
        let starts = synsets.filter_map(|synset| self.places.get(key(synset)));
        starts.for_each(|start| simd::prefetch(self.targets.as_ptr().wrapping_add(start)));
    }

    pub fn from(self, synset: Synset, link: Link) -> impl Iterator<Item = Synset> {
        let own = || {
            let (&len, rest) = self.targets.get(self.places.get(key(synset))?..)?.split_first()?;
            rest.get(..len as usize)
        };
        let chosen =
            own().into_iter().flatten().filter(move |&it| it >> Synset::BITS == link as u32);
        chosen.map(|target| Synset(target % (1 << Synset::BITS)))
    }
}
