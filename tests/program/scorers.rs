//! Scorers: how they are trained, cached and published, and what `score` and `eval` make of them.

use semspace::{Artifact, ErrorKind, Scorer};
use serde_json::json;

use crate::support::*;

const PAIR: &str = "The doctor examined the patient.\tA nurse examined a patient today.\n";

/// With the sets `sets/plain.tsv`, `sets/upside.tsv`, whose scores are upside down, and `test/plain.tsv`.
fn project(scorers: &str) -> Project {
    let project = Project::new(&format!("{LSA}{scorers}"));
    let all = Vec::from_iter(labelled(SAMPLE, 260, 1.0).lines().map(|line| format!("{line}\n")));
    project.write("sets/plain.tsv", all[..120].concat());
    project.write("test/plain.tsv", all[200..].concat());
    let upside = labelled(SAMPLE, 200, -1.0);
    project.write("sets/upside.tsv", Vec::from_iter(upside.lines().skip(120)).join("\n"));
    project
}

#[test]
fn without_training_pairs_a_scorer_keeps_the_rules_and_explains_itself() {
    let project = project("[scorer.best]\nmodels = 'lsa'");
    project.build("");
    let swapped = "A nurse examined a patient today.\tThe doctor examined the patient.\n";
    let pairs =
        format!("{PAIR}{swapped}Xyzzy, qwxz!\txyzzy qwxz\n...\tThe doctor\nxyzzy\tThe goal\n");
    let ran = project.feed("score out/current/best.ssm -", &pairs).says(&["no known word: 4"]);
    let scores = ran.numbers();
    assert!((1.5..4.9).contains(&scores[0]) && (scores[0] - scores[1]).abs() < 1e-5, "{scores:?}");
    assert_eq!(scores[2..], [5.0, 0.0, 0.0]);
    assert_eq!(
        project.feed("score out/current/best.ssm -", PAIR.repeat(100)).numbers(),
        [scores[0]; 100]
    );

    let explained = project.feed("score out/current/best.ssm - --explain --json", PAIR).json();
    let measures = explained["measures"].as_object().unwrap();
    assert!(
        (5.0 * measures.values().map(figure).sum::<f64>() / measures.len() as f64 - scores[0])
            .abs()
            < 1e-5
    );
    let link =
        json!({ "first": "patient", "second": "patient", "positions": [4, 4], "similarity": 1.0 });
    assert!(explained["alignment"].as_array().unwrap().contains(&link), "{explained}");
    let semeval = |name: &str| {
        project.feed(&format!("score out/current/{name}.ssm - --semeval"), "a b\tA B\n").ok()
    };
    assert_eq!([semeval("best"), semeval("lsa")], ["5.000000\t100\n"; 2]);

    let long = format!("{PAIR}{}\tshort\n", "word ".repeat(2001));
    assert_eq!(
        project
            .feed("score out/current/best.ssm -", long)
            .fails(3, &[":2: ", "2000 words"])
            .out
            .lines()
            .count(),
        1
    );
    project.run("neighbors out/current/best.ssm doctor").fails(2, &["is a scorer"]);
}

#[test]
fn every_regressor_learns_and_gives_the_same_bytes_at_any_thread_count_and_budget() {
    let keys = "models = 'lsa', train = 'sets/plain.tsv', test = 'test'";
    let few = "measures = ['characters', 'lo']";
    let project = project(&format!(
        "[scorer]\nbest = {{ {keys} }}\nlinear = {{ {keys}, {few}, kernel = 'linear' }}\n\
         network = {{ {keys}, {few}, regressor = 'network' }}\nmars = {{ {keys}, {few}, regressor = 'mars', neighbors = 0 }}\n\
         local = {{ {keys}, {few}, regressor = 'mars', neighbors = 40 }}"
    ));
    let report = project.build("--threads 1");
    project.build("--threads 5 --memory 118M --out other");
    assert_eq!(project.artifacts("out/current"), project.artifacts("other/current"));
    for name in ["best", "linear", "network", "mars", "local"] {
        let metrics = &report["artifacts"][name]["metrics"];
        let tested = project.run(&format!("eval out/current/{name}.ssm test --json")).json();
        assert_eq!(tested["mean"], metrics["test"]["mean"]);
        assert!(
            figure(&tested["mean"]) > 0.85
                && figure(&metrics["regressors"][0]["held_out_mean"]) > 0.85,
            "{name}: {metrics}"
        );
    }
}

#[test]
fn the_aligner_learns_which_words_matter() {
    let project = project("[scorer.s]\nmodels = 'lsa'\nmeasures = 'coverage'\nregressor = 'mean'");
    // Only the gold scores tell that to lose `xqj` is worse than to lose `zwv`.
    let pair = |at: usize| {
        let rest = "planet ".repeat(2 + at / 2 % 2);
        let (lost, gold) = [("xqj", 1), ("zwv", 4)][at % 2];
        format!("{rest} w{at} {lost}\t{rest} w{at}\t{gold}\n")
    };
    project.write("odd.tsv", String::from_iter((0..200).map(pair)));
    let mean = |flags| {
        project.build(flags);
        figure(&project.run("eval out/current/s.ssm odd.tsv --json").json()["mean"])
    };
    assert!(mean("").abs() < 0.1 && mean("--set scorer.s.train=odd.tsv") > 0.9);
}

#[test]
fn collections_have_their_own_regressors_and_subsets_in_cached_stages() {
    let keys = "measures = ['length', 'lo', 'negation'], train = 'sets', domains = true";
    let project =
        project(&format!("[scorer]\nall = {{ {keys} }}\nchosen = {{ {keys}, select = true }}"));
    let report = project.build("");
    let shared =
        ["all/measures", "all/tuning", "all/artifact", "chosen/subsets", "chosen/artifact"];
    assert!(stages_run(&report).ends_with(&shared), "{:?}", stages_run(&report));
    assert_eq!(stages_run(&project.build("--set scorer.chosen.test=test")), ["chosen/artifact"]);
    let [all, chosen] =
        ["all", "chosen"].map(|name| &report["artifacts"][name]["metrics"]["regressors"]);
    assert_eq!(all[0], chosen[0]);
    for at in [1, 2] {
        assert!(chosen[at]["measures"].as_array().unwrap().contains(&json!("lo")));
        assert!(
            all[at]["c"] == chosen[at]["c"]
                && figure(&chosen[at]["held_out_all"]) >= figure(&all[at]["held_out_all"])
        );
    }

    let eval =
        |flags: &str| project.run(&format!("eval out/current/all.ssm test --json {flags}")).json();
    assert!(eval("")["sets"][0]["domain"] == "plain" && figure(&eval("")["mean"]) > 0.8);
    assert!(figure(&eval("--domain UPSIDE")["mean"]) < -0.8);
    let scorer = Scorer::open(project.path("out/current/all.ssm")).unwrap();
    let texts = PAIR.split_once('\t').unwrap();
    let score = |flags: &str| project.feed(&format!("score out/current/all.ssm - {flags}"), PAIR);
    assert_eq!(score("").ok(), format!("{:.6}\n", scorer.score(texts.0, texts.1).unwrap()));
    assert_eq!(
        score("--domain upside").ok(),
        format!("{:.6}\n", scorer.score_in("upside", texts.0, texts.1).unwrap())
    );
    assert_ne!(score("").ok(), score("--domain upside").ok());
    score("--domain plane").fails(2, &["did you mean `plain`"]);
    assert_eq!(
        Artifact::open(project.path("out/current/all.ssm")).unwrap_err().kind(),
        ErrorKind::Usage
    );
    assert_eq!(
        Scorer::open(project.path("out/current/lsa.ssm")).unwrap_err().kind(),
        ErrorKind::Usage
    );
}

#[test]
fn eval_gives_each_measure_with_intervals_and_warns_of_training_pairs() {
    let project =
        project("[scorer.s]\nmeasures = ['similarity:lsa', 'lo']\ntrain = 'sets/plain.tsv'");
    project.build("");
    let eval = |arguments: &str| project.run(&format!("eval --json out/current/{arguments}"));
    let result = eval("s.ssm test --measures").json();
    let alone = eval("lsa.ssm test").json();
    assert_eq!(result["warnings"], json!([]));
    assert_eq!(result["measures"][0]["name"], "similarity:lsa");
    for key in ["mean", "allnrm", "mean_interval"] {
        assert_eq!(result["measures"][0][key], alone[key]);
    }
    let set = &result["sets"][0];
    let ends = &result["sets"][0]["spearman_interval"];
    assert!(
        figure(&ends[0]) < figure(&set["spearman"]) && figure(&set["spearman"]) < figure(&ends[1])
    );
    assert_eq!(set["unknown_token_share"], alone["sets"][0]["unknown_token_share"]);
    assert!(eval("s.ssm test --resamples 0").json()["mean_interval"].is_null());
    eval("lsa.ssm test --measures").fails(2, &["only a scorer"]);

    let trained = String::from_utf8(project.read("sets/plain.tsv")).unwrap();
    let [first, second, gold] = Vec::from_iter(trained.lines().next().unwrap().split('\t'))[..]
    else {
        panic!()
    };
    let leaked = format!("{}\t{first}\t{gold}\n", second.to_uppercase());
    project.write("leak.tsv", [project.read("test/plain.tsv"), leaked.into()].concat());
    assert_eq!(
        eval("s.ssm leak.tsv").says(&["warning: leak: ", "training pairs: 1"]).json()["sets"][0]["training_pairs"],
        1
    );
}

#[test]
fn labels_of_any_scale_train_the_same_scorer_and_bad_ones_stop_the_build_before_any_work() {
    let project = project(
        "[scorer.s]\nmeasures = ['lo', 'length']\ntrain = 'own.csv'\ncolumns = ['a', 'b', 1]",
    );
    let write = |label: &dyn Fn(bool) -> &'static str, pairs: usize| {
        let row = |line: &str| {
            let [first, second, gold] = Vec::from_iter(line.split('\t'))[..] else { panic!() };
            format!("{},\"{first}\",\"{second}\"\n", label(gold.parse::<f64>().unwrap() > 2.5))
        };
        project.write(
            "own.csv",
            "verdict,a,b\n".to_owned()
                + &String::from_iter(labelled(SAMPLE, pairs, 1.0).lines().map(row)),
        );
    };
    write(&|same| if same { "10" } else { "1" }, 60);
    project.run("build pipeline.toml").fails(3, &["own.csv:", "gold score 10", "gold_range"]);
    assert!(files_in(&project.path("out/cache")).iter().all(|file| file.is_dir()));
    let scores = |flags| {
        project.build(flags);
        project.run("score out/current/s.ssm test/plain.tsv").numbers()
    };
    let wide = scores("--set scorer.s.gold_range=[1,10]");
    write(&|same| if same { "1" } else { "0" }, 60);
    assert!(scores("") == wide && wide.iter().any(|&score| score > 4.0));
    project
        .run("build pipeline.toml --set scorer.s.max_pairs=30")
        .says(&["a sample of 30 of the 60"])
        .ok();
    write(&|_| "1", 60);
    project.run("build pipeline.toml").fails(3, &["own.csv", "the same gold score"]);
    write(&|same| if same { "1" } else { "0" }, 9);
    project.run("build pipeline.toml").fails(3, &["own.csv", "10 different pairs"]);
}

#[test]
fn labels_that_look_misread_get_a_warning() {
    let project =
        project("[scorer.s]\nmeasures = ['characters', 'length']\ntrain = 'sets/plain.tsv'");
    let warnings = |flags: &str| {
        let report = project.build(&flags.replace("--set ", "--set scorer.s."));
        report["artifacts"]["s"]["warnings"].to_string()
    };
    let table = |header: &str, gold: &dyn Fn(usize, f64) -> String| {
        let row = |(at, line): (usize, &str)| {
            let (texts, score) = line.rsplit_once('\t').unwrap();
            format!("{texts}\t{}\n", gold(at, score.parse().unwrap()))
        };
        let rows = String::from_iter(labelled(SAMPLE, 200, 1.0).lines().enumerate().map(row));
        project.write("own.tsv", format!("text1\ttext2\t{header}\n{rows}"));
        warnings("--set train=own.tsv")
    };
    assert_eq!(table("score", &|_, gold| gold.to_string()), "[]");
    assert!(table("score", &|_, gold| (gold / 2.0).to_string()).contains("the upper half"));
    assert!(table("score", &|at, _| (at * 7 % 5).to_string()).contains("hardly follow"));
    assert!(table("label\tvotes", &|_, gold| format!("maybe\t{gold}")).contains("votes"));
    let build =
        |train: &str| project.run(&format!("build pipeline.toml --set scorer.s.train={train}"));
    build("sets/upside.tsv").fails(3, &["gold_range = [5, 0]"]);
    table("score", &|_, gold| (gold / 5.0).to_string());
    build("['sets/plain.tsv','own.tsv']").fails(3, &["own.tsv", "from 0 to 1"]);
    assert_eq!(warnings("--set train=sets/upside.tsv --set gold_range=[5,0]"), "[]");
    assert!(figure(&project.run("eval out/current/s.ssm test --json").json()["mean"]) > 0.8);

    project.write("test/STS.input.few.txt", format!("{PAIR}a\tb\n"));
    project.write("test/STS.gs.few.txt", "4\n0\n");
    assert!(warnings("--set test=test").contains("named by itself"));
    project.run("eval out/current/s.ssm test").says(&["plain.tsv", "named by itself"]).ok();
}

#[test]
fn a_wrong_scorer_is_reported_with_its_remedy() {
    let project =
        project("[model.topics]\nkind = 'lda'\ncorpus = 'text'\n[scorer.s]\nmodels = 'lsa'");
    project.write("STS.input.lone.txt", PAIR);
    for (setting, expected) in [
        ("s.models=lsaa", "did you mean `lsa`"),
        ("s.models=gone.ssm", "gone.ssm"),
        ("s.measures=rogue", "did you mean `rouge`"),
        ("s.measures=[]", "from 1 to"),
        ("s.measures=['bleu','bleu']", "twice"),
        ("s.measures=lo", "train a regressor"),
        ("s.measures=bleu:lsa", "takes no model"),
        ("s.measures=centroid:topics", "`wordspace`"),
        ("s.measures=sptk_lct", "needs an annotator"),
        ("s.correct=true", "needs an annotator"),
        ("s.regressor=svr", "needs training pairs"),
        ("s.domains=true", "needs training pairs"),
        ("s.train=sets --set scorer.s.select=true", "too many subsets"),
        ("s.train=sets --set scorer.s.c=0", "above 0"),
        ("s.train=STS.input.lone.txt", "STS.gs.lone.txt"),
        ("s.gold_range=[5,5]", "no range"),
        ("lsa.models=lsa", "rename"),
        ("t.model=lsa", "did you mean `models`"),
    ] {
        project.run(&format!("build pipeline.toml --set scorer.{setting}")).fails(2, &[expected]);
        assert!(!project.path("out").exists());
    }
}

#[test]
fn a_scorer_takes_a_model_from_a_file_stands_alone_and_notices_damage() {
    let project = project("");
    project.build("");
    project.write("lsa.ssm", project.read("out/current/lsa.ssm"));
    project
        .write("pipeline.toml", "[scorer.s]\nmodels = 'lsa.ssm'\ntrain = 'sets/plain.tsv'\nc = 1");
    project.build("");
    let whole = project.read("out/current/s.ssm");
    let score = project.feed("score out/current/s.ssm -", PAIR).numbers()[0];
    drop(project);

    let elsewhere = Project::empty();
    let texts = PAIR.split_once('\t').unwrap();
    let answer = |bytes: &[u8]| {
        elsewhere.write("s.ssm", bytes);
        Scorer::open(elsewhere.path("s.ssm"))?.score(texts.0, texts.1)
    };
    let expected = answer(&whole).unwrap();
    assert!((f64::from(expected) - score).abs() < 1e-6);
    for at in (0..whole.len()).step_by(whole.len() / 60) {
        let mut flipped = whole.clone();
        flipped[at] ^= 4;
        assert!(
            answer(&flipped)
                .map_or_else(|error| error.kind() == ErrorKind::Damaged, |found| found == expected)
        );
    }
}
