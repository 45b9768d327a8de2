"""How to search, apart from the rules about terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Literal, TypeAlias, get_args

from leapfit._arguments import as_count, checked_number
from leapfit.arrays.progress import Progress
from leapfit.arrays.ranking import Criterion, checked_criterion, non_negative

Method: TypeAlias = Literal["exhaustive", "forward", "backward", "swap"]

_METHODS = get_args(Method)


@dataclass(frozen=True)
class SearchOptions:
    """The keywords of `best_subsets`, checked, and two that it does not offer.

    Attributes
    ----------
    nobs : float, optional
        The number of observations that a criterion counts, where each row stands for several.
    starting_models : bool
        Tests turn them off, since a good first model hides a bound that is wrong.
    """

    max_size: int | None = None
    nbest: int = 1
    criterion: Criterion = None
    within: float | None = None
    method: Method = "exhaustive"
    time_limit: float | None = None
    gap: float = 0
    threads: int | None = None
    progress: bool | Callable[[Progress], object] | None = None
    min_size: int = 0
    ridge: float = 0
    l0: float | None = None
    nobs: float | None = None
    starting_models: bool = True

    def __post_init__(self) -> None:
        if self.method not in _METHODS:
            raise ValueError(f"method must be one of {', '.join(_METHODS)}, not {self.method!r}")
        if not (self.progress is None or isinstance(self.progress, bool) or callable(self.progress)):
            raise ValueError(f"progress must be None, True, False or a function, not {self.progress!r}")
        checked: dict[str, object] = {
            "nbest": as_count("nbest", self.nbest),
            "gap": non_negative("gap", self.gap),
            "min_size": as_count("min_size", self.min_size, 0),
            "ridge": checked_cost("ridge", self.ridge),
        }
        if self.max_size is not None:
            checked["max_size"] = as_count("max_size", self.max_size, 0)
        if self.criterion is not None:
            checked["criterion"] = checked_criterion(self.criterion)
        if self.l0 is not None:
            checked["l0"] = checked_cost("l0", self.l0)
        if self.within is not None:
            checked["within"] = non_negative("within", self.within)
            if self.criterion is None:
                raise ValueError(
                    'within is a distance in a criterion, so it needs one, such as criterion="bic"'
                )
        if self.time_limit is not None:
            checked["time_limit"] = non_negative("time_limit", self.time_limit)
        vars(self).update(checked)  # past the guard against assignment
        self._refuse_conflicts()

    @property
    def by_size(self) -> bool:
        """Whether each size has its own list of models."""
        return self.criterion is None and self.l0 is None

    def _refuse_conflicts(self) -> None:
        if self.max_size is not None and self.min_size > self.max_size:
            raise ValueError(f"min_size is {self.min_size}, which is more than max_size={self.max_size}")
        if self.criterion is None:
            return
        if self.ridge:
            raise ValueError(
                "ridge cannot go with a criterion, which is for fits that are not shrunken: "
                "choose the size by l0 or by cv_subsets"
            )
        if self.l0 is not None:
            raise ValueError("l0 and criterion each choose the size: give only one")
        if self.min_size:
            raise ValueError("min_size cannot go with a criterion, which ranks all sizes from 0")


def checked_cost(name: str, value: object) -> float:
    """The weight of a penalty in the objective."""
    checked_number(name, value)
    return non_negative(name, value)


OPTION_KEYWORDS = tuple(field.name for field in fields(SearchOptions))
