"""The rounds of an ensemble are read off its fits, and are not searched."""

import numpy as np
import pytest
from lightgbm import LGBMClassifier
from sklearn import ensemble
from sklearn.base import clone
from sklearn.datasets import make_classification, make_friedman1
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from xgboost import XGBClassifier, XGBRegressor

from swarm_search import Integer, Real, SwarmSearchCV
from tests.helpers import assert_same_results, count_fits, split_scores

X, y = make_classification(200, 6, flip_y=0.3, random_state=0)
LIGHTGBM = LGBMClassifier(verbose=-1, n_jobs=1, num_leaves=4)
SPACE = {"n_estimators": Integer(1, 60), "learning_rate": Real(0.05, 0.5, log=True)}


def search_of(model=LIGHTGBM, space=SPACE, **settings):
    usual = {"cv": 3, "scoring": "neg_log_loss", "n_candidates": 14, "random_state": 0}
    return SwarmSearchCV(model, space, **usual | settings)


@pytest.mark.parametrize(
    ("model", "prefix"),
    [
        (XGBClassifier(max_depth=2, subsample=0.8), ""),
        (make_pipeline(LIGHTGBM), "lgbmclassifier__"),
        (ensemble.AdaBoostClassifier(random_state=0), ""),
    ],
)
def test_every_score_of_a_row_is_the_estimators_at_that_rows_size(model, prefix):
    space = {prefix + name: values for name, values in SPACE.items()}
    search = search_of(model, space | {prefix + "n_estimators": Integer(1, 16)}).fit(X, y)
    rows = [{name: [v] for name, v in params.items()} for params in search.cv_results_["params"]]
    theirs = split_scores(GridSearchCV(model, rows, cv=3, scoring="neg_log_loss").fit(X, y))
    ours = split_scores(search)
    assert len(ours) == 14 and (ours == theirs)[~np.isnan(ours)].all()
    assert type(search.best_params_[prefix + "n_estimators"]) is int


@pytest.mark.parametrize("rates", [Real(0.05, 0.3, log=True), [0.05, 0.1, 0.3]])
def test_a_wide_range_of_rounds_costs_little_more_than_a_narrow_one(rates, monkeypatch):
    fits, cost, score = count_fits(monkeypatch, LGBMClassifier), {}, {}
    for most in (300, 10_000):
        fits.clear()
        space = {"n_estimators": Integer(1, most), "learning_rate": rates, "num_leaves": [2, 4, 8]}
        score[most] = search_of(space=space, n_candidates="auto").fit(X, y).best_score_
        cost[most] = sum(fit["n_estimators"] for fit in fits)
    assert cost[10_000] < 2 * cost[300] and score[10_000] > score[300] - 0.005


def test_it_reaches_further_while_more_rounds_still_gain():
    space = {"n_estimators": Integer(1, 300), "subsample": Real(0.9, 1)}
    model = XGBRegressor(learning_rate=0.5, max_depth=1)
    search = search_of(model, space, scoring=None, n_candidates=20, cv=2)
    sizes = search.fit(*make_friedman1(1000, random_state=0)).cv_results_["param_n_estimators"]
    assert sizes[:8].max() < 25 and search.best_params_["n_estimators"] > 50


def test_a_scouted_winner_has_the_estimators_own_score():
    model, (X, y) = (
        ensemble.RandomForestRegressor(random_state=0),
        make_friedman1(150, random_state=0),
    )
    space = {"n_estimators": Integer(2, 12), "max_features": Real(0.3, 1)}
    search = search_of(model, space, scoring=None).fit(X, y)
    assert search.best_score_ == cross_val_score(search.best_estimator_, X, y, cv=3).mean()
    assert search.best_index_ == search.cv_results_["mean_test_score"].argmax()


@pytest.mark.parametrize("settings", [{"n_jobs": 2}, {"fit_timeout": 60}])
def test_the_workers_change_nothing(settings):
    assert_same_results(search_of(**settings).fit(X, y), search_of().fit(X, y))


def test_a_resumed_search_repeats_no_fit_and_a_larger_budget_keeps_the_rows(tmp_path, monkeypatch):
    fits, search = count_fits(monkeypatch, LGBMClassifier), search_of(checkpoint=tmp_path / "db")
    first = clone(search).fit(X, y)
    fits.clear()
    assert_same_results(clone(search).fit(X, y), first)
    assert len(fits) == 1  # the refit
    more = search.set_params(n_candidates=20, algorithm="qpso").fit(X, y)
    rates = [each.cv_results_["param_learning_rate"].tolist() for each in (first, more)]
    assert len(rates[1]) == 20 and rates[1][:14] == rates[0]
    assert more.best_score_ >= first.best_score_


def test_an_int_budget_is_spent_even_if_the_candidates_differ_mostly_in_size():
    space = {"n_estimators": range(2, 12), "learning_rate": [0.1, 0.3]}
    assert len(search_of(space=space).fit(X, y).cv_results_["params"]) == 14


def test_a_constraint_on_the_rounds_holds():
    search = search_of(constraint=lambda p: 5 <= p["n_estimators"] <= 20).fit(X, y)
    sizes = search.cv_results_["param_n_estimators"]
    assert len(sizes) == 14 and sizes.min() >= 5 and sizes.max() <= 20
