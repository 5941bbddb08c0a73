//! Checks on real corpora and STS sets. Run them with
//! `SEMSPACE_DATA=DIR cargo test --test program -- --ignored`.

use std::io::Read;
use std::path::Path;

use crate::support::*;

/// A project in which `data` is the real data.
pub fn project() -> Project {
    let data = std::env::var("SEMSPACE_DATA").expect("SEMSPACE_DATA names the data folder");
    let project = Project::empty();
    std::os::unix::fs::symlink(Path::new(&data).canonicalize().unwrap(), project.path("data"))
        .unwrap();
    project
}

/// Lays out `reduced` as the data folder, with the start of each corpus.
pub fn reduce(project: &Project, bytes: u64) {
    for name in ["europarl-en", "simplewiki", "enwiki", "tatoeba", "captions"] {
        let name = format!("corpora/{name}.txt.xz");
        let mut text = Vec::new();
        let file = std::fs::File::open(project.path("data").join(&name)).unwrap();
        liblzma::read::XzDecoder::new(file).take(bytes).read_to_end(&mut text).unwrap();
        project.write(&format!("reduced/{name}"), text);
    }
    for folder in ["sts", "ud"] {
        let link = project.path("reduced").join(folder);
        std::os::unix::fs::symlink(project.path("data").join(folder), link).unwrap();
    }
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn eval_reproduces_the_official_baseline() {
    let project = project();
    let eval =
        |year: &str| project.run(&format!("eval baseline data/sts/{year}-test --json")).json();
    let result = eval("2012");
    let sets = [
        ("MSRpar", 0.4334),
        ("MSRvid", 0.2996),
        ("SMTeuroparl", 0.4542),
        ("OnWN", 0.5864),
        ("SMTnews", 0.3908),
    ];
    for (set, (name, official)) in result["sets"].as_array().unwrap().iter().zip(sets) {
        let allowed = if name == "OnWN" { 1e-3 } else { 1e-4 };
        assert!(
            set["name"] == name && (figure(&set["pearson"]) - official).abs() < allowed,
            "{set}"
        );
    }
    let later = eval("2015");
    let last = eval("2016");
    let totals =
        [&result["all"], &result["allnrm"], &result["mean"], &later["mean"], &last["mean"]];
    for (found, official) in totals.into_iter().zip([0.3110, 0.6732, 0.4356, 0.5871, 0.5133]) {
        assert!((figure(found) - official).abs() < 2e-4, "{found} for {official}");
    }
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn the_shipped_pipelines_learn_from_the_start_of_each_corpus_within_their_budget() {
    let project = project();
    reduce(&project, 12 << 20);
    let build = |pipeline: &str, flags: &str| {
        let mut command = project.command(&format!("build --json --memory 160M {flags}"));
        command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("pipelines").join(pipeline));
        let report = finish(command.env("SEMSPACE_DATA", "reduced"), b"").json();
        assert!(figure(&report["peak_memory"]) < f64::from(160 << 20), "{}", report["peak_memory"]);
        report
    };
    let report = build("spaces.toml", "--set model.topics.sweeps=40");
    assert!(figure(&report["artifacts"]["topics"]["metrics"]["coherence"]) > 0.1);

    let videos = |model: &str| {
        figure(
            &project
                .run(&format!("eval {model} data/sts/2012-train/STS.input.MSRvid.txt --json"))
                .json()["mean"],
        )
    };
    for model in ["lsa", "words"] {
        assert!(videos(&format!("out/current/{model}.ssm")) > videos("baseline") + 0.1, "{model}");
    }
    let near = project.run("neighbors out/current/words.ssm france").ok();
    assert!(near.contains("spain") && near.contains("italy"), "{near}");

    build("word2vec.toml", "--set model.word2vec.epochs=10");
    let pairs = project.run("eval out/current/word2vec.ssm data/wordsim/EN-MEN-TR-3k.txt --json");
    assert!(figure(&pairs.json()["word_sets"][0]["spearman"]) > 0.45);
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn the_format_samples_give_their_known_counts_and_no_markup() {
    let project = project();
    project.write(
        "pipeline.toml",
        "corpus.c.files = \"x\"\nmodel.m = { kind = \"tfidf\", corpus = \"c\", min_count = 1 }",
    );
    let markup = "ref nbsp ndash speaker thumb px 200px colspan infobox accessdate defaultsort formula_1 br nowiki quot jpg";
    // The last column has the words that the sample's own prose uses, such as "rule of thumb".
    for (files, documents, sentences, in_prose) in [
        ("wacky/ukwac*", 9, Some(340), ""),
        ("wacky/dewac*", 4, Some(818), ""),
        ("mediawiki/enwiki-latest*", 106, None, "13 speaker, 4 thumb"),
        ("mediawiki/enwiki-table*", 5, None, ""),
        ("wikiextractor", 5, None, ""),
        // 313 speeches and 19 titles of chapters.
        ("europarl/ep-*", 332, None, "4 speaker"),
        ("europarl/europarl-v7*", 3000, Some(3000), "6 speaker"),
        ("../ud/*dev*", 318, Some(2001), ""),
    ] {
        let encoding = if files.contains("dewac") { "latin1" } else { "utf-8" };
        let flags =
            format!("--set corpus.c.files=data/formats/{files} --set corpus.c.encoding={encoding}");
        let ledger = &project.build(&flags)["ledger"];
        assert!(
            ledger["documents"] == documents && sentences.is_none_or(|n| ledger["sentences"] == n),
            "{files}: {ledger}"
        );
        assert!(ledger["events"]["bad_records"].is_null(), "{files}: {ledger}");
        let text = project.run(&format!("tokens data/formats/{files} --encoding {encoding}")).ok();
        let counts = markup
            .split(' ')
            .map(|word| (text.split_whitespace().filter(|&w| w == word).count(), word));
        let found = Vec::from_iter(
            counts.filter(|count| count.0 > 0).map(|(count, word)| format!("{count} {word}")),
        );
        assert_eq!(found.join(", "), in_prose, "{files}");
    }
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn the_pair_samples_give_a_score_for_every_pair() {
    let project = project();
    for (file, pairs) in
        [("SICK_trial.txt", 500), ("stsb-sample.csv", 185), ("stsb-de-sample.csv", 200)]
    {
        let result = project.run(&format!("eval baseline data/formats/pairs/{file} --json")).json();
        assert!(result["sets"][0]["pairs"] == pairs && figure(&result["mean"]) > 0.2, "{result}");
    }
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn the_vector_samples_import_with_their_known_shapes() {
    let project = project();
    for (file, words, dim) in [
        ("similarity.bin", 41, 100),
        ("similarity.txt", 41, 100),
        ("euclidean_vectors.bin", 2747, 10),
        ("lee_fasttext.vec", 1762, 10),
        ("test_glove.txt", 76, 50),
    ] {
        let report =
            project.run(&format!("import data/formats/vectors/{file} {file}.ssm --json")).json();
        assert!(report["words"] == words && report["dim"] == dim, "{report}");
    }
    let [binary, text] = ["bin", "txt"].map(|kind| {
        project.run(&format!("export similarity.{kind}.ssm - --format word2vec-text")).ok()
    });
    for (a, b) in binary.split_whitespace().zip(text.split_whitespace()) {
        assert!(a == b || (a.parse::<f32>().unwrap() - b.parse::<f32>().unwrap()).abs() < 1e-5);
    }
}

/// It needs WordNet and an English Hunspell dictionary too.
#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn the_shipped_annotator_meets_its_bars_and_finds_the_systems_lexicons() {
    let project = project();
    let mut command = project.command("build --json --only english --memory 368M");
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("pipelines/annotator.toml"));
    let report = finish(command.env("SEMSPACE_DATA", "data"), b"").json();
    assert!(figure(&report["artifacts"]["english"]["bytes"]) < 25e6);
    assert!(figure(&report["peak_memory"]) < f64::from(368 << 20), "{}", report["peak_memory"]);
    let artifact = format!("{}/english.ssm", report["folder"].as_str().unwrap());
    let result =
        project.run(&format!("eval {artifact} data/ud/en_ewt-ud-test.conllu.xz --json")).json();
    for (measure, bar) in
        [("upos", 0.94), ("lemmas", 0.96), ("uas", 0.82), ("las", 0.78), ("token_f1", 0.98)]
    {
        assert!(figure(&result["treebanks"][0][measure]) >= bar, "{measure}: {result}");
    }
    let text = "Dr. Lee's geese won't recieve a dog, and it's raining.";
    let found =
        project.feed(&format!("annotate {artifact} - --expand --correct --synsets"), text).ok();
    assert!(found.contains("# text = Doctor Lee's geese will not"), "{found}");
    assert!(found.contains("and it is raining.") && !found.contains("\trecieve"), "{found}");
    assert!(
        found.contains("Base=goose") && found.contains("Base=dog|Synsets=02084071-n,"),
        "{found}"
    );
}

#[test]
#[ignore = "needs SEMSPACE_DATA"]
fn french_topics_are_free_of_french_stop_words() {
    let project = project();
    project.write(
        "pipeline.toml",
        "corpus.c = { files = 'data/corpora/europarl-fr.txt.xz', document = 'block', language = 'fr' }\n\
         model.m = { kind = 'lda', corpus = 'c', topics = 30, sweeps = 50 }",
    );
    project.build("");
    let topics = project.run("topics out/current/m.ssm --top 20").ok();
    // The commonest function words of the corpus, and the remains of elision.
    let common = "de la et le les des à l que en d est du nous un une pour qui dans il au je ce sur qu pas par a plus \
                  n ne cette aux sont c s se être avec vous mais ces ont été y tout tous comme également aussi très";
    let is_stop_word =
        |word: &&str| common.split_whitespace().any(|stop| stop == *word) || word.contains("l'");
    assert_eq!(Vec::from_iter(topics.split_whitespace().filter(is_stop_word)), [""; 0]);
    assert!(
        ["crise", "énergie", "gaza"]
            .iter()
            .all(|word| topics.split_whitespace().any(|own| own == *word)),
        "{topics}"
    );
}
