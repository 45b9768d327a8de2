"""The short column names of R's influence table."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import count

# Characters go from the right in this order, never from the start of a word: lower-case vowels, other
# lower-case letters, anything. Of the first two kinds, those that end a word go first.
_REMOVALS: tuple[tuple[Callable[[str], bool], bool], ...] = (
    ("aeiouàáâãäåèéêëìíîïòóôõöøùúûü".__contains__, True),
    ("aeiouàáâãäåèéêëìíîïòóôõöøùúûü".__contains__, False),
    (str.islower, True),
    (str.islower, False),
    (lambda character: character != " ", False),
)


def abbreviate(names: Sequence[str], length: int = 4) -> list[str]:
    """R's `abbreviate`: names that would clash get longer until they differ."""
    short: dict[str, str] = {}
    clashing = list(dict.fromkeys(names))
    longest = max(map(len, names), default=0)
    while clashing:
        short |= {name: _shorten(name, length) for name in clashing}
        counts = Counter(short.values())
        clashing = [name for name in short if counts[short[name]] > 1] if length < longest else []
        length += 1
    return [short[name] for name in names]


def _shorten(name: str, length: int) -> str:
    letters = list(name.strip())
    spaces = letters.count(" ")
    for removable, at_word_end in _REMOVALS:
        for i in range(len(letters) - 1, 0, -1):
            if len(letters) - spaces <= length:
                break
            ends_word = i == len(letters) - 1 or letters[i + 1] == " "
            if removable(letters[i]) and letters[i - 1] != " " and (ends_word or not at_word_end):
                del letters[i]
    short = "".join(letters)
    return short.replace(" ", "") if len(short) > length else short


def syntactic(names: Sequence[str]) -> list[str]:
    """Names as a data frame prints them: dots for punctuation, and a count after a repeat."""
    dotted = [re.sub(r"[^\w.]", ".", name) for name in names]
    taken, seen = set(dotted), set()
    unique = list(dotted)
    for i in sorted(range(len(names)), key=lambda i: dotted[i] != names[i]):  # untouched names choose first
        if dotted[i] in seen:
            unique[i] = next(name for k in count(1) if (name := f"{dotted[i]}.{k}") not in taken)
            taken.add(unique[i])
        seen.add(dotted[i])
    return unique
