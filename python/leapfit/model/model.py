"""A fit with names and rows."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping
from enum import Enum
from typing import Any, Literal, Self, overload

import numpy as np
import pandas as pd

from leapfit import _stored
from leapfit.arrays.fit import Fit
from leapfit.arrays.robust_fit import RobustFit
from leapfit.arrays.solution import Interval
from leapfit.formula import Design, Frame, open_frame
from leapfit.formula.algebra import term_level
from leapfit.formula.dataset import Contrasts
from leapfit.formula.frames import read_vector
from leapfit.formula.parser import parse_formula
from leapfit.formula.reading import is_expression
from leapfit.formula.split import standalone_formula
from leapfit.formula.syntax import Name
from leapfit.formula.values import Mask, as_numbers
from leapfit.model.fitting import Options, call_text, check_contrasts, fit_design, fit_formula
from leapfit.model.labelled import Labelled
from leapfit.model.prediction import predict
from leapfit.model.robust import Errors, read_errors
from leapfit.model.storage import design_from_state, design_state
from leapfit.model.term_values import predict_terms


class _Default(Enum):
    UNCHANGED = "unchanged"


_UNCHANGED = _Default.UNCHANGED


def checked_model(model: object, name: str = "model") -> FormulaFit:
    if not isinstance(model, FormulaFit):
        raise TypeError(f"{name} must be a result of lm, not {type(model).__name__}")
    return model


def classical_model(model: object, what: str, instead: str = 'use robust("classical")') -> FormulaFit:
    """The model, for something that has no form with robust errors."""
    model = checked_model(model)
    if model._errors is not None:
        raise ValueError(
            f"{what} assumes independent errors of one variance, and this model has robust errors, "
            f"{model._covariance.label}: {instead}"
        )
    return model


class FormulaFit(Labelled, _stored.Stored):
    """A design with its fit. The `Model` that users hold adds the reports and plots of the layers above."""

    _stored_as = "model"
    _errors: Errors | None = None  # if they are robust

    def __init__(self, design: Design, options: Options, fit: Fit | None = None) -> None:
        self.design, self.options = design, options
        self.fit = fit_design(design, options) if fit is None else fit

    @property
    def formula(self) -> str:
        """The formula as R prints it, with any dot written out."""
        return standalone_formula(self.design).text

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

    def robust(
        self,
        kind: Literal["HC0", "HC1", "HC2", "HC3", "CR0", "CR1", "CR3", "classical"] | None = None,
        *,
        cluster: Any = None,
        lags: int | None = None,
        vcov: Any = None,
        df: float | None = None,
    ) -> Self:
        """Return the same fit with robust standard errors, which all of its tests and intervals use.

        F tests become Wald tests. What has no robust form, such as a prediction interval, is refused.
        `update` and `without` keep the kind of errors.

        Parameters
        ----------
        kind : str, optional
            For unequal variances, "HC0" to "HC3", which is the default. With `cluster` the default is "CR1",
            as in sandwich's `vcovCL`; "CR0" has no small-sample factor, and "CR3" leaves out each cluster in
            turn. "classical" gives back the usual errors.
        cluster : str, array_like or a list of two, optional
            The name of a column or of a level of the index, or a label for each row of the data or each
            fitted row. A Series is matched by its index. Negative eigenvalues of a two-way matrix become 0.
        lags : int, optional
            Newey and West's errors with this many lags. The fitted rows are the series, in their order.
        vcov : array_like or DataFrame, optional
            Your own covariance matrix of the coefficients. A DataFrame is matched by their names.
        df : float, optional
            The degrees of freedom of the tests; infinity gives normal ones. The default is the fewest
            clusters less 1, or without clusters `df_residual`.

        Returns
        -------
        Model

        Examples
        --------
        >>> import leapfit as lf
        >>> model = lf.lm("mpg ~ wt + hp", lf.datasets.load("mtcars"))
        >>> model.robust(cluster="carb").summary().errors
        'CR1 by carb (6 clusters)'
        """
        errors = read_errors(self.design, kind, cluster, lags, vcov, df)
        fit = self.fit.classical if isinstance(self.fit, RobustFit) else self.fit
        model = self._model_of(self.design, fit if errors is None else errors.applied(self.design, fit, vcov))
        model._errors = errors
        return model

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

    def predict_terms(
        self, newdata: Any = None, *, functions: Mapping[str, Any] | None = None
    ) -> pd.DataFrame:
        """Return what each term adds to the prediction, as R's ``predict(type = "terms")``.

        With an intercept, each term is centred on its plain mean over the fitted rows. A row's sum, plus
        ``attrs["constant"]`` and any offset, is its prediction. A term is NaN where one of its variables is
        missing. `newdata` and `functions` are as for `predict`.
        """
        return predict_terms(self.design, self.fit, newdata, functions)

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
    ) -> Self:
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
        if data is None:
            frame = None
            dataset = self._source.design().sample.dataset
        else:
            frame = open_frame(data, [name for node in changed.used for name in node.names()])
            dataset = self.design.sample.dataset
        new_contrasts = dataset.contrasts if contrasts is _UNCHANGED else contrasts
        dataset = dataset.changed(frame, functions, new_contrasts)
        if formula is not None:
            known = set(self.design.formula.right.names())
            for node in term_level(parse_formula(formula)[1]):
                if type(node) is Name and node.name not in known:
                    dataset.value(node)  # a misspelt term must not be removed without a word
        given = {"subset": subset, "weights": weights, "offset": offset}
        arguments = {
            name: self._kept(name, frame) if value is _UNCHANGED else value for name, value in given.items()
        }
        model = fit_formula(changed, dataset, arguments, self._fit_of)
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

    def refit(self, design: Design) -> Self:
        """Return the model of another design, such as ``m.design.with_terms(...)``, which keeps the rows."""
        self.check_unchanged()
        return self._fit_of(design)

    def _fit_of(self, design: Design) -> Self:
        """The model of another design, with the options and the kind of errors of this one."""
        model = self._model_of(design)
        if self._errors is not None:
            model._errors = self._errors.carried(self.design.sample.dataset.frame, design)
            model.fit = model._errors.applied(design, model.fit)
        return model

    def _model_of(self, design: Design, fit: Fit | None = None) -> Self:
        return type(self)(design, self.options, fit)

    def without(self, rows: Hashable | Iterable[Hashable]) -> Self:
        """Return the model fitted without some rows.

        Parameters
        ----------
        rows : label, or list of labels or of bool
            Labels from the frame's index, or a mask over its rows or the fitted ones, such as
            ``m.cooks_distance() > 1``. A label that several rows share names all of them.
        """
        sample = self._source.design().sample.without(self._named_rows(rows))
        return self._fit_of(Design(self.design.formula, sample))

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
            covers_dropped_rows = len(named) == len(labels) and not isinstance(rows, pd.Series)
            if covers_dropped_rows:
                return np.array(named)[sample.positions]
            return as_numbers(read_vector(rows, "the mask", sample.labels, sample.n_rows)).astype(np.bool_)
        found, absent = labels.get_indexer_non_unique(pd.Index(named, tupleize_cols=labels.nlevels > 1))
        if len(absent):
            raise ValueError(f"rows has {named[absent[0]]!r}, which is not a row label of the data")
        return np.isin(sample.positions, found)

    def __copy__(self) -> Self:
        return self  # a model cannot change, and a copy by way of __reduce__ would lose the unused columns

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def _state(self) -> _stored.State:
        state = {"design": design_state(self._source.design()), "fit": self.fit, "tol": self.options.tol}
        return state if self._errors is None else state | {"errors": self._errors.state()}

    @classmethod
    def _from_state(cls, state: _stored.State) -> Self:
        self = cls(design_from_state(state["design"]), Options(state["tol"]), state["fit"])
        if "errors" in state:
            self._errors = Errors.from_state(state["errors"])
        return self
