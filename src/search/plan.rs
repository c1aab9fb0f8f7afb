//! How much of each kind of work the search gives a model. The numbers were tuned on simulated rats and on people in
//! the Iowa task, for the fewest misses in a given time.

use super::{BETTER, Optima};
use crate::engine::Case;
use crate::model::Spec;

/// From this many searched parameters, a model is searched twice.
const MANY_PARAMETERS: usize = 7;
/// A mixture is searched once for a subject with more steps. Its rounds are then dear, and what a second one finds is
/// small beside the margins between models, which grow with the steps.
const MOST_STEPS_TWICE: usize = 5000;
/// With fewer steps, no run is long enough to make ridges, and a linear regression ranks too roughly.
const LEAST_STEPS_OF_RIDGES: usize = 1000;
/// Hops beyond the least, which are made only after a gain.
const SPARE_HOPS: usize = 3;

/// How many optimisers start from one kind of candidate, for each searched parameter, and how far from all others.
#[derive(Clone, Copy)]
pub struct Intake {
    pub per_parameter: f64,
    pub apart: f64,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Screening {
    Once,
    /// The best candidates are scored again, with variants. Before that, a linear regression may stand in for the rule.
    Shortlist {
        is_linearised: bool,
    },
}

#[derive(Clone, Copy)]
pub struct Plan {
    /// Two rounds find more than one of twice the size, since each goes on from its own best point.
    pub twice: bool,
    /// The first grid has this many times the last expert's vectors that a later one has.
    pub first_grid: usize,
    /// The hops that are made whether or not the last one gained.
    pub least_hops: usize,
    /// In a mixture each vector of the last expert, whose trace is dear, is tried with several values of the rest.
    pub is_mixture: bool,
    pub screening: Screening,
    pub from_first_grid: Intake,
    /// For each kind of [`super::multistart::Multistart::candidates`].
    pub from_hop: [Intake; 5],
    /// Whether racing optimisers update their Hessians. Among many parameters that makes slow starters look beaten.
    pub updates: bool,
    /// The most optimisers that are finished in the end.
    pub finished: usize,
}

const fn intake(per_parameter: f64, apart: f64) -> Intake {
    Intake { per_parameter, apart }
}

const USUAL: Plan = Plan {
    twice: false,
    first_grid: 7,
    least_hops: 1,
    is_mixture: false,
    screening: Screening::Once,
    from_first_grid: intake(3.0, 3.0),
    from_hop: [intake(1.6, 2.0), intake(0.6, 2.0), intake(0.4, 0.2), intake(1.4, 0.5), intake(0.6, 0.2)],
    updates: true,
    finished: 3,
};

impl Plan {
    pub fn of(spec: &Spec) -> Self {
        let [_, axes, cloud, critical, ridges] = USUAL.from_hop;
        let plan = match spec.model.filters.len() {
            2.. => Self {
                twice: true,
                first_grid: 2,
                least_hops: 4,
                is_mixture: true,
                screening: Screening::Shortlist {
                    is_linearised: spec.model.tuned().is_some_and(|tuned| tuned.rule.has_plane()),
                },
                from_first_grid: intake(1.4, 3.0),
                from_hop: [intake(0.4, 2.0), axes, cloud, critical, ridges],
                ..USUAL
            },
            _ if spec.searched_slots().len() >= MANY_PARAMETERS => Self { twice: true, updates: false, ..USUAL },
            _ => USUAL,
        };
        // Close optima of a Monte Carlo estimate differ by its noise alone, and the best climb again with less of it.
        if spec.model.is_sampled() {
            Self { twice: false, least_hops: 1, screening: Screening::Once, finished: 1, ..plan }
        } else {
            plan
        }
    }

    /// The plan for one subject.
    pub fn suited_to(mut self, case: &Case) -> Self {
        let steps = case.series.steps.len();
        self.twice &= !self.is_mixture || steps <= MOST_STEPS_TWICE;
        if self.least_hops > 1 && steps < LEAST_STEPS_OF_RIDGES {
            (self.least_hops, self.screening) = (1, Screening::Shortlist { is_linearised: false });
            self.from_hop[0].per_parameter *= 2.0;
        }
        self
    }

    pub fn most_hops(&self) -> usize {
        self.least_hops + SPARE_HOPS
    }

    /// Whether there is a second round, after these optima. It cannot help where every climb has led to one optimum, as
    /// in a regression; but in a mixture, one optimum foretells nothing.
    pub fn repeats(&self, optima: &Optima) -> bool {
        self.twice && (self.is_mixture || optima.iter().any(|optimum| optimum.loglik < optima[0].loglik - BETTER))
    }
}

#[test]
fn long_subjects_and_particles_get_one_round_and_short_subjects_and_particles_one_hop() {
    use crate::data::{Step, Subject, Task};
    let work = |model: &str, steps: usize| {
        let case = Case::new(&Subject::from_presses("", vec![Step::default(); steps]), &Default::default());
        let plan = Plan::of(&Spec::new(crate::model::catalogue::find(model, Task::Presses).unwrap())).suited_to(&case);
        (plan.twice, plan.least_hops)
    };
    let found = [work("mbe", 2500), work("mbe", 25_000), work("mbe", 100), work("mbe-algorithmic", 2500)];
    assert_eq!(found, [(true, 4), (false, 4), (true, 1), (false, 1)]);
}
