"""One run of a search: its generations, and the confirmation of its winner."""

import math
import time
import warnings
from collections.abc import Callable

import numpy as np

from swarm_search._progress import Progress
from swarm_search._results import Results
from swarm_search._space import Space
from swarm_search.evaluation.evaluator import Evaluator
from swarm_search.evaluation.racing import Race
from swarm_search.evaluation.records import Candidate, Outcome, Task
from swarm_search.evaluation.scoring import Metrics
from swarm_search.swarms.proposer import Proposer

# A search has converged when this share of its budget has gone by without a gain of this many
# standard errors.
PATIENCE, GAIN = 0.6, 0.02


class Run:
    def __init__(
        self,
        space: Space,
        evaluator: Evaluator,
        metrics: Metrics,
        progress: Progress,
        *,
        racing: bool,
        started: float,
        max_time: float | None,
    ) -> None:
        self._space, self.evaluator, self._started = space, evaluator, started
        self.metrics, self.progress = metrics, progress
        evaluator.on_outcome = self._on_outcome
        self._race = Race(evaluator, metrics, racing)
        self._deadline = time.time() + (max_time or math.inf) - self._elapsed()
        self._history: list[dict[str, float]] = []
        self._n_begun = 0
        self._is_open = False  # whether there are fits that the history does not cover yet
        self.ending = "done"

    def _elapsed(self) -> float:
        return time.perf_counter() - self._started

    def _on_outcome(self, task: Task, outcome: Outcome) -> None:
        self.metrics.notice(outcome)
        self.progress.fit_ended(task, outcome)
        if task.confirming:
            return
        candidate = task.candidate
        self._n_begun += len(candidate.outcomes) == 1
        if self._race.is_complete(candidate):
            self._race.admit(candidate)
            self.progress.advance(self._n_begun, self._race.best_score)

    def _score(self, generation: list[Candidate], racing: bool) -> None:
        self._is_open = True
        for candidate in generation:
            candidate.generation = len(self._history)
        self.evaluator.deadline = self._deadline
        self._race.run(generation, racing)
        if self.evaluator.out_of_time:
            self.ending = "stopped by max_time"
            self._finish_one(generation)
        self._history.append(self._entry())
        self._is_open = False
        self.progress.advance(self._n_begun, self._race.best_score)

    def _finish_one(self, generation: list[Candidate]) -> None:
        """Whatever the clock says, go on until there is a candidate to return."""
        self.evaluator.deadline = math.inf
        for candidate in sorted(generation, key=lambda each: -self._race.estimate(each)):
            if math.isnan(self._race.best_score):
                self._race.finish([candidate])
        self.evaluator.deadline = self._deadline

    def _entry(self) -> dict[str, float]:
        return {
            "elapsed": self._elapsed(),
            "best_score": self._race.best_score,
            "n_candidates": self._n_begun,
            "n_fits": self.evaluator.n_fits,
        }

    def score_whole_grid(self) -> None:
        self.progress.begin(whole=True)
        self._space.claim_all()
        self._score(self._space.candidates, racing=False)

    def search(self, proposer: Proposer, budget: int, may_converge: bool) -> None:
        self.progress.begin(whole=False)
        candidates, race = self._space.candidates, self._race
        record, n_at_record = -math.inf, 0
        while len(candidates) < budget:
            if self.evaluator.out_of_time and not math.isnan(race.best_score):
                self.ending = "stopped by max_time"
                break
            if not (size := proposer.ask(budget - len(candidates), len(candidates) / budget)):
                break
            generation = candidates[-size:]
            self._score(generation, racing=True)
            estimates, doubts = map(race.estimate, generation), map(race.doubt, generation)
            proposer.tell(np.fromiter(estimates, float), np.fromiter(doubts, float))
            if math.isnan(race.best_score):
                continue
            if race.best_score > record + GAIN * race.standard_error + 1e-12 * abs(race.best_score):
                record, n_at_record = race.best_score, len(candidates)
            elif may_converge and len(candidates) - n_at_record >= PATIENCE * budget:
                self.ending = "converged"
                break
        race.reconsider(candidates)
        self._history[-1] = self._entry()

    def results(self) -> Results:
        candidates = self._space.candidates
        if self.metrics.picks_winner and not self.metrics.allow_racing:
            # A callable refit would take the mean of a row that was cut short at face value.
            candidates = [c for c in candidates if c.abandoned or self._race.is_complete(c)]
        return Results(candidates, self.evaluator.job, self.metrics)

    def conclude(self, choose: Callable[[str, dict], int]) -> tuple[Results, int | None]:
        """Make sure that the winner's scores are the user's own estimator's, on every fold."""
        self.evaluator.deadline = math.inf
        while True:
            results, index = self.results(), None
            if not self.metrics.picks_winner or (results.all_failed and results.complete.any()):
                break
            index = choose(self.metrics.steering, results.table)
            winner = results.rows[index]
            if not (winner.abandoned or self._race.is_complete(winner)):
                self._race.finish([winner])
            elif winner.by_engine and not winner.abandoned:
                self._confirm(winner)
            elif overtakers := self._overtakers(results):
                self._race.finish(overtakers)
            else:
                break
        self.evaluator.drain()
        return results, index

    def _overtakers(self, results: Results) -> list[Candidate]:
        """Dropped candidates that no longer trail, now that their rival has been scored again."""
        if time.time() > self._deadline or results.complete.all():
            return []
        means = results.estimates
        best = np.fmax.reduce(means[results.complete], initial=-np.inf)
        rows = np.flatnonzero(~results.complete & (means >= best))
        return [results.rows[row] for row in rows if not results.rows[row].abandoned]

    def _confirm(self, winner: Candidate) -> None:
        folds = [fold for fold, outcome in sorted(winner.outcomes.items()) if outcome.by_engine]
        self.evaluator.run(Task(winner, fold, confirming=True) for fold in folds)

    def report_failures(self, results: Results) -> None:
        results.report_failures()
        if n_lost := self.evaluator.n_recovered:
            warnings.warn(
                "A worker process died, by a crash or by running out of memory. "
                f"{n_lost} fits that were lost with it were run again.",
                RuntimeWarning,
                stacklevel=2,
            )

    def history(self, results: Results) -> dict[str, np.ndarray]:
        """The last best score is that of the final table, in which the winner is confirmed."""
        entries = self._history + [self._entry()] * self._is_open
        history = {name: np.array([entry[name] for entry in entries]) for name in self._entry()}
        if entries:
            best = np.fmax.reduce(results.means[results.complete], initial=np.nan)
            history["best_score"] = np.minimum(history["best_score"], best)
            history["best_score"][-1], history["n_fits"][-1] = best, self.evaluator.n_fits
        return {"generation": np.arange(len(entries)), **history}
