"""The order in which R sorts text in an English locale, whatever this machine's locale is.

This is the Unicode collation order for Latin text: letters decide first, then accents, then case.
Other scripts follow Latin, by code point.
"""

from __future__ import annotations

import unicodedata
from functools import lru_cache

_SYMBOLS = "\t\n\v\f\r _-–—,;:!¡?¿.·'‘’\"“”«»()[]{}§¶@*/\\&#%‰†•`´^°©®+±÷×<=>¬|~−≤≥¤¢$£¥€"
_ACCENTS = "\u0301\u0300\u0306\u0302\u030c\u030a\u0308\u030b\u0303\u0307\u0338\u0327\u0328\u0304\u0335"

# Letters that Unicode does not decompose, though they sort as a base letter with a mark.
_SPELLED_OUT = str.maketrans(
    {
        "æ": "a\u036fe",
        "œ": "o\u036fe",
        "ß": "s\u036fs",
        "ø": "o\u0338",
        "ł": "l\u0335",
        "đ": "d\u0335",
        "ð": "d\u036f",
    }
)


@lru_cache(maxsize=4096)
def _weights(character: str) -> tuple[tuple[int, ...], tuple[int, ...], tuple[int, ...]]:
    """What a character adds to each level of the key."""
    letters, accents, cases = [], [], []
    variant = 2 * character.isupper() + (unicodedata.normalize("NFKC", character) != character)
    for part in unicodedata.normalize("NFKD", character).lower().translate(_SPELLED_OUT):
        if unicodedata.combining(part):
            accents.append(1 + _ACCENTS.index(part) if part in _ACCENTS else ord(part))
            continue
        if part in _SYMBOLS:
            letters.append(_SYMBOLS.index(part))
        else:
            letters.append(ord(part) + (0x200000 if part.isalnum() else len(_SYMBOLS)))
        accents.append(0)
        cases.append(variant)
    return tuple(letters), tuple(accents), tuple(cases)


def collation_key(text: str) -> tuple[list[int], list[int], list[int], str]:
    letters: list[int] = []
    accents: list[int] = []
    cases: list[int] = []
    for letter, accent, case in map(_weights, text):
        letters += letter
        accents += accent
        cases += case
    return letters, accents, cases, text
