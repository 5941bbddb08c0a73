//! Grows a sample of real text into a corpus of any size, for the scale benchmark.
//!
//! `grow_text SENTENCES TOKENS FILES FOLDER` reads a sentence a line, with one space between tokens.
//!
//! The new text follows the sample, but often jumps to another place where the same word stands, so
//! new pairs of words keep turning up. In place of each rare word it draws one from a tail without end,
//! so the vocabulary keeps growing by Heaps' law.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use rayon::prelude::*;

/// The chance of a jump after each word.
const JUMP: f64 = 0.5;
/// Words past this rank are rare.
const COMMON: usize = 5000;
/// The vocabulary grows as the text's length to this power. It is about this in text from the web.
const HEAPS: f64 = 0.62;
const SENTENCES_A_DOCUMENT: usize = 25;
/// The word that ends every sentence.
const END: usize = 0;

struct Sample<'a> {
    /// The commonest first, after [`END`].
    words: Vec<&'a str>,
    text: Vec<u32>,
    /// Where each word stands in the text.
    positions: Vec<Vec<u32>>,
}

impl<'a> Sample<'a> {
    fn new(sentences: &'a str) -> Self {
        let tokens = || {
            sentences
                .lines()
                .filter(|line| !line.is_empty())
                .flat_map(|line| line.split(' ').chain([""]))
        };
        let mut positions = foldhash::HashMap::<&str, Vec<u32>>::default();
        tokens().zip(0..).for_each(|(token, at)| positions.entry(token).or_default().push(at));
        let mut ranked = Vec::from_iter(positions);
        ranked.sort_by_key(|(word, positions)| {
            (!word.is_empty(), usize::MAX - positions.len(), *word)
        });
        let (words, positions): (Vec<_>, Vec<_>) = ranked.into_iter().unzip();
        let mut text = vec![0; positions.iter().map(Vec::len).sum()];
        for (positions, word) in positions.iter().zip(0..) {
            positions.iter().for_each(|&at| text[at as usize] = word);
        }
        Self { words, text, positions }
    }

    /// The sample's own rare words come first, and then the same with ever longer endings.
    fn spell_rare(&self, random: &mut Xoshiro256PlusPlus, line: &mut Vec<u8>) {
        let rare = &self.words[COMMON..];
        let rank = COMMON as f64 * (1.0 - random.random::<f64>()).powf(HEAPS / (HEAPS - 1.0));
        let rank = rank as usize - COMMON;
        line.extend(rare[rank % rare.len()].bytes());
        let endings = std::iter::successors(Some(rank / rare.len()), |rest| Some(rest / 26));
        line.extend(endings.take_while(|&rest| rest > 0).map(|rest| b'a' + (rest % 26) as u8));
    }

    fn write(&self, seed: u64, tokens: usize, path: &Path) -> io::Result<()> {
        let mut random = Xoshiro256PlusPlus::seed_from_u64(seed);
        let mut out = BufWriter::with_capacity(1 << 20, File::create(path)?);
        let mut at = 0;
        let mut written = 0;
        let mut sentences = 0;
        let mut line = Vec::new();
        while written < tokens || !line.is_empty() {
            let word = self.text[at % self.text.len()] as usize;
            match word {
                END => {
                    sentences += 1;
                    line.pop();
                    line.extend(if sentences % SENTENCES_A_DOCUMENT == 0 {
                        &b"\n\n"[..]
                    } else {
                        b"\n"
                    });
                    out.write_all(&line)?;
                    line.clear();
                }
                1..COMMON => line.extend(self.words[word].bytes()),
                _ => self.spell_rare(&mut random, &mut line),
            }
            if word != END {
                line.push(b' ');
                written += 1;
            }
            if random.random_bool(JUMP) {
                at = self.positions[word][random.random_range(0..self.positions[word].len())]
                    as usize;
            }
            at += 1;
        }
        out.flush()
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let arguments = Vec::from_iter(std::env::args());
    let [_, sentences, tokens, files, folder] = &arguments[..] else {
        return Err("usage: grow_text SENTENCES TOKENS FILES FOLDER".into());
    };
    let sentences = fs::read_to_string(sentences)?;
    let tokens: usize = tokens.parse()?;
    let files: usize = files.parse()?;
    let sample = Sample::new(&sentences);
    if sample.words.len() <= COMMON {
        return Err(format!("the sample needs more than {COMMON} different words").into());
    }
    fs::create_dir_all(folder)?;
    let write = |file| {
        sample.write(file as u64, tokens / files, &Path::new(folder).join(format!("{file:03}.txt")))
    };
    Ok((0..files).into_par_iter().try_for_each(write)?)
}
