//! Keeps users' text from running as a formula when a spreadsheet opens one of our tables.

use std::borrow::Cow;

/// `text` as a CSV cell: with an apostrophe before it if a spreadsheet would take it for a formula.
pub fn text_cell(text: &str) -> Cow<'_, str> {
    if is_formula(text) { format!("'{text}").into() } else { text.into() }
}

/// The inverse of [`text_cell`].
pub fn original_text(cell: &str) -> &str {
    cell.strip_prefix('\'').filter(|text| is_formula(text)).unwrap_or(cell)
}

/// Looks past apostrophes, so that text which already has one gains another and the inverse is exact.
fn is_formula(text: &str) -> bool {
    let bare = text.trim_start_matches(|letter: char| letter == '\'' || letter.is_whitespace());
    bare.starts_with(['=', '+', '-', '@']) && !bare.parse().is_ok_and(f64::is_finite)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn formulas_are_disarmed_and_come_back() {
        let cases = [("=1+1", "'=1+1"), ("'=1", "''=1"), ("\t@a", "'\t@a"), ("-inf", "'-inf"), ("+/+", "'+/+")];
        for (text, cell) in cases.into_iter().chain(["-1", "r01", "'t Hart", ""].map(|text| (text, text))) {
            assert_eq!(text_cell(text), cell);
            assert_eq!(original_text(cell), text);
        }
    }
}
