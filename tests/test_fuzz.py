"""Whole grids, drawn at random, against ``GridSearchCV``.

A long run: ``pytest tests/test_fuzz.py --fuzz=400 -rP``, which also prints the counts.
"""

import random
import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV

from swarm_search import SwarmSearchCV
from tests.fuzzing import FAMILIES, draw

BOUNDED = {"svc", "svr"}  # every other family's table is GridSearchCV's to the last digit


def outcome(kind, case, **own):
    search = kind(case.model, case.grid, **case.settings, **own)
    try:
        return search.fit(case.X, case.y, **case.fit_params)
    except Exception as error:
        return error


def would_hang(case):
    """libsvm takes hours over a few of the grids, and cannot be interrupted."""
    limits = {name: 300_000 for name in case.model.get_params() if name.endswith("max_iter")}
    with warnings.catch_warnings(record=True, action="always") as caught:
        outcome(GridSearchCV, replace(case, model=clone(case.model).set_params(**limits)))
    return any(warning.category is ConvergenceWarning for warning in caught)


def compare(family, case):
    if family in BOUNDED and would_hang(case):
        return "too slow to run"
    ours, theirs = outcome(SwarmSearchCV, case, n_candidates=999), outcome(GridSearchCV, case)
    if isinstance(theirs, Exception):
        assert type(ours) is type(theirs), (ours, theirs)
        return "raised alike"
    if isinstance(ours, Exception):
        raise ours
    winner = getattr(theirs, "best_index_", None)
    assert getattr(ours, "best_index_", None) == winner
    is_exact = family not in BOUNDED or not hasattr(theirs, "best_score_")
    for name, expected in theirs.cv_results_.items():
        if "_test_" not in name and "_train_" not in name:
            continue
        column = ours.cv_results_[name]
        if name.startswith("rank"):  # there, a NaN ties with a score below -1e16
            has_mean = ~np.isnan(theirs.cv_results_[name.replace("rank", "mean")])
            column, expected = column * has_mean, expected * has_mean
        if is_exact:
            assert_array_equal(column, expected, err_msg=name)
        elif not name.startswith("rank"):
            assert_array_equal(column[winner], expected[winner], err_msg=name)
        if name.startswith("mean"):
            assert column == pytest.approx(expected, rel=0.005, abs=0.005, nan_ok=True), name
    return "by a shortcut" if np.any(ours.cv_results_["engine"] == "fast") else "by the estimator"


@pytest.mark.filterwarnings("ignore", "error:.*shortcut for")
@pytest.mark.parametrize("family", FAMILIES)
def test_a_whole_grid_has_grid_searchs_winner_and_table(family, request, eager_shortcuts):
    counts, offset = Counter(), request.config.getoption("--fuzz-seed")

    @seed(offset)
    @settings(max_examples=request.config.getoption("--fuzz"), phases=[Phase.generate])
    @given(number=st.integers(0, 2**32))
    def one_grid(number):
        counts[compare(family, draw(family, random.Random(f"{family} {number}")))] += 1

    one_grid()
    print(family, counts.total(), dict(counts))
    assert counts["by a shortcut"], "no shortcut was put to the test"


@pytest.mark.filterwarnings("ignore", "error:.*shortcut for")
@pytest.mark.parametrize(
    ("family", "number"),
    [("svc", 5151), ("svr", 5028), ("neighbours", 5087), ("lightgbm", 24691), ("catboost", 5017)],
)
def test_a_grid_that_is_hard_to_get_right(family, number, eager_shortcuts):
    if family not in FAMILIES:
        pytest.skip(f"{family} is not installed")
    compare(family, draw(family, random.Random(f"{family} {number}")))
