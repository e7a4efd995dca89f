"""Whatever a shortcut cannot do as the estimator would, the estimator does."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes
from sklearn.ensemble import (
    GradientBoostingRegressor,
    HistGradientBoostingRegressor,
    RandomForestRegressor,
)
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR

from swarm_search import SwarmSearchCV
from tests.helpers import assert_same_results, both, split_scores

pytestmark = [pytest.mark.usefixtures("eager_shortcuts"), pytest.mark.filterwarnings("ignore")]
X, y = load_diabetes(return_X_y=True, as_frame=True)
FOREST = RandomForestRegressor(3, random_state=0)


def compared(model, grid, y=y, **shared):
    ours, theirs = (
        search(model, grid, cv=3, **shared).fit(X, y) for search in (SwarmSearchCV, GridSearchCV)
    )
    assert_allclose(split_scores(ours), split_scores(theirs), rtol=1e-3)
    assert ours.best_index_ == theirs.best_index_
    return ours.cv_results_["engine"].tolist()


def demanding_metric(truth, guess):
    """Needs a Series of integers, and writes in it."""
    loss = np.abs(truth.values - guess).mean() + np.bincount(truth)[0] + truth.index[0]
    truth //= 2
    return -loss


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (SVR(), {"C": [1, 10, 100]}),
        (FOREST, {"max_depth": [1, 2, 3]}),
        (KNeighborsRegressor(), {"n_neighbors": range(1, 13)}),
    ],
)
def test_a_metric_gets_its_own_copy_of_the_targets_as_given(model, grid):
    shared = {"scoring": make_scorer(demanding_metric), "return_train_score": True}
    assert "fast" in compared(model, grid, y.astype(int), **shared)


def test_a_candidate_whose_predictions_overflow_fails_alone():
    transformer = make_pipeline(StandardScaler(), FunctionTransformer(np.arcsinh, np.sinh))
    boosting = GradientBoostingRegressor(n_estimators=20, max_depth=1)
    model = TransformedTargetRegressor(boosting, transformer=transformer)
    engines = compared(model, {"regressor__learning_rate": [0.01, 0.1, 5]})
    assert engines == ["fast", "fast", "estimator"]


@pytest.mark.parametrize("odd", [{"max_depth": [10**20]}, {"n_jobs": [0]}])
def test_odd_values_end_as_in_grid_search(odd):
    assert compared(FOREST, [odd, {"max_depth": [1, 3]}])[:2] == ["estimator", "fast"]


def test_a_target_transformer_that_writes_in_place_harms_no_other_fit():
    inner = TransformedTargetRegressor(SVR(), transformer=StandardScaler(copy=False))
    grid = {"transformedtargetregressor__regressor__kernel": ["rbf", "linear", "poly"]}
    assert "fast" in compared(make_pipeline(StandardScaler(), inner), grid, y.to_numpy(copy=True))


def test_nan_is_seen_even_if_scikit_learn_is_told_not_to_look():
    holed = X.mask(np.random.default_rng(0).random(X.shape) < 0.2)
    with config_context(assume_finite=True):
        assert_same_results(*both(FOREST, {"max_depth": [1, 8]}, holed, y))


@pytest.mark.parametrize(
    "container", [pa.table, partial(pa.Table.to_pandas, types_mapper=pd.ArrowDtype)]
)
def test_arrow_categories_are_not_read_as_numbers(container):
    codes = np.arange(300) * 7 % 10
    table = container(pa.table({"kind": pa.array(codes).dictionary_encode()}))
    model = HistGradientBoostingRegressor(max_iter=3, max_depth=1, max_features=0.9)
    assert_same_results(*both(model, {"learning_rate": [0.1, 1]}, table, codes % 2, cv=2))


@pytest.mark.parametrize(
    "model",
    [
        GradientBoostingRegressor(n_estimators=9, random_state=0),
        HistGradientBoostingRegressor(max_iter=9),
        FOREST,
    ],
)
def test_a_seeded_ensemble_has_grid_searchs_table_whatever_its_ties(model):
    assert_same_results(
        *both(model, {"max_depth": [3, 9], "min_samples_leaf": [1, 3]}, X, np.log(y), cv=2)
    )
