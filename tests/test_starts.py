"""``start_from``, ``constraint``, ``n_finalists`` and ``stop_reason_``."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import GradientBoostingRegressor, RandomForestRegressor
from sklearn.model_selection import cross_val_score, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVR

from swarm_search import Integer, Real, SwarmSearchCV
from tests.helpers import IRIS, PLANE, ROWS, Bowl, assert_same_results, logged

GRID = {"x": [0.1, 0.5, 0.9], "y": [0.2, 0.7]}


def fitted(model=None, space=PLANE, **settings):
    return SwarmSearchCV(model or Bowl(), space, random_state=0, **settings).fit(ROWS)


def test_starts_come_first_as_given_and_complete_and_count_towards_the_budget():
    starts = [{"x": 1, "y": 0}, {}, {"x": 0.9, "kind": "a"}]
    results = fitted(start_from=starts, n_candidates=20).cv_results_
    assert repr(results["params"][:3]) == repr(starts) and len(results["params"]) == 20
    assert results["n_splits_run"][:3].tolist() == [5] * 3
    assert results["mean_test_score"][1] == cross_val_score(Bowl(), ROWS).mean()


def test_the_estimators_own_settings_are_a_start_only_if_they_lie_in_the_space():
    assert fitted(Bowl(x=0.9), n_candidates=9).cv_results_["params"][0] == {"x": 0.9, "y": 0.7}
    assert fitted(Bowl(x=1.5), n_candidates=9).cv_results_["param_x"].max() <= 1


def test_a_start_that_wins_from_outside_does_not_move_the_second_stage():
    space = {"x": Real(0.6, 1), "y": Real(0, 1)}
    search = fitted(space=space, start_from={"x": 0.3})
    assert search.best_params_ == {"x": 0.3} and search.best_estimator_.x == 0.3
    refined = search.refined_space()
    assert refined["x"].low < 0.6 < refined["x"].high and refined["y"].low < 0.7 < refined["y"].high


def test_on_a_whole_grid_only_the_starts_outside_it_are_appended():
    search = fitted(space=GRID, start_from=[{"x": 0.3}, {"x": 0.5}])
    assert search.cv_results_["params"] == [*fitted(space=GRID).cv_results_["params"], {"x": 0.3}]
    assert search.best_index_ == 6


def test_starts_survive_cloning_nesting_and_resuming(tmp_path, log):
    search = SwarmSearchCV(Bowl(log=log), PLANE, start_from={"kind": ("b",)}, n_candidates=12)
    inner = cross_validate(search, ROWS, cv=2, return_estimator=True)["estimator"]
    assert [each.cv_results_["params"][0] for each in inner] == [{"kind": ("b",)}] * 2
    first = clone(search.set_params(checkpoint=tmp_path / "db")).fit(ROWS)
    n_fits = len(logged(log))
    assert_same_results(search.fit(ROWS), first)
    assert len(logged(log)) == n_fits + 1


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"start_from": {"z": 1}}, "start_from.*'z'"),
        ({"start_from": [{"x": x} for x in range(4)], "n_candidates": 3}, "more than the budget"),
        ({"constraint": lambda params: False}, "constraint"),
        ({"constraint": lambda params: False, "space": GRID}, "constraint"),
    ],
)
def test_bad_settings_fail_before_any_fit(settings, message, log):
    with pytest.raises(ValueError, match=message):
        fitted(Bowl(log=log), **settings)
    assert not logged(log)


@pytest.mark.parametrize("screening", [True, False])
def test_a_constraint_that_allows_a_hundredth_of_the_space_costs_no_budget(screening):
    def near_the_diagonal(params):
        return abs(params["x"] - params["y"]) < 0.005

    search = fitted(
        Bowl(noise=0), constraint=near_the_diagonal, n_candidates=40, screening=screening
    )
    rows = search.cv_results_["params"]
    assert len(rows) == 40 and all(map(near_the_diagonal, rows))
    assert search.best_params_["x"] == pytest.approx(0.5, abs=0.05)


def test_a_grid_is_run_whole_if_its_allowed_points_fit_the_budget_and_starts_bypass_that():
    grid = {"x": np.linspace(0, 1, 40), "y": np.linspace(0, 1, 40)}
    search = fitted(
        space=grid, constraint=lambda p: p["x"] == p["y"], start_from={"x": 0.0, "y": 1.0}
    )
    assert search.cv_results_["param_y"].tolist() == [*grid["y"], 1]
    assert search.stop_reason_ == "exhausted"


def test_finalists_are_complete_with_the_estimators_own_scores(eager_shortcuts):
    model, (X, y) = make_pipeline(StandardScaler(), SVR()), IRIS
    space = {"svr__C": Real(0.01, 100, log=True), "svr__gamma": Real(0.01, 10, log=True)}
    search = SwarmSearchCV(model, space, n_finalists=8, scoring="neg_mean_squared_error")
    results = search.set_params(n_candidates=20, random_state=0).fit(X, y).cv_results_
    for row in results["rank_test_score"].argsort()[:8]:
        own = clone(model).set_params(**results["params"][row])
        assert (
            results["mean_test_score"][row]
            == cross_val_score(own, X, y, scoring=search.scoring).mean()
        )


@pytest.mark.parametrize(
    ("kind", "fewest"), [(RandomForestRegressor, 32), (GradientBoostingRegressor, 48)]
)
def test_only_a_forest_may_converge_early(kind, fewest, monkeypatch):
    monkeypatch.setattr("swarm_search._stopping.has_converged", lambda *args: True)
    space = {"n_estimators": Integer(1, 4), "max_features": Real(0.3, 1)}
    results = SwarmSearchCV(kind(), space, cv=2, random_state=0).fit(*IRIS).cv_results_
    assert len(set(results["param_max_features"])) == fewest


def test_the_search_says_why_it_stopped():
    assert fitted().stop_reason_ == "converged"
    assert fitted(n_candidates=20).stop_reason_ == "budget"
    assert fitted(space=GRID).stop_reason_ == "exhausted"
    assert fitted(space=GRID, max_time=1e-9).stop_reason_ == "max_time"
    assert fitted(max_time=1e-9).stop_reason_ == "max_time"


def test_with_time_to_spare_a_search_goes_on_past_its_usual_budget():
    assert len(fitted(max_time=3600, cv=2).cv_results_["params"]) == 800
