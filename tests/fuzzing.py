"""Draws whole grids at random: an estimator, its grid, a scorer, and awkward data."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn import ensemble, linear_model, metrics, neighbors, neural_network, svm, tree
from sklearn.base import is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.utils import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter
from xgboost import XGBClassifier, XGBRegressor

KERNELS = {
    "C": [1e-3, 0.03, 0.3, 1, 10, 100],
    "gamma": ["scale", "auto", 1e-4, 0.01, 0.3, 5],
    "kernel": ["rbf", "rbf", "linear", "poly", "sigmoid"],
    "degree": [1, 2, 3],
    "coef0": [0, 1, -1],
    "tol": [1e-3, 1e-4, 1e-2],
    "shrinking": [True, False],
}
BALANCE = {"class_weight": [None, "balanced"]}
GROWTH = {
    "max_depth": [None, 1, 3, 6, 30],
    "min_samples_split": [2, 3, 5, 12, 0.2],
    "min_samples_leaf": [1, 2, 4, 0.1],
    "max_features": [None, "sqrt", "log2", 1, 0.6],
    "max_leaf_nodes": [None, None, 6],
    "min_impurity_decrease": [0.0, 0.01],
    "ccp_alpha": [0.0, 0.0, 0.0, 0.02],
}
SIZES = {"n_estimators": [1, 2, 5, 9]}
FOREST = GROWTH | SIZES | {"bootstrap": [True, False], "max_samples": [None, None, 0.6, 15]}
CLASSES = BALANCE | {"criterion": ["gini", "entropy", "log_loss"]}
FOREST_CLASSES = CLASSES | {"class_weight": [None, "balanced", "balanced_subsample"]}
ERRORS = {"criterion": ["squared_error", "squared_error", "absolute_error", "poisson"]}
RATES = {"learning_rate": [0.05, 0.3, 1.0]}
BOOSTING = GROWTH | SIZES | RATES | {"subsample": [1.0, 0.6], "n_iter_no_change": [None, None, 2]}
HISTOGRAM = RATES | {
    "max_iter": [1, 3, 8],
    "max_leaf_nodes": [3, 31],
    "min_samples_leaf": [2, 20],
    "l2_regularization": [0.0, 2.0],
    "max_features": [1.0, 0.5],
    "early_stopping": ["auto", "auto", True],
}
NEIGHBOURS = {
    "n_neighbors": [1, 2, 3, 4, 5, 8, 15, 16, 30],
    "weights": ["uniform", "distance"],
    "metric": ["minkowski", "manhattan", "chebyshev", "cosine"],
    "algorithm": ["auto", "brute", "ball_tree"],
    "p": [1, 2, 3],
}
BAGS = SIZES | {"max_samples": [1.0, 0.5], "max_features": [1.0, 0.5], "bootstrap": [True, False]}
PENALTIES = {
    "alpha": [0, 1e-4, 0.01, 0.3, 10],
    "fit_intercept": [True, False],
    "positive": [False, False, True],
}
DESCENT = PENALTIES | {"max_iter": [3, 50, 1000], "selection": ["cyclic", "cyclic", "random"]}
LOGISTIC = BALANCE | {
    "C": [0.01, 1, 100],
    "max_iter": [3, 12, 50, 100],
    "penalty": ["l1", "l2", None, "elasticnet"],
    "l1_ratio": [0.0, 0.5, 1.0],
    "solver": ["lbfgs", "liblinear", "saga", "newton-cg"],
}
if "penalty" not in linear_model.LogisticRegression().get_params():  # scikit-learn 1.10
    del LOGISTIC["penalty"]
PERCEPTRON = {
    "solver": ["adam", "sgd", "lbfgs"],
    "learning_rate": ["constant", "adaptive"],
    "max_iter": [3, 8, 15],
    "tol": [1e-4, 1],
    "n_iter_no_change": [2, 10],
}
ROUNDS = (
    SIZES | RATES | {"subsample": [1.0, 0.6], "colsample_bytree": [1.0, 0.5], "reg_lambda": [0, 3]}
)
XGBOOST = ROUNDS | {
    "max_depth": [1, 3, 6],
    "booster": ["gbtree", "gbtree", "dart", "gblinear"],
    "num_parallel_tree": [1, 2],
    "tree_method": ["hist", "approx", "exact"],
    "colsample_bynode": [1.0, 0.5],
    "gamma": [0, 5],
}
LIGHTGBM = ROUNDS | {
    "max_depth": [-1, 1, 2, 3],
    "num_leaves": [2, 4, 5, 8, 31],
    "subsample_freq": [0, 0, 2],
    "boosting_type": ["gbdt", "gbdt", "goss", "dart"],
    "min_child_samples": [2, 20],
    "linear_tree": [False, False, True],
    "extra_trees": [False, False, True],
}
CATBOOST = RATES | {
    "iterations": [1, 4, 9, 199, 201],
    "depth": [1, 2],
    "bootstrap_type": ["Bayesian", "Bernoulli"],
    "boosting_type": ["Plain", "Ordered"],
    "rsm": [1.0, 0.5],
}
FAMILIES = {
    "svc": [
        (svm.SVC(), KERNELS | BALANCE | {"break_ties": [False, True], "probability": [False, True]})
    ],
    "svr": [(svm.SVR(), KERNELS | {"epsilon": [0, 0.1, 2]})],
    "tree": [
        (tree.DecisionTreeClassifier(), GROWTH | CLASSES | {"splitter": ["best", "random"]}),
        (tree.DecisionTreeRegressor(), GROWTH | ERRORS),
    ],
    "forest": [
        (ensemble.RandomForestClassifier(3), FOREST | FOREST_CLASSES),
        (ensemble.ExtraTreesClassifier(3), FOREST | FOREST_CLASSES),
        (ensemble.RandomForestRegressor(3), FOREST | ERRORS),
        (ensemble.ExtraTreesRegressor(3), FOREST | ERRORS),
    ],
    "boosting": [
        (ensemble.GradientBoostingClassifier(n_estimators=4), BOOSTING),
        (ensemble.GradientBoostingRegressor(n_estimators=4), BOOSTING),
        (ensemble.HistGradientBoostingClassifier(max_iter=4), HISTOGRAM | BALANCE),
        (ensemble.HistGradientBoostingRegressor(max_iter=4), HISTOGRAM),
    ],
    "other ensembles": [
        (ensemble.AdaBoostClassifier(n_estimators=3), SIZES | RATES),
        (
            ensemble.AdaBoostRegressor(n_estimators=3),
            SIZES | RATES | {"loss": ["linear", "square"]},
        ),
        (ensemble.BaggingClassifier(n_estimators=3), BAGS),
        (ensemble.BaggingRegressor(n_estimators=3), BAGS),
    ],
    "linear": [
        (linear_model.Ridge(), PENALTIES | {"solver": ["auto", "auto", "cholesky", "svd"]}),
        (linear_model.Lasso(), DESCENT),
        (linear_model.ElasticNet(), DESCENT | {"l1_ratio": [0.1, 0.5, 1]}),
        (linear_model.LogisticRegression(), LOGISTIC),
        (neural_network.MLPRegressor(hidden_layer_sizes=4, max_iter=5), PERCEPTRON),
    ],
    "xgboost": [(kind(n_estimators=3), XGBOOST) for kind in (XGBClassifier, XGBRegressor)],
    "lightgbm": [
        (kind(n_estimators=3, n_jobs=1, verbose=-1), LIGHTGBM)
        for kind in (LGBMClassifier, LGBMRegressor)
    ],
    "neighbours": [
        (neighbors.KNeighborsClassifier(), NEIGHBOURS),
        (neighbors.KNeighborsRegressor(), NEIGHBOURS),
    ],
}


with suppress(ImportError):  # it is late to support each new Python
    import catboost

    QUIET = {"verbose": 0, "allow_writing_files": False, "thread_count": 1}
    FAMILIES["catboost"] = [
        (kind(iterations=3, depth=2, learning_rate=0.3, **QUIET), CATBOOST)
        for kind in (catboost.CatBoostClassifier, catboost.CatBoostRegressor)
    ]


def worst_half(y, guess):
    return -np.sort(np.abs(np.asarray(y) - guess))[len(y) // 2 :].mean()


def own_scorer(model, X, y):
    return model.score(X, y) ** 3


SCORINGS = {
    True: [
        *(None, None, "balanced_accuracy", "f1_macro", "roc_auc", "roc_auc_ovr", "neg_log_loss"),
        *(
            "matthews_corrcoef",
            "f1",
            "precision_weighted",
            metrics.make_scorer(metrics.cohen_kappa_score),
            own_scorer,
        ),
    ],
    False: [
        *(None, None, "neg_mean_squared_error", "neg_mean_absolute_error", "neg_max_error"),
        *("neg_median_absolute_error", metrics.make_scorer(worst_half), own_scorer),
    ],
}


@dataclass
class Case:
    model: object
    grid: dict | list
    X: object
    y: object
    fit_params: dict
    settings: dict


def _features(chance, rng, n_rows, widest):
    X = rng.normal(size=(n_rows, chance.choice([1, 2, 5, 12, 30])))
    signal = (
        X[:, 0] + X[:, -1] * X[:, len(X.T) // 2] + chance.choice([0.1, 1]) * rng.normal(size=n_rows)
    )
    if chance.random() < 0.3:  # ties
        X = (X * chance.choice([1, 3])).round()
    if chance.random() < 0.2:  # duplicates, with other labels
        X[: n_rows // 5] = X[-(n_rows // 5) :]
    if chance.random() < 0.15:
        X[:, -1] = 1
    if chance.random() < 0.3:  # unscaled
        X = X * 10 ** rng.uniform(-2, widest, len(X.T)) + 10 ** rng.uniform(-1, widest, len(X.T))
    if chance.random() < 0.12:
        X[rng.random(X.shape) < chance.choice([0.003, 0.1])] = np.nan
    return X, signal


def _targets(chance, signal, classifies):
    if not classifies:
        return chance.choice([signal, (5 * signal).round(), 100 + 30 * signal, signal / 50])
    shares = np.cumsum(
        np.full(chance.choice([2, 2, 3, 5]), chance.choice([1.0, 1.0, 0.4])).cumprod()
    )
    y = np.digitize(signal, np.quantile(signal, shares[:-1] / shares[-1]))
    return chance.choice([y, y, 3 * y - 1, np.array(list("edcba"))[y]])


def _container(chance, X):
    return chance.choice(
        [
            *[np.array] * 4,
            *(np.asfortranarray, np.float32, np.ndarray.tolist, sparse.csr_array),
            *[lambda X: pd.DataFrame(X, index=range(len(X), 0, -1)).add_prefix("x")] * 2,
        ]
    )(X)


def _grid(chance, options):
    """Values in any order, perhaps twice. The size of an ensemble is tuned more often than not."""
    names = {*chance.sample(sorted(options), min(len(options), chance.randint(1, 3)))}
    if chance.random() < 0.6:
        names |= options.keys() & {
            "n_estimators",
            "max_iter",
            "iterations",
            "n_neighbors",
            "C",
            "alpha",
        }
    grid, size = {}, 1
    for name in chance.sample(sorted(names), len(names)):
        n_values = max(1, min(chance.randint(2, 4), len(options[name]), 18 // size))
        grid[name], size = chance.sample(options[name], n_values), size * n_values
    return grid


def draw(family, chance):
    model, options = chance.choice(FAMILIES[family])
    rng, classifies = np.random.default_rng(chance.randrange(2**32)), is_classifier(model)
    fixed = {name: chance.choice(options[name]) for name in options if chance.random() < 0.25}
    if "random_state" in model.get_params():
        fixed["random_state"] = chance.randrange(99)
    model = type(model)(**model.get_params(deep=False) | fixed)
    grids = [_grid(chance, options) for _ in range(chance.choice([1, 1, 1, 2]))]
    # On larger values, libsvm takes hours over these kernels.
    kernels = {fixed.get("kernel"), *(each for grid in grids for each in grid.get("kernel", []))}
    widest = 0 if "poly" in kernels else 1 if "linear" in kernels else 3
    X, signal = _features(chance, rng, chance.choice([20, 45, 90, 90, 250]), widest)
    if "poly" in kernels:
        X /= np.sqrt(len(X.T)) * max(1, np.nanstd(X))
    y, fit_params = _targets(chance, signal, classifies), {}
    if chance.random() < 0.25 and has_fit_parameter(model, "sample_weight"):
        weights = [
            rng.uniform(0.1, 3, len(y)),
            rng.integers(1, 4, len(y)),
            rng.integers(3, size=len(y)),
        ]
        weights += [compute_sample_weight("balanced", y)] * classifies
        fit_params["sample_weight"] = chance.choice(weights)

    def inside(name, params):
        return {f"{name}__{key}": value for key, value in params.items()}

    if not classifies and chance.random() < 0.2:
        model = TransformedTargetRegressor(model, transformer=StandardScaler())
        grids = [inside("regressor", grid) for grid in grids]
    if chance.random() < 0.3:
        model = Pipeline([("scale", StandardScaler(with_mean=False)), ("model", model)])
        grids, fit_params = [inside("model", grid) for grid in grids], inside("model", fit_params)
        if chance.random() < 0.3:
            grids[0]["scale"] = [MinMaxScaler(), PCA(1, random_state=0)]

    scoring, refit = chance.choice(SCORINGS[classifies]), True
    if chance.random() < 0.25:
        scoring = {"a": scoring or SCORINGS[classifies][2], "b": SCORINGS[classifies][3]}
        refit = chance.choice(["a", "b", False])
    elif chance.random() < 0.1:
        refit = lambda results: int(np.nan_to_num(results["std_test_score"], nan=9).argmin())  # noqa: E731
    cv = chance.choice(
        [
            2,
            3,
            3,
            5,
            KFold(3, shuffle=True, random_state=0),
            ShuffleSplit(2, test_size=0.3, random_state=0),
        ]
    )
    settings = {"scoring": scoring, "refit": refit, "cv": cv}
    settings |= {
        "return_train_score": chance.random() < 0.25,
        "error_score": chance.choice([np.nan, np.nan, 0]),
    }
    y = chance.choice([np.array, np.array, pd.Series, np.ndarray.tolist])(y)
    return Case(model, grids, _container(chance, X), y, fit_params, settings)
