//! The corpus stages against brute force, and helpers that give other tests a corpus.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Cursor;
use std::path::{Path, PathBuf};

use proptest::prelude::*;

use super::documents::{Reading, Unit};
use super::pruning::Pruning;
use super::*;
use crate::input::corpus::{CHUNK, Chunks, Limits, Opened};
use crate::input::stream::{Allowance, Stream};
use crate::models::WordId;
use crate::run::error::Result;
use crate::run::ledger::{Event, Ledger};
use crate::run::{self, Run};
use crate::store::{Checkpoint, Writer};
use crate::text::{Rules, Tokenizer, View};

/// A writer for a file in the run's scratch folder, and that file's path.
pub fn output(run: &Run, name: &str) -> (Writer, PathBuf) {
    let path = run.scratch.join(name);
    (Writer::temporary(&path, &run.scratch).unwrap(), path)
}

/// None for what is not text.
pub fn chunks(bytes: &[u8], reading: &Reading, chunk: usize) -> Result<Option<Chunks>> {
    let stream = Stream::new(
        Path::new("text"),
        Box::new(Cursor::new(bytes.to_owned())),
        Allowance::ONE_THREAD,
    )?;
    let opened = Chunks::open(stream, &reading.options, Limits { chunk, ..Limits::unbounded(1) })?;
    Ok(if let Opened::Readable(chunks) = opened { Some(chunks) } else { None })
}

/// Wrapped lines are joined only within a chunk, so where they would be, this has rules that join none.
pub fn for_any_cut(unit: Option<Unit>) -> Tokenizer {
    let rules = if matches!(unit, None | Some(Unit::Line)) { Rules::Words } else { Rules::Letters };
    Tokenizer { rules, ..Tokenizer::default() }
}

fn build(run: &Run, text: &str, unit: Unit, chunk: usize, pruning: &Pruning) -> (Corpus, Ledger) {
    let view = View { tokenizer: for_any_cut(Some(unit)), ..View::default() };
    let reading = Reading { document: Some(unit), view, ..Reading::default() };
    let chunks = chunks(text.as_bytes(), &reading, chunk).unwrap().unwrap();
    // A corpus reads through its shards, so each has a folder of its own.
    let folder = run.temporary_folder().unwrap().keep();
    let [tokenized, saved, path] = ["shards", "saved", "corpus"].map(|name| folder.join(name));
    let (out, state) = tokenizing::write(
        run,
        run.threads,
        (chunks, || Ok(())),
        &reading,
        || Writer::create(&tokenized, &run.scratch),
        Checkpoint::new(run, &saved),
    )
    .unwrap();
    let ledger = state.into_ledger();
    out.finish("shards", &ledger).unwrap();
    let out = Writer::create(&path, &run.scratch).unwrap();
    run.install(|| encode::write(run, &[tokenized], &reading.view, pruning, Gaps::Close, out))
        .unwrap();
    (Corpus::open(&path).unwrap(), ledger)
}

/// A corpus of all the words in `text`, a line a document.
pub fn corpus(run: &Run, text: &str) -> Corpus {
    build(run, text, Unit::Line, CHUNK, &Pruning { min_count: 1, ..Pruning::default() }).0
}

/// The words, with `|` before each sentence.
fn show(corpus: &Corpus, tokens: &[Token]) -> String {
    let show = |token: &Token| {
        let mark = if token.starts_sentence() { "|" } else { " " };
        format!("{mark}{}", corpus.vocabulary.word(token.word()).unwrap())
    };
    tokens.iter().map(show).collect()
}

fn shown(corpus: &Corpus) -> Vec<String> {
    let tokens = |ends: &[u64]| corpus.tokens.window(ends[0] as usize..ends[1] as usize).unwrap();
    let offsets = corpus.offsets.window(0..corpus.offsets.len()).unwrap();
    offsets.windows(2).map(|ends| show(corpus, &tokens(ends))).collect()
}

fn words(corpus: &Corpus) -> Vec<(String, u64, u64)> {
    let v = &corpus.vocabulary;
    let row = |id| {
        (
            v.word(WordId(id as u32)).unwrap().into(),
            v.counts.at(id).unwrap(),
            v.documents.at(id).unwrap(),
        )
    };
    (0..v.len()).map(row).collect()
}

#[test]
fn each_unit_cuts_its_own_documents() {
    let (run, _folder) = run::for_test(1, "1G");
    let all = Pruning { min_count: 1, ..Pruning::default() };
    let cut = |unit| shown(&build(&run, "Aa bb. Cc\nd\n \n\n...\ne", unit, CHUNK, &all).0);
    assert_eq!(cut(Unit::Line), ["|aa bb|cc", "|d", "", "", "", "|e"]);
    assert_eq!(cut(Unit::Sentence), ["|aa bb", "|cc", "|d", "|e"]);
    assert_eq!(cut(Unit::Block), ["|aa bb|cc|d", "|e"]);
    assert_eq!(cut(Unit::File), ["|aa bb|cc|d|e"]);
}

#[test]
fn each_pruning_rule_removes_its_words() {
    let (run, _folder) = run::for_test(1, "1G");
    let text = "a b c c c\na b d\na d\ne";
    let kept = |change: fn(&mut Pruning)| {
        let mut pruning = Pruning { min_count: 1, ..Pruning::default() };
        change(&mut pruning);
        let corpus = build(&run, text, Unit::Line, CHUNK, &pruning).0;
        String::from_iter(words(&corpus).into_iter().map(|word| word.0))
    };
    assert_eq!(kept(|_| {}), "acbde");
    assert_eq!(kept(|p| p.min_count = 3), "ac");
    assert_eq!(kept(|p| p.min_documents = 2), "abd");
    assert_eq!(kept(|p| p.max_document_share = 0.5), "cbde");
    assert_eq!(kept(|p| (p.drop_top, p.max_words) = (1, Some(2))), "cb");
    assert_eq!(kept(|p| p.stop_words = ["b".into()].into()), "acde");
}

#[test]
fn documents_that_pruning_empties_are_counted_and_keep_their_place() {
    let (run, _folder) = run::for_test(1, "1G");
    let pruning = Pruning { min_count: 2, ..Pruning::default() };
    let (corpus, ledger) = build(&run, "x a\n\ny\na", Unit::Line, CHUNK, &pruning);
    assert_eq!(shown(&corpus), ["|a", "", "", "|a"]);
    assert_eq!(corpus.statistics.emptied_documents, 1);
    assert_eq!(corpus.statistics.first_emptied_document, Some(3));
    let empty = &ledger.events[&Event::EmptyDocuments];
    assert_eq!((empty.count, empty.line), (1, Some(2)));
}

#[test]
fn words_that_do_not_fit_the_budget_are_counted_in_parts() {
    let text: String = (0..200_000).map(|n| format!("w{n} c{}\n", n % 7)).collect();
    let (run, _folder) = run::for_test(2, "58M");
    let corpus = build(&run, &text, Unit::Line, CHUNK, &Pruning::default()).0;
    assert_eq!((corpus.statistics.words_read, corpus.vocabulary.len()), (200_007, 7));
    assert_eq!(words(&corpus)[0], ("c0".to_owned(), 28_572, 28_572));
}

#[test]
fn tokens_that_are_read_through_their_shards_are_the_kept_words_in_any_window() {
    // Long runs of rare words leave blocks and documents empty, and one shard has too many words for 16 bits.
    let word = |at: usize| match at {
        50_000..90_000 => format!("r{at}"),
        _ if at.is_multiple_of(7) => format!("r{at}"),
        _ => format!("w{}", at * at % 101),
    };
    let lines = Vec::from_iter(
        (0..20_000).map(|line| Vec::from_iter((13 * line..13 * line + 13).map(word))),
    );
    let text = String::from_iter(lines.iter().map(|words| words.join(" ") + "\n"));
    let kept = |words: &Vec<String>| {
        let words = Vec::from_iter(words.iter().filter(|word| word.starts_with('w')).cloned());
        if words.is_empty() { String::new() } else { format!("|{}", words.join(" ")) }
    };
    let expected = Vec::from_iter(lines.iter().map(kept));
    let emptied = expected.iter().filter(|line| line.is_empty()).count() as u64;
    for (threads, chunk) in [(1, CHUNK), (7, 100_000), (3, 9000)] {
        let (run, _folder) = run::for_test(threads, "1G");
        let corpus = build(&run, &text, Unit::Line, chunk, &Pruning::default()).0;
        let all = corpus.tokens.window(0..corpus.tokens.len()).unwrap();
        let offsets = corpus.offsets.window(0..corpus.offsets.len()).unwrap();
        let show = |ends: &[u64]| show(&corpus, &all[ends[0] as usize..ends[1] as usize]);
        assert!(offsets.windows(2).map(show).eq(expected.iter().cloned()), "{chunk}");
        assert_eq!(corpus.statistics.emptied_documents, emptied);
        assert_eq!(corpus.statistics.first_emptied_document, Some(3848));
        for start in (0..all.len() - 5000).step_by(3511) {
            let window = start..start + start % 5000;
            assert_eq!(corpus.tokens.window(window.clone()).unwrap(), all[window]);
        }
    }
}

#[test]
fn a_file_goes_on_from_its_checkpoint_to_the_same_shards() {
    let (run, _folder) = run::for_test(2, "1G");
    let text = "aa bb\n\ncc\n...\ndd ee. Ff\n".repeat(30);
    let reading = Reading::default();
    let [whole, resumed, saved] = ["whole", "resumed", "saved"].map(|name| run.scratch.join(name));
    let write = |run: &Run, path: &Path| {
        let chunks = chunks(text.as_bytes(), &reading, 16).unwrap().unwrap();
        let stop = || {
            run.cancelled.store(true, std::sync::atomic::Ordering::Relaxed);
            Ok(())
        };
        tokenizing::write(
            run,
            2,
            (chunks, stop),
            &reading,
            || Writer::create(path, &run.scratch),
            Checkpoint::new(run, &saved),
        )
        .and_then(|(out, state)| out.finish("shards", &state.into_ledger()))
    };
    write(&run.uninterrupted(), &whole).unwrap();
    let hurried = Run { checkpoint_every: Default::default(), ..run.clone() };
    let stops = (0..100).take_while(|_| write(&hurried.uninterrupted(), &resumed).is_err()).count();
    assert!(stops > 20 && std::fs::read(whole).unwrap() == std::fs::read(resumed).unwrap());
}

#[test]
fn made_up_shards_add_up_past_32_bits() {
    let (run, _folder) = run::for_test(2, "1G");
    let (out, path) = output(&run, "shards");
    let mut writer = shards::ShardWriter::new(out, &run.scratch).unwrap();
    let seen = |count| shard::WordCount {
        count,
        documents: count,
        first_document: 1,
        last_document: count,
    };
    let mut shard =
        shard::Shard { starts: vec![0], any_word: seen(u32::MAX), ..Default::default() };
    seen(u32::MAX - 1).write(b"the", &Default::default(), &mut shard.words);
    seen(1).write(b"end", &seen(1), &mut shard.words);
    (0..5).for_each(|_| writer.append(&shard).unwrap());
    writer.finish(&Ledger::default()).unwrap();
    let census = census::take(&run, &[path], Default::default(), &Pruning::NONE).unwrap();
    assert_eq!((census.all.count, census.all.documents), (21_474_836_475, 21_474_836_475));
    let counts =
        Vec::from_iter(census.words.iter().map(|word| (&*word.text, word.count, word.documents)));
    assert_eq!(counts, [("the", 21_474_836_470, 21_474_836_470), ("end", 5, 5)]);
}

proptest! {
    #![proptest_config(run::seeded(60))]
    #[test]
    fn counts_match_brute_force_wherever_chunks_are_cut(
        text in "aa aa\n(([a-d][a-c] ){1,4}(aa\\. Bb |\n|\n\n|\r\n \n|é )?){0,30}",
        unit in prop::sample::select(vec![Unit::Line, Unit::Sentence, Unit::Block, Unit::File]),
        chunk in 16..60usize,
    ) {
        let (run, _folder) = run::for_test(3, "1G");
        let all = Pruning { min_count: 1, ..Pruning::default() };
        let (whole, whole_ledger) = build(&run, &text, unit, CHUNK, &all);
        let mut expected = BTreeMap::<String, (u64, BTreeSet<usize>)>::new();
        for (number, document) in shown(&whole).iter().enumerate() {
            for word in document.split([' ', '|']).skip(1) {
                let entry = expected.entry(word.to_owned()).or_default();
                entry.0 += 1;
                entry.1.insert(number);
            }
        }
        let mut expected = Vec::from_iter(expected.into_iter().map(|(w, (n, d))| (w, n, d.len() as u64)));
        expected.sort_by_key(|word| std::cmp::Reverse(word.1));
        let hurried = Run { checkpoint_every: Default::default(), ..run.clone() };
        let (cut, cut_ledger) = build(&hurried, &text, unit, chunk, &all);
        prop_assert_eq!(words(&cut), expected);
        prop_assert_eq!(cut_ledger, whole_ledger);

        let some = Pruning { min_count: 2, ..all };
        let [whole, cut] = [CHUNK, chunk].map(|chunk| build(&run, &text, unit, chunk, &some).0);
        prop_assert_eq!(shown(&cut), shown(&whole));
        prop_assert_eq!(cut.statistics.documents, whole.statistics.documents);
    }
}
