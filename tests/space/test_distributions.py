"""Distributions that have no ``ppf``."""

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone

from swarm_search import SwarmSearchCV
from swarm_search._space.axes import make_axis
from tests.helpers import ROWS, Bowl, assert_same_results


class OnlyRvs:
    def __init__(self, draw):
        self.draw = draw

    def rvs(self, random_state):
        return self.draw(random_state)


@pytest.mark.parametrize(
    ("source", "same"),
    [
        (stats.Uniform(a=-1, b=3), stats.uniform(-1, 4)),
        (stats.make_distribution(stats.loguniform)(a=0.1, b=1), stats.loguniform(0.1, 1)),
        (stats.exp(stats.Normal()), stats.lognorm(1)),
        (OnlyRvs(lambda rng: rng.beta(2, 5)), stats.beta(2, 5)),
    ],
)
def test_the_quantiles_are_the_distributions_and_the_swarm_finds_the_best(source, same):
    axis, where = make_axis("x", source), [0.1, 0.5, 0.9]
    assert [axis.value(q) for q in where] == pytest.approx(same.ppf(where), abs=0.02)
    search = SwarmSearchCV(Bowl(noise=0), {"x": source}, n_candidates=30, random_state=0)
    assert search.fit(ROWS).best_params_["x"] == pytest.approx(0.3, abs=0.03)
    assert_same_results(clone(search).fit(ROWS), search)


def test_whole_numbers_stay_whole():
    sources = [OnlyRvs(lambda rng: 2 ** rng.randint(1, 4))]
    sources += [stats.Binomial(n=2, p=0.5)] if hasattr(stats, "Binomial") else []
    for source, expected in zip(sources, ([2, 4, 8], [0, 1, 2]), strict=False):
        params = SwarmSearchCV(Bowl(), {"x": source}).fit(ROWS).cv_results_["params"]
        values = sorted(each["x"] for each in params)
        assert values == expected and {*map(type, values)} == {int}


def test_draws_may_be_anything():
    source = OnlyRvs(lambda rng: [("a", 1), "b", None][rng.randint(3)])
    search = SwarmSearchCV(Bowl(), {"kind": source}).fit(ROWS)
    assert search.best_params_ == {"kind": "b"} and len(search.cv_results_["params"]) == 3


def test_numpys_generator_is_left_alone():
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    make_axis("x", OnlyRvs(lambda rng: rng.rand()))
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_a_class_that_was_not_called_is_named():
    with pytest.raises(TypeError, match="'x' has the class Uniform"):
        make_axis("x", stats.Uniform)
