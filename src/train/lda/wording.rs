//! Finds how a sample of the corpus words the topics: their phrases, and the words that stems stand for.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};
use std::path::PathBuf;

use foldhash::{HashMap, HashSet};

use crate::models::WordId;
use crate::models::lda::{Spellings, Topics};
use crate::run::Run;
use crate::run::budget::MIB;
use crate::run::error::Result;
use crate::text::{Tokenizer, Tokens, stop_words};
use crate::train::corpus::shards::{self, Replayed};
use crate::train::corpus::{Corpus, Outline};
use crate::train::documents::entries::entries;
use crate::train::inputs::{CorpusDocuments, Inputs};

/// The sample has about so many tokens, from all over the corpus, in blocks of so many.
const SAMPLE: u64 = 1 << 22;
const BLOCK: u64 = 1 << 14;
/// A phrase starts and ends with words that are among so many of one topic's first.
const DEPTH: usize = 100;
/// It has at most so many tokens, as `secretary of the treasury` has, of which at most so many are the model's words.
const MAX_TOKENS: usize = 4;
const MAX_WORDS: usize = 3;
/// A topic has to have it so often. A rarer one would be a quotation.
const MIN_COUNT: f64 = 5.0;
/// No new phrase is counted once there are so many.
const MAX_COUNTED: usize = 200_000;
const PHRASES_PER_TOPIC: usize = 5;

pub struct Wording {
    /// Each topic's phrases, the commonest first.
    pub phrases: Vec<Vec<String>>,
    pub spellings: Spellings,
}

pub fn memory(corpus: &Outline, topics: usize) -> usize {
    let phrases = MAX_COUNTED.min(corpus.tokens);
    64 * phrases + 400 * corpus.words.min(SAMPLE as usize / 32) + 40 * DEPTH * topics + 6 * MIB
}

/// With `has_stems` the sample comes from the texts, and else from the shards.
pub fn find(
    run: &Run,
    corpus: &Corpus,
    topics: &Topics,
    inputs: &Inputs,
    has_stems: bool,
) -> Result<Wording> {
    let mut reader = Reader::new(corpus, topics, has_stems)?;
    let step = corpus.statistics.tokens_read.div_ceil(SAMPLE);
    if has_stems {
        reader.read_texts(run, &inputs.documents, step)?;
    } else {
        reader.read_shards(run, &inputs.shards, step)?;
    }
    Ok(Wording { phrases: reader.phrases(topics), spellings: reader.spellings()? })
}

/// A token as the text has it, which is a word of the model, a part of one, or a function word.
struct Form {
    text: Box<str>,
    stem: Box<str>,
    word: Option<WordId>,
    count: u32,
}

/// The indices of some forms, and then [`NO_FORM`].
type Phrase = [u32; MAX_TOKENS];
const NO_FORM: u32 = u32::MAX;

struct Reader<'a> {
    corpus: &'a Corpus,
    has_stems: bool,
    /// The topics that have a word among their first, each with the word's probability there.
    leading: Vec<Vec<(usize, f64)>>,
    /// The tokens that may stand within a phrase or a joined word, though they are no words of the model.
    others: HashSet<String>,
    forms: Vec<Form>,
    indices: HashMap<Box<str>, u32>,
    /// The last forms of the open sentence.
    recent: VecDeque<u32>,
    counts: HashMap<Phrase, u32>,
}

impl<'a> Reader<'a> {
    fn new(corpus: &'a Corpus, topics: &Topics, has_stems: bool) -> Result<Self> {
        let mut leading = vec![Vec::new(); corpus.vocabulary.len()];
        for (topic, words) in topics.top_words(DEPTH)?.into_iter().enumerate() {
            for (word, count) in words {
                leading[word.index()].push((topic, topics.probability(topic, count)));
            }
        }
        let mut others = HashSet::from_iter(stop_words::of(corpus.view.tokenizer.language));
        if has_stems && corpus.view.phrases {
            for word in (0..corpus.vocabulary.len() as u32).map(WordId) {
                let parts = corpus.vocabulary.word(word)?.split_once('_');
                others.extend(
                    parts.into_iter().flat_map(|(first, last)| [first.into(), last.into()]),
                );
            }
        }
        Ok(Self {
            corpus,
            has_stems,
            leading,
            others,
            forms: Vec::new(),
            indices: HashMap::default(),
            recent: VecDeque::new(),
            counts: HashMap::default(),
        })
    }

    /// Reads every `step`th block of tokens.
    fn read_shards(&mut self, run: &Run, files: &[PathBuf], step: u64) -> Result<()> {
        let is_sampled = |block: u64| block.is_multiple_of(step);
        let mut position = 0;
        for shard in shards::read(files) {
            let shard = shard?;
            run.check()?;
            let end = position + u64::from(shard.any_word.count);
            if !(position / BLOCK..=end / BLOCK).any(is_sampled) {
                position = end;
                self.end_sentence();
                continue;
            }
            shard.replay(|replayed| {
                let Replayed::Token(token, starts_sentence) = replayed else {
                    return self.end_sentence();
                };
                if starts_sentence || position.is_multiple_of(BLOCK) {
                    self.end_sentence();
                }
                if is_sampled(position / BLOCK) {
                    self.token(token);
                }
                position += 1;
            })?;
        }
        Ok(())
    }

    /// Reads every `step`th document.
    fn read_texts(&mut self, run: &Run, sources: &[CorpusDocuments], step: u64) -> Result<()> {
        let tokenizer = Tokenizer { stem: false, ..self.corpus.view.tokenizer };
        for entry in entries(sources)?.step_by(step as usize).filter_map(Result::transpose) {
            run.check()?;
            for line in entry?.text().lines() {
                // A token past its limit was dealt with when the corpus was read.
                let _ = tokenizer.tokenize(line, self);
                self.end_sentence();
            }
        }
        Ok(())
    }

    /// None for a token that can be part of no phrase.
    fn index_of(&mut self, token: &str) -> Option<u32> {
        if let Some(&index) = self.indices.get(token) {
            return Some(index);
        }
        let mut stem = token.to_owned();
        if self.has_stems {
            self.corpus.view.tokenizer.respell(&mut stem);
        }
        let word = self.corpus.vocabulary.id(&stem).ok()?;
        if word.is_none() && !self.others.contains(token) && !self.others.contains(&stem) {
            return None;
        }
        let index = self.forms.len() as u32;
        self.forms.push(Form { text: token.into(), stem: stem.into(), word, count: 0 });
        self.indices.insert(token.into(), index);
        Some(index)
    }

    fn word_of(&self, form: u32) -> Option<WordId> {
        self.forms[form as usize].word
    }

    /// The topics that both forms lead, each with the product of the two probabilities.
    fn shared_topics(&self, first: u32, last: u32) -> impl Iterator<Item = (usize, f64)> {
        let [first, last] = [first, last].map(|form| self.word_of(form));
        let [own, other] = [first, last.filter(|_| last != first)]
            .map(|word| word.map_or(&[][..], |word| &self.leading[word.index()]));
        own.iter().filter_map(move |&(topic, probability)| {
            let at = other.binary_search_by_key(&topic, |&(topic, _)| topic).ok()?;
            Some((topic, probability * other[at].1))
        })
    }

    /// A phrase is shared out among its topics by how likely each is to give its first and its last word.
    fn phrases(&self, topics: &Topics) -> Vec<Vec<String>> {
        let mut candidates = vec![Vec::new(); topics.totals.len()];
        for (phrase, &count) in self.counts.iter().filter(|it| f64::from(*it.1) >= MIN_COUNT) {
            let forms = Vec::from_iter(phrase.iter().copied().filter(|&form| form != NO_FORM));
            let words = Vec::from_iter(forms.iter().filter_map(|&form| self.word_of(form)));
            let shared = self.shared_topics(forms[0], forms[forms.len() - 1]);
            let weights = Vec::from_iter(shared.map(|(k, p)| (k, p * topics.totals[k] as f64)));
            let total: f64 = weights.iter().map(|(_, weight)| weight).sum();
            for (topic, weight) in weights {
                let own = f64::from(count) * weight / total;
                if own >= MIN_COUNT && words.len() <= MAX_WORDS {
                    let texts = forms.iter().map(|&form| &*self.forms[form as usize].text);
                    // So three words come before two of them, unless those mostly stand alone.
                    let score = own as usize * words.len().pow(2);
                    let text = Vec::from_iter(texts).join(" ");
                    candidates[topic].push((Reverse(score), text, words.clone()));
                }
            }
        }
        let choose = |mut candidates: Vec<(_, String, Vec<WordId>)>| {
            candidates.sort_unstable();
            let mut chosen = Vec::<(String, Vec<WordId>)>::new();
            for (_, text, words) in candidates {
                let overlaps =
                    |other: &[WordId]| words.iter().filter(|it| other.contains(it)).count() > 1;
                if chosen.len() < PHRASES_PER_TOPIC && !chosen.iter().any(|it| overlaps(&it.1)) {
                    chosen.push((text, words));
                }
            }
            chosen.into_iter().map(|(text, _)| text).collect()
        };
        candidates.into_iter().map(choose).collect()
    }

    /// Each stem stands for its commonest form.
    fn spellings(&self) -> Result<Spellings> {
        let mut spellings = BTreeMap::new();
        if !self.has_stems {
            return Ok(Spellings(spellings));
        }
        let mut forms = Vec::from_iter(&self.forms);
        forms.sort_by_key(|form| (form.count, Reverse(&form.text)));
        let commonest = HashMap::from_iter(forms.iter().map(|form| (&*form.stem, &*form.text)));
        for word in (0..self.corpus.vocabulary.len() as u32).map(WordId) {
            let stem = self.corpus.vocabulary.word(word)?;
            let parts = stem.split('_').map(|part| commonest.get(part).copied().unwrap_or(part));
            let of_parts = || Vec::from_iter(parts).join("_");
            let spelling = commonest.get(stem).map_or_else(of_parts, |&it| it.into());
            if spelling != stem {
                spellings.insert(stem.to_owned(), spelling);
            }
        }
        Ok(Spellings(spellings))
    }
}

impl Tokens for Reader<'_> {
    fn token(&mut self, token: &str) {
        let Some(last) = self.index_of(token) else { return self.end_sentence() };
        self.forms[last as usize].count += 1;
        if self.recent.len() == MAX_TOKENS {
            self.recent.pop_front();
        }
        self.recent.push_back(last);
        if self.word_of(last).is_none_or(|word| self.leading[word.index()].is_empty()) {
            return;
        }
        for start in 0..self.recent.len() - 1 {
            if self.shared_topics(self.recent[start], last).next().is_some() {
                let phrase =
                    std::array::from_fn(|at| *self.recent.get(start + at).unwrap_or(&NO_FORM));
                if self.counts.len() < MAX_COUNTED || self.counts.contains_key(&phrase) {
                    *self.counts.entry(phrase).or_default() += 1;
                }
            }
        }
    }

    fn end_sentence(&mut self) {
        self.recent.clear();
    }
}
