//! Newton's method in a trust region, from scores alone. Many optimisers share each batch.
//!
//! A round scores a stencil, which gives the gradient and the Hessian, and then steps of a few lengths. In a race,
//! while steps gain about what was predicted, the stencil gives only the gradient, and the Hessian is updated from that.

use anyhow::Result;
use rayon::prelude::*;

use super::step::{Position, Quadratic, distance};
use crate::engine::{Case, Engine, Point, Precision, Score};
use crate::math::split;
use crate::model::{Resolution, Scale, Spec};

const MOST_ROUNDS: usize = 60;
/// The ratio between the lengths of the steps that a round tries.
const SPREAD: f64 = 2.5;
/// The stencil's step along a parameter of an expert that samples, and the radius within which only noise is left.
const ROUGH_SPACING: f64 = 0.5;
const ROUGH_RADIUS: f64 = 0.03;
/// A stencil across which scores bend by more than this is too wide for the peak, as where a model fits reported
/// probabilities almost exactly. It is then narrowed tenfold, at most down to this share of its width.
const SHARP_BEND: f64 = 0.01;
const NARROWEST: f64 = 1e-4;
/// A Hessian is measured again after a step that gains less than this share of what it predicted.
const LEAST_AGREEMENT: f64 = 0.3;

/// How optimisers measure and when they stop.
#[derive(Clone, Copy)]
pub struct Stepping {
    precision: Precision,
    /// The stencil's step.
    spacing: f64,
    /// Whether mixed derivatives take both corners, as a wide stencil needs.
    symmetric: bool,
    /// The gain under which an optimiser has arrived.
    tolerance: f64,
}

pub struct Optimiser<'a> {
    case: &'a Case,
    spec: &'a Spec,
    /// The best point so far. It has `converged` once the optimiser has arrived.
    pub best: Score,
    pub rounds: usize,
    /// What the last rounds gained, the latest counting most.
    pub recent_gain: f64,
    /// Each searched slot, and its scale.
    axes: Vec<(usize, Scale)>,
    position: Position,
    start: Position,
    /// The axes on which the last gradient pushed the optimiser against a bound.
    pinned: Vec<bool>,
    radius: f64,
    /// What the model promised for the longest step of this round.
    promise: f64,
    /// The share of the usual stencil that this optimiser uses, and whether its last one was too wide.
    width: f64,
    was_too_wide: bool,
    /// This round's model, if it may be updated; then that and the step that it led to, if it will be.
    local: Option<Quadratic>,
    earlier: Option<(Quadratic, Position)>,
    /// The rounds since the Hessian was last measured, and the most that there may be.
    updates: usize,
    most_updates: usize,
    stopped: bool,
}

/// Climbs until all have arrived, or run out of rounds.
pub fn climb(engine: &Engine, optimisers: &mut [&mut Optimiser], stepping: Stepping) -> Result<()> {
    loop {
        let mut active: Vec<_> = optimisers
            .iter_mut()
            .map(|optimiser| &mut **optimiser)
            .filter(|optimiser| optimiser.is_climbing())
            .collect();
        if active.is_empty() {
            return Ok(());
        }
        stepping.step(engine, &mut active)?;
    }
}

impl Stepping {
    pub fn new(engine: &Engine, precision: Precision, tolerance: f64) -> Self {
        // The stencil must be wide enough to rise above the noise of the scores.
        let (spacing, least_tolerance) = match precision.resolution {
            _ if engine.is_gpu() => (0.04, 5e-3),
            Resolution::Exact => (5e-3, 0.0),
            _ => (3e-4, 0.0),
        };
        Self { precision, spacing, symmetric: engine.is_gpu(), tolerance: tolerance.max(least_tolerance) }
    }

    /// One round for each optimiser. Those of one subject should be next to each other.
    pub fn step(&self, engine: &Engine, optimisers: &mut [&mut Optimiser]) -> Result<()> {
        let score = |optimisers: &[&mut Optimiser], positions: &[Vec<Position>], precision| {
            let points = optimisers
                .par_iter()
                .zip(positions)
                .flat_map_iter(|(optimiser, own)| own.iter().map(|at| optimiser.point(at)));
            engine.score(&points.collect::<Vec<_>>(), precision)
        };
        let stencils: Vec<_> = optimisers.par_iter().map(|optimiser| optimiser.stencil(self)).collect();
        let scores = score(optimisers, &stencils, self.precision)?;
        let parts = split(&scores, stencils.iter().map(Vec::len));
        let trials: Vec<_> =
            optimisers.par_iter_mut().zip(parts).map(|(optimiser, scores)| optimiser.trials(self, scores)).collect();
        let scores = score(optimisers, &trials, self.precision)?;
        for ((optimiser, trials), scores) in
            optimisers.iter_mut().zip(&trials).zip(split(&scores, trials.iter().map(Vec::len)))
        {
            optimiser.take_best(self, trials, scores);
        }
        Ok(())
    }
}

impl<'a> Optimiser<'a> {
    pub fn new(case: &'a Case, spec: &'a Spec, start: Score) -> Self {
        let axes: Vec<_> = spec.searched_slots().into_iter().map(|slot| (slot, spec.search_scale(slot))).collect();
        let position: Position =
            axes.iter().map(|(slot, scale)| scale.position(start.vector[*slot]).clamp(0.0, scale.length())).collect();
        Self {
            case,
            spec,
            best: Score { converged: false, ..start },
            rounds: 0,
            recent_gain: 0.0,
            pinned: vec![false; axes.len()],
            most_updates: 0,
            axes,
            start: position.clone(),
            position,
            radius: 1.0,
            promise: 0.0,
            width: 1.0,
            was_too_wide: false,
            earlier: None,
            local: None,
            updates: 0,
            stopped: false,
        }
    }

    /// Takes cheaper and less sure steps. That suits a race, but would leave a profile too low and its interval short.
    pub fn updating(self) -> Self {
        Self { most_updates: self.axes.len() / 2, ..self }
    }

    pub fn is_climbing(&self) -> bool {
        !self.stopped
    }

    /// Stops the optimiser, whose point is then no optimum.
    pub fn abandon(&mut self) {
        (self.stopped, self.best.converged) = (true, false);
    }

    pub fn distance(&self, other: &Self) -> f64 {
        distance(&self.position, &other.position)
    }

    /// The distance along the slots that `count`.
    pub fn distance_in(&self, counts: impl Fn(usize) -> bool, other: &Self) -> f64 {
        let axes = (0..self.axes.len()).filter(|&axis| counts(self.axes[axis].0));
        axes.map(|axis| (self.position[axis] - other.position[axis]).powi(2)).sum::<f64>().sqrt()
    }

    /// Whether this optimiser began or now stands that close to the other.
    pub fn has_been_within(&self, reach: f64, other: &Self) -> bool {
        self.distance(other).min(distance(&self.start, &other.position)) < reach
    }

    fn point(&self, position: &Position) -> Point<'a> {
        let mut vector = self.best.vector.clone();
        for (axis, (slot, scale)) in
            self.axes.iter().enumerate().filter(|&(axis, _)| position[axis] != self.position[axis])
        {
            vector[*slot] = scale.value(position[axis]);
        }
        Point { case: self.case, spec: self.spec, vector, solve: true }
    }

    /// Two offsets along an axis: one to each side, or both inwards near a bound.
    fn offsets(&self, axis: usize, stepping: &Stepping) -> [f64; 2] {
        let (at, end) = (self.position[axis], self.axes[axis].1.length());
        let step =
            if self.spec.model.is_rough(self.axes[axis].0) { ROUGH_SPACING } else { stepping.spacing * self.width }
                .min(end / 4.0);
        match (at < step, at > end - step) {
            (true, _) => [step, 2.0 * step],
            (_, true) => [-step, -2.0 * step],
            _ => [step, -step],
        }
    }

    fn is_rough(&self) -> bool {
        self.axes.iter().any(|&(slot, _)| self.spec.model.is_rough(slot))
    }

    fn loose_axes(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.axes.len()).filter(|&axis| !self.pinned[axis])
    }

    /// Each pair of loose axes, and which of their offsets make a corner.
    fn corners(&self, stepping: &Stepping) -> Vec<(usize, usize, usize)> {
        let pairs = self.loose_axes().flat_map(|i| self.loose_axes().filter(move |&j| j < i).map(move |j| (i, j)));
        pairs.flat_map(|(i, j)| (0..=usize::from(stepping.symmetric)).map(move |side| (i, j, side))).collect()
    }

    /// The centre, each axis's first offset, each loose axis's second offset, and the corners.
    fn stencil(&self, stepping: &Stepping) -> Vec<Position> {
        let moved = |axes: &[usize], side: usize| {
            let mut position = self.position.clone();
            axes.iter().for_each(|&axis| position[axis] += self.offsets(axis, stepping)[side]);
            position
        };
        let mut stencil = vec![self.position.clone()];
        stencil.extend((0..self.axes.len()).map(|axis| moved(&[axis], 0)));
        if self.earlier.is_none() {
            stencil.extend(self.loose_axes().map(|axis| moved(&[axis], 1)));
            stencil.extend(self.corners(stepping).into_iter().map(|(i, j, side)| moved(&[i, j], side)));
        }
        stencil
    }

    fn local_model(&self, stepping: &Stepping, stencil: &[Score]) -> Quadratic {
        let mut rises = stencil[1..].iter().map(|score| score.loglik - stencil[0].loglik);
        let mut sides: [Position; 2] = [(); 2].map(|()| smallvec::from_elem(0.0, self.axes.len()));
        let mut local = Quadratic::flat(self.axes.len());
        for (axis, rise) in (0..self.axes.len()).zip(&mut rises) {
            (sides[0][axis], local.slope[axis]) = (rise, rise / self.offsets(axis, stepping)[0]);
        }
        if let Some((earlier, step)) = &self.earlier {
            for axis in self.loose_axes() {
                local.slope[axis] += earlier.curvature[(axis, axis)] * self.offsets(axis, stepping)[0] / 2.0;
            }
            local.curvature = earlier.updated(step, &local.slope, &self.pinned);
        }
        for (axis, rise) in self.loose_axes().zip(&mut rises) {
            let [near, far] = self.offsets(axis, stepping);
            sides[1][axis] = rise;
            local.curvature[(axis, axis)] = 2.0 * (local.slope[axis] - rise / far) / (far - near);
            local.slope[axis] += local.curvature[(axis, axis)] * near / 2.0;
        }
        for ((i, j, side), rise) in self.corners(stepping).into_iter().zip(rises) {
            let area = self.offsets(i, stepping)[side] * self.offsets(j, stepping)[side];
            local.curvature[(i, j)] -=
                (rise - sides[side][i] - sides[side][j]) / area / if stepping.symmetric { 2.0 } else { 1.0 };
            local.curvature[(j, i)] = local.curvature[(i, j)];
        }
        // Beside impossible vectors an axis has no slope, and waits for the others to move.
        local
            .slope
            .iter_mut()
            .chain(local.curvature.iter_mut())
            .filter(|entry| !entry.is_finite())
            .for_each(|entry| *entry = 0.0);
        local
    }

    /// Takes in the stencil's scores, and proposes where to go.
    fn trials(&mut self, stepping: &Stepping, stencil: &[Score]) -> Vec<Position> {
        self.best = stencil[0].clone();
        let local = self.local_model(stepping, stencil);
        // A wide stencil is there to rise above noise, so it stays wide.
        let may_narrow = !stepping.symmetric && !self.is_rough() && self.width > 2.0 * NARROWEST;
        let bend = |axis: usize| local.curvature[(axis, axis)].abs() * self.offsets(axis, stepping)[0].powi(2);
        self.was_too_wide = may_narrow && self.loose_axes().any(|axis| bend(axis) > SHARP_BEND);
        self.width /= if self.was_too_wide { 10.0 } else { 1.0 };
        let room: Vec<[f64; 2]> =
            self.axes.iter().zip(&self.position).map(|((_, scale), at)| [-at, scale.length() - at]).collect();
        let pushed_out = |axis: usize| room[axis][usize::from(local.slope[axis] > 0.0)] == 0.0;
        let free: Vec<usize> = self.loose_axes().filter(|&axis| !pushed_out(axis)).collect();
        // An axis that has just come loose has no curvature yet, so it moves in the next round.
        let released = (0..self.axes.len()).filter(|&axis| self.pinned[axis] && !pushed_out(axis));
        self.promise = released.map(|axis| local.slope[axis].abs()).sum();
        // Differences of noisy gradients, as from f32 or from particles, say nothing of the curvature.
        let may_update = self.promise == 0.0 && !stepping.symmetric && !self.is_rough() && !self.was_too_wide;
        self.pinned = (0..self.axes.len()).map(pushed_out).collect();

        let (face, mut steps) = (local.face(free), Vec::<Position>::new());
        for radius in [self.radius / SPREAD, self.radius, self.radius * SPREAD] {
            let step = local.best_step(&face, &room, radius);
            if steps.last() == Some(&step) {
                // Newton's step is short of a maximum that is approached exponentially, as on a log scale it often is.
                steps.push(step.iter().map(|part| part * SPREAD).collect());
                break;
            }
            steps.push(step);
        }
        self.promise += steps.iter().map(|step| local.gain(step)).fold(0.0, f64::max);
        self.local = may_update.then_some(local);
        let arrive = |step: Position| {
            let each = self
                .axes
                .iter()
                .zip(&self.position)
                .zip(step)
                .map(|(((_, scale), at), part)| (scale.length(), at + part));
            each.map(|(end, at)| if at > end - 1e-12 { end } else { at.max(0.0) }).collect()
        };
        steps.into_iter().filter(|step| step.iter().any(|&part| part != 0.0)).map(arrive).collect()
    }

    fn take_best(&mut self, stepping: &Stepping, trials: &[Position], scores: &[Score]) {
        let best = trials.iter().zip(scores).max_by(|one, other| one.1.loglik.total_cmp(&other.1.loglik));
        let (mut gain, was_updated) = (0.0, self.earlier.take().is_some());
        self.updates = if was_updated { self.updates + 1 } else { 0 };
        match best.filter(|(_, score)| score.loglik > self.best.loglik) {
            Some((position, score)) => {
                gain = score.loglik - self.best.loglik;
                let step: Position = position.iter().zip(&self.position).map(|(to, from)| to - from).collect();
                let is_young = self.updates < self.most_updates;
                let held =
                    |local: &Quadratic| is_young && gain >= stepping.tolerance.max(LEAST_AGREEMENT * local.gain(&step));
                self.earlier = self.local.take().filter(held).map(|local| (local, step));
                self.radius = distance(position, &self.position).clamp(self.radius / SPREAD, 4.0);
                (self.position, self.best) = (position.clone(), score.clone());
            }
            // The update may be at fault, and not the radius.
            None if was_updated => {}
            None => {
                self.radius =
                    trials.first().map_or(self.radius, |first| distance(first, &self.position)) / SPREAD.powi(2)
            }
        }
        self.rounds += 1;
        self.recent_gain = gain + self.recent_gain * 0.3;
        let least_radius = self.width * stepping.spacing.max(if self.is_rough() { ROUGH_RADIUS } else { 2e-3 });
        let arrived = !self.was_too_wide
            && gain < stepping.tolerance
            && (self.promise < stepping.tolerance || self.radius < least_radius);
        self.best.converged &= arrived;
        self.stopped = arrived || self.rounds == MOST_ROUNDS;
    }
}
