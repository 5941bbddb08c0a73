//! The built-in gates on real corpora: ordinary nights pass, and each ruin is stopped.

use std::fs;
use std::io::Read;

use serde_json::{Value, json};

use crate::real_data::project;
use crate::support::*;

fn unpacked(project: &Project, name: &str, bytes: u64) -> String {
    let file = fs::File::open(project.path("data").join(name)).unwrap();
    let mut start = Vec::new();
    liblzma::read::XzDecoder::new(file).take(bytes).read_to_end(&mut start).unwrap();
    start.truncate(start.iter().rposition(|&byte| byte == b'\n').unwrap() + 1);
    String::from_utf8(start).unwrap()
}

fn parts(text: &str, count: usize) -> Vec<String> {
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    (0..count)
        .map(|at| lines[at * lines.len() / count..(at + 1) * lines.len() / count].concat())
        .collect()
}

fn write_pipeline(project: &Project, corpora: &[&str]) {
    let tables = corpora.iter().map(|name| {
        format!("corpus.{name}.files = '{name}'\nmodel.{name} = {{ kind = 'tfidf', corpus = '{name}' }}\n")
    });
    project.write("pipeline.toml", String::from_iter(tables));
}

/// The order of the sources is kept, so the subjects drift: the news goes from business to sport, and the
/// speeches through two centuries.
#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn thirty_nights_of_ordinary_change_pass() {
    let project = project();
    let read = |name: &str| parts(&unpacked(&project, name, 6 << 20), 37);
    let growing = read("corpora/captions.txt.xz");
    let replaced = read("corpora/simplewiki.txt.xz");
    let windows = [
        ("news", "jsonl", read("topics/bbc.jsonl.xz")),
        ("speeches", "jsonl", read("topics/sotu.jsonl.xz")),
        ("debates", "txt", read("corpora/europarl-en.txt.xz")),
        ("sentences", "txt", read("corpora/tatoeba.txt.xz")),
    ];
    write_pipeline(&project, &["log", "dump", "news", "speeches", "debates", "sentences"]);
    for night in 0..=30 {
        project.write("log/all.txt", growing[..=night].concat());
        project.write("dump/latest.txt", replaced[night..night + 7].concat());
        for (name, ending, days) in &windows {
            let _ = fs::remove_dir_all(project.path(name));
            for (day, text) in days.iter().enumerate().skip(night).take(7) {
                project.write(&format!("{name}/{day:02}.{ending}"), text);
            }
        }
        let report = project.build("");
        assert_eq!(report["status"], "published");
        let gates = report["built_in_gates"].as_array().into_iter().flatten();
        let measured = gates.filter(|gate| gate["metric"] == "likeness").count();
        assert_eq!(measured, if night == 0 { 0 } else { 6 });
    }
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn every_ruin_is_stopped() {
    let project = project();
    let captions = unpacked(&project, "corpora/captions.txt.xz", u64::MAX);
    let news = unpacked(&project, "topics/bbc.jsonl.xz", u64::MAX);
    let tenths = parts(&unpacked(&project, "corpora/simplewiki.txt.xz", 3 << 20), 10);
    let restore = || {
        project.write("captions/all.txt", &captions);
        project.write("news/all.jsonl", &news);
        tenths
            .iter()
            .zip(0..)
            .for_each(|(text, at)| project.write(&format!("pages/{at}.txt"), text));
    };
    write_pipeline(&project, &["captions", "news", "pages"]);
    restore();
    let good = project.build("")["release"].clone();
    let is_stopped = |files: &[&str], ruin: &[u8]| {
        files.iter().for_each(|file| project.write(file, ruin));
        let ran = project.run("build pipeline.toml");
        // Bytes that are not UTF-8 may make too many bad records, which stop the build before its gates.
        let code = if ran.code == 3 && str::from_utf8(ruin).is_err() { 3 } else { 4 };
        ran.fails(code, &[files[0]]);
        assert_eq!(project.current(), good);
        restore();
    };

    let first_lines = String::from_iter(captions.split_inclusive('\n').take(300));
    is_stopped(&["captions/all.txt"], first_lines.as_bytes());
    for kept in [captions.len() / 10, captions.len() / 2, captions.len() / 10 * 9] {
        let lost = captions.len() - kept;
        for tail in [vec![0; lost], noise(lost), base64_lines(lost).into()] {
            is_stopped(&["captions/all.txt"], &[&captions.as_bytes()[..kept], &tail].concat());
        }
    }
    let french = unpacked(&project, "corpora/europarl-fr.txt.xz", captions.len() as u64);
    is_stopped(&["captions/all.txt"], french.as_bytes());

    let nine = Vec::from_iter((1..10).map(|at| format!("pages/{at}.txt")));
    let nine = Vec::from_iter(nine.iter().map(String::as_str));
    for page in [
        "<html><body>503 Service Unavailable</body></html>",
        "Too many requests\n",
        r#"{"error": "quota"}"#,
    ] {
        is_stopped(&nine, page.as_bytes());
        is_stopped(&nine[..1], page.as_bytes());
        is_stopped(&["news/all.jsonl"], page.as_bytes());
    }

    let mut zeroed = news.clone().into_bytes();
    zeroed[500_000..].fill(0);
    is_stopped(&["news/all.jsonl"], &zeroed);
    let nulled = news.lines().enumerate().map(|(row, line)| {
        let mut record: Value = serde_json::from_str(line).unwrap();
        if row >= 50 {
            record["text"] = json!(null);
        }
        record.to_string() + "\n"
    });
    is_stopped(&["news/all.jsonl"], String::from_iter(nulled).as_bytes());
    assert_eq!(project.build("")["status"], "unchanged");
}
