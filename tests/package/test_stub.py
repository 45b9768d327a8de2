import runpy
from pathlib import Path

import pytest

SCRIPT = Path(__file__).parents[2] / "cpp" / "bindings" / "make_stub.py"


def test_the_stub_of_the_core_is_up_to_date():
    pytest.importorskip("pybind11_stubgen")
    script = runpy.run_path(str(SCRIPT))
    assert script["STUB"].read_text() == script["stub"](), "run python cpp/bindings/make_stub.py"
