"""Terms, names and syntax errors, none of which depend on data. The expected labels are R 4.5's."""

import pytest
from hypothesis import given, reject, settings
from hypothesis import strategies as st

from leapfit.formula import Formula, read_formula
from leapfit.formula.dialects import check_dialect
from leapfit.formula.parser import parse_expression, parse_formula
from leapfit.formula.syntax import Name


@pytest.mark.parametrize(
    ("right", "labels"),
    [
        ("a * b * c", "a b c a:b a:c b:c a:b:c"),
        ("a:b + c + b", "c b a:b"),
        ("b:a + a:b + a", "a b:a"),
        ("(a + b + c)^2", "a b c a:b a:c b:c"),
        ("(a + b)**2 - a:b", "a b"),
        ("(a * b)^2", "a b a:b"),
        ("a / b / c", "a a:b a:b:c"),
        ("(a + b) / c", "a b a:b:c"),
        ("a / (b + c)", "a a:b a:c"),
        ("a + b %in% a", "a a:b"),
        ("a * b %in% c", "a b:c a:b:c"),
        ("a:(b + c)", "a:b a:c"),
        ("a - a + b", "b"),
        ("a + offset(b)", "a"),
        ("a + NULL", "a"),
        (".", "a b c"),
        (". - b", "a c"),
        (".^2 - a:.", "b c b:c"),
    ],
)
def test_terms_and_their_order(right, labels):
    assert list(read_formula(f"y ~ {right}", ["a", "y", "b", "c"]).labels) == labels.split()


@pytest.mark.parametrize(
    ("right", "intercept"),
    [
        ("a", True),
        ("a - 1", False),
        ("0 + a", False),
        ("a - 0", True),
        ("-1 + a + 1", True),
        ("a + (0)", False),
    ],
)
def test_intercept(right, intercept):
    assert read_formula(f"y ~ {right}").intercept is intercept


@pytest.mark.parametrize(
    ("typed", "label"),
    [
        ("I(x*0.450)", "I(x * 0.45)"),
        ("I( (x-mean(x)) / sd(x) )", "I((x - mean(x))/sd(x))"),
        ("I(x ** 2)", "I(x^2)"),
        ("I(x/100000)", "I(x/1e+05)"),
        ("poly(x,2L,raw=T)", "poly(x, 2L, raw = T)"),
        ("relevel(g,ref='b')", 'relevel(g, ref = "b")'),
        ("`x`", "x"),
        ("log(`net yield`)", "log(`net yield`)"),
    ],
)
def test_labels_take_r_spelling(typed, label):
    assert read_formula(f"y ~ {typed}").labels == (label,)


@pytest.mark.parametrize(
    ("change", "result"),
    [
        (". ~ . - a:b", "y ~ a + b + offset(o)"),
        ("~ . + c", "y ~ a + b + c + a:b + offset(o)"),
        ("log(.) ~ . - 1", "log(y) ~ a + b + a:b + offset(o) - 1"),
        (". ~ . - offset(o)", "y ~ a + b + a:b"),
        (". ~ 1", "y ~ 1"),
    ],
)
def test_update(change, result):
    assert read_formula("y ~ a * b + offset(o)").updated(change).text == result


@pytest.mark.parametrize(
    ("text", "place", "problem"),
    [
        ("y ~ a + * b", 9, "unexpected '*'"),
        ("y ~ net yield", 9, "backticks"),
        ("y ~ log(a", 10, "never closed"),
        ("y ~ `a", 5, "never closed"),
        ("y ~ a +", 8, "ends too soon"),
        ("y ~ d$a", 6, "name columns directly"),
        ("a + b", 6, "no ~"),
    ],
)
def test_syntax_error_points_at_its_place(text, place, problem):
    with pytest.raises(ValueError, match=f"at character {place}:") as caught:
        read_formula(text)
    message, shown, pointer = str(caught.value).split("\n")
    assert problem in message
    assert pointer.index("^") == shown.index(text) + place - 1


@pytest.mark.parametrize(
    ("right", "problem"),
    [
        ("a + " * 30_000 + "a", "limit is 100,000"),
        ("(" * 5_000 + "a" + ")" * 5_000, "nested"),
        ("*".join(f"x{j}" for j in range(40)), "10,000 terms"),
        ("((" + "+".join(f"x{j}" for j in range(12)) + ")^12)^12", "too large"),
        ("2 * a", r"inside I\(\)"),
        ("a^0.5", "invalid power"),
        ("a + (1 | g)", "random effect"),
        ("a - offset(b)", "no offset"),
    ],
    ids=range(8),
)
def test_refusals(right, problem):
    with pytest.raises(ValueError, match=problem):
        read_formula(f"y ~ {right}")


@settings(derandomize=True, deadline=None)
@given(st.text(max_size=6) | st.sampled_from([".", "NULL", "TRUE", "NA", "1", "a`b", "a\\n"]))
def test_any_column_name_survives_being_written_and_read(name):
    assert parse_expression(Name(name).text).name == name
    assert read_formula("response ~ .", [name]).labels == (Name(name).text,)


right_sides = st.recursive(
    st.sampled_from(["a", "b", "c", "log(d)", "I(a/3)"]),
    lambda inner: st.builds(
        str.format,
        st.sampled_from(["{}+{}", "{}*{}", "{}:{}", "{}/{}", "({}-{})", "({}+{})^2"]),
        inner,
        inner,
    ),
    max_leaves=8,
)


@settings(derandomize=True, deadline=None)
@given(right_sides)
def test_printing_or_updating_a_formula_keeps_its_terms(right):
    formula = Formula(*parse_formula(f"y ~ {right}"))
    try:
        check_dialect(formula.response, formula.right)
    except ValueError:
        reject()
    if not formula.idle:
        assert read_formula(formula.text).labels == formula.labels
    assert [t.variables for t in formula.updated(". ~ .").terms] == [t.variables for t in formula.terms]
