//! Files that look like something else, or like a whole when they are not.

use std::io::Write;
use std::time::Duration;

use crate::support::*;
use crate::writers::*;

#[test]
fn bytes_that_do_not_decode_are_bad_records_that_name_the_encoding() {
    let polish = |text: &str| encoding_rs::ISO_8859_2.encode(text).0.into_owned();
    for text in [
        "Zażółć gęślą\n",
        "id,text\n1,\"Zażółć\ngęślą\"\n",
        "{\"text\": \"Zażółć gęślą\"}\n",
        "[\"Zażółć gęślą\"]",
    ] {
        tokens(polish(text), "").fails(3, &["input:", "`encoding"]);
        assert_eq!(tokens(polish(text), "--encoding iso-8859-2").ok(), "zażółć gęślą\n");
        let marked = format!("\u{feff}{text}");
        assert_eq!(tokens(marked, "--encoding iso-8859-2").ok(), "zażółć gęślą\n");
    }
    tokens(polish("id,treść\n1,a b\n"), "--text treść").fails(3, &["`encoding"]);
    let dump = "<?xml version=\"1.0\" encoding=\"ISO-8859-2\"?><page><title>Żuk</title><text>a</text></page>";
    assert_eq!(tokens(polish(dump), "").ok(), "żuk a\n");

    let utf16 = Vec::from_iter(
        "this was appended\nand so was this\n".encode_utf16().flat_map(u16::to_le_bytes),
    );
    for (lines, mark) in [(1, &b"\xff\xfe"[..]), (30, b"\xff\xfe"), (30, b"")] {
        let ran =
            tokens(["some good text here\n".repeat(lines).as_bytes(), mark, &utf16].concat(), "");
        assert!(!ran.fails(3, &["encoding"]).out.contains("t h"));
    }

    let project = Project::built(LSA);
    project.write("pairs.tsv", polish("a b\tc d\nżuk\tkot\n"));
    project.run("score out/current/lsa.ssm pairs.tsv").fails(3, &["pairs.tsv:2", "`encoding`"]);
    assert_eq!(
        project.run("score out/current/lsa.ssm pairs.tsv --encoding latin2").numbers().len(),
        2
    );
    project.run("init pairs.tsv").fails(3, &["pairs.tsv:2", "--encoding"]);
}

#[test]
fn tables_as_programs_write_them_give_their_rows() {
    for (name, text, expected) in [
        (
            "spark.csv",
            "id,text\n2,\"She said \\\"hello\\\", and left\"\n3,\"5\\\", no more\"\n",
            "she said hello and left\n5 no more\n",
        ),
        (
            "pandas.tsv",
            "id\ttext\n1\t\"one two\nthree\tfour\"\n2\tfive six\n",
            "one two three four\nfive six\n",
        ),
        (
            "bare.tsv",
            "1\t\"one two\n2\tthree four\"\n3\t\"five six\n",
            "one two\nthree four\nfive six\n",
        ),
        ("excel.csv", "id;text\r\n1;\"it leaks_x000D_\nbadly\"\r\n", "it leaks badly\n"),
        ("excel.jsonl", "{\"text\": \"it leaks_x000D_\"}\n", "it leaks\n"),
        (
            "r.csv",
            "\"\",\"text\"\n\"1\",\"a b\"\n\"2\",NA\n\"3\",\"NA\"\n\"4\",\"c d\"\n",
            "a b\n\nna\nc d\n",
        ),
    ] {
        assert_eq!(tokens_of(name, text, "").ok(), expected, "{name}");
    }
    for end in ["", "\n", "\nand a line", "\na, b\nc, d\ne, f"] {
        tokens_of("a.csv", format!("id,text\n1,a b\n2,\"c d{end}"), "")
            .fails(3, &["a.csv:3", "before it is closed"]);
    }
}

#[test]
fn a_pause_anywhere_on_a_pipe_changes_no_answer() {
    let project = Project::new(&format!("{LSA}documents = true"));
    project.build("");
    let long = "the judge\n".repeat(29) + "and jury";
    for (command, input, answers) in [
        (
            "embed out/current/lsa.ssm - --id ticket",
            "ticket,complaint\n7,\"the judge\nand jury\"\n8,a court\n".into(),
            2,
        ),
        (
            "embed out/current/lsa.ssm -",
            "Export;;\r\n;;\r\nnr;tag;was\r\n1;x;the judge\r\n".into(),
            1,
        ),
        (
            "score out/current/lsa.ssm -",
            "Old one,New one\nthe old judge,a court of law\n".into(),
            1,
        ),
        ("score out/current/lsa.ssm -", "the judge\ta court\n\nthe jury\ta law\n\n".into(), 3),
        ("similar out/current/lsa.ssm", format!("id,text\n7,\"{long}\"\n8,\"{long}\"\n"), 2),
    ] {
        project.write("input", &input);
        let mut from_file = project.command(command);
        let expected =
            from_file.stdin(std::fs::File::open(project.path("input")).unwrap()).output().unwrap();
        assert_eq!(
            expected.stdout.iter().filter(|&&byte| byte == b'\n').count(),
            answers,
            "{input}: {expected:?}"
        );
        let pauses = input.match_indices('\n').map(|(at, _)| at + 1).take(4).chain([0, 3]);
        std::thread::scope(|scope| {
            for (before, after) in pauses.map(|at| input.split_at(at)) {
                let mut child = project.command(command).spawn().unwrap();
                let expected = &expected.stdout;
                scope.spawn(move || {
                    write!(child.stdin.as_ref().unwrap(), "{before}").unwrap();
                    std::thread::sleep(Duration::from_millis(400));
                    write!(child.stdin.take().unwrap(), "{after}").unwrap();
                    assert_eq!(&child.wait_with_output().unwrap().stdout, expected, "{before:?}");
                });
            }
        });
    }
    for (flags, queries) in [("", "rain\nword,cat\n"), ("--lines", "id,text\nrain\n")] {
        assert_eq!(
            project
                .feed(&format!("similar out/current/lsa.ssm {flags}"), queries)
                .ok()
                .lines()
                .count(),
            2
        );
    }
    project
        .feed("embed out/current/lsa.ssm -", "My export\nid,text\n1,a b\n")
        .fails(3, &["input:2", "title"]);
}

fn page(title: &str, text: &str) -> String {
    format!("<page><title>{title}</title><revision><text>{text}</text></revision></page>\n")
}

#[test]
fn a_dump_that_stops_between_two_streams_is_cut_short() {
    let streams = [format!("<mediawiki>{}", page("A", "b")), page("C", "d"), "</mediawiki>".into()];
    let streams = streams.map(|xml| COMPRESSORS[1](xml.as_bytes()));
    assert_eq!(tokens(streams.concat(), "").ok(), "a b\nc d\n");
    tokens(streams[..2].concat(), "").fails(3, &["input", "cut short", "</mediawiki>"]);
}

#[test]
fn a_wiki_gives_its_articles_without_markup() {
    let names = r#"<namespace key="0" /><namespace key="1">Discussion</namespace>"#;
    let pages = page("Discussion:Loutre", "a")
        + &page("Homère: vie", "l'''Iliade'' [[Файл:A.jpg|мини|200пкс]] -{zh-hans:b;zh-hant:c}-");
    assert_eq!(
        tokens(format!("<mediawiki>{names}{pages}</mediawiki>"), "--language fr").ok(),
        "homère vie l iliade b\n"
    );
    assert_eq!(
        tokens(page("Talk:Otter", "a") + &page("B", "''Iliad'''s"), "").ok(),
        "b iliad 's\n"
    );
    let blocks = "<doc id=\"1\" title=\"R&amp;D\">\nR&amp;D\n\n\n</doc>\n<doc id=\"2\" title=\"Otter\">\nOtter\n\nIt swims.\n</doc>\n";
    let lines = r#"{"id": "1", "url": "?curid=1", "title": "R&D", "text": ""}
{"id": "2", "url": "?curid=2", "title": "Otter", "text": "It swims."}"#;
    for extracted in [blocks, lines] {
        assert_eq!(tokens(extracted, "").says(&["redirects skipped: 1"]).ok(), "otter it swims\n");
    }
}

#[test]
fn conllu_is_known_in_all_its_forms() {
    let word = |index: &str, form: &str| format!("{index}\t{form}\t_\tNOUN\t_\t_\t_\t_\t_\t_\n");
    assert_eq!(tokens(word("0.1", "ghost") + &word("1", "cat"), "").ok(), "cat\n");
    assert_eq!(
        tokens(word("1", "cat").replace('\n', "\t*\n"), "--token lemma::pos").ok(),
        "cat::n\n"
    );
    let sentence = word("1", "cat") + "\n";
    let late = sentence.repeat(3000)
        + "# newdoc id = a\n"
        + &sentence.repeat(50_000)
        + "# newdoc\n"
        + &sentence;
    let lengths = Vec::from_iter(tokens(late, "").ok().lines().map(|line| line.split(' ').count()));
    assert_eq!(lengths, [vec![1; 3000], vec![50_000, 1]].concat());
}

#[test]
fn treetaggers_french_and_italian_tags_are_known() {
    let french =
        "Il\tPRO:PER\til\ndort\tVER:pres\tdormir\ndans\tPRP\tdans\nlit\tNOM\tlit\n.\tSENT\t.\n";
    assert_eq!(tokens(french, "--token lemma::pos").ok(), "il::p dormir::v dans::i lit::n\n");
    let italian =
        "Il\tDET:def\til\ngatto\tNOM\tgatto\nè\tVER:pres\tessere\ndi\tPRE\tdi\n.\tSENT\t.\n";
    assert_eq!(tokens(italian, "--token lemma::pos").ok(), "il::d gatto::n essere::v di::i\n");
}

#[test]
fn odd_archives_are_read() {
    assert_eq!(tokens(zip(&[("word/a.txt", b"one"), ("xl/b.txt", b"two")]), "").ok(), "one\ntwo\n");
    assert_eq!(tokens([COMPRESSORS[0](b"one"), vec![0; 100_000]].concat(), "").ok(), "one\n");
    // Deflate64 differs from Deflate only in long matches, so a short text is the same in both.
    let mut deflate64 = zip(&[("ab.txt", b"one")]);
    let entry = deflate64.windows(4).rposition(|it| it == b"PK\x01\x02").unwrap();
    for method in [8, entry + 10] {
        assert_eq!(std::mem::replace(&mut deflate64[method], 9), 8);
    }
    assert_eq!(tokens(deflate64, "").ok(), "one\n");
}

#[test]
fn a_hidden_link_that_leads_nowhere_is_skipped() {
    let project = Project::empty();
    project.write("texts/a.txt", "one");
    std::os::unix::fs::symlink("ann@host.1234", project.path("texts/.#a.txt")).unwrap();
    assert_eq!(project.run("tokens texts").says(&["a hidden file"]).ok(), "one\n");
}

#[test]
fn what_no_reader_knows_is_refused_with_what_it_seems_to_be() {
    let slides = zip(&[("[Content_Types].xml", b""), ("ppt/presentation.xml", b"")]);
    for (start, kind) in [
        (&b"Obj\x01"[..], "Avro"),
        (b"SQLite format 3\0", "SQLite"),
        (b"\x80\x04\x95", "pickle"),
        (b"7z\xbc\xaf\x27\x1c\0\x04", "archive"),
        (b"\xd0\xcf\x11\xe0", ".xls"),
        (b"<DOC>\n<TEXT>a</TEXT>", "XML"),
        (b"{\n \"cells\": [", "JSON"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"<!doctype html>", "format = \"html\""),
    ] {
        tokens([start, SAMPLE.as_bytes()].concat(), "").fails(3, &["input", kind]);
    }
    tokens(slides, "").fails(3, &["office document"]);
    tokens_of("a.md", noise(1000), "").fails(3, &["binary data"]);
}

#[test]
fn what_is_left_open_or_wrapped_loses_no_text() {
    let mail = |headers: &str, body: &str| {
        format!("From: a@b\nSubject: s\nContent-Type: {headers}\n\n{body}\n")
    };
    let parts = "--B\n\n\n--B\nContent-Type: text/html\n\n<p>one two\n--B--";
    for (name, text) in [
        ("a.md", "One <script>\n\ntwo".to_owned()),
        ("a.md", "One\n\n---\ntwo\n\n---\n".into()),
        ("a.html", "<svg><title/></svg>One two".into()),
        ("a.html", "<div><nav><a>Home</a></div><p>One <svg><path/></p>two".into()),
        ("a.csv", "Exported by,Ann,\n,,\nid,text,state\n1,one two,open\n".into()),
        ("a.eml", mail("multipart/alternative; boundary=B", parts)),
        ("a.eml", mail("text/plain; format=flowed; delsp=yes", "one t \nwo")),
        ("a.eml", mail("text/plain; charset=utf-7", "on+AGU- two")),
    ] {
        assert_eq!(tokens_of(name, &text, "").ok(), "one two\n", "{text}");
    }
    let mbox =
        format!("{MBOX_LINE}{}", mail("text/plain", "One\n\nFrom two\n>From three")).repeat(2);
    assert_eq!(tokens(mbox, "").ok(), "one from two from three\n".repeat(2));
    tokens(r#"{"data": [{"text": "a b"}, {"text": "c d"}]}"#, "").fails(3, &["the list `data`"]);
    tokens("[\"a b\"]\n[\"c d\"]\n", "").fails(3, &["JSON"]);
    tokens_of("a.csv", "id, text\n1, \"a, b c\"\n2, \"d, e f\"\n", "")
        .fails(3, &["a space comes before"]);
}
