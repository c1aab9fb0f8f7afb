//! Moves of the population that take the subjects along.
//!
//! Gibbs steps are slow where the data say little, since the subjects then hold the population in place. So centres,
//! slopes and spreads also move as a subject does. The subjects follow as far as their own data let them, which is a
//! partially non-centred parametrisation (Papaspiliopoulos, Roberts and Sköld 2007).

use std::ops::Range;

use anyhow::Result;

use super::chains::{Moving, Proposals, propose};
use super::normal::Diagonal;
use super::population::{FREEDOM, Population};
use super::{CHAINS, Likelihood, Settings};

/// Subjects follow once the posterior's variance is this many times that given the subjects. Exact draws alone would
/// then need about as many iterations for each independent one.
const HELD_BACK: f64 = 5.0;
/// Further tries at another mode, in each iteration, for the centres that lag.
const LEAPS: usize = 8;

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

impl<'c> Lead<'_, '_, 'c> {
    /// The moves that are needed.
    pub fn run(&mut self, iteration: usize) -> Result<()> {
        let (groups, all) = (self.population.counts.len(), self.above.len());
        for leaders in std::iter::once(0..groups).chain((groups..all).map(|one| one..one + 1)) {
            if self.population.held_back.iter().all(|ratios| ratios[usize::from(leaders.end == all)] < HELD_BACK) {
                continue;
            }
            let each = || self.above[leaders.clone()].iter().map(|one| &one.chains);
            let wanted = [!each().all(|one| one.is_hopeless(iteration)), each().any(|one| one.is_due(iteration))];
            for (make, _) in [Moving::independent, Moving::local].into_iter().zip(wanted).filter(|&(_, wanted)| wanted)
            {
                self.follow(leaders.clone(), make)?;
            }
        }
        for group in (0..groups).cycle().take(LEAPS * groups) {
            if self.is_rugged && self.above[group].chains.lags {
                self.follow(group..group + 1, Moving::independent)?;
            }
        }
        Ok(())
    }

    /// Proposes new values for one slope, for the spreads, or for some groups' centres, which are each accepted by itself.
    fn follow(
        &mut self,
        leaders: Range<usize>,
        make: fn(&mut Moving<'c>, &[Diagonal], usize) -> Proposals,
    ) -> Result<()> {
        let Settings { parameters: size, spread: scale, tries, .. } = *self.settings;
        let (standard, places) = ([Diagonal::standard(size)], &self.population.places);
        let made = Vec::from_iter(self.above[leaders.clone()].iter_mut().map(|one| make(one, &standard, tries)));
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
        let follow =
            |one: &mut Moving| one.follow(&priors[places[one.index]], &candidates[places[one.index]], self.is_rugged);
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
