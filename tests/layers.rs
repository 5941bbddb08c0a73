//! A folder of `src` uses only those below it. `docs/architecture.md` says what each is for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

/// From the top down.
const LAYERS: [&str; 19] = [
    "python",
    "cli",
    "export",
    "experiments",
    "build",
    "config",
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

/// The file of the module that has this item, such as `src/build/plan.rs` for `src/build/plan/Plan`.
fn file_of(item: &Path) -> PathBuf {
    let candidates = item.ancestors().flat_map(|it| [it.with_extension("rs"), it.join("mod.rs")]);
    candidates.into_iter().find(|file| file.is_file()).unwrap_or_default()
}

/// The files that this one imports from, or declares as its modules. Its tests are left out.
fn imports(file: &Path) -> BTreeSet<PathBuf> {
    let source = fs::read_to_string(file).unwrap();
    let source = source.split("#[cfg(test)]\nmod tests {").next().unwrap();
    let module = file.with_extension("");
    let module = if module.ends_with("mod") { module.parent().unwrap() } else { &module };
    let declared = Regex::new(r"mod (\w+);").unwrap();
    let mut items = Vec::from_iter(declared.captures_iter(source).map(|it| module.join(&it[1])));
    let path = Regex::new(r"\b((?:crate|super|self)::(?:\w+::)*)(\{[^;]*|\w+)").unwrap();
    for found in path.captures_iter(source) {
        let start =
            found[1].split_terminator("::").fold(module.to_owned(), |at, name| match name {
                "crate" => "src".into(),
                "super" => at.parent().unwrap().into(),
                "self" => at,
                _ => at.join(name),
            });
        let names = found[2].split(',').map(|name| name.trim_matches(['{', '}', ' ', '\n']));
        items.extend(names.filter(|it| !it.is_empty()).map(|it| start.join(it.replace("::", "/"))));
    }
    items.iter().map(|item| file_of(item)).filter(|other| other != file).collect()
}

#[test]
fn the_files_of_a_build_have_no_circle_of_imports() {
    let folders = ["src/experiments", "src/build", "src/config"];
    let files = folders.iter().flat_map(|folder| files_below(Path::new(folder)));
    let files = files.filter(|file| !file.ends_with("tests.rs") && !file.ends_with("reference.rs"));
    let mut left = BTreeMap::from_iter(files.map(|file| (file.clone(), imports(&file))));
    assert!(left[Path::new("src/build/request.rs")].contains(Path::new("src/build/plan.rs")));

    // A file is in no circle if it imports none of the others, or if none of them imports it.
    while let Some(free) = left.keys().find(|file| {
        let is_imported = left.values().any(|imports| imports.contains(*file));
        !is_imported || !left[*file].iter().any(|other| left.contains_key(other))
    }) {
        left.remove(&free.clone());
    }
    assert_eq!(Vec::from_iter(left.keys()), Vec::<&PathBuf>::new());
}
