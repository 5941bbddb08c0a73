//! WordNet, spelling and short forms, from small files in their formats.

use crate::support::*;
use crate::treebank::*;

const WORDNET: [(&str, &str); 8] = [
    (
        "index.noun",
        "  1 WordNet 3.1 Copyright notice\ndog n 2 1 @ 2 1 00000020 00000010  \ngoose n 1 0 1 0 00000030  \nfox n 1 2 @ ~ 1 0 00000040  \n",
    ),
    ("index.verb", "dog v 1 0 1 0 00000050  \nfollow v 2 0 2 2 00000060 00000050  \n"),
    ("index.adj", "old a 1 0 1 0 00000070  \n"),
    ("index.adv", "well r 1 0 1 0 00000080  \n"),
    ("noun.exc", "geese goose\n"),
    ("verb.exc", "dogged dog\n"),
    ("adj.exc", ""),
    ("adv.exc", "best well\n"),
];

#[test]
fn wordnet_gives_base_forms_and_synsets_in_order_from_a_folder_or_an_archive() {
    let project = project("wordnet = 'wordnet'");
    let mut archive = tar::Builder::new(Vec::new());
    WORDNET.iter().for_each(|(name, text)| project.write(&format!("wordnet/dict/{name}"), text));
    archive.append_dir_all("wn", project.path("wordnet")).unwrap();
    project.write("wn.tar.gz", COMPRESSORS[0](&archive.into_inner().unwrap()));
    project.build("--set model.english.wordnet=wn.tar.gz --out other");
    assert_eq!(project.build("")["artifacts"]["english"]["metrics"]["wordnet"], "3.1");
    assert_eq!(project.artifacts("other/current"), project.artifacts("out/current"));

    project.write("wordnet/dict/index.verb", "dog v 2 0 1 0 00000050\n");
    project.run("build pipeline.toml").fails(3, &["index.verb:1", "WordNet"]);
    let found = annotate(&project, "The dogs followed the geese atte foxes", "--synsets");
    assert_eq!(column(&found, 2), "the dog follow the goose at the fox");
    let synsets = "Base=dog|Synsets=00000020-n,00000010-n Base=follow|Synsets=00000060-v,00000050-v _ Base=goose";
    assert!(column(&found, 9).contains(synsets), "{found}");
    assert_eq!(annotate(&project, &found, "--synsets"), found);
}

#[test]
fn a_misspelt_word_becomes_the_nearest_suggestion_and_of_several_the_longest() {
    let project = project("dictionary = 'small.dic'");
    project.write(
        "small.aff",
        "SET ISO8859-1\nTRY abcdefghijklmnopqrstuvwxyz\nSFX S Y 1\nSFX S 0 s .\n",
    );
    project.write(
        "small.dic",
        b"10\nlab\nour\nlabor\nthe\ncat/S\ncart/S\ncut\nfollow\ngarden/S\ncaf\xe9\n",
    );
    project.build("");
    let found = annotate(&project, "The gardns can't folow x 4wd crt labour café", "--correct");
    assert!(found.contains("# original_text = The gardns can't"), "{found}");
    assert!(found.contains("# text = The gardens can't follow x 4wd cart labor café\n"), "{found}");
    assert!(column(&found, 2).starts_with("the garden can not follow"), "{found}");
    assert!(!annotate(&project, "The cats", "--correct").contains("original"));
    project.write("small.dic", "seven\nthe\n");
    project.run("build pipeline.toml").fails(3, &["small.dic:1"]);
}

#[test]
fn dictionaries_like_the_hungarian_and_the_danish_one_are_read() {
    let project = project("dictionary = 'small.dic'");
    // The flags are single bytes, two of which happen to be valid UTF-8.
    let rules = b"SET UTF-8\n# L\xe1szl\xf3\nTRY abcdefghijklmnopqrstuvwxyz\nAF 1\nAF \xcc\xaf\nSFX \xaf Y 1\nSFX \xaf 0 s .\n";
    project.write("small.aff", rules);
    project.write("small.dic", "3\n\"A/S\"\nthe\ngarden/1\n");
    project.build("");
    let found = annotate(&project, "The gardns", "--correct");
    assert!(found.contains("# text = The gardens\n"), "{found}");
}

#[test]
fn contractions_and_abbreviations_are_written_out() {
    let project = trained("abbreviations = { asap = 'as soon as possible', 'Dr.' = '' }");
    for (text, expected) in [
        ("The dogs can't help the cats.", "The dogs can not help the cats."),
        ("The kings don’t call asap!", "The kings do not call as soon as possible!"),
        ("Asap Mr. King vs. Dr. Duck", "As soon as possible Mister King versus Dr. Duck"),
        ("The cat cannot visit Ships Inc.", "The cat can not visit Ships Incorporated."),
    ] {
        let found = annotate(&project, text, "--expand");
        assert!(found.contains(&format!("# text = {expected}\n")), "{found}");
    }
}

#[test]
fn a_missing_resource_is_reported_before_any_work_with_how_to_get_it() {
    let project = project("");
    for (setting, remedy) in [
        ("wordnet=none", "wordnet-base"),
        ("dictionary=none.dic", "hunspell-en-us"),
        ("treebank=none", "does not exist"),
    ] {
        project
            .run(&format!("build pipeline.toml --set model.english.{setting}"))
            .fails(2, &["none", remedy]);
        assert!(!project.path("out").exists());
    }
    project.build("--set model.english.wordnet=false");
    for (flag, key) in [("--synsets", "`wordnet = true`"), ("--correct", "`dictionary = true`")] {
        project.feed(&format!("annotate out/current/english.ssm - {flag}"), "a").fails(2, &[key]);
    }
}
