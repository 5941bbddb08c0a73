//! What readers and writers of treebanks need of a sentence, and queries do not.

use super::{Sentence, Token, Word};

impl Word<'_> {
    /// Adds an item to the last column, in place of any with this name.
    pub fn set_misc(&mut self, name: &str, value: &str) {
        let item = format!("{name}={value}");
        let others = self.misc.split_terminator('|');
        let others = others.filter(|other| other.split('=').next() != Some(name));
        self.misc = Vec::from_iter(others.chain([&*item])).join("|").into();
    }
}

impl Token<'_, '_> {
    /// Whether the token is just its words, end to end. French `au` is not.
    pub fn is_concatenated(&self) -> bool {
        self.words.iter().flat_map(|word| word.form.bytes()).eq(self.form.bytes())
    }
}

impl<'a> Sentence<'a> {
    /// The value of a comment such as `# sent_id = 5`. It is empty for a bare `# newdoc`.
    pub fn comment(&self, name: &str) -> Option<&'a str> {
        self.comments.iter().find_map(|comment| {
            let (key, value) = comment[1..].split_once('=').unwrap_or((&comment[1..], ""));
            (key.split_whitespace().next() == Some(name)).then(|| value.trim())
        })
    }

    /// For a treebank without `SpaceAfter`: marks it as the `# text` comment has it, if that fits.
    pub fn take_spaces_from_text(&mut self) {
        let mut rest = self.comment("text").unwrap_or_default();
        let mut ends = Vec::new();
        for token in self.tokens() {
            let Some(after) = rest.strip_prefix(token.form) else { return };
            rest = after.trim_start();
            ends.resize(ends.len() + token.words.len() - 1, false);
            ends.push(!rest.is_empty() && rest.len() == after.len());
        }
        self.words.iter_mut().zip(ends).for_each(|(word, is_glued)| word.is_glued |= is_glued);
    }
}
