//! Finds each model's best parameters: a grid, then Newton's method from several basins, for all subjects at once.

mod climb;
mod grid;
mod step;

use anyhow::Result;
pub use climb::{Climber, Climbing, climb};
use rayon::prelude::*;

use crate::engine::{Case, Engine, Lattice, Point, Precision, Score};
use crate::model::{Resolution, Spec};

pub fn knob(name: &str, default: f64) -> f64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

#[derive(Clone, Copy, Debug)]
pub struct Search {
    pub exact: bool,
    /// Multiplies the size of the grid and the number of starts.
    pub effort: usize,
}

/// The optima of one model for one subject, best first. Their scores are close, not exact.
pub type Optima = Vec<Score>;

/// The climbers of one model for one subject.
struct Team<'a> {
    case: &'a Case,
    spec: &'a Spec,
    climbers: Vec<Climber<'a>>,
}

impl Search {
    pub fn precision(&self) -> Precision {
        Precision::SEARCH.unless(self.exact)
    }

    /// Rough seconds of one core for a subject.
    pub fn cost(&self, case: &Case, specs: &[Spec]) -> f64 {
        let nanoseconds = |spec: &Spec| {
            let points = (grid::size(spec, self.effort) + 200 * spec.searched_slots().len().pow(2)) as f64;
            let filters = spec.model.experts.iter().map(|expert| {
                let shared = expert.is_interpolated() && !self.exact;
                expert.cost(&case.series, self.precision().resolution) * if shared { 10.0 } else { points / 3.0 }
            });
            2.0 * points + filters.sum::<f64>()
        };
        specs.iter().map(nanoseconds).sum::<f64>() * case.series.steps.len() as f64 * 1e-9
    }

    /// The optima of each spec, for each case. `progress` is told the share that is done.
    pub fn run(
        &self,
        engine: &Engine,
        cases: &[Case],
        specs: &[Spec],
        progress: &dyn Fn(f64),
    ) -> Result<Vec<Vec<Optima>>> {
        let mut teams = self.screen(engine, cases, specs)?;
        progress(0.4);
        let climbing = Climbing::new(engine, self.precision(), knob("TOL", 3e-3));
        self.race(engine, &mut teams, climbing)?;
        progress(0.75);
        for _ in 0..knob("HOPS", 2.0) as usize {
            self.hop(engine, &mut teams, specs.len())?;
            self.race(engine, &mut teams, climbing)?;
        }
        progress(0.9);
        let optima = self.polish(&engine.reference(), teams)?;
        Ok(optima.chunks(specs.len()).map(<[Optima]>::to_vec).collect())
    }

    /// Scores the grid, and starts a climber in each of its best basins.
    fn screen<'a>(&self, engine: &Engine, cases: &'a [Case], specs: &'a [Spec]) -> Result<Vec<Team<'a>>> {
        const POINTS_AT_ONCE: usize = 1 << 19;
        let grids: Vec<_> = specs.iter().map(|spec| grid::vectors(spec, self.effort)).collect();
        let per_case: usize = grids.iter().map(Vec::len).sum();
        // Only the order of the grid's points matters, so their solutions may be rough.
        let precision = Precision { tolerance: knob("ROUGH", 5.0), ..self.precision() };
        let mut teams = Vec::new();
        for cases in cases.chunks((POINTS_AT_ONCE / per_case).max(1)) {
            let pairs: Vec<_> = cases
                .iter()
                .flat_map(|case| specs.iter().zip(&grids).map(move |(spec, grid)| (case, spec, grid)))
                .collect();
            let points = pairs.iter().flat_map(|&(case, spec, grid)| {
                grid.iter().map(move |&vector| Point { case, spec, vector, solve: true })
            });
            let scores = engine.score(&points.collect::<Vec<_>>(), precision)?;
            let parts = split(&scores, pairs.iter().map(|(.., grid)| grid.len()));
            teams.par_extend(pairs.par_iter().zip(parts).map(|(&(case, spec, _), scores)| {
                let mut team = Team { case, spec, climbers: Vec::new() };
                let dimensions = spec.searched_slots().len();
                team.recruit(
                    scores,
                    (knob("STARTS", 4.0) * (self.effort * dimensions) as f64).max(1.0) as usize,
                    f64::INFINITY,
                );
                team
            }));
        }
        Ok(teams)
    }

    /// Climbs until each climber has arrived, fallen behind for good, or met a better one.
    fn race(&self, engine: &Engine, teams: &mut [Team], climbing: Climbing) -> Result<()> {
        loop {
            let mut climbers: Vec<_> =
                teams.iter_mut().flat_map(|team| &mut team.climbers).filter(|one| one.is_climbing()).collect();
            if climbers.is_empty() {
                return Ok(());
            }
            climbing.step(engine, &mut climbers)?;
            teams.par_iter_mut().for_each(|team| team.cull(self.effort));
        }
    }

    /// Looks for better basins along each axis through a team's best point, and at other models' best points.
    fn hop(&self, engine: &Engine, teams: &mut [Team], models: usize) -> Result<()> {
        let candidates = teams.par_chunks(models).flat_map_iter(|rivals| {
            rivals.iter().map(move |team| {
                let mut vectors = grid::axes(team.spec, &team.climbers[0].best.vector, self.effort);
                for rival in rivals.iter().filter(|rival| !std::ptr::eq(*rival, team)) {
                    let borrowed =
                        rival.climbers.iter().take(knob("BORROW", 3.0) as usize).map(|climber| &climber.best.vector);
                    vectors.extend(
                        borrowed.map(|vector| {
                            grid::translate(rival.spec, vector, team.spec, &team.climbers[0].best.vector)
                        }),
                    );
                }
                vectors
                    .into_iter()
                    .map(|vector| Point { case: team.case, spec: team.spec, vector, solve: true })
                    .collect::<Vec<_>>()
            })
        });
        let candidates: Vec<Vec<Point>> = candidates.collect();
        let scores = engine.score(&candidates.concat(), Precision { tolerance: 0.1, ..self.precision() })?;
        let parts = split(&scores, candidates.iter().map(Vec::len));
        teams.par_iter_mut().zip(parts).for_each(|(team, scores)| {
            team.recruit(scores, knob("HOPSTARTS", 4.0) as usize * self.effort, knob("HOPGAP", 1e9))
        });
        Ok(())
    }

    /// Finishes the leading climbers in f64, on a finer lattice.
    fn polish(&self, reference: &Engine, mut teams: Vec<Team>) -> Result<Vec<Optima>> {
        let resolution = if knob("FINE", 0.0) > 0.0 { Resolution::Fine } else { Resolution::Coarse };
        let precision =
            Precision { lattice: Lattice::Halved(knob("HALVE", 1.0) as u32), resolution, ..Precision::SEARCH }
                .unless(self.exact);
        let mut leaders = Vec::new();
        for Team { case, spec, climbers } in &mut teams {
            let lead = climbers[0].best.loglik;
            for climber in climbers
                .iter_mut()
                .take(2 * self.effort)
                .take_while(|climber| climber.best.loglik > lead - knob("PGAP", 0.2))
            {
                *climber = Climber::new(case, spec, climber.best);
                leaders.push(climber);
            }
        }
        climb(reference, &mut leaders, Climbing::new(reference, precision, knob("PTOL", 2e-4)))?;
        let optima = |mut team: Team| {
            team.cull(self.effort);
            team.climbers
                .iter()
                .enumerate()
                .filter(|(rank, climber)| *rank == 0 || climber.best.converged)
                .map(|(_, climber)| climber.best)
                .collect()
        };
        Ok(teams.into_iter().map(optima).collect())
    }
}

impl Team<'_> {
    /// Starts up to `count` climbers at the best of `scores` that lie apart from each other and from all before them.
    fn recruit(&mut self, scores: &[Score], count: usize, gap: f64) {
        let mut ranked: Vec<&Score> = scores.iter().collect();
        ranked.sort_by(|one, other| other.loglik.total_cmp(&one.loglik));
        let wanted = self.climbers.len() + count;
        let apart = knob("APART", 3.0);
        let lead = self.climbers.first().map_or(f64::MIN, |climber| climber.best.loglik);
        for score in ranked.into_iter().take(50 * count) {
            if self.climbers.len() == wanted || score.loglik < lead - gap {
                break;
            }
            let recruit = Climber::new(self.case, self.spec, *score);
            let is_known = |climber: &Climber| {
                climber.has_been_within(apart, &recruit) && climber.best.loglik >= score.loglik - 0.01
            };
            if !self.climbers.iter().any(is_known) {
                self.climbers.push(recruit);
            }
        }
    }

    /// Sorts the climbers, best first, and stops those that are not worth following.
    fn cull(&mut self, effort: usize) {
        self.climbers.sort_by(|one, other| other.best.loglik.total_cmp(&one.best.loglik));
        let lead = self.climbers[0].best.loglik;
        let (same, hope) = (knob("SAME", 0.7) / effort as f64, knob("HOPE", 10.0) * effort as f64);
        let grace = knob("GRACE", 2.0) as usize * effort;
        for rank in 1..self.climbers.len() {
            let (better, rest) = self.climbers.split_at_mut(rank);
            let climber = &mut rest[0];
            let hopeless = climber.rounds >= grace && climber.best.loglik + hope * climber.recent_gain < lead;
            if (climber.is_climbing() && hopeless) || better.iter().any(|better| better.distance(climber) < same) {
                climber.abandon();
            }
        }
    }
}

/// Consecutive parts of these lengths.
fn split<T>(mut all: &[T], lengths: impl Iterator<Item = usize>) -> Vec<&[T]> {
    lengths.map(|length| all.split_off(..length).expect("the lengths sum to the whole")).collect()
}
