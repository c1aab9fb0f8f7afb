//! Anneals the subjects again, where the population has turned out to lie in a tail of the prior.
//!
//! The first annealing hardly went there, so it may have left a subject in a poorer mode. One such subject holds the
//! spread wide for hundreds of iterations.

use anyhow::Result;

use super::anneal::{ANNEALED_AT_ONCE, IMPOSSIBLE, anneal};
use super::chains::{Chains, Moving};
use super::normal::Diagonal;
use super::{Batch, CHAINS, Likelihood};

/// A centre further than this from 0 is in a tail.
const TAIL: f64 = 2.0;
/// The nats of posterior density, for each parameter, by which a new point must beat a chain's to replace it.
const MARGIN: f64 = 1.0;

/// The likelihood in units of each subject's prior.
struct Standardised<'a>(&'a dyn Likelihood, &'a [&'a Diagonal]);

impl Standardised<'_> {
    fn z(&self, subject: usize, x: &[f64]) -> Vec<f64> {
        let Diagonal { mean, sd, .. } = self.1[subject];
        x.iter().zip(mean.iter().zip(sd).cycle()).map(|(x, (mean, sd))| mean + sd * x).collect()
    }
}

impl Likelihood for Standardised<'_> {
    fn score(&self, batches: &[Batch]) -> Result<Vec<Vec<f64>>> {
        let all = Vec::from_iter(batches.iter().map(|batch| self.z(batch.subject, batch.z)));
        let mut logliks =
            self.0.score(&Vec::from_iter(batches.iter().zip(&all).map(|(&batch, z)| Batch { z, ..batch })))?;
        // An outlier may have no possible point where the population lies.
        logliks.iter_mut().flatten().for_each(|loglik| *loglik = loglik.max(IMPOSSIBLE));
        Ok(logliks)
    }

    fn value(&self, parameter: usize, z: f64) -> f64 {
        self.0.value(parameter, z)
    }
}

/// `priors` has what the population expects of each subject. The moves are not reversible, so they are for warm-up.
pub fn anneal_again(subjects: &mut [Moving], priors: &[&Diagonal], likelihood: &dyn Likelihood) -> Result<()> {
    if priors.iter().flat_map(|prior| &prior.mean).all(|mean| mean.abs() < TAIL) {
        return Ok(());
    }
    subjects.chunks_mut(ANNEALED_AT_ONCE).try_for_each(|subjects| improve(subjects, &Standardised(likelihood, priors)))
}

fn improve(subjects: &mut [Moving], standardised: &Standardised) -> Result<()> {
    let size = subjects[0].chains.size();
    let mut fresh = Vec::from_iter(subjects.iter().map(|one| Chains::new(one.chains.member.clone(), size)));
    let moving =
        fresh.iter_mut().zip(&*subjects).map(|(chains, one)| Moving::new(one.index, chains, one.random.clone()));
    anneal(&mut Vec::from_iter(moving), standardised, size)?;
    for (one, fresh) in subjects.iter_mut().zip(fresh) {
        let (found, prior, chains) = (standardised.z(one.index, &fresh.z), standardised.1[one.index], &mut *one.chains);
        for chain in (0..CHAINS).filter(|&chain| fresh.logliks[chain] > IMPOSSIBLE) {
            let (own, new) = (&mut chains.z[chain * size..][..size], &found[chain * size..][..size]);
            let gain = chains.power * (fresh.logliks[chain] - chains.logliks[chain]);
            if gain - 0.5 * (prior.distance(new) - prior.distance(own)) > MARGIN * size as f64 {
                own.copy_from_slice(new);
                chains.logliks[chain] = fresh.logliks[chain];
            }
        }
    }
    Ok(())
}
