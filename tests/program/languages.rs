//! Any language can be named, and `init` tells which one a text is in.

use crate::support::*;

const TEXTS: [(&str, &str); 6] = [
    (
        "pl",
        "Wczoraj wieczorem poszliśmy z dziećmi do biblioteki, żeby wypożyczyć kilka książek o zwierzętach. Było już późno, więc wróciliśmy do domu autobusem.",
    ),
    (
        "tr",
        "Dün akşam çocuklarla birlikte hayvanlar hakkında birkaç kitap almak için kütüphaneye gittik. Saat geç olduğu için eve otobüsle döndük.",
    ),
    (
        "hi",
        "कल शाम हम बच्चों के साथ जानवरों के बारे में कुछ किताबें लेने पुस्तकालय गए थे। बहुत देर हो चुकी थी, इसलिए हम बस से घर वापस आ गए।",
    ),
    ("th", "เมื่อวานตอนเย็นเราไปห้องสมุดกับเด็กๆ เพื่อยืมหนังสือเกี่ยวกับสัตว์ แล้วกลับบ้านโดยรถประจำทาง"),
    ("zh", "昨天晚上我们和孩子们一起去图书馆借了几本关于动物的书，然后坐公共汽车回家。"),
    ("ja", "昨日の夜、子どもたちと一緒に図書館へ行って、動物の本を何冊か借りました。"),
];

#[test]
fn init_finds_the_language_or_says_that_it_is_unsure() {
    let project = Project::empty();
    let init = |text: &str| {
        project.write("text.txt", text);
        project.run("init text.txt")
    };
    for (code, text) in TEXTS.into_iter().chain([("en", SAMPLE)]) {
        let ran = init(&format!("{text}\n").repeat(5));
        assert!(
            ran.out.contains(&format!("language = \"{code}\"")) && !ran.err.contains("unclear"),
            "{code}: {ran:?}"
        );
    }
    let mixed = format!("{}\n", TEXTS[0].1).repeat(100) + &format!("{}\n", TEXTS[1].1).repeat(100);
    for text in [mixed, "12 34\n56 78\n".to_owned()] {
        assert!(
            init(&text)
                .says(&["language is unclear"])
                .ok()
                .contains("# Warning: the text's language is unclear")
        );
    }
}

#[test]
fn a_language_has_the_stop_list_and_the_stemmer_that_the_libraries_have() {
    let project = Project::new(
        "[corpus.text]\nfiles = ['corpus.txt']\nlanguage = 'polish'\nstem = true\n\
         [model.m]\nkind = 'lda'\ncorpus = 'text'\nmin_count = 1\ntopics = 2\nsweeps = 2",
    );
    project.write("corpus.txt", "Książka i książki są już w bibliotece\n");
    assert_eq!(project.build("")["artifacts"]["m"]["corpus"]["words_kept"], 2);

    let welsh = "--accept-changes --set corpus.text.language=cy";
    project.run(&format!("build pipeline.toml {welsh}")).fails(2, &["`cy` has no stemmer"]);
    project
        .run(&format!("build pipeline.toml {welsh} --set corpus.text.stem=false"))
        .says(&["no built-in stop list for `cy`"])
        .ok();
    project
        .run("build pipeline.toml --set corpus.text.language=jp")
        .fails(2, &["`jp`", "ISO 639-1"]);
}

#[test]
fn chinese_words_of_one_or_three_characters_are_words() {
    let project = Project::new(
        "[corpus.text]\nfiles = ['corpus.txt']\nlanguage = 'zh'\n[model.m]\nkind = 'pmi'\ncorpus = 'text'\nmin_count = 1",
    );
    project.write("corpus.txt", "叙利亚的狗很大。\n阿富汗的猫很大。\n");
    project.build("");
    for (word, nearest) in [("狗", "猫"), ("叙利亚", "阿富汗")] {
        assert!(
            project
                .run(&format!("neighbors out/current/m.ssm {word} --top 1"))
                .ok()
                .starts_with(nearest)
        );
    }
}
