"""Random formulas and frames, each with the R code that makes the same."""

import contextlib
import json
from typing import NamedTuple

import numpy as np
import pandas as pd

from leapfit.formula import read_formula
from report.live_r import literal

NUMERIC = ["x", "z", "u", "`net gain`", "k"]
FACTORS = ["g", "h", "c", "o", "b", "factor(k)"]
RESPONSES = ["log(p)", "100/p", "I(y - 2*x)", "sqrt(p)", "scale(y)", "I((p - mean(p))/sd(p))", "y + z"]
OF_NUMBERS = [
    "I(x^2)", "I(x*0.45)", "I(x * z)", "I(1/u)", "I(-z^2 + 1e-3*z)", "I(k %% 2)", "I(k %/% 2)", "log(u)",
    "log2(u)", "log10(u)", "log(u, base = 3)", "log1p(t)", "exp(t)", "sqrt(u)", "abs(z)", "sin(t)",
    "cos(2*pi*t)", "tan(t)", "atan(t)", "scale(x)", "scale(u, center = FALSE)", "poly(t, 2)",
    "poly(u, degree = 3)", "poly(t, 2, raw = TRUE)", "poly(t, 1)", "as.numeric(c)", "as.numeric(b)",
    "ifelse(t > 0.5, u, 0)", "pmax(t, 0.3)", "round(t, 1)", "cbind(t, u)", "twice", "total",
    "I(t - mean(t))", "I(u/max(u))", "I((t - min(t))/sd(t))",
]  # fmt: skip
OF_FACTORS = [
    "as.factor(k)", "factor(g)", "relevel(factor(g), ref = 'b')", 'relevel(c, "mid")', "I(t > 0.5)",
    "I(g == 'a')", "I(t < 0.7 & !b)", "I(k %in% c(1, 3))", "ifelse(z > 0, 'up', 'down')", "ordered(k)",
    "cut(t, c(0, 0.4, 1))", "C(factor(g), sum)", "factor(k, levels = 3:1)", "interaction(h, b)",
]  # fmt: skip
# These differ from R by design: a prediction takes summaries from the fit, and R from the new rows.
NOT_PREDICTED_ALIKE = ("mean(", "max(u", "min(")


class Case(NamedTuple):
    formula: str
    data: pd.DataFrame
    arguments: dict

    def r_code(self):
        columns = ", ".join(f"{literal(name)} = {_r_column(column)}" for name, column in self.data.items())
        given = "".join(f", {key} = {text}" for key, text in self.arguments.items() if key != "contrasts")
        contrast = self.arguments.get("contrasts")
        return (
            f"data <- data.frame({columns}, check.names = FALSE)\n"
            f"options(contrasts = paste0('contr.', c('{contrast or 'treatment'}', '{contrast or 'poly'}')))\n"
            f"describe(lm({self.formula}, data{given}))"
        )


def _r_column(column):
    if column.dtype.kind in "fi":
        return literal([None if np.isnan(value) else value for value in column])
    if column.dtype.kind == "b":
        return f"as.logical({literal([None if pd.isna(value) else value for value in column])})"
    texts = f"c({', '.join('NA' if pd.isna(value) else json.dumps(value) for value in column)})"
    if column.dtype != "category":
        return texts
    return f"factor({texts}, {literal(list(column.cat.categories))}, ordered = {column.cat.ordered:d} == 1)"


def random_frame(rng):
    n = int(rng.choice([12, 25, 40, 70], p=[0.1, 0.2, 0.4, 0.3]))

    def scale():
        return 10.0 ** rng.integers(-8, 9) if rng.random() < 0.4 else 1.0

    def labels(levels):
        return rng.permutation(np.resize(levels, n))

    x, z, t = rng.normal(rng.normal(), 1, n), rng.normal(size=n), rng.random(n)
    g = labels(["b", "A", "a", "B 2"][: rng.integers(3, 5)])
    signal = rng.choice([0, 0.3, 1, 30]) * (x - z + 2 * (g == "a"))
    shared = scale()
    frame = pd.DataFrame(
        {
            "y": (rng.normal(3, 1, n) + signal) * shared,
            "p": rng.lognormal(size=n) * scale(),
            "x": x * shared,
            "z": z * shared,
            "u": rng.lognormal(sigma=0.5, size=n) * scale(),
            "t": t,
            "net gain": rng.normal(size=n) * scale(),
            "k": labels([1, 2, 3]),
            "twice": 2 * x * shared,
            "total": x * shared + z * shared,
            "w": rng.uniform(0.2, 3, n) * scale(),
            "g": g,
            "h": labels(["yes", "no"]),
            "c": pd.Categorical(labels(["low", "mid", "high"]), ["low", "unused", "mid", "high"]),
            "o": pd.Categorical(labels(list("SML")), list("SML"), ordered=True),
            "b": pd.array(labels([True, False]), "boolean"),
        }
    ).set_axis(range(1, n + 1))
    if rng.random() < 0.4:
        for name in rng.choice(["y", "x", "z", "w", "g", "c", "b", "net gain"], 3):
            frame.loc[rng.choice(frame.index), name] = None
    return frame


def _expression(rng, pool, depth):
    if depth == 0 or rng.random() < 0.3:
        return str(rng.choice(pool if rng.random() < 0.98 else [0, 1]))
    operator = rng.choice(["+", "*", ":", "/", "%in%", "-", "^"], p=[0.3, 0.2, 0.2, 0.08, 0.06, 0.08, 0.08])
    left, right = (_expression(rng, pool, depth - 1) for _ in range(2))
    if operator == "^":
        return f"({left} + {right})^{rng.integers(2, 4)}"
    left, right = (f"({side})" if rng.random() < 0.4 else side for side in (left, right))
    return f"{left} {operator} {right}"


def random_case(rng):
    """A case that is not refused on purpose, as x * x, (x + 1)^2 and x - k are.

    Nor does it have a missing value in a variable that is in no term, for which R alone drops the row.
    """
    while True:
        case = _any_case(rng)
        with contextlib.suppress(ValueError):
            formula = read_formula(case.formula, list(case.data))
            unused = [name for node in formula.removed for name in node.names()]
            if not case.data.filter(unused).isna().any(axis=None):
                return case


def _any_case(rng):
    data = random_frame(rng)
    groups = rng.choice(4, rng.integers(3, 7), p=[0.35, 0.3, 0.22, 0.13])
    pool = [rng.choice([NUMERIC, FACTORS, OF_NUMBERS, OF_FACTORS][group]) for group in groups]
    right = " + ".join(_expression(rng, pool, rng.integers(0, 3)) for _ in range(rng.integers(1, 4)))
    left = rng.choice(RESPONSES) if rng.random() < 0.25 else "y"
    arguments = {}
    if rng.random() < 0.06:
        data = data[["y", *rng.choice(["x", "u", "net gain", "g", "o", "b"], 3, replace=False)]]
        left, right = "y", rng.choice([".", ".^2", f". - `{data.columns[1]}`", f". * `{data.columns[2]}`"])
    else:
        if left == "y" and rng.random() < 0.1:
            right += " + offset(z)"
        for key, text, chance in [
            ("weights", rng.choice(["w", "1/u"]), 0.3),
            ("offset", "x", 0.05 * (left == "y")),
            ("subset", "t > 0.15", 0.1),
        ]:
            if rng.random() < chance:
                arguments[key] = str(text)
    if rng.random() < 0.15:
        arguments["contrasts"] = str(rng.choice(["sum", "helmert"]))
    right = rng.choice(
        ["{}", "{} - 1", "0 + {}", "-1 + {}", "1 + {}"], p=[0.78, 0.08, 0.08, 0.03, 0.03]
    ).format(right)
    return Case(f"{left} ~ {right}", data, arguments)
