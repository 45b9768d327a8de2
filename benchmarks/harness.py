"""Timing, R peers and tables, shared by the benchmarks.

A benchmark module has `SUITES`: a dict from a name to a function that takes `Options` and yields `Row`s. The
first line of the function's docstring is the table's title. `run.py` runs them.
"""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np


@dataclass(frozen=True)
class Options:
    seed: int = 0
    cap: float = 120  # seconds allowed to a peer
    data: Path | None = None  # a folder of further CSV files, each with its response last
    peers: Path | None = None  # a Python with the solvers of wide problems, which need NumPy 1
    quick: bool = False  # small inputs, to see that the benchmarks run

    @property
    def budget(self) -> float:
        """Seconds to spend on repeating a call."""
        return 0.02 if self.quick else 1


class Timing(NamedTuple):
    seconds: float
    value: Any = None
    capped: bool = False  # stopped at the cap, so `seconds` is a floor and there is no value


class Row(NamedTuple):
    work: str
    ours: Timing
    peer: str
    theirs: Timing | None  # None if the peer is not installed
    note: str = ""

    @property
    def ratio(self) -> float | None:
        return self.theirs and self.theirs.seconds / self.ours.seconds


def measure(call: Callable[..., Any], budget: float = 1.0, fresh: Callable[[], tuple] = tuple) -> Timing:
    """The median time of as many calls as fit in the budget. The first counts only if it is the only one.

    `fresh` makes each call's arguments outside the timing, for objects that would remember an answer.
    """
    time.sleep(min(0.2, budget))  # lets the spinning threads of the last BLAS call go to sleep
    times: list[float] = []
    deadline = time.perf_counter() + budget
    while not times or time.perf_counter() < deadline or (len(times) < 4 and sum(times) < max(1, 5 * budget)):
        value = None  # frees the last result outside the timing
        arguments = fresh()
        start = time.perf_counter()
        value = call(*arguments)
        times.append(time.perf_counter() - start)
    return Timing(statistics.median(times[1:] or times), value)


def regression(options: Options, n: int, p: int, *responses: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(options.seed)
    X = rng.standard_normal((n, p))
    return X, X @ rng.standard_normal((p, *responses)) + rng.standard_normal((n, *responses))


def with_ones(X: np.ndarray) -> np.ndarray:
    return np.column_stack([np.ones(len(X)), X])


def as_columns(X: np.ndarray, y: np.ndarray) -> dict[str, np.ndarray]:
    return {f"x{j + 1}": column for j, column in enumerate(X.T)} | {"y": y}


def installed(module: str) -> bool:
    return find_spec(module) is not None


@cache
def r_has(package: str) -> bool:
    if not shutil.which("Rscript"):
        return False
    test = f"quit(status = !requireNamespace('{package}', quietly = TRUE))"
    return subprocess.run(["Rscript", "-e", test], capture_output=True).returncode == 0


_R_TIMER = """
suppressMessages(library({package}))
d <- as.data.frame(matrix(readBin("{folder}/data", "double", {size}), {rows}))
names(d) <- c({names})
{setup}
call <- compiler::cmpfun(function() {{ {call} }})  # or R would compile it during the second timing
file.create("{folder}/started")
times <- c()
while (sum(times) < {budget} || (length(times) < 4 && sum(times) < max(1, 5 * {budget}))) {{
  start <- as.numeric(Sys.time()); result <- call(); times <- c(times, as.numeric(Sys.time()) - start)
}}
if (length(times) > 1) times <- times[-1]
writeBin(as.double(c(median(times), {value})), "{folder}/out")
"""


def measure_r(
    package: str, data: dict[str, Any], call: str, value: str, cap: float, setup: str = "", budget: float = 1
) -> Timing | None:
    """Time an R expression on the frame `d`, as `measure` does. `value` makes numbers of its `result`."""
    if not r_has(package):
        return None
    table = np.array(list(data.values()), dtype=float)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.tofile(folder / "data")
        fields = {"package": package, "folder": folder.as_posix(), "size": table.size, "rows": table.shape[1]}
        names = ", ".join(map(json.dumps, data))
        script = _R_TIMER.format(**fields, names=names, setup=setup, call=call, value=value, budget=budget)
        (folder / "peer.R").write_text(script)
        with subprocess.Popen(["Rscript", folder / "peer.R"], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not (folder / "started").exists():
                time.sleep(0.01)
            try:
                process.wait(max(cap, 10))  # a quick call is repeated for a few seconds
            except subprocess.TimeoutExpired:
                process.kill()
                return Timing(max(cap, 10), capped=True)
        seconds, *numbers = np.fromfile(folder / "out").tolist()
    return Timing(seconds, np.array(numbers))


def fastest(**peers: Timing | None) -> tuple[str, Timing | None]:
    """The name and timing of the fastest peer that is installed."""
    ran = {name: timing for name, timing in peers.items() if timing}
    return min(ran.items(), key=lambda item: item[1].seconds) if ran else (" and ".join(peers), None)


def check_agreement(work: str, ours: Any, theirs: Timing | None, rtol: float = 1e-7) -> None:
    if theirs and not theirs.capped:
        scale = np.nanmax(np.abs(theirs.value))
        np.testing.assert_allclose(ours, theirs.value, rtol=rtol, atol=rtol * scale, err_msg=work)


def duration(seconds: float) -> str:
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{_three_digits(seconds / size)} {unit}"


def _three_digits(value: float) -> str:
    return f"{float(f'{value:.3g}'):,g}" if value < 1000 else f"{float(f'{value:.3g}'):,.0f}"


def print_table(title: str, rows: Iterable[Row]) -> None:
    """Print a Markdown table, a row at a time, and the geometric mean of its ratios."""
    print(f"\n### {title}\n\n| Work | leapfit | Peer | Its time | Ratio | Note |\n|---|--:|---|--:|--:|---|")
    ratios, capped = [], False
    for row in rows:
        cells = ["skipped: not installed", ""] if row.peer else ["", ""]
        if row.theirs and row.ratio:
            more = "more than " * row.theirs.capped
            cells = [more + duration(row.theirs.seconds), f"{more}{_three_digits(row.ratio)}×"]
            ratios.append(row.ratio)
            capped |= row.theirs.capped
        line = " | ".join([row.work, duration(row.ours.seconds), row.peer, *cells, row.note])
        print(f"| {line} |", flush=True)
    if len(ratios) > 1:
        mean = _three_digits(statistics.geometric_mean(ratios))
        print(f"\nGeometric mean {'more than ' * capped}{mean}×, least {_three_digits(min(ratios))}×.")
