"""The usual metrics to the last digit, without the checks of input that take as long as a fit."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy.integrate import trapezoid
from sklearn import metrics
from sklearn.base import ClassifierMixin, RegressorMixin

from swarm_search._compat import MultimetricScorer, PassthroughScorer, Scorer


def _r2(y: np.ndarray, guess: np.ndarray) -> float:
    return 1 - np.square(y - guess).sum() / (np.square(y - y.mean()).sum() or np.nan)


def _by_class(
    of_true: float, y: np.ndarray, guess: np.ndarray, average: str = "binary", pos_label: Any = 1
) -> float:
    """Hits, over a blend of the true and the predicted rows: recall, precision or F1."""
    classes, codes = np.unique(np.concatenate([y, guess]), return_inverse=True)
    true, predicted = codes[: len(y)], codes[len(y) :]
    hits, n_true, n_predicted = (
        np.bincount(each, minlength=len(classes))
        for each in (true[true == predicted], true, predicted)
    )
    scores = hits / (of_true * n_true + (1 - of_true) * n_predicted)
    if average == "binary":
        return scores[1] if len(classes) == 2 and classes[1] == pos_label else np.nan
    if average == "weighted":
        return np.average(scores, weights=n_true)
    return scores.mean() if average == "macro" else np.nan


def _roc_auc(y: np.ndarray, ranking: np.ndarray) -> float:
    """``y`` says which rows are of the second class."""
    order = np.argsort(-ranking, kind="stable")
    last = np.append(np.flatnonzero(np.diff(ranking[order])), len(y) - 1)
    hits = y[order].cumsum()[last]
    curve = np.array([1 + last - hits, hits], dtype=float)
    if len(last) > 2:  # points on a straight line are left out, which shows in the last digit
        curve = curve[:, np.concatenate([[True], np.diff(curve, 2).any(axis=0), [True]])]
    false, true = np.hstack([[[0], [0]], curve]) / curve[:, -1:]
    return trapezoid(true, false)


# Each is NaN where scikit-learn has a special case.
_OF_NUMBERS: dict[Callable, Callable] = {
    metrics.mean_absolute_error: lambda y, guess: np.abs(y - guess).mean(),
    metrics.mean_squared_error: lambda y, guess: np.square(y - guess).mean(),
    metrics.root_mean_squared_error: lambda y, guess: np.sqrt(np.square(y - guess).mean()),
    metrics.r2_score: _r2,
}
_OF_LABELS: dict[Callable, Callable] = {
    metrics.accuracy_score: lambda y, guess: np.count_nonzero(y == guess) / len(y),
    metrics.balanced_accuracy_score: partial(_by_class, 1, average="macro"),
    metrics.recall_score: partial(_by_class, 1),
    metrics.precision_score: partial(_by_class, 0),
    metrics.f1_score: partial(_by_class, 0.5),
}
_RANKING = ("decision_function", "predict_proba")
_DEFAULTS: dict[Any, Callable] = {
    ClassifierMixin.score: metrics.accuracy_score,
    RegressorMixin.score: metrics.r2_score,
}


def _are_labels(y: np.ndarray, guess: np.ndarray) -> bool:
    kinds = {y.dtype.kind, guess.dtype.kind}
    return kinds <= set("OU") or (kinds <= set("biuf") and not (y % 1).any())


def _of_predictions(metric: Callable, model: Any, X: Any, given: Any, **options: Any) -> float:
    y, guess, value = np.asarray(given), model.predict(X), np.nan
    if type(guess) is np.ndarray and guess.shape == y.shape:
        with np.errstate(all="ignore"):
            if metric in _OF_LABELS and _are_labels(y, guess):
                value = _OF_LABELS[metric](y, guess, **options)
            elif metric in _OF_NUMBERS and guess.dtype == np.float64 and y.dtype.kind in "iuf":
                value = _OF_NUMBERS[metric](y.astype(float), guess)
    return value if np.isfinite(value) or options else metric(given, guess)


def _of_ranking(methods: Any, model: Any, X: Any, given: Any) -> float:
    y = np.asarray(given)
    if len(getattr(model, "classes_", ())) != 2 or not np.isin(y, model.classes_).all():
        return np.nan
    has_margins = hasattr(model, methods[0])
    ranking = model.decision_function(X) if has_margins else model.predict_proba(X)[:, 1]
    with np.errstate(all="ignore"):
        return _roc_auc(y == model.classes_[1], ranking) if np.isfinite(ranking).all() else np.nan


def _quick_form(scorer: Any, model: Any) -> Callable | None:
    """A function of a model, ``X`` and ``y`` that gives the metric, or else NaN."""
    if type(scorer) is PassthroughScorer:
        metric = _DEFAULTS.get(getattr(type(model), "score", None))
        return metric and partial(_of_predictions, metric)
    metric, methods, options = scorer._score_func, scorer._response_method, scorer._kwargs
    if metric is metrics.roc_auc_score and methods == _RANKING:
        return None if options else partial(_of_ranking, methods)
    known = _OF_LABELS if isinstance(model, ClassifierMixin) else _OF_NUMBERS
    takes = {"average", "pos_label"} if isinstance(known.get(metric), partial) else set()
    if methods == "predict" and metric in known and options.keys() <= takes:
        return partial(_of_predictions, metric, **options)
    return None


def _score(scorer: Any, model: Any, X: Any, y: Any) -> Any:
    is_plain = type(y).__module__.startswith(("numpy", "pandas", "builtins")) and np.ndim(y) == 1
    if is_plain and (form := _quick_form(scorer, model)):
        value = form(model, X, y)
        if np.isfinite(value):
            return getattr(scorer, "_sign", 1) * value
    return scorer(model, X, y)


def quick(scorer: Any, has_metadata: bool) -> Any:
    """A scorer that gives the same scores, warnings and errors."""
    if has_metadata:
        return scorer
    if isinstance(scorer, MultimetricScorer):
        scorers = {name: quick(each, has_metadata) for name, each in scorer._scorers.items()}
        return MultimetricScorer(scorers=scorers, raise_exc=scorer._raise_exc)
    is_known = type(scorer) is Scorer and (
        scorer._score_func in (*_OF_NUMBERS, *_OF_LABELS) or scorer._response_method == _RANKING
    )
    return partial(_score, scorer) if is_known or type(scorer) is PassthroughScorer else scorer
