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

/// A part of a paragraph, by the bytes other than spaces before and after it. A word that is not
/// spelt out in its token is told apart by its form.
type Span = (usize, usize, String);

/// The tokens, the words and the sentences of a paragraph.
fn spans(paragraph: &[Sentence]) -> [HashSet<Span>; 3] {
    let ([mut tokens, mut words, mut sentences], mut at): ([HashSet<Span>; 3], _) =
        Default::default();
    let len = |form: &str| form.split_whitespace().map(str::len).sum::<usize>();
    for sentence in paragraph {
        let start = at;
        for token in sentence.tokens() {
            let (end, mut from) = (at + len(token.form), at);
            tokens.insert((at, end, String::new()));
            words.extend(token.words.iter().map(
                |Word { form, .. }| match token.is_concatenated() {
                    true => (
                        from,
                        {
                            from += len(form);
                            from
                        },
                        String::new(),
                    ),
                    false => (at, end, form.to_lowercase()),
                },
            ));
            at = end;
        }
        sentences.insert((start, at, String::new()));
    }
    [tokens, words, sentences]
}

/// The F1 of each kind of [`spans`], where the annotator gets each paragraph as one line.
fn segmentation(models: Models, gold: &[Sentence]) -> [f64; 3] {
    let goes_on =
        |_: &Sentence, next: &Sentence| next.comment("newpar").or(next.comment("newdoc")).is_none();
    let (mut common, mut all) = ([0; 3], [0; 3]);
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

/// Whether the treebank gives each column, and whether the annotator has it right.
fn judge(right: &Word, found: &Word) -> [(bool, bool); 5] {
    // Subtypes such as `nmod:poss` do not count.
    let same_relation = right.relation.split(':').next() == found.relation.split(':').next();
    let (is_parsed, same_head) = (right.head.and(found.head).is_some(), right.head == found.head);
    [
        (!right.upos.is_empty(), right.upos == found.upos),
        (!right.xpos.is_empty(), right.xpos == found.xpos),
        (!right.lemma.is_empty(), right.lemma == found.lemma),
        (is_parsed, same_head),
        (is_parsed, same_head && same_relation),
    ]
}

pub fn measure(models: Models, gold: &[Sentence]) -> Accuracy {
    let (mut judged, mut right, mut words) = ([0u32; 5], [0u32; 5], 0);
    for sentence in gold {
        let mut found = sentence.clone();
        found.clear_annotation();
        models.annotate(&mut found.words);
        words += found.words.len();
        for verdicts in
            sentence.words.iter().zip(&found.words).map(|(right, found)| judge(right, found))
        {
            for (column, (counts, is_right)) in verdicts.into_iter().enumerate() {
                judged[column] += u32::from(counts);
                right[column] += u32::from(counts && is_right);
            }
        }
    }
    let share = |column: usize| {
        (judged[column] > 0).then(|| f64::from(right[column]) / f64::from(judged[column]))
    };
    let ([upos, xpos, lemmas, uas, las], [token_f1, word_f1, sentence_f1]) =
        (std::array::from_fn(share), segmentation(models, gold));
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
