//! One coarse set of parts of speech for the Universal, Penn, TreeTagger and STTS tags.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "train", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Pos {
    Noun,
    Verb,
    Adjective,
    Adverb,
    Pronoun,
    Determiner,
    Adposition,
    Conjunction,
    Number,
    Other,
}

impl Pos {
    /// The suffixes of `lemma::pos` keys, in the order of the variants.
    pub const SUFFIXES: [&str; 10] =
        ["::n", "::v", "::j", "::r", "::p", "::d", "::i", "::c", "::m", "::x"];

    /// What follows the lemma in a `lemma::pos` key.
    pub fn suffix(self) -> &'static str {
        Self::SUFFIXES[self as usize]
    }

    /// The sets are as coarse as Penn's, which has one tag for prepositions and subordinating
    /// conjunctions, and does not tell auxiliaries from verbs.
    pub fn from_tag(tag: &str, word: &str) -> Option<Self> {
        Some(match tag {
            "NOUN" | "PROPN" | "NN" | "NNS" | "NNP" | "NNPS" | "NP" | "NPS" | "NE" => Self::Noun,
            "AUX" | "MD" => Self::Verb,
            "ADJ" | "JJ" | "JJR" | "JJS" | "ADJA" | "ADJD" => Self::Adjective,
            "ADV" | "RB" | "RBR" | "RBS" | "WRB" | "PAV" | "PROAV" | "PWAV" | "PTKNEG" => {
                Self::Adverb
            }
            "PRON" | "PRP" | "PRP$" | "PP" | "PP$" | "PPZ" | "WP" | "WP$" | "EX" => Self::Pronoun,
            "PPER" | "PRF" | "PPOSAT" | "PPOSS" | "PDS" | "PIS" | "PRELS" | "PWS" => Self::Pronoun,
            "DET" | "DT" | "PDT" | "WDT" | "ART" | "PDAT" | "PIAT" | "PIDAT" | "PRELAT"
            | "PWAT" => Self::Determiner,
            "ADP" | "SCONJ" | "IN" | "IN/that" | "TO" | "RP" | "APPR" | "APPRART" | "APPO"
            | "APZR" => Self::Adposition,
            "KOUS" | "KOUI" | "KOKOM" | "PTKZU" | "PTKVZ" => Self::Adposition,
            "CCONJ" | "CONJ" | "CC" | "KON" => Self::Conjunction,
            "NUM" | "CD" | "CARD" => Self::Number,
            "PART" if word.eq_ignore_ascii_case("to") => Self::Adposition,
            "PART" if ["not", "n't", "n’t"].iter().any(|not| word.eq_ignore_ascii_case(not)) => {
                Self::Adverb
            }
            "PART" | "INTJ" | "SYM" | "PUNCT" | "X" | "POS" | "UH" | "FW" | "LS" | "SENT"
            | "HYPH" | "NFP" | "SPACE" | "_SP" => Self::Other,
            "ADD" | "AFX" | "GW" | "XX" | "FM" | "ITJ" | "XY" | "TRUNC" | "PTKA" | "PTKANT"
            | "-LRB-" | "-RRB-" => Self::Other,
            // TreeTagger's French and Italian tags, which may go on after a colon. French `PRP` comes as `PRP:`.
            _ if tag.starts_with("PRP:") => Self::Adposition,
            _ if let Some(pos) = Self::from_romance_tag(tag) => pos,
            _ => match tag.as_bytes() {
                b"VERB" | [b'V', b'B' | b'V' | b'H' | b'A' | b'M' | b'D', ..] => Self::Verb,
                marks
                    if tag != "_"
                        && !marks.is_empty()
                        && marks.iter().all(u8::is_ascii_punctuation) =>
                {
                    Self::Other
                }
                _ => return None,
            },
        })
    }

    fn from_romance_tag(tag: &str) -> Option<Self> {
        Some(match tag.split(':').next()? {
            "NOM" | "NAM" | "NPR" => Self::Noun,
            "VER" | "VER2" | "AUX" => Self::Verb,
            "ADV" | "NEG" => Self::Adverb,
            "PRO" | "CLI" | "WH" => Self::Pronoun,
            "DET" => Self::Determiner,
            "PRE" | "ARTPRE" => Self::Adposition,
            "CON" | "CHE" => Self::Conjunction,
            "ABR" | "INT" | "PUN" | "PON" | "NOCAT" => Self::Other,
            _ => return None,
        })
    }
}
