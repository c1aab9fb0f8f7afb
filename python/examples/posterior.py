"""Sample one simulated rat's posterior with emcee. Run it from the repository's root.

    python python/examples/posterior.py [STEPS]

The prior is flat within the bounds of the search: in phi and bias, and in the logarithms of the others and of
1 - gamma.
"""

import sys

import emcee
import numpy as np
import pandas as pd
from numpy.typing import NDArray

import mbefit

Array = NDArray[np.float64]

DATA, SUBJECT, MODEL = "data/rats.csv", "r01", "mbe-diffusion"
WALKERS = 64
STEPS = int(sys.argv[1]) if len(sys.argv) > 1 else 8000

likelihood = mbefit.Likelihood(DATA, subject=SUBJECT, model=MODEL)
is_logged = ~np.isin(likelihood.parameters, ["phi", "bias"])
is_gamma = np.isin(likelihood.parameters, ["gamma"])


def to_positions(vectors: Array) -> Array:
    positions = np.where(is_gamma, 1 - vectors, vectors)
    positions[..., is_logged] = np.log(positions[..., is_logged])
    return positions


def to_vectors(positions: Array) -> Array:
    vectors = positions.copy()
    vectors[..., is_logged] = np.exp(positions[..., is_logged])
    return np.where(is_gamma, 1 - vectors, vectors)


low, high = np.sort(to_positions(likelihood.bounds.T), axis=0)


def log_posterior(positions: Array) -> Array:
    inside = np.all((low <= positions) & (positions <= high), axis=1)
    values = np.full(len(positions), -np.inf)
    values[inside] = likelihood(to_vectors(positions[inside]))
    return values


# Walkers start beside the best fit, since these likelihoods have several optima.
fits = mbefit.fit(DATA, subject=SUBJECT, model=MODEL, intervals="none", quiet=True).fits
best = fits.loc[fits.model == MODEL, likelihood.parameters].to_numpy()[0]
random = np.random.default_rng(1)
centre = np.clip(to_positions(best), low + 0.01, high - 0.01)
start = centre + random.uniform(-0.01, 0.01, (WALKERS, len(best)))

moves = [(emcee.moves.DEMove(), 0.8), (emcee.moves.DESnookerMove(), 0.2)]
sampler = emcee.EnsembleSampler(WALKERS, len(best), log_posterior, moves=moves, vectorize=True)
sampler.run_mcmc(emcee.State(start, random_state=np.random.RandomState(1).get_state()), STEPS)

samples = pd.DataFrame(to_vectors(sampler.get_chain(discard=STEPS // 2, flat=True)), columns=likelihood.parameters)
table = samples.quantile([0.025, 0.5, 0.975]).T.set_axis(["2.5%", "median", "97.5%"], axis="columns")
table["best fit"] = best
table["true"] = pd.read_csv("data/rats-truth.csv", index_col="subject").loc[SUBJECT]
table["autocorrelation time"] = sampler.get_autocorr_time(discard=STEPS // 2, tol=0)
print(table.to_string(float_format="{:.3g}".format))
print(f"Trust these once the {STEPS - STEPS // 2} steps that were kept are some 50 autocorrelation times.")
