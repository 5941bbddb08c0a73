//! The Smoothed Partial Tree Kernel (Croce, Moschitti and Basili 2011).

use crate::scoring::TreeSettings;
use crate::scoring::units::{Grid, cell_indices};

/// Trees in one list of nodes, in which children come before their parent.
#[derive(Clone, Debug)]
pub struct Forest<L> {
    pub nodes: Vec<Node<L>>,
}

#[derive(Clone, Debug)]
pub struct Node<L> {
    pub label: L,
    /// The children's indices in the forest.
    pub children: Vec<usize>,
}

impl<L> Default for Forest<L> {
    fn default() -> Self {
        Self { nodes: Vec::new() }
    }
}

impl<L> Forest<L> {
    pub fn add(&mut self, label: L, children: Vec<usize>) -> usize {
        self.nodes.push(Node { label, children });
        self.nodes.len() - 1
    }
}

/// K12 / sqrt(K11 K22). `similarity` takes two labels, and the sides that they are from.
pub fn normalized<L>(
    forests: &[Forest<L>; 2],
    settings: TreeSettings,
    similarity: impl Fn([usize; 2], &L, &L) -> f64,
) -> f64 {
    let [across, first, second] = [[0, 1], [0, 0], [1, 1]].map(|sides| {
        kernel(sides.map(|side| &forests[side]), settings, |a, b| similarity(sides, a, b))
    });
    across / (first.sqrt() * second.sqrt())
}

fn kernel<L>(
    [first, second]: [&Forest<L>; 2],
    settings: TreeSettings,
    similarity: impl Fn(&L, &L) -> f64,
) -> f64 {
    let TreeSettings { lambda, mu, tau, threshold } = settings;
    let mut deltas = Grid::new([first.nodes.len(), second.nodes.len()], |_| 0.0);
    let mut total = 0.0;
    let mut earlier = Vec::new();
    for [a, b] in cell_indices(deltas.shape) {
        let Node { label, children } = &first.nodes[a];
        let Node { label: other, children: others } = &second.nodes[b];
        let similarity = similarity(label, other);
        if similarity < threshold || similarity == 0.0 {
            continue;
        }
        // `earlier[j]` sums the subsequences that end before this child and before the other's child j,
        // each decayed by the children that have been passed since.
        let mut sequences = 0.0;
        earlier.clear();
        earlier.resize(others.len(), 0.0);
        for &child in children {
            let mut in_row = 0.0;
            for (earlier, &other) in earlier.iter_mut().zip(others) {
                let ending_here = deltas[[child, other]] * (1.0 + *earlier);
                *earlier = in_row + lambda * *earlier;
                in_row = ending_here + lambda * in_row;
                sequences += ending_here;
            }
        }
        let has_leaf = children.is_empty() || others.is_empty();
        deltas[[a, b]] =
            mu * similarity * (lambda * lambda * if has_leaf { tau } else { 1.0 } + sequences);
        total += deltas[[a, b]];
    }
    total
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    /// The definition: every two subsequences of the children are spelt out.
    fn brute_force(trees: [&Forest<f64>; 2], [a, b]: [usize; 2], settings: TreeSettings) -> f64 {
        let TreeSettings { lambda, mu, tau, threshold } = settings;
        let Node { label, children } = &trees[0].nodes[a];
        let Node { label: other, children: others } = &trees[1].nodes[b];
        let similarity = cosine(label, other);
        if similarity < threshold {
            return 0.0;
        } else if children.is_empty() || others.is_empty() {
            return mu * lambda * lambda * tau * similarity;
        }
        let subsequences = |len: usize| {
            (1..1 << len).map(move |bits: u32| {
                Vec::from_iter((0..len).filter(|index| bits >> index & 1 == 1))
            })
        };
        let skipped =
            |chosen: &[usize]| (chosen[chosen.len() - 1] - chosen[0] + 1 - chosen.len()) as i32;
        let mut sum = 0.0;
        for own in subsequences(children.len()) {
            for theirs in subsequences(others.len()).filter(|theirs| theirs.len() == own.len()) {
                let deltas = own
                    .iter()
                    .zip(&theirs)
                    .map(|(&i, &j)| brute_force(trees, [children[i], others[j]], settings));
                sum += deltas.product::<f64>() * lambda.powi(skipped(&own) + skipped(&theirs));
            }
        }
        mu * similarity * (lambda * lambda + sum)
    }

    /// A label is the angle of a word's vector.
    fn cosine(a: &f64, b: &f64) -> f64 {
        (a - b).cos().max(0.0)
    }

    fn any_forest() -> impl Strategy<Value = Forest<f64>> {
        prop::collection::vec((0.0..2.5, 0..5usize), 1..11).prop_map(|nodes| {
            let mut forest = Forest::default();
            let mut roots = Vec::new();
            for (label, children) in nodes {
                let children = roots.split_off(roots.len().saturating_sub(children));
                roots.push(forest.add(label, children));
            }
            forest
        })
    }

    proptest! {
        #![proptest_config(crate::run::seeded(300))]
        #[test]
        fn it_agrees_with_brute_force(a in any_forest(), b in any_forest(), lambda in 0.1..1.0, mu in 0.1..1.0) {
            let settings = TreeSettings { lambda, mu, tau: 2.0, threshold: 0.2 };
            let plain: f64 = cell_indices([a.nodes.len(), b.nodes.len()]).map(|index| brute_force([&a, &b], index, settings)).sum();
            prop_assert!((kernel([&a, &b], settings, cosine) - plain).abs() <= 1e-12 * plain);
        }
    }

    /// From `(label(child)(child))`.
    fn parse(text: &str) -> Forest<&str> {
        let mut forest = Forest::default();
        let mut open = vec![("", Vec::new())];
        for part in text.split('(').skip(1) {
            let label = part.trim_end_matches(')');
            open.push((label, Vec::new()));
            for _ in label.len()..part.len() {
                let (label, children) = open.pop().unwrap();
                open.last_mut().unwrap().1.push(forest.add(label, children));
            }
        }
        forest
    }

    #[test]
    #[ignore = "needs SEMSPACE_DATA"]
    fn it_gives_the_scores_of_kelp() {
        let path = std::env::var("SEMSPACE_DATA").unwrap() + "/oracles/partial-tree-kernel.tsv";
        let text = std::fs::read_to_string(path).unwrap();
        let settings = TreeSettings { lambda: 0.4, mu: 0.4, tau: 5.0, threshold: 0.01 };
        for line in text.lines() {
            let [score, first, second] = Vec::from_iter(line.split('\t'))[..] else {
                panic!("{line}")
            };
            let found =
                normalized(&[first, second].map(parse), settings, |_, a, b| (a == b).into());
            assert!((found - score.parse::<f64>().unwrap()).abs() < 1e-6, "{found} for {line}");
        }
        assert_eq!(text.lines().count(), 499);
    }
}
