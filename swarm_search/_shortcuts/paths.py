"""Fits the user's own estimator once, at the largest size, and reads the smaller models off it."""

from abc import abstractmethod
from copy import copy
from functools import cache
from inspect import signature
from typing import Any

import numpy as np

from swarm_search._compat import is_model
from swarm_search._records import FoldData, Unsupported
from swarm_search._shortcuts.base import ANY, Fitted, FoldContext, Predict, Settings, Shortcut
from swarm_search._shortcuts.equivalents import rule_for


@cache
def _parameters_of(kind: type) -> set[str]:
    """With those that a constructor passes on to its base class."""
    constructors = filter(None, (vars(base).get("__init__") for base in kind.__mro__))
    return {name for constructor in constructors for name in signature(constructor).parameters}


class Path(Shortcut):
    """It knows every parameter that the estimator's class names, and those in ``known``."""

    known: dict[str, tuple | None] = {}
    fit_params: frozenset[str] | None = frozenset({"sample_weight"})
    gives_models = True
    default_size = 100

    @abstractmethod
    def cut(self, model: Any, size: int, context: FoldContext) -> Any:
        """The model that a fit of this size gives; None if it cannot be read off ``model``."""

    def train(self, model: Any, data: FoldData, fit_params: dict[str, Any]) -> None:
        model.fit(data.X_fit, data.y_train, **fit_params)

    def applies(self, settings: Settings, tuned: set[str], has_equivalents: bool) -> bool:
        return has_equivalents or bool(self.sizes & tuned)

    def _allowed(self, kind: type, name: str) -> tuple | None:
        is_named = name in _parameters_of(kind) and name not in self.known
        return ANY if is_named else super()._allowed(kind, name)

    def accept(self, estimator: Any, settings: Settings) -> None:
        super().accept(estimator, settings)
        size = self.size_of(settings)
        if not (type(size) is int or isinstance(size, np.integer)) or size < 1:
            raise Unsupported(f"it cannot do a size of {size!r}")

    def fit(self, family: list[Settings], context: FoldContext) -> Predict:
        models: dict[int, Any] = {}

        def fit_at(settings: Settings) -> Any:
            data, model = context.load().writable(), context.configured(settings)
            try:
                self.train(model, data, context.fit_params)
            except Exception as error:
                raise Unsupported("the fit failed") from error
            return model

        def predict(settings: Settings) -> Fitted:
            size = self.size_of(settings)
            for fitted_size, fitted in models.items():
                if fitted_size == size:
                    return Fitted(fitted, is_own_fit=True)
                if fitted_size > size and (model := self.cut(fitted, size, context)) is not None:
                    return Fitted(model, is_own_fit=False)
            models.clear()
            models[size] = fit_at(settings)
            return Fitted(models[size], is_own_fit=True)

        predict(max(family, key=self.size_of))
        return predict


def _with_first(model: Any, lengths: dict[str, int], **settings: Any) -> Any:
    """A copy of a model, with those of the named attributes that it has cut to a length."""
    smaller = copy(model)
    for name in lengths.keys() & vars(model).keys():
        settings[name] = getattr(model, name)[: lengths[name]]
    vars(smaller).update(settings)
    return smaller


class Ensembles(Path):
    name = "ensembles"
    is_ensemble = True
    sizes = frozenset({"n_estimators"})

    def covers(self, kind: type) -> bool:
        stems = ("RandomForest", "ExtraTrees", "Bagging", "AdaBoost", "GradientBoosting")
        return is_model(kind, "sklearn.ensemble", *stems)

    def cut(self, model: Any, size: int, context: FoldContext) -> Any:
        if getattr(model, "oob_score", False) and context.scorer_sees_model:
            return None
        names = ["estimators_", "estimators_features_", "_seeds", "estimator_weights_"]
        names += ["estimator_errors_", "train_score_", "oob_improvement_", "oob_scores_"]
        smaller = _with_first(model, dict.fromkeys(names, size), n_estimators=size)
        if hasattr(model, "n_estimators_"):
            smaller.n_estimators_ = len(smaller.estimators_)
        if hasattr(model, "oob_scores_"):
            smaller.oob_score_ = smaller.oob_scores_[-1]
        return smaller


class HistogramBoosting(Path):
    name = "histogram boosting"
    is_ensemble = True
    sizes = frozenset({"max_iter"})

    def covers(self, kind: type) -> bool:
        return is_model(kind, "sklearn.ensemble", "HistGradientBoosting")

    def cut(self, model: Any, size: int, context: FoldContext) -> Any:
        lengths = {"_predictors": size, "train_score_": size + 1, "validation_score_": size + 1}
        return _with_first(model, lengths, max_iter=size)


class IterationLimits(Path):
    """A solver that has converged would have done the same under any limit that it did not meet."""

    name = "limits on iterations"
    sizes = frozenset({"max_iter"})

    def covers(self, kind: type) -> bool:
        return (
            is_model(
                kind, "sklearn.linear_model", "LogisticRegression", "Lasso", "ElasticNet", "SGD"
            )
            or is_model(kind, "sklearn.svm", "LinearSVC", "LinearSVR")
            or is_model(kind, "sklearn.neural_network", "MLP")
        )

    def cut(self, model: Any, size: int, context: FoldContext) -> Any:
        # Some solvers leave their last iteration out of the count.
        has_converged = np.max(model.n_iter_) + 1 < size
        return _with_first(model, {}, max_iter=size) if has_converged else None


class Equivalents(Path):
    """Its families are trials with the same standard values, so it has no sizes."""

    name = "equivalent candidates"

    def covers(self, kind: type) -> bool:
        return rule_for(kind) is not None

    def cut(self, model: Any, size: int, context: FoldContext) -> None:
        return None
