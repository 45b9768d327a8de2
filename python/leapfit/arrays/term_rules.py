"""The terms that subsets are made of, and the rules that say which sets of them are allowed."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from typing import TYPE_CHECKING, Any

import numpy as np

from leapfit import _core, _stored
from leapfit.arrays import inputs
from leapfit.arrays.labels import column_positions, refuse_other_order

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

    from leapfit.arrays.factor import RFactor
    from leapfit.arrays.unfactored import Unfactored

Needs = Mapping[int, Sequence[int]]  # for a term, those that it needs directly


@dataclass(frozen=True, eq=False)
class TermRules(_stored.Stored):
    """Checked rules: see cpp/include/leapfit/terms.hpp. Terms are numbered in order of their first columns.

    Attributes
    ----------
    intercept : bool
    labels : sequence
        For messages.
    of_column : numpy.ndarray
        The term of each column of X in the model that has every term.
    forced_in, forced_out : sequence of int
        The first has all that its terms need.
    needs : mapping
    codings, switches : mapping
        For a term whose columns depend on the other terms: its columns of X by coding, and the terms that
        keep each switch unset.
    """

    intercept: bool
    labels: Sequence[Any]
    of_column: NDArray[np.intp]
    forced_in: Sequence[int] = ()
    forced_out: Sequence[int] = ()
    needs: Needs = field(default_factory=dict)
    codings: Mapping[int, list[list[int]]] = field(default_factory=dict)
    switches: Mapping[int, list[list[int]]] = field(default_factory=dict)

    _stored_as = "term_rules"

    @classmethod
    def of_columns(
        cls,
        factor: RFactor | Unfactored,
        names: inputs.Names = None,
        *,
        force_in: ArrayLike = (),
        force_out: ArrayLike = (),
        column_groups: Iterable[Hashable] | None = None,
        requires: Mapping[Any, Iterable[Any]] | None = None,
    ) -> TermRules:
        """Check the keywords of `best_subsets`. `names` are those of the factor's columns."""
        n_columns = factor.n_columns
        keys: Sequence[Any]
        if column_groups is None:
            of_column, keys = np.arange(n_columns), range(n_columns)
        else:
            refuse_other_order("column_groups", column_groups, names)
            of_column, keys = number_groups(column_groups, n_columns)
        labels = names if names and column_groups is None else keys

        def terms(argument: str, chosen: Any) -> set[int]:
            if isinstance(chosen, tuple) and not chosen:
                return set()
            mask = inputs.as_mask(argument, column_positions(argument, chosen, names), n_columns)
            return set(of_column[mask].tolist())

        needs = _numbered_needs(requires, keys) if requires else {}
        inside, outside = terms("force_in", force_in), terms("force_out", force_out)
        return cls(
            factor.intercept,
            labels,
            of_column,
            forced_terms(inside, outside, needs, labels),
            sorted(outside),
            needs,
        )

    @property
    def count(self) -> int:
        return len(self.labels)

    @property
    def n_offered(self) -> int:
        """How many terms are not forced out."""
        return self.count - len(self.forced_out)

    @cached_property
    def offered_columns(self) -> NDArray[np.intp]:
        if not self.forced_out:
            return np.arange(len(self.of_column))
        return np.flatnonzero(~np.isin(self.of_column, self.forced_out))

    @cached_property
    def widths(self) -> NDArray[np.intp]:
        """Each term's number of columns in the model that has every term."""
        return np.bincount(self.of_column, minlength=self.count)

    @cached_property
    def free(self) -> NDArray[np.intp]:
        """The terms that are forced neither in nor out."""
        return np.delete(np.arange(self.count), [*self.forced_in, *self.forced_out])

    @cached_property
    def _all_codings(self) -> list[list[list[int]]]:
        columns: list[list[int]] = [[] for _ in self.labels]
        for column, term in enumerate(self.of_column.tolist()):
            columns[term].append(column)
        return [self.codings.get(term, [own]) for term, own in enumerate(columns)]

    @cached_property
    def core_terms(self) -> list[_core.Term]:
        """As the core takes them, which is none if each column is a term with no rule."""
        has_rules = self.forced_in or self.forced_out or self.needs or self.codings
        if not has_rules and self.count == len(self.of_column):
            return []
        return _core.make_terms(
            count=self.count,
            of_column=self.of_column,
            intercept=self.intercept,
            forced_in=self.forced_in,
            forced_out=self.forced_out,
            needs={term: list(others) for term, others in self.needs.items()},
            codings={
                term: [[column + self.intercept for column in coding] for coding in codings]
                for term, codings in self.codings.items()
            },
            switches={term: list(switches) for term, switches in self.switches.items()},
        )

    def terms_in(self, which: NDArray[np.bool]) -> NDArray[np.bool]:
        """From a row of flags by column for each model, one of flags by term."""
        member = which[:, [codings[0][0] for codings in self._all_codings]]
        for term, codings in self.codings.items():
            member[:, term] = which[:, [columns[0] for columns in codings]].any(axis=1)
        return member

    def term_lists(self, which: NDArray[np.bool]) -> list[list[int]]:
        """From a row of flags by column for each model, the numbers of its terms, if none is recoded."""
        return [np.unique(self.of_column[flags]).tolist() for flags in which]

    def columns_in(self, terms: NDArray[np.bool]) -> NDArray[np.bool]:
        """From one model's flags by term, its flags by column."""
        extra = [column for codings in self.codings.values() for coding in codings for column in coding]
        which = np.zeros(max([len(self.of_column) - 1, *extra]) + 1, bool)
        for term in np.flatnonzero(terms).tolist():
            switches = enumerate(self.switches.get(term, ()))
            coding = sum(1 << i for i, others in switches if not terms[others].any())
            which[self._all_codings[term][coding]] = True
        return which

    def _state(self) -> _stored.State:
        labels = [label if type(label) in (int, float) else str(label) for label in self.labels]
        return super()._state() | {"labels": labels}

    def largest_size(self, max_size: int | None) -> int:
        """The most terms that a subset may have, given a `max_size` that must leave room for forced ones."""
        if max_size is None:
            return self.n_offered
        if max_size < len(self.forced_in):
            forced = ", ".join(str(self.labels[term]) for term in self.forced_in)
            raise ValueError(f"max_size is {max_size}, but force_in with all that it needs is {forced}")
        return min(max_size, self.n_offered)


def with_needs(terms: Iterable[int], needs: Needs) -> set[int]:
    """These terms and all that they need, directly or not."""
    found = set(terms)
    pending = list(found)
    while pending:
        fresh = set(needs.get(pending.pop(), ())) - found
        found |= fresh
        pending += fresh
    return found


def forced_terms(inside: set[int], outside: set[int], needs: Needs, labels: Sequence[Any]) -> list[int]:
    """The terms of force_in and all that they need, once it is checked that the rules can be met."""
    if needs:
        try:
            TopologicalSorter(needs).prepare()
        except CycleError as error:
            label = labels[error.args[1][0]]
            raise ValueError(f"requires goes round in a circle: {label} needs itself") from None
    if not inside:
        return []
    if both := inside & outside:
        raise ValueError(f"force_in and force_out both have {labels[min(both)]}")
    forced = with_needs(inside, needs)
    if barred := forced & outside:
        needed_by: dict[int, list[int]] = {}
        for term, others in needs.items():
            for other in others:
                needed_by.setdefault(other, []).append(term)
        term = min(with_needs([min(barred)], needed_by) & inside)
        raise ValueError(f"force_out has {labels[min(barred)]}, which {labels[term]} in force_in needs")
    return sorted(forced)


def number_groups(groups: Iterable[Hashable], n_columns: int) -> tuple[NDArray[np.intp], list[Any]]:
    if type(groups) is np.ndarray and groups.shape == (n_columns,) and groups.dtype.kind in "iuU":
        labels, first_columns, codes = np.unique(groups, return_index=True, return_inverse=True)
        order = np.argsort(first_columns)
        return np.argsort(order)[codes], labels[order].tolist()
    given = list(groups.tolist() if hasattr(groups, "tolist") else groups)
    if len(given) != n_columns:
        raise ValueError(
            f"column_groups must have a label for each of the {n_columns} columns, not {len(given)}"
        )
    numbers: dict[Hashable, int] = {}
    for j, label in enumerate(given):
        if (
            label is None
            or (str(label) in ("nan", "<NA>") and not isinstance(label, str))
            or isinstance(label, list)
        ):
            raise ValueError(f"column_groups has {label!r} at column {j}, which is no label")
    return np.array([numbers.setdefault(label, len(numbers)) for label in given], np.intp), list(numbers)


def _numbered_needs(requires: Mapping[Any, Iterable[Any]], keys: Sequence[Any]) -> dict[int, list[int]]:
    if not hasattr(requires, "items"):
        raise TypeError(f"requires must be a mapping, as in {{2: [0, 1]}}, not {requires!r:.60}")
    numbers = dict(zip(keys, range(len(keys)), strict=True))

    def number(key: Any) -> int:
        if key not in numbers:
            raise ValueError(f"requires has {key!r}, which is not a group's label or a column's position")
        return numbers[key]

    return {
        number(key): list(map(number, [others] if np.isscalar(others) else others))
        for key, others in requires.items()
    }
