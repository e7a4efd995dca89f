"""A first search on a sample of rows, on a table that is large enough."""

from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_val_score

from swarm_search import SwarmSearchCV
from swarm_search._scouting import Rows, sample_of
from tests.helpers import PLANE, Bowl, assert_same_results, folds_of

N = 100_000
X = np.arange(float(N))[:, None]


class Watched(Bowl):
    sizes: ClassVar[list] = []

    def fit(self, X, y=None):
        self.sizes.append(len(X))
        if self.kind == "needs all rows" and len(X) < N / 2:
            raise self.fault
        return self


def searched(model=None, **settings):
    Watched.sizes.clear()
    return SwarmSearchCV(model or Watched(), PLANE, random_state=0, **settings).fit(X)


@given(st.integers(0, 99))
def test_a_sample_has_whole_groups_and_every_class(seed):
    groups, labels = np.arange(N) % 997, np.zeros(N, dtype=int)
    labels[np.random.default_rng(seed).choice(N, 6)] = 1
    folds = folds_of(GroupKFold(), X, groups)
    sample = sample_of(folds, 1, Rows(labels, groups), False, seed)
    for own, whole in zip(sample[1:], folds[1][1:], strict=True):
        assert set(own) == set(whole[np.isin(groups[whole], groups[own])])
        assert labels[own].sum() == labels[whole].sum()
    assert 10_000 <= len(sample.train) < 11_000


def test_a_time_series_keeps_its_latest_rows():
    sample = sample_of(folds_of(TimeSeriesSplit(4), X), 3, Rows(None, None), False, 0)
    assert sample.train.tolist() == [*range(70_000, 80_000)] and sample.test.min() >= 80_000


def test_there_is_no_sample_where_it_would_save_little():
    groups, halves = np.arange(N) % 5, folds_of(KFold(2), X)
    assert sample_of(folds_of(GroupKFold(), X, groups), 0, Rows(None, groups * 0), False, 0) is None
    assert sample_of(halves, 0, Rows(None, None), False, 0) is None
    assert len(sample_of(halves, 0, Rows(None, None), True, 0).train) == N / 16


def test_scouts_get_no_row_and_cost_no_budget():
    search = searched(n_candidates=9)
    assert Watched.sizes.count(N / 10) == 24 and len(search.cv_results_["params"]) == 9
    assert search.best_score_ == cross_val_score(search.best_estimator_, X).mean() > -0.02
    assert np.nanmin(search.cv_results_["mean_test_score"][:4]) > -0.05  # they found the bowl


def test_the_workers_and_a_checkpoint_change_nothing(tmp_path):
    first = searched(checkpoint=tmp_path / "db")
    assert_same_results(searched(n_jobs=2), first)
    assert_same_results(searched(checkpoint=tmp_path / "db"), first)
    assert Watched.sizes == [N]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("error_score", ["raise", np.nan])
def test_a_failure_on_the_sample_alone_is_no_failure(error_score):
    search = searched(Watched(kind="needs all rows", fault=ValueError), error_score=error_score)
    assert np.isfinite(search.cv_results_["mean_test_score"]).all()


def test_ctrl_c_among_the_scouts():
    search = SwarmSearchCV(Watched(kind="needs all rows", fault=KeyboardInterrupt), PLANE)
    with pytest.raises(KeyboardInterrupt):
        search.fit(X)
    assert search.stop_reason_ == "interrupted" and "interrupted" in str(search.summary())
