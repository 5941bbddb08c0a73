//! The synsets and trigrams by which a word meets others. They follow from the word alone, so those of common words
//! are found only once.

use std::borrow::Cow;
use std::sync::OnceLock;

use crate::lexicon::links::Link;
use crate::lexicon::wordnet::{PARTS, Synset};
use crate::scoring::extractor::Compared;
use crate::scoring::measures::trigrams;
use crate::scoring::text::Token;
use crate::store::lookup;
use crate::text::pos::Pos;
use crate::text::{Rules, is_ideograph};

/// Only the start of a very long word is compared.
const MAX_TRIGRAMS: usize = 40;
/// The memo keeps so many words, and none that is longer than this.
const SLOT_BITS: u32 = 14;
const MAX_KEPT_BYTES: usize = 64;

/// What a synset is to a word.
#[derive(Clone, Copy)]
pub enum Role {
    Sense,
    /// One of its first two senses, in its own part of speech.
    MainSense,
    Derived,
    Parent,
    MainParent,
    MainGrandparent,
    Opposite,
}

/// A bit for each [`Role`].
pub type Roles = u8;

#[derive(Clone)]
pub struct Traces {
    /// Each is listed once.
    pub synsets: Vec<(Synset, Roles)>,
    pub trigrams: Vec<u64>,
    /// With those that are repeated.
    pub trigram_count: usize,
}

impl Traces {
    fn find(pair: &Compared, token: &Token) -> Self {
        let mut synsets = Vec::new();
        add_synsets(pair, token, |synset, role| synsets.push((synset, 1 << role as u8)));
        synsets.sort_unstable();
        synsets.dedup_by(|later, kept| {
            kept.1 |= if later.0 == kept.0 { later.1 } else { 0 };
            later.0 == kept.0
        });
        // An ideograph says as much as three letters do.
        let is_ideographic =
            pair.extractor.design.rules != Rules::Letters && token.lemma.starts_with(is_ideograph);
        let mut trigrams: Vec<u64> = match is_ideographic {
            true => token.lemma.chars().take(MAX_TRIGRAMS).map(u64::from).collect(),
            false => trigrams([&*token.lemma]).take(MAX_TRIGRAMS).collect(),
        };
        let trigram_count = trigrams.len();
        trigrams.sort_unstable();
        trigrams.dedup();
        synsets.shrink_to_fit();
        Self { synsets, trigrams, trigram_count }
    }
}

/// The part of speech in which a token is looked up in WordNet, if it is.
fn open_class(token: &Token) -> Option<Pos> {
    token.pos.filter(|_| token.is_open_class() && token.word.upos != "AUX")
}

fn add_synsets(pair: &Compared, token: &Token, mut add: impl FnMut(Synset, Role)) {
    let Some((wordnet, pos)) = pair.wordnet.zip(open_class(token)) else { return };
    let spellings = &[&*token.lemma, &*token.form][..1 + usize::from(token.form != token.lemma)];
    spellings.iter().for_each(|word| wordnet.prefetch(word));
    let in_any_part = |&word| PARTS.iter().flat_map(move |&(pos, _)| wordnet.synsets(word, pos));
    let senses = Vec::from_iter(spellings.iter().flat_map(in_any_part));
    if senses.is_empty() {
        return;
    } else if let Some(links) = pair.links {
        links.prefetch(senses.iter().copied());
    }
    let linked =
        |synset, link| pair.links.into_iter().flat_map(move |links| links.from(synset, link));
    for &sense in &senses {
        add(sense, Role::Sense);
        linked(sense, Link::Hypernym).for_each(|parent| add(parent, Role::Parent));
    }
    let own = Vec::from_iter(wordnet.synsets(&token.lemma, pos).take(3));
    let main_senses = if own.is_empty() { &senses[..1] } else { &own };
    for (rank, &sense) in main_senses.iter().enumerate() {
        linked(sense, Link::Derived).for_each(|other| add(other, Role::Derived));
        linked(sense, Link::Antonym).for_each(|other| add(other, Role::Opposite));
        if rank < 2 {
            add(sense, Role::MainSense);
            for parent in linked(sense, Link::Hypernym) {
                add(parent, Role::MainParent);
                linked(parent, Link::Hypernym).for_each(|above| add(above, Role::MainGrandparent));
            }
        }
    }
}

struct Entry {
    form: String,
    lemma: String,
    pos: Option<Pos>,
    traces: Traces,
}

/// A word may take any of a few slots, and keeps it for good. Those that come first are likely to be common.
#[derive(Default)]
pub struct TraceMemo(OnceLock<Box<[OnceLock<Box<Entry>>]>>);

impl TraceMemo {
    #[cfg(feature = "train")]
    pub const MEMORY: usize = 500 << SLOT_BITS;

    /// `hash` is one of the token's form.
    pub fn get(&self, pair: &Compared, token: &Token, hash: u64) -> Cow<'_, Traces> {
        let slots = self.0.get_or_init(|| (0..1 << SLOT_BITS).map(|_| OnceLock::new()).collect());
        let (form, lemma, pos) = (&token.form, &token.lemma, open_class(token));
        let find = || Traces::find(pair, token);
        let first = (lookup::join(hash, 0) >> (64 - SLOT_BITS)) as usize;
        let is_kept = form.len() + lemma.len() <= MAX_KEPT_BYTES;
        for slot in slots[first..].iter().take(if is_kept { 3 } else { 0 }) {
            let new = || {
                Box::new(Entry { form: form.clone(), lemma: lemma.clone(), pos, traces: find() })
            };
            let entry = slot.get_or_init(new);
            if (entry.pos, &entry.form, &entry.lemma) == (pos, form, lemma) {
                return Cow::Borrowed(&entry.traces);
            }
        }
        Cow::Owned(find())
    }
}
