//! What tells how much a word matters, and how alike two words are. Each is a list of numbers that
//! the aligner weighs; the lists start with the clues that any scorer has, and go on by model.

use super::traces::{Role, Roles};
use crate::models::weighting::Frequency;
use crate::run::error::Result;
use crate::scoring::extractor::Compared;
use crate::scoring::key_table::join;
use crate::scoring::text::Token;
use crate::scoring::units::{Grid, Units, cell_indices};
use crate::store::lookup;
use crate::text::{Rules, symbols};

/// The bits which say that two words have one synset in these roles, either way round.
const fn meeting(a: Role, b: Role) -> u64 {
    1 << (8 * a as u32 + b as u32) | 1 << (8 * b as u32 + a as u32)
}

/// The [`meeting`] of each of one word's roles with each of the other's.
fn meetings_of(a: Roles, b: Roles) -> u64 {
    // This moves each bit into a byte of its own.
    let spread = |roles: Roles| (u64::from(roles) * 0x0002_0408_1020_4081) & 0x0101_0101_0101_0101;
    (spread(a) * u64::from(b)) | (spread(b) * u64::from(a))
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
            Ok(pair.units(model)?.each_ref().map(|units| units.around(centre)))
        };
        let units =
            pair.extractor.design.aligning.iter().zip(&pair.extractor.aligner.centres).map(centred);
        let mut words = pair.lengths().map(Vec::with_capacity);
        let mut synsets = pair.lengths().map(|len| Vec::with_capacity(32 * len));
        let mut letters = pair.lengths().map(|len| Vec::with_capacity(8 * len));
        for (side, text) in pair.texts.iter().enumerate() {
            for (index, token) in text.tokens.iter().enumerate() {
                let form_hash = lookup::hash(token.form.chars());
                let traces = pair.extractor.traces.get(pair, token, form_hash);
                let own = traces.synsets.iter();
                synsets[side].extend(own.map(|&(synset, roles)| (synset, (index as u16, roles))));
                letters[side].extend(traces.trigrams.iter().map(|&it| (it, index as u16)));
                let frequency = frequency(pair, side, index)?;
                words[side].push(WordEvidence {
                    frequency,
                    lemma_hash: lookup::hash(token.lemma.chars()),
                    form_hash,
                    rarity: rarity(1e-4, frequency),
                    trigrams: traces.trigram_count,
                    is_in_wordnet: !traces.synsets.is_empty(),
                });
            }
        }
        let mut meetings = Grid::new(pair.lengths(), |_| 0);
        let mut shared_trigrams = Grid::new(pair.lengths(), |_| 0);
        join(&synsets, |(a, own), (b, other)| {
            meetings[[a.into(), b.into()]] |= meetings_of(own, other)
        });
        join(&letters, |a, b| shared_trigrams[[a.into(), b.into()]] += 1);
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
        let mut general = [0.0; 13];
        general[0] = 1.0;
        let meetings = self.meetings[cell];
        for (clue, meeting) in general[1..].iter_mut().zip(MEETINGS) {
            *clue = f32::from(meetings & meeting != 0);
        }
        let spelling =
            if are_numbers { [0.0, 0.0, 1.0] } else { [dice * dice, has_stem.into(), 0.0] };
        general[9..12].copy_from_slice(&spelling);
        general[12] = own.rarity.min(other.rarity);
        clues.extend_from_slice(&general);
        clues.extend(self.cosines.iter().map(|cosines| cosines[cell].max(0.0)));
        true
    }

    pub fn of_word(&self, pair: &Compared, side: usize, index: usize, clues: &mut Vec<f32>) {
        let tokens = &pair.texts[side].tokens;
        let WordEvidence { frequency, trigrams, is_in_wordnet, lemma_hash, .. } =
            &self.words[side][index];
        let token = &tokens[index];
        clues.clear();
        clues.push(1.0);
        clues.extend([1e-2, 1e-3, 1e-4].map(|threshold| rarity(threshold, *frequency)));
        clues.extend([frequency.idf as f32 / 10.0, (*trigrams).min(10) as f32 / 10.0]);
        let mut earlier = tokens.iter().zip(&self.words[side][..index]);
        let is_repeated =
            earlier.any(|(it, word)| word.lemma_hash == *lemma_hash && it.lemma == token.lemma);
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

/// Near 1 for a word that is far rarer than `threshold`, and near 0 for one far commoner.
fn rarity(threshold: f64, frequency: Frequency) -> f32 {
    (threshold / (threshold + frequency.probability)) as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sets_of_roles_meet_as_their_members_do() {
        let members = |roles: u8| (0..7u32).filter(move |role| roles >> role & 1 == 1);
        for (a, b) in (0..128).flat_map(|a| (0..128).map(move |b| (a, b))) {
            let both = members(a)
                .flat_map(|x| members(b).map(move |y| 1 << (8 * x + y) | 1 << (8 * y + x)));
            assert_eq!(meetings_of(a, b), both.fold(0, |all, bits| all | bits));
        }
    }
}
