"""R's number formatting, in plain Python. None stands for R's NA, which prints differently from NaN."""

from __future__ import annotations

import math
import sys
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate

Number = float | None
NumberColumns = Mapping[str, Sequence[Number]]

P_FLOOR = sys.float_info.epsilon
STAR_LEGEND = "Signif. codes:  0 '***' 0.001 '**' 0.01 '*' 0.05 '.' 0.1 ' ' 1"
_SQUARES = tuple(accumulate(range(8), lambda x, _: x * x, initial=10.0))
_STARS = ((0.001, "***"), (0.01, "** "), (0.05, "*  "), (0.1, ".  "))


def finite(values: Sequence[Number]) -> list[float]:
    return [x for x in values if x is not None and math.isfinite(x)]


def nan_as_missing(values: Sequence[float]) -> list[Number]:
    return [x if x == x else None for x in values]


def non_finite_text(x: Number) -> str:
    return "NA" if x is None else "NaN" if x != x else "Inf" if x > 0 else "-Inf"


@cache
def _power_of_ten(exponent: int) -> float:
    """By repeated squaring: past 1e22 the last bit decides ties, and this is the bit that R has."""
    return math.prod(square for bit, square in enumerate(_SQUARES) if exponent >> bit & 1)


def round_to(x: Number, decimals: int) -> Number:
    """R's `round`: the nearer neighbour as doubles measure it, so 0.15 can tie where Python's sees none."""
    if not x or not math.isfinite(x):
        return x
    if decimals > sys.float_info.max_10_exp:
        return round(x, decimals)
    scale, size = _power_of_ten(decimals), abs(x)
    if size * scale >= 10**sys.float_info.dig:
        return x
    steps = math.floor(size * scale)
    below, above = steps / scale, (steps + 1) / scale
    down, up = size - below, above - size
    return math.copysign(below if down < up or (down == up and steps % 2 == 0) else above, x)


def round_all(values: Sequence[Number], decimals: int) -> list[Number]:
    return [round_to(x, decimals) for x in values]


def zap_small(values: Sequence[Number], digits: int) -> list[Number]:
    """R's `zapsmall`: round away what is negligible beside the largest value."""
    largest = max((abs(x) for x in values if x is not None and x == x), default=0.0)
    return round_all(values, math.floor(max(0.0, digits - math.log10(largest)) + 0.5) if largest else digits)


def format_column(values: Sequence[Number], digits: int = 7) -> list[str]:
    """R's `format`: one width and one notation, enough to show each value to `digits` significant digits.

    Fixed notation wins unless scientific notation is narrower.
    """
    rounded = f"%.{digits - 1}e"
    whole, decimals = 1, 0  # the places that fixed notation needs before and after the point
    sign_width, significant, exponent_width = 0, 1, 4  # and what scientific notation needs
    word_width = 0  # of NA, NaN and Inf
    for x in values:
        if x is None or not math.isfinite(x):
            word_width = max(word_width, len(non_finite_text(x)))
            continue
        size = abs(x)
        mantissa, _, exponent = (rounded % size).partition("e")
        power = int(exponent)
        needed = len(mantissa.rstrip("0")) - 1 or 1
        before_point = power + 1 if power > 0 else 1
        # 9996 is 1e+04 to three digits, yet has four digits in fixed notation.
        if needed == 1 and 0 < power < 23 and size < 10.0**power - 0.5 / 10 ** max(0, digits - power):
            before_point -= 1
        if x < 0:
            sign_width = 1
            before_point += 1
        # This runs for every printed number, and a comparison is cheaper than a call of max.
        if before_point > whole:
            whole = before_point
        if needed - power - 1 > decimals:
            decimals = needed - power - 1
        if needed > significant:
            significant = needed
        if len(exponent) > 3:
            exponent_width = 5
    fixed_width = whole + decimals + (decimals > 0)
    scientific_width = sign_width + significant + (significant > 1) + exponent_width
    if fixed_width <= scientific_width:
        width, style = fixed_width, f"{decimals}f"
    else:
        width, style = scientific_width, f"{significant - 1}e"
    width = max(width, word_width)
    pattern = f"%{width}.{style}"
    return [
        pattern % (x + 0.0)  # adding zero clears the sign of -0.0
        if x is not None and math.isfinite(x)
        else non_finite_text(x).rjust(width)
        for x in values
    ]


def format_number(x: Number, digits: int = 7) -> str:
    return format_column((x,), digits)[0]


def format_fixed(x: Number, decimals: int) -> str:
    """A set number of decimals, and no sign on a value that rounds to zero."""
    if x is None or not math.isfinite(x):
        return non_finite_text(x)
    return f"{round_to(x, decimals):z.{decimals}f}"


def nonzero_text(x: Number, text: str) -> str:
    """The text of a number, or four significant digits if that shows as zero what is not."""
    return format_number(x, 4) if x and float(text) == 0 else text


def format_general(x: float, digits: int) -> str:
    """R's `formatC(x, digits=digits)`."""
    return (f"{x + 0.0:.{digits}g}" if math.isfinite(x) else non_finite_text(x)).rjust(digits + 1)


def format_p_values(values: Sequence[Number], digits: int, missing: str = "NA") -> list[str]:
    """R's `format.pval`: large and small values are formatted apart, and those below epsilon as a bound."""
    smallest_fixed = 1e-4 if digits > 1 else 1e-3
    large: list[int] = []
    small: list[int] = []
    floored: list[int] = []
    for i, p in enumerate(values):
        if p is not None and p == p:
            (large if p >= smallest_fixed else small if p >= P_FLOOR else floored).append(i)
    texts = [missing] * len(values)
    width = 0
    for group in (large, small):
        for i, text in zip(group, format_column([values[i] for i in group], digits), strict=True):
            texts[i] = text
            width = max(width, len(text))
    if floored:
        bound = _p_bound(max(1, digits - 2), width)
        for i in floored:
            texts[i] = bound
    return texts


def _p_bound(digits: int, room: int) -> str:
    """The text "< 2.2e-16", shortened to suit neighbours of width `room` (0 if there are none)."""
    if 0 < room < digits + 6:
        digits = max(1, room - 7)
    return ("<" if digits == 1 and room <= 6 else "< ") + format_number(P_FLOOR, digits)


def stars(p: Number) -> str:
    """The significance code of a p-value, padded to three characters."""
    if p is not None:
        for limit, code in _STARS:
            if p <= limit:
                return code
    return "   "
