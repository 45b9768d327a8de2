"""`lm`, and the fitted model."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from enum import Enum
from typing import TYPE_CHECKING, Any, Literal, Self, overload

import numpy as np
import pandas as pd

from leapfit import _stored
from leapfit.arrays.fit import Fit
from leapfit.arrays.solution import Interval
from leapfit.formula import Dataset, Design, Frame, open_frame, read_formula
from leapfit.formula.dataset import Contrasts
from leapfit.formula.frames import read_vector
from leapfit.formula.parser import parse_formula
from leapfit.formula.reading import is_expression
from leapfit.formula.terms import names_in, plain_terms
from leapfit.formula.values import Mask, as_numbers
from leapfit.model.fitting import Options, call_text, check_contrasts, fit_design, fit_formula
from leapfit.model.labelled import Labelled
from leapfit.model.prediction import predict
from leapfit.model.storage import design_from_state, design_state

if TYPE_CHECKING:
    from leapfit.plot.canvas import AnyFigure
    from leapfit.report.diagnostics import InfluenceMeasures
    from leapfit.report.models import Summary
    from leapfit.report.olsrr import RegressionReport


class _Default(Enum):
    UNCHANGED = "unchanged"


_UNCHANGED = _Default.UNCHANGED


def lm(
    formula: str,
    data: Any,
    *,
    weights: Any = None,
    offset: Any = None,
    subset: Any = None,
    contrasts: Contrasts = None,
    functions: Mapping[str, Any] | None = None,
    tol: float | None = None,
    threads: int | None = None,
) -> Model:
    """Fit a linear model given by one of R's formulas.

    Parameters
    ----------
    formula : str
        Such as ``"mpg ~ wt * factor(cyl) + I(hp^2)"``. It is parsed, and never run as Python.
    data : data frame or dict
        A pandas, Polars or PyArrow frame, or a dict of columns. Rows with a missing value in a variable of
        the formula are dropped.
    weights, offset : str or array_like, optional
        A column's name, an expression such as ``"1/x"``, or a value for each row. A Series is matched by its
        index. Weights are precisions, not counts. An offset is a term whose coefficient is 1.
    subset : str or array_like of bool, optional
        Which rows to fit, given in the same ways.
    contrasts : str or mapping, optional
        "treatment", "poly", "sum" or "helmert": for all factors, or by variable, as in ``{"g": "sum"}``. The
        default is "poly" for an ordered factor and "treatment" for any other.
    functions : mapping, optional
        Your own functions and constants, by the names that the formula uses. A function gets NumPy arrays.
        The model predicts only with functions that work row by row.
    tol, threads : optional
        As for `ols`.

    Returns
    -------
    Model

    Examples
    --------
    >>> import leapfit as lf
    >>> model = lf.lm("mpg ~ wt + factor(cyl)", lf.datasets.load("mtcars"))
    >>> round(model.r_squared, 4)
    0.8374
    """
    frame = open_frame(data, names_in(formula))
    arguments = {"subset": subset, "weights": weights, "offset": offset}
    parsed, dataset = read_formula(formula, frame.names), Dataset(frame, functions, contrasts)
    model = fit_formula(parsed, dataset, arguments, lambda design: Model(design, Options(tol, threads)))
    check_contrasts(contrasts, model.design)
    return model


def checked_model(model: object, name: str = "model") -> Model:
    if not isinstance(model, Model):
        raise TypeError(f"{name} must be a result of lm, not {type(model).__name__}")
    return model


class Model(Labelled, _stored.Stored):
    """The result of `lm`.

    It has the attributes and methods of the result of `ols`, labelled with R's coefficient names and the
    frame's index. It does not change when the data do.

    Attributes
    ----------
    fit : Fit
        The same results as NumPy values. With an offset, it is the fit of the response less the offset.
    design : Design
        The terms, columns and rows.
    """

    _stored_as = "model"

    def __init__(self, design: Design, options: Options, fit: Fit | None = None) -> None:
        self.design, self.options = design, options
        self.fit = fit_design(design, options) if fit is None else fit

    @property
    def formula(self) -> str:
        """The formula as R prints it, with any dot written out."""
        return self.design.formula.text

    @property
    def terms(self) -> list[str]:
        """R's term labels."""
        return list(self.design.formula.labels)

    @property
    def call(self) -> str:
        """The call that the printed model starts with."""
        return call_text(self.design)

    @property
    def n_missing(self) -> int:
        """The number of rows that were dropped for a missing value."""
        return self.design.sample.n_missing

    @overload
    def predict(
        self,
        newdata: Any = None,
        *,
        interval: None = None,
        level: float = 0.95,
        se_fit: Literal[False] = False,
        weights: Any = None,
        offset: Any = None,
        functions: Mapping[str, Any] | None = None,
    ) -> pd.Series[float]: ...

    @overload
    def predict(
        self,
        newdata: Any = None,
        *,
        interval: Interval = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: Any = None,
        offset: Any = None,
        functions: Mapping[str, Any] | None = None,
    ) -> pd.DataFrame: ...

    def predict(
        self,
        newdata: Any = None,
        *,
        interval: Interval = None,
        level: float = 0.95,
        se_fit: bool = False,
        weights: Any = None,
        offset: Any = None,
        functions: Mapping[str, Any] | None = None,
    ) -> pd.Series[float] | pd.DataFrame:
        """Predict the response.

        Factor levels and whatever the formula learnt from the data, as in `poly`, `scale` and `mean`, are
        those of the fit.

        Parameters
        ----------
        newdata : data frame, dict, list of dicts or Series, optional
            A Series is one row or the only predictor. The default is the fitted rows.
        interval : {None, "confidence", "prediction"}
            An interval for the mean response, or for one new observation.
        level : float
            The interval's coverage.
        se_fit : bool
            Whether to give the standard error of the mean response.
        weights : str, float or array_like, optional
            The observations' weights, for a prediction interval. By default they are read from `newdata` by
            the name or expression that `lm` got. If `lm` got an array, new rows need them here.
        offset : str, float or array_like, optional
            The new rows' offset, if `lm` got its offset as an array.
        functions : mapping, optional
            Your own functions, which a model does not keep when it is pickled.

        Returns
        -------
        Series or DataFrame
            A row for each row of `newdata`, NaN where a value is missing, or, with a warning, where the
            prediction depends on an aliased coefficient. With `interval` or `se_fit`, a frame of
            ``fit``, then ``lwr`` and ``upr``, then ``se_fit``.
        """
        return predict(
            self.design,
            self.fit,
            newdata,
            interval=interval,
            level=level,
            se_fit=se_fit,
            weights=weights,
            offset=offset,
            functions=functions,
        )

    def update(
        self,
        formula: str | None = None,
        data: Any = None,
        *,
        weights: Any = _UNCHANGED,
        offset: Any = _UNCHANGED,
        subset: Any = _UNCHANGED,
        contrasts: Contrasts | _Default = _UNCHANGED,
        functions: Mapping[str, Any] | None = None,
    ) -> Model:
        """Fit again with some arguments of `lm` changed.

        As in R, the rows are chosen afresh, so removing a term can bring back rows where it was missing.

        Parameters
        ----------
        formula : str, optional
            A dot stands for that side of the present formula, as in ``". ~ . - wt"`` or ``"log(.) ~ ."``.
        data : data frame or dict, optional
            Other data. After pickling, a model needs them again for any column that it did not use.
        weights, offset, subset, contrasts : optional
            As for `lm`. None removes one.
        functions : mapping, optional
            More functions and constants.

        Returns
        -------
        Model
        """
        changed = self.design.formula if formula is None else self.design.formula.updated(formula)
        dataset = self.design.sample.dataset
        frame = (
            None
            if data is None
            else open_frame(data, [name for node in changed.used for name in node.names()])
        )
        if frame is None:
            self._check_frame()
        new_contrasts = dataset.contrasts if contrasts is _UNCHANGED else contrasts
        dataset = dataset.changed(frame, functions, new_contrasts)
        if formula is not None:
            known = set(self.design.formula.right.names())
            for name in plain_terms(parse_formula(formula)[1]):
                if name.name not in known:
                    dataset.value(name)  # a misspelt term must not be removed without a word
        given = {"subset": subset, "weights": weights, "offset": offset}
        arguments = {
            name: self._kept(name, frame) if value is _UNCHANGED else value for name, value in given.items()
        }
        model = fit_formula(changed, dataset, arguments, lambda design: Model(design, self.options))
        if contrasts is not _UNCHANGED:
            check_contrasts(contrasts, model.design)
        return model

    def _kept(self, argument: str, frame: Frame | None) -> Any:
        """The subset, weights or offset of this model, for a fit to `frame`."""
        extra, old = self.design.sample.extras.get(argument), self.design.sample.dataset.frame
        if extra is None:
            return None
        if extra.expression is not None:
            return extra.expression
        if frame is not None and not frame.labels.equals(old.labels):
            raise ValueError(
                f"{argument} was given for the rows of the old data; pass {argument}= for these, or None"
            )
        return extra

    def refit(self, design: Design) -> Model:
        """Return the model of another design, such as ``m.design.with_terms(...)``, which keeps the rows."""
        self.check_unchanged()
        return Model(design, self.options)

    def without(self, rows: Hashable | Iterable[Hashable]) -> Model:
        """Return the model fitted without some rows.

        Parameters
        ----------
        rows : label, or list of labels or of bool
            Labels from the frame's index, or a mask over its rows or the fitted ones, such as
            ``m.cooks_distance() > 1``. A label that several rows share names all of them.
        """
        self._check_frame()
        sample = self.design.sample.without(self._named_rows(rows))
        return Model(Design(self.design.formula, sample), self.options)

    def _check_frame(self) -> None:
        """Before the frame is read again. The fit's checksum misses a change behind a copy or a product."""
        self.check_unchanged()
        if not self.design.matches_frame():
            raise ValueError("a column has changed since it was fitted: fit the model again")

    def _named_rows(self, rows: Any) -> Mask:
        if is_expression(rows):
            raise ValueError(
                "rows is an expression, which has no values yet: pass row labels or a mask, such as "
                "data['x'] > 0"
            )
        if hasattr(rows, "to_pylist"):  # an Arrow array, whose items are not Python's
            rows = rows.to_pylist()
        sample = self.design.sample
        labels = sample.dataset.frame.labels
        is_one = not pd.api.types.is_list_like(rows) or (isinstance(rows, tuple) and labels.nlevels > 1)
        named = [rows] if is_one else list(rows)
        if named and labels.dtype != bool and all(isinstance(row, bool | np.bool_) for row in named):
            if len(named) == len(labels) and not isinstance(
                rows, pd.Series
            ):  # with the rows that were dropped
                return np.array(named)[sample.positions]
            return as_numbers(read_vector(rows, "the mask", sample.labels, sample.n_rows)).astype(np.bool_)
        found, absent = labels.get_indexer_non_unique(pd.Index(named, tupleize_cols=labels.nlevels > 1))
        if len(absent):
            raise ValueError(f"rows has {named[absent[0]]!r}, which is not a row label of the data")
        return np.isin(sample.positions, found)

    def summary(self) -> Summary:
        """Return R's summary: the coefficient table, sigma, R squared and the F test."""
        from leapfit.inference.summaries import summary

        return summary(self)

    def influence_measures(self) -> InfluenceMeasures:
        """Return R's table of DFBETAS, DFFITS, covariance ratios, Cook's distances and leverages."""
        from leapfit.inference.diagnostics import influence_measures

        return influence_measures(self)

    def report(self) -> RegressionReport:
        """Return olsrr's report on the fit."""
        from leapfit.inference.summaries import regression_report

        return regression_report(self)

    def plot(self, *, labels: int = 3, fig: AnyFigure | None = None) -> AnyFigure:
        """Draw R's four diagnostic panels, with this many extreme rows labelled, and return the figure."""
        from leapfit.plot import diagnostics

        return diagnostics(self, labels=labels, fig=fig)

    def __repr__(self) -> str:
        from leapfit.report import model_text

        return model_text(self)

    def _repr_html_(self) -> str:
        from leapfit.report import model_html

        return model_html(self)

    def __copy__(self) -> Self:
        return self  # a model cannot change, and a copy by way of __reduce__ would lose the unused columns

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _state(self) -> _stored.State:
        self._check_frame()
        return {"design": design_state(self.design), "fit": self.fit, "tol": self.options.tol}

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        return cls(design_from_state(state["design"]), Options(state["tol"]), state["fit"])
