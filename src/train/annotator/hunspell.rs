//! Compiles a Hunspell dictionary into an artifact.

use std::io::Read;
use std::path::Path;

use spellbook::Dictionary;

use crate::input::encoding;
use crate::lexicon::spelling::{HOW_TO_GET, SECTIONS};
use crate::run::budget::{ByteSize, MIB};
use crate::run::error::{Error, IoContext, Result};
use crate::store::Writer;

const MAX_FILE: usize = 64 * MIB;

/// Stores the `.aff` and the `.dic` file as UTF-8.
pub fn write_dictionary(paths: [&Path; 2], out: &mut Writer) -> Result<()> {
    let refuse =
        |at: usize, problem: String| Error::data(problem).file(paths[at]).remedy(HOW_TO_GET);
    let mut files = [Vec::new(), Vec::new()];
    for (at, bytes) in files.iter_mut().enumerate() {
        let file = std::fs::File::open(paths[at]).cannot("open", paths[at])?;
        if file.take(MAX_FILE as u64).read_to_end(bytes).cannot("read", paths[at])? == MAX_FILE {
            return Err(refuse(at, format!("this is larger than {}", ByteSize(MAX_FILE as u64))));
        }
    }
    let head = String::from_utf8_lossy(&files[0]);
    let label = head
        .lines()
        .find_map(|line| line.trim_start_matches('\u{feff}').strip_prefix("SET"))
        .unwrap_or("latin1");
    let encoding = encoding::by_label(label.trim().trim_start_matches("microsoft-"))
        .map_err(|problem| refuse(0, problem))?;
    if encoding == encoding_rs::UTF_8 && str::from_utf8(&files[0]).is_err() {
        files[0] = with_letters_for_bytes(&files[0]);
    }
    let mut texts = Vec::new();
    for (at, bytes) in files.iter().enumerate() {
        let (text, _, has_errors) = encoding.decode(bytes);
        if has_errors {
            let problem = format!("this is not {}, as the .aff file's `SET` says", encoding.name());
            return Err(refuse(at, problem));
        }
        texts.push(text.into_owned());
    }
    let added_lines = usize::from(has_undeclared_wide_flags(&texts[0]));
    texts[0].insert_str(0, &"FLAG UTF-8\n".repeat(added_lines));
    texts[1] = with_slashes_escaped(&texts[1]);
    Dictionary::new(&texts[0], &texts[1]).map_err(|fault| {
        let is_in_words = fault.source == spellbook::ParseDictionaryErrorSource::Dic;
        let line = fault.line_number.unwrap_or(1).saturating_sub(if is_in_words {
            0
        } else {
            added_lines
        });
        refuse(is_in_words.into(), fault.kind.to_string()).line(line as u64)
    })?;
    for (name, text) in SECTIONS.iter().zip(texts) {
        out.section(name, text.as_bytes())?;
    }
    Ok(())
}

/// An affix file in UTF-8 whose flags are single bytes, as the Hungarian one is, with a letter for each such byte.
fn with_letters_for_bytes(affixes: &[u8]) -> Vec<u8> {
    let letter =
        |&byte: &u8| char::from_u32(u32::from(byte) + if byte.is_ascii() { 0 } else { 0x100 });
    let mut text = String::new();
    for line in affixes.split_inclusive(|&byte| byte == b'\n') {
        // Two flags side by side can be valid UTF-8 by chance.
        if line.starts_with(b"AF ") {
            text.extend(line.iter().filter_map(letter));
            continue;
        }
        for chunk in line.utf8_chunks() {
            text.extend(chunk.valid().chars().chain(chunk.invalid().iter().filter_map(letter)));
        }
    }
    text.into()
}

/// Whether some flags are not ASCII, though the file does not say what its flags are. Each is then one character.
fn has_undeclared_wide_flags(affixes: &str) -> bool {
    let flag = |line| str::strip_prefix(line, "SFX ").or(line.strip_prefix("PFX "))?.chars().next();
    !affixes.lines().any(|line| line.starts_with("FLAG"))
        && affixes.lines().filter_map(flag).any(|it| !it.is_ascii())
}

/// The Danish dictionary puts a word with a slash in quotes, where Hunspell wants a backslash.
fn with_slashes_escaped(words: &str) -> String {
    let escaped =
        |line: &str| match line.trim_end().strip_prefix('"').and_then(|it| it.strip_suffix('"')) {
            Some(word) if word.contains('/') => word.replace('/', "\\/") + "\n",
            _ => line.to_owned(),
        };
    words.split_inclusive('\n').map(escaped).collect()
}
