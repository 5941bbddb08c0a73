//! Seed words, which start the first topics.
//!
//! The documents that have them start in their topics, and their own tokens are held there while the topics form.

use foldhash::HashMap;
use rand::RngExt;

use super::counts::Move;
use super::plan::{self, FIRST};
use crate::models::vocabulary::Vocabulary;
use crate::run::error::Result;
use crate::run::random::Stream;

/// The sweeps after the warm-up for which seed words are still held.
pub const HELD_SWEEPS: usize = 50;
/// At the start, a seed word takes about so many of its document's tokens into its topic.
const FOLLOWERS: usize = 10;

/// The topic of each seed word.
#[derive(Default)]
pub struct Seeds {
    topics: HashMap<u32, u16>,
    /// How many topics have seed words.
    seeded: u16,
}

impl Seeds {
    /// `tokens` has the words of each seeded topic. Those that the vocabulary lacks are passed over.
    pub fn new(tokens: &[Vec<String>], vocabulary: &Vocabulary) -> Result<Self> {
        let mut topics = HashMap::default();
        for (own, topic) in tokens.iter().zip(0..) {
            for token in own {
                topics.extend(vocabulary.id(token)?.map(|word| (word.0, topic)));
            }
        }
        Ok(Self { topics, seeded: tokens.len() as u16 })
    }

    pub fn is_empty(&self) -> bool {
        self.topics.is_empty()
    }

    fn topic_of(&self, word: u32) -> Option<u16> {
        self.topics.get(&(word & !FIRST)).copied()
    }

    /// Gives the tokens of a task their first topics, out of `count`.
    pub fn start(&self, words: &[u32], topics: &mut [u16], count: u16, random: &mut Stream) {
        let free = if self.seeded < count { self.seeded..count } else { 0..count };
        for document in plan::documents(words) {
            let words = &words[document.clone()];
            let seeded = Vec::from_iter(words.iter().filter_map(|&word| self.topic_of(word)));
            for (&word, topic) in words.iter().zip(&mut topics[document]) {
                let mut of_a_seed = || {
                    let places = words.len().div_ceil(FOLLOWERS).max(seeded.len());
                    seeded.first().and_then(|_| seeded.get(random.random_range(0..places)).copied())
                };
                let seeded = self.topic_of(word).or_else(&mut of_a_seed);
                *topic = seeded.unwrap_or_else(|| random.random_range(free.clone()));
            }
        }
    }

    /// Puts the seed words of a task that was just drawn back into their topics. Writes the moves from `before` anew,
    /// and returns their number.
    pub fn hold(
        &self,
        words: &[u32],
        before: &[u16],
        topics: &mut [u16],
        moves: &mut [Move],
    ) -> usize {
        let mut moved = 0;
        for ((&word, &from), to) in words.iter().zip(before).zip(topics) {
            *to = self.topic_of(word).unwrap_or(*to);
            moves[moved] = Move { word: word & !FIRST, from, to: *to };
            moved += usize::from(from != *to);
        }
        moved
    }
}
