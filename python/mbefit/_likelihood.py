"""A log-likelihood for optimisers and samplers."""

from __future__ import annotations

import os
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from . import _keywords as keywords
from . import _native
from ._arguments import command_line, with_keywords
from ._progress import Progress


@with_keywords("likelihood")
class Likelihood:
    """One subject's log-likelihood under one model. It keeps the device and the shared traces warm between calls.

    Attributes:
        parameters: The names of the k free parameters, in the order of a vector.
        bounds: A (k, 2) array of the bounds within which `fit` would search. Calls are not held to them.
        subject: The subject's name.
        model: The model's name.
        n: The number of scored responses.
    """

    def __init__(self, data: keywords.Data | None = None, **options: Unpack[keywords.Setup]) -> None:
        self._quiet = options.pop("quiet", False)
        self._line = command_line("likelihood", data, options)
        self._by_process: dict[int, _native.Likelihood] = {}
        native = self._opened(self._quiet)
        self.subject, self.model, self.n = native.about()
        self.parameters = [name for name, _ in native.parameters()]
        self.bounds: NDArray[np.float64] = np.array([bounds for _, bounds in native.parameters()])

    def __call__(self, vectors: ArrayLike | pd.DataFrame) -> Any:
        """Map an (m, k) array to an array of m log-likelihoods, or one vector of k to a float.

        The columns of a DataFrame and the labels of a Series are taken by name. A vector outside the valid range
        gives -inf, and NaN raises `ValueError`.
        """
        if isinstance(vectors, pd.DataFrame | pd.Series):
            if missing := [name for name in self.parameters if name not in vectors]:
                raise ValueError(f"the vectors lack {', '.join(missing)}, which the model {self.model} needs")
            vectors = vectors[self.parameters]
        values = np.asarray(vectors, dtype=np.float64)
        if values.ndim not in (1, 2) or values.shape[-1] != len(self.parameters):
            names = ", ".join(self.parameters)
            raise ValueError(
                f"the vectors have the shape {values.shape}: give (m, {len(self.parameters)}), for {names}"
            )
        with Progress(self._quiet) as progress:
            logliks = np.frombuffer(self._opened(quiet=True).logliks(values.tobytes(), progress), dtype=np.float64)
        return logliks.copy() if values.ndim == 2 else float(logliks[0])

    def _opened(self, quiet: bool) -> _native.Likelihood:
        # Threads and devices do not survive a fork, so each process of a pool opens its own.
        if os.getpid() not in self._by_process:
            with Progress(quiet) as progress:
                self._by_process[os.getpid()] = _native.Likelihood(self._line.arguments, self._line.frames, progress)
        return self._by_process[os.getpid()]

    def __getstate__(self) -> dict[str, object]:
        return {**vars(self), "_by_process": {}}

    def __repr__(self) -> str:
        return f"<Likelihood of {self.subject} under {self.model}({', '.join(self.parameters)})>"
