//! Fields from the path of a document's file, by a pattern such as `{party}/{year}-*.txt`.

use std::str::FromStr;

use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct PathPattern {
    written: String,
    pub names: Vec<String>,
    /// It has a group for each name.
    regex: Regex,
}

impl FromStr for PathPattern {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        let wrong = |problem: &str| format!("{problem}; write it as in {{party}}/{{year}}-*.txt");
        let literal = |text: &str| {
            let text = String::from_iter(text.nfc());
            regex::escape(&text).replace(r"\*\*/", "(?:.*/)?").replace(r"\*", "[^/]*")
        };
        let mut parts = written.trim_start_matches("./").trim_start_matches('/').split('{');
        let mut pattern = format!("(?:^|/){}", literal(parts.next().unwrap_or_default()));
        let mut names = Vec::new();
        for part in parts {
            let (name, after) =
                part.split_once('}').ok_or_else(|| wrong("a brace is not closed"))?;
            if name.trim().is_empty() || names.iter().any(|known| known == name.trim()) {
                return Err(wrong("each pair of braces needs a name of its own"));
            } else if pattern.ends_with("+?)") {
                return Err(wrong("nothing tells where one field ends and the next starts"));
            }
            names.push(name.trim().to_owned());
            pattern += &format!("([^/]+?){}", literal(after));
        }
        if names.is_empty() {
            return Err(wrong("it names no field"));
        }
        // A pattern may leave the extensions out, or end with a folder.
        let end =
            if written.ends_with('/') { "[^/]+$" } else { r"(?:\.[[:alpha:]][[:alnum:]]{0,6})*$" };
        let regex = Regex::new(&(pattern + end)).map_err(|_| wrong("it is too long"))?;
        Ok(Self { written: written.into(), names, regex })
    }
}

impl TryFrom<String> for PathPattern {
    type Error = String;

    fn try_from(written: String) -> Result<Self, String> {
        written.parse()
    }
}

impl From<PathPattern> for String {
    fn from(pattern: PathPattern) -> Self {
        pattern.written
    }
}

impl PathPattern {
    /// None unless the end of the path fits.
    pub fn fields(&self, path: &str) -> Option<Map<String, Value>> {
        let path = String::from_iter(path.nfc());
        let found = self.regex.captures(&path)?;
        let values = found.iter().skip(1).flatten().map(|value| value.as_str().into());
        Some(self.names.iter().cloned().zip(values).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pattern_fits_the_end_of_a_path() {
        for (pattern, path, expected) in [
            ("{party}/{year}.txt", "/a/Whig/1850.txt", Some("Whig 1850")),
            ("{party}/{year}", "/a/Whig/1850.txt.gz", Some("Whig 1850")),
            ("{year}-{name}.txt", "/a-b/1837-van-buren.txt", Some("1837 van-buren")),
            ("{date}_*", "/a/2026.01.31_x.txt", Some("2026.01.31")),
            ("{party}/", "/a/all.zip/Whig/1850.txt", Some("Whig")),
            ("texts/{party}/**/*.txt", "/texts/Whig/a/b/1.txt", Some("Whig")),
            ("{city}.txt", "/Ko\u{308}ln.txt", Some("Köln")),
            ("{year}-{name}.txt", "/a-b/1837.txt", None),
        ] {
            let fields = pattern.parse::<PathPattern>().unwrap().fields(path);
            let joined =
                |all: Map<_, _>| Vec::from_iter(all.values().flat_map(Value::as_str)).join(" ");
            assert_eq!(fields.map(joined).as_deref(), expected, "{pattern}");
        }
        for wrong in ["*.txt", "{year", "{a}{b}", "{a}/{a}", "{}"] {
            assert!(wrong.parse::<PathPattern>().is_err(), "{wrong}");
        }
    }
}
