//! Profile likelihoods and their 95% intervals, for all fits, parameters and sides at once.
//!
//! A probe holds one parameter at a value and climbs in the others. Each round, every [`Side`] that is not settled
//! names its next probe from all that is known of its fit, so what one profile finds serves the others.

mod map;
mod probe;
mod side;

use anyhow::Result;
use rayon::prelude::*;

pub use self::map::profile_map;
use self::probe::{Mark, Probe};
use self::side::{SAME, Side};
use super::influence::Influence;
use crate::engine::{Case, Engine, Lattice, Point, Precision, Score};
use crate::model::Spec;
use crate::search::{BETTER, Optima, Optimiser, Search, Stepping, climb};

/// Half the 95th percentile of χ² with one degree of freedom.
pub const DROP: f64 = 1.920729410347062;
/// The same with two degrees of freedom, for a region of two parameters.
pub const JOINT_DROP: f64 = 2.995732273553991;

/// Those with one to six degrees of freedom.
const DROPS: [f64; 6] = [DROP, JOINT_DROP, 3.907363951625589, 4.743864518390577, 5.535248846758176, 6.295793621871989];
/// The most undetermined parameters that count towards the degrees of freedom.
const MOST_UNDETERMINED: usize = 3;
/// A parameter whose known values within the drop span less than this on its search scale only lies on its bound.
const LEAST_SPAN: f64 = 2.0;
/// One whose profile falls by less than this does nothing at all.
const LEAST_FALL: f64 = 0.02;

/// The most steps of one climb, and the most rounds in which one side probes.
const MOST_STEPS: usize = 12;
const MOST_TURNS: usize = 24;
/// How often a fit may move to a better point before its profiles stop looking for more.
const MOST_MOVES: usize = 6;

/// One model's optima for one subject, and what is known of the likelihood around them.
pub struct Survey<'a> {
    pub case: &'a Case,
    pub spec: &'a Spec,
    /// Best first. Profiling adds any better one that it finds.
    pub optima: Optima,
    pub influence: Influence,
    /// Every point that has been climbed to, scored alike. Empty until [`profile`] has run.
    marks: Vec<Mark>,
    /// The log-likelihood of the first optimum among the marks.
    summit: f64,
    moves: usize,
    /// The slots that are undetermined, as far as the marks show.
    open: Vec<usize>,
    /// In how many rounds each side of each slot has probed since the last move.
    turns: Vec<[usize; 2]>,
}

/// One parameter's profile.
pub struct Curve {
    pub slot: usize,
    /// Values, and how far the profile has fallen at each, in order of value.
    pub points: Vec<(f64, f64)>,
    /// How far it has fallen at the interval's ends.
    pub drop: f64,
    /// What went into that: see [`Survey::undetermined`], [`Survey::is_rugged`] and [`Influence::widening`].
    pub undetermined: usize,
    pub is_rugged: bool,
    pub widening: f64,
    /// The least and greatest value within `drop`, unless that is the bound.
    pub ends: [Option<f64>; 2],
    /// Whether it stays within the drop from bound to bound, even without the widening.
    pub is_flat: bool,
}

impl<'a> Survey<'a> {
    pub fn new(case: &'a Case, spec: &'a Spec, optima: Optima, search: &Search) -> Self {
        let influence = Influence::new(case, spec, &optima[0].vector, search.precision().resolution);
        Self {
            case,
            spec,
            optima,
            influence,
            marks: Vec::new(),
            summit: 0.0,
            moves: 0,
            open: Vec::new(),
            turns: vec![[0; 2]; spec.bounds.len()],
        }
    }

    /// The profile of each parameter that means something at the optimum; none before [`profile`] has run.
    pub fn curves(&self) -> Vec<Curve> {
        let curve = |slot: usize| {
            let sides = [0, 1].map(|end| Side::new(self, slot, end));
            let (points, ends) = (sides[1].points(), sides.each_ref().map(Side::end));
            let (drop, widening) = (self.drop(&[slot]), self.influence.widening(slot));
            let is_flat = sides.iter().all(Side::reaches_its_bound) && points.iter().all(|&(_, fall)| fall <= drop);
            Curve {
                slot,
                points,
                drop: drop * widening,
                undetermined: self.undetermined(&[slot]),
                is_rugged: self.is_rugged(&[slot]),
                widening,
                ends,
                is_flat,
            }
        };
        if self.marks.is_empty() { Vec::new() } else { self.slots().map(curve).collect() }
    }

    /// How far the profile of one or two `held` slots falls at the edge of their 95% region, if residuals are independent.
    ///
    /// χ² has a degree of freedom for each of them only if the data determine the rest. A parameter that they do not can
    /// be tuned to noise in one basin and not in another, which is worth about one more (compare Davies 1987).
    pub fn drop(&self, held: &[usize]) -> f64 {
        DROPS[held.len() + self.undetermined(held) + usize::from(self.is_rugged(held)) - 1]
    }

    /// Whether the optimum is the best of many narrow peaks in the `held` slots. Noise has then had a further choice,
    /// which it lacks at other values of them.
    pub fn is_rugged(&self, held: &[usize]) -> bool {
        let (model, optimum) = (&self.spec.model, &self.optima[0].vector);
        model.filters.iter().enumerate().any(|(call, (expert, slots))| {
            held.iter().any(|slot| slots.contains(slot)) && expert.is_rugged(&model.filter_settings(call, optimum))
        })
    }

    /// How many other parameters have a plain interval that runs far and into a bound.
    pub fn undetermined(&self, held: &[usize]) -> usize {
        self.open.iter().filter(|slot| !held.contains(slot)).count().min(MOST_UNDETERMINED)
    }

    fn find_open(&mut self) {
        let fall = |mark: &Mark| self.summit - mark.score.loglik;
        let is_open = |&slot: &usize| {
            let near = self.marks.iter().filter(|mark| fall(mark) <= DROP * self.influence.widening(slot));
            let values = near.map(|mark| mark.score.vector[slot]);
            let ends = [values.clone().fold(f64::MAX, f64::min), values.fold(f64::MIN, f64::max)];
            let scale = self.spec.search_scale(slot);
            let [low, high] = ends.map(|end| scale.position(end));
            (low < SAME || high > scale.length() - SAME)
                && high - low > LEAST_SPAN
                && self.marks.iter().any(|mark| mark.held == Some(slot) && fall(mark) > LEAST_FALL)
        };
        self.open = self.slots().filter(is_open).collect();
    }

    fn slots(&self) -> impl Iterator<Item = usize> {
        self.spec.free_slots().filter(|&slot| !self.spec.is_idle(&self.optima[0].vector, slot))
    }

    fn highest(&self) -> &Mark {
        self.marks.iter().max_by(|one, other| one.score.loglik.total_cmp(&other.score.loglik)).expect("it has optima")
    }

    fn point(&self, score: &Score) -> Point<'a> {
        Point { case: self.case, spec: self.spec, vector: score.vector.clone(), solve: true }
    }

    fn next_probes(&mut self) -> Vec<Probe> {
        self.find_open();
        let sides: Vec<_> = self.slots().flat_map(|slot| [(slot, 0), (slot, 1)]).collect();
        let probes = |(slot, end): (usize, usize)| {
            let probes =
                if self.turns[slot][end] < MOST_TURNS { Side::new(self, slot, end).next() } else { Vec::new() };
            self.turns[slot][end] += usize::from(!probes.is_empty());
            probes
        };
        sides.into_iter().flat_map(probes).collect()
    }
}

/// Profiles every survey. Those of one subject should be next to each other, and none affects another.
pub fn profile(engine: &Engine, surveys: &mut [Survey], search: &Search, progress: &dyn Fn(f64)) -> Result<()> {
    let precision = search.precision();
    // A fall is a difference of two scores, so the optima are scored again as the probes will be.
    let points = surveys.iter().flat_map(|survey| survey.optima.iter().map(|optimum| survey.point(optimum)));
    let mut scores = engine.score(&points.collect::<Vec<_>>(), precision)?.into_iter();
    for survey in surveys.iter_mut() {
        survey.marks = scores.by_ref().take(survey.optima.len()).map(Mark::optimum).collect();
        survey.summit = survey.marks[0].score.loglik;
    }
    for round in 1.. {
        let probes: Vec<Vec<Probe>> = surveys.par_iter_mut().map(Survey::next_probes).collect();
        if probes.iter().all(Vec::is_empty) {
            break;
        }
        run(engine, surveys, &probes, precision)?;
        move_up(engine, surveys, search)?;
        progress(1.0 - 0.75f64.powi(round));
    }
    Ok(())
}

/// Climbs each probe from the best of its starts, and adds what it reaches to its survey's marks.
fn run(engine: &Engine, surveys: &mut [Survey], probes: &[Vec<Probe>], precision: Precision) -> Result<()> {
    let owned = probes.iter().enumerate().flat_map(|(owner, own)| own.iter().map(move |probe| (owner, probe)));
    let probes: Vec<(usize, &Case, &Probe)> = owned.map(|(owner, probe)| (owner, surveys[owner].case, probe)).collect();
    let starts = probes.iter().flat_map(|&(_, case, probe)| {
        probe.vectors().map(move |vector| Point { case, spec: &probe.spec, vector, solve: true })
    });
    let mut starts = engine.score(&starts.collect::<Vec<_>>(), precision)?.into_iter();
    let mut optimisers: Vec<(Optimiser, &Probe)> = Vec::new();
    for &(_, case, probe) in &probes {
        let scores: Vec<Score> = starts.by_ref().take(probe.vectors().count()).collect();
        optimisers.push((Optimiser::new(case, &probe.spec, probe.best_start(&scores)), probe));
    }

    let stepping = Stepping::new(engine, precision, 0.01);
    for _ in 0..MOST_STEPS {
        let is_going =
            |(optimiser, probe): &&mut (Optimiser, &Probe)| optimiser.is_climbing() && probe.is_worth(optimiser);
        let mut going: Vec<_> = optimisers.iter_mut().filter(is_going).map(|(optimiser, _)| optimiser).collect();
        if going.is_empty() {
            break;
        }
        stepping.step(engine, &mut going)?;
    }
    for ((optimiser, probe), (owner, ..)) in optimisers.iter().zip(probes) {
        probe.record(optimiser.best.clone(), &mut surveys[owner].marks);
    }
    Ok(())
}

/// Where a probe has beaten the optimum, climbs on from there with all parameters free, and makes that the optimum.
fn move_up(engine: &Engine, surveys: &mut [Survey], search: &Search) -> Result<()> {
    let is_beaten = |survey: &&mut Survey| survey.highest().score.loglik > survey.summit + BETTER;
    let mut beaten: Vec<&mut Survey> = surveys.iter_mut().filter(is_beaten).collect();
    let climb_from = |engine: &Engine, starts: Vec<Score>, precision, tolerance| {
        let optimisers =
            beaten.iter().zip(starts).map(|(survey, start)| Optimiser::new(survey.case, survey.spec, start));
        let mut optimisers: Vec<Optimiser> = optimisers.collect();
        climb(engine, &mut optimisers.iter_mut().collect::<Vec<_>>(), Stepping::new(engine, precision, tolerance))?;
        anyhow::Ok(optimisers.iter().map(|optimiser| optimiser.best.clone()).collect::<Vec<_>>())
    };
    let rough =
        climb_from(engine, beaten.iter().map(|one| one.highest().score.clone()).collect(), search.precision(), 3e-3)?;
    let fine = Precision { lattice: Lattice::Halved(1), ..Precision::SEARCH }.unless(search.exact);
    let polished = climb_from(&engine.reference(), rough.clone(), fine, 2e-4)?;

    beaten.par_iter_mut().zip(rough).zip(polished).for_each(|((survey, rough), polished)| {
        survey.marks.push(Mark::optimum(rough));
        survey.summit = survey.highest().score.loglik;
        if polished.loglik > survey.optima[0].loglik {
            survey.optima.insert(0, polished);
            let resolution = search.precision().resolution;
            survey.influence = Influence::new(survey.case, survey.spec, &survey.optima[0].vector, resolution);
        }
        survey.moves += 1;
        if survey.moves <= MOST_MOVES {
            survey.turns.fill([0; 2]);
        }
    });
    Ok(())
}
