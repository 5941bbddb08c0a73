//! Models in other tools' formats. `scripts/semspace_tools/exchange.py` has the tools themselves read them.

use semspace::Artifact;
use serde_json::Value;

use crate::support::*;

fn lines(project: &Project, name: &str) -> Vec<String> {
    String::from_utf8(project.read(name)).unwrap().lines().map(str::to_owned).collect()
}

fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}

#[test]
fn every_vector_format_holds_the_models_own_values() {
    let project = Project::new(ALL_KINDS);
    project.build("--set model.words.precision=int8");
    for name in ["lsa", "words", "w2v"] {
        let path = format!("out/current/{name}.ssm");
        let export = |rest: &str| project.run(&format!("export {path} {rest} --json")).json();
        let report = export("v.npy --format npy");
        let words = lines(&project, "v.vocab.txt");
        let model = Artifact::open(project.path(&path));
        let values = |model: &Artifact| {
            Vec::from_iter(words.iter().flat_map(|word| model.vector(word).unwrap().unwrap()))
        };
        let expected = values(&model.unwrap());
        assert!(report["rows"] == words.len() && report["columns"] == 16, "{report}");

        export("v.safetensors --format safetensors");
        for file in [project.read("v.npy"), project.read("v.safetensors")] {
            assert_eq!(floats(&file[file.len() - 4 * expected.len()..]), expected);
        }
        export("v.tsv --format projector");
        let cells = lines(&project, "v.tsv").join("\t");
        assert!(cells.split('\t').map(|cell| cell.parse::<f32>().unwrap()).eq(expected.clone()));
        assert_eq!(lines(&project, "v.metadata.tsv"), words);
        for (file, format) in [("v.txt", "word2vec-text"), ("v.bin.gz", "word2vec-binary")] {
            export(&format!("{file} --format {format}"));
            project.run(&format!("import {file} back.ssm")).ok();
            assert_eq!(values(&Artifact::open(project.path("back.ssm")).unwrap()), expected);
        }
        assert_eq!(export("few.npy --format npy --max-words 7")["rows"], 7);
        assert_eq!(lines(&project, "few.vocab.txt"), words[..7]);
        project
            .run(&format!("export {path} few.safetensors --format safetensors"))
            .fails(2, &["few.vocab.txt"]);
    }
}

#[test]
fn matrix_market_has_the_cells_under_their_labels() {
    let project = Project::new(
        "corpus.c.files = ['corpus.txt']
         model.tfidf = { kind = 'tfidf', corpus = 'c', min_count = 1, idf = 'none', norm = 'none' }
         model.pmi = { kind = 'pmi', corpus = 'c', min_count = 1, window = 1 }",
    );
    project.write("corpus.txt", "dogs bark\n\ncats\ndogs bark\n");
    project.build("");
    let cells = |model: &str| {
        project.run(&format!("export out/current/{model}.ssm m.mtx --format matrix-market")).ok();
        let matrix: sprs::TriMat<f32> =
            sprs::io::read_matrix_market(project.path("m.mtx")).unwrap();
        let rows = lines(&project, "m.rows.txt");
        let columns = lines(&project, "m.columns.txt");
        assert_eq!(matrix.shape(), (rows.len(), columns.len()));
        let cell =
            |(value, (r, c)): (_, (usize, usize))| format!("{} {} {value:.3}", rows[r], columns[c]);
        Vec::from_iter(matrix.triplet_iter().map(cell))
    };
    let counts = ["1 bark 1.000", "1 dogs 1.000", "3 cats 1.000", "4 bark 1.000", "4 dogs 1.000"];
    assert_eq!(cells("tfidf"), counts);
    assert_eq!(cells("pmi"), ["bark left:dogs 0.693", "dogs right:bark 0.693"]);
}

#[test]
fn ldavis_has_distributions_that_add_up_to_the_word_counts() {
    let project = Project::built(ALL_KINDS);
    let arrays = project.run("export out/current/topics.ssm - --format ldavis").json();
    let numbers = |value: &Value| serde_json::from_value::<Vec<f64>>(value.clone()).unwrap();
    let topics = Vec::from_iter(arrays["topic_term_dists"].as_array().unwrap().iter().map(numbers));
    let shares = numbers(&arrays["doc_topic_dists"][0]);
    let counts = numbers(&arrays["term_frequency"]);
    assert_eq!(topics.len(), 12);
    assert!(topics.iter().chain([&shares]).all(|p| (p.iter().sum::<f64>() - 1.0).abs() < 1e-5));
    let tokens = numbers(&arrays["doc_lengths"])[0];
    for (word, count) in counts.into_iter().enumerate() {
        let mixed: f64 =
            topics.iter().zip(&shares).map(|(p, share)| p[word] * share * tokens).sum();
        assert!((mixed - count).abs() < 0.2 + 0.05 * count, "{mixed} for {count}");
    }
}

#[test]
fn a_refused_export_names_the_way_out_and_writes_nothing() {
    let project = Project::built(ALL_KINDS);
    let before = (files_in(&project.path("")), project.artifacts("out/current"));
    for (arguments, message) in [
        ("topics.ssm x --format npy", "ldavis"),
        ("lsa.ssm x --format matrix-market", "word2vec-text"),
        ("lsa.ssm - --format npy", "several files"),
        ("lsa.ssm x.xz --format word2vec-text", "gzip"),
        ("lsa.ssm x --format projector --precision f16", "--precision"),
        ("lsa.ssm out/current/words.ssm --format npy", "artifact"),
    ] {
        project.run(&format!("export out/current/{arguments}")).fails(2, &[message]);
    }
    assert_eq!((files_in(&project.path("")), project.artifacts("out/current")), before);
}

#[test]
fn exporting_again_keeps_the_labels_that_another_export_needs() {
    let project = Project::built(LSA);
    let export = |rest: &str| project.run(&format!("export out/current/lsa.ssm {rest}"));
    export("a.npy --format npy").ok();
    export("a.safetensors --format safetensors").ok();
    let labels = project.read("a.vocab.txt");
    export("a.npy --format npy --max-words 7").fails(2, &["a.safetensors", "a.vocab.txt"]);
    assert_eq!(project.read("a.vocab.txt"), labels);
    std::fs::remove_file(project.path("a.safetensors")).unwrap();
    export("a.npy --format npy --max-words 7").ok();
}
