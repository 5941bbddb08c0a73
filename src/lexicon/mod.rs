//! What is known of words apart from any corpus: WordNet, spelling, and short forms.

pub mod expansions;
pub mod links;
pub mod spelling;
pub mod wordnet;
