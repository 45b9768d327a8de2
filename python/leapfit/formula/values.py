"""The two kinds of value that a column or an expression has, and R's conversions between them."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from leapfit.formula.clock import SECONDS_PER_DAY, Zone, clock_labels
from leapfit.formula.collation import collation_key
from leapfit.formula.limits import MAX_LEVELS
from leapfit.formula.syntax import number_text

Floats = NDArray[np.float64]
Positions = NDArray[np.intp]
Mask = NDArray[np.bool_]

# A date counts days and a datetime seconds, from 1970 in UTC, as R's Date and POSIXct do. A duration is
# "days" if it lies between two dates, and else "seconds". "single" and "half" are float32 and float16.
Kind = Literal["real", "single", "half", "integer", "logical", "date", "datetime", "days", "seconds"]

MOMENTS = ("date", "datetime")
DURATIONS = ("days", "seconds")
PRECISIONS: dict[Kind, Any] = {"half": np.float16, "single": np.float32}  # the coarsest first
LOGICAL_LEVELS = ("FALSE", "TRUE")
_DECIMAL = re.compile(r"[+-]?(([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][+-]?[0-9]+)?|Inf)")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/. ](\d\d?|[A-Za-z]{3,9})[-/. ]\d{4}|\d\d?/\d\d?/\d\d)([ T]\d.*)?"
)


@dataclass(slots=True, eq=False)
class Numbers:
    """A vector of numbers, or a matrix with a row per observation. NaN is R's NA. A constant has length 1."""

    values: Floats
    kind: Kind = "real"
    finite: bool = False  # known to hold no NaN and no infinity
    names: tuple[str, ...] = ()  # of a matrix's columns
    zone: Zone = None  # of a datetime
    is_bare: bool = False  # from a model of format 1, whose expressions took any time for a plain number

    def __len__(self) -> int:
        return len(self.values)

    def take(self, rows: Positions) -> Numbers:
        return replace(self, values=self.values.take(rows, axis=0))

    def missing(self) -> Mask:
        missing = np.isnan(self.values)
        return missing if missing.ndim == 1 else np.asarray(missing.any(axis=1))


class ContrastMatrix(NamedTuple):
    """The user's own coding of a factor."""

    names: tuple[str, ...]  # the suffix of each column's name
    columns: Floats  # a row per column, of its value at each level
    levels: tuple[str, ...] | None  # if the user labelled them; otherwise they go by position


Contrast = str | ContrastMatrix


@dataclass(slots=True, eq=False)
class Categorical:
    """Codes into a list of levels, with -1 for NA. Text is held the same way, its levels in no order."""

    codes: NDArray[np.signedinteger[Any]]
    levels: tuple[str, ...]
    ordered: bool = False
    is_text: bool = False
    contrast: Contrast | None = None  # set by C(), or for a fit
    object_type: str = ""  # of a column of objects, such as periods
    zone: Zone = None  # on whose clocks a categorical of times is labelled
    objects: Mapping[str, Any] | None = None  # by label, for a user's function; not pickled

    def __len__(self) -> int:
        return len(self.codes)

    def take(self, rows: Positions) -> Categorical:
        return replace(self, codes=self.codes.take(rows))

    def missing(self) -> Mask:
        return self.codes < 0

    def as_numbers(self, number_of: Callable[[str], float], kind: Kind = "real") -> Numbers:
        """The number of each row's level."""
        return Numbers(np.array([*map(number_of, self.levels), np.nan]).take(self.codes), kind)

    def ranks(self, levels: Sequence[str]) -> Numbers:
        """The position of each row's level among these, from 1."""
        return self.as_numbers({level: rank for rank, level in enumerate(levels, 1)}.__getitem__)

    def counts(self) -> Positions:
        """The number of rows at each level."""
        return np.bincount(np.add(self.codes, 1, dtype=np.intp), minlength=len(self.levels) + 1)[1:]

    def recoded(self, levels: Sequence[str]) -> Categorical:
        """The same values as a factor with these levels. A value that is not among them becomes NA."""
        position = {level: i for i, level in enumerate(levels)}
        new_codes = np.array([*(position.get(level, -1) for level in self.levels), -1], np.int32)
        return Categorical(new_codes.take(self.codes), tuple(levels), self.ordered, contrast=self.contrast)

    def levels_in_use(self) -> list[str]:
        return [level for level, count in zip(self.levels, self.counts().tolist(), strict=True) if count]


Value = Numbers | Categorical


def constant(value: float, kind: Kind = "real") -> Numbers:
    return Numbers(np.array([value], np.float64), kind)


def logical(truth: NDArray[Any], missing: Mask | None = None) -> Numbers:
    values = truth.astype(np.float64)
    return Numbers(values if missing is None else np.where(missing, np.nan, values), "logical")


def labelled(
    codes: NDArray[Any], labels: Sequence[str], *, ordered: bool = False, is_text: bool = False
) -> Categorical:
    """A factor from codes into labels that may repeat. Equal labels are one level."""
    factor = Categorical(codes, tuple(labels), ordered, is_text=is_text)
    if len(set(labels)) == len(labels):
        return factor
    return replace(factor.recoded(list(dict.fromkeys(labels))), is_text=is_text)


def number_labels(values: Floats, kind: Kind, zone: Zone = None) -> list[str]:
    """R's `as.character` of numbers that are not missing."""
    if kind == "logical":
        return [LOGICAL_LEVELS[value != 0] for value in values.tolist()]
    if kind == "integer":
        if np.any(np.abs(values) >= 2**53):
            raise ValueError(
                "integers beyond 2^53 cannot be told apart as numbers; convert the column to text"
            )
        return [f"{value + 0.0:.0f}" for value in values.tolist()]
    if kind in MOMENTS:
        return clock_labels(values * SECONDS_PER_DAY if kind == "date" else values, zone)
    if kind in PRECISIONS:  # by its shortest spelling: 0.1, not 0.100000001490116
        return [number_text(float(str(value))) for value in values.astype(PRECISIONS[kind])]
    return [number_text(value) for value in values.tolist()]


def check_level_count(count: int) -> None:
    if count > MAX_LEVELS:
        raise ValueError(f"it has {count:,} distinct values, and a factor may have {MAX_LEVELS:,} levels")


def as_factor(value: Value) -> Categorical:
    """R's `as.factor`: numbers in order of size, text in alphabetical order."""
    if isinstance(value, Categorical):
        if not value.is_text:
            return replace(value, object_type="", objects=None) if value.object_type else value
        check_level_count(len(value.levels))
        return value.recoded(sorted(value.levels_in_use(), key=collation_key))
    if value.values.ndim > 1:
        raise ValueError("a matrix cannot be a factor")
    codes, distinct = pd.factorize(value.values, sort=True)
    check_level_count(len(distinct))
    return labelled(codes, number_labels(np.asarray(distinct), value.kind, value.zone))


def as_text(value: Value) -> Categorical:
    """R's `as.character`."""
    factor = value if isinstance(value, Categorical) else as_factor(value)
    return Categorical(factor.codes, factor.levels, is_text=True)


def texts(value: Value) -> list[str]:
    """The entries that are not NA, as text."""
    factor = as_text(value)
    return [factor.levels[code] for code in factor.codes.tolist() if code >= 0]


def logical_factor(value: Numbers) -> Categorical:
    """A logical as a model sees it: with both levels, even if only one occurs."""
    codes = value.values if value.finite else np.nan_to_num(value.values, nan=-1)
    return Categorical(codes.astype(np.int32), LOGICAL_LEVELS)


def parse_number(text: str) -> float:
    """The number that a text spells, or NaN."""
    return float(text) if _DECIMAL.fullmatch(text.strip()) else math.nan


def looks_like_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text.strip()))


def rounded_to(values: Floats, kind: Kind) -> Floats:
    """Numbers as a column of this kind would hold them, so that a float32 0.1 equals the 0.1 in a formula."""
    return values.astype(PRECISIONS[kind]).astype(np.float64) if kind in PRECISIONS else values


def as_numbers(value: Value) -> Floats:
    if isinstance(value, Numbers):
        return value.values
    stray = next((level for level in value.levels if math.isnan(parse_number(level))), None)
    example = f" such as {stray[:40]!r}" if stray is not None and value.is_text else ""
    found = "text" if value.is_text else "a factor"
    if value.object_type:
        found = f"values of type {value.object_type}"
    advice = "; as.Date() reads dates" if stray is not None and looks_like_date(stray) else ""
    raise ValueError(f"numbers are needed, but it has {found}{example}{advice}")
