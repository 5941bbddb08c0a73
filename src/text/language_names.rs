//! The codes and names by which users choose a language.

use std::str::FromStr;

use super::Language;

/// Names that ISO 639 does not have in this form.
const OTHER_NAMES: [(&str, &str); 6] = [
    ("deutsch", "de"),
    ("français", "fr"),
    ("español", "es"),
    ("greek", "el"),
    ("farsi", "fa"),
    ("slovene", "sl"),
];

/// Each language's English name in lower case, with its code.
fn names() -> impl Iterator<Item = (String, &'static str)> {
    let standard = isolang::languages().filter_map(|it| Some((it.to_name(), it.to_639_1()?)));
    let without_remark = |name: &str| name.split(" (").next().unwrap_or(name).to_lowercase();
    standard.chain(OTHER_NAMES).map(move |(name, code)| (without_remark(name), code))
}

impl Language {
    /// The language that has this code in ISO 639-3, if it has one in ISO 639-1 too.
    #[cfg(feature = "cli")]
    pub fn of_long_code(code: &str) -> Option<Self> {
        // Mandarin and Iranian Persian have a short code only as parts of Chinese and Persian.
        Self::of_code(match code {
            "cmn" => "zh",
            "pes" => "fa",
            "nob" => "no",
            _ => isolang::Language::from_639_3(code)?.to_639_1()?,
        })
    }
}

impl FromStr for Language {
    type Err = String;

    /// Takes a code, a code with a region such as `pt-BR`, or an English name.
    fn from_str(text: &str) -> Result<Self, String> {
        let text = text.trim().to_lowercase();
        let first_part = text.split(['-', '_']).next().unwrap_or_default();
        let found = names().find(|(name, code)| *name == text || *code == first_part);
        found.and_then(|(_, code)| Self::of_code(code)).ok_or_else(|| {
            let is_near = |name: &String| text.len() > 3 && strsim::osa_distance(name, &text) <= 1;
            let hint = match names().map(|(name, _)| name).find(is_near) {
                Some(name) => format!("did you mean `{name}`?"),
                None => "give its code in ISO 639-1, such as `de` or `ja`".to_owned(),
            };
            format!("`{text}` is not a known language; {hint}")
        })
    }
}
