//! Training topics by default, and reading them.

use rand::SeedableRng;
use rand::rngs::Xoshiro256PlusPlus;
use serde_json::{Value, json};

use crate::support::*;

const PIPELINE: &str = "
corpus.text.files = 'corpus.txt'
[model.topics]
kind = 'lda'
corpus = 'text'
topics = 3
";

fn project(more_keys: &str) -> Project {
    let project = Project::new(&format!("{PIPELINE}{more_keys}"));
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let line = |number: usize| speech([number % 3; 4], &mut random) + "\n";
    project.write("corpus.txt", String::from_iter((0..150).map(line)));
    project
}

fn topics(project: &Project, flags: &str) -> Vec<Value> {
    let printed = project.run(&format!("topics out/current/topics.ssm --json {flags}")).json();
    printed["topics"].as_array().unwrap().clone()
}

fn has(list: &Value, word: &str) -> bool {
    list.as_array().unwrap().contains(&json!(word))
}

fn topic_of(topics: &[Value], word: &str) -> Value {
    topics.iter().find(|topic| has(&topic["words"], word)).unwrap().clone()
}

#[test]
fn by_default_priors_are_learned_the_chain_settles_and_scraps_are_left_out() {
    let project = project("");
    let metrics = &project.build("")["artifacts"]["topics"]["metrics"];
    assert!(
        (110.0..400.0).contains(&figure(&metrics["sweeps"])) && figure(&metrics["alpha_sum"]) < 0.1
    );
    let found = topics(&project, "--top 8");
    for subject in SUBJECTS {
        let topic = topic_of(&found, subject[0]);
        assert!(subject.iter().all(|word| has(&topic["words"], word)), "{topic}");
    }
    project.run("neighbors out/current/topics.ssm said").fails(3, &["not a word"]);
    project.run("neighbors out/current/topics.ssm 12").fails(3, &["not a word"]);

    let given = "--set model.topics.stop_words=true --set model.topics.alpha=0.5 --set model.topics.sweeps=30";
    let metrics = &project.build(given)["artifacts"]["topics"]["metrics"];
    assert_eq!(
        [&metrics["sweeps"], &metrics["alpha_sum"], &metrics["beta"]].map(figure),
        [30.0, 1.5, 0.01]
    );
    project.run("neighbors out/current/topics.ssm said").ok();
    project.run("neighbors out/current/topics.ssm 12").ok();
}

#[test]
fn relevance_and_frex_equal_their_formulas_on_the_exported_probabilities() {
    let project = Project::built(ALL_KINDS);
    let exported = project.run("export out/current/topics.ssm - --format ldavis").json();
    let numbers = |list: &Value| Vec::from_iter(list.as_array().unwrap().iter().map(figure));
    let phi = Vec::from_iter(exported["topic_term_dists"].as_array().unwrap().iter().map(numbers));
    let counts = numbers(&exported["term_frequency"]);
    let id = |word: &Value| {
        exported["vocab"].as_array().unwrap().iter().position(|it| it == word).unwrap()
    };
    let exclusivity = |k: usize, w: usize| phi[k][w] / phi.iter().map(|row| row[w]).sum::<f64>();
    let rank = |of: &dyn Fn(usize) -> f64, w| {
        (0..counts.len()).filter(|&it| of(it) <= of(w) * (1.0 + 1e-12)).count() as f64
    };
    let relevance = |k: usize, w: usize| 0.3 * phi[k][w].ln() + 0.7 * (phi[k][w] / counts[w]).ln();
    let frex = |k: usize, w| {
        2.0 / (1.0 / rank(&|it| phi[k][it], w) + 1.0 / rank(&|it| exclusivity(k, it), w))
    };
    let orders =
        [("--lambda 0.3", &relevance as &dyn Fn(usize, usize) -> f64), ("--order frex", &frex)];
    for (flags, score) in orders {
        for (k, topic) in topics(&project, &format!("--top 5 {flags}")).iter().enumerate() {
            let mut best = Vec::from_iter((0..counts.len()).map(|w| score(k, w)));
            best.sort_by(|a, b| b.total_cmp(a));
            for (word, best) in topic["words"].as_array().unwrap().iter().zip(best) {
                assert!((score(k, id(word)) / best - 1.0).abs() < 0.01, "{flags}: {topic}");
            }
        }
    }
    for (k, topic) in topics(&project, "").iter().enumerate() {
        let words = topic["words"].as_array().unwrap();
        let mean =
            words.iter().map(|word| exclusivity(k, id(word))).sum::<f64>() / words.len() as f64;
        assert!((figure(&topic["exclusivity"]) - mean).abs() < 1e-5);
    }
}

#[test]
fn stems_are_shown_as_words_and_topics_have_their_phrases_and_stability() {
    let project = project("chains = 3");
    let report = project.build("--set corpus.text.stem=true");
    assert!(stages_run(&report).contains(&"topics/gibbs_3"));
    let money = topic_of(&topics(&project, "--details"), "taxes");
    assert!(has(&money["frex"], "tariffs") && has(&money["relevant"], "debts"), "{money}");
    assert!(money["phrases"][0].as_str().unwrap().contains("royal mint"), "{money}");
    assert!(figure(&money["stability"]) > 0.99);
    // Twelve topics of three subjects split them by chance.
    let split = project.build("--set model.topics.topics=12 --set model.topics.alpha=1");
    assert!(figure(&split["artifacts"]["topics"]["metrics"]["stability"]) < 0.9);
}

#[test]
fn a_repeated_word_counts_by_its_logarithm_unless_alpha_is_given() {
    let project = project("held_out = 0\nsweeps = 1");
    let line = "rain ".repeat(9) + &"wind ".repeat(3) + "hail\n";
    project.write("corpus.txt", line.repeat(10));
    for (flags, expected) in [("", [40, 20, 10]), ("--set model.topics.alpha=1", [90, 30, 10])] {
        project.build(flags);
        let exported = project.run("export out/current/topics.ssm - --format ldavis").json();
        assert_eq!(exported["term_frequency"], json!(expected));
    }
}

#[test]
fn seed_words_start_named_topics() {
    let project =
        project("seed_words = { Land = ['Farmers'], War = ['cannons with sieges', 'lasers'] }");
    project.run("build pipeline.toml").says(&["`lasers` of `War`"]).ok();
    let found = topics(&project, "");
    assert!(found[0]["label"] == "Land" && has(&found[0]["words"], "barns"));
    assert!(found[1]["label"] == "War" && has(&found[1]["words"], "sieges"));
    assert!(found[2]["label"].is_null());
    project.run("neighbors out/current/topics.ssm with").fails(3, &["not a word"]);
    // The rare words share a topic with a subject's, and must not name it.
    let rare = "zebras and giraffes\n".repeat(5);
    project.write("corpus.txt", String::from_utf8(project.read("corpus.txt")).unwrap() + &rare);
    let seeds = "seed_words = { Zoo = ['zebras', 'giraffes'] }";
    project.write("pipeline.toml", PIPELINE.replace('3', "1") + seeds);
    project.run("build pipeline.toml").says(&["seed words of `Zoo`"]).ok();
    project
        .write("pipeline.toml", format!("{PIPELINE}seed_words = {{ A = 'barns', B = 'coins' }}"));
    project.run("build pipeline.toml --set model.topics.topics=1").fails(2, &["raise `topics`"]);
}

#[test]
fn labels_show_everywhere_train_nothing_and_follow_their_words() {
    let project = project("documents = true\n");
    project.build("");
    project.run("topics out/current/topics.ssm --output labels.csv").ok();
    let blank = String::from_utf8(project.read("labels.csv")).unwrap();
    let fill = |line: &str| {
        if line.contains("coins") {
            line.replacen(",,", ",=Money</script>,", 1)
        } else {
            line.into()
        }
    };
    project.write("labels.csv", Vec::from_iter(blank.lines().map(fill)).join("\r\n"));
    project.run("topics out/current/topics.ssm --output labels.csv").fails(2, &["would be lost"]);
    let labelled = "--set model.topics.labels=labels.csv";
    assert_eq!(stages_run(&project.build(labelled)), ["topics/artifact", "topics/documents"]);
    for command in [
        "topics out/current/topics.ssm",
        "topics out/current/topics.ssm --by id:50",
        "export out/current/topics.ssm - --format csv",
        "export out/current/topics.ssm - --format jsonl --top 1",
        "embed out/current/topics.ssm corpus.txt --top 1 --json",
    ] {
        let printed = project.run(command).ok();
        assert!(
            printed.contains("=Money") && !printed.contains("\t=") && !printed.contains(",="),
            "{command}"
        );
    }
    let report = String::from_utf8(project.read("out/current/report.html")).unwrap();
    assert!(report.contains("=Money") && !report.contains("Money</script>"));

    for seed in 2..5 {
        project.build(&format!("{labelled} --set seed={seed}"));
        assert_eq!(topic_of(&topics(&project, ""), "coins")["label"], "=Money</script>");
    }
    project.write("labels.csv", "0 First, things\n7,Nothing\n");
    project.run(&format!("build pipeline.toml {labelled}")).says(&["the label `Nothing`"]).ok();
    assert_eq!(topics(&project, "")[0]["label"], "First, things");
}

#[test]
fn a_label_with_many_words_finds_its_topic() {
    let project = Project::built(&format!("{PIPELINE}min_count = 1"));
    let words = &topics(&project, "--top 150")[1]["words"];
    let words = Vec::from_iter(words.as_array().unwrap().iter().filter_map(Value::as_str));
    project.write("labels.csv", format!("label,words\nLong,{}\n", words.join(" ")));
    project.build("--set model.topics.labels=labels.csv");
    assert!(words.len() > 100 && topics(&project, "")[1]["label"] == "Long");
}

#[test]
fn a_report_quotes_only_a_model_that_publishes_its_documents() {
    let project = project("");
    let quotes = |flags| {
        project.build(flags);
        String::from_utf8(project.read("out/current/report.html")).unwrap().contains("said 12")
    };
    assert!(!quotes("") && quotes("--set model.topics.documents=true"));
    assert!(!quotes("--set model.topics.documents=true --set corpus.text.excerpt=0"));
}

#[test]
fn a_sweep_over_topics_gives_four_figures_and_their_charts() {
    let project = project("held_out = 0.1");
    let sweep = "pipeline = 'pipeline.toml'\ngrid.model.topics.topics = [2, 3]\nmetric = { model = 'topics', metric = 'exclusivity' }";
    project.write("sweep.toml", sweep);
    let report = project.run("sweep sweep.toml --json").json();
    let metrics =
        Vec::from_iter(report["metrics"].as_array().unwrap().iter().map(|it| &it["metric"]));
    assert_eq!(metrics, ["exclusivity", "coherence", "perplexity", "stability"]);
    let three = report["trials"].as_array().unwrap().iter().find(|it| it["trial"] == 2).unwrap();
    assert!(
        figure(&three["scores"][3]["mean"]) > 0.99 && figure(&three["scores"][2]["mean"]) < 9.0
    );
    let page = String::from_utf8(project.read("out/sweeps/sweep/report.html")).unwrap();
    assert!(
        ["Coherence against exclusivity", "topics.perplexity", "topics.stability"]
            .iter()
            .all(|it| page.contains(it))
    );
}

#[test]
fn the_study_works() {
    let page = include_str!("../../docs/article-topics.md");
    let project = Project::empty();
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let address = |number: usize| {
        let text = speech((0..40).map(|sentence| (number + sentence / 20) % 3), &mut random);
        let party = ["Whig", "Democratic"][number % 2];
        json!({ "year": 1800 + number, "name": "A", "party": party, "text": text }).to_string()
            + "\n"
    };
    let mut file = liblzma::write::XzEncoder::new(Vec::new(), 0);
    std::io::Write::write_all(&mut file, String::from_iter((0..60).map(address)).as_bytes())
        .unwrap();
    project.write("sotu.jsonl.xz", file.finish().unwrap());
    project.write("labels.csv", page.split("```").find_map(|it| it.strip_prefix("csv\n")).unwrap());
    let printed = follow(&project, page);
    for by_group in &printed[5..7] {
        assert!(page.contains(by_group.lines().next().unwrap()), "{by_group}");
    }
    let lines = |name| String::from_utf8(project.read(name)).unwrap().lines().count();
    assert_eq!(["years.csv", "passages.csv"].map(lines), [1 + 60 * 30, 1 + 60 * 2]);
}
