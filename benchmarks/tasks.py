"""Tuning tasks: a family of models on a data set."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import get_scorer_names
from sklearn.model_selection import KFold, StratifiedKFold, TimeSeriesSplit
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from benchmarks.data import Data, load
from swarm_search import Integer, Real

type Space = list[dict[str, Any]]


def scaled(model: Any) -> Pipeline:
    return Pipeline([("scale", StandardScaler()), ("model", model)])


def _svm(classify: bool) -> tuple[Any, Space]:
    space = {
        "model__C": Real(1e-2, 1e3 if classify else 1e2, log=True),
        "model__gamma": Real(1e-4, 1e1, log=True),
    }
    return scaled(svm.SVC() if classify else svm.SVR()), [space]


def _boosting(classify: bool) -> tuple[Any, Space]:
    model = ensemble.GradientBoostingClassifier if classify else ensemble.GradientBoostingRegressor
    space = {
        "n_estimators": Integer(10, 150, log=True),
        "learning_rate": Real(0.01, 1, log=True),
        "max_depth": Integer(1, 6),
        "min_samples_leaf": Integer(1, 50, log=True),
        "subsample": Real(0.4, 1),
        "max_features": Real(0.2, 1),
    }
    return model(random_state=0), [space]


def _histogram(classify: bool) -> tuple[Any, Space]:
    model = getattr(ensemble, "HistGradientBoosting" + ("Classifier" if classify else "Regressor"))
    space = {
        "max_iter": Integer(10, 80, log=True),
        "learning_rate": Real(0.01, 1, log=True),
        "max_leaf_nodes": Integer(2, 32, log=True),
        "min_samples_leaf": Integer(5, 80, log=True),
        "l2_regularization": Real(1e-3, 100, log=True),
    }
    return model(random_state=0), [space]


def _forest(classify: bool) -> tuple[Any, Space]:
    model = ensemble.RandomForestClassifier if classify else ensemble.RandomForestRegressor
    space = {
        "n_estimators": Integer(10, 80, log=True),
        "max_depth": Integer(2, 20),
        "min_samples_leaf": Integer(1, 20, log=True),
        "max_features": Real(0.05, 1),
        "bootstrap": [True, False],
    }
    return model(random_state=0), [space]


_BOOSTER = {
    "n_estimators": Integer(20, 400, log=True),
    "learning_rate": Real(0.01, 0.4, log=True),
    "subsample": Real(0.5, 1),
    "colsample_bytree": Real(0.3, 1),
    "reg_lambda": Real(1e-3, 30, log=True),
}


def _lightgbm(classify: bool) -> tuple[Any, Space]:
    model = LGBMClassifier if classify else LGBMRegressor
    own = {"num_leaves": Integer(4, 128, log=True), "min_child_samples": Integer(2, 100, log=True)}
    return model(subsample_freq=1, n_jobs=1, verbose=-1), [_BOOSTER | own]


def _xgboost(classify: bool) -> tuple[Any, Space]:
    model = XGBClassifier if classify else XGBRegressor
    own = {"max_depth": Integer(2, 10), "min_child_weight": Real(0.3, 30, log=True)}
    return model(enable_categorical=True, n_jobs=1), [_BOOSTER | own]


def _perceptron(classify: bool) -> tuple[Any, Space]:
    model = MLPClassifier if classify else MLPRegressor
    space = {
        "model__hidden_layer_sizes": [(16,), (64,), (32, 32)],
        "model__activation": ["relu", "tanh"],
        "model__alpha": Real(1e-5, 10, log=True),
        "model__learning_rate_init": Real(1e-4, 0.1, log=True),
    }
    return scaled(model(max_iter=60, random_state=0)), [space]


def _text(classify: bool) -> tuple[Any, Space]:
    space = {
        "words__min_df": [1, 2, 5, 10],
        "words__max_df": [0.1, 0.5, 1.0],
        "words__sublinear_tf": [False, True],
        "words__use_idf": [False, True],
        "model__C": Real(1e-3, 100, log=True),
    }
    return Pipeline([("words", TfidfVectorizer()), ("model", svm.LinearSVC(random_state=0))]), [
        space
    ]


def _knn(classify: bool) -> tuple[Any, Space]:
    model = neighbors.KNeighborsClassifier if classify else neighbors.KNeighborsRegressor
    space = {
        "scale": [StandardScaler(), MinMaxScaler(), RobustScaler(), "passthrough"],
        "model__n_neighbors": Integer(1, 60, log=True),
        "model__weights": ["uniform", "distance"],
        "model__metric": ["euclidean", "manhattan", "chebyshev", "cosine"],
    }
    return scaled(model()), [space]


def _models(classify: bool) -> tuple[Any, Space]:
    def choice(classifier: Any, regressor: Any, **space: Any) -> dict[str, Any]:
        named = {f"model__{name}": values for name, values in space.items()}
        return {"model": [classifier if classify else regressor], **named}

    leaf = Integer(1, 40, log=True)
    space = [
        choice(
            linear_model.RidgeClassifier(), linear_model.Ridge(), alpha=Real(1e-3, 1e4, log=True)
        ),
        choice(
            neighbors.KNeighborsClassifier(),
            neighbors.KNeighborsRegressor(),
            n_neighbors=Integer(1, 60, log=True),
            weights=["uniform", "distance"],
        ),
        choice(
            tree.DecisionTreeClassifier(random_state=0),
            tree.DecisionTreeRegressor(random_state=0),
            max_depth=Integer(1, 20),
            min_samples_leaf=leaf,
        ),
        choice(
            ensemble.ExtraTreesClassifier(30, random_state=0),
            ensemble.ExtraTreesRegressor(30, random_state=0),
            max_features=Real(0.05, 1),
            min_samples_leaf=leaf,
        ),
    ]
    return scaled(space[0]["model"][0]), space


FAMILIES: dict[str, Callable[[bool], tuple[Any, Space]]] = {
    "svm": _svm,
    "boosting": _boosting,
    "histogram": _histogram,
    "forest": _forest,
    "lightgbm": _lightgbm,
    "xgboost": _xgboost,
    "perceptron": _perceptron,
    "text": _text,
    "knn": _knn,
    "models": _models,
}


@dataclass(frozen=True)
class Task:
    name: str
    estimator: Any
    space: Space
    train: Data
    held_out: Data
    cv: KFold | StratifiedKFold | TimeSeriesSplit
    scoring: str


def make_task(name: str, folder: Path | None, max_rows: int = 2000) -> Task:
    """``name`` is ``family:data``, perhaps with more words after colons.

    They are ``ordered`` for unshuffled folds, ``time`` for folds that test on later rows, ``all``
    or a number for the rows to use, ``noisy`` to shuffle half of the targets, and a scorer's name.
    """
    family, data_name, *words = name.split(":")
    max_rows = next((int(word) for word in words if word.isdigit()), max_rows)
    data = load(data_name, folder, as_given="all" in words and family in ("lightgbm", "xgboost"))
    data = (data if "all" in words else data.sample(max_rows)).with_standard_target()
    data = data.with_noise() if "noisy" in words else data
    estimator, space = FAMILIES[family](data.is_classification)
    usual = "accuracy" if data.is_classification else "r2"
    scoring = next((word for word in words if word in get_scorer_names()), usual)
    if "time" in words:
        past, future = map(data.rows, np.split(np.arange(len(data.y)), [len(data.y) * 4 // 5]))
        return Task(name, estimator, space, past, future, TimeSeriesSplit(5), scoring)
    splitter = StratifiedKFold if data.is_classification else KFold
    cv = splitter(5) if "ordered" in words else splitter(5, shuffle=True, random_state=0)
    return Task(name, estimator, space, *data.split(0.2), cv, scoring)
