//! The full forms of English contractions.

use crate::text::conllu::Word;

/// The full forms of a contraction's two words.
pub struct Expansion {
    /// None if the stem is whole already, as `do` is in `don't`.
    pub stem: Option<&'static str>,
    pub clitic: &'static str,
}

/// Expands two tagged words that are written as one. `rest` is the words that follow them.
pub fn contraction(stem: &Word, clitic: &Word, rest: &[Word]) -> Option<Expansion> {
    // The tag tells a clitic from a unit, such as the `m` of `5m`.
    if !matches!(clitic.upos, "AUX" | "VERB" | "PART" | "PRON" | "ADP" | "ADV") {
        return None;
    }
    let letters = |word: &Word| word.form.to_lowercase().replace(['\'', '’', '`'], "");
    let next = rest
        .iter()
        .take(4)
        .find(|word| word.form == "better" || !matches!(word.upos, "ADV" | "PART"));
    let is_next = |forms: &[&str]| next.is_some_and(|next| forms.contains(&&*letters(next)));
    let is_participle = next.is_some_and(|next| matches!(next.xpos, "VBN" | "VBD"));
    let second = match (&*letters(clitic), &*clitic.lemma) {
        ("nt" | "not", _) => "not",
        ("m", _) => "am",
        ("re", _) => "are",
        ("ve", _) => "have",
        ("ll", _) => "will",
        ("d", lemma) if lemma == "have" || is_participle || is_next(&["better"]) => "had",
        ("d", _) => "would",
        ("s", "be") if is_next(&["been", "got", "had"]) => "has",
        ("s", "be") => "is",
        ("s", "have") => "has",
        ("s", "we") => "us",
        ("ta", "of") => "of",
        ("na" | "ta", _) => "to",
        _ => return None,
    };
    let first = match (&*letters(stem), second) {
        ("ca", "not") => Some("can"),
        ("wo", "not") => Some("will"),
        ("sha", "not") => Some("shall"),
        // `ain't` could stand for any of five verbs.
        ("ai", "not") => return None,
        ("gon", "to") => Some("going"),
        ("wan", "to") => Some("want"),
        _ => None,
    };
    Some(Expansion { stem: first, clitic: second })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_follows_a_clitic_tells_which_word_it_is() {
        let word = |text: &'static str| {
            let [form, lemma, upos, xpos] = Vec::from_iter(text.split('/'))[..] else { panic!() };
            Word { lemma: lemma.into(), upos, xpos, ..Word::new(form) }
        };
        for (words, expected) in [
            ("'s/be/AUX/VBZ fun/fun/ADJ/JJ", Some("is")),
            ("’s/be/AUX/VBZ not/not/PART/RB been/be/AUX/VBN", Some("has")),
            ("'s/'s/PART/POS dog/dog/NOUN/NN", None),
            ("'d/would/AUX/MD go/go/VERB/VB", Some("would")),
            ("'d/would/AUX/MD just/just/ADV/RB eaten/eat/VERB/VBN", Some("had")),
            ("m/m/NOUN/NN", None),
        ] {
            let words = Vec::from_iter(words.split(' ').map(word));
            let full = contraction(&Word::new("it"), &words[0], &words[1..]);
            assert_eq!(full.map(|full| full.clitic), expected, "{words:?}");
        }
    }
}
