"""The columns of terms, and of other sets of terms on the same rows."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import leapfit as lf
from leapfit.formula import read_formula

rng = np.random.default_rng(1)
DATA = pd.DataFrame(
    {"y": rng.normal(size=60), "x": rng.normal(size=60), "g": list("abc") * 20, "h": list("uv") * 30}
).assign(z=[np.nan, *rng.normal(size=59)])
FULL = lf.lm("y ~ x * g * h", DATA)


@pytest.mark.parametrize(
    ("right", "names"),
    [
        ("0 + x + g + h", "x ga gb gc hv"),
        ("x:g", "(Intercept) x:ga x:gb x:gc"),
        ("x + x:g", "(Intercept) x x:gb x:gc"),
        ("g + g:h", "(Intercept) gb gc ga:hv gb:hv gc:hv"),
        ("g:h", "(Intercept) ga:hu gb:hu gc:hu ga:hv gb:hv gc:hv"),
        ("poly(x, 2):h", "(Intercept) poly(x,2)1:hu poly(x,2)2:hu poly(x,2)1:hv poly(x,2)2:hv"),
    ],
)
def test_when_a_factor_gets_all_its_levels(right, names):
    assert [name.replace(" ", "") for name in lf.lm(f"y ~ {right}", DATA).design.names] == names.split()


def test_each_column_is_the_product_that_its_name_says():
    parts = pd.get_dummies(DATA, prefix_sep="", dtype=float).assign(**{"(Intercept)": 1.0})
    for name, column in FULL.model_matrix().items():
        assert_array_equal(column, parts[name.split(":")].prod(axis=1))
    assert [len(columns) for columns in FULL.design.term_columns] == [1, 2, 1, 2, 1, 2, 2]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.sampled_from(FULL.design.terms), unique=True), st.booleans())
def test_other_terms_are_coded_as_lm_would_code_them(terms, intercept):
    design = FULL.design.with_terms(terms, intercept)
    fresh = lf.lm(" + ".join([f"y ~ {intercept:d}", *(term.label for term in terms)]), DATA).design
    assert design.names == fresh.names
    assert_array_equal(design.columns.dense(), fresh.columns.dense())


def test_other_terms_share_their_arrays():
    smaller = FULL.design.with_terms(FULL.design.terms[:2])
    assert smaller.columns.columns[0].values is FULL.design.columns.columns[0].values
    assert smaller.columns.columns[1].codes is FULL.design.columns.columns[1].codes


def test_covering_a_scope_drops_only_the_rows_that_it_lacks():
    assert FULL.design.covering(read_formula("~ I(x^2)")) is FULL.design
    assert list(FULL.design.covering(read_formula("~ z")).sample.labels) == list(range(1, 60))


def test_a_polynomial_contrast_that_is_zero_fits_nothing():
    o = np.arange(60) % 7
    model = lf.lm("y ~ ordered(o) * x", DATA.assign(o=o, x=DATA.x * (o == 1)))  # .Q is 5, 0, -3, -4, ...
    assert not model.model_matrix()["ordered(o).Q:x"].any()
