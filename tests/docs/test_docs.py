"""The manual's code runs, its links lead somewhere, and the API reference is current."""

import re
import runpy
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = sorted(ROOT.glob("docs/examples/[!_]*.py"))


def blocks(page):
    """Each block of Python, after enough blank lines that a traceback shows the page's line numbers."""
    text = page.read_text(encoding="utf-8")
    for block in re.finditer(r"(?ms)^```python\n(.*?)^```", text):
        yield "\n" * text.count("\n", 0, block.start(1)) + block[1]


@pytest.mark.parametrize("page", [page for page in PAGES if any(blocks(page))], ids=lambda page: page.name)
def test_the_code_of_a_page_runs_from_top_to_bottom(page):
    names = {"__name__": "__main__"}
    for block in blocks(page):
        exec(compile(block, page, "exec"), names)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+)(?:#[^)]*)?\)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example_prints_and_saves_its_figures(example, tmp_path, monkeypatch, capsys):
    monkeypatch.syspath_prepend(example.parent)
    monkeypatch.setattr(sys, "argv", [str(example), str(tmp_path)])
    runpy.run_path(str(example), run_name="__main__")
    assert capsys.readouterr().out
    assert any(tmp_path.glob("*.png")) == ("show_or_save" in example.read_text(encoding="utf-8"))


def test_the_api_reference_is_current():
    reference = runpy.run_path(str(ROOT / "docs/make_api.py"))["reference"]()
    assert (ROOT / "docs/api.md").read_text(encoding="utf-8") == reference, "run python docs/make_api.py"
