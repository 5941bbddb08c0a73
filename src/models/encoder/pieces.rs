//! Cuts a text into an encoder's word pieces, and those into windows of the model's length.

use tokenizers::Tokenizer;

use crate::run::error::{Error, Result};
use crate::text::excerpt;

/// The tokenizer takes hundreds of bytes for each byte of text, so it gets a long text in parts.
const PART_BYTES: usize = 8 << 10;

pub struct Pieces {
    tokenizer: Tokenizer,
    /// The special pieces before and after a text.
    opening: Vec<u32>,
    closing: Vec<u32>,
}

/// What the network takes at once.
pub struct Window {
    pub ids: Vec<u32>,
    /// How many of the ids come before the text, if there is a prompt.
    pub prompt: usize,
    /// How many are the text's own.
    pub text: usize,
}

impl Pieces {
    /// Reads the contents of a `tokenizer.json`.
    pub fn new(json: &[u8]) -> tokenizers::Result<Self> {
        let mut tokenizer = Tokenizer::from_bytes(json)?;
        tokenizer.with_padding(None).with_truncation(None)?;
        let probe = tokenizer.encode("a", true)?;
        let marked = probe.get_ids().iter().zip(probe.get_special_tokens_mask());
        let special = |(&id, &mark): (&u32, &u32)| (mark == 1).then_some(id);
        let opening = marked.clone().map_while(special).collect();
        let mut closing = Vec::from_iter(marked.rev().map_while(special));
        closing.reverse();
        Ok(Self { tokenizer, opening, closing })
    }

    /// One more than the greatest id.
    #[cfg(feature = "train")]
    pub fn len(&self) -> usize {
        self.tokenizer.get_vocab_size(true)
    }

    fn ids(&self, mut text: &str) -> Result<Vec<u32>> {
        let mut ids = Vec::new();
        while !text.is_empty() {
            let part = excerpt(text, PART_BYTES);
            let encoding = self.tokenizer.encode_fast(part, false).map_err(|cause| {
                Error::data(format!("the encoder's tokenizer cannot read a text: {cause}"))
            })?;
            ids.extend(encoding.get_ids());
            text = &text[part.len()..];
        }
        Ok(ids)
    }

    /// Each window starts with the prompt, and has at most `length` ids. A blank text has none.
    pub fn windows(
        &self,
        prompt: &str,
        text: &str,
        length: usize,
        lowercases: bool,
    ) -> Result<Vec<Window>> {
        if text.trim().is_empty() {
            return Ok(Vec::new());
        }
        let cut =
            |text: &str| self.ids(&if lowercases { text.to_lowercase() } else { text.into() });
        // A prompt's last space may belong to the text's first piece, so the two are cut together.
        let ids = cut(format!("{prompt}{text}").trim())?;
        let (prompt, own) = ids.split_at(cut(prompt.trim())?.len().min(ids.len()));
        let before = self.opening.len() + prompt.len();
        let Some(room @ 1..) = length.checked_sub(before + self.closing.len()) else {
            return Err(Error::usage("the encoder's prompt leaves no room for a text")
                .remedy("shorten the prompt, or raise `length`"));
        };
        let window = |part: &[u32]| Window {
            ids: [&self.opening, prompt, part, &self.closing].concat(),
            prompt: if prompt.is_empty() { 0 } else { before },
            text: part.len(),
        };
        Ok(own.chunks(room).map(window).collect())
    }

    /// The pieces that are whole words of several letters, in the tokenizer's order, which is about that of frequency.
    #[cfg(feature = "train")]
    pub fn words(&self) -> impl Iterator<Item = String> {
        (0..self.tokenizer.get_vocab_size(false) as u32).filter_map(|id| {
            let word = self.tokenizer.decode(&[id], true).ok()?.trim().to_owned();
            let is_word = word.chars().nth(1).is_some()
                && word.chars().all(char::is_alphabetic)
                && self.ids(&word).ok()? == [id];
            is_word.then_some(word)
        })
    }
}
