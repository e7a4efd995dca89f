"""A shortcut that is wrong, or that raises, changes no result."""

import numpy as np
import pytest
from sklearn.datasets import load_wine
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from swarm_search import Real, SwarmSearchCV
from swarm_search._shortcuts.svm import SupportVectors
from tests.helpers import IRIS, assert_same_results, both

pytestmark = pytest.mark.usefixtures("eager_shortcuts")
X, y = scale(load_wine().data), load_wine().target


def change_fit(monkeypatch, kind, name, change):
    """As a later release of scikit-learn might."""
    fit = kind.fit

    def changed(self, *args, **kwargs):
        setattr(self, name, change(getattr(self, name)))
        return fit(self, *args, **kwargs)

    monkeypatch.setattr(kind, "fit", changed)


@pytest.mark.broken_shortcut
@pytest.mark.parametrize(
    ("model", "grid", "name", "change"),
    [
        (SVC(), {"gamma": [0.001, 0.01, 0.1]}, "gamma", lambda gamma: 30 * gamma),
        (
            RandomForestClassifier(5, random_state=0),
            {"max_depth": [1, 4]},
            "max_features",
            lambda _: 1,
        ),
        (KNeighborsClassifier(), {"n_neighbors": [3, 9]}, "weights", lambda _: "distance"),
    ],
)
def test_a_change_in_the_estimator_is_noticed(monkeypatch, model, grid, name, change):
    change_fit(monkeypatch, type(model), name, change)
    with pytest.warns(RuntimeWarning, match="does not bear out") as caught:
        ours, theirs = both(model, grid, X, y)
    assert len(caught) == 1 and "fast" not in ours.cv_results_["engine"]
    assert_same_results(ours, theirs)


@pytest.mark.broken_shortcut
def test_a_change_far_beyond_the_noise_of_seeds_is_noticed(monkeypatch):
    change_fit(monkeypatch, GradientBoostingClassifier, "learning_rate", lambda rate: rate / 20)
    model, space = GradientBoostingClassifier(n_estimators=9), {"learning_rate": Real(0.2, 0.5)}
    search = SwarmSearchCV(model, space, n_candidates=3, cv=2, random_state=0)
    with pytest.warns(RuntimeWarning, match="does not bear out"):
        assert "fast" not in search.fit(X, y).cv_results_["engine"]


@pytest.mark.broken_shortcut
def test_a_bug_in_a_shortcut_warns_once(monkeypatch):
    monkeypatch.setattr(SupportVectors, "fit", lambda *args: len(1))
    with pytest.warns(RuntimeWarning, match="(?s)raised an error.*TypeError") as caught:
        ours, theirs = both(SVC(), {"C": [1, 2, 3]}, X, y)
    assert len(caught) == 1
    assert_same_results(ours, theirs)


def test_the_reason_for_declining_is_shown(capsys):
    SwarmSearchCV(SVC(max_iter=9999), {"C": [1, 2]}, verbose=1).fit(X, y)
    assert "because it cannot do max_iter=9999; the default would do." in capsys.readouterr().out


@pytest.mark.parametrize(
    "settings",
    [
        {"refit": lambda results: int(np.argmin(results["std_test_score"]))},
        {"refit": False, "scoring": ["accuracy", "f1_macro"]},
    ],
)
def test_only_exact_shortcuts_serve_where_any_score_may_decide(settings):
    bounded = SwarmSearchCV(SVC(), {"C": [1, 2]}, **settings).fit(*IRIS)
    exact = SwarmSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 3]}, **settings).fit(X, y)
    assert "fast" not in bounded.cv_results_["engine"] and "fast" in exact.cv_results_["engine"]
