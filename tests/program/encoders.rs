//! The kinds `encoder` and `distilled`, with tiny random models that sentence-transformers has saved and run.

use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use semspace::Artifact;
use serde_json::{Value, json};

use crate::server::listen;
use crate::support::*;

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const ENCODER: &str = "model.e = { kind = 'encoder', name = 'tiny' }\n";
const STUDENT: &str = "corpus.c.files = 'corpus.txt'\nmodel.student = { kind = 'distilled', corpus = 'c', teacher = 'e' }\n";

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/encoders")
}

/// A project with a copy of one model in the folder `tiny`.
fn with_model(name: &str, pipeline: &str) -> Project {
    let project = Project::new(pipeline);
    let folder = fixtures().join(name);
    for file in files_below(&folder) {
        let within = file.strip_prefix(&folder).unwrap().display();
        project.write(&format!("tiny/{within}"), std::fs::read(&file).unwrap());
    }
    project
}

fn edit(project: &Project, name: &str, change: impl FnOnce(&mut Value)) {
    let mut value = serde_json::from_slice(&project.read(name)).unwrap();
    change(&mut value);
    project.write(name, value.to_string());
}

fn embed(project: &Project, model: &str, text: &str) -> Vec<f32> {
    let model = Artifact::open(project.path(&format!("out/current/{model}.ssm"))).unwrap();
    model.embed(text).unwrap().values().to_vec()
}

#[test]
fn each_architecture_and_pooling_gives_the_vectors_of_sentence_transformers() {
    let oracle: Value =
        serde_json::from_slice(&std::fs::read(fixtures().join("vectors.json")).unwrap()).unwrap();
    let texts =
        Vec::from_iter(oracle["texts"].as_array().unwrap().iter().map(|it| it.as_str().unwrap()));
    for (name, vectors) in oracle["vectors"].as_object().unwrap() {
        let project = with_model(name, ENCODER);
        project.build("");
        let rows = project
            .feed("embed out/current/e.ssm - --format plain --json", texts.join("\n"))
            .lines();
        for (index, text) in texts.iter().enumerate() {
            let alone = embed(&project, "e", text);
            let values = |vector: &Value| {
                Vec::from_iter(vector.as_array().unwrap().iter().map(|it| figure(it) as f32))
            };
            assert_eq!(values(&rows[index]["vector"]), alone, "in a batch, {name}: {text}");
            let expected = values(&vectors[index]);
            assert!(
                alone.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-4),
                "{name}: {text}\n{alone:?}\n{expected:?}"
            );
        }
    }
}

#[test]
fn a_long_text_is_the_mean_of_its_passages_and_a_prompt_starts_each() {
    let project = with_model("bert", ENCODER);
    project.build("");
    let parts = ["query : the ship is in the storm", "query : bake bread"]
        .map(|text| embed(&project, "e", text));
    let expected = Vec::from_iter(parts[0].iter().zip(&parts[1]).map(|(a, b)| 6.0 * a + 2.0 * b));
    let rebuilt = project.build("--set model.e.length=10 --set model.e.prompt=query:");
    assert_eq!(stages_run(&rebuilt), ["e/artifact"]);
    // Without a space the tokenizer still cuts after the colon.
    let found = embed(&project, "e", "the ship is in the storm bake bread");
    assert!(cosine(&found, &expected) > 0.999_999 && cosine(&found, &parts[0]) < 0.999);
    assert_eq!(
        project.feed("score out/current/e.ssm -", "a ship\t \nship\tship\n").numbers(),
        [0.0, 1.0]
    );
    project.run("build pipeline.toml --set model.e.length=51").fails(2, &["at most 50"]);
}

#[test]
fn older_files_of_settings_mean_the_same() {
    let project = with_model("xlm-roberta", ENCODER);
    project.build("");
    let expected = embed(&project, "e", "The printer jams.");
    project.write(
        "tiny/1_Pooling/config.json",
        r#"{"pooling_mode_cls_token": true, "pooling_mode_mean_tokens": false}"#,
    );
    project.write(
        "tiny/sentence_bert_config.json",
        r#"{"max_seq_length": 20, "do_lower_case": true}"#,
    );
    assert_eq!(project.build("")["artifacts"]["e"]["settings"]["length"], 20);
    assert_eq!(embed(&project, "e", "The printer jams."), expected);
}

#[test]
fn a_model_that_cannot_be_run_gets_an_error_that_says_why() {
    let fails = |change: &dyn Fn(&Project), code, parts: &[&str]| {
        let project = with_model("bert", ENCODER);
        change(&project);
        project.run("build pipeline.toml").fails(code, parts);
    };
    let set = |name: &'static str, key: &'static str, value: Value| {
        move |project: &Project| edit(project, name, |settings| settings[key] = value.clone())
    };
    fails(
        &set("tiny/config.json", "model_type", json!("t5")),
        2,
        &["tiny", "architecture `t5`", "MPNet"],
    );
    fails(&set("tiny/config.json", "hidden_act", json!("silu")), 2, &["activation `silu`"]);
    fails(
        &set("tiny/config.json", "num_hidden_layers", json!(3)),
        3,
        &["model.safetensors", "encoder.layer.2"],
    );
    fails(
        &set("tiny/1_Pooling/config.json", "pooling_mode", json!("lasttoken")),
        2,
        &["pooling \"lasttoken\""],
    );
    fails(
        &|it| edit(it, "tiny/modules.json", |all| all[2]["type"] = json!("models.Dense")),
        2,
        &["module `Dense`"],
    );
    fails(
        &|it| it.write("tiny/model.safetensors", "version https://git-lfs.github.com/spec/v1\n"),
        3,
        &["Git LFS"],
    );
    fails(&|it| it.write("tiny/tokenizer.json", "{"), 3, &["tokenizer.json"]);
    fails(
        &|it| std::fs::remove_file(it.path("tiny/model.safetensors")).unwrap(),
        3,
        &["no `model.safetensors`"],
    );
    fails(
        &|it| std::fs::remove_dir_all(it.path("tiny")).unwrap(),
        2,
        &["pipeline.toml:1", "no folder", "OWNER/MODEL"],
    );
}

/// A hub with the one model `team/tiny`. Also returns the requests that it has had.
fn hub() -> (String, Arc<Mutex<Vec<String>>>) {
    let requests = Arc::new(Mutex::new(Vec::new()));
    let log = requests.clone();
    let address = listen(move |mut client| {
        let lines = BufReader::new(&client).lines().map(Result::unwrap);
        let request = Vec::from_iter(lines.take_while(|line| !line.is_empty())).join("\n");
        let folder = fixtures().join("bert");
        let path = request.split(' ').nth(1).unwrap();
        let body = if path == "/api/models/team/tiny/revision/main" {
            let files = files_below(&folder).into_iter();
            let names = Vec::from_iter(
                files.map(|file| json!({ "rfilename": file.strip_prefix(&folder).unwrap() })),
            );
            Some(json!({ "sha": COMMIT, "siblings": names }).to_string().into_bytes())
        } else {
            let name = path.strip_prefix(&format!("/team/tiny/resolve/{COMMIT}/"));
            name.map(|name| std::fs::read(folder.join(name)).unwrap())
        };
        log.lock().unwrap().push(request.clone());
        let (status, body) = body.map_or(("401 Unauthorized", Vec::new()), |body| ("200 OK", body));
        write!(
            client,
            "HTTP/1.1 {status}\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
            body.len()
        )
        .unwrap();
        client.write_all(&body).unwrap();
    });
    (format!("http://{address}"), requests)
}

#[test]
fn a_model_of_the_hub_is_downloaded_once_and_its_commit_is_recorded() {
    let project = Project::new(&ENCODER.replace("tiny", "team/tiny"));
    let (endpoint, requests) = hub();
    let build = |endpoint: &str, flags: &str| {
        let mut command = project.command(&format!("build pipeline.toml --json {flags}"));
        finish(command.env("HF_ENDPOINT", endpoint).env("HF_TOKEN", "hf_secret"), b"")
    };
    build(&endpoint, "--dry-run").ok();
    assert!(requests.lock().unwrap().is_empty());
    assert_eq!(build(&endpoint, "").json()["artifacts"]["e"]["settings"]["revision"], COMMIT);
    let first = std::mem::take(&mut *requests.lock().unwrap());
    assert!(first.iter().all(|request| request.contains("Bearer hf_secret")));
    assert!(files_below(&project.path("out")).iter().all(|file| {
        memchr::memmem::find(&std::fs::read(file).unwrap_or_default(), b"hf_secret").is_none()
    }));
    let adjusted = build(&endpoint, "--set model.e.length=20").json();
    assert_eq!(adjusted["artifacts"]["e"]["settings"]["revision"], COMMIT);
    assert!(requests.lock().unwrap().is_empty());

    build(&endpoint, "--set model.e.name=team/typo")
        .fails(2, &["no such model", "team/typo", "HF_TOKEN"]);
    let closed = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    build(&format!("http://{closed}"), "--out other")
        .fails(1, &["hub cannot be reached", "name a folder"]);
}

#[test]
fn a_student_follows_its_teacher_and_knows_words_that_the_corpus_lacks() {
    let project = with_model("bert", &format!("{STUDENT}{ENCODER}"));
    let lines = Vec::from_iter(SAMPLE.lines().filter(|line| !line.is_empty()));
    let (held_out, seen): (Vec<_>, Vec<_>) =
        lines.iter().enumerate().partition(|(index, _)| index % 10 == 0);
    project.write("corpus.txt", Vec::from_iter(seen.iter().map(|(_, line)| **line)).join("\n"));
    project.build("");
    let of_teacher = Vec::from_iter(held_out.iter().map(|(_, line)| embed(&project, "e", line)));
    let mean = |dim: usize| {
        of_teacher.iter().map(|vector| vector[dim]).sum::<f32>() / of_teacher.len() as f32
    };
    let agreement = held_out.iter().zip(&of_teacher).map(|((_, line), vector)| {
        let centred =
            Vec::from_iter(vector.iter().enumerate().map(|(dim, value)| value - mean(dim)));
        cosine(&embed(&project, "student", line), &centred)
    });
    // Unrelated vectors would have a mean cosine of 0, give or take 0.04.
    let agreement = agreement.sum::<f32>() / held_out.len() as f32;
    assert!(agreement > 0.4, "{agreement}");

    assert!(!SAMPLE.contains("automobile") && !SAMPLE.contains("rainstorms"));
    let student = Artifact::open(project.path("out/current/student.ssm")).unwrap();
    assert!(
        student.vector("automobile").unwrap().is_some()
            && student.score("rainstorms", "storm").unwrap() > 0.3
    );
    project.run("export out/current/student.ssm vectors.txt --format word2vec-text").ok();
    project
        .run("build pipeline.toml --set model.student.teacher=student")
        .fails(2, &["`student` is not known"]);
}

#[test]
fn only_new_text_is_encoded_and_the_cache_changes_no_byte() {
    let search = "model.s = { kind = 'search', corpus = 'c', models = 'e' }\n";
    let project = with_model("bert", &format!("{STUDENT}{search}{ENCODER}"));
    project.build("--threads 1");
    project.write("corpus.txt", format!("{SAMPLE}The judge and the bread in the rain.\n"));
    let is_cache =
        |file: &PathBuf| file.file_name().unwrap().to_string_lossy().starts_with("encoded-");
    let cache = files_in(&project.path("out/cache")).into_iter().find(is_cache).unwrap();
    let before = std::fs::read(&cache).unwrap();
    project.run("build pipeline.toml --only student").says(&["new to the encoder: 1"]).ok();
    project.run("build pipeline.toml").says(&["new to the encoder: 0"]).ok();
    let record = 16 + 4 * 24 + 4;
    assert_eq!(std::fs::read(&cache).unwrap().len(), before.len() + record);

    // The last record is cut short, and another is damaged.
    let mut torn = before[..before.len() - 50].to_vec();
    torn[record + 40] ^= 1;
    project.write(&format!("torn/cache/{}", cache.file_name().unwrap().display()), torn);
    project.build("--out torn --threads 3");
    project.build("--out fresh --threads 2");
    assert_eq!(project.artifacts("out/current"), project.artifacts("fresh/current"));
    assert_eq!(project.artifacts("out/current"), project.artifacts("torn/current"));
}

#[test]
fn an_encoder_is_a_measure_of_its_own_in_a_scorer() {
    let more = "model.w = { kind = 'wordspace', corpus = 'c', min_count = 1, dim = 20 }\nscorer.best.models = ['e', 'w']\n";
    let project = with_model("bert", &format!("corpus.c.files = 'corpus.txt'\n{ENCODER}{more}"));
    project.build("");
    std::fs::remove_dir_all(project.path("tiny")).unwrap();
    let pair = "The ship sails.\tA boat is in the storm.\n";
    let own = project.feed("score out/current/e.ssm -", pair).numbers()[0];
    let explained = project.feed("score out/current/best.ssm - --explain", pair).ok();
    assert!(explained.contains(&format!("similarity:e={own:.4}")), "{explained}");
}

#[test]
fn a_student_and_its_search_stay_in_their_coordinates() {
    let search =
        "model.search = { kind = 'search', corpus = 'c', models = 'student', follow = true }";
    let project = with_model("bert", &format!("{ENCODER}{STUDENT}{search}"));
    let flags = "--set model.student.follow=true";
    project.build(flags);
    let before = embed(&project, "student", "rain and wind");
    project.write("corpus.txt", SAMPLE.to_owned() + "Quince and medlar ripen in the late rain.\n");
    let report = project.build(flags);
    assert!(cosine(&before, &embed(&project, "student", "rain and wind")) > 0.99);
    assert!(figure(&report["artifacts"]["search"]["parent"]["continuity"]) > 0.99);
}
