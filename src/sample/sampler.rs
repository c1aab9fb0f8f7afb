//! The order of the work: annealing, warm-up, and then draws until they pass the checks of convergence.
//!
//! A fixed number of draws is kept. When that is reached and the checks fail, half are dropped, the proposals are
//! refitted, and twice as many iterations pass between draws.

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::again::anneal_again;
use super::anneal::{ANNEALED_AT_ONCE, anneal};
use super::chains::{Chains, Moving, update};
use super::diagnostics::{Summariser, Summary};
use super::evidence::evidence;
use super::lead::Lead;
use super::normal::Diagonal;
use super::population::Population;
use super::regression::{least_draws, regress};
use super::together::start_together;
use super::{Batch, CHAINS, Likelihood, Member, Posterior, Sampled, Settings, Standard, Summaries};
use crate::math::random::stream;

/// Iterations in one call of `advance`. It divides every other count here.
const BLOCK: usize = 10;
/// Proposals are refitted after each of these windows of warm-up.
const WINDOWS: [usize; 3] = [30, 40, 70];
/// The draws of each chain that are kept, unless a large ESS is wanted.
const LEAST_KEPT: usize = 480;
/// A population that falls short by less than this factor only needs more draws, so its subjects are not checked yet.
const NEAR: f64 = 2.0;
/// Draws that fall short by more than this factor may still remember their start, so their first half is dropped.
const FAR_SHORT: f64 = 4.0;
/// Where most subjects alone need more components than this, the population may have several modes.
const SIMPLE: usize = 2;
/// Each window of warm-up then leaves one in so many of the draws that a later mixture is fitted to.
const EARLY_ONE_IN: usize = 12;

/// The draws of each chain that are kept at most, where this `ess` is wanted.
pub fn kept_draws(ess: usize) -> usize {
    LEAST_KEPT.max((ess / 2).next_multiple_of(4 * BLOCK))
}

/// A run that can be stored after any call of [`Sampler::advance`], and goes on to the same draws.
#[derive(Clone, Serialize, Deserialize)]
pub struct Sampler {
    settings: Settings,
    /// In the order of the posterior's vectors.
    chains: Vec<Chains>,
    /// Those still being sampled. Without pooling each subject stops by itself.
    open: Vec<bool>,
    population: Option<Population>,
    posterior: Posterior,
    summaries: Summaries,
    /// Empty, or draws of each vector from warm-up. Without them, proposals would forget a mode that all chains happened
    /// to have left, and no chain could come back.
    early: Vec<Vec<f32>>,
    annealed: usize,
    /// With those of warm-up.
    iterations: usize,
    /// Iterations between two draws.
    thinning: usize,
    /// The worst when the thinning last doubled.
    shortfall: Option<f64>,
}

impl Sampler {
    pub fn new(members: Vec<Member>, settings: Settings) -> Self {
        let Settings { parameters, pooled, .. } = settings;
        let (subjects, (population, above)) =
            (members.len(), pooled.then(|| Population::new(&members, parameters)).unzip());
        let slopes = members.first().filter(|_| pooled).map_or(0, |member| member.scores.len());
        let own = members.into_iter().map(|member| Chains::new(member, parameters));
        let chains: Vec<_> = own.chain(above.into_iter().flatten()).collect();
        Self {
            settings,
            population,
            open: vec![true; chains.len()],
            posterior: Posterior { parameters, subjects, slopes, draws: 0, vectors: vec![Vec::new(); chains.len()] },
            chains,
            summaries: Summaries { subjects: vec![Vec::new(); subjects], ..Default::default() },
            early: Vec::new(),
            annealed: 0,
            iterations: 0,
            thinning: 1,
            shortfall: None,
        }
    }

    pub fn is_done(&self) -> bool {
        !self.open.contains(&true)
    }

    /// The iterations of each chain since warm-up.
    pub fn sampled(&self) -> usize {
        self.iterations.saturating_sub(WINDOWS.iter().sum())
    }

    /// The iterations, with those of warm-up, that are done and that the last check says are needed.
    pub fn progress(&self) -> (usize, usize) {
        let left = (self.next_check() - self.posterior.draws) * self.thinning;
        let (warm_up, checked) = (WINDOWS.iter().sum::<usize>(), kept_draws(self.settings.ess) / 2 * self.thinning);
        let needed =
            self.shortfall.map_or(kept_draws(self.settings.ess), |shortfall| (shortfall * checked as f64) as usize);
        (self.iterations, warm_up + needed.max(self.sampled() + left).min(self.settings.most_iterations))
    }

    pub fn members(&self) -> impl Iterator<Item = &Member> {
        self.chains[..self.posterior.subjects].iter().map(|chains| &chains.member)
    }

    /// Where each subject's chains start, once annealing has ended and until they move.
    pub fn starts(&self) -> Option<Vec<Batch<'_>>> {
        let subjects = self.chains[..self.posterior.subjects].iter().enumerate();
        let is_ready = self.annealed == self.posterior.subjects && self.iterations == 0;
        is_ready.then(|| subjects.map(|(subject, chains)| Batch { subject, z: &chains.z }).collect())
    }

    /// This run, back at its beginning.
    pub fn restarted(&self) -> Self {
        Self::new(self.members().cloned().collect(), self.settings)
    }

    /// As they were at the last check.
    pub fn summaries(&self) -> &Summaries {
        &self.summaries
    }

    /// A small part of the work. If that fails, as when it is interrupted, the run stays as it was.
    pub fn advance(&mut self, likelihood: &dyn Likelihood) -> Result<()> {
        // The draws are too many to copy, and only grow until the last batch is scored.
        let draws = std::mem::take(&mut self.posterior.vectors);
        let (before, lengths) = (self.clone(), Vec::from_iter(draws.iter().map(Vec::len)));
        self.posterior.vectors = draws;
        self.step(likelihood).inspect_err(|_| {
            self.posterior.vectors = std::mem::replace(self, before).posterior.vectors;
            self.posterior.vectors.iter_mut().zip(lengths).for_each(|(draws, length)| draws.truncate(length));
        })
    }

    fn step(&mut self, likelihood: &dyn Likelihood) -> Result<()> {
        if self.annealed < self.posterior.subjects {
            let batch = self.annealed..self.posterior.subjects.min(self.annealed + ANNEALED_AT_ONCE);
            self.annealed = batch.end;
            let mut subjects = moving(&mut self.chains, |index| batch.contains(&index), &self.settings, "start", 0);
            return anneal(&mut subjects, likelihood, self.settings.parameters);
        }
        if self.iterations == 0 && self.settings.pooled {
            let count = self.posterior.subjects;
            if 2 * self.chains[..count].iter().filter(|one| one.mixture.len() > SIMPLE).count() > count {
                self.early = vec![Vec::new(); self.chains.len()];
                let mut all = moving(&mut self.chains, |_| true, &self.settings, "together", 0);
                start_together(all.split_at_mut(count), likelihood, &self.settings)?;
            }
        }
        let is_warm = self.iterations >= WINDOWS.iter().sum();
        self.iterate(likelihood, is_warm)?;
        if is_warm {
            if self.sampled().is_multiple_of(self.thinning) && self.posterior.draws == self.next_check() {
                self.check(likelihood)?;
            }
        } else if (1..=WINDOWS.len()).any(|windows| self.iterations == WINDOWS[..windows].iter().sum::<usize>()) {
            self.refit(likelihood)?;
            for (index, early) in self.early.iter_mut().enumerate() {
                early.extend(self.posterior.thinned(index, fitted(&self.posterior, index) / EARLY_ONE_IN).concat());
            }
            self.posterior.vectors.iter_mut().for_each(Vec::clear);
            self.posterior.draws = 0;
        }
        Ok(())
    }

    /// The result of a run that is done.
    pub fn finish(self, likelihood: &dyn Likelihood) -> Result<Sampled> {
        let subjects = &self.chains[..self.posterior.subjects];
        let (evidence, iterations) = (evidence(subjects, &self.posterior, likelihood, &self.settings)?, self.sampled());
        Ok(Sampled {
            settings: self.settings,
            posterior: self.posterior,
            summaries: self.summaries,
            evidence,
            iterations,
        })
    }

    fn iterate(&mut self, likelihood: &dyn Likelihood, is_warm: bool) -> Result<()> {
        let (settings, tries, first) = (&self.settings, self.settings.tries, self.iterations);
        let mut all = moving(&mut self.chains, |index| self.open[index], settings, "moves", first);
        let (mut subjects, mut above): (Vec<_>, Vec<_>) =
            all.iter_mut().partition(|one| one.index < self.posterior.subjects);
        let standard = [Diagonal::standard(settings.parameters)];
        for iteration in first + 1..=first + BLOCK {
            let mut priors = Vec::new();
            if let Some(population) = &self.population {
                population.draw(&mut above, &subjects, settings.spread);
                let is_rugged = !self.early.is_empty();
                Lead { population, above: &mut above, subjects: &mut subjects, likelihood, settings, is_rugged }
                    .run(iteration)?;
                let vectors = Vec::from_iter(above.iter().map(|one| &one.chains.z[..]));
                priors = population.priors(&vectors, &(0..population.counts.len()));
            }
            let of =
                |one: &Moving| self.population.as_ref().map_or(&standard[..], |own| &priors[own.places[one.index]]);
            update(&mut subjects, likelihood, &|one| {
                one.cover_stuck(of(one));
                one.independent(of(one), one.chains.tries(tries))
            })?;
            let due = subjects.iter_mut().filter(|one| one.chains.is_due(iteration));
            update(&mut due.map(|one| &mut **one).collect::<Vec<_>>(), likelihood, &|one| one.local(of(one), tries))?;
            if !is_warm {
                subjects.iter_mut().chain(&mut above).for_each(|one| one.chains.step.tune(tries));
            }
            // The first block may still be far from the posterior.
            if first > 0 && iteration.saturating_sub(WINDOWS.iter().sum()).is_multiple_of(self.thinning) {
                for one in subjects.iter().chain(&above) {
                    self.posterior.vectors[one.index].extend(one.chains.z.iter().map(|&z| z as f32));
                }
                self.posterior.draws += 1;
            }
        }
        self.iterations += BLOCK;
        Ok(())
    }

    /// The number of draws at the next check, which may be now. Without pooling, subjects that stop at different times
    /// must keep the same number.
    fn next_check(&self) -> usize {
        let (kept, draws) = (kept_draws(self.settings.ess), self.posterior.draws);
        let early = [kept / 2, kept / 4 * 3].into_iter().skip(usize::from(self.thinning > 1));
        early.filter(|_| self.settings.pooled).find(|&check| check >= draws).unwrap_or(kept)
    }

    fn check(&mut self, likelihood: &dyn Likelihood) -> Result<()> {
        let Self { settings, posterior, summaries, .. } = self;
        let (kept, parameters) = (kept_draws(settings.ess), 0..settings.parameters);
        let is_full = posterior.draws == kept;
        let to_next = self.thinning * (1 + usize::from(is_full)) * kept / if settings.pooled { 4 } else { 2 };
        let is_last = self.iterations - WINDOWS.iter().sum::<usize>() + to_next > settings.most_iterations;

        let summariser = Summariser::new(CHAINS, posterior.draws);
        let of_values = |draws: &dyn Fn(usize) -> Vec<f64>| -> Vec<Summary> {
            let values =
                |parameter| draws(parameter).iter().map(|&z| likelihood.value(parameter, z)).collect::<Vec<_>>();
            parameters.clone().map(|parameter| summariser.summary(&values(parameter))).collect()
        };
        let worst = |standard: Standard, all: &mut dyn Iterator<Item = &Summary>| {
            all.map(|one| standard.shortfall(one)).fold(0.0, f64::max)
        };
        if settings.pooled {
            let centres = |group| of_values(&|parameter| posterior.centre(group, parameter));
            summaries.centres = (0..posterior.groups()).map(centres).collect();
            let slopes =
                |slope| parameters.clone().map(|one| summariser.summary(&posterior.slope(slope, one))).collect();
            summaries.slopes = (0..posterior.slopes).map(slopes).collect();
            summaries.spreads = parameters.clone().map(|one| summariser.summary(&posterior.spread(one))).collect();
        }
        let together = worst(settings.for_population(), &mut summaries.of_population());
        if together > 1.0 && together < NEAR && !is_full && !is_last {
            return Ok(());
        }
        let open = summaries.subjects.par_iter_mut().enumerate().filter(|(subject, _)| self.open[*subject]);
        open.for_each(|(subject, own)| *own = of_values(&|parameter| posterior.subject(subject, parameter)));
        let own: Vec<f64> =
            summaries.subjects.iter().map(|own| worst(settings.for_subjects(), &mut own.iter())).collect();
        let overall = own.iter().copied().fold(together, f64::max);
        let shortfall = |index: usize| if self.settings.pooled { overall } else { own[index] };
        let (open, far): (_, Vec<_>) =
            (0..self.chains.len()).map(|one| (!is_last && shortfall(one) > 1.0, shortfall(one) > FAR_SHORT)).unzip();
        self.open = open;
        if self.is_done() {
            return Ok(());
        }
        // A slow population drags all its subjects, and more work on each of them would not help.
        let mut sorted = own.clone();
        sorted.sort_by(f64::total_cmp);
        let usual = if self.settings.pooled { (2.0 * sorted[sorted.len() / 2]).max(0.5) } else { 1.0 };
        self.chains.iter_mut().zip(&own).for_each(|(one, &own)| one.is_slow |= own > usual);
        let Summaries { centres, .. } = &self.summaries;
        for (one, own) in self.chains[self.posterior.subjects..].iter_mut().zip(centres) {
            one.lags = worst(self.settings.for_population(), &mut own.iter()) > 1f64.max(together / 2.0);
        }
        self.refit(likelihood)?;
        if is_full {
            for index in (0..self.open.len()).filter(|&index| self.open[index]) {
                self.posterior.retain(index, |draw| if far[index] { draw >= kept / 2 } else { draw % 2 == 1 });
            }
            (self.posterior.draws, self.thinning, self.shortfall) = (kept / 2, 2 * self.thinning, Some(overall));
        }
        Ok(())
    }

    /// Fits the proposals to the draws. In warm-up, the subjects may then look for modes where the population lies.
    fn refit(&mut self, likelihood: &dyn Likelihood) -> Result<()> {
        let (posterior, standard) = (&self.posterior, Diagonal::standard(self.settings.parameters));
        let priors = self.population.as_mut().map_or(Vec::new(), |population| population.refit(posterior));
        let places = self.population.as_ref().map_or(&[][..], |population| &population.places);
        let mut all = moving(&mut self.chains, |index| self.open[index], &self.settings, "fit", self.iterations);
        let to_regress = all.par_iter_mut().filter_map(|Moving { index, chains, random, .. }| {
            let mut vectors = posterior.thinned(*index, fitted(posterior, *index));
            vectors.extend(self.early.get(*index).into_iter().flat_map(|early| early.chunks(posterior.parameters)));
            let widened = |vectors: &[&[f32]]| Vec::from_iter(vectors.concat().into_iter().map(f64::from));
            let prior = places.get(*index).map(|&row| &priors[row]);
            chains.refit(&widened(&vectors), prior.unwrap_or(&standard), random);
            chains.step.tune(self.settings.tries);
            vectors.dedup();
            let has_enough = vectors.len() >= least_draws(posterior.parameters);
            (prior.is_some() && chains.mixture.len() > 1 && has_enough).then(|| (*index, chains, widened(&vectors)))
        });
        let to_regress: Vec<_> = to_regress.collect();
        let batches = Vec::from_iter(to_regress.iter().map(|&(subject, _, ref z)| Batch { subject, z }));
        let logliks = if batches.is_empty() { Vec::new() } else { likelihood.score(&batches)? };
        to_regress.into_par_iter().zip(logliks).for_each(|((_, chains, z), logliks)| {
            regress(&mut chains.mixture, &z, &Vec::from_iter(logliks.iter().map(|loglik| chains.power * loglik)));
        });
        if self.settings.pooled && self.iterations < WINDOWS.iter().sum() {
            let own = Vec::from_iter(places.iter().map(|&row| &priors[row]));
            anneal_again(&mut all[..places.len()], &own, likelihood)?;
        }
        Ok(())
    }
}

/// The draws of each chain to which a vector's mixture is fitted, at most.
fn fitted(posterior: &Posterior, index: usize) -> usize {
    if index < posterior.subjects { 120 } else { LEAST_KEPT }
}

/// The chains that are `wanted`, each with the random numbers for one `purpose` at one iteration.
fn moving<'a>(
    all: &'a mut [Chains],
    wanted: impl Fn(usize) -> bool,
    settings: &Settings,
    purpose: &str,
    iteration: usize,
) -> Vec<Moving<'a>> {
    let start = |(index, chains): (usize, &'a mut Chains)| {
        // Pooled subjects must not share random numbers, even if they share a name.
        let key = if settings.pooled { index.to_string() } else { chains.member.name.clone() };
        let random = stream(settings.seed, &format!("{purpose} of {key}"), iteration as u64);
        Moving::new(index, chains, random)
    };
    all.iter_mut().enumerate().filter(|(index, _)| wanted(*index)).map(start).collect()
}
