"""Scripts written for ``GridSearchCV``: Pipelines, metadata, callbacks and printing."""

import pickle
import re

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.callback import ProgressBar
from sklearn.cluster import KMeans
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_regression
from sklearn.decomposition import PCA
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge, RidgeClassifier
from sklearn.metrics import make_scorer, r2_score
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold
from sklearn.neighbors import KernelDensity
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, StandardScaler, TargetEncoder
from sklearn.svm import SVC, SVR

from swarm_search import Real, SwarmSearchCV
from swarm_search.evaluation.cache import Cache
from tests.helpers import IRIS, PLANE, ROWS, Bowl, assert_same_results

X, y = make_regression(90, 5, noise=20, random_state=0)
FRAME = pd.DataFrame(X, columns=list("abcde")).assign(town=[f"t{i % 7}" for i in range(90)])
WEIGHTS, GROUPS = np.linspace(0.1, 3, 90), np.arange(90) % 9
ALPHAS = {"ridge__alpha": [0.1, 10]}
TEXTS = [f"word{i % 3} other{i % 7} more{i % 2}" for i in range(90)]


class Counted(TransformerMixin, BaseEstimator):
    fits = []

    def __init__(self, factor=1):
        self.factor = factor

    def fit(self, X, y=None):
        self.fits.append(self.factor)
        return self

    def transform(self, X):
        X *= self.factor  # in place, as a careless transformer does
        return X


class Doubling(Pipeline):
    def fit(self, X, y):
        return super().fit(X, 2 * y)


def whole_pipeline_scorer(model, X, y):
    return model.score(X, y) + model["standardscaler"].mean_[0] + X[0, 0]


def scaled(*steps):
    return make_pipeline(StandardScaler(), *steps)


CASES = {
    "untuned steps": (scaled(PCA(3), Ridge()), ALPHAS, X, y, {}),
    "a tuned step": (scaled(PCA(), Ridge()), {"pca__n_components": [1, 3], **ALPHAS}, X, y, {}),
    "replaced steps": (
        scaled(Ridge()),
        [
            {"standardscaler": [MinMaxScaler(), None, "passthrough"], **ALPHAS},
            {"ridge": [SVR()], "ridge__C": [1, 9], "standardscaler__with_std": [True, False]},
        ],
        X,
        y,
        {},
    ),
    "writes in place": (
        scaled(Counted(), Ridge(copy_X=False)),
        {"counted__factor": [2, 3], **ALPHAS},
        X,
        y,
        {},
    ),
    "fit_transform differs": (
        make_pipeline(
            make_column_transformer(
                (TargetEncoder(cv=KFold(3)), ["town"]), remainder="passthrough"
            ),
            Ridge(),
        ),
        ALPHAS,
        FRAME,
        y,
        {},
    ),
    "a step that fails": (scaled(PCA(), Ridge()), {"pca__n_components": [2, 99]}, X, y, {}),
    "a transform that fails": (make_pipeline(OneHotEncoder(), Ridge()), ALPHAS, X, y, {}),
    "pandas output": (
        scaled(Ridge()).set_output(transform="pandas"),
        ALPHAS,
        FRAME.iloc[:, :5],
        y,
        {},
    ),
    "weights for steps": (
        scaled(Ridge()),
        ALPHAS,
        X,
        y,
        {"standardscaler__sample_weight": WEIGHTS, "ridge__sample_weight": WEIGHTS[::-1]},
    ),
    "the steps themselves": (
        scaled(Ridge()),
        {"steps": [[("a", Ridge())], [("b", SVR())]]},
        X,
        y,
        {},
    ),
    "a subclass": (Doubling(scaled(Ridge()).steps), ALPHAS, X, y, {}),
    "nested": (scaled(scaled(Ridge())), {"pipeline__ridge__alpha": [1, 9]}, X, y, {}),
    "text": (
        make_pipeline(TfidfVectorizer(), RidgeClassifier()),
        {"tfidfvectorizer__ngram_range": [(1, 1), (1, 2)]},
        TEXTS,
        np.arange(90) % 3,
        {},
    ),
    "a kernel, said in the grid": (
        Pipeline([("model", SVR())]),
        {"model__kernel": ["precomputed"], "model__C": [1, 9]},
        X @ X.T,
        y,
        {},
    ),
    "sparse": (Ridge(), {"alpha": [1, 9]}, sparse.csr_array(X), y, {"sample_weight": WEIGHTS}),
    "no target": (scaled(KernelDensity()), {"kerneldensity__bandwidth": [0.5, 2]}, X, None, {}),
    "clusters": (KMeans(random_state=0), {"n_clusters": [2, 3]}, X, None, {}),
}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", CASES)
def test_the_results_are_grid_searchs(case):
    model, grid, X, y, params = CASES[case]
    ours, theirs = (
        search(model, grid, return_train_score=True).fit(X, y, **params)
        for search in (SwarmSearchCV, GridSearchCV)
    )
    assert_same_results(ours, theirs)


def test_a_scorer_of_the_users_own_gets_the_whole_pipeline():
    ours, theirs = (
        search(scaled(Ridge()), ALPHAS, scoring=whole_pipeline_scorer).fit(X, y)
        for search in (SwarmSearchCV, GridSearchCV)
    )
    assert_same_results(ours, theirs)


def test_metadata_is_routed():
    with config_context(enable_metadata_routing=True):
        model = make_pipeline(
            StandardScaler().set_fit_request(sample_weight=False),
            Ridge().set_fit_request(sample_weight="fitting"),
        )
        scorer = make_scorer(r2_score).set_score_request(sample_weight="scoring")
        params = {"fitting": WEIGHTS, "scoring": WEIGHTS[::-1], "groups": GROUPS}
        ours, theirs = (
            search(model, ALPHAS, scoring=scorer, cv=GroupKFold(3), n_jobs=2).fit(X, y, **params)
            for search in (SwarmSearchCV, GridSearchCV)
        )
    assert_same_results(ours, theirs)


@pytest.mark.parametrize(("cache_size", "per_value"), [(1000, 5), (0, 15)])
def test_a_step_is_fitted_once_a_fold_for_each_of_its_values(cache_size, per_value):
    Counted.fits.clear()
    model = Pipeline([("fixed", Counted(7)), ("tuned", Counted()), ("ridge", Ridge())])
    grid = {"tuned__factor": [2, 3], "ridge__alpha": [1, 2, 3]}
    SwarmSearchCV(model, grid, refit=False, cache_size=cache_size).fit(X, y)
    assert Counted.fits.count(2) == Counted.fits.count(3) == per_value
    assert Counted.fits.count(7) == (5 if cache_size else 30)


def test_the_cache_keeps_to_its_size():
    cache, made = Cache(max_bytes=10), []
    for key in "abacab":
        cache.get(key, lambda key=key: made.append(key), size=lambda _: 4)
    assert made == list("abcb")


def test_a_fitted_search_pickles_without_the_data_or_the_kernels():
    search = SwarmSearchCV(SVC(), {"C": Real(1, 10)}, n_candidates=70).fit(*IRIS)
    stored = pickle.dumps(search)
    assert len(stored) < 40_000
    assert_same_results(pickle.loads(stored), search)
    assert pickle.loads(stored).score(*IRIS) == search.score(*IRIS)


@pytest.mark.filterwarnings("ignore:.*does not support callbacks")
@pytest.mark.parametrize(("model", "name"), [(RidgeClassifier(), "alpha"), (SVC(), "C")])
def test_a_progress_bar_advances_and_ends_full(capsys, eager_engine, model, name):
    ended = []

    class Watched(ProgressBar):
        def on_fit_task_end(self, estimator, context):
            ended.append(context.task_name)
            super().on_fit_task_end(estimator, context)

    search = SwarmSearchCV(model, {name: Real(0.01, 1)}, n_candidates=15)
    n_fits = search.set_callbacks(Watched()).fit(*IRIS).history_["n_fits"][-1]
    assert ended == ["candidate-split-evaluation"] * n_fits + [
        "search",
        "refit-with-best-params",
        "fit",
    ]
    assert set(re.findall(r"\d+%", capsys.readouterr().out)) == {"100%"}


def test_progress_is_a_few_whole_lines(capsys):
    search = SwarmSearchCV(Bowl(), PLANE, n_candidates=40, verbose=1, random_state=0).fit(ROWS)
    out = capsys.readouterr().out
    assert re.search(r"\d+/40 candidates, best score \S+, \S+ elapsed, about \S+ left", out)
    assert f"40/40 candidates, best score {search.best_score_:.6g}" in out.splitlines()[-1]
    assert out.replace("\n", "").isprintable() and out.count("\n") < 25


@pytest.mark.parametrize("verbose", [2, 3])
@pytest.mark.parametrize("scoring", [None, ["r2", "neg_max_error"]])
def test_each_fit_is_printed_as_by_grid_search(capsys, verbose, scoring):
    def lines(search):
        search(Ridge(), {"alpha": [1, 2]}, verbose=verbose, scoring=scoring, refit=False).fit(X, y)
        return [line[:-6] for line in capsys.readouterr().out.splitlines() if "[CV" in line]

    assert lines(SwarmSearchCV) == lines(GridSearchCV)


def test_the_users_text_stays_text_in_the_log(capsys):
    SwarmSearchCV(Bowl(), {"kind": ["a\nb\x1b[2J"]}, verbose=2).fit(ROWS)
    assert capsys.readouterr().out.count(r"kind=a\nb\x1b[2J") == 5
