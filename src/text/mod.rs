//! From running text to sentences and tokens. Building and scoring share this one path.

pub mod cleaning;
mod language;
mod packed;
mod plain_words;
pub mod sentences;
mod stems;
pub mod stop_words;
mod tokenizer;
mod unicode;

pub use language::Language;
pub use packed::Packed;
pub use tokenizer::{Tokenizer, Tokens};
pub use unicode::{capitalize, fold};
