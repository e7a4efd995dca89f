"""Tuning tasks: a family of models on a data set."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sklearn import ensemble, linear_model, neighbors, svm, tree
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MinMaxScaler, RobustScaler, StandardScaler

from benchmarks.data import Data, load
from swarm_search import Integer, Real

Space = list[dict[str, Any]]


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
    cv: KFold | StratifiedKFold


def make_task(name: str, folder: Path | None, max_rows: int = 2000) -> Task:
    """``name`` is ``family:data``, or ``family:data:ordered`` for unshuffled folds."""
    family, data_name, *ordered = name.split(":")
    data = load(data_name, folder).sample(max_rows).with_standard_target()
    estimator, space = FAMILIES[family](data.is_classification)
    splitter = StratifiedKFold if data.is_classification else KFold
    cv = splitter(5) if ordered else splitter(5, shuffle=True, random_state=0)
    return Task(name, estimator, space, *data.split(0.2), cv)
