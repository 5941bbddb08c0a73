//! The keys that choose the stop words of a model or a scorer.

use std::collections::BTreeSet;

use schemars::JsonSchema;
use serde::Deserialize;

use super::field::Text;
use super::keys::NAME_OR_PATH;
use crate::input::files;
use crate::input::lines::Lines;
use crate::run::error::{Result, suggest};
use crate::text::{Language, StopPhrases, Tokenizer, stop_words};

/// A file in which most lines have more words than this lists words with spaces between them, and no phrases.
const USUAL_PHRASE_WORDS: usize = 3;

/// Stop entries, cut as a text is.
#[derive(Default)]
pub struct StopList {
    pub words: BTreeSet<String>,
    pub phrases: StopPhrases,
    /// Whether a list was asked for, even if the language has none.
    pub is_wanted: bool,
    pub is_full: bool,
    /// Says that the language has no built-in list, if that was asked for.
    pub note: Option<String>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct StopWordKeys {
    /// `true` for the list of the text's language, `full` for a longer one, a language's name such as `english`,
    /// `none`, a list of entries, or a file with [an entry on each line](text.md#stop-words). They match in any case.
    ///
    /// Default: `full` for `lda`, `true` for `search` and scorers, else `none`
    #[schemars(extend("format" = NAME_OR_PATH))]
    stop_words: Option<StopWords>,
    /// A list of more stop entries.
    extra_stop_words: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
enum StopWords {
    OfTheLanguage(bool),
    Named(Text),
    Listed(Vec<String>),
}

/// A list that needs no entries from the user.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BuiltIn {
    None,
    Usual,
    Full,
}

impl StopWordKeys {
    /// The entries, as `tokenizer` spells them in lower case. `default` stands for a key that is not given.
    pub fn list(&self, tokenizer: Tokenizer, default: BuiltIn) -> Result<StopList> {
        let mut entries = self.extra_stop_words.clone();
        let mut language = tokenizer.language;
        let (built_in, own) = match &self.stop_words {
            None => (default, None),
            Some(StopWords::OfTheLanguage(true)) => (BuiltIn::Usual, None),
            Some(StopWords::OfTheLanguage(false)) => (BuiltIn::None, None),
            Some(StopWords::Listed(words)) => (BuiltIn::None, Some(words.clone())),
            Some(StopWords::Named(name)) => match (name.as_str(), named_language(name)) {
                ("none", _) => (BuiltIn::None, None),
                ("full", _) if !name.path().is_file() => (BuiltIn::Full, None),
                (_, Some(named)) => {
                    language = named;
                    (BuiltIn::Usual, None)
                }
                _ => (BuiltIn::None, Some(read_file(name, language)?)),
            },
        };
        let mut list = StopList {
            is_wanted: built_in != BuiltIn::None || own.is_some(),
            is_full: built_in == BuiltIn::Full,
            ..StopList::default()
        };
        entries.extend(own.into_iter().flatten());
        let tokenizer = Tokenizer { lowercase: true, ..tokenizer };
        if built_in != BuiltIn::None {
            let usual = stop_words::of(language);
            usual.iter().try_for_each(|word| list.add(word, tokenizer))?;
            // These are not stemmed, or `generally` would take `generation` with it.
            let mut general = stop_words::general(language).filter(|_| built_in == BuiltIn::Full);
            general.try_for_each(|word| list.add(word, Tokenizer { stem: false, ..tokenizer }))?;
            // The published lists have a few sequences, which are not worth a pass over the corpus.
            list.phrases = StopPhrases::default();
            list.note = usual.is_empty().then(|| {
                format!(
                    "there is no built-in stop list for `{}`; name your own in `stop_words`",
                    language.code()
                )
            });
        }
        entries.iter().try_for_each(|entry| list.add(entry, tokenizer))?;
        Ok(list)
    }
}

impl StopList {
    fn add(&mut self, entry: &str, tokenizer: Tokenizer) -> Result<()> {
        // A corpus that others have cut may have the whole entry as one token, as it has the clitic `'s`.
        tokenizer.whole(entry, "", &mut String::new(), &mut |token: &str| {
            _ = self.words.insert(token.to_owned())
        })?;
        match &tokenizer.tokens(entry)?[..] {
            [] => {}
            [_] if entry.starts_with(['\'', '’']) => {}
            [token] => _ = self.words.insert(token.clone()),
            tokens => _ = self.phrases.0.insert(tokens.join(" ")),
        }
        Ok(())
    }
}

/// The language of this name, unless a file is meant.
fn named_language(text: &Text) -> Option<Language> {
    let name = text.as_str();
    // `no` is more likely meant as none than as Norwegian, and `de_stop.txt` is no language with a region.
    let may_be_language =
        name == "english" || name != "no" && !name.contains(['.', '/']) && !text.path().is_file();
    name.parse().ok().filter(|_| may_be_language)
}

fn read_file(text: &Text, language: Language) -> Result<Vec<String>> {
    let name = text.as_str();
    let path = text.path();
    if !path.is_file() {
        let error = text.locate(files::missing(&path));
        let remedy = suggest(name, ["english", "german", "french", "spanish", "full", "none"])
            + " (or name another language or a file, or write a list of words)";
        return Err(if name.contains(['.', '/']) { error } else { error.remedy(remedy) });
    }
    let mut lines = Lines::open(&path)?;
    let mut entries = Vec::new();
    while let Some(line) = lines.read()? {
        let listed = without_comment(&line).split([',', ';', '\t']).map(str::trim);
        entries.extend(listed.filter(|entry| !entry.is_empty()).map(str::to_owned));
    }
    let lengths = entries.iter().map(|entry| entry.split_whitespace().count());
    let long = lengths.clone().filter(|&len| len > USUAL_PHRASE_WORDS).count();
    let is_spaced_list =
        2 * long > entries.len() && lengths.sum::<usize>() > 1 + USUAL_PHRASE_WORDS;
    let built_in = stop_words::of(language);
    let separate = |entry: &String| {
        let words = Vec::from_iter(entry.split_whitespace().map(str::to_owned));
        let are_stop_words = words.iter().all(|word| built_in.contains(&word.to_lowercase()));
        if is_spaced_list || are_stop_words { words } else { vec![entry.clone()] }
    };
    Ok(entries.iter().flat_map(separate).collect())
}

/// A `|` starts a comment, and so does a `#` that is no part of a name such as `C#`.
fn without_comment(line: &str) -> &str {
    let is_in_name = |at: usize| {
        line[..at].rsplit([' ', ',', ';', '\t']).next().is_some_and(|name| name.len() == 1)
    };
    let mut marks = line.match_indices(['#', '|']);
    let start = marks.find(|&(at, mark)| mark == "|" || !is_in_name(at));
    &line[..start.map_or(line.len(), |(at, _)| at)]
}
