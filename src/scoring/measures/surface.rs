//! Measures of the words and letters alone.

use crate::scoring::extractor::Compared;
use crate::scoring::text::Text;

/// How many items the two have in common, each as often as both have it, and how many each has.
fn shared<T: Ord>(mut bags: [Vec<T>; 2], repeats: bool) -> (f64, [f64; 2]) {
    for bag in &mut bags {
        bag.sort_unstable();
        if !repeats {
            bag.dedup();
        }
    }
    let (mut others, mut count) = (bags[1].iter().peekable(), 0.0);
    for own in &bags[0] {
        while others.next_if(|other| *other < own).is_some() {}
        count += f64::from(others.next_if_eq(&own).is_some());
    }
    (count, bags.each_ref().map(|bag| bag.len() as f64))
}

fn ngrams<T: Ord>(texts: &[Vec<T>; 2], n: usize, repeats: bool) -> (f64, [f64; 2]) {
    shared(texts.each_ref().map(|text| text.windows(n).collect()), repeats)
}

fn dice((count, [first, second]): (f64, [f64; 2])) -> f64 {
    2.0 * count / (first + second)
}

fn forms<'a>(pair: &'a Compared) -> [Vec<&'a str>; 2] {
    pair.texts.each_ref().map(Text::forms)
}

pub fn shared_words(pair: &Compared) -> f64 {
    shared(forms(pair), false).0
}

/// The first text is the reference.
pub fn rouge(pair: &Compared) -> f64 {
    let (count, [reference, _]) = ngrams(&forms(pair), pair.extractor.design.ngrams, true);
    count / reference
}

pub fn bleu(pair: &Compared) -> f64 {
    let (forms, longest) = (forms(pair), pair.extractor.design.ngrams);
    let precisions =
        (1..=longest).map(|n| ngrams(&forms, n, true)).map(|(count, all)| count / all[1]);
    libm::pow(precisions.product(), 1.0 / longest as f64)
}

pub fn bigrams(pair: &Compared) -> f64 {
    let lemmas = pair.texts.each_ref().map(|text| text.tokens.iter().map(|it| &it.lemma).collect());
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
    dice(shared(forms(pair).map(|forms| trigrams(forms).collect()), false))
}

/// How many numbers only the first text has, and only the second.
fn own_numbers(pair: &Compared) -> [f64; 2] {
    let numbers =
        |text: &Text| text.tokens.iter().filter_map(|it| it.number.map(f64::to_bits)).collect();
    let (count, all) = shared(pair.texts.each_ref().map(numbers), false);
    all.map(|all| all - count)
}

pub fn numbers(pair: &Compared) -> f64 {
    libm::log1p(own_numbers(pair).iter().sum())
}

pub fn number_clash(pair: &Compared) -> f64 {
    (!own_numbers(pair).contains(&0.0)).into()
}

pub fn negation(pair: &Compared) -> f64 {
    let [first, second] =
        pair.texts.each_ref().map(|text| text.tokens.iter().any(|it| it.is_negation));
    (first != second).into()
}

pub fn length_ratio(pair: &Compared) -> f64 {
    let [first, second] = pair.lengths();
    first.min(second) as f64 / first.max(second) as f64
}
