//! The general path of the tokenizer: which characters make a word, and its normal form.

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfkc_quick};
use unicode_properties::{GeneralCategory, UnicodeGeneralCategory};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Letter,
    Digit,
    /// Han and Hiragana, which are written without spaces: each character is a token.
    Ideograph,
    /// An accent, which belongs to the character before it.
    Mark,
    /// A soft hyphen or the like, which is dropped without ending the word.
    Invisible,
    Apostrophe,
    Other,
}

pub fn class(c: char) -> Class {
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
            Class::Ideograph
        }
        '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}' => Class::Ideograph,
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
pub fn read_word(text: &str, word: &mut String) -> usize {
    let mut last = Class::Other;
    for (offset, c) in text.char_indices() {
        let next = || text[offset + c.len_utf8()..].chars().next().map_or(Class::Other, class);
        match (last, class(c)) {
            (_, Class::Invisible) => {}
            (_, Class::Mark) => word.push(c),
            (Class::Ideograph, _) => return offset,
            (Class::Other, this) | (_, this @ (Class::Letter | Class::Digit)) => {
                word.push(c);
                last = this;
            }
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
                is_word |= matches!(class, Class::Letter | Class::Digit | Class::Ideograph);
                word.push(c);
            }
        }
    }
    is_word
}

/// A word as the tokenizer spells it when it folds case.
pub fn fold(word: &str) -> String {
    let mut word = word.to_owned();
    normalize(&mut word, true);
    word
}

pub fn capitalize(word: &str) -> String {
    let mut rest = word.chars();
    rest.next().into_iter().flat_map(char::to_uppercase).chain(rest).collect()
}

/// NFKC, and lower case if `fold`.
pub fn normalize(word: &mut String, fold: bool) {
    if !word.is_ascii() && is_nfkc_quick(word.chars()) != IsNormalized::Yes {
        // A few ligatures expand to several words.
        *word = word.nfkc().filter(|c| !c.is_whitespace()).collect();
    }
    if !fold {
        return;
    }
    word.make_ascii_lowercase();
    if word.chars().any(|c| !c.is_ascii() && (c == 'ς' || !c.is_lowercase())) {
        let lower = word.chars().flat_map(char::to_lowercase);
        *word = lower.map(|c| if c == 'ς' { 'σ' } else { c }).collect();
    }
}
