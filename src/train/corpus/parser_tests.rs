//! Every parser, on text put together from the pieces that matter to it: it never panics, and its
//! result does not depend on where chunks are cut. `SEMSPACE_FUZZ=CASES` makes this a fuzzer.

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use super::documents::{Documents, Place, Reading, Unit};
use super::tests::chunks;
use crate::input::corpus::{CHUNK, Format, Options};
use crate::input::pairs::Pairs;
use crate::run::error::Result;
use crate::run::ledger::Ledger;
use crate::text::{Form, View};

impl Documents for String {
    fn document(&mut self, place: Place, id: Option<&str>) {
        self.push_str(&format!("\n{} {id:?}:", place.line));
    }

    fn token(&mut self, token: &str, starts_sentence: bool) {
        assert!(!token.is_empty() && !token.contains(char::is_whitespace), "{token:?}");
        self.extend([if starts_sentence { "|" } else { " " }, token]);
    }
}

fn read(bytes: &[u8], reading: &Reading, size: usize) -> Result<(String, Ledger)> {
    let mut shown = String::new();
    let mut ledger = Ledger::default();
    for chunk in chunks(bytes, reading, size)?.into_iter().flatten() {
        ledger.merge(reading.read(&chunk?, &mut shown)?);
    }
    assert!(shown.is_empty() || shown.starts_with('\n'), "a token is in no document: {shown}");
    Ok((shown, ledger))
}

/// A valid start, and then the format's own pieces mixed with everybody's.
fn texts(start: &'static str, own: &'static [&'static str]) -> impl Strategy<Value = Vec<u8>> {
    const COMMON: [&str; 14] = [
        "\n", "\n", "\r\n", " ", "aa bb ", "Cc. ", "é", "東", "\t", "\"", "<", "x' s ", "1",
        "\u{a0}",
    ];
    let text = |piece: &str| piece.as_bytes().to_vec();
    let piece = prop_oneof![
        30 => prop::sample::select(own).prop_map(text),
        15 => prop::sample::select(&COMMON[..]).prop_map(text),
        1 => any::<char>().prop_map(|c| c.to_string().into_bytes()),
    ];
    (prop::bool::weighted(0.9), prop::collection::vec(piece, 0..50)).prop_map(
        move |(is_started, pieces)| {
            [text(if is_started { start } else { "" }), pieces.concat()].concat()
        },
    )
}

fn runner() -> TestRunner {
    TestRunner::new(crate::run::fuzzed(400))
}

fn check(format: Format, start: &'static str, own: &'static [&'static str]) {
    let units = prop::option::of(prop::sample::select(
        &[Unit::Line, Unit::Sentence, Unit::Block, Unit::File][..],
    ));
    let cases = (
        texts(start, own),
        units,
        any::<[bool; 2]>(),
        2..120usize,
        prop::option::weighted(0.2, any::<prop::sample::Index>()),
    );
    let outcome =
        runner().run(&cases, |(mut bytes, document, [is_named, is_tagged], size, bad_byte)| {
            let options =
                Options { format: is_named.then_some(format), guess: true, ..Options::default() };
            let view = View {
                tokenizer: super::tests::for_any_cut(document),
                token: if is_tagged { Form::LemmaPos } else { Form::Word },
                ..View::default()
            };
            let reading =
                Reading { document, options, view, accepts_untagged: true, ..Reading::default() };
            let [whole, cut] = [CHUNK, size]
                .map(|size| read(&bytes, &reading, size).map_err(|error| error.to_string()));
            prop_assert_eq!(whole, cut, "{:?}", String::from_utf8_lossy(&bytes));
            if let Some(at) = bad_byte {
                bytes.insert(at.index(bytes.len() + 1), 0xe9);
                let _ = read(&bytes, &reading, size);
            }
            Ok(())
        });
    outcome.unwrap();
}

#[test]
fn plain() {
    check(
        Format::Plain,
        "",
        &["dd ee ", "Mr. ", ". ", "\n\n", "don't ", "3,5", "。", "?) ", "   ", "× ", "sentence. "],
    );
}

#[test]
fn europarl() {
    const PIECES: &[&str] = &[
        "\n<SPEAKER ID=2 NAME=\"a \"b\"\">\n",
        "\n<CHAPTER ID=3>\n",
        "<P>",
        "\n</P >\n",
        ". (FR) ",
        "(",
        "(FR",
        ">",
    ];
    check(Format::Europarl, "<CHAPTER ID=1>\n", PIECES);
    check(Format::EuroparlLines, "(DE) a\n(FR) b\n(IT) c\n", &PIECES[2..]);
}

#[test]
fn wacky() {
    const PIECES: &[&str] = &[
        "<text id=\"a\">\n",
        "</text>\n",
        "<s>\n",
        "</s>\n",
        "<s n=1>\r\n",
        "Cats\tNNS\tcat\n",
        "<\tSYM\t<\n",
        ".\tSENT\t.\n",
        "7\tCD\t@card@\n",
        "x\tQQ\ta|b\n",
        "ran\trun\tVVD\t1\t0\tROOT\n",
    ];
    check(Format::Wacky, "<text id=\"t\">\n<s>\nA\tDT\ta\nB\tNN\tb\n", PIECES);
}

#[test]
fn conllu() {
    const PIECES: &[&str] = &[
        "# newdoc id = d\n",
        "# sent_id = s\n",
        "\n\n",
        "1\tCats\tcat\tNOUN\tNNS\t_\t0\troot\t_\t_\n",
        "2-3\tdon't\t_\t_\t_\t_\t_\t_\t_\t_\n",
        "8.1\tx\t_\t_\t_\t_\t_\t_\t_\t_\n",
        "2\tNew York\t_\t_\tNNP\t_\t1\tx\t_\t_\n",
        "#",
    ];
    check(Format::Conllu, "1\tA\ta\tDET\tDT\t_\t0\troot\t_\t_\n", PIECES);
}

const MARKUP: [&str; 28] = [
    "{{",
    "}}",
    "[[",
    "]]",
    "|",
    ":",
    "File:",
    "thumb",
    "x=",
    "\n{|",
    "\n|}",
    "\n==",
    "''",
    "__A__",
    "_",
    "http://",
    "[//",
    "&amp;nbsp",
    "&lt;ref&gt;",
    "&lt;/ref&gt;",
    "&lt;!--",
    "--&gt;",
    "&lt;nowiki&gt;",
    "&lt;/nowiki",
    "&gt;",
    "&lt;",
    "&amp;#",
    "\n\n",
];

fn with_markup(own: &[&'static str]) -> &'static [&'static str] {
    [own, own, &MARKUP].concat().leak()
}

#[test]
fn mediawiki() {
    let pieces = [
        "</text></revision></page>\n<page><title>T</title><ns>0</ns><id>7</id><revision><text>",
        "<text />",
        "<redirect />",
        "<page>",
    ];
    check(
        Format::Mediawiki,
        "<mediawiki><page><title>A</title><revision><text>",
        with_markup(&pieces),
    );
}

#[test]
fn wikiextractor() {
    check(
        Format::Wikiextractor,
        "<doc id=\"1\">\n",
        with_markup(&["\n</doc>\n<doc id=\"2\">\n", "\n</doc>\n", "formula_1", "<br>"]),
    );
}

#[test]
fn wikitext() {
    let outcome = runner().run(&texts("", &MARKUP), |markup| {
        let page =
            [b"<page><title>A</title><revision><text>", &markup[..], b"</text></page>"].concat();
        prop_assert!(read(&page, &Reading::default(), CHUNK).is_ok());
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn json_lines() {
    const PIECES: &[&str] = &[
        "{\"text\": \"dd ee\\nff\"}\n",
        "{\"text\": null}\n",
        "{\"text\": 3, \"id\": \"",
        "{\"text\":\"",
        "\"}\n",
        "\\u",
        "\\ud83d",
        "\\ude00",
        "NaN",
        "\\",
        "[",
        "}",
    ];
    check(Format::Jsonl, "{\"id\": 1, \"text\": \"aa bb\"}\n", PIECES);
}

const CELLS: &[&str] = &[
    "2,dd ee\n",
    "3,\"dd,\nee\"\n",
    "4\tdd ee\n",
    "5\t\"dd\n",
    ",",
    ";",
    "\"\"",
    "\",",
    "\"\n",
    "dd ee",
    "3,5",
    "\r",
];

#[test]
fn tables() {
    check(Format::Csv, "Title\nid,text\n1,aa bb\n", CELLS);
    check(Format::Tsv, "id\ttext\n1\taa bb\n", CELLS);
}

#[test]
fn pairs() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let starts = prop_oneof![
        texts("a b\tc d\n", CELLS),
        texts("s1;s2;score\n", CELLS),
        texts("a\tb\tc\t1\t2\td\te\n", CELLS)
    ];
    let outcome = runner().run(&starts, |bytes| {
        std::fs::write(&file, &bytes).unwrap();
        let Ok(mut pairs) = Pairs::open(file.path(), &Default::default()) else { return Ok(()) };
        let lines = Vec::from_iter(
            std::iter::from_fn(|| pairs.read().ok().flatten()).map(|pair| pair.line),
        );
        prop_assert!(lines.is_sorted_by(|a, b| a < b) && lines.len() <= bytes.len());
        Ok(())
    });
    outcome.unwrap();
}
