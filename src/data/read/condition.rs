//! Row filters such as `session>=3`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use anyhow::Result;

use super::fields::{Field, Values};
use super::labels::label_key;
use super::number::{is_missing, plain_number};
use super::order::Rank;
use super::summary::quoted;
use super::{Column, time};
use crate::refuse;

/// Longer signs come before their prefixes.
const SIGNS: [(&str, &[Ordering]); 7] = [
    (">=", &[Greater, Equal]),
    ("<=", &[Less, Equal]),
    ("==", &[Equal]),
    ("!=", &[Less, Greater]),
    ("=", &[Equal]),
    (">", &[Greater]),
    ("<", &[Less]),
];

pub struct Condition {
    pub flag: &'static str,
    pub column: String,
    passes: &'static [Ordering],
    value: String,
    number: Option<f64>,
}

impl Condition {
    pub fn new(flag: &'static str, text: &str) -> Result<Self> {
        let is_sign = |letter| "<>=!".contains(letter);
        let (column, rest) = text.split_at(text.find(is_sign).unwrap_or(text.len()));
        let parsed = SIGNS.iter().find_map(|&(sign, passes)| Some((passes, rest.strip_prefix(sign)?)));
        let Some((passes, value)) = parsed.filter(|(_, value)| !column.trim().is_empty() && !value.contains(is_sign))
        else {
            refuse!(
                "{flag} '{text}' is not one comparison. Write it in quotes like 'session>=3', with one of \
                 == != < <= > >=, and repeat {flag} for more"
            );
        };
        let value = value.trim().trim_matches(['"', '\'']);
        Ok(Self { flag, column: column.trim().into(), passes, value: value.into(), number: plain_number(value) })
    }

    pub fn holds<'a>(&self, values: &Values<'a>, field: &'a Field) -> Result<bool> {
        let cell = match field {
            Field::Cell(column) => Some(*column),
            Field::Session => values.layout.cell(Column::Session),
            Field::Time if self.number.is_none() => values.layout.cell(Column::Time),
            _ => None,
        };
        let ordering = match (field, self.number, cell) {
            (Field::Time, Some(number), _) => values.time.partial_cmp(&number),
            (_, Some(number), Some(cell)) => values.row.try_number(cell)?.and_then(|found| found.partial_cmp(&number)),
            (_, None, Some(cell)) => match time::parse(&self.value, values.plan.options.date_order) {
                Ok(wanted) => values.row.try_stamp(cell)?.map(|found| found.seconds().total_cmp(&wanted.seconds())),
                Err(_) => None,
            },
            _ => None,
        };
        match ordering {
            Some(ordering) => Ok(self.passes.contains(&ordering)),
            None => self.holds_for_text(values, field),
        }
    }

    fn holds_for_text<'a>(&self, values: &Values<'a>, field: &'a Field) -> Result<bool> {
        let text = values.get(field);
        let is_equality = self.passes.contains(&Less) == self.passes.contains(&Greater);
        // Subjects are text: 006 is not 6.
        let is_same = match field {
            Field::Subject => text == self.value,
            _ => label_key(&text) == label_key(&self.value) || (is_missing(&text) && is_missing(&self.value)),
        };
        if is_same {
            return Ok(self.passes.contains(&Equal));
        } else if is_missing(&text) || (is_equality && *field != Field::Session) {
            return Ok(is_equality && self.passes.contains(&Less));
        }
        let rank = |label| Rank::of(label, values.plan.options.date_order);
        match rank(&text).zip(rank(&self.value)).and_then(|(found, wanted)| found.compare(&wanted)) {
            Some(ordering) => Ok(self.passes.contains(&ordering)),
            None if is_equality => Ok(self.passes.contains(&Less)),
            None => Err(values.row.error(format_args!(
                "{} cannot tell whether the {} {} comes before or after '{}'. Compare numbers or dates (see \
                 --date-order), or use == or !=",
                self.flag,
                self.column,
                quoted(&text),
                self.value
            ))),
        }
    }
}
