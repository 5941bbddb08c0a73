//! Snowball stems. A stemmer takes many times as long as the tokenizer, so each thread remembers some.

use std::cell::RefCell;

use super::{Language, Packed};
use crate::store::lookup::join;

const BITS: u32 = 14;

#[derive(Clone, Copy)]
struct Remembered {
    language: Language,
    word: Packed,
    stem: Packed,
}

const EMPTY: Remembered =
    Remembered { language: Language::ENGLISH, word: Packed(0), stem: Packed(0) };

thread_local! {
    static KNOWN: RefCell<Vec<Remembered>> = RefCell::new(vec![EMPTY; 1 << BITS]);
}

pub fn stem(language: Language, word: &mut String) {
    match Packed::new(&word).and_then(|short| of_short(language, short)) {
        Some(stem) => stem.as_str().clone_into(word),
        None => *word = compute(language, word),
    }
}

/// The stem of a short word. None if the stem is too long to pack.
#[inline]
pub fn of_short(language: Language, word: Packed) -> Option<Packed> {
    KNOWN.with_borrow_mut(|known| {
        let hash = join(join(0, word.0 as u64), (word.0 >> 64) as u64);
        let slot = &mut known[(hash >> (64 - BITS)) as usize];
        if slot.language != language || slot.word != word {
            let stem = Packed::new(compute(language, word.as_str()))?;
            *slot = Remembered { language, word, stem };
        }
        Some(slot.stem)
    })
}

fn compute(language: Language, word: &str) -> String {
    let stem = language.stemmer().map(|stemmer| stemmer.stem(word).into_owned());
    stem.filter(|stem| !stem.is_empty() && !word.starts_with('\''))
        .unwrap_or_else(|| word.to_owned())
}
