"""What a search needs to know of its scorers."""

import math
from collections.abc import Callable
from typing import Any

from swarm_search._private import _MultimetricScorer, _PassthroughScorer, _Scorer
from swarm_search.evaluation.records import Outcome


def scorers_in(scorer: Any) -> list[Any]:
    return list(scorer._scorers.values()) if isinstance(scorer, _MultimetricScorer) else [scorer]


def sees_only_predictions(scorer: Any) -> bool:
    """False for a callable of the user's own, which may look at the estimator or at ``X``."""
    return all(type(each) in (_Scorer, _PassthroughScorer) for each in scorers_in(scorer))


class Metrics:
    """The names of the metrics, and the one that steers the search.

    A callable may return a dict, so they may not be known until a fit has been scored.
    """

    def __init__(
        self, scorer: Any, refit: Any, error_score: Any, check_refit: Callable[[dict], None]
    ) -> None:
        self._refit, self._check_refit = refit, check_refit
        self._error_score = error_score
        self.is_multimetric = False
        self.names = ["score"]
        if isinstance(scorer, _MultimetricScorer):
            self._adopt(scorer._scorers)

    def _adopt(self, scores: dict) -> None:
        self._check_refit(scores)
        self.is_multimetric, self.names = True, list(scores)

    def notice(self, outcome: Outcome) -> None:
        if isinstance(outcome.test, dict) and not self.is_multimetric:
            self._adopt(outcome.test)

    @property
    def steering(self) -> str:
        return self._refit if self._refit in self.names else self.names[0]

    @property
    def picks_winner(self) -> bool:
        return bool(self._refit) or not self.is_multimetric

    @property
    def allow_racing(self) -> bool:
        """Whether the winner is the candidate with the best mean on the steering metric."""
        return self.picks_winner and not callable(self._refit)

    def value(self, outcome: Outcome, name: str | None = None, part: str = "test") -> float:
        self.notice(outcome)
        scores = getattr(outcome, part)
        if scores is None:
            return math.nan if self._error_score == "raise" else self._error_score
        return scores[name or self.steering] if isinstance(scores, dict) else scores
