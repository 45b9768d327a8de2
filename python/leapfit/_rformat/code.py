"""Line breaks in long formulas and calls, where R's `deparse` puts them."""

from __future__ import annotations

import re

# The operators after which a line may end, by how tightly they bind. R writes them between spaces.
_BINDING = {",": 0, "~": 1, "|": 2, "||": 2, "&": 3, "&&": 3, "+": 5, "-": 5, "*": 6, "%in%": 7}
_BINDING |= dict.fromkeys(("==", "!=", "<", ">", "<=", ">="), 4)
_TOKEN = re.compile(
    r"""`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"|, | (?:[-+*~]|[=!<>]=|[<>]|\|\|?|&&?|%in%) |.""", re.S
)


def wrap_code(code: str, cutoff: int = 60) -> list[str]:
    """The lines of R code. A line ends at the first operator or comma past `cutoff` bytes.

    What follows is indented until the operand, or after a comma the argument list, is complete.
    """
    if len(code) <= cutoff and code.isascii():
        return [code]
    lines: list[str] = []
    line, width, depth = "", 0, 0
    open_breaks: list[tuple[int, int]] = []  # the bracket depth and binding of each break still indenting
    for token in _TOKEN.findall(code):
        line += token
        width += len(token.encode())
        depth += (token == "(") - (token == ")")
        binding = _BINDING.get(token.strip()) if len(token) > 1 else None
        if token == ")":
            open_breaks = [place for place in open_breaks if place[0] <= depth]
        elif token == "/":  # binds as * does, but no line ends at it
            open_breaks = [place for place in open_breaks if place < (depth, _BINDING["*"])]
        elif binding is not None:
            open_breaks = [place for place in open_breaks if place < (depth, max(binding, 1))]
            if width > cutoff:
                if (depth, binding) not in open_breaks:
                    open_breaks.append((depth, binding))
                lines.append(line)
                width = 2 * len(open_breaks) + 2 * min(len(open_breaks), 4)
                line = " " * width
    return [*lines, line]
