//! Starts half of the chains from complete pooling.
//!
//! A subject alone lies mostly where its likelihood is wide, and a narrow population where the likelihoods are high.
//! These can be two modes, between which chains seldom pass. Starting in both lets them be weighed, or else lets R-hat
//! show that they were not.

use anyhow::Result;

use super::anneal::{IMPOSSIBLE, anneal};
use super::chains::{Chains, Moving};
use super::normal::standard_normal;
use super::{Batch, CHAINS, Likelihood, Member, Settings};
use crate::math::random::stream;

/// Subjects that stand for a group.
const MOST_MEMBERS: usize = 12;
/// The spread from which these chains begin.
const SPREAD: f64 = 0.05;

/// Each group as one subject, from its members and their powers.
struct Groups<'a>(&'a dyn Likelihood, Vec<Vec<(usize, f64)>>);

impl Likelihood for Groups<'_> {
    fn score(&self, batches: &[Batch]) -> Result<Vec<Vec<f64>>> {
        let each = batches
            .iter()
            .flat_map(|&Batch { subject, z }| self.1[subject].iter().map(move |one| Batch { subject: one.0, z }));
        let mut logliks = self.0.score(&each.collect::<Vec<_>>())?.into_iter();
        let sum = |batch: &Batch| {
            let mut sums = Vec::new();
            for (&(_, power), own) in self.1[batch.subject].iter().zip(&mut logliks) {
                sums.resize(own.len(), 0.0);
                // No vector need be possible for all members.
                sums.iter_mut().zip(own).for_each(|(sum, loglik)| *sum += power * loglik.max(IMPOSSIBLE));
            }
            sums
        };
        Ok(batches.iter().map(sum).collect())
    }

    fn value(&self, parameter: usize, z: f64) -> f64 {
        self.0.value(parameter, z)
    }
}

pub fn start_together(
    (subjects, above): (&mut [Moving], &mut [Moving]),
    likelihood: &dyn Likelihood,
    settings: &Settings,
) -> Result<()> {
    let (size, count) =
        (settings.parameters, subjects.iter().map(|one| one.chains.member.group + 1).max().unwrap_or(0));
    let members = |group: usize| {
        let own = Vec::from_iter(subjects.iter().filter(|one| one.chains.member.group == group));
        own.iter().step_by(own.len().div_ceil(MOST_MEMBERS)).map(|one| (one.index, one.chains.power)).collect()
    };
    let mut groups = vec![Chains::new(Member { variance_ratio: 1.0, ..Member::default() }, size); count];
    let start = |(index, chains)| Moving::new(index, chains, stream(settings.seed, "complete pooling", index as u64));
    let together = Groups(likelihood, (0..count).map(members).collect());
    anneal(&mut Vec::from_iter(groups.iter_mut().enumerate().map(start)), &together, size)?;

    let half = CHAINS / 2 * size;
    above[above.len() - 1].chains.z[..half].fill(SPREAD.sqrt());
    for (group, centres) in groups.iter().zip(above.iter_mut()) {
        centres.chains.z[..half].copy_from_slice(&Vec::from_iter(group.z.chunks_exact(size).step_by(2)).concat());
    }
    let near = |one: &mut Moving| {
        let centres = above[one.chains.member.group].chains.z[..half].iter();
        Vec::from_iter(centres.map(|centre| centre + SPREAD * standard_normal(&mut one.random)))
    };
    let starts = Vec::from_iter(subjects.iter_mut().map(near));
    let batches = Vec::from_iter(subjects.iter().zip(&starts).map(|(one, z)| Batch { subject: one.index, z }));
    for ((one, z), logliks) in subjects.iter_mut().zip(&starts).zip(likelihood.score(&batches)?) {
        for chain in (0..CHAINS / 2).filter(|&chain| logliks[chain].is_finite()) {
            one.chains.z[chain * size..][..size].copy_from_slice(&z[chain * size..][..size]);
            one.chains.logliks[chain] = logliks[chain];
        }
    }
    Ok(())
}
