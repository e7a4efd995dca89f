"""What ``param_grid`` takes, what it refuses, and the second stage of a search."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import stats
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from swarm_search import PSO, QPSO, Integer, Real, SwarmSearchCV
from swarm_search._space.axes import Choices
from swarm_search._space.refine import refine
from swarm_search._space.space import Space
from swarm_search.swarms import ALGORITHMS
from tests.helpers import IRIS, PLANE, ROWS, Bowl, assert_same_results, logged


class Lenient(Bowl):
    """Takes names that ``get_params`` does not list, as LightGBM does."""

    def set_params(self, **params):
        vars(self).update(params)
        return self


def search(grid, model=None, **settings):
    return SwarmSearchCV(model or Bowl(), grid, **{"random_state": 0, **settings}).fit(ROWS)


def tried(grid, **settings):
    return search(grid, Lenient(), **settings).cv_results_["params"]


@given(low=st.integers(1, 50), width=st.integers(0, 50), log=st.booleans())
def test_ranges_include_both_ends_and_nothing_beyond(low, width, log):
    high, q = low + width, np.linspace(0, 1, 2001)
    assert set(Integer(low, high, log).ppf(q)) == set(range(low, high + 1))
    reals = Real(low, high, log).ppf(q)
    assert (reals[0], reals.min(), reals.max(), reals[-1]) == (low, low, high, high)


def test_distributions_and_strings_give_the_right_types():
    grid = {
        "x": stats.loguniform(0.01, 10),
        "y": stats.randint(0, 3),
        "kind": ["a", "b"],
        "count": stats.poisson(3),
        "free": stats.norm(),
    }
    for row in tried(grid):
        assert type(row["x"]) is float and 0.01 <= row["x"] <= 10
        assert type(row["y"]) is int and 0 <= row["y"] <= 2
        assert type(row["count"]) is int and row["count"] >= 0
        assert row["kind"] in ("a", "b") and np.isfinite(row["free"])


@pytest.mark.parametrize("values", [[0.01, 0.1], (0.01, 0.1), np.array([0.01, 0.1])])
def test_two_values_are_not_a_range(values):
    assert {row["x"] for row in tried({"x": values, "y": Real(0, 1)})} == {0.01, 0.1}


def test_any_objects_are_tried_as_given():
    values = [{0: 1, 1: 5}, None, "balanced", (10, 10), 1, 1.0, True, len]
    rows = tried({"option": values, "x": Real(0, 1)})
    assert {repr(row["option"]) for row in rows} == set(map(repr, values))


@pytest.mark.parametrize("budget", [3, 23])
@pytest.mark.parametrize("screening", [True, False])
def test_a_budget_is_spent_exactly(budget, screening):
    grid = [{"x": Real(0, 1)}, {"y": Real(0, 1), "kind": ["a", "b"]}]
    rows = tried(grid, n_candidates=budget, algorithm=PSO(n_particles=10), screening=screening)
    assert len(rows) == budget
    assert {frozenset(row) for row in rows} <= {frozenset(part) for part in grid}


@pytest.mark.parametrize(
    "values", [[0, 1], Integer(0, 1), stats.randint(0, 2), stats.bernoulli(0.5)]
)
def test_a_small_space_runs_out(values):
    assert len(tried({"x": values, "kind": ["a", "b"]}, n_candidates=50)) == 4


@pytest.mark.parametrize(
    "grid",
    [
        {"x": range(10**12)},
        {f"p{i}": list(range(10)) for i in range(12)},
        {"x": Integer(0, 10**15)},
    ],
)
def test_a_huge_grid_is_never_listed(grid):
    assert len(tried(grid, n_candidates=20)) == 20


def test_the_order_in_which_numbers_are_typed_does_not_matter():
    values = np.linspace(0, 1, 200)
    shuffled = np.random.default_rng(0).permutation(values).tolist()
    assert_same_results(search({"x": values.tolist()}), search({"x": shuffled}))


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_best_dict_and_choice_are_found(algorithm):
    grid = [
        {"kind": ["z"], "y": Real(0, 1)},
        {"kind": list("acbdef"), "x": Real(-1, 1), "y": Real(0, 2)},
        {"kind": ["z"], "x": Real(0, 1)},
    ]
    best = [search(grid, algorithm=algorithm, random_state=seed).best_score_ for seed in range(3)]
    assert np.median(best) > -0.05


def test_parameters_outside_the_chosen_dict_count_for_nothing():
    space = Space([{"x": Real(0, 1)}, {"y": Real(0, 1)}])
    a, b = space.snap(np.array([[0.1, 0.5, 0.2], [0.4, 0.5, 0.9]]))
    assert_array_equal(a, b)
    assert space.decode(a).params == {"x": 0.5}


def test_estimators_among_the_values_are_cloned():
    models = [SVC(), LogisticRegression(max_iter=500)]
    grid = {"model": models, "model__C": Real(0.1, 10, log=True)}
    found = SwarmSearchCV(Pipeline([("model", SVC())]), grid, n_candidates=12).fit(*IRIS)
    assert found.best_params_["model"] in models
    assert all(model.C == type(model)().C and not hasattr(model, "classes_") for model in models)


@pytest.mark.parametrize(
    ("grid", "error", "message"),
    [
        ([{"x": [1]}, {"nope": Real(0, 1)}], ValueError, "Invalid parameter 'nope'"),
        ({"x": []}, ValueError, "'x'.*non-empty"),
        ({"kind": "ab"}, TypeError, "'kind'.*list"),
        ({"x": 1}, TypeError, "'x'.*list"),
        ({"x": np.eye(2)}, ValueError, "'x'.*one-dimensional"),
        ({"x": Real(2, 1)}, ValueError, "'x'.*low > high"),
        ({"x": Integer(2, 1)}, ValueError, "'x'.*low > high"),
        ({"x": Integer(0.5, 3)}, ValueError, "'x'.*whole"),
        ({"x": Real(-1, 1, log=True)}, ValueError, "'x'.*above zero"),
        ({"x": Real(0, np.inf)}, ValueError, "'x'.*finite"),
        ({"x": Real("0", "1")}, TypeError, "'x'.*numbers"),
        ({"x": stats.loguniform(0, 1)}, ValueError, "'x'.*above zero"),
        ([], ValueError, "param_grid is an empty list"),
        ([["x"]], TypeError, "not a dict"),
        ({f"p{i}": [0, 1] for i in range(1001)}, ValueError, "limit is 1,000"),
        ([PLANE] * 501, ValueError, "limit is 1,000"),
    ],
)
def test_a_bad_space_is_refused_before_any_fit(tmp_path, grid, error, message):
    with pytest.raises(error, match=message):
        search(grid, Bowl(log=tmp_path / "log"))
    assert not logged(tmp_path / "log")


@pytest.mark.parametrize("grid", [{"nope": [1]}, {"x": []}, {"x": "ab"}, {"x": {1, 2}}, [], [3], 3])
def test_errors_are_of_grid_searchs_kind(grid):
    with pytest.raises((TypeError, ValueError)) as theirs:
        GridSearchCV(Bowl(), grid).fit(ROWS)
    with pytest.raises(theirs.type):
        search(grid)


def test_a_name_is_checked_against_each_sub_estimator():
    grid = {"model": [DecisionTreeClassifier(), SVC(), SVC()], "model__C": Real(1, 2)}
    with pytest.raises(ValueError, match="Invalid parameter 'C'"):
        SwarmSearchCV(Pipeline([("model", SVC())]), grid).fit(*IRIS)


@pytest.mark.parametrize(
    ("name", "value", "named"),
    [
        ("algorithm", "ants", "algorithm"),
        ("algorithm", PSO(n_particles=10_001), "n_particles"),
        ("algorithm", PSO(w=(1, 2, 3)), "'w'"),
        ("algorithm", QPSO(beta=-1), "beta"),
        ("n_candidates", 0, "n_candidates"),
        ("batch_size", 10_001, "batch_size"),
        ("engine", "gpu", "engine"),
        ("max_time", 0, "max_time"),
        ("fit_timeout", -1, "fit_timeout"),
    ],
)
def test_a_bad_setting_is_refused_with_nothing_lost(name, value, named):
    fitted = search(PLANE, n_candidates=3)
    with pytest.raises(ValueError, match=named):
        fitted.set_params(**{name: value}).fit(ROWS)
    assert len(fitted.cv_results_["params"]) == 3


def test_a_second_stage_narrows_and_widens(capsys):
    first = search(
        {"x": Real(0.5, 1), "y": Real(0, 1), "kind": ["a", "b"]}, Bowl(noise=0), verbose=1
    )
    assert first.params_at_bounds_ == ["x"]
    assert "The best x, 0.5, lies at an end" in capsys.readouterr().out
    space = first.refined_space()
    assert space["kind"] == ["b"]
    assert space["x"].low < 0.3 < space["x"].high < 1
    assert 0.4 < space["y"].low < 0.7 < space["y"].high < 1
    second = search(space, Bowl(noise=0))
    assert second.best_score_ > -1e-3 and second.params_at_bounds_ == []


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0.0, 0.2, 0.3, 0.5, 0.9], Real(0.2, 0.5)),
        ([1.0, 10.0, 100.0], Real(0.1, 10, log=True)),
        ([2, 3, 4, 5, 6], Integer(1, 3)),
    ],
)
def test_a_list_is_refined_to_between_the_neighbours_of_the_best(values, expected):
    refined = search({"x": values}).refined_space()["x"]
    assert (type(refined), refined.log) == (type(expected), expected.log)
    assert (refined.low, refined.high) == pytest.approx((expected.low, expected.high))


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_refined_space_holds_only_values_that_the_estimator_takes(sign):
    grid = {"subsample": [0.1, 0.5, 1.0], "min_samples_split": [2, 5, 9], "n_estimators": [1, 2, 3]}

    def scorer(model, X, y):
        return sign * (model.subsample + model.min_samples_split + model.n_estimators)

    first = SwarmSearchCV(GradientBoostingClassifier(), grid, scoring=scorer, cv=2).fit(*IRIS)
    # The other ends are the estimator's own limits.
    can_go_on = ["min_samples_split", "n_estimators"] if sign > 0 else ["subsample"]
    assert first.params_at_bounds_ == can_go_on
    for name, values in first.refined_space().items():
        for end in values.ppf([0, 1]).tolist():
            GradientBoostingClassifier(**{name: end})._validate_params()


@pytest.mark.parametrize(
    ("grid", "error", "hint"),
    [
        ({"C": Real(0.1, 10, "uniform")}, TypeError, "True or False for log"),
        ({"C": [Real(0.1, 10)]}, TypeError, "no brackets"),
        ({"degree": Real(1, 4)}, ValueError, "'degree' takes whole numbers.*Integer"),
    ],
)
def test_a_misspelt_range_is_refused_with_a_hint(grid, error, hint):
    with pytest.raises(error, match=hint):
        SwarmSearchCV(SVC(), grid).fit(*IRIS)


def test_a_second_stage_minds_the_conventions_of_boosting_libraries():
    assert refine(Choices([-1, 3, 5]), "max_depth", -1, Bowl()) == [-1]
    assert refine(Choices([-1, 3, 5, 7]), "max_depth", 3, Bowl()) == Integer(1, 5)
    assert refine(Choices([0.6, 0.8, 1.0]), "subsample", 1.0, Bowl()) == Real(0.8, 1)


@pytest.mark.parametrize(
    ("grid", "sign", "expected"),
    [
        ({"min_df": [1, 2, 3]}, -1, []),
        ({"max_df": [0.5, 0.75, 1.0]}, 1, []),
        ({"max_df": Real(0.5, 1)}, 1, []),
        ({"max_features": [10, 20]}, 1, []),
        ({"max_features": [10, 20, 30]}, 0, []),
        ({"max_features": [10, 20, 30]}, 1, ["max_features"]),
        ({"max_df": [0.5, 0.75, 1.0]}, -1, ["max_df"]),
    ],
)
def test_a_bound_is_named_only_where_going_further_could_help(grid, sign, expected):
    (name,) = grid
    search = SwarmSearchCV(
        CountVectorizer(), grid, scoring=lambda model, X: sign * getattr(model, name), cv=2
    )
    texts = [f"all w{i % 3} v{i % 5}" for i in range(30)]
    assert search.set_params(random_state=0).fit(texts).params_at_bounds_ == expected


MIXED = [
    {"a": Real(1e-3, 10, log=True), "b": Integer(1, 99, log=True), "c": [None, "x", True]},
    {"a": stats.uniform(20, 5), "d": range(0, 90, 3), "e": [7], "f": stats.poisson(4)},
]


@given(position=st.lists(st.floats(0, 1), min_size=7, max_size=7))
def test_encoding_undoes_decoding_and_the_space_keeps_nothing(position):
    space = Space(MIXED)
    trial = space.decode(space.snap(np.array([position]))[0])
    found, point = space.encode(trial.params), space.point_of(trial.branch, trial.params)
    assert (found.params, found.branch) == (trial.params, trial.branch)
    assert space.decode(point).params == pytest.approx(trial.params)
    assert space.encode(trial.params | {"a": 99.0}) is None
