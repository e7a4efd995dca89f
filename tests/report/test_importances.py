"""Shares of variance, on functions for which they can be worked out by hand."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.exceptions import FitFailedWarning, NotFittedError

from swarm_search import Integer, Real, SwarmSearchCV
from tests.helpers import ROWS

CUBE = dict.fromkeys("xyz", Real(0, 1))


class Formula(BaseEstimator):
    def __init__(self, formula=None, x=2.0, y=2.0, z=2.0, kind="a"):
        self.formula, self.x, self.y, self.z, self.kind = formula, x, y, z, kind

    def fit(self, X, y=None):
        self.value_ = self.formula(self)
        return self

    def score(self, X, y=None):
        return self.value_ + 0.01 * np.sin(X[0][0] + 1e3 * (self.x + self.y + self.z))


def shares_of(formula, space=CUBE, **settings):
    search = SwarmSearchCV(Formula(formula), space, **{"random_state": 0} | settings)
    return search.fit(ROWS).param_importances_


@pytest.mark.parametrize("n_candidates", ["auto", 300])
@pytest.mark.parametrize(
    ("formula", "space", "expected"),
    [
        # A term's variance goes by its weight squared: 9 to 1.
        (lambda m: 3 * m.x + m.y, CUBE, {"x": 0.9, "y": 0.1}),
        (lambda m: -((m.x - 0.5) ** 2) - 2 * (m.y - 0.5) ** 2, CUBE, {"y": 0.8, "x": 0.2}),
        (lambda m: 4 * (m.x - 0.5) * (m.y - 0.5), CUBE, {"x": 0.5, "y": 0.5}),
        # 1/4 for the choice, and 1/12 for the range.
        (
            lambda m: (m.kind == "b") + np.log10(m.x),
            {"x": stats.loguniform(1, 10), "kind": ["a", "b"], "z": Integer(1, 99)},
            {"kind": 0.75, "x": 0.25},
        ),
    ],
)
def test_shares_are_those_of_the_whole_space(formula, space, expected, n_candidates):
    shares = shares_of(formula, space, n_candidates=n_candidates)
    assert shares == pytest.approx(expected | {"z": 0}, abs=0.07) and shares["z"] < 0.01
    assert [*shares.values()] == sorted(shares.values(), reverse=True)
    assert sum(shares.values()) == pytest.approx(1)


def test_a_list_of_dicts():
    # Between the dicts' means of 1/2 and 3/2 lies 1/4; within them, half of 1/12 and of 9/12.
    space = [
        {"kind": ["a"], "x": Real(0, 1), "z": Real(0, 1)},
        {"kind": ["b"], "y": Real(0, 1), "z": Real(0, 1)},
    ]
    shares = shares_of(lambda m: m.x if m.kind == "a" else 3 * m.y, space, n_candidates=80)
    assert shares == pytest.approx({"y": 9 / 16, "kind": 6 / 16, "x": 1 / 16, "z": 0}, abs=0.07)


@pytest.mark.parametrize("one_dict_a_point", [False, True])
def test_a_small_grid(one_dict_a_point):
    grid = {"x": [0, 1, 2], "y": [0, 1, 2], "z": [0, 1], "kind": ["a"]}
    if one_dict_a_point:
        grid = [{"x": [x], "y": [y], "z": [z]} for x, y, z in np.ndindex(3, 3, 2)]
    shares = shares_of(lambda m: m.x + 2 * m.y, grid)
    assert shares == pytest.approx({"y": 0.8, "x": 0.2, "z": 0}, abs=0.05)


def test_failures_and_starts_outside_the_space_are_left_out():
    def formula(m):
        return m.x + 0 * [0][m.z > 0.7 and m.z != 2]

    with pytest.warns(FitFailedWarning):
        assert shares_of(formula, start_from={})["x"] > 0.98


def test_the_one_that_matters_is_found_among_many():
    class Wide(Formula):
        def set_params(self, **params):
            return super().set_params(x=params.get("p17", self.x))

    space = {f"p{i}": Real(0, 1) for i in range(40)}
    search = SwarmSearchCV(Wide(lambda m: m.x), space, n_candidates=60, random_state=0).fit(ROWS)
    assert search.param_importances_["p17"] > 0.95 and len(search.param_importances_) == 40


def test_they_follow_the_latest_fit():
    search = SwarmSearchCV(Formula(lambda m: m.x), {"x": [0, 1], "y": [0, 1]})
    with pytest.raises(NotFittedError):
        _ = search.param_importances_
    assert next(iter(search.fit(ROWS).param_importances_)) == "x"
    search.set_params(estimator__formula=lambda m: m.y)
    assert next(iter(search.fit(ROWS).param_importances_)) == "y"
    assert search.set_params(param_grid={"x": [1]}).fit(ROWS).param_importances_ == {}
