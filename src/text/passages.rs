//! Cuts a text into passages of whole sentences.

use super::{Language, excerpt, sentences};

/// Each passage has at most `limit` bytes. Only a sentence that is longer than that is cut between its words.
pub fn of(text: &str, language: Language, limit: usize) -> Vec<&str> {
    let mut passages = Vec::new();
    let mut open = 0..0;
    for sentence in text.lines().flat_map(|line| sentences::split(language, line, true)) {
        let end = sentence.as_ptr().addr() - text.as_ptr().addr() + sentence.len();
        if end - open.start > limit {
            passages.push(&text[open.clone()]);
            open.start = open.end;
        }
        while end - open.start > limit {
            let part = excerpt(&text[open.start..end], limit);
            passages.push(part);
            open.start += part.len();
        }
        open.end = end;
    }
    passages.push(&text[open]);
    passages.into_iter().map(str::trim).filter(|passage| !passage.is_empty()).collect()
}

#[cfg(all(test, feature = "train"))]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn sentences_stay_whole_where_they_fit() {
        let text = "The printer jams. It is new.\nPlease send somebody who knows such machines well today. Thanks.";
        let last = ["Please send somebody who knows such", "machines well today. Thanks."];
        assert_eq!(
            of(text, Language::ENGLISH, 41),
            ["The printer jams. It is new.", last[0], last[1]]
        );
    }

    proptest! {
        #![proptest_config(crate::run::seeded(200))]
        #[test]
        fn no_letter_is_lost_and_no_passage_is_too_long(text in "[aAü字 .\n]{0,400}", limit in 50..90usize) {
            let passages = of(&text, Language::ENGLISH, limit);
            prop_assert!(passages.iter().all(|passage| passage.len() <= limit));
            let letters = |text: &str| String::from_iter(text.chars().filter(|c| c.is_alphabetic()));
            prop_assert_eq!(letters(&passages.concat()), letters(&text));
        }
    }
}
