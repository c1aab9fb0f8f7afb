//! Moves of the population that take the subjects along.
//!
//! Gibbs steps are slow where the data say little, since the subjects then hold the population in place. So centres,
//! slopes and spreads also move as a subject does. The subjects follow as far as their own data let them, which is a
//! partially non-centred parametrisation (Papaspiliopoulos, Roberts and Sköld 2007).

use std::ops::Range;

use anyhow::Result;

use super::chains::{LOCAL_EVERY, Moving, propose};
use super::normal::Diagonal;
use super::population::{FREEDOM, Population};
use super::select::pick;
use super::{CHAINS, Likelihood, Settings};

/// Subjects follow once the posterior's variance is this many times that given the subjects. Exact draws alone would
/// then need about as many iterations for each independent one.
const HELD_BACK: f64 = 5.0;
/// Further tries at another mode, in each iteration, for the centres that lag.
const LEAPS: usize = 8;

#[derive(Clone, Copy)]
enum Step {
    /// To draws of the leader's mixture.
    Leap,
    Walk,
    /// One parameter moves, and takes the subjects all the way. Where their data only set it a limit, as for a rate that
    /// is truly 0, no Gaussian says how far they should follow, and the errors of many subjects add up.
    Shift(usize),
}

pub struct Lead<'a, 'b, 'c> {
    pub population: &'a Population,
    /// The population's chains.
    pub above: &'a mut [&'b mut Moving<'c>],
    pub subjects: &'a mut [&'b mut Moving<'c>],
    pub likelihood: &'a dyn Likelihood,
    pub settings: &'a Settings,
    /// Whether the population may have several modes.
    pub is_rugged: bool,
}

impl Lead<'_, '_, '_> {
    /// The moves that are needed.
    pub fn run(&mut self, iteration: usize) -> Result<()> {
        let (groups, all) = (self.population.counts.len(), self.above.len());
        for leaders in std::iter::once(0..groups).chain((groups..all).map(|one| one..one + 1)) {
            let held_back = self.population.held_back.iter().map(|ratios| ratios[usize::from(leaders.end == all)]);
            let held_back = Vec::from_iter(held_back);
            if held_back.iter().all(|&ratio| ratio < HELD_BACK) {
                continue;
            }
            let each = || self.above[leaders.clone()].iter().map(|one| &one.chains);
            let is_difficult = each().any(|one| one.is_difficult());
            if !each().all(|one| one.is_hopeless(iteration)) {
                self.follow(leaders.clone(), Step::Leap)?;
            }
            if iteration.is_multiple_of(LOCAL_EVERY) {
                self.follow(leaders, Step::Walk)?;
            } else if is_difficult {
                let parameter = pick(&held_back, &mut self.above[leaders.start].random);
                self.follow(leaders, Step::Shift(parameter))?;
            }
        }
        for group in (0..groups).cycle().take(LEAPS * groups) {
            let chains = &self.above[group].chains;
            if self.is_rugged && chains.lags && !chains.fits_poorly() {
                self.follow(group..group + 1, Step::Leap)?;
            }
        }
        Ok(())
    }

    /// Proposes new values for one slope, for the spreads, or for some groups' centres, which are each accepted by itself.
    fn follow(&mut self, leaders: Range<usize>, step: Step) -> Result<()> {
        let Settings { parameters: size, spread: scale, tries, .. } = *self.settings;
        let (standard, places) = ([Diagonal::standard(size)], &self.population.places);
        let made = Vec::from_iter(self.above[leaders.clone()].iter_mut().map(|one| match step {
            Step::Leap => one.independent(&standard, tries),
            Step::Walk => one.local(&standard, tries),
            Step::Shift(parameter) => one.shifted(parameter, tries),
        }));
        let mut vectors = Vec::from_iter(self.above.iter().map(|one| &one.chains.z[..]));
        let are_centres = leaders.start < self.population.counts.len();
        let groups = if are_centres { leaders.clone() } else { 0..self.population.counts.len() };
        let priors = self.population.priors(&vectors, &groups);
        // What each proposal gains on the current point serves as its log-likelihood.
        let mut gains = vec![vec![0.0; CHAINS * tries]; made.len()];
        if leaders.end == vectors.len() {
            // The proposals' weights hold a standard normal prior, which this turns into that of the roots.
            let term = |root: &f64| {
                root.max(0.0).ln() - (FREEDOM + 1.0) / 2.0 * ((root * root / scale).powi(2) / FREEDOM).ln_1p()
                    + root * root / 2.0
            };
            let log_prior = |all: &[f64], index: usize| all[index * size..][..size].iter().map(term).sum::<f64>();
            let gain = |one| log_prior(&made[0].z, one) - log_prior(vectors[leaders.start], one / tries);
            gains[0] = (0..CHAINS * tries).map(gain).collect();
        }
        vectors[leaders.clone()].iter_mut().zip(&made).for_each(|(vector, made)| *vector = &made.z);
        let candidates = self.population.priors(&vectors, &groups);
        let leader = |one: &Moving| if are_centres { one.chains.member.group } else { leaders.start };
        let mut subjects =
            Vec::from_iter(self.subjects.iter_mut().map(|one| &mut **one).filter(|one| leaders.contains(&leader(one))));
        let follow = |one: &mut Moving| {
            let (priors, candidates) = (&priors[places[one.index]], &candidates[places[one.index]]);
            match step {
                Step::Shift(_) => one.carried(priors, candidates),
                _ => one.follow(priors, candidates, self.is_rugged),
            }
        };
        let mut scored = propose(&mut subjects, self.likelihood, &follow)?;

        for (subject, (proposals, logliks)) in subjects.iter().zip(&mut scored) {
            proposals.weigh(subject.chains.power, &subject.chains.logliks, logliks);
            let own =
                proposals.log_weights.chunks(tries + 1).flat_map(|own| own[1..].iter().map(|weight| weight - own[0]));
            gains[leader(subject) - leaders.start].iter_mut().zip(own).for_each(|(sum, own)| *sum += own);
        }
        let accepted = self.above[leaders.clone()].iter_mut().zip(made).zip(gains).map(|((leader, made), gains)| {
            let moved = leader.accept(made, &gains);
            leader.chains.logliks.fill(0.0);
            moved
        });
        let moved: Vec<_> = accepted.collect();
        for (subject, (proposals, logliks)) in subjects.iter_mut().zip(&scored) {
            for &(chain, proposal) in &moved[leader(subject) - leaders.start] {
                subject.chains.adopt(chain, proposals, logliks, proposal);
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering};

    use super::*;
    use crate::math::random::stream;
    use crate::sample::chains::Chains;
    use crate::sample::normal::standard_normal;
    use crate::sample::{Batch, Member};

    /// One log-likelihood for all proposals, and a count of the calls.
    struct Constant(f64, AtomicUsize);

    impl Likelihood for Constant {
        fn score(&self, batches: &[Batch]) -> Result<Vec<Vec<f64>>> {
            self.1.fetch_add(1, Ordering::Relaxed);
            Ok(batches.iter().map(|batch| vec![self.0; batch.z.len()]).collect())
        }

        fn value(&self, _: usize, z: f64) -> f64 {
            z
        }
    }

    #[test]
    fn a_group_that_lags_leaps_only_while_enough_leaps_are_accepted() {
        let settings =
            Settings { parameters: 1, seed: 0, pooled: true, spread: 1.0, tries: 1, ess: 1, most_iterations: 1 };
        for (loglik, later_leaps) in [(0.0, LEAPS), (-4.5, 0)] {
            let (population, mut all) = Population::new(&[Member::default()], 1);
            all.insert(0, Chains::clone(&all[0]));
            all[1].lags = true;
            let mut random = stream(0, "leaps", 0);
            let draws = Vec::from_iter((0..200).map(|_| standard_normal(&mut random)));
            let leaps = [1, 2].map(|iteration| {
                all.iter_mut().for_each(|one| one.refit(&draws, &Diagonal::standard(1), &mut random));
                let start = |(index, chains)| Moving::new(index, chains, stream(0, "leaps", 1 + index as u64));
                let mut moving = Vec::from_iter(all.iter_mut().enumerate().map(start));
                let mut moving = Vec::from_iter(&mut moving);
                let ((subjects, above), likelihood) = (moving.split_at_mut(1), &Constant(loglik, 0.into()));
                Lead { population: &population, above, subjects, likelihood, settings: &settings, is_rugged: true }
                    .run(iteration)
                    .unwrap();
                likelihood.1.load(Ordering::Relaxed)
            });
            assert_eq!(leaps, [LEAPS, later_leaps]);
        }
    }
}
