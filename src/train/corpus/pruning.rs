//! The rules that choose a model's words.

use std::collections::BTreeSet;
use std::ops::Not;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use smart_default::SmartDefault;

use crate::models::vocabulary::Word;
use crate::text::{StopPhrases, Tokenizer, symbols};

/// `drop_common` looks at one word for each so many different ones in the corpus, and at no more than so many. In a
/// small vocabulary every word is common.
const WORDS_FOR_A_COMMON_ONE: u64 = 500;
const MAX_COMMON_WORDS: usize = 50;
/// A common word is in this share of the documents.
const COMMON_SHARE: f64 = 0.2;
/// It is also in this share of the documents that it would reach if it fell at random. A subject's own words crowd
/// into far fewer.
const COMMON_SPREAD: f64 = 0.6;

/// The rules apply in the order of the fields.
#[derive(Clone, Debug, SmartDefault, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Pruning {
    /// They are in lower case, and match in any case. A pipeline has keys of its own that choose them.
    #[schemars(skip)]
    pub stop_words: BTreeSet<String>,
    /// The stop entries of several tokens. They are removed before anything is counted.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "StopPhrases::is_empty")]
    pub stop_phrases: StopPhrases,
    /// Whether symbols such as `%` and `=` are stop words too. Emoji never are.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "Not::not")]
    pub stop_symbols: bool,
    /// Whether numbers such as `1,000` and `19th`, single letters, and clitics such as `'ll` are dropped.
    ///
    /// Default: `true` for `lda` with the `full` stop list, unless `tokenizer` is `whitespace`
    #[serde(skip_serializing_if = "Not::not")]
    pub drop_fragments: bool,
    /// Only the words that occur this often are kept.
    ///
    /// Default: 5, or 1 for `distilled`
    #[default = 5]
    #[schemars(range(min = 1))]
    pub min_count: u64,
    /// Only the words that are in this many documents are kept.
    #[default = 1]
    #[schemars(range(min = 1))]
    pub min_documents: u64,
    /// The words that are in a larger share of the documents are dropped.
    #[default = 1.0]
    #[schemars(range(max = 1), extend("exclusiveMinimum" = 0))]
    pub max_document_share: f64,
    /// This many of the commonest words that are left are dropped.
    pub drop_top: usize,
    /// Whether the few words that are [spread all over this corpus](text.md#common-words) are dropped.
    ///
    /// Default: `true` for `lda` with the `full` stop list, unless `max_document_share` or `drop_top` is given
    #[serde(skip_serializing_if = "Not::not")]
    pub drop_common: bool,
    /// This many of the commonest words after those are kept.
    ///
    /// Default: all, or 100000 for `distilled`
    #[schemars(range(min = 1))]
    pub max_words: Option<usize>,
    /// The words that are neither stop words, nor fragments, nor common, whatever they look like.
    #[schemars(skip)]
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub spared: BTreeSet<String>,
}

impl Pruning {
    pub const NONE: Self = Self {
        stop_words: BTreeSet::new(),
        stop_phrases: StopPhrases(BTreeSet::new()),
        stop_symbols: false,
        drop_fragments: false,
        min_count: 1,
        min_documents: 1,
        max_document_share: 1.0,
        drop_top: 0,
        drop_common: false,
        max_words: None,
        spared: BTreeSet::new(),
    };

    pub fn is_stop_word(&self, word: &str, tokenizer: Tokenizer) -> bool {
        let has_a_rule = !self.stop_words.is_empty() || self.stop_symbols || self.drop_fragments;
        if !has_a_rule || self.spared.contains(word) {
            return false;
        }
        let form = tokenizer.stop_form(word);
        self.stop_words.contains(&form)
            || self.stop_symbols && symbols::is_operator(&form)
            || self.drop_fragments && is_fragment(&form)
    }

    /// How many words have to be known before [`Self::drop_commonest`] can choose.
    pub(super) fn most_words(&self) -> usize {
        let dropped =
            self.drop_top.saturating_add(if self.drop_common { MAX_COMMON_WORDS } else { 0 });
        self.max_words.map_or(usize::MAX, |most| most.saturating_add(dropped))
    }

    pub(super) fn keep_commonest(&self, words: &mut Vec<Word>) {
        if self.most_words() < words.len() {
            words.select_nth_unstable_by(self.most_words(), Word::rank);
            words.truncate(self.most_words());
        }
    }

    /// Applies the last three rules to words that are ranked, and returns those that were too common. The corpus has
    /// so many `documents`, and so many `distinct` words.
    pub(super) fn drop_commonest(
        &self,
        words: &mut Vec<Word>,
        documents: u64,
        distinct: u64,
    ) -> Vec<Word> {
        let mut dropped = Vec::from_iter(words.drain(..self.drop_top.min(words.len())));
        if self.drop_common {
            let few = MAX_COMMON_WORDS.min((distinct / WORDS_FOR_A_COMMON_ONE) as usize);
            let is_common = |word: &mut Word| {
                is_everywhere(word, documents as f64) && !self.spared.contains(&*word.text)
            };
            dropped.extend(words.extract_if(..few.min(words.len() / 10), is_common));
        }
        words.truncate(self.max_words.unwrap_or(usize::MAX));
        dropped
    }
}

fn is_everywhere(word: &Word, documents: f64) -> bool {
    let share = word.documents as f64 / documents;
    let at_random = 1.0 - libm::exp(-(word.count as f64) / documents);
    share >= COMMON_SHARE && share >= COMMON_SPREAD * at_random
}

/// `word` is in lower case. A name such as `5g` is no number, and a single ideograph is a word.
fn is_fragment(word: &str) -> bool {
    let letters = word.chars().filter(|c| c.is_alphabetic()).count();
    let is_number = word.trim_start_matches(['-', '+', '.']).starts_with(char::is_numeric)
        && (letters == 0 || letters <= 2 && word.is_ascii() && word.len() > 2);
    let is_letter = word.chars().count() == 1 && word.starts_with(char::is_lowercase);
    is_number || is_letter || word.starts_with('\'')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_and_scraps_are_fragments_and_short_names_are_not() {
        for word in ["2005", "1,000.5", "-5", "19th", "600m", "1.5bn", "x", "é", "'ll", "٣"] {
            assert!(is_fragment(word), "{word}");
        }
        for word in ["uk", "5g", "co2", "c++", "狗", "😍", "3dfx", "o'brien"] {
            assert!(!is_fragment(word), "{word}");
        }
    }

    #[test]
    fn a_word_is_common_if_it_is_spread_evenly_and_the_limit_on_words_is_still_reached() {
        let word = |text: &str, count, documents| Word { text: text.into(), count, documents };
        let kept = |pruning: Pruning, distinct| {
            let mut words = vec![word("said", 3000, 850), word("film", 2000, 210)];
            words.extend((0..30).map(|number| word(&format!("w{number}"), 50, 50)));
            pruning.keep_commonest(&mut words);
            words.sort_by(Word::rank);
            pruning.drop_commonest(&mut words, 1000, distinct);
            Vec::from_iter(words.into_iter().map(|word| String::from(word.text)))
        };
        let pruning = Pruning { drop_common: true, max_words: Some(2), ..Pruning::NONE };
        assert_eq!(kept(pruning.clone(), 5000), ["film", "w0"]);
        assert_eq!(kept(pruning.clone(), 400), ["said", "film"]);
        assert_eq!(kept(Pruning { spared: ["said".into()].into(), ..pruning }, 5000)[0], "said");
    }
}
