//! Numbers as people and spreadsheets spell them.

use clap::ValueEnum;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    Point,
    Comma,
}

/// A finite number in the spelling of programming languages.
pub fn plain_number(text: &str) -> Option<f64> {
    text.parse().ok().filter(|number: &f64| number.is_finite())
}

pub fn is_missing(text: &str) -> bool {
    let is_word = || ["NA", "NaN", "N/A", "#N/A", "<NA>", "null"].iter().any(|word| word.eq_ignore_ascii_case(text));
    text.bytes().next().is_none_or(|first| matches!(first, b'N' | b'n' | b'#' | b'<') && is_word())
}

/// As [`is_missing`], with what Python and JavaScript write for no key. Elsewhere `None` may well be a label.
pub fn is_no_response(text: &str) -> bool {
    is_missing(text) || matches!(text, "None" | "undefined" | "[]")
}

/// 1 for true and 0 for false.
pub fn truth_value(text: &str) -> Option<f64> {
    ["false", "true"].iter().position(|word| word.eq_ignore_ascii_case(text)).map(|truth| truth as f64)
}

/// The finite number that `text` spells with this decimal mark. Other marks must group thousands.
pub fn parse(text: &str, decimal: Decimal) -> Option<f64> {
    if let Some(number) = plain_number(text).filter(|_| decimal == Decimal::Point || !text.contains('.')) {
        return Some(number);
    }
    if text.contains(|letter| ('０'..='９').contains(&letter)) {
        return parse(&text.nfkc().collect::<String>(), decimal);
    } else if !text.ends_with(|letter: char| letter.is_ascii_digit() || letter == '%') {
        return None;
    }
    let (mark, grouping) = if decimal == Decimal::Point { ('.', ',') } else { (',', '.') };
    let (text, divisor) = text.strip_suffix('%').map_or((text, 1.0), |text| (text.trim_end(), 100.0));
    let (sign, text) = text.strip_prefix(['-', '\u{2212}']).map_or(("", text), |text| ("-", text));
    let (whole, fraction) = text.split_once(mark).unwrap_or((text, ""));
    let mut plain = String::from(sign);
    for (index, group) in whole.split([grouping, ' ', '\u{a0}', '\u{202f}', '\'', '’']).enumerate() {
        let is_grouped = match index {
            0 => group.len() == whole.len() || ((1..=3).contains(&group.len()) && !group.starts_with('0')),
            _ => group.len() == 3 && group.bytes().all(|byte| byte.is_ascii_digit()),
        };
        plain += is_grouped.then_some(group)?;
    }
    if !fraction.is_empty() {
        plain.extend([".", fraction]);
    }
    Some(plain_number(&plain)? / divisor)
}

/// The decimal mark, if `text` is a number with only one of them.
pub fn evident_mark(text: &str) -> Option<Decimal> {
    match (parse(text, Decimal::Point), parse(text, Decimal::Comma)) {
        (Some(_), None) => Some(Decimal::Point),
        (None, Some(_)) => Some(Decimal::Comma),
        _ => None,
    }
}

/// The number that `text` spells with either mark, the point first.
pub fn parse_either(text: &str) -> Option<f64> {
    parse(text, Decimal::Point).or_else(|| parse(text, Decimal::Comma))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mark_takes_only_its_own_spellings() {
        for (text, point, comma) in [
            ("12,5", None, Some(12.5)),
            ("0,125", None, Some(0.125)),
            ("1,234", Some(1234.0), Some(1.234)),
            ("1.234,5", None, Some(1234.5)),
            ("1\u{a0}234.5", Some(1234.5), None),
            ("\u{2212}1,5E-3", None, Some(-0.0015)),
            ("60 %", Some(0.6), Some(0.6)),
            ("１２．５", Some(12.5), None),
            ("1,2,3", None, None),
            ("1 2", None, None),
            ("1e999", None, None),
            ("inf", None, None),
            ("%", None, None),
        ] {
            assert_eq!((parse(text, Decimal::Point), parse(text, Decimal::Comma)), (point, comma), "{text}");
        }
    }
}
