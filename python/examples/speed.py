"""Measure the package against the command line. Run it from the repository's root, with a release wheel installed."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

import mbefit

RAT = "tests/golden/rat.csv"
likelihood = mbefit.Likelihood(RAT, model="mbe", device="cpu", quiet=True)
random = np.random.default_rng(1)


def scattered(count: int) -> pd.DataFrame:
    """Vectors across the bounds, evenly in the logarithm where the bounds are positive."""
    columns = {}
    for name, (low, high) in zip(likelihood.parameters, likelihood.bounds, strict=True):
        share = random.random(count)
        columns[name] = low * (high / low) ** share if low > 0 else low + (high - low) * share
    return pd.DataFrame(columns)


def seconds(work: Callable[[], object]) -> tuple[float, float]:
    """Wall time and CPU time, with that of child processes."""

    def now() -> tuple[float, float]:
        return time.perf_counter(), time.process_time() + os.times().children_user + os.times().children_system

    before = now()
    work()
    after = now()
    return after[0] - before[0], after[1] - before[1]


def show(name: str, runs: list[tuple[float, float]]) -> None:
    wall, cpu = ([1000 * value for value in values] for values in zip(*runs, strict=True))
    print(f"{name}: median {statistics.median(wall):.1f} ms, least {min(wall):.1f}, CPU {statistics.median(cpu):.1f}")


def main() -> None:
    show("Likelihood, warming on 2,000 vectors", [seconds(lambda: likelihood(scattered(2000)))])
    batches = iter([scattered(64).to_numpy() for _ in range(200)])
    show("Likelihood, 64 new vectors", [seconds(lambda: likelihood(next(batches))) for _ in range(200)])

    vectors = scattered(100_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "vectors.csv")
        vectors.to_csv(path, index=False)
        command = [sys.executable, "-m", "mbefit", "score", RAT, "--model=mbe", "--device=cpu", f"--vectors={path}"]
        ways: dict[str, Callable[[], object]] = {
            "command line": lambda: subprocess.run(command, check=True, capture_output=True),
            "Python, from a DataFrame": lambda: mbefit.score(RAT, vectors, model="mbe", device="cpu", quiet=True),
        }
        rounds = [[seconds(way) for way in ways.values()] for _ in range(3)]
    for name, runs in zip(ways, zip(*rounds, strict=True), strict=True):
        show(f"score on 100,000 vectors, {name}", list(runs))


if __name__ == "__main__":
    main()
