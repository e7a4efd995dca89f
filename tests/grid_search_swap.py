"""A pytest plugin that makes scikit-learn's own tests take SwarmSearchCV for GridSearchCV."""

import sklearn.model_selection

from swarm_search import SwarmSearchCV


def pytest_configure():
    # Not on import: this project's own run imports every file here, and needs the real class.
    sklearn.model_selection.GridSearchCV = SwarmSearchCV


def pytest_collection_modifyitems(items):
    assert all(item.module.GridSearchCV is SwarmSearchCV for item in items)
    # The halving searches are slow, and have nothing to do with the swap.
    items[:] = [item for item in items if "Halving" not in item.name]
