"""Scores candidates fold by fold, and stops on those that clearly lose."""

import math
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from swarm_search.evaluation.evaluator import Evaluator
from swarm_search.evaluation.records import Candidate, Outcome, Task
from swarm_search.evaluation.scoring import Metrics

# A candidate is dropped once it trails by this many standard errors: in the search, and at its end.
MARGIN, FINAL_MARGIN = 0.7, 1.5
N_ELITE = 5
# The noise of a fold's score, as shares of the leader's spread: a first guess, and a floor.
FIRST_NOISE, LEAST_NOISE = 0.5, 0.15


def settled(score: float) -> float:
    """Without its last digits, so that rounding errors break no ties. A failure is the worst."""
    return float(f"{score:.12g}") if math.isfinite(score) else -math.inf


class Race:
    """Decides which fits to run. Each decision follows from scores alone, in a fixed order."""

    def __init__(self, evaluator: Evaluator, metrics: Metrics, racing: bool) -> None:
        n_splits = evaluator.job.n_splits
        self._evaluator, self._metrics, self._n_splits = evaluator, metrics, n_splits
        self._racing = racing and n_splits > 1
        # The best complete candidates, the leader first, and their scores by fold.
        self._elite: list[Candidate] = []
        self._elite_scores = np.empty((0, n_splits))
        # How much easier each fold is than the average, and how much a score on one is luck.
        self._ease: list[float] = [0.0] * n_splits
        self._noise = 0.0
        self.best_score = math.nan

    @property
    def standard_error(self) -> float:
        """Of the leader's mean."""
        return float(self._elite_scores[0].std()) / math.sqrt(self._n_splits)

    def is_complete(self, candidate: Candidate) -> bool:
        return len(candidate.outcomes) == self._n_splits

    def _score(self, outcome: Outcome) -> float:
        """Whatever ``error_score`` is, a failure is nothing to steer towards."""
        return math.nan if outcome.error else self._metrics.value(outcome)

    def _scores(self, candidate: Candidate) -> dict[int, float]:
        return {fold: self._score(outcome) for fold, outcome in candidate.outcomes.items()}

    def _tasks(self, candidate: Candidate) -> Iterator[Task]:
        """The fits that a candidate has left. Each starts on another fold, so no fold rules."""
        # The first generation has no leader to compare with, so it must share a fold.
        start = candidate.index if candidate.generation else 0
        folds = ((start + step) % self._n_splits for step in range(self._n_splits))
        return (Task(candidate, fold) for fold in folds if fold not in candidate.outcomes)

    def _projected(self, scores: dict[int, float]) -> float:
        """The mean, allowing for how easy these folds were for the elite."""
        if len(scores) == self._n_splits:
            return sum(scores[fold] for fold in sorted(scores)) / len(scores)
        return sum(scores[fold] - self._ease[fold] for fold in sorted(scores)) / len(scores)

    def estimate(self, candidate: Candidate) -> float:
        """The mean that a candidate has or would have, for steering."""
        if candidate.abandoned or not candidate.outcomes:
            return -math.inf
        return settled(self._projected(self._scores(candidate)))

    def doubt(self, candidate: Candidate) -> float:
        return 1 / max(len(candidate.outcomes), 1) - 1 / self._n_splits

    def _loses(self, scores: dict[int, float], margin: float) -> bool:
        if not all(map(math.isfinite, scores.values())):
            return True
        if not (self._elite and scores):
            return False
        allowance = margin * self._noise * math.sqrt(1 / len(scores) - 1 / self._n_splits)
        return self._projected(scores) + allowance < self.best_score - 1e-12 * abs(self.best_score)

    def _rival(self, candidate: Candidate) -> Candidate | None:
        """The best of the elite by comparison with whom the candidate trails the leader.

        It trails by comparison with their average, so there is one, unless it has failed.
        """
        scores = self._scores(candidate)
        for rival, theirs in zip(self._elite, self._elite_scores, strict=True):
            lead = np.mean([score - theirs[fold] for fold, score in scores.items()])
            if settled(theirs.mean() + lead) < settled(self.best_score):
                return rival
        return None

    def admit(self, candidate: Candidate) -> None:
        """Call this when a candidate has become complete: it may join the elite."""
        contenders = [each for each in (*self._elite, candidate) if self.estimate(each) > -math.inf]
        self._elite = sorted(contenders, key=lambda c: (-self.estimate(c), c.index))[:N_ELITE]
        if candidate not in self._elite:
            return
        folds = range(self._n_splits)
        scores = np.array(
            [[self._metrics.value(c.outcomes[f]) for f in folds] for c in self._elite]
        )
        self._elite_scores, self.best_score = scores, float(scores[0].mean())
        if self._racing:
            # The elite's average is a steadier yardstick than the leader, who has had luck.
            typical, n = scores.mean(axis=0), len(scores)
            self._ease = (typical - typical.mean()).tolist()
            own = scores[0].var(ddof=1)
            luck = (scores[1:] - typical).var(axis=1, ddof=1).sum() * (n + 1) / max(n - 1, 1)
            self._noise = math.sqrt(max((luck + FIRST_NOISE**2 * own) / n, LEAST_NOISE**2 * own))

    def run(self, generation: Sequence[Candidate], racing: bool = True) -> None:
        """Score a generation: each candidate on one fold, then the most promising first."""
        if racing and self._racing and self._metrics.allow_racing:
            first_folds = [next(self._tasks(candidate)) for candidate in generation]
            self._evaluator.run(first_folds, partial(self._likely_next, generation, MARGIN))
            # Only now is it known whether a callable scorer gives several metrics.
            if self._metrics.allow_racing:
                self._race_in_turn(generation, MARGIN)
                return
        self.finish(generation)

    def finish(self, candidates: Sequence[Candidate]) -> None:
        """Run every fold that the candidates have left."""
        self._evaluator.run(task for candidate in candidates for task in self._tasks(candidate))

    def reconsider(self, candidates: Sequence[Candidate]) -> None:
        """Give the dropped candidates that could still win their other folds."""
        hopeful = [
            candidate
            for candidate in candidates
            if not (
                self.is_complete(candidate) or self._loses(self._scores(candidate), FINAL_MARGIN)
            )
        ]
        self._race_in_turn(hopeful, FINAL_MARGIN)

    def _race_in_turn(self, candidates: Sequence[Candidate], margin: float) -> None:
        waiting = sorted(candidates, key=lambda candidate: -self.estimate(candidate))
        for position, candidate in enumerate(waiting):
            ahead = partial(self._likely_next, waiting, margin, position)
            for task in self._tasks(candidate):
                if self._loses(self._scores(candidate), margin):
                    candidate.rival = self._rival(candidate)
                    break
                self._evaluator.run([task], ahead)

    def _likely_next(
        self, candidates: Sequence[Candidate], margin: float, start: int = 0
    ) -> Iterator[Task]:
        """Fits for idle workers: the next fold of each candidate still in the race, and so on."""
        ranked = []
        for candidate in candidates[start : start + 256]:
            scores, unknown = self._scores(candidate), []
            for task in self._tasks(candidate):
                if outcome := self._evaluator.peek(task):
                    scores[task.fold] = self._score(outcome)
                else:
                    unknown.append(task)
            if not self._loses(scores, margin):
                # The more folds it has survived, the likelier it is to need the rest.
                ranked += [(depth / (1 + len(scores)), task) for depth, task in enumerate(unknown)]
        return (task for _, task in sorted(ranked, key=lambda entry: entry[0]))
