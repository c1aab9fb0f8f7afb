//! Finds each model's best parameters: a grid, then Newton's method from several basins, for all subjects at once.

mod climb;
mod grid;
mod multistart;
mod plan;
mod screen;
mod step;
mod strong_priors;

use anyhow::Result;
pub use climb::{Optimiser, Stepping, climb};
pub use grid::spread_evenly;
use rayon::prelude::*;

use self::multistart::Multistart;
use self::plan::Plan;
use crate::engine::{Case, Engine, Lattice, Precision, Score};
use crate::model::{Resolution, Spec, Vector};

/// More than any plan has, so that no two hops take the same points.
const HOPS_A_ROUND: usize = 8;
/// Later rounds follow their optimisers for longer, up to this many times.
const MOST_PATIENCE: usize = 3;
/// The gain under which an optimiser has arrived, while searching and in the end.
const RACE_TOLERANCE: f64 = 5e-3;
const POLISH_TOLERANCE: f64 = 2e-4;
/// Optimisers this close to the lead may yet take it in f64.
const CLOSE_TO_LEAD: f64 = 0.3;
/// A point must beat an optimum by this much to be taken for another one, and not for rounding.
pub const BETTER: f64 = 0.03;
/// Points that are in memory at once, where one subject's are fewer.
const POINTS_AT_ONCE: usize = 1 << 18;

#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub exact: bool,
    /// How often the search is made, each time from new grids.
    pub effort: usize,
}

/// The optima of one model for one subject, best first. Their scores are close, not exact.
pub type Optima = Vec<Score>;

/// Whether `vector` lies strictly within each bound on which the two specs differ, in both of them.
fn is_untouched(vector: &Vector, one: &Spec, other: &Spec) -> bool {
    one.bounds.iter().zip(&other.bounds).zip(vector).all(|((one, other), &value)| {
        (one[0] == other[0] || value > one[0].max(other[0])) && (one[1] == other[1] || value < one[1].min(other[1]))
    })
}

impl Search {
    pub fn precision(&self) -> Precision {
        Precision::SEARCH.unless(self.exact)
    }

    fn draft(&self) -> Precision {
        Precision { resolution: Resolution::Draft, ..Precision::SEARCH }.unless(self.exact)
    }

    /// Rough seconds of one core for a subject.
    pub fn cost(&self, case: &Case, specs: &[Spec]) -> f64 {
        let nanoseconds = |spec: &Spec| {
            let Plan { twice, least_hops, .. } = Plan::of(spec).suited_to(case);
            let rounds = self.effort * (1 + usize::from(twice)) * (1 + least_hops / 4);
            let points = (rounds * (grid::first(spec, 0).len() + 150 * spec.searched_slots().len().pow(2))) as f64;
            let filters = spec.model.experts().map(|expert| {
                let shared = expert.is_interpolated() && !self.exact;
                expert.cost(&case.series, self.precision().resolution) * if shared { 10.0 } else { points / 4.0 }
            });
            spec.model.cost() * points + filters.sum::<f64>()
        };
        specs.iter().map(nanoseconds).sum::<f64>() * case.series.steps.len() as f64 * 1e-9
    }

    /// The optima of each spec, for each case. `progress` is told the share that is done.
    ///
    /// A round does not depend on how many follow it, so more effort is never worse.
    pub fn run(
        &self,
        engine: &Engine,
        cases: &[Case],
        specs: &[Spec],
        progress: &dyn Fn(f64),
    ) -> Result<Vec<Vec<Optima>>> {
        let mut optima = vec![vec![Optima::new(); specs.len()]; cases.len()];
        let (all, hard) =
            (Vec::from_iter(0..specs.len()), Vec::from_iter((0..specs.len()).filter(|&at| Plan::of(&specs[at]).twice)));
        let rounds = Vec::from_iter(
            (0..2 * self.effort).zip([all, hard].into_iter().cycle()).filter(|(_, own)| !own.is_empty()),
        );
        for (done, (round, places)) in rounds.iter().enumerate() {
            let progress = |share: f64| progress((done as f64 + share) / rounds.len() as f64);
            let own = Vec::from_iter(places.iter().map(|&at| specs[at].clone()));
            let is_due = |&case: &usize| {
                let repeats = |&at: &usize| Plan::of(&specs[at]).suited_to(&cases[case]).repeats(&optima[case][at]);
                round % 2 == 0 || places.iter().any(repeats)
            };
            let due = Vec::from_iter((0..cases.len()).filter(is_due));
            let found =
                self.round(engine, &Vec::from_iter(due.iter().map(|&case| &cases[case])), &own, *round, &progress)?;
            for (index, found) in found.into_iter().enumerate() {
                let known = &mut optima[due[index / places.len()]][places[index % places.len()]];
                // Only a round's first optimum is sure to have been finished, so only that may take the lead.
                let leads = known.first().is_none_or(|best| found[0].loglik > best.loglik);
                *known = if leads { [found, known.clone()] } else { [known.clone(), found] }.concat();
                known[1..].sort_by(|one, other| other.loglik.total_cmp(&one.loglik));
            }
        }
        Ok(optima)
    }

    /// Grids follow the bounds, so the default ones are always searched first. What is found there stands, unless
    /// another bound touches it or lets in a better point.
    fn round(
        &self,
        engine: &Engine,
        cases: &[&Case],
        specs: &[Spec],
        round: usize,
        progress: &dyn Fn(f64),
    ) -> Result<Vec<Optima>> {
        let defaults: Vec<Spec> = specs.iter().map(Spec::with_default_bounds).collect();
        let changed: Vec<usize> = (0..specs.len()).filter(|&at| specs[at].bounds != defaults[at].bounds).collect();
        let part = if changed.is_empty() { 1.0 } else { 0.5 };
        let nested = self.of_nested(engine, cases, &defaults, round)?;
        let mut optima = self
            .multistart(engine, (cases, &defaults), &Vec::from_iter(&nested), round, &|share| progress(part * share))?;
        if !changed.is_empty() {
            let bounded: Vec<Spec> = changed.iter().map(|&at| specs[at].clone()).collect();
            let places = || (0..cases.len()).flat_map(|case| changed.iter().map(move |&at| (case, at)));
            let starts: Vec<&Optima> = places().map(|(case, at)| &optima[case * specs.len() + at]).collect();
            let found =
                self.multistart(engine, (cases, &bounded), &starts, round, &|share| progress(0.5 + share / 2.0))?;
            for ((case, at), found) in places().zip(found) {
                let known = &mut optima[case * specs.len() + at];
                let stands = |optimum: &Score| is_untouched(&optimum.vector, &defaults[at], &specs[at]);
                if stands(&known[0]) && found[0].loglik <= known[0].loglik + BETTER {
                    known.retain(stands);
                } else {
                    *known = found;
                }
            }
        }
        Ok(optima)
    }

    /// For each case and spec, the optima of the simpler model that it extends, if any. That search is cheaper,
    /// and starting from its results no extension can fit worse.
    fn of_nested(&self, engine: &Engine, cases: &[&Case], specs: &[Spec], round: usize) -> Result<Vec<Optima>> {
        let nested = |spec: &Spec| {
            let mut inner = Spec::new(spec.model.file()?.nested.clone()?);
            for (bounds, parameter) in inner.bounds.iter_mut().zip(inner.model.parameters()) {
                *bounds = spec.model.slots(&parameter.name).next().map_or(*bounds, |slot| spec.bounds[slot]);
            }
            Some(inner)
        };
        let nested: Vec<Option<Spec>> = specs.iter().map(nested).collect();
        let inner: Vec<Spec> = nested.iter().flatten().cloned().collect();
        if inner.is_empty() {
            return Ok(Vec::new());
        }
        let mut found = self.multistart(engine, (cases, &inner), &[], round, &|_| {})?.into_iter();
        let starts = cases.iter().flat_map(|_| specs.iter().zip(&nested)).map(|(spec, inner)| {
            let Some(inner) = inner else { return Vec::new() };
            let extend =
                |optimum: Score| Score { vector: spec.taking(spec.origin(), inner, &optimum.vector), ..optimum };
            found.next().into_iter().flatten().map(extend).collect()
        });
        Ok(starts.collect())
    }

    /// The optima by case and then by spec. `starts` is empty, or has more points for each to start from.
    fn multistart(
        &self,
        engine: &Engine,
        (cases, specs): (&[&Case], &[Spec]),
        starts: &[&Optima],
        round: usize,
        progress: &dyn Fn(f64),
    ) -> Result<Vec<Optima>> {
        let (patience, screening) =
            (MOST_PATIENCE.min(round + 1), Precision { allows_f32: !self.exact, ..self.draft() });
        let mut searches: Vec<Multistart> =
            cases.iter().flat_map(|case| specs.iter().map(|spec| Multistart::new(case, spec))).collect();
        for (search, starts) in searches.iter_mut().zip(starts) {
            let points = search.points(starts.iter().map(|start| search.spec.clamp(start.vector.clone())));
            let scores = engine.score(&points, self.draft())?;
            search.optimisers = scores.into_iter().map(|start| search.optimiser(start)).collect();
        }
        let grids: Vec<Vec<_>> = specs.iter().map(|spec| grid::first(spec, round).collect()).collect();
        let at_once = specs.len() * (POINTS_AT_ONCE / grids.iter().map(Vec::len).sum::<usize>()).max(1);
        let parts = searches.len().div_ceil(at_once);
        for (part, searches) in searches.chunks_mut(at_once).enumerate() {
            let points = searches
                .par_iter()
                .enumerate()
                .map(|(index, search)| search.points(grids[index % specs.len()].iter().cloned()));
            let points = points.collect();
            screen::recruit(engine, screening, searches, points, |plan| std::slice::from_ref(&plan.from_first_grid))?;
            progress(0.45 * (part + 1) as f64 / parts as f64);
        }
        self.race(engine, &mut searches, patience)?;
        let hops = searches.iter().map(|search| search.plan.most_hops()).max().unwrap_or(0);
        for hop in 0..hops {
            progress(0.45 + 0.5 * hop as f64 / hops as f64);
            for searches in searches.chunks_mut(at_once) {
                let candidates = searches.par_chunks(specs.len()).flat_map_iter(|rivals| {
                    rivals.iter().flat_map(|search| search.candidates(rivals, hop, round * HOPS_A_ROUND + hop))
                });
                let candidates = candidates.collect();
                searches.iter_mut().for_each(|search| search.before_hop = search.best().loglik);
                screen::recruit(engine, screening, searches, candidates, |plan| &plan.from_hop)?;
            }
            self.race(engine, &mut searches, patience)?;
        }
        self.polish(&engine.reference(), searches)
    }

    /// Climbs until each optimiser has arrived or been stopped.
    fn race(&self, engine: &Engine, searches: &mut [Multistart], patience: usize) -> Result<()> {
        let stepping = Stepping::new(engine, self.draft(), RACE_TOLERANCE);
        loop {
            let mut racing: Vec<_> =
                searches.iter_mut().filter(|search| search.optimisers.iter().any(Optimiser::is_climbing)).collect();
            if racing.is_empty() {
                return Ok(());
            }
            let optimisers =
                racing.iter_mut().flat_map(|search| &mut search.optimisers).filter(|one| one.is_climbing());
            stepping.step(engine, &mut optimisers.collect::<Vec<_>>())?;
            racing.into_par_iter().for_each(|search| search.cull(patience));
        }
    }

    /// Finishes the leading optimisers in f64, on a finer lattice.
    fn polish(&self, reference: &Engine, mut searches: Vec<Multistart>) -> Result<Vec<Optima>> {
        // Drafts may have put close optima in the wrong order.
        searches.iter_mut().for_each(Multistart::drop_abandoned);
        let points = searches
            .iter()
            .flat_map(|search| search.points(search.optimisers.iter().map(|one| one.best.vector.clone())));
        let mut scores = reference.score(&Vec::from_iter(points), self.precision())?.into_iter();
        let (mut leaders, mut runners_up) = (Vec::new(), Vec::new());
        for search in &mut searches {
            for (optimiser, score) in search.optimisers.iter_mut().zip(&mut scores) {
                optimiser.best = Score { converged: optimiser.best.converged, ..score };
            }
            search.cull(MOST_PATIENCE);
            let is_close = |optimiser: &&Optimiser| optimiser.best.loglik >= search.best().loglik - CLOSE_TO_LEAD;
            let close = search.optimisers.iter().take(search.plan.finished).take_while(is_close).count();
            runners_up.push(search.optimisers.split_off(close));
            for optimiser in &mut search.optimisers {
                *optimiser = Optimiser::new(search.case, search.spec, optimiser.best.clone());
                leaders.push(optimiser);
            }
        }
        let precision = Precision { lattice: Lattice::Halved(1), ..Precision::SEARCH }.unless(self.exact);
        climb(reference, &mut leaders, Stepping::new(reference, precision, POLISH_TOLERANCE))?;
        let optima = |(mut search, runners_up): (Multistart, Vec<Optimiser>)| {
            search.cull(1);
            let arrived = search.optimisers[1..].iter().chain(&runners_up).filter(|optimiser| optimiser.best.converged);
            search.optimisers[..1].iter().chain(arrived).map(|optimiser| optimiser.best.clone()).collect()
        };
        Ok(searches.into_iter().zip(runners_up).map(optima).collect())
    }
}
