//! CoNLL-U with all its columns: what an annotator learns from, and what it writes.

use std::borrow::Cow;
use std::fmt::{self, Write};
use std::path::PathBuf;

use super::corpus::{Tagged, columns};
use super::lines::Lines;
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;

const NO_SPACE: &str = "SpaceAfter=No";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Sentence<'a> {
    /// Whole lines.
    pub comments: Vec<&'a str>,
    pub words: Vec<Word<'a>>,
    /// Whole lines such as `8.1`, each with the number of words before it.
    pub empty_nodes: Vec<(usize, &'a str)>,
}

/// A column that is not known is empty.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Word<'a> {
    pub form: Cow<'a, str>,
    pub lemma: Cow<'a, str>,
    pub upos: &'a str,
    pub xpos: &'a str,
    pub features: &'a str,
    /// Words count from 1, and 0 is the root.
    pub head: Option<u32>,
    pub relation: &'a str,
    pub enhanced: &'a str,
    pub misc: Cow<'a, str>,
    /// Whether the next token follows without a space. It is set on a token's last word.
    pub is_glued: bool,
    /// On the first word of a token that has several, such as `don't`.
    pub multiword: Option<Multiword<'a>>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Multiword<'a> {
    pub form: &'a str,
    pub words: usize,
    pub misc: &'a str,
}

/// A token as it stands in the text, with its one word or more.
pub struct Token<'s, 'a> {
    pub form: &'s str,
    pub words: &'s [Word<'a>],
}

impl<'a> Word<'a> {
    pub fn new(form: impl Into<Cow<'a, str>>) -> Self {
        Self { form: form.into(), ..Self::default() }
    }

    /// The universal tag, or else the specific one.
    pub fn tag(&self) -> &'a str {
        if self.upos.is_empty() { self.xpos } else { self.upos }
    }

    pub fn tagged(&self) -> Tagged<'_> {
        let lemma = if self.lemma.is_empty() { &self.form } else { &self.lemma };
        Tagged { word: &self.form, lemma, tag: self.tag() }
    }

    pub fn add_misc(&mut self, item: impl fmt::Display) {
        let bar = if self.misc.is_empty() { "" } else { "|" };
        self.misc = format!("{}{bar}{item}", self.misc).into();
    }
}

impl Token<'_, '_> {
    pub fn is_glued(&self) -> bool {
        self.words[self.words.len() - 1].is_glued
    }

    /// Whether the token is just its words, end to end. French `au` is not.
    pub fn is_concatenated(&self) -> bool {
        self.words.iter().flat_map(|word| word.form.bytes()).eq(self.form.bytes())
    }
}

fn says_no_space(misc: &str) -> bool {
    misc.split('|').any(|item| item == NO_SPACE)
}

impl<'a> Sentence<'a> {
    /// Reads the lines between two blank ones. `line` is the number of the first.
    pub fn parse(block: &'a str, line: u64) -> Result<Self> {
        let mut sentence = Self::default();
        // The last range, while its words are to come, and where it ends.
        let (mut multiword, mut token_end, mut is_glued) = (None, 0, false);
        for (text, number) in block.lines().zip(line..).filter(|line| !line.0.trim().is_empty()) {
            if text.starts_with('#') {
                sentence.comments.push(text);
                continue;
            }
            let all @ [id, form, .., misc] = columns::<10>(text).ok_or_else(|| {
                let count = text.split('\t').count();
                fault(format!("this line has {count} columns, not 10"), number)
            })?;
            let next = sentence.words.len() + 1;
            if id.contains('.') {
                sentence.empty_nodes.push((next - 1, text));
                continue;
            }
            let (first, last) = id.split_once('-').unwrap_or((id, id));
            let last = last.parse().ok().filter(|&last| last >= next && first.parse() == Ok(next));
            let Some(last) = last.filter(|&last| last == next || next > token_end) else {
                return Err(fault(format!("word {next} was expected, not `{id}`"), number));
            };
            if next > token_end {
                (token_end, is_glued) = (last, says_no_space(misc));
            }
            if id.contains('-') {
                multiword = Some(Multiword { form, words: last - next + 1, misc: known(misc) });
            } else {
                let (multiword, is_glued) = (multiword.take(), is_glued && next == token_end);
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
        Ok(sentence)
    }

    /// The sentences of a text that is known to be well formed.
    pub fn all_of(text: &'a str) -> Result<Vec<Self>> {
        let mut rest = text.as_bytes();
        let mut sentences = Vec::new();
        while let Some(len) = block_len(rest, true) {
            let block = &text[text.len() - rest.len()..][..len];
            sentences
                .extend((!block.trim().is_empty()).then(|| Self::parse(block, 1)).transpose()?);
            rest = &rest[len..];
        }
        Ok(sentences)
    }

    /// The value of a comment such as `# sent_id = 5`. It is empty for a bare `# newdoc`.
    pub fn comment(&self, name: &str) -> Option<&'a str> {
        self.comments.iter().find_map(|comment| {
            let (key, value) = comment[1..].split_once('=').unwrap_or((&comment[1..], ""));
            (key.split_whitespace().next() == Some(name)).then(|| value.trim())
        })
    }

    pub fn tokens(&self) -> impl Iterator<Item = Token<'_, 'a>> {
        let mut rest = &self.words[..];
        std::iter::from_fn(move || {
            let first = rest.first()?;
            let (form, len) =
                first.multiword.map_or((&*first.form, 1), |all| (all.form, all.words));
            Some(Token { form, words: rest.split_off(..len)? })
        })
    }

    /// The tokens with the spaces between them.
    pub fn text(&self) -> String {
        let pieces = self.tokens().flat_map(|t| [t.form, if t.is_glued() { "" } else { " " }]);
        String::from_iter(pieces).trim_end().to_owned()
    }

    /// Whether exactly one word is the root, and every other leads to it.
    pub fn is_tree(&self) -> bool {
        // Each word is marked by the first walk that meets it.
        let mut met_by = vec![0; self.words.len() + 1];
        let leads_to_root = |start: usize| {
            let mut at = start;
            while at != 0 && met_by[at] == 0 {
                met_by[at] = start;
                at = self.words[at - 1].head.map_or(at, |head| head as usize);
            }
            met_by[at] != start
        };
        self.words.iter().filter(|word| word.head == Some(0)).count() == 1
            && (1..=self.words.len()).all(leads_to_root)
    }

    /// Keeps only the comments and how the text is cut.
    pub fn clear_annotation(&mut self) {
        self.empty_nodes.clear();
        for word in &mut self.words {
            let Word { form, misc, is_glued, multiword, .. } = std::mem::take(word);
            *word = Word { form, misc, is_glued, multiword, ..Word::default() };
        }
    }

    /// Writes the lines after the comments, and the blank one.
    pub fn write_words(&self, out: &mut impl Write) -> fmt::Result {
        let (mut nodes, mut id) = (self.empty_nodes.iter().peekable(), 0);
        for token in self.tokens() {
            for word in token.words {
                while let Some((_, line)) = nodes.next_if(|node| node.0 <= id) {
                    writeln!(out, "{line}")?;
                }
                id += 1;
                if let Some(Multiword { form, words, misc }) = word.multiword {
                    write!(out, "{id}-{}\t{form}\t_\t_\t_\t_\t_\t_\t_\t", id + words - 1)?;
                    write_misc(misc, token.is_glued(), out)?;
                }
                write!(out, "{id}\t")?;
                for column in [&word.form, &word.lemma, word.upos, word.xpos, word.features] {
                    write_column(column, '\t', out)?;
                }
                match word.head {
                    Some(head) => write!(out, "{head}\t")?,
                    None => out.write_str("_\t")?,
                }
                write_column(word.relation, '\t', out)?;
                write_column(word.enhanced, '\t', out)?;
                write_misc(&word.misc, word.is_glued && token.words[0].multiword.is_none(), out)?;
            }
        }
        nodes.try_for_each(|(_, line)| writeln!(out, "{line}"))?;
        out.write_char('\n')
    }
}

fn write_column(text: &str, end: char, out: &mut impl Write) -> fmt::Result {
    out.write_str(if text.is_empty() { "_" } else { text })?;
    out.write_char(end)
}

fn write_misc(misc: &str, is_glued: bool, out: &mut impl Write) -> fmt::Result {
    match is_glued && !says_no_space(misc) {
        true => writeln!(out, "{NO_SPACE}{}{misc}", if misc.is_empty() { "" } else { "|" }),
        false => write_column(misc, '\n', out),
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
    if all[1].is_empty() {
        return Err("this word is empty".to_owned());
    }
    let head = (!head.is_empty()).then(|| head.parse().map_err(|_| format!("`{head}` is no head")));
    let (head, lemma, misc) = (head.transpose()?, lemma.into(), misc.into());
    Ok(Word { lemma, upos, xpos, features, head, relation, enhanced, misc, ..Word::new(all[1]) })
}

/// The length of the lines up to the next blank one, and of that.
pub fn block_len(bytes: &[u8], is_all: bool) -> Option<usize> {
    let mut start = 0;
    let is_blank =
        |&end: &usize| bytes[std::mem::replace(&mut start, end)..end].trim_ascii_start().is_empty();
    let end = memchr::memchr_iter(b'\n', bytes).map(|at| at + 1).find(is_blank);
    end.or((is_all && !bytes.is_empty()).then_some(bytes.len()))
}

/// The lines of the next sentence, and the number of the first.
pub fn read_block(lines: &mut Lines) -> Result<Option<(String, u64)>> {
    while let Some(block) = lines.read_record(block_len)? {
        if block.lines().any(|line| !line.trim().is_empty() && !line.starts_with('#')) {
            return Ok(Some((block, lines.number)));
        }
    }
    Ok(None)
}

/// Whole files, held in memory.
pub struct Treebank<'a> {
    blocks: Vec<(&'a PathBuf, String, u64)>,
    /// Files are called by their numbers, since what is learned must not depend on their paths.
    pub ledger: Ledger,
}

impl<'a> Treebank<'a> {
    /// The bytes and the words of some files, or a little more.
    pub fn size(paths: &[PathBuf]) -> Result<(usize, usize)> {
        let (mut bytes, mut words) = (0, 0);
        for path in paths {
            let mut lines = Lines::open(path)?;
            while let Some((block, line)) = read_block(&mut lines)? {
                bytes += block.len();
                words +=
                    Sentence::parse(&block, line).map_err(|error| error.file(path))?.words.len();
            }
        }
        Ok((bytes, words))
    }

    pub fn read(paths: &'a [PathBuf]) -> Result<Self> {
        let (mut blocks, mut ledger) = (Vec::new(), Ledger::default());
        for (path, number) in paths.iter().zip(1..) {
            let (mut lines, before) = (Lines::open(path)?, blocks.len());
            while let Some((block, line)) = read_block(&mut lines)? {
                blocks.push((path, block, line));
            }
            if blocks.len() == before {
                return Err(Error::data("there is no sentence in this treebank")
                    .file(path)
                    .remedy("name a CoNLL-U file"));
            }
            ledger.merge(lines.ledger.in_file(format!("treebank {number}").as_ref()));
        }
        Ok(Self { blocks, ledger })
    }

    pub fn sentences(&self) -> Result<Vec<Sentence<'_>>> {
        let blocks = self.blocks.iter();
        blocks
            .map(|(path, block, line)| Sentence::parse(block, *line).map_err(|e| e.file(path)))
            .collect()
    }
}
