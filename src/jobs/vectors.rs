//! Parameter vectors from a table with a column for each parameter.

use anyhow::Result;

use crate::data::read::{Row, Table};
use crate::model::{Parameter, Spec, Vector};
use crate::refuse;

/// Where a table holds one model's parameters.
pub struct VectorColumns {
    /// The values of the parameters that have no column.
    fixed: Vector,
    columns: Vec<(usize, &'static Parameter, usize)>,
}

impl VectorColumns {
    /// A free parameter needs a column. One that `--fix` names takes that value, whatever the table holds.
    pub fn new(table: &Table, spec: &Spec, fixed_by_user: &[String]) -> Result<Self> {
        let timed_only = spec.model.timed().into_iter().flat_map(|timed| timed.parameters());
        for name in timed_only.map(|parameter| parameter.name).filter(|name| spec.model.slot(name).is_none()) {
            if table.column(name)?.is_some() {
                refuse!(
                    "{} has a column '{name}', so it is for a timing model: pass --timing, or remove it",
                    table.name
                );
            }
        }
        let mut columns = Vec::new();
        for (slot, parameter) in spec.model.parameters().enumerate() {
            let name = parameter.name;
            let is_fixed = fixed_by_user.iter().any(|text| text.split('=').next().map(str::trim) == Some(name));
            match table.column(name)? {
                Some(column) if !is_fixed => columns.push((slot, parameter, column)),
                None if spec.is_free(slot) => refuse!(
                    "{} has no column '{name}', which the model {} needs: add it, or pass --fix {name}=VALUE",
                    table.name,
                    spec.model.name
                ),
                _ => {}
            }
        }
        Ok(Self { fixed: spec.origin(), columns })
    }

    pub fn vector(&self, row: &Row) -> Result<Vector> {
        let mut vector = self.fixed;
        for &(slot, parameter, column) in &self.columns {
            vector[slot] = value(row, parameter, column)?;
        }
        Ok(vector)
    }

    /// As [`Self::vector`], with the empty cells that a table of fits has: a fixed parameter keeps its value, and
    /// what the choice rule ignores gets a stand-in. Also says whether no stand-in was needed.
    pub fn vector_with_gaps(&self, row: &Row, spec: &Spec) -> Result<(Vector, bool)> {
        let (mut vector, mut complete) = (self.fixed, true);
        // The rule's slots come first, so they are known by the time that they are asked about.
        for &(slot, parameter, column) in &self.columns {
            if !row.is_missing(column) || (spec.is_free(slot) && !spec.is_idle(&vector, slot)) {
                vector[slot] = value(row, parameter, column)?;
            } else if spec.is_free(slot) {
                (vector[slot], complete) = (spec.scale(slot).values(1)[0], false);
            }
        }
        Ok((vector, complete))
    }

    /// Every row's vector.
    pub fn vectors(&self, table: &Table) -> Result<Vec<Vector>> {
        let (mut rows, mut vectors) = (table.rows(), Vec::new());
        while let Some(row) = rows.next_row()? {
            vectors.push(self.vector(&row)?);
        }
        if vectors.is_empty() {
            refuse!("{} has a header and no rows: add a row for each parameter vector", table.name);
        }
        Ok(vectors)
    }
}

fn value(row: &Row, parameter: &Parameter, column: usize) -> Result<f64> {
    parameter.check(row.number(column)?).map_err(|error| row.error(error))
}
