"""Many small R expressions in one run of Rscript."""

import json
import math
import os
import shutil
import subprocess

import pytest

needs_r = pytest.mark.skipif(shutil.which("Rscript") is None, reason="R is not on PATH")
_SEPARATOR = "=== next case ==="


def literal(value):
    """R code for a value. Floats go as hexadecimal, so that no digit is lost."""
    if isinstance(value, str):
        return json.dumps(value, ensure_ascii=False)
    if isinstance(value, dict):
        columns = ", ".join(f"{literal(name)} = {literal(list(column))}" for name, column in value.items())
        return f"data.frame({columns}, check.names = FALSE)"
    if isinstance(value, list | tuple):
        return f"c({', '.join(map(literal, value))})"
    if value is None:
        return "NA_real_"
    value = float(value)
    return value.hex() if math.isfinite(value) else {"nan": "NaN", "inf": "Inf", "-inf": "-Inf"}[str(value)]


def run(cases, folder, setup=""):
    """What R prints for each piece of code."""
    script = folder / "cases.R"
    body = "".join(f'{case}\ncat("{_SEPARATOR}")\n' for case in cases)
    script.write_text(f"options(useFancyQuotes = FALSE, warn = -1)\n{setup}\n{body}", encoding="utf-8")
    done = subprocess.run(
        ["Rscript", "--vanilla", script],
        capture_output=True,
        encoding="utf-8",
        env=os.environ | {"LC_ALL": "C.UTF-8"},
        timeout=120,
    )
    if "there is no package called" in done.stderr:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    return done.stdout.split(_SEPARATOR)[:-1]
