"""Scripts written for ``GridSearchCV``: Pipelines, metadata and kinds of data."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, TransformerMixin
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
from swarm_search._cache import Cache
from tests.helpers import IRIS, assert_same_results, run_script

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
    SwarmSearchCV(model, grid, refit=False, cache_size=cache_size, engine="estimator").fit(X, y)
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


@pytest.mark.parametrize("cache_size", [0, 1000])
def test_a_pipelines_memory_is_honoured(tmp_path, cache_size):
    Counted.fits.clear()
    model = Pipeline([("counted", Counted(1)), ("ridge", Ridge())], memory=str(tmp_path))
    for _ in range(2):
        SwarmSearchCV(model, ALPHAS, refit=False, cache_size=cache_size).fit(X, y)
    assert len(Counted.fits) == 5


def test_data_on_another_device(tmp_path):
    run_script(
        """
        import sys, array_api_strict as xp, pandas as pd, sklearn
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
        from tests.helpers import *
        sklearn.set_config(array_api_dispatch=True)
        X, y = (xp.asarray(each, device=xp.Device("device1")) for each in IRIS)
        model, grid = LinearDiscriminantAnalysis(), {"tol": [1e-4, 0.5]}
        # Before 1.10, GridSearchCV takes no pandas y with such data.
        for y in [y] + [pd.Series(IRIS[1])] * (not sklearn.__version__.startswith("1.9")):
            theirs = GridSearchCV(model, grid, error_score="raise").fit(X, y)
            for checkpoint in (None, sys.argv[1], sys.argv[1]):
                ours = SwarmSearchCV(model, grid, checkpoint=checkpoint).fit(X, y)
                assert_same_results(ours, theirs)
        """,
        tmp_path / "search.db",
        SCIPY_ARRAY_API="1",
    )
