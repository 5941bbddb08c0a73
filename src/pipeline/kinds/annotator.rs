//! The kind `annotator`, and where its resources are found.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::recipe::merged;
use super::{Given, Recipe};
use crate::annotator::Settings;
use crate::input::files::{Found, How};
use crate::input::wordnet;
use crate::lexicon::spelling;
use crate::pipeline::config::{Field, Input, Table};
use crate::run::error::Result;
use crate::store::Container;
use crate::train::annotator::{self, Extras, training};

/// Where Linux distributions and Homebrew put them.
const WORDNETS: [&str; 4] = [
    "/usr/share/wordnet",
    "/usr/share/wordnet-3.0",
    "/usr/local/WordNet-3.0",
    "/opt/homebrew/opt/wordnet",
];
const DICTIONARIES: [&str; 3] = [
    "/usr/share/hunspell/en_US.dic",
    "/usr/share/myspell/en_US.dic",
    "/Library/Spelling/en_US.dic",
];

pub fn annotator(table: &mut Table, recipe: &mut Recipe) -> Result<()> {
    let treebank = treebank(&table.require("treebank", "\"en_ewt-ud-train.conllu\"")?, "train")?;
    let dev = table.optional("dev", |field| self::treebank(field, "dev"))?.unwrap_or_default();
    let settings = Settings { epochs: table.integer("epochs", 15, 1..=1000)?, seed: recipe.seed };
    let has_parser = table.flag("parser", true)?;
    let wordnet = table.optional("wordnet", wordnet_files)?.unwrap_or_default();
    let dictionary = table.optional("dictionary", dictionary_files)?.unwrap_or_default();
    let abbreviations =
        table.map("abbreviations", |field| match field.key.contains(char::is_whitespace) {
            true => Err(field
                .error("an abbreviation is one token")
                .remedy("leave out the spaces, or the entry")),
            false => field.text().map(str::to_owned),
        })?;

    let synsets = synset_files(&wordnet);
    let (len, has_wordnet) = (treebank.len(), !wordnet.is_empty());
    let own = merged([json!(settings), json!({ "wordnet": has_wordnet })]);
    let need = move |given: &Given| training::tagger_need(&given.files[..len], has_wordnet);
    let step = recipe.any_step(("tagger", 1), &own, need, move |given, out| {
        let (treebank, wordnet) = given.files.split_at(len);
        training::tagger(given.run, treebank, wordnet, settings, out)
    });
    (step.files, step.floats, step.tags_corpora) =
        ([treebank.clone(), wordnet].concat(), false, true);
    if has_parser {
        let need = |given: &Given| training::parser_need(&given.files);
        let step = recipe.any_step(("parser", 1), settings, need, move |given, out| {
            training::parser(
                given.run,
                &given.files,
                &Container::open(given.previous)?,
                settings,
                out,
            )
        });
        (step.files, step.floats) = (treebank, false);
    }

    let rest = json!({ "parser": has_parser, "dictionary": !dictionary.is_empty(), "abbreviations": abbreviations });
    let (all, ends) = (merged([own, rest]), [dev.len(), dev.len() + dictionary.len()]);
    let need = move |given: &Given| {
        let files = &given.files;
        annotator::need(&files[..ends[0]], &files[ends[0]..ends[1]], &files[ends[1]..])
    };
    let step = recipe.any_step(("artifact", 2), all.clone(), need, move |given, out| {
        let (rest, synsets) = given.files.split_at(ends[1]);
        let (dev, dictionary) = rest.split_at(ends[0]);
        let extras = Extras { dev, dictionary, synsets, abbreviations: &abbreviations };
        annotator::write(given.run, given.previous, &extras, all.clone(), out)
    });
    (step.files, step.floats) = ([dev, dictionary, synsets].concat(), false);
    Ok(())
}

/// A folder of Universal Dependencies stands for the files of one `part` alone.
fn treebank(field: &Field, part: &str) -> Result<Vec<Input>> {
    let mut all = Vec::new();
    for item in field.items() {
        let is_folder = item.path().is_ok_and(|(path, base)| base.join(path).is_dir());
        let mut files = Input::all(item)?;
        let is_named = |input: &Input, text: &str| {
            let Input::Local(Found { path, how }) = input else { return true };
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            *how == How::Named || *how == How::Listed && name.contains(text)
        };
        let is_split = ["train", "dev", "test"]
            .iter()
            .any(|part| files.iter().any(|file| is_named(file, &format!("{part}.conll"))));
        let wanted = if !is_folder {
            String::new()
        } else if is_split {
            format!("{part}.conll")
        } else {
            ".conll".to_owned()
        };
        files.retain(|file| is_named(file, &wanted));
        all.extend(files);
    }
    if all.is_empty() {
        let remedy = format!(
            "name a CoNLL-U file, such as en_ewt-ud-{part}.conllu from universaldependencies.org"
        );
        return Err(field.error("there is no such treebank file here").remedy(remedy));
    }
    Ok(all)
}

/// The places that a key stands for: none if it is `false`, and the usual ones if it is `true`.
fn places(field: &Field, usual: &[&str]) -> Result<Vec<PathBuf>> {
    match field.flag() {
        Ok(is_wanted) => Ok(usual.iter().filter(|_| is_wanted).map(PathBuf::from).collect()),
        Err(_) => field.path().map(|(path, base)| vec![base.join(path)]),
    }
}

/// The first of `choices` whose files are all there.
fn first_whole<const N: usize>(
    field: &Field,
    choices: impl Iterator<Item = [PathBuf; N]>,
    how_to_get: &str,
) -> Result<Vec<Input>> {
    let present = |files: &[PathBuf; N]| files.iter().filter(|file| file.is_file()).count();
    let Some(files) = choices.min_by_key(|files| N - present(files)) else { return Ok(Vec::new()) };
    match files.iter().find(|file| !file.is_file()) {
        Some(missing) => Err(field
            .error(format_args!("`{}` does not exist", missing.display()))
            .remedy(how_to_get)),
        None => Ok(files.map(|path| Input::Local(Found { path, how: How::Named })).into()),
    }
}

fn wordnet_files(field: &Field) -> Result<Vec<Input>> {
    let is_archive =
        |(path, base): (&str, &Path)| path.contains("://") || base.join(path).is_file();
    if field.is_table() || field.path().is_ok_and(is_archive) {
        return Ok(vec![Input::one(field.clone())?]);
    }
    let folders = places(field, &WORDNETS)?
        .into_iter()
        .flat_map(|folder| [folder.clone(), folder.join("dict")]);
    first_whole(
        field,
        folders.map(|folder| wordnet::file_names().map(|name| folder.join(name))),
        wordnet::HOW_TO_GET,
    )
}

/// WordNet's archive, or the files of synsets beside its indexes if all are there.
fn synset_files(wordnet: &[Input]) -> Vec<Input> {
    let [Input::Local(index), _, ..] = wordnet else { return wordnet.to_vec() };
    let paths = wordnet::data_file_names().map(|name| index.path.with_file_name(name));
    let is_whole = paths.iter().all(|path| path.is_file());
    let files = paths.into_iter().filter(|_| is_whole);
    files.map(|path| Input::Local(Found { path, how: How::Named })).collect()
}

fn dictionary_files(field: &Field) -> Result<Vec<Input>> {
    let pairs = places(field, &DICTIONARIES)?
        .into_iter()
        .map(|path| ["aff", "dic"].map(|end| path.with_extension(end)));
    first_whole(field, pairs, spelling::HOW_TO_GET)
}
