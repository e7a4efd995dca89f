"""Which fits to run next. Each function reads the history, and changes nothing."""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, Self

import numpy as np

from swarm_search import _racing
from swarm_search._evaluation.route import family_of, size_of
from swarm_search._folds import FoldKind, kind_of
from swarm_search._history import History
from swarm_search._racing import Baseline
from swarm_search._records import Fit, Fold, Mode, Result, Trial

MOST_STEPS = 10  # many small folds are raced several at a time
MOST_TRIES = 3  # steps in which to get a first usable score
FEWEST_COMPLETE = 3  # fewer rows say too little of the noise to rule any other out
LEAST_CHANCE = 0.02  # of winning, for idle workers to go on with a dropped trial
FEWEST_SEMIFINALISTS = 3  # the best on one large fold, which run a second


class Race(NamedTuple):
    order: list[int]  # of the folds
    risk: float  # that the trials which stay dropped may together have of beating the winner
    kind: FoldKind = FoldKind.SMALL  # a whole grid takes any folds for small ones

    @classmethod
    def of(cls, folds: list[Fold], y: Any, seed: int, is_whole_grid: bool) -> Self:
        order = _racing.fold_order(len(folds), seed)
        if is_whole_grid:
            return cls(order, _racing.GRID_RISK)
        if (kind := kind_of(folds, y)) is FoldKind.ALIKE:
            # Where the folds train on ever more rows, as in a time series, the middle is typical.
            typical = np.median([len(fold.train) for fold in folds])
            order.sort(key=lambda fold: round(abs(len(folds[fold].train) / typical - 1), 1))
        return cls(order, _racing.SWARM_RISK if kind is FoldKind.SMALL else math.inf, kind)

    @property
    def is_on_one_fold(self) -> bool:
        """Until the search closes."""
        return self.kind is FoldKind.ALIKE


@lru_cache(maxsize=256)
def _baseline_of(scores: bytes, n_splits: int) -> Baseline:
    return _racing.baseline(np.frombuffer(scores).reshape(-1, n_splits))


def baseline(history: History, branch: int) -> Baseline:
    leaders = history.leaders[branch]
    return _baseline_of(b"".join(history.scores[t].tobytes() for t in leaders), history.n_splits)


def _table(history: History, trials: Sequence[Trial]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each trial its scores, and the ease and the variance of its baseline."""
    baselines = {branch: baseline(history, branch) for branch in {t.branch for t in trials}}
    ease, variance, _ = zip(*(baselines[trial.branch] for trial in trials), strict=True)
    return np.array([history.scores[t] for t in trials]), np.array(ease), np.array(variance)


def estimates(
    history: History, trials: Sequence[Trial], race: Race | None
) -> tuple[np.ndarray, np.ndarray]:
    """Means to steer by, which failed folds have no part in; and their relative variances."""
    scores, ease, _ = _table(history, trials)
    means = _racing.estimate(scores, ease)
    n_run = np.array([len(history.results[trial]) for trial in trials])
    if race and race.is_on_one_fold:
        first = scores[:, race.order[0]]
        means, n_run = np.where(np.isnan(first), means, first), 0 * n_run + history.n_splits
    means[[trial in history.abandoned for trial in trials]] = np.nan
    return means, _racing.relative_variance(n_run, history.n_splits)


def by_estimate(history: History, trials: Sequence[Trial], race: Race | None) -> list[Trial]:
    """The best first."""
    return [trials[row] for row in np.argsort(-estimates(history, trials, race)[0], kind="stable")]


def remaining(history: History, trials: Sequence[Trial]) -> list[Fit]:
    return [
        Fit(trial, fold, Mode.EXACT if trial.is_start else Mode.FASTEST)
        for trial in filter(history.is_open, trials)
        for fold in range(history.n_splits)
        if fold not in history.results[trial]
    ]


def with_relatives(history: History, fits: list[Fit]) -> list[Fit]:
    """These fits, and those that come with them for nothing: of equal and of smaller models."""
    largest: dict[tuple[Hashable, int], int] = {}
    for fit in fits:
        key = family_of(fit.trial), fit.fold
        largest[key] = max(largest.get(key, 0), size_of(fit.trial))
    relatives = (
        Fit(trial, fold)
        for (family, fold), size in largest.items()
        for trial in history.families[family]
        if history.is_open(trial) and fold not in history.results[trial] and size_of(trial) <= size
    )
    return list(dict.fromkeys([*fits, *relatives]))


def _in_turn(history: History, race: Race, trial: Trial) -> list[Fit]:
    """The fits that a trial has left. Each trial starts on another fold, so no fold rules."""
    # The first generation has no baseline to compare with, so it must share a fold.
    rotates, order = trial.generation and not race.is_on_one_fold, race.order
    start, done = trial.number % len(order) if rotates else 0, history.results[trial]
    return [Fit(trial, fold) for fold in order[start:] + order[:start] if fold not in done]


def _step(history: History) -> int:
    return math.ceil(history.n_splits / MOST_STEPS)


def _largest_rival(history: History, race: Race, trial: Trial) -> Trial:
    """The largest relative that is level with it, and would otherwise be fitted anew later."""
    done, allowance = history.results[trial].keys(), math.inf
    if len(family := history.families[family_of(trial)]) == 1 or not done:
        return trial
    if not race.is_on_one_fold:
        noise = baseline(history, trial.branch).noise if history.leader else math.inf
        allowance = noise * math.sqrt(1 / len(done) - 1 / history.n_splits)
    level = (
        each
        for each in filter(history.is_open, family)
        if history.results[each].keys() == done
        and history.mean(each) >= history.mean(trial) - allowance
    )
    return max([trial, *level], key=size_of)


def _with_family(history: History, race: Race, fits: list[Fit]) -> list[Fit]:
    larger = [Fit(_largest_rival(history, race, fit.trial), fit.fold) for fit in fits]
    return with_relatives(history, fits + larger)


def _next_step(history: History, race: Race, trials: Sequence[Trial]) -> list[Fit]:
    fits = [fit for trial in trials for fit in _in_turn(history, race, trial)[: _step(history)]]
    return _with_family(history, race, fits)


def _promise(history: History, trial: Trial, scores: np.ndarray, n_run: int) -> float:
    """The estimate of a trial that is level with the leader; for any other, minus infinity."""
    mean = float(_racing.estimate(scores, baseline(history, trial.branch).ease))
    if math.isnan(mean):
        return -math.inf
    if not history.leaders[trial.branch] or history.leader is None:
        return mean
    fails_more = n_run - np.count_nonzero(scores == scores) > history.n_unusable[history.leader]
    trails = mean < history.best_score - 1e-12 * abs(history.best_score)
    return -math.inf if fails_more or trails else mean


def racing(history: History, race: Race | None, generation: Sequence[Trial]) -> list[Fit]:
    """Each trial runs until it has a score. Then the most promising goes on, step by step."""
    if (
        race is None
        or not history.metrics.best_mean_wins  # a callable scorer may give several metrics
        or (race.kind is FoldKind.DRIFTING and not history.generations)  # or one fold would steer
    ):
        return remaining(history, generation)
    waiting, step = [*filter(history.is_open, history.best_versions(generation))], _step(history)
    starts = remaining(history, [trial for trial in waiting if trial.is_start])
    waiting = [trial for trial in waiting if not trial.is_start]
    n_run = [len(history.results[trial]) for trial in waiting]
    unknown = [
        history.versions[trial.number][0]
        for trial, n in zip(waiting, n_run, strict=True)
        if n < step or history.n_unusable[trial] == n < MOST_TRIES * step
    ]
    if starts or unknown or not waiting or race.is_on_one_fold:
        return starts + _next_step(history, race, unknown)
    promise = [
        _promise(history, trial, history.scores[trial], n)
        for trial, n in zip(waiting, n_run, strict=True)
    ]
    best = max(range(len(waiting)), key=lambda row: float(f"{promise[row]:.12g}"))
    return _next_step(history, race, [waiting[best]]) if promise[best] > -math.inf else []


def likely(
    history: History,
    race: Race | None,
    trials: Sequence[Trial],
    peek: Callable[[Fit], Result | None],
    is_new: Callable[[Fit], bool],
) -> Iterator[list[Fit]]:
    """Fits for idle workers, the likeliest to be needed first. ``peek`` shows early results."""
    if race is None or not trials:
        return
    ranked = []
    for trial in filter(history.is_open, history.best_versions(trials[:256])):
        scores, unknown = history.scores[trial].copy(), []
        for fit in _in_turn(history, race, trial):
            if result := peek(fit):
                scores[fit.fold] = history.usable_score(result)
            else:
                unknown.append(fit)
        n_run = history.n_splits - len(unknown)
        promise = _promise(history, trial, scores, n_run) if n_run else 0
        if promise > -math.inf and not trial.is_start:
            # The more folds it has survived, the likelier it is to need the rest.
            ranked += [(depth / (1 + n_run), -promise, fit) for depth, fit in enumerate(unknown)]
    ranked.sort(key=lambda entry: entry[:2])
    for fit in filter(is_new, chain((fit for *_, fit in ranked), _to_be_revived(history, race))):
        yield _with_family(history, race, [fit])


def _to_be_revived(history: History, race: Race) -> Iterator[Fit]:
    """Folds of dropped trials that the closing may well ask for, the likeliest first."""
    if race.is_on_one_fold or history.leader is None:
        return
    trials = [t for t in history.trials[-256:] if history.is_open(t) and history.results[t]]
    if not trials:
        return
    chances = _racing.chances(*_table(history, trials), history.best_score)
    ranked = [
        (chance / 3**depth, fit)
        for trial, chance in zip(trials, chances, strict=True)
        for depth, fit in enumerate(_in_turn(history, race, trial))
    ]
    ranked.sort(key=lambda entry: -entry[0])
    yield from (fit for chance, fit in ranked if chance > LEAST_CHANCE)


def _semifinal(history: History, race: Race, trials: list[Trial]) -> list[Fit]:
    n = max(FEWEST_SEMIFINALISTS, len(trials) // 7)
    best = filter(history.is_open, by_estimate(history, trials, race)[:n])
    return _next_step(history, race, [t for t in best if len(history.results[t]) <= _step(history)])


def reviving(history: History, race: Race) -> list[Fit]:
    """The best row of each dict is completed, and so is any that may be better than the leader."""
    allowed = history.n_splits if history.leader is None else history.n_unusable[history.leader]
    trials = [
        trial
        for trial in history.trials
        if trial not in history.abandoned
        and history.n_unusable[trial] <= allowed
        and history.n_unusable[trial] < len(history.results[trial])
    ]
    if not any(map(history.is_open, trials)):
        return []
    scores, ease, variance = _table(history, trials)
    if race.is_on_one_fold and len(history.completed_in) <= sum(t.is_start for t in trials):
        if fits := _semifinal(history, race, trials):
            return fits
        ease[:] = _racing.baseline(scores[history.has_run(trials).sum(axis=1) > 1]).ease
    is_open = np.array([history.is_open(trial) for trial in trials])
    means = _racing.estimate(scores, ease)
    means -= is_open * 1e-12 * np.abs(means)  # a tie goes to the complete row
    # A row that has failed on fewer folds than the leader may yet have the only real mean.
    n_failed = np.array([history.n_unusable[trial] for trial in trials])
    is_out = [race.is_on_one_fold and len(history.results[t]) <= _step(history) for t in trials]
    order_of_merit = np.lexsort((is_open, -means, np.array(is_out), n_failed))
    tops = {trials[row].branch: trials[row] for row in order_of_merit[::-1]}
    if unfinished := [*filter(history.is_open, tops.values())]:
        next_best = order_of_merit[: _racing.fewest_at_once(trials)]
        return _next_step(history, race, unfinished + [trials[row] for row in next_best])
    if race.is_on_one_fold:
        return []
    # Relatives have much the same luck, so a family counts once.
    families = [family_of(trial) for trial in trials]
    complete = {families[row] for row in np.flatnonzero(~is_open)}
    others = [row for row in order_of_merit if families[row] not in complete]
    if others and len(complete) < FEWEST_COMPLETE:
        return _next_step(history, race, [trials[others[0]]])
    chances = _racing.chances(scores, ease, variance, history.best_score) * is_open
    likeliest = {families[row]: row for row in chances.argsort(kind="stable")}
    rows = np.array(sorted(likeliest.values()))
    return _next_step(
        history, race, [trials[row] for row in rows[_racing.to_revive(chances[rows], race.risk)]]
    )
