"""From terms and their variables to named columns, by R's rules."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from leapfit.arrays.columns import Column
from leapfit.formula.contrasts import contrast_columns
from leapfit.formula.limits import MAX_COLUMNS, MAX_PRODUCTS
from leapfit.formula.single_columns import coefficient_label
from leapfit.formula.terms import Formula, Term
from leapfit.formula.values import PRECISIONS, Categorical, Contrast, Floats, Numbers, Value

_NARROWEST_FIRST = "efd"  # the type codes of float16, float32 and float64


class Block(NamedTuple):
    """The columns of one term."""

    names: Sequence[str]
    columns: Sequence[Column]


@lru_cache(maxsize=1024)
def full_factors(formula: Formula, factors: tuple[str, ...]) -> tuple[frozenset[str], ...]:
    """For each term, its factors that get a column for every level, in place of contrasts.

    A factor does if what is left of the term without it lies in no earlier term. With no intercept, so does
    the first factor of the first term that has one.
    """
    position = {label: i for i, label in enumerate(factors)}
    earlier: defaultdict[str, set[int]] = defaultdict(set)  # the terms that hold each variable
    needs_constant = not formula.intercept
    result = []
    for i, term in enumerate(formula.terms):
        own = sorted(term.variables & position.keys(), key=position.__getitem__)
        full = {
            factor
            for factor in own
            if len(term.variables) > 1
            and not set.intersection(*(earlier[v] for v in term.variables - {factor}))
        }
        if needs_constant and own:
            full.add(own[0])
            needs_constant = False
        result.append(frozenset(full))
        for variable in term.variables:
            earlier[variable].add(i)
    return tuple(result)


def check_size(
    formula: Formula, full: Sequence[frozenset[str]], variables: Mapping[str, Value], n_rows: int
) -> None:
    """Refuse a model that is too large, before any of it is built."""
    widths, products = [], 0
    for term, all_levels in zip(formula.terms, full, strict=True):
        values = [(label, variables[label]) for label in term.variables]
        numeric = math.prod(len(v.names) or 1 for _, v in values if isinstance(v, Numbers))
        coded = math.prod(
            len(v.levels) - (label not in all_levels) for label, v in values if isinstance(v, Categorical)
        )
        widths.append(numeric * coded)
        products += numeric * n_rows * (len(values) > 1)
    if sum(widths) > MAX_COLUMNS:
        raise ValueError(
            f"the model would have {sum(widths):,} columns, and the limit is {MAX_COLUMNS:,}; "
            f"the widest term is {formula.labels[widths.index(max(widths))]}, with {max(widths):,}"
        )
    if products > MAX_PRODUCTS:
        raise ValueError(
            f"the model's interactions would hold {products:,} numbers, and the limit is {MAX_PRODUCTS:,}"
        )


def term_block(term: Term, full: frozenset[str], variables: Mapping[str, Value]) -> Block:
    """Every product of one column from each variable, the first variable's changing fastest."""
    block = None
    n_cells = 1
    for node in term.parts:
        value = variables[node.text]
        if isinstance(value, Numbers):
            own = _numeric_block(coefficient_label(node), value)
        else:
            own = _factor_block(node.text, value, None if node.text in full else value.contrast)
        block = own if block is None else _crossed(block, own, n_cells, term.label)
        n_cells *= len(value.levels) if isinstance(value, Categorical) else 1
    assert block is not None
    return block


def _numeric_block(label: str, value: Numbers) -> Block:
    code = np.dtype(PRECISIONS.get(value.kind, np.float64)).char
    if value.values.ndim == 1:
        return Block([label], [Column(value.values, None, None, code)])
    columns = [Column(values, None, None, code) for values in np.ascontiguousarray(value.values.T)]
    return Block([label + name for name in value.names], columns)


def _factor_block(label: str, factor: Categorical, contrast: Contrast | None) -> Block:
    try:
        suffixes, lookups = contrast_columns(contrast, factor.levels)
    except ValueError as error:
        raise ValueError(f"{label} cannot be coded: {error}; choose others with contrasts=") from None
    codes = np.asarray(factor.codes, np.int32)
    return Block([label + suffix for suffix in suffixes], [Column(None, codes, lookup) for lookup in lookups])


def _crossed(left: Block, right: Block, n_cells: int, label: str) -> Block:
    """All products of two blocks. `n_cells` is the number of combinations of levels in the left one."""
    codes: NDArray[np.int32] | None = left.columns[0].codes
    if (more := right.columns[0].codes) is not None:
        codes = more if codes is None else codes + np.int32(n_cells) * more
    products: dict[tuple[int, int], Floats] = {}

    def times(a: Floats | None, b: Floats | None) -> Floats | None:
        if a is None or b is None:
            return b if a is None else a
        if (id(a), id(b)) not in products:
            try:
                with np.errstate(over="raise", invalid="ignore", under="ignore"):
                    products[id(a), id(b)] = a * b
            except FloatingPointError:
                raise ValueError(f"{label} is infinite: the product overflows") from None
        return products[id(a), id(b)]

    def by_cell(a: Floats | None, b: Floats | None) -> Floats | None:
        return b if a is None else a if b is None else np.outer(b, a).ravel() + 0.0  # no negative zeros

    return Block(
        [f"{a}:{b}" for b in right.names for a in left.names],
        [
            Column(
                times(a.values, b.values),
                codes,
                by_cell(a.lookup, b.lookup),
                min(a.widened_from, b.widened_from, key=_NARROWEST_FIRST.index),
            )
            for b in right.columns
            for a in left.columns
        ],
    )
