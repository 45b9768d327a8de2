"""The ends of messages: what to write in place of a name or a function that is not known."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Sequence

from leapfit.formula.syntax import Call, name_text

_LIKELY = 0.8  # difflib's ratio for one letter added to two, or one changed in five
_COMPARED = 100  # characters of a name

# Functions of R, patsy and formulaic that formulas here lack.
_INSTEAD = {
    name: advice
    for names, advice in {
        "Treatment contr.treatment": "choose the reference level with C(g, base = 'b')",
        "Sum Helmert Poly contr.sum contr.helmert contr.poly": "choose contrasts as in C(g, sum)",
        "Q": "a column's name goes in backticks, as in `net yield`",
        "center standardize": "use scale(x, scale = FALSE) or scale(x)",
        "cr rcs": "a natural cubic spline is ns(x, df = 4)",
        "ln": "the natural logarithm is log",
        "pow power square": "write I(x^2)",
        "not": "a formula spells it !",
        "difftime": "write as.numeric(end - start, units = 'days')",
        "lag lead shift diff cumsum rank": "it reads other rows, so make it a column of the data",
    }.items()
    for name in names.split()
}


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message that names the known name of which this one is likely a misspelling, if any."""
    typed = _letters(name)
    likeness = {other: _likeness(typed, _letters(other)) for other in known}
    nearest = max(likeness, key=likeness.__getitem__, default=None)
    return "" if nearest is None or likeness[nearest] < _LIKELY else _did_you_mean(nearest)


def _did_you_mean(name: str) -> str:
    return f"; did you mean {name_text(name)}?"


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:_COMPARED].casefold())


def _likeness(typed: str, known: str) -> float:
    """From 0 to 1. Another first letter or another number makes another name: height, x2."""
    if not typed or typed[0] != known[:1] or re.findall(r"\d+", typed) != re.findall(r"\d+", known):
        return 0.0
    ratio = difflib.SequenceMatcher(None, typed, known).ratio()
    return max(ratio, _LIKELY) if sorted(typed) == sorted(known) else ratio


def column_hint(name: str, columns: Sequence[str], constants: Iterable[str]) -> str:
    """What to write for a name that is no column. It may be one word of a name that needed backticks."""
    if name in ("True", "False"):
        return f"; a formula spells it {name.upper()}"
    longer = (other for other in columns if name in re.findall(r"[\w.]+", other))
    return suggestion(name, [*columns, *constants]) or next(map(_did_you_mean, longer), "")


def unknown_function(call: Call, known: Sequence[str], columns: Sequence[str]) -> ValueError:
    problem = f"the formula calls an unknown function, {call.function!r}"
    name = call.function.removeprefix("np.").removeprefix("numpy.").removeprefix("math.")
    bracketed = [column for column in columns if column.replace(" ", "").startswith(f"{call.function}(")]
    if bracketed:
        column = difflib.get_close_matches(call.text, bracketed, n=1, cutoff=0)[0]
        return ValueError(f"{problem}. A column whose name has brackets needs backticks: {name_text(column)}")
    hint = f"; {_INSTEAD[name]}." if name in _INSTEAD else suggestion(name, known) or "."
    return ValueError(f"{problem}{hint} Add your own with functions=")
