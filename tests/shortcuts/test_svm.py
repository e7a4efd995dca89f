"""The shortcut for SVMs, against libsvm."""

import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import load_diabetes, load_wine, make_classification, make_regression
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC, SVR
from sklearn.utils import compute_sample_weight

from swarm_search import SwarmSearchCV
from swarm_search._records import Unsupported
from swarm_search._shortcuts.sigmoid import SigmoidKernel
from swarm_search._shortcuts.svm import SupportVectors
from swarm_search.svm import _voting as voting
from swarm_search.svm._compiled_kernel import _decay
from tests.helpers import IRIS, assert_same_results, both, by_shortcut, split_scores

pytestmark = pytest.mark.usefixtures("eager_shortcuts")
by_engine = partial(by_shortcut, SupportVectors())


@settings(max_examples=200)
@given(
    seed=st.integers(0, 10**6),
    n_classes=st.sampled_from([0, 2, 3, 4, 5]),
    kernel=st.sampled_from(["rbf", "rbf", "linear", "poly"]),
    C=st.sampled_from([1e-3, 0.1, 1, 30, 1e3]),
    gamma=st.sampled_from([1e-5, 1e-2, 1, 100, "scale", "auto"]),
    weighted=st.booleans(),
    duplicates=st.booleans(),
    unscaled=st.booleans(),
)
def test_margins_agree_with_libsvms(
    seed, n_classes, kernel, C, gamma, weighted, duplicates, unscaled
):
    rng = np.random.default_rng(seed)
    n, d = rng.integers(30, 90), rng.integers(1, 30)
    X = rng.normal(size=(n + 20, d))
    y = X[:, 0] + 0.5 * rng.normal(size=len(X))
    if n_classes:
        y = np.digitize(y, np.quantile(y[:n], np.linspace(0, 1, n_classes + 1)[1:-1]))
    if duplicates:
        X[:10] = X[10:20]
    if kernel != "rbf":  # beyond this libsvm takes minutes
        C, gamma = min(C, 30), "scale"
    elif unscaled:
        X = X * 10 ** rng.uniform(-2, 3, d) + 10 ** rng.uniform(0, 4, d)
    weights = rng.uniform(0.2, 3, n) if weighted else None
    shared = {"kernel": kernel, "C": C, "gamma": gamma, "coef0": 1, "tol": 1e-6}
    model = SVR(**shared)
    if n_classes:
        model = SVC(
            **shared, decision_function_shape="ovo", class_weight=(weighted and "balanced") or None
        )
    stand_in, margins, *_ = by_engine(model, X[:n], y[:n], X[n:], weights)
    method = "decision_function" if n_classes else "predict"
    expected = getattr(model.fit(X[:n], y[:n], weights), method)(X[n:])
    assert_allclose(getattr(stand_in, method)(margins), expected, atol=0.01, rtol=0.01)
    if n_classes:
        is_clear = np.abs(margins).min(axis=1) > 0.01
        assert_array_equal(stand_in.predict(margins)[is_clear], model.predict(X[n:])[is_clear])


@given(x=st.floats(0, 50, width=32))
def test_the_exponential_is_as_exact_as_float32(x):
    assert _decay(np.float32(x)) == pytest.approx(np.exp(-x), rel=2e-7, abs=0)


@pytest.mark.parametrize("break_ties", [False, True])
def test_tied_votes_are_settled_as_by_svc(break_ties):
    rng = np.random.default_rng(0)
    X, y, queries = rng.normal(size=(60, 2)), rng.integers(5, size=60), rng.normal(size=(500, 2))
    model = SVC(kernel="linear", break_ties=break_ties).fit(X, y)
    margins = (
        SVC(kernel="linear", decision_function_shape="ovo").fit(X, y).decision_function(queries)
    )
    assert (voting.winners(margins, 5, False) != voting.winners(margins, 5, True)).any()
    assert_array_equal(voting.winners(margins, 5, break_ties), model.predict(queries))
    assert_allclose(voting.decision_values(margins, 5), model.decision_function(queries))


@pytest.mark.parametrize("n_rows", [300, 2500])
def test_the_result_does_not_depend_on_memory(n_rows):
    X, y = make_classification(n_rows, flip_y=0.1, random_state=0)
    ample, none = (by_engine(SVC(C=10), X, y, X[:50], working_bytes=size)[1] for size in (1e9, 0))
    assert_array_equal(ample, none)
    assert_allclose(-ample[:, 0], SVC(C=10).fit(X, y).decision_function(X[:50]), atol=0.01)


def test_the_result_does_not_depend_on_kept_distances():
    X, y = make_regression(150, 40, random_state=0)
    kept, not_kept = (
        SwarmSearchCV(SVR(), {"C": [1, 10, 100]}, cache_size=size).fit(X, y) for size in (100, 0)
    )
    assert_same_results(kept, not_kept)


def assert_close_results(ours, theirs, atol):
    assert "fast" in ours.cv_results_["engine"].tolist()
    for name, column in theirs.cv_results_.items():
        if name.startswith(("mean_test", "mean_train")):
            assert_allclose(ours.cv_results_[name], column, atol=atol, rtol=atol, err_msg=name)


@pytest.mark.parametrize("weighted", [False, True])
def test_metrics_of_classifiers(weighted):
    X, y = make_classification(300, weights=[0.7], random_state=0)
    X, y = pd.DataFrame(X), pd.Series(np.array(["no", "yes"])[y])
    grid = {"C": [0.3, 3], "class_weight": [None, "balanced", {"no": 1, "yes": 4}]}
    weights = {"sample_weight": np.linspace(0.5, 2, 300)} if weighted else {}
    scoring = ["accuracy", "f1_macro", "roc_auc", "balanced_accuracy"]
    shared = {"scoring": scoring, "refit": "roc_auc", "return_train_score": True}
    assert_close_results(*both(SVC(), grid, X, y, weights, **shared), atol=0.003)


def test_metrics_of_regressors_in_a_pipeline():
    errors = ("mean_squared", "root_mean_squared", "mean_absolute", "median_absolute")
    scoring = ["r2", *(f"neg_{name}_error" for name in errors)]
    grid = {"svr__C": [1, 30], "svr__epsilon": [0, 5], "standardscaler__with_std": [True, False]}
    model, data = make_pipeline(StandardScaler(), SVR()), load_diabetes(return_X_y=True)
    assert_close_results(*both(model, grid, *data, scoring=scoring, refit="r2"), atol=1e-3)


def test_a_class_that_is_missing_from_a_fold():
    assert_close_results(*both(SVC(), {"C": [1, 10]}, *IRIS, cv=KFold(3)), atol=0)
    assert_close_results(*both(SVC(), {"C": [1, 10]}, *IRIS, cv=KFold(2)), atol=0)


class Subclass(SVC):
    pass


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("model", "changes"),
    [
        (Subclass(), {}),
        (SVC(probability=True, random_state=0), {"scoring": "neg_log_loss"}),
        (SVC(max_iter=5), {}),
        (SVC(kernel="poly", coef0=-1), {}),
        (SVC(kernel=lambda a, b: a @ b.T), {}),
        (SVC(kernel="precomputed"), {"X": IRIS[0] @ IRIS[0].T}),
        (SVC(), {"X": sparse.csr_array(np.tile(IRIS[0], 300))}),
        (SVC(), {"y": IRIS[1][:, None]}),
        (SVC(), {"fit_params": {"sample_weight": np.arange(150) % 2}}),
        (SVC(), {"scoring": lambda model, X, y: -len(model.support_)}),
        (SVC(gamma=1e-8), {"grid": {"C": [1e7, 2e7]}}),
    ],
)
def test_what_the_engine_cannot_match_is_left_to_the_estimator(model, changes):
    ours, theirs = both(model, **{"grid": {"C": [1, 10]}, "X": IRIS[0], "y": IRIS[1], **changes})
    assert set(ours.cv_results_["engine"]) == {"estimator"}
    assert_same_results(ours, theirs)


@pytest.mark.parametrize(
    ("grid", "X", "message"),
    [
        ({"C": [1, -1]}, IRIS[0], "'C' parameter of SVC"),
        ({"gamma": [1, "big"]}, IRIS[0], "'gamma' parameter of SVC"),
        ({"class_weight": [None, {7: 2}]}, IRIS[0], "not in class_weight"),
        ({"C": [1, 2]}, np.where(IRIS[0] > 7, np.nan, IRIS[0]), "contains NaN"),
    ],
)
def test_invalid_input_gets_scikit_learns_own_error(grid, X, message):
    with pytest.raises(ValueError, match=message):
        SwarmSearchCV(SVC(), grid, error_score="raise").fit(X, IRIS[1])


def test_a_metric_of_the_users_own_may_use_the_engine():
    scorer = make_scorer(lambda y, guess: np.mean(y == guess) ** 2)
    ours, theirs = both(SVC(), {"C": [1, 10]}, scale(IRIS[0]), IRIS[1], scoring=scorer)
    assert "fast" in ours.cv_results_["engine"].tolist()
    assert_allclose(split_scores(ours), split_scores(theirs))


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_wide_data_gives_one_result_with_any_memory(kernel):
    X, y = make_classification(203, 130, random_state=0)
    model = SVC(kernel=kernel, C=0.5)
    ample, none = (by_engine(model, X, y, X[:50], working_bytes=size)[1] for size in (1e9, 0))
    assert_array_equal(ample, none)
    assert_allclose(-ample[:, 0], model.fit(X, y).decision_function(X[:50]), atol=0.01)


def test_the_kernels_are_freed_when_the_search_ends():
    X, y = make_classification(1000, random_state=0)
    search = SwarmSearchCV(SVC(), {"C": [1, 2]}).fit(X[:50], y[:50])
    tracemalloc.start()
    search.fit(X, y)
    left, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert left < 1e6 < peak / 3


@pytest.mark.parametrize("scaler_inside", [False, True])
@pytest.mark.parametrize(
    "target", [{"transformer": StandardScaler()}, {"func": np.log, "inverse_func": np.exp}]
)
def test_the_engine_sees_through_a_transformed_target(target, scaler_inside):
    X, y = load_diabetes(return_X_y=True, as_frame=True)
    if scaler_inside:
        model = TransformedTargetRegressor(make_pipeline(StandardScaler(), SVR()), **target)
        grid = {
            "regressor__svr__C": [0.1, 1, 3],
            "regressor__standardscaler__with_std": [False, True],
        }
    else:
        model = make_pipeline(StandardScaler(), TransformedTargetRegressor(SVR(), **target))
        grid = {"transformedtargetregressor__regressor__C": [0.1, 1, 3]}
        if "transformer" in target:
            grid["transformedtargetregressor__transformer__with_std"] = [False, True]
    shared = {"scoring": "neg_mean_absolute_error", "return_train_score": True}
    ours, theirs = (each(model, grid, **shared).fit(X, y) for each in (SwarmSearchCV, GridSearchCV))
    assert "fast" in ours.cv_results_["engine"]
    assert ours.best_score_ == theirs.best_score_
    for name in ("mean_test_score", "mean_train_score"):
        assert_allclose(ours.cv_results_[name], theirs.cv_results_[name], rtol=1e-3)


@pytest.mark.parametrize("by_rows", [False, True])
def test_balanced_classes_with_every_alpha_at_its_bound(by_rows):
    """libsvm leaves one alpha a hair short, and takes the intercept from it."""
    X, y = load_wine(return_X_y=True)
    grid = {"C": np.logspace(-3, 3, 8), "gamma": np.logspace(-4, 1, 8)}
    weights = {"sample_weight": compute_sample_weight("balanced", y)} if by_rows else {}
    ours, theirs = both(
        SVC(class_weight=None if by_rows else "balanced"), grid, scale(X), y, weights
    )
    assert_close_results(ours, theirs, atol=0.005)
    assert (ours.best_index_, ours.best_score_) == (theirs.best_index_, theirs.best_score_)


def test_many_classes_stay_within_the_cache_size():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(900, 3)), np.arange(900) % 150
    search = SwarmSearchCV(SVC(), {"C": [1, 2]}, cv=2, return_train_score=True, cache_size=10)
    tracemalloc.start()
    search.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6


def test_a_parameter_that_a_later_release_adds_is_not_ignored(monkeypatch):
    get_params = SVC.get_params
    monkeypatch.setattr(SVC, "get_params", lambda self, deep=True: get_params(self) | {"new": 1})
    with pytest.raises(Unsupported, match="'new'"):
        by_engine(SVC(), *IRIS, IRIS[0])


@pytest.mark.parametrize("model", [SVC(class_weight="balanced"), SVR()])
@given(seed=st.integers(0, 999), C=st.sampled_from([1e-3, 1, 100]), coef0=st.sampled_from([0, -1]))
def test_a_sigmoid_kernel_gives_libsvms_own_model(model, seed, C, coef0):
    rng = np.random.default_rng(seed)
    X, y = rng.normal(size=(200, 1 + seed % 40)).round(seed % 5), rng.integers(3, size=150)
    model = clone(model).set_params(kernel="sigmoid", C=C, coef0=coef0)
    stand_in, margins, *_ = by_shortcut(SigmoidKernel(), model, X[:150], y, X[150:])
    assert_allclose(margins, stand_in.outputs_of(model.fit(X[:150], y), X[150:]), atol=1e-10)
