"""Random frames and formulas, as leapfit and R each write them."""

from typing import NamedTuple

import numpy as np
import pandas as pd

import leapfit as lf
from report.live_r import literal

MAIN = ["a", "b", "c", "long_name_of_a_predictor", "g", "h", "poly(u, 2)"]
PAIRS = [("a", "b"), ("a", "g"), ("b", "h"), ("g", "h"), ("c", "g")]


def random_frame(rng, n=None):
    n = n or rng.integers(40, 80)
    common = rng.normal(size=n)
    d = {name: rng.normal(size=n) + rng.random() * common for name in [*MAIN[:4], "u"]}
    cell = rng.permutation(n) % 6
    d["g"], d["h"] = np.array(list("pqr"))[cell % 3], np.array(list("st"))[cell % 2]
    parts = [*(d[name] for name in MAIN[:4]), d["u"] ** 2, d["g"] == "q", d["h"] == "t"]
    parts += [d["a"] * d["b"], d["a"] * (d["g"] == "r")]
    d["y"] = rng.choice([0, 0.3, 1], len(parts)) @ np.array(parts) + rng.standard_t(3, n)
    d["y"] *= 10.0 ** rng.integers(-2, 4)
    d["w"] = rng.uniform(0.2, 3, n)
    return pd.DataFrame(d, index=range(1, n + 1))


def random_terms(rng, within=None, share=0.75):
    """Terms in which every interaction has its margins."""
    main = [str(term) for term in rng.permutation(MAIN) if rng.random() < share]
    pairs = [f"{a}:{b}" for a, b in PAIRS if {a, b} <= set(main) and rng.random() < share]
    return [term for term in main + pairs if within is None or term in within]


class Case(NamedTuple):
    model: lf.Model
    code: str  # makes the same model in R, as m


def fitted(frame, terms, weighted=False):
    formula = f"y ~ {' + '.join(terms) or 1}"
    call = f"lm({formula}, data{', weights = w' * weighted})"
    code = f"data <- {literal(frame.to_dict('list'))}; m <- {call};"
    return Case(lf.lm(formula, frame, weights="w" if weighted else None), code)


def lines(text):
    return [line.rstrip() for line in text.strip("\n").split("\n")]
