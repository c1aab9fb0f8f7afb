//! The optimisers of one model for one subject: where they start, and which are worth following.

use super::plan::{Intake, Plan};
use super::{Optimiser, grid};
use crate::engine::{Case, Point, Score};
use crate::model::{Spec, Vector};

/// A gain that shows the search to be still finding things.
const WORTHWHILE: f64 = 0.05;
/// Optimisers closer than this are on the same way up.
const SAME_PATH: f64 = 0.7;
/// An optimiser goes on while this many times its recent gain would take it into the lead.
const GAIN_MARGIN: f64 = 6.0;
const ROUNDS_OF_GRACE: usize = 2;
/// Leaders are within this many nats of the best, and this far from each other.
const NEAR_THE_TOP: f64 = 2.0;
const LEADERS_APART: f64 = 1.0;
/// The most leaders that hops go out from, and that lend their values to a shortlist.
const MOST_CENTRES: usize = 4;
const MOST_LENDERS: usize = 3;
/// A shortlist has this many times the candidates that will start, half as far apart.
const SHORTLISTED: f64 = 3.0;

pub struct Multistart<'a> {
    pub case: &'a Case,
    pub spec: &'a Spec,
    pub plan: Plan,
    /// Best first, after [`Multistart::cull`].
    pub optimisers: Vec<Optimiser<'a>>,
    /// The best log-likelihood before the last hop.
    pub before_hop: f64,
}

impl<'a> Multistart<'a> {
    pub fn new(case: &'a Case, spec: &'a Spec) -> Self {
        Self { case, spec, plan: Plan::of(spec).suited_to(case), optimisers: Vec::new(), before_hop: f64::MIN }
    }

    pub fn best(&self) -> &Score {
        &self.optimisers[0].best
    }

    pub fn points(&self, vectors: impl IntoIterator<Item = Vector>) -> Vec<Point<'a>> {
        vectors.into_iter().map(|vector| Point { case: self.case, spec: self.spec, vector, solve: true }).collect()
    }

    pub fn optimiser(&self, start: Score) -> Optimiser<'a> {
        let optimiser = Optimiser::new(self.case, self.spec, start);
        if self.plan.updates { optimiser.updating() } else { optimiser }
    }

    fn has_gained(&self) -> bool {
        self.best().loglik > self.before_hop + WORTHWHILE
    }

    /// The best points that lie apart in the slots that `count`.
    fn leaders(&self, counts: impl Fn(usize) -> bool + Copy) -> Vec<&Vector> {
        let mut leaders = vec![&self.optimisers[0]];
        for one in self.optimisers.iter().take_while(|one| one.best.loglik >= self.best().loglik - NEAR_THE_TOP) {
            if leaders.iter().all(|other| other.distance_in(counts, one) > LEADERS_APART) {
                leaders.push(one);
            }
        }
        leaders.into_iter().map(|one| &one.best.vector).collect()
    }

    /// The point that a hop goes out from: the best after a gain, and then each leader in turn.
    fn centre(&self, hop: usize) -> Option<&Vector> {
        if self.has_gained() {
            return Some(&self.best().vector);
        } else if hop >= self.plan.least_hops {
            return None;
        }
        let leaders = self.leaders(|slot| !grid::last_expert(self.spec).contains(&slot));
        Some(leaders[hop % leaders.len().min(MOST_CENTRES)])
    }

    /// Where to look next: a new grid; the axes through the best point, and the best points of the subject's other
    /// models; the centre's neighbourhood; and the two kinds of [`grid::strong`]. `turn` numbers the hops of all rounds.
    pub fn candidates(&self, rivals: &[Self], hop: usize, turn: usize) -> [Vec<Point<'a>>; 5] {
        let (spec, best) = (self.spec, &self.best().vector);
        let mut kinds: [Vec<Vector>; 5] = Default::default();
        // Other subjects may hop for longer, which must change nothing for this one.
        if rivals.iter().all(|rival| hop >= rival.plan.most_hops()) {
            return Default::default();
        }
        if let Some(centre) = self.centre(hop) {
            let axes = if self.has_gained() { grid::axes(spec, best) } else { Vec::new() };
            let [critical, ridges] = grid::strong(spec, &self.case.series, centre, &self.leaders(|_| true), turn);
            kinds = [grid::later(spec, centre, turn), axes, grid::cloud(spec, centre, turn), critical, ridges];
        }
        for rival in rivals.iter().filter(|rival| !std::ptr::eq(*rival, self) && rival.has_gained()) {
            let borrowed = rival.optimisers.iter().take(MOST_LENDERS);
            let translated = borrowed.map(|optimiser| grid::translate(rival.spec, &optimiser.best.vector, spec, best));
            kinds[1].extend(translated.filter(|vector| vector != best));
        }
        kinds.map(|vectors| self.points(vectors))
    }

    /// The best of `scores` that lie apart, each with its [`grid::variants`].
    pub fn shortlist(&self, scores: &[Score], Intake { per_parameter, apart }: Intake) -> Vec<Point<'a>> {
        let mut best = Self { optimisers: Vec::new(), ..*self };
        best.recruit(scores, Intake { per_parameter: SHORTLISTED * per_parameter, apart: apart / 2.0 });
        let optima = self.optimisers.iter().filter(|one| one.best.converged).take(MOST_LENDERS);
        let optima = Vec::from_iter(optima.map(|one| &one.best.vector));
        self.points(best.optimisers.iter().flat_map(|one| grid::variants(self.spec, &one.best.vector, &optima)))
    }

    /// Starts optimisers at the best of `scores` that no better optimiser has been near.
    pub fn recruit(&mut self, scores: &[Score], intake: Intake) {
        let count = ((intake.per_parameter * self.spec.searched_slots().len() as f64).round() as usize).max(1);
        let mut ranked: Vec<&Score> = scores.iter().collect();
        ranked.sort_by(|one, other| other.loglik.total_cmp(&one.loglik));
        // No climb starts from an impossible vector, but a fit that has only such needs one to show.
        ranked
            .truncate(ranked.partition_point(|score| score.loglik.is_finite()).max(self.optimisers.is_empty().into()));
        let wanted = self.optimisers.len() + count;
        for score in ranked.into_iter().take(50 * count) {
            let recruit = self.optimiser(score.clone());
            let covers = |optimiser: &Optimiser| {
                optimiser.has_been_within(intake.apart, &recruit) && optimiser.best.loglik >= score.loglik - 0.01
            };
            if !self.optimisers.iter().any(covers) {
                self.optimisers.push(recruit);
            }
            if self.optimisers.len() == wanted {
                break;
            }
        }
    }

    /// Sorts the optimisers, and stops those that have fallen behind for good or have met a better one.
    pub fn cull(&mut self, patience: usize) {
        self.optimisers.sort_by(|one, other| other.best.loglik.total_cmp(&one.best.loglik));
        let (lead, grace, patience) = (self.best().loglik, ROUNDS_OF_GRACE * patience, patience as f64);
        for rank in 1..self.optimisers.len() {
            let (better, rest) = self.optimisers.split_at_mut(rank);
            let optimiser = &mut rest[0];
            let is_behind = optimiser.is_climbing()
                && optimiser.rounds >= grace
                && optimiser.best.loglik + GAIN_MARGIN * patience * optimiser.recent_gain < lead;
            let counts = optimiser.is_climbing() || optimiser.best.converged;
            if is_behind || (counts && better.iter().any(|better| better.distance(optimiser) < SAME_PATH / patience)) {
                optimiser.abandon();
            }
        }
    }

    /// Keeps the leader, and the others that have arrived.
    pub fn drop_abandoned(&mut self) {
        let mut is_leader = true;
        self.optimisers.retain(|one| std::mem::take(&mut is_leader) || one.best.converged);
    }
}
