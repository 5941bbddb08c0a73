//! Other tools' word vectors, through `import` and `kind = "import"`.

use semspace::Artifact;

use crate::support::*;

const ROWS: [(&str, [f32; 3]); 5] = [
    ("the", [0.5, 0.25, -1.0]),
    ("apple", [1.0, 0.0, 0.0]),
    ("Apple", [0.0, 1.0, 0.0]),
    ("New_York", [0.0, 0.0, 2.0]),
    ("café", [0.1, -2.5e-7, 3.0]),
];

fn text(end: &str) -> String {
    String::from_iter(ROWS.map(|(key, [x, y, z])| format!("{key} {x} {y} {z}{end}")))
}

fn binary(end: &str) -> Vec<u8> {
    let row = |(key, values): (&str, [f32; 3])| {
        [key.as_bytes(), b" ", &values.map(f32::to_le_bytes).concat(), end.as_bytes()].concat()
    };
    [b"5 3\n".to_vec(), ROWS.map(row).concat()].concat()
}

fn import(project: &Project, file: impl AsRef<[u8]>, flags: &str) -> Ran {
    project.write("vectors", file);
    project.run(&format!("import vectors v.ssm --json {flags}"))
}

fn vector(project: &Project, word: &str) -> Option<Vec<f32>> {
    Artifact::open(project.path("v.ssm")).unwrap().vector(word).unwrap()
}

fn score(project: &Project, a: &str, b: &str) -> f64 {
    project.feed("score v.ssm -", format!("{a}\t{b}\n")).numbers()[0]
}

#[test]
fn every_layout_and_compression_gives_the_same_artifact() {
    let project = Project::empty();
    let report = import(&project, binary("\n"), "").json();
    assert!(report["words"] == 5 && report["dim"] == 3, "{report}");
    for (key, values) in ROWS {
        assert_eq!(vector(&project, key).unwrap(), values);
    }
    let expected = project.read("v.ssm");
    let texts = [
        format!("5 3\n{}", text("\n")),
        format!("5 3\n{}", text(" \n")),
        format!("\u{feff}5 3\r\n{}", text("\r\n")),
        text("\n"),
        text("\n").trim_end().to_owned(),
    ];
    for file in texts.map(String::into_bytes).into_iter().chain([binary(""), binary("\n")]) {
        for packed in COMPRESSORS.iter().map(|compress| compress(&file)).chain([file.clone()]) {
            import(&project, &packed, "").ok();
            assert!(project.read("v.ssm") == expected, "{}", String::from_utf8_lossy(&file));
        }
        project.feed("import - piped.ssm", &file).ok();
        assert!(project.read("piped.ssm") == expected);
    }
}

#[test]
fn the_last_fields_are_the_numbers_and_the_rest_is_the_key() {
    let project = Project::empty();
    import(&project, "a 1 2\n. . . 3 4\nno\u{a0}break 5 6\nroute 66 7 8\n1999 9 10\n", "").ok();
    let exported = project.run("export v.ssm - --format word2vec-text").says(&["space"]).ok();
    let rows = "a 1.0 2.0\n. . . 3.0 4.0\nno\u{a0}break 5.0 6.0\nroute 66 7.0 8.0\n1999 9.0 10.0\n";
    assert_eq!(exported, format!("5 2\n{rows}"));
    assert_eq!(vector(&project, "route 66").unwrap(), [7.0, 8.0]);
    project.run("export v.ssm v.bin --format word2vec-binary").fails(2, &["--underscores"]);
    let respelt = project.run("export v.ssm - --format word2vec-text --underscores").ok();
    assert!(respelt.contains("\nroute_66 7.0 8.0\n"), "{respelt}");
}

#[test]
fn cut_and_repeated_keys_are_repaired_and_counted_and_the_first_wins() {
    let project = Project::empty();
    let file = b"4 2\ndog 1 2\ncaf\xc3 3 4\ndog 5 6\ncat 7 8\n";
    let ran = import(&project, file, "").says(&["vectors:4", "vectors:3"]);
    let report = ran.json();
    assert_eq!(report["words"], 3);
    assert_eq!(report["events"].as_object().unwrap().len(), 2, "{report}");
    assert_eq!(report["events"]["repeated_keys"]["count"], 1);
    assert_eq!(vector(&project, "dog").unwrap(), [1.0, 2.0]);
    assert_eq!(import(&project, file, "--max-words 3").json()["words"], 3);
}

#[test]
fn a_bad_file_is_refused_with_its_place_and_leaves_the_artifact_alone() {
    let project = Project::empty();
    let whole = binary("");
    import(&project, &whole, "").ok();
    let before = project.read("v.ssm");
    let cases: [(&[u8], &[&str]); 9] = [
        (b"999999999999 2\na 1 2\nb 3 4\n", &["promises 999999999999 rows", "has 2"]),
        (b"1 2\na 1 2\nb 3 4\n", &["promises 1 rows", "has 2"]),
        (&whole[..whole.len() - 3], &["promises 5 rows", "has 4 and part"]),
        (b"3 2\na 1 2\nb 3\nc 5 6\n", &["vectors:3", "1 numbers, not 2"]),
        (b"a 1 2\nb 3 x\nc 5 6\n", &["vectors:2", "\"x\" is not a number"]),
        (b"a 1 2\nb nan 4\n", &["vectors:2", "not a usable number"]),
        (b"2 2\na 1 2 3\nb 4 5 6\n", &["2 dimensions", "have 3"]),
        (b"", &["no word vectors"]),
        (SAMPLE.as_bytes(), &["no word vectors"]),
    ];
    for (file, message) in cases {
        import(&project, file, "--memory 100M").fails(3, message);
        assert!(project.read("v.ssm") == before);
    }
    project.run("import v.ssm vectors").fails(2, &["not replaced"]);
    project.run("import nothing v.ssm").fails(2, &["nothing"]);
}

#[test]
fn a_limit_reads_no_further_than_it_must() {
    let project = Project::empty();
    let whole = binary("\n");
    assert_eq!(import(&project, &whole[..whole.len() - 9], "--max-words 2").json()["words"], 2);
    assert!(vector(&project, "apple").is_some() && vector(&project, "café").is_none());
}

#[test]
fn a_query_takes_the_exact_form_first_and_then_the_lower_case_one() {
    let project = Project::empty();
    import(&project, text("\n"), "").ok();
    assert_eq!(score(&project, "Apple", "apple"), 0.0);
    assert_eq!(score(&project, "APPLE", "apple"), 1.0);
    assert!(score(&project, "New_York", "CAFÉ") > 0.99);
    assert_eq!(score(&project, "New York", "café"), 0.0);
    assert!(project.run("neighbors v.ssm New_York").ok().starts_with("café"));
    import(&project, text("\n"), "--phrases").ok();
    assert!(score(&project, "New York", "café") > 0.99);
}

#[test]
fn weights_come_from_a_corpus_or_else_from_rank() {
    let project = Project::empty();
    let weights = || {
        let model = Artifact::open(project.path("v.ssm")).unwrap();
        model.embed("first second").unwrap().values().to_vec()
    };
    let assert_sif = |shares: [f32; 2]| {
        for (found, share) in weights().into_iter().zip(shares) {
            assert!((found * (0.001 + share) / 0.001 - 1.0).abs() < 1e-4, "{found} for {share}");
        }
    };
    import(&project, "first 2 0\nsecond 0 3\n", "").ok();
    assert_sif([0.1 / 2.7, 0.1 / 3.7]);
    project.write("corpus.txt", "Second second first second\nother\n");
    import(&project, "first 2 0\nsecond 0 3\n", "--corpus corpus.txt").ok();
    assert_sif([0.2, 0.6]);

    let model = "model.v = { kind = 'import', file = 'vectors', corpus = 'c' }";
    project.write("pipeline.toml", format!("corpus.c.files = ['corpus.txt']\n{model}"));
    project.build("");
    assert!(project.read("out/current/v.ssm") == project.read("v.ssm"));
}

#[test]
fn a_pipeline_needs_no_corpus_and_imports_again_only_when_the_file_changes() {
    let project = Project::new("[model.v]\nkind = 'import'\nfile = 'vectors.txt'\n");
    project.run("build pipeline.toml").fails(2, &["vectors.txt"]);
    project.write("vectors.txt", text("\n") + "the 1 1 1\n");
    let first = project.run("build pipeline.toml --json").says(&["vectors.txt:6"]).json();
    assert_eq!(stages_run(&first).len(), 1);
    assert_eq!(project.build("")["status"], "unchanged");
    project.write("vectors.txt", text("\n") + "pear 1 1 1\n");
    assert_eq!(project.build("")["status"], "published");
    project.run("neighbors out/current/v.ssm pear").ok();
}

#[test]
fn a_contraction_is_found_in_two_parts_if_the_file_has_it_so() {
    let project = Project::empty();
    import(&project, "do 1 0\nn't 0 1\n'll 0 -1\nwon't -1 0\nboth 1 1\n", "--weighting uniform")
        .ok();
    assert!(score(&project, "Don’t", "both") > 0.999);
    assert_eq!([score(&project, "won't", "do"), score(&project, "it'll", "n't")], [-1.0, -1.0]);
}

#[test]
fn tables_that_only_look_like_vectors_get_a_warning() {
    import(&Project::empty(), "0.5\t1\t2\n-0.25\t3\t4\n", "").says(&["keys are numbers"]).ok();
    import(&Project::empty(), "cat\tdog\t7.5\ncar\tbus\t6\n", "").says(&["one number"]).ok();
}

#[test]
fn a_row_with_a_value_too_many_is_an_error() {
    let rows = "cat 0.1 0.2\ncow 0.3 0.4\ndog 0.7 0.5 0.6\nhen 0.1 0.9\n";
    import(&Project::empty(), rows, "").fails(3, &["vectors:3", "more than 2 numbers"]);
    import(&Project::empty(), "cat 0.0 0.0\ncow 0.0 0.0\n", "").fails(3, &["zeros"]);
}

#[test]
fn the_words_of_an_alphabetical_file_weigh_the_same() {
    let project = Project::empty();
    let middle = String::from_iter((100..400).map(|number| format!("m{number} 1.0 1.0\n")));
    let rows = format!("aardvark 1.0 0.0\nBee 1.0 1.0\ncat 1.0 1.0\n{middle}zebra 0.0 1.0\n");
    import(&project, rows, "").says(&["alphabetical"]).ok();
    assert_eq!(score(&project, "aardvark zebra", "cat"), 1.0);
}

#[test]
fn a_file_by_frequency_is_not_alphabetical_though_its_ties_are() {
    let project = Project::empty();
    let words = (0..3).flat_map(|tie| (100..300).map(move |number| format!("w{number}x{tie}")));
    let rows = String::from_iter(words.map(|word| format!("{word} 1.0 1.0\n")));
    import(&project, format!("the 1.0 0.0\n{rows}zebra 0.0 1.0\n"), "").ok();
    assert!(score(&project, "the zebra", "zebra") > 0.99);
}
