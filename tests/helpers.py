"""Instant estimators with known scores, and comparisons of searches."""

import os
import signal
import time
from pathlib import Path

import numpy as np
from numpy.testing import assert_array_equal
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris

from swarm_search import Real
from swarm_search._engine import SPECIALISTS
from swarm_search.evaluation.job import Job
from swarm_search.evaluation.records import FoldData, Request

IRIS = load_iris(return_X_y=True)
ROWS = np.arange(30.0)[:, None]
PLANE = {"x": Real(0, 1), "y": Real(0, 1)}


class Bowl(BaseEstimator):
    """Best at x=0.3, y=0.7 and kind "b", with noise that depends on the fold.

    Each fit appends a line to the file ``log``. ``fault`` says what else it does.
    """

    def __init__(self, x=0.3, y=0.7, kind="b", noise=0.01, shift=0.0, fault=None, log=None):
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


def logged(path):
    """The fits in a log, each as [pid, x, y, kind, fold]."""
    path = Path(path)
    return [line.split() for line in path.read_text().splitlines()] if path.exists() else []


def by_engine(model, X, y, X_test, weights=None, working_bytes=1e8):
    """The engine's stand-in for ``model`` and its input, or None if the engine declines."""
    job = Job(model, X, y, {}, None, {}, "raise", False, 1, set(), working_bytes=working_bytes)
    job.is_whole_grid, data = True, FoldData(X, y, X_test, y[: len(X_test)], None)
    fit_params = {} if weights is None else {"sample_weight": weights}
    (specialist,) = (each for each in SPECIALISTS if each.covers(type(model)))
    try:
        fitted = specialist.fit(Request(model, {}, {}, fit_params, lambda: data, 0), job)
    except (TypeError, ValueError):
        return None
    return fitted and (fitted[0], fitted[1].X_test)


def split_scores(search, metric="score"):
    results = search.cv_results_
    return np.array([results[f"split{i}_test_{metric}"] for i in range(search.n_splits_)]).T


def assert_same_results(a, b):
    """Everything in ``b``'s table but the times is the same in ``a``'s."""
    assert list(map(repr, a.cv_results_["params"])) == list(map(repr, b.cv_results_["params"]))
    for name, column in b.cv_results_.items():
        if not name.endswith("_time") and not name.startswith("param"):
            assert_array_equal(a.cv_results_[name], column, err_msg=name)
    assert getattr(a, "best_index_", None) == getattr(b, "best_index_", None)
