"""Whole grids, drawn at random, against ``GridSearchCV``.

A long run: ``pytest tests/test_fuzz.py --fuzz=400 -rP``, which also prints the counts.
"""

import random
from collections import Counter

import numpy as np
import pytest
from hypothesis import Phase, given, seed, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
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


def compare(family, case):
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
        if is_exact and "_train_" in name:  # a row's distance from itself may round otherwise
            assert_allclose(column, expected, rtol=1e-12, atol=1e-12, err_msg=name)
        elif is_exact:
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
