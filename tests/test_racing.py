"""The rules of racing, on tables of numbers."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from sklearn.model_selection import TimeSeriesSplit

from swarm_search import _next_fits, _racing
from swarm_search._evaluation.scoring import Metrics
from swarm_search._folds import FoldKind
from swarm_search._history import History
from swarm_search._records import Fit, Result, Trial
from swarm_search._stopping import Limits, has_converged
from tests.helpers import folds_of

NAN = math.nan


def history_of(table, branches=None):
    """With the scores that are not NaN."""
    history = History(len(table[0]), Metrics(None, True, print, False), NAN)
    trials = [Trial({"row": i}, {}, branches[i] if branches else 0) for i in range(len(table))]
    history.add(trials)
    for trial, scores in zip(trials, table, strict=True):
        for fold in np.flatnonzero(~np.isnan(scores)):
            history.record(Fit(trial, int(fold)), Result({"test_score": scores[fold]}))
    return history


def race_of(order, kind=FoldKind.SMALL):
    return _next_fits.Race(order, _racing.SWARM_RISK, kind)


def rows_of(fits):
    return sorted({fit.trial.number for fit in fits})


def test_an_estimate_takes_out_how_easy_its_folds_were():
    ease = _racing.baseline(np.array([[0.9, 0.7, 0.8], [0.8, 0.6, 0.7]])).ease
    assert_allclose(ease, [0.1, -0.1, 0], atol=1e-12)
    rows = np.array([[0.85, NAN, NAN], [NAN, 0.65, NAN], [0.85, 0.65, 0.75]])
    assert_allclose(_racing.estimate(rows, ease), 0.75)


def test_a_close_row_is_revived_and_a_hopeless_one_is_not():
    complete = [[0.9, 0.7, 0.8, 0.8], [0.88, 0.69, 0.8, 0.77], [0.8, 0.62, 0.69, 0.7]]
    history = history_of([*complete, [0.2, NAN, NAN, NAN], [0.895, NAN, NAN, NAN]])
    assert rows_of(_next_fits.reviving(history, race_of([0, 1, 2, 3]))) == [4]


def test_no_row_is_ruled_out_before_three_are_complete():
    history, revived = history_of([[0.8, 0.8], [0.1, NAN], [0.3, NAN], [0.2, NAN]]), []
    while fits := _next_fits.reviving(history, race_of([0, 1])):
        revived += rows_of(fits)
        history.record(*fits, Result({"test_score": history.mean(fits[0].trial)}))
    assert revived == [2, 3]


def test_the_best_row_of_each_dict_is_revived_however_poor():
    table = [[0.9, 0.7, 0.8], [0.1, NAN, NAN], [0.2, NAN, NAN]]
    assert rows_of(_next_fits.reviving(history_of(table, [0, 1, 1]), race_of([0, 1, 2]))) == [2]


def test_many_small_chances_add_up_to_a_revival():
    assert _racing.to_revive(np.full(2, 0.03), risk=0.1).size == 0
    assert _racing.to_revive(np.array([0.09, 0.1, 0.08]), risk=0.1).tolist() == [1, 0]


def test_every_row_gets_a_fold_and_then_the_most_promising_goes_on():
    order, leader = race_of([0, 1, 2]), [0.9, 0.7, 0.8]
    history = history_of([leader, [NAN] * 3, [NAN] * 3])
    assert rows_of(_next_fits.racing(history, order, history.trials)) == [1, 2]
    history = history_of([leader, [0.91, NAN, NAN], [0.95, NAN, NAN], [0.1, NAN, NAN]])
    assert rows_of(_next_fits.racing(history, order, history.trials)) == [2]
    history = history_of([leader, [0.1, NAN, NAN]])
    assert _next_fits.racing(history, order, history.trials) == []


@given(n_splits=st.integers(20, 500), seed=st.integers(0, 99))
def test_the_first_folds_come_from_all_over(n_splits, seed):
    order = _racing.fold_order(n_splits, seed)
    assert sorted(order) == list(range(n_splits))
    first = np.array(order[: math.ceil(n_splits / 3)])
    assert set(first * 3 // n_splits) == {0, 1, 2}


def test_racing_seldom_drops_the_best_row_and_saves_fits():
    n_missed, shares_run = 0, []
    for seed, n_splits in enumerate([3, 5, 5, 10, 40] * 60):
        rng, order = np.random.default_rng(seed), race_of(_racing.fold_order(n_splits, seed))
        ease, luck = rng.normal(0, 0.04, n_splits), rng.normal(0, 0.015, (30, n_splits))
        table = ease + luck - rng.exponential(0.05, (30, 1))
        history = history_of(np.full(table.shape, NAN))
        while fits := _next_fits.racing(history, order, history.trials) or _next_fits.reviving(
            history, order
        ):
            for fit in fits:
                history.record(fit, Result({"test_score": table[fit.trial.number, fit.fold]}))
        n_missed += history.leader.number != table.mean(axis=1).argmax()
        shares_run.append(history.n_recorded / table.size)
    assert n_missed <= 300 / 20 and np.mean(shares_run) < 0.6


def test_on_a_large_fold_only_the_best_three_run_a_second_and_the_best_of_those_the_rest():
    table = np.array(
        [[0.5, 0.5, 0.5], [0.9, 0.1, 0.5], [0.8, 0.7, 0.6], [0.7, 0.6, 0.9], [0, 1, 1]]
    )
    history, race = history_of(np.full(table.shape, NAN)), race_of([0, 1, 2], FoldKind.ALIKE)
    while fits := _next_fits.racing(history, race, history.trials) or _next_fits.reviving(
        history, race
    ):
        for fit in fits:
            history.record(fit, Result({"test_score": table[fit.trial.number, fit.fold]}))
    assert history.has_run(history.trials).sum(axis=1).tolist() == [1, 2, 3, 2, 1]


def test_a_time_series_is_raced_on_its_middle_fold():
    folds = folds_of(TimeSeriesSplit(5), np.zeros(12_000))
    assert {_next_fits.Race.of(folds, None, seed, False).order[0] for seed in range(9)} == {2}
    assert not _next_fits.Race.of(folds, None, 0, is_whole_grid=True).is_on_one_fold


@pytest.mark.parametrize(
    ("n_trials", "gains", "expected"),
    [(50, [1, 1e-3, 1e-3], True), (50, [1e-3, 1e-3, 0.1], False), (9, [1e-3, 1e-3], False)],
)
def test_a_search_has_converged_when_its_gains_are_small_beside_the_noise(
    n_trials, gains, expected
):
    table = np.random.default_rng(0).normal(0, 0.1, (n_trials, 5))
    limits = Limits(100, True, 0, np.inf)
    assert (limits.reason_to_stop(history_of(table), None, gains, 1) == "converged") is expected
    assert limits.reason_to_stop(history_of(table / 100), None, gains, 1) is None


@pytest.mark.parametrize(("size", "expected"), [(4, False), (8, True)])
def test_one_generation_without_promise_ends_a_search_only_if_it_is_large(size, expected):
    history = history_of(np.random.default_rng(0).normal(0, 0.1, (48, 5)))
    for trial in history.trials:
        trial.generation = trial.number // size
    assert has_converged(history, None, [1, 1e-3]) == expected


def test_idle_workers_are_offered_no_fit_that_has_begun():
    history, race = history_of(np.array([[0.5, NAN, NAN], [0.6, NAN, NAN]])), race_of([0, 1, 2])
    first, second = history.trials
    begun = {Fit(first, 1), Fit(second, 2)}
    offered = _next_fits.likely(
        history, race, history.trials, lambda fit: None, lambda fit: fit not in begun
    )
    assert list(offered) == [[Fit(second, 1)], [Fit(first, 2)]]


def test_the_rounds_of_revival_do_not_grow_with_the_rows():
    chances = np.full(5000, 0.15 / 4999)
    assert len(_racing.to_revive(chances, 0.15)) == 50
    assert len(_racing.to_revive(chances, 0.2)) == 0
