//! Any delimited file or sheet as a header and rows, with errors that name the file and the line.

use std::fmt::Display;
use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use csv::StringRecord;

use super::number::{self, Decimal};
use super::summary::{listed, quoted};
use super::time::{self, DateOrder, Problem, Stamp};
use super::{ReadOptions, Summary, dialect, files, workbook};
use crate::data::original_text;
use crate::{bad_input, refuse};

/// A header without its case, spaces and punctuation.
pub fn header_key(name: &str) -> String {
    name.chars().filter(|letter| letter.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// What is known of a table before it is opened.
#[derive(Default)]
pub(super) struct Format {
    pub no_header: bool,
    /// Keys of further column names that mark the header row.
    pub known: Vec<String>,
    pub decimal: Option<Decimal>,
    pub date_order: Option<DateOrder>,
}

impl Format {
    pub fn new(options: &ReadOptions) -> Self {
        Self { decimal: options.decimal, date_order: options.date_order, ..Self::default() }
    }
}

/// The rows stay as text and are parsed on each pass, so a table takes the memory of its file.
///
/// ```no_run
/// # fn main() -> anyhow::Result<()> {
/// let table = mbefit::data::read::Table::open("vectors.csv")?;
/// let sigma = table.require("sigma")?;
/// let mut rows = table.rows();
/// while let Some(row) = rows.next_row()? {
///     println!("{}", row.number(sigma)?);
/// }
/// # Ok(()) }
/// ```
pub struct Table {
    /// The path, with the sheet of a workbook.
    pub name: String,
    pub header: Vec<String>,
    pub(super) sheet: Option<String>,
    /// The line of the file behind each line of `text`, where that was made from something else.
    pub(super) lines: Vec<u32>,
    pub(super) rows_above_header: usize,
    text: String,
    separator: u8,
    /// The offset in `text` of the first row, and the number of lines before it.
    body: (usize, usize),
    has_header: bool,
    /// Whether any cell can hold a comma.
    has_commas: bool,
    decimal: Option<Decimal>,
    date_order: Option<DateOrder>,
    /// What each column's own cells say of its decimal mark and its date order, looked up when first needed.
    evidence: Vec<(OnceLock<Option<Decimal>>, OnceLock<Option<DateOrder>>)>,
}

impl Table {
    /// Opens a delimited file, or a workbook with one sheet that holds a table.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_bytes(&path.display().to_string(), &files::read_bytes(path)?)
    }

    /// As [`Table::open`], for a file's bytes and the name that stands for it.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        Self::single(name, bytes, &Format::default())
    }

    pub(super) fn single(name: &str, bytes: &[u8], format: &Format) -> Result<Self> {
        if !workbook::is_workbook(bytes) {
            return Ok(Self::from_text(name, files::text(name, bytes).map_err(|unfit| bad_input!("{unfit}"))?, format));
        }
        let sheets = workbook::tables(name, bytes, None, format, &mut Summary::default())?;
        let mut sheets = sheets.map_err(|unfit| bad_input!("{unfit}"))?;
        if sheets.iter().any(|sheet| sheet.header.len() > 1) {
            sheets.retain(|sheet| sheet.header.len() > 1);
        }
        if sheets.len() > 1 {
            refuse!("{name} has {} sheets with tables. Save the one that you mean as a file of its own", sheets.len());
        }
        Ok(sheets.remove(0))
    }

    pub(super) fn from_text(name: &str, text: String, format: &Format) -> Self {
        let separator = dialect::separator(&text);
        Self::separated(name, if separator == b' ' { dialect::single_spaced(&text) } else { text }, separator, format)
    }

    pub(super) fn separated(name: &str, text: String, separator: u8, format: &Format) -> Self {
        let sample = dialect::sample(&text, separator);
        let header_row = dialect::header_row(&sample, &format.known).filter(|_| !format.no_header);
        let (header, start): (Vec<String>, _) = match header_row.map(|index| &sample[index]) {
            Some((record, end)) => (record.iter().map(|cell| clean(cell).into()).collect(), *end),
            None => {
                let width = sample.iter().map(|(record, _)| record.len()).max().unwrap_or(0);
                ((1..=width).map(|number| number.to_string()).collect(), 0)
            }
        };
        Self {
            name: name.into(),
            evidence: header.iter().map(|_| Default::default()).collect(),
            header,
            sheet: None,
            lines: Vec::new(),
            rows_above_header: header_row.unwrap_or(0),
            body: (start, text.as_bytes()[..start].iter().filter(|&&byte| byte == b'\n').count()),
            has_header: header_row.is_some(),
            has_commas: text.contains(if separator == b',' { '"' } else { ',' }),
            text,
            separator,
            decimal: format.decimal,
            date_order: format.date_order,
        }
    }

    /// The column of this name, or else of this name in any case, spacing or punctuation. Two such are an error.
    pub fn column(&self, name: &str) -> Result<Option<usize>> {
        let key = header_key(name);
        let mut found: Vec<_> =
            (0..self.header.len()).filter(|&column| header_key(&self.header[column]) == key).collect();
        if key.is_empty() || found.iter().any(|&column| self.header[column] == name) {
            found.retain(|&column| self.header[column] == name);
        }
        if let [first, second, ..] = found[..] {
            refuse!("{}: columns {} and {} are both named '{name}'. Rename one", self.name, first + 1, second + 1);
        }
        Ok(found.pop())
    }

    /// As [`Table::column`], where its absence is an error.
    pub fn require(&self, name: &str) -> Result<usize> {
        self.column(name)?.ok_or_else(|| {
            bad_input!(
                "{}: no column '{name}' among {}. Add it, or rename one",
                self.header_place(),
                self.column_list()
            )
        })
    }

    /// The rows below the header, without blank rows, comments and repeats of the header.
    pub fn rows(&self) -> Rows<'_> {
        let reader = dialect::reader(&self.text.as_bytes()[self.body.0..], self.separator);
        Rows { table: self, reader, record: StringRecord::new(), passed: Passed::default() }
    }

    pub(super) fn header_place(&self) -> String {
        format!("{}, line {}", self.name, self.body.1.max(1))
    }

    pub(super) fn column_list(&self) -> String {
        listed(self.header.iter().filter(|name| !name.is_empty()).map(|name| quoted(name)), 30)
    }

    /// What the first telling cell of these columns tells.
    fn first<T>(&self, columns: std::ops::Range<usize>, tell: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut rows = self.rows();
        while let Ok(Some(row)) = rows.next_row() {
            if let Some(told) = columns.clone().find_map(|column| tell(row.text(column))) {
                return Some(told);
            }
        }
        None
    }

    /// The decimal mark of a column in which `cell` reads both ways.
    fn decimal_mark(&self, column: usize, cell: &str) -> Option<Decimal> {
        *self.evidence[column].0.get_or_init(|| {
            self.first(column..column + 1, number::evident_mark).or_else(|| match cell.contains(',') {
                true => self.first(0..self.header.len(), number::evident_mark).filter(|&mark| mark == Decimal::Comma),
                false => Some(Decimal::Point),
            })
        })
    }
}

fn clean(cell: &str) -> &str {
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
    reader: csv::Reader<&'a [u8]>,
    record: StringRecord,
    pub(super) passed: Passed,
}

impl Rows<'_> {
    pub fn next_row(&mut self) -> Result<Option<Row<'_>>> {
        let table = self.table;
        let width = table.header.len();
        let line = loop {
            let start = self.reader.position().clone();
            if !self.reader.read_record(&mut self.record)? {
                return Ok(None);
            }
            let raw =
                &table.text.as_bytes()[table.body.0..][start.byte() as usize..self.reader.position().byte() as usize];
            let empty_lines = raw.iter().take_while(|&&byte| byte == b'\n').count();
            self.passed.blank += empty_lines;
            let line = table.body.1 + start.line() as usize + empty_lines;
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
        if let Some(mark) = table.decimal.or((!table.has_commas).then_some(Decimal::Point)) {
            return Ok(number::parse(text, mark));
        }
        match (number::parse(text, Decimal::Point), number::parse(text, Decimal::Comma)) {
            (Some(point), Some(comma)) if point != comma => match table.decimal_mark(column, text) {
                Some(mark) => Ok(number::parse(text, mark)),
                None => Err(self.cell_error(
                    column,
                    format_args!(
                        "may be {comma} or {point}. Write it with a decimal point or, for data, pass --decimal comma \
                         or --decimal point"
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
        if let Some(order) =
            table.evidence[column].1.get_or_init(|| table.first(column..column + 1, time::evident_order))
        {
            return Ok(time::parse(text, Some(*order)).ok());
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
