import matplotlib.pyplot as plt
import pytest


@pytest.fixture(autouse=True)
def _no_screen_and_no_litter(tmp_path, monkeypatch):
    plt.switch_backend("agg")
    monkeypatch.chdir(tmp_path)
    with plt.rc_context({"figure.max_open_warning": 0, "savefig.dpi": 40}):
        yield
    plt.close("all")
