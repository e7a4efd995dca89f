"""Keeps the fits of a search from tools that record every fit, such as MLflow's autolog.

They know only scikit-learn's own searches, but they look away during ``cross_validate``. So the
search runs inside a call of that, and the one fit that they record is the winner's refit.
"""

from collections.abc import Callable, Iterator

from sklearn import model_selection
from sklearn.dummy import DummyRegressor


def is_every_fit_recorded() -> bool:
    """``GridSearchCV`` inherits its ``fit``, unless such a tool has wrapped it."""
    return "fit" in vars(model_selection.GridSearchCV)


def unrecorded(search: Callable[[], None]) -> None:
    def one_fold() -> Iterator[tuple[list[int], list[int]]]:
        search()  # the folds are listed before anything else, and in this thread
        yield [0, 1], [0, 1]

    if is_every_fit_recorded():
        model_selection.cross_validate(
            DummyRegressor(), [[0], [1]], [0, 1], cv=one_fold(), n_jobs=1
        )
    else:
        search()
