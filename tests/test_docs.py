"""The code in the README, the docs and the examples runs, and the docs hold together."""

import inspect
import re
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

import swarm_search
from swarm_search import plot
from swarm_search._evaluation import plan
from tests.helpers import assert_same_results, both

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])
# That one spends a long time in GridSearchCV. CI runs it from the built wheel.
EXAMPLES = sorted(set(ROOT.glob("examples/*.py")) - {ROOT / "examples/tune_forest.py"})


def code_in(page):
    return "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings}


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if code_in(page)], ids=lambda p: p.name)
def test_the_code_of_a_page_runs(page, elsewhere):
    exec(compile(code_in(page), page.name, "exec"), {"__name__": "__main__"})


@pytest.mark.filterwarnings("error::sklearn.exceptions.FitFailedWarning")
@pytest.mark.parametrize("script", EXAMPLES, ids=lambda path: path.name)
def test_an_example_runs(script, elsewhere, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, np.ndarray.tolist])
def test_the_example_of_a_shortcut_gives_grid_searchs_table(container, monkeypatch):
    names = {}
    exec(code_in(ROOT / "docs/architecture.md"), names)
    monkeypatch.setattr(plan, "SHORTCUTS", [names["Smoothing"]()])
    X, y = load_wine(return_X_y=True)
    ours, theirs = both(GaussianNB(), {"var_smoothing": [1, 1e-9, 1e-3]}, container(X), y)
    assert_same_results(ours, theirs)
    assert set(ours.cv_results_["engine"]) == {"fast"}


def test_links_lead_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors_in(target), (page.name, path, anchor)


def test_the_api_page_names_every_parameter():
    words = set(re.findall(r"\w+", (ROOT / "docs/api.md").read_text("utf-8")))
    public = {name: getattr(swarm_search, name) for name in swarm_search.__all__}
    public |= {name: getattr(plot, name).from_search for name in plot.__all__}
    for name, function in public.items():
        assert {name, *inspect.signature(function).parameters} <= words
