//! The keys that choose the stop words of a model or a scorer.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::field::Text;
use super::keys::NAME_OR_PATH;
use crate::input::files;
use crate::input::lines::Lines;
use crate::run::error::{Result, suggest};
use crate::text::{self, Language, Tokenizer, stop_words};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StopWordKeys {
    /// `true` for the list of the text's language, a language's name such as `english`, `none`, a list of words,
    /// or a file of words in which `#` or `|` starts a comment. They match in any case.
    ///
    /// Default: `true` for `lda` and scorers, else `none`
    #[schemars(extend("format" = NAME_OR_PATH))]
    stop_words: Option<StopWords>,
    /// A list of more stop words.
    extra_stop_words: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum StopWords {
    OfTheLanguage(bool),
    Named(Text),
    Listed(Vec<String>),
}

impl StopWordKeys {
    /// The words, as `tokenizer` spells them in lower case. `is_usual` says whether the list of its language is
    /// the default.
    pub fn words(&self, tokenizer: Tokenizer, is_usual: bool) -> Result<BTreeSet<String>> {
        let tokenizer = Tokenizer { lowercase: true, ..tokenizer };
        let words = match self.stop_words.as_ref().unwrap_or(&StopWords::OfTheLanguage(is_usual)) {
            StopWords::OfTheLanguage(true) => stop_words::of(tokenizer.language),
            StopWords::OfTheLanguage(false) => Vec::new(),
            StopWords::Named(name) => named_list(name)?,
            StopWords::Listed(words) => words.clone(),
        };
        let mut spelt = BTreeSet::new();
        for word in words.iter().chain(&self.extra_stop_words) {
            // An entry that the tokenizer would split, such as "'s" or "e.g.", is kept as it is.
            spelt.insert(match <[String; 1]>::try_from(tokenizer.tokens(word)?) {
                Ok([token]) if word != "'s" => token,
                _ => text::fold(word),
            });
            // A model that keeps case spells its words without the language's folding.
            if !tokenizer.stem && !word.is_ascii() {
                spelt.insert(text::fold(word));
            }
        }
        Ok(spelt)
    }
}

/// The words of a built-in list, or of a file.
fn named_list(text: &Text) -> Result<Vec<String>> {
    let name = text.as_str();
    let path = text.path();
    // `no` is more likely meant as none than as Norwegian.
    let may_be_language = name == "english" || name != "no" && !path.is_file();
    if name == "none" {
        return Ok(Vec::new());
    } else if may_be_language && let Ok(language) = serde_json::from_value::<Language>(name.into())
    {
        return Ok(stop_words::of(language));
    } else if !path.is_file() {
        let error = text.locate(files::missing(&path));
        let remedy = suggest(name, ["english", "german", "french", "spanish", "none"])
            + " (or name another language or a file, or write a list of words)";
        return Err(if name.contains(['.', '/']) { error } else { error.remedy(remedy) });
    }
    let mut lines = Lines::open(&path)?;
    let mut words = Vec::new();
    while let Some(line) = lines.read()? {
        let entries = line.split(['#', '|']).next().unwrap_or_default();
        let entries = entries.split(|c: char| c.is_whitespace() || matches!(c, ',' | ';'));
        words.extend(entries.filter(|word| !word.is_empty()).map(str::to_owned));
    }
    Ok(words)
}
