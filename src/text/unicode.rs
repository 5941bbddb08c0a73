//! The general path of the tokenizer: which characters make a word, and its normal form.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

use super::{Rules, unspaced};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Letter,
    Digit,
    /// A character of a script that is written without spaces.
    Unspaced,
    /// A superscript or subscript digit.
    SmallDigit,
    /// An accent, which belongs to the character before it.
    Mark,
    /// A soft hyphen or the like, which is dropped without ending the word.
    Invisible,
    Apostrophe,
    Other,
}

/// The class of a character under these rules.
#[inline]
pub fn class_under(rules: Rules, c: char) -> Class {
    match c {
        '²' | '³' | '¹' | '⁰' | '⁴'..='⁹' | '₀'..='₉' if rules != Rules::Letters => {
            Class::SmallDigit
        }
        '\u{e00}'.. if rules != Rules::Letters && unspaced::is_unspaced(c) => Class::Unspaced,
        _ => class(c),
    }
}

fn class(c: char) -> Class {
    use GeneralCategory::*;
    match c {
        'a'..='z' | 'A'..='Z' | 'À'..='Ö' | 'Ø'..='ö' | 'ø'..='ʯ' | 'Ѐ'..='ҁ' => {
            Class::Letter
        }
        '0'..='9' => Class::Digit,
        '\'' | '’' | 'ʼ' | '‘' => Class::Apostrophe,
        '\0'..='\x7f' | '\u{200b}' => Class::Other,
        '\u{fe00}'..='\u{fe0f}' => Class::Invisible,
        '\u{3041}'..='\u{3096}' | '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' => {
            Class::Unspaced
        }
        '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}' => Class::Unspaced,
        _ => match c.general_category() {
            UppercaseLetter | LowercaseLetter | TitlecaseLetter | ModifierLetter | OtherLetter
            | LetterNumber => Class::Letter,
            DecimalNumber => Class::Digit,
            NonspacingMark | SpacingMark => Class::Mark,
            Format => Class::Invisible,
            _ => Class::Other,
        },
    }
}

/// Copies the word that `text` starts with into `word`, and returns the bytes that it took up.
/// An apostrophe before a letter, an underscore, and a point or comma between digits stay inside.
pub fn read_word(rules: Rules, text: &str, word: &mut String) -> usize {
    let class = |c| class_under(rules, c);
    let mut last = Class::Other;
    for (offset, c) in text.char_indices() {
        let next = || text[offset + c.len_utf8()..].chars().next().map_or(Class::Other, class);
        match (last, class(c)) {
            (_, Class::Invisible) => {}
            (_, Class::Mark) => word.push(c),
            (Class::Unspaced, _) => return offset,
            (Class::Other, this) | (_, this @ (Class::Letter | Class::Digit)) => {
                word.push(c);
                last = this;
            }
            // `m²` is one word, but `10²` is not the number 102.
            (Class::Letter, Class::SmallDigit) => word.push(c),
            (_, Class::Apostrophe) if next() == Class::Letter => word.push('\''),
            // Europarl writes `minute' s`.
            (_, Class::Apostrophe) if is_split_clitic(&text[offset + c.len_utf8()..]) => {
                word.push_str("'s");
                return offset + c.len_utf8() + " s".len();
            }
            _ if c == '_' && matches!(next(), Class::Letter | Class::Digit) => word.push(c),
            (Class::Digit, _) if matches!(c, '.' | ',') && next() == Class::Digit => word.push(c),
            _ => return offset,
        }
    }
    text.len()
}

fn is_split_clitic(rest: &str) -> bool {
    let is_apart = |next: char| next.is_whitespace() || ",.;:!?)".contains(next);
    rest.strip_prefix(" s").is_some_and(|rest| rest.chars().next().is_none_or(is_apart))
}

/// Copies a token that was cut by others, and says whether it has a letter or a digit.
pub fn copy_token(token: &str, word: &mut String) -> bool {
    let mut is_word = false;
    word.clear();
    for c in token.trim().chars() {
        match class(c) {
            Class::Invisible => {}
            Class::Apostrophe => word.push('\''),
            _ if c.is_whitespace() || c.is_control() => word.push('_'),
            class => {
                is_word |= matches!(class, Class::Letter | Class::Digit | Class::Unspaced);
                word.push(c);
            }
        }
    }
    is_word
}

/// A word in its normal form and in lower case, by the rules that no language changes.
pub fn fold(word: &str) -> String {
    let mut word = word.to_owned();
    compose(&mut word);
    lower(&mut word);
    word
}

pub fn capitalize(word: &str) -> String {
    let mut rest = word.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
}

/// Gives a word Unicode's normal form NFKC.
pub fn compose(word: &mut String) {
    if !word.is_ascii() && is_nfkc_quick(word.chars()) != IsNormalized::Yes {
        // A few ligatures expand to several words.
        *word = word.nfkc().filter(|c| !c.is_whitespace()).collect();
    }
}

pub fn lower(word: &mut String) {
    word.make_ascii_lowercase();
    if word.chars().any(|c| !c.is_ascii() && (c == 'ς' || !c.is_lowercase())) {
        let lower = word.chars().flat_map(char::to_lowercase);
        *word = lower.map(|c| if c == 'ς' { 'σ' } else { c }).collect();
    }
}

/// Drops what Arabic and Hebrew write only at times: the vowel marks, and the stroke that stretches a word. Also
/// joins the vowel `am` of Thai and Lao again, which NFKC takes apart.
pub fn unify_marks(word: &mut String) {
    let is_optional = |c: char| {
        c == 'ـ'
            || matches!(c, '\u{591}'..='\u{6ff}')
                && c.general_category() == GeneralCategory::NonspacingMark
    };
    // These are the first bytes of the scripts from Hebrew to Lao.
    if !word.bytes().any(|byte| (0xd6..=0xe0).contains(&byte)) {
        return;
    }
    word.retain(|c| !is_optional(c));
    if word.contains(['\u{e4d}', '\u{ecd}']) {
        *word = word.replace("\u{e4d}\u{e32}", "\u{e33}").replace("\u{ecd}\u{eb2}", "\u{eb3}");
    }
}
