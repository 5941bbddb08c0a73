//! An annotator against a treebank, by the measures of the CoNLL 2018 shared task.

use std::collections::HashSet;

use serde::Serialize;

use crate::annotator::Models;
use crate::text::conllu::{Sentence, Word};
use crate::text::sentences;

/// Shares, from 0 to 1. One is `None` if the treebank or the annotator lacks what it needs.
#[derive(Debug, Serialize)]
pub struct Accuracy {
    pub sentences: usize,
    pub words: usize,
    /// From raw text.
    pub token_f1: f64,
    pub word_f1: f64,
    pub sentence_f1: f64,
    /// From the treebank's own words, with predicted tags.
    pub upos: Option<f64>,
    pub xpos: Option<f64>,
    pub lemmas: Option<f64>,
    pub uas: Option<f64>,
    pub las: Option<f64>,
}

/// A part of a paragraph. Its ends count the paragraph's bytes other than spaces.
#[derive(PartialEq, Eq, Hash)]
struct Span {
    start: usize,
    end: usize,
    /// Tells apart the words of a token that does not spell them out. It is empty for all else.
    form: String,
}

impl Span {
    fn new(start: usize, end: usize) -> Self {
        Self { start, end, form: String::new() }
    }
}

/// The tokens, the words and the sentences of a paragraph.
fn spans(paragraph: &[Sentence]) -> [HashSet<Span>; 3] {
    let mut tokens = HashSet::new();
    let mut words = HashSet::new();
    let mut sentences = HashSet::new();
    let mut start = 0;
    let len = |form: &str| form.split_whitespace().map(str::len).sum::<usize>();
    for sentence in paragraph {
        let sentence_start = start;
        for token in sentence.tokens() {
            let end = start + len(token.form);
            tokens.insert(Span::new(start, end));
            let mut word_start = start;
            for Word { form, .. } in token.words {
                if token.is_concatenated() {
                    let word_end = word_start + len(form);
                    words.insert(Span::new(word_start, word_end));
                    word_start = word_end;
                } else {
                    words.insert(Span { start, end, form: form.to_lowercase() });
                }
            }
            start = end;
        }
        sentences.insert(Span::new(sentence_start, start));
    }
    [tokens, words, sentences]
}

/// The F1 of each kind of [`spans`], where the annotator gets each paragraph as one line.
fn segmentation(models: Models, gold: &[Sentence]) -> [f64; 3] {
    let goes_on =
        |_: &Sentence, next: &Sentence| next.comment("newpar").or(next.comment("newdoc")).is_none();
    let mut common = [0; 3];
    let mut all = [0; 3];
    for paragraph in gold.chunk_by(goes_on) {
        let gap = |it: &Sentence| {
            if it.words.last().is_some_and(|word| word.is_glued) { "" } else { " " }
        };
        let text =
            String::from_iter(paragraph.iter().map(|sentence| sentence.text() + gap(sentence)));
        let found =
            sentences::split(Default::default(), &text, true).map(|text| models.segment(text));
        let found = Vec::from_iter(found.filter(|sentence| !sentence.words.is_empty()));
        for (kind, (found, right)) in spans(&found).iter().zip(spans(paragraph)).enumerate() {
            common[kind] += 2 * found.intersection(&right).count();
            all[kind] += found.len() + right.len();
        }
    }
    [0, 1, 2].map(|kind| common[kind] as f64 / all[kind] as f64)
}

/// For UPOS, XPOS, lemma, UAS and LAS: None if the word does not count, or else whether the annotator is right.
fn compare(right: &Word, found: &Word) -> [Option<bool>; 5] {
    // Subtypes such as `nmod:poss` do not count.
    let same_relation = right.relation.split(':').next() == found.relation.split(':').next();
    let is_parsed = right.head.and(found.head).is_some();
    let same_head = right.head == found.head;
    [
        (!right.upos.is_empty()).then_some(right.upos == found.upos),
        (!right.xpos.is_empty()).then_some(right.xpos == found.xpos),
        (!right.lemma.is_empty()).then_some(right.lemma == found.lemma),
        is_parsed.then_some(same_head),
        is_parsed.then_some(same_head && same_relation),
    ]
}

pub fn measure(models: Models, gold: &[Sentence]) -> Accuracy {
    let mut counted = [0u32; 5];
    let mut right = [0u32; 5];
    let mut words = 0;
    for sentence in gold {
        let mut found = sentence.clone();
        found.clear_annotation();
        models.annotate(&mut found.words);
        words += found.words.len();
        for (gold_word, found_word) in sentence.words.iter().zip(&found.words) {
            for (column, outcome) in compare(gold_word, found_word).into_iter().enumerate() {
                if let Some(is_right) = outcome {
                    counted[column] += 1;
                    right[column] += u32::from(is_right);
                }
            }
        }
    }
    let share = |column: usize| {
        (counted[column] > 0).then(|| f64::from(right[column]) / f64::from(counted[column]))
    };
    let [upos, xpos, lemmas, uas, las] = std::array::from_fn(share);
    let [token_f1, word_f1, sentence_f1] = segmentation(models, gold);
    Accuracy {
        sentences: gold.len(),
        words,
        token_f1,
        word_f1,
        sentence_f1,
        upos,
        xpos,
        lemmas,
        uas,
        las,
    }
}
