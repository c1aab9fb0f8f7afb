//! The rows of a table, and their cells as text, numbers and times.

use std::fmt::Display;

use anyhow::Result;
use csv::StringRecord;

use super::number::{self, Decimal};
use super::summary::quoted;
use super::time::{self, DateOrder, Problem, Stamp};
use super::{Table, dialect};
use crate::bad_input;
use crate::data::original_text;

pub(super) fn clean(cell: &str) -> &str {
    let cell = cell.trim();
    // The CSV reader leaves the quotes on a cell that is padded before them.
    original_text(cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim))
}

/// Counts of the rows that a pass left out, and of those that were short of cells.
#[derive(Default)]
pub(super) struct Passed {
    pub blank: usize,
    pub comments: usize,
    pub headers: usize,
    pub short: usize,
}

pub struct Rows<'a> {
    table: &'a Table,
    /// The text of these rows, and the lines before it.
    text: &'a [u8],
    lines_before: usize,
    reader: csv::Reader<&'a [u8]>,
    record: StringRecord,
    pub(super) passed: Passed,
}

impl<'a> Rows<'a> {
    pub(super) fn new(table: &'a Table, text: &'a [u8], lines_before: usize) -> Self {
        let reader = dialect::reader(text, table.separator);
        Self { table, text, lines_before, reader, record: StringRecord::new(), passed: Passed::default() }
    }

    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        let table = self.table;
        let width = table.header.len();
        let line = loop {
            let start = self.reader.position().clone();
            if !self.reader.read_record(&mut self.record)? {
                return Ok(None);
            }
            let raw = &self.text[start.byte() as usize..self.reader.position().byte() as usize];
            let empty_lines = raw.iter().take_while(|&&byte| byte == b'\n').count();
            self.passed.blank += empty_lines;
            let line = self.lines_before + start.line() as usize + empty_lines;
            let line = table.lines.get(line - 1).copied().unwrap_or(line as u32);
            let row = Row { table, record: &self.record, line };
            let line_ends = (self.reader.position().line() - start.line()) as usize - empty_lines;
            if line_ends > usize::from(raw.ends_with(b"\n")) {
                row.check_quotes(raw.trim_ascii())?;
            }
            let is_blank_from = |column| (column..self.record.len()).all(|column| row.text(column).is_empty());
            if is_blank_from(0) {
                self.passed.blank += 1;
            } else if row.text(0).starts_with('#') && width > 1 && is_blank_from(1) {
                self.passed.comments += 1;
            } else if table.has_header && table.header.iter().enumerate().all(|(column, name)| name == row.text(column))
            {
                self.passed.headers += 1;
            } else if !is_blank_from(width) {
                return Err(row.error(format_args!(
                    "{} cells under {width} column names. Name every column, and quote any cell that holds the \
                     separator '{}', as a decimal comma does",
                    self.record.len(),
                    table.separator.escape_ascii()
                )));
            } else {
                self.passed.short +=
                    usize::from(table.header.get(self.record.len()).is_some_and(|name| !name.is_empty()));
                break line;
            }
        };
        Ok(Some(Row { table, record: &self.record, line }))
    }
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) table: &'a Table,
    record: &'a StringRecord,
    /// The line of the file, or the row of the sheet, counted from 1.
    pub line: u32,
}

impl<'a> Row<'a> {
    /// The cell without padding, and without the apostrophe of [`crate::data::text_cell`].
    pub fn text(&self, column: usize) -> &'a str {
        self.record.get(column).map_or("", clean)
    }

    /// Whether the cell is empty, NA or NaN.
    pub fn is_missing(&self, column: usize) -> bool {
        number::is_missing(self.text(column))
    }

    /// The cell as a finite number.
    pub fn number(&self, column: usize) -> Result<f64> {
        self.try_number(column)?.ok_or_else(|| self.cell_error(column, "is not a finite number. Correct the cell"))
    }

    /// A mistake of the user's on this row.
    pub fn error(&self, message: impl Display) -> anyhow::Error {
        bad_input!("{}, line {}: {message}", self.table.name, self.line)
    }

    /// A mistake in a cell. `message` continues "'abc' in column 'time' …".
    pub fn cell_error(&self, column: usize, message: impl Display) -> anyhow::Error {
        let cell = if self.text(column).is_empty() { "the empty cell".into() } else { quoted(self.text(column)) };
        self.error(format_args!("{cell} in column {} {message}", quoted(&self.table.header[column])))
    }

    /// Nothing if the cell is no number, and an error if it could be two.
    pub(super) fn try_number(&self, column: usize) -> Result<Option<f64>> {
        let (text, table) = (self.text(column), self.table);
        if let Some(mark) = table.decimal.or((!table.may_use_commas).then_some(Decimal::Point)) {
            return Ok(number::parse(text, mark));
        }
        match (number::parse(text, Decimal::Point), number::parse(text, Decimal::Comma)) {
            (Some(point), Some(comma)) if point != comma => match table.decimal_mark(column, text) {
                Some(mark) => Ok(number::parse(text, mark)),
                None => Err(self.cell_error(
                    column,
                    format_args!(
                        "may be {} or {}. Save the file with commas between cells and decimal points or, for \
                         data, pass --decimal comma or --decimal point",
                        point.min(comma),
                        point.max(comma)
                    ),
                )),
            },
            (point, comma) => Ok(point.or(comma)),
        }
    }

    /// Nothing if the cell is no date or clock time, and an error if it could be two.
    pub(super) fn try_stamp(&self, column: usize) -> Result<Option<Stamp>> {
        let (text, table) = (self.text(column), self.table);
        match time::parse(text, table.date_order) {
            Err(Problem::NeedsOrder) => {}
            stamp => return Ok(stamp.ok()),
        }
        if let Some(order) = table.evident_order(column) {
            return Ok(time::parse(text, Some(order)).ok());
        }
        match [DateOrder::Mdy, DateOrder::Dmy].map(|order| time::parse(text, Some(order)).ok()) {
            [month_first, day_first] if month_first == day_first => Ok(month_first),
            _ => Err(self.cell_error(column, "may have the month or the day first. Pass --date-order mdy or dmy")),
        }
    }

    /// A stray quote makes one cell of all the rows up to the next one.
    fn check_quotes(&self, raw: &[u8]) -> Result<()> {
        let count = |text: &[u8], wanted| text.iter().filter(|&&byte| byte == wanted).count();
        let is_whole_row = |line| count(line, self.table.separator) + 1 >= self.table.header.len();
        if count(raw, b'"') % 2 == 1 || raw.split(|&byte| byte == b'\n').filter(|line| is_whole_row(line)).count() > 1 {
            return Err(self.error("a quotation mark opens here and swallows the rows below. Close it or remove it"));
        }
        Ok(())
    }
}
