//! What differs between languages in cutting and spelling words.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// A language, by its two letters in ISO 639-1.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Language([u8; 2]);

impl Default for Language {
    fn default() -> Self {
        Self::ENGLISH
    }
}

impl Serialize for Language {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.code().serialize(serializer)
    }
}

/// An artifact has the code. What users write goes through `FromStr`, which knows the names too.
impl<'de> Deserialize<'de> for Language {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let code = String::deserialize(deserializer)?;
        Self::of_code(&code).ok_or_else(|| serde::de::Error::custom("this is no language's code"))
    }
}

impl Language {
    pub const ENGLISH: Self = Self(*b"en");

    pub(super) fn of_code(code: &str) -> Option<Self> {
        let letters: [u8; 2] = code.as_bytes().try_into().ok()?;
        letters.iter().all(u8::is_ascii_lowercase).then_some(Self(letters))
    }

    pub fn code(&self) -> &str {
        str::from_utf8(&self.0).expect("a code has ASCII letters")
    }

    /// The code that libraries have this language's resources under.
    pub(super) fn resource_code(&self) -> &str {
        if matches!(&self.0, b"nb" | b"nn") { "no" } else { self.code() }
    }

    pub fn is_english(&self) -> bool {
        *self == Self::ENGLISH
    }

    /// Whether [`super::Rules::Letters`] takes each two ideographs in a row as a token.
    pub(super) fn has_ideograph_pairs(self) -> bool {
        matches!(&self.0, b"zh" | b"ja")
    }

    /// Whether `I` is the capital of `ı`, and not of `i`.
    #[inline]
    pub(super) fn has_dotless_i(self) -> bool {
        matches!(&self.0, b"tr" | b"az")
    }

    pub fn stemmer(self) -> Option<frostem::Stemmer> {
        frostem::Stemmer::try_from_name(self.resource_code()).ok()
    }

    /// The elided word that `word` starts with, without its apostrophe, and the rest.
    pub(super) fn split_elision(self, word: &str) -> Option<(&str, &str)> {
        let elided: &[&str] = match &self.0 {
            b"fr" => &[
                "c", "d", "j", "l", "m", "n", "s", "t", "qu", "jusqu", "lorsqu", "puisqu", "quoiqu",
            ],
            b"ca" => &["d", "l", "m", "n", "s", "t"],
            b"it" => &[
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
        let (from, to) = match &self.0 {
            b"de" => ('ß', "ss"),
            b"fr" => ('œ', "oe"),
            b"ru" => ('ё', "е"),
            _ => return,
        };
        if word.contains(from) {
            *word = word.replace(from, to);
        }
    }

    /// Words after whose stop no sentence ends, in lower case; and those for which that holds only
    /// before a number, since they are words of their own too. Single letters need no list.
    pub(super) fn abbreviations(self) -> [&'static str; 2] {
        match &self.0 {
            b"en" => [
                "approx apr aug capt cf co col corp dec dept dr feb ft gen gov inc jan jr lt ltd messrs mr mrs ms \
                 mt nov oct pres prof rep rev sen sep sept sgt sr st univ viz vs",
                "art ca ch fig no nos nr pp vol",
            ],
            b"de" => [
                "abb abs abt allg anm bspw bzgl bzw ca dez dipl dr ehem evtl exkl fa feb fr ggf ggü hr hrn ing inkl \
                 insb jh kd lt mio mrd nov nr okt prof sept sog st str tel vgl vs zb zzgl",
                "art aug bd jan kap max min pos",
            ],
            b"fr" => [
                "apr av bd cf déc dr env ex févr janv mgr mlle mm mme nov oct pr st ste tél vs",
                "art chap éd fig no pp sept vol",
            ],
            b"es" => [
                "aprox av avda cf dña dpto dr dra ee ej lic prof sr sra sres srta sta tel ud uds vd vs",
                "art cap fig no núm pág págs vol",
            ],
            b"pl" => ["dr inż mgr np ok prof tj tzw ul św", "art godz nr poz str ust"],
            _ => ["dr prof st vs", "art ca fig no nr vol"],
        }
    }

    /// Whether a number with a stop is an ordinal, as in `3. Oktober`.
    pub(super) fn has_dotted_ordinals(self) -> bool {
        matches!(
            self.resource_code(),
            "de" | "da"
                | "no"
                | "fi"
                | "bs"
                | "cs"
                | "et"
                | "hr"
                | "hu"
                | "is"
                | "lv"
                | "pl"
                | "sk"
                | "sl"
                | "sr"
                | "tr"
        )
    }

    /// The words that negate, spelt as they are after folding.
    pub fn negations(self) -> &'static [&'static str] {
        match &self.0 {
            b"en" => {
                &["not", "no", "never", "cannot", "nothing", "none", "nobody", "neither", "without"]
            }
            b"de" => &[
                "nicht", "nichts", "nie", "niemals", "niemand", "kein", "keine", "keinem",
                "keinen", "keiner", "keines", "ohne", "weder",
            ],
            b"fr" => &["ne", "n", "pas", "non", "jamais", "rien", "aucun", "aucune", "sans", "ni"],
            b"es" => &[
                "no", "nunca", "jamás", "nada", "nadie", "ningún", "ninguna", "ninguno", "sin",
                "ni", "tampoco",
            ],
            b"pl" => &["nie", "nigdy", "nic", "nikt", "bez", "ani", "żaden", "żadna", "żadne"],
            _ => &[],
        }
    }
}
