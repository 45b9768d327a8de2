"""Time one solver of wide problems, in a Python that has it: ``python wide_peers.py PEER FOLDER``.

The folder has X.npy, y.npy and settings.json. The columns and the response are centred and of length 1, and
that work is not timed. A solver first runs on a small problem, so that its compiling is not timed either. The
file `started` marks the start of the timing, and `result.json` has the seconds and the model's columns.
"""

from __future__ import annotations

import gc
import json
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np

GAP = 1e-8
NO_LIMIT = 1e9  # seconds; the caller ends the process
WARM_UP_COLUMNS = 20


def el0ps(X: np.ndarray, y: np.ndarray, ridge: float, l0: float) -> np.ndarray:
    sys.modules["mpi4py"] = None  # as if it were not installed, since it fails with no MPI library
    import pybnb
    from el0ps.datafit import Leastsquares
    from el0ps.penalty import L2norm
    from el0ps.solver import BnbSolver

    pybnb.Solver = partial(pybnb.Solver, comm=None)
    # It minimizes half of our objective.
    return BnbSolver(relative_gap=GAP).solve(Leastsquares(y), L2norm(ridge / 2), X, l0 / 2).x


def l0bnb(X: np.ndarray, y: np.ndarray, ridge: float, l0: float) -> np.ndarray:
    from l0bnb import BNBTree

    # It needs a box. This one loses no model: ridge * b^2 is at most the objective of the empty model, or 1.
    box = 1 / np.sqrt(ridge)
    return BNBTree(X, y).solve(l0 / 2, ridge / 2, box, gap_tol=1e-4, time_limit=NO_LIMIT).beta


def okridge(X: np.ndarray, y: np.ndarray, ridge: float, size: int) -> np.ndarray:
    from okridge.tree import BNBTree

    gc.collect = lambda: 0  # it would run at every node
    return BNBTree(X, y, lambda2=ridge).solve(size, gap_tol=1e-4, time_limit=NO_LIMIT)[1]


def abess(X: np.ndarray, y: np.ndarray, sizes: list[int]) -> np.ndarray:
    """It follows the path of sizes, but returns only the model that its criterion prefers."""
    from abess import LinearRegression

    return LinearRegression(support_size=sizes, thread=2).fit(X, y).coef_


def main(peer: str, folder: Path) -> None:
    solve = {"el0ps": el0ps, "l0bnb": l0bnb, "okridge": okridge, "abess": abess}[peer]
    X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy")
    settings = json.loads((folder / "settings.json").read_text())
    few = np.asfortranarray(X[:, :WARM_UP_COLUMNS])
    solve(few, y, **settings)
    (folder / "started").touch()
    start = time.perf_counter()
    coef = solve(X, y, **settings)
    seconds = time.perf_counter() - start
    columns = np.flatnonzero(coef).tolist()
    (folder / "result.json").write_text(json.dumps({"seconds": seconds, "columns": columns}))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
