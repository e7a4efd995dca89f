"""The shortcut for linear models, to the last digit."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_regression
from sklearn.linear_model import ElasticNet, Lasso, Ridge

from tests.helpers import assert_same_results, both


@pytest.mark.parametrize("container", [np.array, np.asfortranarray, pd.DataFrame])
@pytest.mark.parametrize("model", [Ridge(), Lasso(), ElasticNet(l1_ratio=0.2, positive=True)])
def test_the_table_is_grid_searchs(model, container):
    X, y = make_regression(333, 17, noise=30, bias=9, random_state=0)
    grid = {"alpha": [1, 0.01, 30], "fit_intercept": [True, False]}
    ours, theirs = both(model, grid, container(X + 3), y, return_train_score=True)
    assert set(ours.cv_results_["engine"]) == {"fast"}
    assert_same_results(ours, theirs)
