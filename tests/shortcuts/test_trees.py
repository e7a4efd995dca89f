"""The engine's trees, forests and boosting, against scikit-learn's."""

import platform

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble, tree
from sklearn.base import clone
from sklearn.datasets import make_classification, make_regression
from sklearn.model_selection import GridSearchCV

from swarm_search import Integer, Real, SwarmSearchCV
from swarm_search._evaluation import check
from swarm_search._records import Result, Unsupported
from swarm_search._shortcuts.trees.boosting import CompiledBoosting
from swarm_search._shortcuts.trees.forests import Forests
from swarm_search._shortcuts.trees.growers import CompiledGrower
from tests.helpers import IRIS, assert_same_results, both, by_shortcut, context_for, split_scores

pytestmark = [
    pytest.mark.usefixtures("eager_shortcuts"),
    pytest.mark.skipif(
        platform.machine() not in ("x86_64", "AMD64"),
        reason="Elsewhere scikit-learn's compiler fuses operations, and so breaks ties otherwise.",
    ),
]
FOREST = ensemble.RandomForestClassifier(n_estimators=5, random_state=0)


def by_engine(model, *data, **options):
    shortcut = Forests() if Forests().covers(type(model)) else CompiledBoosting()
    return by_shortcut(shortcut, model, *data, whole=type(shortcut) is Forests, **options)


def table(seed, n_classes, n_rows=150):
    """Features that are continuous, coarse, binary, constant, repeated and nearly equal."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows + 40, 8))
    signal = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=len(X)) / 2
    X[:, 1], X[:, 2], X[:, 3], X[:, 4] = X[:, 1].round(), X[:, 2] > 1, 7, X[:, 0]
    X[:, 5] *= 3e-7
    y = signal.argsort().argsort() * n_classes // len(X) if n_classes else signal
    return X[:n_rows], y[:n_rows], X[n_rows:]


def with_gaps(X):
    """A few in most features, and many in some."""
    shares = np.array([0.1, 0.01, 0.5, 0.3, 0, 0.95, 0.02, 0.2])
    return np.where(np.random.default_rng(len(X)).random(X.shape) < shares, np.nan, X)


def mostly_zeros(X):
    return sparse.csr_array(X * (np.abs(X) > 0.8))


GROWTH = {
    "max_depth": st.sampled_from([None, 1, 4]),
    "min_samples_leaf": st.sampled_from([1, 3, 0.05]),
    "min_samples_split": st.sampled_from([2, 9, 0.2]),
    "max_features": st.sampled_from([None, "sqrt", "log2", 1, 0.6, 20]),
    "min_impurity_decrease": st.sampled_from([0, 0.0123]),
    "random_state": st.integers(0, 2**32 - 1),
}
CLASSIFIERS = st.sampled_from(
    [
        tree.DecisionTreeClassifier(),
        tree.DecisionTreeClassifier(splitter="random"),
        ensemble.RandomForestClassifier(3),
        ensemble.RandomForestClassifier(3, bootstrap=False),
        ensemble.RandomForestClassifier(3, max_samples=0.5, class_weight="balanced"),
        ensemble.RandomForestClassifier(3, max_samples=30, class_weight="balanced_subsample"),
        ensemble.RandomForestClassifier(3, max_leaf_nodes=7),
        ensemble.ExtraTreesClassifier(3),
        ensemble.ExtraTreesClassifier(3, bootstrap=True, max_samples=60),
    ]
)


@settings(max_examples=250)
@given(
    model=CLASSIFIERS,
    growth=st.fixed_dictionaries(GROWTH),
    criterion=st.sampled_from(["gini", "entropy"]),
    n_classes=st.sampled_from([2, 3, 6]),
    weighted=st.booleans(),
    form=st.sampled_from([np.array, with_gaps, with_gaps, mostly_zeros]),
    is_compiled=st.sampled_from([True, True, False]),
    seed=st.integers(0, 99),
)
def test_classification_trees_are_scikit_learns(
    model, growth, criterion, n_classes, weighted, form, is_compiled, seed
):
    X, y, X_test = table(seed, n_classes)
    X, X_test = form(X), form(X_test)
    model = clone(model).set_params(criterion=criterion, **growth)
    weights = 1 + np.arange(len(y)) % 3 if weighted and not model.class_weight else None
    stand_in, outputs, *_ = by_engine(model, X, y, X_test, weights, is_compiled=is_compiled)
    model.fit(X, y, sample_weight=weights)
    assert_array_equal(stand_in.predict_proba(outputs), model.predict_proba(X_test))
    assert_array_equal(stand_in.predict(outputs), model.predict(X_test))


@settings(max_examples=100)
@given(
    kind=st.sampled_from([ensemble.RandomForestRegressor, ensemble.ExtraTreesRegressor]),
    growth=st.fixed_dictionaries(GROWTH),
    form=st.sampled_from([np.array, with_gaps, mostly_zeros]),
    digits=st.sampled_from([0, 9]),
    seed=st.integers(0, 99),
)
def test_regression_forests_are_scikit_learns(kind, growth, form, digits, seed):
    X, y, X_test = table(seed, 0)
    model, X, y, X_test = kind(3, **growth), form(X), (10 * y).round(digits), form(X_test)
    stand_in, outputs, *_ = by_engine(model, X, y, X_test)
    assert_array_equal(stand_in.predict(outputs), model.fit(X, y).predict(X_test))


def test_a_feature_with_many_thousand_values():
    X, y = make_classification(9000, 4, flip_y=0.2, random_state=0)
    model = clone(FOREST).set_params(n_estimators=2, n_jobs=2)
    _, outputs, *_ = by_engine(model, X, y, X[:500] + 0.01)
    assert_array_equal(outputs, model.fit(X, y).predict_proba(X[:500] + 0.01))


@pytest.mark.parametrize("subsample", [1, 0.7])
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("growth", [{"max_features": 2}, {"max_leaf_nodes": 5, "max_depth": None}])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_gradient_boosting_is_scikit_learns_where_no_splits_tie(
    n_classes, growth, weighted, subsample
):
    X, y, X_test = table(0, n_classes, 600)
    X, X_test = X[:, [0, 1, 6, 7]], X_test[:, [0, 1, 6, 7]]
    kind = ensemble.GradientBoostingClassifier if n_classes else ensemble.GradientBoostingRegressor
    model = kind(n_estimators=6, min_samples_leaf=40, subsample=subsample, random_state=0, **growth)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y)) if weighted else None
    stand_in, outputs, *_ = by_engine(model, X, y, X_test, weights)
    model.fit(X, y, sample_weight=weights)
    for method in ("predict", "decision_function", "predict_proba")[: 3 if n_classes else 1]:
        assert_allclose(getattr(stand_in, method)(outputs), getattr(model, method)(X_test))


def has_tied_splits(model, X, y):
    """A classifier's early residuals take few values, so two splits may gain just the same."""
    bins, truth = model._bin_mapper.transform(X), np.eye(len(model.classes_))[y]

    def has_tie(nodes, at, rows, residuals, curvatures):
        if (node := nodes[at])["is_leaf"]:
            return False
        sides = np.hstack([column[:, None] <= np.unique(column) for column in bins[rows].T]).T
        sides = sides[np.minimum(sides.sum(1), (~sides).sum(1)) >= model.min_samples_leaf]
        gains = sum(
            (side @ residuals[rows]) ** 2 / (side @ curvatures[rows] + model.l2_regularization)
            for side in (sides, ~sides)
        )
        best = sides[np.isclose(gains, gains.max(), rtol=1e-7)]
        left = bins[:, node["feature_idx"]] <= node["bin_threshold"]
        return len({(side == side[0]).tobytes() for side in best}) > 1 or any(
            has_tie(nodes, node[child], rows & side, residuals, curvatures)
            for child, side in (("left", left), ("right", ~left))
        )

    guesses = [truth.mean(axis=0) + 0 * truth, *model.staged_predict_proba(X)][:-1]
    return any(
        has_tie(each.nodes, 0, np.full(len(y), True), (truth - p)[:, k], (p * (1 - p))[:, k])
        for trees, p in zip(model._predictors, guesses, strict=True)
        for k, each in enumerate(trees, -len(trees))  # two classes have only the second's tree
    )


@settings(max_examples=40)
@given(
    n_classes=st.sampled_from([0, 2, 4]),
    growth=st.fixed_dictionaries(
        {
            "max_depth": st.sampled_from([None, 2]),
            "max_leaf_nodes": st.sampled_from([None, 2, 7, 31]),
            "min_samples_leaf": st.sampled_from([20, 45, 400]),
            "l2_regularization": st.sampled_from([0, 3]),
            "max_bins": st.sampled_from([8, 255]),
        }
    ),
    seed=st.integers(0, 99),
)
def test_histogram_boosting_is_scikit_learns(n_classes, growth, seed):
    X, y, X_test = table(seed, n_classes, 400)
    ending = "Classifier" if n_classes else "Regressor"
    model = getattr(ensemble, "HistGradientBoosting" + ending)(max_iter=5, **growth)
    stand_in, outputs, *_ = by_engine(model, X, y, X_test)
    method = "predict_proba" if n_classes else "predict"
    theirs = getattr(model.fit(X, y), method)(X_test)
    assume(not (n_classes and has_tied_splits(model, X, y)))
    # Two features that split the training rows alike may yet move the odd test row.
    assert np.isclose(getattr(stand_in, method)(outputs), theirs, atol=1e-6).mean() >= 0.9


@pytest.mark.parametrize(
    ("model", "change"),
    [
        (FOREST, {"ccp_alpha": 0.01}),
        (FOREST, {"class_weight": {0: 0}}),
        (FOREST, {"max_samples": 0.5, "bootstrap": False}),
        (FOREST, {"min_weight_fraction_leaf": 0.1}),
        (FOREST, {"max_depth": 0}),
        (FOREST, {"monotonic_cst": [1, 0, 0, 0]}),
        (ensemble.GradientBoostingRegressor(), {"loss": "huber"}),
        (ensemble.GradientBoostingRegressor(), {"n_iter_no_change": 3}),
        (ensemble.GradientBoostingRegressor(), {"init": "zero"}),
        (ensemble.HistGradientBoostingClassifier(), {"early_stopping": True}),
        (ensemble.HistGradientBoostingClassifier(), {"class_weight": "balanced"}),
        (ensemble.HistGradientBoostingClassifier(), {"categorical_features": [0]}),
    ],
)
def test_other_settings_are_left_to_the_estimator(model, change):
    X, y = IRIS
    assert by_engine(model, X, y, X) is not None
    with pytest.raises(Unsupported):
        by_engine(clone(model).set_params(**change), X, y, X)


@pytest.mark.parametrize(
    ("X", "y", "reason"),
    [
        (np.where(IRIS[0] > 7, np.inf, IRIS[0]), IRIS[1], "infinite"),
        (pd.DataFrame({"a": pd.Categorical(IRIS[1])}), IRIS[1], "plain numbers"),
        (IRIS[0], np.c_[IRIS[1], IRIS[1]], "one-dimensional"),
        (IRIS[0], IRIS[1] * 0, "one class"),
    ],
)
def test_other_data_is_declined_with_a_reason(X, y, reason):
    with pytest.raises(Unsupported, match=reason):
        by_engine(FOREST, X, y, X)


@pytest.mark.parametrize("sizes", [[2, 5, 9], [9, 2, 5]])
def test_a_grid_gets_the_scores_of_grid_search(sizes):
    X, y = make_classification(120, random_state=0)
    grid = {"n_estimators": sizes, "max_depth": [2, None]}
    scoring = ["accuracy", "roc_auc", "neg_log_loss", "f1_macro"]
    shared = {"scoring": scoring, "refit": "roc_auc", "return_train_score": True, "cv": 3}
    X, y = pd.DataFrame(X), pd.Series(y).map({0: "no", 1: "yes"})
    search = SwarmSearchCV(FOREST, grid, **shared).fit(X, y)
    assert_same_results(search, GridSearchCV(FOREST, grid, **shared).fit(X, y))
    assert set(search.cv_results_["engine"]) == {"fast"}


@pytest.mark.parametrize(("seed", "n_forests"), [(0, 3 * 2), (None, 1)])
def test_each_tree_is_grown_once_for_all_the_trials_that_have_it(seed, n_forests, monkeypatch):
    grown, grow = [], CompiledGrower.grow
    monkeypatch.setattr(
        CompiledGrower, "grow", lambda *args: grown.append(len(args[-1])) or grow(*args)
    )
    monkeypatch.setattr(check, "compare", lambda *args: Result())
    # No tree is 30 deep, and no node of under four rows could be split in any case.
    grid = {
        "n_estimators": [4, 8, 2],
        "max_depth": [1, 30, None],
        "min_samples_split": [2, 4, 9, 20],
    }
    model = ensemble.RandomForestClassifier(min_samples_leaf=2, random_state=seed)
    SwarmSearchCV(model, grid, cv=3).fit(*IRIS)
    assert sum(grown) == n_forests * 8 * 3


@pytest.mark.parametrize("is_compiled", [False, True])
@given(seed=st.integers(0, 99))
def test_a_tree_that_is_cut_back_is_the_tree_with_those_limits(is_compiled, seed):
    """With one feature, nothing is left to chance."""
    rng = np.random.default_rng(seed)
    X, y, X_test = rng.normal(size=(80, 1)), rng.normal(size=80), rng.normal(size=(30, 1))
    model = ensemble.RandomForestRegressor(2, random_state=seed)
    family = [{"max_depth": d, "min_samples_split": s} for d in (2, None, 5) for s in (9, 3, 30)]
    context = context_for(model, X, y, X_test, is_compiled=is_compiled, is_seeded=False)
    predict = Forests().fit([model.get_params() | limits for limits in family], context)
    for limits in family:
        expected = clone(model).set_params(**limits).fit(X, y).predict(X_test)
        assert_allclose(predict(model.get_params() | limits).outputs[:, 0], expected)


def test_a_swarm_takes_the_path_that_it_takes_without_the_engine():
    space = {
        "min_samples_leaf": Integer(1, 8),
        "max_features": Real(0.1, 1),
        "max_depth": [1, 3, 5],
    }
    X, y = make_classification(150, random_state=0)
    search = SwarmSearchCV(FOREST, space, n_candidates=24, random_state=0)
    plain = clone(search).set_params(engine="estimator").fit(X, y)
    assert_array_equal(split_scores(search.fit(X, y)), split_scores(plain))
    assert_same_results(search, clone(search).set_params(n_jobs=2).fit(X, y))


def test_another_seeds_forest_serves_only_an_unseeded_estimator():
    X, y = make_regression(300, 5, noise=5, random_state=0)
    model, grid = ensemble.RandomForestRegressor(20), {"max_depth": [2, 4, None]}
    ours, theirs = both(model, grid, X, y, cv=3)
    assert set(ours.cv_results_["engine"]) == {"fast"}
    assert_allclose(
        ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=0.06
    )
    assert_same_results(*both(model.set_params(random_state=0), grid, X, y, cv=3))


def test_a_seed_object_is_not_advanced():
    model = clone(FOREST).set_params(random_state=np.random.RandomState(0))
    grid = {"n_estimators": [1, 2, 3]}
    assert_same_results(SwarmSearchCV(model, grid).fit(*IRIS), GridSearchCV(model, grid).fit(*IRIS))
