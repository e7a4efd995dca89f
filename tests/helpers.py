"""Instant estimators with known scores, and comparisons of searches."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from functools import wraps
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV

from swarm_search import Real, SwarmSearchCV
from swarm_search._cache import Cache
from swarm_search._evaluation import plan
from swarm_search._records import Fold, FoldData
from swarm_search._shortcuts import SHORTCUTS
from swarm_search._shortcuts.base import FoldContext, Policy

IRIS = load_iris(return_X_y=True)
ROWS = np.arange(30.0)[:, None]
PLANE = {"x": Real(0, 1), "y": Real(0, 1)}


class Bowl(BaseEstimator):
    """Best at x=0.3, y=0.7 and kind "b", with noise that depends on the fold.

    Its own settings lie outside ``PLANE``, so they give a search no start.
    Each fit appends a line to the file ``log``. ``fault`` says what else it does.
    """

    def __init__(self, x=1.5, y=0.7, kind="b", noise=0.01, shift=0.0, fault=None, log=None):
        self.x, self.y, self.kind = x, y, kind
        self.noise, self.shift, self.fault, self.log = noise, shift, fault, log

    def fit(self, X, y=None):
        if self.log:
            with open(self.log, "a") as file:
                file.write(f"{os.getpid()} {self.x} {self.y} {self.kind} {int(np.sum(X))}\n")
        if self.fault == "raise":
            raise ValueError("as asked")
        if self.fault == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        if isinstance(self.fault, float):
            time.sleep(self.fault)
        elif callable(self.fault):
            self.fault(self)
        self.fitted_ = True
        return self

    def score(self, X, y=None):
        fold = float(X[0][0])
        depth = -((self.x - 0.3) ** 2) - (self.y - 0.7) ** 2 - 0.2 * (self.kind != "b")
        wobble = np.sin(fold) + np.sin(fold + 40 * self.x * self.y)
        return depth + self.noise * wobble + self.shift


def interrupted_before_any_result():
    def interrupt(model):
        raise KeyboardInterrupt

    search = SwarmSearchCV(Bowl(fault=interrupt), PLANE)
    with pytest.raises(KeyboardInterrupt):
        search.fit(ROWS)
    return search


def logged(path):
    """The fits in a log, each as [pid, x, y, kind, fold]."""
    path = Path(path)
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def make_shortcuts_eager(monkeypatch):
    """Use them however small the search."""
    monkeypatch.setattr(plan, "LOADING", -np.inf)
    monkeypatch.setattr(plan, "COMPILING", -np.inf)
    for shortcut in SHORTCUTS:
        monkeypatch.setattr(type(shortcut), "pays", lambda self, workload: True)


def context_for(
    model,
    X,
    y,
    X_test,
    weights=None,
    working_bytes=1e8,
    is_compiled=True,
    is_seeded=True,
    whole=False,
):
    data = FoldData(X, y, X_test, y[: np.shape(X_test)[0]], None, None)
    return FoldContext(
        estimator=model,
        fit_params={} if weights is None else {"sample_weight": weights},
        load=lambda: data,
        data_key=None,
        cache=Cache(0, working_bytes),
        n_splits=1,
        policy=Policy(exact_only=False, is_whole_grid=whole),
        is_seeded=is_seeded,
        scorer_sees_model=False,
        is_compiled=is_compiled,
        is_cancelled=lambda: False,
        warnings={},
    )


def by_shortcut(shortcut, model, *data, **options):
    """The shortcut's prediction for ``model``. It raises whatever the shortcut does."""
    settings = model.get_params(deep=False)
    shortcut.accept(model, settings)
    return shortcut.fit([settings], context_for(model, *data, **options))(settings)


def count_fits(monkeypatch, kind):
    """A list that gets the parameters of each fit of this class."""
    fits, fit = [], kind.fit

    @wraps(fit)
    def counted(self, *args, **kwargs):
        fits.append(self.get_params())
        return fit(self, *args, **kwargs)

    monkeypatch.setattr(kind, "fit", counted)
    return fits


def both(model, grid, X, y=None, fit_params=None, **shared):
    """Our search and scikit-learn's, fitted."""
    searches = SwarmSearchCV(model, grid, **shared), GridSearchCV(model, grid, **shared)
    return [search.fit(X, y, **(fit_params or {})) for search in searches]


def run_script(script, *arguments, **environment):
    """What a new Python process prints. It must end well."""
    finished = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)],
        cwd=Path(__file__).parents[1],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert finished.returncode == 0, finished.stderr[-4000:]
    return finished.stdout + finished.stderr


def folds_of(cv, y, groups=None):
    return [Fold(i, *rows) for i, rows in enumerate(cv.split(y, y, groups))]


def split_scores(search, metric="score"):
    results = search.cv_results_
    return np.array([results[f"split{i}_test_{metric}"] for i in range(search.n_splits_)]).T


def assert_same_results(a, b, ignoring=None):
    """Everything in ``b``'s table but the times is the same in ``a``'s."""
    assert list(map(repr, a.cv_results_["params"])) == list(map(repr, b.cv_results_["params"]))
    for name, column in b.cv_results_.items():
        if not name.endswith("_time") and not name.startswith("param") and name != ignoring:
            assert_array_equal(a.cv_results_[name], column, err_msg=name)
    assert getattr(a, "best_index_", None) == getattr(b, "best_index_", None)
