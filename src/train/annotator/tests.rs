use proptest::prelude::*;

use super::oracle::Oracle;
use super::perceptron::{Learner, Regime};
use crate::annotator::lemmas::Rule;
use crate::annotator::parser::state::{SHIFT, State};
use crate::annotator::perceptron::Weights;
use crate::annotator::tagger::{Item, Tags};
use crate::text::conllu::{Sentence, Word};

fn start(words: usize) -> State {
    State::new(&vec![Item::default(); words], &Tags { names: Vec::new(), pairs: vec![[0, 0]] })
}

fn after(state: &State, step: usize) -> State {
    let mut state = state.clone();
    if step == SHIFT {
        state.shift()
    } else {
        state.attach(step, 0)
    }
    state
}

/// The moves that these numbers choose, and the state at the end.
fn random_walk(words: usize, choices: &[usize]) -> (Vec<usize>, State) {
    let mut steps = Vec::new();
    let mut state = start(words);
    for choice in choices {
        let moves = Vec::from_iter(state.moves());
        let Some(&step) = moves.get(choice % moves.len().max(1)) else { break };
        state = after(&state, step);
        steps.push(step);
    }
    (steps, state)
}

fn heads(state: &State) -> Vec<usize> {
    state.nodes[..state.root()].iter().map(|node| node.head).collect()
}

/// By trying every way to go on.
fn fewest_errors(state: &State, right: &[usize]) -> usize {
    let errors = || heads(state).iter().zip(right).filter(|(a, b)| a != b).count();
    state.moves().map(|step| fewest_errors(&after(state, step), right)).min().unwrap_or_else(errors)
}

fn choices() -> impl Strategy<Value = Vec<usize>> {
    prop::collection::vec(0..6usize, 24)
}

proptest! {
    #![proptest_config(crate::run::seeded(300))]
    #[test]
    fn any_moves_give_a_single_tree(words in 1usize..12, choices in choices()) {
        let (steps, state) = random_walk(words, &choices);
        let word = |head| Word { head: Some(((head + 1) % (words + 1)) as u32), ..Word::default() };
        let words = Vec::from_iter(heads(&state).into_iter().map(word));
        prop_assert_eq!(steps.len(), 2 * words.len());
        let sentence = Sentence { words, ..Sentence::default() };
        prop_assert!(sentence.is_tree());
    }

    #[test]
    fn the_oracle_knows_what_each_move_loses(words in 1usize..7, tree in choices(), way in choices()) {
        let right = heads(&random_walk(words, &tree).1);
        let mut state = start(words);
        let mut oracle = Oracle::new(&right);
        for step in random_walk(words, &way).0 {
            let before = fewest_errors(&state, &right);
            for other in state.moves() {
                let lost = fewest_errors(&after(&state, other), &right) - before;
                prop_assert_eq!(oracle.cost(&state, other), lost);
            }
            oracle.follow(&state, step);
            state = after(&state, step);
        }
    }

    #[test]
    fn the_weights_are_the_averages_over_all_steps(
        updates in prop::collection::vec((0..3u64, 0..20usize, 0..20usize), 1..60),
    ) {
        let mut learner = Learner::new(Regime { weights: 10_000_000, margin: 0, dropout: 0 }, 0, 1);
        let mut now = [[0i32; 32]; 3];
        let mut sums = [[0i32; 32]; 3];
        let mut scores = [0; 32];
        for (feature, right, wrong) in updates {
            learner.score(&[feature], &mut scores);
            prop_assert_eq!(scores, now[feature as usize]);
            learner.update(right, wrong);
            now[feature as usize][right] += 1;
            now[feature as usize][wrong] -= 1;
            sums.as_flattened_mut().iter_mut().zip(now.as_flattened()).for_each(|(sum, now)| *sum += now);
        }
        let largest = sums.as_flattened().iter().map(|sum| sum.abs()).max().unwrap().max(1);
        let weights = learner.finish();
        for (feature, sums) in (0..).zip(sums) {
            Weights(&weights).score(&[feature], &mut scores);
            prop_assert_eq!(scores, sums.map(|sum| (f64::from(sum) / f64::from(largest) * 127.0).round() as i32));
        }
    }

    #[test]
    fn a_rule_turns_its_word_into_its_lemma(form in "[a-cA-CßİΣé]{1,8}", lemma in "[a-cA-CßİΣé]{1,8}") {
        let found = Rule::between(&form, &lemma).apply(&form);
        prop_assert_eq!(found.as_deref(), Some(&*lemma));
    }
}

#[test]
fn a_rule_carries_over_to_other_words() {
    for (form, lemma, other, expected) in [
        ("Flies", "fly", "tries", Some("try")),
        ("gemacht", "machen", "gesagt", Some("sagen")),
        ("PARIS", "Paris", "rome", Some("Rome")),
        ("dogs", "dog", "sheep", None),
    ] {
        assert_eq!(Rule::between(form, lemma).apply(other).as_deref(), expected);
    }
}
