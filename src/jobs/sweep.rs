//! `sweep`: every point of a grid.

use std::sync::Arc;

use anyhow::{Context, Result};
use serde::Serialize;

use super::setup::Setup;
use super::study::Run;
use crate::data::Subject;
use crate::engine::{Case, Monitor, Precision, Score};
use crate::model::{Spec, named_value};
use crate::refuse;
use crate::sweep::{Chunks, Grid, Summary, parse_axis};

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
pub struct SweepOptions {
    /// An axis: NAME=LO:HI:N, NAME=LO:HI:N:log or NAME=V1,V2. Without one, a parameter of the choice rule is solved
    /// at every point, and any other gets 12 values across its bounds
    #[arg(long, value_name = "NAME=LO:HI:N[:log]")]
    pub grid: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub setup: Setup,
}

pub struct Sweep {
    pub run: Run,
    pub subjects: Vec<Subject>,
    /// One for each model.
    pub grids: Vec<Grid>,
    /// By subject, then by model.
    pub swept: Vec<Swept>,
}

/// One grid of one subject.
pub struct Swept {
    /// The best point, scored exactly.
    pub best: Score,
    pub summary: Summary,
}

pub fn sweep(options: &SweepOptions, monitor: Arc<dyn Monitor>) -> Result<Sweep> {
    let setup = &options.setup;
    setup.hardware.run(|| {
        let dataset = setup.read(&*monitor)?;
        let specs = setup.specs(&dataset.subjects)?;
        let grids = grids(&specs, options)?;
        grids.iter().for_each(|grid| monitor.note(&describe(grid, dataset.subjects.len())));
        let precision = Precision::GRID.unless(setup.exact);
        let work = |grid: &Grid, subject: &Subject| grid.cost() * subject.steps.len() as f64;
        let total: f64 = dataset.subjects.iter().flat_map(|subject| grids.iter().map(|grid| work(grid, subject))).sum();
        let engine = setup.hardware.engine(total, monitor.clone())?;

        let (mut swept, mut done) = (Vec::new(), 0.0);
        for subject in &dataset.subjects {
            let case = Case::new(subject, &setup.variant);
            for grid in &grids {
                let (chunks, mut summary) = (Chunks::new(grid, &case.series), Summary::empty(grid));
                for chunk in 0..chunks.count() {
                    summary.merge(&chunks.score(&engine, &case, chunk, precision, false)?.0);
                    done += work(grid, subject) / chunks.count() as f64;
                    monitor.progress(done / total);
                }
                swept.push(Swept { best: grid.rescore(&engine, &case, &summary.best)?, summary });
            }
        }
        let run = Run {
            approximations: precision.approximations(&specs),
            ..setup.record("sweep", options, &dataset, &engine)?
        };
        Ok(Sweep { run, subjects: dataset.subjects, grids, swept })
    })
}

/// Each model's grid. An axis goes to the models that have its parameter.
fn grids(specs: &[Spec], options: &SweepOptions) -> Result<Vec<Grid>> {
    let models: Vec<_> = specs.iter().map(|spec| spec.model).collect();
    let mut given = vec![Vec::new(); specs.len()];
    let constraints = &options.setup.constraints;
    for (index, text) in options.grid.iter().enumerate() {
        let (name, values) = named_value("--grid", text)?;
        let mut others = options.grid[..index].iter().chain(&constraints.fix).chain(&constraints.bounds);
        if others.any(|other| named_value("", other).is_ok_and(|(other, _)| other == name)) {
            refuse!("--grid {text}: another --grid, --fix or --bounds names {name} too; keep one of them");
        }
        let context = || format!("--grid {text}");
        for (model, slot) in Spec::having(&models, name).with_context(context)? {
            given[model].push((slot, parse_axis(specs[model].parameter(slot), values).with_context(context)?));
        }
    }
    specs.iter().zip(given).map(|(spec, given)| Grid::new(spec, given)).collect()
}

fn describe(grid: &Grid, subjects: usize) -> String {
    let axes: Vec<_> = grid.axes.iter().map(|axis| format!("{} {}", axis.values.len(), axis.parameter.name)).collect();
    let solved: Vec<_> = grid.spec.free_slots().map(|slot| grid.spec.parameter(slot).name).collect();
    let solved = if solved.is_empty() { String::new() } else { format!(", solving {} at each", solved.join(" and ")) };
    let axes = if axes.is_empty() { "no axis".into() } else { axes.join(" × ") };
    let each = if subjects == 1 { String::new() } else { format!(" for each of {subjects} subjects") };
    format!("Grid of {}: {} points ({axes}){each}{solved}", grid.spec.model.name, grid.points())
}
