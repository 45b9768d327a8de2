"""Count the correct digits on NIST's certified linear regressions, beside R and NumPy."""

from __future__ import annotations

import argparse
import re
import shutil
import subprocess
from fractions import Fraction
from pathlib import Path
from typing import NamedTuple

import numpy as np

import leapfit as lf

NAMES = ["Norris", "Pontius", "NoInt1", "NoInt2", "Filip", "Longley", *(f"Wampler{k}" for k in range(1, 6))]


class Answer(NamedTuple):
    coef: np.ndarray
    std_err: np.ndarray | None = None
    sigma: float | None = None


def read(path: Path) -> tuple[np.ndarray, np.ndarray, bool, Answer]:
    """X, y, whether there is an intercept, and the certified values."""
    lines = path.read_text().splitlines()
    head = "\n".join(lines[:60])
    coef, std_err = np.array(re.findall(r"(?m)^\s*B\d+\s+(\S+)\s+(\S+)\s*$", head), float).T
    sigma = float(re.findall(r"Residual\s+Standard Deviation\s+(\S+)", head)[0])
    intercept = bool(re.search(r"(?m)^\s*B0\s", head))
    rows = [[Fraction(field) for field in line.split()] for line in lines[60:] if line.strip()]
    if len(rows[0]) == 2:  # a polynomial, whose powers are rounded once
        rows = [[y, *(x**k for k in range(1, len(coef) - intercept + 1))] for y, x in rows]
    table = np.array(rows, float)
    return table[:, 1:], table[:, 0], intercept, Answer(coef, std_err, sigma)


def by_leapfit(X: np.ndarray, y: np.ndarray, intercept: bool) -> Answer:
    fit = lf.ols(X, y, intercept=intercept)
    return Answer(fit.coef, fit.std_err, fit.sigma)


def by_numpy(X: np.ndarray, y: np.ndarray, intercept: bool) -> Answer:
    design = np.column_stack([np.ones(len(y))] * intercept + [X])
    coef, _, rank, _ = np.linalg.lstsq(design, y)
    return Answer(coef if rank == len(coef) else coef * np.nan)


def by_r(X: np.ndarray, y: np.ndarray, intercept: bool) -> Answer:
    script = (
        f"d <- matrix(scan('stdin', quiet = TRUE), {len(y)}, byrow = TRUE);"
        f"m <- lm(d[, 1] ~ {int(intercept)} + d[, -1]);"
        "cat(sprintf('%.17g', suppressWarnings(c(coef(m), sqrt(diag(vcov(m))), sigma(m)))))"
    )
    data = " ".join(map(float.hex, np.column_stack([y, X]).flat))
    printed = subprocess.check_output(["Rscript", "-e", script], input=data, text=True)
    values = np.array(printed.replace("NA", "nan").split(), float)
    return Answer(*np.split(values[:-1], 2), values[-1])


def digits(got: np.ndarray | float, certified: np.ndarray | float) -> str:
    """-log10 of the worst relative error, or of the absolute error where the certified value is 0."""
    error = np.max(np.abs(got - certified) / np.where(certified == 0, 1, np.abs(certified)))
    return f"{max(-np.log10(max(error, 1e-15)), 0):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a folder with Norris.dat, Filip.dat and the others")
    folder = parser.parse_args().folder
    if missing := [name for name in NAMES if not (folder / f"{name}.dat").is_file()]:
        parser.error(f"{folder} has no {missing[0]}.dat")
    solvers = {"leapfit": by_leapfit, "R `lm`": by_r, "`numpy.linalg.lstsq`": by_numpy}
    if not shutil.which("Rscript"):
        print("R is skipped: Rscript is not on PATH.")
        del solvers["R `lm`"]

    print(f"{lf.runtime()}, NumPy {np.__version__}. Coefficients / standard errors / sigma.\n")
    print(f"| Data | {' | '.join(solvers)} |\n|---|{'--:|' * len(solvers)}")
    for name in NAMES:
        *data, certified = read(folder / f"{name}.dat")
        cells = []
        for solve in solvers.values():
            answer = solve(*data)
            kept = [digits(*pair) for pair in zip(answer, certified, strict=True) if pair[0] is not None]
            cells.append("loses rank" if np.isnan(answer.coef).any() else " / ".join(kept))
        print(f"| {name} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
