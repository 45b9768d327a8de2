"""The tables of a search among terms, as olsrr and leaps print them, and that of its cross-validation."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import pandas as pd

from leapfit._results import Decimals
from leapfit._rformat.numbers import format_column, nan_as_missing
from leapfit.inference.anova_table import missing_rows_note
from leapfit.report.layout import display_width, matrix, visible
from leapfit.report.olsrr import fixed, left_cells, number_cells, pad_both, ruled_table
from leapfit.report.subsets import search_notes
from leapfit.report.tables import number_table
from leapfit.report.view import View
from leapfit.selection.cross_validation import CrossValidation
from leapfit.selection.subset_results import StarTable, SubsetModels

MOST_ROWS = 2000  # that are printed
BEST_SUBSETS = "Best Subsets Regression"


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


def _more(shown: int, count: int) -> list[str]:
    return [f"... and {count - shown:,} more, in .table"] if count > shown else []


def subset_notes(models: SubsetModels[Any]) -> list[str]:
    return [*search_notes(models._found), *_missing_rows(models)]


def _missing_rows(models: SubsetModels[Any]) -> list[str]:
    return [f"({note})" for note in missing_rows_note(models._problem.design.sample.n_missing)]


class _SubsetModelsView(View[SubsetModels[Any]]):
    def _first_models(self) -> tuple[list[str], list[str], dict[str, list[float]]]:
        """The numbers, terms and criteria of the models that are printed."""
        terms = [visible(" ".join(labels)) or "(none)" for labels in self.result._terms(slice(MOST_ROWS))]
        criteria = {name: values[:MOST_ROWS].tolist() for name, values in self.result._criteria.items()}
        return [str(i + 1) for i in range(len(terms))], terms, criteria

    def below(self) -> list[str]:
        return subset_notes(self.result)

    def formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        return super().formatted(table.assign(terms=list(map(" ".join, table["terms"]))), decimals)


class BestSubsetsView(_SubsetModelsView):
    usual_decimals = 4

    def above(self) -> list[str]:
        return [BEST_SUBSETS]

    def lines(self) -> list[str]:
        """olsrr's two tables. Notes come first and last, to be seen."""
        numbers, terms, criteria = self._first_models()
        criteria["pred_r_squared"] = self.result._pred_r_squared(slice(MOST_ROWS)).tolist()
        index = [pad_both(cell, len("Model Index")) for cell in ["Model Index", *numbers]]
        models = ruled_table(BEST_SUBSETS, [index, left_cells(["Predictors", *terms])], 1, overhang=0)
        columns = [[pad_both(cell, len("Model")) for cell in ["", "Model", *numbers]]]
        for name, header in _HEADERS.items():
            columns.append(number_cells(header, criteria[name], fixed(4), centred=True))
        summary = ruled_table("Subsets Regression Summary", columns, 2, overhang=0)
        lines = [*models, "", *summary, *_more(len(terms), len(self.result)), *_GLOSSARY]
        if notes := search_notes(self.result._found):
            lines = [notes[0], "", *lines, "", *notes]
        return [*lines, *_missing_rows(self.result)]


class AllSubsetsView(_SubsetModelsView):
    def lines(self) -> list[str]:
        numbers, terms, criteria = self._first_models()
        columns = {
            "Index": numbers,
            "N": [str(len(labels)) for labels in self.result._terms(slice(MOST_ROWS))],
            "Predictors": terms,
            "R-Square": format_column(criteria["r_squared"]),
            "Adj. R-Square": format_column(criteria["adj_r_squared"]),
            "Mallow's Cp": format_column(criteria["cp"]),
        }
        table = matrix(numbers, list(columns), list(columns.values()))
        return [*table, *_more(len(terms), len(self.result)), *self.below()]


class StarTableView(View[StarTable]):
    def above(self) -> list[str]:
        if self.result.criterion is None:
            kept = f"{self.result.nbest} subsets of each size up to {max(self.result.sizes, default=0)}"
        else:
            name = (
                self.result.criterion
                if isinstance(self.result.criterion, str)
                else f"a penalty of {self.result.criterion:g}"
            )
            kept = f"{len(self.result.sizes)} best subsets by {name}"
        return [kept, f"Selection Algorithm: {self.result.method}"]

    def notes(self) -> Sequence[str]:
        return self.result.notes

    def lines(self) -> list[str]:
        units = range(len(self.result.labels))
        forced = [
            ["TRUE" if j in chosen else "FALSE" for j in units]
            for chosen in (self.result.forced_in, self.result.forced_out)
        ]
        header, columns = [], []
        for label, flags in zip(self.result.labels, self.result.which[:MOST_ROWS].T.tolist(), strict=True):
            spare = display_width(visible(label)) - 3  # R sets text to the left
            header.append(label + " " * -spare)
            columns.append([('"*"' if flag else '" "') + " " * spare for flag in flags])
        return [
            "Subset selection object",
            f"Call: regsubsets({self.result.formula}, data)",
            f"{len(self.result.labels)} Variables " + " (and intercept)" * self.result.intercept,
            *matrix(self.result.labels, ["Forced in", "Forced out"], forced),
            *self.above(),
            *matrix(self.result._rows()[:MOST_ROWS], header, columns),
            *_more(MOST_ROWS, len(self.result.sizes)),
            *self.result.notes,
        ]

    def formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        return table.map(lambda flag: "*" if flag else "")


class CrossValidationView(View[CrossValidation]):
    digits = 5

    def above(self) -> list[str]:
        folds = len(self.result.fold_weights)
        ridge = 0 if self.result.by_ridge else self.result.best_ridge
        subsets = "the best subsets" + f" with ridge={ridge:g}" * bool(ridge)
        return [f"Mean squared error of {subsets}, on {folds:,} {'fold' if folds == 1 else 'folds'}"]

    def below(self) -> list[str]:
        cv = self.result
        lines = _missing_rows(cv.subsets) if isinstance(cv.subsets, SubsetModels) else []
        ridge = f"ridge {cv.best_ridge:g}, " * bool(cv.by_ridge)
        lines.append(f"Least error: {ridge}size {cv.best_size}")
        if len(cv.fold_weights) > 1:
            lines.append(f"Smallest within one standard error of it: {ridge}size {cv.one_se_size}")
        return [*lines, *self.notes()]

    def notes(self) -> list[str]:
        note = "NOT PROVED BEST: some searches stopped short, and these are the errors of what they found."
        return [note] if self.result.unproved else []

    def formatted(self, table: pd.DataFrame, decimals: Decimals) -> pd.DataFrame:
        if self.result.by_ridge:  # an export has one column of row labels
            table = table.reset_index("size").rename(index="{:g}".format)
        return super().formatted(table, decimals)

    def lines(self) -> list[str]:
        frame = self.result.table.reset_index()
        columns = {name: frame[name].tolist() for name in frame.columns}
        columns["std_err"] = nan_as_missing(columns["std_err"])
        table = [line[1:] for line in number_table([""] * len(frame), columns, self.digits)]
        return [*self.above(), "", *table, "", *self.below()]
