//! `sweep`.

use serde_json::{Value, json};

use crate::support::*;

const BY_STS: &str = "[metric]\nmodel = 'words'\nmetric = 'sts'\ndata = '../pairs.tsv'\n";

fn project(sweep: &str) -> Project {
    let project = Project::new(ALL_KINDS);
    project.write("pairs.tsv", labelled(SAMPLE, 100, 1.0));
    project.write("configs/try.toml", format!("pipeline = '../pipeline.toml'\n{sweep}"));
    project
}

fn trials(report: &Value) -> &[Value] {
    report["trials"].as_array().unwrap()
}

fn text(project: &Project, file: &str) -> String {
    String::from_utf8(project.read(&format!("out/sweeps/try/{file}"))).unwrap()
}

#[test]
fn trials_share_their_stages_and_the_winner_builds_again_from_its_overlay() {
    let grid = "[set]\nmodel.words.rank = 16\ncorpus.text.files = '../corpus.txt'\n[grid]\nmodel.words.window = [1, 2, 4]\n\"model.words.dim\" = [4, 16]\nmodel.words.weighting = ['sif', 'idf']\n";
    let project = project(&format!("seeds = [5, 6]\n{grid}{BY_STS}"));
    let report = project.run("sweep configs/try.toml --json").json();
    let runs = ["text/tokenize", "words/cooccurrence", "words/svd", "words/artifact", "lsa/svd"]
        .map(|stage| report["stages"][stage]["runs"].as_u64());
    assert_eq!(runs, [Some(1), Some(3), Some(6), Some(24), None]);
    assert!(
        ["current", "releases", "candidates"]
            .iter()
            .all(|name| !project.path("out").join(name).exists())
    );

    let all = trials(&report);
    let best = &report["trials"][0];
    assert!(
        all.len() == 12
            && all.is_sorted_by(
                |a, b| figure(&a["scores"][0]["mean"]) >= figure(&b["scores"][0]["mean"])
            )
    );
    let [a, b] = [0, 1].map(|run| figure(&best["runs"][run]["values"][0]));
    assert!((figure(&best["scores"][0]["mean"]) - (a + b) / 2.0).abs() < 1e-12);
    assert!((figure(&best["scores"][0]["spread"]) - (a - b).abs() / 2f64.sqrt()).abs() < 1e-12);

    let plain = project.build("--config out/sweeps/try/best.toml --out plain");
    assert_eq!(
        plain["artifacts"]["words"]["blake3"],
        best["runs"][0]["artifacts"]["words"]["blake3"]
    );
    assert_eq!(
        figure(&project.run("eval plain/current/words.ssm pairs.tsv --json").json()["mean"]),
        a
    );
    assert_eq!(serde_json::from_str::<Value>(&text(&project, "results.json")).unwrap(), report);
    let table = text(&project, "results.csv");
    assert!(table.starts_with("rank,trial,model.words.window,model.words.weighting,model.words.dim,words.sts.mean,words.sts.spread,") && table.lines().count() == 13);

    let again = project.run("sweep configs/try.toml --json").json();
    assert!(again["stages"] == json!({}) && again["trials"][0]["scores"] == best["scores"]);
}

#[test]
fn a_failed_trial_is_ranked_last_and_its_text_stays_text() {
    let grid = "[grid]\nmodel.topics.min_count = [2, 100000, '=1+1', '</script>']\nmodel.topics.topics = [2, 8]\n";
    let project = project(&format!("{grid}[metric]\nmodel = 'topics'\nmetric = 'perplexity'"));
    let report = project
        .run("sweep configs/try.toml --json")
        .says(&["warning: trial 3 failed", "pruning leaves none", "must be a whole number"])
        .json();
    let ranks = Vec::from_iter(trials(&report).iter().map(|trial| trial["rank"].as_u64()));
    assert_eq!(ranks, [Some(1), Some(2), None, None, None, None, None, None]);
    assert!(
        figure(&report["trials"][0]["scores"][0]["mean"])
            < figure(&report["trials"][1]["scores"][0]["mean"])
    );
    assert!(
        text(&project, "results.csv").contains(",'=1+1,")
            && text(&project, "report.html").matches("</script>").count() == 2
    );
    project
        .run("sweep configs/try.toml --set model.topics.min_tokens=9999")
        .fails(3, &["no document is left"]);
}

#[test]
fn a_random_sample_is_seeded_keeps_to_its_ranges_and_grows_at_its_end() {
    let grid = "[grid]\nmodel.words.window = { from = 1, to = 3 }\nmodel.words.sif_a = { from = 1e-5, to = 0.1, log = true }\nmodel.words.positive = [true, false]\n";
    let settings = |head: &str| {
        let project = project(&format!("{head}\n{grid}{BY_STS}"));
        let report = project.run("sweep configs/try.toml --dry-run --json").json();
        assert!(!project.path("out").exists());
        Vec::from_iter(trials(&report).iter().map(|trial| trial["settings"].clone()))
    };
    let many = settings("sample = 200");
    assert!(
        many[..5] == settings("sample = 5") && many[..5] != settings("sample = 5\nsample_seed = 2")
    );
    let count = |test: &dyn Fn(&Value) -> bool| many.iter().filter(|it| test(it)).count();
    assert!(
        (1..=3).all(|window| (45..90).contains(&count(&|it| it["model.words.window"] == window)))
    );
    assert!((80..120).contains(&count(&|it| figure(&it["model.words.sif_a"]) < 1e-3)));
    assert_eq!(count(&|it| (1e-5..=0.1).contains(&figure(&it["model.words.sif_a"]))), 200);
}

#[test]
fn a_wrong_sweep_is_refused_before_any_work() {
    for (sweep, expected) in [
        ("[grid]\nmodel.words.windw = [1, 2]", "did you mean `window`"),
        ("[grid]\nmodel.words.window = 2", "no list of values"),
        ("[grid]\nmodel.words.window = { from = 1, to = 4 }", "`sample = 20`"),
        ("sample = 2\n[grid]\nmodel.words.window = { from = 4, to = 1 }", "less than `from`"),
        ("[grid]\nseed = [1, 2]", "`seeds`"),
        ("[grid]", "nothing to vary"),
        ("seed = 2\n[grid]\nmodel.words.dim = [2]", "did you mean `seeds`"),
    ] {
        let project = project(&format!("{sweep}\n{BY_STS}"));
        project.run("sweep configs/try.toml").fails(2, &["try.toml:", expected]);
        assert!(!project.path("out").exists());
    }
}

#[test]
fn the_tutorial_works() {
    let project = Project::empty();
    project.write("texts/a.txt", SAMPLE.repeat(3));
    project.write("tuning.tsv", labelled(SAMPLE, 100, 1.0));
    project.write("held-out.tsv", labelled(&SAMPLE[SAMPLE.len() / 2..], 100, 1.0));
    let printed = follow(&project, include_str!("../../docs/tutorial.md"));
    assert!(
        printed.iter().any(|it| it.contains("gate 1 passed"))
            && printed.last().unwrap().contains("[words]"),
        "{printed:?}"
    );
}

#[test]
fn variables_reach_each_trials_metric_and_mean_the_same_in_the_overlay() {
    let grid = "[set]\nvars.text = '../c*.txt'\nvars.how = 'idf'\n[grid]\nvars.set = ['reversed', 'pairs']\n";
    let project = project(&format!("{grid}{}", BY_STS.replace("pairs", "${set}")));
    let uses = "--set corpus.text.files=${text} --set model.words.weighting=${how}";
    project.write("pipeline.toml", format!("vars.text = 'none'\n{ALL_KINDS}"));
    project.write("reversed.tsv", labelled(SAMPLE, 100, -1.0));
    project.write("configs/idf", "");
    let report = project.run(&format!("sweep configs/try.toml {uses} --json")).json();
    let [best, worst] = [0, 1].map(|rank| &trials(&report)[rank]);
    assert!(figure(&best["scores"][0]["mean"]) > 0.0 && figure(&worst["scores"][0]["mean"]) < 0.0);
    let built = project.build("--config out/sweeps/try/best.toml --only words");
    assert_eq!(
        built["artifacts"]["words"]["blake3"],
        best["runs"][0]["artifacts"]["words"]["blake3"]
    );
}

#[test]
fn a_key_that_changes_nothing_gets_a_warning() {
    let project = project(&format!("[grid]\nmodel.lsa.dim = [2, 3]\n{BY_STS}"));
    project.run("sweep configs/try.toml").says(&["trials 1 and 2 built the same artifacts"]).ok();
}

#[test]
fn a_trial_does_not_win_by_knowing_fewer_words() {
    let grid = "grid.model.topics.min_count = [2, 4]\nmetric = { model = 'topics', metric = 'perplexity' }";
    project(grid).run("sweep configs/try.toml").fails(2, &["whose words differ", "coherence"]);

    let metric = "metric = { model = 'lsa', metric = 'word_similarity', data = '../words.tsv' }";
    let project = project(&format!("grid.model.lsa.min_count = [1, 2]\n{metric}"));
    project.write(
        "corpus.txt",
        "sea ship boat\nsea ship boat\nsea oven\noven bread\ndough bread oven\n",
    );
    project.write("words.tsv", "ship\tboat\t8\nship\toven\t1\ndough\tbread\t9\n");
    let report = project.run("sweep configs/try.toml --json").json();
    assert_eq!(report["trials"][0]["settings"]["model.lsa.min_count"], 1, "{report}");
}
