//! Sentence pairs, as they are distributed and as spreadsheets save them.

use crate::support::*;

const PAIRS: [(&str, &str, &str); 3] = [
    ("The judge, and the jury", "A \"court of law", "4.5"),
    ("Bake the bread", "The ship left\u{12} port", "0.25"),
    ("A planet in orbit", "The moon; the sun", "3"),
];

fn table(header: &str, row: impl Fn(usize, &str, &str, &str) -> String) -> String {
    header.to_owned()
        + &String::from_iter(
            PAIRS.iter().enumerate().map(|(n, (a, b, gold))| row(n + 1, a, b, gold)),
        )
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('"', "\"\""))
}

#[test]
fn every_layout_gives_the_same_scores_and_gold() {
    let project = Project::built(LSA);
    let expected = project
        .feed("score out/current/lsa.ssm -", table("", |_, a, b, _| format!("{a}\t{b}\n")))
        .numbers();
    let unscored = [
        table("", |_, a, b, _| format!("{a}\t{b}\tSome source\tSome source\r\n")) + "\n",
        table("sentence1\tsentence2\n", |_, a, b, _| format!("{a}\t{b}\n")),
        table("", |n, a, b, _| format!("{n}\t\"{a}\t{b}\n")),
        table(",a,b\n", |n, a, b, _| format!("{n},{},{}\n", quoted(a), quoted(b))),
        table("Original text,Student answer\n", |_, a, b, _| {
            format!("{},{}\n", quoted(a), quoted(b))
        }),
    ];
    let scored = [
        table("", |n, a, b, gold| {
            format!("{}\t{}\t{}\t10{n}\n", quoted(gold), quoted(a), quoted(b))
        }),
        table("", |_, a, b, gold| format!("{a}\t{b}\t{gold}\n")),
        table("", |n, a, b, gold| {
            format!("main\tset\t2012\t000{n}\t{gold}\t\"{a}\t{b}{}\n", ["", "\tx\ty"][n % 2])
        }),
        table(
            "pair_ID\tsentence_A\tsentence_B\trelatedness_score\tjudgment\r\n",
            |n, a, b, gold| format!("{n}\t{a}\t{b}\t{gold}\tNEUTRAL\r\n"),
        ),
        table("", |_, a, b, gold| format!("{},{},{gold}\r\n", quoted(a), quoted(b))),
        table("\u{feff}My pairs;;;\n;;;\nNr;Eins;Zwei;Wert\n", |n, a, b, gold| {
            format!("{n};{a};{};{}\n", quoted(&b.replacen(' ', "\n", 1)), gold.replace('.', ","))
        }) + ";;;\n",
    ];
    for text in unscored.iter().chain(&scored) {
        assert_eq!(project.feed("score out/current/lsa.ssm -", text).numbers(), expected, "{text}");
    }
    let pearson = |text: &String| {
        project.feed("eval out/current/lsa.ssm - --json", text).json()["mean"].as_f64().unwrap()
    };
    assert!(scored.iter().all(|text| pearson(text) == pearson(&scored[0])));
    assert_eq!(pearson(&(scored[4].clone() + "Total,,7.75\n")), pearson(&scored[0]));
    for text in &unscored {
        project.feed("eval out/current/lsa.ssm -", text).fails(3, &["gold score"]);
    }
    for text in ["{\"a\":\"b c\"}\n", "Well, it is\nYes, we can\n"] {
        project.feed("score out/current/lsa.ssm -", text).fails(3, &["standard input"]);
    }
}

#[test]
fn columns_that_are_not_clear_must_be_named() {
    let project = Project::built(LSA);
    let text = table("id,note,old,new\n", |n, a, b, _| {
        format!("{n},some more words,{},{}\n", quoted(a), quoted(b))
    });
    project.feed("score out/current/lsa.ssm -", &text).fails(3, &["--columns"]);
    let scores = |columns: &str| {
        project.feed(&format!("score out/current/lsa.ssm - --columns {columns}"), &text)
    };
    assert_eq!(scores("old,new").numbers(), scores("3,4").numbers());
    scores("old,neww").fails(2, &["did you mean `new`"]);
}

#[test]
fn short_pairs_are_never_taken_for_a_header() {
    let project = Project::built(LSA);
    for text in [
        "text\tword\n",
        "cat\tdog\nsun\tmoon\n",
        "Yes\tNo\nThe sun is up\tIt is day\nA b c\tD e f\n",
        "1\t2\n",
    ] {
        assert_eq!(
            project.feed("score out/current/lsa.ssm -", text).numbers().len(),
            text.lines().count(),
            "{text}"
        );
    }
}
