use proptest::prelude::*;

use super::Sentence;
use crate::text::sentences;

proptest! {
    #![proptest_config(crate::run::fuzzed(1000))]
    #[test]
    fn sentences_add_up_to_their_line(text in "([A-Za-z]{1,3}|[ .!?\"”。…]|.){0,30}") {
        prop_assert_eq!(String::from_iter(sentences::split(Default::default(), &text, true)), text);
    }

    #[test]
    fn conllu_that_is_accepted_reads_the_same_once_written(
        lines in prop::collection::vec(
            ("[1-3]|[1-3]-[1-4]|1\\.1|#|x", "[a_é #]{0,2}", "[0-3_x]", "_|SpaceAfter=No|A=b", 0..30),
            0..5,
        ),
        is_numbered: bool,
    ) {
        let line = |((id, form, head, misc, odd), number): ((String, String, String, String, i32), usize)| {
            let id = if is_numbered && id.len() == 1 { number.to_string() } else { id };
            format!("{id}\t{form}\t_\tX\t_\t_\t{head}\tdep\t_\t{misc}{}\n", if odd == 0 { "\t" } else { "" })
        };
        let block = String::from_iter(lines.into_iter().zip(1..).map(line));
        if let Ok(sentence) = Sentence::parse(&block, 1) {
            let mut written = String::from_iter(sentence.comments.iter().map(|line| format!("{line}\n")));
            sentence.write_words(&mut written).unwrap();
            prop_assert_eq!(sentence.tokens().map(|token| token.words.len()).sum::<usize>(), sentence.words.len());
            sentence.is_tree();
            prop_assert_eq!(Sentence::parse(&written, 1).unwrap(), sentence);
        }
    }
}

#[test]
fn ranges_must_span_words_that_follow_and_spaces_at_the_end_do_not_count() {
    let rows = |ids: &str| {
        String::from_iter(
            ids.split(' ').map(|id| format!("{id}\ta{}\tSpaceAfter=No \n", "\t_".repeat(7))),
        )
    };
    for ids in ["1-1 1", "1-2 1-2 1 2", "1-2 1 2-3 2 3", "1-3 1 2", "2"] {
        assert!(Sentence::parse(&rows(ids), 1).is_err(), "{ids}");
    }
    assert_eq!(Sentence::parse(&rows("1 2-3 2 3 4"), 1).unwrap().text(), "aaa");
}
