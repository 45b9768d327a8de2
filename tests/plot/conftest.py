import matplotlib
import pytest
from matplotlib import pyplot

matplotlib.use("agg")


@pytest.fixture(autouse=True)
def _closes_figures_and_keeps_the_style(monkeypatch):
    monkeypatch.setattr(pyplot, "show", lambda: pytest.fail("a figure called show()"))
    before = dict(matplotlib.rcParams)
    yield
    pyplot.close("all")
    assert dict(matplotlib.rcParams) == before
