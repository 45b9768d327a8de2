"""The standard errors that `robust` was asked for, in a form that applies to a later fit too."""

from __future__ import annotations

from dataclasses import replace
from numbers import Real
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from leapfit._arguments import as_count, one_of
from leapfit._stored import State, fields
from leapfit.arrays import inputs, sandwich
from leapfit.arrays.covariance import CLASSICAL, Covariance, of_coefficients
from leapfit.arrays.fit import Fit
from leapfit.arrays.progress import warn_caller
from leapfit.arrays.robust_fit import RobustFit
from leapfit.formula import Design, Frame
from leapfit.formula.values import Floats
from leapfit.model.clusters import Clustering, named_clustering, read_clusterings

_SUPPLIED, _NEWEY_WEST = "supplied matrix", "Newey-West"
_MOST_NAMED = 5
_ROUNDED_MATRIX = 1e-6  # how far the correlations in a user's matrix may be from valid ones
_ROUNDED_EIGENVALUE = 1e-14  # relative to the largest


class Errors(NamedTuple):
    """A kind of robust standard errors."""

    kind: str
    ways: tuple[Clustering, ...] = ()
    lags: int = 0
    df: float | None = None  # if the user gave it

    def applied(self, design: Design, fit: Fit, matrix: Any = None) -> RobustFit:
        """The classical fit of a design, with these errors. `matrix` is the user's `vcov`."""
        if self.kind == _SUPPLIED:
            covariance = _supplied(design, fit, matrix)
        elif self.kind == _NEWEY_WEST:
            if self.lags >= fit.nobs:
                raise ValueError(f"lags must be less than the {fit.nobs:,} fitted rows, not {self.lags:,}")
            covariance = sandwich.newey_west(fit, self.lags)
        elif self.ways:
            covariance = self._clustered(design, fit)
        else:
            covariance = sandwich.white(fit, self.kind, design.sample.labels)
        return RobustFit(fit, covariance if self.df is None else replace(covariance, df=self.df))

    def _clustered(self, design: Design, fit: Fit) -> Covariance:
        ways = [way.on(design.sample) for way in self.ways]
        names = " and ".join(way.name or "the given labels" for way in self.ways)
        counts = " and ".join(str(way.n_clusters) for way in ways)
        covariance = sandwich.clustered(fit, self.kind, ways, f"{self.kind} by {names} ({counts} clusters)")
        lost = [design.names[j] for j in np.flatnonzero(np.isnan(covariance.std_err) & ~fit.aliased)]
        if lost and fit.df_residual:
            listed = ", ".join(lost[:_MOST_NAMED]) + ", ..." * (len(lost) > _MOST_NAMED)
            warn_caller(
                f"the standard error is NaN for {listed}: the clusters cannot tell the variance of a "
                "coefficient that rests on a single one of them, as a cluster's own dummy does"
            )
        return covariance

    def carried(self, old: Frame, design: Design) -> Errors:
        """The same errors for a design that may be of other data than `old`."""
        if self.kind == _SUPPLIED:
            raise ValueError(
                "this needs another fit, for which the matrix given to robust(vcov=) does not hold: start "
                'from robust("classical")'
            )
        frame = design.sample.dataset.frame
        if frame is old:
            return self
        if not all(way.is_column for way in self.ways) and not frame.labels.equals(old.labels):
            raise ValueError(
                'cluster was given for the rows of the old data: update robust("classical"), and then call '
                "robust again"
            )
        ways = (named_clustering(str(way.name), design.sample) if way.is_column else way for way in self.ways)
        return self._replace(ways=tuple(ways))

    def state(self) -> State:
        ways = [fields(way, ("name", "is_column", "codes")) for way in self.ways]
        return fields(self, ("kind", "lags", "df")) | {"ways": ways}

    @classmethod
    def from_state(cls, state: State) -> Errors:
        ways = tuple(Clustering(**way) for way in state["ways"])
        return cls(state["kind"], ways, lags=state["lags"], df=state["df"])


def read_errors(design: Design, kind: Any, cluster: Any, lags: Any, vcov: Any, df: Any) -> Errors | None:
    """Check the arguments of `robust`. None stands for classical errors."""
    given = [name for name, v in {"cluster": cluster, "lags": lags, "vcov": vcov}.items() if v is not None]
    if len(given) > 1:
        raise ValueError(f"robust takes one of cluster, lags and vcov, not {' and '.join(given)}")
    if df is not None and (isinstance(df, bool) or not isinstance(df, Real) or not float(df) > 0):
        raise ValueError(f"df must be a positive number, not {df!r}")
    df = cast("float | None", df)
    if cluster is not None:
        kind = "CR1" if kind is None or (isinstance(kind, str) and kind == "HC1") else kind
        one_of("with cluster, kind", kind, sandwich.CLUSTER_KINDS)
        ways = read_clusterings(cluster, design.sample)
        if kind == "CR3" and len(ways) > 1:
            raise ValueError('kind "CR3" leaves out the clusters of one column, and cluster has two')
        return Errors(kind, ways, df=df)
    if given and kind is not None:
        raise ValueError(f"kind cannot be given with {given[0]}")
    if lags is not None:
        return Errors(_NEWEY_WEST, lags=as_count("lags", lags, least=0), df=df)
    if vcov is not None:
        return Errors(_SUPPLIED, df=df)
    kind = "HC3" if kind is None else kind
    one_of("without cluster, kind", kind, (*sandwich.WHITE_KINDS, CLASSICAL))
    if kind == CLASSICAL and df is not None:
        raise ValueError("df cannot be given for classical errors")
    return None if kind == CLASSICAL else Errors(kind, df=df)


def _supplied(design: Design, fit: Fit, vcov: Any) -> Covariance:
    matrix = _of_kept_coefficients(design, fit, vcov)
    names = [design.names[j] for j in np.flatnonzero(~fit.aliased)]
    if (bad := ~np.isfinite(matrix).all(axis=1) | (matrix.diagonal() < 0)).any():
        raise ValueError(
            f"vcov must be finite, with no negative variance, and its row for {names[bad.argmax()]} is not"
        )
    std_err = np.sqrt(matrix.diagonal())
    unit = np.where(std_err > 0, std_err, 1)
    correlation = matrix / unit / unit[:, None]
    if (np.abs(correlation - correlation.T) > _ROUNDED_MATRIX).any():
        raise ValueError("vcov must be symmetric")
    values, vectors = np.linalg.eigh((correlation + correlation.T) / 2)
    if values.min(initial=0) < -_ROUNDED_MATRIX:
        raise ValueError(
            "vcov must be positive semi-definite, and it gives some combination a negative variance"
        )
    kept = values > _ROUNDED_EIGENVALUE * values.max(initial=0)
    root = std_err[:, None] * vectors[:, kept] * np.sqrt(values[kept])
    return of_coefficients(fit, root, 1.0, fit.df_residual, _SUPPLIED)


def _of_kept_coefficients(design: Design, fit: Fit, vcov: Any) -> Floats:
    """The user's matrix, by name if it has names, and without the aliased coefficients."""
    kept, width = np.flatnonzero(~fit.aliased), len(design.names)
    if isinstance(vcov, pd.DataFrame):
        names = [design.names[j] for j in kept]
        for axis in ("index", "columns"):
            labels = getattr(vcov, axis)
            if labels.dtype.kind in "iu" or list(labels) == design.names:
                continue
            if differing := [*(n for n in names if n not in labels), *labels.difference(design.names)]:
                raise ValueError(f"vcov must have the coefficients' names, and differs in {differing[0]!r}")
            vcov = vcov.reindex(design.names, axis=axis)
    matrix = np.asarray(inputs.as_real("vcov", vcov), np.float64)
    if matrix.shape == (width, width):
        return matrix[np.ix_(kept, kept)]
    if matrix.shape != (fit.rank, fit.rank):
        raise ValueError(
            f"vcov must have a row and a column for each of {width} coefficients, not shape {matrix.shape}"
        )
    return matrix
