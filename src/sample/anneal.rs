//! Finds each subject's modes under the standard normal prior, by sequential Monte Carlo with adaptive tempering
//! (Del Moral, Doucet and Jasra 2006). The particles give the first mixture and the chains' starts.

use anyhow::Result;
use rand::RngExt;
use rayon::prelude::*;

use super::chains::{Moving, update};
use super::normal::{Diagonal, dot, standard_normal};
use super::select::exponentiate;
use super::{Batch, CHAINS, Likelihood};
use crate::refuse;

/// Subjects whose particles are in memory together.
pub const ANNEALED_AT_ONCE: usize = 256;
/// A floor for log-likelihoods, where a subject with no possible particle must not be refused.
pub const IMPOSSIBLE: f64 = -1e9;
/// Lots of particles that are drawn from the prior, at most, to find possible ones.
const MOST_LOTS: usize = 100;
/// The power rises as far as leaves the weights this effective share of the particles.
const SURVIVING: f64 = 0.5;
/// Passes over the particles at one power, at most. They end once there have been four moves for five particles.
const MOST_PASSES: usize = 4;
/// After this many rises the power goes straight to its end.
const MOST_RISES: usize = 100;

pub fn anneal(subjects: &mut [Moving], likelihood: &dyn Likelihood, parameters: usize) -> Result<()> {
    let (particles, prior) = ((32 * parameters).clamp(128, 1024), [Diagonal::standard(parameters)]);
    draw_from_prior(subjects, likelihood, particles, parameters)?;
    for rise in 1..=MOST_RISES {
        let mut open: Vec<_> = subjects.iter_mut().filter(|one| one.chains.power < final_power(one)).collect();
        open.par_iter_mut().for_each(|subject| {
            let end = final_power(subject);
            let power = if rise < MOST_RISES { next_power(subject, end) } else { end };
            resample(subject, power - subject.chains.power, particles);
            subject.chains.power = power;
            subject.chains.refit(&subject.chains.z.clone(), &prior[0], &mut subject.random);
        });
        let mut moves = vec![0; open.len()];
        for _ in 0..MOST_PASSES {
            let far = update(&mut open, likelihood, &|subject| subject.independent(&prior, 1))?;
            let near = update(&mut open, likelihood, &|subject| subject.local(&prior, 1))?;
            open.iter_mut().for_each(|subject| subject.chains.step.tune(1));
            let moved = (0..open.len()).map(|index| moves[index] + far[index] + near[index]);
            (open, moves) = open.into_iter().zip(moved).filter(|&(_, moves)| 5 * moves < 4 * particles).unzip();
        }
    }
    subjects.par_iter_mut().for_each(|subject| {
        subject.chains.refit(&subject.chains.z.clone(), &prior[0], &mut subject.random);
        resample(subject, 0.0, CHAINS);
    });
    Ok(())
}

fn final_power(subject: &Moving) -> f64 {
    subject.chains.member.variance_ratio.recip()
}

fn draw_from_prior(subjects: &mut [Moving], likelihood: &dyn Likelihood, particles: usize, size: usize) -> Result<()> {
    for _ in 0..MOST_LOTS {
        let mut open: Vec<_> = subjects.iter_mut().filter(|one| one.chains.logliks.len() < particles / 2).collect();
        if open.is_empty() {
            break;
        }
        let lot = |one: &mut &mut Moving| (0..particles * size).map(|_| standard_normal(&mut one.random)).collect();
        let lots: Vec<Vec<f64>> = open.iter_mut().map(lot).collect();
        let batches: Vec<_> = open.iter().zip(&lots).map(|(one, z)| Batch { subject: one.index, z }).collect();
        for ((subject, lot), logliks) in open.iter_mut().zip(&lots).zip(likelihood.score(&batches)?) {
            for (z, loglik) in lot.chunks_exact(size).zip(logliks).filter(|(_, loglik)| loglik.is_finite()) {
                subject.chains.z.extend(z);
                subject.chains.logliks.push(loglik);
            }
        }
    }
    if let Some(subject) = subjects.iter().find(|subject| subject.chains.logliks.is_empty()) {
        refuse!(
            "the data of {} are impossible at each of {} draws from the prior: check the model with trace, or move \
             the prior with --prior-of or --bounds",
            subject.chains.member.name,
            MOST_LOTS * particles
        );
    }
    Ok(())
}

fn weights(subject: &Moving, rise: f64) -> Vec<f64> {
    let mut weights: Vec<f64> = subject.chains.logliks.iter().map(|loglik| rise * loglik).collect();
    exponentiate(&mut weights);
    weights
}

fn next_power(subject: &Moving, end: f64) -> f64 {
    let is_gentle = |rise: f64| {
        let weights = weights(subject, rise);
        weights.iter().sum::<f64>().powi(2) >= SURVIVING * weights.len() as f64 * dot(&weights, &weights)
    };
    let left = end - subject.chains.power;
    if is_gentle(left) {
        return end;
    }
    // Bisection on the logarithm, since the first rise may be by a millionth.
    let (mut low, mut high) = (1e-15 * left, left);
    for _ in 0..10 {
        let middle = (low * high).sqrt();
        *(if is_gentle(middle) { &mut low } else { &mut high }) = middle;
    }
    subject.chains.power + low
}

/// Systematic resampling, which leaves the copies of a particle side by side.
fn resample(subject: &mut Moving, rise: f64, count: usize) {
    let (weights, chains) = (weights(subject, rise), &mut *subject.chains);
    let (size, total) = (chains.size(), weights.iter().sum::<f64>());
    let (mut z, mut logliks, mut reached) = (Vec::new(), Vec::new(), 0.0);
    let offset: f64 = subject.random.random_range(0.001..0.999);
    for (particle, weight) in weights.iter().enumerate() {
        reached += weight / total * count as f64;
        while logliks.len() as f64 + offset < reached {
            z.extend(&chains.z[particle * size..][..size]);
            logliks.push(chains.logliks[particle]);
        }
    }
    (chains.z, chains.logliks) = (z, logliks);
}
