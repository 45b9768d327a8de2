"""Which subsets of a design are candidates: its units, which are terms or columns, and their rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from leapfit.arrays.columns import Column, Columns
from leapfit.arrays.inputs import as_flag
from leapfit.arrays.search import MOST_COLUMNS, number_groups
from leapfit.formula import Design, Term
from leapfit.formula.coding import term_block
from leapfit.formula.hints import suggestion
from leapfit.formula.values import Mask, Rows
from leapfit.inference._arguments import one_of
from leapfit.inference.scopes import own_terms

Switch = tuple[str, list[int]]  # a factor, which gets every level if none of these earlier terms is in


class Space(NamedTuple):
    """Plain data, as a pickle holds them. Units are numbered in the order of their first columns."""

    by: str
    labels: list[str]
    of_column: Rows  # the unit of each of the design's columns
    forced_in: list[int]  # with all that they need
    forced_out: list[int]
    needs: dict[int, list[int]]  # directly or not
    switches: dict[int, list[Switch]]  # of the terms whose coding is not the same in every candidate

    def unit_columns(self) -> list[list[int]]:
        columns: list[list[int]] = [[] for _ in self.labels]
        for column, unit in enumerate(self.of_column.tolist()):
            columns[unit].append(column)
        return columns

    def mask(self, units: list[int]) -> Mask:
        """The design's columns that belong to these units."""
        chosen = np.zeros(len(self.labels), bool)
        chosen[units] = True
        return chosen[self.of_column]

    def refusal(self, reason: str) -> ValueError:
        """The error for a space that recodes a factor, and is too large to go through."""
        term, switches = next(iter(self.switches.items()))
        factor, others = switches[0]
        return ValueError(
            f"lm codes {factor} differently in {self.labels[term]} when {self.labels[others[0]]} is left "
            f"out, so an exact search must fit every subset, and {reason}. "
            f'Use by="column", or force {self.labels[others[0]]} in, or lower max_size'
        )


def space_of(
    design: Design,
    by: str,
    hierarchy: bool,
    force_in: Any,
    force_out: Any,
    column_groups: Iterable[Hashable] | None,
    requires: Mapping[Any, Any] | None,
) -> Space:
    one_of("by", by, ("term", "column"))
    hierarchy, names = as_flag("hierarchy", hierarchy), design.names[design.intercept :]
    if by == "term":
        if column_groups is not None:
            raise ValueError('column_groups is for by="column": by term, the terms are the groups')
        labels = list(design.formula.labels)
        of_column = np.repeat(np.arange(len(labels)), [len(own) for own in design.term_columns])
    elif column_groups is None:
        labels, of_column = names, np.arange(len(names))
    else:
        of_column, groups = number_groups(column_groups, len(names))
        labels = list(map(str, groups))

    def units(argument: str, given: Any) -> set[int]:
        if given is None or (isinstance(given, tuple) and not given):
            return set()
        if by == "term":
            return set(map(design.terms.index, own_terms(design.formula, given, argument)))
        return _column_units(design, labels, of_column, argument, given)

    needs = _margins(design.terms) if hierarchy and by == "term" else defaultdict(set)
    if requires is not None and not isinstance(requires, Mapping):
        raise TypeError(f'requires must be a mapping, as in {{"I(x^2)": ["x"]}}, not {requires!r}')
    for key, others in (requires or {}).items():
        for unit in units("requires", [key]):
            needs[unit] |= units("requires", others) - {unit}
    closed = _closure(needs, labels)
    inside, outside = units("force_in", force_in), units("force_out", force_out)
    for unit in sorted(inside):
        if unit in outside:
            raise ValueError(f"force_in and force_out both have {labels[unit]}")
        if barred := outside.intersection(closed.get(unit, ())):
            raise ValueError(f"force_out has {labels[min(barred)]}, which {labels[unit]} in force_in needs")
    inside = inside.union(*(closed.get(unit, ()) for unit in inside))
    switches = _switches(design, closed, inside, outside) if by == "term" and design.factors else {}
    return Space(by, labels, of_column, sorted(inside), sorted(outside), closed, switches)


def _column_units(design: Design, labels: list[str], of_column: Rows, argument: str, given: Any) -> set[int]:
    """The units that are named by their own labels, by a column's name, or by the label of a whole term."""
    known = dict(zip(design.names[design.intercept :], of_column.tolist(), strict=True))
    known |= {label: unit for unit, label in enumerate(labels)}
    found = set()
    for name in map(str, [given] if isinstance(given, str) or not isinstance(given, Iterable) else given):
        if name in known:
            found.add(known[name])
            continue
        try:
            terms = own_terms(design.formula, name, argument)
        except ValueError:
            terms = []
        if not terms:
            hint = suggestion(name, known)
            raise ValueError(f"{argument} has {name}, which is no column or term of the model{hint}")
        for term in terms:
            found.update(of_column[design.term_columns[design.terms.index(term)]].tolist())
    return found


def _margins(terms: tuple[Term, ...]) -> defaultdict[int, set[int]]:
    margins: defaultdict[int, set[int]] = defaultdict(set)
    main = {term.variables: i for i, term in enumerate(terms) if len(term.variables) == 1}
    by_degree: defaultdict[int, list[int]] = defaultdict(list)  # the interactions so far
    for i, term in enumerate(terms):
        if (degree := len(term.variables)) > 1:
            margins[i] = {main[one] for label in term.variables if (one := frozenset([label])) in main}
            margins[i].update(
                j
                for lower in range(2, degree)
                for j in by_degree[lower]
                if terms[j].variables < term.variables
            )
            by_degree[degree].append(i)
    return margins


def _closure(needs: Mapping[int, set[int]], labels: list[str]) -> dict[int, list[int]]:
    closed = {}
    for unit, direct in needs.items():
        found, fresh = set[int](), direct
        while fresh:
            found |= fresh
            fresh = set[int]().union(*(needs.get(other, ()) for other in fresh)) - found
        if unit in found:
            raise ValueError(f"requires goes round in a circle: {labels[unit]} needs itself")
        if found:
            closed[unit] = sorted(found)
    return closed


def _switches(
    design: Design, needs: dict[int, list[int]], inside: set[int], outside: set[int]
) -> dict[int, list[Switch]]:
    """The rules of `full_factors`, for factors that have contrasts in the full model and may lose them."""
    switches = {}
    holders: defaultdict[str, set[int]] = defaultdict(set)  # the earlier terms that hold each variable
    with_factors: set[int] = set()
    for i, (term, full) in enumerate(zip(design.terms, design.full_factors, strict=True)):
        own = sorted(term.variables.intersection(design.factors))
        rules = []
        for factor in own:
            if factor not in full and len(term.variables) > 1:
                rules.append((factor, set.intersection(*(holders[v] for v in term.variables - {factor}))))
            if factor not in full and len(own) == 1 and not design.intercept:
                rules.append((factor, with_factors))
        certain = inside.union(needs.get(i, ()))
        live = [(factor, sorted(others)) for factor, others in rules if certain.isdisjoint(others)]
        if live and outside.isdisjoint([i, *needs.get(i, ())]):
            switches[i] = live
        for variable in term.variables:
            holders[variable].add(i)
        if own:
            with_factors.add(i)
    return switches


def all_codings(design: Design, space: Space) -> tuple[Columns, dict[int, list[list[int]]]]:
    """The design's columns and then those of other codings, and each switched term's columns by coding.

    Bit i of a coding's position says whether switch i is set.
    """
    if not space.switches:
        return design.columns, {}
    columns: list[Column] = list(design.columns.columns)
    codings: dict[int, list[list[int]]] = {}
    for term, switches in space.switches.items():
        usual = design.full_factors[term]
        places, codings[term] = {usual: list(design.term_columns[term])}, []
        for bits in range(1 << len(switches)):
            full = usual.union(factor for i, (factor, _) in enumerate(switches) if bits >> i & 1)
            if full not in places:
                block = term_block(design.terms[term], full, design.variables)
                places[full] = list(range(len(columns), len(columns) + len(block.columns)))
                columns += block.columns
                if len(columns) > MOST_COLUMNS:
                    raise space.refusal(f"their codings have more than {MOST_COLUMNS:,} columns")
            codings[term].append(places[full])
    return Columns(columns, design.sample.n_rows), codings
