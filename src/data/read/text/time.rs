//! Dates and clock times as people and devices spell them.

use clap::ValueEnum;
use jiff::civil::Date;
use serde::{Deserialize, Serialize};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    /// Month, day, year
    Mdy,
    /// Day, month, year
    Dmy,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stamp {
    /// Seconds on a clock without a date.
    Clock(f64),
    /// Seconds since 1970.
    Date(f64),
}

impl Stamp {
    pub fn seconds(self) -> f64 {
        let (Self::Clock(seconds) | Self::Date(seconds)) = self;
        seconds
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Problem {
    /// The day and the month are both numbers, and no order was given.
    NeedsOrder,
    Invalid,
}

/// A date, a clock time, or both with an optional offset from UTC.
pub fn parse(text: &str, order: Option<DateOrder>) -> Result<Stamp, Problem> {
    let Some(colon) = text.find(':') else { return date(text, order).map(Stamp::Date) };
    let (day, time) = text.split_at(text[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit()).len());
    let seconds = clock(time, !day.is_empty()).ok_or(Problem::Invalid)?;
    Ok(if day.is_empty() {
        Stamp::Clock(seconds)
    } else {
        Stamp::Date(date(day.trim_end_matches('T'), order)? + seconds)
    })
}

/// The order of day and month, if `text` is a date in only one of them.
pub fn evident_order(text: &str) -> Option<DateOrder> {
    match (parse(text, Some(DateOrder::Mdy)), parse(text, Some(DateOrder::Dmy))) {
        (Ok(_), Err(_)) => Some(DateOrder::Mdy),
        (Err(_), Ok(_)) => Some(DateOrder::Dmy),
        _ => None,
    }
}

fn date(text: &str, order: Option<DateOrder>) -> Result<f64, Problem> {
    let mut words = text.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty());
    let [Some(first), Some(second), Some(third), None] = [(); 4].map(|()| words.next()) else {
        return Err(Problem::Invalid);
    };
    let is_name = |word: &str| word.starts_with(char::is_alphabetic);
    let (year, month, day) = match order {
        _ if first.len() == 4 && !is_name(first) => (first, second, third),
        _ if is_name(first) => (third, first, second),
        _ if is_name(second) => (third, second, first),
        Some(DateOrder::Mdy) => (third, first, second),
        Some(DateOrder::Dmy) => (third, second, first),
        None => return Err(Problem::NeedsOrder),
    };
    midnight(year, month, day).ok_or(Problem::Invalid)
}

fn midnight(year: &str, month: &str, day: &str) -> Option<f64> {
    let year = match (year.len(), year.parse::<i16>().ok()?) {
        (4, year) => year,
        (2, year) => year + if year < 69 { 2000 } else { 1900 },
        _ => return None,
    };
    let named = || {
        let name = month.to_lowercase();
        (1..).zip(MONTHS).find(|(_, full)| name.len() >= 3 && full.starts_with(&name)).map(|(number, _)| number)
    };
    let date = Date::new(year, month.parse().ok().or_else(named)?, day.parse().ok()?).ok()?;
    Some(date.duration_since(Date::constant(1970, 1, 1)).as_secs_f64())
}

fn clock(text: &str, has_date: bool) -> Option<f64> {
    let end = text.find(|letter: char| !letter.is_ascii_digit() && !":.,".contains(letter)).unwrap_or(text.len());
    let mut suffix = text[end..].trim().to_lowercase();
    let half_day = ["am", "pm"].iter().position(|half| suffix.starts_with(half));
    let parts: Vec<_> = text[..end].split(':').collect();
    let (hours, minutes, seconds) = match parts[..] {
        [hours, minutes, seconds] => (hours, minutes, seconds),
        [hours, minutes] if has_date || half_day.is_some() => (hours, minutes, "0"),
        // A bare 12:30 may be hours or minutes; a fraction settles it.
        [minutes, seconds] if seconds.contains(['.', ',']) => ("0", minutes, seconds),
        _ => return None,
    };
    let (mut hours, minutes): (u32, u32) = (hours.parse().ok()?, minutes.parse().ok()?);
    let seconds: f64 = seconds.replace(',', ".").parse().ok()?;
    if let Some(half) = half_day {
        hours = (1..=12).contains(&hours).then_some(hours % 12 + 12 * half as u32)?;
        suffix.drain(..2);
    }
    let is_valid = minutes < 60 && seconds < 61.0 && (hours < 24 || !has_date);
    is_valid.then_some(f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0 + seconds - offset(suffix.trim())?)
}

fn offset(text: &str) -> Option<f64> {
    let text = text.trim_start_matches("utc").trim_start_matches("gmt");
    if text.is_empty() || text == "z" {
        return Some(0.0);
    }
    let digits = text.strip_prefix(['+', '-'])?.replace(':', "");
    let value: u16 = digits.parse().ok()?;
    let (hours, minutes) = if digits.len() <= 2 { (value, 0) } else { (value / 100, value % 100) };
    let seconds = f64::from(hours) * 3600.0 + f64::from(minutes) * 60.0;
    (hours < 24 && minutes < 60).then_some(if text.starts_with('-') { -seconds } else { seconds })
}

/// Rounds away the error that subtracting two dates leaves.
pub fn to_microseconds(seconds: f64) -> f64 {
    (seconds * 1e6).round() / 1e6
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_instant_agree() {
        for text in [
            "2025-08-11 14:08:22",
            "2025-08-11T14:08:22.000Z",
            "2025/8/11 19:38:22+05:30",
            "2025-08-11T10:08:22-0400",
            "8/11/25 14:08:22",
            "08.11.2025 2:08:22 PM",
            "11 Aug 2025 14:08:22",
            "August 11, 2025 14:08:22 UTC",
        ] {
            assert_eq!(parse(text, Some(DateOrder::Mdy)), Ok(Stamp::Date(1_754_921_302.0)), "{text}");
        }
    }

    #[test]
    fn nothing_is_guessed() {
        assert_eq!(parse("8/11/25 14:08:22", None), Err(Problem::NeedsOrder));
        assert_eq!(evident_order("13/8/25 14:08:22"), Some(DateOrder::Dmy));
        assert_eq!(parse("12:30.5", None), Ok(Stamp::Clock(750.5)));
        for text in ["12:30", "2025-02-30 01:00:00", "2025-01-01 25:00:00", "1:61:00", "2025-01-01 10:00:00 EST"] {
            assert_eq!(parse(text, None), Err(Problem::Invalid), "{text}");
        }
    }
}
