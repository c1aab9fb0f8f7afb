//! The one form of every result table, whether it ends as CSV, on a terminal, in a page or in a data frame.

use std::fmt::Write as _;
use std::io::{self, Write};

use rayon::prelude::*;
use unicode_width::UnicodeWidthStr;

use super::text::{printable, significant};
use crate::data::read::header_key;
use crate::data::text_cell;

#[derive(Clone, Debug, Default, PartialEq)]
pub enum Cell {
    #[default]
    Empty,
    /// Kept as the user wrote it, and made safe only as it is written out.
    Text(String),
    Integer(i64),
    Float(f64),
}

/// Named columns, and rows of as many cells.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Vec<Cell>>,
    /// The places of the cells that a pushed row repeats, each with the place that it repeats, last first.
    repeats: Vec<(usize, usize)>,
}

/// Makes a row of [`Cell`]s from values of mixed types.
#[macro_export]
macro_rules! row {
    ($($value:expr),* $(,)?) => { vec![$($crate::output::Cell::from($value)),*] };
}

impl Table {
    pub fn new(columns: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { columns: columns.into_iter().map(Into::into).collect(), ..Self::default() }
    }

    /// A table with `--by` columns. Rows are pushed with a cell for every name given here, and a name that `--by`
    /// repeats stands once, in its first place. Jobs refuse a `--by` that would repeat a name in another meaning.
    pub fn split_by<'a>(
        before: &[&'a str],
        by: impl IntoIterator<Item = &'a str>,
        after: impl IntoIterator<Item = &'a str>,
    ) -> Self {
        let mut names: Vec<&str> = before.iter().copied().chain(by).collect();
        let leading = names.len();
        names.extend(after);
        let key = |name: &str| Some(header_key(name)).filter(|key| !key.is_empty()).unwrap_or(name.into());
        let first = |at: usize| (0..at.min(leading)).find(|&earlier| key(names[earlier]) == key(names[at]));
        let repeats = (0..names.len()).rev().filter_map(|at| Some((at, first(at)?))).collect();
        Self { repeats, ..Self::new((0..names.len()).filter(|&at| first(at).is_none()).map(|at| names[at])) }
    }

    pub fn push(&mut self, mut row: Vec<Cell>) {
        for &(at, first) in &self.repeats {
            let cell = row.remove(at);
            if row[first] == Cell::Empty {
                row[first] = cell;
            }
        }
        assert_eq!(row.len(), self.columns.len(), "a row has one cell for each of {:?}", self.columns);
        self.rows.push(row);
    }

    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    pub fn rows(&self) -> &[Vec<Cell>] {
        &self.rows
    }

    /// The table without the columns that `unwanted` picks by name, and without those that hold nothing.
    pub fn without(&self, unwanted: impl Fn(&str) -> bool) -> Self {
        let wanted = |&at: &usize| !unwanted(&self.columns[at]) && self.rows.iter().any(|row| row[at] != Cell::Empty);
        let kept: Vec<usize> = (0..self.columns.len()).filter(wanted).collect();
        let rows = self.rows.iter().map(|row| kept.iter().map(|&at| row[at].clone()).collect()).collect();
        Self { columns: kept.iter().map(|&at| self.columns[at].clone()).collect(), rows, repeats: Vec::new() }
    }

    /// Writes CSV whose numbers read back exactly, and whose text no spreadsheet takes for a formula.
    pub fn write_csv(&self, to: &mut dyn Write) -> io::Result<()> {
        let header: Vec<Cell> = self.columns.iter().map(Cell::from).collect();
        to.write_all(&csv_text(&[header])?)?;
        self.append_csv(to)
    }

    /// Writes the rows alone, so that a long table can be made and written a part at a time.
    pub fn append_csv(&self, to: &mut dyn Write) -> io::Result<()> {
        const ROWS_A_THREAD: usize = 1024;
        let parts = self.rows.par_chunks(ROWS_A_THREAD).map(csv_text);
        parts.collect::<io::Result<Vec<_>>>()?.iter().try_for_each(|text| to.write_all(text))
    }

    /// Whether a column holds numbers, which are set flush right.
    pub fn is_numeric(&self, column: usize) -> bool {
        self.rows.iter().any(|row| matches!(row[column], Cell::Integer(_) | Cell::Float(_)))
    }

    /// The rows as people read them. Likelihoods and criteria are compared by difference, so they keep their decimals.
    pub fn rounded(&self) -> Vec<Vec<String>> {
        let shown = |(cell, column): (&Cell, &String)| match cell {
            Cell::Empty => String::new(),
            Cell::Text(text) => printable(text),
            Cell::Integer(value) => value.to_string(),
            Cell::Float(value) if column.ends_with("exceedance") => format!("{value:.3}"),
            Cell::Float(value)
                if column.split('_').any(|word| matches!(word, "loglik" | "evidence" | "marginal" | "aic" | "bic")) =>
            {
                format!("{value:.2}")
            }
            Cell::Float(value) => significant(*value, 4),
        };
        self.rows.iter().map(|row| row.iter().zip(&self.columns).map(shown).collect()).collect()
    }

    /// Lines of aligned columns, for a terminal.
    pub fn aligned(&self) -> String {
        let mut lines = vec![self.columns.iter().map(|column| printable(column)).collect()];
        lines.extend(self.rounded());
        let layout = |column: usize| (lines.iter().map(|line| line[column].width()).max(), self.is_numeric(column));
        let layouts: Vec<_> = (0..self.columns.len()).map(layout).collect();
        let padded = |(cell, &(width, numeric)): (&String, &(Option<usize>, bool))| {
            let padding = " ".repeat(width.unwrap_or(0) - cell.width());
            if numeric { padding + cell } else { format!("{cell}{padding}") }
        };
        let joined = |line: &Vec<String>| line.iter().zip(&layouts).map(padded).collect::<Vec<_>>().join("  ");
        lines.iter().map(|line| joined(line).trim_end().to_owned() + "\n").collect()
    }
}

fn csv_text(rows: &[Vec<Cell>]) -> io::Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let mut field = String::new();
    for row in rows {
        for cell in row {
            field.clear();
            match cell {
                Cell::Empty => Ok(()),
                Cell::Text(text) => field.write_str(&text_cell(text)),
                Cell::Integer(value) => write!(field, "{value}"),
                // Debug gives the shortest digits that read back, and unlike Display it uses exponents.
                Cell::Float(value) => write!(field, "{value:?}"),
            }
            .map_err(io::Error::other)?;
            writer.write_field(&field)?;
        }
        writer.write_record(None::<&[u8]>)?;
    }
    writer.into_inner().map_err(csv::IntoInnerError::into_error)
}

impl From<&str> for Cell {
    fn from(text: &str) -> Self {
        if text.is_empty() { Self::Empty } else { Self::Text(text.into()) }
    }
}

impl From<&String> for Cell {
    fn from(text: &String) -> Self {
        text.as_str().into()
    }
}

impl From<String> for Cell {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl From<usize> for Cell {
    fn from(value: usize) -> Self {
        Self::Integer(value as i64)
    }
}

impl From<f64> for Cell {
    fn from(value: f64) -> Self {
        if value.is_nan() { Self::Empty } else { Self::Float(value) }
    }
}

impl<T: Into<Cell>> From<Option<T>> for Cell {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Empty, Into::into)
    }
}

/// The cells of these `--by` columns, which are empty where there is no value.
pub(super) fn by_cells(values: &[(String, String)], columns: &[&str]) -> Vec<Cell> {
    let value = |column: &&str| values.iter().find(|(name, _)| name == column).map(|(_, value)| value).into();
    columns.iter().map(value).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn csv_of(table: &Table) -> String {
        let mut bytes = Vec::new();
        table.write_csv(&mut bytes).unwrap();
        String::from_utf8(bytes).unwrap()
    }

    proptest! {
        #[test]
        fn floats_read_back_exactly(value in prop::num::f64::NORMAL | prop::num::f64::SUBNORMAL) {
            let mut table = Table::new(["x"]);
            table.push(row![value]);
            prop_assert_eq!(csv_of(&table).lines().nth(1).unwrap().parse::<f64>().unwrap(), value);
        }
    }

    #[test]
    fn text_stays_text() {
        let mut table = Table::new(["subject", "n", "loglik"]);
        table.push(row!["=1+1", 3usize, -1.5]);
        table.push(row!["鳩\u{1b}[2J", None::<usize>, -10.0]);
        assert!(csv_of(&table).starts_with("subject,n,loglik\n'=1+1,3,-1.5\n"));
        assert_eq!(table.aligned(), "subject      n  loglik\n=1+1         3   -1.50\n鳩\\u{1b}[2J     -10.00\n");
    }
}
