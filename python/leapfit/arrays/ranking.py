"""Which models are best. Criteria, ties and perfect fits are defined in cpp/include/leapfit/ranking.hpp."""

from __future__ import annotations

from numbers import Real
from typing import TYPE_CHECKING, Literal, TypeAlias, cast, get_args

import numpy as np

from leapfit import _core

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.factor import RFactor
    from leapfit.arrays.term_rules import TermRules

CriterionName: TypeAlias = Literal["aic", "aicc", "bic", "ebic", "cp", "adj_r_squared"]
Criterion: TypeAlias = CriterionName | float | None

CRITERIA = get_args(CriterionName)
_LARGEST_SETTING = 1e300  # as good as infinity, but safe in arithmetic


def non_negative(name: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not float(value) >= 0:
        raise ValueError(f"{name} must be a number of at least 0, not {value!r}")
    return min(float(value), _LARGEST_SETTING)


def checked_criterion(criterion: object) -> CriterionName | float:
    """One of `CRITERIA`, or a penalty per coefficient."""
    if not isinstance(criterion, str):
        return non_negative("criterion", criterion)
    if criterion.lower() not in CRITERIA:
        raise ValueError(
            f"criterion must be one of {', '.join(map(repr, CRITERIA))} or a number from 0, not {criterion!r}"
        )
    return cast("CriterionName", criterion.lower())


def core_criterion(
    criterion: Criterion, nobs: float | None = None, l0: float | None = None
) -> _core.Criterion:
    """A checked criterion or `l0`, or else the RSS within each size. `nobs` defaults to the factor's."""
    if l0 is not None:
        kind, penalty = _core.CriterionKind.l0, l0
    elif criterion is None or isinstance(criterion, str):
        kind, penalty = getattr(_core.CriterionKind, criterion or "rss"), 0.0
    else:
        kind, penalty = _core.CriterionKind.penalty, criterion
    return _core.Criterion(kind=kind, penalty=penalty, nobs=nobs or 0)


class Ranking:
    """The order of models on one factor, by a checked criterion, or with None by size and then RSS."""

    def __init__(self, factor: RFactor, criterion: Criterion = None, rules: TermRules | None = None) -> None:
        terms = [] if rules is None else rules.core_terms
        self._core = _core.Ranking(factor=factor.core, criterion=core_criterion(criterion), terms=terms)

    @property
    def perfect_norm(self) -> float:
        """The residual norm, in the data's units, up to which all fits are equally perfect."""
        return self._core.perfect_norm * self._core.response_norm

    def order(
        self,
        residual_norms: ArrayLike,
        ranks: ArrayLike | None = None,
        sizes: ArrayLike | None = None,
        errors: ArrayLike | None = None,
    ) -> NDArray[np.intp]:
        """The positions of the models, best first. Of tied models of one rank, the earlier comes first.

        `ranks` leave out the intercept, `sizes` count terms, and `errors` are those of rounding in the norms.
        Each is 0 for every model unless it is given.
        """
        zeros = np.zeros(np.shape(residual_norms), np.intp)
        return _core.rank_models(
            self._core,
            residual_norms=residual_norms,
            errors=zeros if errors is None else errors,
            ranks=zeros if ranks is None else ranks,
            sizes=zeros if sizes is None else sizes,
        )
