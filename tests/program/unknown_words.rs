//! Words that a vocabulary lacks get vectors from their character n-grams.

use semspace::Artifact;

use crate::support::*;

#[test]
fn a_compound_an_inflection_and_a_misspelling_lie_near_their_word() {
    let project = Project::built(ALL_KINDS);
    for kind in ["lsa", "words", "w2v"] {
        let model = Artifact::open(project.path(&format!("out/current/{kind}.ssm"))).unwrap();
        for unknown in ["kitchenware", "Kitchens", "kitchn"] {
            assert!(model.score(unknown, "kitchen").unwrap() > 0.9, "{kind} {unknown}");
            assert!(
                model.score(unknown, "kitchen").unwrap() > model.score(unknown, "judge").unwrap()
            );
            assert!(
                model.vector(unknown).unwrap().is_some() && model.neighbors(unknown, 1).is_ok()
            );
        }
        for nothing in ["qqqzzz", "1984", "😍"] {
            assert!(
                model.vector(nothing).unwrap().is_none()
                    && model.score(nothing, "kitchen").unwrap() == 0.0
            );
        }
    }
    project.build("--set model.lsa.subwords=false");
    assert!(
        Artifact::open(project.path("out/current/lsa.ssm"))
            .unwrap()
            .vector("kitchens")
            .unwrap()
            .is_none()
    );
}

#[test]
fn a_word_that_was_left_out_on_purpose_gets_no_vector() {
    let project = Project::new(LSA);
    project.write(
        "corpus.txt",
        format!("{SAMPLE}{}", "kitchens judges\n".repeat(3) + &"storms ".repeat(900)),
    );
    project.build("--set model.lsa.drop_top=1 --set model.lsa.stop_words=[\"kitchens\",\"ovens\"]");
    let model = Artifact::open(project.path("out/current/lsa.ssm")).unwrap();
    let have_vectors = ["kitchens", "Ovens", "storms", "stormily"]
        .map(|word| model.vector(word).unwrap().is_some());
    assert_eq!(have_vectors, [false, false, false, true]);
}

#[test]
fn a_document_is_stored_with_the_vector_that_its_rare_words_give_a_query() {
    let texts = ["The kitchenware 1984 ovenproof", "a stormless -7 sky"];
    for (weighting, known) in [("idf", 3), ("fold_in", 1)] {
        let project = Project::new(&format!("{LSA}documents = true\nweighting = '{weighting}'"));
        project.write("corpus.txt", format!("{}\n{SAMPLE}", texts.join("\n")));
        project.build("");
        project.run("export out/current/lsa.ssm rows.jsonl --format jsonl").ok();
        let rows = String::from_utf8(project.read("rows.jsonl")).unwrap();
        let embedded = project
            .feed("embed out/current/lsa.ssm - --format plain --json", texts.join("\n"))
            .lines();
        for (row, embedded) in rows.lines().zip(&embedded) {
            let row: serde_json::Value = serde_json::from_str(row).unwrap();
            assert_eq!(
                [&row["vector"], &row["known_tokens"]],
                [&embedded["vector"], &embedded["known_tokens"]]
            );
        }
        assert_eq!(embedded[0]["known_tokens"], known);
    }
}

/// A model of the words `</s>` and `ab` with one dimension, and n-grams of three characters in seven buckets. Each
/// row's value is a power of two.
fn fasttext_model() -> Vec<u8> {
    let mut bytes = Vec::new();
    let settings = [793_712_314u32, 12, 1, 5, 5, 1, 5, 1, 2, 2, 7, 3, 3, 100];
    bytes.extend(settings.into_iter().flat_map(u32::to_le_bytes).chain(1e-4f64.to_le_bytes()));
    bytes.extend([2u32, 2, 0].into_iter().flat_map(u32::to_le_bytes));
    bytes.extend([10i64, -1].into_iter().flat_map(i64::to_le_bytes));
    for word in ["</s>", "ab"] {
        bytes.extend(word.bytes().chain([0]).chain(5i64.to_le_bytes()).chain([0]));
    }
    for rows in [9i64, 2] {
        bytes.extend([0].into_iter().chain(rows.to_le_bytes()).chain(1i64.to_le_bytes()));
        bytes.extend((0..rows).flat_map(|row| ((1 << row) as f32).to_le_bytes()));
    }
    bytes
}

#[test]
fn fasttext_vectors_are_the_means_of_their_rows() {
    let project = Project::empty();
    let whole = fasttext_model();
    project.write("model.bin.gz", COMPRESSORS[0](&whole));
    project.run("import model.bin.gz model.ssm").ok();
    let model = Artifact::open(project.path("model.ssm")).unwrap();
    for (word, rows) in [("</s>", &[0][..]), ("ab", &[1, 7, 4]), ("Aé", &[3, 6])] {
        let mean = rows.iter().map(|row| (1 << row) as f32).sum::<f32>() / rows.len() as f32;
        assert!((model.vector(word).unwrap().unwrap()[0] - mean).abs() < 1e-4, "{word}");
    }
    for len in [30, 100, 150, whole.len() - 1] {
        project.write("cut.bin", &whole[..len]);
        project.run("import cut.bin cut.ssm").fails(3, &["cut.bin", "cut short"]);
    }
}
