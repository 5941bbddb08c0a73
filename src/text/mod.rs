//! From running text to sentences and tokens. Building and scoring share this one path.

pub mod cleaning;
pub mod conllu;
mod excerpt;
pub mod html;
mod language;
pub mod numbers;
mod packed;
mod pair;
pub mod phrases;
mod plain_words;
pub mod pos;
pub mod sentences;
mod stems;
#[cfg(feature = "train")]
pub mod stop_words;
mod tagged;
mod tokenizer;
mod unicode;
mod view;

pub use excerpt::excerpt;
pub use language::Language;
pub use packed::Packed;
pub use pair::Pair;
pub use tagged::Tagged;
pub use tokenizer::{Tokenizer, Tokens};
pub use unicode::{capitalize, fold};
pub use view::{Form, View};
