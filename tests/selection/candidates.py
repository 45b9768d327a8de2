"""The oracle for searches of a formula: `lm` on every set of terms."""

from itertools import combinations

import numpy as np

import leapfit as lf


def parts(label):
    return frozenset(label.split(":"))


def key(labels):
    return frozenset(map(parts, labels))


def allowed_fits(full, d, hierarchy=True, inside=frozenset(), outside=frozenset(), **arguments):
    """By set of terms, the fit of each that the rules allow, the empty one included."""
    fits = {}
    for size in range(len(full.terms) + 1):
        for terms in combinations(full.terms, size):
            margins = {m for m in full.terms for t in terms if hierarchy and parts(m) < parts(t)}
            if margins | inside <= set(terms) and not outside & set(terms):
                formula = "y ~ " + " + ".join([str(int(full.intercept)), *terms])
                fits[key(terms)] = lf.lm(formula, d, **arguments)
    return fits


def candidates(fits, rows=slice(None)):
    """The sets from which no term can leave, within the rules, without changing the span on these rows."""
    matrices = {terms: fit.model_matrix().to_numpy()[rows] for terms, fit in fits.items()}

    def rank(*sets):
        matrix = np.hstack([matrices[terms] for terms in sets])
        return np.linalg.matrix_rank(matrix, rtol=1e-10) if matrix.size else 0

    def has_redundant_term(terms):
        smaller = [terms - {term} for term in terms if terms - {term} in fits]
        return any(rank(other) == rank(terms) == rank(other, terms) for other in smaller)

    return {terms: fit for terms, fit in fits.items() if not has_redundant_term(terms)}
