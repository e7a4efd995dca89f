"""The Gaussian process, against scikit-learn's and against finite differences."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from sklearn.gaussian_process.kernels import Matern

from swarm_search._sampling.surrogate import Surrogate


def test_the_surrogates_kernel_is_matern_with_same_or_different_for_choices():
    surrogate, rng = Surrogate(np.array([0, 0, 3]), 3), np.random.default_rng(0)
    points, choices = rng.random((9, 2)), rng.integers(3, size=9)
    lengths = np.exp(surrogate._logs[[0, 1, 2, 2, 2]])
    expected = Matern(lengths, nu=2.5)(np.hstack([points, np.eye(3)[choices] / np.sqrt(2)]))
    both = np.column_stack([points, (choices + 0.5) / 3])
    assert_allclose(surrogate._kernel(both, both), expected, atol=1e-9)


@given(seed=st.integers(0, 999))
def test_the_gradient_is_that_of_the_loss(seed):
    surrogate, rng = Surrogate(np.array([0, 0, 3]), 3), np.random.default_rng(seed)
    points = np.column_stack([rng.random((15, 2)), (rng.integers(3, size=15) + 0.5) / 3])
    surrogate.add(points, rng.normal(size=15), rng.random(15))
    loss, at = surrogate._loss(rng.normal(size=15)), rng.normal(-1, 0.5, 4)
    assert_allclose(loss(at)[1], approx_fprime(at, lambda x: loss(x)[0], 1e-7), 1e-3, 1e-4)


def test_the_first_pick_lies_near_the_top_of_a_hill():
    surrogate, rng = Surrogate(np.array([0]), 1), np.random.default_rng(0)
    known, options = np.linspace(0, 1, 12)[:, None], np.linspace(0, 1, 101)[:, None]
    surrogate.add(known, -((known[:, 0] - 0.32) ** 2), np.zeros(12))
    assert abs(options[next(iter(surrogate.rank(options, np.zeros(101), rng))), 0] - 0.32) < 0.05
