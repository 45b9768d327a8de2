"""On random models, `step` prints R's trace and path, and `step_p` prints olsrr's report."""

import re

import numpy as np

import leapfit as lf
from inference.random_models import MAIN, fitted, lines, random_frame, random_terms
from report.live_r import needs_r, run

pytestmark = needs_r


def right_side(terms):
    return f"~ {' + '.join(terms) or 1}"


def test_trace_and_path_are_those_of_r(tmp_path, capsys):
    rng = np.random.default_rng(4)
    codes, texts = [], []
    for _ in range(120):
        upper = random_terms(rng, share=0.9)
        start = random_terms(rng, within=upper, share=rng.choice([0.3, 0.7, 1]))
        if rng.random() < 0.2:
            start, upper = [*start, "I(a - 2 * c)"], [*upper, "I(a - 2 * c)"]
        bounds = right_side(random_terms(rng, within=start, share=0.2)), right_side(upper)
        scope, written = [
            (None, ""),
            (bounds[1], bounds[1]),
            (bounds, "list(lower = {}, upper = {})".format(*bounds)),
            ("~ .^2", "~ .^2"),
        ][rng.choice(4, p=[0.2, 0.4, 0.3, 0.1])]
        # A third of the candidates would tie, and R lets rounding choose among them.
        direction = "backward" if "I(a - 2 * c)" in start else rng.choice(["both", "backward", "forward"])
        k = rng.choice([2, 4, 0.5])
        model, code = fitted(random_frame(rng, 90), start, rng.random() < 0.3)
        codes.append(f'{code} s <- step(m, {written}, direction = "{direction}", k = {k}); print(s$anova)')
        chosen = lf.step(model, scope, direction, k)
        texts.append(capsys.readouterr().out + str(chosen.steps))
    for ours, theirs in zip(texts, run(codes, tmp_path), strict=True):
        assert lines(noise_as_zero(ours)) == lines(noise_as_zero(theirs))


def noise_as_zero(text):
    """Leave out the path if a redundant term left: its deviance is rounding, which sets the notation."""
    return re.split(r"\n +Step Df", text)[0] if re.search(r"\n\d+ +- .*\)  0 ", text) else text


def tokens(text):
    text = re.sub(r"(\d\.\d+?)0+\b", r"\1", re.sub("-{3,}", "", text))
    return text.replace("-0.0 ", "0.0 ").split()


def test_report_is_that_of_olsrr(tmp_path):
    rng = np.random.default_rng(5)
    codes, texts = [], []
    for direction in ["forward", "backward", "both"] * 4:
        frame = random_frame(rng)
        frame["y"] = frame.y / frame.y.std() + frame.a + 5
        model, code = fitted(frame, [*map(str, rng.permutation(MAIN[:4])), "u", "w"])
        codes.append(f"{code} print(olsrr::ols_step_{direction}_p(m))")
        texts.append(str(lf.step_p(model, direction).steps))
    for ours, theirs in zip(texts, run(codes, tmp_path), strict=True):
        assert tokens(ours) == tokens(theirs)
