"""The tables of a search among terms, as olsrr and leaps print them, and that of its cross-validation."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from leapfit._rformat.numbers import format_column, nan_as_missing
from leapfit.report.layout import display_width, matrix, visible
from leapfit.report.olsrr import centre_header, left_cells, number_cells, pad_both, ruled_table
from leapfit.report.results import Decimals, Result
from leapfit.report.tables import number_table

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import NDArray

MOST_ROWS = 2000  # that are printed
BEST_SUBSETS = "Best Subsets Regression"

Terms = Sequence[Sequence[str]]
Criteria = Mapping[str, Sequence[float]]

_HEADERS = {
    "r_squared": ("", "R-Square"),
    "adj_r_squared": ("Adj.", "R-Square"),
    "pred_r_squared": ("Pred", "R-Square"),
    "cp": ("", "C(p)"),
    "aic": ("", "AIC"),
    "sbic": ("", "SBIC"),
    "bic": ("", "SBC"),
    "msep": ("", "MSEP"),
    "fpe": ("", "FPE"),
    "hsp": ("", "HSP"),
    "apc": ("", "APC"),
}
_GLOSSARY = (
    "AIC: Akaike Information Criteria ",
    " SBIC: Sawa's Bayesian Information Criteria ",
    " SBC: Schwarz Bayesian Criteria ",
    " MSEP: Estimated error of prediction, assuming multivariate normality ",
    " FPE: Final Prediction Error ",
    " HSP: Hocking's Sp ",
    " APC: Amemiya Prediction Criteria ",
)


def _joined(terms: Terms) -> list[str]:
    return [visible(" ".join(labels)) or "(none)" for labels in terms]


def _more(shown: int, count: int) -> list[str]:
    return [f"... and {count - shown:,} more, in .table"] if count > shown else []


def best_subset_lines(terms: Terms, criteria: Criteria, count: int, notes: Sequence[str]) -> list[str]:
    """olsrr's two tables, for the first of `count` models. Notes come first and last, to be seen."""
    numbers = [str(i + 1) for i in range(len(terms))]
    index = [pad_both(cell, 11) for cell in ["Model Index", *numbers]]
    models = ruled_table(BEST_SUBSETS, [index, left_cells(["Predictors", *_joined(terms)])], 1, overhang=0)
    columns = [[pad_both(cell, 5) for cell in ["", "Model", *numbers]]]
    for name, header in _HEADERS.items():
        columns.append(centre_header(centre_header(number_cells(header, criteria[name], 4), 0), 1))
    summary = ruled_table("Subsets Regression Summary", columns, 2, overhang=0)
    lines = [*models, "", *summary, *_more(len(terms), count), *_GLOSSARY]
    return [notes[0], "", *lines, "", *notes] if notes else lines


def all_subset_lines(terms: Terms, criteria: Criteria, count: int) -> list[str]:
    numbers = [str(i + 1) for i in range(len(terms))]
    columns = {
        "Index": numbers,
        "N": [str(len(labels)) for labels in terms],
        "Predictors": _joined(terms),
        "R-Square": format_column(criteria["r_squared"]),
        "Adj. R-Square": format_column(criteria["adj_r_squared"]),
        "Mallow's Cp": format_column(criteria["cp"]),
    }
    return [*matrix(numbers, list(columns), list(columns.values())), *_more(len(terms), count)]


@dataclass(repr=False, eq=False)
class StarTable(Result):
    """leaps' summary of a search. Its `table` is True where a model has a term or column."""

    formula: str
    intercept: bool
    labels: Sequence[str]
    forced_in: Sequence[int]
    forced_out: Sequence[int]
    sizes: Sequence[int]
    which: NDArray[np.bool]
    nbest: int
    criterion: str | float | None
    method: str
    notes: Sequence[str]

    _stored_as = "star_table"

    def _rows(self) -> list[str]:
        """Each model's size, and its place among those of that size."""
        seen: Counter[int] = Counter()
        rows = []
        for size in self.sizes:
            seen[size] += 1
            rows.append(f"{size}  ( {seen[size]} )")
        return rows

    def _above(self) -> list[str]:
        if self.criterion is None:
            kept = f"{self.nbest} subsets of each size up to {max(self.sizes, default=0)}"
        else:
            name = self.criterion if isinstance(self.criterion, str) else f"a penalty of {self.criterion:g}"
            kept = f"{len(self.sizes)} best subsets by {name}"
        return [kept, f"Selection Algorithm: {self.method}"]

    def _below(self) -> Sequence[str]:
        return self.notes

    def _footer(self) -> Mapping[str, str]:
        return dict.fromkeys(self.notes, "")

    def _lines(self) -> list[str]:
        units = range(len(self.labels))
        forced = [
            ["TRUE" if j in chosen else "FALSE" for j in units]
            for chosen in (self.forced_in, self.forced_out)
        ]
        header, columns = [], []
        for label, flags in zip(self.labels, self.which[:MOST_ROWS].T.tolist(), strict=True):
            spare = display_width(visible(label)) - 3  # R sets text to the left
            header.append(label + " " * -spare)
            columns.append([('"*"' if flag else '" "') + " " * spare for flag in flags])
        return [
            "Subset selection object",
            f"Call: regsubsets({self.formula}, data)",
            f"{len(self.labels)} Variables " + " (and intercept)" * self.intercept,
            *matrix(self.labels, ["Forced in", "Forced out"], forced),
            *self._above(),
            *matrix(self._rows()[:MOST_ROWS], header, columns),
            *_more(MOST_ROWS, len(self.sizes)),
            *self.notes,
        ]

    def _frame(self) -> pd.DataFrame:
        import pandas as pd

        return pd.DataFrame(self.which, self._rows(), list(self.labels), copy=True)

    def _formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        return table.map(lambda flag: "*" if flag else "")


def cross_validation_title(folds: int) -> str:
    return f"Mean squared error of the best subsets, on {folds:,} {'fold' if folds == 1 else 'folds'}"


def cross_validation_lines(
    sizes: Sequence[int], error: Sequence[float], std_err: Sequence[float]
) -> list[str]:
    columns = {"size": sizes, "error": error, "std_err": nan_as_missing(std_err)}
    return [line[1:] for line in number_table([""] * len(sizes), columns, digits=5)]


def cross_validation_notes(best_size: int, one_se_size: int, folds: int, unproved: bool) -> list[str]:
    notes = [f"Least error: size {best_size}"]
    if folds > 1:
        notes.append(f"Smallest within one standard error of it: size {one_se_size}")
    if unproved:
        notes.append(
            "NOT PROVED BEST: some searches stopped short, and these are the errors of what they found."
        )
    return notes
