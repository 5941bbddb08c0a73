//! From lines to a sentence.

use super::{Multiword, Sentence, Word, says_no_space};
use crate::run::error::{Error, Result};

impl<'a> Sentence<'a> {
    /// Reads the lines between two blank ones. `line` is the number of the first.
    pub fn parse(block: &'a str, line: u64) -> Result<Self> {
        let mut sentence = Self::default();
        // The last range, while its words are to come, and where it ends.
        let mut multiword = None;
        let mut token_end = 0;
        let mut is_glued = false;
        for (text, number) in block.lines().zip(line..).filter(|(text, _)| !text.trim().is_empty())
        {
            if text.starts_with('#') {
                sentence.comments.push(text);
                continue;
            }
            let all @ [id, form, .., misc] =
                word_columns(text.trim_end_matches(' ')).ok_or_else(|| {
                    let count = text.split('\t').count();
                    fault(format!("this line has {count} columns, not 10"), number)
                })?;
            if form.is_empty() {
                return Err(fault("this word is empty".to_owned(), number));
            }
            let next = sentence.words.len() + 1;
            if id.contains('.') {
                sentence.empty_nodes.push((next - 1, text));
                continue;
            }
            let (first, last) = id.split_once('-').unwrap_or((id, id));
            let last = last.parse().ok().filter(|&last| last >= next && first.parse() == Ok(next));
            let Some(last) =
                last.filter(|&last| !id.contains('-') || last > next && next > token_end)
            else {
                return Err(fault(format!("word {next} was expected"), number));
            };
            if next > token_end {
                token_end = last;
                is_glued = says_no_space(misc);
            }
            if id.contains('-') {
                multiword = Some(Multiword { form, words: last - next + 1, misc: known(misc) });
            } else {
                let multiword = multiword.take();
                let is_glued = is_glued && next == token_end;
                sentence.words.push(Word {
                    multiword,
                    is_glued,
                    ..word(all).map_err(|problem| fault(problem, number))?
                });
            }
        }
        let heads = sentence.words.iter().filter_map(|word| word.head);
        let furthest = heads.map(|head| head as usize).max().unwrap_or(0).max(token_end);
        if furthest > sentence.words.len() || sentence.words.is_empty() {
            return Err(fault(format!("this sentence has no word {}", furthest.max(1)), line));
        }
        sentence.words.shrink_to_fit();
        Ok(sentence)
    }

    /// Whether some lines are more than blanks and comments.
    pub fn is_in(block: &str) -> bool {
        block.lines().any(|line| !line.trim().is_empty() && !line.starts_with('#'))
    }

    /// The sentences of a text that is known to be well formed.
    pub fn all_of(text: &'a str) -> Result<Vec<Self>> {
        let mut rest = text.as_bytes();
        let mut sentences = Vec::new();
        while let Some(len) = block_len(rest, true) {
            let block = &text[text.len() - rest.len()..][..len];
            if Self::is_in(block) {
                sentences.push(Self::parse(block, 1)?);
            }
            rest = &rest[len..];
        }
        Ok(sentences)
    }
}

fn fault(problem: String, line: u64) -> Error {
    Error::data(problem).line(line).remedy(
        "mend it; CoNLL-U has ten columns with tabs between, and a blank line after a sentence",
    )
}

fn known(column: &str) -> &str {
    if column == "_" { "" } else { column }
}

fn word(all: [&str; 10]) -> Result<Word<'_>, String> {
    let [_, _, lemma, upos, xpos, features, head, relation, enhanced, misc] = all.map(known);
    let head = match head {
        "" => None,
        _ => Some(head.parse().map_err(|_| "the head is no number".to_owned())?),
    };
    let lemma = lemma.into();
    let misc = misc.into();
    Ok(Word { lemma, upos, xpos, features, head, relation, enhanced, misc, ..Word::new(all[1]) })
}

/// The length in bytes of the lines up to and including the next blank one.
pub fn block_len(bytes: &[u8], is_all: bool) -> Option<usize> {
    let mut start = 0;
    let is_blank =
        |&end: &usize| bytes[std::mem::replace(&mut start, end)..end].trim_ascii_start().is_empty();
    let end = memchr::memchr_iter(b'\n', bytes).map(|offset| offset + 1).find(is_blank);
    end.or((is_all && !bytes.is_empty()).then_some(bytes.len()))
}

/// The ten columns of a word. CoNLL-U Plus has more after them.
#[inline]
pub fn word_columns(line: &str) -> Option<[&str; 10]> {
    columns(line).or_else(|| columns(&line[..line.match_indices('\t').nth(9)?.0]))
}

/// The tab-separated fields of a line, if there are exactly `N`.
#[inline]
pub fn columns<const N: usize>(line: &str) -> Option<[&str; N]> {
    let mut fields = [""; N];
    let mut count = 0;
    let mut start = 0;
    for (offset, _) in line.bytes().enumerate().filter(|&(_, byte)| byte == b'\t') {
        *fields.get_mut(count)? = &line[start..offset];
        count += 1;
        start = offset + 1;
    }
    *fields.get_mut(count)? = &line[start..];
    (count + 1 == N).then_some(fields)
}
