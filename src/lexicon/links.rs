//! The links between WordNet's synsets that tell how near two words are.

use super::wordnet::Synset;
use crate::math::simd;
use crate::run::error::Result;
use crate::store::lookup::{self, Lookup};
use crate::store::{Container, Section};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    Hypernym = 0,
    /// Of the same stem in another part of speech, or an adjective and its attribute.
    Derived = 1,
    Antonym = 2,
}

pub fn key(synset: Synset) -> u64 {
    lookup::join(lookup::EMPTY, synset.0.into())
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
