"""When one large fold may stand for all."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
)

from swarm_search import SwarmSearchCV
from swarm_search._folds import are_alike
from tests.helpers import folds_of

N = 12_000
RNG, POSITION = np.random.default_rng(0), np.linspace(0, 1, N)
STEADY, DRIFTING = RNG.random(N) < 0.3, RNG.random(N) < 0.1 + 0.4 * POSITION
SHUFFLED = [KFold(5, shuffle=True, random_state=0), ShuffleSplit(3, test_size=0.2, random_state=0)]
IN_ORDER = [KFold(5), StratifiedKFold(5), TimeSeriesSplit(5)]


@given(st.integers(0, 2**32 - 1), st.sampled_from(SHUFFLED + IN_ORDER), st.integers(2, 50))
def test_rows_in_no_order_give_folds_that_are_alike(seed, cv, n_classes):
    y = np.random.default_rng(seed).integers(n_classes, size=N)
    assert are_alike(folds_of(cv, y), y)


@pytest.mark.parametrize("cv", SHUFFLED + IN_ORDER)
@pytest.mark.parametrize(
    "written", [np.array, list, pd.Series, pd.DataFrame, lambda y: np.where(y, "late", "on time")]
)
def test_a_drift_matters_unless_the_folds_are_shuffled(cv, written):
    assert are_alike(folds_of(cv, DRIFTING), written(DRIFTING)) == (cv in SHUFFLED)


def test_stratified_folds_undo_a_sorting_by_class():
    y = np.sort(STEADY)
    assert are_alike(folds_of(StratifiedKFold(5), y), y)
    assert not are_alike(folds_of(KFold(5), y), y)


def test_a_few_groups_that_differ():
    groups = RNG.integers(5, size=N)
    folds, noise = folds_of(GroupKFold(5), STEADY, groups), RNG.normal(size=N)
    assert are_alike(folds, noise) and not are_alike(folds, noise + groups / 4)


@pytest.mark.parametrize("y", [None, sparse.eye_array(N, 2), [[0]] + [[0, 1]] * (N - 1), [{}] * N])
def test_a_target_with_no_order_shows_no_drift(y):
    assert are_alike(folds_of(KFold(5), STEADY), y)


@pytest.mark.parametrize("seed", range(4))
def test_a_search_finds_what_suits_all_folds_where_each_wants_something_else(seed):
    rng = np.random.default_rng(0)
    X, slope = rng.normal(size=(N, 1)), np.repeat([2, -1, 3, -1.5, 2.5], N // 5)
    y = slope * X[:, 0] + 2 * POSITION + rng.normal(size=N)
    grid, scoring = {"alpha": np.geomspace(100, 100_000, 40)}, "neg_mean_squared_error"
    truth = GridSearchCV(Ridge(), grid, scoring=scoring).fit(X, y)
    search = SwarmSearchCV(Ridge(), grid, scoring=scoring, n_candidates=20, random_state=seed)
    assert search.fit(X, y).best_score_ > truth.best_score_ - 0.05
