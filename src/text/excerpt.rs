//! The start of a text, to show or to keep.

/// Up to `limit` bytes, in whole words if there are any.
pub fn excerpt(text: &str, limit: usize) -> &str {
    let (fits, rest) = text.split_at(text.floor_char_boundary(limit));
    let at_space = fits.rfind([' ', '\n']).filter(|&offset| offset + 40 > limit);
    let cuts_a_word = rest.starts_with(|c| c != ' ' && c != '\n');
    match at_space {
        Some(offset) if cuts_a_word => &fits[..offset],
        _ => fits,
    }
}
