//! A quick look at the simple models that a default fit leaves out.

use anyhow::Result;
use rayon::prelude::*;

use crate::data::{Subject, Task};
use crate::engine::{Case, Engine, Point, Precision, Score};
use crate::jobs::setup::{Setup, waves};
use crate::jobs::study::{Rival, SubjectFits};
use crate::model::catalogue::RIVALS;
use crate::model::file::HABITS;
use crate::model::{Purpose, Spec, Variant};
use crate::search::{Optimiser, Stepping, climb, spread_evenly};

pub const METHOD: &str = "Simple models of learning were also fitted, each by Newton's method from the best of a \
    coarse grid, to see whether any came near the best model.";

const GRID: usize = 128;
/// In nats. The doubt rests on whole ones.
const TOLERANCE: f64 = 0.05;

/// The rivals of a run's `fitted` models, with the same habits. Models that the user has named get none.
pub fn specs(setup: &Setup, fitted: &[Spec], subjects: &[Subject]) -> Result<Vec<Spec>> {
    let (catalogue, first) = (setup.catalogue()?, &fitted[0]);
    let names = match subjects[0].task {
        _ if !setup.model.is_empty() || setup.variant.timing => &[][..],
        Task::Draws { .. } => &[],
        // Beside one delta rule, more would not be cheap.
        _ if first.model.filters.is_empty() => &RIVALS[..1],
        _ => &RIVALS,
    };
    let spec = |name: &&str| {
        let mut spec = Spec::new(catalogue.find(name, subjects)?);
        for (habit, _) in HABITS {
            if let Some((slot, theirs)) = spec.model.slot(habit).zip(first.model.slot(habit))
                && first.bounds[theirs] != Spec::new(first.model.clone()).bounds[theirs]
            {
                spec.bounds[slot] = first.bounds[theirs];
            }
        }
        Ok(spec)
    };
    names.iter().map(spec).collect()
}

/// Gives each subject its best rival. A fuller search could only make that better.
pub fn add(engine: &Engine, specs: &[Spec], subjects: &[Subject], fits: &mut [SubjectFits]) -> Result<()> {
    let (engine, mut fits) = (engine.reference(), fits.iter_mut());
    // A side bias is found from 0 in a step or two, and the grid is better spent on the rest.
    let unbiased = |spec: &Spec| {
        spec.model.slot_for(Purpose::SideBias).map_or(spec.clone(), |slot| spec.with_fixed(slot, spec.origin()[slot]))
    };
    let grids: Vec<Vec<_>> = specs.iter().map(|spec| spread_evenly(&unbiased(spec), GRID).collect()).collect();
    for wave in waves(subjects, super::WAVE_STEPS).into_iter().filter(|_| !specs.is_empty()) {
        let cases: Vec<Case> = wave.par_iter().map(|subject| Case::new(subject, &Variant::default())).collect();
        let pairs = || cases.iter().flat_map(|case| specs.iter().map(move |spec| (case, spec)));
        let points = pairs().zip(grids.iter().cycle()).flat_map(|((case, spec), grid)| {
            grid.iter().map(move |vector| Point { case, spec, vector: vector.clone(), solve: false })
        });
        let scores = engine.score(&Vec::from_iter(points), Precision { allows_f32: true, ..Precision::SEARCH })?;
        let best = |scores: &[Score]| scores.iter().max_by(|a, b| a.loglik.total_cmp(&b.loglik)).cloned();
        let starts = pairs().zip(scores.chunks(GRID).filter_map(best));
        let mut optimisers: Vec<_> = starts.map(|((case, spec), start)| Optimiser::new(case, spec, start)).collect();
        climb(&engine, &mut Vec::from_iter(&mut optimisers), Stepping::new(&engine, Precision::SEARCH, TOLERANCE))?;
        for (optimisers, fits) in optimisers.chunks(specs.len()).zip(&mut fits) {
            let rival = |(optimiser, spec): (&Optimiser, &Spec)| Rival {
                model: spec.model.name.clone(),
                k: spec.free_slots().count(),
                loglik: optimiser.best.loglik,
            };
            let rivals = optimisers.iter().zip(specs).map(rival).filter(|rival| rival.loglik.is_finite());
            fits.rival = rivals.min_by(|one, other| one.aic().total_cmp(&other.aic()));
        }
    }
    Ok(())
}
