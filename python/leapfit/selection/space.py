"""Which subsets of a design are candidates: its units, which are terms or columns, and their rules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from leapfit._arguments import as_flag, as_list, one_of
from leapfit.arrays.columns import Column, Columns
from leapfit.arrays.term_rules import TermRules, forced_terms, number_groups, with_needs
from leapfit.arrays.wide import MOST_COLUMNS
from leapfit.formula import Design, Term
from leapfit.formula.coding import term_block
from leapfit.formula.hints import suggestion
from leapfit.formula.values import Positions
from leapfit.inference.scopes import own_terms

Switch = tuple[str, list[int]]  # a factor, which gets every level if none of these earlier terms is in


class Space(NamedTuple):
    """Plain data, as a pickle holds them. Units are numbered in the order of their first columns."""

    by: str
    labels: list[str]
    of_column: Positions  # the unit of each of the design's columns
    forced_in: list[int]  # with all that they need
    forced_out: list[int]
    needs: dict[int, list[int]]  # directly, at least
    switches: dict[int, list[Switch]]  # of the terms whose coding is not the same in every candidate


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
    hierarchy = as_flag("hierarchy", hierarchy)
    names = design.names[design.intercept :]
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

    units = _term_reader(design) if by == "term" else _column_reader(design, labels, of_column)
    needs = _margins(design.terms) if hierarchy and by == "term" else defaultdict(set)
    if requires is not None and not isinstance(requires, Mapping):
        raise TypeError(f'requires must be a mapping, as in {{"I(x^2)": ["x"]}}, not {requires!r}')
    for key, others in (requires or {}).items():
        for unit in units("requires", [key]):
            needs[unit] |= units("requires", others) - {unit}
    direct = {unit: sorted(others) for unit, others in needs.items() if others}
    outside = units("force_out", force_out)
    inside = forced_terms(units("force_in", force_in), outside, direct, labels)
    switches = _switches(design, direct, set(inside), outside) if by == "term" and design.factors else {}
    return Space(by, labels, of_column, inside, sorted(outside), direct, switches)


def _term_reader(design: Design) -> Callable[[str, Any], set[int]]:
    """A function from an argument's name and value to the terms that it names."""
    known = {label: unit for unit, label in enumerate(design.formula.labels)}

    def units(argument: str, given: Any) -> set[int]:
        found = set()
        for item in as_list(given):
            if isinstance(item, str) and item in known:
                found.add(known[item])
            else:
                found.update(map(design.terms.index, own_terms(design.formula, item, argument)))
        return found

    return units


def _column_reader(design: Design, labels: list[str], of_column: Positions) -> Callable[[str, Any], set[int]]:
    """The same for units that are named by their labels, by a column's name, or by the label of a term."""
    known = dict(zip(design.names[design.intercept :], of_column.tolist(), strict=True))
    known |= {label: unit for unit, label in enumerate(labels)}

    def units(argument: str, given: Any) -> set[int]:
        found = set()
        for name in map(str, as_list(given)):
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

    return units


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
        brought = with_needs([i], needs) if rules else set()
        certain = inside | brought
        live = [(factor, sorted(others)) for factor, others in rules if certain.isdisjoint(others)]
        if live and outside.isdisjoint(brought):
            switches[i] = live
        for variable in term.variables:
            holders[variable].add(i)
        if own:
            with_factors.add(i)
    return switches


def columns_and_rules(design: Design, space: Space) -> tuple[Columns, TermRules]:
    """Every column that a candidate has, and the space as the array layer takes it."""
    columns, codings = _all_codings(design, space)
    switches = {term: [others for _, others in own] for term, own in space.switches.items()}
    return columns, TermRules(
        intercept=design.intercept,
        labels=space.labels,
        of_column=space.of_column,
        forced_in=space.forced_in,
        forced_out=space.forced_out,
        needs=space.needs,
        codings=codings,
        switches=switches,
    )


def other_codings(design: Design, space: Space) -> Iterator[tuple[int, frozenset[str]]]:
    """The term and full factors of each block of columns that follows the design's own, in order."""
    for term in space.switches:
        for full in dict.fromkeys(_full_factors_by_coding(design, space, term)):
            if full != design.full_factors[term]:
                yield term, full


def named_columns(design: Design, space: Space) -> tuple[list[str], list[int]]:
    """The name and the unit of every column that a candidate has."""
    names, units = design.names[design.intercept :], space.of_column.tolist()
    for term, full in other_codings(design, space):
        own = term_block(design.terms[term], full, design.variables).names
        names += own
        units += [term] * len(own)
    return names, units


def _full_factors_by_coding(design: Design, space: Space, term: int) -> Iterator[frozenset[str]]:
    """Bit i of a coding's position says whether switch i is set."""
    switches = space.switches[term]
    for bits in range(1 << len(switches)):
        yield design.full_factors[term].union(
            factor for i, (factor, _) in enumerate(switches) if bits >> i & 1
        )


def _all_codings(design: Design, space: Space) -> tuple[Columns, dict[int, list[list[int]]]]:
    """The design's columns and then those of other codings, and each switched term's columns by coding."""
    if not space.switches:
        return design.columns, {}
    columns: list[Column] = list(design.columns.columns)
    codings: dict[int, list[list[int]]] = {}
    for term in space.switches:
        usual = design.full_factors[term]
        places = {usual: list(design.term_columns[term])}
        codings[term] = []
        for full in _full_factors_by_coding(design, space, term):
            if full not in places:
                block = term_block(design.terms[term], full, design.variables)
                places[full] = list(range(len(columns), len(columns) + len(block.columns)))
                columns += block.columns
                if len(columns) > MOST_COLUMNS:
                    raise _too_many_codings(space, term)
            codings[term].append(places[full])
    return Columns(columns, design.sample.n_rows), codings


def _too_many_codings(space: Space, term: int) -> ValueError:
    factor, others = space.switches[term][0]
    other = space.labels[others[0]]
    return ValueError(
        f"lm codes {factor} differently in {space.labels[term]} when {other} is left out, and all the "
        f'codings have more than {MOST_COLUMNS:,} columns. Use by="column", or force {other} in'
    )
