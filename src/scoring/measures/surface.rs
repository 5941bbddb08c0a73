//! Measures of the words and letters alone.

use crate::scoring::extractor::Compared;
use crate::scoring::key_table::greatest_by_key;
use crate::scoring::text::Text;

/// The sizes of two bags of items, and of their intersection.
struct Overlap {
    shared: f64,
    sizes: [f64; 2],
}

/// With `repeats`, an item counts as often as both bags have it, and else once.
fn overlap<T: Ord>(mut bags: [Vec<T>; 2], repeats: bool) -> Overlap {
    for bag in &mut bags {
        bag.sort_unstable();
        if !repeats {
            bag.dedup();
        }
    }
    let mut others = bags[1].iter().peekable();
    let mut count = 0.0;
    for own in &bags[0] {
        while others.next_if(|other| *other < own).is_some() {}
        count += f64::from(others.next_if_eq(&own).is_some());
    }
    Overlap { shared: count, sizes: bags.each_ref().map(|bag| bag.len() as f64) }
}

fn ngrams<T: Ord>(texts: &[Vec<T>; 2], n: usize, repeats: bool) -> Overlap {
    overlap(texts.each_ref().map(|text| text.windows(n).collect()), repeats)
}

fn dice(Overlap { shared, sizes: [first, second] }: Overlap) -> f64 {
    2.0 * shared / (first + second)
}

fn forms<'a>(pair: &'a Compared) -> [Vec<&'a str>; 2] {
    pair.texts.each_ref().map(Text::forms)
}

pub fn shared_words(pair: &Compared) -> f64 {
    overlap(forms(pair), false).shared
}

/// ROUGE-N, with the first text as the reference.
pub fn rouge(pair: &Compared) -> f64 {
    let Overlap { shared, sizes: [reference, _] } =
        ngrams(&forms(pair), pair.extractor.design.ngrams, true);
    shared / reference
}

pub fn bleu(pair: &Compared) -> f64 {
    let forms = forms(pair);
    let longest = pair.extractor.design.ngrams;
    let precisions = (1..=longest)
        .map(|n| ngrams(&forms, n, true))
        .map(|Overlap { shared, sizes }| shared / sizes[1]);
    libm::pow(precisions.product(), 1.0 / longest as f64)
}

pub fn bigrams(pair: &Compared) -> f64 {
    let lemmas =
        pair.texts.each_ref().map(|text| text.tokens.iter().map(|token| &token.lemma).collect());
    dice(ngrams(&lemmas, 2, false))
}

/// Each three letters in a row as one number, with a space before and after each word.
pub fn trigrams<'a>(words: impl IntoIterator<Item = &'a str>) -> impl Iterator<Item = u64> {
    let mut last = u64::from(' ');
    let letters = words.into_iter().flat_map(|word| word.chars().chain([' ']));
    let add = move |letter| {
        last = (last << 21 | u64::from(letter)) & u64::MAX >> 1;
        last
    };
    letters.map(add).skip(1)
}

pub fn characters(pair: &Compared) -> f64 {
    let [first, second] =
        forms(pair).map(|forms| Vec::from_iter(trigrams(forms).map(|it| (it, 1.0))));
    let held = greatest_by_key([&first, &second]);
    let sizes = [0, 1].map(|side| held.iter().map(|it| f64::from(it[side])).sum());
    dice(Overlap { shared: sizes[0] + sizes[1] - held.len() as f64, sizes })
}

/// How many numbers only the first text has, and only the second.
fn own_numbers(pair: &Compared) -> [f64; 2] {
    let numbers = |text: &Text| {
        text.tokens.iter().filter_map(|token| token.number.map(f64::to_bits)).collect()
    };
    let Overlap { shared, sizes } = overlap(pair.texts.each_ref().map(numbers), false);
    sizes.map(|size| size - shared)
}

pub fn numbers(pair: &Compared) -> f64 {
    libm::log1p(own_numbers(pair).iter().sum())
}

pub fn number_clash(pair: &Compared) -> f64 {
    (!own_numbers(pair).contains(&0.0)).into()
}

pub fn negation(pair: &Compared) -> f64 {
    let [first, second] =
        pair.texts.each_ref().map(|text| text.tokens.iter().any(|token| token.is_negation));
    (first != second).into()
}

pub fn length_ratio(pair: &Compared) -> f64 {
    let [first, second] = pair.lengths();
    first.min(second) as f64 / first.max(second) as f64
}
