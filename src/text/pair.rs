//! Two texts to compare.

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pair {
    pub first: String,
    pub second: String,
    /// Whether the two texts are CoNLL-U.
    pub is_annotated: bool,
    /// The line that it starts on.
    pub line: u64,
    /// The field of the gold score, if the file has such a column.
    pub gold: Option<String>,
}
