//! Containers, encodings and folders.

use std::io::Read;

use crate::support::*;

const TEXT: &str = "Un café, s'il vous plaît. Größe zählt!\n\nThe minute's “last” word\n";
const TOKENS: &str = "un café s'il vous plaît größe zählt\n\nthe minute 's last word\n";

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

/// One text as it may have been saved.
fn spellings(text: &str) -> Vec<Vec<u8>> {
    let marked = format!("\u{feff}{text}");
    let mut spellings = vec![
        text.into(),
        text.trim_end().into(),
        text.replace('\n', "\r\n").into(),
        text.replace('\n', "\r").into(),
        text.replace('é', "e\u{301}")
            .replace('\'', "’")
            .replace(' ', "\u{a0}")
            .replace("nu", "n\u{ad}u")
            .into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        marked.into(),
    ];
    let (first, second) = text.as_bytes().split_at(7);
    for compress in COMPRESSORS {
        spellings.push([compress(first), compress(b""), compress(second)].concat());
        spellings.push(COMPRESSORS[0](&compress(&spellings[6])));
    }
    spellings
}

#[test]
fn every_container_encoding_and_line_ending_gives_the_same_tokens_and_model() {
    let project = Project::new(LSA);
    let mut models = std::collections::HashSet::new();
    for (number, bytes) in spellings(&TEXT.repeat(2)).iter().enumerate() {
        project.write("corpus.txt", bytes);
        assert_eq!(project.run("tokens corpus.txt").ok(), TOKENS.repeat(2), "spelling {number}");
        assert_eq!(project.feed("tokens -", bytes).ok(), TOKENS.repeat(2));
        project.build("");
        models.insert(project.artifacts("out/current")["lsa"]);
    }
    assert_eq!(models.len(), 1);
}

#[test]
fn a_truncated_or_corrupt_stream_fails_with_its_offset_and_gives_no_model() {
    let project = Project::new(LSA);
    for compress in COMPRESSORS {
        let whole = compress(SAMPLE.repeat(5).as_bytes());
        let mut corrupt = whole.clone();
        corrupt[whole.len() / 2] ^= 0x55;
        for len in [whole.len() / 2, whole.len() - 2] {
            project.write("corpus.txt", &whole[..len]);
            project.run("build pipeline.toml").fails(3, &["corpus.txt", &format!("offset {len}")]);
        }
        project.write("corpus.txt", corrupt);
        project.run("build pipeline.toml").fails(3, &["corpus.txt"]);
        assert!(!project.path("out/current").exists());
    }
}

#[test]
fn a_line_that_does_not_decode_is_left_out_and_counted_with_its_place() {
    let project = Project::new(LSA);
    project
        .write("corpus.txt", [SAMPLE.as_bytes(), b"na\xc3\xafve \xff\xfe caf\xc3\xa9\n"].concat());
    assert!(
        project
            .run("tokens corpus.txt")
            .says(&["`encoding`", "corpus.txt:287"])
            .ok()
            .ends_with("\n\n")
    );
    let entry = &project.build("")["ledger"]["events"]["bad_records"];
    assert!(
        entry["count"] == 1 && entry["line"] == 287 && entry["file"] == "corpus.txt",
        "{entry}"
    );
}

#[test]
fn an_encoding_other_than_utf8_must_be_named() {
    let project = Project::empty();
    project.write("ru.txt", encoding_rs::KOI8_R.encode("Это совсем другая кодировка").0);
    project.run("tokens ru.txt").fails(3, &["ru.txt", "--encoding"]);
    assert_eq!(
        project.run("tokens ru.txt --encoding koi8-r").ok(),
        "это совсем другая кодировка\n"
    );
}

#[test]
fn what_is_not_text_is_skipped_in_a_folder_and_an_error_when_named() {
    let project = Project::new(&LSA.replace("corpus.txt", "texts"));
    project.write("texts/deep/a.txt", SAMPLE);
    project.write("texts/paper.pdf", b"%PDF-1.4 stream");
    project.write("texts/photo", b"\x89PNG\r\n\x1a\n\0\0\0\r");
    project.write("texts/.git/HEAD", "ref");
    for _with_the_output_inside in 0..2 {
        let ledger = &project.build("--out texts/out")["ledger"];
        assert!(
            ledger["files"] == 1 && ledger["events"]["skipped_files"]["count"] == 3,
            "{ledger}"
        );
    }
    project.run("tokens texts/paper.pdf").fails(3, &["paper.pdf", "a PDF"]);
    project.run("build pipeline.toml --set corpus.text.files=texts/photo").fails(3, &["an image"]);
}

#[test]
fn a_whole_corpus_on_one_line_loses_no_token() {
    let project = Project::new(LSA);
    let line = generated(40_000, 500.0).replace(['\n', '.'], " ");
    assert!(line.len() > 4 << 20);
    project.write("corpus.txt", &line);
    assert!(
        project.run("tokens corpus.txt").ok()
            == Vec::from_iter(line.split_whitespace()).join(" ") + "\n"
    );
    let ledger = &project.build("")["ledger"];
    assert!(ledger["documents"] == 1 && ledger["tokens"] == line.split_whitespace().count());
}

#[test]
fn tokens_takes_the_corpus_keys_as_flags() {
    let project = Project::empty();
    let tokens = |flags: &str| {
        project.feed(&format!("tokens - {flags}"), "One two. Three\nFour\n\nFive").ok()
    };
    assert_eq!(tokens("--document sentence"), "one two\nthree\nfour\nfive\n");
    assert_eq!(tokens("--document block --lowercase false"), "One two Three Four\nFive\n");
    assert_eq!(
        tokens("--document file --json"),
        "{\"id\":\"standard input\",\"tokens\":[\"one\",\"two\",\"three\",\"four\",\"five\"]}\n"
    );
}

#[test]
fn a_closed_pipe_ends_a_command_quietly() {
    let project = Project::empty();
    project.write("corpus.txt", SAMPLE.repeat(50));
    let mut child = project.command("tokens corpus.txt").spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
}
