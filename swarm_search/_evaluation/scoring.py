"""Applies the user's scorer, and knows the names of its metrics."""

from collections.abc import Callable
from typing import Any

from sklearn.metrics import max_error, median_absolute_error

from swarm_search._compat import MultimetricScorer, PassthroughScorer, Scorer, apply_scorer
from swarm_search._records import Result


def scorers_in(scorer: Any) -> list[Any]:
    return list(scorer._scorers.values()) if isinstance(scorer, MultimetricScorer) else [scorer]


def sees_only_predictions(scorer: Any) -> bool:
    """False for a callable of the user's own, which may look at the estimator or at ``X``."""
    return all(type(each) in (Scorer, PassthroughScorer) for each in scorers_in(scorer))


def responses_needed(scorer: Any) -> list[tuple[str, ...]]:
    """For each metric, the estimator's methods that it can do with. It takes the first."""
    methods = [getattr(each, "_response_method", "predict") for each in scorers_in(scorer)]
    return [(method,) if isinstance(method, str) else tuple(method) for method in methods]


def is_built_in(scorer: Any) -> bool:
    """Whether every metric is scikit-learn's own."""
    return all(
        str(getattr(getattr(each, "_score_func", each), "__module__", "")).startswith("sklearn.")
        for each in scorers_in(scorer)
    )


def averages_rows(scorer: Any) -> bool:
    """Whether every metric is known to reward the truth, and to rest on many rows."""
    functions = (getattr(each, "_score_func", None) for each in scorers_in(scorer))
    return is_built_in(scorer) and not {max_error, median_absolute_error}.intersection(functions)


class _Failed(float):
    """An ``error_score`` that can be told from a real score of the same value."""


def score_into(
    result: Result, part: str, scorer: Any, arguments: tuple, params: dict, error_score: Any
) -> None:
    """Enter the "test" or the "train" scores. The ``arguments`` are a model, ``X`` and ``y``."""
    marker = error_score if error_score == "raise" else _Failed(error_score)
    scores = apply_scorer(*arguments, scorer, params, marker)
    if isinstance(scores, dict):
        result.metric_names = list(scores)
    for name, score in (scores if isinstance(scores, dict) else {"score": scores}).items():
        if score is not marker:
            result.scores[f"{part}_{name}"] = float(score)


class Metrics:
    """The names of the metrics, and the one that steers the search.

    A callable may return a dict, so they may not be known until a fit has been scored.
    """

    def __init__(
        self, scorer: Any, refit: Any, check_refit: Callable[[dict], None], on_train: bool
    ) -> None:
        self.parts = ("test", "train")[: 1 + on_train]
        self._refit, self._check_refit = refit, check_refit
        self.is_multimetric, self.names, self.steering = False, ["score"], "score"
        if isinstance(scorer, MultimetricScorer):
            self.learn_names(list(scorer._scorers))

    def learn_names(self, names: list[str] | None) -> None:
        if names is not None and not self.is_multimetric:
            self._check_refit(dict.fromkeys(names))
            self.is_multimetric, self.names = True, names
            self.steering = self._refit if self._refit in names else names[0]

    @property
    def has_winner(self) -> bool:
        return bool(self._refit) or not self.is_multimetric

    @property
    def best_mean_wins(self) -> bool:
        """If not, any score of any row may decide, so none may be an estimate."""
        return self.has_winner and not callable(self._refit)
