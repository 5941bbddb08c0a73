//! Tells markup from the `<` of prose, which an HTML parser would take for markup too.

use std::borrow::Cow;
use std::collections::HashSet;
use std::sync::LazyLock;

use regex::{Captures, Regex};

use super::HIDDEN;

/// HTML takes any `<` before a letter for a tag, so it would drop the middle of `x<y holds when z>0`. A tag
/// has to have a likely name, and attributes that look like attributes.
pub const TAG: &str = r#"(?xi-u)
    </? (?: [abipqsu] | [a-z][a-z0-9:_-]+ )
        (?: (?: \s+ (?: [\w:.@-]+ \s*=\s* (?u: "[^"]*" | '[^']*' | [!\#-&(-;=?-~]+ ) | \w+-[\w-]+ | hidden | download ) )* \s* /?
          | \s (?u: (?: [^<>"]* = \s* "[^"]*" )+ [^<>]* ) ) >
  | < (?: div | span | script | style | html | body | table | t[dhr] | img | input | option | select | button | form
        | video | audio | iframe | details | [ou]l | li | [bh]r | section | blockquote ) \s (?u: [^<>]* ) >"#;

/// A tag that the text ends in.
const CUT_TAG: &str = r#"<[a-z]+ \s+ [\w-]+ = ["'] (?u: [^<>\n]* ) \z"#;

static ANY_OPENING: LazyLock<Regex> = LazyLock::new(|| {
    let section = r"<!\[cdata\[ (?<section> (?su: .*? ) ) (?: \]\]> | \z )";
    let declaration = r"<!-- | <!doctype | <!\[ | <\?xml";
    let pattern =
        format!("{TAG} | {CUT_TAG} | {section} | {declaration} | (?<doubtful> <[a-z/!?] )");
    Regex::new(&pattern).expect("the pattern is valid")
});

/// Escapes each `<` that starts no markup, and unwraps XML's character data.
pub fn with_prose_escaped(html: &str) -> Cow<'_, str> {
    let closed = HashSet::<_>::from_iter(html.split("</").skip(1).map(name_at_start));
    let last_end_of_comment = html.rfind("-->");
    ANY_OPENING.replace_all(html, |found: &Captures| {
        if let Some(section) = found.name("section") {
            return with_prose_escaped(&section.as_str().replace("<![", "&lt;![")).into_owned();
        }
        let markup = &found[0];
        let start = found.get_match().start();
        let name = name_at_start(html[start + 1..].trim_start_matches('/'));
        let is_closed = closed.contains(&name);
        let takes_the_rest = HIDDEN.contains(&&*name) || name == "title" || name == "textarea";
        let is_in_a_sentence = html[..start].ends_with([' ', '`', '(', '"', '\'']);
        let is_prose = match markup {
            _ if found.name("doubtful").is_some() => name.len() < 2 || !is_closed,
            "<!--" => is_in_a_sentence && last_end_of_comment < Some(start),
            // XHTML's `<script/>` goes, since HTML would wait for its end.
            _ if takes_the_rest && markup.ends_with("/>") => return " ".into(),
            _ if is_closed || markup.len() != name.len() + 2 => false,
            _ if takes_the_rest => is_in_a_sentence,
            _ => is_capitalized_word(&markup[1..=name.len()]),
        };
        if is_prose { format!("&lt;{}", &markup[1..]) } else { markup.into() }
    })
}

/// The name that a tag starts with, in lower case. It is cut to 64 characters, since no element has
/// a longer one.
fn name_at_start(tag: &str) -> String {
    let name = tag.chars().take(64).take_while(|&c| c.is_ascii_alphanumeric() || ":_-".contains(c));
    name.map(|c| c.to_ascii_lowercase()).collect()
}

/// Whether a name is a word of prose, as in `press <Enter>` and `List<String>`.
fn is_capitalized_word(name: &str) -> bool {
    name.len() > 3
        && name.starts_with(|c: char| c.is_ascii_uppercase())
        && name[1..].bytes().all(|byte| byte.is_ascii_lowercase())
}
