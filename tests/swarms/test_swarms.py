"""One contract for all the swarms, and each one's equations worked by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from swarm_search import BSA, PSO, QPSO
from swarm_search.swarms import ALGORITHMS, Flock

INVARIANT = [swarm(n_particles=10) for swarm in ALGORITHMS.values()]
ALL = [*INVARIANT, BSA(10, published=True)]


def bowl(x):
    return -((x - 0.3) ** 2).sum(axis=1)


def fly(swarm, score, seed=0, generations=30, levels=None):
    rng = np.random.default_rng(seed)
    start = rng.random((swarm.n_particles, 3))
    flock, path = Flock(swarm, start, score(start), rng, levels=levels), []
    for generation in range(generations):
        moves = flock.ask(generation / generations)
        flock.tell(moves, score(moves.position))
        path.append(moves.position)
    return flock, np.array(path)


@pytest.mark.parametrize("swarm", ALL, ids=repr)
def test_a_seed_fixes_the_path_and_it_leads_to_the_optimum(swarm):
    flock, path = fly(swarm, bowl, generations=80)
    assert_array_equal(path, fly(swarm, bowl, generations=80)[1])
    assert not np.array_equal(path, fly(swarm, bowl, seed=1, generations=80)[1])
    assert_allclose(flock.best, 0.3, atol=0.02)


@pytest.mark.parametrize("swarm", INVARIANT, ids=repr)
@given(seed=st.integers(0, 999))
def test_only_the_order_of_scores_matters(swarm, seed):
    assert_array_equal(
        fly(swarm, bowl, seed)[1], fly(swarm, lambda x: np.exp(3 * bowl(x)), seed)[1]
    )


@pytest.mark.parametrize("swarm", INVARIANT, ids=repr)
def test_no_corner_attracts(swarm):
    noise = np.random.default_rng(0)
    paths = np.array([fly(swarm, lambda x: noise.random(len(x)), seed)[1] for seed in range(100)])
    assert abs(paths.mean() - 0.5) < 0.03
    assert abs(np.mean(paths == 0) - np.mean(paths == 1)) < 0.015


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("swarm", ALL, ids=repr)
@given(
    values=st.lists(st.sampled_from([np.nan, -np.inf, 0.0, 1.0, -5.0, 7.0]), min_size=1, max_size=4)
)
def test_failures_and_ties_keep_the_swarm_in_the_cube(swarm, values):
    rng = np.random.default_rng(0)
    flock, path = fly(swarm, lambda x: rng.choice(values, len(x)))
    assert ((path >= 0) & (path <= 1)).all()
    assert flock.own_best_score[flock.leader] == np.fmax.reduce(values, initial=-np.inf)


@pytest.mark.parametrize("swarm", ALL, ids=repr)
def test_stagnation_scatters_half_of_the_swarm_and_keeps_the_best(swarm):
    flock = Flock(swarm, np.full((10, 2), 0.0), np.arange(10.0), np.random.default_rng(0))
    for _ in range(swarm.restart_after):
        flock.tell(flock.ask(0), np.full(10, -1.0))
    assert (flock.ask(0).position.min(axis=1) > 0).tolist() == [True] * 5 + [False] * 5
    assert flock.own_best_score[flock.leader] == 9


@pytest.mark.parametrize("swarm", ALL, ids=repr)
def test_an_unordered_choice_favours_no_neighbour(swarm):
    start = np.full((10, 1), 0.05)
    flock = Flock(swarm, start, np.arange(10.0), np.random.default_rng(0), levels=np.array([10]))
    counts = np.histogram(flock.ask(0, n_draws=2000).position, bins=10, range=(0, 1))[0]
    assert counts[0] > counts[1:].sum()
    assert_allclose(counts[1:], counts[1:].mean(), rtol=0.2)


class Fixed:
    """A generator whose every draw lies ``r`` of the way along its range."""

    def __init__(self, r):
        self.r = r

    def random(self, shape):
        return np.full(shape, self.r)

    def uniform(self, low, high, shape):
        return low + (high - low) * self.random(shape)

    def laplace(self, centre, scale, shape):
        return centre + scale * np.log(1 / self.random(shape))

    def standard_normal(self, shape):
        return np.full(shape, -0.5)

    def integers(self, low, high, shape):
        return np.full(shape, low)

    def choice(self, options, shape):
        return np.full(shape, options[0])


def three_birds(swarm, r):
    """At 0.2, 0.5 and 0.8; their bests, 0.4, 0.6 and 0.8, cost 3, 1 and 2."""
    flock = Flock(swarm, np.array([[0.4], [0.6], [0.8]]), np.array([-3.0, -1, -2]), Fixed(r))
    flock.position[:, 0] = 0.2, 0.5, 0.8
    return flock


def test_pso_by_hand():
    flock = three_birds(PSO(w=(0.9, 0.4), c1=1, c2=2, max_velocity=0.3), r=0.25)
    flock.velocity[:, 0] = -0.1, 0.4, 0.5
    moves = flock.ask(progress=0.2)  # w = 0.8
    # -0.08 + 0.05 + 0.2; 0.395 is limited to 0.3; 0.4 + 0 - 0.1 hits the wall.
    assert_allclose(moves.position[:, 0], [0.37, 0.8, 1.0])
    assert_allclose(moves.velocity[:, 0], [0.17, 0.3, -0.15])


def test_qpso_by_hand():
    moves = three_birds(QPSO(), r=0.5).ask(progress=0.5)  # beta = 0.75, m = 0.6
    expected = np.array([0.5, 0.6, 0.7]) + 0.75 * np.array([0.4, 0.1, 0.2]) * np.log(2)
    assert_allclose(moves.position[:, 0], expected)


def test_bsa_forages_by_hand():
    moves = three_birds(BSA(C=1, S=2), r=0.25).ask(0)
    assert_allclose(moves.position[:, 0], [0.2 + 0.05 + 0.2, 0.5 + 0.025 + 0.05, 0.8 - 0.1])


@pytest.mark.parametrize("published", [True, False])
def test_bsa_keeps_watch_by_hand(published):
    flock = three_birds(BSA(published=published), r=1.0)
    flock.own_best_score[:] = -4, -1, -2
    # The second bird, at the centre, watches the third; the third watches the first.
    share = np.array([12, 3, 6]) / 7 if published else np.array([1.5, 0.5, 1])
    second = 0.5 + np.exp(-share[2]) * (0.8 - 0.5)
    third = 0.8 + np.exp(-share[2]) * (0.5 - 0.8) + np.exp(-share[0]) * (0.4 - 0.8)
    assert_allclose(flock.ask(0).position[1:, 0], [second, third])


@pytest.mark.parametrize(("published", "reach"), [(True, 0.5), (False, np.sqrt(0.06))])
def test_bsa_flies_by_hand(published, reach):
    flock = three_birds(BSA(published=published), r=0.75)
    flock.generation = 10
    # Only the best bird produces; the others follow it with FL = 0.8.
    assert_allclose(flock.ask(0).position[:, 0], [0.38, 0.5 - 0.5 * reach, 0.62])


def test_turbulence_frees_a_swarm_that_has_collapsed():
    flock = Flock(PSO(), np.full((12, 4), 0.5), np.zeros(12), np.random.default_rng(0))
    assert (flock.ask(0, 50).position == 0.5).all()
    moved = flock.ask(0, 50, is_turbulent=True).position != 0.5
    assert moved.sum(axis=1).mean() == pytest.approx(1, abs=0.1)
