"""What a search shows while it runs."""

import re
import sys

import numpy as np
import pytest
from sklearn.callback import ProgressBar
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from swarm_search import Real, SwarmSearchCV
from tests.helpers import IRIS, PLANE, ROWS, Bowl

X, y = IRIS


@pytest.mark.filterwarnings("ignore:.*does not support callbacks")
@pytest.mark.parametrize(("model", "name"), [(RidgeClassifier(), "alpha"), (SVC(), "C")])
def test_a_progress_bar_advances_and_ends_full(capsys, eager_shortcuts, model, name):
    ended = []

    class Watched(ProgressBar):
        def on_fit_task_end(self, estimator, context):
            ended.append(context.task_name)
            super().on_fit_task_end(estimator, context)

    search = SwarmSearchCV(model, {name: Real(0.01, 1)}, n_candidates=15)
    n_fits = search.set_callbacks(Watched()).fit(*IRIS).history_["n_fits"][-1]
    assert ended == ["candidate-split-evaluation"] * n_fits + [
        "search",
        "refit-with-best-params",
        "fit",
    ]
    assert set(re.findall(r"\d+%", capsys.readouterr().out)) == {"100%"}


def test_a_log_gets_a_few_whole_lines(capsys):
    search = SwarmSearchCV(Bowl(), PLANE, n_candidates=40, verbose=1, random_state=0).fit(ROWS)
    out = capsys.readouterr().out
    assert re.search(r"1/40 candidates, \S+ elapsed, up to \S+ left; fit 1, best about .*x=", out)
    assert f"done; best score {search.best_score_:.6g} (x=" in out.splitlines()[-1]
    assert out.splitlines()[-1].startswith("40/40 candidates, ")
    assert out.replace("\n", "").isprintable() and out.count("\n") < 25


def test_a_terminal_gets_a_bar_that_moves_with_each_fit(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    SwarmSearchCV(Bowl(fault=0.06), {"kind": ["a\x1b", "b"]}, cv=3, verbose=1).fit(ROWS)
    out = capsys.readouterr().out
    assert re.findall(r"\r\d/2 \|.*?fit (\d), best", out)[:6] == [*"123456"]
    assert r"(kind=a\x1b)" in out and "\x1b" not in out and out.endswith("(kind=b)\n")


@pytest.mark.parametrize("verbose", [2, 3])
@pytest.mark.parametrize("scoring", [None, ["r2", "neg_max_error"]])
def test_each_fit_is_printed_as_by_grid_search(capsys, verbose, scoring):
    def lines(search):
        search(Ridge(), {"alpha": [1, 2]}, verbose=verbose, scoring=scoring, refit=False).fit(X, y)
        return [line[:-6] for line in capsys.readouterr().out.splitlines() if "[CV" in line]

    assert lines(SwarmSearchCV) == lines(GridSearchCV)


def test_the_users_text_stays_text_in_the_log(capsys):
    SwarmSearchCV(Bowl(), {"kind": ["a\nb\x1b[2J"]}, verbose=2).fit(ROWS)
    assert capsys.readouterr().out.count(r"kind=a\nb\x1b[2J;") == 5


def test_a_candidate_that_leads_the_start_on_its_fold_is_shown(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    search = SwarmSearchCV(Bowl(fault=0.06), PLANE, start_from={}, n_candidates=3, cv=2, verbose=1)
    search.fit(np.zeros((4000, 1)))
    assert re.search(r"fit 3, best about \S+ \(x=", capsys.readouterr().out)
