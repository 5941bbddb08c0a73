//! Cuts the scripts that have no spaces between their words, with ICU: Chinese and Japanese by its dictionary,
//! and the others by its small networks, which keep names and loanwords whole where a dictionary would shred them.

use crate::run::error::Result;

/// A longer run is cut a part at a time, since the segmenter's time grows with the square of a run's length.
#[cfg(feature = "dictionaries")]
const WINDOW: usize = 1 << 10;

/// These make a noun of the word after them, as `-ing` and `-ness` do, but ICU takes them as words.
#[cfg(feature = "dictionaries")]
const THAI_PREFIXES: [&str; 2] = ["การ", "ความ"];

/// Whether this is a Han character, which says about as much as a syllable or a short word.
pub fn is_ideograph(c: char) -> bool {
    matches!(c, '々'..='〇' | '\u{3400}'..='\u{4dbf}' | '\u{4e00}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{323af}')
}

/// Whether this is a letter or a mark of Chinese, Japanese, Thai, Lao, Burmese or Khmer.
pub fn is_unspaced(c: char) -> bool {
    if c < 'ก' {
        return false;
    }
    let is_kana =
        matches!(c, 'ぁ'..='\u{309a}' | 'ゝ'..='ゟ' | 'ァ'..='ヺ' | 'ー'..='ヿ' | 'ｦ'..='ﾟ');
    let is_thai_or_lao =
        matches!(c, 'ก'..='\u{e3a}' | 'เ'..='\u{e4e}' | 'ກ'..='\u{ece}' | 'ໜ'..='ໟ');
    let is_burmese_or_khmer = matches!(c, 'က'..='ဿ' | 'ၐ'..='\u{108f}' | 'ក'..='\u{17d3}');
    is_ideograph(c) || is_kana || is_thai_or_lao || is_burmese_or_khmer
}

/// Hands over the words of a run of such characters.
#[cfg(feature = "dictionaries")]
pub fn cut(mut run: &str, mut take: impl FnMut(&str)) -> Result<()> {
    let segmenter = icu_segmenter::WordSegmenter::new_auto(Default::default());
    while !run.is_empty() {
        let window = &run[..run.floor_char_boundary(WINDOW)];
        let mut start = 0;
        for end in segmenter.segment_str(window).skip(1) {
            if THAI_PREFIXES.contains(&&window[start..end]) && end < window.len() {
                continue;
            }
            take(&window[start..end]);
            start = end;
            // The last words of a window may go on beyond it, so they are left to the next.
            if window.len() < run.len() && end > WINDOW * 3 / 4 {
                break;
            }
        }
        run = &run[start..];
    }
    Ok(())
}

#[cfg(not(feature = "dictionaries"))]
pub fn cut(run: &str, mut take: impl FnMut(&str)) -> Result<()> {
    if run.chars().count() > 1 {
        let problem = "this text has a script without spaces, such as Chinese or Thai, and this build has no dictionaries";
        let remedy = "turn on the feature `dictionaries` of semspace";
        return Err(crate::run::error::Error::usage(problem).remedy(remedy));
    }
    take(run);
    Ok(())
}
