"""Subset-search problems, named by a family and a number of columns, such as ``half50``, or by a data set."""

from __future__ import annotations

import re
from pathlib import Path

import numpy as np

import leapfit as lf

ROWS = 1000

# The correlation of neighbouring columns, the noise's standard deviation, and the true coefficients.
_CHAINS = {
    "noise": (0.0, 1.0, "none"),
    "half": (0.0, 1.0, "half"),
    "corr": (0.8, 3.0, "half"),
    "sparse": (0.35, 1.0, "five"),
    "weak": (0.5, 1.0, "small"),
}


def load(name: str, seed: int, folder: Path | None) -> tuple[np.ndarray, np.ndarray] | None:
    """X and y, or None for a data set that is not at hand."""
    if folder and (path := folder / f"{name}.csv").exists():
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        return np.ascontiguousarray(table[:, :-1]), table[:, -1].copy()
    family, digits = re.fullmatch(r"([a-z]+)(\d+)", name).groups()
    p, rng = int(digits), np.random.RandomState(seed)  # a stream that no NumPy release changes
    if family == "diabetes":  # the ten measurements, their squares, and as many of their products as fit
        table = lf.datasets.load("diabetes64").to_numpy()
        return np.ascontiguousarray(table[:, :p]), table[:, -1].copy()
    if family == "wide":
        return wide(ROWS, p, seed)
    if family in _CHAINS:
        rho, sd, kind = _CHAINS[family]
        X = rng.standard_normal((ROWS, p))
        for j in range(1, p):
            X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
        return X, _response(X, sd, kind, rng)
    if family == "blocks":  # of five columns, correlated 0.85 within a block
        X = np.sqrt(0.85) * rng.standard_normal((ROWS, p))[:, np.arange(p) // 5]
        X += np.sqrt(0.15) * rng.standard_normal((ROWS, p))
        return X, _response(X, 3, "half", rng)
    if family == "latent":  # five factors behind all the columns
        X = rng.standard_normal((ROWS, 5)) @ rng.standard_normal((5, p)) + 0.5 * rng.standard_normal(
            (ROWS, p)
        )
        return X, _response(X, 3, "small", rng)
    if family == "spectra":  # mixtures of 25 overlapping peaks, and the total amount of three of them
        peaks = np.exp(-(((np.linspace(0, 1, p) - rng.rand(25, 1)) / rng.uniform(0.04, 0.14, (25, 1))) ** 2))
        amounts = rng.lognormal(0, 0.5, (200, 25))
        X = amounts @ peaks + 0.01 * rng.standard_normal((200, p))
        return X, amounts[:, :3].sum(axis=1) + 0.1 * rng.standard_normal(200)
    return None


def wide(n_rows: int, n_columns: int, seed: int, dtype: type = float) -> tuple[np.ndarray, np.ndarray]:
    """Every pair of columns correlated 0.1, ten of them true, and a signal-to-noise ratio of 5."""
    rng = np.random.RandomState(seed)
    X = np.empty((n_rows, n_columns), dtype, order="F")
    for column in X.T:
        column[:] = rng.standard_normal(n_rows)
    X += rng.standard_normal((n_rows, 1)) / 3
    signal = X[:, np.linspace(0, n_columns - 1, 10).astype(int)].sum(axis=1, dtype=float)
    return X, signal + signal.std() / np.sqrt(5) * rng.standard_normal(n_rows)


def _response(X: np.ndarray, sd: float, kind: str, rng: np.random.RandomState) -> np.ndarray:
    n, p = X.shape
    beta = np.zeros(p)
    if kind == "small":
        beta = 0.05 * rng.standard_normal(p)
    elif kind != "none":
        beta[rng.choice(p, 5 if kind == "five" else p // 2, replace=False)] = 1
    return 1 + X @ beta + sd * rng.standard_normal(n)
