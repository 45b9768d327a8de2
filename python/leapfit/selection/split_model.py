"""The design of some of a design's columns, where they are not whole terms."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from leapfit.formula import Design, Sample, Term
from leapfit.formula.split import Split, SplitDataset, on_rows, with_columns
from leapfit.formula.syntax import Name, Node


def design_of_columns(design: Design, columns: Sequence[int]) -> Design:
    """Where `lm` cannot give these columns by their terms, each becomes a term of its own."""
    wanted, names = set(columns), design.names[design.intercept :]
    used = [
        (term, full, own)
        for term, full, own in zip(design.terms, design.full_factors, design.term_columns, strict=True)
        if not wanted.isdisjoint(own)
    ]
    if all(wanted.issuperset(own) for _, _, own in used):
        whole = design.with_terms(term for term, _, _ in used)
        if list(whole.full_factors) == [full for _, full, _ in used]:
            return whole

    sample, own_data = design.sample, design.sample.dataset
    frame = own_data.frame
    terms, splits, makers = [], dict[str, Split](), {}
    for term, full, own in used:
        keeps_coding = len(term.parts) == 1 and (design.intercept or term.label not in design.factors)
        if keeps_coding and wanted.issuperset(own):
            terms.append(term)
            continue
        source = design.with_terms(map(_main_effect, term.parts))
        for j in sorted(wanted.intersection(own)):
            name = names[j]
            while any(name in taken for taken in (frame, splits, own_data.functions, own_data.constants)):
                name += "_"
            splits[name] = Split(names[j], source, sorted(full), j - own.start)
            makers[name] = partial(on_rows, design.columns.columns[j], sample.positions, frame.n_rows)
            terms.append(_main_effect(Name(name)))
    dataset = SplitDataset(own_data, with_columns(frame, makers), splits)
    same_rows = Sample(dataset, sample.extras, sample.rows, sample.n_missing, sample.codings)
    return Design(design.formula.with_terms(terms), same_rows)


def _main_effect(node: Node) -> Term:
    return Term(node.text, frozenset([node.text]), (node,))
