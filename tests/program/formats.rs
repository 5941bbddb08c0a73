//! Corpus formats and archives, on fixtures written here.

use crate::support::*;
use crate::writers::*;

/// Columns `key` and `body`.
fn keys_and_bodies(rows: &[Option<&str>]) -> Vec<u8> {
    parquet(&batch([("key", strings(vec!["k"; rows.len()])), ("body", strings(rows.to_vec()))]))
}

#[test]
fn one_text_in_every_format_and_archive_gives_the_same_models() {
    let project = Project::built(ALL_KINDS);
    let lines = Vec::from_iter(SAMPLE.lines());
    let each = |record: &dyn Fn(usize, &str) -> String| {
        String::from_iter(lines.iter().enumerate().map(|(n, line)| record(n, line)))
    };
    let (first, second) = SAMPLE.as_bytes().split_at(SAMPLE.find("Mix the flour").unwrap());
    let packed = COMPRESSORS[2](second);
    let members =
        [("a/1.txt", first), ("a/._1.txt", b"junk"), ("a/2.pdf", b"%PDF-"), ("a/3.xz", &packed)];
    let table = keys_and_bodies(&Vec::from_iter(lines.iter().copied().map(Some)));
    let inputs = [
        each(&|n, line| format!("{{\"n\": {n}, \"by\": \"me\", \"body\": {line:?}}}\n")).into_bytes(),
        ("\u{feff}Export;;\r\n\r\nid;body;day\r\n".to_owned() + &each(&|n, line| format!("{n};\"{line}\";2020-01-01\r\n"))).into(),
        ("id,body\n".to_owned() + &each(&|n, line| format!("{n},\"{line}\"\n"))).into(),
        each(&|n, line| format!("{n}\t\"{line}\n")).into(),
        each(&|n, line| format!("<SPEAKER ID={n} NAME=\"A \"B\"\">\n. (FR) {line}\n<P>\n")).into(),
        each(&|n, line| format!("<doc id=\"{n}\">\n{line} formula_1<br>\n</doc>\n")).into(),
        each(&|n, line| format!("<page><title>-</title><id>{n}</id><revision><text>{{{{x}}}}[[y|{line}]]</text></revision></page>\n")).into(),
        tar(&members),
        COMPRESSORS[0](&tar(&members)),
        COMPRESSORS[1](&tar(&members)),
        zip(&members),
        zip(&[("table", &table)]),
        table,
    ];
    let expected = project.artifacts("out/current");
    for (number, bytes) in inputs.iter().enumerate() {
        project.write("input", bytes);
        let report = project.build("--set corpus.text.files=input");
        assert!(
            project.artifacts("out/current") == expected,
            "input {number}: {}",
            report["ledger"]
        );
    }
}

#[test]
fn members_are_chosen_by_a_glob_and_named_in_errors() {
    let members: [(&str, &[u8]); 3] =
        [("txt/en/a.txt", b"one"), ("txt/en/b.txt", b"two"), ("txt/fr/a.txt", b"un")];
    for archive in [tar(&members), zip(&members)] {
        assert_eq!(
            tokens(&archive, "--members txt/en/* --document file").says(&["not chosen: 1"]).ok(),
            "one\ntwo\n"
        );
        assert_eq!(tokens(&archive, "--members a.txt").ok(), "one\nun\n");
        tokens(&archive, "--members de/*").fails(2, &["matches nothing", "txt/fr/a.txt"]);
    }
    tokens(tar(&[("d/x.jsonl", b"{\"text\": \"a b\"}\n{oops\n")]), "")
        .fails(3, &["input/d/x.jsonl:2"]);
}

#[test]
fn a_cut_archive_or_parquet_file_is_an_error() {
    let members = [("a.txt", SAMPLE.as_bytes()), ("b.txt", SAMPLE.as_bytes())];
    let between = 512 + SAMPLE.len().next_multiple_of(512);
    tokens(&tar(&members)[..between], "").fails(3, &["input", "cut short"]);
    for whole in [
        tar(&members),
        COMPRESSORS[0](&tar(&members)),
        zip(&members),
        keys_and_bodies(&[Some(SAMPLE)]),
    ] {
        tokens(&whole[..whole.len() * 3 / 4], "").fails(3, &["input", "cut short"]);
    }
}

#[test]
fn europarl_source_has_speeches_and_no_tags() {
    let text = "<CHAPTER ID=1>\nA title\n<SPEAKER ID=1 LANGUAGE=\"FR\" NAME=\"Doe \"Jo\"\">\n. (FR) One minute' s rest. Thank you.\n</P >\nMore (UK)\n<SPEAKER ID=2>\n";
    assert_eq!(tokens(text, "").ok(), "a title\none minute 's rest thank you more uk\n\n");
    assert_eq!(
        tokens(text, "--document sentence").ok(),
        "a title\none minute 's rest\nthank you\nmore uk\n"
    );
    let lines = "(DE) Mr Doe' s plan. Good\n.\n(FR) Europe' s turn\n";
    assert_eq!(
        tokens(lines, "--document sentence").ok(),
        "mr doe 's plan good\n\neurope 's turn\n"
    );
}

/// Word, lemma, TreeTagger's tag and the universal one.
const TAGGED: [[&str; 4]; 7] = [
    ["The", "the", "DT", "DET"],
    ["Cafés", "café", "NNS", "NOUN"],
    ["had", "have", "VHD", "AUX"],
    ["12", "@card@", "CD", "NUM"],
    ["<", "<", "SYM", "SYM"],
    ["Zorbs", "<unknown>", "NP", "PROPN"],
    [".", ".", "SENT", "PUNCT"],
];

fn tagged_files() -> [Vec<u8>; 3] {
    let sentence = |line: &dyn Fn(usize, [&str; 4]) -> String| {
        String::from_iter(TAGGED.into_iter().enumerate().map(|(n, t)| line(n + 1, t)))
    };
    let wacky = |s: String| {
        format!(
            "<text id=\"a&b\">\n<s>\n{s}</s>\n<s>\n{s}</text>\n</s>\n<text id=\"c\">\n<s>\n{s}</s>\n</text>\n"
        )
    };
    let three = wacky(sentence(&|_, [word, lemma, tag, _]| format!("{word}\t{tag}\t{lemma}\n")));
    let six = wacky(sentence(&|n, [word, lemma, tag, _]| {
        format!("{word}\t{lemma}\t{tag}\t{n}\t0\tDEP\n")
    }));
    let words = sentence(&|n, [word, lemma, _, tag]| {
        let lemma = if lemma.len() > 5 { "_" } else { lemma };
        format!("{n}\t{word}\t{lemma}\t{tag}\t_\t_\t0\tdep\t_\t_\n")
    });
    let extra = "\t_".repeat(8);
    let s = format!("# text = x\n1-2\tThecafés{extra}\n{words}7.1\tghost{extra}\n\n");
    let conllu = format!("# newdoc id = a&b\n{s}{s}# newdoc id = c\n{s}");
    [three.into(), six.into(), conllu.into()]
}

#[test]
fn tagged_formats_give_the_same_words_lemmas_and_keys() {
    for file in tagged_files() {
        for (flags, sentence) in [
            ("", "the cafés had 12 < zorbs"),
            ("--token lemma", "the café have 12 < zorbs"),
            ("--token lemma::pos", "the::d café::n have::v 12::m <::x zorbs::n"),
            ("--pos noun,verb", "cafés had zorbs"),
        ] {
            assert_eq!(tokens(&file, flags).ok(), format!("{sentence} {sentence}\n{sentence}\n"));
        }
        assert_eq!(tokens(&file, "--document sentence").ok().lines().count(), 3);
        assert!(tokens(&file, "--json").ok().starts_with("{\"id\":\"a&b\""));
    }
    tokens("plain text", "--token lemma").fails(2, &["no lemmas"]);
}

#[test]
fn a_model_of_tagged_keys_answers_for_keys_and_for_plain_words() {
    let project = Project::new(&ALL_KINDS.replace("files", "token = \"lemma::pos\"\nfiles"));
    project.write("corpus.txt", &tagged_files()[1]);
    project.build("");
    let scores = project
        .feed("score out/current/tfidf.ssm -", "café::n\tthe Café\nhave\tcafé::v\n")
        .numbers();
    assert!((scores[0] - 0.5f64.sqrt()).abs() < 1e-6 && scores[1] == 0.0, "{scores:?}");
    assert!(
        project
            .run("embed out/current/tfidf.ssm corpus.txt --json")
            .ok()
            .contains("\"known_tokens\":12")
    );
    assert!(!project.run("topics out/current/topics.ssm").ok().contains("the::d"));
}

#[test]
fn a_dump_gives_its_articles_and_accounts_for_the_other_pages() {
    let page = |title: &str, about: &str, text: &str| {
        format!(
            "<page>\n<title>{title}</title>{about}<revision><id>99</id>{text}</revision></page>\n"
        )
    };
    let dump = [
        "<mediawiki xml:lang=\"en\">\n".to_owned(),
        page(
            "Old",
            "<ns>0</ns><id>1</id><redirect title=\"New\" />",
            "<text>#REDIRECT [[New]]</text>",
        ),
        page("Talk:New", "<ns>1</ns><id>2</id>", "<text>Chat</text>"),
        page("Blank", "<ns>0</ns><id>3</id>", "<text bytes=\"0\" />"),
        page(
            "R&amp;D",
            "<ns>0</ns><id>4</id>",
            "<text xml:space=\"preserve\">A&amp;nbsp;[[b|bee]]&lt;ref&gt;x&lt;/ref&gt;</text>",
        ),
        "</mediawiki>\n".to_owned(),
    ]
    .concat();
    let ran = tokens(&dump, "--json").says(&["redirects skipped: 1", "not articles skipped: 1"]);
    assert_eq!(
        ran.ok(),
        "{\"id\":\"3\",\"tokens\":[]}\n{\"id\":\"4\",\"tokens\":[\"r\",\"&\",\"d\",\"a\",\"bee\"]}\n"
    );
    tokens(&dump[..dump.len() - 43], "").fails(3, &["input:8", "cut short"]);
    let extracted = r#"{"id": "7", "url": "https://w/wiki?curid=7", "title": "A b", "text": "x formula_2 &lt;br&gt;y <nowiki>z</nowiki>"}"#;
    assert_eq!(
        tokens(extracted, "--json").ok(),
        "{\"id\":\"7\",\"tokens\":[\"a\",\"b\",\"x\",\"y\",\"z\"]}\n"
    );
}

#[test]
fn the_text_field_is_found_if_it_is_the_only_candidate_and_must_be_named_otherwise() {
    for file in
        ["{\"subject\": \"a b\", \"body\": \"c d\\ne\"}\n", "subject,body\na b,\"c d\ne\"\n"]
    {
        tokens(file, "").fails(2, &["input", "`subject`, `body`", "text = \"body\""]);
        assert_eq!(tokens(file, "--text body").ok(), "c d e\n");
        assert_eq!(tokens(file, "--text body --document sentence").ok(), "c d\ne\n");
        tokens(file, "--text bdy").fails(2, &["did you mean `body`"]);
    }
    assert_eq!(
        tokens(keys_and_bodies(&[Some("a b\nc"), None, Some("d e")]), "").ok(),
        "a b c\n\nd e\n"
    );
}

#[test]
fn json_may_be_nested_hold_lists_or_come_from_python() {
    let chat = r#"{"source": "web forum", "turns": [{"said": "a b"}, {"said": "c d"}], "tokens": ["e", "f"]}"#;
    tokens(chat, "").fails(2, &["`source`, `turns.said`, `tokens`"]);
    assert_eq!(tokens(chat, "--text turns.said --document sentence").ok(), "a b\nc d\n");
    assert_eq!(tokens(chat, "--text tokens --document sentence").ok(), "e f\n");
    let python = r#"{"x": NaN, "body": "NaN \"\ud83d b \ud840\udc00"}"#;
    assert_eq!(
        tokens(python, "").says(&["mended: 1", "chosen by its content", "\"body\""]).ok(),
        "nan b 𠀀\n"
    );
    tokens("# exported\n{\"text\": \"a\"}\n{\"text\": \"b\"}\n", "")
        .fails(3, &["input:1", "not a JSON object"]);
}

#[test]
fn a_header_is_told_from_a_first_row_or_else_can_be_declared() {
    for (text, flags, expected) in [
        (
            "Great,yes\nI hated it,no\nNot bad at all,yes\n",
            "--format csv",
            "great\ni hated it\nnot bad at all\n",
        ),
        ("Q1,2024,Comments\n1,2,a b\n \nQ1,2024,Comments\n3,4,c d\n", "", "a b\nc d\n"),
        ("id|text\n1|a b\n2|c, d\n", "--format csv", "a b\nc d\n"),
        ("What do you think?\n\"Good, I say\"\n", "--format csv --header true", "good i say\n"),
        ("A list\nmilk\t2\neggs\t12\n", "", "a list\nmilk 2\neggs 12\n"),
        ("A\tDT\ta\ncat\tNN\tcat\n.\tSENT\t.\nRan\tVVD\trun\n", "--token lemma", "a cat\nrun\n"),
    ] {
        assert_eq!(tokens(text, flags).ok(), expected, "{text}");
    }
}

#[test]
fn prose_with_commas_and_tabs_is_not_taken_for_a_table() {
    for text in [
        "Hello, world\nYes, we can\nWell, 2\n",
        "\tOne line here\n\tTwo lines here\n",
        "Dear Sir,\nThanks a lot,\n",
        "<unk> is a word\n",
    ] {
        assert_eq!(tokens(text, "").ok(), tokens(text, "--format plain").ok());
    }
    for markup in
        ["<!DOCTYPE html><p>a", "<?xml version=\"1.0\"?><a>b</a>", "{\n\"text\": \"a b\"}"]
    {
        tokens(markup, "").fails(3, &["cannot be read"]);
    }
}

#[test]
fn bad_records_keep_their_place_and_too_many_fail_the_build() {
    let project = Project::new(LSA);
    let mut lines = Vec::from_iter(SAMPLE.lines().map(|line| format!("{{\"text\": {line:?}}}\n")));
    lines[4] = "{\"text\": \"cut\n".into();
    lines[9] = "{\"other\": 1}\n".into();
    project.write("corpus.txt", lines.concat());
    let report = project
        .run("build pipeline.toml --json")
        .says(&["bad records skipped: 2, first at corpus.txt:5"])
        .json();
    assert_eq!(report["ledger"]["documents"], lines.len());
    let strict = "build pipeline.toml --set corpus.text.max_bad_share=0.005";
    for out in ["out", "fresh"] {
        project
            .run(&format!("{strict} --out {out}"))
            .fails(3, &["corpus.txt:5", "2 of 286", "max_bad_share"]);
    }
}

#[test]
fn input_past_a_limit_is_refused_with_the_limit() {
    let long_token = format!("fine\n{}\nfine too\n", "x".repeat(70_000));
    tokens(&long_token, "").fails(3, &["input:2", "64.0 KiB", "oversize"]);
    assert_eq!(
        tokens(&long_token, "--oversize skip --max-bad-share 0.5").says(&["bad records"]).ok(),
        "fine\n\nfine too\n"
    );
    let nested = format!(
        "<page><title>Deep</title><revision><text>{}</text></revision></page>",
        "{{".repeat(100_000)
    );
    tokens(nested, "").fails(3, &["input:1", "more than 100 deep"]);

    let record = |words: usize| {
        format!("{{\"text\": \"a b\"}}\n{{\"text\": \"{}\"}}\n", "many words ".repeat(words))
    };
    tokens(record(6_200_000), "").fails(3, &["input:2", "64.0 MiB"]);
    let project = Project::new(LSA);
    project.write("corpus.txt", record(1_000_000));
    project
        .run("build pipeline.toml --threads 1 --memory 68M")
        .fails(2, &["corpus.txt:2", "long record"]);
    assert_eq!(project.build("")["ledger"]["tokens"], 2_000_002);
}
