//! Tells the line breaks that only wrap a paragraph from those that end a sentence or a heading.
//!
//! A program that wraps text fills each line, wherever its sentences end. So a block is taken as wrapped if its lines
//! are full, and break within sentences. Each block is judged alone, so the text around it changes nothing.

use std::borrow::Cow;

use super::sentences::{self, CLOSERS, OPENERS};
use super::{Language, hyphens, unspaced};

const MIN_WIDTH: usize = 20;
/// Narrower lines are taken as wrapped only if one of them clearly breaks within a sentence.
const USUAL_WIDTH: usize = 30;
const MAX_WIDTH: usize = 160;
/// With their capital, these English words start a sentence even where no stop comes before them.
const SENTENCE_STARTS: [&str; 14] = [
    "A", "An", "The", "This", "That", "These", "There", "It", "He", "She", "They", "We", "In",
    "Two",
];

/// What a line break seems to be, by the words on either side.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Break {
    WithinSentence,
    Unclear,
    BetweenSentences,
}

/// The text with each wrapped paragraph on one line.
pub fn unwrap(text: &str, language: Language) -> String {
    let lines = Vec::from_iter(text.lines());
    let mut unwrapped = String::with_capacity(text.len() + 1);
    for block in lines.chunk_by(|a, b| !a.trim().is_empty() && !b.trim().is_empty()) {
        paragraphs(block, language).for_each(|(_, paragraph)| unwrapped.extend([&paragraph, "\n"]));
    }
    unwrapped.pop();
    unwrapped
}

/// The paragraphs of a block that has no blank line, each with the index of its first line.
pub fn paragraphs<'a>(
    lines: &[&'a str],
    language: Language,
) -> impl Iterator<Item = (usize, Cow<'a, str>)> {
    let wraps = wrapping_breaks_by_item(lines, language);
    let mut rest = lines.iter().copied().enumerate().peekable();
    std::iter::from_fn(move || {
        let (first, line) = rest.next()?;
        let mut paragraph = Cow::Borrowed(line);
        while let Some((_, next)) = rest.next_if(|&(index, next)| {
            wraps.get(index - 1) == Some(&true) || hyphens::breaks_word(lines[index - 1], next)
        }) {
            append(paragraph.to_mut(), next.trim_start(), language);
        }
        Some((first, paragraph))
    })
}

/// Continues a paragraph with its next line.
pub fn append(paragraph: &mut String, line: &str, language: Language) {
    paragraph.truncate(paragraph.trim_end().len());
    // Each line of a quoted paragraph repeats its marks.
    let line = if paragraph.starts_with('>') { line.trim_start_matches(['>', ' ']) } else { line };
    let end =
        &paragraph[paragraph.floor_char_boundary(paragraph.len().saturating_sub(MAX_WIDTH))..];
    if hyphens::breaks_word(end, line) {
        if hyphens::is_added(end, line, language) {
            paragraph.pop();
        }
    } else if !(end.ends_with(is_wide) && line.starts_with(is_wide)) {
        paragraph.push(' ');
    }
    paragraph.push_str(line);
}

/// Whether a character is Chinese or Japanese. It takes two columns, and a line may break on either side of it.
fn is_wide(c: char) -> bool {
    matches!(c, '\u{3000}'..='\u{30ff}' | '\u{ff01}'..='\u{ff60}') || unspaced::is_ideograph(c)
}

fn columns(text: &str) -> usize {
    if text.is_ascii() {
        text.len()
    } else {
        text.chars().map(|c| 1 + usize::from(is_wide(c))).sum()
    }
}

/// The width that the lines were wrapped at, if they were. A tenth of them may be wider, as an address can be.
fn width(widths: &[usize]) -> usize {
    let mut widths = widths.to_vec();
    let rank = widths.len() - 1 - widths.len() / 10;
    *widths.select_nth_unstable(rank).1
}

/// For each break, whether it only wraps. Each item of a list is judged alone, and so is the text before the list.
fn wrapping_breaks_by_item(lines: &[&str], language: Language) -> Vec<bool> {
    let is_item = |line: &&str| {
        ["- ", "* ", "•"].iter().any(|mark| line.trim_ascii_start().starts_with(mark))
    };
    // A single dash at the start of a line may just as well be within a sentence.
    if lines.iter().copied().filter(is_item).nth(1).is_none() {
        return wrapping_breaks(lines, language).unwrap_or_default();
    }
    let of_item = |item: &[&str]| {
        let mut wraps = wrapping_breaks(item, language).unwrap_or_default();
        wraps.resize(item.len(), false);
        wraps
    };
    lines.chunk_by(|_, next| !is_item(next)).flat_map(of_item).collect()
}

/// For each break, whether it only wraps. None if the block is not wrapped.
fn wrapping_breaks(lines: &[&str], language: Language) -> Option<Vec<bool>> {
    let is_too_wide = |line: &&&str| {
        line.len() > MAX_WIDTH && line.contains(' ') && columns(line.trim_end()) > MAX_WIDTH
    };
    if lines.len() < 2 || lines.iter().filter(is_too_wide).nth(lines.len() / 10).is_some() {
        return None;
    }
    let widths = Vec::from_iter(lines.iter().map(|line| columns(line.trim_end())));
    // A word that is wider than the page has a line to itself, and tells nothing of the page.
    let is_one_word = |line: &str| !line.trim().contains(|c: char| c == ' ' || is_wide(c));
    let of_words = lines.iter().zip(&widths).filter(|(line, _)| !is_one_word(line));
    let of_words = Vec::from_iter(of_words.map(|(_, &width)| width));
    let page = width(Some(&of_words).filter(|widths| !widths.is_empty())?);
    if page > MAX_WIDTH {
        return None;
    }

    // How far each line would reach with the first word of the next.
    let reach = |index: usize| {
        let next = lines[index + 1].trim_start();
        let word = next.split(|c: char| c == ' ' || is_wide(c)).next().unwrap_or_default();
        let reach =
            widths[index] + 1 + columns(word).max(usize::from(next.starts_with(is_wide)) * 2);
        // A whole paragraph on one line was not wrapped, whatever the lines around it were.
        if is_too_wide(&&lines[index]) { 0 } else { reach }
    };
    let reaches = Vec::from_iter((0..lines.len() - 1).map(reach));
    let are_all_full = reaches.iter().all(|&reach| reach > page);
    // People, and programs that balance their lines, leave more room.
    let is_nearly_full = |reach: usize| 5 * reach > 4 * page;
    let is_open =
        |line: &str| !line.trim_end().trim_end_matches(CLOSERS).ends_with(sentences::is_terminator);
    let open = Vec::from_iter(
        lines.iter().zip(&reaches).map(|(line, &reach)| is_nearly_full(reach) && is_open(line)),
    );
    let are_mostly_open = 2 * open.iter().filter(|&&is_open| is_open).count() >= open.len();
    // A mail has short lines around its paragraph.
    let has_run = open.windows(2).any(|two| two == [true, true]);
    if !(are_all_full || are_mostly_open || has_run)
        || reaches.iter().all(|&reach| reach <= MIN_WIDTH)
    {
        return None;
    }

    let evidence = Evidence::of(lines, language);
    let nearly_full = |kind: Break| {
        let breaks = evidence.breaks.iter().zip(&reaches);
        breaks.filter(|&(&own, &reach)| own == kind && is_nearly_full(reach)).count()
    };
    let is_clear = nearly_full(Break::WithinSentence) > 0;
    let is_likely = are_all_full
        && nearly_full(Break::Unclear) > 0
        && reaches.iter().any(|&reach| reach > USUAL_WIDTH);
    if !is_clear && !is_likely || evidence.suggests_sentences(lines, are_all_full, language) {
        return None;
    }
    let is_sure = are_all_full && (is_clear || evidence.inner_ends > 0);
    let wraps = |(&reach, &kind): (&usize, &Break)| {
        is_sure || is_nearly_full(reach) && kind != Break::BetweenSentences
    };
    Some(reaches.iter().zip(&evidence.breaks).map(wraps).collect())
}

/// What the words and the punctuation of a block say of its line breaks.
struct Evidence {
    breaks: Vec<Break>,
    starts_in_lower_case: bool,
    /// How many sentences end within a line.
    inner_ends: usize,
}

impl Evidence {
    fn of(lines: &[&str], language: Language) -> Self {
        let first_letter = lines[0].chars().find(|c| c.is_alphabetic());
        let has_capitals = first_letter.is_some_and(char::is_uppercase);
        let starts_in_lower_case = first_letter.is_some_and(char::is_lowercase);
        let inner_ends = |line: &&str| match starts_in_lower_case {
            true => line.trim_end().matches(". ").count(),
            false => sentences::split(language, line.trim_end(), true).count().saturating_sub(1),
        };
        Self {
            breaks: lines
                .windows(2)
                .map(|pair| judge(pair[0], pair[1], has_capitals, language))
                .collect(),
            starts_in_lower_case,
            inner_ends: lines.iter().map(inner_ends).sum(),
        }
    }

    /// Whether lines of about one length are sentences that were typed carelessly, as captions and chat messages are.
    fn suggests_sentences(&self, lines: &[&str], are_all_full: bool, language: Language) -> bool {
        // Text without punctuation has nothing but its line breaks to end its sentences.
        let is_punctuation = |c| sentences::is_terminator(c) || ",;:，、".contains(c);
        if !lines.iter().any(|line| line.contains(is_punctuation)) {
            return true;
        }
        let mut ends = 0;
        let mut careless = 0;
        for (pair, &kind) in lines.windows(2).zip(&self.breaks) {
            let line = pair[0].trim_end();
            let lacks_stop = line.ends_with(char::is_alphanumeric);
            let is_heading = lacks_stop && line.len() < USUAL_WIDTH;
            let is_end = kind == Break::BetweenSentences && !is_heading;
            let has_full_stop = line.strip_suffix('.').is_some_and(|line| {
                !line.ends_with('.') && sentences::ends_sentence(language, line, '.', " A")
            });
            ends += usize::from(is_end);
            careless += usize::from(
                is_end && lacks_stop || has_full_stop && pair[1].starts_with(char::is_lowercase),
            );
        }
        let within = self.breaks.iter().filter(|&&kind| kind == Break::WithinSentence).count();
        let last = lines[lines.len() - 1].trim_end();
        let lacks_last_stop = if self.starts_in_lower_case {
            !last.ends_with('.')
        } else {
            last.ends_with(char::is_alphanumeric)
        };
        let is_one_sentence = are_all_full && within == self.breaks.len();
        if self.inner_ends == 0 && (careless > 0 || lacks_last_stop && !is_one_sentence) {
            return true;
        }
        // In wrapped prose, few sentences end just where a line does.
        careless > 1 && 2 * careless > self.breaks.len()
            || !are_all_full && ends > self.inner_ends + within / 2
    }
}

/// `has_capitals` says whether the block starts its sentences with capitals.
fn judge(line: &str, next: &str, has_capitals: bool, language: Language) -> Break {
    let line = line.trim_end().trim_end_matches(CLOSERS);
    let next = next.trim_start().trim_start_matches(['>', ' ']).trim_start_matches(OPENERS);
    let goes_on_in_lower_case = has_capitals && next.starts_with(char::is_lowercase);
    let Some((at, last)) = line.char_indices().next_back() else { return Break::Unclear };
    if goes_on_in_lower_case || matches!(last, ',' | ';' | '，' | '、') {
        Break::WithinSentence
    } else if sentences::is_terminator(last) {
        // What follows is left out of it, so that only an abbreviation keeps the sentence open.
        let after = if next.starts_with(|c: char| c.is_ascii_digit()) { " 1" } else { " A" };
        let ends = sentences::ends_sentence(language, &line[..at], last, after);
        if ends { Break::BetweenSentences } else { Break::Unclear }
    } else if last != ':' && SENTENCE_STARTS.contains(&next.split(' ').next().unwrap_or_default()) {
        Break::BetweenSentences
    } else {
        Break::Unclear
    }
}

#[cfg(test)]
mod tests {
    fn unwrap(text: &str) -> String {
        super::unwrap(text, Default::default())
    }

    #[test]
    fn wrapped_lines_are_joined_and_a_heading_stays_apart() {
        let wrapped = "The Garden\nIt was late when the gardener came to see\nMr. Hale about the hedge, which had grown\nwild.\n\nHe left.";
        assert_eq!(
            unwrap(wrapped),
            "The Garden\nIt was late when the gardener came to see Mr. Hale about the hedge, which had grown wild.\n\nHe left."
        );
        let before_a_list = "Please bring these things to the meeting,\nas we agreed when we talked on the phone:\n- a pen\n- the keys";
        assert_eq!(unwrap(before_a_list), before_a_list.replacen('\n', " ", 1));
        for text in [
            "Thank you for your help with the printer on the\nsecond floor, it works again",
            "the rain came. it fell on the town and the hills.\nthen it stopped. the sun came out and dried the\nstreets.",
        ] {
            assert_eq!(unwrap(text), text.replace('\n', " "));
        }
        let mail = "Hi team,\nthe printer on the third floor has been jamming\nsince Monday. Could you send somebody to look at\nit today?\nThanks,\nAnna";
        assert_eq!(unwrap(mail), mail.replace("jamming\n", "jamming ").replace("at\n", "at "));
        assert_eq!(
            unwrap("> The printer on the third floor has been\n> jamming."),
            "> The printer on the third floor has been jamming."
        );
        assert_eq!(unwrap(&"ab-\n".repeat(100_000)).len(), 200_001);
        assert_eq!(
            unwrap("我们今天去了图书馆，在那里看到了叙利\n亚的地图。"),
            "我们今天去了图书馆，在那里看到了叙利亚的地图。"
        );
    }

    #[test]
    fn lines_that_are_sentences_or_items_stay_apart() {
        for text in [
            "The first sentence of the block ends here.\nThe second one is about as long as it is.\nSo is the third.",
            "the first sentence of the block ends here.\nthe second one is about as long as it is.\nso is the third.",
            "the cat sat on the mat all day long today\nthe dog ran to the park and back home\nthe end",
            "A man is playing a guitar on a small stage\nA dog runs.",
            "A desk with a lamp, a keyboard and a mouse\na keyboard and a screen on a wooden desk\nA view of a desk that has been tidied.",
            "the meeting was moved to friday, please tell all\nthe printer on floor two is broken again today\ncan someone send me the report?",
            "Shopping\nBread and butter\nMilk\nEggs, six",
            "- the first item of a list, which is long\n- the second item of a list, also long\n- the third",
        ] {
            assert_eq!(unwrap(text), text);
        }
    }

    #[test]
    fn a_hyphen_at_the_end_of_a_line_is_dropped_unless_it_is_the_words_own() {
        for (text, expected) in [
            ("for irri-\ngation", "for irrigation"),
            ("for irri\u{ad}\r\n  gation", "for irrigation"),
            ("FOR IRRI-\nGATION", "FOR IRRIGATION"),
            ("a well-\nknown and self-\nish man", "a well-known and selfish man"),
            ("her mother-\nin-law by e-\nmail", "her mother-in-law by e-mail"),
            ("Ein-\nund Ausgang", "Ein-\nund Ausgang"),
            ("type AB-\ntype A+", "type AB-\ntype A+"),
            ("covid-\n19", "covid-\n19"),
        ] {
            assert_eq!(unwrap(text), expected);
        }
    }
}
