//! What `models` prints.

use super::Table;
use crate::model::Parameter;
use crate::model::catalogue::{MODELS, forms};
use crate::row;

pub fn models() -> Table {
    let mut table = Table::new(["model", "free parameters", "summary"]);
    for model in MODELS {
        let free: Vec<_> = model
            .parameters()
            .filter(|parameter| parameter.fixed_at.is_none())
            .map(|parameter| parameter.name)
            .collect();
        table.push(row![model.name, free.join(" "), model.summary]);
    }
    table
}

pub fn parameters() -> Table {
    let mut table = Table::new(["parameter", "low", "high", "unless freed", "valid values", "meaning"]);
    let mut listed: Vec<&Parameter> = Vec::new();
    for parameter in forms().flat_map(|model| model.parameters()) {
        if listed.iter().all(|known| known.name != parameter.name) {
            listed.push(parameter);
            let Parameter { name, meaning, unit, bounds: [low, high], fixed_at, .. } = *parameter;
            let meaning = if unit.is_empty() { meaning.into() } else { format!("{meaning}, {unit}") };
            table.push(row![name, low, high, fixed_at, parameter.valid_values(), meaning]);
        }
    }
    table
}
