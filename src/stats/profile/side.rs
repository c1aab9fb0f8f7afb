//! One side of one parameter's profile: where its interval ends, or where to look next.
//!
//! Places are on the search scale, counted towards this side's bound. A depth is the square root of a fall, in units
//! that put the interval's end at 1; it grows in a straight line where the likelihood is Gaussian.

use super::Survey;
use super::probe::{Mark, Probe};
use crate::model::{Scale, Vector};

const LONGEST_STEP: f64 = 3.5;
/// The depths that the first step and later ones aim at. The first gives the curve its shape, and the path a heading.
const AIMS: [f64; 2] = [0.55, 1.03];
/// A probe this near depth 1 settles the end.
const CLOSE: f64 = 0.06;
/// Marks no deeper than this, and this far apart on the search scales, stand for other basins.
const RIVAL_DEPTH: f64 = 1.5;
const RIVALS_APART: f64 = 2.0;
const MOST_RIVALS: usize = 3;
/// How many nats under the interval's end a profile must be for the walk to stop.
const CLEAR_FALL: f64 = 5.0;
/// Places nearer than this are one.
pub const SAME: f64 = 1e-7;

/// A mark, as one side sees it.
#[derive(Clone, Copy)]
struct Spot<'a> {
    mark: &'a Mark,
    place: f64,
    depth: f64,
}

pub struct Side<'a> {
    survey: &'a Survey<'a>,
    slot: usize,
    /// 0 for the low side and 1 for the high one.
    end: usize,
    scale: Scale,
    top: f64,
    drop: f64,
    /// This profile's own marks and the best optimum, in order of place.
    path: Vec<Spot<'a>>,
    /// Every mark, best first.
    spots: Vec<Spot<'a>>,
    /// The last of the path that is within the drop. The top is on the path, so there is one.
    inner: usize,
    /// The furthest mark within the drop, whichever profile found it.
    furthest: Spot<'a>,
}

impl<'a> Side<'a> {
    pub fn new(survey: &'a Survey<'a>, slot: usize, end: usize) -> Self {
        let (scale, top) = (survey.spec.search_scale(slot), survey.highest().score.loglik);
        let drop = survey.drop(&[slot]) * survey.influence.widening(slot);
        let spot = |mark: &'a Mark| {
            let position = scale.position(mark.score.vector[slot]);
            let place = if end == 0 { scale.length() - position } else { position };
            Spot { mark, place, depth: ((top - mark.score.loglik) / drop).sqrt() }
        };
        let mut spots: Vec<Spot> = survey.marks.iter().map(spot).collect();
        spots.sort_by(|one, other| one.depth.total_cmp(&other.depth));
        let by_place = |one: &Spot, other: &Spot| one.place.total_cmp(&other.place);
        let furthest = spots.iter().copied().filter(|spot| spot.depth <= 1.0).rev().max_by(by_place);
        let furthest = furthest.expect("the top is within the drop");
        let summit = spots.iter().find(|spot| spot.mark.held.is_none());
        let own = spots.iter().filter(|spot| spot.mark.held == Some(slot));
        let mut path: Vec<Spot> = summit.into_iter().chain(own).copied().collect();
        path.sort_by(by_place);
        path.dedup_by(|later, earlier| {
            let is_same = later.place - earlier.place < SAME;
            if is_same && later.depth < earlier.depth {
                *earlier = *later;
            }
            is_same
        });
        let inner = path.iter().rposition(|spot| spot.depth <= 1.0).unwrap_or(0);
        Self { survey, slot, end, scale, top, drop, path, spots, inner, furthest }
    }

    fn value(&self, place: f64) -> f64 {
        self.scale.value(if self.end == 0 { self.scale.length() - place } else { place })
    }

    /// Steps lengthen past the default bounds, so that a flat profile reaches any bound within its turns.
    fn longest_step(&self, from: &Spot) -> f64 {
        let ([low, high], value) = (self.survey.spec.parameter(self.slot).bounds, from.mark.score.vector[self.slot]);
        LONGEST_STEP.max((self.scale.position(value) - self.scale.position(value.clamp(low, high))).abs())
    }

    /// The value and fall of each point of the path.
    pub fn points(&self) -> Vec<(f64, f64)> {
        self.path.iter().map(|spot| (spot.mark.score.vector[self.slot], self.top - spot.mark.score.loglik)).collect()
    }

    pub fn reaches_its_bound(&self) -> bool {
        self.path.last().is_some_and(|last| last.place > self.scale.length() - SAME)
    }

    /// Where the path crosses depth 1 for the last time.
    fn crossing(&self) -> Option<f64> {
        let (inner, outer) = (self.path[self.inner], self.path.get(self.inner + 1)?);
        Some(inner.place + (outer.place - inner.place) * (1.0 - inner.depth) / (outer.depth - inner.depth))
    }

    /// The interval's end, unless nothing rules out the bound.
    pub fn end(&self) -> Option<f64> {
        let place = self.crossing()?.max(self.furthest.place);
        (place < self.scale.length() - SAME).then(|| self.value(place))
    }

    /// The probes to make next; none once this side is settled.
    pub fn next(&self) -> Vec<Probe> {
        match self.towards_the_end() {
            Some(place) => vec![self.along_the_path(place)],
            None => self.beyond().or_else(|| self.challenges()).unwrap_or_else(|| self.mending().into_iter().collect()),
        }
    }

    fn along_the_path(&self, place: f64) -> Probe {
        let inner = self.path[self.inner];
        let outer = self.path.get(self.inner + 1).filter(|outer| outer.place > place + SAME);
        let between = outer.map_or(inner.mark.score.vector.clone(), |outer| self.line(inner, *outer, place));
        let onwards =
            self.before_inner().map_or_else(|| self.predicted(place), |before| self.line(before, inner, place));
        let mut probe = self.probe(place, vec![between, onwards]);
        // This has had no chance to show what it climbs to, so it is taken only if it is inside already.
        probe.fallback = Some(self.furthest.mark.score.vector.clone());
        probe
    }

    /// Tries to get past the end from other basins, which may reach further than the one that the path followed.
    fn challenges(&self) -> Option<Vec<Probe>> {
        let (inner, outer) = (self.path[self.inner], self.path.get(self.inner + 1)?);
        if self.path[self.inner + 1..].iter().take(2).any(|spot| spot.mark.is_challenged) {
            return None;
        }
        let rivals = self.rivals(inner, RIVAL_DEPTH, MOST_RIVALS);
        let crossing = self.crossing()?;
        let place = (crossing + CLOSE * (crossing - self.spots[0].place).clamp(0.0, 2.0)).min(outer.place);
        let challenges = rivals.iter().map(|rival| self.probe(place, vec![rival.clone()]));
        let probes = challenges.chain([self.along_the_path(place)]).map(|probe| Probe { is_challenge: true, ..probe });
        (!rivals.is_empty()).then(|| probes.collect())
    }

    /// Walks on past the end until the profile has clearly fallen, since it may level off or rise again.
    fn beyond(&self) -> Option<Vec<Probe>> {
        let ([.., before, last], length) = (&self.path[..], self.scale.length()) else { return None };
        if self.reaches_its_bound() || self.top - last.mark.score.loglik > self.drop + CLEAR_FALL {
            return None;
        }
        let step = (0.7 * (last.place - self.spots[0].place)).clamp(0.01, self.longest_step(last));
        let place = if last.place + 1.2 * step > length { length } else { last.place + step };
        let mut probes =
            vec![self.probe(place, vec![last.mark.score.vector.clone(), self.line(*before, *last, place)])];
        let rivals = self.rivals(*last, f64::INFINITY, 2 * MOST_RIVALS);
        probes.extend((!rivals.is_empty()).then(|| self.probe(place, rivals)));
        Some(probes)
    }

    /// The best marks that lie apart from a spot and from each other, in all but this parameter.
    fn rivals(&self, own: Spot, deepest: f64, most: usize) -> Vec<Vector> {
        let spec = self.survey.spec;
        let others: Vec<_> = spec.searched_slots().into_iter().filter(|&slot| slot != self.slot).collect();
        if others.iter().any(|&slot| spec.model.is_rough(slot)) {
            // A sampling expert's noise makes basins everywhere, and each is dear to climb.
            return Vec::new();
        }
        let is_apart = |one: &Vector, other: &Vector| {
            let gap = |&slot: &usize| {
                spec.search_scale(slot).position(one[slot]) - spec.search_scale(slot).position(other[slot])
            };
            others.iter().map(|slot| gap(slot).powi(2)).sum::<f64>().sqrt() > RIVALS_APART
        };
        let mut chosen = vec![own.mark.score.vector.clone()];
        for vector in self.spots.iter().filter(|spot| spot.depth <= deepest).map(|spot| &spot.mark.score.vector) {
            if chosen.len() <= most && chosen.iter().all(|other| is_apart(other, vector)) {
                chosen.push(vector.clone());
            }
        }
        chosen.split_off(1)
    }

    /// The point that the path came from on its way to the inner one.
    fn before_inner(&self) -> Option<Spot<'a>> {
        let before = self.path[..self.inner].last().filter(|before| before.depth <= 1.0);
        before.filter(|_| self.path[self.inner].mark.held.is_some()).copied()
    }

    fn towards_the_end(&self) -> Option<f64> {
        let (inner, length) = (self.path[self.inner], self.scale.length());
        let (Some(crossing), Some(outer)) = (self.crossing(), self.path.get(self.inner + 1)) else {
            let step = self.before_inner().map_or_else(
                || AIMS[0] * f64::sqrt(2.0 * self.drop * self.survey.influence.covariance[self.slot][self.slot]),
                |before| {
                    let (run, rise) = (inner.place - before.place, (inner.depth - before.depth).max(1e-9));
                    run * ((AIMS[1] - inner.depth) / rise).clamp(0.15, 4.0)
                },
            );
            let place = (inner.place + step.clamp(100.0 * SAME, self.longest_step(&inner))).max(self.furthest.place);
            return (inner.place < length - SAME).then_some(if place + 0.2 * step > length { length } else { place });
        };
        let width = outer.place - inner.place;
        if self.furthest.place > crossing + CLOSE * width.min(1.0) || self.furthest.place > outer.place - SAME {
            return Some(self.furthest.place).filter(|&place| place > inner.place + SAME);
        }
        let is_close = |spot: &Spot| (spot.depth - 1.0).abs() < CLOSE;
        let slope = |from: Spot, to: Spot| (to.depth - from.depth) / (to.place - from.place);
        // A profile does not jump, so a path that seems to has probably lost its ridge.
        let jumps = self.before_inner().is_some_and(|before| slope(inner, *outer) > 4.0 * slope(before, inner).abs());
        if jumps && outer.mark.tries == 1 && outer.depth > 1.0 + CLOSE && (is_close(&inner) || width < 0.2) {
            return Some(outer.place);
        }
        let is_first = inner.mark.held.is_none();
        if is_first && inner.depth < AIMS[0] {
            return (width > 100.0 * SAME).then_some(inner.place + (crossing - inner.place) * AIMS[0]);
        }
        // Depth bends upwards on the way to a far overshoot, where a straight line would creep.
        let least = if outer.depth > 1.5 { 0.3 } else { 0.05 };
        let place = crossing.clamp(inner.place + least * width, outer.place - 0.05 * width);
        (!is_close(&inner) && !is_close(outer) && width > 100.0 * SAME).then_some(place)
    }

    /// Looks again between the ends: at a point that lies well under both neighbours, or into a wide gap.
    fn mending(&self) -> Option<Probe> {
        let top = self.path.iter().enumerate().min_by(|one, other| one.1.depth.total_cmp(&other.1.depth))?.0;
        let own = &self.path[top..=self.inner.max(top)];
        let dips = own.windows(3).filter(|three| {
            three[1].mark.held.is_some()
                && three[1].mark.tries == 1
                && three[1].depth > three[0].depth.max(three[2].depth) + 0.15
        });
        let gaps = own.windows(2).filter(|two| two[1].place - two[0].place > 1.3 * self.longest_step(&two[1]));
        let (place, from, to) = dips
            .map(|three| (three[1].place, three[0], three[2]))
            .chain(gaps.map(|two| ((two[0].place + two[1].place) / 2.0, two[0], two[1])))
            .next()?;
        Some(self.probe(
            place,
            vec![from.mark.score.vector.clone(), to.mark.score.vector.clone(), self.line(from, to, place)],
        ))
    }

    /// The vector at `place` on the straight line through two spots.
    fn line(&self, from: Spot, to: Spot, place: f64) -> Vector {
        let share = (place - from.place) / (to.place - from.place);
        self.moved(from, |slot, scale| {
            share * (scale.position(to.mark.score.vector[slot]) - scale.position(from.mark.score.vector[slot]))
        })
    }

    /// The vector at `place` on the ridge that a Gaussian likelihood would have through the inner spot.
    fn predicted(&self, place: f64) -> Vector {
        let (inner, covariance) = (self.path[self.inner], &self.survey.influence.covariance[self.slot]);
        let step = if self.end == 0 { inner.place - place } else { place - inner.place };
        self.moved(inner, |slot, _| step * covariance[slot] / covariance[self.slot])
    }

    fn moved(&self, from: Spot, by: impl Fn(usize, &Scale) -> f64) -> Vector {
        let mut vector = from.mark.score.vector.clone();
        for slot in self.survey.spec.free_slots() {
            let scale = self.survey.spec.search_scale(slot);
            vector[slot] = scale.value(scale.position(vector[slot]) + by(slot, &scale));
        }
        vector
    }

    fn probe(&self, place: f64, starts: Vec<Vector>) -> Probe {
        // A place that has been visited keeps its exact value, by which its mark is found.
        let known = self.path.iter().chain([&self.furthest]).find(|spot| (spot.place - place).abs() < SAME);
        let value = known.map_or_else(|| self.value(place), |spot| spot.mark.score.vector[self.slot]);
        let spec = self.survey.spec.with_fixed(self.slot, value);
        let (level, drop) = (self.top - self.drop, self.drop);
        Probe { slot: self.slot, spec, starts, fallback: None, level, drop, is_challenge: false }
    }
}
