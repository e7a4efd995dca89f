"""The generations that the sampler proposes."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn.base import clone

from swarm_search import PSO, Integer, Real, SwarmSearchCV
from swarm_search._records import identity
from swarm_search._sampling.costs import Costs
from swarm_search._sampling.good_starts import good_starts
from swarm_search._sampling.sampler import Sampler
from swarm_search._space.space import Space
from tests.helpers import IRIS, PLANE, ROWS, Bowl
from tests.swarms.test_swarms import ALL


@pytest.mark.parametrize("swarm", ALL, ids=repr)
def test_the_plain_loop_moves_every_particle_in_every_generation(swarm):
    search = SwarmSearchCV(Bowl(), PLANE, algorithm=swarm, racing=False, screening=False, cv=2)
    search = clone(search).set_params(algorithm__n_particles=7, n_candidates=38)
    assert np.bincount(search.fit(ROWS).cv_results_["generation"]).tolist() == [7] * 5 + [3]


def test_batch_size_sets_the_generations_after_a_space_filling_start():
    search = SwarmSearchCV(Bowl(), PLANE, batch_size=16, n_candidates=50, cv=2).fit(ROWS)
    assert np.bincount(search.cv_results_["generation"]).tolist() == [16, 16, 16, 2]
    assert sorted((search.cv_results_["param_x"][:16] * 16).astype(int)) == list(range(16))


def test_screening_finds_better_candidates_on_the_same_budget():
    def regret(screening):
        search = SwarmSearchCV(Bowl(noise=0), PLANE, n_candidates=30, screening=screening, cv=2)
        return -np.median(
            [search.set_params(random_state=s).fit(ROWS).best_score_ for s in range(9)]
        )

    assert regret(True) < regret(False) / 2


@pytest.mark.parametrize("batch_size", [None, 4])
def test_ask_gives_each_point_of_a_finite_space_once_and_then_none(batch_size):
    space = Space({"x": range(7), "kind": ["a", "b", "c"]})
    sampler = Sampler(PSO(), batch_size, 0, [], 0, space, Costs(space, (), False))
    tried, n_asked = set(), 0

    def name_if_new(point):
        return None if (name := identity(space.decode(point).params)) in tried else name

    while len(points := sampler.ask(99, 0.5, name_if_new)):
        params = [space.decode(point).params for point in points]
        tried, n_asked = tried | set(map(identity, params)), n_asked + len(points)
        sampler.tell(points, np.array([each["x"] for each in params]), np.zeros(len(points)))
    assert n_asked == len(tried) == 21


def test_a_search_works_where_numpy_raises_on_underflow():
    with np.errstate(all="raise"):
        strict = SwarmSearchCV(Bowl(), PLANE, random_state=0).fit(ROWS)
    assert (
        strict.best_params_ == SwarmSearchCV(Bowl(), PLANE, random_state=0).fit(ROWS).best_params_
    )


def test_among_equally_good_moves_the_quicker_is_preferred():
    class Sized(Bowl):
        def __init__(self, x=1.5, num_leaves=1, num_petals=1):
            super().__init__(x)
            self.num_leaves, self.num_petals = num_leaves, num_petals

    space = {"x": Real(0, 1)} | dict.fromkeys(["num_leaves", "num_petals"], Real(2, 999, log=True))
    runs = [SwarmSearchCV(Sized(), space, random_state=s).fit(ROWS).cv_results_ for s in range(4)]
    leaves, petals = (
        np.hstack([run[f"param_num_{n}"].data for run in runs]) for n in ("leaves", "petals")
    )
    assert np.median(leaves) < np.median(petals) / 2


def test_learned_starts_are_moved_into_the_users_space():
    model, first = LGBMClassifier(verbose=-1, n_jobs=1), good_starts(LGBMClassifier(), False)[0]
    space = {"learning_rate": Real(0.5, 1), "num_leaves": Integer(2, 300), "max_bin": [15, 63]}
    search = SwarmSearchCV(model, space, n_candidates=2, cv=2).fit(*IRIS)
    params = search.cv_results_["params"][0]
    assert params["num_leaves"] == first["num_leaves"]
    assert first["learning_rate"] < 0.5 == pytest.approx(params["learning_rate"])


def test_a_swarm_at_a_wall_does_not_try_one_point_over_again():
    space = {"x": Real(0.5, 1), "kind": ["a", "b"]}
    results = SwarmSearchCV(Bowl(), space, random_state=0).fit(ROWS).cv_results_
    points = {(round(params["x"], 6), params["kind"]) for params in results["params"]}
    assert len(points) == len(results["params"])


def test_a_poor_score_beside_the_only_hill_does_not_keep_a_search_on_a_plateau():
    class Strip(Bowl):
        """Like an SVC, which for most of gamma's range predicts the larger class."""

        def score(self, X, y=None):
            return 1 - ((self.y - 0.35) / 0.25) ** 2 if self.x < 0.13 else 0.0

    searches = [SwarmSearchCV(Strip(), PLANE, cv=2, random_state=s).fit(ROWS) for s in range(12)]
    assert min(search.best_score_ for search in searches) > 0.9
