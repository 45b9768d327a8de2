"""Searches of very many columns, beside El0ps, L0BnB, OKRidge and abess.

The peers run in the Python that `--peers` names. Each one's model is fitted again here, and its objective is
compared with ours. ``python wide.py out.svg PYTHON`` draws the time against the number of columns.
"""

from __future__ import annotations

import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

import leapfit as lf
import problems
from harness import Options, Row, Timing, duration, measure

# The problem, its ridge, and its l0 as a share of the response's centred sum of squares.
PENALIZED = [
    ("riboflavin4088", 1, 0.04),
    ("riboflavin4088", 0.3, 0.04),
    ("riboflavin4088", 1, 0.01),
    ("eye200", 1, 0.01),
    ("eye200", 0.05, 0.02),
    ("gasoline401", 0.2, 0.02),
    ("wide10000", 0.3, 0.02),
    ("wide10000", 0.1, 0.02),
    ("wide100000", 1, 0.02),
]
QUICK = [("wide1100", 1, 0.02)]
CHART_COLUMNS = (1000, 3000, 10_000, 30_000, 100_000, 300_000, 1_000_000)
CHART_MOST_PEER_COLUMNS = 100_000  # the peers hold several copies of X in float64
CHART_PENALTIES = (1, 0.02)
CHART_STYLES = {"L0BnB": ("^", ":", "0.45"), "El0ps": ("s", "--", "0.2"), "leapfit": ("o", "-", "#0b62a4")}
MOST_SECONDS = 60  # for a peer, which then counts as having taken this long
SAME = 1e-9  # the relative difference within which objectives agree


@cache
def has_peer(python: Path, peer: str) -> bool:
    test = f"import importlib.util, sys; sys.exit(not importlib.util.find_spec({peer.lower()!r}))"
    return subprocess.run([python, "-c", test]).returncode == 0


def standardized(values: np.ndarray) -> np.ndarray:
    centred = np.asfortranarray(values - values.mean(axis=0))
    centred /= np.sqrt(np.einsum("i...,i...->...", centred, centred))
    return centred


def time_peer(peer: str, X: np.ndarray, y: np.ndarray, options: Options, **settings: Any) -> Timing | None:
    """One call of a peer, whose value is the columns that it chose."""
    python, cap = options.peers or Path(sys.executable), min(options.cap, MOST_SECONDS)
    if not has_peer(python, peer):
        return None
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "X.npy", standardized(X))
        np.save(folder / "y.npy", standardized(y))
        (folder / "settings.json").write_text(json.dumps(settings))
        command = [python, Path(__file__).with_name("wide_peers.py"), peer.lower(), folder]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            while process.poll() is None and not (folder / "started").exists():
                time.sleep(0.01)
            try:
                if process.wait(cap):
                    raise RuntimeError(f"{peer} failed")
            except subprocess.TimeoutExpired:
                process.kill()
                return Timing(cap, capped=True)
        result = json.loads((folder / "result.json").read_text())
    return Timing(result["seconds"], result["columns"])


def objective(X: np.ndarray, y: np.ndarray, columns: list[int], ridge: float = 0, l0: float = 0) -> float:
    """By NumPy, as a share of the response's centred sum of squares. So is `l0`."""
    rows = np.vstack([standardized(X[:, columns]), np.sqrt(ridge) * np.eye(len(columns))])
    target = np.append(standardized(y), np.zeros(len(columns)))
    residuals = target - rows @ np.linalg.lstsq(rows, target)[0]
    return residuals @ residuals + l0 * len(columns)


def comparison(X: np.ndarray, y: np.ndarray, ours: np.ndarray, theirs: Timing | None, **costs: float) -> str:
    """Check that the peer's model is no better than that with the flags `ours`, and say how it compares."""
    size = f"{ours.sum()} columns"
    if theirs is None or theirs.capped:
        return size
    excess = objective(X, y, theirs.value, **costs) / objective(X, y, np.flatnonzero(ours), **costs) - 1
    assert excess > -SAME, f"the peer's objective is lower, by a share of {-excess:.2g}"
    return f"{size}; " + ("same objective" if excess < SAME else f"its objective is {excess:.2g} higher")


def time_penalized(X: np.ndarray, y: np.ndarray, ridge: float, l0: float, options: Options) -> Timing:
    cost = l0 * len(y) * y.var()
    ours = measure(partial(lf.best_subsets, X, y, ridge=ridge, l0=cost, progress=False), options.budget)
    assert ours.value.exact.all()
    return ours


def penalized(peer: str, options: Options) -> Iterator[Row]:
    for name, ridge, l0 in QUICK if options.quick else PENALIZED:
        work, data = f"{name}, ridge {ridge}, l0 {l0}", problems.load(name, options.seed, options.data)
        if data is None:
            print(f"| {work} | | | | | skipped: give its folder as --data |")
            continue
        ours = time_penalized(*data, ridge, l0, options)
        theirs = time_peer(peer, *data, options, ridge=ridge, l0=l0)
        yield Row(
            work, ours, peer, theirs, comparison(*data, ours.value.which[0], theirs, ridge=ridge, l0=l0)
        )


def wide_el0ps(options: Options) -> Iterator[Row]:
    """The best subset with a ridge and a cost per column, proved, against El0ps with a gap of 1e-8"""
    return penalized("El0ps", options)


def wide_l0bnb(options: Options) -> Iterator[Row]:
    """The same, against L0BnB with a gap of 1e-4"""
    return penalized("L0BnB", options)


def wide_okridge(options: Options) -> Iterator[Row]:
    """The best ten of thousands of columns on more rows, proved, against OKRidge with a gap of 1e-4"""
    shape, size, ridge = (2000, 200) if options.quick else (10_000, 3000), 10, 0.001
    X, y = problems.wide(*shape, options.seed)
    search = partial(lf.best_subsets, X, y, ridge=ridge, min_size=size, max_size=size, progress=False)
    ours = measure(search, options.budget)
    assert ours.value.exact.all()
    theirs = time_peer("OKRidge", X, y, options, ridge=ridge, size=size)
    note = comparison(X, y, ours.value.which[0], theirs, ridge=ridge)
    yield Row(f"{shape[0]:,} × {shape[1]:,}, ridge {ridge}", ours, "OKRidge", theirs, note)


def wide_abess(options: Options) -> Iterator[Row]:
    """Good subsets of every size up to 20, by method="swap", against abess"""
    shape, sizes = (200, 1100) if options.quick else (1000, 100_000), list(range(1, 21))
    X, y = problems.wide(*shape, options.seed)
    search = partial(lf.best_subsets, X, y, max_size=sizes[-1], method="swap", progress=False)
    ours = measure(search, options.budget)
    theirs = time_peer("abess", X, y, options, sizes=sizes)
    notes = []
    for size, flags in zip(sizes, ours.value.which, strict=True):  # its path returns only one model
        alone = time_peer("abess", X, y, options, sizes=[size]) if theirs else None
        notes.append(comparison(X, y, flags, alone))
    higher, same = (sum(word in note for note in notes) for word in ("higher", "same"))
    note = f"its RSS is higher at {higher} sizes, and the same at {same}" if theirs else ""
    yield Row(f"{shape[0]:,} × {shape[1]:,}", ours, "abess", theirs, note)


def million_columns(options: Options) -> Iterator[Row]:
    """A million columns of float32, which take 4 GB"""
    shape = (200, 2000) if options.quick else (1000, 1_000_000)
    X, y = problems.wide(*shape, options.seed, np.float32)
    ridge, l0 = CHART_PENALTIES
    work = f"{shape[0]:,} × {shape[1]:,}"
    proved = time_penalized(X, y, ridge, l0, options)
    yield Row(f"{work}, ridge {ridge}, l0 {l0}, proved", proved, "", None, f"{proved.value.size[0]} columns")
    swap = partial(lf.best_subsets, X, y, max_size=20, method="swap", progress=False)
    yield Row(f'{work}, sizes to 20 by method="swap"', measure(swap, options.budget), "", None)


SUITES = {
    suite.__name__: suite for suite in (wide_el0ps, wide_l0bnb, wide_okridge, wide_abess, million_columns)
}


def curve(name: str, options: Options) -> dict[int, float]:
    """Seconds by the number of columns, until the cap is reached."""
    seconds, (ridge, l0) = {}, CHART_PENALTIES
    for n_columns in CHART_COLUMNS:
        X, y = problems.wide(problems.ROWS, n_columns, options.seed, np.float32)
        if name == "leapfit":
            timing = time_penalized(X, y, ridge, l0, options)
        elif n_columns > CHART_MOST_PEER_COLUMNS:
            break
        else:
            timing = time_peer(name, X.astype(float), y, options, ridge=ridge, l0=l0)
        if timing is None or timing.capped:
            break
        seconds[n_columns] = timing.seconds
    return seconds


def draw_chart(path: str, options: Options) -> None:
    import matplotlib as mpl
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6, 3.6), layout="constrained")
    ax = figure.subplots()
    for name, (marker, line, colour) in CHART_STYLES.items():
        seconds = curve(name, options)
        print(name, seconds or "skipped: not installed, or never under the cap", flush=True)
        if seconds:
            ax.loglog(
                list(seconds), list(seconds.values()), marker=marker, ls=line, c=colour, ms=4, label=name
            )
    title = "{:,} rows, ridge {}, l0 {} of the total sum of squares".format(problems.ROWS, *CHART_PENALTIES)
    ax.set(title=title, xlabel="Columns", ylabel="Time to prove the best subset")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.yaxis.set_major_formatter(lambda value, _: duration(value))
    ax.grid(color="0.92")
    ax.legend(frameon=False, loc="lower right")
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    draw_chart(sys.argv[1], Options(peers=Path(sys.argv[2])))
