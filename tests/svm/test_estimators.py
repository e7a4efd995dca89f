"""``SwarmSVC`` and ``SwarmSVR``, against libsvm."""

import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.optimize import brentq
from sklearn.datasets import load_diabetes, load_wine, make_blobs, make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, SVR

from swarm_search import BSA, QPSO, Real, SwarmSearchCV, SwarmSVC, SwarmSVR
from swarm_search.svm._swarm_solver import Projection
from tests.helpers import IRIS

SOLVERS = ["qpso", "pso", "smo", BSA(n_particles=30)]
KERNELS = [{"kernel": "rbf"}, {"kernel": "linear"}, {"kernel": "poly", "degree": 2, "coef0": 1}]


@pytest.mark.parametrize("solver", SOLVERS, ids=str)
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_classifier_is_laid_out_as_svc(solver, kernel, n_classes):
    X, y = make_blobs(80, 6, centers=n_classes, cluster_std=6, random_state=0)
    X, y, weights = scale(X), np.array(list("dbca"))[y], np.linspace(0.5, 2, 80)
    shared = {**kernel, "tol": 1e-6, "class_weight": "balanced"}
    ours = SwarmSVC(solver=solver, random_state=0, **shared).fit(X, y, weights)
    theirs = SVC(**shared).fit(X, y, weights)
    for name in ("classes_", "support_", "n_support_", "support_vectors_"):
        assert_array_equal(getattr(ours, name), getattr(theirs, name))
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=2e-3)
    assert_allclose(ours.intercept_, theirs.intercept_, atol=1e-3)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert ours.n_iter_.shape == theirs.n_iter_.shape


@pytest.mark.parametrize("solver", SOLVERS, ids=str)
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_the_regressor_is_laid_out_as_svr(solver, kernel):
    X, y = (scale(part[:80]) for part in load_diabetes(return_X_y=True))
    shared, weights = {**kernel, "tol": 1e-6, "epsilon": 0.3}, np.linspace(0.5, 2, 80)
    ours = SwarmSVR(solver=solver, random_state=0, **shared).fit(X, y, weights)
    theirs = SVR(**shared).fit(X, y, weights)
    assert_array_equal(ours.support_, theirs.support_)
    assert_array_equal(ours.n_support_, theirs.n_support_)
    assert_allclose(ours.dual_coef_, theirs.dual_coef_, atol=2e-3)
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)


@given(
    seed=st.integers(0, 999),
    solver=st.sampled_from(["qpso", "pso", "smo"]),
    size=st.sampled_from([2, 4, 10, 30]),
    C=st.sampled_from([0.01, 1, 100]),
)
def test_the_dual_is_feasible_and_as_high_as_libsvms(seed, solver, size, C):
    X, y = make_classification(60, 5, flip_y=0.1, random_state=seed)
    X[:5] = X[5:10]

    def objective(model):
        u = model.fit(X, y).dual_coef_[0]
        assert abs(u.sum()) < 1e-8 * C and np.abs(u).max() <= C
        return np.abs(u).sum() - u @ rbf_kernel(X[model.support_], gamma=0.3) @ u / 2

    ours = SwarmSVC(C=C, gamma=0.3, solver=solver, working_set_size=size, random_state=seed)
    assert objective(ours) == pytest.approx(objective(SVC(C=C, gamma=0.3)), rel=1e-3)


@given(seed=st.integers(0, 999), size=st.integers(2, 12), share=st.floats(0.01, 0.99))
def test_the_projection_is_exact(seed, size, share):
    rng = np.random.default_rng(seed)
    width, z = rng.random(size), rng.normal(size=(4, size)).round(1)
    total = share * width.sum()
    for row, projected in zip(z, Projection(width, total)(z), strict=True):
        shift = brentq(lambda s, row=row: (row - s).clip(0, width).sum() - total, -9, 9)
        assert_allclose(projected, (row - shift).clip(0, width), atol=1e-9)


@pytest.mark.parametrize("solver", ["qpso", "smo"])
def test_a_weight_of_zero_leaves_a_row_out(solver):
    (X, y), kept = IRIS, np.arange(150) % 3 > 0
    model = SwarmSVC(solver=solver, gamma=0.5, random_state=0)
    weighted = model.fit(X, y, sample_weight=kept).support_
    assert_array_equal(weighted, np.flatnonzero(kept)[model.fit(X[kept], y[kept]).support_])


@pytest.mark.parametrize("solver", ["qpso", "smo"])
def test_the_cap_warns(solver):
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        model = SwarmSVC(solver=solver, max_iter=2).fit(*IRIS)
    assert model.n_iter_.tolist() == [2, 2, 2]


@pytest.mark.parametrize("solver", ["qpso", "smo"])
def test_memory_stays_within_the_cache(solver):
    X, y = make_blobs(4000, centers=2, cluster_std=0.6, random_state=0)
    model = SwarmSVC(solver=solver, cache_size=2, random_state=0).fit(X[:50], y[:50])
    tracemalloc.start()
    predicted = model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 6e6  # the whole kernel would take 64e6 at least
    assert np.mean(predicted == SVC().fit(X, y).predict(X)) > 0.999


@pytest.mark.parametrize(
    ("settings", "X", "y", "message"),
    [
        ({}, IRIS[0] * np.nan, IRIS[1], "NaN"),
        ({}, IRIS[0], np.zeros(150), "1 class"),
        ({"working_set_size": 7}, *IRIS, "working_set_size must be even"),
        ({"working_set_size": 0}, *IRIS, "working_set_size"),
        ({"kernel": "sigmoid"}, *IRIS, "kernel"),
        ({"solver": "newton"}, *IRIS, "solver"),
        ({"solver": QPSO(n_particles=1)}, *IRIS, "n_particles"),
        ({"kernel": "poly", "gamma": 1e20}, *IRIS, "too large"),
    ],
)
def test_bad_input_is_named(settings, X, y, message):
    with pytest.raises(ValueError, match=message):
        SwarmSVC(**settings).fit(X, y)


def test_it_is_tuned_in_a_pipeline():
    model = make_pipeline(StandardScaler(), SwarmSVC(solver=QPSO(), random_state=0))
    space = {"swarmsvc__C": Real(0.1, 10, log=True), "swarmsvc__solver__n_particles": [20, 30]}
    search = SwarmSearchCV(model, space, n_candidates=3, cv=2, random_state=0)
    assert search.fit(*load_wine(return_X_y=True)).best_score_ > 0.95
