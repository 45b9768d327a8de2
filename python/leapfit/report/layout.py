"""Text in columns, wrapped as R wraps it at a console 80 characters wide."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence

WIDTH = 80

CONTROL_ESCAPES = {code: f"\\{code:03o}" for code in (*range(32), 127)} | {
    ord(character): "\\" + letter for character, letter in zip("\a\b\f\n\r\t\v", "abfnrtv", strict=True)
}
_ESCAPES = CONTROL_ESCAPES | {ord("\\"): "\\\\"}


def display_width(text: str) -> int:
    """The terminal cells that a text takes: two for an East Asian character, none for a combining mark."""
    if text.isascii():
        return len(text)
    return sum(
        1 + (unicodedata.east_asian_width(character) in "WF")
        for character in text
        if unicodedata.category(character) not in ("Mn", "Me", "Cf")
    )


def visible(label: str) -> str:
    """A label with its control characters and backslashes escaped, so that it stays on its line."""
    return label if label.isprintable() and "\\" not in label else label.translate(_ESCAPES)


def pad_left(text: str, width: int) -> str:
    return text.rjust(width) if text.isascii() else " " * (width - display_width(text)) + text


def pad_right(text: str, width: int) -> str:
    return text.ljust(width) if text.isascii() else text + " " * (width - display_width(text))


def widest(texts: Sequence[str]) -> int:
    return max(map(display_width, texts), default=0)


def named_vector(names: Sequence[str], cells: Sequence[str], gap: int = 1) -> list[str]:
    """Names above values, all of one width."""
    names = [visible(name) for name in names]
    width = max(widest(names), widest(cells))
    per_line = max(1, WIDTH // (width + gap))
    space = " " * gap
    return [
        "".join([pad_left(text, width) + space for text in row[start : start + per_line]])
        for start in range(0, len(cells), per_line)
        for row in (names, cells)
    ]


def matrix(rows: Sequence[str], header: Sequence[str], columns: Sequence[Sequence[str]]) -> list[str]:
    """Labelled rows of right-aligned cells. Columns that do not fit go on in a new block."""
    labels = ["", *map(visible, rows)]
    label_width = widest(labels)
    blocks: list[list[list[str]]] = []
    used = WIDTH
    for name, cells in zip(header, columns, strict=True):
        column = [visible(name), *cells]
        width = widest(column) + 1
        if used + width >= WIDTH:
            blocks.append([[pad_right(label, label_width) for label in labels]])
            used = label_width
        blocks[-1].append([pad_left(cell, width) for cell in column])
        used += width
    return ["".join(line) for block in blocks for line in zip(*block, strict=True)]
