//! The chains of one vector, and its moves. The vector is a subject's, a group's centres, or the spreads' roots.

use anyhow::Result;
use rand::RngExt;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::mixture::{Mixture, Points, Proposal};
use super::normal::{Diagonal, Normal, standard_normal};
use super::select::{Rate, StepSize, exponentiate, pick, select};
use super::{Batch, CHAINS, Likelihood, Member};
use crate::math::random::Stream;

/// A mixture gains a component while fewer of its draws than this would be accepted.
const GOOD_RATE: f64 = 0.4;
const POOR_RATE: f64 = 0.04;
const MOST_COMPONENTS: usize = 6;
/// A chain that refuses so many times in a row is where the mixture is too thin. This many components may be added there.
const STUCK: usize = 10;
const MOST_ADDED: usize = 3;
/// Past this many independent proposals in a batch, steps from the current point serve better.
const MOST_TRIES: usize = 12;
/// Chains that are not difficult make a local move once in so many iterations.
pub const LOCAL_EVERY: usize = 5;
/// Subjects that one thread takes at least, since a move of one is over in microseconds.
const SUBJECTS_A_THREAD: usize = 8;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Chains {
    pub member: Member,
    /// Each chain's vector, one after another.
    pub z: Vec<f64>,
    pub logliks: Vec<f64>,
    /// What multiplies the log-likelihood.
    pub power: f64,
    pub mixture: Mixture,
    components: usize,
    /// How often a single draw of the mixture would be accepted: as last measured, and since.
    fit: f64,
    accepted: Rate,
    /// For how many iterations each chain has refused the mixture's draws.
    refusals: [usize; CHAINS],
    pub step: StepSize,
    /// Whether its draws failed the last check of convergence.
    pub is_slow: bool,
    /// Whether it is a group's centres, and among the furthest from convergence at that check.
    pub lags: bool,
}

/// Chains at work, with their place among all.
pub struct Moving<'a> {
    pub index: usize,
    pub chains: &'a mut Chains,
    pub random: Stream,
    /// Each chain's prior when it last followed the population, and its posterior under that. Most leaps are refused,
    /// and leave both as they were.
    followed: Vec<(Diagonal, Normal)>,
}

#[derive(Clone, Copy, PartialEq)]
enum Move {
    /// Draws of the mixture.
    Independent,
    /// Steps shaped as the mixture is at the current point.
    Walk,
    /// A few parameters drawn anew from the prior, which crosses the plateaus of a likelihood.
    Redraw,
    /// Steps of one parameter.
    Shift,
    /// Along with the population.
    Follow,
}

/// The same number of proposals for each chain.
pub struct Proposals {
    kind: Move,
    pub tries: usize,
    pub z: Vec<f64>,
    /// For each chain, of its current point and then of its proposals. They lack the likelihood until `weigh`.
    pub log_weights: Vec<f64>,
}

impl Proposals {
    fn new(kind: Move, tries: usize, chains: usize, parameters: usize) -> Self {
        let (z, log_weights) = (vec![0.0; chains * tries * parameters], Vec::with_capacity(chains * (tries + 1)));
        Self { kind, tries, z, log_weights }
    }

    /// Draws of the mixture for chains at `current`, each under its own prior or all under one.
    pub fn independent(
        mixture: &Mixture,
        current: &[f64],
        priors: &[Diagonal],
        tries: usize,
        random: &mut Stream,
    ) -> Self {
        let size = priors[0].sd.len();
        let mut made = Self::new(Move::Independent, tries, current.len() / size, size);
        let mut proposal = Proposal::new(mixture, &priors[0]);
        for (chain, (z, proposed)) in current.chunks_exact(size).zip(made.z.chunks_exact_mut(tries * size)).enumerate()
        {
            if let Some(prior) = priors.get(chain).filter(|_| chain > 0) {
                proposal.set_prior(prior);
            }
            made.log_weights.push(proposal.log_weight(z));
            for z in proposed.chunks_exact_mut(size) {
                proposal.draw(z, random);
                made.log_weights.push(proposal.log_weight(z));
            }
        }
        made
    }

    /// Adds `power` times the log-likelihoods of the current points and of the proposals.
    pub fn weigh(&mut self, power: f64, current: &[f64], proposed: &[f64]) {
        let chains = self.log_weights.chunks_exact_mut(self.tries + 1).zip(current).zip(proposed.chunks(self.tries));
        for ((weights, current), proposed) in chains {
            let logliks = std::iter::once(current).chain(proposed);
            weights.iter_mut().zip(logliks).for_each(|(weight, loglik)| *weight += power * loglik);
        }
    }
}

impl Chains {
    pub fn new(member: Member, parameters: usize) -> Self {
        Self {
            member,
            z: Vec::new(),
            logliks: Vec::new(),
            power: 0.0,
            mixture: Mixture::default(),
            components: 1,
            fit: 1.0,
            accepted: Rate::default(),
            refusals: [0; CHAINS],
            step: StepSize::new(parameters),
            is_slow: false,
            lags: false,
        }
    }

    pub fn size(&self) -> usize {
        self.z.len() / self.logliks.len()
    }

    /// Fits the mixture to draws that were made under `prior`, on average.
    pub fn refit(&mut self, draws: &[f64], prior: &Diagonal, random: &mut Stream) {
        (self.fit, self.refusals) = (self.accepted.take().unwrap_or(self.fit), [0; CHAINS]);
        if self.is_difficult() {
            self.components = (self.mixture.len() + 1).max(self.components).min(MOST_COMPONENTS);
        }
        self.mixture = Mixture::fit(&Points::new(draws, prior), self.components, random);
    }

    /// Whether draws of the mixture alone would mix slowly.
    pub fn is_difficult(&self) -> bool {
        self.fit < GOOD_RATE || self.is_slow
    }

    /// Whether to make a local move at this iteration.
    pub fn is_due(&self, iteration: usize) -> bool {
        self.is_difficult() || iteration.is_multiple_of(LOCAL_EVERY)
    }

    /// Whether draws of the mixture are seldom accepted.
    pub fn fits_poorly(&self) -> bool {
        self.fit < POOR_RATE
    }

    /// Whether draws of the mixture are accepted too seldom to try at this iteration.
    pub fn is_hopeless(&self, iteration: usize) -> bool {
        self.fits_poorly() && !iteration.is_multiple_of(LOCAL_EVERY)
    }

    /// Enough draws of the mixture for one to be accepted, more often than not. It is a multiple of `least`.
    pub fn tries(&self, least: usize) -> usize {
        let wanted = (f64::from(1 + u8::from(self.is_slow)) / self.fit).round() as usize;
        wanted.clamp(1, MOST_TRIES).next_multiple_of(least)
    }

    /// Moves a chain to one of the proposals, counted over all chains.
    pub fn adopt(&mut self, chain: usize, proposals: &Proposals, logliks: &[f64], proposal: usize) {
        let size = self.size();
        self.z[chain * size..][..size].copy_from_slice(&proposals.z[proposal * size..][..size]);
        self.logliks[chain] = logliks[proposal];
    }
}

impl<'a> Moving<'a> {
    pub fn new(index: usize, chains: &'a mut Chains, random: Stream) -> Self {
        Self { index, chains, random, followed: Vec::new() }
    }

    /// `priors` has one for each chain, or one for all.
    pub fn independent(&mut self, priors: &[Diagonal], tries: usize) -> Proposals {
        Proposals::independent(&self.chains.mixture, &self.chains.z, priors, tries, &mut self.random)
    }

    /// Lets the mixture reach where a chain is stuck, which is most often a mode that it has just found (Maire, Friel,
    /// Mira and Raftery 2019).
    pub fn cover_stuck(&mut self, priors: &[Diagonal]) {
        let (size, chains) = (self.chains.size(), &mut *self.chains);
        let stuck = chains.refusals.iter().position(|&refusals| refusals >= STUCK);
        if let Some(chain) = stuck.filter(|_| chains.mixture.added.len() < MOST_ADDED) {
            chains.mixture.cover(&chains.z[chain * size..][..size], &priors[chain % priors.len()]);
            (chains.components, chains.refusals) =
                ((chains.mixture.len() + chains.mixture.added.len()).min(MOST_COMPONENTS), [0; CHAINS]);
        }
    }

    /// Proposals near the current points.
    pub fn local(&mut self, priors: &[Diagonal], tries: usize) -> Proposals {
        let (Self { chains, random, .. }, size) = (self, priors[0].sd.len());
        let kind = if random.random_ratio(1, 4) { Move::Redraw } else { Move::Walk };
        let mut made = Proposals::new(kind, tries, chains.logliks.len(), size);
        let (mut normal, mut shares, mut common) = (Normal::default(), Vec::new(), vec![0.0; size]);
        let each = chains.z.chunks_exact(size).zip(made.z.chunks_exact_mut(tries * size)).zip(priors.iter().cycle());
        for ((current, proposed), prior) in each {
            if kind == Move::Redraw {
                let redrawn = [random.random_range(0..size), random.random_range(0..2 * size)];
                for z in proposed.chunks_exact_mut(size) {
                    z.copy_from_slice(current);
                    for i in redrawn.into_iter().filter(|&i| i < size) {
                        z[i] = prior.mean[i] + prior.sd[i] * standard_normal(random);
                    }
                }
                made.log_weights.extend(std::iter::repeat_n(0.0, tries + 1));
                continue;
            }
            chains.mixture.shares(current, &mut shares);
            let (component, step) = (pick(&shares, random), chains.step.draw(random));
            made.log_weights.push(shares[component].ln() - 0.5 * prior.distance(current));
            chains.mixture.components[component].condition(prior, &mut normal);
            common.fill_with(|| standard_normal(random));
            for z in proposed.chunks_exact_mut(size) {
                z.iter_mut().zip(&common).for_each(|(z, common)| *z = step * (common + standard_normal(random)));
                normal.correlate(z);
                z.iter_mut().zip(current).for_each(|(z, current)| *z += current);
                chains.mixture.shares(z, &mut shares);
                made.log_weights.push(shares[component].ln() - 0.5 * prior.distance(z));
            }
        }
        made
    }

    /// Steps of one parameter under a standard normal prior, of about its posterior's width.
    pub fn shifted(&mut self, parameter: usize, tries: usize) -> Proposals {
        let (size, Self { chains, random, .. }) = (self.chains.size(), self);
        let mut made = Proposals::new(Move::Shift, tries, chains.logliks.len(), size);
        let width = (chains.mixture.outline.precision[parameter * (size + 1)] + 1.0).sqrt().recip();
        for (current, proposed) in chains.z.chunks_exact(size).zip(made.z.chunks_exact_mut(tries * size)) {
            let (step, common) = (width * random.random_range(-0.8..1.1f64).exp(), standard_normal(random));
            made.log_weights.push(-0.5 * current[parameter].powi(2));
            for z in proposed.chunks_exact_mut(size) {
                z.copy_from_slice(current);
                z[parameter] += step * (common + standard_normal(random));
                made.log_weights.push(-0.5 * z[parameter].powi(2));
            }
        }
        made
    }

    /// As [`Moving::follow`], were the data to say nothing: each point keeps its place within its prior.
    pub fn carried(&self, priors: &[Diagonal], candidates: &[Diagonal]) -> Proposals {
        let (size, tries) = (priors[0].sd.len(), candidates.len() / priors.len());
        let mut made = Proposals::new(Move::Follow, tries, priors.len(), size);
        for (index, (z, to)) in made.z.chunks_exact_mut(size).zip(candidates).enumerate() {
            let (current, from) = (&self.chains.z[index / tries * size..], &priors[index / tries]);
            (0..size).for_each(|i| z[i] = to.mean[i] + (current[i] - from.mean[i]) * to.sd[i] / from.sd[i]);
        }
        made.log_weights.resize(priors.len() * (tries + 1), 0.0);
        made
    }

    /// The points that correspond to the current ones, were each chain's prior replaced by each of its `candidates`.
    /// Where the data say nothing they move with the prior, and where the data decide they stay.
    pub fn follow(&mut self, priors: &[Diagonal], candidates: &[Diagonal], is_rugged: bool) -> Proposals {
        let (size, tries, mixture) = (priors[0].sd.len(), candidates.len() / priors.len(), &self.chains.mixture);
        let condition = |prior: &Diagonal, posterior: &mut Normal| match is_rugged {
            true => mixture.match_moments(prior, posterior),
            false => mixture.outline.condition(prior, posterior),
        };
        let mut made = Proposals::new(Move::Follow, tries, priors.len(), size);
        let mut to = Normal::default();
        self.followed.resize_with(priors.len(), Default::default);
        // The prior's density times the Jacobian.
        let log_weight = |z: &[f64], prior: &Diagonal, own: &Normal| -0.5 * prior.distance(z) - own.narrowing.ln();
        let mut each = made.z.chunks_exact_mut(size).zip(candidates);
        for ((current, prior), (last, from)) in self.chains.z.chunks_exact(size).zip(priors).zip(&mut self.followed) {
            if last != prior {
                last.clone_from(prior);
                condition(prior, from);
            }
            made.log_weights.push(log_weight(current, prior, from));
            for (z, candidate) in each.by_ref().take(tries) {
                condition(candidate, &mut to);
                to.transport(from, current, z);
                made.log_weights.push(log_weight(z, candidate, &to));
            }
        }
        made
    }

    /// The chains that moved, each with its proposal.
    pub fn accept(&mut self, mut proposals: Proposals, logliks: &[f64]) -> Vec<(usize, usize)> {
        let (chains, tries, mut moved) = (&mut *self.chains, proposals.tries, Vec::new());
        proposals.weigh(chains.power, &chains.logliks, logliks);
        for (chain, weights) in std::mem::take(&mut proposals.log_weights).chunks_exact_mut(tries + 1).enumerate() {
            exponentiate(weights);
            let selected = select(weights, &mut self.random);
            match proposals.kind {
                Move::Independent => {
                    let refusals = &mut chains.refusals[chain % CHAINS];
                    *refusals = if selected.is_some() { 0 } else { *refusals + 1 };
                    weights[1..].iter().for_each(|weight| chains.accepted.add((weight / weights[0]).min(1.0)));
                }
                Move::Walk => chains.step.accepted.add(f64::from(selected.is_some())),
                Move::Redraw | Move::Shift | Move::Follow => {}
            }
            if let Some(proposal) = selected {
                chains.adopt(chain, &proposals, logliks, chain * tries + proposal);
                moved.push((chain, chain * tries + proposal));
            }
        }
        moved
    }
}

/// Each subject's proposals, and their log-likelihoods.
pub fn propose<'a>(
    subjects: &mut [&mut Moving<'a>],
    likelihood: &dyn Likelihood,
    make: &(dyn Fn(&mut Moving<'a>) -> Proposals + Sync),
) -> Result<Vec<(Proposals, Vec<f64>)>> {
    let made: Vec<_> = subjects.par_iter_mut().with_min_len(SUBJECTS_A_THREAD).map(|one| make(one)).collect();
    let batches: Vec<_> =
        subjects.iter().zip(&made).map(|(one, made)| Batch { subject: one.index, z: &made.z }).collect();
    let logliks = if batches.is_empty() { Vec::new() } else { likelihood.score(&batches)? };
    Ok(made.into_iter().zip(logliks).collect())
}

/// One move of each subject by itself. It gives how many of each one's chains moved.
pub fn update<'a>(
    subjects: &mut [&mut Moving<'a>],
    likelihood: &dyn Likelihood,
    make: &(dyn Fn(&mut Moving<'a>) -> Proposals + Sync),
) -> Result<Vec<usize>> {
    let scored = propose(subjects, likelihood, make)?;
    let each = subjects.par_iter_mut().zip(scored).with_min_len(SUBJECTS_A_THREAD);
    Ok(each.map(|(subject, (proposals, logliks))| subject.accept(proposals, &logliks).len()).collect())
}

#[test]
fn shifts_alone_sample_the_standard_normal_prior() {
    let mut chains = Chains { z: vec![0.0; CHAINS], logliks: vec![0.0; CHAINS], ..Chains::new(Member::default(), 1) };
    chains.mixture.outline.precision = vec![0.0];
    let mut moving = Moving::new(0, &mut chains, crate::math::random::stream(0, "shifts", 0));
    let (rounds, tries, mut squares) = (20_000, 2, 0.0);
    for _ in 0..rounds {
        let made = moving.shifted(0, tries);
        moving.accept(made, &vec![0.0; CHAINS * tries]);
        squares += moving.chains.z.iter().map(|z| z * z).sum::<f64>() / (rounds * CHAINS) as f64;
    }
    assert!((squares - 1.0).abs() < 0.03, "{squares}");
}
