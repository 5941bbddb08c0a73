//! Each measure, on pairs small enough to work out by hand.

use serde_json::Value;

use crate::support::*;
use crate::treebank;

const VECTORS: &str = "dog 3 0 0\ncat 0.6 0.8 0\nbird 0 2 0\nfollow 0 0 1\nhelp 0 3 4\nthe 1 1 1\n";

/// Friend and farmer have one commonest synset, king and horse share another, and old opposes small.
const WORDNET: [(&str, &str); 12] = [
    (
        "index.noun",
        "friend n 1 0 1 0 00000010\nfarmer n 2 0 2 0 00000010 00000020\nking n 2 0 2 0 00000030 00000040\nhorse n 1 0 1 0 00000040\nduck n 1 0 1 0 00000050\nbird n 1 0 1 0 00000060\n",
    ),
    ("index.verb", "follow v 1 0 1 0 00000010\n"),
    ("index.adj", "old a 1 0 1 0 00000010\nsmall a 1 0 1 0 00000020\n"),
    ("index.adv", "well r 1 0 1 0 00000010\n"),
    ("data.noun", "  1 A licence\n00000050 05 n 01 duck 0 001 @ 00000060 n 0000 | a bird\n"),
    ("data.adj", "00000010 00 a 01 old 0 001 ! 00000020 s 0101 | aged\n"),
    ("data.verb", ""),
    ("data.adv", ""),
    ("noun.exc", ""),
    ("verb.exc", ""),
    ("adj.exc", ""),
    ("adv.exc", ""),
];

/// With a scorer `all` of these measures.
fn project(measures: &str) -> Project {
    let project = treebank::project(&format!(
        "wordnet = 'wordnet'\n[model.v]\nkind = 'import'\nfile = 'vectors.txt'\n\
         [scorer.all]\nmodels = 'v'\nannotator = 'english'\ntrain = 'pairs.tsv'\nmeasures = {:?}",
        Vec::from_iter(measures.split_whitespace())
    ));
    project.write("vectors.txt", VECTORS);
    WORDNET.iter().for_each(|(name, text)| project.write(&format!("wordnet/{name}"), text));
    project.write("pairs.tsv", labelled(&treebank::generate(40, 2).1, 40, 1.0));
    project
}

fn explain(project: &Project, pair: &str) -> Value {
    project.feed("score out/current/all.ssm - --explain --json", pair).json()
}

#[track_caller]
fn check(project: &Project, pair: &str, expected: &[(&str, f64)]) {
    let found = explain(project, pair);
    for (name, value) in expected {
        assert!(
            (found["measures"][name].as_f64().unwrap() - value).abs() < 1e-5,
            "{name} is not {value}: {found}"
        );
    }
}

#[test]
fn unitors_measures() {
    let project =
        project("lo cds cds_n cds_v sptk_loct sptk_lct sptk_grct length_1 length_2 similarity");
    project.build("");
    // The two trees are (verb (noun (the)) (noun (the))).
    let pair = "The dogs followed the birds.\tThe cat helped the bird!";
    let mu = 0.4;
    let squared = 0.16;
    let kernel = |verbs: f64, nouns: [f64; 4]| {
        let article = mu * squared;
        let nouns = nouns.map(|similarity| mu * similarity * (squared + article));
        let sum: f64 = nouns.iter().sum();
        4.0 * article + sum + mu * verbs * (squared + sum + nouns[0] * nouns[3])
    };
    let own = kernel(1.0, [1.0, 0.0, 0.0, 1.0]) * kernel(1.0, [1.0, 0.8, 0.8, 1.0]);
    let alone = project.feed("score out/current/v.ssm -", pair).numbers()[0];
    let expected = [
        ("lo", 1.0),
        ("cds", (3.0 * 0.6 + 2.0 * 5.8 + 4.0) / (14.0f64 * 50.0).sqrt()),
        ("cds_n", (3.0 * 0.6 + 2.0 * 2.8) / (13.0f64 * 8.2).sqrt()),
        ("cds_v", 0.8),
        ("sptk_loct", kernel(0.8, [0.6, 0.0, 0.8, 1.0]) / own.sqrt()),
        ("length_1", 5.0),
        ("similarity", alone),
    ];
    check(&project, pair, &expected);
    let same = "The dog helped the king.\tThe dog helped the king";
    check(
        &project,
        same,
        &[("sptk_loct", 1.0), ("sptk_lct", 1.0), ("sptk_grct", 1.0), ("lo", 4.0)],
    );
}

#[test]
fn hhus_measures() {
    let project = project("overlap same_words not_same_words rouge bleu centroid");
    project.build("");
    // The commonest synset, any synset, a cosine, and the default for `garden`.
    let pair = "The friends followed the king at the garden.\tThe farmer helped the horses.";
    let overlap = (1.0 + 0.8 + 0.5 + 0.15) / 8.0 + (1.0 + 0.8 + 0.5) / 6.0;
    check(&project, pair, &[("overlap", overlap), ("same_words", 1.0), ("not_same_words", 5.0)]);
    let links = &explain(&project, pair)["alignment"];
    assert!(
        links[0]["first"] == "friends"
            && links[0]["second"] == "farmer"
            && links[0]["similarity"] == 1.0
    );
    // Stop words stay only if both texts would be too short without them.
    check(
        &project,
        "The dog\tThe",
        &[("overlap", (1.0 + 1.0 / 3f64.sqrt()) / 4.0 + 0.5), ("same_words", 1.0)],
    );
    check(&project, "The dog helped\tThe", &[("overlap", 0.0), ("same_words", 0.0)]);

    let expected = [("rouge", 1.0 / 4.0), ("bleu", (3.0f64 / 4.0 * 1.0 / 3.0).sqrt())];
    check(&project, "the dog followed the dog\tthe dog dog dog", &expected);
    check(&project, "the dog bird\tcat", &[("centroid", (1.8 + 1.6) / 13f64.sqrt())]);
}

#[test]
fn hhus_worked_example_gives_2_and_3() {
    let project = project("same_words not_same_words");
    project.build("");
    let conllu = "1 Tim Tim PROPN NNP _ 2 nsubj _ _\n2 plays play VERB VBZ _ 0 root _ _\n\
                  3 the the DET DT _ 4 det _ _\n4 guitar guitar NOUN NN _ 2 obj _ _\n\n\
                  1 Tim Tim PROPN NNP _ 2 nsubj _ _\n2 likes like VERB VBZ _ 0 root _ _\n\
                  3 guitar guitar NOUN NN _ 4 compound _ _\n4 songs song NOUN NNS _ 2 obj _ _\n\n";
    check(&project, &conllu.replace(' ', "\t"), &[("same_words", 2.0), ("not_same_words", 3.0)]);
}

#[test]
fn numbers_negation_antonyms_and_spelling() {
    let project =
        project("numbers number_clash negation antonyms characters bigrams length length_ratio");
    project.build("");
    check(
        &project,
        "two dogs and 9 cats\t2 dogs and nine cats 7",
        &[("numbers", 2f64.ln()), ("number_clash", 0.0)],
    );
    check(
        &project,
        "3 dogs\t4 dogs",
        &[("numbers", 3f64.ln()), ("number_clash", 1.0), ("negation", 0.0)],
    );
    let expected = [
        ("negation", 1.0),
        ("bigrams", 6.0 / 10.0),
        ("length", 13f64.ln()),
        ("length_ratio", 5.0 / 7.0),
    ];
    check(&project, "The dogs don't help the cat.\tThe dog helped the cat.", &expected);
    check(&project, "dog\tdogs", &[("characters", 4.0 / 7.0)]);
    check(&project, "The old dog helped.\tThe small dog helped.", &[("antonyms", 1.0)]);
    check(&project, "The old dog helped.\tThe small dog helped the old cat.", &[("antonyms", 0.0)]);

    project.write("wordnet/data.adj", "00000010 00 a 01 old 0 002 ! 00000020 s 0101 | aged\n");
    project.run("build pipeline.toml").fails(3, &["data.adj:1", "WordNet"]);
}

#[test]
fn words_are_aligned_one_to_one_by_wordnet_and_by_place() {
    let project = project("alignment coverage_min coverage_max");
    project.build("--set scorer.all.train=[] --set scorer.all.models=[]");
    let pair = "The duck followed the king.\tThe bird followed the horse at the river.";
    let line = project.feed("score out/current/all.ssm - --explain", pair).ok();
    // The priors give a hypernym 0.4 and a shared synset 0.8, and two rare words start from -0.1.
    let links = format!(
        "The~The:1.00 duck~bird:{:.2} followed~followed:1.00 the~the:1.00 king~horse:{:.2}\n",
        0.3f64.tanh(),
        0.7f64.tanh()
    );
    assert!(line.ends_with(&format!("\taligned={links}")), "{line}");
    // With no model all these words weigh the same, and one `cat` has no partner.
    check(&project, "cat cat\tcat", &[("alignment", 0.75), ("coverage_min", 1.0)]);
}
