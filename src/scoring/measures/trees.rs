//! UNITOR's three trees of a dependency parse (Croce et al., SemEval-2012).

use super::tree_kernel::{Forest, normalized};
use super::vectors::Cosines;
use crate::run::error::Result;
use crate::scoring::extractor::Compared;
use crate::scoring::text::Token;
use crate::text::pos::Pos;

#[derive(Clone, Copy)]
pub enum Shape {
    /// The words alone.
    Loct,
    /// The words, each with its relation and its tag as its first two children.
    Lct,
    /// The relations, each with its word under its tag, between the dependents to its left and right.
    Grct,
}

#[derive(Clone, Copy, Debug)]
enum Label<'a> {
    Relation(&'a str),
    Tag(&'a str),
    Word { lemma: &'a str, pos: Option<Pos>, token_index: usize },
}

pub fn sptk(pair: &Compared, models: &[usize], shape: Shape) -> Result<f64> {
    let forests = pair.texts.each_ref().map(|text| forest(&text.tokens, shape));
    let cosines = Cosines::new(pair, models)?;
    Ok(normalized(&forests, pair.extractor.design.tree, |sides, a, b| match (*a, *b) {
        (Label::Relation(a), Label::Relation(b)) | (Label::Tag(a), Label::Tag(b)) => {
            (a == b).into()
        }
        (
            Label::Word { lemma, pos, token_index },
            Label::Word { lemma: other, pos: other_pos, token_index: other_index },
        ) if pos == other_pos => {
            if lemma == other {
                1.0
            } else {
                cosines.of(sides, [token_index, other_index]).unwrap_or(0.0).max(0.0)
            }
        }
        _ => 0.0,
    }))
}

/// Builds a tree of this shape for each sentence.
fn forest<'a>(tokens: &'a [Token], shape: Shape) -> Forest<Label<'a>> {
    let mut dependents = vec![Vec::new(); tokens.len()];
    let mut order = Vec::new();
    for (index, token) in tokens.iter().enumerate() {
        match token.head {
            Some(head) => dependents[head].push(index),
            None => order.push(index),
        }
    }
    for next in 0..tokens.len() {
        order.extend(&dependents[order[next]]);
    }
    let mut forest = Forest::default();
    let mut nodes = vec![0; tokens.len()];
    for &token_index in order.iter().rev() {
        let Token { word, lemma, pos, .. } = &tokens[token_index];
        let tag = Label::Tag(if word.xpos.is_empty() { word.upos } else { word.xpos });
        let relation = Label::Relation(word.relation);
        let word = Label::Word { lemma, pos: *pos, token_index };
        let mut children =
            Vec::from_iter(dependents[token_index].iter().map(|&index| nodes[index]));
        nodes[token_index] = match shape {
            Shape::Loct => forest.add(word, children),
            Shape::Lct => {
                children.splice(..0, [relation, tag].map(|label| forest.add(label, Vec::new())));
                forest.add(word, children)
            }
            Shape::Grct => {
                let leaf = forest.add(word, Vec::new());
                let left = dependents[token_index].partition_point(|&index| index < token_index);
                children.insert(left, forest.add(tag, vec![leaf]));
                forest.add(relation, children)
            }
        };
    }
    forest
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::annotator::Rewriter;
    use crate::scoring::measures::tree_kernel::Node;
    use crate::scoring::text::Reader;

    fn show(forest: &Forest<Label>, node: usize) -> String {
        let Node { label, children } = &forest.nodes[node];
        let label = match label {
            Label::Relation(name) | Label::Tag(name) => (*name).to_owned(),
            Label::Word { lemma, pos, .. } => format!("{lemma}{}", pos.unwrap().suffix()),
        };
        let children =
            String::from_iter(children.iter().map(|&index| format!(" {}", show(forest, index))));
        format!("({label}{children})")
    }

    #[test]
    fn the_three_trees_of_a_sentence() {
        let conllu = "1 Dogs dog NOUN NNS _ 2 nsubj _ _\n2 chase chase VERB VBP _ 0 root _ _\n\
                      3 cats cat NOUN NNS _ 2 obj _ _\n4 . . PUNCT . _ 2 punct _ _\n\n"
            .replace(' ', "\t");
        let reader = Reader {
            annotator: None,
            tokenizer: Default::default(),
            stop_phrases: &Default::default(),
            foreign_keys: None,
            rewriter: &Rewriter::default(),
            stop_words: &[].into(),
        };
        let text = reader.read(&conllu, true).unwrap();
        for (shape, expected) in [
            (Shape::Loct, "(chase::v (dog::n) (cat::n))"),
            (Shape::Lct, "(chase::v (root) (VBP) (dog::n (nsubj) (NNS)) (cat::n (obj) (NNS)))"),
            (Shape::Grct, "(root (nsubj (NNS (dog::n))) (VBP (chase::v)) (obj (NNS (cat::n))))"),
        ] {
            let forest = forest(&text.tokens, shape);
            assert_eq!(show(&forest, forest.nodes.len() - 1), expected);
        }
    }
}
