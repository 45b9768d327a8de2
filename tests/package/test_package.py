"""The public names, and what importing them loads."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import leapfit as lf


def run(*arguments):
    return subprocess.check_output([sys.executable, *arguments], text=True).strip()


def test_type_checkers_and_dir_see_the_same_names():
    tree = ast.parse(Path(lf.__file__).with_suffix(".pyi").read_text())
    typed = {name.asname for name in ast.walk(tree) if isinstance(name, ast.alias) and name.asname}
    assert typed == {name for name in dir(lf) if not name.startswith("_")}
    assert typed - set(lf.__all__) == set(lf._SUBMODULES)


@pytest.mark.parametrize("name", [*lf.__all__, *lf._SUBMODULES])
def test_a_public_name_has_a_docstring(name):
    assert getattr(lf, name).__doc__


def test_an_unknown_name_is_an_attribute_error():
    with pytest.raises(AttributeError, match="olss"):
        _ = lf.olss


def test_help_and_star_import_need_no_extra():
    hide = "import sys; sys.modules.update(matplotlib=None, sklearn=None, dask=None)"
    assert "best_subsets" in run("-c", f"{hide}; from leapfit import *; import leapfit; help(leapfit)")


def test_the_typed_script_runs(monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "Agg")
    assert "Coefficients:" in run(Path(__file__).with_name("user_script.py"))
