"""Draw the time of a search for all sizes against the number of columns: ``python chart.py out.svg``."""

from __future__ import annotations

import sys
from collections.abc import Callable
from functools import partial

import matplotlib as mpl
from matplotlib.figure import Figure

import leapfit as lf
import problems
from harness import Options, Timing, duration, measure
from search import time_peer

OPTIONS = Options(cap=20)
ENOUGH = 3  # seconds, after which a line ends
PANELS = {"half": "Independent columns", "corr": "Neighbouring columns correlated 0.8"}
STYLES = {"leaps": ("^", ":", "0.45"), "lmSubsets": ("s", "--", "0.2"), "leapfit": ("o", "-", "#0b62a4")}


def time_leapfit(name: str) -> Timing:
    return measure(partial(lf.best_subsets, *problems.load(name, OPTIONS.seed, None), progress=False), 0.2)


def curve(family: str, timer: Callable[[str], Timing | None]) -> dict[int, float]:
    seconds: dict[int, float] = {}
    p = 20
    while (
        max(seconds.values(), default=0) < ENOUGH and (timing := timer(f"{family}{p}")) and not timing.capped
    ):
        seconds[p] = timing.seconds
        p += 5 if p < 70 else 10
    return seconds


def main(path: str) -> None:
    figure = Figure(figsize=(9, 3.6), layout="constrained")
    for ax, (family, title) in zip(figure.subplots(1, 2, sharey=True), PANELS.items(), strict=True):
        for name, (marker, line, colour) in STYLES.items():
            timer = (
                time_leapfit if name == "leapfit" else partial(time_peer, name, size=None, options=OPTIONS)
            )
            seconds = curve(family, timer)
            ax.semilogy(
                *zip(*seconds.items(), strict=True), marker=marker, ls=line, c=colour, ms=4, label=name
            )
        ax.set(title=title, xlabel="Columns")
        ax.yaxis.set_major_formatter(lambda value, _: duration(value))
        ax.grid(color="0.92")
    figure.axes[0].set_ylabel("Time to prove every size")
    figure.axes[0].legend(frameon=False, loc="lower right")
    with mpl.rc_context({"svg.fonttype": "none"}):
        figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(sys.argv[1])
