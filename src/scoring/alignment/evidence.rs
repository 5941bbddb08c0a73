//! What tells how much a word matters, and how alike two words are. Each is a list of numbers that
//! the aligner weighs; the lists start with the clues that any scorer has, and go on by model.

use crate::lexicon::links::Link;
use crate::lexicon::wordnet::{PARTS, Synset};
use crate::models::weighting::Frequency;
use crate::run::error::Result;
use crate::scoring::extractor::Compared;
use crate::scoring::measures::trigrams;
use crate::scoring::text::Token;
use crate::scoring::units::{Grid, Units, cell_indices};
use crate::store::lookup;
use crate::text::pos::Pos;
use crate::text::{Rules, is_ideograph, symbols};

/// What a synset is to a word.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    Sense,
    /// One of its first two senses, in its own part of speech.
    MainSense,
    Derived,
    Parent,
    MainParent,
    MainGrandparent,
    Opposite,
}

/// The bits which say that two words have one synset in these roles, either way round.
const fn meeting(a: Role, b: Role) -> u64 {
    1 << (8 * a as u32 + b as u32) | 1 << (8 * b as u32 + a as u32)
}

const ANTONYMS: u64 = meeting(Role::Opposite, Role::Sense);
const MEETINGS: [u64; 8] = [
    meeting(Role::Sense, Role::Sense),
    meeting(Role::MainSense, Role::MainSense),
    meeting(Role::Derived, Role::Sense),
    meeting(Role::Parent, Role::Sense),
    meeting(Role::MainParent, Role::MainSense),
    meeting(Role::MainGrandparent, Role::MainSense),
    meeting(Role::MainParent, Role::MainParent),
    ANTONYMS,
];
const TAGS: [&str; 13] = [
    "NOUN", "PROPN", "VERB", "ADJ", "ADV", "NUM", "PRON", "DET", "ADP", "AUX", "PART", "CCONJ",
    "SCONJ",
];
/// The frequency that is assumed for a stop word that the model was built without, and for a symbol of layout.
const COMMON: Frequency = Frequency { probability: 0.01, idf: 1.0 };

/// The weights before any learning, in the order of [`Evidence::of_pair`].
pub fn likeness_prior(models: usize) -> Vec<f64> {
    let general = [-0.1, 0.4, 0.4, 0.3, 0.2, 0.2, 0.1, 0.0, -0.4, 1.0, 0.4, -0.4, 0.0];
    general.into_iter().chain(std::iter::repeat_n(1.0 / models as f64, models)).collect()
}

/// The weights before any learning, in the order of [`Evidence::of_word`].
pub fn weighting_prior(models: usize) -> Vec<f64> {
    let general = [-3.0, 1.0, 1.5, 0.0, 1.0, 0.0, 0.0, 1.0, 0.5, 0.0, 0.0, 0.0];
    general.into_iter().chain(std::iter::repeat_n(0.0, TAGS.len() + 2 * models)).collect()
}

pub struct Evidence {
    /// For each aligning model, the tokens' unit vectors as seen from its centre.
    pub units: Vec<[Units; 2]>,
    cosines: Vec<Grid<f32>>,
    words: [Vec<WordEvidence>; 2],
    meetings: Grid<u64>,
    shared_trigrams: Grid<u32>,
}

struct WordEvidence {
    frequency: Frequency,
    /// The hashes spare most comparisons of the strings themselves.
    lemma_hash: u64,
    form_hash: u64,
    rarity: f32,
    trigrams: usize,
    is_in_wordnet: bool,
}

/// Calls `meet` for each two entries with the same key, one from each side.
fn join<K: Ord + Copy + Into<u64>, V: Ord + Copy>(
    mut sides: [Vec<(K, V)>; 2],
    mut meet: impl FnMut(V, V),
) {
    // Most keys are on one side alone, and a small table of hashes spares sorting them.
    let slot = |key: K| (lookup::join(0, key.into()) >> 52) as usize;
    let mut seen = [0u8; 1 << 12];
    for (side, mark) in sides.iter().zip([1, 2]) {
        side.iter().for_each(|&(key, _)| seen[slot(key)] |= mark);
    }
    for side in &mut sides {
        side.retain(|&(key, _)| seen[slot(key)] == 3);
        side.sort_unstable();
        side.dedup();
    }
    let mut others = &sides[1][..];
    for &(key, own) in &sides[0] {
        others = &others[others.iter().take_while(|(other_key, _)| *other_key < key).count()..];
        others
            .iter()
            .take_while(|(other_key, _)| *other_key == key)
            .for_each(|&(_, other)| meet(own, other));
    }
}

/// The spellings of a token that are looked up in WordNet.
fn spellings<'a>(token: &'a Token) -> impl Iterator<Item = &'a str> {
    let is_open = token.is_open_class() && token.word.upos != "AUX";
    let count = usize::from(is_open) * (1 + usize::from(token.form != token.lemma));
    [&*token.lemma, &*token.form].into_iter().take(count)
}

/// Each token's synsets, in any part of speech. Each step prefetches what the next will read.
fn senses(pair: &Compared, tokens: &[Token]) -> Vec<Vec<Synset>> {
    let Some(wordnet) = pair.wordnet else { return vec![Vec::new(); tokens.len()] };
    tokens.iter().flat_map(spellings).for_each(|word| wordnet.prefetch(word));
    let in_any_part =
        |word| PARTS.iter().flat_map(move |&(pos, _): &(Pos, _)| wordnet.synsets(word, pos));
    let senses = Vec::from_iter(
        tokens.iter().map(|token| Vec::from_iter(spellings(token).flat_map(in_any_part))),
    );
    if let Some(links) = pair.links {
        links.prefetch(senses.iter().flatten().copied());
    }
    senses
}

fn add_synsets(
    pair: &Compared,
    token: &Token,
    senses: &[Synset],
    mut add: impl FnMut(Synset, Role),
) {
    let Some((wordnet, pos)) = pair.wordnet.zip(token.pos).filter(|_| !senses.is_empty()) else {
        return;
    };
    let linked =
        |synset, link| pair.links.into_iter().flat_map(move |links| links.from(synset, link));
    for &sense in senses {
        add(sense, Role::Sense);
        linked(sense, Link::Hypernym).for_each(|parent| add(parent, Role::Parent));
    }
    let own = Vec::from_iter(wordnet.synsets(&token.lemma, pos).take(3));
    let main_senses = if own.is_empty() { &senses[..1] } else { &own };
    for (rank, &sense) in main_senses.iter().enumerate() {
        linked(sense, Link::Derived).for_each(|other| add(other, Role::Derived));
        linked(sense, Link::Antonym).for_each(|other| add(other, Role::Opposite));
        if rank < 2 {
            add(sense, Role::MainSense);
            for parent in linked(sense, Link::Hypernym) {
                add(parent, Role::MainParent);
                linked(parent, Link::Hypernym).for_each(|above| add(above, Role::MainGrandparent));
            }
        }
    }
}

fn frequency(pair: &Compared, side: usize, index: usize) -> Result<Frequency> {
    let models = &pair.extractor.models;
    let aligning = &pair.extractor.design.aligning;
    let known = aligning.iter().find(|&&model| pair.words[model][side][index].is_some());
    let tokens = &pair.texts[side].tokens;
    let is_number =
        |at| tokens.get(at).is_some_and(|it: &Token| it.form.ends_with(char::is_numeric));
    let is_layout = pair.extractor.design.rules == Rules::Words
        && symbols::is_often_layout(&tokens[index].form)
        && !(is_number(index.wrapping_sub(1)) && is_number(index + 1));
    match known.or(aligning.first()) {
        _ if is_layout => Ok(COMMON),
        _ if known.is_none() && pair.texts[side].tokens[index].is_stop => Ok(COMMON),
        Some(&model) => models[model].frequency(pair.words[model][side][index]),
        None => Ok(Frequency::by_rank(10_000)),
    }
}

impl Evidence {
    pub fn new(pair: &Compared) -> Result<Self> {
        let centred = |(&model, centre): (&usize, &Vec<f32>)| {
            Ok(pair.units(model)?.clone().map(|units| units.around(centre)))
        };
        let units =
            pair.extractor.design.aligning.iter().zip(&pair.extractor.aligner.centres).map(centred);
        let mut words = pair.lengths().map(Vec::with_capacity);
        let mut synsets = pair.lengths().map(|len| Vec::with_capacity(32 * len));
        let mut letters = pair.lengths().map(|len| Vec::with_capacity(8 * len));
        for (side, text) in pair.texts.iter().enumerate() {
            for ((index, token), senses) in
                text.tokens.iter().enumerate().zip(senses(pair, &text.tokens))
            {
                let synsets_before = synsets[side].len();
                let trigrams_before = letters[side].len();
                add_synsets(pair, token, &senses, |synset, role| {
                    synsets[side].push((synset, (index as u16, role)))
                });
                // An ideograph says as much as three letters do.
                if pair.extractor.design.rules != Rules::Letters
                    && token.lemma.starts_with(is_ideograph)
                {
                    letters[side].extend(
                        token.lemma.chars().take(MAX_TRIGRAMS).map(|c| (c.into(), index as u16)),
                    );
                } else {
                    let own = trigrams([&*token.lemma]).take(MAX_TRIGRAMS);
                    letters[side].extend(own.map(|trigram| (trigram, index as u16)));
                }
                let frequency = frequency(pair, side, index)?;
                words[side].push(WordEvidence {
                    frequency,
                    lemma_hash: lookup::hash(token.lemma.chars()),
                    form_hash: lookup::hash(token.form.chars()),
                    rarity: rarity(1e-4, frequency),
                    trigrams: letters[side].len() - trigrams_before,
                    is_in_wordnet: synsets[side].len() > synsets_before,
                });
            }
        }
        let mut meetings = Grid::new(pair.lengths(), |_| 0);
        let mut shared_trigrams = Grid::new(pair.lengths(), |_| 0);
        join(synsets, |(a, own), (b, other)| meetings[[a.into(), b.into()]] |= meeting(own, other));
        join(letters, |a, b| shared_trigrams[[a.into(), b.into()]] += 1);
        let units: Vec<[Units; 2]> = units.collect::<Result<_>>()?;
        Ok(Self {
            cosines: units.iter().map(|[first, second]| first.cosines(second)).collect(),
            units,
            words,
            meetings,
            shared_trigrams,
        })
    }

    pub fn antonyms(&self) -> impl Iterator<Item = [usize; 2]> {
        cell_indices(self.meetings.shape).filter(|&cell| self.meetings[cell] & ANTONYMS != 0)
    }

    /// Writes the clues of two words' likeness. If the words are the same, it writes none and
    /// returns false.
    pub fn of_pair(&self, pair: &Compared, cell: [usize; 2], clues: &mut Vec<f32>) -> bool {
        let [a, b] = [0, 1].map(|side| &pair.texts[side].tokens[cell[side]]);
        let [own, other] = [0, 1].map(|side| &self.words[side][cell[side]]);
        clues.clear();
        let is_same = own.lemma_hash == other.lemma_hash && a.lemma == b.lemma
            || own.form_hash == other.form_hash && a.form == b.form;
        if is_same || a.number.is_some() && a.number == b.number {
            return false;
        }
        let are_numbers = a.number.is_some() && b.number.is_some();
        let dice = 2.0 * self.shared_trigrams[cell] as f32 / (own.trigrams + other.trigrams) as f32;
        let has_stem = dice > 0.0
            && a.lemma.chars().zip(b.lemma.chars()).take_while(|(a, b)| a == b).count() >= 4;
        clues.push(1.0);
        clues.extend(MEETINGS.map(|meeting| f32::from(self.meetings[cell] & meeting != 0)));
        clues.extend(if are_numbers {
            [0.0, 0.0, 1.0]
        } else {
            [dice * dice, has_stem.into(), 0.0]
        });
        clues.push(own.rarity.min(other.rarity));
        clues.extend(self.cosines.iter().map(|cosines| cosines[cell].max(0.0)));
        true
    }

    pub fn of_word(&self, pair: &Compared, side: usize, index: usize, clues: &mut Vec<f32>) {
        let tokens = &pair.texts[side].tokens;
        let WordEvidence { frequency, trigrams, is_in_wordnet, .. } = &self.words[side][index];
        let token = &tokens[index];
        clues.clear();
        clues.push(1.0);
        clues.extend([1e-2, 1e-3, 1e-4].map(|threshold| rarity(threshold, *frequency)));
        clues.extend([frequency.idf as f32 / 10.0, (*trigrams).min(10) as f32 / 10.0]);
        let is_repeated = tokens[..index].iter().any(|earlier| earlier.lemma == token.lemma);
        let flags = [
            token.is_capitalized(),
            token.is_negation,
            token.number.is_some(),
            is_repeated,
            token.is_stop,
            *is_in_wordnet,
        ];
        clues
            .extend(flags.into_iter().chain(TAGS.map(|tag| token.word.upos == tag)).map(f32::from));
        for (units, typical) in self.units.iter().zip(&pair.extractor.aligner.lengths) {
            let length = units[side].lengths[index];
            clues.extend(if length > 0.0 {
                [0.0, libm::logf(length / typical).clamp(-3.0, 3.0)]
            } else {
                [1.0, 0.0]
            });
        }
    }
}

/// Only the start of a very long word is compared.
const MAX_TRIGRAMS: usize = 40;

/// Near 1 for a word that is far rarer than `threshold`, and near 0 for one far commoner.
fn rarity(threshold: f64, frequency: Frequency) -> f32 {
    (threshold / (threshold + frequency.probability)) as f32
}
