//! One side of one parameter's profile: where its interval ends, or where to look next.
//!
//! Places are on the search scale, counted towards this side's bound. A depth is the square root of a fall, in units
//! that put the interval's end at 1; it grows in a straight line where the likelihood is Gaussian.

use super::{DROP, Survey};
use crate::engine::Score;
use crate::model::{Scale, Spec, Vector};
use crate::search::Climber;

const MOST_PROBES: usize = 14;
const LONGEST_STEP: f64 = 3.5;
/// The depths that the first step and later ones aim at. The first gives the curve its shape, and the path a heading.
const AIMS: [f64; 2] = [0.55, 1.03];
/// A probe this near depth 1 settles the end.
const CLOSE: f64 = 0.06;
/// Places nearer than this are one.
const SAME: f64 = 1e-7;

/// A point that has been climbed to.
#[derive(Clone, Copy)]
pub struct Mark {
    pub score: Score,
    /// The slot that was held. An optimum has none, and lies on every profile.
    held: Option<usize>,
    /// How often its value has been probed.
    tries: usize,
}

impl Mark {
    pub fn optimum(score: Score) -> Self {
        Self { score, held: None, tries: 1 }
    }
}

pub struct Probe {
    slot: usize,
    /// The model, with the slot held.
    pub spec: Spec,
    /// Vectors to start from. The first `near` continue this profile's path, and the rest come from elsewhere.
    pub starts: Vec<Vector>,
    near: usize,
    /// The log-likelihood at the interval's end, and how far that is under the top.
    level: f64,
    drop: f64,
}

impl Probe {
    /// A far start has had no chance to show what it climbs to, so it is taken only if it is inside already.
    pub fn best_start(&self, scores: &[Score]) -> Score {
        let eligible = scores.iter().enumerate().filter(|(index, one)| *index < self.near || one.loglik >= self.level);
        *eligible.map(|(_, score)| score).max_by(|one, other| one.loglik.total_cmp(&other.loglik)).expect("one is near")
    }

    /// Whether more climbing could matter. The further from the interval's end, the less exactness is needed.
    pub fn is_worth(&self, climber: &Climber) -> bool {
        let matters = 0.01 * self.drop + 0.03 * (climber.best.loglik - self.level).abs();
        !self.spec.searched_slots().is_empty() && (climber.rounds == 0 || climber.recent_gain > matters)
    }

    pub fn record(&self, score: Score, marks: &mut Vec<Mark>) {
        let (held, value) = (Some(self.slot), score.vector[self.slot]);
        match marks.iter_mut().find(|mark| mark.held == held && mark.score.vector[self.slot] == value) {
            Some(mark) if mark.score.loglik < score.loglik => *mark = Mark { score, held, tries: mark.tries + 1 },
            Some(mark) => mark.tries += 1,
            None => marks.push(Mark { score, held, tries: 1 }),
        }
    }
}

/// A mark, as one side sees it.
#[derive(Clone, Copy)]
struct Spot {
    mark: Mark,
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
    /// This profile's own marks and the optima within the drop, in order of place.
    path: Vec<Spot>,
    /// The last of the path that is within the drop. The top is on the path, so there is one.
    inner: usize,
    /// The furthest mark within the drop, whichever profile found it.
    furthest: Spot,
}

impl<'a> Side<'a> {
    pub fn new(survey: &'a Survey<'a>, slot: usize, end: usize) -> Self {
        let (scale, top) = (survey.spec.scale(slot), survey.highest().score.loglik);
        let drop = DROP * survey.influence.widening(slot);
        let spot = |&mark: &Mark| {
            let position = scale.position(mark.score.vector[slot]);
            let place = if end == 0 { scale.length() - position } else { position };
            Spot { mark, place, depth: ((top - mark.score.loglik) / drop).sqrt() }
        };
        let mut spots: Vec<Spot> = survey.marks.iter().map(spot).collect();
        spots.sort_by(|one, other| one.place.total_cmp(&other.place).then(one.depth.total_cmp(&other.depth)));
        let furthest = *spots.iter().rfind(|spot| spot.depth <= 1.0).expect("the top is within the drop");
        let is_on_path = |spot: &Spot| match spot.mark.held {
            Some(held) => held == slot,
            None => spot.depth <= 1.0,
        };
        let mut path: Vec<Spot> = spots.into_iter().filter(is_on_path).collect();
        path.dedup_by(|later, earlier| {
            let is_same = later.place - earlier.place < SAME;
            if is_same && later.depth < earlier.depth {
                *earlier = *later;
            }
            is_same
        });
        let inner = path.iter().rposition(|spot| spot.depth <= 1.0).expect("an optimum is next to the top");
        Self { survey, slot, end, scale, top, drop, path, inner, furthest }
    }

    fn value(&self, place: f64) -> f64 {
        self.scale.value(if self.end == 0 { self.scale.length() - place } else { place })
    }

    /// The value and fall of each point of the path.
    pub fn points(&self) -> Vec<(f64, f64)> {
        self.path.iter().map(|spot| (spot.mark.score.vector[self.slot], self.top - spot.mark.score.loglik)).collect()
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

    /// The next probe of a side that has made this many.
    pub fn next(&self, made: usize) -> Option<Probe> {
        if made >= MOST_PROBES {
            return None;
        }
        let Some(place) = self.towards_the_end() else { return self.mending() };
        let (inner, mut starts) = (self.path[self.inner], Vec::new());
        let outer = self.path[self.inner..].iter().find(|spot| spot.place > place - SAME);
        starts.push(inner.mark.score.vector);
        starts
            .push(self.before_inner().map_or_else(|| self.predicted(place), |before| self.line(before, inner, place)));
        if let Some(outer) = outer.filter(|outer| outer.place > place + SAME) {
            starts[0] = self.line(inner, *outer, place);
        }
        Some(self.probe(place, starts))
    }

    /// The point that the path came from on its way to the inner one.
    fn before_inner(&self) -> Option<Spot> {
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
            let place = (inner.place + step.clamp(100.0 * SAME, LONGEST_STEP)).max(self.furthest.place);
            return (inner.place < length - SAME).then(|| if place + 0.2 * step > length { length } else { place });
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
            return Some(inner.place + (crossing - inner.place) * AIMS[0]).filter(|_| width > 100.0 * SAME);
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
        let gaps = own.windows(2).filter(|two| two[1].place - two[0].place > 1.3 * LONGEST_STEP);
        let (place, from, to) = dips
            .map(|three| (three[1].place, three[0], three[2]))
            .chain(gaps.map(|two| ((two[0].place + two[1].place) / 2.0, two[0], two[1])))
            .next()?;
        Some(self.probe(place, vec![from.mark.score.vector, to.mark.score.vector, self.line(from, to, place)]))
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
        let mut vector = from.mark.score.vector;
        for slot in self.survey.spec.free_slots() {
            let scale = self.survey.spec.scale(slot);
            vector[slot] = scale.value(scale.position(vector[slot]) + by(slot, &scale));
        }
        vector
    }

    fn probe(&self, place: f64, mut starts: Vec<Vector>) -> Probe {
        let (near, level) = (starts.len(), self.top - self.drop);
        let known = self.path.iter().chain([&self.furthest]).find(|spot| (spot.place - place).abs() < SAME);
        let value = known.map_or_else(|| self.value(place), |spot| spot.mark.score.vector[self.slot]);
        let optima = self.survey.marks.iter().filter(|mark| mark.held.is_none() && mark.score.loglik >= level);
        starts.extend([&self.furthest.mark].into_iter().chain(optima.take(4)).map(|mark| mark.score.vector));
        starts.iter_mut().for_each(|start| start[self.slot] = value);
        let spec = self.survey.spec.with_fixed(self.slot, value);
        Probe { slot: self.slot, spec, starts, near, level, drop: self.drop }
    }
}
