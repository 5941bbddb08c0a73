//! From running text to sentences and tokens. Building and scoring share this one path.

pub mod cleaning;
pub mod conllu;
mod excerpt;
pub mod html;
mod hyphens;
mod language;
#[cfg(feature = "train")]
mod language_names;
pub mod numbers;
mod packed;
mod pair;
pub mod passages;
pub mod phrases;
mod plain_words;
pub mod pos;
pub mod sentences;
mod stems;
mod stop_phrases;
#[cfg(feature = "train")]
pub mod stop_words;
pub mod symbols;
mod tagged;
pub mod terms;
mod tokenizer;
mod unicode;
mod unspaced;
mod view;
pub mod wrapping;

pub use excerpt::excerpt;
pub use language::Language;
pub use packed::Packed;
pub use pair::Pair;
pub use stop_phrases::StopPhrases;
pub use tagged::Tagged;
pub use tokenizer::{Rules, Tokenizer, Tokens};
pub use unicode::{capitalize, fold};
pub use unspaced::{is_ideograph, is_unspaced};
pub use view::{Form, View};
