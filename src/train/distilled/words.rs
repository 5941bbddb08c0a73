//! A student's vocabulary: the words of the corpus, and after them those that only the teacher knows.

use std::collections::{BTreeSet, HashMap};

use crate::models::vocabulary::{Vocabulary, Word};
use crate::models::{Artifact, WordId};
use crate::run::error::Result;
use crate::train::corpus::Corpus;

/// An encoder's artifact lists at most so many of its words.
pub const MAX_OF_TEACHER: usize = 30_000;

/// Also returns the text that the teacher is asked about for each word. For a stem, that is a word which has it.
pub fn of(corpus: &Corpus, teacher: &Artifact) -> Result<(Vec<Word>, Vec<String>)> {
    let Vocabulary { counts, documents, .. } = &corpus.vocabulary;
    let mut words = Vec::new();
    for index in 0..corpus.vocabulary.len() {
        let text = corpus.vocabulary.word(WordId(index as u32))?.into();
        words.push(Word { text, count: counts.at(index)?, documents: documents.at(index)? });
    }
    let tokenizer = corpus.view.tokenizer;
    let left_out =
        BTreeSet::from_iter(corpus.too_common.iter().map(|word| tokenizer.stop_form(word)));
    let mut written = HashMap::new();
    for word in teacher.file.json::<Vec<String>>("whole_words")? {
        let Ok([token]) = <[String; 1]>::try_from(tokenizer.tokens(&word)?) else { continue };
        let is_new = !written.contains_key(&token) && corpus.vocabulary.id(&token)?.is_none();
        if is_new && !left_out.contains(&tokenizer.stop_form(&token)) {
            words.push(Word { text: token.as_str().into(), count: 0, documents: 0 });
        }
        written.entry(token).or_insert(word);
    }
    let spell = |word: &Word| match written.get(&*word.text) {
        Some(written) if tokenizer.stem => written.clone(),
        _ => word.text.replace('_', " "),
    };
    let spellings = words.iter().map(spell).collect();
    Ok((words, spellings))
}
