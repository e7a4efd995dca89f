"""A pytest plugin that makes scikit-learn's own tests take SwarmSearchCV for GridSearchCV."""

import pytest
import sklearn.model_selection

from swarm_search import SwarmSearchCV

FORBID_ADDITIONS = {
    "test_grid_search_cv_results": "cv_results_ also has generation, n_splits_run and engine",
    "test_custom_run_search": "a fitted search also has history_ and the like",
}


def pytest_configure():
    # Not on import: this project's own run imports every file here, and needs the real class.
    sklearn.model_selection.GridSearchCV = SwarmSearchCV


def pytest_collection_modifyitems(items):
    assert all(item.module.GridSearchCV is SwarmSearchCV for item in items)
    # The halving searches are slow, and have nothing to do with the swap.
    items[:] = [item for item in items if "Halving" not in item.name]
    for item in items:
        if item.name in FORBID_ADDITIONS:
            reason = FORBID_ADDITIONS[item.name]
            item.add_marker(pytest.mark.xfail(reason=reason, raises=AssertionError, strict=True))
