"""Random formulas and frames, fitted here and in live R. Set LEAPFIT_SEED to try other ones."""

import os
import re
import warnings
from collections import Counter
from difflib import unified_diff
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose

import leapfit as lf
from oracle.random_models import NOT_PREDICTED_ALIKE, random_case
from report.live_r import needs_r, run

N_CASES = 620


def sections(output):
    parts = (part.split("\n") for part in output.split("\n@")[1:])
    return {name: lines for name, *lines in parts}


def numbers(lines):
    return np.array([line.replace("NA", "nan") for line in lines if line], float)


def text(lines):
    """The lines without the call, in which R names its own variables, and without trailing space."""
    joined = "\n".join(line.rstrip() for line in lines)
    return re.sub(r"Call:(\n.+)+", "", joined).strip("\n")


def assert_close(found, lines, unit, name):
    """Equal to R's numbers, within a small part of `unit`, the size that makes a difference matter."""
    found, unit = np.asarray(found, float), np.asarray(unit, float)
    expected = numbers(lines).reshape(found.shape, order="F")
    assert_allclose(found / unit, expected / unit, rtol=1e-7, atol=1e-7, err_msg=name)


def compare(case, r):
    """Assert that the results agree, and say how far they could be compared."""
    try:
        m = lf.lm(case.formula, case.data, **case.arguments)
    except ValueError:
        if "error" in r:
            return "refused by both"
        raise
    assert "error" not in r, r["error"]
    assert m.terms == list(filter(None, r["terms"]))
    assert list(m.coef.index) == list(filter(None, r["names"]))
    assert list(m.residuals.index) == list(numbers(r["rows"]))
    x = m.model_matrix().to_numpy()
    sizes = np.abs(x).max(axis=0)
    if numbers(r["matrix"]).reshape(x.shape, order="F")[:, sizes == 0].any() and ".L" in "".join(r["names"]):
        return "R's polynomial contrasts have rounding error in place of 0"
    assert_close(x, r["matrix"], 1e-4 * np.where(sizes, sizes, 1e-200), "model matrix")
    if m.fit.r_would_drop.any():
        return "R drops a column that the data determine"
    assert list(m.aliased) == list(np.isnan(numbers(r["coef"])))
    assert_close(m.fitted, r["fitted"], m.response.abs().max(), "fitted")
    if "summary" not in r or m.summary().perfect_fit:
        return "no error to estimate"
    errors = m.std_err.to_numpy()
    assert_close(m.coef, r["coef"], errors, "coef")
    assert_close(m.confint(), r["confint"], errors[:, None], "confint")
    assert_close(m.vcov(), r["vcov"], np.outer(errors, errors), "vcov")
    assert_close([m.sigma, m.aic, m.bic, *m.extract_aic()], r["scalars"], [m.sigma, 1, 1, 1, 1], "scalars")
    assert_close(m.hatvalues(), r["hat"], 1, "hat")
    if m.df_residual > 1 and m.hatvalues().max() < 1 - 1e-6:
        assert_close(m.rstudent(), r["rstudent"], 1, "rstudent")
        assert_close(m.cooks_distance(), r["cooks"], 1, "cooks")
    new = case.data.loc[m.residuals.index[[2, 0, 1]]]
    predicted = m.predict(new, interval="prediction", weights=1)
    assert_allclose(predicted["fit"], m.fitted[new.index], atol=1e-7 * m.response.abs().max())
    if "predict" in r and not any(call in case.formula for call in NOT_PREDICTED_ALIKE):
        assert_close(predicted, r["predict"], predicted.abs().max(axis=None), "predict")
    lists_a_zero_residual = m.df_residual <= 5 and m.residuals.abs().min() < 1e-9 * m.residuals.abs().max()
    if lists_a_zero_residual or m.t_values.abs().min() < 1e-9 or m.effects.abs().min() < 1e-9 * m.sigma:
        return "the text shows rounding error"
    for name, result in ("summary", m.summary()), ("anova", lf.anova(m)):
        found, expected = text(str(result).split("\n")), text(r[name])
        if found != expected:
            raise AssertionError("\n".join(unified_diff(expected.split("\n"), found.split("\n"), "R", n=0)))
    return "in full"


@needs_r
def test_random_models_match_r(tmp_path):
    rng = np.random.default_rng(int(os.environ.get("LEAPFIT_SEED", "0")))
    cases = [random_case(rng) for _ in range(N_CASES)]
    outputs = run(
        [case.r_code() for case in cases], tmp_path, Path(__file__).with_name("describe.R").read_text()
    )
    outcomes, failures = Counter(), []
    for number, (case, output) in enumerate(zip(cases, outputs, strict=True)):
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "the response .* is also a term")
                outcomes[compare(case, sections(output))] += 1
        except Exception as error:
            failures.append(
                f"case {number}: {case.formula} {case.arguments}\n{type(error).__name__}: {error!s:.2000}"
            )
    print(outcomes)  # shown by pytest -s
    assert not failures, f"{len(failures)} differ:\n" + "\n\n".join(failures[:20])
    assert outcomes["in full"] >= 500, outcomes
