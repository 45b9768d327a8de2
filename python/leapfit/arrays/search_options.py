"""How to search, apart from the rules about terms."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Literal, TypeAlias, get_args

from leapfit._arguments import as_count
from leapfit.arrays.progress import Progress
from leapfit.arrays.ranking import Criterion, checked_criterion, non_negative

Method: TypeAlias = Literal["exhaustive", "forward", "backward", "swap"]

_METHODS = get_args(Method)


@dataclass(frozen=True)
class SearchOptions:
    """The keywords of `best_subsets`, checked, and three that it does not offer.

    Attributes
    ----------
    min_size : int
        A search by size leaves out the smaller sizes.
    nobs : float, optional
        The number of observations that a criterion counts, where each row stands for several.
    starting_models : bool
        Tests turn them off, since a good first model hides a bound that is wrong.
    """

    max_size: int | None = None
    nbest: int = 1
    criterion: Criterion = None
    method: Method = "exhaustive"
    time_limit: float | None = None
    gap: float = 0
    threads: int | None = None
    progress: bool | Callable[[Progress], object] | None = None
    min_size: int = 0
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
        }
        if self.max_size is not None:
            checked["max_size"] = as_count("max_size", self.max_size, 0)
        if self.criterion is not None:
            checked["criterion"] = checked_criterion(self.criterion)
        if self.time_limit is not None:
            checked["time_limit"] = non_negative("time_limit", self.time_limit)
        vars(self).update(checked)  # past the guard against assignment


OPTION_KEYWORDS = tuple(field.name for field in fields(SearchOptions))
