//! The changepoint filter as a density on nodes, eight priors at a time. Twin: `shaders/experts/quadrature.wgsl`.
//!
//! Before it is normalised the filter is linear. So the nodes need updating only after a block of presses: meanwhile
//! the runs that began before the block are known by some moments of their density, and the others by their lengths.

use super::Prior;
use super::nodes::{BLOCK, GROUP, HEADROOM, Nodes};
use crate::math::lanes::*;
use crate::model::series::OwnPress;
use crate::model::{Resolution, Series, Trace};
use crate::vectorised;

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

/// One lever's belief.
struct Belief<'a> {
    nodes: &'a Nodes,
    prior: Vec<Line>,
    state: Vec<Line>,
    /// The prior's probability of a sequence with so many rewards and failures.
    moments: [[Line; BLOCK + 1]; BLOCK + 1],
    /// The rewards among the block's first so many presses.
    wins: [usize; BLOCK + 1],
    /// The probability of the block's outcomes up to each press, in a run that began before it.
    old: [Line; BLOCK],
    /// The weight of those runs together, and then of the one that began at each press.
    weights: [Line; BLOCK + 1],
}

impl<'a> Belief<'a> {
    #[inline(always)]
    fn new<S: Simd>(simd: S, nodes: &'a Nodes, alpha: Lanes<S>, beta: Lanes<S>) -> Self {
        let prior = nodes.weights(simd, alpha, beta);
        let mut moments = [[Line([1.0; LANES]); BLOCK + 1]; BLOCK + 1];
        for wins in 0..=BLOCK {
            for losses in usize::from(wins == 0)..=BLOCK - wins {
                let (before, count) = match losses {
                    0 => (moments[wins - 1][0], alpha + (wins - 1) as f64),
                    _ => (moments[wins][losses - 1], beta + (losses - 1) as f64),
                };
                moments[wins][losses].store(before.load(simd) * count / (alpha + beta + (wins + losses - 1) as f64));
            }
        }
        let (state, old, weights) = (vec![Line::default(); prior.len()], Default::default(), Default::default());
        Self { nodes, prior, state, moments, wins: [0; BLOCK + 1], old, weights }
    }

    /// Takes the last block's presses, whose outcomes had the probability `total`, into the state.
    #[inline(always)]
    fn end_block<S: Simd>(&mut self, simd: S, total: Lanes<S>) {
        let normaliser = splat(simd, 1.0) / total;
        let (mut weights, mut rows) = (self.weights, [&[][..]; BLOCK]);
        weights[0].store(self.weights[0].load(simd) * normaliser);
        for first in 0..BLOCK {
            weights[first + 1].store(normaliser * (self.weights[first + 1].load(simd) * (-HEADROOM).exp()));
            let wins = self.wins[BLOCK] - self.wins[first];
            rows[first] = self.nodes.likelihoods(wins, BLOCK - first - wins);
        }
        for part in parts(simd) {
            let (kept, mut born) = (weights[0].part(simd, part), [Part::<S>::splat(simd, 0.0); BLOCK]);
            for first in 0..BLOCK {
                born[first] = weights[first + 1].part(simd, part);
            }
            for (group, states) in self.state.as_chunks_mut::<GROUP>().0.iter_mut().enumerate() {
                let mut sums = [Part::<S>::splat(simd, 0.0); GROUP];
                // The shortest run comes first: it is never near the end of the floats' range, where they are slow.
                for first in (1..BLOCK).rev() {
                    for (sum, &likelihood) in sums.iter_mut().zip(&rows[first][group]) {
                        *sum = born[first].mul_add(likelihood, *sum);
                    }
                }
                for ((state, sum), &likelihood) in states.iter_mut().zip(sums).zip(&rows[0][group]) {
                    state.store_part(
                        simd,
                        part,
                        state.part(simd, part).mul_add(kept, born[0]).mul_add(likelihood, sum),
                    );
                }
            }
        }
    }

    #[inline(always)]
    fn begin_block<S: Simd>(&mut self, simd: S, presses: &[OwnPress]) {
        let mut rows = [&[][..]; BLOCK];
        for (last, row) in rows.iter_mut().enumerate() {
            self.wins[last + 1] = self.wins[last] + usize::from(presses.get(last).is_none_or(|press| press.reward));
            *row = self.nodes.likelihoods(self.wins[last + 1], last + 1 - self.wins[last + 1]);
        }
        for part in parts(simd) {
            let mut sums = [Part::<S>::splat(simd, 0.0); BLOCK];
            let groups = self.state.as_chunks::<GROUP>().0.iter().zip(self.prior.as_chunks::<GROUP>().0);
            for (group, (states, priors)) in groups.enumerate() {
                for node in 0..GROUP {
                    let mass = states[node].part(simd, part) * priors[node].part(simd, part);
                    for last in 0..BLOCK {
                        sums[last] = mass.mul_add(rows[last][group][node], sums[last]);
                    }
                }
            }
            for (old, sum) in self.old.iter_mut().zip(sums) {
                old.store_part(simd, part, sum);
            }
        }
        self.weights[0] = Line([1.0; LANES]);
    }

    /// Lets the runs so far survive by `stay`, and begins one at this press of the block.
    #[inline(always)]
    fn begin_run<S: Simd>(&mut self, simd: S, press: usize, stay: Lanes<S>, weight: Lanes<S>) {
        for own in &mut self.weights[..=press] {
            own.store(own.load(simd) * stay);
        }
        self.weights[press + 1].store(weight);
    }

    /// The probability of the block's outcomes up to and with this press, if nothing changes just before it.
    #[inline(always)]
    fn forecast<S: Simd>(&self, simd: S, press: usize) -> Lanes<S> {
        let mut sum = self.weights[0].load(simd) * self.old[press].load(simd);
        for first in 0..press {
            let wins = self.wins[press + 1] - self.wins[first];
            sum = self.weights[first + 1]
                .load(simd)
                .mul_add(self.moments[wins][press + 1 - first - wins].load(simd), sum);
        }
        sum
    }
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
    let (zero, one, lambda) = (splat(simd, 0.0), splat(simd, 1.0), lambda.load(simd));
    let mut belief = Belief::new(simd, nodes, alpha.load(simd), beta.load(simd));
    let fresh = [belief.moments[0][1].load(simd), belief.moments[1][0].load(simd)];
    let (presses, mut done) = (&series.presses[lever][..], 0);
    belief.begin_block(simd, presses);
    // The probability of the block's outcomes so far, and with the next press's if nothing changes before that. Then
    // the latter over the former, and the chance of a reward that goes with it.
    let (mut total, mut joint, mut forecast, mut mean) = (one, zero, zero, zero);
    for (line, since) in series.since[lever].chunks(LANES).enumerate() {
        let (mut values, mut evidences) = ([zero; LANES], [one; LANES]);
        let (mut stays, mut changes) = ([zero; LANES], [one; LANES]);
        for (offset, &since) in since.iter().enumerate() {
            if since >= 0.0 {
                (stays[offset], changes[offset]) = decay(lambda * since);
            }
        }
        for offset in 0..since.len() {
            let (stay, change) = (stays[offset], changes[offset]);
            values[offset] = stay.mul_add(mean, change * fresh[1]);
            let Some(press) = presses.get(done).filter(|press| press.step as usize == line * LANES + offset) else {
                continue;
            };
            let anew = change * fresh[usize::from(press.reward)];
            evidences[offset] = stay.mul_add(forecast, anew);
            belief.begin_run(simd, done % BLOCK, stay, change * total);
            (total, done) = (stay.mul_add(joint, anew * total), done + 1);
            if done % BLOCK == 0 {
                belief.end_block(simd, total);
                belief.begin_block(simd, &presses[done..]);
                total = one;
            }
            joint = belief.forecast(simd, done % BLOCK);
            forecast = joint / total;
            mean = if presses.get(done).is_none_or(|press| press.reward) { forecast } else { one - forecast };
        }
        let (values, evidences) = (transpose(values), transpose(evidences));
        for (lane, trace) in traces.iter_mut().enumerate() {
            let lines = &mut trace.pairs_mut()[line];
            lines[lever].store(values[lane]);
            // The first lever leaves probabilities, so that one logarithm serves both.
            let evidence = if lever == 0 { evidences[lane] } else { ln(lines[2].load(simd) * evidences[lane]) };
            lines[2].store(evidence);
        }
    }
}
