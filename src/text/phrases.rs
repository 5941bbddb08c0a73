//! Joins two words into one, such as `new_york`, from left to right within a sentence.

/// The one rule for joining, at build time and at query time. It holds a token back until the next.
#[derive(Default)]
pub struct Joiner {
    held: String,
    starts_sentence: bool,
}

impl Joiner {
    /// Adds the next token. `take` gets each finished token, and whether it starts a sentence.
    pub fn push<E>(
        &mut self,
        token: &str,
        starts_sentence: bool,
        is_phrase: impl FnOnce(&str) -> Result<bool, E>,
        mut take: impl FnMut(&str, bool),
    ) -> Result<(), E> {
        let first = self.held.len();
        if first > 0 && !starts_sentence {
            self.held.extend(["_", token]);
            if is_phrase(&self.held)? {
                self.flush(take);
                return Ok(());
            }
            self.held.truncate(first);
        }
        self.flush(&mut take);
        self.held.push_str(token);
        self.starts_sentence = starts_sentence;
        Ok(())
    }

    pub fn flush(&mut self, mut take: impl FnMut(&str, bool)) {
        if !self.held.is_empty() {
            take(&self.held, self.starts_sentence);
            self.held.clear();
        }
    }
}
