//! The changepoint filter as a density on nodes, eight priors at a time. Twin: `shaders/experts/quadrature.wgsl`.

use super::{Nodes, Prior};
use crate::math::lanes::*;
use crate::model::{Resolution, Series, Trace};
use crate::vectorised;

/// The state is the posterior over the prior, which can pass the largest float. So it is kept this many nats
/// smaller, and the prior as many larger.
const HEADROOM: f64 = 560.0;

pub fn traces(series: &Series, priors: &[Prior], resolution: Resolution) -> Vec<Trace> {
    let mut traces: Vec<_> = priors.iter().map(|_| Trace::zeros(series)).collect();
    for (priors, traces) in priors.chunks(LANES).zip(traces.chunks_mut(LANES)) {
        // Spare lanes repeat the last prior.
        let lanes: [Prior; LANES] = std::array::from_fn(|lane| priors[lane.min(priors.len() - 1)]);
        let lanes = [lanes.map(|one| one.lambda), lanes.map(|one| one.alpha), lanes.map(|one| one.beta)].map(Line);
        for lever in 0..2 {
            let nodes = Nodes::for_presses(series.presses[lever].len(), resolution);
            vectorised!(simd => filter_lever(simd, series, lever, &nodes, &lanes, traces));
        }
    }
    traces
}

#[inline(always)]
fn filter_lever<S: Simd>(
    simd: S,
    series: &Series,
    lever: usize,
    nodes: &Nodes,
    [lambda, alpha, beta]: &[Line; 3],
    traces: &mut [Trace],
) {
    let (zero, one, lambda, unit) = (splat(simd, 0.0), splat(simd, 1.0), lambda.load(simd), (-HEADROOM).exp());
    // For a failure and for a reward: its chance at each node, that times the prior, and the sum of the latter.
    let chances: [Vec<f64>; 2] = [0, 1].map(|side| nodes.chances.iter().map(|pair| pair[side]).collect());
    let log_weights = nodes.log_weights(simd, alpha.load(simd), beta.load(simd));
    let mut weighted = [log_weights.clone(), log_weights];
    let mut fresh = [zero; 2];
    for side in 0..2 {
        for (line, &chance) in weighted[side].iter_mut().zip(&chances[side]) {
            let weight = exp(line.load(simd) + HEADROOM) * chance;
            fresh[side] = weight.mul_add(unit, fresh[side]);
            line.store(weight);
        }
    }
    let mut state = vec![Line::default(); nodes.len()];
    let mut presses = series.presses[lever].iter().copied();
    let mut next = presses.next();
    // The chance of the next press's outcome, and of a reward, if nothing has changed since the last press.
    let (mut forecast, mut mean) = (zero, zero);
    for (block, since) in series.since[lever].chunks(LANES).enumerate() {
        let (mut values, mut evidences) = ([zero; LANES], [one; LANES]);
        for (offset, &since) in since.iter().enumerate() {
            let (stay, change) = if since < 0.0 { (zero, one) } else { decay(lambda * since) };
            values[offset] = stay.mul_add(mean, change * fresh[1]);
            let Some(press) = next.filter(|press| press.step as usize == block * LANES + offset) else { continue };
            next = presses.next();
            let (side, next_side) = (usize::from(press.reward), usize::from(next.is_none_or(|press| press.reward)));
            evidences[offset] = stay.mul_add(forecast, change * fresh[side]);
            let normaliser = one / evidences[offset];
            let (stay, change) = (stay * normaliser, change * unit * normaliser);
            forecast = update(simd, &mut state, stay, change, &chances[side], &weighted[next_side]);
            mean = if next_side == 1 { forecast } else { one - forecast };
        }
        let (values, evidences) = (transpose(values), transpose(evidences));
        for (lane, trace) in traces.iter_mut().enumerate() {
            let lines = &mut trace.pairs_mut()[block];
            lines[lever].store(values[lane]);
            // The first lever leaves probabilities, so that one logarithm serves both.
            let evidence = if lever == 0 { evidences[lane] } else { ln(lines[2].load(simd) * evidences[lane]) };
            lines[2].store(evidence);
        }
    }
}

/// Mixes in the prior, applies Bayes' rule, and returns the chance of the next outcome.
#[inline(always)]
fn update<S: Simd>(
    simd: S,
    state: &mut [Line],
    stay: Lanes<S>,
    change: Lanes<S>,
    chances: &[f64],
    next: &[Line],
) -> Lanes<S> {
    const GROUP: usize = 4;
    let mut sums = [splat(simd, 0.0); GROUP];
    let (groups, rest) = state.as_chunks_mut::<GROUP>();
    let ((chances, rest_chances), (next, rest_next)) = (chances.as_chunks::<GROUP>(), next.as_chunks::<GROUP>());
    for ((state, chances), next) in groups.iter_mut().zip(chances).zip(next) {
        for node in 0..GROUP {
            let posterior = state[node].load(simd).mul_add(stay, change) * chances[node];
            state[node].store(posterior);
            sums[node] = posterior.mul_add(next[node].load(simd), sums[node]);
        }
    }
    for ((state, &chance), next) in rest.iter_mut().zip(rest_chances).zip(rest_next) {
        let posterior = state.load(simd).mul_add(stay, change) * chance;
        state.store(posterior);
        sums[0] = posterior.mul_add(next.load(simd), sums[0]);
    }
    (sums[0] + sums[1]) + (sums[2] + sums[3])
}
