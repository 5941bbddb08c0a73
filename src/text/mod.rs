//! From running text to sentences and tokens. Building and scoring share this one path.

mod packed;
pub mod sentences;
pub mod stop_words;
mod tokenizer;
mod unicode;

pub use packed::Packed;
pub use tokenizer::{Tokenizer, Tokens};
pub use unicode::{capitalize, fold};
