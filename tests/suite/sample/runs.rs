//! Stopping, resuming and repeating.

use std::sync::atomic::{AtomicUsize, Ordering};

use mbefit::error::is_bad_input;
use mbefit::sample::{Batch, Likelihood, Sampled, Sampler, Settings};

use super::{Formula, binomial, members, run, settings};

/// The last parameter does nothing.
fn loglik(subject: usize, z: &[f64]) -> f64 {
    binomial(5 + subject as u32 % 11, 20, z[0].exp() * z[1])
}

fn bytes(value: &impl serde::Serialize) -> Vec<u8> {
    let mut bytes = Vec::new();
    ciborium::into_writer(value, &mut bytes).unwrap();
    bytes
}

#[test]
fn threads_and_storing_the_sampler_change_no_draw() {
    let (settings, likelihood) = (Settings { most_iterations: 240, ..settings(3, true) }, Formula(3, loglik));
    let on = |threads: usize| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let whole = on(1).install(|| run(members(20, 2), settings, &likelihood));
    let resumed: Sampled = on(3).install(|| {
        let mut sampler = Sampler::new(members(20, 2), settings);
        while !sampler.is_done() {
            sampler.advance(&likelihood).unwrap();
            sampler = ciborium::from_reader(&bytes(&sampler)[..]).unwrap();
        }
        sampler.finish(&likelihood).unwrap()
    });
    assert!(bytes(&whole) == bytes(&resumed));
    assert_ne!(run(members(20, 2), Settings { seed: 2, ..settings }, &likelihood).evidence, whole.evidence);
}

/// Counts its batches, and fails at the one with this number.
struct Failing(AtomicUsize, usize);

impl Likelihood for Failing {
    fn score(&self, batches: &[Batch]) -> anyhow::Result<Vec<Vec<f64>>> {
        anyhow::ensure!(self.0.fetch_add(1, Ordering::Relaxed) != self.1);
        Formula(3, loglik).score(batches)
    }

    fn value(&self, _: usize, z: f64) -> f64 {
        z
    }
}

#[test]
fn a_step_that_fails_leaves_the_sampler_as_it_was() {
    for pooled in [true, false] {
        let mut sampler =
            Sampler::new(members(6, 2), Settings { ess: 1000, most_iterations: 1100, ..settings(3, pooled) });
        while !sampler.is_done() {
            let (before, mut next, counted) = (bytes(&sampler), sampler.clone(), Failing(0.into(), usize::MAX));
            next.advance(&counted).unwrap();
            assert!(sampler.advance(&Failing(0.into(), counted.0.into_inner() - 1)).is_err());
            assert!(bytes(&sampler) == before, "after {} iterations", sampler.sampled());
            sampler = next;
        }
    }
}

#[test]
fn without_pooling_a_subject_has_the_same_draws_alone() {
    let all = run(members(4, 1), settings(3, false), &Formula(3, loglik));
    let alone = run(members(4, 1).split_off(3), settings(3, false), &Formula(3, |_, z: &[f64]| loglik(3, z)));
    assert_eq!(all.posterior.subject(3, 1), alone.posterior.subject(0, 1));
    assert_eq!(all.evidence[3], alone.evidence[0]);
}

#[test]
fn sampling_goes_on_until_the_checks_pass_or_the_cap_is_reached() {
    let settings = settings(3, true);
    let result = run(members(10, 2), settings, &Formula(3, loglik));
    for summary in result.summaries.centres.concat().iter().chain(&result.summaries.spreads) {
        assert!(summary.rhat <= 1.01 && summary.ess_bulk >= 400.0 && summary.ess_tail >= 400.0, "{summary:?}");
    }
    assert!(result.summaries.subjects.concat().iter().all(|summary| summary.rhat <= 1.05));

    // No chain can leave a spike of a likelihood that is noise.
    let noise = |_, z: &[f64]| 30.0 * (z[0] * 1e7).sin().powi(1001) + 30.0 * (z[0] * 3e8).cos().powi(1001);
    let capped =
        run(members(1, 1), Settings { most_iterations: 1000, ..super::settings(1, false) }, &Formula(1, noise));
    assert_eq!(capped.iterations, 960);
    assert!(capped.summaries.subjects[0][0].rhat > 1.05);
}

#[test]
fn a_subject_that_is_impossible_everywhere_is_named() {
    let likelihood = Formula(1, |subject, _: &[f64]| if subject == 1 { f64::NEG_INFINITY } else { 0.0 });
    let error = Sampler::new(members(2, 1), settings(1, true)).advance(&likelihood).unwrap_err();
    assert!(is_bad_input(&error) && error.to_string().contains("s1 are impossible"), "{error}");
}
