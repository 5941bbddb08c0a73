//! WordNet's database files, of version 3.0 or 3.1: `index.noun`, `noun.exc` and their like.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::archive::{ArchiveKind, Member, Members};
use super::lines::Lines;
use super::stream::{Allowance, Stream};
use crate::lexicon::wordnet::{Address, PARTS};
use crate::run::error::{Error, Result};
use crate::run::ledger::Ledger;

pub const HOW_TO_GET: &str = "install it (on Debian or Ubuntu, `apt install wordnet-base`), or name the folder or archive of WordNet 3.0 or 3.1 from wordnet.princeton.edu";

/// Five times what WordNet has, in all files together.
const MAX_BYTES: usize = 32 << 20;
const MAX_EXCEPTION_BYTES: usize = 4 << 20;

/// The indexes and then the lists of exceptions, each in the order of [`PARTS`].
pub fn file_names() -> [String; 8] {
    std::array::from_fn(|index| {
        let (_, part) = PARTS[index % 4];
        if index < 4 { format!("index.{part}") } else { format!("{part}.exc") }
    })
}

#[derive(Default)]
pub struct Database {
    pub version: Option<String>,
    /// Each word with its synsets' offsets, the commonest first.
    pub indexes: [Vec<(String, Vec<u32>)>; 4],
    /// Each irregular form with its bases.
    pub exceptions: [BTreeMap<String, Vec<String>>; 4],
    pub ledger: Ledger,
    /// The bytes read so far of the indexes, and of the lists of exceptions.
    index_bytes: usize,
    exception_bytes: usize,
}

/// The files of synsets, which have their links, in the order of [`PARTS`].
pub fn data_file_names() -> [String; 4] {
    PARTS.map(|(_, part)| format!("data.{part}"))
}

/// Hands `take` each file that `names` lists, with its index there, and returns the index of the first
/// that is missing. `files` is one archive, or those files.
fn each_file(
    files: &[PathBuf],
    names: &[String],
    scratch: &Path,
    take: &mut dyn FnMut(usize, Lines) -> Result<()>,
) -> Result<Option<usize>> {
    let [path] = files else {
        for (index, file) in files.iter().enumerate() {
            take(index, Lines::open(file)?)?;
        }
        return Ok(None);
    };
    let mut seen = vec![false; names.len()];
    let names = names.to_vec();
    let index_of =
        move |member: &str| names.iter().position(|name| Path::new(member).ends_with(name));
    let stream = Stream::open(path, Allowance::ONE_THREAD)?;
    let kind = ArchiveKind::detect(&stream.head).ok_or_else(|| {
        Error::data("this is no tar or zip archive").file(path).remedy(HOW_TO_GET)
    })?;
    let is_listed = index_of.clone();
    let mut members =
        Members::open(kind, stream, Box::new(move |name| is_listed(name).is_some()), scratch)?;
    while let Some(member) = members.next()? {
        if let Member::Chosen(name, bytes) = member
            && let Some(index) = index_of(&name)
            && !seen[index]
        {
            seen[index] = true;
            let name = path.join(name.trim_start_matches('/'));
            take(index, Lines::new(Stream::new(&name, bytes, Allowance::ONE_THREAD)?)?)?;
        }
    }
    Ok(seen.iter().position(|&seen| !seen))
}

impl Database {
    /// Reads the database from one archive, or from the files of [`file_names`].
    pub fn read(files: &[PathBuf], scratch: &Path) -> Result<Self> {
        let mut database = Self::default();
        let names = file_names();
        match each_file(files, &names, scratch, &mut |index, lines| database.add(index, lines))? {
            Some(index) => Err(Error::data(format!("this archive has no `{}`", names[index]))
                .file(&files[0])
                .remedy(HOW_TO_GET)),
            None => Ok(database),
        }
    }

    /// Reads one file. `index` is its index in [`file_names`].
    fn add(&mut self, index: usize, mut lines: Lines) -> Result<()> {
        let is_index = index < 4;
        while let Some(line) = lines.read()? {
            let fields = Vec::from_iter(line.split_ascii_whitespace());
            let fault = |problem: &str| lines.error(problem).remedy(HOW_TO_GET);
            if is_index {
                self.index_bytes += line.len() + 1;
            } else {
                self.exception_bytes += line.len() + 1;
            }
            if self.index_bytes > MAX_BYTES || self.exception_bytes > MAX_EXCEPTION_BYTES {
                return Err(fault("this is far larger than WordNet"));
            }
            // The licence comes first, in lines that start with spaces.
            if line.starts_with("  ") || fields.is_empty() {
                if let [_, "WordNet", version, "Copyright", ..] = fields[..] {
                    self.version = Some(version.to_owned());
                }
            } else if is_index {
                let offsets =
                    offsets(&fields).ok_or_else(|| fault("this is no line of a WordNet index"))?;
                self.indexes[index].push((fields[0].to_owned(), offsets));
            } else if let [form, bases @ ..] = &fields[..]
                && !bases.is_empty()
            {
                let own = self.exceptions[index - 4].entry((*form).to_owned()).or_default();
                own.extend(bases.iter().map(|&base| base.to_owned()));
            } else {
                return Err(fault("this line does not have a form and its base"));
            }
        }
        if is_index && self.indexes[index].is_empty() {
            return Err(Error::data("this index has no word")
                .file(lines.path())
                .remedy(HOW_TO_GET));
        }
        self.ledger.merge(lines.ledger.in_file(file_names()[index].as_ref()));
        Ok(())
    }
}

/// The synsets' offsets in a line of an index. The line has a word, its part of speech, the numbers of
/// its synsets and of its kinds of pointers, those kinds, two more counts, and the offsets.
fn offsets(fields: &[&str]) -> Option<Vec<u32>> {
    let synsets: usize = fields.get(2)?.parse().ok()?;
    let pointers: usize = fields.get(3)?.parse().ok()?;
    let offsets =
        fields.get(pointers.checked_add(6)?..).filter(|offsets| offsets.len() == synsets)?;
    offsets.iter().map(|text| offset(text)).collect()
}

fn offset(text: &str) -> Option<u32> {
    text.parse().ok().filter(|_| text.len() == 8)
}

/// Hands over each synset's pointers: its address, the pointer's symbol, and where it leads.
/// `files` is one archive, or the files of [`data_file_names`].
pub fn pointers(
    files: &[PathBuf],
    scratch: &Path,
    mut take: impl FnMut(Address, &str, Address),
) -> Result<()> {
    let mut read = |part: usize, mut lines: Lines| {
        let mut bytes = 0;
        while let Some(line) = lines.read()? {
            bytes += line.len() + 1;
            if bytes > MAX_BYTES {
                return Err(lines.error("this is far larger than WordNet").remedy(HOW_TO_GET));
            }
            let fields = Vec::from_iter(line.split_ascii_whitespace());
            if !line.starts_with("  ") && !fields.is_empty() {
                synset(part, &fields, &mut take).ok_or_else(|| {
                    lines.error("this is no synset of WordNet").remedy(HOW_TO_GET)
                })?;
            }
        }
        Ok(())
    };
    each_file(files, &data_file_names(), scratch, &mut read).map(drop)
}

/// Hands `take` the pointers in a line of synsets, or returns None if the line is malformed. It has an
/// offset, two more fields, a count and two fields for each word, and a count and four fields for each
/// pointer.
fn synset(
    part: usize,
    fields: &[&str],
    take: &mut dyn FnMut(Address, &str, Address),
) -> Option<()> {
    let words = usize::from(u8::from_str_radix(fields.get(3)?, 16).ok()?);
    let (count, rest) = fields.get(4 + 2 * words..)?.split_first()?;
    for [symbol, target, pos, _] in rest.as_chunks().0.get(..count.parse().ok()?)? {
        let other = ["n", "v", "a", "r"].iter().position(|name| *name == pos.replace('s', "a"))?;
        take((part, offset(fields[0])?), symbol, (other, offset(target)?));
    }
    Some(())
}
