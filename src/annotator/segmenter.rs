//! Cuts a sentence into tokens and words as its treebank does.
//!
//! A perceptron decides at each doubtful boundary between two characters. Then a table respells the
//! tokens that cuts cannot explain, such as French `au` for `à le`.

use serde::{Deserialize, Serialize};
use unicode_segmentation::UnicodeSegmentation;

use super::perceptron::{Weights, best};
use super::traits::{self, all, kind, plain};
use crate::store::lookup::{EMPTY, Lookup, join};
use crate::text::conllu::{Multiword, Word};
use crate::text::symbols;

/// The perceptron's classes for the point between two characters: two tokens meet there (0), or
/// nothing does (1), or two words of one token do (2).
pub const TOKENS: usize = 0;
pub const NOTHING: usize = 1;

/// How many characters a feature looks at, at most.
const REACH: usize = 12;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tables {
    /// Whether words often meet between two letters, as in Chinese or Arabic.
    pub cuts_letters: bool,
    /// The words of each token in the lookup.
    pub contractions: Vec<Vec<String>>,
}

#[derive(Clone, Copy)]
pub struct Segmenter<'a> {
    pub tables: &'a Tables,
    pub weights: Weights<'a>,
    pub contractions: Lookup<'a>,
}

/// A character with its accents and modifiers.
#[derive(Clone, Copy, Default)]
pub struct Unit {
    at: usize,
    plain: char,
    kind: char,
}

impl Unit {
    fn is_letter(self) -> bool {
        matches!(self.kind, 'a' | 'A')
    }

    /// Few treebanks have any emoji, so they are made tokens by rule.
    fn is_emoji(self) -> bool {
        matches!(self.plain, '\u{2600}'..='\u{27bf}' | '\u{2b00}'..='\u{2bff}' | '\u{1f000}'..='\u{1faff}')
    }
}

/// The runs of text between spaces, each with the kind of the next one's first character.
pub fn runs(text: &str) -> impl Iterator<Item = (&str, char)> {
    let is_gap =
        |c: char| c.is_whitespace() || c.is_control() || matches!(c, '\u{200b}' | '\u{feff}');
    let mut runs = text.split(is_gap).filter(|run| !run.is_empty()).peekable();
    std::iter::from_fn(move || {
        let run = runs.next()?;
        Some((run, runs.peek().and_then(|next| next.chars().next()).map_or('\0', kind)))
    })
}

/// Finds the cuts in a run of text without spaces. `next` is the kind of the first character after
/// the run. `decide` gets a byte offset with its features, and returns its class. `cut` gets the
/// offset and the class of each cut.
pub fn walk(
    run: &str,
    next: char,
    cuts_letters: bool,
    units: &mut Vec<Unit>,
    mut decide: impl FnMut(usize, &[u64; 24]) -> usize,
    mut cut: impl FnMut(usize, usize),
) {
    if !cuts_letters && run.bytes().all(|byte| byte.is_ascii_alphabetic()) {
        return;
    }
    let unit = |(at, c)| Unit { at, plain: plain(c), kind: kind(c) };
    units.clear();
    if run.is_ascii() {
        units.extend(run.char_indices().map(unit));
    } else {
        let graphemes = run.grapheme_indices(true);
        units.extend(
            graphemes.filter_map(|(at, grapheme)| Some(unit((at, grapheme.chars().next()?)))),
        );
    }
    let is_address = run.contains("://") || run.contains("www.");
    let context = [u64::from(is_address) + 2 * u64::from(run.contains('@')), next.into()];
    let mut start = 0;
    for at in 1..units.len() {
        let before = units[at - 1];
        let after = units[at];
        let is_plainly_inside = before.kind == '0' && after.kind == '0'
            || !cuts_letters
                && before.is_letter()
                && after.is_letter()
                && units.get(at + 1).is_none_or(|unit| unit.kind != '\'');
        let class = if before.is_emoji() || after.is_emoji() {
            TOKENS
        } else if is_plainly_inside {
            NOTHING
        } else {
            decide(after.at, &features(units, start, at, context))
        };
        if class != NOTHING {
            let is_of_words =
                before.is_letter() || units[at..].iter().take(2).any(|unit| unit.is_letter());
            cut(after.at, if is_of_words { class } else { TOKENS });
            start = at;
        }
    }
}

/// The features of a cut before the unit `at`, where the word so far began at `start`.
fn features(units: &[Unit], start: usize, at: usize, [address, next]: [u64; 2]) -> [u64; 24] {
    let unit =
        |offset: isize| units.get(at.wrapping_add_signed(offset)).copied().unwrap_or_default();
    let [a, b, c, d, e, f] = [-3, -2, -1, 0, 1, 2].map(|offset| u64::from(unit(offset).plain));
    let [ka, kb, kc, kd, ke, kf] = [-3, -2, -1, 0, 1, 2].map(|offset| u64::from(unit(offset).kind));
    let text =
        |units: &[Unit]| units.iter().fold(EMPTY, |hash, unit| join(hash, unit.plain.into()));
    let shape = |units: &[Unit]| {
        let runs = units.chunk_by(|a, b| a.kind == b.kind);
        runs.fold(EMPTY, |hash, run| all!(hash, run[0].kind.into(), run.len().min(4) as u64))
    };
    let left = &units[start.max(at.saturating_sub(REACH))..at];
    let right = &units[at..units.len().min(at + REACH)];
    // The letters on each side, beyond the mark that the cut may be about.
    let letters_before =
        units[..at - 1].iter().rev().take(REACH).take_while(|unit| unit.is_letter()).count();
    let letters_after = right[1..].iter().take_while(|unit| unit.is_letter()).count();
    let stem = text(&units[at - 1 - letters_before..at]);
    let ending = text(&right[..=letters_after]);
    let pair = all!(kc, kd);
    let ended = u64::from(start + 1 == at);
    [
        all!(pair, ended),
        all!(c, d),
        all!(b, c, d),
        all!(c, d, e),
        all!(b, c, d, e),
        all!(a, b, c, kd),
        all!(kc, d, e, f),
        all!(kb, pair, ended),
        all!(pair, ke),
        all!(kb, pair, ke, ended),
        all!(ka, kb, pair, ke, kf),
        all!(pair, address),
        all!(pair, ke, address, ended),
        all!(pair, ke, next),
        all!(text(left), kd),
        all!(text(left), kd, ke, next),
        all!(kc, text(right)),
        all!(stem, kd),
        all!(kc, ending),
        all!(stem, ending),
        all!(shape(left), kd, ke),
        all!(shape(left), shape(right), next),
        all!(kc, shape(right)),
        all!(shape(left), shape(right)),
    ]
}

impl<'a> Segmenter<'a> {
    /// Adds the words of one sentence. With `keeps_signs`, `-5` and `C++` stay whole whatever the treebank does.
    pub fn segment(self, text: &'a str, keeps_signs: bool, words: &mut Vec<Word<'a>>) {
        let mut units = Vec::new();
        let mut scores = [0; 16];
        for (run, next) in runs(text) {
            let mut token = 0;
            let mut word = 0;
            let mut first = words.len();
            let mut cut = |at: usize, class: usize| {
                words.push(Word::new(&run[std::mem::replace(&mut word, at)..at]));
                if class == TOKENS {
                    self.end_token(&run[token..at], first, at < run.len(), words);
                    token = at;
                    first = words.len();
                }
            };
            let decide = |offset, features: &_| {
                if keeps_signs && symbols::binds(run, offset) {
                    return NOTHING;
                }
                self.weights.score(features, &mut scores);
                best(0..3, |class| scores[class]).unwrap_or(TOKENS)
            };
            walk(run, next, self.tables.cuts_letters, &mut units, decide, &mut cut);
            cut(run.len(), TOKENS);
        }
    }

    /// Finishes a token, whose words are those from the index `first` on.
    #[inline]
    fn end_token(self, form: &'a str, first: usize, is_glued: bool, words: &mut Vec<Word<'a>>) {
        let known = self.contractions.get(traits::word(form));
        if let Some(parts) = known.and_then(|index| self.tables.contractions.get(index)) {
            words.truncate(first);
            respell(form, parts, words);
        }
        if words.len() > first + 1 {
            words[first].multiword = Some(Multiword { form, words: words.len() - first, misc: "" });
        }
        words.last_mut().expect("a token has a word").is_glued = is_glued;
    }
}

/// Adds the words of a contraction. They keep the token's own letters if they can, and else its
/// first capital.
fn respell<'a>(mut form: &'a str, parts: &'a [String], words: &mut Vec<Word<'a>>) {
    let is_concatenated = parts.iter().flat_map(|part| part.chars()).eq(form.chars().map(plain));
    for (index, part) in parts.iter().enumerate() {
        words.push(if is_concatenated {
            let end =
                form.char_indices().nth(part.chars().count()).map_or(form.len(), |(end, _)| end);
            let (own, rest) = form.split_at(end);
            form = rest;
            Word::new(own)
        } else if index == 0 && form.starts_with(char::is_uppercase) {
            Word::new(crate::text::capitalize(part))
        } else {
            Word::new(part)
        });
    }
}
