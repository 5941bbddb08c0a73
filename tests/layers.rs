//! A folder of `src` uses only those below it. `docs/architecture.md` says what each is for.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the top down.
const LAYERS: [&str; 17] = [
    "python",
    "cli",
    "export",
    "pipeline",
    "report",
    "release",
    "train",
    "eval",
    "input",
    "scoring",
    "models",
    "annotator",
    "lexicon",
    "text",
    "math",
    "store",
    "run",
];

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_below(&path) } else { vec![path] }).collect()
}

#[test]
fn no_import_runs_up_the_layers() {
    let import = Regex::new(r"(?:crate|super::super)::(\{[^;]*|\w+)").unwrap();
    let mut faults = Vec::new();
    for (depth, layer) in LAYERS.iter().enumerate() {
        let files = files_below(&Path::new("src").join(layer));
        for file in files.iter().filter(|file| file.extension().is_some_and(|it| it == "rs")) {
            let source = fs::read_to_string(file).unwrap();
            let lists = import.captures_iter(&source).map(|found| found.extract::<1>().1[0]);
            let names =
                lists.flat_map(|list| list.split(|c: char| !c.is_alphanumeric() && c != '_'));
            let above = names.filter(|name| LAYERS[..depth].contains(name));
            faults.extend(above.map(|name| format!("{} uses {name}", file.display())));
        }
    }
    assert_eq!(faults, Vec::<String>::new());
}

#[test]
fn every_folder_is_a_layer_and_is_on_the_page() {
    let page = include_str!("../docs/architecture.md");
    let places = LAYERS.map(|layer| page.find(&format!("| `{layer}/` |")).expect(layer));
    assert!(places.is_sorted());
    let folders =
        fs::read_dir("src").unwrap().filter(|entry| entry.as_ref().unwrap().path().is_dir());
    assert_eq!(folders.count(), LAYERS.len());
}
