//! `score`: the log-likelihood of given parameter vectors.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::setup::{Setup, waves};
use super::study::Run;
use super::vectors::VectorColumns;
use crate::data::Subject;
use crate::data::read::Table;
use crate::engine::{Case, Load, Monitor, Point, Precision, distinct_traces};
use crate::model::{Resolution, Series, Spec, Vector};

/// A job that the exact filters finish in this many seconds of one core uses no approximation.
const EXACT_SECONDS: f64 = 0.5;
/// About as many filters as a lattice needs.
const LATTICE_NODES: usize = 150;
/// Points that are scored between two reports of progress, on the CPU and on a GPU.
const POINTS_AT_ONCE: [usize; 2] = [1 << 15, 1 << 17];

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
pub struct ScoreOptions {
    /// A table with a column for each parameter and a row for each vector
    #[arg(long, value_name = "FILE")]
    pub vectors: PathBuf,
    #[command(flatten)]
    #[serde(flatten)]
    pub setup: Setup,
}

pub struct Scores {
    pub run: Run,
    pub subjects: Vec<Subject>,
    pub models: Vec<&'static str>,
    pub vectors: usize,
    /// By subject, then by model, then by vector.
    pub logliks: Vec<f64>,
}

pub fn score(options: &ScoreOptions, monitor: Arc<dyn Monitor>) -> Result<Scores> {
    score_table(options, &Table::open(&options.vectors)?, monitor)
}

/// As [`score`], with the vectors already open.
pub fn score_table(options: &ScoreOptions, table: &Table, monitor: Arc<dyn Monitor>) -> Result<Scores> {
    let setup = &options.setup;
    setup.hardware.run(|| {
        let mut dataset = setup.read(&*monitor)?;
        dataset.inputs.extend(table.input.clone());
        let specs = setup.specs(&dataset.subjects)?;
        let vectors =
            specs.iter().map(|spec| VectorColumns::new(table, spec, &setup.constraints.fix)?.vectors(table, spec));
        let vectors = vectors.collect::<Result<Vec<_>>>()?;
        let (precision, seconds) = plan(setup, &dataset.subjects, &specs, &vectors);
        let engine = setup.hardware.engine(Load::new(seconds, &specs), monitor.clone())?;

        let (count, per_subject) = (vectors[0].len(), specs.len() * vectors[0].len());
        let mut logliks = vec![0.0; dataset.subjects.len() * per_subject];
        let (mut first, at_once) = (0, POINTS_AT_ONCE[usize::from(engine.is_gpu())]);
        for wave in waves(&dataset.subjects, 30_000) {
            let cases: Vec<Case> = wave.iter().map(|subject| Case::new(subject, &setup.variant)).collect();
            // A vector's models go together, since they may share its traces.
            let place = |index: usize| (index / per_subject, index % specs.len(), index % per_subject / specs.len());
            let total = wave.len() * per_subject;
            for start in (0..total).step_by(at_once) {
                let indices = start..total.min(start + at_once);
                let point = |(case, model, vector): (usize, usize, usize)| Point {
                    case: &cases[case],
                    spec: &specs[model],
                    vector: vectors[model][vector],
                    solve: false,
                };
                let scores = engine
                    .score(&indices.clone().into_par_iter().map(place).map(point).collect::<Vec<_>>(), precision)?;
                for ((case, model, vector), score) in indices.map(place).zip(&scores) {
                    logliks[first + case * per_subject + model * count + vector] = score.loglik;
                }
                monitor.progress((first + start + scores.len()) as f64 / logliks.len() as f64);
            }
            first += total;
        }
        let run = Run {
            approximations: precision.approximations(&specs),
            ..setup.record("score", options, &dataset, &engine)?
        };
        let models = specs.iter().map(|spec| spec.model.name).collect();
        Ok(Scores { run, subjects: dataset.subjects, models, vectors: count, logliks })
    })
}

/// The cheapest precision that is worth its error, and the seconds of one core that it takes.
fn plan(setup: &Setup, subjects: &[Subject], specs: &[Spec], vectors: &[Vec<Vector>]) -> (Precision, f64) {
    let longest = subjects.iter().max_by_key(|subject| subject.steps.len()).expect("a data set has subjects");
    let series = Series::new(longest, &setup.variant);
    let steps: usize = subjects.iter().map(|subject| subject.steps.len()).sum();
    // Each expert once, with the number of its distinct vectors.
    let mut experts = Vec::new();
    for (spec, vectors) in specs.iter().zip(vectors) {
        for (index, expert) in spec.model.experts.iter().enumerate() {
            if experts.iter().all(|(known, _): &(&&dyn crate::model::Expert, usize)| known.name() != expert.name()) {
                experts.push((expert, distinct_traces(spec, index, vectors)));
            }
        }
    }
    let seconds = |resolution: Resolution, most_interpolated: usize| {
        let filters = experts.iter().map(|&(expert, distinct)| {
            expert.cost(&series, resolution)
                * if expert.is_interpolated() { distinct.min(most_interpolated) } else { distinct } as f64
        });
        (filters.sum::<f64>() + (2 * specs.len() * vectors[0].len()) as f64) * steps as f64 * 1e-9
    };
    let exact = seconds(Resolution::Exact, usize::MAX);
    if setup.exact || exact < EXACT_SECONDS {
        return (Precision::EXACT, exact);
    }
    let scattered = experts.iter().any(|&(expert, distinct)| expert.is_interpolated() && distinct > LATTICE_NODES);
    (if scattered { Precision::SCATTERED } else { Precision::GRID }, seconds(Resolution::Fine, LATTICE_NODES))
}
