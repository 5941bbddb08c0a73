//! Numbers as people write them, with a decimal point or a comma.

/// A number as people write it, with a decimal point or a decimal comma.
pub fn number(field: &str) -> Option<f64> {
    field
        .trim()
        .trim_matches('"')
        .replace(',', ".")
        .parse()
        .ok()
        .filter(|number: &f64| number.is_finite())
}

/// A number in which commas group the thousands if three digits follow each, and else start the decimals.
pub fn grouped_number(text: &str) -> Option<f64> {
    let is_group = |rest: &str| rest.bytes().take_while(u8::is_ascii_digit).count() == 3;
    if text.split(',').skip(1).all(is_group) {
        number(&text.replace(',', ""))
    } else {
        number(text)
    }
}
