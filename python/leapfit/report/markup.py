"""Tables of text as HTML, Markdown and LaTeX, by way of pandas. Whatever a name holds, it stays text."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from html import escape
from typing import TYPE_CHECKING

from leapfit.report.layout import CONTROL_ESCAPES

if TYPE_CHECKING:
    import pandas as pd

# These stop MathJax from reading a name between dollar signs as mathematics.
_NO_MATHS = ["tex2jax_ignore", "mathjax_ignore"]

# An underscore within a word, as in most names of columns, starts no emphasis.
_MARKDOWN_SPECIAL = re.compile(r"[\\`*\[\]|$~^@]|(?<![^\W_])_|_(?![^\W_])")

# pandas' own escaping leaves <, > and |, which LaTeX's default font prints as other signs, and [ and *, which
# the line break before them takes as its options.
_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {character: "{" + character + "}" for character in "[*"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
    }
)


def html_table(cells: pd.DataFrame) -> str:
    import pandas as pd

    with pd.option_context("display.max_colwidth", None):  # to_html would cut long labels short
        html = cells.to_html(border=0, justify="right", classes=_NO_MATHS)
    return html.replace("<table ", '<table style="text-align: right; color: inherit" ', 1)


def html_block(above: Iterable[str], tables: Iterable[str], below: Iterable[str] = ()) -> str:
    """Tables of HTML between two paragraphs of plain text."""
    parts = [html_paragraph(above), *tables, html_paragraph(below)]
    return f'<div class="{" ".join(_NO_MATHS)}">\n' + "\n".join(filter(None, parts)) + "\n</div>"


def html_paragraph(lines: Iterable[str]) -> str:
    text = "<br>".join(escape(line.strip()) for line in lines if line.strip())
    return f"<p>{text}</p>" if text else ""


def markdown_table(cells: pd.DataFrame) -> str:
    flat = _escaped(cells, lambda text: escape(_MARKDOWN_SPECIAL.sub(r"\\\g<0>", text), quote=False))
    labels = cells.index.nlevels
    sides = ["left"] * labels + ["right"] * cells.shape[1]
    return flat.to_markdown(index=False, disable_numparse=True, colalign=sides if len(flat) else None)


def latex_table(cells: pd.DataFrame) -> str:
    flat = _escaped(cells, lambda text: text.translate(_LATEX).replace("--", "-{}-"))  # not a dash
    sides = "l" * cells.index.nlevels + "r" * cells.shape[1]
    return flat.to_latex(index=False, escape=False, column_format=sides)


def _escaped(cells: pd.DataFrame, escaped: Callable[[str], str]) -> pd.DataFrame:
    """The table with its row labels as leading columns, and all of its text escaped."""
    import pandas as pd

    def safe(item: object) -> str:
        return "" if item is None else escaped(str(item).translate(CONTROL_ESCAPES))

    flat = cells.reset_index(allow_duplicates=True).to_numpy(object)
    header = [safe(name) for name in (*cells.index.names, *cells.columns)]
    return pd.DataFrame([list(map(safe, row)) for row in flat], columns=header, dtype=object)
