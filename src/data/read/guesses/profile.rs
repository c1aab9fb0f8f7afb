//! What the first rows hold in each column.

use std::collections::HashMap;

use crate::data::read::columns::Column;
use crate::data::read::formats::table::Table;
use crate::data::read::options::ReadOptions;
use crate::data::read::refusal::{Flags, column_flag, one_flag};
use crate::data::read::text::keys::{header_key, label_key, side_key};
use crate::data::read::text::number::{is_no_response, parse_either};
use crate::data::read::text::order::label_order;
use crate::data::read::text::time::{self, DateOrder, Stamp};

pub const PROFILED_ROWS: usize = 20_000;
const PROFILED_CELLS: usize = 500_000;
const PROFILED_COLUMNS: usize = 400;
const MOST_VALUES: usize = 70;

#[derive(Default)]
pub struct Profile {
    /// Each value's first spelling and count, in order of appearance.
    values: Vec<(String, usize)>,
    indices: HashMap<String, usize>,
    pub cells: usize,
    /// How often a cell differs from the one above.
    pub changes: usize,
    last: String,
    /// The cells that are numbers or times.
    pub numbers: Vec<f64>,
}

impl Profile {
    pub fn of(table: &Table, is_wanted: impl Fn(usize) -> bool) -> Vec<Self> {
        let mut profiles: Vec<_> = table.header.iter().map(|_| Self::default()).collect();
        let wanted: Vec<_> = (0..profiles.len()).filter(|&column| is_wanted(column)).take(PROFILED_COLUMNS).collect();
        let mut rows = table.rows();
        for _ in 0..PROFILED_CELLS.checked_div(wanted.len()).unwrap_or(0).min(PROFILED_ROWS) {
            let Ok(Some(row)) = rows.next_row() else { break };
            for &column in wanted.iter().filter(|&&column| !is_no_response(row.text(column))) {
                profiles[column].add(row.text(column));
            }
        }
        profiles
    }

    fn add(&mut self, text: &str) {
        self.cells += 1;
        let moment = || time::parse(text, time::evident_order(text).or(Some(DateOrder::Mdy))).ok().map(Stamp::seconds);
        self.numbers.extend(parse_either(text).or_else(|| text.contains(':').then(moment)?));
        if self.last != text {
            self.changes += usize::from(self.cells > 1);
            text.clone_into(&mut self.last);
        }
        let key = label_key(text);
        if let Some(&index) = self.indices.get(&key) {
            self.values[index].1 += 1;
        } else if self.values.len() < MOST_VALUES {
            self.indices.insert(key, self.values.len());
            self.values.push((text.into(), 1));
        }
    }

    pub fn as_they_came(&self) -> Vec<&str> {
        self.values.iter().map(|(value, _)| value.as_str()).collect()
    }

    pub fn in_order(&self) -> Vec<&str> {
        let mut values = self.as_they_came();
        values.sort_by(|a, b| label_order(a, b));
        values
    }

    /// The keys of the values, in order, without any strays beside two that are far commoner.
    pub fn main_keys(&self) -> Vec<String> {
        let mut counts: Vec<_> = self.values.iter().map(|(value, count)| (*count, side_key(value))).collect();
        counts.sort_by(|a, b| b.cmp(a));
        let strays: usize = counts.iter().skip(2).map(|(count, _)| count).sum();
        if counts.len() <= 4 && 10 * strays < self.cells {
            counts.truncate(2);
        }
        let mut keys: Vec<_> = counts.into_iter().map(|(_, key)| key).collect();
        keys.sort_by(|a, b| label_order(a, b));
        keys
    }

    /// The flags that make the column the clock, if it rises as one does. It may start again with each session.
    pub fn as_clock(&self, header: &str, options: &ReadOptions) -> Option<Flags> {
        let mut gaps: Vec<_> = self.numbers.array_windows().map(|&[one, next]| next - one).collect();
        gaps.sort_by(f64::total_cmp);
        let is_counter = gaps.iter().all(|&gap| gap == 1.0 || gap <= 0.0);
        if self.values.len() < 6 || self.numbers.len() < self.cells || gaps[gaps.len() / 10] < 0.0 || is_counter {
            return None;
        }
        let mut flags = column_flag(Column::Time, header);
        let is_slow = gaps[gaps.len() / 2] > 300.0 && self.numbers.iter().all(|number| number.fract() == 0.0);
        let is_in_milliseconds = header_key(header).ends_with("ms") || self.numbers[0] > 1e11 || is_slow;
        if is_in_milliseconds && options.time_unit.is_none() && !self.last.contains(':') {
            flags.extend(one_flag("time-unit", 0.001));
        }
        Some(flags)
    }
}
