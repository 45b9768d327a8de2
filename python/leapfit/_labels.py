"""Names as a pandas index. Making one from strings takes longer than the table that it labels."""

from __future__ import annotations

from collections.abc import Hashable, Iterable
from functools import lru_cache
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd


def name_index(names: Iterable[Hashable]) -> pd.Index[Any]:
    """An index of these names, which is the caller's own to change."""
    return _shared_index(tuple(names)).copy(deep=True)


@lru_cache(maxsize=128)
def _shared_index(names: tuple[Hashable, ...]) -> pd.Index[Any]:
    import pandas as pd

    return pd.Index(list(names), tupleize_cols=False)
