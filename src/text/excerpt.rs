//! The start of a text, to show or to keep.

/// Up to `limit` bytes, in whole words if there are any.
pub fn excerpt(text: &str, limit: usize) -> &str {
    let (fits, rest) = text.split_at(text.floor_char_boundary(limit));
    let at_space = fits.rfind([' ', '\n']).filter(|&at| at + 40 > limit);
    &fits[..at_space.filter(|_| rest.starts_with(|c| c != ' ' && c != '\n')).unwrap_or(fits.len())]
}
