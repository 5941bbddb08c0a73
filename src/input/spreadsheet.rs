//! Cells of CSV that stay text in a spreadsheet.

/// Whether a spreadsheet would take the text for a formula, unless an apostrophe comes first.
pub fn is_formula(text: &str) -> bool {
    let is_number = text.parse::<f64>().is_ok_and(f64::is_finite) && !text.starts_with('+');
    text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number
}

pub fn csv_cell(text: &str) -> String {
    let guard = if is_formula(text) { "'" } else { "" };
    if text.contains(['"', ',', ';', '\t', '\n', '\r']) {
        format!("\"{guard}{}\"", text.replace('"', "\"\""))
    } else {
        format!("{guard}{text}")
    }
}
