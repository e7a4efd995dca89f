"""The one owner of what a search has tried, and of how it scored."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from swarm_search._evaluation.route import family_of
from swarm_search._evaluation.scoring import Metrics
from swarm_search._records import Fit, Mode, Result, Trial, identity

N_LEADERS = 5


class Milestone(NamedTuple):
    """The state of the search when a generation ended."""

    elapsed: float
    n_trials: int
    n_fits: int


class History:
    def __init__(self, n_splits: int, metrics: Metrics, error_score: float | str) -> None:
        self.n_splits, self.metrics = n_splits, metrics
        self.error_score = math.nan if isinstance(error_score, str) else error_score
        self.versions: list[list[Trial]] = []  # of each candidate, by size, the largest first
        self.trials: list[Trial] = []  # the best version of each
        self.tried: set[Hashable] = set()  # the ``identity`` of each trial's parameters
        self.families: dict[Hashable, list[Trial]] = defaultdict(list)
        self.generations: list[Milestone] = []
        self.results: dict[Trial, dict[int, Result]] = {}  # by fold
        # On the steering metric. NaN where a fold has not run, or gave no usable score.
        self.scores: dict[Trial, np.ndarray] = {}
        self.n_unusable: dict[Trial, int] = {}  # the folds that it ran in vain
        self._means: dict[Trial, float] = {}
        self.n_begun = self.n_recorded = self.n_own_fits = 0
        self.abandoned: set[Trial] = set()  # a fit hung or crashed
        self.completed_in: dict[Trial, int] = {}  # the generation that was running
        # The best complete trials of each dict of the space, the best first.
        self.leaders: dict[int, tuple[Trial, ...]] = defaultdict(tuple)
        self.leader: Trial | None = None
        self.checked_trials: set[Trial] = set()
        self.checked_shortcuts: set[str | None] = set()
        self.disagreement: str | None = None

    def emptied(self) -> History:
        return History(self.n_splits, self.metrics, self.error_score)

    def add(self, trials: list[Trial]) -> None:
        """A smaller version follows the trial that it is read off."""
        for trial in trials:
            if not trial.rung:
                self.trials.append(trial)
                self.versions.append([])
            self.versions[-1].append(trial)
            trial.number, trial.generation = len(self.trials) - 1, len(self.generations)
            self.families[family_of(trial)].append(trial)
            self.tried.add(identity(trial.params))
            self.results[trial], self.scores[trial] = {}, np.full(self.n_splits, np.nan)
            self.n_unusable[trial], self._means[trial] = 0, math.nan

    def best_versions(self, trials: Iterable[Trial]) -> list[Trial]:
        return [self.trials[trial.number] for trial in trials if not trial.rung]

    def record(self, fit: Fit, result: Result) -> None:
        """A result replaces an earlier one, unless it only bears that out."""
        trial, results = fit.trial, self.results[fit.trial]
        self.n_own_fits += not result.is_derived
        self.metrics.learn_names(result.metric_names)
        self.disagreement = self.disagreement or result.disagreement
        if fit.mode is Mode.EXACT:  # the winner's check takes in its equivalents
            self.checked_shortcuts.add(result.shortcut)
        if fit.mode is Mode.CHECK:
            self.checked_trials.add(trial)
            self.checked_shortcuts.add(results[fit.fold].shortcut)
            if not (results[fit.fold].bounds or result.ends_trial):
                return
        self.n_begun += not self.results[self.trials[trial.number]]
        self.n_recorded += 1
        results[fit.fold], scores = result, self.scores[trial]
        scores[fit.fold] = self.usable_score(result)
        usable = [score for score in scores.tolist() if score == score]
        self.n_unusable[trial] = len(results) - len(usable)
        self._means[trial] = float(f"{sum(usable) / len(usable):.13g}") if usable else math.nan
        if result.ends_trial:
            self.abandoned.add(trial)
        if len(versions := self.versions[trial.number]) > 1:
            self.trials[trial.number] = min(versions, key=self._standing)
        if len(results) == self.n_splits:
            self.completed_in.setdefault(trial, len(self.generations))
            self._rank(trial)

    def is_complete(self, trial: Trial) -> bool:
        return len(self.results[trial]) == self.n_splits and trial not in self.abandoned

    def is_open(self, trial: Trial) -> bool:
        """Whether it has folds that could still be run."""
        return len(self.results[trial]) < self.n_splits and trial not in self.abandoned

    def usable_score(self, result: Result) -> float:
        """Whatever ``error_score`` is, a failure says nothing of how good a trial is."""
        score = result.scores.get(f"test_{self.metrics.steering}", math.nan)
        return score if math.isfinite(score) else math.nan

    def mean(self, trial: Trial) -> float:
        """Of its usable scores. Rounded, so that rounding errors break no ties."""
        return self._means[trial]

    def _rank(self, trial: Trial) -> None:
        rivals: Iterable[Trial] = {*self.leaders[trial.branch], trial}
        # If it was scored again, it may have fallen back.
        if any(each.number == trial.number for each in self.leaders[trial.branch]):
            rivals = (each for each in self.completed_in if each.branch == trial.branch)
        usable = [t for t in rivals if self.is_complete(t) and self.n_unusable[t] < self.n_splits]
        rows = {self.trials[each.number] for each in usable}
        leaders = tuple(sorted(rows, key=self._standing)[:N_LEADERS])
        if trial in leaders or leaders != self.leaders[trial.branch]:
            self.leaders[trial.branch] = leaders
            firsts = (each[0] for each in self.leaders.values() if each)
            self.leader = min(firsts, key=self._standing, default=None)

    def _standing(self, trial: Trial) -> tuple:
        n_run, mean = len(self.results[trial]), self._means[trial]
        merit = self.n_unusable[trial], -mean if mean == mean else math.inf
        return trial in self.abandoned, -n_run, *merit, trial.number, -trial.rung

    @property
    def best_score(self) -> float:
        return math.nan if self.leader is None else self.mean(self.leader)

    def end_generation(self, elapsed: float, n_fits: int) -> None:
        self.generations.append(Milestone(elapsed, self.n_begun, n_fits))

    def extend_last_generation(self, elapsed: float, n_fits: int) -> None:
        self.generations.pop()
        self.end_generation(elapsed, n_fits)

    def has_run(self, trials: Sequence[Trial]) -> np.ndarray:
        ran = np.zeros((len(trials), self.n_splits), dtype=bool)
        for row, trial in zip(ran, trials, strict=True):
            row[list(self.results[trial])] = True
        return ran
