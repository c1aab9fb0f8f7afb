//! Any delimited file or sheet as a header and rows, with errors that name the file and the line.

use std::path::Path;
use std::sync::OnceLock;

use anyhow::Result;
use rayon::prelude::*;

use super::number::{self, Decimal};
use super::row::{Rows, clean};
use super::summary::{listed, quoted};
use super::time::{self, DateOrder};
use super::{Input, ReadOptions, Summary, dialect, files, workbook};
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
    /// The file and its hash, for the record of a job, where the table was opened by itself.
    pub input: Option<Input>,
    pub(super) sheet: Option<String>,
    /// The line of the file behind each line of `text`, where that was made from something else.
    pub(super) lines: Vec<u32>,
    pub(super) rows_above_header: usize,
    pub(super) text: String,
    pub(super) separator: u8,
    /// The offset in `text` of the first row, and the number of lines before it.
    pub(super) body: (usize, usize),
    pub(super) has_header: bool,
    /// Whether the decimal mark could be a comma.
    pub(super) may_use_commas: bool,
    pub(super) decimal: Option<Decimal>,
    pub(super) date_order: Option<DateOrder>,
    evidence: Vec<Evidence>,
}

/// What a column's cells tell of their own spelling, looked up when first needed.
#[derive(Default)]
struct Evidence {
    decimal: OnceLock<Option<Decimal>>,
    date_order: OnceLock<Option<DateOrder>>,
}

impl Table {
    /// Opens a delimited file, or a workbook with one sheet that holds a table.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::from_bytes(&path.display().to_string(), &files::read_bytes(path)?)
    }

    /// As [`Table::open`], for a file's bytes and the name that stands for it.
    pub fn from_bytes(name: &str, bytes: &[u8]) -> Result<Self> {
        let (input, table) = rayon::join(|| Input::new(name, bytes), || Self::single(name, bytes, &Format::default()));
        Ok(Self { input: Some(input), ..table? })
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
            input: None,
            sheet: None,
            lines: Vec::new(),
            rows_above_header: header_row.unwrap_or(0),
            body: (start, text.as_bytes()[..start].iter().filter(|&&byte| byte == b'\n').count()),
            has_header: header_row.is_some(),
            may_use_commas: separator == b';' || text[start..].contains(if separator == b',' { '"' } else { ',' }),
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
        Rows::new(self, &self.text.as_bytes()[self.body.0..], self.body.1)
    }

    /// [`Table::rows`] in consecutive parts, for several threads.
    pub fn rows_in_parts(&self) -> Vec<Rows<'_>> {
        const PART_BYTES: usize = 1 << 20;
        let mut rest = &self.text.as_bytes()[self.body.0..];
        // A quoted cell may hold a line's end.
        if rest.par_chunks(PART_BYTES).any(|part| part.contains(&b'"')) {
            return vec![self.rows()];
        }
        let mut parts = Vec::new();
        while let Some(end) = rest.iter().skip(PART_BYTES).position(|&byte| byte == b'\n') {
            parts.extend(rest.split_off(..=PART_BYTES + end));
        }
        parts.push(rest);
        let lines: Vec<_> = parts.par_iter().map(|part| part.iter().filter(|&&byte| byte == b'\n').count()).collect();
        let before = lines.into_iter().scan(self.body.1, |sum, lines| Some(std::mem::replace(sum, *sum + lines)));
        parts.into_iter().zip(before).map(|(part, before)| Rows::new(self, part, before)).collect()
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
    pub(super) fn decimal_mark(&self, column: usize, cell: &str) -> Option<Decimal> {
        *self.evidence[column].decimal.get_or_init(|| {
            self.first(column..column + 1, number::evident_mark).or_else(|| {
                let own = if cell.contains(',') { Decimal::Comma } else { Decimal::Point };
                // Semicolons come from countries that write 1.234 for a thousand.
                let usual = (self.separator != b';').then_some(Decimal::Point);
                self.first(0..self.header.len(), number::evident_mark).or(usual).filter(|&mark| mark == own)
            })
        })
    }

    /// The order of day and month, if any date of the column tells it.
    pub(super) fn evident_order(&self, column: usize) -> Option<DateOrder> {
        *self.evidence[column].date_order.get_or_init(|| self.first(column..column + 1, time::evident_order))
    }
}
