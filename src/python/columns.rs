//! Tables as columns, in which they cross to and from NumPy without a Python object for each cell.

use std::collections::HashMap;

use anyhow::{Result, ensure};
use bytemuck::{cast_slice, pod_read_unaligned};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::PyTuple;

use crate::output::{Cell, Table, write_parts};

/// Python sees `(name, float64 bytes, labels, is_integer)`. With labels, each value is the index of one.
#[derive(Default)]
pub struct Column {
    name: String,
    /// NaN in an empty cell.
    values: Vec<f64>,
    labels: Vec<String>,
    codes: HashMap<String, usize>,
    has_fractions: bool,
}

impl Column {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    pub fn push(&mut self, cell: &Cell) {
        if matches!(cell, Cell::Text(_)) && self.labels.is_empty() {
            // One text makes it a column of text, as in a file.
            let earlier: Vec<_> = (0..self.values.len()).map(|row| self.cell(row)).collect();
            self.values = earlier.iter().map(|cell| self.code(cell)).collect();
        }
        let value = match *cell {
            Cell::Integer(value) if self.labels.is_empty() => value as f64,
            Cell::Float(value) if self.labels.is_empty() => {
                self.has_fractions = true;
                value
            }
            _ => self.code(cell),
        };
        self.values.push(value);
    }

    fn code(&mut self, cell: &Cell) -> f64 {
        let text = match cell {
            Cell::Empty => return f64::NAN,
            Cell::Text(text) => text,
            Cell::Integer(value) => &value.to_string(),
            Cell::Float(value) => &format!("{value:?}"),
        };
        if !self.codes.contains_key(text) {
            self.codes.insert(text.clone(), self.labels.len());
            self.labels.push(text.clone());
        }
        self.codes[text] as f64
    }

    fn cell(&self, row: usize) -> Cell {
        match self.values[row] {
            value if value.is_nan() => Cell::Empty,
            value if !self.labels.is_empty() => self.labels.get(value as usize).into(),
            value if self.has_fractions => Cell::Float(value),
            value => Cell::Integer(value as i64),
        }
    }
}

impl<'py> IntoPyObject<'py> for Column {
    type Target = PyTuple;
    type Output = Bound<'py, PyTuple>;
    type Error = PyErr;

    fn into_pyobject(self, py: Python<'py>) -> PyResult<Self::Output> {
        (self.name, cast_slice::<_, u8>(&self.values), self.labels, !self.has_fractions).into_pyobject(py)
    }
}

impl FromPyObject<'_, '_> for Column {
    type Error = PyErr;

    fn extract(object: Borrowed<PyAny>) -> PyResult<Self> {
        let (name, values, labels, is_integer): (_, PyBackedBytes, _, bool) = object.extract()?;
        Ok(Self { name, values: floats(&values), labels, has_fractions: !is_integer, ..Self::default() })
    }
}

/// The values of an array of float64.
pub fn floats(bytes: &[u8]) -> Vec<f64> {
    bytes.chunks_exact(size_of::<f64>()).map(pod_read_unaligned).collect()
}

/// A data frame as a file, so that it is read by the same rules as any other. Its numbers read back exactly.
pub fn to_csv(columns: &[Column], empty: &Cell) -> Result<Vec<u8>> {
    const ROWS_AT_ONCE: usize = 1 << 15;
    let rows = columns.first().map_or(0, |column| column.values.len());
    ensure!(columns.iter().all(|column| column.values.len() == rows), "a data frame's columns differ in length");
    let filled = |cell| if cell == Cell::Empty { empty.clone() } else { cell };
    let mut bytes = Vec::new();
    write_parts(&mut bytes, |take| {
        (0..rows.max(1)).step_by(ROWS_AT_ONCE).try_for_each(|first| {
            let mut part = Table::new(columns.iter().map(|column| &column.name));
            for row in first..rows.min(first + ROWS_AT_ONCE) {
                part.push(columns.iter().map(|column| filled(column.cell(row))).collect());
            }
            take(&part)
        })
    })?;
    Ok(bytes)
}
