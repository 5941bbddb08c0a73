//! The pipeline file, overlays and `--set`.

use crate::support::*;

#[test]
fn a_mistake_is_reported_with_its_line_and_the_likely_fix_before_any_work() {
    for (right, wrong, expected) in [
        ("dim =", "dims =", &["pipeline.toml:9", "unknown key `dims`", "did you mean `dim`"][..]),
        ("kind =", "knid =", &["pipeline.toml:6", "did you mean `kind`"]),
        ("[model.lsa]", "[models.lsa]", &["pipeline.toml:5", "did you mean `model`"]),
        ("\"lsa\"", "\"lsi\"", &["pipeline.toml:6", "did you mean `lsa`"]),
        ("\"text\"", "\"txt\"", &["pipeline.toml:7", "did you mean `text`"]),
        ("corpus.txt", "corpsu.txt", &["pipeline.toml:3", "did you mean `corpus.txt`"]),
        ("corpus.txt", "*.gz", &["pipeline.toml:3", "no file"]),
        ("corpus.txt", "${nowhere}", &["pipeline.toml:3", "not in [vars]"]),
        ("corpus.txt", "${env:SEMSPACE_UNSET}", &["pipeline.toml:3", "SEMSPACE_UNSET is not set"]),
        ("16", "0", &["pipeline.toml:9", "from 1 up to 4096, not 0"]),
        ("16", "1.5", &["pipeline.toml:9", "whole number"]),
        ("16", "16\nrank = 8", &["pipeline.toml:10", "less than `dim`"]),
        ("16", "16\nprecision = \"int4\"", &["pipeline.toml:10", "did you mean `int8`"]),
        ("16", "16\ntopics = 5", &["pipeline.toml:10", "unknown key `topics`"]),
        ("16", "16\nstop_words = \"englsh\"", &["pipeline.toml:10", "did you mean `english`"]),
        ("16", "16\npower = nan", &["pipeline.toml:10", "must be a number"]),
        ("16", "= 16", &["pipeline.toml:9", "invalid TOML"]),
        ("model.lsa", "model.\"../lsa\"", &["pipeline.toml:5", "cannot name a model"]),
        ("16", "\"${a}\"\n[vars]\na = \"x${b}\"\nb = \"${a}\"", &["defined by itself"]),
    ] {
        let project = Project::new(&LSA.replace(right, wrong));
        project.run("build pipeline.toml").fails(2, expected);
        assert!(!project.path("out").exists());
    }
}

#[test]
fn a_mistake_in_an_overlay_or_a_flag_is_placed_there() {
    let project = Project::new(LSA);
    project.write("over.toml", "[model.lsa]\n\nmin_cuont = 3");
    project.run("build pipeline.toml --config over.toml").fails(2, &["over.toml:3", "`min_count`"]);
    project
        .run("build pipeline.toml --set model.lsa.dim=big")
        .fails(2, &["--set model.lsa.dim=big"]);
    project.run("build pipeline.toml --set dim").fails(2, &["KEY=VALUE"]);
    project.run("build pipeline.toml --memory lots").fails(2, &["512M"]);
    project.run("build missing.toml").fails(2, &["missing.toml"]);
}

#[test]
fn overlays_apply_in_order_then_set_then_flags() {
    let project = Project::new(LSA);
    project.write(
        "a.toml",
        "model.lsa.dim = 3\nmodel.lsa.tf = \"log\"\nbuild = { threads = 5, memory = \"1G\" }",
    );
    project.write("b.toml", "\u{feff}[model.lsa]\r\ndim = 4\r\nidf = \"plain\"\r\n");
    let report =
        project.build("--set model.lsa.idf=none --config a.toml --config b.toml --threads 3");
    let settings = &report["artifacts"]["lsa"]["settings"];
    assert!(
        settings["dim"] == 4 && settings["tf"] == "log" && settings["idf"] == "none",
        "{settings}"
    );
    assert!(report["threads"] == 3 && report["memory_budget"] == 1 << 30);
}

#[test]
fn a_relative_path_starts_where_it_was_written() {
    let project = Project::empty();
    let pipeline =
        LSA.replace("\"corpus.txt\"", "\"own.txt\", \"${data}/a.txt\"").replace("16", "\"${dim}\"");
    project.write(
        "sub/pipeline.toml",
        pipeline + "[vars]\ndata = \"${env:DATA}\"\ndim = \"${env:DIM:-7}\"",
    );
    ["sub/own.txt", "data/a.txt", "other/a.txt"]
        .iter()
        .for_each(|name| project.write(name, SAMPLE));
    let report =
        finish(project.command("build sub/pipeline.toml --json").env("DATA", "data"), b"").json();
    assert_eq!(report["artifacts"]["lsa"]["settings"]["dim"], 7);
    let path = |report: &serde_json::Value| {
        report["corpora"]["text"]["inputs"][1]["path"].as_str().unwrap().to_owned()
    };
    assert!(path(&report).ends_with("/data/a.txt"));
    assert!(
        path(&project.run("build sub/pipeline.toml --json --set vars.data=other").json())
            .ends_with("/other/a.txt")
    );
}

#[test]
fn stop_words_come_from_a_name_a_list_or_a_file() {
    let project = Project::new(LSA);
    project.write("stop.txt", "# mine\nThe\nplanet, oven\n");
    for (keys, gone) in [
        ("stop_words=english", [true, false]),
        ("stop_words=[\"Planet\"]", [false, true]),
        ("stop_words=stop.txt", [true, true]),
        ("stop_words=english --set model.lsa.extra_stop_words=planet", [true, true]),
    ] {
        project.build(&format!("--set model.lsa.{keys}"));
        assert_eq!(["the", "planet"].map(|word| project.run(&format!("neighbors out/current/lsa.ssm {word}")).code == 3), gone);
    }
}

#[test]
fn stop_words_match_in_any_case_and_overlapping_globs_read_a_file_once() {
    let project = Project::new(LSA);
    project.write("corpus.txt", "της ΤΗΣ λέξη\n".repeat(2));
    let corpus = "--set corpus.text.lowercase=false --set corpus.text.files=[\"*.txt\",\"corpus.txt\",\"c*\"]";
    let report = project.build(&format!("{corpus} --set model.lsa.stop_words=[\"της\"]"));
    assert!(
        report["ledger"]["files"] == 1 && report["artifacts"]["lsa"]["corpus"]["words_kept"] == 1
    );
}

#[test]
fn the_shipped_pipelines_and_profiles_are_valid() {
    let project = Project::empty();
    let root = std::path::Path::new(env!("CARGO_MANIFEST_DIR"));
    for name in ["europarl-en", "simplewiki", "enwiki", "tatoeba", "captions"] {
        project.write(&format!("data/corpora/{name}.txt.xz"), SAMPLE);
    }
    project.write("data/search/cranfield/corpus.jsonl", r#"{"_id": "1", "text": "A wing."}"#);
    for part in ["train", "dev"] {
        project.write(&format!("data/ud/en_ewt-ud-{part}.conllu.xz"), "");
    }
    for year in ["2012-train", "2012-test", "2013-test", "2014-test", "2015-test", "2016-test"] {
        project.write(&format!("data/sts/{year}/pairs.tsv"), "");
    }
    for (pipeline, profile) in
        files_in(&root.join("pipelines")).iter().zip(["laptop", "server"].iter().cycle())
    {
        let mut command = project.command("build --dry-run --json");
        let profile = root.join(format!("configs/{profile}.toml"));
        if std::fs::read_to_string(pipeline).unwrap().contains("wordnet") {
            command.args([
                "--set",
                "model.english.wordnet=false",
                "--set",
                "model.english.dictionary=false",
            ]);
        }
        command.arg(pipeline).arg("--config").arg(profile).env("SEMSPACE_DATA", "data");
        assert!(stages_run(&finish(&mut command, b"").json()).len() >= 4);
    }
}
