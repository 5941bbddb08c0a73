//! What the models see of a word's spelling, as hashes.

use crate::store::lookup::{EMPTY, hash, join};

pub const APOSTROPHES: [char; 4] = ['‘', '’', 'ʼ', '´'];

/// A character in lower case, with typographic marks as their plain twins.
#[inline(always)]
pub fn plain(c: char) -> char {
    match c {
        ..='\x7f' => c.to_ascii_lowercase(),
        _ if APOSTROPHES.contains(&c) => '\'',
        '“' | '”' | '„' => '"',
        '‐' | '‑' | '–' | '—' => '-',
        '…' => '.',
        _ => c.to_lowercase().next().unwrap_or(c),
    }
}

/// `A`, `a` or `0` for capitals, other letters and digits. Other ASCII stands for itself, and all
/// else is `*`.
#[inline(always)]
pub fn kind(c: char) -> char {
    match c {
        'a'..='z' => 'a',
        'A'..='Z' => 'A',
        '0'..='9' => '0',
        ..='\x7f' => c,
        _ if c.is_uppercase() => 'A',
        _ if plain(c).is_ascii() => plain(c),
        _ if c.is_alphabetic() => 'a',
        _ if c.is_numeric() => '0',
        _ => '*',
    }
}

pub const SUFFIXES: usize = 6;

#[derive(Clone, Copy, Debug, Default)]
pub struct Traits {
    pub exact: u64,
    /// The hash of the word in [`plain`] characters. The prefixes and suffixes are in those too.
    pub word: u64,
    pub prefixes: [u64; 4],
    /// The hashes of the word's last character, of its last two, and so on.
    pub suffixes: [u64; SUFFIXES],
    /// The hash of the [`kind`]s of the word's characters, with each run cut to two.
    pub shape: u64,
    /// The kind of its first character.
    pub initial: u64,
}

impl Traits {
    #[inline]
    pub fn of(form: &str) -> Self {
        let mut traits = Self { exact: EMPTY, word: EMPTY, shape: EMPTY, ..Self::default() };
        let mut before = ['\0'; 2];
        for (index, c) in form.chars().enumerate() {
            traits.exact = join(traits.exact, c.into());
            traits.word = join(traits.word, plain(c).into());
            if let Some(prefix) = traits.prefixes.get_mut(index) {
                *prefix = traits.word;
            }
            if before != [kind(c); 2] {
                traits.shape = join(traits.shape, kind(c).into());
            }
            before = [before[1], kind(c)];
        }
        let mut suffix = EMPTY;
        let mut backwards = form.chars().rev().map(plain);
        for slot in &mut traits.suffixes {
            suffix = join(suffix, backwards.next().map_or(0, u64::from));
            *slot = suffix;
        }
        Self { initial: form.chars().next().map_or(0, |c| kind(c).into()), ..traits }
    }
}

/// The hash that [`Traits::word`] holds, without the other traits.
#[inline]
pub fn word(form: &str) -> u64 {
    hash(form.chars().map(plain))
}

/// Hashes several values into one feature.
macro_rules! all {
    ($first:expr $(, $next:expr)*) => {{
        let hash = $first;
        $(let hash = $crate::store::lookup::join(hash, $next);)*
        hash
    }};
}
pub(super) use all;
