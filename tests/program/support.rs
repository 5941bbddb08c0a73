//! A folder to work in, and the program to run there.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use serde_json::Value;

pub const SAMPLE: &str = include_str!("../../src/cli/demo/corpus.txt");

/// One small model of every kind that is trained, over `corpus.txt`.
pub const ALL_KINDS: &str = r#"
[corpus.text]
files = ["corpus.txt"]

[model]
lsa = { kind = "lsa", corpus = "text", min_count = 2, dim = 16 }
words = { kind = "wordspace", corpus = "text", min_count = 2, dim = 16 }
topics = { kind = "lda", corpus = "text", min_count = 2, topics = 12, sweeps = 10, held_out = 0.1 }
tfidf = { kind = "tfidf", corpus = "text", min_count = 2 }
pmi = { kind = "pmi", corpus = "text", min_count = 2 }
w2v = { kind = "word2vec", corpus = "text", min_count = 2, dim = 16, epochs = 2, sample = 0 }
"#;

pub const LSA: &str = r#"
[corpus.text]
files = ["corpus.txt"]

[model.lsa]
kind = "lsa"
corpus = "text"
min_count = 2
dim = 16
"#;

pub struct Project(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Project {
    pub fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `pipeline.toml`, and the sample as `corpus.txt`.
    pub fn new(pipeline: &str) -> Self {
        let project = Self::empty();
        project.write("pipeline.toml", pipeline);
        project.write("corpus.txt", SAMPLE);
        project
    }

    pub fn built(pipeline: &str) -> Self {
        let project = Self::new(pipeline);
        project.build("");
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_semspace"));
        command.current_dir(self.0.path()).args(arguments.split_whitespace());
        // The tests' own servers are on loopback.
        command.env("NO_PROXY", "127.0.0.1").env("no_proxy", "127.0.0.1");
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn run(&self, arguments: &str) -> Ran {
        self.feed(arguments, "")
    }

    pub fn feed(&self, arguments: &str, input: impl AsRef<[u8]>) -> Ran {
        finish(&mut self.command(arguments), input.as_ref())
    }

    /// Builds `pipeline.toml`, and returns the report.
    pub fn build(&self, flags: &str) -> Value {
        self.run(&format!("build pipeline.toml --json {flags}")).json()
    }

    /// The id of the current release.
    pub fn current(&self) -> Value {
        self.run("inspect out/current --json").json()["release"].clone()
    }

    /// The first sample of this name in `night.prom`.
    pub fn gauge(&self, name: &str) -> f64 {
        let page = String::from_utf8(self.read("night.prom")).unwrap();
        let sample = page.lines().find(|line| line.starts_with(&format!("semspace_{name}{{")));
        sample.unwrap().rsplit(' ').next().unwrap().parse().unwrap()
    }

    /// The artifacts in a release folder, by name, as hashes of their bytes.
    pub fn artifacts(&self, folder: &str) -> BTreeMap<String, blake3::Hash> {
        let files = files_in(&self.path(folder))
            .into_iter()
            .filter(|file| file.extension().unwrap() == "ssm");
        let hashed = |file: PathBuf| {
            (
                file.file_stem().unwrap().display().to_string(),
                blake3::hash(&fs::read(&file).unwrap()),
            )
        };
        files.map(hashed).collect()
    }
}

/// Saves a page's TOML files, as `pipeline.toml` unless a comment names them, and returns what each of its commands prints.
pub fn follow(project: &Project, page: &str) -> Vec<String> {
    let blocks =
        |kind: &'static str| page.split("```").filter_map(move |block| block.strip_prefix(kind));
    for block in blocks("toml\n") {
        let name = block.lines().next().and_then(|line| line.strip_prefix("# "));
        project.write(name.unwrap_or("pipeline.toml"), block);
    }
    let folder = Path::new(env!("CARGO_BIN_EXE_semspace")).parent().unwrap();
    let run = |line: &str| {
        let mut command = Command::new("/bin/sh");
        let output = command
            .args(["-c", line])
            .env("PATH", folder)
            .current_dir(project.path(""))
            .output()
            .unwrap();
        assert!(output.status.success(), "{line}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    };
    blocks("sh\n").flat_map(str::lines).map(run).collect()
}

pub fn finish(command: &mut Command, input: &[u8]) -> Ran {
    let mut child = command.spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let output = std::thread::scope(|scope| {
        scope.spawn(move || stdin.write_all(input));
        child.wait_with_output().unwrap()
    });
    let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    Ran { code: output.status.code().expect("not ended by a signal"), out, err }
}

/// Sends a signal by its name, such as `TERM`.
pub fn signal(process: &Child, name: &str) {
    let kill = format!("kill -{name} {}", process.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
}

impl Ran {
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, 0, "{}", self.err);
        self.out
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    #[track_caller]
    pub fn lines(self) -> Vec<Value> {
        self.ok().lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn numbers(self) -> Vec<f64> {
        self.ok().lines().map(|line| line.parse().unwrap()).collect()
    }

    #[track_caller]
    pub fn says(self, parts: &[&str]) -> Self {
        assert!(
            parts.iter().all(|part| self.err.contains(part)),
            "expected {parts:?} in:\n{}",
            self.err
        );
        self
    }

    #[track_caller]
    pub fn fails(self, code: i32, parts: &[&str]) -> Self {
        assert_eq!(self.code, code, "{}", self.err);
        self.says(parts)
    }
}

pub fn cosine(a: &[f32], b: &[f32]) -> f32 {
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f32>();
    dot(a, b) / (dot(a, a) * dot(b, b)).sqrt()
}

pub fn figure(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

pub fn files_in(folder: &Path) -> Vec<PathBuf> {
    let mut files =
        Vec::from_iter(fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()));
    files.sort();
    files
}

/// The files in a folder and in all folders below it.
pub fn files_below(folder: &Path) -> Vec<PathBuf> {
    let below = |path: PathBuf| if path.is_dir() { files_below(&path) } else { vec![path] };
    files_in(folder).into_iter().flat_map(below).collect()
}

/// The stages of a report that ran, or would.
pub fn stages_run(report: &Value) -> Vec<&str> {
    let stages = report["stages"].as_array().unwrap().iter();
    stages
        .filter(|stage| stage["cached"] == false)
        .map(|stage| stage["name"].as_str().unwrap())
        .collect()
}

/// Lines of made-up words with skewed counts, each line leaning to one of a few subjects.
pub fn generated(lines: usize, words: f64) -> String {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(9);
    let mut text = String::new();
    for line in 0..lines {
        for _ in 0..random.random_range(3..40) {
            let word = words.powf(random.random()) as usize;
            let subject = if word.is_multiple_of(2) { line % 8 } else { 0 };
            text +=
                &format!("w{word}s{subject}{}", if random.random_bool(0.05) { " . " } else { " " });
        }
        text.push('\n');
    }
    text
}

pub const SUBJECTS: [[&str; 6]; 3] = [
    ["soldiers", "cannons", "battles", "generals", "fortresses", "sieges"],
    ["banks", "loans", "taxes", "coins", "tariffs", "debts"],
    ["farmers", "harvests", "ploughs", "orchards", "barns", "meadows"],
];

/// A sentence of ten words on one of [`SUBJECTS`], for each of these. Five are the subject's own.
pub fn speech(
    subjects: impl IntoIterator<Item = usize>,
    random: &mut Xoshiro256PlusPlus,
) -> String {
    let sentence = |subject: usize| {
        let [a, b, c] = [(); 3].map(|()| SUBJECTS[subject][random.random_range(0..6)]);
        let phrase = ["iron fleet", "royal mint", "winter wheat"][subject];
        format!("The {a} and {b} said 12 {phrase}, with {c}.")
    };
    Vec::from_iter(subjects.into_iter().map(sentence)).join(" ")
}

pub fn noise(bytes: usize) -> Vec<u8> {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(2);
    (0..bytes).map(|_| random.random()).collect()
}

/// What `base64` makes of noise.
pub fn base64_lines(bytes: usize) -> String {
    let digits = Vec::from_iter(('A'..='Z').chain('a'..='z').chain('0'..='9').chain(['+', '/']));
    let character = |(at, byte)| if at % 77 == 76 { '\n' } else { digits[usize::from(byte) % 64] };
    noise(bytes).into_iter().enumerate().map(character).collect()
}

/// Scored pairs: the start of each line of `text`, and the same with some words from another line. The
/// score rises with the share that is kept, or falls if `sign` is negative.
pub fn labelled(text: &str, pairs: usize, sign: f64) -> String {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(4);
    let lines = Vec::from_iter(text.lines().map(|line| Vec::from_iter(line.split(' ').take(12))));
    let pair = |(at, own): (usize, &Vec<&str>)| {
        let other = &lines[(at + 101) % lines.len()];
        let kept = random.random_range(1..own.len());
        let second = [&own[..kept], &other[kept.min(other.len() - 1)..]].concat();
        let gold = 2.5 + sign * (5.0 * kept as f64 / own.len() as f64 - 2.5);
        format!("{}\t{}\t{gold:.2}\n", own.join(" "), second.join(" "))
    };
    lines.iter().enumerate().take(pairs).map(pair).collect()
}

type Compress = fn(&[u8]) -> Vec<u8>;

/// gzip, bzip2, xz and zstd.
pub const COMPRESSORS: [Compress; 4] = [
    |bytes| drain(flate2::read::GzEncoder::new(bytes, flate2::Compression::fast())),
    |bytes| drain(bzip2::read::BzEncoder::new(bytes, bzip2::Compression::fast())),
    |bytes| drain(liblzma::read::XzEncoder::new(bytes, 1)),
    |bytes| {
        let mut encoder = zstd::stream::read::Encoder::new(bytes, 1).unwrap();
        encoder.include_checksum(true).unwrap();
        drain(encoder)
    },
];

fn drain(mut reader: impl std::io::Read) -> Vec<u8> {
    let mut bytes = Vec::new();
    reader.read_to_end(&mut bytes).unwrap();
    bytes
}
