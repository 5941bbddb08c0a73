//! What differs between languages in cutting and spelling words.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "train", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Language {
    #[default]
    #[serde(alias = "english")]
    En,
    #[serde(alias = "german", alias = "deutsch")]
    De,
    #[serde(alias = "french", alias = "français")]
    Fr,
    #[serde(alias = "spanish", alias = "español")]
    Es,
    #[serde(alias = "italian")]
    It,
    #[serde(alias = "portuguese")]
    Pt,
    #[serde(alias = "dutch")]
    Nl,
    #[serde(alias = "danish")]
    Da,
    #[serde(alias = "norwegian")]
    No,
    #[serde(alias = "swedish")]
    Sv,
    #[serde(alias = "finnish")]
    Fi,
    #[serde(alias = "russian")]
    Ru,
    #[serde(alias = "chinese")]
    Zh,
    #[serde(alias = "japanese")]
    Ja,
}

impl Language {
    /// The language's code in ISO 639-1.
    pub fn code(self) -> &'static str {
        ["en", "de", "fr", "es", "it", "pt", "nl", "da", "no", "sv", "fi", "ru", "zh", "ja"]
            [self as usize]
    }

    pub fn is_english(&self) -> bool {
        *self == Self::En
    }

    /// Whether words have no spaces between them.
    pub fn is_unspaced(self) -> bool {
        matches!(self, Self::Zh | Self::Ja)
    }

    pub fn stemmer(self) -> Option<frostem::Stemmer> {
        frostem::Stemmer::try_from_name(self.code()).ok()
    }

    /// The elided word that `word` starts with, without its apostrophe, and the rest.
    pub(super) fn split_elision(self, word: &str) -> Option<(&str, &str)> {
        let elided: &[&str] = match self {
            Self::Fr => &[
                "c", "d", "j", "l", "m", "n", "s", "t", "qu", "jusqu", "lorsqu", "puisqu", "quoiqu",
            ],
            Self::It => &[
                "c", "d", "l", "m", "s", "t", "v", "un", "all", "dall", "dell", "nell", "sull",
                "quest", "quell",
            ],
            _ => return None,
        };
        word.split_once('\'')
            .filter(|(first, _)| elided.iter().any(|known| known.eq_ignore_ascii_case(first)))
    }

    /// Joins the spellings that a lower-case word has.
    pub(super) fn fold(self, word: &mut String) {
        let (from, to) = match self {
            Self::De => ('ß', "ss"),
            Self::Fr => ('œ', "oe"),
            Self::Ru => ('ё', "е"),
            _ => return,
        };
        if word.contains(from) {
            *word = word.replace(from, to);
        }
    }

    /// Words after whose stop no sentence ends, in lower case; and those for which that holds only
    /// before a number, since they are words of their own too. Single letters need no list.
    pub(super) fn abbreviations(self) -> [&'static str; 2] {
        match self {
            Self::En => [
                "approx apr aug capt cf co col corp dec dept dr feb ft gen gov inc jan jr lt ltd messrs mr mrs ms \
                 mt nov oct pres prof rep rev sen sep sept sgt sr st univ viz vs",
                "art ca ch fig no nos nr pp vol",
            ],
            Self::De => [
                "abb abs abt allg anm bspw bzgl bzw ca dez dipl dr ehem evtl exkl fa feb fr ggf ggü hr hrn ing inkl \
                 insb jh kd lt mio mrd nov nr okt prof sept sog st str tel vgl vs zb zzgl",
                "art aug bd jan kap max min pos",
            ],
            Self::Fr => [
                "apr av bd cf déc dr env ex févr janv mgr mlle mm mme nov oct pr st ste tél vs",
                "art chap éd fig no pp sept vol",
            ],
            Self::Es => [
                "aprox av avda cf dña dpto dr dra ee ej lic prof sr sra sres srta sta tel ud uds vd vs",
                "art cap fig no núm pág págs vol",
            ],
            _ => ["dr prof st vs", "art ca fig no nr vol"],
        }
    }

    /// Whether a number with a stop is an ordinal, as in `3. Oktober`.
    pub(super) fn has_dotted_ordinals(self) -> bool {
        matches!(self, Self::De | Self::Da | Self::No | Self::Fi)
    }

    /// The words that negate, spelt as they are after folding.
    pub fn negations(self) -> &'static [&'static str] {
        match self {
            Self::En => {
                &["not", "no", "never", "cannot", "nothing", "none", "nobody", "neither", "without"]
            }
            Self::De => &[
                "nicht", "nichts", "nie", "niemals", "niemand", "kein", "keine", "keinem",
                "keinen", "keiner", "keines", "ohne", "weder",
            ],
            Self::Fr => {
                &["ne", "n", "pas", "non", "jamais", "rien", "aucun", "aucune", "sans", "ni"]
            }
            Self::Es => &[
                "no", "nunca", "jamás", "nada", "nadie", "ningún", "ninguna", "ninguno", "sin",
                "ni", "tampoco",
            ],
            _ => &[],
        }
    }
}
