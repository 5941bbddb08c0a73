//! The links between WordNet's synsets that tell how near two words are.

use super::wordnet::Synset;
use crate::math::simd;
use crate::run::error::Result;
use crate::store::lookup::{self, Lookup};
use crate::store::{Container, Section};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Hypernym = 0,
    /// A word of the same stem in another part of speech, or an adjective's attribute.
    Derived = 1,
    Antonym = 2,
}

pub fn key(synset: Synset) -> u64 {
    lookup::join(lookup::EMPTY, synset.0.into())
}

pub struct Stored {
    starts: Section<u64>,
    targets: Section<u32>,
}

impl Stored {
    pub fn open(file: &Container) -> Result<Option<Self>> {
        if !file.has("links") {
            return Ok(None);
        }
        Ok(Some(Self {
            starts: Lookup::section(file, "links")?,
            targets: file.section("links_targets")?,
        }))
    }

    pub fn load(&self) -> Result<Links<'_>> {
        Ok(Links { starts: Lookup(self.starts.all()?), targets: self.targets.all()? })
    }
}

#[derive(Clone, Copy)]
pub struct Links<'a> {
    /// For each synset, the index in `targets` at which its links start.
    starts: Lookup<'a>,
    /// For each synset, the number of its links and then the links. A link's high bits are its
    /// kind, and the others its target.
    targets: &'a [u32],
}

impl Links<'_> {
    pub fn prefetch(self, synsets: impl Iterator<Item = Synset> + Clone) {
        synsets.clone().for_each(|synset| simd::prefetch(self.starts.address(key(synset))));
        let starts = synsets.filter_map(|synset| self.starts.get(key(synset)));
        starts.for_each(|start| simd::prefetch(self.targets.as_ptr().wrapping_add(start)));
    }

    pub fn from(self, synset: Synset, link: Link) -> impl Iterator<Item = Synset> {
        let own = || {
            let (&len, rest) = self.targets.get(self.starts.get(key(synset))?..)?.split_first()?;
            rest.get(..len as usize)
        };
        let chosen = own()
            .into_iter()
            .flatten()
            .filter(move |&target| target >> Synset::BITS == link as u32);
        chosen.map(|target| Synset(target % (1 << Synset::BITS)))
    }
}
