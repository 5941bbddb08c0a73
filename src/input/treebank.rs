//! Treebanks to learn from or to measure on.

use std::path::PathBuf;

use crate::input::lines::Lines;
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;
use crate::text::conllu::{Sentence, block_len};

/// The lines of one sentence.
struct Block<'a> {
    path: &'a PathBuf,
    text: String,
    first_line: u64,
}

/// The lines of the next sentence, and the number of the first.
fn read_block(lines: &mut Lines) -> Result<Option<(String, u64)>> {
    while let Some(block) = lines.read_record(block_len)? {
        if Sentence::is_in(&block) {
            return Ok(Some((block, lines.number)));
        }
    }
    Ok(None)
}

/// Whole files, held in memory.
pub struct Treebank<'a> {
    blocks: Vec<Block<'a>>,
    /// The repairs that were made. Files are called by their numbers here, since what is learned must
    /// not depend on their paths.
    pub ledger: Ledger,
}

impl<'a> Treebank<'a> {
    /// The bytes and the words of some files. A sentence itself takes as much memory as a word, and
    /// counts as one.
    pub fn size(paths: &[PathBuf]) -> Result<(usize, usize)> {
        let mut bytes = 0;
        let mut words = 0;
        for path in paths {
            let mut lines = Lines::open(path)?;
            while let Some((block, line)) = read_block(&mut lines)? {
                bytes += block.len();
                words += 1 + Sentence::parse(&block, line)
                    .map_err(|error| error.file(path))?
                    .words
                    .len();
            }
        }
        Ok((bytes, words))
    }

    pub fn read(paths: &'a [PathBuf]) -> Result<Self> {
        let mut blocks = Vec::new();
        let mut ledger = Ledger::default();
        for (path, number) in paths.iter().zip(1..) {
            let mut lines = Lines::open(path)?;
            let before = blocks.len();
            while let Some((block, line)) = read_block(&mut lines)? {
                blocks.push(Block { path, text: block, first_line: line });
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
        let mut sentences = Vec::with_capacity(self.blocks.len());
        for Block { path, text, first_line } in &self.blocks {
            sentences.push(Sentence::parse(text, *first_line).map_err(|error| error.file(path))?);
        }
        sentences.iter_mut().for_each(Sentence::take_spaces_from_text);
        Ok(sentences)
    }
}
